//! Reads the `conditions` in an object's status.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(crate) struct Condition<'a>(&'a Value);

pub(crate) fn of_type<'a>(object: &'a Value, condition_type: &str) -> Option<Condition<'a>> {
    let conditions = object["status"]["conditions"].as_array()?;
    let found = conditions.iter().find(|it| it["type"] == condition_type)?;
    Some(Condition(found))
}

/// Returns the object's condition of this type, if it has that status.
pub(crate) fn find<'a>(
    object: &'a Value,
    condition_type: &str,
    status: &str,
) -> Option<Condition<'a>> {
    of_type(object, condition_type).filter(|condition| condition.is(status))
}

/// Adds the `reason` and the `message` of a condition, or of any status that has those fields.
pub(crate) fn explain(summary: &str, report: &Value) -> String {
    let mut text = summary.to_owned();
    for field in ["reason", "message"] {
        let words = report[field].as_str().unwrap_or_default().trim();
        if !words.is_empty() {
            text = format!("{text}: {words}");
        }
    }
    text
}

impl<'a> Condition<'a> {
    pub(crate) fn is(self, status: &str) -> bool {
        self.0["status"] == status
    }

    pub(crate) fn json(self) -> &'a Value {
        self.0
    }

    pub(crate) fn message(self) -> &'a str {
        self.0["message"].as_str().unwrap_or_default()
    }

    pub(crate) fn explain(self, summary: &str) -> String {
        explain(summary, self.0)
    }
}
