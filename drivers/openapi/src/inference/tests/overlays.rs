//! How an overlay's corrections meet the rules.

use caisson_json_api::recipe::{Encoding, IdSource, OnChange};
use serde_json::{Value, json};

use super::{Api, create_of, field, list_of, names_in, object, object_with, read_of, sent_by};

fn hooks() -> Api {
    let body = object_with(
        "name! token config:object",
        json!({ "limits": object("cpu") }),
    );
    let shown = object("id number:integer name token config:object address");
    Api::collection("/orgs/{org}/hooks/{id}", body.clone(), body, shown)
}

#[test]
fn a_name_that_is_not_there_gets_a_near_one() {
    let update = json!([{ "request": "PATCH /orgs/{org}/hooks/{id}", "fields": ["tokn"] }]);
    let cases = [
        ("fields", json!({ "nmae": { "secret": true } }), "name"),
        ("fields", json!({ "tokn": null }), "token"),
        (
            "fields",
            json!({ "limits.cpus": { "secret": true } }),
            "cpu",
        ),
        (
            "outputs",
            json!({ "adress": { "stable": true } }),
            "address",
        ),
        ("outputs", json!({ "ip": { "from": "adress" } }), "address"),
        ("key", json!(["nam"]), "name"),
        ("tokenField", json!("nam"), "name"),
        ("id", json!("numbr"), "number"),
        ("id", json!("{nam}"), "name"),
        ("update", update, "token"),
    ];
    for (key, value, near) in cases {
        let error = hooks().with(key, value).error();
        assert!(error.starts_with("the type `thing`: "), "{error}");
        assert!(
            error.ends_with(&format!("did you mean `{near}`?")),
            "{error}"
        );
    }
}

#[test]
fn an_optional_entry_counts_only_where_its_field_is() {
    let fields =
        json!({ "name": { "secret": true }, "region": { "schema": { "type": "string" } } });
    let (document, mut outline) = hooks().with("fields", fields).parts();
    outline.fields_if_present = outline.fields.keys().cloned().collect();
    let hook = crate::inference::complete(&document, "thing", &outline).unwrap();
    assert!(field(&hook, "name").secret);
    assert!(!names_in(&hook.config_schema).contains(&"region"));
}

#[test]
fn fields_are_corrected_added_and_taken_out() {
    let fields = json!({
        "token": { "secret": false, "onChange": "ignore" },
        "config.url": { "required": true, "spelling": "anyCase" },
        "region": { "schema": { "type": "string", "default": "eu" } },
        "name": null,
    });
    let hook = hooks()
        .with("fields", fields)
        .with("key", json!(["config.url"]))
        .infer();
    assert_eq!(
        sent_by(create_of(&hook)),
        ["config", "limits", "region", "token"]
    );
    assert_eq!(sent_by(&hook.recipe.updates[0]), sent_by(create_of(&hook)));
    assert_eq!(field(&hook, "token").on_change, OnChange::Ignore);
    assert!(!hook.config_schema.to_string().contains("x-secret"));
    assert!(!hook.outputs_schema.to_string().contains("x-secret"));
    let properties = &hook.config_schema["properties"];
    assert_eq!(properties["region"]["default"], "eu");
    assert_eq!(properties["config"]["required"], json!(["url"]));
    assert_ne!(properties["config"]["additionalProperties"], false);
    assert!(!hook.outputs["name"].is_setting);
}

#[test]
fn a_malformed_schema_does_not_panic() {
    for keywords in [
        json!({ "properties": 5, "items": "x" }),
        json!({ "type": 1, "required": {} }),
    ] {
        let fields = json!({ "config": { "schema": keywords }, "config.a[].b": { "schema": {} } });
        assert!(hooks().with("fields", fields).complete().is_ok());
    }
}

#[test]
fn a_given_id_takes_the_last_placeholder() {
    let by_name = hooks().with("id", json!("name")).infer();
    assert_eq!(by_name.recipe.id, IdSource::Settings("{name}".into()));
    assert_eq!(read_of(&by_name).path, "/orgs/{org}/hooks/{name}");

    let by_number = hooks().with("id", json!("number")).infer();
    assert_eq!(by_number.recipe.id, IdSource::Reply("number".into()));
    assert_eq!(by_number.outputs["remote_id"].from, "id");
}

#[test]
fn an_added_output_that_repeats_a_secret_is_secret() {
    let outputs = json!({ "copy": { "from": "token" }, "ip": { "from": "address" } });
    let schema = hooks().with("outputs", outputs).infer().outputs_schema;
    assert_eq!(schema["properties"]["copy"]["x-secret"], true);
    assert_eq!(schema["properties"]["ip"], json!({ "type": "string" }));
}

#[test]
fn the_field_that_a_secret_is_read_from_is_secret() {
    let fields = json!({ "token": { "readFrom": "address" } });
    let schema = hooks().with("fields", fields).infer().outputs_schema;
    assert_eq!(schema["properties"]["address"]["x-secret"], true);
}

#[test]
fn a_reply_place_may_be_one_that_the_document_leaves_out() {
    let body = object("data:object");
    let api = Api::upsert(
        "/entries/{name}",
        body,
        object("data:object version:integer"),
    )
    .with(
        "read",
        json!({ "request": "GET /entries/{name}", "reply": "data" }),
    );
    let entry = api.infer();
    assert_eq!(read_of(&entry).reply, "data");
    assert!(entry.outputs.contains_key("version"));
}

#[test]
fn an_element_of_its_parents_list_has_the_elements_fields() {
    let zone = object_with(
        "id",
        json!({ "sets": list_of(object("name! type! ttl:integer op!")) }),
    );
    let edit =
        |op| json!({ "request": "PATCH /zones/{zone}", "wrap": "sets[]", "with": { "op": op } });
    let set = Api::new()
        .call("create", "PATCH /zones/{zone}", zone.clone(), Value::Null)
        .call("list", "GET /zones/{zone}", Value::Null, zone)
        .with("create", edit("put"))
        .with("delete", edit("drop"))
        .with(
            "list",
            json!({ "request": "GET /zones/{zone}", "reply": "sets" }),
        )
        .with("key", json!(["name", "type"]))
        .with("fields", json!({ "op": null }))
        .infer();
    assert_eq!(set.recipe.id, IdSource::Settings("{name}/{type}".into()));
    assert_eq!(
        names_in(&set.config_schema),
        ["name", "ttl", "type", "zone"]
    );
    assert_eq!(
        sent_by(set.recipe.delete.as_ref().unwrap()),
        ["name", "type"]
    );
}

#[test]
fn a_type_may_bring_all_its_own_schemas() {
    let call = |method| json!({ "request": format!("{method} /{{+mount}}/roles/{{name}}") });
    let fields = json!({
        "mount": { "schema": { "default": "pki" } },
        "ttl": { "schema": { "type": "string" } },
        "kind": { "schema": { "type": "string" }, "onChange": "replace" },
    });
    let role = Api::new()
        .with("create", call("POST"))
        .with("read", call("GET"))
        .with("update", json!([call("POST")]))
        .with("fields", fields)
        .infer();
    assert_eq!(role.recipe.parameters, ["mount", "name"]);
    assert_eq!(role.config_schema["required"], json!(["name"]));
    assert_eq!(create_of(&role).encoding, Encoding::Json);
    assert_eq!(sent_by(create_of(&role)), ["kind", "ttl"]);
    assert_eq!(sent_by(&role.recipe.updates[0]), ["ttl"]);
    assert!(!field(&role, "ttl").write_only);
}

#[test]
fn response_may_be_taken_out_whether_or_not_the_read_is_described() {
    for shown in [Value::Null, object("size")] {
        let api = Api::upsert("/roles/{name}", object("size"), shown);
        let definition = api.with("outputs", json!({ "response": null })).infer();
        assert!(!definition.outputs.contains_key("response"));
    }
}
