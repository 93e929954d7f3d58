//! Makes a driver's words safe to show.

use caisson_model::{Masker, Value};
pub(crate) use caisson_system::text::{larger_than, printable, quoted, root_cause, size};

/// The secret strings that a driver was handed, to be kept out of its messages.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Masker);

impl Secrets {
    pub(crate) fn add(&mut self, value: &Value) {
        self.0.learn(value);
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        self.0.mask(text)
    }

    pub(crate) fn mask_exactly(&self, text: &str) -> String {
        self.0.mask_exactly(text)
    }

    /// Bounds a message's length, and takes every secret and terminal escape out of it.
    pub(crate) fn clean(&self, message: &str) -> String {
        printable(&self.mask(message), 8000)
    }
}
