//! The items of the calls that read or diff many objects at once.

use crate::diff::Diff;
use crate::draft::Draft;
use crate::object::{ObjectConfig, Prior};

/// One object that [`Resource::read_many`](crate::Resource::read_many) is asked for.
///
/// The contract fixes these three ways, so a match needs no wildcard.
pub enum Selector<R: ObjectConfig> {
    /// Asks what [`read`](crate::Resource::read) would answer.
    Recorded(Prior<R>),
    /// Asks what [`find`](crate::Resource::find) would answer.
    ByConfig {
        config: Draft,
        token: Option<String>,
    },
    /// Asks what [`import`](crate::Resource::import) would answer.
    ById { id: String, config: Draft },
}

/// The arguments of one [`diff`](crate::Resource::diff) in a batch.
#[non_exhaustive]
pub struct DiffRequest<R: ObjectConfig> {
    pub config: Draft,
    pub prior: Option<Prior<R>>,
    /// It arrives holding the field-by-field changes, for the driver to refine.
    pub diff: Diff,
}
