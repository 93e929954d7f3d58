//! Catalog entries in the user's cache folder.
//!
//! A fixed entry is kept under the driver's code and config, and any stack may use it in place of
//! asking the driver. Any other entry describes one system at one time. It is kept under the
//! stack's folder too. It stands for the answer of a driver that is opened offline, and any other
//! driver is asked whether it still holds.
//!
//! Of a config that has catalog-only fields, only those count for a fixed entry.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Once;

use caisson_model::Value;
use caisson_model::contract::{CatalogEntry, CatalogFields, LoadedDriver};
use caisson_model::limits::REPLY_BYTES;
use caisson_model::setup::DriverSetup;
use serde_json::json;

use crate::cache::{Cache, Entry};
use crate::digest::sha256;
use crate::text::Secrets;

/// Each release has entries of its own, since it may read more out of a driver's answer.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

pub(crate) struct CatalogCache {
    cache: Cache,
    /// Fixed entries are kept under this digest. A config with a secret or an unknown has none:
    /// with those masked, two configs would share a digest, and with them in the clear, a file's
    /// name would let a reader test guesses at the secret.
    fixed_scope: Option<String>,
    /// The other entries are kept under this digest.
    live_scope: String,
    is_offline: bool,
    secrets: Secrets,
    /// A fixed entry follows from catalog-only fields, and those hold no secret.
    are_fixed_inputs_plain: bool,
    pruning: Once,
}

impl CatalogCache {
    pub(crate) fn new(
        cache: Cache,
        driver: &LoadedDriver,
        catalog_fields: &CatalogFields,
        setup: &DriverSetup,
        root: &Path,
    ) -> Self {
        let mut config = catalog_fields.abridge(&setup.config);
        for path in &driver.description.secret_config {
            config.mark_secret_at(&path.0);
        }
        let has_catalog_fields = !catalog_fields.names().is_empty();
        let mut fixed_inputs = config.clone();
        if has_catalog_fields {
            fixed_inputs = Value::Map(catalog_fields.take_from(&mut fixed_inputs));
        }

        let digest = |parts: serde_json::Value| sha256(parts.to_string().as_bytes());
        let with_code =
            |inputs: &Value| digest(json!([RELEASE, driver.digest, inputs.to_masked_json()]));
        let is_masked = |inputs: &Value| inputs.has_secret() || inputs.has_unknown();
        let fixed_scope = (!is_masked(&fixed_inputs)).then(|| with_code(&fixed_inputs));
        let root = root.as_os_str().as_encoded_bytes();
        let live_scope = if is_masked(&config) {
            // Two drivers of one stack may differ only in what is masked.
            digest(json!([with_code(&config), root, setup.name.to_string()]))
        } else {
            digest(json!([with_code(&config), root]))
        };
        let mut secrets = Secrets::default();
        secrets.add(&config);
        Self {
            cache,
            are_fixed_inputs_plain: has_catalog_fields && fixed_scope.is_some(),
            fixed_scope,
            live_scope,
            is_offline: setup.is_offline,
            secrets,
            pruning: Once::new(),
        }
    }

    /// Returns the entry if it can stand for the driver's answer.
    pub(super) fn get(&self, type_name: &str) -> Option<CatalogEntry> {
        if let Some(scope) = &self.fixed_scope
            && let Some(entry) = self.read(scope, type_name)
        {
            return Some(entry);
        }
        if self.is_offline {
            self.read(&self.live_scope, type_name)
        } else {
            None
        }
    }

    /// Returns what the driver last said of a type that may have changed since.
    pub(super) fn earlier(&self, type_name: &str) -> Option<CatalogEntry> {
        self.read(&self.live_scope, type_name)
    }

    /// Takes note of what the driver has just answered.
    pub(super) fn keep(&self, type_name: &str, answer: Option<&CatalogEntry>) {
        let fixed_entry = answer.filter(|entry| entry.is_fixed);
        if let (Some(scope), Some(entry)) = (&self.fixed_scope, fixed_entry) {
            self.write(scope, entry);
        }
        // With no grants, a driver cannot have seen the system.
        if self.is_offline {
            return;
        }
        if let Some(earlier) = self.file(&self.live_scope, type_name) {
            fs::remove_file(earlier.path).ok();
        }
        if let Some(entry) = answer
            && !entry.is_fixed
        {
            self.write(&self.live_scope, entry);
        }
    }

    fn file(&self, scope: &str, type_name: &str) -> Option<Entry> {
        let digest = sha256(format!("{scope}{type_name}").as_bytes());
        self.cache.entry("types", &format!("{digest}-entry"))
    }

    /// A file is the entry as JSON, and then the CRC-32 of that. A damaged file is a miss.
    fn read(&self, scope: &str, type_name: &str) -> Option<CatalogEntry> {
        let mut bytes = Vec::new();
        let file = self.file(scope, type_name)?.open()?;
        file.take(2 * REPLY_BYTES as u64)
            .read_to_end(&mut bytes)
            .ok()?;
        let (json, checksum) = bytes.split_last_chunk()?;
        if crc32fast::hash(json) != u32::from_le_bytes(*checksum) {
            return None;
        }
        let entry = decode(json)?;
        if entry.resource_type.name == type_name {
            Some(entry)
        } else {
            None
        }
    }

    fn write(&self, scope: &str, entry: &CatalogEntry) {
        let file = self.file(scope, &entry.resource_type.name);
        let (Some(file), Ok(json)) = (file, serde_json::to_string(entry)) else {
            return;
        };
        // The contract forbids a secret here, but the cache is not sealed, so that is checked.
        for text in [&json, &entry.definition, &entry.resource_type.config_schema] {
            // A document may well have a part of a secret URL, such as its host.
            let masked = if entry.is_fixed && self.are_fixed_inputs_plain {
                self.secrets.mask_exactly(text)
            } else {
                self.secrets.mask(text)
            };
            if masked != *text {
                return;
            }
        }
        file.write(&[
            json.as_bytes(),
            &crc32fast::hash(json.as_bytes()).to_le_bytes(),
        ]);
        self.pruning.call_once(|| {
            file.prune_others();
        });
    }
}

/// Reads an entry, but only if this build would have written exactly these bytes for it.
///
/// [`CatalogEntry`] is free to change, and serde would fill in a missing field and skip an unknown
/// one without a word. Either shows as a difference when the entry is written again.
fn decode(json: &[u8]) -> Option<CatalogEntry> {
    let entry: CatalogEntry = serde_json::from_slice(json).ok()?;
    if serde_json::to_vec(&entry).ok()? != json {
        return None;
    }
    Some(entry)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_of_another_shape_is_a_miss() {
        let mut entry = CatalogEntry::default();
        entry.resource_type.stateful = true;
        let json = serde_json::to_string(&entry).unwrap();
        assert_eq!(decode(json.as_bytes()), Some(entry));

        let field = r#""stateful":true,"#;
        for other_shape in [
            "",
            r#""keeps_data":true,"#,
            r#""stateful":true,"costly":true,"#,
            r#""stateful":"yes","#,
        ] {
            let other = json.replace(field, other_shape);
            assert_eq!(decode(other.as_bytes()), None, "{other}");
        }
    }
}
