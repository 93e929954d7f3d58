//! Reads an object under another config than the recorded one, where that one would hide something.
//!
//! From the config that was last applied, a driver learns how to find an object, and which fields
//! to look at, to remove and to write again. Two things can make the recorded config a poor guide:
//!
//! - After an update with an unknown outcome, each field may hold the recorded value or the one
//!   that the update carried. So the driver is told whichever of them differs from the config that
//!   is wanted now.
//! - A setting that only says how to read may be wrong. Mending it in the stack file has to help.

use std::collections::BTreeSet;
use std::sync::Arc;

use caisson_model::contract::{DriverError, Object};
use caisson_model::records::Record;
use caisson_model::{FieldPath, Map, Value};

use super::client::Client;
use crate::compare::ignored::keeping_live;

pub(crate) struct Refreshed {
    /// The record to compare the object under. Its config is the one that the read used.
    pub record: Arc<Record>,
    /// This is `None` if the object is gone.
    pub live: Option<Object>,
}

/// Reads an object that is about to be compared with `desired`.
pub(crate) async fn refresh_for_comparison(
    client: &Client,
    record: &Arc<Record>,
    desired: &Value,
) -> Result<Refreshed, DriverError> {
    if !record.doubts.possibly_written.is_empty() {
        for config in &record.doubts.possibly_written {
            client.session().secrets.learn(config);
        }
        let assumed = with_config(record, possibly_applied(client, record, desired));
        match Box::pin(client.refresh(&assumed)).await {
            Ok(Some(live)) => {
                return Ok(Refreshed {
                    record: assumed,
                    live: Some(live),
                });
            }
            Err(error) if error.is_retryable() => return Err(error),
            // The update may have carried the very setting that keeps the driver from finding it.
            Ok(None) | Err(_) => {}
        }
    }
    let error = match client.refresh(record).await {
        Ok(live) => {
            return Ok(Refreshed {
                record: record.clone(),
                live,
            });
        }
        Err(error) => error,
    };
    if let Some(config) = with_blamed_field(&record.config, desired, &error) {
        let mended = with_config(record, config);
        // Only success counts. That another config finds nothing does not show that it is gone.
        if let Ok(Some(live)) = Box::pin(client.refresh(&mended)).await {
            return Ok(Refreshed {
                record: mended,
                live: Some(live),
            });
        }
    }
    Err(error)
}

/// Returns `config` with the field that the error blames taken from `current`, if that is worth a
/// try.
pub(crate) fn with_blamed_field(
    config: &Value,
    current: &Value,
    error: &DriverError,
) -> Option<Value> {
    let field = error.path.as_ref()?.0.first()?;
    let mended = keeping_live(config, current, &[FieldPath(vec![field.clone()])]);
    if error.is_retryable() || mended.has_unknown() || mended.same_data(config) {
        return None;
    }
    Some(mended)
}

fn with_config(record: &Record, config: Value) -> Arc<Record> {
    let mut record = record.clone();
    record.config = config;
    Arc::new(record)
}

/// Returns the config that differs most from the desired one, of those that the object may have.
fn possibly_applied(client: &Client, record: &Record, desired: &Value) -> Value {
    let mut versions = vec![Some(&record.config)];
    versions.extend(record.doubts.possibly_written.iter().map(Some));
    if let Some(mixed) = most_different(&versions, Some(desired))
        && client.resource_type.config_schema.check(&mixed).is_empty()
    {
        return mixed;
    }
    // Fields of different versions may exclude each other, but each whole version is valid.
    let differing = versions
        .into_iter()
        .flatten()
        .find(|version| !version.same_data(desired));
    differing.unwrap_or(&record.config).clone()
}

/// Takes each field from the first version in which it differs from the desired one. `None` stands
/// for a field that is absent.
fn most_different(versions: &[Option<&Value>], desired: Option<&Value>) -> Option<Value> {
    let mut maps = Vec::new();
    for version in versions {
        if let Some(Value::Map(map)) = version {
            maps.push(map);
        }
    }
    if !maps.is_empty() && maps.len() == versions.iter().flatten().count() {
        return most_different_map(versions, &maps, desired);
    }
    for version in versions {
        let differs = match (version, desired) {
            (Some(version), Some(desired)) => !version.same_data(desired),
            (version, desired) => version.is_some() != desired.is_some(),
        };
        if differs {
            return version.cloned();
        }
    }
    versions[0].cloned()
}

/// `maps` holds the versions that are present.
fn most_different_map(
    versions: &[Option<&Value>],
    maps: &[&Map],
    desired: Option<&Value>,
) -> Option<Value> {
    let keys: BTreeSet<_> = maps.iter().flat_map(|map| map.keys()).collect();
    let mut fields = Vec::new();
    for key in keys {
        let field_versions: Vec<_> = versions
            .iter()
            .map(|version| (*version)?.field(key))
            .collect();
        if let Some(value) = most_different(&field_versions, desired.and_then(|map| map.field(key)))
        {
            fields.push((key, value));
        }
    }
    // Some version lacks the map, and every field of it would be left out.
    if fields.is_empty() && maps.len() < versions.len() && desired.is_some() {
        return None;
    }
    let mut mixed: Map = fields.into_iter().collect();
    if maps.iter().any(|map| map.has_secret_keys()) {
        mixed.mark_keys_secret();
    }
    Some(Value::Map(mixed))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[track_caller]
    fn check(
        versions: [serde_json::Value; 2],
        desired: serde_json::Value,
        expected: serde_json::Value,
    ) {
        let [recorded, written] = versions.map(Value::from);
        assert_eq!(
            most_different(&[Some(&recorded), Some(&written)], Some(&desired.into())),
            Some(expected.into())
        );
    }

    #[test]
    fn wanting_one_version_assumes_the_other() {
        let (old, new) = (
            json!({ "a": 1, "b": { "c": 1 } }),
            json!({ "a": 2, "d": { "e": 1 }, "f": [1] }),
        );
        check([old.clone(), new.clone()], old.clone(), new.clone());
        check([old.clone(), new.clone()], new, old);
    }

    #[test]
    fn a_field_that_either_version_has_is_there_to_be_removed() {
        check(
            [json!({ "a": 1 }), json!({ "b": 2 })],
            json!({}),
            json!({ "a": 1, "b": 2 }),
        );
    }
}
