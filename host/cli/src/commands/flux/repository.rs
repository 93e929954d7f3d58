//! Reading a repository for the `kustomize` component, which gets no file from outside it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::rendering::File;
use caisson_model::rendering::manifests::Unreadable;
use caisson_model::values::{Decryption, Obstacle, ObstacleKind};
use caisson_runtime::Runtime;
use walkdir::{DirEntry, WalkDir};

use super::remotes;
use crate::failure::Failure;

const MOST_FILES: usize = 1_000_000;
/// The files that a build is likely to need are sent unasked, up to this size in all.
const UNASKED_BYTES: u64 = 64 << 20;

pub(super) struct Repository<'a> {
    root: PathBuf,
    /// The root as messages spell it.
    shown_root: PathBuf,
    sizes: BTreeMap<String, u64>,
    pub(super) remotes: Vec<String>,
    pub(super) files: Vec<File>,
    pub(super) unreadable: BTreeMap<String, Unreadable>,
    obstacles: BTreeMap<String, Obstacle>,
    decrypt: Box<Decrypt<'a>>,
}

type Decrypt<'a> = dyn Fn(&Arc<SourceFile>) -> Option<Decryption> + 'a;

impl<'a> Repository<'a> {
    pub(super) fn open(root: PathBuf, runtime: &'a Runtime) -> Result<Self, Failure> {
        let current = std::env::current_dir()?.canonicalize()?;
        let decrypter = runtime.decrypter();
        let mut repository = Self {
            shown_root: seen_from(&current, &root),
            sizes: list(&root)?,
            remotes: remotes::of(&root),
            root,
            files: Vec::new(),
            unreadable: BTreeMap::new(),
            obstacles: BTreeMap::new(),
            decrypt: Box::new(move |file| decrypter.decrypt(file)),
        };
        for path in repository.likely_files() {
            repository.load(&path);
        }
        Ok(repository)
    }

    pub(super) fn listing(&self) -> Vec<String> {
        self.sizes.keys().cloned().collect()
    }

    pub(super) fn shown(&self, path: &str) -> String {
        self.shown_root.join(path).display().to_string()
    }

    /// Returns the YAML files, and then the others that lie near a kustomization.
    fn likely_files(&self) -> Vec<String> {
        let (mut likely, mut others, mut kustomized) = (Vec::new(), Vec::new(), BTreeSet::new());
        for path in self.sizes.keys() {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            if matches!(
                name,
                "kustomization.yaml" | "kustomization.yml" | "Kustomization"
            ) {
                kustomized.insert(folder);
            }
            if name.ends_with(".yaml") || name.ends_with(".yml") || name == ".sourceignore" {
                likely.push(path.clone());
            } else {
                others.push(path);
            }
        }
        for path in others {
            if path
                .match_indices('/')
                .any(|(at, _)| kustomized.contains(&path[..at]))
            {
                likely.push(path.clone());
            }
        }
        let mut total = 0;
        likely.retain(|path| {
            let fits = total + self.sizes[path] <= UNASKED_BYTES;
            total += if fits { self.sizes[path] } else { 0 };
            fits
        });
        likely
    }

    pub(super) fn load(&mut self, path: &str) {
        match self.read(path) {
            Ok(bytes) => {
                self.add_companion(path, &bytes);
                self.files.push(File {
                    path: path.to_owned(),
                    bytes: bytes.into(),
                });
            }
            Err(reason) => drop(self.unreadable.insert(path.to_owned(), reason)),
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, Unreadable> {
        if !self.sizes.contains_key(path) {
            return Err(Unreadable::NoFile);
        }
        let real = self.root.join(path).canonicalize();
        let real = real.map_err(|error| Unreadable::Refused(error.to_string()))?;
        if !real.starts_with(&self.root) {
            return Err(Unreadable::Refused(
                "it is a link that leads out of the repository".to_owned(),
            ));
        }
        read_file(&real).map_err(Unreadable::Refused)
    }

    fn add_companion(&mut self, path: &str, bytes: &[u8]) {
        let Ok(text) = caisson_model::text::decode(bytes.to_vec()) else {
            return;
        };
        let name = self.shown(path);
        let Some(decryption) = (self.decrypt)(&Arc::new(SourceFile { name, text })) else {
            return;
        };
        let companion = decryption.companion(path);
        self.files.push(File {
            path: companion.name,
            bytes: companion.text.into_bytes().into(),
        });
        self.obstacles.extend(
            decryption
                .obstacle
                .map(|obstacle| (path.to_owned(), obstacle)),
        );
    }

    /// Returns the obstacles that deserve a warning. Having no key at all is usual, and the
    /// component refuses a file that was altered.
    pub(super) fn obstacles_in(&self, files: &[String]) -> Vec<Obstacle> {
        let obstacles = files.iter().filter_map(|file| self.obstacles.get(file));
        obstacles
            .filter(|obstacle| {
                matches!(
                    obstacle.kind,
                    ObstacleKind::WrongKey | ObstacleKind::Unavailable
                )
            })
            .cloned()
            .collect()
    }
}

/// Returns the size of each file. A link to a folder is followed if it stays in the repository, and
/// was not itself reached through a link.
fn list(root: &Path) -> Result<BTreeMap<String, u64>, Failure> {
    let is_entered = |entry: &DirEntry| {
        if !entry.path_is_symlink() || !entry.file_type().is_dir() {
            return entry.file_name() != ".git";
        }
        let parent = entry.path().parent().unwrap_or(root);
        parent.canonicalize().is_ok_and(|real| real == parent)
            && entry
                .path()
                .canonicalize()
                .is_ok_and(|real| real.starts_with(root))
    };
    let mut sizes = BTreeMap::new();
    for entry in WalkDir::new(root)
        .follow_links(true)
        .into_iter()
        .filter_entry(is_entered)
    {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that leads nowhere, or in a circle, is no file.
            Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
            Err(error) => return Err(error.into()),
        };
        if entry.file_type().is_file()
            && let Ok(path) = entry.path().strip_prefix(root)
        {
            sizes.insert(with_slashes(path), entry.metadata()?.len());
        }
        if sizes.len() > MOST_FILES {
            let failure = Failure::new(format!(
                "{} has more than {MOST_FILES} files",
                root.display()
            ));
            return Err(failure.help("if that is not the repository's root, pass `--root`"));
        }
    }
    Ok(sizes)
}

pub(super) fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| {
            file.take(INPUT_FILE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        })
        .map_err(|error| error.to_string())?;
    if bytes.len() > INPUT_FILE_BYTES {
        return Err(format!(
            "it is larger than the limit of {} MiB",
            INPUT_FILE_BYTES >> 20
        ));
    }
    Ok(bytes)
}

pub(super) fn with_slashes(path: &Path) -> String {
    path.display().to_string().replace(MAIN_SEPARATOR, "/")
}

/// Returns a path to the target that starts at the folder, if one of them is inside the other.
fn seen_from(folder: &Path, target: &Path) -> PathBuf {
    if let Ok(down) = target.strip_prefix(folder) {
        return down.to_owned();
    }
    match folder.strip_prefix(target) {
        Ok(up) => up.components().map(|_| "..").collect(),
        Err(_) => target.to_owned(),
    }
}
