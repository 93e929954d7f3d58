//! A model cloud with unique names, server-chosen ids, and parents that cannot be deleted while in use.

use std::collections::BTreeMap;

use caisson_model::driver::{
    Abilities, Call, Description, Difference, DriverError, ErrorKind, FieldChange, Found, LoadedDriver, Object, Prior,
    Progress, Reply, ResourceType, Selector,
};
use caisson_model::{FieldPath, Value};
use serde_json::json;

const FORCE_NEW: [&str; 3] = ["name", "flavor", "parent"];

#[derive(Clone, Default)]
pub(crate) struct Cloud {
    /// By id.
    pub things: BTreeMap<String, Thing>,
    /// Each change, such as `create a`.
    pub log: Vec<String>,
    /// The ids of the things that were deleted.
    pub deleted: Vec<String>,
    pub flushed: Vec<Vec<String>>,
    /// Things with a name do not keep their create's token.
    pub forgets_tokens: bool,
    pub refuses_creates: bool,
    pub schema_version: u32,
    pub target: String,
    pub digest: String,
    /// Mutations that answered `pending`, and the polls left until each runs.
    operations: BTreeMap<String, (Call, u32)>,
    serial: u32,
}

#[derive(Clone)]
pub(crate) struct Thing {
    pub config: Value,
    pub serial: u32,
    pub token: String,
    pub reads: u32,
}

impl Thing {
    pub(crate) fn text(&self, field: &str) -> Option<&str> {
        self.config.field(field)?.as_str()
    }
}

fn error(kind: ErrorKind, message: &str) -> DriverError {
    DriverError::new(kind, message)
}

fn name_in(config: &Value) -> Option<&str> {
    config.field("name")?.as_str()
}

impl Cloud {
    /// The type `thing` supports upsert and `plain` does not. `owned` is replaced by the driver, and `buffered` leaves notes.
    pub(crate) fn driver(&self) -> LoadedDriver {
        let text = json!({ "type": "string" });
        let config = json!({ "type": "object", "additionalProperties": false, "properties": {
            "name": text, "flavor": text, "parent": text, "link": text, "within": text, "note": text, "password": text,
            "size": { "type": "integer" }, "readyAfter": { "type": "integer" }, "tags": { "type": "object" },
        }});
        let outputs = json!({ "type": "object", "properties": {
            "serial": { "type": "integer" }, "ready": { "type": "boolean" }, "key": text,
        }});
        let kind = |name: &str| ResourceType {
            name: name.into(),
            config_schema: config.to_string(),
            outputs_schema: outputs.to_string(),
            schema_version: self.schema_version,
            secret_config: vec![FieldPath::key("password")],
            secret_outputs: if name == "keyed" { vec![FieldPath::key("key")] } else { Vec::new() },
            upsert: name != "plain",
            ..ResourceType::default()
        };
        LoadedDriver {
            digest: self.digest.clone(),
            built_in: false,
            description: Description {
                name: "cloud".into(),
                config_schema: json!({ "type": "object" }).to_string(),
                types: ["thing", "plain", "owned", "buffered", "keyed"].map(kind).into(),
                ..Description::default()
            },
            abilities: Abilities { replace: true, finalize: true, ..Abilities::default() },
        }
    }

    pub(crate) fn id_of(&self, name: &str) -> Option<String> {
        self.things.iter().find(|(_, thing)| thing.text("name") == Some(name)).map(|(id, _)| id.clone())
    }

    #[track_caller]
    pub(crate) fn thing(&mut self, name: &str) -> &mut Thing {
        let id = self.id_of(name).unwrap_or_else(|| panic!("there is no thing called {name}"));
        self.things.get_mut(&id).unwrap()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.things.values().filter_map(|thing| thing.text("name")).collect();
        names.sort_unstable();
        names
    }

    /// Makes a thing as a stranger would.
    pub(crate) fn plant(&mut self, config: serde_json::Value) -> String {
        self.insert(&config.into(), "")
    }

    pub(crate) fn set(&mut self, name: &str, field: &str, value: impl Into<serde_json::Value>) {
        self.thing(name).config.set(&FieldPath::key(field).0, value.into().into());
    }

    pub(crate) fn drop_thing(&mut self, name: &str) {
        self.things.retain(|_, thing| thing.text("name") != Some(name));
    }

    fn insert(&mut self, config: &Value, token: &str) -> String {
        self.serial += 1;
        let token = if self.forgets_tokens && name_in(config).is_some() { "" } else { token };
        let thing =
            Thing { config: config.to_revealed_json().into(), serial: self.serial, token: token.into(), reads: 0 };
        let id = format!("i-{}", self.serial);
        self.things.insert(id.clone(), thing);
        id
    }

    fn object(&self, id: &str) -> Option<Object> {
        let thing = self.things.get(id)?;
        let ready_after = thing.config.field("readyAfter").and_then(|after| after.to_revealed_json().as_u64());
        let ready = u64::from(thing.reads) >= ready_after.unwrap_or(0);
        let outputs = json!({ "serial": thing.serial, "ready": ready, "key": format!("key-of-{}", thing.serial) });
        Some(Object { id: id.into(), config: thing.config.clone(), outputs: outputs.into(), ..Object::default() })
    }

    /// Such as `create a`: what tests match faults against.
    pub(crate) fn label(&self, call: &Call) -> String {
        let (verb, config) = match call {
            Call::Create { config, .. } => ("create", config),
            Call::Update { config, .. } => ("update", config),
            Call::Replace { config, .. } => ("replace", config),
            Call::Delete { prior, .. } => ("delete", &prior.applied),
            Call::Diff { config, .. } => ("diff", config),
            Call::Read { selector: Selector::Recorded(prior), .. } => ("read", &prior.applied),
            Call::Read { selector: Selector::ByConfig { config, .. } | Selector::ById { config, .. }, .. } => {
                ("find", config)
            }
            Call::Discard { config, .. } => ("discard", config),
            Call::Poll { .. } => return "poll".into(),
            Call::Finalize { .. } => return "finalize".into(),
            _ => return "target".into(),
        };
        let name = name_in(config).or_else(|| config.field("note")?.as_str());
        format!("{verb} {}", name.unwrap_or("?"))
    }

    /// Answers `pending`, and runs the call after this many polls.
    pub(crate) fn postpone(&mut self, call: Call, polls: u32) -> Reply {
        self.serial += 1;
        let operation = format!("op-{}", self.serial);
        self.operations.insert(operation.clone(), (call, polls));
        Reply::Progress(Progress::Pending { operation, retry_after_ms: 1000 })
    }

    pub(crate) fn answer(&mut self, call: &Call) -> Result<Reply, DriverError> {
        let id = match call {
            Call::Target => return Ok(Reply::Target(self.target.clone())),
            Call::Diff { type_name, prior, config } => return Ok(Reply::Diff(diff(type_name, prior.as_ref(), config))),
            Call::Read { selector, .. } => return Ok(Reply::Read(self.read(selector))),
            Call::Poll { operation, .. } => return self.poll(operation),
            Call::Discard { .. } => return Ok(Reply::Done),
            Call::Finalize { notes } => {
                self.flushed.push(notes.clone());
                return Ok(Reply::Done);
            }
            Call::Create { config, token, .. } => Some(self.create(config, token)?),
            Call::Update { prior, config, .. } => {
                let thing = self.things.get_mut(&prior.object.id).ok_or_else(|| error(ErrorKind::NotFound, "gone"))?;
                thing.config = config.to_revealed_json().into();
                Some(prior.object.id.clone())
            }
            Call::Delete { prior, .. } => self.delete(&prior.object.id).map(|()| None)?,
            Call::Replace { prior, config, token, .. } => {
                self.delete(&prior.object.id)?;
                Some(self.create(config, token)?)
            }
            other => panic!("the model cloud has no answer to {other:?}"),
        };
        let label = self.label(call);
        let is_buffered = matches!(call, Call::Create { type_name, .. } if type_name == "buffered");
        let notes = is_buffered.then(|| label.clone()).into_iter().collect();
        self.log.push(label);
        Ok(Reply::Progress(Progress::Finished { object: id.and_then(|id| self.object(&id)), notes, flaw: None }))
    }

    fn read(&mut self, selector: &Selector) -> Option<Found> {
        let (id, has_token) = match selector {
            Selector::Recorded(Prior { object: Object { id, .. }, .. }) | Selector::ById { id, .. } => {
                (id.clone(), false)
            }
            Selector::ByConfig { config, token } => {
                let stamped = self.things.iter().find(|(_, thing)| Some(&thing.token) == token.as_ref());
                stamped.map(|(id, _)| (id.clone(), true)).or_else(|| Some((self.id_of(name_in(config)?)?, false)))?
            }
        };
        self.things.get_mut(&id)?.reads += 1;
        Some(Found { object: self.object(&id)?, has_token })
    }

    fn create(&mut self, config: &Value, token: &str) -> Result<String, DriverError> {
        if self.refuses_creates {
            return Err(error(ErrorKind::Other, "out of capacity"));
        }
        if name_in(config).and_then(|name| self.id_of(name)).is_some() {
            return Err(error(ErrorKind::AlreadyExists, "the name is taken"));
        }
        if config.field("parent").and_then(Value::as_str).is_some_and(|parent| !self.things.contains_key(parent)) {
            return Err(error(ErrorKind::Invalid, "there is no such parent"));
        }
        Ok(self.insert(config, token))
    }

    /// What names the thing in `within` goes with it.
    fn delete(&mut self, id: &str) -> Result<(), DriverError> {
        if self.things.values().any(|thing| thing.text("parent") == Some(id)) {
            return Err(error(ErrorKind::Other, "it is in use"));
        }
        let Some(thing) = self.things.remove(id) else { return Ok(()) };
        self.deleted.push(id.to_owned());
        let inside = |other: &Thing| other.text("within").is_some() && other.text("within") == thing.text("name");
        let ids: Vec<_> = self.things.iter().filter(|(_, other)| inside(other)).map(|(id, _)| id.clone()).collect();
        ids.iter().try_for_each(|id| self.delete(id))
    }

    fn poll(&mut self, operation: &str) -> Result<Reply, DriverError> {
        match self.operations.remove(operation) {
            None => Err(error(ErrorKind::NotFound, "there is no such operation")),
            Some((call, 0)) => self.answer(&call),
            Some((call, polls)) => {
                self.operations.insert(operation.to_owned(), (call, polls - 1));
                Ok(Reply::Progress(Progress::Pending { operation: operation.to_owned(), retry_after_ms: 1000 }))
            }
        }
    }
}

fn diff(type_name: &str, prior: Option<&Prior>, config: &Value) -> Difference {
    let live = prior.map_or(&Value::Null, |prior| &prior.object.config);
    let mut keys: Vec<_> = [live, config].into_iter().filter_map(Value::as_map).flat_map(|map| map.keys()).collect();
    keys.sort_unstable();
    keys.dedup();
    let change = |key: &str| {
        let (old, new) = (live.field(key), config.field(key));
        let plain = |value: &Value| value.to_revealed_json().into();
        (!old.zip(new).is_some_and(|(old, new)| old.same_data(new))).then(|| FieldChange {
            path: FieldPath::key(key),
            old: old.map(plain),
            new: new.map(plain),
            force_new: FORCE_NEW.contains(&key),
        })
    };
    let serial = prior.and_then(|prior| prior.object.outputs.field("serial")).cloned();
    Difference {
        changes: keys.into_iter().filter_map(change).collect(),
        outputs: Value::Map(serial.map(|serial| ("serial", serial)).into_iter().collect()),
        identity: name_in(config).map(str::to_owned),
        owns_replace: type_name == "owned",
        ..Difference::default()
    }
}
