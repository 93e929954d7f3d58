//! Makes up the values that only a real system could give.

use std::collections::BTreeMap;

use caisson_model::{Segment, Value};
use serde_json::{Value as Json, json};

const MOST_LEVELS: usize = 8;
/// Bounds the depth of a path that is given a value, and the length of a list on the way.
const MOST_STEPS: usize = 16;

/// Padded, or the engine would find one secret inside another value.
fn text(serial: u64) -> String {
    format!("simulated-{serial:04}")
}

/// Adds each field of the schema that is missing or unknown, and gives their names.
pub(crate) fn fill(value: &mut Value, schema: &Json, serial: u64) -> Vec<String> {
    if value.as_map().is_none() {
        *value = Value::empty_map();
    }
    let Value::Map(fields) = value else {
        return Vec::new();
    };
    let mut invented = Vec::new();
    for (name, field) in properties(schema) {
        if fields.get(name).is_none_or(Value::has_unknown) {
            fields.insert(name, fitting(field, serial, MOST_LEVELS).into());
            invented.push(name.clone());
        }
    }
    invented
}

/// A number that was drawn lies between the config's `min` and `max`, where it has both.
pub(crate) fn keep_in_range(outputs: &mut Value, invented: &[String], config: &Value) {
    let integer = |value: &Value, name: &str| match value.as_map()?.get(name)?.bare() {
        Value::Number(number) => number.as_i64(),
        _ => None,
    };
    let Some((least, most)) = integer(config, "min").zip(integer(config, "max")) else {
        return;
    };
    for name in invented {
        if let Some(number) =
            integer(outputs, name).filter(|number| !(least..=most).contains(number))
        {
            outputs.set(
                &[Segment::Key(name.clone())],
                json!(least.saturating_add(number).min(most)).into(),
            );
        }
    }
}

/// A real object has its defaults, whether or not its config named them.
pub(crate) fn add_defaults(config: &mut Value, schema: &Json) {
    let Value::Map(fields) = config else { return };
    for (name, field) in properties(schema) {
        if fields.get(name).is_none() && !field["default"].is_null() {
            fields.insert(name, field["default"].clone().into());
        }
    }
}

/// The paths that a stack's files spell, such as `service.status.ingress[0].ip`, each with
/// the value that a `waitFor` wants there.
#[derive(Default)]
pub(crate) struct Mentions(BTreeMap<Vec<Segment>, Option<Json>>);

impl Mentions {
    pub(crate) fn within<'a>(texts: impl Iterator<Item = &'a String>) -> Self {
        let is_break = |c: char| !c.is_alphanumeric() && !"_-.[]".contains(c);
        let mut mentions = BTreeMap::new();
        for text in texts {
            let mut rest = text.as_str();
            while !rest.is_empty() {
                let (word, after) = rest.split_at(rest.find(is_break).unwrap_or(rest.len()));
                let steps: Vec<_> = word
                    .split(['.', '[', ']'])
                    .filter(|step| !step.is_empty())
                    .map(step)
                    .collect();
                let wanted = word
                    .starts_with("self.")
                    .then(|| satisfying(after))
                    .flatten();
                // An output's name may stand anywhere but last, as in `site[each.key].object.spec`.
                for start in 0..steps.len().saturating_sub(1).min(MOST_LEVELS) {
                    if word.contains('.') && steps.len() - start <= MOST_STEPS {
                        let known: &mut Option<Json> =
                            mentions.entry(steps[start..].to_vec()).or_default();
                        *known = known.take().or(wanted.clone());
                    }
                }
                rest = after.trim_start_matches(is_break);
            }
        }
        Self(mentions)
    }

    /// Gives a free-form output the fields that the stack reads from it.
    pub(crate) fn supply(&self, name: &str, output: &mut Value, serial: u64) {
        let root = vec![Segment::Key(name.to_owned())];
        let inside: Vec<_> = self
            .0
            .range(root.clone()..)
            .take_while(|(steps, _)| steps.starts_with(&root))
            .collect();
        // In reverse, so that a path comes before its own prefix.
        for (steps, wanted) in inside.into_iter().rev() {
            let path = &steps[1..];
            let Some(missing) = (1..=path.len()).find(|end| output.get(&path[..*end]).is_none())
            else {
                continue;
            };
            let leaf = wanted.clone().unwrap_or_else(|| text(serial).into());
            let value = path[missing..]
                .iter()
                .rev()
                .fold(leaf, |inner, step| match step {
                    Segment::Index(at) => {
                        let before = std::iter::repeat_n(
                            Json::from(text(serial)),
                            (*at as usize).min(MOST_STEPS),
                        );
                        before.chain([inner]).collect()
                    }
                    Segment::Key(key) | Segment::Keyed(key, _) => json!({ key: inner }),
                });
            output.set(&path[..missing], value.into());
        }
    }
}

fn step(text: &str) -> Segment {
    text.parse()
        .map_or_else(|_| Segment::Key(text.to_owned()), Segment::Index)
}

/// A value that passes the comparison with a literal which `text` starts with, as in `>= 2`.
fn satisfying(text: &str) -> Option<Json> {
    let text = text.trim_start();
    let operator = ["==", ">=", ">"]
        .into_iter()
        .find(|operator| text.starts_with(operator))?;
    let literal = text[operator.len()..].trim_start();
    if let Some(quoted) = literal.trim_start_matches('\\').strip_prefix('"') {
        return quoted.split(['"', '\\']).next().map(Json::from);
    }
    match literal.split(|c: char| !c.is_alphanumeric()).next()? {
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        digits => {
            Some((u64::from(digits.parse::<u32>().ok()?) + u64::from(operator == ">")).into())
        }
    }
}

/// An output that may be anything is taken to be the whole object, which holds its own config.
pub(crate) fn is_whole_object(schema: &Json) -> bool {
    !schema.is_null()
        && ["type", "anyOf", "oneOf", "allOf", "$ref", "enum", "const"]
            .iter()
            .all(|key| schema[key].is_null())
}

fn properties(schema: &Json) -> impl Iterator<Item = (&String, &Json)> {
    schema["properties"].as_object().into_iter().flatten()
}

fn fitting(schema: &Json, serial: u64, levels: usize) -> Json {
    let given = [&schema["const"], &schema["enum"][0], &schema["default"]]
        .into_iter()
        .find(|given| !given.is_null());
    let Some(levels) = levels.checked_sub(1).filter(|_| given.is_none()) else {
        return given.cloned().unwrap_or_default();
    };
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return fitting(first, serial, levels);
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => properties(schema)
            .map(|(name, field)| (name, fitting(field, serial, levels)))
            .collect(),
        Some("array") => Json::Array(vec![fitting(&schema["items"], serial, levels)]),
        Some("boolean") => true.into(),
        Some("null") => Json::Null,
        Some("integer" | "number") => {
            let bound = |name: &str| schema[name].as_i64();
            let number = i64::try_from(serial).unwrap_or_default();
            number
                .max(bound("minimum").unwrap_or(number))
                .min(bound("maximum").unwrap_or(i64::MAX))
                .into()
        }
        _ => text(serial).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invented_values_fit_the_schema_and_known_ones_stay() {
        let schema = json!({"properties": {
            "known": {"type": "string"},
            "port": {"type": "integer", "minimum": 1024},
            "phase": {"enum": ["Ready", "Failed"]},
            "net": {"type": ["object", "null"], "properties": {"hosts": {"type": "array"}}},
        }});
        let mut value = Value::from(json!({"known": "yes"}));
        assert_eq!(fill(&mut value, &schema, 7), ["net", "phase", "port"]);
        let expected = json!({"known": "yes", "port": 1024, "phase": "Ready", "net": {"hosts": ["simulated-0007"]}});
        assert_eq!(value.to_masked_json(), expected);
    }

    #[test]
    fn a_drawn_number_lies_in_the_range_that_was_asked_for() {
        let mut outputs = Value::from(json!({"known": 1, "low": 1, "high": 900}));
        keep_in_range(
            &mut outputs,
            &["low", "high"].map(str::to_owned),
            &json!({"min": 100, "max": 200}).into(),
        );
        assert_eq!(
            outputs.to_masked_json(),
            json!({"known": 1, "low": 101, "high": 200})
        );
    }

    #[test]
    fn a_free_form_output_gets_what_the_stack_reads_and_waits_for() {
        let stack = r#"
            a: ${site["eu"].status.balancer.ingress[0].ip} ${[site[each.key].status.kept, site.status.balancer]}
            b: "${self.status.ready >= 2 && self.status.seen > 0 && self.status.phase == \"Bound\"}"
            c: ${site.status.other == "not waited for"} ${site.object.elsewhere}
        "#;
        let mut status = Value::from(json!({"kept": 1}));
        Mentions::within([stack.to_owned()].iter()).supply("status", &mut status, 7);
        let expected = json!({
            "kept": 1, "ready": 2, "seen": 1, "phase": "Bound", "other": "simulated-0007",
            "balancer": {"ingress": [{"ip": "simulated-0007"}]},
        });
        assert_eq!(status.to_masked_json(), expected);
    }
}
