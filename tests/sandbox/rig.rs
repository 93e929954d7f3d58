//! A project folder, and a way to run one of the misbehaving guests in it under the name `bad`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use caisson_model::contract::{Call, DriverError, Progress, Reply, Selector};
use caisson_model::setup::{DriverSetup, DriverSource, Rights};
use caisson_model::{Address, Value};
use caisson_sandbox::{Cache, Compiler, Driver, LogLine, Options, Policy, Sandbox};
use serde_json::{Value as Json, json};

pub(crate) static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    Compiler::new(Cache::at(
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
    ))
    .unwrap()
});

pub(crate) struct Rig {
    /// Holds the project, so that a test has somewhere outside it.
    outer: tempfile::TempDir,
    pub(crate) setup: DriverSetup,
    pub(crate) variables: HashMap<&'static str, String>,
    pub(crate) policy: Option<Arc<Policy>>,
    pub(crate) compiler: Compiler,
    log: Arc<Mutex<Vec<LogLine>>>,
}

impl Rig {
    pub(crate) fn new(guest: &str, allow: Json) -> Self {
        let source = DriverSource {
            location: caisson_tests::guest(guest).to_str().unwrap().into(),
            sha256: None,
        };
        let name = Address::root().child("bad");
        let mut setup = DriverSetup::new(name, source, Rights::Write, Value::empty_map());
        setup.grants = serde_json::from_value(allow).unwrap();
        let (outer, compiler) = (tempfile::tempdir().unwrap(), COMPILER.clone());
        let mut rig = Self {
            outer,
            setup,
            variables: HashMap::new(),
            policy: None,
            compiler,
            log: Arc::default(),
        };
        fs::create_dir(rig.path("")).unwrap();
        rig.variables
            .insert("HOME", rig.path("..").to_str().unwrap().into());
        rig
    }

    pub(crate) fn reading(mut self) -> Self {
        self.setup.rights = Rights::Read;
        self
    }

    pub(crate) fn credential(mut self, entry: Json) -> Self {
        self.setup.credentials.push(entry.into());
        self
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.outer
            .path()
            .canonicalize()
            .unwrap()
            .join("project")
            .join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    /// Makes a file that is just over the limit on input files, without filling it.
    pub(crate) fn write_oversized(&self, path: &str) {
        self.write(path, "");
        fs::File::create(self.path(path))
            .unwrap()
            .set_len((64 << 20) + 1)
            .unwrap();
    }

    pub(crate) fn script(&self, path: &str, script: &str) {
        self.write(path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(
            self.path(path),
            std::os::unix::fs::PermissionsExt::from_mode(0o755),
        )
        .unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: impl AsRef<Path>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    pub(crate) fn log(&self) -> Vec<LogLine> {
        self.log.lock().unwrap().clone()
    }

    pub(crate) fn sandbox(&self) -> Sandbox {
        let (log, variables) = (self.log.clone(), self.variables.clone());
        let builtin = |held: &caisson_builtins::Builtin| caisson_sandbox::Builtin {
            name: held.name,
            sha256: held.sha256,
            bytes: held.bytes,
        };
        Sandbox::new(Options {
            builtins: caisson_builtins::ALL.iter().map(builtin).collect(),
            policy: self.policy.clone(),
            log: Arc::new(move |line| log.lock().unwrap().push(line)),
            variables: Arc::new(move |name| variables.get(name).cloned()),
            ..Options::new(self.compiler.clone(), self.path(""))
        })
    }

    pub(crate) async fn open_in(&self, sandbox: &Sandbox) -> Result<Guest, DriverError> {
        sandbox
            .open_driver(
                &sandbox.load_driver(&self.setup.source).await?,
                self.setup.clone(),
            )
            .map(Guest)
    }

    pub(crate) async fn open(&self) -> Guest {
        self.open_in(&self.sandbox()).await.unwrap()
    }

    /// Why the driver cannot be loaded or opened.
    pub(crate) async fn refusal(&self) -> String {
        self.open_in(&self.sandbox())
            .await
            .err()
            .expect("it should be refused")
            .message
    }
}

pub(crate) struct Guest(pub(crate) Driver);

impl Guest {
    /// Makes the call that the config's `during` names.
    pub(crate) async fn call(&self, config: impl Into<Value>) -> Result<Reply, DriverError> {
        let (type_name, config) = ("thing".to_owned(), config.into());
        let call = match config.field("during").and_then(Value::as_str) {
            Some("diff") => Call::Diff {
                type_name,
                prior: None,
                config,
            },
            Some("read") => Call::Read {
                type_name,
                selector: Selector::ByConfig {
                    config,
                    token: None,
                },
            },
            _ => Call::Create {
                type_name,
                config,
                token: "token".into(),
            },
        };
        self.0.send(call).await
    }

    /// What the guest saw when it acted on this input.
    pub(crate) async fn sees(&self, input: &str) -> String {
        match self.call(json!({ "input": input })).await {
            Ok(Reply::Progress(Progress::Finished {
                object: Some(object),
                flaw: None,
                ..
            })) => object
                .outputs
                .field("seen")
                .and_then(Value::as_str)
                .unwrap()
                .into(),
            other => panic!("{input}: {other:?}"),
        }
    }

    pub(crate) async fn fails(&self, input: &str) -> DriverError {
        self.call(json!({ "input": input })).await.expect_err(input)
    }
}

/// The text as Windows PowerShell's `>` saves it.
pub(crate) fn as_powershell_saves(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[track_caller]
pub(crate) fn has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in: {text}");
}
