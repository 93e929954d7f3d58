//! Keeps track of what the values component has been told, and supplies what it asks for.
//!
//! The component learns of templates and scopes up front. It asks for nodes, files and credential
//! variables only when an expression needs them, by answering a query with [`Answer::Needs`].

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::file_query::{FileQuery, encode_answer};
use caisson_model::text::holds_masked_secret;
use caisson_model::values::{
    self, Answer, Definition, Need, NodeId, Place, Problem, Query, ScopeId, Template, TemplateId,
};
use caisson_model::{Diagnostic, SourceFile, Span, Value};
use caisson_syntax::Node;

use super::graph::ROOT;
use crate::inputs::{Inputs, path_from_root};
use crate::reports::error::Error;
use crate::session::Session;
use crate::stack::root::masked_variable_warning;

/// The node that `self` stands for in a condition. It is not part of the graph.
pub(super) const SELF_NODE: NodeId = NodeId(u32::MAX);

#[derive(Default)]
pub(super) struct Definitions {
    /// These go out with the next batch of queries.
    unsent_definitions: Vec<Definition>,
    unsent_checks: Vec<(ScopeId, Query)>,
    /// The YAML that each template was made from, if any.
    templates: Vec<Option<Node>>,
    template_ids: HashMap<TemplateKey, TemplateId>,
    /// The files that the component may name as the place of a problem.
    files: HashMap<String, Arc<SourceFile>>,
    scopes: Vec<ScopeFacts>,
    nodes: Vec<NodeSlot>,
    self_node: NodeSlot,
    /// The results of checks, each with the node of the stack that it is about.
    diagnostics: Vec<(NodeId, Diagnostic)>,
    /// A template is checked once for all the instances of its stack, whose index this holds.
    template_diagnostics: Vec<(usize, Diagnostic)>,
}

/// The addresses in memory of a piece of YAML and of the schema that shaped it, or zero for none.
/// The project and the drivers outlive the definitions, so neither address can be reused.
pub(super) type TemplateKey = (usize, usize);

struct ScopeFacts {
    node: NodeId,
    stack_index: usize,
}

#[derive(Default)]
struct NodeSlot {
    value: Option<values::Node>,
    /// The component has asked for the value, so it has to be told of every change.
    is_wanted: bool,
}

impl Definitions {
    pub(super) fn template_id(&self, key: TemplateKey) -> Option<TemplateId> {
        self.template_ids.get(&key).copied()
    }

    pub(super) fn add_template(
        &mut self,
        source: Option<(TemplateKey, &Node)>,
        template: Template,
    ) -> TemplateId {
        let id = TemplateId(self.templates.len() as u32);
        self.templates.push(source.map(|(_, yaml)| yaml.clone()));
        if let Some((key, _)) = source {
            self.template_ids.insert(key, id);
        }
        self.define(Definition::Template(id, template));
        id
    }

    pub(super) fn add_scope(&mut self, node: NodeId, stack_index: usize) -> ScopeId {
        self.scopes.push(ScopeFacts { node, stack_index });
        ScopeId(self.scopes.len() as u32 - 1)
    }

    pub(super) fn add_file(&mut self, file: &Arc<SourceFile>) {
        self.files.insert(file.name.clone(), file.clone());
    }

    pub(super) fn add_check(&mut self, scope: ScopeId, check: Query) {
        self.unsent_checks.push((scope, check));
    }

    pub(super) fn define(&mut self, definition: Definition) {
        self.unsent_definitions.push(definition);
    }

    pub(super) fn set_node(&mut self, id: NodeId, value: values::Node) {
        if self.slot(id).is_wanted {
            self.define(Definition::Node(id, value.clone()));
        }
        self.slot(id).value = Some(value);
    }

    /// Returns what references see of an instance, once it has a value.
    pub(super) fn fields_of(&self, id: NodeId) -> Option<&Value> {
        match &self.nodes.get(id.0 as usize)?.value {
            Some(values::Node::Value(fields)) => Some(fields),
            _ => None,
        }
    }

    pub(super) fn take_diagnostics(&mut self) -> Vec<(NodeId, Diagnostic)> {
        let mut diagnostics = std::mem::take(&mut self.diagnostics);
        for (stack_index, diagnostic) in self.template_diagnostics.drain(..) {
            for scope in &self.scopes {
                if scope.stack_index == stack_index {
                    diagnostics.push((scope.node, diagnostic.clone()));
                }
            }
        }
        diagnostics
    }

    /// Answers a batch. An answer is left as `Needs` only where a node has no value yet.
    pub(super) fn answer(
        &mut self,
        session: &Session,
        queries: &[Query],
    ) -> Result<Vec<Answer>, Error> {
        let mut answers = self.send(session, queries.to_vec())?;
        let mut just_answered: Vec<usize> = (0..queries.len()).collect();
        loop {
            let mut to_ask_again = Vec::new();
            for index in just_answered {
                if let Answer::Needs(needs) = &answers[index]
                    && self.supply_all(session, needs)
                {
                    to_ask_again.push(index);
                }
            }
            if to_ask_again.is_empty() {
                return Ok(answers);
            }
            if self.unsent_definitions.is_empty() {
                return Err(Error::Internal(
                    "the values component asked again for what it was given".to_owned(),
                ));
            }
            let repeated = to_ask_again
                .iter()
                .map(|index| queries[*index].clone())
                .collect();
            for (index, answer) in to_ask_again.iter().zip(self.send(session, repeated)?) {
                answers[*index] = answer;
            }
            just_answered = to_ask_again;
        }
    }

    pub(super) fn diagnostic(&self, problem: Problem) -> Diagnostic {
        let Problem {
            severity,
            mut message,
            help,
            place,
        } = problem;
        if let Place::Argument(argument) = &place {
            message = format!("{argument}: {message}");
        }
        let conceal = matches!(place, Place::File { secret: true, .. });
        Diagnostic {
            severity,
            message,
            span: self.span_of(&place),
            conceal,
            help,
        }
    }

    pub(super) fn span_of(&self, place: &Place) -> Option<Span> {
        match place {
            Place::Template {
                template,
                path,
                range,
            } => {
                let yaml = self.templates.get(template.0 as usize)?.as_ref()?;
                Some(Span {
                    range: yaml.locate(path, range.clone()),
                    ..yaml.span()
                })
            }
            Place::File { name, range, .. } => Some(Span {
                file: self.files.get(name)?.clone(),
                range: range.clone(),
            }),
            Place::Argument(_) => None,
        }
    }

    /// Sends the queries together with everything that is waiting to go out.
    fn send(&mut self, session: &Session, mut queries: Vec<Query>) -> Result<Vec<Answer>, Error> {
        let query_count = queries.len();
        let mut checked_scopes = Vec::new();
        for (scope, check) in self.unsent_checks.drain(..) {
            checked_scopes.push((scope, matches!(check, Query::CheckTemplate { .. })));
            queries.push(check);
        }
        let definitions = std::mem::take(&mut self.unsent_definitions);
        let mut answers = session.values_component().evaluate(definitions, queries)?;
        if answers.len() != query_count + checked_scopes.len() {
            return Err(Error::Internal(
                "the values component did not answer every query".to_owned(),
            ));
        }

        let checks = checked_scopes.into_iter().zip(answers.drain(query_count..));
        for ((scope, is_of_template), answer) in checks {
            let ScopeFacts { node, stack_index } = self.scopes[scope.0 as usize];
            if let Answer::Checked(problems) | Answer::Failed(problems) = answer {
                for problem in problems {
                    let diagnostic = self.diagnostic(problem);
                    // The warnings in that answer come from evaluating other templates.
                    if is_of_template && diagnostic.is_error() {
                        self.template_diagnostics.push((stack_index, diagnostic));
                    } else if is_of_template {
                        self.diagnostics.push((ROOT, diagnostic));
                    } else {
                        self.diagnostics.push((node, diagnostic));
                    }
                }
            }
        }
        Ok(answers)
    }

    /// Supplies each need that can be met now, and returns whether that was all of them.
    fn supply_all(&mut self, session: &Session, needs: &[Need]) -> bool {
        let mut are_all_met = true;
        for need in needs {
            match need {
                Need::Node(id) => are_all_met &= self.supply_node(*id),
                Need::File { scope, path } => self.supply_file(session, *scope, path),
                Need::Variable(name) => self.supply_credential_variable(session, name),
            }
        }
        are_all_met
    }

    /// A node that has no value yet is supplied as soon as it gets one.
    fn supply_node(&mut self, id: NodeId) -> bool {
        let slot = self.slot(id);
        let was_wanted = std::mem::replace(&mut slot.is_wanted, true);
        let Some(value) = &slot.value else {
            return false;
        };
        if !was_wanted {
            let definition = Definition::Node(id, value.clone());
            self.define(definition);
        }
        true
    }

    fn supply_file(&mut self, session: &Session, scope: ScopeId, path: &str) {
        let project = &session.project;
        let folder = &project.tree.stacks[self.scopes[scope.0 as usize].stack_index].folder;
        let inputs = &*project.inputs;
        let text = if let Some(query) = FileQuery::from_path(path) {
            Ok(encode_answer(&inputs.answer(folder, query)))
        } else {
            match inputs.read(&path_from_root(folder, path), Some(folder)) {
                Ok(bytes) => Ok(values::pack_file(bytes)),
                Err(error) => Err(error.to_string()),
            }
        };
        self.define(Definition::File {
            scope,
            path: path.to_owned(),
            text,
        });
    }

    fn supply_credential_variable(&mut self, session: &Session, name: &str) {
        let value = match session.project.inputs.credential_variable(name) {
            Ok(value) => value,
            Err(error) => {
                let error = Diagnostic::error(format!("credentials cannot read `{name}`: {error}"));
                self.diagnostics.push((ROOT, error));
                None
            }
        };
        if value.as_deref().is_some_and(holds_masked_secret) {
            self.diagnostics.push((ROOT, masked_variable_warning(name)));
        }
        self.define(Definition::CredentialVariable {
            name: name.to_owned(),
            value,
        });
    }

    fn slot(&mut self, id: NodeId) -> &mut NodeSlot {
        if id == SELF_NODE {
            return &mut self.self_node;
        }
        let index = id.0 as usize;
        if self.nodes.len() <= index {
            self.nodes.resize_with(index + 1, NodeSlot::default);
        }
        &mut self.nodes[index]
    }
}
