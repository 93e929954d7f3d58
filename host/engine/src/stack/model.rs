//! Stack files as they were declared. Their shapes have been checked, and nothing is evaluated.

use std::sync::Arc;

use caisson_model::remote::package_path_of;
use caisson_model::rendering;
use caisson_model::setup::DriverSource;
use caisson_model::values::Placement;
use caisson_model::{Address, Diagnostic, SourceFile, Span};
use caisson_syntax::Node;

/// The root stack and all that are nested in it.
#[derive(Default)]
pub(crate) struct Tree {
    /// This is `None` when the name or the environment is in doubt, so that no state is chosen.
    pub name: Option<String>,
    pub state: Option<String>,
    /// The root's file can only be meant for nesting in another stack.
    pub has_module_at_root: bool,
    /// The root comes first, and there are none if it could not be parsed. A folder appears once,
    /// however often it is used.
    pub stacks: Vec<Stack>,
    /// Every mistake and warning, including those of nested stacks.
    pub diagnostics: Vec<Diagnostic>,
}

/// One stack file, with the files that it names.
pub(crate) struct Stack {
    pub file: Arc<SourceFile>,
    /// The folder as a path for `Inputs`. The root's is `.`.
    pub folder: String,
    /// The stack comes from a package, so its author is not the user. It must learn nothing that
    /// its parent does not hand to it.
    pub is_from_package: bool,
    /// The first error in this stack's own files. Such a stack is never taken to be complete.
    pub flaw: Option<Diagnostic>,
    /// Only the root has drivers.
    pub drivers: Vec<DriverBlock>,
    /// The map under `inputs`, in which every value is a map of known keywords.
    pub inputs: Option<Node>,
    pub checks: Vec<CheckBlock>,
    /// The manifests that `sources` names, with folders expanded.
    pub sources: Vec<Arc<SourceFile>>,
    /// Later layers outrank earlier ones. The root's end with the environment's, `-f` and `--set`.
    pub layers: Vec<LayerBlock>,
    pub substitute: Option<Node>,
    pub substitute_from: Vec<ReferenceBlock>,
    pub variables: Vec<VariableBlock>,
    pub locals: Option<Node>,
    pub outputs: Option<Node>,
    /// Lookups, resources and nested stacks, in the order of the file. Names are valid and unique.
    pub blocks: Vec<Block>,
    /// The number of blocks here, and in the stacks that are nested with no `forEach` or `when`.
    pub least_instances: usize,
    /// The addresses under `removed`, which are relative to this stack.
    pub removed: Vec<(Address, Span)>,
}

/// An entry of `checks`.
pub(crate) struct CheckBlock {
    pub assertion: Node,
    pub message: Option<Node>,
}

/// One source of a stack's values.
pub(crate) enum LayerBlock {
    /// `span` is where the file is named. A file from `-f` has none.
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
    /// The map under `values`.
    Inline(Node),
    /// The argument of one `--set`.
    Set(String),
}

/// Names a ConfigMap or a Secret among the stack's `sources`.
pub(crate) struct ReferenceBlock {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
    pub optional: bool,
    pub span: Span,
}

/// An environment variable that the stack lists under `variables`.
pub(crate) struct VariableBlock {
    pub name: String,
    /// This is `None` if the variable is not set.
    pub value: Option<String>,
    pub secret: bool,
}

/// What resources, lookups, nested stacks and drivers have in common.
pub(crate) struct Header {
    pub name: String,
    /// Where the name is written.
    pub span: Span,
    pub for_each: Option<Node>,
    pub key: Option<Node>,
    pub when: Option<Node>,
}

/// A resource, a lookup or a nested stack.
pub(crate) struct Block {
    pub header: Header,
    /// The addresses are relative to this stack, and each starts with one of its blocks.
    pub depends_on: Vec<(Address, Span)>,
    pub kind: BlockKind,
}

pub(crate) enum BlockKind {
    Resource(ResourceBlock),
    Stack(StackBlock),
    /// A lookup of another root stack. This is a map of its `stack`, `env` and `state`.
    StackLookup(Node),
    /// The block is too wrong to use, which has been reported. Its name stays declared, so that
    /// references to it raise no more errors.
    Broken,
}

pub(crate) struct ResourceBlock {
    pub lookup: bool,
    /// The part of `type` before its first dot.
    pub driver: String,
    /// The part of `type` after its first dot.
    pub type_name: String,
    pub type_span: Span,
    /// A map of those of these keys that were written, any of which may hold expressions:
    /// `config`, `driver`, `protected`, `deletionPolicy`, `ignoreChanges`,
    /// `createBeforeDestroy`, `replaceOn`, `adopt`, `import`, `movedFrom`, `timeout`, `once`.
    pub body: Node,
    pub wait: Option<Box<WaitBlock>>,
}

pub(crate) struct WaitBlock {
    pub wait_for: Node,
    pub fail_when: Option<Node>,
}

pub(crate) struct StackBlock {
    /// An index into [`Tree::stacks`], or the reason why the folder could not be loaded.
    pub stack: Result<usize, Diagnostic>,
    /// Its `source` is a URL, so it gets only the drivers that this block names.
    pub is_remote: bool,
    pub values: Option<Node>,
    /// A map of `drivers`, `movedFrom`, `adopt` and `deletionPolicy`, where they were written.
    pub body: Node,
    /// This is set if the block has `chart` or `manifests`. Its stack then has no file or blocks of
    /// its own, and holds only the layers of `valuesFrom`.
    pub generator: Option<Box<Generator>>,
}

/// What a nested stack's Kubernetes objects are made from.
pub(crate) struct Generator {
    /// This is `None` for `manifests`, whose paths are among the settings.
    pub chart: Option<ChartFiles>,
    /// A map of the keys that only such a stack has, any of which may hold expressions.
    pub settings: Node,
    /// The folder that manifests must be in. Those of the root stack may be anywhere.
    pub within: Option<String>,
    /// The block that each object would have if it were written out, without its config.
    pub resource: ResourceBlock,
    /// The expression that gives the stack's merged values.
    pub all_values: Node,
}

pub(crate) struct ChartFiles {
    /// The path of the chart's folder or archive.
    pub path: String,
    pub files: Vec<rendering::File>,
}

pub(crate) struct DriverBlock {
    pub header: Header,
    /// This is `None` if the block has a mistake, which has been reported.
    pub source: Option<DriverSource>,
    /// A map of `config`, `readConfig`, `allow` and `limits`, where they were written.
    pub body: Node,
    pub credentials: Option<Node>,
    pub read_credentials: Option<Node>,
    /// No file declares it. A module's types name it, and it is taken to be a built-in.
    pub is_assumed: bool,
}

impl BlockKind {
    /// Returns the keys of a resource or a nested stack that are checked only after evaluation.
    pub(crate) fn body(&self) -> Option<&Node> {
        match self {
            Self::Resource(resource) => Some(&resource.body),
            Self::Stack(nested) => Some(&nested.body),
            Self::StackLookup(_) | Self::Broken => None,
        }
    }
}

impl Stack {
    pub(super) fn empty(file: Arc<SourceFile>, folder: &str) -> Self {
        Self {
            file,
            folder: folder.to_owned(),
            is_from_package: package_path_of(folder).is_some(),
            flaw: None,
            drivers: Vec::new(),
            inputs: None,
            checks: Vec::new(),
            sources: Vec::new(),
            layers: Vec::new(),
            substitute: None,
            substitute_from: Vec::new(),
            variables: Vec::new(),
            locals: None,
            outputs: None,
            blocks: Vec::new(),
            least_instances: 0,
            removed: Vec::new(),
        }
    }
}
