//! Lists, and the keys by which they are searched.

use caisson_json_api::recipe::{Encoding, PagingStyle};
use serde_json::{Value, json};

use super::{Api, list_of, names_in, object, object_with, sent_by};

#[test]
fn a_list_that_is_a_post_sends_only_its_offset() {
    let shown = object("id name");
    let definition = Api::collection(
        "/flows/{id}",
        object("name!"),
        object("name"),
        shown.clone(),
    )
    .call(
        "list",
        "POST /flows/filter",
        object("name sort offset:integer"),
        list_of(shown),
    )
    .infer();
    assert_eq!(definition.recipe.key, ["name"]);
    assert_eq!(names_in(&definition.config_schema), ["name"]);
    let list = definition.recipe.list.unwrap();
    let call = list.call;
    assert_eq!(list.paging.unwrap().style, PagingStyle::Offset);
    assert_eq!(Value::from(call.with.clone()), json!({ "offset": 0 }));
    assert_eq!((call.encoding, sent_by(&call)), (Encoding::Json, vec![]));
}

#[test]
fn a_key_has_the_references_that_the_create_requires() {
    let definition = Api::collection(
        "/deployments/{id}",
        object("name! flow_id! pool_id! team_id"),
        object("pool_id"),
        object("id name flow_id pool_id team_id"),
    )
    .infer();
    assert_eq!(definition.recipe.key, ["flow_id", "pool_id", "name"]);
}

#[test]
fn a_path_that_picks_one_object_by_a_field_makes_that_the_key() {
    let shown = object("id tag size");
    let key_with = |reply: Value| {
        let content = json!({ "200": { "content": { "application/json": { "schema": reply } } } });
        let api = Api::collection(
            "/limits/{id}",
            object("tag! size!"),
            object("size"),
            shown.clone(),
        );
        api.describing("GET /limits/tag/{tag}", "responses", content)
            .infer()
            .recipe
            .key
    };
    assert_eq!(key_with(shown.clone()), ["tag"]);
    assert!(key_with(list_of(shown.clone())).is_empty());
}

#[test]
fn an_element_of_a_parents_list_has_its_own_fields_as_settings() {
    let rules = list_of(object("name! port:integer"));
    let parent = object_with("text", json!({ "rules": rules }));
    for (body, wrap) in [(parent.clone(), "rules[]"), (rules, "")] {
        let read = object_with("", json!({ "data": parent }));
        let definition = Api::new()
            .call("list", "GET /firewall", Value::Null, read)
            .call("create", "PUT /firewall", body, parent.clone())
            .with(
                "list",
                json!({ "request": "GET /firewall", "reply": "data.rules" }),
            )
            .with(
                "create",
                json!({ "request": "PUT /firewall", "editsList": true }),
            )
            .with("key", json!(["name"]))
            .infer();
        assert_eq!(names_in(&definition.config_schema), ["name", "port"]);
        assert_eq!(names_in(&definition.outputs_schema), ["port"]);
        assert_eq!(definition.recipe.create.unwrap().wrap, wrap);
    }
}
