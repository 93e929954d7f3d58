//! Holds each stack instance to its `inputs` and `checks`.
//!
//! They are judged once the walk is over, so they make nothing wait and can cause no cycle. One that
//! read an instance is kept in the graph, and an apply judges it again when that instance changes.

use std::collections::HashMap;
use std::rc::Rc;

use caisson_model::values::{NodeId, Query, Site, TemplateId};
use caisson_model::{Diagnostic, SECRET_TEXT, Value};

use super::assertion::{brief, describe_readings};
use super::evaluator::Evaluator;
use super::graph::{Graph, ROOT, Requirement, Subject};
use super::input_mistakes::{describe_violations, misspellings_without_instances};
use super::scope::Scope;
use crate::schema::inputs::InputsSchema;
use crate::secrets::secret_leaves;
use crate::stack::model::CheckBlock;

#[derive(Default)]
struct Judgement {
    mistakes: Vec<Diagnostic>,
    reads: Vec<NodeId>,
    is_open_check: bool,
    /// The first line of each secret among the inputs.
    secret_texts: Vec<String>,
}

/// Adds what is wrong to the graph's diagnostics, and keeps the requirements that may yet break.
pub(super) fn judge_requirements(graph: &mut Graph, evaluator: &Evaluator) {
    let mut schemas = HashMap::new();
    let mut with_wrong_inputs: Vec<NodeId> = Vec::new();
    let mut mistakes = Vec::new();
    // A stack comes before those inside it.
    for scope in graph.scopes().to_vec() {
        let stack = graph.stack_of(&scope);
        let check_count = stack.checks.len();
        if stack.inputs.is_none() && check_count == 0
            || is_inside_any(graph, scope.node, &with_wrong_inputs)
        {
            continue;
        }
        let mut wrong = Vec::new();
        if let Some(inputs) = &stack.inputs {
            let compile = || InputsSchema::compile(inputs).map(Rc::new);
            wrong = match schemas.entry(scope.stack_index).or_insert_with(compile) {
                Ok(schema) => judge_new(graph, evaluator, &scope, Subject::Inputs(schema.clone())),
                Err(errors) => errors.clone(),
            };
        }
        if wrong.is_empty() {
            for index in 0..check_count {
                wrong.extend(judge_new(graph, evaluator, &scope, Subject::Check(index)));
            }
        } else {
            let position = with_wrong_inputs.partition_point(|node| *node < scope.node);
            with_wrong_inputs.insert(position, scope.node);
        }
        mistakes.extend(wrong.into_iter().map(|mistake| (scope.node, mistake)));
    }

    // The errors inside a stack that was given wrong values most likely follow from those values.
    if !with_wrong_inputs.is_empty() {
        graph.drop_errors_of(|graph, node| is_inside_any(graph, node, &with_wrong_inputs));
    }
    for (node, mistake) in mistakes {
        graph.add_diagnostic(node, mistake);
    }
    for mistake in misspellings_without_instances(graph) {
        graph.add_diagnostic(ROOT, mistake);
    }
}

/// `stacks` must be sorted.
fn is_inside_any(graph: &Graph, node: NodeId, stacks: &[NodeId]) -> bool {
    let mut around = graph.node_and_parents(node).chain([ROOT]);
    around.any(|outer| stacks.binary_search(&outer).is_ok())
}

fn judge_new(
    graph: &mut Graph,
    evaluator: &Evaluator,
    scope: &Rc<Scope>,
    subject: Subject,
) -> Vec<Diagnostic> {
    let judgement = subject.judge(graph, evaluator, scope);
    graph.secret_input_texts.extend(judgement.secret_texts);
    if judgement.mistakes.is_empty() && !judgement.reads.is_empty() {
        graph.add_requirement(Requirement {
            scope: scope.clone(),
            reads: judgement.reads,
            is_open_check: judgement.is_open_check,
            subject,
        });
    }
    judgement.mistakes
}

impl Requirement {
    /// Returns what is wrong with it, given what references see now.
    pub(crate) fn judge_again(&self, graph: &Graph, evaluator: &Evaluator) -> Vec<Diagnostic> {
        self.subject.judge(graph, evaluator, &self.scope).mistakes
    }

    /// Returns the key of the stack file that it comes from.
    pub(crate) fn key(&self) -> &'static str {
        match self.subject {
            Subject::Inputs(_) => "inputs",
            Subject::Check(_) => "checks",
        }
    }
}

impl Subject {
    fn judge(&self, graph: &Graph, evaluator: &Evaluator, scope: &Scope) -> Judgement {
        let judged = match self {
            Self::Inputs(schema) => judge_inputs(graph, evaluator, scope, schema),
            Self::Check(index) => {
                judge_check(evaluator, scope, &graph.stack_of(scope).checks[*index])
            }
        };
        judged.unwrap_or_else(|mistakes| Judgement {
            mistakes,
            ..Judgement::default()
        })
    }
}

fn judge_inputs(
    graph: &Graph,
    evaluator: &Evaluator,
    scope: &Scope,
    schema: &InputsSchema,
) -> Result<Judgement, Vec<Diagnostic>> {
    let values = evaluator.evaluate_now(Query::Value(Site {
        scope: scope.id,
        template: TemplateId::interface_of(scope.id),
        each: None,
    }))?;
    let violations = schema.check(&values.value);
    let mut secret_texts = Vec::new();
    for secret in secret_leaves(&values.value) {
        let text = secret
            .as_str()
            .map_or_else(|| secret.to_string(), str::to_owned);
        secret_texts.extend(
            text.lines()
                .find(|line| !line.is_empty())
                .map(str::to_owned),
        );
    }
    Ok(Judgement {
        mistakes: describe_violations(graph, evaluator, scope, &values.value, violations),
        reads: values.reads,
        is_open_check: false,
        secret_texts,
    })
}

fn judge_check(
    evaluator: &Evaluator,
    scope: &Scope,
    check: &CheckBlock,
) -> Result<Judgement, Vec<Diagnostic>> {
    let verdict = evaluator.judge(scope.id, &check.assertion)?;
    if verdict.holds != Some(false) {
        return Ok(Judgement {
            reads: verdict.reads,
            is_open_check: verdict.holds.is_none(),
            ..Judgement::default()
        });
    }
    let mut mistakes = Vec::new();
    let mut text = "this check does not hold".to_owned();
    match check.message.as_ref().map(|message| {
        evaluator.evaluate_now(Query::Value(Site {
            scope: scope.id,
            template: evaluator.template(message),
            each: None,
        }))
    }) {
        Some(Ok(message)) => text = message_text(&message.value, text),
        Some(Err(errors)) => mistakes = errors,
        None => {}
    }
    let mut mistake = Diagnostic::error(text).at(check.assertion.span());
    if !verdict.readings.is_empty() {
        mistake = mistake.help(describe_readings(&verdict.readings));
    }
    mistakes.insert(0, mistake);
    Err(mistakes)
}

fn message_text(message: &Value, plain_text: String) -> String {
    match message {
        Value::String(text) => text.trim_end().to_owned(),
        _ if message.has_unknown() => plain_text,
        _ if message.has_secret() => format!("{plain_text}, and its message is {SECRET_TEXT}"),
        other => brief(other),
    }
}
