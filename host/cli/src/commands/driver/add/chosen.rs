//! The entries to write under `allow`.

use std::collections::BTreeMap;

use caisson_model::setup::Grants;
use serde_json::{Value as Json, json};
use url::Url;

use crate::commands::driver::suggestion::url_of;
use crate::failure::Failure;

/// The entries to write under `allow`, by their kind.
#[derive(Default)]
pub(super) struct ChosenGrants(pub BTreeMap<String, Vec<Json>>);

impl ChosenGrants {
    pub(super) fn from_flags(flags: &[String]) -> Result<Self, Failure> {
        let mut grants = Self::default();
        for flag in flags {
            let added = match flag.split_once('=') {
                Some((kind, typed)) => grants.add_typed(kind, typed),
                None => Err("expected KIND=ENTRY".into()),
            };
            added.map_err(|why| Failure::usage(format!("--allow {flag}: {why}")))?;
        }
        Ok(grants)
    }

    pub(super) fn add(&mut self, kind: &str, entry: Json) -> Result<(), String> {
        serde_json::from_value::<Grants>(json!({ kind: [entry] }))
            .map_err(|error| error.to_string())?;
        let entries = self.0.entry(kind.to_owned()).or_default();
        if !entries.contains(&entry) {
            entries.push(entry);
        }
        Ok(())
    }

    pub(super) fn add_typed(&mut self, kind: &str, typed: &str) -> Result<(), String> {
        if typed.is_empty() {
            return Err("the entry is empty".into());
        }
        if !matches!(kind, "httpRead" | "httpProbe") {
            return self.add(kind, typed.into());
        }
        match serde_json::from_str(typed) {
            Ok(rule) => self.add(kind, rule),
            Err(_) => Err(r#"a rule is JSON, such as {"method":"POST","path":"/search"}"#.into()),
        }
    }

    /// Where the driver suggested no entry, any entry of the kind will do.
    pub(super) fn satisfies(&self, kind: &str, suggested: &[Json]) -> bool {
        let Some(entries) = self.0.get(kind) else {
            return false;
        };
        suggested.iter().all(|entry| entries.contains(entry))
    }

    /// An entry of `http` with no conditions admits every request under its URL, whatever the
    /// narrowed entries say.
    pub(super) fn check_nothing_is_wider(&self, narrowed: &[Json]) -> Result<(), Failure> {
        for entry in self.0.get("http").into_iter().flatten() {
            let (Some(prefix), None) = (url_of(entry), entry.get("json")) else {
                continue;
            };
            let conditional = narrowed.iter().filter(|it| it.get("json").is_some());
            if conditional
                .filter_map(url_of)
                .any(|url| covers(prefix, url))
            {
                let message = format!(
                    "--types would have no effect, since `http` would also hold {entry}, which \
                     admits every request to the same server"
                );
                let help = "add the driver a second time, with --name, for the types or the \
                    --allow that need that entry";
                return Err(Failure::new(message).help(help));
            }
        }
        Ok(())
    }
}

/// Returns whether the URL is under the prefix, in whose host a `*` stands for one label.
fn covers(prefix: &str, url: &str) -> bool {
    let (Ok(prefix), Ok(url)) = (Url::parse(prefix), Url::parse(url)) else {
        return false;
    };
    let ours: Vec<_> = prefix.host_str().unwrap_or_default().split('.').collect();
    let theirs: Vec<_> = url.host_str().unwrap_or_default().split('.').collect();
    let has_same_host = ours.len() == theirs.len()
        && std::iter::zip(ours, theirs).all(|(our, their)| our == "*" || our == their);
    let as_folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    has_same_host
        && prefix.scheme() == url.scheme()
        && prefix.port() == url.port()
        && as_folder(&url).starts_with(&as_folder(&prefix))
}
