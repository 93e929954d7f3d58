//! Compares a config with what Cloud Control returns. Nothing here does I/O.
//!
//! AWS seldom returns what it was sent: it adds, drops, reorders and respells. Two things keep that
//! from showing as a difference. The rules in [`view`] accept what is provably the same, and the
//! [`Memory`] accepts what AWS was seen to make of a value right after it was written. Whatever is
//! left is a [`Gap`](gap::Gap). Where the two aims conflict, a false difference is preferred to a
//! hidden one.

mod arn;
mod difference;
mod documents;
mod edits;
mod expectation;
mod gap;
mod ignored;
mod list_kind;
mod lists;
mod memory;
mod merge;
mod pairing;
mod spelling;
mod spot;
#[cfg(test)]
mod tests;
mod transform;
mod values;
mod view;

use caisson_sdk::Path;
use serde_json::Value;

pub(crate) use difference::{Difference, differences, unseen_losses};
pub(crate) use expectation::Expectation;
pub(crate) use ignored::{
    set_entered_by_position, with_ignored_elements, without_ignored_write_only,
};
pub(crate) use memory::Memory;
pub(crate) use merge::merge;
pub(crate) use spelling::scalar_text;

use super::schema::TypeSchema;
use spot::Spot;
use view::View;

/// What the driver reports of an object that it has read.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    /// The declared fields: as the config has them where AWS agrees, and as AWS has them elsewhere.
    /// Write-only values are repeated from the config, so that `ignoreChanges` keeps them.
    pub(crate) config: Value,
    pub(crate) memory: Memory,
    /// In these fields the memory accepts a value that may not mean what the config's does.
    pub(crate) on_trust: Vec<Path>,
}

/// Interprets a read of an object that has a record.
pub(crate) fn read(schema: &TypeSchema, applied: &Value, memory: &Memory, live: &Value) -> Reading {
    let view = View::of(schema, applied, memory, live);
    Reading {
        memory: memory.after_read(&view.gaps),
        on_trust: view.paths_on_trust(),
        config: view.config,
    }
}

/// Interprets a read of an object that is being taken over.
///
/// The engine takes the reported config for the one that was applied. So it must hold no undeclared
/// field, which would look as if the user had removed it.
pub(crate) fn adopt(schema: &TypeSchema, config: &Value, live: &Value) -> Reading {
    let view = View::of(schema, config, &Memory::default(), live);
    Reading {
        memory: Memory::of_import(&view.gaps),
        on_trust: Vec::new(),
        config: view.config,
    }
}

/// Returns the config that a user would write for this object.
pub(crate) fn whole_config(schema: &TypeSchema, live: &Value) -> Value {
    values::without_implied(&Spot::root(schema), live)
}

/// Returns whether the config is the one that a read reported, which proves that nothing differs.
pub(crate) fn is_as_read(
    schema: &TypeSchema,
    config: &Value,
    unknown: &[Path],
    reported: &Value,
) -> bool {
    unknown.is_empty() && values::are_identical(&schema.root(), config, reported)
}
