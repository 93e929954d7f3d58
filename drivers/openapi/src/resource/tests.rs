//! Types from a small document, against a server that answers in an envelope which it omits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_json_api::life::merge;
use caisson_sdk::http::Response;
use caisson_sdk::testing::{Harness, UNKNOWN, mock_http};
use caisson_sdk::{IdScope, Path};
use serde_json::{Value, json};

use super::object::unmarked_secrets;
use crate::definition::Definition;
use crate::driver::OpenApi;

const TYPE: &str = "team_app";

type Objects = Rc<RefCell<BTreeMap<String, Value>>>;

fn document() -> String {
    let text = json!({ "type": "string" });
    let settings =
        json!({ "name": text, "note": text, "ttl": text, "config": { "type": "object" } });
    let mut shown = settings.clone();
    shown["id"] = json!({ "type": "integer" });
    shown["uses"] = json!({ "type": "integer" });
    shown["client_secret"] = text;
    let content = |schema| json!({ "content": { "application/json": { "schema": schema } } });
    let body = content(json!({ "type": "object", "properties": settings, "required": ["name"] }));
    let app = json!({ "type": "object", "properties": shown });
    let one = json!({ "200": content(app.clone()) });
    let all = json!({ "200": content(json!({ "type": "array", "items": app })) });
    let paths = json!({
        "/teams/{team}/apps": {
            "get": { "responses": all },
            "post": { "requestBody": body, "responses": one },
        },
        "/teams/{team}/apps/{id}": {
            "get": { "responses": one },
            "patch": { "requestBody": body, "responses": one },
            "delete": {},
        },
    });
    json!({ "openapi": "3.0.3", "paths": paths }).to_string()
}

/// The server makes a `client_secret`, and shows it only in the reply to the create.
fn serve() -> Objects {
    let objects = Objects::default();
    let shared = objects.clone();
    mock_http(move |request| {
        let mut objects = shared.borrow_mut();
        let id = request.url.rsplit('/').next().unwrap().to_owned();
        let sent = serde_json::from_slice(&request.body).unwrap_or_default();
        let data = match (request.method.as_str(), id.as_str()) {
            ("GET", "apps") => objects.values().cloned().collect(),
            ("POST", _) => {
                let mut app =
                    json!({ "id": 1, "uses": "0", "ttl": 60, "note": "", "client_secret": "" });
                merge(app.as_object_mut().unwrap(), &sent);
                objects.insert("1".into(), app.clone());
                app["client_secret"] = "made-once".into();
                app
            }
            _ => match objects.get_mut(&id) {
                Some(app) => {
                    merge(app.as_object_mut().unwrap(), &sent);
                    app.clone()
                }
                None => return Ok(Response::new(404, "")),
            },
        };
        let reply = json!({ "request": 5, "data": data });
        Ok(Response::new(200, reply.to_string()))
    });
    objects
}

fn harness(entry: Value) -> Harness<OpenApi> {
    let overlay = json!({ "types": { TYPE: entry } });
    let config =
        json!({ "baseUrl": "https://api.test", "document": document(), "overlay": overlay });
    let mut harness = Harness::new(config).unwrap();
    harness.load_type(TYPE).unwrap().unwrap();
    harness
}

#[test]
fn outputs_fit_their_schema_and_keep_what_was_shown_once() {
    let (objects, mut harness) = (serve(), harness(json!({})));
    let config = json!({ "team": "t", "name": "a", "note": "x" });
    let record = harness.create(TYPE, config.clone()).unwrap();
    let outputs = json!({ "uses": 0, "ttl": "60", "client_secret": "made-once" });
    assert_eq!((&record.config, &record.outputs), (&config, &outputs));

    let record = harness.update(&record, json!({ "team": "t", "name": "a", "note": "y" }));
    let record = harness.read(&record.unwrap()).unwrap().unwrap();
    assert_eq!(record.outputs, outputs);

    objects.borrow_mut().get_mut("1").unwrap()["uses"] = "many".into();
    let record = harness.read(&record).unwrap().unwrap();
    assert_eq!(record.outputs.get("uses"), None);
}

#[test]
fn a_lookup_and_the_lister_report_every_readable_field_and_hide_secrets() {
    let (_, mut harness) = (serve(), harness(json!({})));
    let config = json!({ "team": "t", "name": "a", "config": { "url": "u", "password": "p" } });
    let secret = [Path::from(["config", "password"])];
    assert_eq!(
        harness
            .diff(TYPE, None, config.clone())
            .unwrap()
            .secret_config,
        secret
    );
    harness.create(TYPE, config.clone()).unwrap();

    let mut expected = config;
    expected["ttl"] = "60".into();
    let listed = harness.list(TYPE, json!({ "team": "t" })).unwrap();
    assert_eq!(
        (&listed[0].applied, &listed[0].secret_config[..]),
        (&expected, &secret[..])
    );
    assert_eq!(
        harness.list(TYPE, json!({})).unwrap_err().path,
        Some("team".into())
    );

    expected["note"] = "".into();
    for query in [
        json!({ "team": "t", "name": "a" }),
        json!({ "team": "t", "id": 1 }),
    ] {
        let found = harness.find(TYPE, query, None).unwrap().unwrap();
        assert_eq!(
            (&found.config, &found.secret_config[..]),
            (&expected, &secret[..])
        );
        assert_eq!(found.outputs["ttl"], "60");
    }
}

#[test]
fn a_secret_that_only_the_server_has_is_hidden_in_a_change() {
    let (objects, mut harness) = (
        serve(),
        harness(json!({ "fields": { "config": { "exact": true } } })),
    );
    let config = json!({ "team": "t", "name": "a", "config": { "url": "u" } });
    let record = harness.create(TYPE, config.clone()).unwrap();
    objects.borrow_mut().get_mut("1").unwrap()["config"]["api_key"] = "k".into();
    let record = harness.read(&record).unwrap().unwrap();
    let diff = harness.diff(TYPE, Some(&record), config).unwrap();
    assert_eq!(diff.secret_config, [Path::from(["config", "api_key"])]);
}

#[test]
fn a_reply_is_searched_by_name_only_where_no_schema_has_decided() {
    let schema = json!({ "properties": { "token": { "type": "string" }, "response": {} } });
    let outputs = json!({ "token": "plain", "response": { "auth": { "client_token": "s" } } });
    let found = unmarked_secrets(&outputs, &schema);
    assert_eq!(found, [Path::from(["response", "auth", "client_token"])]);
}

#[test]
fn the_identity_and_the_scope_come_from_the_parameters_and_the_key() {
    let mut harness = harness(json!({}));
    let description = harness.load_type(TYPE).unwrap().unwrap();
    assert_eq!(description.id_scope, IdScope::Fields(vec!["team".into()]));
    let mut identity = |config| harness.diff(TYPE, None, config).unwrap().identity;
    let first = identity(json!({ "team": "t", "name": "a" }));
    assert!(first.is_some());
    assert_eq!(
        identity(json!({ "team": "t", "name": "a", "note": UNKNOWN })),
        first
    );
    assert_ne!(identity(json!({ "team": "u", "name": "a" })), first);
    assert_eq!(identity(json!({ "team": UNKNOWN, "name": "a" })), None);
    assert!(
        harness
            .diff(TYPE, None, json!({ "team": "t", "id": 1 }))
            .is_err()
    );
}

#[test]
fn the_overlay_line_in_a_refusal_does_what_it_says() {
    serve();
    let mut refusing = harness(
        json!({ "update": { "fields": ["name"] }, "fields": { "ttl": { "onChange": "refuse" } } }),
    );
    let record = refusing
        .create(TYPE, json!({ "team": "t", "name": "a", "ttl": "1" }))
        .unwrap();
    let config = json!({ "team": "t", "name": "a", "ttl": "2" });
    let error = refusing
        .diff(TYPE, Some(&record), config.clone())
        .unwrap_err();
    let line = "`types: { team_app: { fields: { ttl: { onChange: replace } } } }`";
    assert!(error.message.contains(line), "{error}");
    assert_eq!(error.path, Some("ttl".into()));

    let mut mended = harness(json!({ "fields": { "ttl": { "onChange": "replace" } } }));
    assert!(mended.diff(TYPE, Some(&record), config).unwrap().replaces());
}

#[test]
fn the_description_names_what_no_read_shows_and_the_field_that_renames() {
    let fields = json!({ "note": { "writeOnly": true }, "name": { "onChange": "update" } });
    let entry = json!({ "id": "name", "fields": fields });
    let description = harness(entry).load_type(TYPE).unwrap().unwrap();
    assert!(description.unchecked.ends_with("no read shows `note`."));
    assert_eq!(
        description.config_schema["properties"]["name"]["x-renames"],
        true
    );
    assert!(
        Definition::default()
            .description()
            .unchecked
            .starts_with("No call reads")
    );
}

#[test]
fn the_id_stays_known_in_the_plan_of_a_type_that_can_be_renamed() {
    let entry = json!({ "id": "name", "fields": { "name": { "onChange": "update" } } });
    let (objects, mut harness) = (serve(), harness(entry));
    objects
        .borrow_mut()
        .insert("a".into(), json!({ "name": "a", "note": "x" }));
    let config = json!({ "team": "t", "name": "a" });
    let record = harness.import(TYPE, "a", config).unwrap().unwrap();
    for (name, id) in [("a", Some("a")), ("b", Some("b")), (UNKNOWN, None)] {
        let config = json!({ "team": "t", "name": name, "note": "y" });
        let diff = harness.diff(TYPE, Some(&record), config).unwrap();
        assert_eq!((diff.id.as_deref(), diff.replaces()), (id, false));
    }
}

#[test]
fn the_lister_goes_by_the_default_of_a_parameter() {
    serve();
    let mut harness = harness(json!({ "fields": { "team": { "schema": { "default": "t" } } } }));
    harness.create(TYPE, json!({ "name": "a" })).unwrap();
    let listed = harness.list(TYPE, json!({})).unwrap();
    assert_eq!(listed[0].applied, json!({ "name": "a", "ttl": "60" }));
}

#[test]
fn an_output_that_the_create_should_have_shown_is_missed_aloud() {
    let once = |from| json!({ "from": from, "shownOnce": true, "schema": { "type": "string" } });
    let outputs = json!({ "right": once("client_secret"), "wrong": once("data.client_secret") });
    let (_, mut harness) = (serve(), harness(json!({ "outputs": outputs })));
    let config = json!({ "team": "t", "name": "a" });
    harness.create(TYPE, config).unwrap();
    let warnings = caisson_sdk::testing::logged().join("\n");
    assert!(
        warnings.contains("the output `wrong` is null"),
        "{warnings}"
    );
    assert!(!warnings.contains("`right`"), "{warnings}");
}

#[test]
fn an_import_by_name_is_told_of_adopt() {
    let (_, mut harness) = (serve(), harness(json!({})));
    let config = json!({ "team": "t", "name": "a" });
    let error = harness.import(TYPE, "a", config.clone()).unwrap_err();
    assert!(error.message.contains("`adopt: true`"), "{error}");
    assert!(harness.import(TYPE, "7", config).unwrap().is_none());
}
