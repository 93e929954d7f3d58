//! Words what is wrong with a stack's inputs, and finds the line that supplied each wrong value.

use std::collections::HashSet;

use caisson_model::values::Place;
use caisson_model::{Diagnostic, FieldPath, Segment, Span, Value, nearest};
use caisson_syntax::{Entry, Node};

use super::assertion::brief;
use super::evaluator::Evaluator;
use super::graph::Graph;
use super::scope::Scope;
use crate::schema::inputs::touches_secret;
use crate::schema::violation::Violation;
use crate::stack::model::{BlockKind, Stack};

pub(super) fn describe_violations(
    graph: &Graph,
    evaluator: &Evaluator,
    scope: &Scope,
    values: &Value,
    violations: Vec<Violation>,
) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    let Some(inputs) = &graph.stack_of(scope).inputs else {
        return mistakes;
    };
    // A secret has no mark under a misspelt name, or in a value of the wrong shape.
    let may_show_a_secret = violations.iter().any(|violation| {
        let is_given = values.get(&violation.path.0).is_some();
        is_misspelt_secret(inputs, &violation.path)
            || (is_given && touches_secret(inputs, &violation.path))
    });
    for violation in violations {
        let mut mistake = Diagnostic::error(message_of(inputs, values, &violation));
        mistake.help.clone_from(&violation.help);
        match supplier_of(evaluator, scope, values, &violation) {
            Some(Place::Argument(argument)) => {
                // The rest of the argument may be a secret.
                let flag = argument.split(' ').next().unwrap_or_default();
                mistake.message = format!("{flag}: {}", mistake.message);
                mistake.span = Some(declaration_span(inputs, &violation.path));
            }
            Some(place) => {
                mistake.conceal = matches!(place, Place::File { secret: true, .. });
                mistake.span = evaluator.span_of(&place);
            }
            None => {}
        }
        if mistake.span.is_none() {
            // The root stack has no block, so its declaration of the input is the best place.
            let block = graph[scope.node].span.clone();
            mistake.span = Some(block.unwrap_or_else(|| declaration_span(inputs, &violation.path)));
        }
        mistake.conceal |= may_show_a_secret;
        mistakes.push(mistake);
    }
    mistakes
}

/// Finds the misspelt keys in the `values` of those nested stacks that have no instance, and so
/// would not be judged until one appears.
pub(super) fn misspellings_without_instances(graph: &Graph) -> Vec<Diagnostic> {
    let mut opened = HashSet::new();
    for scope in graph.scopes() {
        opened.extend(graph[scope.node].span.as_ref().map(place_of));
    }
    let stacks: &[Stack] = &graph.project().tree.stacks;
    let mut mistakes = Vec::new();
    for block in stacks.iter().flat_map(|stack| &stack.blocks) {
        if let BlockKind::Stack(nested) = &block.kind
            && let Ok(index) = nested.stack
            && let (Some(inputs), Some(values)) = (&stacks[index].inputs, &nested.values)
            && !opened.contains(&place_of(&block.header.span))
        {
            for entry in values.entries().unwrap_or_default() {
                let name = entry.name();
                if inputs.entry(name).is_none() {
                    let declared = inputs.entries().unwrap_or_default().iter().map(Entry::name);
                    let mut mistake = Diagnostic::error(no_such_input(name)).at(entry.key.span());
                    mistake.conceal = touches_secret(inputs, &FieldPath::default());
                    mistakes.push(mistake.suggest(name, declared));
                }
            }
        }
    }
    mistakes
}

fn place_of(span: &Span) -> (&str, u32) {
    (&span.file.name, span.range.start)
}

fn no_such_input(name: &str) -> String {
    format!("there is no input `{name}`")
}

fn message_of(inputs: &Node, values: &Value, violation: &Violation) -> String {
    if let [Segment::Key(name)] = &violation.path.0[..]
        && inputs.entry(name).is_none()
    {
        return no_such_input(name);
    }
    let message = &violation.message;
    match values.get(&violation.path.0) {
        Some(value)
            if !violation.at_key
                && *value != Value::Null
                && !touches_secret(inputs, &violation.path) =>
        {
            format!("input {message}; it is {}", brief(value))
        }
        Some(_) if violation.at_key => message.clone(),
        _ => format!("input {message}"),
    }
}

/// Returns the place of the layer that wins at the violation's path. A missing field of a map is
/// placed at that map.
fn supplier_of(
    evaluator: &Evaluator,
    scope: &Scope,
    values: &Value,
    violation: &Violation,
) -> Option<Place> {
    let mut path = violation.path.clone();
    if values.get(&path.0).is_none() {
        path.0.pop();
    }
    if path.0.is_empty() {
        return None;
    }
    let contributions = evaluator.explain(scope.id, path).ok()?;
    Some(contributions.into_iter().next()?.place)
}

fn declaration_span(inputs: &Node, path: &FieldPath) -> Span {
    let top = FieldPath(path.0.iter().take(1).cloned().collect());
    Span {
        range: inputs.locate_key(&top),
        ..inputs.span()
    }
}

fn is_misspelt_secret(inputs: &Node, path: &FieldPath) -> bool {
    let [Segment::Key(name)] = &path.0[..] else {
        return false;
    };
    let declared = inputs.entries().unwrap_or_default();
    let secret = declared
        .iter()
        .filter(|input| input.value.get("secret").is_some());
    inputs.entry(name).is_none() && nearest(name, secret.map(Entry::name)).is_some()
}
