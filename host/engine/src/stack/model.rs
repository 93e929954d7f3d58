//! Stack files as declared: shapes are checked, and nothing is evaluated.

use std::sync::Arc;

use caisson_model::grants::DriverSource;
use caisson_model::values::Placement;
use caisson_model::{Address, Diagnostic, SourceFile, Span};

use super::Node;

#[derive(Default)]
pub(crate) struct Tree {
    /// Nothing when the name or the environment is in doubt.
    pub name: Option<String>,
    pub state: Option<String>,
    /// The root first; empty if it could not be parsed. A folder appears once however often it is
    /// used.
    pub stacks: Vec<Stack>,
    /// Every mistake and warning, those of nested stacks too.
    pub diagnostics: Vec<Diagnostic>,
}

pub(crate) struct Stack {
    pub file: Arc<SourceFile>,
    /// As a path for `Inputs`; `.` for the root.
    pub folder: String,
    /// The first mistake in this stack's own files. Such a stack is never taken to be complete.
    pub flaw: Option<Diagnostic>,
    /// Only the root has any.
    pub drivers: Vec<DriverBlock>,
    /// The manifests that `sources` names, with folders expanded.
    pub sources: Vec<Arc<SourceFile>>,
    /// Lowest rank first. The root's end with the environment's, `-f` and `--set`.
    pub layers: Vec<LayerBlock>,
    pub substitute: Option<Node>,
    pub substitute_from: Vec<ReferenceBlock>,
    pub variables: Vec<VariableBlock>,
    pub locals: Option<Node>,
    pub outputs: Option<Node>,
    /// Lookups, resources and nested stacks, in the order of the file. Names are valid and unique.
    pub blocks: Vec<Block>,
    /// The blocks here and in the stacks nested with neither `forEach` nor `when`.
    pub least_instances: usize,
    /// Relative to this stack.
    pub removed: Vec<(Address, Span)>,
}

pub(crate) enum LayerBlock {
    /// `span` is where the file is named; nothing for `-f`.
    File {
        file: Arc<SourceFile>,
        placement: Placement,
        span: Option<Span>,
    },
    Object {
        reference: ReferenceBlock,
        values_key: Option<String>,
        placement: Placement,
    },
    Inline(Node),
    Set(String),
}

pub(crate) struct ReferenceBlock {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub optional: bool,
    pub span: Span,
}

pub(crate) struct VariableBlock {
    pub name: String,
    /// What the environment holds.
    pub value: Option<String>,
    pub secret: bool,
}

/// What resources, lookups, nested stacks and drivers have in common.
pub(crate) struct Header {
    pub name: String,
    /// Of the name.
    pub span: Span,
    pub for_each: Option<Node>,
    pub key: Option<Node>,
    pub when: Option<Node>,
}

pub(crate) struct Block {
    pub header: Header,
    /// Relative to this stack. The first name of each is declared here.
    pub depends_on: Vec<(Address, Span)>,
    pub kind: BlockKind,
}

pub(crate) enum BlockKind {
    Resource(ResourceBlock),
    Stack(StackBlock),
    /// Too wrong to use, and already reported. Its name stays, so that references to it raise
    /// nothing more.
    Broken,
}

pub(crate) struct ResourceBlock {
    pub lookup: bool,
    /// The two halves of `type`.
    pub driver: String,
    pub type_name: String,
    pub type_span: Span,
    /// A map of those of these keys that were written, any of which may hold expressions:
    /// `config`, `driver`, `protected`, `deletionPolicy`, `ignoreChanges`,
    /// `createBeforeDestroy`, `replaceOn`, `adopt`, `import`, `movedFrom`, `timeout`.
    pub body: Node,
    pub wait_for: Option<Node>,
}

pub(crate) struct StackBlock {
    /// An index into [`Tree::stacks`], or why the folder could not be loaded.
    pub stack: Result<usize, Diagnostic>,
    pub values: Option<Node>,
    /// A map of `drivers` and `movedFrom`, where written.
    pub body: Node,
}

pub(crate) struct DriverBlock {
    pub header: Header,
    /// Nothing if it is wrong, which is already reported.
    pub source: Option<DriverSource>,
    /// A map of `config`, `readConfig`, `allow` and `limits`, where written.
    pub body: Node,
    pub credentials: Option<Node>,
    pub read_credentials: Option<Node>,
}
