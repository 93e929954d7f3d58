//! Pipelines, their commands, and the operands of those.

use super::{Compiler, Kind, Parsed, error};
use crate::template::lexer::{Token, error_with_help};
use crate::template::program::{Call, Callee, Instruction, Span};
use crate::template::{builtins, literals};
use crate::value::{Text, Value};
use crate::{functions, sprig};

/// The compiler recurses for each level, and a browser has little stack.
const MOST_PARENTHESES: usize = 200;

/// What a command starts with, as far as its arguments care.
enum Head {
    /// Its value is on the stack already.
    Value,
    Constant,
    Nil,
    Call(Callee, Span),
    /// It is `and` or `or`, which ends at the first operand with this truth.
    Logic(bool),
}

impl Compiler<'_> {
    /// Compiles a pipeline that leaves its value on the stack, and returns the slots of the
    /// variables that it declares or assigns.
    pub(super) fn pipeline(&mut self, most_variables: usize) -> Parsed<Vec<u32>> {
        let (variables, is_assignment) = self.declarations(most_variables)?;
        let mut is_piped = false;
        while !matches!(self.peek().kind, Kind::End | Kind::Close) {
            self.command(is_piped)?;
            is_piped = true;
            if self.peek().kind == Kind::Pipe {
                self.take();
            }
        }
        if !is_piped {
            return error(self.peek().span, "a value is missing before this");
        }
        let mut slots = Vec::new();
        for span in variables {
            let name = self.bytes(span);
            let slot = if is_assignment {
                self.scope.find(name)
            } else {
                Some(self.scope.declare(name))
            };
            match slot {
                Some(slot) => drop(self.emit(Instruction::Store(slot), span)),
                None => self.emit_failure(self.not_declared(span), span),
            }
            slots.push(slot.unwrap_or_default());
        }
        Ok(slots)
    }

    fn not_declared(&self, variable: Span) -> String {
        format!("the variable `{}` is not declared", self.written(variable))
    }

    /// Reads `$a :=`, `$a, $b :=` or the like, and also returns whether its sign is `=`.
    fn declarations(&mut self, most: usize) -> Parsed<(Vec<Span>, bool)> {
        let mut variables = Vec::new();
        while self.peek().kind == Kind::Variable {
            let sign = self.peek_ahead(1);
            if !matches!(sign.kind, Kind::Declare | Kind::Assign | Kind::Comma) {
                break;
            }
            let variable = self.take().span;
            self.take();
            self.scope.mention(self.bytes(variable));
            variables.push(variable);
            if sign.kind != Kind::Comma {
                return Ok((variables, sign.kind == Kind::Assign));
            }
            if variables.len() == most {
                return error(
                    sign.span,
                    "only `range` declares two variables, and none more",
                );
            }
            if self.peek().kind != Kind::Variable {
                return self.unexpected(self.peek());
            }
        }
        Ok((variables, false))
    }

    /// Returns whether another operand of this command follows.
    fn has_operand(&self) -> Parsed<bool> {
        let token = self.peek();
        match token.kind {
            Kind::Pipe | Kind::Close | Kind::End => Ok(false),
            _ if token.follows_space => Ok(true),
            _ => self.unexpected(token),
        }
    }

    fn command(&mut self, is_piped: bool) -> Parsed<()> {
        let first = self.peek();
        let head = self.operand()?;
        let span = self.span_since(first.span);
        match head {
            Head::Constant | Head::Nil if is_piped => {
                return error(span, "a value is piped into this, but it is no function");
            }
            Head::Logic(truth) => return self.logic(truth, is_piped, span),
            Head::Call(callee, name) if is_piped || self.has_operand()? => {
                return self.call(callee, name, is_piped, first.span);
            }
            Head::Call(callee, name) => self.call_without_arguments(callee, name),
            Head::Nil => self.emit_failure("`nil` can only be an argument".to_owned(), span),
            Head::Value | Head::Constant if is_piped || self.has_operand()? => {
                self.emit_failure(
                    "this is given arguments, but is no function".to_owned(),
                    span,
                );
            }
            Head::Value | Head::Constant => {}
        }
        // Only a command that fails has operands left, and they must still be well formed.
        while self.has_operand()? {
            self.argument()?;
        }
        self.emit(Instruction::Settle, span);
        Ok(())
    }

    fn call(&mut self, callee: Callee, name: Span, is_piped: bool, first: Span) -> Parsed<()> {
        let mut call = Call {
            callee,
            name,
            count: 0,
            is_piped,
            numbers: 0,
        };
        while self.has_operand()? {
            if matches!(self.peek().kind, Kind::Number | Kind::Character) {
                call.numbers |= 1u64.checked_shl(call.count).unwrap_or_default();
            }
            self.argument()?;
            call.count += 1;
        }
        self.emit_call(call, self.span_since(first));
        Ok(())
    }

    fn emit_call(&mut self, call: Call, span: Span) {
        self.emit(Instruction::Call(self.calls.len() as u32), span);
        self.calls.push(call);
    }

    fn call_without_arguments(&mut self, callee: Callee, name: Span) {
        if let Callee::Method = callee {
            self.emit(Instruction::Field, name);
            return;
        }
        let call = Call {
            callee,
            name,
            count: 0,
            is_piped: false,
            numbers: 0,
        };
        self.emit_call(call, name);
    }

    fn logic(&mut self, truth: bool, is_piped: bool, span: Span) -> Parsed<()> {
        if !is_piped && !self.has_operand()? {
            self.emit_logic_without_operands(span);
        }
        let mut jumps = Vec::new();
        while self.has_operand()? {
            self.argument()?;
            if is_piped || self.has_operand()? {
                let jump = Instruction::ShortCircuit {
                    truth,
                    is_piped,
                    end: 0,
                };
                jumps.push(self.emit(jump, span));
            }
        }
        for jump in jumps {
            self.land(jump);
        }
        self.emit(Instruction::Settle, span);
        Ok(())
    }

    fn emit_logic_without_operands(&mut self, span: Span) {
        let name = self.written(span);
        self.emit_failure(format!("`{name}` takes at least 1 argument"), span);
    }

    /// Compiles an operand that leaves its value on the stack.
    fn argument(&mut self) -> Parsed<()> {
        let first = self.peek().span;
        let head = self.operand()?;
        self.evaluate(head, first);
        Ok(())
    }

    fn evaluate(&mut self, head: Head, span: Span) {
        match head {
            Head::Value | Head::Constant => {}
            Head::Nil => self.emit_constant(Value::NO_VALUE, span),
            Head::Call(callee, name) => self.call_without_arguments(callee, name),
            Head::Logic(_) => self.emit_logic_without_operands(span),
        }
    }

    /// Compiles a term and the fields after it, but for the last step, which may take arguments.
    fn operand(&mut self) -> Parsed<Head> {
        let first = self.take();
        let mut head = self.term(first)?;
        while self.peek().kind == Kind::Field && !self.peek().follows_space {
            let field = self.take();
            if let Head::Constant | Head::Nil = head {
                return self.unexpected(field);
            }
            self.evaluate(head, first.span);
            head = field_head(field);
        }
        Ok(head)
    }

    fn term(&mut self, token: Token) -> Parsed<Head> {
        match token.kind {
            Kind::Word => self.word(token),
            Kind::Dot => {
                self.emit(Instruction::Load(self.scope.dot), token.span);
                Ok(Head::Constant)
            }
            Kind::Field => {
                self.emit(Instruction::Load(self.scope.dot), token.span);
                Ok(field_head(token))
            }
            Kind::Variable => self.variable(token.span),
            Kind::Open if self.parentheses == MOST_PARENTHESES => error(
                token.span,
                format!("parentheses nest deeper than the limit of {MOST_PARENTHESES} levels"),
            ),
            Kind::Open => {
                self.parentheses += 1;
                self.pipeline(1)?;
                self.parentheses -= 1;
                self.expect(Kind::Close).map(|_| Head::Value)
            }
            _ => self.literal(token),
        }
    }

    fn variable(&mut self, span: Span) -> Parsed<Head> {
        let name = self.bytes(span);
        match self.scope.find(name) {
            Some(slot) => drop(self.emit(Instruction::Load(slot), span)),
            None if self.scope.is_mentioned(name) => {
                self.emit_failure(self.not_declared(span), span);
            }
            None => return error(span, self.not_declared(span)),
        }
        Ok(Head::Value)
    }

    fn literal(&mut self, token: Token) -> Parsed<Head> {
        let written = self.bytes(token.span);
        let (value, mistake) = match token.kind {
            Kind::Number => (
                literals::number(&self.written(token.span)),
                "this is not a number that 64 bits can hold",
            ),
            Kind::Character => (
                literals::character(written),
                "single quotes hold one character; a string takes double quotes",
            ),
            Kind::String => (
                literals::string(written).map(|bytes| Text::from_bytes(bytes).into()),
                "this string has an unknown escape; write `\\\\` for a backslash",
            ),
            _ => return self.unexpected(token),
        };
        let Some(value) = value else {
            return error(token.span, mistake);
        };
        self.emit_constant(value, token.span);
        Ok(Head::Constant)
    }

    fn word(&mut self, token: Token) -> Parsed<Head> {
        let word = self.written(token.span);
        let callee = match &*word {
            "true" | "false" => {
                self.emit_constant((word == "true").into(), token.span);
                return Ok(Head::Constant);
            }
            "nil" => return Ok(Head::Nil),
            "and" => return Ok(Head::Logic(false)),
            "or" => return Ok(Head::Logic(true)),
            "include" => Callee::Include,
            "tpl" => Callee::Tpl,
            "lookup" => Callee::Lookup,
            "block" | "break" | "continue" | "define" | "else" | "end" | "if" | "range"
            | "template" | "with" => return self.unexpected(token),
            name => {
                let found = functions::find(name).or_else(|| builtins::find(name));
                match found.or_else(|| sprig::find(name)) {
                    Some(function) => Callee::Function(function),
                    None => return unknown_function(name, token.span),
                }
            }
        };
        Ok(Head::Call(callee, token.span))
    }
}

fn field_head(field: Token) -> Head {
    let name = Span {
        start: field.span.start + 1,
        ..field.span
    };
    Head::Call(Callee::Method, name)
}

fn unknown_function<T>(name: &str, span: Span) -> Parsed<T> {
    let help = match name {
        "env" | "expandenv" => "a chart cannot read the environment; pass it in as a value",
        _ => "a field starts with `.`, a variable with `$`, and a string is in double quotes",
    };
    error_with_help(span, format!("there is no function `{name}`"), help)
}
