//! A compiled template.

use std::ops::Range;
use std::rc::Rc;

use crate::function::Function;
use crate::value::{Text, Value};

/// Some bytes of a template's text.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// No text is longer than 32 bits can count, since the budget would have refused it.
    pub(super) fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub(super) fn to(self, last: Self) -> Self {
        Self {
            end: last.end,
            ..self
        }
    }
}

pub(crate) struct Source {
    /// Templates know the file by this name, such as `web/templates/service.yaml`.
    pub(crate) name: Rc<str>,
    /// Messages show this path. The text that is given to `tpl` has none.
    pub(crate) path: Option<String>,
    pub(crate) text: Text,
}

/// One file, or one text that is given to `tpl`.
pub(crate) struct Program {
    pub(crate) source: Source,
    pub(super) code: Vec<Instruction>,
    /// This holds the place of each instruction.
    pub(super) spans: Vec<Span>,
    pub(super) constants: Vec<Value>,
    pub(super) calls: Vec<Call>,
    /// This is what stands outside of every `define`.
    pub(super) main: Body,
    pub(super) definitions: Vec<(Text, Body)>,
    /// Some action has a secret in its own text, so all that the program gives is this secret.
    pub(super) secrecy: crate::value::Secrecy,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Body {
    pub(super) start: u32,
    /// The first slot holds the argument. Each variable has one, and so has each new meaning of `.`.
    pub(super) slots: u32,
    /// It has nothing but space and comments, so it never replaces another of its name.
    pub(super) is_empty: bool,
}

/// Instructions take their operands from a stack of values, and leave their result there.
#[derive(Clone, Copy)]
pub(super) enum Instruction {
    /// Prints the text that its span covers.
    Text,
    Print,
    Constant(u32),
    Load(u32),
    /// Copies the top value to a slot.
    Store(u32),
    Pop,
    /// Replaces the top value with its field, whose name is what the span covers.
    Field,
    /// Turns a nil into "no value", as the end of each command does.
    Settle,
    Call(u32),
    Jump(u32),
    JumpIfFalse(u32),
    /// Ends an `and` or an `or` if the top value has this truth, and otherwise drops the value.
    ShortCircuit {
        truth: bool,
        /// A piped value waits below, as the last operand.
        is_piped: bool,
        end: u32,
    },
    /// Starts a loop over the top value, or jumps if it has no items.
    StartLoop {
        has_key: bool,
        otherwise: u32,
    },
    /// Pushes the next key and then its item, or jumps if there are no more.
    NextItem(u32),
    EndLoop,
    /// Runs the template that the constant names, with the top value as its argument.
    Template(u32),
    /// Fails with the constant as the message. Go reports some mistakes only when it gets to them.
    Fail(u32),
    Return,
}

pub(super) struct Call {
    pub(super) callee: Callee,
    pub(super) name: Span,
    /// This counts the arguments that are written, which are on top of the stack.
    pub(super) count: u32,
    /// One more argument is below all others, although it is passed last.
    pub(super) is_piped: bool,
    /// There is a bit for each argument that is a written number, which Go converts as needed.
    pub(super) numbers: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Function(Function),
    /// The receiver is below the written arguments.
    Method,
    Include,
    Tpl,
    Lookup,
}

impl Program {
    pub(super) fn bytes(&self, span: Span) -> &[u8] {
        &self.source.text.as_bytes()[span.range()]
    }
}
