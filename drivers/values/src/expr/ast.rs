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
    /// Calls that cannot work, in every branch.
    pub(crate) mistakes: Vec<(Failure, Range<usize>)>,
    pub(crate) nonsensitive_calls: Vec<Range<usize>>,
}

impl Parsed {
    pub(crate) fn range(&self) -> &Range<usize> {
        &self.root.range
    }
}

pub(super) struct Expr {
    pub(super) kind: Kind,
    pub(super) range: Range<usize>,
}

pub(super) enum Kind {
    Literal(Value),
    Name(Text),
    /// A `for` variable, by how many were bound after it.
    Bound(usize),
    List(Vec<Rc<Expr>>),
    Map(Vec<(Rc<Expr>, Rc<Expr>)>),
    Template(Vec<Rc<Expr>>),
    /// The texts of a list run together: the body of `%{ for }`.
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

/// Its parts see the element as `Bound(0)` and the element's key as `Bound(1)`.
pub(super) struct For {
    pub(super) collection: Rc<Expr>,
    pub(super) key: Option<Rc<Expr>>,
    pub(super) value: Rc<Expr>,
    pub(super) condition: Option<Rc<Expr>>,
    pub(super) grouping: bool,
}
