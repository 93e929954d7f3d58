//! Habits of in-house APIs, where a wrong guess would harm an object or block every call.

use caisson_json_api::recipe::{IdSource, PagingStyle};
use serde_json::{Value, json};

use super::{Api, create_of, field, names_in, object, object_with, query, sent_by};

fn projects(written: Value, shown: Value) -> Api {
    Api::collection("/projects/{id}", written.clone(), written, shown)
}

fn plain() -> Api {
    projects(object("name!"), object("id name"))
}

fn id_with(placeholder: Value, created: &str, shown: Value) -> IdSource {
    let mut parameter = placeholder;
    (parameter["name"], parameter["in"]) = ("member_id".into(), "path".into());
    let item = "/members/{member_id}";
    let mut api = Api::collection(item, object(created), object("role"), shown);
    api.document["paths"][item]["parameters"] = json!([parameter]);
    api.infer().recipe.id
}

#[test]
fn a_placeholders_description_or_type_may_pick_another_field_than_id() {
    for (description, is_user) in [
        ("The user id of the member", true),
        ("ID of the user", true),
        ("The id of the user's membership", false),
        ("The member id", false),
    ] {
        let placeholder = json!({ "description": description });
        let id = id_with(placeholder, "user_id! role", object("id user_id role"));
        assert_eq!(
            id == IdSource::Settings("{user_id}".into()),
            is_user,
            "{description}"
        );
    }
    let uuid = json!({ "type": "string", "format": "uuid" });
    let shown = object_with("id:integer role", json!({ "uuid": uuid }));
    let id = id_with(json!({ "schema": uuid }), "role", shown);
    assert_eq!(id, IdSource::Reply("uuid".into()));
}

#[test]
fn a_removed_field_gets_no_value_where_null_or_another_form_is_meant() {
    let duration = json!({ "type": "string", "format": "duration", "nullable": true });
    let body = object_with("name!", json!({ "retention": duration }));
    assert_eq!(
        field(
            &projects(body.clone(), body)
                .with("id", "name".into())
                .infer(),
            "retention"
        )
        .removed_as,
        None
    );

    let body = json!({ "oneOf": [object("note url!"), object("note address!")] });
    let definition = Api::upsert("/targets/{name}", body.clone(), body).infer();
    assert_eq!(field(&definition, "url").removed_as, None);
    assert_eq!(field(&definition, "note").removed_as, Some("".into()));
}

#[test]
fn a_put_knows_which_fields_the_document_has() {
    let body = object_with("", json!({ "limits": object("cpu") }));
    let definition = Api::upsert("/targets/{name}", body, object("created")).infer();
    let described = definition.recipe.updates[0].described.clone();
    assert_eq!(described.unwrap(), ["created", "limits", "limits.cpu"]);
}

#[test]
fn an_update_repeats_the_id_if_its_body_requires_that() {
    let data = |fields| object_with("", json!({ "data": object(fields) }));
    let api = Api::collection(
        "/projects/{id}",
        data("type"),
        data("id! type"),
        data("id type"),
    );
    let definition = api.infer();
    assert_eq!(sent_by(&definition.recipe.updates[0]), ["id", "type"]);
    assert_eq!(names_in(&definition.config_schema), ["type"]);
}

#[test]
fn the_callers_key_is_no_setting() {
    for name in ["sig", "api_key"] {
        let mut api = plain();
        let parameters = json!([query(name, true, json!({ "type": "string" }))]);
        for path in ["/projects", "/projects/{id}"] {
            api.document["paths"][path]["parameters"] = parameters.clone();
        }
        api.document["components"]["securitySchemes"]["key"] =
            json!({ "type": "apiKey", "in": "query", "name": "sig" });
        assert_eq!(names_in(&api.infer().config_schema), ["name"]);
    }
}

#[test]
fn a_required_header_or_mask_is_filled_or_asked_for() {
    let header = |name| json!({ "name": name, "in": "header", "required": true });
    let headers = json!([header("Idempotency-Key"), header("X-Tenant")]);
    let mask = json!([query("updateMask", true, json!({ "type": "string" }))]);
    let definition = plain()
        .describing("POST /projects", "parameters", headers)
        .describing("PATCH /projects/{id}", "parameters", mask)
        .infer();
    assert_eq!(create_of(&definition).unique_headers, ["idempotency-key"]);
    assert!(
        definition
            .details
            .contains("requires the header `X-Tenant`")
    );
    assert_eq!(
        definition.recipe.updates[0].mask_parameter.as_deref(),
        Some("updateMask")
    );
    assert_eq!(names_in(&definition.config_schema), ["name"]);
}

#[test]
fn a_description_may_count_pages_from_zero_and_a_cursor_may_have_no_field() {
    let paging = |name, description| {
        let parameters = json!([{ "name": name, "in": "query", "description": description }]);
        let api = plain().describing("GET /projects", "parameters", parameters);
        api.infer().recipe.list.unwrap().paging.unwrap()
    };
    for description in ["Zero-based page index", "Starts at 0.", "Page (0..N)"] {
        assert_eq!(
            paging("page", description).first_page,
            Some(0),
            "{description}"
        );
    }
    assert_eq!(paging("page", "Starts at 1, at most 100").first_page, None);
    let by_header = paging("cursor", "");
    assert_eq!(
        (by_header.style, by_header.cursor_field),
        (PagingStyle::Cursor, None)
    );
}

#[test]
fn a_time_of_deletion_means_gone_and_a_bare_reference_is_in_the_key() {
    let shown = object("id name site:integer deleted_at");
    let recipe = projects(object("name! site!:integer"), shown)
        .infer()
        .recipe;
    assert_eq!(recipe.gone_when["deleted_at"], "*");
    assert_eq!(recipe.key, ["site", "name"]);
}
