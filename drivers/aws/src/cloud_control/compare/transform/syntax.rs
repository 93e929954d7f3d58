//! Parses the part of JSONata that AWS's schemas commonly use.

use serde_json::Value;

/// A schema from `DescribeType` is outside input, so its size must not decide our stack's depth.
const MOST_OPERANDS: usize = 200;

/// The operators, from those that bind least to those that bind most.
const OPERATORS: [&[&str]; 5] = [&["or"], &["and"], &["!=", "=", "in"], &["&"], &["*"]];

#[derive(Debug)]
pub(super) enum Expression {
    Literal(Value),
    Regex(String),
    /// Names that lead into the config, as in `A.B`.
    Property(Vec<String>),
    Variable(String),
    Binding(String, Box<Expression>),
    Call(String, Vec<Expression>),
    List(Vec<Expression>),
    Table(Vec<(String, Expression)>),
    Block(Vec<Expression>),
    Index(Box<[Expression; 2]>),
    Binary(&'static str, Box<[Expression; 2]>),
    /// The condition, and the two values of `a ? b : c`.
    Choice(Box<[Expression; 3]>),
}

impl Expression {
    /// Returns whether the expression mentions a property of this name.
    pub(super) fn reads(&self, name: &str) -> bool {
        let parts: &[Self] = match self {
            Self::Property(names) => return names.last().is_some_and(|last| last == name),
            Self::Binding(_, value) => return value.reads(name),
            Self::Table(entries) => return entries.iter().any(|(_, value)| value.reads(name)),
            Self::Literal(_) | Self::Regex(_) | Self::Variable(_) => &[],
            Self::Call(_, parts) | Self::List(parts) | Self::Block(parts) => parts,
            Self::Index(parts) | Self::Binary(_, parts) => &**parts,
            Self::Choice(parts) => &**parts,
        };
        parts.iter().any(|part| part.reads(name))
    }
}

pub(super) fn parse(text: &str) -> Option<Expression> {
    let mut parser = Parser {
        rest: text,
        operands_left: MOST_OPERANDS,
    };
    let expression = parser.expression()?;
    parser.rest.trim().is_empty().then_some(expression)
}

struct Parser<'t> {
    rest: &'t str,
    operands_left: usize,
}

impl<'t> Parser<'t> {
    /// Consumes the token, if it comes next.
    fn take(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else {
            return false;
        };
        if token.starts_with(is_name_character) && rest.starts_with(is_name_character) {
            return false;
        }
        self.rest = rest;
        true
    }

    fn expect(&mut self, token: &str) -> Option<()> {
        self.take(token).then_some(())
    }

    fn name(&mut self) -> Option<&'t str> {
        let text = self.rest.trim_start();
        let end = text.find(|it| !is_name_character(it)).unwrap_or(text.len());
        self.rest = &text[end..];
        (end > 0).then_some(&text[..end])
    }

    fn expression(&mut self) -> Option<Expression> {
        let first = self.binary(0)?;
        if let Expression::Variable(name) = &first
            && self.take(":=")
        {
            return Some(Expression::Binding(
                name.clone(),
                Box::new(self.expression()?),
            ));
        }
        if !self.take("?") {
            return Some(first);
        }
        let then = self.expression()?;
        self.expect(":")?;
        Some(Expression::Choice(Box::new([
            first,
            then,
            self.expression()?,
        ])))
    }

    fn binary(&mut self, level: usize) -> Option<Expression> {
        let Some(operators) = OPERATORS.get(level) else {
            return self.indexed();
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            let right = self.binary(level + 1)?;
            left = Expression::Binary(operator, Box::new([left, right]));
        }
        Some(left)
    }

    fn indexed(&mut self) -> Option<Expression> {
        let mut list = self.operand()?;
        while self.take("[") {
            let index = self.expression()?;
            self.expect("]")?;
            list = Expression::Index(Box::new([list, index]));
        }
        Some(list)
    }

    fn operand(&mut self) -> Option<Expression> {
        self.operands_left = self.operands_left.checked_sub(1)?;
        if self.take("(") {
            return Some(Expression::Block(self.sequence(";", ")")?));
        }
        if self.take("[") {
            return Some(Expression::List(self.sequence(",", "]")?));
        }
        if self.take("{") {
            return self.table();
        }
        if self.take("/") {
            return Some(Expression::Regex(self.text_until('/')?));
        }
        if self.take("$") {
            let name = self.name()?.to_owned();
            if self.take("(") {
                return Some(Expression::Call(name, self.sequence(",", ")")?));
            }
            return Some(Expression::Variable(name));
        }
        if self.rest.trim_start().starts_with(['"', '\'']) {
            return Some(Expression::Literal(self.string()?.into()));
        }

        let sign = if self.take("-") { "-" } else { "" };
        let word = format!("{sign}{}", self.name()?);
        if let Ok(literal) = serde_json::from_str(&word) {
            return Some(Expression::Literal(literal));
        }
        let mut names = vec![word];
        while self.take(".") {
            names.push(self.name()?.to_owned());
        }
        Some(Expression::Property(names))
    }

    fn sequence(&mut self, separator: &str, end: &str) -> Option<Vec<Expression>> {
        let mut parts = Vec::new();
        while !self.take(end) {
            if !parts.is_empty() {
                self.expect(separator)?;
            }
            parts.push(self.expression()?);
        }
        Some(parts)
    }

    fn table(&mut self) -> Option<Expression> {
        let mut entries = Vec::new();
        while !self.take("}") {
            if !entries.is_empty() {
                self.expect(",")?;
            }
            let key = self.string()?;
            self.expect(":")?;
            entries.push((key, self.expression()?));
        }
        Some(Expression::Table(entries))
    }

    fn string(&mut self) -> Option<String> {
        if self.take("\"") {
            return self.text_until('"');
        }
        self.expect("'")?;
        self.text_until('\'')
    }

    /// Reads up to the closing mark. In a regular expression the escapes stay as they are.
    fn text_until(&mut self, end: char) -> Option<String> {
        let mut text = String::new();
        let mut characters = self.rest.chars();
        loop {
            match characters.next()? {
                character if character == end => break,
                '\\' => match characters.next()? {
                    escaped if escaped == end => text.push(end),
                    escaped if end == '/' => text.extend(['\\', escaped]),
                    'n' => text.push('\n'),
                    escaped @ ('\\' | '/') => text.push(escaped),
                    _ => return None,
                },
                character => text.push(character),
            }
        }
        self.rest = characters.as_str();
        Some(text)
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
