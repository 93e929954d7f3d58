//! Ids, keys and the names of parameters.

use caisson_json_api::recipe::{IdSource, OnChange, Read};
use serde_json::{Value, json};

use super::{Api, create_of, field, names_in, object, object_with, read_of, sent_by};

fn simple(item: &str, created: &str, shown: &str) -> Api {
    Api::collection(item, object(created), object("note"), object(shown))
}

fn reply(field: &str) -> IdSource {
    IdSource::Reply(field.to_owned())
}

fn settings(template: &str) -> IdSource {
    IdSource::Settings(template.to_owned())
}

#[test]
fn the_last_placeholder_means_a_field() {
    let cases = [
        ("/labels/{id}", "name!", "id name", reply("id")),
        ("/zones/{zone_id}", "id name", "id name", reply("id")),
        ("/silences/{silenceID}", "note", "id note", reply("id")),
        ("/sites/{pk}", "name!", "id name", reply("id")),
        (
            "/projects/{id}",
            "name!",
            "project_id name",
            reply("project_id"),
        ),
        ("/projects/{name_or_id}", "name!", "id name", reply("id")),
        (
            "/issues/{index}",
            "title!",
            "id number:integer",
            reply("number"),
        ),
        ("/teams/{team_slug}", "name!", "id slug name", reply("slug")),
        ("/folders/{uid}", "uid title!", "id uid title", reply("uid")),
        (
            "/mirrors/{name}",
            "url",
            "remote_name repo_name",
            reply("remote_name"),
        ),
        (
            "/registries/{secret_name}",
            "username",
            "name username",
            reply("name"),
        ),
        ("/indexes/{indexUid}", "uid!", "uid", settings("{uid}")),
        (
            "/orgs/{org}",
            "username!",
            "id name username",
            settings("{username}"),
        ),
        ("/repos/{repo}", "name!", "id name", settings("{name}")),
        ("/roles/{role-name}", "name", "id name", settings("{name}")),
        (
            "/tokens/{token}",
            "name!",
            "id name token",
            settings("{name}"),
        ),
        (
            "/rules/{name}",
            "rule_name",
            "rule_name",
            settings("{rule_name}"),
        ),
        (
            "/tags/{tag}",
            "tag_name!",
            "id name",
            settings("{tag_name}"),
        ),
        ("/pages/{pageName}", "title", "title", settings("{title}")),
    ];
    for (item, created, shown, id) in cases {
        assert_eq!(simple(item, created, shown).infer().recipe.id, id, "{item}");
    }
}

#[test]
fn a_servers_id_takes_the_place_of_the_placeholder() {
    let issue = simple(
        "/repos/{repo}/issues/{index}",
        "title!",
        "id number:integer title",
    )
    .infer();
    assert_eq!(read_of(&issue).path, "/repos/{repo}/issues/{id}");
    assert_eq!(issue.recipe.parameters, ["repo"]);
    assert_eq!(
        issue.config_schema["properties"]["repo"]["x-id-scope"],
        true
    );
    assert_eq!(issue.outputs["remote_id"].from, "id");
    assert!(!issue.outputs.contains_key("id"));
    assert!(!issue.is_create_repeatable);
    assert!(
        issue.details.contains("`{index}` is the reply's `number`"),
        "{}",
        issue.details
    );
}

#[test]
fn a_field_that_is_the_id_is_required_and_replaces() {
    let branch = simple("/branches/{branch}", "new_branch_name from", "name").infer();
    assert_eq!(read_of(&branch).path, "/branches/{new_branch_name}");
    assert_eq!(branch.recipe.key, ["new_branch_name"]);
    assert!(branch.recipe.parameters.is_empty());
    assert_eq!(branch.config_schema["required"], json!(["new_branch_name"]));
    let name = field(&branch, "new_branch_name");
    assert_eq!(name.read_from.as_deref(), Some("name"));
    assert_eq!(name.on_change, OnChange::Replace);
    assert!(branch.is_create_repeatable);
}

#[test]
fn an_id_that_cannot_be_told_asks_for_a_line() {
    let error = simple("/builds/{digest}", "note", "note status").error();
    assert!(
        error.contains("`{digest}`") && error.contains("`id: FIELD`"),
        "{error}"
    );
}

#[test]
fn several_placeholders_make_one_id() {
    let peer = object("ip nameserver account");
    let api = Api::new()
        .call("create", "POST /peers", peer.clone(), Value::Null)
        .call(
            "delete",
            "DELETE /peers/{ip}/{nameserver}",
            Value::Null,
            Value::Null,
        )
        .call("list", "GET /peers", Value::Null, super::list_of(peer));
    let recipe = api.infer().recipe;
    assert_eq!(recipe.id, settings("{ip}/{nameserver}"));
    assert_eq!(recipe.read, Read::FromList);
}

#[test]
fn no_setting_is_called_id() {
    let chosen = simple("/items/{id}", "id! note", "id note").infer();
    assert_eq!(chosen.recipe.id, settings("{item_id}"));
    assert_eq!(create_of(&chosen).send_as["item_id"], "id");

    let put = Api::upsert("/items/{id}", object("id note"), object("id note")).infer();
    assert_eq!(names_in(&put.config_schema), ["item_id", "note"]);
    assert_eq!(create_of(&put).path, "/items/{item_id}");

    let shared = object("id name");
    let made = simple("/pets/{petId}", "id name", "id name")
        .call("update", "PUT /pets/{petId}", shared, Value::Null)
        .infer();
    assert_eq!(names_in(&made.config_schema), ["name"]);
    assert_eq!(sent_by(create_of(&made)), ["name"]);
    assert_eq!(sent_by(&made.recipe.updates[0]), ["id", "name"]);
}

#[test]
fn a_parents_name_is_kept_apart_from_the_objects() {
    let team = simple("/orgs/{name}/teams/{id}", "name!", "id name").infer();
    assert_eq!(team.recipe.parameters, ["org_name"]);
    assert_eq!(create_of(&team).path, "/orgs/{org_name}/teams");

    let repeated = simple("/orgs/{org_id}/teams/{id}", "org_id! name!", "id name").infer();
    assert_eq!(repeated.recipe.parameters, ["org_id"]);
    assert_eq!(sent_by(create_of(&repeated)), ["name", "org_id"]);
}

#[test]
fn a_singleton_has_a_constant_id() {
    let api = Api::new()
        .call("read", "GET /settings", Value::Null, object("theme"))
        .call("update", "PATCH /settings", object("theme"), Value::Null)
        .with("singleton", json!(true));
    assert_eq!(api.infer().recipe.id, settings("thing"));
}

#[test]
fn a_key_is_a_plain_name_or_nothing() {
    let cases: [(&str, &str, &[&str]); 9] = [
        ("/labels/{id}", "name! color", &["name"]),
        ("/releases/{id}", "name tag_name!", &["tag_name"]),
        ("/milestones/{id}", "title description", &["title"]),
        ("/users/{id}", "name! email!", &["email"]),
        ("/registries/{id}", "name username", &["name"]),
        ("/clients/{id}", "name clientId", &["clientId"]),
        ("/issues/{id}", "title! body", &[]),
        ("/records/{id}", "name! type!", &[]),
        ("/times/{id}", "user_name seconds", &[]),
    ];
    for (item, fields, key) in cases {
        let definition = simple(item, fields, &format!("id {fields}")).infer();
        assert_eq!(definition.recipe.key, key, "{item}");
    }
}

#[test]
fn a_name_that_is_constant_or_cannot_be_searched_is_no_key() {
    let constant = object_with(
        "",
        json!({ "name": { "type": "string", "default": "web" } }),
    );
    let hook = Api::collection("/hooks/{id}", constant, object(""), object("id name")).infer();
    assert!(hook.recipe.key.is_empty());
    assert!(hook.details.contains("There is no key"), "{}", hook.details);

    assert!(
        simple("/labels/{id}", "name!", "id")
            .infer()
            .recipe
            .key
            .is_empty()
    );
    let unlisted = simple("/labels/{id}", "name!", "id name").with("list", Value::Null);
    assert!(unlisted.infer().recipe.key.is_empty());
}

#[test]
fn only_an_update_that_is_meant_to_rename_does() {
    let label = |updated| {
        let (created, shown) = (object("name! color"), object("name color html_url"));
        Api::collection("/labels/{name}", created, object(updated), shown).infer()
    };
    let renamed = label("new_name color");
    assert_eq!(names_in(&renamed.config_schema), ["color", "name"]);
    assert_eq!(renamed.recipe.updates[0].send_as["name"], "new_name");
    assert_eq!(field(&renamed, "name").on_change, OnChange::Update);
    assert!(renamed.outputs_schema["properties"]["html_url"]["x-stable"].is_null());

    let repeated = label("name color");
    assert_eq!(field(&repeated, "name").on_change, OnChange::Replace);
    assert_eq!(
        repeated.outputs_schema["properties"]["html_url"]["x-stable"],
        true
    );
}

#[test]
fn a_name_that_a_slug_follows_is_not_changed() {
    let (body, shown) = (object("name!"), object("slug name"));
    let team = Api::collection("/teams/{slug}", body.clone(), body, shown).infer();
    assert_eq!(field(&team, "name").on_change, OnChange::Refuse);
}

#[test]
fn a_name_with_the_noun_in_front_is_read_without_it() {
    let project = simple("/projects/{id}", "project_name", "id name").infer();
    assert_eq!(project.recipe.key, ["project_name"]);
    assert_eq!(
        field(&project, "project_name").read_from.as_deref(),
        Some("name")
    );
}

#[test]
fn an_undescribed_reply_is_taken_to_have_what_the_placeholder_names() {
    for (item, id) in [("/posts/{post_slug}", "slug"), ("/posts/{post}", "id")] {
        let post = Api::collection(item, object("text"), object("text"), Value::Null).infer();
        assert_eq!(post.recipe.id, reply(id));
    }
}
