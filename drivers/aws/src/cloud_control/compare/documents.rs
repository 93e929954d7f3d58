//! Compares JSON that is held in text, and IAM policies, by what they mean.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::arn::Arn;
use super::gap::{Gap, Likeness};
use super::spelling::scalar_text;
use super::spot::Spot;

/// IAM assumes this version of its language in a policy that names none.
const IMPLIED_POLICY_VERSION: &str = "2008-10-17";

pub(super) enum Comparison {
    NoDocuments,
    Same,
    Different(Gap),
}

pub(super) fn compare(spot: &Spot, config: &Value, live: &Value) -> Comparison {
    let has_text = config.is_string() || live.is_string();
    let are_both_text = config.is_string() && live.is_string();
    if are_both_text && spot.is_free_text() {
        return Comparison::NoDocuments;
    }
    let (Some(wanted), Some(found)) = (as_document(config), as_document(live)) else {
        return Comparison::NoDocuments;
    };

    if is_policy(&wanted) && is_policy(&found) {
        let (wanted, mut found) = (plain_policy(&wanted), plain_policy(&found));
        // Some services give an id to a policy that has none. It grants nothing.
        if !wanted.contains_key("Id") {
            found.remove("Id");
        }
        let (wanted, found) = (Value::Object(wanted), Value::Object(found));
        if wanted == found {
            return Comparison::Same;
        }
        return Comparison::Different(Gap::new(spot, &wanted, &found, Likeness::Contradicting));
    }
    if !has_text {
        return Comparison::NoDocuments;
    }
    let likeness = match (is_part_of(&wanted, &found), is_part_of(&found, &wanted)) {
        (true, true) => return Comparison::Same,
        (true, false) | (false, true) => Likeness::Plausible,
        (false, false) => Likeness::Unrelated,
    };
    Comparison::Different(Gap::new(spot, &wanted, &found, likeness))
}

/// Returns the object or the list that the value is, or that its text spells.
fn as_document(value: &Value) -> Option<Cow<'_, Value>> {
    match value {
        Value::Object(_) | Value::Array(_) => Some(Cow::Borrowed(value)),
        Value::String(text) => {
            // A file that was read into the config may start with a byte order mark.
            let text = text.trim_start_matches('\u{feff}').trim_start();
            if !text.starts_with(['{', '[']) {
                return None;
            }
            serde_json::from_str(text).ok().map(Cow::Owned)
        }
        _ => None,
    }
}

/// Returns whether `whole` is `part` with at most some more fields.
fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => part
            .iter()
            .all(|(key, inner)| whole.get(key).is_some_and(|it| is_part_of(inner, it))),
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(a, b)| is_part_of(a, b))
        }
        (Value::Number(part), Value::Number(whole)) if part.is_f64() || whole.is_f64() => {
            part.as_f64() == whole.as_f64()
        }
        _ => part == whole,
    }
}

pub(super) fn is_policy(document: &Value) -> bool {
    let statements = one_or_many(&document["Statement"]);
    !statements.is_empty() && statements.iter().all(|it| it["Effect"].is_string())
}

/// Returns whether a policy is anywhere in the value, as text or as an object.
pub(super) fn holds_policy(value: &Value) -> bool {
    match as_document(value).as_deref() {
        Some(document) if is_policy(document) => true,
        Some(Value::Object(fields)) => fields.values().any(holds_policy),
        Some(Value::Array(elements)) => elements.iter().any(holds_policy),
        _ => false,
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(elements) => elements,
        _ => std::slice::from_ref(value),
    }
}

/// Returns the policy in one spelling. Every list in IAM's language is a set, and a single value
/// stands for the set that holds it.
fn plain_policy(policy: &Value) -> Map<String, Value> {
    let mut plain = policy.as_object().cloned().unwrap_or_default();
    plain.retain(|_, value| !value.is_null());
    plain
        .entry("Version")
        .or_insert(IMPLIED_POLICY_VERSION.into());
    let statements = one_or_many(&policy["Statement"]).iter();
    plain.insert("Statement".into(), set_of(statements.map(plain_statement)));
    plain
}

fn plain_statement(statement: &Value) -> Value {
    let mut plain = Map::new();
    for (key, value) in statement.as_object().into_iter().flatten() {
        let value = match key.as_str() {
            _ if value.is_null() => continue,
            "Sid" if value == "" => continue,
            "Condition" if value.as_object().is_some_and(Map::is_empty) => continue,
            "Principal" | "NotPrincipal" => plain_principal(value),
            _ => plain_sets(value),
        };
        plain.insert(key.clone(), value);
    }
    Value::Object(plain)
}

/// IAM rewrites an account's id as the ARN of its root.
fn plain_principal(principal: &Value) -> Value {
    let mut plain = plain_sets(principal);
    if let Some(accounts) = plain.get_mut("AWS") {
        *accounts = set_of(one_or_many(accounts).iter().map(|name| {
            let arn = name.as_str().and_then(Arn::parse);
            let account = arn.and_then(Arn::as_account);
            account.map_or_else(|| name.clone(), Value::from)
        }));
    }
    plain
}

fn plain_sets(value: &Value) -> Value {
    if let Value::Object(fields) = value {
        let fields = fields.iter().map(|(key, it)| (key.clone(), plain_sets(it)));
        return Value::Object(fields.collect());
    }
    let members = one_or_many(value).iter();
    set_of(members.map(|it| scalar_text(it).map_or_else(|| it.clone(), Value::from)))
}

fn set_of(members: impl Iterator<Item = Value>) -> Value {
    let mut members: Vec<_> = members.collect();
    members.sort_by_cached_key(Value::to_string);
    members.dedup();
    Value::Array(members)
}
