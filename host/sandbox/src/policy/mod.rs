//! A ceiling, kept outside the repository, on what a stack may use.

mod excess;
mod file;
mod other_stacks;
mod sources;
mod variables;

use std::path::{Path, PathBuf};

use caisson_model::Value;
use caisson_model::contract::{DriverError, ErrorKind};
use caisson_model::remote::RemoteSource;
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_model::text::fits;
use caisson_system::files;

use self::file::Rules;
use crate::grants::Destinations;
use crate::host_environment::Variables;
use crate::paths::{places, real_path};
use crate::text::quoted;

/// Whatever the policy file does not list is refused.
#[derive(Debug)]
pub struct Policy {
    file: PathBuf,
    root: PathBuf,
    rules: Rules,
}

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("cannot use the policy {}: {why}", file.display())]
    Unusable { file: PathBuf, why: String },
    #[error("the policy {} does not allow {what}", file.display())]
    Refused { file: PathBuf, what: String },
}

impl From<PolicyError> for DriverError {
    fn from(error: PolicyError) -> Self {
        Self::new(ErrorKind::Forbidden, error.to_string())
    }
}

impl Policy {
    /// Reads the policy for the stack in the folder `root`.
    pub fn load(file: &Path, root: &Path) -> Result<Self, PolicyError> {
        let unusable = |why: String| PolicyError::Unusable {
            file: file.to_owned(),
            why,
        };
        let root = root
            .canonicalize()
            .map_err(|error| unusable(format!("{}: {error}", root.display())))?;
        let text = files::read_text(file).map_err(|error| unusable(error.to_string()))?;
        let file = std::path::absolute(file).map_err(|error| unusable(error.to_string()))?;
        if places(&file).iter().any(|place| place.starts_with(&root)) {
            return Err(unusable(
                "it is inside the stack's folder, where the stack's author can change it".into(),
            ));
        }
        let rules = Rules::parse(&text).map_err(unusable)?;
        Ok(Self {
            file: real_path(&file),
            root,
            rules,
        })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Returns whether SOPS files may be decrypted with the user's keys.
    pub fn allows_decryption(&self) -> bool {
        self.rules.allow_decryption
    }

    pub fn allows_nonsensitive(&self) -> bool {
        self.rules.allow_nonsensitive
    }

    /// Returns whether a stored secret may go to a driver or target that did not have it at the
    /// last apply.
    pub fn allows_moving_secrets(&self) -> bool {
        self.rules.allow_moving_secrets
    }

    /// Checks a variable that the stack lists under `variables`.
    pub fn check_variable(&self, name: &str) -> Result<(), PolicyError> {
        let patterns = &self.rules.variables;
        if patterns.iter().any(|pattern| fits(pattern, name)) {
            return Ok(());
        }
        let name = quoted(name);
        Err(self.refusal(format!(
            "reading the variable {name}; it is not under `variables`"
        )))
    }

    /// Checks a variable that the stack names under a driver's `credentials`.
    pub fn check_credential_variable(&self, name: &str) -> Result<(), PolicyError> {
        if self.stand_in(name).is_some() || self.check_variable(name).is_ok() {
            return Ok(());
        }
        let name = quoted(name);
        Err(self.refusal(format!(
            "reading the variable {name}; no entry under a driver's `credentials` uses it"
        )))
    }

    /// Returns what the stack is given in place of a variable that the policy's credentials use.
    ///
    /// If it had the value itself, a stack could make its credential right or wrong depending on a
    /// guess at that value, and read the answer off the plan.
    pub fn stand_in(&self, name: &str) -> Option<String> {
        let mention = format!("${{{name}}}");
        for entry in self.rules.drivers() {
            for credential in &entry.credentials {
                if credential.to_string().contains(&mention) {
                    return Some(mention);
                }
            }
        }
        None
    }

    /// Checks a file or folder that the stack names. A symbolic link counts as what it leads to.
    pub fn check_file(&self, path: &Path) -> Result<(), PolicyError> {
        let real = real_path(&self.root.join(path));
        // A CI job's checkout keeps its token in `.git/config`.
        let is_own = real
            .strip_prefix(&self.root)
            .is_ok_and(|inside| !inside.iter().any(|name| name.eq_ignore_ascii_case(".git")));
        if is_own || excess::is_under_any(&real, &self.rules.files, &self.root) {
            return Ok(());
        }
        let path = quoted(&real.to_string_lossy());
        Err(self.refusal(format!("reading {path}; it is not under `files`")))
    }

    /// Checks a remote module or chart. Call this before it is fetched, or taken from the cache.
    pub fn check_source(&self, source: &RemoteSource) -> Result<(), PolicyError> {
        let patterns = &self.rules.sources;
        if patterns.iter().any(|each| sources::admits(each, source)) {
            return Ok(());
        }
        let name = quoted(&source.package());
        Err(self.refusal(format!("the source {name}; it is not under `sources`")))
    }

    /// Checks the stack's own `state` key. The error leaves the location out, as it may hold a
    /// password.
    pub fn check_state(&self, location: &str) -> Result<(), PolicyError> {
        if self.rules.state.iter().any(|allowed| allowed == location) {
            return Ok(());
        }
        Err(self.refusal("this stack's `state`; list it under `state`, or pass `--state`"))
    }

    /// Puts the values in place of the stand-ins in one of the stack's credentials.
    pub(crate) fn fill_in(&self, credential: &mut Value, variables: &Variables) {
        let mut json = credential.to_revealed_json();
        variables::fill_in(&mut json, &|name| {
            // The stack may write any `${NAME}` itself, but only the policy's own are filled in.
            self.stand_in(name)?;
            variables(name)
        });
        *credential = json.into();
    }

    /// Checks that the stack may use this driver. Before its code is read, `digest` may be unknown.
    pub(crate) fn check_driver(
        &self,
        source: &DriverSource,
        digest: Option<&str>,
    ) -> Result<(), PolicyError> {
        let name = quoted(&source.location);
        let entries = self.rules.drivers();
        let entries: Vec<_> = entries
            .filter(|entry| entry.has_source(&source.location))
            .collect();
        if entries.is_empty() {
            return Err(self.refusal(format!("the driver {name}; it is not under `drivers`")));
        }
        if let Some(digest) = digest
            && !entries.iter().any(|entry| entry.admits_digest(digest))
        {
            return Err(self.refusal(format!("the driver {name} with the digest {digest}")));
        }
        Ok(())
    }

    /// Checks all that the stack gives a driver. One entry must admit the whole setup, so that a
    /// stack cannot join the rights of two.
    ///
    /// Returns that entry's `http` grants, which each request must satisfy as well.
    pub(crate) fn check_setup(
        &self,
        setup: &DriverSetup,
        digest: &str,
        variables: &Variables,
    ) -> Result<Destinations, PolicyError> {
        self.check_driver(&setup.source, Some(digest))?;
        // The refusal is worded after the entry that comes nearest to admitting the setup.
        let mut least_excess = Vec::new();
        for entry in self.rules.drivers() {
            if !entry.has_source(&setup.source.location) || !entry.admits_digest(digest) {
                continue;
            }
            let excess = excess::describe(entry, setup, &self.root, variables);
            if excess.is_empty() {
                return Ok(entry.destinations());
            }
            if least_excess.is_empty() || excess.len() < least_excess.len() {
                least_excess = excess;
            }
        }
        let excess = least_excess.join(", ");
        Err(self.refusal(format!("driver `{}` to have {excess}", setup.name)))
    }

    fn refusal(&self, what: impl Into<String>) -> PolicyError {
        PolicyError::Refused {
            file: self.file.clone(),
            what: what.into(),
        }
    }
}
