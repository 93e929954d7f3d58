//! One instance of a stack: its names, values, variables, locals and outputs.

use std::rc::Rc;

use super::sources::ScopeSources;
use crate::data::Value;

pub(super) struct Scope {
    /// This is the value of `env`.
    pub(super) environment: Value,
    pub(super) allow_nonsensitive: bool,
    /// The names are sorted.
    pub(super) names: Vec<(String, u32)>,
    pub(super) values: Value,
    pub(super) locals: Value,
    pub(super) outputs: Value,
    /// A map in which a declared but unset variable is null.
    pub(super) variables: Value,
    pub(super) sources: Rc<ScopeSources>,
}

impl Scope {
    pub(super) fn node(&self, name: &str) -> Option<u32> {
        self.names
            .binary_search_by(|(held, _)| held.as_str().cmp(name))
            .ok()
            .map(|at| self.names[at].1)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(|(name, _)| name.as_str())
    }
}
