//! A model cloud with unique names, server-chosen ids, and parents that cannot be deleted while in
//! use.
//!
//! It can also be as real servers are: finish a call after the client has gone, let reads lag
//! behind writes, give one id to objects of different teams, and refuse by policy.

pub(crate) mod tokens;

use std::collections::BTreeMap;

use caisson_model::contract::{
    Call, Difference, DriverError, ErrorKind, FieldChange, Found, IdScope, LoadedDriver, Object,
    Prior, Progress, Reply, ResourceType, Selector,
};
use caisson_model::{FieldPath, Value};
use serde_json::json;

const FORCE_NEW: [&str; 4] = ["name", "flavor", "parent", "team"];
const WRITE_ONLY: &str = "pin";

type Things = BTreeMap<String, Thing>;

#[derive(Clone, Default)]
pub(crate) struct Cloud {
    /// By [`key_of`].
    pub things: Things,
    /// Each change, such as `create a`.
    pub log: Vec<String>,
    /// The keys of the things that were deleted.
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
    minted_operations: Vec<tokens::Operation>,
    serial: u32,
    /// Reads show the things as they were this long ago.
    pub lag_ms: u64,
    pub policy: Option<Policy>,
    now_ms: u64,
    /// The things as they were before each recent change, with the time of the change.
    past: Vec<(u64, Things)>,
    late_calls: Vec<LateCall>,
    /// The last id that each team has given out.
    team_serials: BTreeMap<String, u32>,
}

/// What the cloud refuses for as long as the policy stands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Policy {
    /// Plans, creates and updates of things with an odd `size`.
    OddSizes,
    Creates,
    /// It answers "not found", as some servers do to those who lack the right.
    Deletes,
}

/// A mutation that the cloud is still working on.
#[derive(Clone)]
struct LateCall {
    due_ms: u64,
    call: Call,
    /// How often the thing that it changes had been written when it arrived.
    version: Option<u32>,
}

#[derive(Clone)]
pub(crate) struct Thing {
    pub config: Value,
    pub serial: u32,
    pub token: String,
    pub reads: u32,
    /// The token of its create, which only tests can see.
    pub made_by: String,
    version: u32,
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

fn team_in(config: &Value) -> Option<&str> {
    config.field("team")?.as_str()
}

/// What tells a thing from all others. An id alone does not, as each team counts its own.
pub(crate) fn key_of(config: &Value, id: &str) -> String {
    match team_in(config) {
        Some(team) => format!("{team}/{id}"),
        None => id.to_owned(),
    }
}

fn named<'t>(things: &'t Things, config: &Value) -> Option<&'t String> {
    let is_it = |thing: &Thing| {
        thing.text("name") == name_in(config) && thing.text("team") == team_in(config)
    };
    name_in(config)?;
    things
        .iter()
        .find(|(_, thing)| is_it(thing))
        .map(|(key, _)| key)
}

impl Cloud {
    /// The types differ from `thing` in one way each:
    ///
    /// | Type | Difference |
    /// |---|---|
    /// | `plain` | Does not support upsert |
    /// | `owned` | Is replaced by the driver |
    /// | `buffered` | Leaves notes |
    /// | `keyed` | Has a secret output |
    /// | `unique` | Says that its create is safe to repeat, which is true if it has a name. It rehearses a replace |
    /// | `loose` | May share its name with another |
    /// | `member` | Says that its ids are unique only within a `team` |
    /// | `minted` | Replays tokens, and cannot be found by one: see [`tokens`] |
    /// | `sibling` | Is changed in turn with the others of its `team` |
    pub(crate) fn driver(&self) -> LoadedDriver {
        let text = json!({ "type": "string" });
        let config = json!({ "type": "object", "additionalProperties": false, "properties": {
            "name": text, "flavor": text, "parent": text, "link": text, "within": text, "note": text, "password": text,
            "team": text, "pin": text, "size": { "type": "integer" }, "readyAfter": { "type": "integer" }, "tags": { "type": "object" },
        }});
        let outputs = json!({ "type": "object", "properties": {
            "serial": { "type": "integer" }, "ready": { "type": "boolean" }, "key": text,
        }});
        let mut driver = LoadedDriver::default();
        driver.digest = self.digest.clone();
        driver.abilities.replace = true;
        driver.abilities.finalize = true;
        driver.description.name = "cloud".into();
        driver.description.config_schema = json!({ "type": "object" }).to_string();
        for name in [
            "thing", "plain", "owned", "buffered", "keyed", "unique", "loose", "member", "minted",
            "sibling",
        ] {
            let mut described = ResourceType::default();
            described.name = name.into();
            described.config_schema = config.to_string();
            described.outputs_schema = outputs.to_string();
            described.schema_version = self.schema_version;
            described.write_only = vec![FieldPath::key(WRITE_ONLY)];
            described.secret_config = vec![FieldPath::key("password")];
            described.upsert = name != "plain";
            described.read_lag_ms = Some(self.lag_ms);
            described.repeatable_create = name == "unique";
            described.rehearses_replace = name == "unique";
            if name == "keyed" {
                described.secret_outputs = vec![FieldPath::key("key")];
            }
            if name == "member" {
                described.id_scope = IdScope::Fields(vec!["team".into()]);
            }
            if name == "sibling" {
                let mut config = config.clone();
                config["properties"]["team"]["x-serial-by"] = true.into();
                described.config_schema = config.to_string();
            }
            if name == tokens::TYPE_NAME {
                described.token_lifetime_ms = Some(tokens::TOKEN_LIFETIME_MS);
                described.unchecked = "It does not look at the weather.".into();
            }
            driver.description.types.push(described);
        }
        driver
    }

    pub(crate) fn id_of(&self, name: &str) -> Option<String> {
        self.things
            .iter()
            .find(|(_, thing)| thing.text("name") == Some(name))
            .map(|(id, _)| id.clone())
    }

    #[track_caller]
    pub(crate) fn thing(&mut self, name: &str) -> &mut Thing {
        let id = self
            .id_of(name)
            .unwrap_or_else(|| panic!("there is no thing called {name}"));
        self.things.get_mut(&id).unwrap()
    }

    pub(crate) fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self
            .things
            .values()
            .filter_map(|thing| thing.text("name"))
            .collect();
        names.sort_unstable();
        names
    }

    /// Makes a thing as a stranger would.
    pub(crate) fn plant(&mut self, config: serde_json::Value) -> String {
        self.insert(&config.into(), "")
    }

    pub(crate) fn set(&mut self, name: &str, field: &str, value: impl Into<serde_json::Value>) {
        self.thing(name)
            .config
            .set(&FieldPath::key(field).0, value.into().into());
    }

    pub(crate) fn drop_thing(&mut self, name: &str) {
        self.things
            .retain(|_, thing| thing.text("name") != Some(name));
    }

    fn insert(&mut self, config: &Value, token: &str) -> String {
        self.serial += 1;
        let shown_token = if self.forgets_tokens && name_in(config).is_some() {
            ""
        } else {
            token
        };
        let mut id = format!("i-{}", self.serial);
        if let Some(team) = team_in(config) {
            let serial = self.team_serials.entry(team.to_owned()).or_default();
            *serial += 1;
            id = format!("m-{serial}");
        }
        let (key, config) = (key_of(config, &id), config.to_revealed_json().into());
        let thing = Thing {
            config,
            serial: self.serial,
            token: shown_token.into(),
            reads: 0,
            made_by: token.into(),
            version: 0,
        };
        self.things.insert(key.clone(), thing);
        key
    }

    /// Lets time pass, and finishes the late calls that are due.
    pub(crate) fn advance_to(&mut self, now_ms: u64) {
        self.late_calls.sort_by_key(|late| late.due_ms);
        while self
            .late_calls
            .first()
            .is_some_and(|late| late.due_ms <= now_ms)
        {
            let late = self.late_calls.remove(0);
            self.now_ms = late.due_ms;
            // Recovery assumes this of a server: a call does not overtake a later one on the same
            // object.
            if late.version == self.version_of_target(&late.call) {
                let deleted = self.deleted.clone();
                self.answer(&late.call).ok();
                // The run that sent the call answered for it.
                self.deleted = deleted;
            }
        }
        self.now_ms = now_ms;
        self.past
            .retain(|(changed_ms, _)| changed_ms + self.lag_ms > now_ms);
    }

    /// Takes a mutation, and carries it out after a while.
    pub(crate) fn answer_late(&mut self, call: Call, delay_ms: u64) {
        let version = self.version_of_target(&call);
        self.late_calls.push(LateCall {
            due_ms: self.now_ms + delay_ms,
            call,
            version,
        });
    }

    fn version_of_target(&self, call: &Call) -> Option<u32> {
        let (Call::Update { prior, .. } | Call::Replace { prior, .. } | Call::Delete { prior, .. }) =
            call
        else {
            return None;
        };
        self.things
            .get(&key_of(&prior.applied, prior.object.id.as_str()))
            .map(|thing| thing.version)
    }

    /// Whether reads show all there is, and nothing more is to come.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.late_calls.is_empty() && self.past.is_empty()
    }

    fn visible(&self) -> &Things {
        self.past.first().map_or(&self.things, |(_, things)| things)
    }

    /// Such as `create a`: what tests match faults against.
    pub(crate) fn label(&self, call: &Call) -> String {
        let (verb, config) = match call {
            Call::Create { config, .. } => ("create", config),
            Call::Update { config, .. } => ("update", config),
            Call::Replace { config, .. } => ("replace", config),
            Call::Delete { prior, .. } => ("delete", &prior.applied),
            Call::Diff { config, .. } => ("diff", config),
            Call::Read {
                selector: Selector::Recorded(prior),
                ..
            } => ("read", &prior.applied),
            Call::Read {
                selector: Selector::ByConfig { config, .. } | Selector::ById { config, .. },
                ..
            } => ("find", config),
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
        Reply::Progress(Progress::Pending {
            operation,
            retry_after_ms: 1000,
        })
    }

    pub(crate) fn answer(&mut self, call: &Call) -> Result<Reply, DriverError> {
        match call {
            Call::Create { .. } | Call::Update { .. } | Call::Delete { .. }
                if tokens::is_about_minted(call) =>
            {
                self.begin_operation(call, None)
            }
            Call::Poll { operation, .. } if tokens::is_about_minted(call) => {
                self.poll_operation(operation)
            }
            _ => {
                self.check_policy(call)?;
                self.carry_out(call)
            }
        }
    }

    fn carry_out(&mut self, call: &Call) -> Result<Reply, DriverError> {
        let is_mutation = matches!(
            call,
            Call::Create { .. } | Call::Update { .. } | Call::Delete { .. } | Call::Replace { .. }
        );
        if is_mutation && self.lag_ms > 0 {
            self.past.push((self.now_ms, self.things.clone()));
        }
        let key = match call {
            Call::Target => return Ok(Reply::Target(self.target.as_str().into())),
            Call::Diff {
                type_name,
                prior,
                config,
            } => return Ok(Reply::Diff(diff(type_name, prior.as_ref(), config))),
            Call::Read { selector, .. } => return Ok(Reply::Read(self.read(selector))),
            Call::Poll { operation, .. } => return self.poll(operation),
            Call::Discard { .. } => return Ok(Reply::Done),
            Call::Finalize { notes } => {
                self.flushed.push(notes.clone());
                return Ok(Reply::Done);
            }
            Call::Create {
                type_name,
                config,
                token,
            } => Some(self.create(type_name, config, token.as_str())?),
            Call::Update { prior, config, .. } => {
                let key = key_of(&prior.applied, prior.object.id.as_str());
                let thing = self
                    .things
                    .get_mut(&key)
                    .ok_or_else(|| error(ErrorKind::NotFound, "gone"))?;
                thing.config = config.to_revealed_json().into();
                thing.version += 1;
                Some(key)
            }
            Call::Delete { prior, .. } => self
                .delete(&key_of(&prior.applied, prior.object.id.as_str()))
                .map(|()| None)?,
            Call::Replace {
                type_name,
                prior,
                config,
                token,
            } => {
                self.delete(&key_of(&prior.applied, prior.object.id.as_str()))?;
                Some(self.create(type_name, config, token.as_str())?)
            }
            other => panic!("the model cloud has no answer to {other:?}"),
        };
        let label = self.label(call);
        let is_buffered = matches!(call, Call::Create { type_name, .. } if type_name == "buffered");
        let notes = is_buffered.then(|| label.clone()).into_iter().collect();
        self.log.push(label);
        let object = key.and_then(|key| object(&self.things, &key));
        Ok(Reply::Progress(Progress::Finished {
            object,
            notes,
            flaw: None,
        }))
    }

    fn check_policy(&self, call: &Call) -> Result<(), DriverError> {
        let is_odd = |config: &Value| {
            config
                .field("size")
                .is_some_and(|size| size.to_revealed_json().as_u64().unwrap_or(0) % 2 == 1)
        };
        match (self.policy, call) {
            (Some(Policy::OddSizes), Call::Create { config, .. } | Call::Update { config, .. })
                if is_odd(config) =>
            {
                Err(error(
                    ErrorKind::Invalid,
                    "size is immutable, and odd sizes are forbidden",
                ))
            }
            (
                Some(Policy::OddSizes),
                Call::Diff {
                    prior: None,
                    config,
                    ..
                },
            ) if is_odd(config) => Err(error(ErrorKind::Forbidden, "the dry run is denied")),
            (Some(Policy::Creates), Call::Create { .. }) => {
                Err(error(ErrorKind::Forbidden, "the quota is used up"))
            }
            (Some(Policy::Deletes), Call::Delete { .. }) => {
                Err(error(ErrorKind::NotFound, "not found"))
            }
            _ => Ok(()),
        }
    }

    fn read(&mut self, selector: &Selector) -> Option<Found> {
        let (key, has_token) =
            match selector {
                Selector::Recorded(Prior {
                    object: Object { id, .. },
                    applied: config,
                    ..
                })
                | Selector::ById { id, config } => (key_of(config, id.as_str()), false),
                Selector::ByConfig { config, token } => {
                    match self.visible().iter().find(|(_, thing)| {
                        token.as_ref().is_some_and(|it| it.as_str() == thing.token)
                    }) {
                        Some((key, _)) => (key.clone(), true),
                        None => (named(self.visible(), config)?.clone(), false),
                    }
                }
                other => panic!("the model cloud cannot read by {other:?}"),
            };
        if let Some(thing) = self.things.get_mut(&key) {
            thing.reads += 1;
        }
        Some(Found::new(object(self.visible(), &key)?, has_token))
    }

    fn create(
        &mut self,
        type_name: &str,
        config: &Value,
        token: &str,
    ) -> Result<String, DriverError> {
        if self.refuses_creates {
            return Err(error(ErrorKind::Other, "out of capacity"));
        }
        if type_name != "loose" && named(&self.things, config).is_some() {
            return Err(error(ErrorKind::AlreadyExists, "the name is taken"));
        }
        if config
            .field("parent")
            .and_then(Value::as_str)
            .is_some_and(|parent| !self.things.contains_key(parent))
        {
            return Err(error(ErrorKind::Invalid, "there is no such parent"));
        }
        let key = self.insert(config, token);
        if type_name == tokens::TYPE_NAME {
            self.things.get_mut(&key).unwrap().token.clear();
        }
        Ok(key)
    }

    /// What names the thing in `within` goes with it.
    fn delete(&mut self, id: &str) -> Result<(), DriverError> {
        if self
            .things
            .values()
            .any(|thing| thing.text("parent") == Some(id))
        {
            return Err(error(ErrorKind::Other, "it is in use"));
        }
        let Some(thing) = self.things.remove(id) else {
            return Ok(());
        };
        self.deleted.push(id.to_owned());
        let inside = |other: &Thing| {
            other.text("within").is_some() && other.text("within") == thing.text("name")
        };
        let ids: Vec<_> = self
            .things
            .iter()
            .filter(|(_, other)| inside(other))
            .map(|(id, _)| id.clone())
            .collect();
        ids.iter().try_for_each(|id| self.delete(id))
    }

    fn poll(&mut self, operation: &str) -> Result<Reply, DriverError> {
        match self.operations.remove(operation) {
            None => Err(error(ErrorKind::NotFound, "there is no such operation")),
            Some((call, 0)) => self.answer(&call),
            Some((call, polls)) => {
                self.operations
                    .insert(operation.to_owned(), (call, polls - 1));
                Ok(Reply::Progress(Progress::Pending {
                    operation: operation.to_owned(),
                    retry_after_ms: 1000,
                }))
            }
        }
    }
}

fn object(things: &Things, key: &str) -> Option<Object> {
    let thing = things.get(key)?;
    let ready_after = thing
        .config
        .field("readyAfter")
        .and_then(|after| after.to_revealed_json().as_u64());
    let ready = u64::from(thing.reads) >= ready_after.unwrap_or(0);
    let outputs = json!({ "serial": thing.serial, "ready": ready, "key": format!("key-of-{}", thing.serial) });
    let mut config = thing.config.clone();
    config.remove(&FieldPath::key(WRITE_ONLY).0);
    let id = key.rsplit('/').next()?.into();
    Some(Object::new(id, config, outputs.into()))
}

fn diff(type_name: &str, prior: Option<&Prior>, config: &Value) -> Difference {
    let live = prior.map_or(&Value::Null, |prior| &prior.object.config);
    let mut keys: Vec<_> = [live, config]
        .into_iter()
        .filter_map(Value::as_map)
        .flat_map(|map| map.keys())
        .collect();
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
    let serial = prior
        .and_then(|prior| prior.object.outputs.field("serial"))
        .cloned();
    let mut difference = Difference::default();
    difference.changes = keys.into_iter().filter_map(change).collect();
    difference.outputs = Value::Map(
        serial
            .map(|serial| ("serial", serial))
            .into_iter()
            .collect(),
    );
    difference.identity = name_in(config).map(|name| key_of(config, name).into());
    difference.owns_replace = type_name == "owned";
    difference
}
