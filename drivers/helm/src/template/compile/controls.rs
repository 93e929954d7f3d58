//! Actions: `if`, `with`, `range`, `define` and the like, and those that print.

use super::scope::Scope;
use super::{Compiler, Kind, Parsed, error};
use crate::template::lexer::{Token, error_with_help};
use crate::template::literals;
use crate::template::program::{Instruction, Span};
use crate::value::{Text, Value};

/// A control whose `end` is still to come.
pub(super) struct OpenControl<'a> {
    pub(super) keyword: Span,
    form: Form<'a>,
    /// These are the size of the scope before the control, and after its own declarations.
    outer_size: u32,
    inner_size: u32,
    outer_dot: u32,
    /// This jump passes over the part that is being read.
    skip: u32,
    has_else: bool,
    /// It was opened by `else if` or `else with`, so its `end` also ends the control around it.
    is_chained: bool,
}

enum Form<'a> {
    Condition,
    Loop {
        /// This is the position of the instruction that takes the next item.
        next: u32,
        breaks: Vec<u32>,
    },
    Definition {
        name: Text,
        outer: Box<Scope<'a>>,
    },
}

impl<'a> Compiler<'a> {
    pub(super) fn action(&mut self) -> Parsed<()> {
        let first = self.peek();
        let word = match first.kind {
            Kind::Word => self.bytes(first.span),
            _ => b"",
        };
        if !matches!(word, b"define" | b"end") {
            self.scope.body.is_empty = false;
        }
        match word {
            b"if" | b"with" => self.condition(false)?,
            b"range" => self.range()?,
            b"else" => self.otherwise()?,
            b"end" => self.end()?,
            b"break" | b"continue" => self.leave_pass()?,
            b"define" => self.define()?,
            b"template" | b"block" => self.template()?,
            _ => {
                let variables = self.pipeline(1)?;
                let span = self.span_since(first.span);
                if variables.is_empty() {
                    self.emit(Instruction::Print, span);
                } else {
                    self.emit(Instruction::Pop, span);
                }
            }
        }
        self.expect(Kind::End).map(|_| ())
    }

    fn open(&self, keyword: Token, outer_size: u32, skip: u32, form: Form<'a>) -> OpenControl<'a> {
        OpenControl {
            keyword: keyword.span,
            form,
            outer_size,
            inner_size: self.scope.size(),
            outer_dot: self.scope.dot,
            skip,
            has_else: false,
            is_chained: false,
        }
    }

    /// Makes `.` mean the top value from here on.
    fn move_dot(&mut self, span: Span) {
        self.scope.dot = self.scope.declare(b"");
        self.emit(Instruction::Store(self.scope.dot), span);
    }

    fn condition(&mut self, is_chained: bool) -> Parsed<()> {
        let keyword = self.take();
        let outer_size = self.scope.size();
        self.pipeline(1)?;
        let mut control = self.open(keyword, outer_size, 0, Form::Condition);
        if self.bytes(keyword.span) == b"with" {
            self.move_dot(keyword.span);
        }
        control.skip = self.emit(Instruction::JumpIfFalse(0), keyword.span);
        control.is_chained = is_chained;
        self.controls.push(control);
        Ok(())
    }

    fn range(&mut self) -> Parsed<()> {
        let keyword = self.take();
        let outer_size = self.scope.size();
        let variables = self.pipeline(2)?;
        let span = self.span_since(keyword.span);
        let start = Instruction::StartLoop {
            has_key: variables.len() == 2,
            otherwise: 0,
        };
        let skip = self.emit(start, span);
        let next = self.emit(Instruction::NextItem(0), span);
        let breaks = vec![next];
        let control = self.open(keyword, outer_size, skip, Form::Loop { next, breaks });
        self.controls.push(control);

        self.move_dot(span);
        if let Some(item) = variables.last() {
            self.emit(Instruction::Store(*item), span);
        }
        self.emit(Instruction::Pop, span);
        if let [key, _] = variables[..] {
            self.emit(Instruction::Store(key), span);
        }
        self.emit(Instruction::Pop, span);
        Ok(())
    }

    /// Ends the first part of a control, which is the one before any `else`.
    fn close_first_part(&mut self, control: &mut OpenControl<'a>) {
        self.scope.shrink(control.inner_size);
        self.scope.dot = control.outer_dot;
        if let Form::Loop { next, breaks } = &mut control.form {
            self.emit(Instruction::Jump(*next), control.keyword);
            for jump in breaks.drain(..) {
                self.land(jump);
            }
            self.emit(Instruction::EndLoop, control.keyword);
        }
    }

    fn otherwise(&mut self) -> Parsed<()> {
        let keyword = self.take();
        let takes_else = |control: &mut OpenControl| {
            !control.has_else && !matches!(control.form, Form::Definition { .. })
        };
        let Some(mut control) = self.controls.pop_if(takes_else) else {
            return error(keyword.span, "this `else` has no `if`, `with` or `range`");
        };
        self.close_first_part(&mut control);
        let skip = self.emit(Instruction::Jump(0), keyword.span);
        self.land(control.skip);
        control.skip = skip;
        control.has_else = true;
        let is_chained = matches!(control.form, Form::Condition)
            && self.bytes(self.peek().span) == self.bytes(control.keyword);
        self.controls.push(control);
        if is_chained {
            self.condition(true)?;
        }
        Ok(())
    }

    fn end(&mut self) -> Parsed<()> {
        let keyword = self.take();
        loop {
            let Some(mut control) = self.controls.pop() else {
                return error(keyword.span, "this `end` has nothing to end");
            };
            if let Form::Definition { name, outer } = control.form {
                self.emit(Instruction::Return, keyword.span);
                self.land(control.skip);
                return self.finish_definition(name, *outer, control.keyword);
            }
            if !control.has_else {
                self.close_first_part(&mut control);
            }
            self.land(control.skip);
            self.scope.shrink(control.outer_size);
            if !control.is_chained {
                return Ok(());
            }
        }
    }

    fn leave_pass(&mut self) -> Parsed<()> {
        let keyword = self.take();
        let is_break = self.bytes(keyword.span) == b"break";
        let here = self.here();
        for control in self.controls.iter_mut().rev() {
            match &mut control.form {
                Form::Loop { next, breaks } if !control.has_else => {
                    let jump = Instruction::Jump(*next);
                    if is_break {
                        breaks.push(here);
                    }
                    self.emit(jump, keyword.span);
                    return Ok(());
                }
                Form::Definition { .. } => break,
                _ => {}
            }
        }
        let word = self.written(keyword.span);
        error(
            keyword.span,
            format!("this `{word}` is outside of a `range`"),
        )
    }

    fn template_name(&mut self) -> Parsed<Text> {
        let token = self.take();
        if token.kind == Kind::String
            && let Some(name) = literals::string(self.bytes(token.span))
        {
            return Ok(Text::from_bytes(name).marked(self.secrecy));
        }
        error_with_help(
            token.span,
            "expected a template's name in quotes",
            "only `include` takes a name that is computed",
        )
    }

    fn template(&mut self) -> Parsed<()> {
        let keyword = self.take();
        let is_block = self.bytes(keyword.span) == b"block";
        let name = self.template_name()?;
        if self.peek().kind == Kind::End && !is_block {
            self.emit_constant(Value::NO_VALUE, keyword.span);
        } else {
            self.pipeline(1)?;
        }
        let constant = self.constant(name.clone().into());
        self.emit(
            Instruction::Template(constant),
            self.span_since(keyword.span),
        );
        if is_block {
            self.start_definition(keyword, name);
        }
        Ok(())
    }

    fn define(&mut self) -> Parsed<()> {
        let keyword = self.take();
        if let Some(control) = self.controls.last() {
            let outer = self.written(control.keyword);
            return error_with_help(
                keyword.span,
                format!("this `define` is inside of an open `{outer}`"),
                "look for a missing `end` above it",
            );
        }
        let name = self.template_name()?;
        self.start_definition(keyword, name);
        Ok(())
    }

    fn start_definition(&mut self, keyword: Token, name: Text) {
        let skip = self.emit(Instruction::Jump(0), keyword.span);
        let inner = Scope::new(self.here());
        let outer = Box::new(std::mem::replace(&mut self.scope, inner));
        let control = self.open(keyword, 0, skip, Form::Definition { name, outer });
        self.controls.push(control);
    }

    fn finish_definition(&mut self, name: Text, outer: Scope<'a>, keyword: Span) -> Parsed<()> {
        let body = std::mem::replace(&mut self.scope, outer).body;
        match self.defined.get(&name).copied() {
            None => {
                self.defined.insert(name.clone(), self.definitions.len());
                self.definitions.push((name, body));
            }
            Some(earlier) if self.definitions[earlier].1.is_empty => {
                self.definitions[earlier].1 = body;
            }
            Some(_) if body.is_empty => {}
            Some(_) => {
                let name = name.as_str();
                return error(keyword, format!("`{name}` is defined twice in this file"));
            }
        }
        Ok(())
    }
}
