use std::cell::RefCell;
use std::rc::Rc;

use caisson_sdk::http::{Request, Response};
use caisson_sdk::testing::{Harness, logged, mock_http};
use caisson_sdk::{Catalog, ErrorKind};
use serde_json::{Value, json};

use crate::definition::Definition;
use crate::driver::OpenApi;

const URL: &str = "https://api.test/spec";

fn document(collections: &[&str]) -> String {
    let thing = json!({ "properties": { "name": { "type": "string" } } });
    let reply = json!({ "200": { "schema": thing } });
    let mut paths = json!({ "/orgs/{org}/rename": { "post": {} } });
    for collection in collections {
        let body = json!([{ "in": "body", "name": "body", "schema": thing }]);
        paths[format!("/orgs/{{org}}/{collection}/{{name}}")] =
            json!({ "get": { "responses": reply }, "put": { "parameters": body }, "delete": {} });
    }
    json!({ "swagger": "2.0", "host": "other.test", "basePath": "/v1", "paths": paths }).to_string()
}

fn harness(document: &str, overlay: Value) -> Harness<OpenApi> {
    let config = json!({
        "baseUrl": "https://api.test/",
        "headers": { "x-tenant": "shop" },
        "document": document,
        "overlay": overlay,
    });
    Harness::new(config).unwrap()
}

#[derive(Default)]
struct Server {
    text: String,
    etag: Option<&'static str>,
    requests: Vec<Request>,
    documents_sent: usize,
}

fn serve(text: String, etag: Option<&'static str>) -> Rc<RefCell<Server>> {
    let shared = Rc::new(RefCell::new(Server {
        text,
        etag,
        ..Server::default()
    }));
    let server = Rc::clone(&shared);
    mock_http(move |request| {
        let mut server = server.borrow_mut();
        server.requests.push(request.clone());
        if !request.url.ends_with("/spec") {
            return Ok(Response::new(404, ""));
        }
        if server.etag.is_some() && header(request, "if-none-match") == server.etag {
            return Ok(Response::new(304, ""));
        }
        server.documents_sent += 1;
        let mut response = Response::new(200, server.text.clone());
        response
            .headers
            .extend(server.etag.map(|etag| ("etag".into(), etag.into())));
        Ok(response)
    });
    shared
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    let found = request.headers.iter().find(|(other, _)| other == name);
    found.map(|(_, value)| value.as_str())
}

/// Makes a type as an earlier run would have cached it. A type that is made anew lacks its summary.
fn cached(text: &str, etag: Option<&str>) -> Definition {
    use sha2::{Digest, Sha256};
    Definition {
        summary: "cached".into(),
        source: Some(crate::definition::SourceVersion {
            sha256: hex::encode(Sha256::digest(text)),
            etag: etag.map(str::to_owned),
        }),
        ..Definition::default()
    }
}

fn is_reused(harness: &mut Harness<OpenApi>, earlier: &Definition) -> bool {
    let entry = harness.driver().refresh_type("org_team", earlier.clone());
    entry.unwrap() == Some(caisson_sdk::CatalogEntry::live(earlier.clone()))
}

#[test]
fn requests_go_to_the_base_url_and_the_base_path() {
    let server = serve(String::new(), None);
    let mut harness = harness(&document(&["teams"]), Value::Null);
    harness.load_type("org_team").unwrap().unwrap();
    let config = json!({ "org": "shop", "name": "devs" });
    assert_eq!(harness.find("org_team", config, None).unwrap(), None);
    let requests = &server.borrow().requests;
    assert_eq!(requests[0].url, "https://api.test/v1/orgs/shop/teams/devs");
    assert_eq!(header(&requests[0], "x-tenant"), Some("shop"));
}

#[test]
fn an_unchanged_document_is_asked_for_once_and_not_parsed() {
    for etag in [Some("\"1\""), None] {
        let server = serve("not parsed".into(), etag);
        let mut harness = harness(URL, Value::Null);
        for _ in 0..2 {
            assert!(is_reused(&mut harness, &cached("not parsed", etag)));
        }
        assert_eq!(server.borrow().requests.len(), 1);
        assert_eq!(server.borrow().documents_sent, usize::from(etag.is_none()));
    }
}

#[test]
fn a_changed_document_makes_the_type_anew() {
    serve(document(&["teams"]), Some("\"2\""));
    assert!(!is_reused(
        &mut harness(URL, Value::Null),
        &cached("old", Some("\"1\""))
    ));
}

#[test]
fn a_document_at_a_url_may_gain_a_type() {
    let server = serve(document(&["teams"]), None);
    let mut harness = harness(URL, Value::Null);
    assert_eq!(harness.load_type("org_hook").unwrap(), None);
    server.borrow_mut().text = document(&["teams", "hooks"]);
    assert!(harness.load_type("org_hook").unwrap().is_some());
}

#[test]
fn another_host_gets_none_of_the_headers() {
    let server = serve(document(&["teams"]), None);
    for (url, expected) in [(URL, Some("shop")), ("https://docs.test/spec", None)] {
        harness(url, Value::Null).load_type("org_team").unwrap();
        let request = server.borrow_mut().requests.pop().unwrap();
        assert_eq!(header(&request, "x-tenant"), expected);
    }
}

#[test]
fn a_missing_document_is_not_taken_for_a_missing_type() {
    serve(String::new(), None);
    let mut harness = harness("https://api.test/gone?key=hidden", Value::Null);
    let error = harness.load_type("org_team").unwrap_err();
    assert_eq!(error.kind, ErrorKind::Invalid);
    assert_eq!(
        error.message,
        "cannot fetch the document at https://api.test/gone: the server answered 404"
    );
}

#[test]
fn a_name_that_is_no_type_gets_advice() {
    let overlay = json!({ "types": { "webhook": { "from": "org_hook" } } });
    let mut harness = harness(&document(&["teams", "hooks"]), overlay);
    for (name, advice) in [
        ("teams", "did you mean `org_team`?"),
        ("org_hook", "renames it to `webhook`"),
        ("org_rename", "create: POST /orgs/{org}/rename"),
    ] {
        let error = harness.load_type(name).unwrap_err();
        assert!(error.message.ends_with(advice), "{error}");
    }
}

#[test]
fn a_misspelt_entry_never_lets_its_type_go_uncorrected() {
    let overlay = json!({ "types": { "org_taem": { "key": ["name"] } } });
    let text = document(&["teams", "secrets"]);
    assert!(
        harness(&text, overlay.clone())
            .load_type("org_secret")
            .is_err()
    );
    serve(text, None);
    let mut live = harness(URL, overlay);
    assert!(live.load_type("org_team").is_err());
    assert!(live.load_type("org_secret").unwrap().is_some());
    assert!(format!("{:?}", logged()).contains("org_taem"));
}

#[test]
fn a_file_name_is_not_taken_for_a_document() {
    let config = json!({ "baseUrl": "https://api.test", "document": "swagger.json" });
    let error = Harness::<OpenApi>::new(config).err().unwrap();
    assert!(error.message.ends_with("`${file(\"swagger.json\")}`"));
}
