//! How the engine talks to the `values` component, which does all merging,
//! substitution and evaluation.
//!
//! The engine registers templates and scopes once, sets nodes as it learns their
//! values, and asks in batches. Ids are dense numbers that the engine picks.

mod decryption;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

pub use self::decryption::{Decryption, Obstacle, ObstacleKind};
use crate::diagnostic::{Severity, SourceFile};
use crate::path::FieldPath;
use crate::value::Value;

/// One long-lived instance of the component. It computes and never waits, so calls are plain.
pub trait Evaluator {
    /// Takes the definitions in order, then answers each query.
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError>;

    /// Forgets every definition. Parsed text may stay cached.
    fn reset(&mut self) -> Result<(), EvaluatorError>;
}

/// The component itself failed, as when it runs out of memory.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct EvaluatorError(pub String);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TemplateId(pub u32);

impl TemplateId {
    /// The id of an expression that a person typed to see its value. Its tree is the text of
    /// exactly one expression, with no `${}` around it. The value goes nowhere else, so it may hold
    /// SOPS placeholders.
    pub const PREVIEW: Self = Self(u32::MAX);

    const INTERFACE_BIT: u32 = 1 << 29;
    const READINGS_BIT: u32 = 1 << 30;

    /// Returns the id of the template that says what a scope takes. If there is one, it must be
    /// defined before the scope. It is raw, and is a map with any of these keys:
    ///
    /// - `schema`: a JSON Schema of `values`, whose `default` and `secret` keywords are applied;
    /// - `unknownValues` and `unknownEnvironment`: true to make `values` or `env` unknown.
    ///
    /// Evaluating it in its scope gives `values`, with each part that fails or is encrypted unknown.
    #[doc(hidden)]
    pub fn interface_of(scope: ScopeId) -> Self {
        Self(Self::INTERFACE_BIT | scope.0)
    }

    /// Returns an id that needs no definition. It evaluates to a list of the references and calls in
    /// this template, each as a map of its `text` and its `value`.
    #[doc(hidden)]
    pub fn readings(self) -> Self {
        Self(Self::READINGS_BIT | self.0)
    }

    /// Undoes [`Self::readings`], if the id came from there.
    #[doc(hidden)]
    pub fn subject_of_readings(self) -> Option<Self> {
        let is_readings = self != Self::PREVIEW && self.0 & Self::READINGS_BIT != 0;
        is_readings.then_some(Self(self.0 & !Self::READINGS_BIT))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(pub u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

#[derive(Debug, Clone)]
pub enum Definition {
    Template(TemplateId, Template),
    Scope(ScopeId, Box<Scope>),
    /// Sets or changes a node. Whatever was worked out from its old value is forgotten.
    Node(NodeId, Node),
    /// Meets [`Need::File`] with the text, or with why there is none. See [`pack_file`].
    File {
        scope: ScopeId,
        path: String,
        text: Result<String, String>,
    },
    /// Meets [`Need::Variable`]. Only [`Query::Credentials`] can see it, and it is secret.
    CredentialVariable {
        name: String,
        value: Option<String>,
    },
}

/// Starts the text of a [`Definition::File`] that spells the file's bytes in hex.
const PACKED: char = '\0';

/// Returns the text that carries a file's exact bytes in a [`Definition::File`]. For ordinary
/// UTF-8, it is the file's own.
pub fn pack_file(bytes: Vec<u8>) -> String {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with(PACKED) => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    format!("{PACKED}{}", hex::encode(bytes))
}

/// Returns the bytes that [`pack_file`] was given.
pub fn unpack_file(text: &str) -> Cow<'_, [u8]> {
    match text.strip_prefix(PACKED).map(hex::decode) {
        Some(Ok(bytes)) => bytes.into(),
        _ => text.as_bytes().into(),
    }
}

/// A part of a stack file. Its strings, but not its keys, may hold `${...}`.
#[derive(Debug, Clone, Default)]
pub struct Template {
    pub tree: Value,
    /// The parts tagged `!raw`.
    pub raw: Vec<FieldPath>,
}

/// What expressions can see in one instance of a stack. The root stack's has the id 0.
#[derive(Debug, Clone, Default)]
pub struct Scope {
    /// This is the value of `env`, which is null when there is no environment.
    pub environment: Option<String>,
    /// These are the names of the stack's resources, lookups and nested stacks.
    pub names: Vec<(String, NodeId)>,
    /// `values` merges these, from the lowest rank to the highest.
    pub layers: Vec<Layer>,
    /// Manifests that hold the ConfigMaps and Secrets which references name. The
    /// [companions](Decryption::companion) of this scope's encrypted files go here too.
    pub sources: Vec<Arc<SourceFile>>,
    /// This is a map of names to scalars, which are taken as data.
    pub substitute: Option<TemplateId>,
    pub substitute_from: Vec<ObjectReference>,
    pub variables: Vec<Variable>,
    /// This is a map. Each leaf is evaluated on its own, so one may refer to another.
    pub locals: Option<TemplateId>,
    /// This is a map like `locals`. The parent sees it through [`Node::Stack`].
    pub outputs: Option<TemplateId>,
    pub allow_nonsensitive: bool,
}

#[derive(Debug, Clone)]
pub enum Layer {
    /// A values file, read as Helm reads it. Its text is data.
    File {
        file: Arc<SourceFile>,
        placement: Placement,
        origin: Place,
    },
    Object {
        reference: ObjectReference,
        values_key: Option<String>,
        placement: Placement,
    },
    /// These are inline `values`. A nested stack also gets those that its parent gives it, which
    /// are evaluated in the parent's scope.
    Template(Site),
    /// The argument of `--set`, as `PATH=VALUE`.
    Set(String),
}

/// Where a text goes when it is not merged at the root.
#[derive(Debug, Clone, Default)]
pub struct Placement {
    pub target_path: Option<String>,
    pub literal: bool,
}

#[derive(Debug, Clone)]
pub struct ObjectReference {
    pub kind: String,
    pub name: String,
    /// If this is `None`, any namespace will do as long as just one object matches.
    pub namespace: Option<String>,
    pub optional: bool,
    pub origin: Place,
}

/// An entry of `variables`, with what the environment holds for it.
#[derive(Debug, Clone)]
pub struct Variable {
    pub name: String,
    pub value: Option<String>,
    pub secret: bool,
}

/// What a declared name, or one key of it, stands for.
#[derive(Debug, Clone)]
pub enum Node {
    /// This holds an instance's fields. It is `Null` if `when` is false, and `Unknown` if the
    /// instance is deferred or broken.
    Value(Value),
    /// The instances of a `forEach`, by key.
    Collection(Vec<(String, NodeId)>),
    /// An instance of a nested stack, whose fields are its outputs.
    Stack(ScopeId),
}

/// A template and where it is evaluated.
#[derive(Debug, Clone)]
pub struct Site {
    pub scope: ScopeId,
    pub template: TemplateId,
    pub each: Option<Each>,
}

/// One instance of a `forEach` in the site's scope. `each.value` is looked up on
/// demand, so it carries its own reads and becomes known when they do.
#[derive(Debug, Clone)]
pub struct Each {
    pub expansion: Expansion,
    pub key: Arc<str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Expansion {
    pub for_each: TemplateId,
    /// This is evaluated for each element, which it sees as `each.value`.
    pub key: Option<TemplateId>,
}

#[derive(Debug, Clone)]
pub enum Query {
    /// Evaluates a template, and is answered by `Value`. It fails if the value comes from something
    /// that is encrypted with SOPS.
    Value(Site),
    /// Evaluates a `waitFor` condition, in which `self` stands for this node.
    Condition(Site, NodeId),
    /// Evaluates credentials, which unlike other templates may name any variable.
    Credentials(Site),
    /// Asks for the keys of a `forEach`, and is answered by `Keys`.
    Keys(ScopeId, Expansion),
    /// Looks for the mistakes that show without knowing any node, in the scope's own files,
    /// references, variables, inline values, locals and outputs. It is answered by `Checked`.
    CheckScope(ScopeId),
    /// Looks for bad syntax and unknown names or functions, in every branch. `each`, `self` and
    /// undeclared variables count as known where the flags say so.
    ///
    /// It is answered by `Checked`, which also has the warnings that evaluating values has raised
    /// since the last such check.
    CheckTemplate {
        scope: ScopeId,
        template: TemplateId,
        each: bool,
        this: bool,
        credentials: bool,
    },
    /// Asks which layers set a path under `values`, and is answered by `Explained`.
    Explain(ScopeId, FieldPath),
}

#[derive(Debug, Clone)]
pub enum Answer {
    /// `reads` has the [`Node::Value`] nodes that the result's leaves came from, and no
    /// others: `merge({a = x.id}, {b = y.id}).a` reads only `x`.
    Value {
        value: Value,
        reads: Vec<NodeId>,
    },
    /// The keys are in order, and are `None` while they are unknown. `reads` has only the nodes
    /// that the keys came from.
    Keys {
        keys: Option<Vec<String>>,
        reads: Vec<NodeId>,
    },
    /// The query must be asked again once these are defined. Only what the result depends on is
    /// listed, and this answer takes precedence over `Failed`.
    Needs(Vec<Need>),
    Failed(Vec<Problem>),
    Checked(Vec<Problem>),
    /// The layers that set the path, the winner first.
    Explained(Vec<Contribution>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Need {
    Node(NodeId),
    /// The argument of `file` or `templatefile`, as written.
    File {
        scope: ScopeId,
        path: String,
    },
    /// A variable that only credentials name.
    Variable(String),
}

/// A mistake or a warning from the component. Its text never holds a secret.
#[derive(Debug, Clone, PartialEq)]
pub struct Problem {
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    /// A leaf of a template, and perhaps some bytes of its string.
    Template {
        template: TemplateId,
        path: FieldPath,
        range: Option<Range<u32>>,
    },
    /// Bytes of a file that the engine supplied, by name. `secret` hides the excerpt.
    File {
        name: String,
        range: Range<u32>,
        secret: bool,
    },
    /// A command-line argument, such as `--set a=1`.
    Argument(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Contribution {
    pub place: Place,
    pub value: Value,
}
