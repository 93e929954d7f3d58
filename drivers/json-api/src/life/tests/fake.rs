//! A collection at `/things`, and the calls that the engine would make about it.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use caisson_sdk::http::{Request, Response};
use caisson_sdk::testing::mock_http;
use caisson_sdk::{Path, Result};
use serde_json::{Value, json};

use crate::life::values::patch;
use crate::life::{Advice, Collection, Dialect, Failure, Fix, Outcome, Record, Settings, Snapshot};
use crate::recipe::{Call, Encoding, Field, IdSource, List, Read, Recipe};
use crate::wire::{Api, RecipeSource};

type Objects = BTreeMap<String, Value>;
type Twist = Box<dyn FnMut(&Request, &mut Objects) -> Option<Response>>;

pub(super) struct Server {
    pub objects: Objects,
    /// This gets each object before it is stored, with what was there before.
    pub on_store: fn(&mut Value, &Value),
    /// This may answer a request in the server's place.
    pub twist: Twist,
    pub writes: Vec<(String, Value)>,
}

impl Server {
    fn answer(&mut self, request: &Request) -> Response {
        let (method, path) = (request.method.as_str(), path_of(request));
        let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        if method != "GET" {
            self.writes.push((format!("{method} {path}"), body.clone()));
        }
        if let Some(response) = (self.twist)(request, &mut self.objects) {
            return response;
        }
        let new_id = (self.objects.len() + 1).to_string();
        let id = path.strip_prefix("/things/").unwrap_or(&new_id).to_owned();
        let old = self.objects.get(&id).cloned().unwrap_or_default();
        let mut object = match (method, path) {
            ("GET", "/things") => return reply(200, self.objects.values().cloned().collect()),
            ("POST", "/things") => map(json!({ "id": id })),
            ("PUT", _) => Settings::new(),
            _ if old.is_null() => return Response::new(404, ""),
            ("GET", _) => return reply(200, old),
            ("DELETE", _) => return reply(200, self.objects.remove(&id).into()),
            _ => map(old.clone()),
        };
        patch(&mut object, &map(body));
        let mut object = Value::from(object);
        (self.on_store)(&mut object, &old);
        self.objects.insert(id, object.clone());
        reply(200, object)
    }
}

pub(super) fn path_of(request: &Request) -> &str {
    request.url.strip_prefix("http://api").unwrap()
}

pub(super) fn reply(status: u16, body: Value) -> Response {
    Response::new(status, body.to_string())
}

pub(super) fn with_header(mut response: Response, name: &str, value: &str) -> Response {
    response.headers.push((name.into(), value.into()));
    response
}

pub(super) fn map(value: Value) -> Settings {
    serde_json::from_value(value).unwrap()
}

pub(super) fn call(request: &str) -> Call {
    let (method, path) = request.split_once(' ').unwrap();
    let has_body = !matches!(method, "GET" | "DELETE");
    Call {
        method: method.into(),
        path: path.into(),
        encoding: if has_body {
            Encoding::Json
        } else {
            Encoding::None
        },
        ..Call::default()
    }
}

pub(super) fn taking(request: &str, fields: &[&str]) -> Call {
    Call {
        fields: Some(fields.iter().map(|it| (*it).to_owned()).collect()),
        ..call(request)
    }
}

/// The server's own fields are `id`, `version` and `key`.
struct Plain;

impl Dialect for Plain {
    fn advice(&self, fix: Fix<'_>) -> Advice {
        let text = format!("{fix:?}").split('(').next().unwrap().to_owned();
        Advice { text, at: None }
    }

    fn config_path(&self, setting: &Path) -> Path {
        setting.clone()
    }

    fn writable(&self, mut shown: Settings) -> Settings {
        shown.retain(|name, _| self.is_setting(name));
        shown
    }

    fn is_setting(&self, name: &str) -> bool {
        !["id", "version", "key"].contains(&name)
    }

    fn outputs_shown_once(&self, object: &Value) -> Vec<String> {
        Vec::from_iter((object["key"] == "***").then(|| "key".to_owned()))
    }

    fn holds_secret(&self, reply: &Value) -> bool {
        !reply["key"].is_null()
    }
}

pub(super) struct Case {
    pub recipe: Recipe,
    /// These are the texts of all the operations that were pending.
    pub journal: RefCell<Vec<String>>,
    api: Api,
    server: Rc<RefCell<Server>>,
}

impl Case {
    /// The server gives the ids, and `name` is the key.
    pub(super) fn new() -> Self {
        let server = Rc::new(RefCell::new(Server {
            objects: Objects::new(),
            on_store: |_, _| {},
            twist: Box::new(|_, _| None),
            writes: Vec::new(),
        }));
        let shared = server.clone();
        mock_http(move |request| Ok(shared.borrow_mut().answer(request)));
        let recipe = Recipe {
            key: vec!["name".into()],
            create: Some(call("POST /things")),
            read: Read::Call(Box::new(call("GET /things/{id}"))),
            updates: vec![call("PATCH /things/{id}")],
            delete: Some(call("DELETE /things/{id}")),
            list: Some(List {
                call: call("GET /things"),
                paging: None,
            }),
            ..Recipe::default()
        };
        Self {
            recipe,
            journal: RefCell::default(),
            api: Api::new("http://api", BTreeMap::new()),
            server,
        }
    }

    /// The name is the id, and a create writes over what is there.
    pub(super) fn upserting() -> Self {
        let mut case = Self::new();
        case.recipe.id = IdSource::Settings("{name}".into());
        case.recipe.create = Some(call("PUT /things/{name}"));
        case
    }

    /// Has the recipe count as one that the user wrote.
    pub(super) fn make_strict(&mut self) {
        self.api.source = RecipeSource::Stack;
    }

    pub(super) fn field(&mut self, name: &str) -> &mut Field {
        self.recipe.fields.entry(name.into()).or_default()
    }

    pub(super) fn server(&self) -> RefMut<'_, Server> {
        self.server.borrow_mut()
    }

    pub(super) fn twist(
        &self,
        twist: impl FnMut(&Request, &mut Objects) -> Option<Response> + 'static,
    ) {
        self.server().twist = Box::new(twist);
    }

    pub(super) fn put(&self, id: &str, object: Value) {
        self.server().objects.insert(id.into(), object);
    }

    pub(super) fn edit(&self, id: &str, fields: Value) {
        let mut object = map(self.stored(id));
        patch(&mut object, &map(fields));
        self.put(id, object.into());
    }

    pub(super) fn stored(&self, id: &str) -> Value {
        self.server().objects.get(id).cloned().unwrap_or_default()
    }

    pub(super) fn last_write(&self) -> (String, Value) {
        self.server().writes.last().unwrap().clone()
    }

    pub(super) fn collection(&self) -> Collection<'_> {
        Collection {
            api: &self.api,
            recipe: &self.recipe,
            dialect: &Plain,
            read_lag: Duration::ZERO,
        }
    }

    /// Polls to the end without waiting.
    fn finish(&self, mut outcome: Outcome) -> Result<Option<Snapshot>, Failure> {
        loop {
            outcome = match outcome {
                Outcome::Made(snapshot) => return Ok(Some(snapshot)),
                Outcome::Deleted => return Ok(None),
                Outcome::Pending { operation, .. } => {
                    assert!(self.journal.borrow().len() < 1000, "it never ends");
                    self.journal.borrow_mut().push(operation.clone());
                    self.collection().poll(&operation)?
                }
            };
        }
    }

    pub(super) fn create(&self, config: &Value) -> Result<Record, Failure> {
        let outcome = self.collection().create(&map(config.clone()), "token")?;
        Ok(record(self.finish(outcome)?.unwrap(), config))
    }

    pub(super) fn update(&self, old: &Record, config: &Value) -> Result<Record, Failure> {
        let fresh = self.read(old)?.unwrap();
        let outcome = self.collection().update(&fresh, &map(config.clone()))?;
        Ok(record(self.finish(outcome)?.unwrap(), config))
    }

    pub(super) fn delete(&self, old: &Record) -> Result<(), Failure> {
        self.finish(self.collection().delete(old)?).map(drop)
    }

    pub(super) fn read(&self, old: &Record) -> Result<Option<Record>> {
        let applied = old.applied.clone().into();
        Ok(self.collection().read(old)?.map(|it| record(it, &applied)))
    }

    /// Returns the record that the host makes of an object that it takes over.
    pub(super) fn import(&self, id: &str, config: &Value) -> Record {
        let snapshot = self.collection().import(id, &map(config.clone()));
        let snapshot = snapshot.unwrap().unwrap();
        let applied = snapshot.settings.clone().into();
        record(snapshot, &applied)
    }

    /// Reads afresh, and returns the paths that would change. One that forces a replace ends in
    /// `!`.
    pub(super) fn try_plan(&self, old: &Record, config: &Value) -> Result<Vec<String>> {
        let fresh = self.read(old)?.unwrap();
        let changes = self
            .collection()
            .changes(&fresh, &map(config.clone()), &[])?;
        let shown = changes
            .iter()
            .map(|it| format!("{}{}", it.path, if it.force_new { "!" } else { "" }));
        Ok(shown.collect())
    }

    #[track_caller]
    pub(super) fn plans(&self, old: &Record, config: &Value, expected: &[&str]) {
        assert_eq!(self.try_plan(old, config).unwrap(), expected);
    }
}

pub(super) fn record(snapshot: Snapshot, applied: &Value) -> Record {
    Record {
        id: snapshot.id,
        applied: map(applied.clone()),
        live: snapshot.settings,
        response: None,
        shown_once: snapshot.shown_once,
        data: snapshot.data,
    }
}

/// Returns the config with some fields changed. A null takes one out.
pub(super) fn with(config: &Value, changes: Value) -> Value {
    let mut config = map(config.clone());
    patch(&mut config, &map(changes));
    config.into()
}

#[track_caller]
pub(super) fn assert_warned(words: &str) {
    let lines = caisson_sdk::testing::logged();
    assert!(lines.iter().any(|line| line.contains(words)), "{lines:?}");
}
