//! Evaluates a JSONata expression. `None` means that it cannot be done, and `null` stands for
//! JSONata's undefined value.

use std::collections::BTreeMap;

use regex_lite::Regex;
use serde_json::{Map, Value};

use super::Input;
use super::syntax::Expression;
use crate::cloud_control::compare::spelling::scalar_text;

pub(super) struct Evaluator<'a> {
    input: Input<'a>,
    variables: BTreeMap<String, Value>,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(input: Input<'a>) -> Self {
        Self {
            input,
            variables: BTreeMap::new(),
        }
    }

    pub(super) fn evaluate(&mut self, expression: &Expression) -> Option<Value> {
        Some(match expression {
            Expression::Literal(value) => value.clone(),
            Expression::Regex(_) => return None,
            Expression::Property(names) => self.property(names)?.clone(),
            Expression::Variable(name) => self.variables.get(name)?.clone(),
            Expression::Binding(name, value) => {
                let value = self.evaluate(value)?;
                self.variables.insert(name.clone(), value.clone());
                value
            }
            Expression::Call(name, arguments) => self.call(name, arguments)?,
            Expression::List(elements) => Value::Array(self.evaluate_all(elements)?),
            Expression::Table(entries) => {
                let mut table = Map::new();
                for (key, value) in entries {
                    table.insert(key.clone(), self.evaluate(value)?);
                }
                Value::Object(table)
            }
            Expression::Block(steps) => self.evaluate_all(steps)?.pop()?,
            Expression::Index(parts) => {
                let (list, index) = (self.evaluate(&parts[0])?, self.evaluate(&parts[1])?);
                element(list.as_array()?, index.as_i64()?)?.clone()
            }
            Expression::Binary(operator, parts) => {
                let (left, right) = (self.evaluate(&parts[0])?, self.evaluate(&parts[1])?);
                operate(operator, &left, &right)?
            }
            Expression::Choice(parts) => {
                let [condition, then, otherwise] = &**parts;
                let holds = self.holds(condition)?;
                self.evaluate(if holds { then } else { otherwise })?
            }
        })
    }

    pub(super) fn holds(&mut self, condition: &Expression) -> Option<bool> {
        Some(is_true(&self.evaluate(condition)?))
    }

    fn evaluate_all(&mut self, expressions: &[Expression]) -> Option<Vec<Value>> {
        expressions.iter().map(|it| self.evaluate(it)).collect()
    }

    fn property(&self, names: &[String]) -> Option<&'a Value> {
        let (first, rest) = names.split_first()?;
        let sibling = self.input.siblings.and_then(|fields| fields.get(first));
        let mut value = sibling.unwrap_or(&self.input.whole_config[first]);
        for name in rest {
            value = &value[name];
        }
        Some(value)
    }

    fn call(&mut self, name: &str, arguments: &[Expression]) -> Option<Value> {
        if let ("replace", [text, Expression::Regex(pattern), replacement]) = (name, arguments) {
            let text = scalar_text(&self.evaluate(text)?)?;
            let replacement = scalar_text(&self.evaluate(replacement)?)?;
            let regex = Regex::new(pattern).ok()?;
            return Some(regex.replace_all(&text, replacement.as_str()).into());
        }
        let arguments = self.evaluate_all(arguments)?;
        Some(match (name, &arguments[..]) {
            ("exists", [value]) => (!value.is_null()).into(),
            (_, [Value::Null, ..]) => Value::Null,
            ("count", [Value::Array(elements)]) => elements.len().into(),
            ("lookup", [table, key]) => table[scalar_text(key)?].clone(),
            ("join", [Value::Array(parts)]) => texts(parts)?.concat().into(),
            ("join", [Value::Array(parts), Value::String(between)]) => {
                texts(parts)?.join(between).into()
            }
            _ => call_on_texts(name, &texts(&arguments)?)?,
        })
    }
}

fn call_on_texts(name: &str, arguments: &[String]) -> Option<Value> {
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    Some(match (name, &arguments[..]) {
        ("string", &[text]) => text.into(),
        ("lowercase", &[text]) => text.to_lowercase().into(),
        ("uppercase", &[text]) => text.to_uppercase().into(),
        ("contains", &[text, part]) => text.contains(part).into(),
        ("replace", &[text, from, to]) => text.replace(from, to).into(),
        ("split", &[text, between]) => text.split(between).collect(),
        ("split", &[text, between, most]) => text.split(between).take(most.parse().ok()?).collect(),
        ("substringBefore", &[text, mark]) => text.split_once(mark).map_or(text, |it| it.0).into(),
        ("substringAfter", &[text, mark]) => text.split_once(mark).map_or(text, |it| it.1).into(),
        _ => return None,
    })
}

fn operate(operator: &str, left: &Value, right: &Value) -> Option<Value> {
    Some(match operator {
        "or" => (is_true(left) || is_true(right)).into(),
        "and" => (is_true(left) && is_true(right)).into(),
        "=" => (left == right).into(),
        "!=" => (left != right).into(),
        "in" => right.as_array()?.contains(left).into(),
        "&" => (scalar_text(left)? + &scalar_text(right)?).into(),
        "*" => {
            let whole = |value| scalar_text(value)?.parse::<i64>().ok();
            whole(left)?.checked_mul(whole(right)?)?.into()
        }
        _ => return None,
    })
}

/// A negative index counts from the end.
fn element(list: &[Value], index: i64) -> Option<&Value> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 {
        return list.get(list.len().checked_sub(distance)?);
    }
    list.get(distance)
}

fn texts(values: &[Value]) -> Option<Vec<String>> {
    values.iter().map(scalar_text).collect()
}

fn is_true(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag,
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) => !text.is_empty(),
        Value::Array(elements) => elements.iter().any(is_true),
        Value::Object(fields) => !fields.is_empty(),
    }
}
