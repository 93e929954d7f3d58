//! One stack's state in one store: reading it, and its keys.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use caisson_formats::v1::transfer::ENTRY as TRANSFER_ENTRY;
use caisson_model::Fingerprinter;
use caisson_model::records::Snapshot;

use crate::backend::{Backend, Head, LeaseLoss, StackKey};
use crate::constants::{FOLDER, KEY_VARIABLE, STATE_PLACE_START};
use crate::entry::Decoder;
use crate::error::{Error, Result};
use crate::export::{self, ExportedState};
use crate::files;
use crate::history::{self, Run};
use crate::keys::Keyring;
use crate::location::Location;
use crate::seal::Key;
use crate::stored_history::decode_run;
use crate::transfer::{Transfer, refuse_during};

const PLAN_CONTEXT: &str = "saved plan";

/// Says which state to open.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The root stack's folder, where `.caisson/` is and relative paths start.
    pub root: PathBuf,
    pub name: String,
    pub environment: Option<String>,
    /// A SQLite file's path, or a `postgres://` or `s3://` URL. The default is
    /// `.caisson/state.db`.
    pub location: Option<String>,
    /// This is spelt like `CAISSON_KEY`, which is its default.
    pub key: Option<String>,
    /// A store in S3 finds its login through these variables. The default is this process's own.
    pub aws_variables: Option<BTreeMap<String, String>>,
}

impl Options {
    pub fn new(root: impl Into<PathBuf>, name: impl Into<String>) -> Self {
        let key = env::var_os(KEY_VARIABLE).map(|key| key.to_string_lossy().into_owned());
        Self {
            root: root.into(),
            name: name.into(),
            environment: None,
            location: None,
            key,
            aws_variables: None,
        }
    }
}

/// Names a state. It holds no lock, and displays as its location with no password.
#[derive(Clone)]
pub struct Store {
    pub(crate) root: PathBuf,
    pub(crate) stack: StackKey,
    pub(crate) location: Location,
    given_keys: Option<Keyring>,
    pub(crate) aws_variables: Option<BTreeMap<String, String>>,
}

impl Store {
    /// Checks the options, and touches nothing.
    pub fn open(options: Options) -> Result<Self> {
        let root = fs::canonicalize(&options.root).unwrap_or(options.root);
        Ok(Self {
            stack: StackKey::new(&options.name, options.environment.as_deref()),
            location: Location::parse(options.location.as_deref(), &root, &options.aws_variables)?,
            given_keys: match options.key.as_deref() {
                None | Some("") => None,
                Some(key) => Some(Keyring::from_variable(key)?),
            },
            aws_variables: options.aws_variables,
            root,
        })
    }

    pub fn name(&self) -> &str {
        &self.stack.name
    }

    pub fn environment(&self) -> Option<&str> {
        match self.stack.environment.as_str() {
            "" => None,
            name => Some(name),
        }
    }

    /// Names the stack, its environment and its store, for a message that may be read elsewhere.
    pub fn full_name(&self) -> String {
        match self.file() {
            Some(file) => format!("stack {} in {}", self.stack, file.display()),
            None => format!("stack {} in {self}", self.stack),
        }
    }

    /// Returns the SQLite file, which no grant or stack input may expose.
    pub fn file(&self) -> Option<&Path> {
        self.location.file()
    }

    /// Returns whether a lease outlives a process that does not release it, until it expires.
    pub fn lease_expires(&self) -> bool {
        self.is_in_bucket()
    }

    #[doc(hidden)]
    pub fn is_in_bucket(&self) -> bool {
        matches!(self.location, Location::S3(_))
    }

    /// Returns one consistent view of the state. It waits for no writer and creates nothing.
    /// Before the first commit it is `Snapshot::default()`.
    ///
    /// It fails with [`Error::UnfinishedTransfer`] while records are moving to or from this stack.
    pub fn read_state(&self) -> Result<Snapshot> {
        let (snapshot, transfer) = self.read_state_with_transfer()?;
        refuse_during(transfer)?;
        Ok(snapshot)
    }

    /// Reads the state even during a move between stacks. If there is one, the other stack may have
    /// the same records, so they are only to be shown.
    pub fn read_state_with_transfer(&self) -> Result<(Snapshot, Option<Transfer>)> {
        let Some(mut backend) = self.reader()? else {
            return Ok((Snapshot::default(), None));
        };
        let (_, snapshot, transfer) = self.load(backend.as_mut())?;
        self.refuse_if_renamed(backend.as_mut(), &snapshot)?;
        Ok((snapshot, transfer))
    }

    /// Returns the latest runs, newest first.
    pub fn history(&self, limit: u32) -> Result<Vec<Run>> {
        match self.reader()? {
            Some(mut backend) => self.runs(backend.as_mut(), limit),
            None => Ok(Vec::new()),
        }
    }

    /// Returns a fingerprinter that is keyed by the current key. While there is no key, each call
    /// makes one up and keeps it nowhere. So call [`Store::ensure_key`] first if the fingerprints
    /// will be saved.
    pub fn fingerprinter(&self) -> Result<Fingerprinter> {
        match self.keys()?.current() {
            Some(key) => Ok(key.fingerprinter()),
            None => Ok(Key::generate().fingerprinter()),
        }
    }

    /// Returns the current key's id, after generating `.caisson/key` if a new SQLite state needs
    /// it.
    pub fn ensure_key(&self) -> Result<String> {
        self.persistent_key().map(|key| key.id())
    }

    /// Seals a saved plan, with the key of [`Store::ensure_key`].
    pub fn seal(&self, plan: &[u8]) -> Result<Vec<u8>> {
        Ok(self.persistent_key()?.seal(PLAN_CONTEXT, plan))
    }

    pub fn unseal(&self, sealed: &[u8]) -> Result<Vec<u8>> {
        let mut plan = self.keys()?.open(PLAN_CONTEXT, sealed, "the saved plan")?;
        Ok(std::mem::take(&mut *plan))
    }

    /// Returns the state as JSON, with its secrets sealed by the current key.
    pub fn export(&self) -> Result<Vec<u8>> {
        let snapshot = self.read_state()?;
        let keys = self.keys()?;
        match keys.current() {
            Some(key) if snapshot.serial > 0 => Ok(export::write(&self.stack, &snapshot, key)),
            _ => Err(self.holds_no_state()),
        }
    }

    /// Reads and unseals what [`Store::export`] wrote.
    ///
    /// It also tries `.caisson/key`, so that state can move to a store with another key.
    pub fn open_export(&self, json: &[u8]) -> Result<ExportedState> {
        let mut keys = self.given_keys.clone().unwrap_or_else(Keyring::empty);
        keys.extend(Keyring::from_folder(&self.folder())?);
        export::read(json, &keys)
    }

    /// Refuses an export that was made under another name or environment.
    ///
    /// Call this before importing, unless the user means to take over that stack's objects. Two
    /// stacks that record the same objects would each change and delete the other's.
    pub fn require_same_stack(&self, export: &ExportedState) -> Result<()> {
        let environment = export.environment.as_deref();
        if export.name == self.name() && environment == self.environment() {
            return Ok(());
        }
        let stack = StackKey::new(&export.name, environment);
        Err(Error::Refused(format!(
            "the export is of stack {stack}, not this one"
        )))
    }

    /// Returns the same store for another name or environment.
    pub(crate) fn for_stack(&self, stack: StackKey) -> Self {
        Self {
            stack,
            ..self.clone()
        }
    }

    pub(crate) fn holds_no_state(&self) -> Error {
        Error::Refused(format!("{self} holds no state for stack {}", self.stack))
    }

    pub(crate) fn place(&self) -> String {
        format!("{STATE_PLACE_START}{self}")
    }

    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join(FOLDER)
    }

    pub(crate) fn generates_keys(&self) -> bool {
        self.given_keys.is_none() && self.file().is_some()
    }

    pub(crate) fn keys(&self) -> Result<Keyring> {
        if self.generates_keys() {
            return Keyring::from_folder(&self.folder());
        }
        Ok(self.given_keys.clone().unwrap_or_else(Keyring::empty))
    }

    fn persistent_key(&self) -> Result<Key> {
        match self.keys()?.current() {
            Some(key) => Ok(key.clone()),
            None => self.key_for(&self.head()?),
        }
    }

    /// A state keeps the key of its first commit until it is rekeyed.
    pub(crate) fn key_for(&self, head: &Head) -> Result<Key> {
        let mut keys = self.keys()?;
        if !head.key_id.is_empty() {
            return keys.find(&head.key_id, &self.place()).cloned();
        }
        if keys.current().is_none() && self.generates_keys() {
            keys = Keyring::generate(&self.folder())?;
        }
        keys.current().cloned().ok_or(Error::KeyNeeded)
    }

    pub(crate) fn head(&self) -> Result<Head> {
        match self.reader()? {
            Some(mut backend) => backend.head(&self.stack),
            None => Ok(Head::default()),
        }
    }

    pub(crate) fn reader(&self) -> Result<Option<Box<dyn Backend>>> {
        let mut reader = self.location.reader(&self.place())?;
        if let Some(default_place) = self.location.default_place() {
            let has_state = match &mut reader {
                Some(backend) => backend.head(&self.stack)?.serial > 0,
                None => false,
            };
            if !has_state && default_place.holds(&self.stack) {
                return Err(default_place.refusal(&self.stack, &self.to_string()));
            }
        }
        Ok(reader)
    }

    pub(crate) fn writer(&self, lease_loss: &LeaseLoss) -> Result<Box<dyn Backend>> {
        if self.location.default_place().is_some() {
            // A reader refuses the wrong place, and does so before a writer would make its tables
            // there.
            self.reader()?;
        }
        if self.is_in_own_folder() {
            let folder = self.folder();
            files::make_own_folder(&folder)
                .map_err(|error| Error::unavailable("write", folder.display(), error))?;
        }
        self.location.writer(&self.place(), lease_loss)
    }

    fn is_in_own_folder(&self) -> bool {
        self.file()
            .is_some_and(|file| file.starts_with(self.folder()))
    }

    pub(crate) fn load(
        &self,
        backend: &mut dyn Backend,
    ) -> Result<(Head, Snapshot, Option<Transfer>)> {
        let (keys, place) = (self.keys()?, self.place());
        let mut decoder = Decoder::new(&keys, &place);
        let mut transfer = None;
        let head = backend.load(&self.stack, &mut |name, body| {
            if name != TRANSFER_ENTRY {
                return decoder.add(name, body);
            }
            transfer = Some(Transfer::decode(body, &place)?);
            Ok(())
        })?;
        let snapshot = decoder.finish(head.lineage.clone(), head.serial.unsigned_abs());
        if !head.key_id.is_empty() {
            // Read again, in case another process made the key and the first commit meanwhile.
            self.key_for(&head)?;
        }
        Ok((head, snapshot, transfer))
    }

    pub(crate) fn runs(&self, backend: &mut dyn Backend, limit: u32) -> Result<Vec<Run>> {
        let place = self.place();
        backend
            .runs(&self.stack, limit.into())?
            .iter()
            .map(|run| decode_run(run, &place))
            .collect()
    }

    /// A store that stacks share can tell a rename only by the machine and folder that wrote the
    /// state.
    pub(crate) fn refuse_if_renamed(
        &self,
        backend: &mut dyn Backend,
        snapshot: &Snapshot,
    ) -> Result<()> {
        if !snapshot.records.is_empty() || !snapshot.intents.is_empty() {
            return Ok(());
        }
        let origin = if self.is_in_own_folder() {
            None
        } else {
            Some(self.origin())
        };
        match backend.other_name(&self.stack, origin.as_deref())? {
            Some(old) => Err(Error::Renamed {
                old,
                new: self.stack.name.clone(),
                environment: self.stack.environment(),
            }),
            None => Ok(()),
        }
    }

    pub(crate) fn origin(&self) -> String {
        format!("{}:{}", history::host_name(), self.root.display())
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.location.describe(&self.root))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "stack {} in {self}", self.stack)
    }
}
