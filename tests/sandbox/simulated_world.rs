//! The simulator's world, run natively. The real drivers are opened with no rights, as in the page.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use caisson_model::contract::{Call, DriverError, Reply};
use caisson_model::records::{Change, Record, RecordKey, Snapshot};
use caisson_model::setup::{DriverSetup, DriverSource};
use caisson_model::values::Evaluator;
use caisson_runtime::{Options, Runtime};
use caisson_sandbox::DriverCode;
use caisson_simulator::protocol::{Answer, Question, Turn};
use caisson_simulator::{Memory, Simulator};
use serde_json::{Value as Json, json};

const SHOP: &str = "name: shop
drivers:
  shop:
    source: ./catalog.wasm
    config: { folder: shelves, types: 20 }
    allow: { write: [shelves] }
resources:
";

/// The driver has no grants, so nothing is sent to this address.
const FORGE: &str = r#"name: forge
drivers: { rest: { config: { baseUrl: "http://127.0.0.1:1" } } }
resources:
"#;

/// Runs the real drivers.
struct Drivers {
    runtime: Runtime,
    codes: BTreeMap<DriverSource, DriverCode>,
    _folder: tempfile::TempDir,
}

impl Drivers {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::copy(
            caisson_tests::guest("catalog"),
            folder.path().join("catalog.wasm"),
        )
        .unwrap();
        let mut options = Options::new(folder.path());
        (options.state, options.policy) = (None, None);
        options.cache = caisson_sandbox::Cache::at(env!("CARGO_TARGET_TMPDIR"));
        Self {
            runtime: Runtime::new(options).unwrap(),
            codes: BTreeMap::new(),
            _folder: folder,
        }
    }

    fn new_evaluator(&self) -> impl Fn() -> Box<dyn Evaluator> + use<> {
        let runtime = self.runtime.clone();
        move || Box::new(runtime.values().unwrap())
    }

    fn load(&mut self, source: DriverSource) -> &DriverCode {
        let loading = self.runtime.sandbox().load_driver(&source);
        let code = self.runtime.handle().block_on(loading).unwrap();
        self.codes.entry(source).or_insert(code)
    }

    /// Makes the calls on one opened driver, and returns the last reply.
    fn call(&self, mut setup: DriverSetup, calls: Vec<Call>) -> Result<Reply, DriverError> {
        setup.is_offline = true;
        let driver = self
            .runtime
            .sandbox()
            .open_driver(&self.codes[&setup.source], setup)?;
        let mut reply = Reply::Done;
        for call in calls {
            reply = self.runtime.handle().block_on(driver.send(call))?;
        }
        Ok(reply)
    }

    fn answer(&mut self, question: Question) -> Answer {
        match question {
            Question::Load(source) => Answer::Loaded(self.load(source).described().clone()),
            Question::Call(asked) => {
                let mut calls = Vec::new();
                if let Some(entry) = asked.catalog_entry {
                    let entry = entry.as_ref().clone();
                    calls.push(Call::RestoreType { entry });
                }
                calls.push(asked.call);
                match self.call(asked.driver.as_ref().clone(), calls) {
                    Ok(reply) => Answer::Reply(reply),
                    Err(error) => Answer::Failed(error),
                }
            }
            other => panic!("unknown question: {other:?}"),
        }
    }
}

struct Scenario {
    drivers: Drivers,
    simulator: Simulator,
}

impl Scenario {
    fn new() -> Self {
        let drivers = Drivers::new();
        Self {
            simulator: Simulator::new(drivers.new_evaluator()),
            drivers,
        }
    }

    fn run(&mut self, command: Json) -> Json {
        let mut turn = self.simulator.run(serde_json::from_value(command).unwrap());
        loop {
            match turn.unwrap() {
                Turn::Report(report) => return report,
                Turn::Questions(questions) => {
                    let answers = questions.into_iter().map(|it| self.drivers.answer(it));
                    turn = self.simulator.resume(answers.collect());
                }
                other => panic!("unknown turn: {other:?}"),
            }
        }
    }

    fn open(&mut self, head: &str, resources: &[&str]) {
        let stack = format!("{head}  {}\n", resources.join("\n  "));
        self.run(json!({ "command": "open", "files": { "caisson.yaml": stack } }));
    }

    /// Returns the plan's actions, such as `create one`, in order of their text.
    #[track_caller]
    fn actions(&mut self) -> Vec<String> {
        let report = self.run(json!({ "command": "plan" }));
        let Some(planned) = report["document"]["actions"].as_array() else {
            panic!("there is no plan: {report}");
        };
        let mut actions = Vec::new();
        for action in planned {
            actions.push(format!("{} {}", action["action"], action["resource"]).replace('"', ""));
        }
        actions.sort();
        actions
    }

    /// Applies the stack, takes the memory through its saved form, and checks that nothing is left.
    #[track_caller]
    fn apply(&mut self) {
        if self.run(json!({ "command": "apply" }))["phase"] == "paused" {
            self.run(json!({ "command": "step", "faults": [] }));
        }
        let saved = self.run(json!({ "command": "save" }));
        self.run(json!({ "command": "restore", "memory": saved }));
        assert_eq!(self.actions(), [""; 0]);
    }

    fn objects(&mut self) -> Vec<Json> {
        let shown = self.run(json!({ "command": "inspect" }));
        shown["objects"].as_array().unwrap().clone()
    }

    fn owners(&mut self) -> Vec<Json> {
        self.objects()
            .iter()
            .map(|object| object["owner"].clone())
            .collect()
    }

    fn key_of(&mut self, owner: &str) -> Json {
        let mut objects = self.objects().into_iter();
        objects.find(|object| object["owner"] == owner).unwrap()["name"].clone()
    }

    fn mistakes(&mut self) -> String {
        self.run(json!({ "command": "plan" }))["diagnostics"].to_string()
    }
}

#[test]
fn types_from_a_catalog_are_created_updated_replaced_and_deleted() {
    let mut scenario = Scenario::new();
    // A driver with batches would be sent several objects of one type in one call.
    scenario.open(
        SHOP,
        &[
            "a: { type: shop.t1, config: { name: a, value: 1 } }",
            "b: { type: shop.t1, config: { name: b } }",
            "c: { type: shop.t2, config: { name: a } }",
        ],
    );
    assert_eq!(scenario.actions(), ["create a", "create b", "create c"]);
    scenario.apply();

    scenario.open(
        SHOP,
        &[
            "a: { type: shop.t1, config: { name: a, value: 2 } }",
            "b: { type: shop.t1, config: { name: renamed } }",
        ],
    );
    assert_eq!(scenario.actions(), ["delete c", "replace b", "update a"]);
    scenario.apply();
    assert_eq!(scenario.owners(), ["a", "b"]);
}

#[test]
fn a_catalog_tells_a_mistake_from_a_type_that_it_cannot_see() {
    let mut scenario = Scenario::new();
    for (resource, expected) in [
        (
            "a: { type: shop.t1, config: { name: a, valeu: 1 } }",
            "did you mean `value`?",
        ),
        (
            "a: { type: shop.t111, config: { name: a } }",
            "has no type `t111`",
        ),
        (
            "a: { type: shop.widget, config: { name: a } }",
            "the simulator has no copy of it",
        ),
    ] {
        scenario.open(SHOP, &[resource]);
        let mistakes = scenario.mistakes();
        assert!(mistakes.contains(expected), "{mistakes}");
    }
}

#[test]
fn imports_of_one_id_in_two_scopes_are_two_objects() {
    let team = "team: { type: rest.object, import: '1', config: { path: /teams, body: { a: 1 } } }";
    let user = "user: { type: rest.object, import: '1', config: { path: /users, body: { a: 2 } } }";
    let mut scenario = Scenario::new();
    scenario.open(FORGE, &[team, user]);
    scenario.apply();
    assert_eq!(scenario.objects().len(), 2);

    scenario.open(FORGE, &[team, &user.replace("a: 2", "a: 3")]);
    assert_eq!(scenario.actions(), ["update user"]);
    scenario.apply();
    scenario.open(FORGE, &[team]);
    scenario.apply();
    assert_eq!(scenario.owners(), ["team"]);
}

#[test]
fn a_renamed_database_takes_its_schemas_and_grants_along() {
    // The driver has no grants, so nothing is sent to this address.
    let head = "name: shop
drivers: { postgres: { config: { host: 127.0.0.1, port: 1, user: admin } } }
resources:
";
    let resources = [
        "db: { type: postgres.database, config: { name: NAME } }",
        "schema: { type: postgres.schema, config: { database: '${db.id}', name: NAME } }",
        "grant: { type: postgres.grant, config: { role: public, database: '${db.name}', \
         on: schema, schema: '${schema.name}', privileges: [USAGE] } }",
    ];
    let mut scenario = Scenario::new();
    for (name, action) in [("old", "create"), ("new", "update")] {
        let named = resources.map(|resource| resource.replace("NAME", name));
        scenario.open(head, &named.each_ref().map(String::as_str));
        let expected = ["db", "grant", "schema"].map(|resource| format!("{action} {resource}"));
        assert_eq!(scenario.actions(), expected);
        scenario.apply();
        assert_eq!(scenario.actions(), [""; 0]);
    }
    assert_eq!(scenario.objects().len(), 3);
    assert_eq!(scenario.key_of("grant")["text"], "public/new/schema/new");
}

#[test]
fn records_of_one_id_in_two_scopes_are_two_objects() {
    let mut state = Snapshot::default();
    for name in ["team", "user"] {
        let mut record = Record::default();
        record.key = RecordKey::current(name.parse().unwrap());
        record.driver = "rest".parse().unwrap();
        record.type_name = "object".to_owned();
        record.id = "1".into();
        record.config = json!({ "path": format!("/{name}s"), "body": { "a": 1 } }).into();
        record.outputs = json!({ "response": { "a": 1 }, "createResponse": null }).into();
        state.apply(Change::PutRecord(Arc::new(record)));
    }
    let mut scenario = Scenario::new();
    scenario.run(json!({ "command": "restore", "memory": Memory::from_state(state).save() }));
    scenario.open(
        FORGE,
        &[
            "team: { type: rest.object, config: { path: /teams, body: { a: 1 } } }",
            "user: { type: rest.object, config: { path: /users, body: { a: 1 } } }",
        ],
    );
    assert_eq!(scenario.actions(), [""; 0]);
    assert_eq!(scenario.owners(), ["team", "user"]);

    let user = scenario.key_of("user");
    scenario.run(json!({ "command": "edit", "object": user, "path": "body.a", "value": 2 }));
    assert_eq!(scenario.actions(), ["update user"]);
    scenario.run(json!({ "command": "remove", "object": user }));
    assert_eq!(scenario.actions(), ["create user"]);
    assert_eq!(scenario.owners(), ["team"]);
}

#[test]
#[expect(deprecated, reason = "the released session must go on working")]
fn the_released_session_applies_with_a_fault() {
    use caisson_simulator::{Answer, Question, Session, Turn};

    let mut drivers = Drivers::new();
    let mut session = Session::new(drivers.new_evaluator());
    let mut answer = |question| match question {
        Question::Load(source) => Answer::Loaded(drivers.load(source).described().clone().into()),
        Question::Diff {
            driver,
            type_name,
            prior,
            config,
        } => {
            let prior = prior.map(|prior| (*prior).into());
            let diff = Call::Diff {
                type_name,
                prior,
                config,
            };
            match drivers.call(driver.as_ref().clone().into(), vec![diff]) {
                Ok(Reply::Diff(difference)) => Answer::Difference(difference.into()),
                other => panic!("not a difference: {other:?}"),
            }
        }
    };
    let mut run = |command| {
        let mut turn = session.run(serde_json::from_value(command).unwrap());
        loop {
            match turn.unwrap() {
                Turn::Report(report) => return report,
                Turn::Questions(questions) => {
                    turn = session.resume(questions.into_iter().map(&mut answer).collect());
                }
            }
        }
    };
    let stack = format!(
        "{SHOP}  a: {{ type: shop.definition, config: {{ name: a }} }}\n  \
         b: {{ type: shop.definition, config: {{ name: b }} }}\n"
    );
    run(json!({ "command": "open", "files": { "caisson.yaml": stack } }));
    assert_eq!(run(json!({ "command": "apply" }))["phase"], "paused");
    run(json!({ "command": "step", "faults": [{ "resource": "b", "mishap": "fail" }] }));
    let objects = &run(json!({ "command": "inspect" }))["objects"];
    assert_eq!(
        (&objects[0]["owner"], &objects[1]),
        (&json!("a"), &Json::Null)
    );
}

#[test]
fn a_ca_a_certificate_and_their_secret_settle_although_every_pem_text_is_invented() {
    let head = "name: shop\ndrivers: { tls: {}, kubernetes: {} }\nresources:\n";
    let resources = |name: &str| {
        format!(
            "key: {{ type: tls.private_key, forEach: [ca, server] }}
  ca:
    type: tls.certificate
    config:
      privateKeyPem: ${{key.ca.privateKeyPem}}
      subject: {{ commonName: Shop CA }}
      isCa: true
      validFor: 10y
  server:
    type: tls.certificate
    config:
      privateKeyPem: ${{key.server.privateKeyPem}}
      ca: {{ certificatePem: '${{ca.chainPem}}', privateKeyPem: '${{key.ca.privateKeyPem}}' }}
      dnsNames: [{name}]
      validFor: 90d
  secret:
    type: kubernetes.object
    config:
      apiVersion: v1
      kind: Secret
      type: kubernetes.io/tls
      metadata: {{ name: shop, namespace: shop }}
      stringData: {{ tls.crt: '${{server.chainPem}}', tls.key: '${{key.server.privateKeyPem}}' }}"
        )
    };
    let mut scenario = Scenario::new();
    scenario.open(head, &[&resources("shop.internal")]);
    assert_eq!(scenario.actions().len(), 5);
    scenario.apply();

    scenario.open(head, &[&resources("till.internal")]);
    assert_eq!(scenario.actions(), ["update secret", "update server"]);
    scenario.apply();
}

#[test]
fn passwords_keys_and_certificates_can_be_imported_from_made_up_texts() {
    let mut scenario = Scenario::new();
    scenario.open(
        "name: shop\ndrivers: { tls: {}, random: {} }\nresources:\n",
        &[
            "a: { type: random.password, import: a, config: { length: 9, existing: old-word } }",
            "b: { type: tls.private_key, import: b, config: { existing: old-key } }",
            "c: { type: tls.certificate, import: c, config: { existing: old-certificate, \
             privateKeyPem: '${b.privateKeyPem}', dnsNames: [shop], validFor: 1d } }",
        ],
    );
    assert_eq!(scenario.actions(), ["import a", "import b", "import c"]);
    scenario.apply();
}
