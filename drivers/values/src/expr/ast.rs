//! The compact tree that parsed expressions are kept as.

use std::ops::Range;
use std::rc::Rc;

use hcl_edit::expr::{BinaryOperator, UnaryOperator};

use crate::data::{Failure, Text, Value};
use crate::functions::Function;

pub(crate) struct Parsed {
    pub(super) root: Rc<Expr>,
    /// The names that no `for` binds, in every branch.
    pub(crate) names: Vec<(Text, Range<usize>)>,
    /// These are the calls that cannot work, from every branch.
    pub(crate) mistakes: Vec<(Failure, Range<usize>)>,
    pub(crate) nonsensitive_calls: Vec<Range<usize>>,
    /// The most deeply nested part is this many levels down.
    pub(crate) depth: usize,
}

impl Parsed {
    pub(crate) fn range(&self) -> &Range<usize> {
        &self.root.range
    }
}

pub(super) struct Expr {
    pub(super) kind: ExprKind,
    pub(super) range: Range<usize>,
}

pub(super) enum ExprKind {
    Literal(Value),
    Name(Text),
    /// This is a `for` variable. The number says how many others were bound after it.
    Bound(usize),
    List(Vec<Rc<Expr>>),
    Map(Vec<(Rc<Expr>, Rc<Expr>)>),
    Template(Vec<Rc<Expr>>),
    /// This runs the texts of a list together, as the body of `%{ for }` does.
    Joined(Rc<Expr>),
    Conditional([Rc<Expr>; 3]),
    Unary(UnaryOperator, Rc<Expr>),
    Binary(BinaryOperator, Rc<Expr>, Rc<Expr>),
    Index(Rc<Expr>, Rc<Expr>),
    /// The second is evaluated for each element, which it sees as `Bound(0)`.
    Splat(Rc<Expr>, Rc<Expr>),
    For(Box<For>),
    Call {
        function: &'static Function,
        arguments: Vec<Rc<Expr>>,
        spread: bool,
    },
    Mistake(Failure),
}

/// A `for` expression. Its parts see the element as `Bound(0)` and the element's key as `Bound(1)`.
pub(super) struct For {
    pub(super) collection: Rc<Expr>,
    pub(super) key: Option<Rc<Expr>>,
    pub(super) value: Rc<Expr>,
    pub(super) condition: Option<Rc<Expr>>,
    pub(super) grouping: bool,
}
