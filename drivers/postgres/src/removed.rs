//! Optional fields that go back to their default once the user removes them from the config.
//!
//! A field that was never set is left as it is. While an object is being taken over, the host gives its live settings
//! as the config that was last applied, so every field seems to have been set. The object's `data` therefore lists
//! the fields that the config left out when the object was found.

use caisson_sdk::{Change, Diff, Draft, Field, Prior, Resource, Result};
use serde_json::Value;

/// The `data` for an object that was found for this config.
pub(crate) fn data_when_found(config: &Draft, fields: &[&str]) -> Result<String> {
    let mut never_set = Vec::new();
    for field in fields {
        if config.field::<Value>(*field)? == Field::Unset {
            never_set.push(*field);
        }
    }
    Ok(never_set.join(" "))
}

/// The `data` for an object that is read again. It empties once a real config has been applied.
pub(crate) fn data_when_read<R: Resource>(prior: &Prior<R>) -> Result<String> {
    let applied = serde_json::to_value(&prior.applied)?;
    let never_set: Vec<_> = prior.data.split_whitespace().filter(|field| !applied[field].is_null()).collect();
    Ok(never_set.join(" "))
}

/// Whether the user's last config set this field.
pub(crate) fn was_set<R: Resource>(prior: &Prior<R>, field: &str) -> Result<bool> {
    let is_only_live = prior.data.split_whitespace().any(|never_set| never_set == field);
    Ok(!is_only_live && !serde_json::to_value(&prior.applied)?[field].is_null())
}

/// Adds a change for each of the fields that was removed. The default itself is not known until the apply, which
/// may log in as another role than the plan.
pub(crate) fn add_changes<R: Resource>(
    config: &Draft,
    prior: Option<&Prior<R>>,
    fields: &[&str],
    diff: &mut Diff,
) -> Result<()> {
    let Some(prior) = prior else { return Ok(()) };
    let live = serde_json::to_value(&prior.live)?;
    for field in fields {
        if config.field::<Value>(*field)? == Field::Unset && was_set(prior, field)? {
            diff.changes.push(Change::new(*field, &live[field], &Value::Null));
        }
    }
    Ok(())
}
