//! Envelopes, paging, encodings and the server's behaviour.

use caisson_json_api::recipe::{Encoding, PagingStyle, WriteStyle};
use serde_json::{Value, json};

use super::{
    Api, create_of, field, list_of, names_in, object, object_with, query, read_of, sent_by,
};

fn labels() -> Api {
    Api::collection(
        "/labels/{id}",
        object("name!"),
        object("name"),
        object("id name"),
    )
}

fn wrapped(name: &str, schema: Value) -> Value {
    object_with("", json!({ name: schema }))
}

#[test]
fn envelopes_are_opened() {
    for name in ["data", "result", "label"] {
        let body = wrapped(name, object("name!"));
        let reply = object_with("success:boolean", json!({ name: object("id name") }));
        let label = Api::collection("/labels/{id}", body.clone(), body, reply).infer();
        assert_eq!(create_of(&label).wrap, name);
        assert_eq!(create_of(&label).reply, name);
        assert_eq!(read_of(&label).reply, name);
        assert_eq!(names_in(&label.config_schema), ["name"]);
    }
}

#[test]
fn a_field_that_is_called_data_is_no_envelope() {
    let body = wrapped("data", object("text"));
    let shown = object_with("id", json!({ "data": object("text") }));
    let note = Api::collection("/notes/{id}", body.clone(), body, shown).infer();
    assert_eq!((&*create_of(&note).wrap, &*read_of(&note).reply), ("", ""));

    let entry = Api::upsert(
        "/entries/{name}",
        object("data:object"),
        object("data:object"),
    )
    .infer();
    assert_eq!(read_of(&entry).reply, "");
}

#[test]
fn the_list_is_found_in_its_reply() {
    let list = list_of(object("id name"));
    let cases = [
        (list.clone(), ""),
        (
            object_with("count:integer", json!({ "results": list })),
            "results",
        ),
        (
            object_with("items:[string]", json!({ "labels": list })),
            "labels",
        ),
        (
            object_with("errors:[string]", json!({ "found": list })),
            "found",
        ),
        (
            wrapped("_embedded", wrapped("labelList", list)),
            "_embedded.labelList",
        ),
    ];
    for (reply, place) in cases {
        let label = labels()
            .call("list", "GET /labels", Value::Null, reply)
            .infer();
        assert_eq!(label.recipe.list.unwrap().call.reply, place);
        assert_eq!(label.recipe.key, ["name"]);
    }
}

#[test]
fn paging_goes_by_parameters_and_fields() {
    use PagingStyle::{Cursor, Link, Offset, Page};
    let url = json!({ "type": "string", "format": "uri" });
    let cases = [
        ("page", json!({}), Some((Page, "page", None))),
        ("skip", json!({}), Some((Offset, "skip", None))),
        ("first max", json!({}), Some((Offset, "first", None))),
        (
            "page",
            json!({ "next": url }),
            Some((Link, "", Some("next"))),
        ),
        (
            "page",
            json!({ "next": { "type": "integer" } }),
            Some((Page, "page", None)),
        ),
        (
            "",
            json!({ "links": object("next") }),
            Some((Link, "", Some("links.next"))),
        ),
        (
            "pageToken",
            json!({ "nextPageToken": {} }),
            Some((Cursor, "pageToken", Some("nextPageToken"))),
        ),
        (
            "cursor",
            json!({ "meta": object("next") }),
            Some((Cursor, "cursor", Some("meta.next"))),
        ),
        (
            "starting_after",
            json!({}),
            Some((Cursor, "starting_after", Some("items[].id"))),
        ),
        (
            "after",
            json!({ "last_id": {} }),
            Some((Cursor, "after", Some("last_id"))),
        ),
        ("first", json!({}), None),
    ];
    for (parameters, fields, expected) in cases {
        let parameters = parameters
            .split_whitespace()
            .map(|it| query(it, false, json!({})));
        let api = labels()
            .call(
                "list",
                "GET /labels",
                Value::Null,
                object_with("items:[object]", fields),
            )
            .describing("GET /labels", "parameters", parameters.collect());
        let paging = api.infer().recipe.list.unwrap().paging;
        let found = paging
            .as_ref()
            .map(|it| (it.style, &*it.parameter, it.cursor_field.as_deref()));
        assert_eq!(found, expected);
    }
}

#[test]
fn required_parameters_of_a_list_are_no_settings_if_their_value_is_plain() {
    let parameters = json!([
        query("page", true, json!({ "type": "integer", "default": 0 })),
        query("size", true, json!({ "type": "integer", "maximum": 20 })),
        query("list", true, json!({ "enum": ["true"] })),
        query("tenant", true, json!({ "type": "string" })),
    ]);
    let label = labels()
        .describing("GET /labels", "parameters", parameters)
        .infer();
    assert_eq!(label.recipe.parameters, ["tenant"]);
    let list = label.recipe.list.unwrap();
    assert_eq!(list.call.path, "/labels?size=20&list=true");
    assert_eq!(list.call.query, ["tenant"]);
    assert_eq!(list.paging.unwrap().first_page, Some(0));
}

#[test]
fn a_write_takes_the_query_parameters_that_describe_the_object() {
    let text = json!({ "type": "string" });
    let parameters = json!([
        query("pretty", false, text.clone()),
        query("name", false, text)
    ]);
    let with_body = labels()
        .call("create", "POST /labels", object("color"), Value::Null)
        .describing("POST /labels", "parameters", parameters.clone());
    assert_eq!(create_of(&with_body.infer()).query, ["name"]);

    let without = labels()
        .call("create", "POST /labels", Value::Null, Value::Null)
        .describing("POST /labels", "parameters", parameters);
    let label = without.infer();
    assert_eq!(create_of(&label).query, ["pretty", "name"]);
    assert_eq!(create_of(&label).encoding, Encoding::None);
}

#[test]
fn the_encoding_follows_the_media_type() {
    let cases = [
        ("application/json", Encoding::Json, false),
        ("*/*", Encoding::Json, false),
        ("application/merge-patch+json", Encoding::Json, true),
        ("application/x-www-form-urlencoded", Encoding::Form, false),
        ("multipart/form-data", Encoding::Multipart, false),
    ];
    for (media_type, encoding, is_named) in cases {
        let body = json!({ "content": { media_type: { "schema": object("name") } } });
        let label = labels()
            .describing("PATCH /labels/{id}", "requestBody", body)
            .infer();
        let update = &label.recipe.updates[0];
        assert_eq!(update.encoding, encoding, "{media_type}");
        assert_eq!(
            update.content_type.as_deref(),
            is_named.then_some(media_type)
        );
        assert_eq!(update.style, WriteStyle::Merge);
    }
}

#[test]
fn a_json_patch_gives_way_to_a_full_put() {
    let edits =
        json!({ "content": { "application/json-patch+json": { "schema": list_of(json!({})) } } });
    let api = labels().describing("PATCH /labels/{id}", "requestBody", edits);
    assert!(api.error().contains("`update: false`"), "{}", api.error());

    let body = json!({ "content": { "application/json": { "schema": object("name") } } });
    let label = api
        .describing("PUT /labels/{id}", "requestBody", body)
        .infer();
    let update = &label.recipe.updates[0];
    assert_eq!((&*update.method, update.style), ("PUT", WriteStyle::Full));
}

#[test]
fn an_undescribed_body_is_one_setting() {
    let free = Api::upsert("/things/{name}", json!({ "type": "object" }), Value::Null).infer();
    assert_eq!(names_in(&free.config_schema), ["body", "name"]);
    assert_eq!(create_of(&free).send_as["body"], "");
    assert_eq!(field(&free, "body").read_from.as_deref(), Some(""));
    assert_eq!(free.recipe.updates[0].style, WriteStyle::Declared);
    assert_eq!(free.outputs["response"].from, "");

    let missing = Api::collection("/things/{id}", Value::Null, Value::Null, object("id")).infer();
    assert_eq!(sent_by(create_of(&missing)), ["body"]);
    assert_eq!(sent_by(&missing.recipe.updates[0]), ["body"]);
}

#[test]
fn an_undescribed_update_takes_what_the_create_does() {
    let label = labels()
        .call("update", "PATCH /labels/{id}", Value::Null, Value::Null)
        .infer();
    assert_eq!(sent_by(&label.recipe.updates[0]), ["name"]);
}

#[test]
fn a_version_is_copied_from_the_read() {
    let file = Api::collection(
        "/files/{id}",
        object("text"),
        object("text sha!"),
        object("id text sha"),
    )
    .call("delete", "DELETE /files/{id}", object("sha!"), Value::Null)
    .infer();
    assert_eq!(names_in(&file.config_schema), ["text"]);
    assert_eq!(sent_by(&file.recipe.updates[0]), ["sha", "text"]);
    assert_eq!(sent_by(file.recipe.delete.as_ref().unwrap()), ["sha"]);
}

#[test]
fn only_a_plain_membership_holds_no_data() {
    let put = |path| Api::upsert(path, Value::Null, Value::Null).infer();
    let member = put("/teams/{team}/members/{user}");
    assert!(!member.is_stateful);
    assert_eq!(create_of(&member).encoding, Encoding::None);
    assert!(put("/accounts/{account}/buckets/{name}").is_stateful);
    assert!(put("/users/{name}").is_stateful);
}

#[test]
fn an_etag_is_sent_only_if_a_write_takes_it() {
    let cached = json!({ "200": { "headers": { "ETag": {} } } });
    let api = labels().describing("GET /labels/{id}", "responses", cached);
    assert!(!api.infer().recipe.uses_etag);
    let header = json!([{ "name": "If-Match", "in": "header" }]);
    assert!(
        api.describing("PATCH /labels/{id}", "parameters", header)
            .infer()
            .recipe
            .uses_etag
    );
}

#[test]
fn a_202_that_names_a_task_is_followed_there() {
    let reply = |status: &str, schema| {
        let content = json!({ "application/json": { "schema": schema } });
        json!({ status: { "content": content } })
    };
    let states = json!({ "status": { "enum": ["enqueued", "succeeded", "failed", "canceled"] } });
    let label = labels()
        .describing(
            "POST /labels",
            "responses",
            reply("202", object("taskUid:integer")),
        )
        .describing(
            "GET /tasks/{uid}",
            "responses",
            reply("200", object_with("error", states)),
        )
        .infer();
    assert!(!label.outputs.contains_key("taskUid"));
    let polling = label.recipe.polling.unwrap();
    assert_eq!(polling.path.as_deref(), Some("/tasks/{taskUid}"));
    assert_eq!(polling.succeeded, ["succeeded"]);
    assert_eq!(polling.failed, ["failed", "canceled"]);
}

#[test]
fn a_parameter_that_is_a_path_keeps_its_slashes() {
    let file = Api::upsert("/files/{path}", object("text"), object("text")).infer();
    assert_eq!(read_of(&file).path, "/files/{+path}");
}

#[test]
fn an_object_that_is_marked_as_deleted_is_gone() {
    let states = json!({ "status": { "enum": ["ACTIVE", "DELETED"] } });
    let cases = [
        (object("id deleted:boolean"), json!({ "deleted": true })),
        (object_with("id", states), json!({ "status": "DELETED" })),
        (object("id deleted:integer status"), json!({})),
    ];
    for (shown, expected) in cases {
        let label = labels()
            .call("read", "GET /labels/{id}", Value::Null, shown)
            .infer();
        assert_eq!(json!(label.recipe.gone_when), expected);
    }
}
