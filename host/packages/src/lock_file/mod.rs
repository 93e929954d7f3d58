//! Reads and writes `caisson.lock`.
//!
//! It maps each source to its [`Pin`]. The entries are sorted and stand apart, and no line depends
//! on another entry, so that git can merge most changes.

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use caisson_engine::{InputError, Inputs};
use caisson_model::text::decode;
use caisson_model::{Diagnostic, SourceFile, Span};
use caisson_syntax::{Entry, Node};

use crate::pin::{ChartPin, Pin, is_commit_id, is_digest};

/// The name of the lock file, which is in the root stack's folder.
pub const LOCK_FILE: &str = "caisson.lock";
const VERSION: u32 = 1;
const HEADING: &str = "# `caisson get` writes this file. Commit it.";
const RESTORE: &str = "restore the file, or delete it and run `caisson get` to pin everything anew";
const RESTORE_ENTRY: &str = "restore the entry, or delete it and run `caisson get`";
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct LockFile {
    /// The pin of each module's or chart's package, by the package's name.
    pub modules: BTreeMap<String, Pin>,
}

impl LockFile {
    /// A file that is missing pins nothing.
    pub(crate) fn read(inputs: &dyn Inputs) -> Result<Self, Diagnostic> {
        match inputs.read(LOCK_FILE, None) {
            Ok(bytes) => Self::parse(bytes),
            Err(InputError::NotFound) => Ok(Self::default()),
            Err(error) => Err(unreadable(error)),
        }
    }

    /// Replaces the file in one step.
    pub(crate) fn write(&self, folder: &Path) -> io::Result<()> {
        // The user's umask applies, as for any file that is meant to be shared.
        let mut draft = tempfile::Builder::new()
            .prefix(".caisson.lock.")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        draft.write_all(self.text().as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(folder.join(LOCK_FILE))?;
        Ok(())
    }

    fn text(&self) -> String {
        let mut text = format!("{HEADING}\nversion: {VERSION}\nmodules:\n");
        for (name, pin) in &self.modules {
            // A source holds no quote, backslash or control character.
            text += &format!("\n  \"{name}\":\n");
            let mut location = name;
            if let Some(ChartPin { version, url }) = &pin.chart {
                text += &format!("    version: \"{version}\"\n    url: \"{url}\"\n");
                location = url;
            }
            if let (Some(key), Some(revision)) = (revision_key(location), &pin.revision) {
                text += &format!("    {key}: \"{revision}\"\n");
            }
            text += &format!("    digest: \"{}\"\n", pin.digest);
        }
        text
    }

    fn parse(bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        let file = Arc::new(SourceFile {
            name: LOCK_FILE.to_owned(),
            text: decode(bytes).map_err(unreadable)?,
        });
        refuse_conflict(&file)?;
        let parsed = caisson_syntax::parse(&file);
        let root = parsed.root?;
        if let Some(error) = parsed.diagnostics.into_iter().find(Diagnostic::is_error) {
            return Err(error);
        }
        let mut lock_file = Self::default();
        if root.is_null() {
            return Ok(lock_file);
        }
        check_version(&root)?;
        check_keys(&root, &["version", "modules"])?;
        if let Some(section) = root.get("modules") {
            for entry in entries_of(section)? {
                let name = entry.name().to_owned();
                lock_file.modules.insert(name, read_pin(entry)?);
            }
        }
        Ok(lock_file)
    }
}

/// Returns the key under which a package of this name has its revision, if it has one.
pub(crate) fn revision_key(package: &str) -> Option<&'static str> {
    if package.starts_with("git::") {
        Some("commit")
    } else if package.starts_with("oci://") {
        Some("manifest")
    } else {
        None
    }
}

fn refuse_conflict(file: &Arc<SourceFile>) -> Result<(), Diagnostic> {
    let mut start = 0;
    for line in file.text.split_inclusive('\n') {
        if CONFLICT_MARKERS.iter().any(|mark| line.starts_with(mark)) {
            let span = Span {
                file: file.clone(),
                range: start..start + line.trim_end().len() as u32,
            };
            let message = format!("`{LOCK_FILE}` has a merge conflict that is not resolved");
            return Err(Diagnostic::error(message).at(span).help(
                "remove the markers, keep one entry for each source, and then run `caisson get`",
            ));
        }
        start += line.len() as u32;
    }
    Ok(())
}

fn check_version(root: &Node) -> Result<(), Diagnostic> {
    let Some(node) = root.get("version") else {
        return Err(mistake(root, "the lock file has no `version`"));
    };
    match node.text().and_then(|text| text.parse::<u32>().ok()) {
        Some(VERSION) => Ok(()),
        Some(version) if version > VERSION => {
            let message =
                format!("the lock file has version {version}, and this release reads {VERSION}");
            Err(mistake(node, message).help("upgrade Caisson"))
        }
        _ => Err(mistake(node, format!("`version` must be {VERSION}"))),
    }
}

fn read_pin(entry: &Entry) -> Result<Pin, Diagnostic> {
    let mut known = vec!["digest"];
    let mut chart = None;
    if entry.name().starts_with("chart::") {
        known.extend(["version", "url"]);
        chart = Some(ChartPin {
            version: read_text(entry, "version")?.1.to_owned(),
            url: read_text(entry, "url")?.1.to_owned(),
        });
    }
    let revision_key = revision_key(chart.as_ref().map_or(entry.name(), |chart| &chart.url));
    known.extend(revision_key);
    check_keys(&entry.value, &known)?;
    let revision = match revision_key {
        Some(key) => Some(read_hash(entry, key)?),
        None => None,
    };
    Ok(Pin {
        revision,
        digest: read_hash(entry, "digest")?,
        chart,
    })
}

fn read_text<'a>(entry: &'a Entry, key: &str) -> Result<(&'a Node, &'a str), Diagnostic> {
    match entry.value.get(key) {
        Some(node) => Ok((node, node.text().unwrap_or_default())),
        None => Err(mistake(&entry.key, format!("this entry has no `{key}`")).help(RESTORE_ENTRY)),
    }
}

/// The check matters, because a revision ends up in a URL or among the arguments of `git`.
fn read_hash(entry: &Entry, key: &str) -> Result<String, Diagnostic> {
    let (node, text) = read_text(entry, key)?;
    let (is_valid, form) = if key == "commit" {
        (is_commit_id(text), "a commit's whole id")
    } else {
        (is_digest(text), "`sha256:` and 64 lower-case hex digits")
    };
    if !is_valid {
        return Err(mistake(node, format!("`{key}` must be {form}")).help(RESTORE_ENTRY));
    }
    Ok(text.to_owned())
}

/// An unknown key is refused, since `caisson get` would otherwise drop it without a word.
fn check_keys(map: &Node, known: &[&str]) -> Result<(), Diagnostic> {
    for entry in entries_of(map)? {
        let name = entry.name();
        if !known.contains(&name) {
            let error = mistake(&entry.key, format!("unknown key `{name}` in the lock file"));
            return Err(error.suggest(name, known.iter().copied()));
        }
    }
    Ok(())
}

fn entries_of(node: &Node) -> Result<&[Entry], Diagnostic> {
    match node.entries() {
        Some(entries) => Ok(entries),
        None if node.is_null() => Ok(&[]),
        None => Err(mistake(node, "a map belongs here")),
    }
}

fn mistake(node: &Node, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(node.span()).help(RESTORE)
}

fn unreadable(reason: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("cannot read `{LOCK_FILE}`: {reason}"))
}
