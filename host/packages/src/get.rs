//! Pins every remote module and chart of a stack in its lock file.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use caisson_engine::{Inputs, Project};
use caisson_model::Diagnostic;
use serde::Serialize;

use crate::fetcher::Fetcher;
use crate::inputs::PackageInputs;
use crate::lock_file::{LOCK_FILE, LockFile, revision_key};
use crate::pin::Pin;

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct GetOptions {
    /// Pin what each source names now, even if it has a pin already.
    pub update: bool,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct GetReport {
    /// Whether the lock file was written.
    pub changed: bool,
    /// These are sorted by source, and include the entries that were removed.
    pub modules: Vec<PinnedModule>,
    #[serde(rename = "diagnostics")]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct PinnedModule {
    /// This names the package, and has no folder and no credentials.
    pub source: String,
    pub change: PinChange,
    pub digest: String,
    pub commit: Option<String>,
    pub manifest: Option<String>,
    /// A chart from a repository has the version that was chosen, and the URL that it is at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PinChange {
    Added,
    Updated,
    Kept,
    Removed,
}

/// Fetches the modules of the stack in `root`, whose files `inputs` serves. After any error the
/// lock file is left as it was, since sources that were not reached would lose their pins.
pub fn get(
    fetcher: &Fetcher,
    inputs: impl Inputs,
    root: &Path,
    options: &GetOptions,
) -> Result<GetReport, Vec<Diagnostic>> {
    let before = LockFile::read(&inputs).map_err(|error| vec![error])?;
    let after = RefCell::new(LockFile::default());
    let uncached = RefCell::new(Vec::new());

    let inputs = PackageInputs::new(inputs, |mounts, source, _| {
        fetcher.admit(source)?;
        mounts.open(source, || {
            let name = source.package();
            let package = match before.modules.get(&name) {
                Some(pin) if !options.update => fetcher.pinned(source, pin)?,
                _ => fetcher.latest(source)?,
            };
            if !package.is_cached {
                uncached.borrow_mut().push(uncached_warning(&name));
            }
            after.borrow_mut().modules.insert(name, package.pin);
            Ok(package.contents)
        })
    });
    let mut diagnostics = Project::follow_sources(&inputs);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics);
    }
    diagnostics.extend(uncached.take());

    let after = after.take();
    // A file that is right already keeps its comments and line endings.
    let changed = after != before;
    if changed && let Err(error) = after.write(root) {
        let message = format!("cannot write `{LOCK_FILE}`: {error}");
        return Err(vec![Diagnostic::error(message)]);
    }
    Ok(GetReport {
        changed,
        modules: compare(&before, &after),
        warnings: diagnostics,
    })
}

fn compare(before: &LockFile, after: &LockFile) -> Vec<PinnedModule> {
    let mut modules = BTreeMap::new();
    for (name, pin) in &before.modules {
        modules.insert(name, PinnedModule::new(name, pin, PinChange::Removed));
    }
    for (name, pin) in &after.modules {
        let change = match before.modules.get(name) {
            None => PinChange::Added,
            Some(old_pin) if old_pin == pin => PinChange::Kept,
            Some(_) => PinChange::Updated,
        };
        modules.insert(name, PinnedModule::new(name, pin, change));
    }
    modules.into_values().collect()
}

impl PinnedModule {
    fn new(name: &str, pin: &Pin, change: PinChange) -> Self {
        let (commit, manifest) = match revision_key(name) {
            Some("commit") => (pin.revision.clone(), None),
            _ => (None, pin.revision.clone()),
        };
        Self {
            source: name.to_owned(),
            change,
            digest: pin.digest.clone(),
            commit,
            manifest,
            version: pin.chart.as_ref().map(|chart| chart.version.clone()),
            url: pin.chart.as_ref().map(|chart| chart.url.clone()),
        }
    }
}

fn uncached_warning(name: &str) -> Diagnostic {
    let message = format!("`{name}` could not be cached, so each command will fetch it again");
    Diagnostic::warning(message)
        .help("set CAISSON_CACHE_DIR to a folder that you can write, outside the stack's folder")
}
