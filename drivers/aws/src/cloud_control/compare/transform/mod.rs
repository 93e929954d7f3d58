//! Follows a schema's `propertyTransform`, which says how AWS respells a property.
//!
//! A transform is one or more JSONata expressions, joined by `$OR`. Each gives the value that a
//! read returns, or a pattern for it. One that this module cannot read accepts nothing.

mod evaluate;
mod syntax;

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::spelling::scalar_text;
use evaluate::Evaluator;
use syntax::Expression;

#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    /// The name of the property that is transformed.
    pub(super) name: &'a str,
    /// Schemas name a property from the object that holds it, or else from the top.
    pub(super) siblings: Option<&'a Map<String, Value>>,
    pub(super) whole_config: &'a Value,
}

/// Returns whether the transform makes `live` of the config's value.
pub(super) fn yields(transform: &str, input: Input, live: &Value) -> bool {
    let Some(live) = scalar_text(live) else {
        return false;
    };
    for alternative in transform.split("$OR") {
        let Some(expression) = syntax::parse(alternative) else {
            continue;
        };
        // Some say "any key" or just `.*`, whatever the config has, which would hide real changes.
        if !expression.reads(input.name) {
            continue;
        }
        let mut evaluator = Evaluator::new(input);
        let value = evaluator.evaluate(&expression);
        if value.as_ref().and_then(scalar_text).as_ref() == Some(&live)
            || matches_pattern(&mut evaluator, &expression, &live)
        {
            return true;
        }
    }
    false
}

fn matches_pattern(evaluator: &mut Evaluator, expression: &Expression, live: &str) -> bool {
    let Some(pattern) = pattern_of(evaluator, expression) else {
        return false;
    };
    // With an open end, the pattern for version 8.1 would match 8.10 as well.
    if pattern.ends_with(".*") {
        return false;
    }
    Regex::new(&format!("^(?:{pattern})$")).is_ok_and(|regex| regex.is_match(live))
}

/// Reads the schema's own text as a pattern, and the config's values as plain text.
fn pattern_of(evaluator: &mut Evaluator, expression: &Expression) -> Option<String> {
    match expression {
        // A dot alone makes no pattern. It is what ends a domain's name.
        Expression::Literal(Value::String(text)) if text.contains(['[', '*', '+', '^', '$']) => {
            return Some(text.clone());
        }
        Expression::Call(name, arguments) if name == "join" => {
            if let [Expression::List(parts)] = &arguments[..] {
                return parts.iter().map(|it| pattern_of(evaluator, it)).collect();
            }
        }
        Expression::Choice(parts) => {
            let [condition, then, otherwise] = &**parts;
            let holds = evaluator.holds(condition)?;
            return pattern_of(evaluator, if holds { then } else { otherwise });
        }
        _ => {}
    }
    let text = scalar_text(&evaluator.evaluate(expression)?)?;
    Some(regex_lite::escape(&text))
}
