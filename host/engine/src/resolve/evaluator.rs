//! The handle through which the engine evaluates expressions.
//!
//! It holds what references see of each node, which is the one thing that changes between a plan
//! and its apply. The graph itself stays as it is.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::values::{
    self, Answer, Contribution, Definition, Layer, NodeId, ObjectReference, Place, Problem, Query,
    ScopeId, Site, Template, TemplateId, Variable,
};
use caisson_model::{Diagnostic, FieldPath, Map, SourceFile, Span, Value};
use caisson_syntax::Node;

use super::definitions::{Definitions, SELF_NODE};
use super::encrypted_files::companions;
use super::graph::ROOT;
use super::scope::ROOT_SCOPE;
use crate::reports::error::Error;
use crate::schema::compiled::Schema;
use crate::schema::inputs::values_schema;
use crate::session::Session;
use crate::stack::model::{LayerBlock, ReferenceBlock, Stack, VariableBlock};

/// Making a new one resets the values component, so an earlier one must not be used again.
pub(crate) struct Evaluator {
    session: Rc<Session>,
    definitions: RefCell<Definitions>,
    /// The write-only fields of the lookups so far.
    unreadable_fields: RefCell<BTreeSet<String>>,
}

pub(crate) struct Evaluated {
    pub value: Value,
    /// The instances that the value came from.
    pub reads: Vec<NodeId>,
}

/// The names that a template may use beyond those of its stack.
#[derive(Clone, Copy, Default)]
pub(super) struct ExtraNames {
    pub each: bool,
    /// `self`, in `waitFor` and `failWhen`.
    pub own_fields: bool,
    /// Variables that the stack does not list, in credentials.
    pub any_variable: bool,
}

/// What the phases after resolving may do.
impl Evaluator {
    /// Changes what references see of an instance, as when it has been applied.
    pub(crate) fn set_fields(&self, id: NodeId, fields: Value) {
        self.set_node(id, values::Node::Value(fields));
    }

    /// Returns what references see of an instance, once it has a value.
    pub(crate) fn fields_of(&self, id: NodeId) -> Option<Value> {
        self.read_fields(id, Value::clone)
    }

    /// Evaluates each of the root stack's outputs by itself.
    pub(crate) fn root_outputs(&self) -> BTreeMap<String, Result<Evaluated, Vec<Diagnostic>>> {
        let mut evaluated = BTreeMap::new();
        let Some(outputs) = &self.session.project.tree.stacks[0].outputs else {
            return evaluated;
        };
        for entry in outputs.entries().unwrap_or_default() {
            let site = Site {
                scope: ROOT_SCOPE,
                template: self.template(&entry.value),
                each: None,
            };
            evaluated.insert(
                entry.name().to_owned(),
                self.evaluate_now(Query::Value(site)),
            );
        }
        evaluated
    }

    /// Evaluates an expression that a person typed, in the root stack. The value is only to be
    /// shown.
    pub(crate) fn preview(&self, expression: &str) -> Result<Evaluated, Vec<Diagnostic>> {
        let template = Template {
            tree: expression.into(),
            raw: Vec::new(),
        };
        self.definitions
            .borrow_mut()
            .define(Definition::Template(TemplateId::PREVIEW, template));
        self.evaluate_now(Query::Value(Site {
            scope: ROOT_SCOPE,
            template: TemplateId::PREVIEW,
            each: None,
        }))
    }

    /// Returns the layers that set a path of a stack's `values`, the winner first.
    pub(crate) fn explain(
        &self,
        scope: ScopeId,
        path: FieldPath,
    ) -> Result<Vec<Contribution>, Error> {
        match self
            .answer_now(Query::Explain(scope, path))
            .map_err(Error::Invalid)?
        {
            Answer::Explained(contributions) => Ok(contributions),
            _ => Err(Error::wrong_kind_of_answer()),
        }
    }

    pub(crate) fn span_of(&self, place: &Place) -> Option<Span> {
        self.definitions.borrow().span_of(place)
    }
}

/// What resolving itself needs.
impl Evaluator {
    pub(super) fn new(session: &Rc<Session>) -> Result<Self, Error> {
        session.values_component().reset()?;
        let evaluator = Self {
            session: session.clone(),
            definitions: RefCell::default(),
            unreadable_fields: RefCell::default(),
        };
        evaluator.set_fields(ROOT, Value::Unknown);
        evaluator.set_fields(SELF_NODE, Value::Unknown);
        Ok(evaluator)
    }

    pub(super) fn set_node(&self, id: NodeId, value: values::Node) {
        self.definitions.borrow_mut().set_node(id, value);
    }

    pub(super) fn session(&self) -> &Session {
        &self.session
    }

    pub(super) fn read_fields<T>(&self, id: NodeId, read: impl FnOnce(&Value) -> T) -> Option<T> {
        self.definitions.borrow().fields_of(id).map(read)
    }

    pub(super) fn has_unknown_fields(&self, id: NodeId) -> bool {
        self.read_fields(id, Value::has_unknown) == Some(true)
    }

    /// Under a policy, whatever is computed from a stored secret is guarded as that secret is.
    pub(super) fn confine(&self, reads: &[NodeId], value: &Value) {
        let Some(confinement) = &self.session.confinement else {
            return;
        };
        let definitions = self.definitions.borrow();
        let mut sources = reads.iter().filter_map(|read| definitions.fields_of(*read));
        if sources.any(|source| confinement.guards_any_of(source)) {
            confinement.guard(value);
        }
    }

    /// Registers a piece of the project's YAML, once however many instances use it.
    pub(super) fn template(&self, yaml: &Node) -> TemplateId {
        self.register(yaml, None, || yaml.to_template()).0
    }

    /// Registers a template, and has it checked in every branch if it is new. `schema` is the one
    /// that `make` shapes the YAML by, if any.
    pub(super) fn checked_template(
        &self,
        scope: ScopeId,
        yaml: &Node,
        names: ExtraNames,
        schema: Option<&Schema>,
        make: impl FnOnce() -> Template,
    ) -> TemplateId {
        let (template, is_new) = self.register(yaml, schema, make);
        if is_new {
            self.check_template(scope, template, names);
        }
        template
    }

    /// Returns the id for a new instance of a stack. [`Self::define_scope`] must follow.
    pub(super) fn add_scope(&self, node: NodeId, stack_index: usize) -> ScopeId {
        self.definitions.borrow_mut().add_scope(node, stack_index)
    }

    /// Tells the component what expressions can see in a stack instance. `inputs` is the `values`
    /// key of the stack's block in its parent.
    pub(super) fn define_scope(
        &self,
        id: ScopeId,
        stack: &Stack,
        names: Vec<(String, NodeId)>,
        inputs: Option<Site>,
    ) {
        self.define_scope_with_sources(id, stack, names, inputs, Vec::new());
    }

    /// `sources` has manifests that references may name, beside those of the stack.
    pub(super) fn define_scope_with_sources(
        &self,
        id: ScopeId,
        stack: &Stack,
        names: Vec<(String, NodeId)>,
        inputs: Option<Site>,
        mut sources: Vec<Arc<SourceFile>>,
    ) {
        sources.extend_from_slice(&stack.sources);
        for file in &sources {
            self.definitions.borrow_mut().add_file(file);
        }
        let mut layers: Vec<_> = stack
            .layers
            .iter()
            .map(|layer| self.layer(id, layer))
            .collect();
        layers.extend(inputs.map(Layer::Template));
        self.definitions.borrow_mut().add_file(&stack.file);
        self.define_interface(id, stack);

        sources.extend(companions(&self.session.project, stack));

        let template = |yaml| self.template(yaml);
        let scope = values::Scope {
            environment: self.session.project.overrides.environment.clone(),
            names,
            layers,
            sources,
            substitute: stack.substitute.as_ref().map(template),
            substitute_from: stack.substitute_from.iter().map(object_reference).collect(),
            variables: stack
                .variables
                .iter()
                .map(|block| self.variable(block))
                .collect(),
            locals: stack.locals.as_ref().map(template),
            outputs: stack.outputs.as_ref().map(template),
            allow_nonsensitive: self.session.settings.allow_nonsensitive,
        };
        self.definitions
            .borrow_mut()
            .define(Definition::Scope(id, Box::new(scope)));
    }

    /// Tells the component about the stack's `inputs`, and about what a missing parent leaves open.
    fn define_interface(&self, id: ScopeId, stack: &Stack) {
        let project = &self.session.project;
        let overrides = &project.overrides;
        let lacks_values = project.lacks_parent && id == ROOT_SCOPE;
        let mut interface = Map::new();
        if let Some(inputs) = &stack.inputs {
            let stand_in = if lacks_values {
                Value::Unknown
            } else {
                Value::Null
            };
            interface.insert("schema", values_schema(inputs, &stand_in));
        } else if lacks_values && overrides.value_files.is_empty() && overrides.sets.is_empty() {
            interface.insert("unknownValues", Value::Bool(true));
        }
        // Where no environment was chosen, that is reported, and a null `env` would only add to it.
        let has_no_choice = project.name().is_none() && !project.diagnostics().is_empty();
        if (project.lacks_parent || has_no_choice) && overrides.environment.is_none() {
            interface.insert("unknownEnvironment", Value::Bool(true));
        }
        if interface.is_empty() {
            return;
        }
        let template = Template {
            tree: Value::Map(interface),
            raw: vec![FieldPath::default()],
        };
        let definition = Definition::Template(TemplateId::interface_of(id), template);
        self.definitions.borrow_mut().define(definition);
    }

    pub(super) fn check_scope(&self, id: ScopeId, stack: &Stack) {
        for check in &stack.checks {
            for yaml in check.message.iter().chain([&check.assertion]) {
                self.checked_template(id, yaml, ExtraNames::default(), None, || yaml.to_template());
            }
        }
        self.definitions
            .borrow_mut()
            .add_check(id, Query::CheckScope(id));
    }

    /// Sends the checks that no batch has carried, and fetches the warnings that evaluation raised.
    pub(super) fn finish_checks(&self) -> Result<(), Error> {
        // Those warnings come with the answer to any check of a template.
        let empty = self
            .definitions
            .borrow_mut()
            .add_template(None, Template::default());
        self.check_template(ROOT_SCOPE, empty, ExtraNames::default());
        self.answer(&[])?;
        Ok(())
    }

    /// Returns what the checks have found so far, each with the node of its stack.
    pub(super) fn take_diagnostics(&self) -> Vec<(NodeId, Diagnostic)> {
        self.definitions.borrow_mut().take_diagnostics()
    }

    /// Answers a batch. An answer is left as `Needs` only where a node has no value yet.
    pub(super) fn answer(&self, queries: &[Query]) -> Result<Vec<Answer>, Error> {
        self.definitions.borrow_mut().answer(&self.session, queries)
    }

    /// Evaluates something whose nodes all have their values, as they do once the walk is over.
    pub(super) fn evaluate_now(&self, query: Query) -> Result<Evaluated, Vec<Diagnostic>> {
        match self.answer_now(query)? {
            Answer::Value { value, reads } => Ok(Evaluated { value, reads }),
            _ => Err(vec![Diagnostic::error(
                Error::wrong_kind_of_answer().to_string(),
            )]),
        }
    }

    pub(super) fn diagnostics(&self, problems: Vec<Problem>) -> Vec<Diagnostic> {
        let definitions = self.definitions.borrow();
        problems
            .into_iter()
            .map(|problem| self.explain_unreadable(definitions.diagnostic(problem)))
            .collect()
    }

    pub(super) fn note_unreadable(&self, names: &[&str]) {
        let names = names.iter().map(|name| (*name).to_owned());
        self.unreadable_fields.borrow_mut().extend(names);
    }

    /// The component knows no schemas, so it cannot say why a lookup lacks a field of its type.
    fn explain_unreadable(&self, diagnostic: Diagnostic) -> Diagnostic {
        for name in self.unreadable_fields.borrow().iter() {
            if diagnostic.message.ends_with(&format!("no field `{name}`")) {
                return diagnostic.help(format!(
                    "a lookup cannot read `{name}`, which is write-only; take the value from \
                     where it was set, or from a variable"
                ));
            }
        }
        diagnostic
    }

    fn answer_now(&self, query: Query) -> Result<Answer, Vec<Diagnostic>> {
        let mut answers = self
            .answer(&[query])
            .map_err(|error| vec![Diagnostic::error(error.to_string())])?;
        match answers.pop() {
            Some(Answer::Failed(problems)) => Err(self.diagnostics(problems)),
            Some(Answer::Needs(_)) | None => Err(vec![Diagnostic::error(
                "it needs a value that is not resolved",
            )]),
            Some(answer) => Ok(answer),
        }
    }

    /// Also returns whether the template is new.
    fn register(
        &self,
        yaml: &Node,
        schema: Option<&Schema>,
        make: impl FnOnce() -> Template,
    ) -> (TemplateId, bool) {
        let schema_address = schema.map_or(0, |schema| std::ptr::from_ref(schema).addr());
        let key = (std::ptr::from_ref(yaml).addr(), schema_address);
        let mut definitions = self.definitions.borrow_mut();
        match definitions.template_id(key) {
            Some(id) => (id, false),
            None => (definitions.add_template(Some((key, yaml)), make()), true),
        }
    }

    fn check_template(&self, scope: ScopeId, template: TemplateId, names: ExtraNames) {
        let check = Query::CheckTemplate {
            scope,
            template,
            each: names.each,
            this: names.own_fields,
            credentials: names.any_variable,
        };
        self.definitions.borrow_mut().add_check(scope, check);
    }

    fn layer(&self, scope: ScopeId, block: &LayerBlock) -> Layer {
        match block {
            LayerBlock::File {
                file,
                placement,
                span,
            } => {
                self.definitions.borrow_mut().add_file(file);
                let origin = match span {
                    Some(span) => place_of(span),
                    None => Place::Argument(format!("-f {}", file.name)),
                };
                Layer::File {
                    file: file.clone(),
                    placement: placement.clone(),
                    origin,
                }
            }
            LayerBlock::Object {
                reference,
                values_key,
                placement,
            } => Layer::Object {
                reference: object_reference(reference),
                values_key: values_key.clone(),
                placement: placement.clone(),
            },
            LayerBlock::Inline(yaml) => Layer::Template(Site {
                scope,
                template: self.template(yaml),
                each: None,
            }),
            LayerBlock::Set(assignment) => Layer::Set(assignment.clone()),
        }
    }

    fn variable(&self, block: &VariableBlock) -> Variable {
        if block.secret {
            let text = block.value.as_deref().unwrap_or_default();
            self.session
                .secrets
                .learn(&Value::Secret(Box::new(text.into())));
        }
        Variable {
            name: block.name.clone(),
            value: block.value.clone(),
            secret: block.secret,
        }
    }
}

fn place_of(span: &Span) -> Place {
    Place::File {
        name: span.file.name.clone(),
        range: span.range.clone(),
        secret: false,
    }
}

fn object_reference(block: &ReferenceBlock) -> ObjectReference {
    ObjectReference {
        kind: block.kind.clone(),
        name: block.name.clone(),
        namespace: block.namespace.clone(),
        optional: block.optional,
        origin: place_of(&block.span),
    }
}
