//! Judges a condition that someone wrote, and tells what it read.

use caisson_model::values::{NodeId, Query, ScopeId, Site};
use caisson_model::{Diagnostic, Value};
use caisson_syntax::Node;

use super::directives::as_boolean;
use super::evaluator::{Evaluated, Evaluator};

pub(crate) struct Verdict {
    /// This is `None` while the condition is unknown.
    pub holds: Option<bool>,
    /// The instances that the result came from.
    pub reads: Vec<NodeId>,
    /// The references and calls in the condition, each with its value. This is empty if it holds.
    pub readings: Vec<(String, Value)>,
}

impl Evaluator {
    /// Evaluates a condition in a stack instance. Fails if it is not true, false or unknown.
    ///
    /// Templates are known by the address of their YAML, so `condition` must stay where it is for
    /// as long as this evaluator is used.
    pub(crate) fn judge(
        &self,
        scope: ScopeId,
        condition: &Node,
    ) -> Result<Verdict, Vec<Diagnostic>> {
        let site = Site {
            scope,
            template: self.template(condition),
            each: None,
        };
        let Evaluated { value, reads } = self.evaluate_now(Query::Value(site.clone()))?;
        let holds = as_boolean(&value);
        if holds.is_none() && *value.bare() != Value::Unknown {
            let message = format!("a condition must be true or false, not {}", brief(&value));
            let help = "write all of it inside one `${}`, such as ${values.replicas > 0}; start a \
                        block with `|-`";
            let error = Diagnostic::error(message).at(condition.span()).help(help);
            return Err(vec![error]);
        }
        let mut readings = Vec::new();
        if holds != Some(true) {
            readings = self.readings(Query::Value(site_of_readings(&site)));
        }
        Ok(Verdict {
            holds,
            reads,
            readings,
        })
    }

    /// `query` must be about a [`site_of_readings`]. These only explain, so a failure gives none.
    pub(super) fn readings(&self, query: Query) -> Vec<(String, Value)> {
        let mut readings = Vec::new();
        let Ok(Value::List(pairs)) = self.evaluate_now(query).map(|evaluated| evaluated.value)
        else {
            return readings;
        };
        for pair in &pairs {
            if let Some(text) = pair.field("text").and_then(Value::as_str)
                && let Some(value) = pair.field("value")
                && readings.iter().all(|(earlier, _)| earlier != text)
            {
                readings.push((text.to_owned(), value.clone()));
            }
        }
        readings
    }
}

pub(super) fn site_of_readings(condition: &Site) -> Site {
    Site {
        template: condition.template.readings(),
        ..condition.clone()
    }
}

/// Writes readings on one line, as in "`values.replicas` is 9, `env` is "dev"".
pub(crate) fn describe_readings(readings: &[(String, Value)]) -> String {
    let mut phrases = Vec::new();
    for (text, value) in readings {
        phrases.push(format!("`{text}` is {}", brief(value)));
    }
    phrases.join(", ")
}

/// Writes a value for a message, with its secrets masked and its end cut off if it is long.
pub(crate) fn brief(value: &Value) -> String {
    const MOST_BYTES: usize = 200;
    let mut text = value.to_string();
    if text.len() > MOST_BYTES {
        text.truncate(text.floor_char_boundary(MOST_BYTES));
        text.push('…');
    }
    text
}
