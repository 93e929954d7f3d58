//! The config's schema, how fields are read and changed, and outputs.

use caisson_json_api::recipe::{OnChange, Spelling};
use serde_json::{Value, json};

use super::{Api, field, list_of, names_in, object, object_with};

fn things(created: Value, updated: Value, shown: Value) -> Api {
    Api::collection("/orgs/{org}/things/{id}", created, updated, shown)
}

#[test]
fn the_config_is_parameters_and_both_bodies() {
    let others = json!({
        "url": { "type": "string", "readOnly": true },
        "limits": object_with("", json!({ "cpu": { "type": "integer", "default": 2 } })),
    });
    let created = object_with("name! color!", others);
    let schema = things(created, object("archived:boolean"), object("id name"))
        .infer()
        .config_schema;
    assert_eq!(
        names_in(&schema),
        ["archived", "color", "limits", "name", "org"]
    );
    assert_eq!(schema["required"], json!(["name", "org"]));
    assert_eq!(schema["x-required-to-create"], json!(["color"]));
    assert_eq!(schema["additionalProperties"], false);
    let limits = &schema["properties"]["limits"];
    assert_eq!(limits["additionalProperties"], false);
    assert_eq!(
        limits["properties"]["cpu"],
        json!({ "type": "integer", "description": "The server's default is `2`." })
    );
}

#[test]
fn a_recursive_schema_ends() {
    let node = json!({ "$ref": "#/components/schemas/Node" });
    let mut api = things(node.clone(), node.clone(), node.clone());
    let children = json!({ "left": node, "all": list_of(node.clone()) });
    api.document["components"]["schemas"]["Node"] = object_with("id name", children);
    let schema = api.infer().config_schema;
    assert_eq!(schema["properties"]["left"]["type"], "object");
    assert!(schema.to_string().len() < 5_000);
}

#[test]
fn a_schema_that_fans_out_is_cut_at_its_deepest_levels() {
    let level = |depth: usize| json!({ "$ref": format!("#/components/schemas/L{depth}") });
    let mut api = things(level(0), level(0), object("id"));
    for depth in 0..30 {
        let fields = (0..10).map(|it| (format!("f{it}"), level((depth + 1).min(29))));
        api.document["components"]["schemas"][format!("L{depth}")] =
            object_with("", fields.collect());
    }
    let schema = api.infer().config_schema;
    assert_eq!(names_in(&schema["properties"]["f9"]).len(), 10);
    assert!(schema.to_string().len() < 1_000_000);
}

#[test]
fn a_field_is_write_only_if_a_described_read_lacks_it() {
    let body = object_with(
        "name seed password",
        json!({ "rules": list_of(object("port hint")) }),
    );
    let shown = object_with(
        "id name password",
        json!({ "rules": list_of(object("port")) }),
    );
    let thing = things(body.clone(), body.clone(), shown).infer();
    for (path, expected) in [
        ("name", false),
        ("seed", true),
        ("password", true),
        ("rules[].hint", true),
    ] {
        assert_eq!(field(&thing, path).write_only, expected, "{path}");
    }
    let properties = &thing.config_schema["properties"];
    assert_eq!(properties["seed"]["writeOnly"], true);
    assert!(!properties["rules"].to_string().contains("writeOnly"));

    assert!(!field(&things(body.clone(), body, Value::Null).infer(), "seed").write_only);
}

#[test]
fn a_reference_is_read_out_of_its_object() {
    let user = object("id:integer login name");
    let body = object_with(
        "owner site:integer labels:[integer] team_id:integer group_ids:[string] \
         admin:boolean signed:boolean",
        json!({
            "status": { "type": "string", "enum": ["active"] },
            "milestone": { "type": "integer", "description": "The `number` of a milestone." },
            "limits": object("users:[string]"),
        }),
    );
    let shown = object_with(
        "id is_admin:boolean",
        json!({
            "owner": user, "site": user, "team": user, "labels": list_of(user.clone()),
            "groups": list_of(user.clone()), "status": object("label value"),
            "milestone": object("id:integer number:integer"), "signed": object("enabled:boolean"),
            "limits": object_with("", json!({ "users": list_of(user.clone()) })),
        }),
    );
    let thing = things(body.clone(), body, shown).infer();
    let places = [
        ("owner", "owner.login"),
        ("site", "site.id"),
        ("labels", "labels[].id"),
        ("team_id", "team.id"),
        ("group_ids", "groups[].id"),
        ("admin", "is_admin"),
        ("signed", "signed.enabled"),
        ("status", "status.value"),
        ("milestone", "milestone.number"),
        ("limits.users", "limits.users[].login"),
    ];
    for (name, place) in places {
        assert_eq!(field(&thing, name).read_from.as_deref(), Some(place));
    }
    assert!(field(&thing, "labels").unordered);
}

#[test]
fn sets_and_durations_are_recognised() {
    let texts = |keyword: &str, value: Value| {
        let mut schema = list_of(json!({ "type": "string" }));
        schema[keyword] = value;
        schema
    };
    let body = object_with(
        "events:[string] command:[string] sync_interval retries_timeout:integer",
        json!({
            "zones": texts("uniqueItems", json!(true)),
            "groups": texts("description", json!("They are tried in this order.")),
            "wait": { "type": "string", "format": "duration" },
        }),
    );
    let thing = things(body.clone(), body, Value::Null).infer();
    for (name, expected) in [
        ("events", true),
        ("zones", true),
        ("command", false),
        ("groups", false),
    ] {
        assert_eq!(field(&thing, name).unordered, expected, "{name}");
    }
    for (name, expected) in [
        ("wait", true),
        ("sync_interval", true),
        ("retries_timeout", false),
    ] {
        assert_eq!(
            field(&thing, name).spelling == Some(Spelling::Duration),
            expected,
            "{name}"
        );
    }
    assert_eq!(
        thing.config_schema["properties"]["wait"]["type"],
        json!(["string", "integer"])
    );
}

#[test]
fn a_replace_needs_proof() {
    let api = things(
        object("note kind seed labels"),
        object("note"),
        object("id note kind labels"),
    )
    .describing(
        "PUT /orgs/{org}/things/{id}/labels",
        "summary",
        json!("Set labels"),
    );
    let thing = api.infer();
    let expected = [
        ("org", OnChange::Replace),
        ("note", OnChange::Update),
        ("kind", OnChange::Replace),
        ("seed", OnChange::Refuse),
        ("labels", OnChange::Refuse),
    ];
    for (name, on_change) in expected {
        assert_eq!(field(&thing, name).on_change, on_change, "{name}");
    }
    assert_eq!(
        thing.config_schema["properties"]["kind"]["x-force-new"],
        true
    );
    assert!(
        thing.details.contains("A change to `seed` is refused"),
        "{}",
        thing.details
    );

    let fixed = api.with("update", json!([]));
    assert_eq!(field(&fixed.infer(), "seed").on_change, OnChange::Replace);
    let permanent = fixed.with("delete", Value::Null).infer();
    assert_eq!(field(&permanent, "kind").on_change, OnChange::Refuse);
    let unseen = things(object("kind"), object("note"), Value::Null).infer();
    assert_eq!(field(&unseen, "kind").on_change, OnChange::Refuse);
}

#[test]
fn a_removed_field_goes_back_to_its_default_or_to_empty() {
    let body = object_with(
        "note tags:[string] size:integer",
        json!({
            "open": { "type": "boolean", "default": true },
            "due": { "type": "string", "nullable": true },
        }),
    );
    let thing = things(body.clone(), body, Value::Null).infer();
    let removed = ["note", "tags", "open", "due", "size"].map(|it| field(&thing, it).removed_as);
    assert_eq!(
        removed,
        [
            Some(json!("")),
            Some(json!([])),
            Some(json!(true)),
            None,
            None
        ]
    );
}

#[test]
fn outputs_are_typed_and_stand_in_for_optional_settings() {
    let others = json!({ "org": object("id"), "state": { "type": "string", "enum": ["a"] } });
    let shown = object_with("id name color created_at updated_at stars:integer", others);
    let thing = things(object("name! color seed"), object("color"), shown).infer();
    let schema = &thing.outputs_schema;
    assert_eq!(
        names_in(schema),
        [
            "color",
            "created_at",
            "remote_org",
            "stars",
            "state",
            "updated_at"
        ]
    );
    assert!(thing.outputs["color"].is_setting && !thing.outputs["stars"].is_setting);
    assert_eq!(schema["properties"]["stars"], json!({ "type": "integer" }));
    assert_eq!(schema["properties"]["state"], json!({ "type": "string" }));
    assert_eq!(schema["properties"]["created_at"]["x-stable"], true);
    assert!(schema["properties"]["updated_at"]["x-stable"].is_null());
}

#[test]
fn an_upsert_may_give_a_new_creation_time() {
    let entry = Api::upsert(
        "/entries/{name}",
        object("note"),
        object("note created_time"),
    )
    .infer();
    assert_eq!(
        entry.outputs_schema["properties"]["created_time"],
        json!({ "type": "string" })
    );
}

#[test]
fn a_large_schema_that_many_fields_refer_to_is_an_error() {
    let mut body = object("");
    for index in 0..400 {
        body["properties"][format!("f{index}")] = json!({ "$ref": "#/components/schemas/Big" });
    }
    let mut api = Api::upsert("/roles/{name}", body, Value::Null);
    api.document["components"]["schemas"]["Big"] = json!({ "enum": ["x".repeat(200_000)] });
    assert!(api.error().contains("passes 32 MiB at `Big`"));
}
