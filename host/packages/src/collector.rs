//! Gathers a package's entries, and refuses one that leaves its folder or passes a limit.

use std::collections::BTreeMap;
use std::io::Read;
use std::rc::Rc;

use caisson_model::limits::{PACKAGE_BYTES, PACKAGE_FILES};

use crate::contents::{Contents, below, join};

const LONGEST_PATH: usize = 1024;
/// As in Linux, a longer chain of links counts as a loop.
const LONGEST_CHAIN: usize = 40;

/// Each error is a reason that names the entry or the limit.
#[derive(Default)]
pub(crate) struct Collector {
    files: BTreeMap<String, Rc<[u8]>>,
    /// The target of each symbolic link, as it was written.
    links: BTreeMap<String, String>,
    allowance: Allowance,
}

/// Counts what has been used of the limits. A link counts as the copy that it becomes.
#[derive(Default)]
pub(crate) struct Allowance {
    files: usize,
    bytes: u64,
    /// Links to folders of links can multiply without ever reaching a file.
    links_followed: usize,
}

impl Allowance {
    pub(crate) fn take_file(&mut self, size: u64) -> Result<(), String> {
        self.files += 1;
        self.bytes = self.bytes.saturating_add(size);
        if self.files > PACKAGE_FILES {
            return Err(too_many_files());
        }
        if self.bytes > PACKAGE_BYTES as u64 {
            return Err(too_large());
        }
        Ok(())
    }

    fn take_link(&mut self) -> Result<(), String> {
        self.links_followed += 1;
        if self.links_followed > PACKAGE_FILES {
            return Err(too_many_files());
        }
        Ok(())
    }
}

impl Collector {
    /// Reads `size` bytes, unless that would pass the limit. As in tar, a later entry replaces an
    /// earlier one of the same name.
    pub(crate) fn add_file(
        &mut self,
        name: &[u8],
        size: u64,
        content: impl Read,
    ) -> Result<(), String> {
        let path = checked_path(name)?;
        self.allowance.take_file(size)?;
        let mut bytes = Vec::new();
        let read = content.take(size).read_to_end(&mut bytes);
        if read.map_err(|error| format!("cannot read `{path}`: {error}"))? as u64 != size {
            return Err(format!("`{path}` is cut short"));
        }
        self.links.remove(&path);
        self.files.insert(path, bytes.into());
        Ok(())
    }

    pub(crate) fn add_symbolic_link(&mut self, name: &[u8], target: &[u8]) -> Result<(), String> {
        let path = checked_path(name)?;
        if self.links.len() == PACKAGE_FILES {
            return Err(too_many_files());
        }
        let target = text_of(target)?;
        self.files.remove(&path);
        self.links.insert(path, target.to_owned());
        Ok(())
    }

    /// `target` is the name of an earlier entry.
    pub(crate) fn add_hard_link(&mut self, name: &[u8], target: &[u8]) -> Result<(), String> {
        let path = checked_path(name)?;
        let original = checked_path(target).ok();
        let Some(bytes) = original.and_then(|original| self.files.get(&original).cloned()) else {
            return Err(format!(
                "the hard link `{path}` leads to `{}`, which is outside the package's files",
                String::from_utf8_lossy(target)
            ));
        };
        self.allowance.take_file(bytes.len() as u64)?;
        self.links.remove(&path);
        self.files.insert(path, bytes);
        Ok(())
    }

    /// If one folder holds everything, as in an archive from a forge, makes that folder the top.
    pub(crate) fn enter_only_folder(&mut self) {
        // The tar of macOS puts a folder's attributes in a file `._NAME` beside it.
        let paths = self.files.keys().chain(self.links.keys());
        let mut paths = paths.filter(|path| !path.starts_with("._"));
        let Some((folder, _)) = paths.next().and_then(|path| path.split_once('/')) else {
            return;
        };
        let folder = folder.to_owned();
        if paths.all(|path| path.split_once('/').is_some_and(|(top, _)| top == folder)) {
            self.files = moved_up(&self.files, &folder);
            self.links = moved_up(&self.links, &folder);
        }
    }

    /// Puts a copy in the place of each link. A link that leads to nothing is dropped.
    pub(crate) fn finish(mut self) -> Result<Contents, String> {
        for path in self.files.keys().chain(self.links.keys()) {
            // On a disk, an entry below a link would be written to wherever the link leads.
            if !below(&self.files, path).is_empty() || !below(&self.links, path).is_empty() {
                return Err(format!(
                    "`{path}` is a link or a file, and has entries below it"
                ));
            }
        }
        let mut copier = Copier {
            files: &self.files,
            links: &self.links,
            allowance: &mut self.allowance,
            copies: BTreeMap::new(),
            open_folders: Vec::new(),
        };
        for link in self.links.keys() {
            copier.copy_link(link, link)?;
        }
        let mut files = copier.copies;
        files.append(&mut self.files);
        Ok(Contents { files })
    }
}

struct Copier<'a> {
    files: &'a BTreeMap<String, Rc<[u8]>>,
    links: &'a BTreeMap<String, String>,
    allowance: &'a mut Allowance,
    copies: BTreeMap<String, Rc<[u8]>>,
    /// The folders that are being copied, outermost first.
    open_folders: Vec<String>,
}

impl Copier<'_> {
    fn copy_link(&mut self, link: &str, destination: &str) -> Result<(), String> {
        check_length(destination)?;
        let Some(original) = self.resolve(link)? else {
            return Ok(());
        };
        if let Some(bytes) = self.files.get(&original) {
            return self.copy_file(bytes, destination.to_owned());
        }
        // A link to a folder above it would be copied without end.
        if link.starts_with(&join(&original, "")) || self.open_folders.contains(&original) {
            return Ok(());
        }
        for (rest, bytes) in below(self.files, &original) {
            self.copy_file(bytes, join(destination, rest))?;
        }
        self.open_folders.push(original.clone());
        for (rest, _) in below(self.links, &original) {
            self.copy_link(&join(&original, rest), &join(destination, rest))?;
        }
        self.open_folders.pop();
        Ok(())
    }

    fn copy_file(&mut self, bytes: &Rc<[u8]>, destination: String) -> Result<(), String> {
        check_length(&destination)?;
        self.allowance.take_file(bytes.len() as u64)?;
        self.copies.insert(destination, bytes.clone());
        Ok(())
    }

    /// Follows a link step by step, as a file system would. Returns `None` for a loop.
    fn resolve(&mut self, link: &str) -> Result<Option<String>, String> {
        let leaves = || {
            let target = &self.links[link];
            format!("the link `{link}` leads to `{target}`, which is outside the package's folder")
        };
        let mut steps_left: Vec<&str> = link.rsplit('/').collect();
        let mut place = String::new();
        let mut chain = 0;
        while let Some(step) = steps_left.pop() {
            match step {
                "" | "." => {}
                ".." if place.is_empty() => return Err(leaves()),
                ".." => place.truncate(place.rfind('/').unwrap_or(0)),
                name => {
                    let next = join(&place, name);
                    let Some(target) = self.links.get(&next) else {
                        check_length(&next)?;
                        place = next;
                        continue;
                    };
                    if target.starts_with('/') {
                        return Err(leaves());
                    }
                    self.allowance.take_link()?;
                    chain += 1;
                    if chain > LONGEST_CHAIN {
                        return Ok(None);
                    }
                    steps_left.extend(target.rsplit('/'));
                }
            }
        }
        Ok(Some(place))
    }
}

/// Returns an entry's path in its shortest spelling.
pub(crate) fn checked_path(name: &[u8]) -> Result<String, String> {
    let name = text_of(name)?;
    if name.starts_with('/') || name.split('/').any(|step| step == "..") {
        return Err(format!(
            "the entry `{name}` is outside the package's folder"
        ));
    }
    let steps = name.split('/').filter(|step| !matches!(*step, "" | "."));
    Ok(steps.collect::<Vec<_>>().join("/"))
}

fn text_of(name: &[u8]) -> Result<&str, String> {
    let shown = String::from_utf8_lossy(name);
    check_length(&shown)?;
    match str::from_utf8(name) {
        // The digest's listing has one line for each file.
        Ok(text) if !text.contains(['\n', '\0']) => Ok(text),
        _ => Err(format!("the name {shown:?} is not one line of UTF-8")),
    }
}

fn check_length(path: &str) -> Result<(), String> {
    if path.len() <= LONGEST_PATH {
        return Ok(());
    }
    let start = &path[..path.floor_char_boundary(60)];
    Err(format!(
        "the path `{start}…` is longer than the limit of {LONGEST_PATH} bytes"
    ))
}

fn moved_up<T: Clone>(map: &BTreeMap<String, T>, folder: &str) -> BTreeMap<String, T> {
    let mut moved = BTreeMap::new();
    for (rest, value) in below(map, folder) {
        moved.insert(rest.to_owned(), value.clone());
    }
    moved
}

pub(crate) fn too_large() -> String {
    let mebibytes = PACKAGE_BYTES >> 20;
    format!("it unpacks to more than the limit of {mebibytes} MiB")
}

fn too_many_files() -> String {
    let (thousands, rest) = (PACKAGE_FILES / 1000, PACKAGE_FILES % 1000);
    format!("it holds more than the limit of {thousands},{rest:03} files")
}
