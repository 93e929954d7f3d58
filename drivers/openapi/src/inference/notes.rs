//! Collects the sentences that say what was inferred and why.

#[derive(Debug, Default)]
pub(super) struct Notes(Vec<String>);

impl Notes {
    pub(super) fn add(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.0.contains(&note) {
            self.0.push(note);
        }
    }

    /// Adds a note about some fields, if there are any. `{}` in it stands for their names.
    pub(super) fn add_about(&mut self, fields: &[String], note: &str) {
        if !fields.is_empty() {
            self.add(note.replacen("{}", &super::names::listed(fields), 1));
        }
    }

    pub(super) fn into_text(self) -> String {
        self.0.join("\n")
    }
}
