//! Chooses which of a folder's files are published.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use caisson_model::Diagnostic;
use ignore::WalkBuilder;

use super::LeftOut;
use super::secrets::{OPENING_BYTES, holds_private_key, is_state};
use crate::collector::Collector;
use crate::contents::Contents;
use crate::lock_file::LOCK_FILE;

const IGNORE_FILE: &str = ".caissonignore";
/// No rule in an ignore file brings these back.
const PRIVATE_NAMES: [&str; 3] = [caisson_state::FOLDER, ".git", ".terraform"];
const DATABASE_SUFFIXES: [&str; 4] = ["-wal", "-shm", "-journal", "-lease-"];
const LEFTOVER_ENDINGS: [&str; 4] = ["~", ".bak", ".orig", ".swp"];

struct Selection {
    top: PathBuf,
    /// Whatever is neither hidden nor ignored.
    visible: BTreeSet<PathBuf>,
    collector: Collector,
    links: Vec<String>,
    left_out: Vec<LeftOut>,
}

pub(super) fn select(folder: &Path) -> Result<(Contents, Vec<LeftOut>), Diagnostic> {
    let top = fs::canonicalize(folder).map_err(|error| Diagnostic::error(error.to_string()))?;
    let mut selection = Selection {
        visible: visible_paths(&top)?,
        top: top.clone(),
        collector: Collector::default(),
        links: Vec::new(),
        left_out: Vec::new(),
    };
    selection.add_folder(&top)?;

    // Links are followed among the chosen files alone, so none can bring in what was left out.
    let contents = selection.collector.finish().map_err(refusal)?;
    let mut left_out = selection.left_out;
    for path in selection.links {
        let mut files = contents.files.keys();
        if !files.any(|file| Path::new(file).starts_with(&path)) {
            let reason = "a link to nothing that is published";
            left_out.push(LeftOut { path, reason });
        }
    }
    for (path, bytes) in &contents.files {
        if holds_private_key(bytes) {
            return Err(refusal(format!("`{path}` holds a private key")));
        }
    }
    Ok((contents, left_out))
}

impl Selection {
    fn add_folder(&mut self, folder: &Path) -> Result<(), Diagnostic> {
        let mut paths = BTreeSet::new();
        for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, &error))? {
            paths.insert(entry.map_err(|error| unreadable(folder, &error))?.path());
        }
        for path in paths {
            self.add(&path)?;
        }
        Ok(())
    }

    fn add(&mut self, path: &Path) -> Result<(), Diagnostic> {
        let failed = |error| unreadable(path, &error);
        let name = path.strip_prefix(&self.top).unwrap_or(path);
        let shown = name.to_string_lossy().into_owned();
        let name = name.as_os_str().as_bytes();
        if let Some(reason) = self.reason_to_leave_out(path).map_err(failed)? {
            self.left_out.push(LeftOut {
                path: shown,
                reason,
            });
            return Ok(());
        }
        let metadata = fs::symlink_metadata(path).map_err(failed)?;
        if metadata.is_dir() {
            return self.add_folder(path);
        }
        let added = if metadata.is_symlink() {
            let target = fs::read_link(path).map_err(failed)?;
            self.links.push(shown);
            self.collector
                .add_symbolic_link(name, target.as_os_str().as_bytes())
        } else {
            let file = File::open(path).map_err(failed)?;
            self.collector.add_file(name, metadata.len(), file)
        };
        added.map_err(refusal)
    }

    fn reason_to_leave_out(&self, path: &Path) -> io::Result<Option<&'static str>> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let ends_with_any = |endings: &[&str]| endings.iter().any(|end| name.ends_with(end));
        let kind = fs::symlink_metadata(path)?.file_type();
        let reason = if PRIVATE_NAMES.contains(&name.to_lowercase().as_str()) {
            "never published"
        } else if !self.visible.contains(path) {
            if name.starts_with('.') {
                "hidden"
            } else {
                "ignored"
            }
        } else if kind.is_dir() || kind.is_symlink() {
            return Ok(None);
        } else if !kind.is_file() {
            "not a regular file"
        } else if name == LOCK_FILE {
            "only a root stack's lock file counts"
        } else if ends_with_any(&LEFTOVER_ENDINGS) {
            "a backup"
        } else if name.contains(".tfstate") || is_part_of_state(path)? {
            "a state or a saved plan"
        } else {
            return Ok(None);
        };
        Ok(Some(reason))
    }
}

/// Only the ignore files of the folder and of its repository count. The user's global ones would
/// make the same content give different packages on different machines.
fn visible_paths(top: &Path) -> Result<BTreeSet<PathBuf>, Diagnostic> {
    let is_in_repository = top.ancestors().any(|folder| folder.join(".git").exists());
    let walk = WalkBuilder::new(top)
        .standard_filters(false)
        .hidden(true)
        .git_ignore(true)
        .parents(is_in_repository)
        .require_git(is_in_repository)
        .add_custom_ignore_filename(IGNORE_FILE)
        .build();
    let mut paths = BTreeSet::new();
    for entry in walk {
        let entry = entry.map_err(|error| Diagnostic::error(error.to_string()))?;
        // Going on without a rule would publish what it was meant to keep back.
        if let Some(error) = entry.error() {
            return Err(Diagnostic::error(error.to_string()).help("mend that ignore file"));
        }
        if entry.path().is_dir() && !entry.path_is_symlink() {
            check_ignore_files(entry.path())?;
        }
        paths.insert(entry.into_path());
    }
    Ok(paths)
}

/// The library passes over a file that it cannot decode, without a word.
fn check_ignore_files(folder: &Path) -> Result<(), Diagnostic> {
    for path in [folder.join(IGNORE_FILE), folder.join(".gitignore")] {
        let bytes = match fs::read(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(unreadable(&path, &error)),
        };
        if bytes.contains(&0) || str::from_utf8(&bytes).is_err() {
            let message = format!("{} is not UTF-8", path.display());
            return Err(Diagnostic::error(message).help("save the file as UTF-8"));
        }
    }
    Ok(())
}

/// A state's recent writes and its lease are in files beside the database.
fn is_part_of_state(path: &Path) -> io::Result<bool> {
    let text = path.to_string_lossy();
    for suffix in DATABASE_SUFFIXES {
        if let Some((database, _)) = text.rsplit_once(suffix)
            && Path::new(database).is_file()
            && is_state(&opening_of(Path::new(database))?)
        {
            return Ok(true);
        }
    }
    Ok(is_state(&opening_of(path)?))
}

fn opening_of(path: &Path) -> io::Result<Vec<u8>> {
    let mut opening = Vec::new();
    let mut start = File::open(path)?.take(OPENING_BYTES as u64);
    start.read_to_end(&mut opening)?;
    Ok(opening)
}

fn refusal(reason: String) -> Diagnostic {
    Diagnostic::error(reason).help(format!(
        "remove what does not belong, or list it in `{IGNORE_FILE}`"
    ))
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {}: {error}", path.display()))
}
