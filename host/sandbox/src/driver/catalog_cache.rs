//! Catalog entries in the user's cache folder.
//!
//! A fixed entry is kept under the driver's code and config, and any stack may use it in place of
//! asking the driver. Any other entry describes one system at one time. It is kept under the
//! stack's folder too, and only a driver that is opened offline gets it back.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::sync::Once;

use caisson_model::contract::{CatalogEntry, LoadedDriver};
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
    pruning: Once,
}

impl CatalogCache {
    pub(crate) fn new(
        cache: Cache,
        driver: &LoadedDriver,
        setup: &DriverSetup,
        root: &Path,
    ) -> Self {
        let mut config = setup.config.clone();
        for path in &driver.description.secret_config {
            config.mark_secret_at(&path.0);
        }
        let digest = |parts: serde_json::Value| sha256(parts.to_string().as_bytes());
        let code_and_config = digest(json!([RELEASE, driver.digest, config.to_masked_json()]));
        let root = root.as_os_str().as_encoded_bytes();
        let (fixed_scope, live_scope) = if config.has_secret() || config.has_unknown() {
            // Two drivers of one stack may differ only in what is masked.
            (
                None,
                digest(json!([code_and_config, root, setup.name.to_string()])),
            )
        } else {
            let live_scope = digest(json!([code_and_config, root]));
            (Some(code_and_config), live_scope)
        };
        let mut secrets = Secrets::default();
        secrets.add(&config);
        Self {
            cache,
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
            if self.secrets.mask(text) != *text {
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
