//! What is hidden, and what is not.

use caisson_json_api::recipe::IdSource;
use caisson_sdk::Path;
use serde_json::{Value, json};

use super::{Api, field, list_of, object, object_with};
use crate::definition::Definition;
use crate::inference::secrets::paths_in;

fn is_secret_output(definition: &Definition, name: &str) -> bool {
    assert!(definition.outputs.contains_key(name), "{name}");
    definition.outputs_schema["properties"][name]["x-secret"] == true
}

#[test]
fn secrets_are_told_by_marks_names_and_descriptions() {
    let text = |keyword: &str, value: Value| json!({ "type": "string", keyword: value });
    let hidden = object_with(
        "password client_secret apiKey privatekey authToken secret_id authorization_header",
        json!({
            "a": text("format", json!("password")),
            "b": text("x-sensitive", json!(true)),
            "c": text("x-vault-displayAttrs", json!({ "sensitive": true })),
            "key": text("description", json!("The Base64 encoded secret key")),
        }),
    );
    let shown = object_with(
        "token_ttl token_policies:[string] secret_id_ttl key_type public_key secret_name \
         must_change_password:boolean next_page_token",
        json!({
            "key": text("description", json!("An armored SSH key to add")),
            "a": text("x-case-sensitive", json!(true)),
        }),
    );
    for (body, expected) in [(hidden, true), (shown, false)] {
        let thing = Api::upsert("/things/{name}", body.clone(), body.clone()).infer();
        for name in super::names_in(&body) {
            assert_eq!(field(&thing, name).secret, expected, "{name}");
            let schema = &thing.config_schema["properties"][name];
            assert_eq!(schema["x-secret"] == true, expected, "{name}");
            if name != "password" {
                assert_eq!(is_secret_output(&thing, name), expected, "{name}");
            }
        }
    }
}

#[test]
fn a_secret_inside_a_field_hides_only_itself() {
    let body = object_with("", json!({ "config": object("url secret") }));
    let hook = Api::upsert("/hooks/{name}", body.clone(), body).infer();
    assert!(field(&hook, "config.secret").secret && !field(&hook, "config").secret);
    let output = &hook.outputs_schema["properties"]["config"];
    assert_eq!(output["properties"]["secret"]["x-secret"], true);
}

#[test]
fn free_form_values_in_a_store_are_secret() {
    let body = object("data:object options:object");
    let entry = Api::upsert("/secret/data/{path}", body.clone(), body.clone()).infer();
    assert!(field(&entry, "data").secret && is_secret_output(&entry, "data"));
    assert!(!field(&entry, "options").secret && !field(&entry, "path").secret);

    let elsewhere = Api::upsert("/team/data/{path}", body.clone(), body);
    assert!(!field(&elsewhere.infer(), "data").secret);
    let named = elsewhere.describing("GET /team/data/{path}", "operationId", json!("kv-v2-read"));
    assert!(field(&named.infer(), "data").secret);

    let free = Api::upsert(
        "/cubbyhole/{path}",
        json!({ "type": "object" }),
        Value::Null,
    )
    .infer();
    assert!(field(&free, "body").secret && is_secret_output(&free, "response"));
    assert!(!free.outputs.contains_key("remote_id"));
}

#[test]
fn a_tokens_value_is_secret_and_kept() {
    let token = object("id name sha1");
    let api = Api::new()
        .call("create", "POST /tokens", object("name!"), token.clone())
        .call("delete", "DELETE /tokens/{id}", Value::Null, Value::Null)
        .call("list", "GET /tokens", Value::Null, list_of(token.clone()));
    let made = api.infer();
    assert!(is_secret_output(&made, "sha1") && made.outputs["sha1"].is_shown_once);

    let commit = Api::collection("/commits/{id}", object("name!"), object(""), token).infer();
    assert!(!is_secret_output(&commit, "sha1") && !commit.outputs["sha1"].is_shown_once);
}

#[test]
fn text_that_only_the_create_shows_is_secret() {
    let app = Api::collection("/apps/{id}", object("name!"), object(""), object("id name"))
        .call(
            "create",
            "POST /apps",
            object("name!"),
            object("id name code message serial:integer"),
        )
        .infer();
    for (name, is_secret) in [("code", true), ("message", false), ("serial", false)] {
        assert_eq!(is_secret_output(&app, name), is_secret, "{name}");
        assert!(app.outputs[name].is_shown_once);
    }
}

#[test]
fn secrets_are_found_in_values_that_no_schema_describes() {
    let value = json!({
        "config": { "url": "u", "secret": "s", "token": "" },
        "users": [{ "password": "p", "token_ttl": "1h" }],
    });
    let expected = [
        Path::from("config").key("secret"),
        Path::from("users").index(0).key("password"),
    ];
    assert_eq!(paths_in(&value), expected);
}

#[test]
fn a_key_is_secret_if_the_server_makes_it() {
    let shown = object("uid name key");
    let made = Api::collection(
        "/keys/{uid_or_key}",
        object("name"),
        object(""),
        shown.clone(),
    )
    .infer();
    assert!(is_secret_output(&made, "key"));
    assert_eq!(made.recipe.id, IdSource::Reply("uid".into()));
    let uploaded = Api::collection("/keys/{uid}", object("name key"), object(""), shown);
    assert!(!is_secret_output(&uploaded.infer(), "key"));
}

#[test]
fn an_undescribed_reply_outside_a_store_is_not_secret_as_a_whole() {
    for item in ["/users/{name}", "/secret-id/{name}"] {
        let thing = Api::upsert(item, object("password"), Value::Null).infer();
        let expected = json!({ "description": "The whole object as last read." });
        assert_eq!(thing.outputs_schema["properties"]["response"], expected);
    }
}
