//! Joining values into one string.

use crate::data::{Failure, Marks, Outcome, Value, budget};

/// This joins parts into a string, which is unknown or secret if any part is.
#[derive(Default)]
pub(crate) struct TextBuilder {
    text: String,
    marks: Marks,
    unknown: bool,
}

impl TextBuilder {
    pub(crate) fn push(&mut self, part: &Value) -> Outcome<()> {
        self.marks.join(&part.marks);
        if part.is_unknown() {
            self.unknown = true;
            return Ok(());
        }
        let text = part.to_text().map_err(|_| {
            let help = if part.is_null() {
                "give a fallback with `coalesce`"
            } else {
                "use `jsonencode` or `join`"
            };
            Failure::new(format!("cannot put {} into a string", part.kind())).help(help)
        })?;
        budget::check_text(self.text.len() + text.len())?;
        self.text.push_str(&text);
        Ok(())
    }

    pub(crate) fn finish(self) -> Outcome<Value> {
        budget::spend_text(self.text.len())?;
        Ok(if self.unknown {
            Value::unknown(self.marks)
        } else {
            Value::from(self.text).marked(&self.marks)
        })
    }
}
