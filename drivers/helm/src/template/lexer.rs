//! Splits a template into text and actions, and each action into tokens.

use super::program::Span;

const MOST_TOKENS: usize = 1_000_000;

pub(super) struct SyntaxError {
    pub(super) message: String,
    pub(super) help: Option<&'static str>,
    pub(super) span: Span,
}

pub(super) type Parsed<T> = Result<T, Box<SyntaxError>>;

pub(super) fn error<T>(span: Span, message: impl Into<String>) -> Parsed<T> {
    Err(Box::new(SyntaxError {
        message: message.into(),
        help: None,
        span,
    }))
}

pub(super) fn error_with_help<T>(
    span: Span,
    message: impl Into<String>,
    help: &'static str,
) -> Parsed<T> {
    Err(Box::new(SyntaxError {
        message: message.into(),
        help: Some(help),
        span,
    }))
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A function's name, a keyword, `true`, `false` or `nil`.
    Word,
    Field,
    Variable,
    Dot,
    Number,
    Character,
    String,
    Pipe,
    Open,
    Close,
    Comma,
    Declare,
    Assign,
    /// The closing braces, which are the last token of each action.
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) span: Span,
    pub(super) follows_space: bool,
}

pub(super) enum Piece {
    Text(Span),
    /// The span runs from brace to brace. A comment is an action with no tokens.
    Action(Span),
}

pub(super) struct Lexer<'a> {
    bytes: &'a [u8],
    position: usize,
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

impl<'a> Lexer<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    fn span_from(&self, start: usize) -> Span {
        Span::new(start, self.position)
    }

    /// Returns the next piece. The tokens of an action replace those in the list.
    pub(super) fn next(&mut self, tokens: &mut Vec<Token>) -> Parsed<Option<Piece>> {
        let start = self.position;
        let rest = self.rest();
        if rest.is_empty() {
            return Ok(None);
        }
        if rest.starts_with(b"{{") {
            tokens.clear();
            self.action(tokens)?;
            return Ok(Some(Piece::Action(self.span_from(start))));
        }
        self.position += crate::search::find(rest, b"{{").unwrap_or(rest.len());
        let mut end = self.position;
        if self.is_at_trimming_start() {
            while end > start && is_space(self.bytes[end - 1]) {
                end -= 1;
            }
        }
        Ok(Some(Piece::Text(Span::new(start, end))))
    }

    fn is_at_trimming_start(&self) -> bool {
        matches!(self.rest(), [b'{', b'{', b'-', space, ..] if is_space(*space))
    }

    /// Passes the closing braces if they are next, and the space after them if they trim it.
    fn closing_braces(&mut self) -> Option<Span> {
        let start = self.position;
        match self.rest() {
            [b'}', b'}', ..] => {
                self.position += 2;
                Some(self.span_from(start))
            }
            [space, b'-', b'}', b'}', ..] if is_space(*space) => {
                self.position += 4;
                let braces = self.span_from(start + 1);
                self.skip_while(is_space);
                Some(braces)
            }
            _ => None,
        }
    }

    fn skip_while(&mut self, test: impl Fn(u8) -> bool) {
        while self
            .bytes
            .get(self.position)
            .is_some_and(|byte| test(*byte))
        {
            self.position += 1;
        }
    }

    fn skip_one_of(&mut self, choices: &[u8]) -> bool {
        let is_next = self
            .rest()
            .first()
            .is_some_and(|byte| choices.contains(byte));
        self.position += usize::from(is_next);
        is_next
    }

    fn action(&mut self, tokens: &mut Vec<Token>) -> Parsed<()> {
        let opening = Span::new(self.position, self.position + 2);
        self.position += if self.is_at_trimming_start() { 4 } else { 2 };
        if self.rest().starts_with(b"/*") {
            return self.comment(opening);
        }
        let mut follows_space = false;
        loop {
            let start = self.position;
            let (kind, span) = match (self.closing_braces(), self.rest().first()) {
                (Some(braces), _) => (Kind::End, braces),
                (None, None) => return error(opening, "this `{{` has no `}}`"),
                (None, Some(byte)) if is_space(*byte) => {
                    self.position += 1;
                    follows_space = true;
                    continue;
                }
                (None, Some(byte)) => (self.token(*byte)?, self.span_from(start)),
            };
            tokens.push(Token {
                kind,
                span,
                follows_space,
            });
            if kind == Kind::End {
                return Ok(());
            }
            if tokens.len() == MOST_TOKENS {
                let message =
                    format!("this action is longer than the limit of {MOST_TOKENS} words");
                return error(opening, message);
            }
            follows_space = false;
        }
    }

    fn comment(&mut self, opening: Span) -> Parsed<()> {
        self.position += 2;
        let Some(length) = crate::search::find(self.rest(), b"*/") else {
            return error(opening, "this comment has no `*/`");
        };
        self.position += length + 2;
        if self.closing_braces().is_some() {
            return Ok(());
        }
        error_with_help(
            self.span_from(self.position - 2),
            "the comment ends before its closing braces",
            "end it with `*/}}` or `*/ -}}`",
        )
    }

    fn token(&mut self, first: u8) -> Parsed<Kind> {
        let start = self.position;
        let second = self.rest().get(1).copied().unwrap_or_default();
        if matches!(first, b'+' | b'-' | b'0'..=b'9') || (first == b'.' && second.is_ascii_digit())
        {
            return self.number();
        }
        if self.name_character().is_some() {
            return self.name(Kind::Word);
        }
        self.position += 1;
        match first {
            b'|' => Ok(Kind::Pipe),
            b'(' => Ok(Kind::Open),
            b')' => Ok(Kind::Close),
            b',' => Ok(Kind::Comma),
            b'=' => Ok(Kind::Assign),
            b':' if self.skip_one_of(b"=") => Ok(Kind::Declare),
            b'"' | b'`' => self.quoted(first).map(|()| Kind::String),
            b'\'' => self.quoted(first).map(|()| Kind::Character),
            b'$' => self.name(Kind::Variable),
            b'.' if self.name_character().is_some() => self.name(Kind::Field),
            b'.' => self.name(Kind::Dot),
            _ => self.unexpected_character(start),
        }
    }

    fn character_at(&self, position: usize) -> Option<char> {
        let rest = &self.bytes[position..];
        let chunk = rest[..rest.len().min(4)].utf8_chunks().next()?;
        chunk.valid().chars().next()
    }

    /// Returns the length of the next character, if it may be part of a name.
    fn name_character(&self) -> Option<usize> {
        let first = *self.rest().first()?;
        if first.is_ascii() {
            return (first.is_ascii_alphanumeric() || first == b'_').then_some(1);
        }
        let character = self.character_at(self.position)?;
        character.is_alphanumeric().then(|| character.len_utf8())
    }

    fn name(&mut self, kind: Kind) -> Parsed<Kind> {
        while let Some(length) = self.name_character() {
            self.position += length;
        }
        match self.rest() {
            [] | [b'.' | b',' | b'|' | b':' | b'(' | b')', ..] | [b'}', b'}', ..] => Ok(kind),
            [byte, ..] if is_space(*byte) => Ok(kind),
            [b'-', ..] if kind == Kind::Field => error_with_help(
                Span::new(self.position, self.position + 1),
                "a field's name cannot have a `-`",
                "use `index`, as in `index .Values \"my-key\"`",
            ),
            _ => self.unexpected_character(self.position),
        }
    }

    fn unexpected_character<T>(&self, position: usize) -> Parsed<T> {
        let Some(character) = self.character_at(position) else {
            return error(Span::new(position, position + 1), "this byte is not UTF-8");
        };
        let span = Span::new(position, position + character.len_utf8());
        if character.is_ascii_graphic() {
            return error(span, format!("unexpected `{character}`"));
        }
        let code = u32::from(character);
        error(span, format!("unexpected character U+{code:04X}"))
    }

    fn quoted(&mut self, quote: u8) -> Parsed<()> {
        let opening = self.span_from(self.position - 1);
        let is_raw = quote == b'`';
        loop {
            match self.rest() {
                [byte, ..] if *byte == quote => {
                    self.position += 1;
                    return Ok(());
                }
                [b'\\', escaped, ..] if !is_raw && *escaped != b'\n' => self.position += 2,
                [byte, ..] if is_raw || *byte != b'\n' => self.position += 1,
                _ => return error(opening, "this quote is never closed"),
            }
        }
    }

    fn number(&mut self) -> Parsed<Kind> {
        let start = self.position;
        self.skip_one_of(b"+-");
        let is_hexadecimal = self.skip_one_of(b"0") && self.skip_one_of(b"xX");
        if !is_hexadecimal && self.bytes[start..self.position].ends_with(b"0") {
            self.skip_one_of(b"oObB");
        }
        let is_digit = |byte: u8| {
            byte == b'_' || byte.is_ascii_digit() || (is_hexadecimal && byte.is_ascii_hexdigit())
        };
        self.skip_while(is_digit);
        if self.skip_one_of(b".") {
            self.skip_while(is_digit);
        }
        if self.skip_one_of(if is_hexadecimal { b"pP" } else { b"eE" }) {
            self.skip_one_of(b"+-");
            self.skip_while(|byte| byte == b'_' || byte.is_ascii_digit());
        }
        if let Some(length) = self.name_character() {
            self.position += length;
            return error(self.span_from(start), "this is not a number");
        }
        Ok(Kind::Number)
    }
}
