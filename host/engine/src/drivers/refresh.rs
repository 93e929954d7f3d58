//! Reads an object under another config than the recorded one, where that would hide something.
//!
//! A driver learns how to find an object, and which fields to look at, to remove and to write
//! again, from the config that was last applied. Two things make the recorded one a poor guide:
//!
//! - After an update with an unknown outcome, each field may hold the recorded value or the one
//!   that the update carried. So the driver is told whichever of them differs from the config that
//!   is wanted now.
//! - A setting that only says how to read may be wrong. Mending it in the stack file has to help.

use std::collections::BTreeSet;
use std::sync::Arc;

use caisson_model::driver::{DriverError, Object};
use caisson_model::state::Record;
use caisson_model::{FieldPath, Map, Value};

use super::{Driver, Kind};
use crate::compare::keeping_live;

impl Driver {
    /// Reads an object that is to be compared with `desired`. Also gives the record to compare it
    /// under.
    pub(crate) async fn refresh_for(
        &self,
        kind: &Kind,
        record: &Arc<Record>,
        desired: &Value,
    ) -> Result<(Arc<Record>, Option<Object>), DriverError> {
        let possibly_written = record.doubts().possibly_written;
        if !possibly_written.is_empty() {
            possibly_written
                .iter()
                .for_each(|config| self.session.secrets.learn(config));
            let config = possibly_applied(kind, &record.config, &possibly_written, desired);
            let assumed = Arc::new(Record {
                config,
                ..Record::clone(record)
            });
            // The update may have carried the very setting that keeps the driver from finding the
            // object.
            match Box::pin(self.refresh(kind, &assumed)).await {
                Ok(Some(live)) => return Ok((assumed, Some(live))),
                Err(error) if error.is_retryable() => return Err(error),
                Ok(None) | Err(_) => {}
            }
        }
        let error = match self.refresh(kind, record).await {
            Ok(live) => return Ok((record.clone(), live)),
            Err(error) => error,
        };
        if let Some(config) = with_blamed_field(&record.config, desired, &error) {
            let mended = Arc::new(Record {
                config,
                ..Record::clone(record)
            });
            // Only success counts: that another config finds nothing does not show that the object
            // is gone.
            if let Ok(Some(live)) = Box::pin(self.refresh(kind, &mended)).await {
                return Ok((mended, Some(live)));
            }
        }
        Err(error)
    }
}

/// The config with the field that the error blames as `current` has it. Nothing if that changes
/// nothing.
pub(crate) fn with_blamed_field(
    config: &Value,
    current: &Value,
    error: &DriverError,
) -> Option<Value> {
    let field = error.path.as_ref()?.0.first()?;
    let mended = keeping_live(config, current, &[FieldPath(vec![field.clone()])]);
    let is_usable = !error.is_retryable() && !mended.has_unknown() && !mended.same_data(config);
    is_usable.then_some(mended)
}

fn possibly_applied(
    kind: &Kind,
    recorded: &Value,
    possibly_written: &[Value],
    desired: &Value,
) -> Value {
    let versions: Vec<_> = [recorded]
        .into_iter()
        .chain(possibly_written)
        .map(Some)
        .collect();
    match most_different(&versions, Some(desired)) {
        Some(mixed) if kind.config.check(&mixed).is_empty() => mixed,
        // Fields of different versions may exclude each other, but each whole version is valid.
        _ => versions
            .into_iter()
            .flatten()
            .find(|version| !version.same_data(desired))
            .unwrap_or(recorded)
            .clone(),
    }
}

/// Takes each field from the first version in which it differs from the desired one. Nothing stands
/// for absent.
fn most_different(versions: &[Option<&Value>], desired: Option<&Value>) -> Option<Value> {
    let present: Vec<_> = versions.iter().flatten().collect();
    if !present.is_empty()
        && present
            .iter()
            .all(|version| matches!(version, Value::Map(_)))
    {
        let keys: BTreeSet<_> = present
            .iter()
            .filter_map(|it| it.as_map())
            .flat_map(|map| map.keys())
            .collect();
        let mut fields = Vec::new();
        for key in keys {
            let inner: Vec<_> = versions
                .iter()
                .map(|version| version.and_then(|map| map.field(key)))
                .collect();
            if let Some(value) = most_different(&inner, desired.and_then(|map| map.field(key))) {
                fields.push((key, value));
            }
        }
        // Some version lacks the map, and every field of it would be left out.
        if fields.is_empty() && present.len() < versions.len() && desired.is_some() {
            return None;
        }
        let mut map: Map = fields.into_iter().collect();
        if present
            .iter()
            .filter_map(|it| it.as_map())
            .any(Map::has_secret_keys)
        {
            map.mark_keys_secret();
        }
        return Some(Value::Map(map));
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
