//! From a template's text to its instructions, in one pass.

mod controls;
mod pipelines;
mod scope;

use std::borrow::Cow;

use caisson_model::rendering::Problem;

use self::controls::OpenControl;
use self::scope::Scope;
use super::lexer::{Kind, Lexer, Parsed, Piece, SyntaxError, Token, error};
use super::program::{Body, Call, Instruction, Program, Source, Span};
use crate::failure::{Cause, Failure};
use crate::value::{Secrecy, Text, Value};
use crate::{budget, problems};

const STEPS_PER_TOKEN: usize = 20;

/// A template that cannot be read.
pub(crate) struct Rejected {
    pub(super) source: Source,
    pub(super) span: Span,
    pub(super) failure: Failure,
}

impl From<Box<Rejected>> for Problem {
    fn from(rejected: Box<Rejected>) -> Self {
        let path = rejected.source.path.as_deref().unwrap_or_default();
        let place = problems::place(path, &rejected.source.text, rejected.span.range());
        problems::from_failure(rejected.failure, Some(place))
    }
}

pub(crate) fn compile(source: Source) -> Result<Program, Box<Rejected>> {
    let text = source.text.clone();
    let mut compiler = Compiler::new(&text);
    match compiler.all_pieces() {
        Ok(main) => Ok(Program {
            source,
            code: compiler.code,
            spans: compiler.spans,
            constants: compiler.constants,
            calls: compiler.calls,
            main,
            definitions: compiler.definitions,
            secrecy: compiler.secrecy,
        }),
        Err(error) => Err(rejection(source, *error)),
    }
}

fn rejection(source: Source, error: SyntaxError) -> Box<Rejected> {
    let message = if source.text.secrecy() == Secrecy::Public {
        format!("bad template: {}", error.message)
    } else {
        "bad template: the reason is not shown, since the text holds a secret".to_owned()
    };
    let mut failure = Failure::with_cause(Cause::SafeMistake, message);
    failure.0.help = error.help.map(str::to_owned);
    Box::new(Rejected {
        source,
        span: error.span,
        failure,
    })
}

struct Compiler<'a> {
    text: &'a Text,
    /// These are the tokens of the current action, and the position of the next one among them.
    tokens: Vec<Token>,
    next_token: usize,
    parentheses: usize,
    scope: Scope<'a>,
    controls: Vec<OpenControl<'a>>,

    code: Vec<Instruction>,
    spans: Vec<Span>,
    constants: Vec<Value>,
    calls: Vec<Call>,
    definitions: Vec<(Text, Body)>,
    /// This holds the position of each name among the definitions.
    defined: std::collections::BTreeMap<Text, usize>,
    secrecy: Secrecy,
}

impl<'a> Compiler<'a> {
    fn new(text: &'a Text) -> Self {
        Self {
            text,
            tokens: Vec::new(),
            next_token: 0,
            parentheses: 0,
            scope: Scope::new(0),
            controls: Vec::new(),
            code: Vec::new(),
            spans: Vec::new(),
            constants: Vec::new(),
            calls: Vec::new(),
            definitions: Vec::new(),
            defined: std::collections::BTreeMap::new(),
            secrecy: Secrecy::Public,
        }
    }

    fn all_pieces(&mut self) -> Parsed<Body> {
        let mut lexer = Lexer::new(self.text.as_bytes());
        while let Some(piece) = lexer.next(&mut self.tokens)? {
            match piece {
                Piece::Text(span) if span.start == span.end => {}
                Piece::Text(span) => {
                    if self.scope.body.is_empty && !self.written(span).trim().is_empty() {
                        self.scope.body.is_empty = false;
                    }
                    self.emit(Instruction::Text, span);
                }
                Piece::Action(_) if self.tokens.is_empty() => {}
                Piece::Action(span) => {
                    let braces = span.to(self.tokens[self.tokens.len() - 1].span);
                    self.secrecy = self.secrecy.max(self.text.secrecy_of(braces.range()));
                    self.next_token = 0;
                    if let Err(failure) = budget::spend(self.tokens.len() * STEPS_PER_TOKEN) {
                        return error(braces, failure.0.message);
                    }
                    self.action()?;
                }
            }
        }
        if let Some(control) = self.controls.last() {
            let keyword = self.written(control.keyword);
            return error(control.keyword, format!("this `{keyword}` has no `end`"));
        }
        self.emit(Instruction::Return, Span::default());
        Ok(self.scope.body)
    }

    fn bytes(&self, span: Span) -> &'a [u8] {
        &self.text.as_bytes()[span.range()]
    }

    fn written(&self, span: Span) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes(span))
    }

    /// Returns a token that is still to come. Past the closing braces, it returns those.
    fn peek_ahead(&self, distance: usize) -> Token {
        self.tokens[(self.next_token + distance).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token {
        self.peek_ahead(0)
    }

    fn take(&mut self) -> Token {
        let token = self.peek();
        self.next_token += 1;
        token
    }

    /// Returns the span from this one to the end of the last token taken.
    fn span_since(&self, first: Span) -> Span {
        first.to(self.tokens[self.next_token.min(self.tokens.len()) - 1].span)
    }

    fn expect(&mut self, kind: Kind) -> Parsed<Token> {
        let token = self.take();
        if token.kind == kind {
            return Ok(token);
        }
        if kind == Kind::Close && token.kind == Kind::End {
            return error(token.span, "a `(` is still open here");
        }
        self.unexpected(token)
    }

    fn unexpected<T>(&self, token: Token) -> Parsed<T> {
        error(
            token.span,
            format!("unexpected `{}`", self.written(token.span)),
        )
    }

    fn here(&self) -> u32 {
        self.code.len() as u32
    }

    /// Adds an instruction, and returns its position.
    fn emit(&mut self, instruction: Instruction, span: Span) -> u32 {
        self.code.push(instruction);
        self.spans.push(span);
        self.here() - 1
    }

    /// Makes the jump at this position lead to the next instruction that is added.
    fn land(&mut self, jump: u32) {
        let here = self.here();
        if let Instruction::Jump(target)
        | Instruction::JumpIfFalse(target)
        | Instruction::NextItem(target)
        | Instruction::ShortCircuit { end: target, .. }
        | Instruction::StartLoop {
            otherwise: target, ..
        } = &mut self.code[jump as usize]
        {
            *target = here;
        }
    }

    fn constant(&mut self, value: Value) -> u32 {
        self.constants.push(value.marked_leaf(self.secrecy));
        self.constants.len() as u32 - 1
    }

    fn emit_constant(&mut self, value: Value, span: Span) {
        let constant = self.constant(value);
        self.emit(Instruction::Constant(constant), span);
    }

    fn emit_failure(&mut self, message: String, span: Span) {
        let constant = self.constant(message.into());
        self.emit(Instruction::Fail(constant), span);
    }
}
