//! Judges the assertions of a stack's test, once the walk is over.

use caisson_model::values::{self, Query, Site};
use caisson_model::{Diagnostic, Value};
use caisson_syntax::Node;

use super::assertion::{brief, site_of_readings};
use super::evaluator::Evaluator;
use super::graph::{Graph, ROOT, Role};
use super::scope::ROOT_SCOPE;
use crate::session::Session;

/// Assertions read the stack's own outputs under this name.
const OUTPUTS: &str = "outputs";

/// The evaluator is of no use for an apply afterwards.
pub(crate) fn failed_assertions(
    session: &Session,
    graph: &Graph,
    evaluator: &Evaluator,
    assertions: &[Node],
) -> Vec<Diagnostic> {
    let mut failures = Vec::new();
    if !assertions.is_empty() {
        name_outputs(session, graph, evaluator);
    }
    for assertion in assertions {
        if let Err(mistakes) = judge(session, evaluator, assertion) {
            failures.extend(mistakes);
        }
    }
    for failure in &mut failures {
        // A test may spell out a value that is secret, and on the very line of an assertion.
        let secrets = &session.secrets;
        failure.message = secrets.scrub(&failure.message);
        let lines = failure.span.as_ref().map(|span| span.whole_lines());
        failure.conceal |= lines.is_some_and(|lines| secrets.appear_in(lines));
    }
    failures
}

/// Lets expressions see the root stack as a parent would see it. No name is reserved for that, so
/// a block or a variable that has the name keeps it.
fn name_outputs(session: &Session, graph: &Graph, evaluator: &Evaluator) {
    let stack = &session.project.tree.stacks[0];
    let mut names = Vec::new();
    for child in graph[ROOT].children() {
        if graph[child].role != Role::Driver {
            names.push((graph[child].address.to_string(), child));
        }
    }
    let is_taken = names.iter().any(|(name, _)| name == OUTPUTS)
        || stack.variables.iter().any(|block| block.name == OUTPUTS)
        || (stack.substitute.as_ref()).is_some_and(|map| map.get(OUTPUTS).is_some());
    if is_taken {
        return;
    }
    names.push((OUTPUTS.to_owned(), ROOT));
    evaluator.define_scope(ROOT_SCOPE, stack, names, None);
    evaluator.set_node(ROOT, values::Node::Stack(ROOT_SCOPE));
}

fn judge(
    session: &Session,
    evaluator: &Evaluator,
    assertion: &Node,
) -> Result<(), Vec<Diagnostic>> {
    let site = Site {
        scope: ROOT_SCOPE,
        template: evaluator.template(assertion),
        each: None,
    };
    let value = evaluator.evaluate_now(Query::Value(site.clone()))?.value;
    // A stack's own conditions may be text such as `yes`, but a test must not pass on that.
    let (verdict, advice) = match value.bare() {
        Value::Bool(true) => return Ok(()),
        Value::Bool(false) => ("false".to_owned(), None),
        Value::Unknown => (
            "not known before the apply".to_owned(),
            Some("add `apply: true` to the step, or mock the outputs that it reads"),
        ),
        _ => (
            format!("{}, and not true or false", brief(&value)),
            Some("write a comparison, with all of it inside one `${}`; start a block with `|-`"),
        ),
    };

    let mut notes = Vec::new();
    for (text, value) in evaluator.readings(Query::Value(site_of_readings(&site))) {
        session.secrets.learn(&value);
        let text = session.secrets.scrub_name(&text);
        notes.push(format!("`{text}` is {}", brief(&value)));
    }
    notes.extend(advice.map(str::to_owned));
    let written = assertion.text().unwrap_or_default().trim();
    let mut failure = Diagnostic::error(format!("the assertion `{written}` is {verdict}"));
    if !notes.is_empty() {
        failure = failure.help(notes.join("\n"));
    }
    Err(vec![failure.at(assertion.span())])
}
