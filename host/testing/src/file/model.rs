//! What a test file says.

use caisson_engine::ActionKind;
use caisson_engine::testing::Mock;
use caisson_model::{Address, Span};
use caisson_syntax::{Entry, Node};

pub(crate) struct TestFile {
    pub drivers: Option<Entry>,
    /// Every step starts from this.
    pub given: Given,
    pub steps: Vec<Step>,
}

/// The keys that both a file and a step may have. A step's outrank the file's.
#[derive(Default)]
pub(crate) struct Given {
    pub environment: Option<String>,
    pub values: Option<Node>,
    /// The value of each is a scalar.
    pub variables: Vec<Entry>,
    /// An address with more keys comes later, so that it wins.
    pub mocks: Vec<Mock>,
}

pub(crate) struct Step {
    pub name: String,
    pub place: Span,
    pub given: Given,
    pub destroys: bool,
    pub applies: bool,
    pub allow_replace: Vec<Address>,
    pub actions: Option<Written<ExpectedActions>>,
    pub assertions: Vec<Node>,
    /// Text that the message of an error must hold.
    pub error: Option<Written<String>>,
}

pub(crate) enum ExpectedActions {
    NoChanges,
    /// The plan must have these, and may have others.
    AtLeast(Vec<Written<ExpectedAction>>),
}

pub(crate) struct ExpectedAction {
    pub address: Address,
    /// This is `None` if the resource is to stay as it is.
    pub kind: Option<ActionKind>,
}

/// Something together with its place in the test file.
pub(crate) struct Written<T> {
    pub value: T,
    pub place: Span,
}

impl<T> Written<T> {
    pub(super) fn at(node: &Node, value: T) -> Self {
        Self {
            value,
            place: node.span(),
        }
    }
}
