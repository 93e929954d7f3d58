//! The conversation with the values component: templates, needs, and the places of its problems.

use std::collections::HashMap;
use std::sync::Arc;

use caisson_model::text::holds_masked_secret;
use caisson_model::values::{
    self, Answer, Definition, Need, NodeId, Place, Problem, Query, ScopeId, Site, Template,
    TemplateId,
};
use caisson_model::{Diagnostic, SourceFile, Span, Value};

use super::{ROOT, Resolver};
use crate::Error;
use crate::stack;

#[derive(Default)]
pub(super) struct Evaluation<'a> {
    /// Sent with the next batch.
    pub definitions: Vec<Definition>,
    pub checks: Vec<(ScopeId, Query)>,
    /// Where each template was written; nothing for one that was not.
    templates: Vec<Option<(&'a Arc<SourceFile>, &'a stack::Node)>>,
    /// By the addresses in memory of the YAML node and of the schema that shaped it.
    known: HashMap<(usize, usize), TemplateId>,
    pub files: HashMap<&'a str, &'a Arc<SourceFile>>,
}

/// What a template may name beyond its scope.
#[derive(Clone, Copy, Default)]
pub(super) struct Allows {
    pub each: bool,
    pub this: bool,
    pub credentials: bool,
}

impl<'a> Evaluation<'a> {
    /// Registers a YAML node once, however many instances use it. Also says whether it is new.
    pub(super) fn register(
        &mut self,
        file: &'a Arc<SourceFile>,
        node: &'a stack::Node,
        shaped_by: usize,
        make: impl FnOnce() -> Template,
    ) -> (TemplateId, bool) {
        let key = (std::ptr::from_ref(node).addr(), shaped_by);
        if let Some(id) = self.known.get(&key) {
            return (*id, false);
        }
        let id = self.add(Some((file, node)), make());
        self.known.insert(key, id);
        (id, true)
    }

    pub(super) fn add(
        &mut self,
        place: Option<(&'a Arc<SourceFile>, &'a stack::Node)>,
        template: Template,
    ) -> TemplateId {
        let id = TemplateId(self.templates.len() as u32);
        self.templates.push(place);
        self.definitions.push(Definition::Template(id, template));
        id
    }

    pub(super) fn check(
        &mut self,
        scope: ScopeId,
        template: TemplateId,
        Allows {
            each,
            this,
            credentials,
        }: Allows,
    ) {
        self.checks.push((
            scope,
            Query::CheckTemplate {
                scope,
                template,
                each,
                this,
                credentials,
            },
        ));
    }

    pub(super) fn span_of(&self, place: &Place) -> Option<Span> {
        match place {
            Place::Template {
                template,
                path,
                range,
            } => {
                let (file, node) = (*self.templates.get(template.0 as usize)?)?;
                Some(Span {
                    file: file.clone(),
                    range: node.locate(path, range.clone()),
                })
            }
            Place::File { name, range, .. } => Some(Span {
                file: (*self.files.get(name.as_str())?).clone(),
                range: range.clone(),
            }),
            Place::Argument(_) => None,
        }
    }
}

impl<'a> Resolver<'a> {
    /// Answers a batch. `Needs` is left only where a node is not resolved yet.
    pub(super) fn answer(&self, queries: Vec<Query>) -> Result<Vec<Answer>, Error> {
        let mut answers = self.send(queries.clone())?;
        let mut open: Vec<usize> = (0..queries.len()).collect();
        loop {
            open.retain(|at| match &answers[*at] {
                Answer::Needs(needs) => needs.iter().filter(|need| !self.meet(need)).count() == 0,
                _ => false,
            });
            if open.is_empty() {
                return Ok(answers);
            }
            if self.evaluation.borrow().definitions.is_empty() {
                return Err(Error::Fatal(
                    "the values component asked again for what it was given".to_owned(),
                ));
            }
            let again = self.send(open.iter().map(|at| queries[*at].clone()).collect())?;
            open.iter()
                .zip(again)
                .for_each(|(at, answer)| answers[*at] = answer);
        }
    }

    fn send(&self, mut queries: Vec<Query>) -> Result<Vec<Answer>, Error> {
        let asked = queries.len();
        let (definitions, checks) = {
            let mut evaluation = self.evaluation.borrow_mut();
            (
                std::mem::take(&mut evaluation.definitions),
                std::mem::take(&mut evaluation.checks),
            )
        };
        let (scopes, checks): (Vec<_>, Vec<_>) = checks.into_iter().unzip();
        queries.extend(checks);
        let mut answers = self
            .session
            .evaluator
            .borrow_mut()
            .evaluate(definitions, queries)?;
        if answers.len() != asked + scopes.len() {
            return Err(Error::Fatal(
                "the values component did not answer every query".to_owned(),
            ));
        }
        for (scope, answer) in scopes.into_iter().zip(answers.drain(asked..)) {
            if let Answer::Checked(problems) | Answer::Failed(problems) = answer {
                let stack = self.scope(scope).node;
                problems
                    .into_iter()
                    .for_each(|problem| self.report(stack, self.diagnostic(problem)));
            }
        }
        Ok(answers)
    }

    /// Supplies what is needed, if it can be had now.
    fn meet(&self, need: &Need) -> bool {
        let inputs: &dyn crate::Inputs = &self.session.project.inputs;
        let definition = match need {
            Need::Node(id) => {
                let node = &mut self.graph.borrow_mut()[*id];
                let sent = std::mem::replace(&mut node.wanted, true);
                match &node.value {
                    Some(value) if !sent => Definition::Node(*id, value.clone()),
                    value => return value.is_some(),
                }
            }
            Need::File { scope, path } => {
                let folder = &self.scope(*scope).stack.folder;
                let full = if folder == "." || path.starts_with('/') {
                    path.clone()
                } else {
                    format!("{folder}/{path}")
                };
                let text = inputs
                    .read(&full, Some(folder))
                    .map(values::pack_file)
                    .map_err(|error| error.to_string());
                Definition::File {
                    scope: *scope,
                    path: path.clone(),
                    text,
                }
            }
            Need::Variable(name) => {
                let value = inputs.credential_variable(name).unwrap_or_else(|error| {
                    self.report(
                        ROOT,
                        Diagnostic::error(format!("credentials cannot read `{name}`: {error}")),
                    );
                    None
                });
                if value.as_deref().is_some_and(holds_masked_secret) {
                    self.report(ROOT, stack::masked_variable_warning(name));
                }
                Definition::CredentialVariable {
                    name: name.clone(),
                    value,
                }
            }
        };
        self.evaluation.borrow_mut().definitions.push(definition);
        true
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
            span: self.evaluation.borrow().span_of(&place),
            conceal,
            help,
        }
    }

    /// Asks once the walk is over, or about nodes that are known to be resolved.
    pub(crate) fn answer_now(&self, query: Query) -> Result<Answer, Vec<Diagnostic>> {
        match self
            .answer(vec![query])
            .map_err(|error| vec![Diagnostic::error(error.to_string())])?
            .pop()
        {
            Some(Answer::Failed(problems)) => Err(problems
                .into_iter()
                .map(|each| self.diagnostic(each))
                .collect()),
            Some(Answer::Needs(_)) | None => Err(vec![Diagnostic::error(
                "it needs a value that is not resolved",
            )]),
            Some(answer) => Ok(answer),
        }
    }

    pub(crate) fn value_now(&self, query: Query) -> super::Evaluated {
        match self.answer_now(query)? {
            Answer::Value { value, reads } => Ok((value, reads)),
            _ => Err(vec![Diagnostic::error(crate::machine::MISMATCH)]),
        }
    }

    /// Evaluates a `waitFor` with `self` standing for these fields.
    pub(crate) fn holds(&self, condition: &Site, fields: Value) -> Result<bool, Vec<Diagnostic>> {
        self.set_value(ROOT, fields);
        let answer = self.value_now(Query::Condition(condition.clone(), ROOT));
        self.set_value(ROOT, Value::Unknown);
        match answer?.0.bare() {
            Value::Unknown | Value::Null => Ok(false),
            value => super::directives::boolean(value).ok_or_else(|| {
                vec![
                    Diagnostic::error("`waitFor` is not true or false")
                        .help("write a condition, such as ${self.ready}"),
                ]
            }),
        }
    }

    /// Changes what references see of an instance.
    pub(crate) fn set_value(&self, id: NodeId, fields: Value) {
        self.define(id, values::Node::Value(fields));
    }

    pub(super) fn define(&self, id: NodeId, value: values::Node) {
        let node = &mut self.graph.borrow_mut()[id];
        if node.wanted {
            self.evaluation
                .borrow_mut()
                .definitions
                .push(Definition::Node(id, value.clone()));
        }
        node.value = Some(value);
    }

    /// A template of one expression for the root stack, whose value is only to be shown.
    pub(crate) fn expression(&self, expression: &str) -> Site {
        let template = Template {
            tree: expression.into(),
            raw: Vec::new(),
        };
        self.evaluation
            .borrow_mut()
            .definitions
            .push(Definition::Template(TemplateId::PREVIEW, template));
        Site {
            scope: super::ROOT_SCOPE,
            template: TemplateId::PREVIEW,
            each: None,
        }
    }

    /// Has the next batch fetch the warnings that evaluating values has raised. They come with any
    /// check.
    pub(super) fn ask_for_warnings(&self) {
        let mut evaluation = self.evaluation.borrow_mut();
        let empty = evaluation.add(None, Template::default());
        evaluation.check(super::ROOT_SCOPE, empty, Allows::default());
    }

    pub(crate) fn span_of(&self, place: &Place) -> Option<Span> {
        self.evaluation.borrow().span_of(place)
    }
}
