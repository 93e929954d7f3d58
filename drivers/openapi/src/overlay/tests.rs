use serde_json::{Value, json};

use super::built_in::BUILT_IN;
use super::parse::Layer;
use super::{Outlines, Overlay, Unavailable, parse};
use crate::discovery::discover;
use crate::document::{Document, read_yaml};
use crate::outline::{CallOutline, Outline};

const DOCUMENT: &str = "
swagger: '2.0'
basePath: /api
paths:
  /orgs/{org}/labels:
    get: {}
    post: { parameters: [{ in: body, name: body, schema: { type: object } }] }
  /orgs/{org}/labels/{id}:
    get: {}
    delete: {}
    patch: { parameters: [{ in: body, name: body, schema: { type: object } }] }
  /orgs/{org}/labels/{id}/pin: { post: {} }
  /notes/: { get: {}, post: {} }
";

fn apply(overlay: &Overlay) -> Outlines {
    let document = Document::read(DOCUMENT).unwrap();
    overlay.apply(&document, discover(&document))
}

fn outlines(yaml: &str) -> Outlines {
    let outlines = apply(&Overlay::parse(yaml.into()).unwrap());
    assert!(outlines.flaws.is_empty(), "{:?}", outlines.flaws);
    outlines
}

fn over_built_in(built_in: &str, own: &str) -> Outlines {
    let layer = |yaml| parse::layer(read_yaml(yaml).unwrap()).unwrap();
    let built_in = Layer {
        built_in: Some("test"),
        ..layer(built_in)
    };
    let layers = vec![built_in, layer(own)];
    let outlines = apply(&Overlay { layers });
    assert!(outlines.flaws.is_empty(), "{:?}", outlines.flaws);
    outlines
}

fn outline(outlines: &Outlines, name: &str) -> Outline {
    outlines.outline(name).unwrap().unwrap()
}

fn call(call: &Option<Option<CallOutline>>) -> &CallOutline {
    call.as_ref().unwrap().as_ref().unwrap()
}

#[test]
fn every_built_in_overlay_is_well_formed() {
    for (name, _) in BUILT_IN {
        let outlines = apply(&Overlay::parse(name.into()).unwrap());
        for name in outlines.names() {
            outline(&outlines, name);
        }
    }
}

#[test]
fn an_entry_corrects_replaces_and_takes_out_calls() {
    let outlines = outlines(
        "
defaults: { read: { reply: data }, list: { reply: items }, absent: [{ status: 400 }] }
types:
  org_label:
    read: GET /orgs/{owner}/labels/{+name}
    update: [{ style: full }, 'POST /orgs/{owner}/labels/{+name}/pin']
    list: false
    paging: false
    absent: [{ status: 403 }]
    fields: { color: false, size: { removedAs: 0 } }
",
    );
    let label = outline(&outlines, "org_label");
    assert_eq!(call(&label.create).request, "POST /orgs/{owner}/labels");
    assert_eq!(
        call(&label.delete).request,
        "DELETE /orgs/{owner}/labels/{+name}"
    );
    assert_eq!(call(&label.read).reply.as_deref(), Some("data"));
    assert_eq!((&label.list, &label.paging), (&Some(None), &Some(None)));
    let updates = label.update.unwrap();
    assert_eq!(updates[0].request, "PATCH /orgs/{owner}/labels/{+name}");
    assert!(updates[0].style.is_some() && updates[1].style.is_none());
    assert_eq!(label.absent.len(), 2);
    assert_eq!(label.fields["color"], None);
    assert_eq!(
        label.fields["size"].as_ref().unwrap().removed_as,
        Some(json!(0))
    );
}

#[test]
fn a_rename_takes_the_old_name_unless_that_has_an_entry() {
    let renamed = outlines("types: { label: { from: org_label } }");
    assert_eq!(renamed.names(), ["label"]);
    assert_eq!(
        renamed.unavailable["org_label"],
        Unavailable::RenamedTo("label".into())
    );
    let both = outlines("types: { tag: { from: org_label }, org_label: { key: [name] } }");
    assert_eq!(both.names(), ["org_label", "tag"]);
    assert_eq!(outline(&both, "tag").key, None);
}

#[test]
fn an_entry_on_other_paths_inherits_no_delete_from_its_namesake() {
    let outlines =
        outlines("types: { org_label: { create: POST /notes, list: GET /notes?all=1 } }");
    let label = outline(&outlines, "org_label");
    assert_eq!(label.delete, None);
    assert_eq!(call(&label.list).like.as_deref(), Some("GET /notes/"));
}

#[test]
fn a_built_in_type_that_the_document_lacks_is_left_out_until_it_is_mended() {
    let built_in = "
defaults: { fields: { org: { secret: false } } }
types:
  org_label:
    update: PUT /orgs/{org}/labels/{id}
    fields: { color: { schema: { type: string } } }
  hook: { key: [url] }
  secret: { read: 'GET /{mount}/{name}', ownSchemas: true }
";
    let outlines = over_built_in(built_in, "{}");
    assert_eq!(outlines.names(), ["secret"]);
    let why = outlines.unavailable["org_label"].explain("org_label");
    assert!(
        why.ends_with("lacks `PUT /orgs/{org}/labels/{id}`"),
        "{why}"
    );

    let own = "
types:
  hook: false
  org_label: { update: false, fields: { color: { schema: { default: red } } } }
";
    let label = outline(&over_built_in(built_in, own), "org_label");
    let schema = label.fields["color"].clone().unwrap().schema.unwrap();
    assert_eq!(
        Value::from(schema),
        json!({ "type": "string", "default": "red" })
    );
    assert!(label.fields_if_present.iter().eq(["org"]));
}

#[test]
fn text_is_read_as_people_save_it() {
    let text = "\u{feff}x-a: &a { key: [name] }\r\ntypes:\r\n  org_label:\r\n    <<: *a\r\n";
    assert_eq!(outline(&outlines(text), "org_label").key.unwrap(), ["name"]);
}

#[test]
fn a_mistake_gets_its_place_and_a_fix() {
    let entry = |keys: &str| format!("types:\n  org_label:\n    {keys}");
    let in_entry = [
        ("kye: [name]", ".kye", "did you mean `key`?"),
        ("key: name", ".key", "expected a list"),
        ("key:", ".key", "has no value"),
        ("read:", ".read", "or `false`"),
        ("id: {name}", ".id", "put quotes around"),
        ("read: /orgs", ".read", "a method and a path"),
        ("read: GET https://a.test/", ".read", "start with one `/`"),
        ("read: GET /a/../b", ".read", "`..`"),
        ("read: GET /a/{b", ".read", "no partner"),
        (
            "read: { replay: data }",
            ".read.replay",
            "did you mean `reply`?",
        ),
        (
            "update: [{}, { style: ful }]",
            ".update[1].style",
            "did you mean `full`?",
        ),
        (
            "fields: { a: { writeonly: true } }",
            ".fields.a.writeonly",
            "`writeOnly`?",
        ),
        (
            "paging: { parameter: p, cursor: c }",
            ".paging.cursor",
            "choose from",
        ),
        (
            "furtherReads: { reply: a }",
            ".furtherReads",
            "give a `request`",
        ),
        ("from: org_lable", ".from", "did you mean `org_label`?"),
        (
            "list: GET /orgs/{o}/lables",
            ".list",
            "`GET /orgs/{org}/labels`?",
        ),
        ("list: GET /api/notes/", ".list", "leave out `/api`"),
        (
            "delete: { request: DELETE /notes }",
            ".delete.request",
            "has only GET, POST",
        ),
        (
            "list: { request: GET /x, like: GET /elsewhere }",
            ".list.like",
            "ownSchemas",
        ),
    ];
    let at_top = [
        ("gitee", "", "did you mean `gitea`?"),
        ("mine.yaml", "", "${file(\"mine.yaml\")}"),
        ("types: [", "", "line"),
        ("extends: nomad", ".extends", "choose from: gitea"),
        ("type: {}", ".type", "did you mean `types`?"),
        ("actions: []", ".actions", "OpenAPI Initiative"),
        ("basePath: /../x", ".basePath", "plain path"),
        (
            "defaults: { read: GET /a }",
            ".defaults.read",
            "no `request`",
        ),
        ("types: { Label: {} }", ".types.Label", "lower-case"),
        (
            "types: { labels: { key: [a] } }",
            ".types.labels",
            "`org_label`?",
        ),
        (
            "types: { widget: false }",
            ".types.widget",
            "no type `widget`",
        ),
        (
            "types: { org_label_pin: {} }",
            ".types.org_label_pin",
            "create: POST /orgs/",
        ),
    ];
    let in_entry =
        in_entry.map(|(keys, place, fix)| (entry(keys), format!(".types.org_label{place}"), fix));
    let at_top = at_top.map(|(yaml, place, fix)| (yaml.to_owned(), place.to_owned(), fix));
    for (yaml, place, fix) in in_entry.into_iter().chain(at_top) {
        let error = match Overlay::parse(yaml.as_str().into()) {
            Ok(overlay) => apply(&overlay).flaws.pop().expect(&yaml).error,
            Err(error) => error,
        };
        assert_eq!(error.path.unwrap().to_string(), format!("overlay{place}"));
        assert!(error.message.contains(fix), "{yaml}: {}", error.message);
    }
}

#[test]
fn a_built_in_overlay_is_refused_for_another_ones_document() {
    let overlay = Overlay::parse("github".into()).unwrap();
    let message = overlay.check_title("Gitea API").unwrap_err().message;
    assert!(message.contains("did you mean `gitea`?"), "{message}");
    for title in ["GitHub v3 REST API", "Some Fork", ""] {
        overlay.check_title(title).unwrap();
    }
}
