//! A ceiling, kept outside the repository, on what a stack may use.

use std::path::{Path, PathBuf};

use caisson_model::Value;
use caisson_model::contract::{DriverError, ErrorKind};
use caisson_model::setup::{DriverLimits, DriverSetup, DriverSource, Grants, HttpRule};
use caisson_model::text::fits;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_saphyr::Spanned;

use crate::credentials::settings_file::{self, YamlMistake};
use crate::grants::{Destinations, HttpGrants, TcpGrants, rule_includes};
use crate::paths::{normalise, places, real_path};
use crate::sandbox::Variables;
use crate::source::{is_builtin_name, is_digest};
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

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Rules {
    drivers: Vec<Spanned<Ceiling>>,
    variables: Vec<String>,
    files: Vec<String>,
    state: Vec<String>,
    allow_nonsensitive: bool,
    allow_moving_secrets: bool,
}

/// The most that a stack may give one driver.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Ceiling {
    source: String,
    sha256: Option<String>,
    #[serde(default)]
    allow: Grants,
    #[serde(default)]
    credentials: Vec<Json>,
    #[serde(rename = "memoryMiB")]
    memory_mib: Option<u64>,
    timeout_seconds: Option<u64>,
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
        let text = settings_file::read_text(file).map_err(|error| unusable(error.to_string()))?;
        let file = std::path::absolute(file).map_err(|error| unusable(error.to_string()))?;
        if places(&file).iter().any(|place| place.starts_with(&root)) {
            return Err(unusable(
                "it is inside the stack's folder, where the stack's author can change it".into(),
            ));
        }
        let rules: Rules = settings_file::parse_yaml(&text).map_err(
            |YamlMistake { line, problem }| match line {
                Some(line) => unusable(format!("line {line}: {problem}")),
                None => unusable(problem),
            },
        )?;
        for Spanned {
            value: ceiling,
            referenced,
            ..
        } in &rules.drivers
        {
            let place = format!(
                "line {}: driver {}",
                referenced.line(),
                quoted(&ceiling.source)
            );
            ceiling
                .validate()
                .map_err(|why| unusable(format!("{place}: {why}")))?;
        }
        Ok(Self {
            file: real_path(&file),
            root,
            rules,
        })
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn allows_nonsensitive(&self) -> bool {
        self.rules.allow_nonsensitive
    }

    /// Whether a stored secret may go to a driver or target that did not have it at the last apply.
    pub fn allows_moving_secrets(&self) -> bool {
        self.rules.allow_moving_secrets
    }

    /// For a variable that the stack lists under `variables`.
    pub fn check_variable(&self, name: &str) -> Result<(), PolicyError> {
        let listed = self
            .rules
            .variables
            .iter()
            .any(|pattern| fits(pattern, name));
        self.require(listed, || {
            format!(
                "reading the variable {}; it is not under `variables`",
                quoted(name)
            )
        })
    }

    /// For a variable that the stack names under a driver's `credentials`.
    pub fn check_credential_variable(&self, name: &str) -> Result<(), PolicyError> {
        self.require(
            self.stand_in(name).is_some() || self.check_variable(name).is_ok(),
            || {
                format!(
                    "reading the variable {}; no entry under a driver's `credentials` uses it",
                    quoted(name)
                )
            },
        )
    }

    /// What to give the stack in place of a variable that the policy's credentials use. With the
    /// value itself, a stack could make its credential right or wrong by a guess at that value, and
    /// read the answer off the plan.
    pub fn stand_in(&self, name: &str) -> Option<String> {
        let mention = format!("${{{name}}}");
        let mut entries = self
            .rules
            .drivers
            .iter()
            .flat_map(|ceiling| &ceiling.value.credentials);
        entries
            .any(|entry| entry.to_string().contains(&mention))
            .then_some(mention)
    }

    /// Puts the values in place of the stand-ins in one of the stack's credentials.
    pub(crate) fn fill_in(&self, entry: &mut Value, variables: &Variables) {
        fn visit(json: &mut Json, value_of: &impl Fn(&str) -> Option<String>) {
            match json {
                Json::Object(entries) => {
                    for inner in entries.values_mut() {
                        visit(inner, value_of);
                    }
                }
                Json::String(text) => {
                    *text = expand(text, value_of).unwrap_or_else(|| text.clone())
                }
                _ => {}
            }
        }
        let mut json = entry.to_revealed_json();
        visit(&mut json, &|name| {
            self.stand_in(name).and_then(|_| variables(name))
        });
        *entry = json.into();
    }

    /// For a file or folder that the stack names. Symbolic links count as what they lead to.
    pub fn check_file(&self, path: &Path) -> Result<(), PolicyError> {
        let real = real_path(&self.root.join(path));
        // A CI job's checkout keeps its token in `.git/config`.
        let own = real
            .strip_prefix(&self.root)
            .is_ok_and(|inside| !inside.iter().any(|name| name.eq_ignore_ascii_case(".git")));
        let listed = self
            .rules
            .files
            .iter()
            .any(|allowed| real.starts_with(self.place(allowed)));
        self.require(own || listed, || {
            format!(
                "reading {}; it is not under `files`",
                quoted(&real.to_string_lossy())
            )
        })
    }

    /// For the stack's own `state` key. The location is not repeated, as it may hold a password.
    pub fn check_state(&self, location: &str) -> Result<(), PolicyError> {
        let listed = self.rules.state.iter().any(|allowed| allowed == location);
        self.require(listed, || {
            "this stack's `state`; list it under `state`, or pass `--state`".into()
        })
    }

    /// The digest is left out while the code has not been read.
    pub(crate) fn check_driver(
        &self,
        source: &DriverSource,
        digest: Option<&str>,
    ) -> Result<(), PolicyError> {
        let name = quoted(&source.location);
        let listed = self.ceilings(source, None).next().is_some();
        self.require(listed, || {
            format!("the driver {name}; it is not under `drivers`")
        })?;
        let pinned = self.ceilings(source, digest).next().is_some();
        self.require(pinned, || {
            format!(
                "the driver {name} with the digest {}",
                digest.unwrap_or_default()
            )
        })
    }

    /// One entry must admit the whole setup, so that a stack cannot join the rights of two. Returns
    /// that entry's `http` grants, which each request must satisfy as well.
    pub(crate) fn check_setup(
        &self,
        setup: &DriverSetup,
        digest: &str,
        variables: &Variables,
    ) -> Result<Destinations, PolicyError> {
        self.check_driver(&setup.source, Some(digest))?;
        let mut excesses = Vec::new();
        for ceiling in self.ceilings(&setup.source, Some(digest)) {
            let excess = self.excess(ceiling, setup, variables);
            if excess.is_empty() {
                return Ok(ceiling.destinations());
            }
            excesses.push(excess);
        }
        let least = excesses
            .into_iter()
            .min_by_key(Vec::len)
            .unwrap_or_default();
        Err(PolicyError::Refused {
            file: self.file.clone(),
            what: format!("driver `{}` to have {}", setup.name, least.join(", ")),
        })
    }

    fn ceilings(
        &self,
        source: &DriverSource,
        digest: Option<&str>,
    ) -> impl Iterator<Item = &Ceiling> {
        let is_file = |location: &str| !is_builtin_name(location) && !location.contains("://");
        self.rules
            .drivers
            .iter()
            .map(|ceiling| &ceiling.value)
            .filter(move |ceiling| {
                let (ours, theirs) = (ceiling.source.as_str(), source.location.as_str());
                let same_file = is_file(ours)
                    && is_file(theirs)
                    && normalise(ours.as_ref()) == normalise(theirs.as_ref());
                (ours == theirs || same_file)
                    && ceiling
                        .sha256
                        .as_deref()
                        .zip(digest)
                        .is_none_or(|(pin, held)| pin == held)
            })
    }

    /// Returns the grants that go beyond the ceiling.
    fn excess_grants(&self, ceiling: &Ceiling, asked: &Grants) -> Grants {
        let is_within = |allowed: &[String], folder: &String| {
            let real = real_path(&normalise(&self.root.join(folder)));
            allowed
                .iter()
                .any(|allowed| real.starts_with(self.place(allowed)))
        };
        let is_covered = |allowed: &[HttpRule], rule: &HttpRule| {
            allowed.iter().any(|allowed| rule_includes(allowed, rule))
        };
        let (most, destinations) = (&ceiling.allow, ceiling.destinations());
        let mut beyond = asked.clone();
        beyond
            .read
            .retain(|it| !is_within(&most.read, it) && !is_within(&most.write, it));
        beyond.write.retain(|it| !is_within(&most.write, it));
        beyond.http.retain(|it| !destinations.include(it));
        beyond
            .http_read
            .retain(|it| !is_covered(&most.http_read, it));
        beyond
            .http_probe
            .retain(|it| !is_covered(&most.http_probe, it) && !is_covered(&most.http_read, it));
        beyond.tcp.retain(|it| !most.tcp.contains(it));
        beyond
    }

    /// Returns everything in the setup that goes beyond the ceiling.
    fn excess(&self, ceiling: &Ceiling, setup: &DriverSetup, variables: &Variables) -> Vec<String> {
        let beyond = self.excess_grants(ceiling, &setup.grants);
        let mut excess: Vec<_> = beyond.lines().iter().map(|line| quoted(line)).collect();
        for (number, entry) in (1..).zip(&setup.credentials) {
            let entry = entry.to_revealed_json();
            if !ceiling
                .credentials
                .iter()
                .any(|allowed| is_same_entry(allowed, &entry, variables))
            {
                excess.push(format!(
                    "its credential {number}, which is not one that the policy spells out"
                ));
            }
        }
        let usual = DriverLimits::default();
        if setup.limits.memory_bytes
            > ceiling
                .memory_mib
                .map_or(usual.memory_bytes, |mib| mib.saturating_mul(1 << 20))
        {
            excess.push("more memory than `memoryMiB`".into());
        }
        if setup.limits.call_ms
            > ceiling
                .timeout_seconds
                .map_or(usual.call_ms, |seconds| seconds.saturating_mul(1000))
        {
            excess.push("more time than `timeoutSeconds`".into());
        }
        excess
    }

    /// Where a path in the policy leads. Links inside the project are the stack's, so they are not
    /// followed.
    fn place(&self, path: &str) -> PathBuf {
        let place = normalise(&self.root.join(path));
        if place.starts_with(&self.root) || Path::new(path).is_relative() {
            place
        } else {
            real_path(&place)
        }
    }

    fn require(&self, allowed: bool, what: impl FnOnce() -> String) -> Result<(), PolicyError> {
        if allowed {
            Ok(())
        } else {
            Err(PolicyError::Refused {
                file: self.file.clone(),
                what: what(),
            })
        }
    }
}

impl Ceiling {
    /// Loading has checked the entries. If one were bad all the same, nothing would be admitted.
    fn destinations(&self) -> Destinations {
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

/// Whole entries are compared, since a list of destinations would let one secret go to another's.
fn is_same_entry(allowed: &Json, entry: &Json, variables: &Variables) -> bool {
    match (allowed, entry) {
        (Json::Object(allowed), Json::Object(entry)) => {
            let same = |(key, allowed)| {
                entry
                    .get::<String>(key)
                    .is_some_and(|held| is_same_entry(allowed, held, variables))
            };
            allowed.len() == entry.len() && allowed.iter().all(same)
        }
        (Json::String(allowed), Json::String(entry)) => {
            expand(allowed, &**variables).as_ref() == Some(entry)
        }
        _ => allowed == entry,
    }
}

/// Fills in each `${NAME}`. Nothing if one is unset.
fn expand(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut pieces = text.split("${");
    let start = pieces.next()?.to_owned();
    pieces.try_fold(start, |done, piece| {
        let (name, rest) = piece.split_once('}')?;
        Some(done + &value_of(name)? + rest)
    })
}
