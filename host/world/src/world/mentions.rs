//! The fields that a stack reads from free-form outputs, whose schemas do not list them.
//!
//! They are found by their spelling in the stack's files, so a few that nothing reads come along.

use std::collections::BTreeMap;

use caisson_model::{Segment, Value};
use serde_json::{Value as Json, json};

use super::invent;

/// An output's name is looked for among this many first steps of a reference.
const MOST_LEADING_STEPS: usize = 8;
/// This bounds the depth of a path that is given a value, and the length of a list on the way.
const MOST_STEPS: usize = 16;

/// The paths that a stack's files spell, such as `status.ingress[0].ip`. Each has the value that a
/// `waitFor` wants there, if one does.
#[derive(Clone, Default)]
pub struct Mentions(BTreeMap<Vec<Segment>, Option<Json>>);

impl Mentions {
    pub fn within<'a>(texts: impl Iterator<Item = &'a String>) -> Self {
        let is_break = |c: char| !c.is_alphanumeric() && !"_-.[]".contains(c);
        let mut mentions = Self::default();
        for text in texts {
            let mut rest = text.as_str();
            let mut is_after_fail_when = false;
            while !rest.is_empty() {
                let (word, after) = rest.split_at(rest.find(is_break).unwrap_or(rest.len()));
                let is_key = after.trim_start_matches(['"', '\'']).starts_with(':');
                if is_key && matches!(word, "waitFor" | "failWhen") {
                    is_after_fail_when = word == "failWhen";
                }
                // An object that has not failed lacks the fields that would tell of a failure.
                let tells_of_failure = is_after_fail_when && word.starts_with("self.");
                if word.contains('.') && !tells_of_failure {
                    mentions.note_reference(word, after);
                }
                rest = after.trim_start_matches(is_break);
            }
        }
        mentions
    }

    /// Returns whether a `waitFor` decides the value of some field in the output of this name.
    pub(super) fn is_waited_for(&self, name: &str) -> bool {
        let root = [Segment::Key(name.to_owned())];
        let mut mentions = self.0.iter();
        mentions.any(|(steps, wanted)| wanted.is_some() && steps.starts_with(&root))
    }

    /// Returns whether the stack reads a field of this name from anything.
    pub(super) fn is_read(&self, name: &str) -> bool {
        let field = Segment::Key(name.to_owned());
        self.0.keys().any(|steps| steps[1..].contains(&field))
    }

    /// Gives the output of this name the fields that the stack reads from it.
    pub(super) fn supply(&self, name: &str, output: &mut Value, serial: u64) {
        let root = vec![Segment::Key(name.to_owned())];
        let from_root = self.0.range(root.clone()..);
        let inside: Vec<_> = from_root
            .take_while(|(steps, _)| steps.starts_with(&root))
            .collect();
        // In reverse, a path comes before its own prefix, which would otherwise be made a leaf.
        for (steps, wanted) in inside.into_iter().rev() {
            let path = &steps[1..];
            let Some(missing) = (1..=path.len()).find(|end| output.get(&path[..*end]).is_none())
            else {
                continue;
            };
            let mut value = wanted
                .clone()
                .unwrap_or_else(|| invent::text(serial).into());
            for step in path[missing..].iter().rev() {
                value = container_with(step, value, serial);
            }
            output.set(&path[..missing], value.into());
        }
    }

    fn note_reference(&mut self, reference: &str, following_text: &str) {
        let mut steps = Vec::new();
        for text in reference.split(['.', '[', ']']) {
            if let Ok(position) = text.parse() {
                steps.push(Segment::Index(position));
            } else if !text.is_empty() {
                steps.push(Segment::Key(text.to_owned()));
            }
        }
        let wanted = if reference.starts_with("self.") {
            value_that_passes(following_text)
        } else {
            None
        };
        // An output's name may stand anywhere but last, as in `site[each.key].object.spec`.
        for start in 0..steps.len().saturating_sub(1).min(MOST_LEADING_STEPS) {
            if steps.len() - start > MOST_STEPS {
                continue;
            }
            let known = self.0.entry(steps[start..].to_vec()).or_default();
            if known.is_none() {
                known.clone_from(&wanted);
            }
        }
    }
}

/// Returns a list or a map in which `step` leads to `inner`.
fn container_with(step: &Segment, inner: Json, serial: u64) -> Json {
    match step {
        Segment::Index(position) => {
            let count_before = (*position as usize).min(MOST_STEPS);
            let mut items = vec![Json::from(invent::text(serial)); count_before];
            items.push(inner);
            items.into()
        }
        Segment::Key(key) | Segment::Keyed(key, _) => json!({ key: inner }),
    }
}

/// If the text starts with a comparison with a literal, such as `>= 2`, returns a value that passes.
fn value_that_passes(text: &str) -> Option<Json> {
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
            let bound = u64::from(digits.parse::<u32>().ok()?);
            let passing = if operator == ">" { bound + 1 } else { bound };
            Some(passing.into())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_free_form_output_gets_what_the_stack_reads_and_waits_for() {
        let stack = r#"
            a: ${site["eu"].status.balancer.ingress[0].ip}
               ${[site[each.key].status.kept, site.status.balancer]}
            failWhen: ${self.status.failed > 0}
            waitFor: "${self.status.ready >= 2 && self.status.seen > 0
               && self.status.phase == \"Bound\"}"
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
