//! A store to test on, sample data, and other processes that use the same store.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::{env, fs, thread};

use caisson_model::records::{
    Change, DriverRecord, Intent, Lock, LockPhase, Mutation, Notes, Record, RecordKey, Snapshot,
};
use caisson_model::setup::{DriverSource, Grants};
use caisson_model::{Address, Value};
use caisson_state::{Options, Outcome, Store};
use serde_json::json;

pub(crate) const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
pub(crate) const OTHER_KEY: &str = "Hx4dHBsaGRgXFhUUExIREA8ODQwLCgkIBwYFBAMCAQA=";
pub(crate) const SECRET: &str = "correct-horse-battery";
const ASSIGNMENT: &str = "STATE_TEST_WORKER";

pub(crate) struct Site {
    pub(crate) root: PathBuf,
    pub(crate) location: Option<String>,
    pub(crate) key: Option<String>,
    _folder: Option<tempfile::TempDir>,
}

impl Site {
    /// A store that stacks may share, with a given key.
    pub(crate) fn new() -> Self {
        let site = Self::by_default();
        Self {
            location: Some(super::new_location(&site.root)),
            key: Some(KEY.into()),
            ..site
        }
    }

    /// `.caisson/state.db` and a generated key.
    pub(crate) fn by_default() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            root: folder.path().into(),
            location: None,
            key: None,
            _folder: Some(folder),
        }
    }

    pub(crate) fn store(&self) -> Store {
        self.store_with(|_| {})
    }

    pub(crate) fn store_with(&self, adjust: impl FnOnce(&mut Options)) -> Store {
        let mut options = Options::new(&self.root, "shop");
        (options.location, options.key) = (self.location.clone(), self.key.clone());
        options.aws_variables = Some(aws_variables());
        adjust(&mut options);
        fs::create_dir_all(&options.root).unwrap();
        Store::open(options).unwrap()
    }

    /// Runs the calling test again in another process, where [`Site::of_worker`] gives this site
    /// and `number`.
    pub(crate) fn spawn(&self, number: usize) -> Worker {
        let test = thread::current().name().unwrap().to_owned();
        let mut command = Command::new("sh");
        // With the signal ignored, a file size limit fails a write as a full disk does.
        command
            .args(["-c", r#"trap "" XFSZ; exec "$@""#, "sh"])
            .arg(env::current_exe().unwrap());
        command
            .args(["--exact", &test, "--nocapture"])
            .stdout(Stdio::piped());
        Worker(
            command
                .env(
                    ASSIGNMENT,
                    json!([self.root, self.location, self.key, number]).to_string(),
                )
                .spawn()
                .unwrap(),
        )
    }

    pub(crate) fn of_worker() -> Option<(Self, usize)> {
        let (root, location, key, number) =
            serde_json::from_str(&env::var(ASSIGNMENT).ok()?).unwrap();
        Some((
            Self {
                root,
                location,
                key,
                _folder: None,
            },
            number,
        ))
    }
}

/// Killed when dropped.
pub(crate) struct Worker(pub(crate) Child);

impl Worker {
    pub(crate) fn say_ready() {
        println!("ready");
    }

    pub(crate) fn wait_until_ready(&mut self) {
        assert!(
            BufReader::new(self.0.stdout.as_mut().unwrap())
                .lines()
                .any(|line| line.unwrap().ends_with("ready"))
        );
    }

    pub(crate) fn succeeds(mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

/// MinIO's login, which the emulators take too. No login of the machine's own is ever used.
pub(crate) fn aws_variables() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, source) in [
        ("AWS_ACCESS_KEY_ID", "TEST_MINIO_KEY"),
        ("AWS_SECRET_ACCESS_KEY", "TEST_MINIO_SECRET"),
    ] {
        variables.insert(name.into(), env::var(source).unwrap_or("test".into()));
    }
    variables
}

pub(crate) fn commit(store: &Store, changes: &[Change]) {
    let (mut lease, _) = store.acquire("apply").unwrap();
    lease.write(changes).unwrap();
    lease.finish(Outcome::Succeeded, "done").unwrap();
}

pub(crate) fn contents(mut snapshot: Snapshot) -> Snapshot {
    snapshot.lineage.clear();
    snapshot.serial = 0;
    snapshot
}

pub(crate) fn built_from(changes: Vec<Change>) -> Snapshot {
    let mut snapshot = Snapshot::default();
    for change in changes {
        snapshot.apply(change);
    }
    snapshot
}

pub(crate) fn holds(bytes: &[u8], text: impl AsRef<[u8]>) -> bool {
    bytes
        .windows(text.as_ref().len())
        .any(|window| window == text.as_ref())
}

pub(crate) fn record(address: &str, config: Value) -> Record {
    let mut record = Record::default();
    record.key = RecordKey::current(address.parse().unwrap());
    record.driver = "fs".parse().unwrap();
    record.type_name = "file".into();
    record.schema_version = 1;
    record.target = "local".into();
    record.id = "plain-id".into();
    record.config = config;
    record.outputs = Value::empty_map();
    record
}

pub(crate) fn put(address: &str, text: &str) -> Change {
    Change::PutRecord(Arc::new(record(address, text.into())))
}

pub(crate) fn intent(token: &str, record: Record, deadline_ms: u64) -> Change {
    let mut intent = Intent::new(token.into(), Mutation::Create, record);
    intent.identity_was_free = true;
    intent.deadline_ms = deadline_ms;
    Change::PutIntent(Arc::new(intent))
}

/// One of each kind of entry, with [`SECRET`] wherever a secret can be.
pub(crate) fn everything() -> Vec<Change> {
    let secret = || Value::Secret(Box::new(SECRET.into()));
    let driver: Address = "fs".parse().unwrap();
    let awkward = json!({"$secret": "no mark", "nul": "\0", "é": [1.5, u64::MAX, null]});
    let mut deposed = record(r#"db["a b:'c"]/role"#, awkward.into());
    deposed.key.deposed = Some("t0".into());
    let source = DriverSource {
        location: "fs".into(),
        sha256: None,
    };
    let driver_record = DriverRecord::new(source, "00".into(), secret(), Grants::default());
    let lock = Lock {
        phase: LockPhase::Locked,
        who: "ci".into(),
        since_ms: 1,
        reason: Some(SECRET.into()),
        retained: vec!["plain".parse().unwrap()],
        steps: Default::default(),
    };
    let mut password = record("password", secret());
    password.data = SECRET.into();
    let mut hidden = record("hidden", Value::Null);
    hidden.id = SECRET.into();
    hidden.secret_id = true;
    vec![
        put("plain", "readable"),
        Change::PutRecord(Arc::new(deposed)),
        Change::PutRecord(Arc::new(password)),
        Change::PutRecord(Arc::new(hidden)),
        intent("t1", record("pending", secret()), 5),
        Change::PutNotes(
            "t2".into(),
            Notes {
                driver: driver.clone(),
                notes: vec![SECRET.into()],
            },
        ),
        Change::PutDriver(driver, Box::new(driver_record)),
        Change::SetOutputs([("dsn".into(), secret())].into()),
        Change::SetLock(Some(Box::new(lock))),
    ]
}
