//! Uses the low-level API of the last release as an embedder would.
//!
//! `make compat` also compiles this file against that release, so it can use nothing that came
//! later. Its matches are exhaustive and its struct literals are whole on purpose: a new variant or
//! field in any of these types would break such a program.

#![allow(deprecated, reason = "the released API must go on working")]

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use caisson_runtime::engine::{
    self, ActionInfo, ActionKind, ApplyOptions, Context, Effect, Event, InputError, Inputs,
    Machine, Milestone, Overrides, PlanOptions, Progress, Project, Request, Response, Settings,
    Status, Step,
};
use caisson_runtime::model::driver::{
    self, Abilities, Call, Description, Difference, DriverError, ErrorKind, FieldChange, Found,
    LoadedDriver, Object, Prior, Reply, ResourceType, Selector,
};
use caisson_runtime::model::grants::{
    DriverLimits, DriverSetup, DriverSource, Grants, HttpRule, Rights,
};
use caisson_runtime::model::state::{self, Change, DriverRecord, ObjectKey, Record, Snapshot};
use caisson_runtime::model::{Address, FieldPath, Fingerprinter, Value};
use caisson_runtime::state::{Export, Outcome, Store};
use caisson_runtime::{HookResult, Hooks, Options, Runtime, Workspace, with_large_stack};

const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

fn value(json: &str) -> Value {
    Value::from_json(json).unwrap()
}

fn runtime(root: &Path) -> Runtime {
    let mut options = Options::new(root);
    options.state = None;
    options.key = Some(KEY.into());
    Runtime::new(options).unwrap()
}

fn note_grants() -> Grants {
    Grants {
        read: Vec::new(),
        write: Vec::new(),
        http: vec!["https://notes.test/".into()],
        http_read: vec![HttpRule {
            method: "POST".into(),
            path: Some("/search".into()),
            query: BTreeMap::new(),
            header: BTreeMap::new(),
            form: BTreeMap::new(),
        }],
        http_probe: Vec::new(),
        tcp: Vec::new(),
    }
}

/// The record that applying [`NOTE_STACK`] leaves.
fn note_record() -> Record {
    Record {
        key: ObjectKey {
            address: address("hello"),
            deposed: None,
        },
        driver: address("notes"),
        type_name: "note".into(),
        schema_version: 1,
        target: "memory".into(),
        id: "note-1".into(),
        secret_id: false,
        identity: None,
        config: value(r#"{"text": "hi"}"#),
        outputs: Value::empty_map(),
        data: "revision 1".into(),
        dependencies: Vec::new(),
        settings: state::Settings {
            protected: false,
            retain: false,
            create_before_destroy: false,
            ignore_changes: Vec::new(),
            replace_on: Value::Null,
            timeout_ms: None,
        },
    }
}

const NOTE_STACK: &str = "
name: notes
drivers:
  notes:
    source: ./notes.wasm
    allow: { http: ['https://notes.test/'], httpRead: [{ method: POST, path: /search }] }
resources:
  hello: { type: notes.note, config: { text: hi } }
";

struct NoteStack;

impl Inputs for NoteStack {
    fn read(&self, path: &str, _within: Option<&str>) -> Result<Vec<u8>, InputError> {
        match path {
            "caisson.yaml" => Ok(NOTE_STACK.into()),
            _ => Err(InputError::NotFound),
        }
    }

    fn list(&self, _path: &str, _within: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        Err(InputError::NotFound)
    }

    fn variable(&self, _name: &str) -> Result<Option<String>, InputError> {
        Ok(None)
    }

    fn credential_variable(&self, _name: &str) -> Result<Option<String>, InputError> {
        Ok(None)
    }
}

/// Serves a machine with no sandbox and no store. It is itself the driver, of at most one note.
#[derive(Default)]
struct Host {
    snapshot: Snapshot,
    note: Option<Object>,
    /// What the machine did, apart from looking.
    log: Vec<String>,
}

impl Host {
    fn context(&self, runtime: &Runtime) -> Context {
        let overrides = Overrides {
            environment: None,
            value_files: Vec::new(),
            sets: Vec::new(),
        };
        Context {
            project: Rc::new(Project::load(Box::new(NoteStack), overrides)),
            evaluator: Box::new(runtime.values().unwrap()),
            snapshot: self.snapshot.clone(),
            settings: Settings {
                seed: [7; 32],
                fingerprinter: Fingerprinter::new(b"key"),
                parallelism: 1,
                allow_nonsensitive: true,
                confine_secrets: false,
            },
        }
    }

    fn run<T>(&mut self, mut machine: Machine<T>) -> T {
        let mut events = Vec::new();
        loop {
            let Step { effects, result } = machine.step(1_000, std::mem::take(&mut events));
            for effect in effects {
                match effect {
                    Effect::Request(id, request) => {
                        events.push(Event::Response(id, self.serve(request)));
                    }
                    Effect::Progress(Progress::Finished(outcome)) => {
                        self.log.push(format!("finished {}", outcome.resource));
                    }
                    Effect::Progress(Progress::Started(_) | Progress::Waiting { .. })
                    | Effect::Withdraw(_) => {}
                }
            }
            if let Some(result) = result {
                return result;
            }
            assert!(!events.is_empty(), "the machine waits for nothing");
        }
    }

    fn serve(&mut self, request: Request) -> Response {
        match request {
            Request::Load { name, source } => {
                assert_eq!((&*name, &*source.location), ("notes", "./notes.wasm"));
                return Response::Loaded(Ok(Arc::new(note_driver())));
            }
            Request::Open(_, setup) => assert_eq!(setup.grants, note_grants()),
            Request::Call(_, call) => return Response::Called(self.answer(*call)),
            Request::Commit { changes, milestone } => self.commit(changes, milestone),
            Request::Approve(_) => return Response::Approved(true),
            Request::Sleep { ms: _ } | Request::BeforeAction(_) | Request::PlanComplete => {}
        }
        Response::Done(Ok(()))
    }

    fn commit(&mut self, changes: Vec<Change>, milestone: Option<Milestone>) {
        for change in changes {
            match &change {
                Change::PutIntent(intent) => self.log.push(format!("intend {:?}", intent.mutation)),
                Change::PutRecord(_)
                | Change::RemoveRecord(_)
                | Change::CloseIntent(_)
                | Change::PutNotes(..)
                | Change::ClearNotes(_)
                | Change::PutDriver(..)
                | Change::RemoveDriver(_)
                | Change::SetOutputs(_)
                | Change::SetLock(_) => {}
            }
            self.snapshot.apply(change);
        }
        match milestone {
            Some(Milestone::Applied(_, record)) => self.log.push(format!("applied {}", record.id)),
            Some(Milestone::Deleted(_, record)) => self.log.push(format!("deleted {}", record.id)),
            None => {}
        }
    }

    fn answer(&mut self, call: Call) -> Result<Reply, DriverError> {
        match call {
            Call::Target => return Ok(Reply::Target("memory".into())),
            Call::Diff { prior, config, .. } => return Ok(Reply::Diff(difference(prior, &config))),
            Call::Read { selector, .. } => return Ok(Reply::Read(self.find(selector))),
            Call::Create { config, .. } => {
                self.log.push("create".into());
                self.note = Some(Object {
                    id: "note-1".into(),
                    config,
                    outputs: Value::empty_map(),
                    data: "revision 1".into(),
                    link: None,
                });
            }
            Call::Delete { prior, .. } => {
                self.log.push(format!("delete {}", prior.object.data));
                self.note = None;
            }
            Call::Update { .. }
            | Call::Replace { .. }
            | Call::Poll { .. }
            | Call::Discard { .. }
            | Call::Finalize { .. }
            | Call::StartChangeSets { .. }
            | Call::DescribeChangeSet { .. }
            | Call::CleanUpChangeSets { .. }
            | Call::PlanRetention { .. }
            | Call::Retain { .. }
            | Call::Release { .. } => {
                return Err(DriverError {
                    kind: ErrorKind::Invalid,
                    message: "a note cannot do that".into(),
                    path: None,
                    retry_after_ms: None,
                });
            }
        }
        Ok(Reply::Progress(driver::Progress::Finished {
            object: self.note.clone(),
            notes: Vec::new(),
            flaw: None,
        }))
    }

    fn find(&self, selector: Selector) -> Option<Found> {
        match selector {
            Selector::Recorded(_) | Selector::ById { .. } => Some(Found {
                object: self.note.clone()?,
                has_token: false,
            }),
            Selector::ByConfig { .. } => None,
        }
    }
}

fn note_driver() -> LoadedDriver {
    let note = ResourceType {
        name: "note".into(),
        summary: String::new(),
        config_schema: r#"{"type": "object", "properties": {"text": {"type": "string"}}}"#.into(),
        outputs_schema: r#"{"type": "object"}"#.into(),
        schema_version: 1,
        secret_config: Vec::new(),
        secret_outputs: Vec::new(),
        write_only: Vec::new(),
        derived: Vec::new(),
        stateful: false,
        upsert: false,
    };
    LoadedDriver {
        digest: "00".repeat(32),
        built_in: false,
        description: Description {
            name: "notes".into(),
            version: "1.0.0".into(),
            summary: String::new(),
            config_schema: r#"{"type": "object"}"#.into(),
            secret_config: Vec::new(),
            types: vec![note],
            grants: Vec::new(),
        },
        abilities: Abilities {
            replace: false,
            finalize: false,
            change_sets: false,
            retention: false,
        },
    }
}

fn difference(prior: Option<Prior>, config: &Value) -> Difference {
    let mut changes = Vec::new();
    if let Some(prior) = prior
        && prior.object.config != *config
    {
        changes.push(FieldChange {
            path: FieldPath::key("text"),
            old: prior.object.config.field("text").cloned(),
            new: config.field("text").cloned(),
            force_new: true,
        });
    }
    Difference {
        changes,
        outputs: Value::empty_map(),
        id: None,
        identity: None,
        owns_replace: false,
        secret_config: Vec::new(),
    }
}

fn apply_options(destroy: bool) -> ApplyOptions {
    let plan = PlanOptions {
        destroy,
        targets: Vec::new(),
        excludes: Vec::new(),
        replace: Vec::new(),
        allow_replace: Vec::new(),
        save: false,
    };
    ApplyOptions { plan, saved: None }
}

#[test]
fn a_machine_can_be_driven_by_hand() {
    let folder = tempfile::tempdir().unwrap();
    let runtime = runtime(folder.path());
    let mut host = Host::default();

    let report = host.run(engine::apply(host.context(&runtime), apply_options(false)));
    assert_eq!(report.fatal, None);
    assert_eq!(report.actions[0].status, Status::Success);
    let created = [
        "intend Create",
        "create",
        "applied note-1",
        "finished hello",
    ];
    assert_eq!(std::mem::take(&mut host.log), created);
    let recorded = host.snapshot.current(&address("hello")).unwrap();
    assert_eq!(**recorded, note_record());
    assert_eq!(
        host.snapshot.drivers[&address("notes")].grants,
        note_grants()
    );

    let planned = host.run(engine::plan(host.context(&runtime), PlanOptions::default()));
    assert_eq!(planned.unwrap().plan.unchanged, 1);

    host.run(engine::apply(host.context(&runtime), apply_options(true)));
    let deleted = [
        "intend Delete",
        "delete revision 1",
        "deleted note-1",
        "finished hello",
    ];
    assert_eq!(host.log, deleted);
    assert!(host.snapshot.records.is_empty() && host.snapshot.intents.is_empty());
}

#[test]
fn a_store_gives_back_what_was_committed() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = caisson_runtime::state::Options::new(folder.path(), "notes");
    options.key = Some(KEY.into());
    let store = Store::open(options).unwrap();
    let driver = DriverRecord {
        source: DriverSource {
            location: "./notes.wasm".into(),
            sha256: None,
        },
        digest: "00".into(),
        config: Value::empty_map(),
        grants: note_grants(),
    };
    let (mut lease, empty) = store.lease("embedder").unwrap();
    let changes = [
        Change::PutRecord(Arc::new(note_record())),
        Change::PutDriver(address("notes"), Box::new(driver.clone())),
    ];
    lease.commit(&changes).unwrap();

    let expected = Snapshot {
        lineage: lease.lineage().into(),
        serial: 1,
        records: [(note_record().key, Arc::new(note_record()))].into(),
        intents: BTreeMap::new(),
        notes: BTreeMap::new(),
        drivers: [(address("notes"), driver)].into(),
        outputs: BTreeMap::new(),
        lock: None,
    };
    assert_eq!(store.snapshot().unwrap(), expected);
    let exported = store.export().unwrap();
    assert!(Export::starts(&exported));
    assert_eq!(store.read_export(&exported).unwrap().snapshot, expected);

    lease.replace(&expected, &empty).unwrap();
    lease.finish(Outcome::Succeeded, "done").unwrap();
    assert!(store.snapshot().unwrap().records.is_empty());
}

const FILE_STACK: &str = "
name: files
drivers:
  fs: { allow: { write: [out] } }
resources:
  hello: { type: fs.file, config: { path: out/hello, content: hi } }
";

#[derive(Default)]
struct Listener {
    writers: Vec<DriverSetup>,
    applied: Vec<Record>,
}

impl Hooks for Listener {
    fn driver_opened(&mut self, setup: &DriverSetup) {
        match setup.rights {
            Rights::Write => self.writers.push(setup.clone()),
            Rights::Read | Rights::Probe => {}
        }
    }

    fn applied(&mut self, _action: &ActionInfo, record: &Record) -> HookResult {
        self.applied.push(record.clone());
        Ok(())
    }
}

#[test]
fn a_workspace_runs_commands_and_its_sandbox_takes_calls() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("caisson.yaml"), FILE_STACK).unwrap();
    with_large_stack(|| {
        let runtime = runtime(folder.path());
        let workspace = Workspace::open(&runtime, Overrides::default()).unwrap();
        let planned = workspace.read(|context| engine::plan(context, PlanOptions::default()));
        let plan = planned.unwrap().unwrap().plan;
        assert_eq!(plan.actions[0].action, ActionKind::Create);

        let mut listener = Listener::default();
        workspace
            .apply(apply_options(false), &mut listener)
            .unwrap();
        assert_eq!(listener.writers[0].grants.write, ["out"]);
        let record = &listener.applied[0];
        let planned = workspace.read(|context: Context| {
            assert_eq!(*context.snapshot.records[&record.key], *record);
            engine::plan(context, PlanOptions::default())
        });
        assert_eq!(planned.unwrap().unwrap().plan.unchanged, 1);

        fs::write(folder.path().join("out/hello"), "edited").unwrap();
        let live = read_file(&runtime, &listener.writers[0], record);
        assert_eq!(live.config.field("content"), Some(&"edited".into()));
    })
    .unwrap();
}

fn read_file(runtime: &Runtime, writer: &DriverSetup, record: &Record) -> Object {
    let setup = DriverSetup {
        name: address("fs"),
        source: writer.source.clone(),
        rights: Rights::Read,
        config: Value::empty_map(),
        grants: writer.grants.clone(),
        credentials: Vec::new(),
        limits: DriverLimits::default(),
    };
    let reply = runtime.handle().block_on(async {
        let code = runtime.sandbox().load(&setup.source).await.unwrap();
        let loaded: &LoadedDriver = code.loaded();
        assert!(loaded.description.type_named("file").is_some());
        let call = Call::Read {
            type_name: "file".into(),
            selector: Selector::Recorded(record.prior()),
        };
        runtime.sandbox().open(&code, setup)?.call(call).await
    });
    match reply.unwrap() {
        Reply::Read(found) => found.unwrap().object,
        other @ (Reply::Target(_)
        | Reply::Diff(_)
        | Reply::Progress(_)
        | Reply::Done
        | Reply::ChangeSets(_)
        | Reply::ChangeSetPage(_)
        | Reply::RetentionSteps(_)) => panic!("a read was answered with {other:?}"),
    }
}
