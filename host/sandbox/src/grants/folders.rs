//! Works out from `allow.read` and `allow.write` which folders a driver gets, and under what names.

use std::collections::BTreeSet;
use std::io;
use std::path::{Component, Path, PathBuf};

use caisson_model::setup::Grants;
use cap_std::fs::Dir;

use super::denial::Denial;
use crate::paths::{normalise, places, real_path};
use crate::text::quoted;

const PRIVATE_FOLDER: &str = ".caisson";

/// Places that grants must keep clear of.
pub(crate) struct Protected {
    /// No grant may cover these, since they hold secrets.
    private: BTreeSet<PathBuf>,
    /// No `write` grant may cover these. A driver that rewrote one could widen its own rights.
    inputs: BTreeSet<PathBuf>,
}

impl Protected {
    pub(crate) fn new(root: &Path) -> Self {
        let mut protected = Self {
            private: BTreeSet::new(),
            inputs: BTreeSet::new(),
        };
        protected.add_private(&root.join(PRIVATE_FOLDER));
        // It holds this process's environment and memory.
        protected.add_private("/proc".as_ref());
        protected
    }

    pub(crate) fn add_private(&mut self, path: &Path) {
        self.private.extend(places(path));
    }

    pub(crate) fn add_input(&mut self, path: &Path) {
        self.inputs.extend(places(path));
    }

    fn check(&self, folder: &Folder, root: &Path) -> Result<(), String> {
        let mut exposed = first_overlap(&self.private, folder, root);
        // Another stack's state is as private as this one's.
        if exposed.is_none()
            && (passes_private_folder(&folder.real) || folder.real.join(PRIVATE_FOLDER).exists())
        {
            exposed = Some(quoted(PRIVATE_FOLDER));
        }
        if let Some(place) = exposed {
            return Err(format!(
                "it would expose {place}; grant a folder beside that, such as `out`"
            ));
        }
        if folder.writable
            && let Some(place) = first_overlap(&self.inputs, folder, root)
        {
            return Err(format!(
                "the driver could rewrite {place}, which Caisson itself reads; grant another folder"
            ));
        }
        Ok(())
    }
}

/// Names, for a message, the first of the places that is inside the folder or holds it.
fn first_overlap(places: &BTreeSet<PathBuf>, folder: &Folder, root: &Path) -> Option<String> {
    for place in places {
        if place.starts_with(&folder.real) || folder.real.starts_with(place) {
            let shown = place.strip_prefix(root).unwrap_or(place);
            return Some(quoted(&shown.to_string_lossy()));
        }
    }
    None
}

/// Case is ignored, as some file systems ignore it.
fn passes_private_folder(path: &Path) -> bool {
    path.iter()
        .any(|name| name.eq_ignore_ascii_case(PRIVATE_FOLDER))
}

/// A folder that was granted.
#[derive(Debug, Clone)]
pub(crate) struct Folder {
    /// The driver knows the folder by this name, which is the grant's own text, normalised.
    pub(crate) name: PathBuf,
    /// This is the absolute path with no link followed. A driver's paths are matched against it.
    written: PathBuf,
    /// This is the path with every link followed. It is what is checked, and what is opened.
    real: PathBuf,
    pub(crate) writable: bool,
}

impl Folder {
    /// Returns `None` while the folder does not exist.
    pub(crate) fn open(&self) -> io::Result<Option<Dir>> {
        if real_path(&self.real) != self.real {
            return Err(io::Error::other(
                "it became a symbolic link after its grant was checked",
            ));
        }
        match Dir::open_ambient_dir(&self.real, cap_std::ambient_authority()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    pub(crate) fn exists(&self) -> bool {
        self.real.exists()
    }

    /// Returns whether this grant allows all that the other does. That is not so where the other's
    /// path passes a link, since a driver could not follow it out of this folder.
    fn includes(&self, other: &Self) -> bool {
        let Ok(rest) = other.written.strip_prefix(&self.written) else {
            return false;
        };
        self.real.join(rest) == other.real && (self.writable || !other.writable)
    }
}

#[derive(Default)]
pub(crate) struct Folders {
    root: PathBuf,
    granted: Vec<Folder>,
}

impl Folders {
    pub(crate) fn has_writable(&self) -> bool {
        self.granted.iter().any(|folder| folder.writable)
    }

    pub(crate) fn new(root: &Path, grants: &Grants, protected: &Protected) -> Result<Self, String> {
        let mut folders = Self {
            root: root.to_owned(),
            granted: Vec::new(),
        };
        for (writable, entries) in [(true, &grants.write), (false, &grants.read)] {
            for entry in entries {
                if let Err(why) = folders.grant(entry, writable, protected) {
                    let (entry, key) = (quoted(entry), grant_key(writable));
                    return Err(format!("cannot grant {entry} under `allow.{key}`: {why}"));
                }
            }
        }
        Ok(folders)
    }

    fn grant(&mut self, entry: &str, writable: bool, protected: &Protected) -> Result<(), String> {
        if entry.starts_with('~') || entry.contains(['*', '\0']) {
            return Err("a grant is one folder's plain path, with no `~` or `*`".into());
        }
        let written = normalise(&self.root.join(entry));
        let folder = Folder {
            name: normalise(entry.as_ref()),
            real: real_path(&written),
            written,
            writable,
        };
        protected.check(&folder, &self.root)?;
        if folder.real.exists() && !folder.real.is_dir() {
            return Err("it is not a folder; grant the folder that holds it".into());
        }
        for other in &self.granted {
            if are_confusable(&other.name, &folder.name) {
                let other = quoted(&other.name.to_string_lossy());
                return Err(format!(
                    "a driver could not tell it from {other}; make both absolute"
                ));
            }
        }
        if !self.granted.iter().any(|wider| wider.includes(&folder)) {
            self.granted.retain(|narrower| !folder.includes(narrower));
            self.granted.push(folder);
        }
        Ok(())
    }

    pub(crate) fn granted(&self) -> &[Folder] {
        &self.granted
    }

    /// Makes the folders granted for writing.
    pub(crate) fn make(&self) -> Result<(), String> {
        for folder in self.granted.iter().filter(|folder| folder.writable) {
            std::fs::create_dir_all(&folder.real).map_err(|error| {
                let name = quoted(&folder.name.to_string_lossy());
                format!("cannot make the folder {name}: {error}")
            })?;
        }
        Ok(())
    }

    /// Finds the innermost granted folder that holds a path. Returns its position, and the rest of
    /// the path.
    pub(crate) fn locate(&self, path: &Path, write: bool) -> Result<(usize, PathBuf), Denial> {
        let full = normalise(&self.root.join(path));
        let holders = self.granted.iter().enumerate();
        let holders =
            holders.filter_map(|(at, folder)| Some((at, full.strip_prefix(&folder.written).ok()?)));
        match holders.min_by_key(|(_, rest)| rest.as_os_str().len()) {
            Some((at, rest)) if self.granted[at].writable || !write => Ok((at, rest.to_owned())),
            _ => Err(self.ungranted(path, write)),
        }
    }

    /// Starts the denial of a read or write, which as yet has no reason.
    pub(crate) fn attempt(path: &Path, write: bool) -> Denial {
        let path = quoted(&path.to_string_lossy());
        Denial::of(format!("{} {path}", grant_key(write)))
    }

    /// Denies a path that no grant covers, and suggests a grant that would be accepted.
    pub(crate) fn ungranted(&self, path: &Path, write: bool) -> Denial {
        let (denial, key) = (Self::attempt(path, write), grant_key(write));
        let path = normalise(path);
        if passes_private_folder(&path) || self.holds_root(&path) {
            return denial.because("no grant may expose `.caisson`");
        }
        if let Some(parent) = path.parent()
            && !self.holds_root(parent)
        {
            return denial.allowed_by(key, parent.to_string_lossy());
        }

        // The parent cannot be granted. The path itself can, if it is a folder.
        if path.extension().is_none() && !self.root.join(&path).is_file() {
            return denial
                .because("only a folder can be granted here")
                .allowed_by(key, path.to_string_lossy());
        }
        let usable = self.granted.iter().find(|folder| folder.writable || !write);
        let folder = usable.map_or(Path::new("out"), |folder| &folder.name);
        let moved = folder.join(path.file_name().unwrap_or_default());
        let moved = quoted(&moved.to_string_lossy());
        let denial = denial.because(format!(
            "its folder holds `.caisson`, so use a path such as {moved}"
        ));
        if usable.is_some() {
            denial
        } else {
            denial.allowed_by(key, "out")
        }
    }

    fn holds_root(&self, folder: &Path) -> bool {
        self.root.starts_with(normalise(&self.root.join(folder)))
    }

    /// WASI drops the `/` from an absolute path, so this guesses which the driver meant.
    pub(crate) fn guess_intended_path(&self, path: &Path) -> PathBuf {
        let is_under = |base: &Path| match path.components().next() {
            Some(Component::Normal(first)) => base.join(first).exists(),
            _ => false,
        };
        if is_under("/".as_ref()) && !is_under(&self.root) {
            Path::new("/").join(path)
        } else {
            path.to_owned()
        }
    }
}

/// Returns whether WASI, which does not tell `a/b` from `/a/b`, would find one folder inside the
/// other.
fn are_confusable(a: &Path, b: &Path) -> bool {
    let rooted = |path| Path::new("/").join(path);
    a.is_absolute() != b.is_absolute()
        && (rooted(a).starts_with(rooted(b)) || rooted(b).starts_with(rooted(a)))
}

fn grant_key(write: bool) -> &'static str {
    if write { "write" } else { "read" }
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_generated_grant_reaches_the_state_and_no_path_leaves_its_grant() {
        let root = Path::new("/no-such-place/project");
        let mut rng = fastrand::Rng::with_seed(4);
        let pieces = [
            "out",
            "out",
            "a",
            "..",
            ".",
            "",
            ".caisson",
            "project",
            "no-such-place",
        ];
        let mut path = || {
            (0..rng.usize(1..5))
                .filter_map(|_| rng.choice(pieces))
                .collect::<Vec<_>>()
                .join("/")
        };
        let (protected, mut located) = (Protected::new(root), 0);
        for _ in 0..10_000 {
            let mut grants = Grants::default();
            grants.read.push(path());
            grants.write.push(path());
            let Ok(folders) = Folders::new(root, &grants, &protected) else {
                continue;
            };
            assert!(
                folders.locate(".caisson/key".as_ref(), false).is_err(),
                "{grants:?}"
            );
            let asked = path();
            if let Ok((at, rest)) = folders.locate(asked.as_ref(), true) {
                assert!(
                    rest.components()
                        .all(|step| matches!(step, Component::Normal(_))),
                    "{asked}"
                );
                let place = normalise(&root.join(&folders.granted[at].name).join(rest));
                assert_eq!(place, normalise(&root.join(&asked)));
                assert!(
                    place.starts_with(normalise(&root.join(&grants.write[0]))),
                    "{grants:?} {asked}"
                );
                located += 1;
            }
        }
        assert!(located > 100);
    }
}
