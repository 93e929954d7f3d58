//! How an update says which object it means.

use caisson_json_api::recipe::{OnChange, WriteStyle};
use serde_json::{Value, json};

use super::{Api, field, names_in, object, object_with, sent_by};

#[test]
fn an_update_that_goes_to_the_collection_carries_the_id() {
    let hidden_id = object_with("name!", json!({ "id": { "readOnly": true } }));
    for request in ["PUT /pets", "POST /pets"] {
        for body in [object("id name!"), hidden_id.clone()] {
            let shown = object("id name");
            let api = Api::collection("/pets/{id}", body.clone(), Value::Null, shown.clone());
            let definition = api.call("update", request, body, shown).infer();
            let update = &definition.recipe.updates[0];
            assert_eq!(sent_by(update), ["id", "name"]);
            assert_eq!(update.style, WriteStyle::Full);
            assert_eq!(names_in(&definition.config_schema), ["name"]);
        }
    }
}

#[test]
fn an_update_may_call_the_name_by_the_noun() {
    let pools = |shown| {
        let (created, updated) = (object("name! size"), object("pool size"));
        Api::collection("/pools/{pool_name}", created, updated, object(shown)).infer()
    };
    let definition = pools("name size");
    assert_eq!(names_in(&definition.config_schema), ["name", "size"]);
    assert_eq!(definition.recipe.updates[0].send_as["name"], "pool");
    assert!(names_in(&pools("name size pool").config_schema).contains(&"pool"));
}

#[test]
fn a_new_name_is_sent_only_to_rename() {
    let name = json!({ "name": { "type": "string", "description": "The new name" } });
    let shown = object("name admin:boolean");
    let definition = Api::new()
        .call("create", "POST /users/{name}", Value::Null, shown.clone())
        .call("read", "GET /users/{name}", Value::Null, shown)
        .call(
            "update",
            "PATCH /users/{name}",
            object_with("admin:boolean", name),
            Value::Null,
        )
        .infer();
    let sent: Vec<_> = definition.recipe.updates.iter().map(sent_by).collect();
    assert_eq!(sent, [["admin"], ["name"]]);
    assert_eq!(definition.recipe.updates[1].send_as["name"], "name");
    assert_eq!(field(&definition, "name").on_change, OnChange::Update);
}
