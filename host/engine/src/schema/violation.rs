//! One way in which a value fails its schema.

use caisson_model::{FieldPath, Value};

/// Its text never holds a secret.
pub(crate) struct Violation {
    pub path: FieldPath,
    /// The fault is the last key of the path, and not the value under it.
    pub at_key: bool,
    pub message: String,
    pub help: Option<String>,
}

impl Violation {
    pub(super) fn without_secret_keys(mut self, value: &Value) -> Self {
        let masked = value.masked_path(&self.path.0);
        if masked != self.path {
            self.message = self
                .message
                .replace(&format!("`{}`", self.path), &format!("`{masked}`"));
            self.path = masked;
        }
        self
    }
}
