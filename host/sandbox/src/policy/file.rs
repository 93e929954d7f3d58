//! Reads a policy file, and checks that each of its entries makes sense.

use std::path::Path;

use caisson_model::setup::Grants;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_saphyr::Spanned;

use crate::credentials::settings_file::{self, YamlMistake};
use crate::digest::is_digest;
use crate::grants::{Destinations, HttpGrants, TcpGrants};
use crate::paths::normalise;
use crate::source::is_builtin_name;
use crate::text::quoted;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Rules {
    drivers: Vec<Spanned<DriverEntry>>,
    pub(super) variables: Vec<String>,
    pub(super) files: Vec<String>,
    pub(super) sources: Vec<String>,
    pub(super) state: Vec<String>,
    pub(super) stacks: Vec<String>,
    pub(super) allow_decryption: bool,
    pub(super) allow_nonsensitive: bool,
    pub(super) allow_moving_secrets: bool,
}

/// An entry under `drivers`, which states the most that a stack may give one driver.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct DriverEntry {
    source: String,
    sha256: Option<String>,
    #[serde(default)]
    pub(super) allow: Grants,
    #[serde(default)]
    pub(super) credentials: Vec<Json>,
    #[serde(rename = "memoryMiB")]
    pub(super) memory_mib: Option<u64>,
    pub(super) timeout_seconds: Option<u64>,
}

impl Rules {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let rules: Self = match settings_file::parse_yaml(text) {
            Ok(rules) => rules,
            Err(YamlMistake {
                line: Some(line),
                problem,
            }) => return Err(format!("line {line}: {problem}")),
            Err(mistake) => return Err(mistake.problem),
        };
        for entry in &rules.drivers {
            if let Err(why) = entry.value.validate() {
                let (line, source) = (entry.referenced.line(), quoted(&entry.value.source));
                return Err(format!("line {line}: driver {source}: {why}"));
            }
        }
        Ok(rules)
    }

    pub(super) fn drivers(&self) -> impl Iterator<Item = &DriverEntry> {
        self.drivers.iter().map(|entry| &entry.value)
    }
}

impl DriverEntry {
    /// Returns whether this entry is for the driver at `location`. One file may be spelt in several
    /// ways, so paths are normalised first.
    pub(super) fn has_source(&self, location: &str) -> bool {
        let is_file = |location: &str| !is_builtin_name(location) && !location.contains("://");
        if is_file(&self.source) && is_file(location) {
            return normalise(Path::new(&self.source)) == normalise(Path::new(location));
        }
        self.source == location
    }

    /// An entry with no `sha256` is for a built-in, and admits any digest.
    pub(super) fn admits_digest(&self, digest: &str) -> bool {
        self.sha256.as_ref().is_none_or(|pin| pin == digest)
    }

    /// Returns the entry's `http` grants. Loading has checked them, and if one were bad all the
    /// same, no request would be admitted.
    pub(super) fn destinations(&self) -> Destinations {
        Destinations::new(&self.allow.http).unwrap_or_default()
    }

    fn validate(&self) -> Result<(), String> {
        match &self.sha256 {
            Some(pin) if !is_digest(pin) => {
                return Err("`sha256` must be 64 lower-case hex digits".into());
            }
            None if !is_builtin_name(&self.source) => {
                return Err(
                    "only a built-in can go without `sha256`; copy the digest from the stack file"
                        .into(),
                );
            }
            _ => {}
        }
        HttpGrants::new(&self.allow)?;
        TcpGrants::new(&self.allow.tcp).map(drop)
    }
}
