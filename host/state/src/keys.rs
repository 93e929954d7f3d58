//! Where keys come from: `CAISSON_KEY`, or else the files in Caisson's folder.

use std::path::Path;
use std::{fs, io};

use zeroize::Zeroizing;

use crate::constants::{FOLDER, KEY_VARIABLE};
use crate::error::{Error, Result};
use crate::files::{self, FolderLock};
use crate::seal::{self, Key};

const CURRENT: &str = "key";
/// Other environments, exports and backups may still be sealed with a key that one state has left.
const RETIRED: &str = "key.old";

/// The keys at hand, the current one first.
#[derive(Clone)]
pub(crate) struct Keyring {
    keys: Vec<Key>,
    origin: String,
}

impl Keyring {
    pub(crate) fn empty() -> Self {
        Self {
            keys: Vec::new(),
            origin: KEY_VARIABLE.into(),
        }
    }

    pub(crate) fn from_variable(text: &str) -> Result<Self> {
        Ok(Self {
            keys: parse(text, KEY_VARIABLE)?,
            ..Self::empty()
        })
    }

    pub(crate) fn from_folder(folder: &Path) -> Result<Self> {
        let mut keys = read(folder, CURRENT)?;
        keys.extend(read(folder, RETIRED)?);
        Ok(Self {
            keys,
            origin: format!("{FOLDER}/{CURRENT}"),
        })
    }

    /// Generates the folder's key, unless another process just did.
    pub(crate) fn generate(folder: &Path) -> Result<Self> {
        let lock = lock(folder)?;
        if read(folder, CURRENT)?.is_empty() {
            write(&lock, folder, CURRENT, &[Key::generate()])?;
        }
        Self::from_folder(folder)
    }

    /// Retires the folder's keys before it writes a new one, so that a kill loses none.
    pub(crate) fn rotate(folder: &Path) -> Result<Self> {
        let lock = lock(folder)?;
        write(&lock, folder, RETIRED, &Self::from_folder(folder)?.keys)?;
        write(&lock, folder, CURRENT, &[Key::generate()])?;
        Self::from_folder(folder)
    }

    pub(crate) fn extend(&mut self, other: Self) {
        if self.keys.is_empty() {
            self.origin = other.origin;
        }
        self.keys.extend(other.keys);
    }

    pub(crate) fn current(&self) -> Option<&Key> {
        self.keys.first()
    }

    pub(crate) fn has_retired(&self) -> bool {
        self.keys.len() > 1
    }

    pub(crate) fn find(&self, id: &str, place: &str) -> Result<&Key> {
        self.keys.iter().find(|key| key.id() == id).ok_or_else(|| {
            let (place, id) = (place.to_owned(), id.to_owned());
            match self.current() {
                None => Error::MissingKey { place, id },
                Some(held) => Error::WrongKey {
                    place,
                    id,
                    origin: self.origin.clone(),
                    held: held.id(),
                },
            }
        })
    }

    pub(crate) fn open(
        &self,
        context: &str,
        sealed: &[u8],
        place: &str,
    ) -> Result<Zeroizing<Vec<u8>>> {
        let damaged = || Error::damaged(place, "sealed data fails its integrity check");
        let key = self.find(&seal::sealed_by(sealed).ok_or_else(damaged)?, place)?;
        key.open(context, sealed).ok_or_else(damaged)
    }
}

fn parse(text: &str, origin: &str) -> Result<Vec<Key>> {
    let words = text
        .split(|c: char| c == ',' || c == '\u{feff}' || c.is_whitespace())
        .filter(|word| !word.is_empty());
    let keys: Option<Vec<_>> = words.map(Key::parse).collect();
    keys.filter(|keys| !keys.is_empty())
        .ok_or_else(|| Error::InvalidKey {
            origin: origin.to_owned(),
        })
}

fn read(folder: &Path, name: &str) -> Result<Vec<Key>> {
    let origin = format!("{FOLDER}/{name}");
    match fs::read(folder.join(name)).map(Zeroizing::new) {
        Ok(bytes) => parse(&String::from_utf8_lossy(&bytes), &origin),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(Error::unavailable("read", origin, error)),
    }
}

fn lock(folder: &Path) -> Result<FolderLock> {
    let lock = files::make_own_folder(folder).and_then(|()| FolderLock::wait_for(folder));
    lock.map_err(|error| Error::unavailable("write", folder.display(), error))
}

fn write(lock: &FolderLock, folder: &Path, name: &str, keys: &[Key]) -> Result<()> {
    let mut text = Zeroizing::new(String::new());
    for key in keys {
        text.push_str(&key.to_line());
    }
    lock.write(&folder.join(name), text.as_bytes())
        .map_err(|error| Error::unavailable("write", format!("{FOLDER}/{name}"), error))
}
