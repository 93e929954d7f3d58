//! Optional fields that go back to their default once the user removes them from the config.
//!
//! A field that was never set is left as it is. But in two cases the config that was last applied
//! holds live values, which then seem to have been set. The object's `data` has a word for each
//! such field:
//!
//! - `owner`: the config left the field out when the object was found, to be taken over.
//! - `ignored:owner`: `ignoreChanges` listed the field when the config was applied. Only `read` can
//!   tell, since `diff` and `update` are given the new list.

use caisson_sdk::{Change, Diff, Draft, Field, Path, Prior, Resource, Result};
use serde_json::Value;

/// Returns the `data` for an object that was found for this config.
pub(crate) fn data_when_found(config: &Draft, fields: &[&str]) -> Result<String> {
    let mut never_set = Vec::new();
    for field in fields {
        if config.field::<Value>(*field)? == Field::Unset {
            never_set.push(*field);
        }
    }
    Ok(never_set.join(" "))
}

/// Returns the `data` for an object that is read again.
///
/// The word for an ignored field is never carried over. The host may have recorded it beside a
/// later config that does set the field, with no call to this driver.
pub(crate) fn data_when_read<R: Resource>(prior: &Prior<R>, fields: &[&str]) -> Result<String> {
    let applied = serde_json::to_value(&prior.applied)?;
    let mut words = Vec::new();
    for &field in fields {
        if applied[field].is_null() {
            continue;
        }
        if prior
            .ignored
            .iter()
            .any(|path| path.overlaps(&Path::root().key(field)))
        {
            words.push(word_for_ignored(field));
        } else if has_word(prior, field) {
            words.push(field.to_owned());
        }
    }
    Ok(words.join(" "))
}

/// Returns whether the user's last config set this field.
pub(crate) fn was_set<R: Resource>(prior: &Prior<R>, field: &str) -> Result<bool> {
    let is_only_live = has_word(prior, field) || has_word(prior, &word_for_ignored(field));
    Ok(!is_only_live && !serde_json::to_value(&prior.applied)?[field].is_null())
}

/// Adds a change for each of the fields that was removed. The default itself is not known until the
/// apply, which may log in as another role than the plan.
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
            diff.changes
                .push(Change::new(*field, &live[field], &Value::Null));
        }
    }
    Ok(())
}

fn word_for_ignored(field: &str) -> String {
    format!("ignored:{field}")
}

fn has_word<R: Resource>(prior: &Prior<R>, word: &str) -> bool {
    prior.data.split_whitespace().any(|held| held == word)
}
