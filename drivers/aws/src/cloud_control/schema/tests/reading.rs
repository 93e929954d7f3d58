//! Reading a resource schema, and walking it.

use serde_json::json;

use super::{known, parsed};
use crate::cloud_control::schema::{JsonType, PropertyPath, TypeSchema};

#[test]
fn a_queue_has_its_marks() {
    let queue = known("SQS.Queue");
    assert_eq!(queue.primary_identifier, ["QueueUrl".into()]);
    assert!(queue.root().field("Arn").is_read_only());
    assert!(queue.root().field("QueueName").is_create_only());
    assert!(!queue.root().field("DelaySeconds").is_create_only());
    assert!(queue.root().field("Tags").is_unordered());
    assert_eq!(
        queue.root().field("Tags").items().required(),
        ["Value", "Key"]
    );
    let create = queue.handlers.create.unwrap();
    assert!(create.permissions.contains(&"sqs:CreateQueue".to_owned()));
}

#[test]
fn text_that_is_no_schema_is_an_error() {
    for text in ["", "[]", "{}", r#"{"typeName": 1}"#] {
        assert!(TypeSchema::parse(text).is_err(), "{text}");
    }
}

#[test]
fn keywords_of_the_wrong_type_say_nothing() {
    let schema = parsed(json!({
        "properties": {"A": 1, "B": {"$ref": "#/definitions/Missing"}, "C": {"oneOf": "x"}},
        "definitions": [], "handlers": "none", "readOnlyProperties": [1, "", "/properties/Z/*"],
        "tagging": 3, "propertyTransform": {"/properties/A": 1},
    }));
    assert!(!schema.is_provisionable());
    assert_eq!(
        schema.describe().config_schema["properties"]["B"]["type"],
        json!(null)
    );
}

#[test]
fn every_spelling_of_a_step_into_a_list_becomes_a_star() {
    let element = json!({"properties": {"A": {}, "B": {}, "C": {}}});
    let schema = parsed(json!({
        "properties": {"List": {"type": "array", "items": element}},
        "writeOnlyProperties":
            ["/properties/List/*/A", "/properties/List/0/B", "/properties/List/C"],
        "createOnlyProperties": ["/properties/List/*"],
    }));
    assert_eq!(
        schema.write_only,
        ["List/*/A", "List/*/B", "List/*/C"].map(PropertyPath::from)
    );
    assert_eq!(schema.create_only, ["List".into()]);
    let element = schema.root().field("List").items();
    assert!(element.field("B").field("Below").is_write_only());
    assert!(!element.is_write_only());
}

#[test]
fn a_path_finds_and_removes_every_match() {
    let mut value = json!({"L": [{"a/b": 1}, {"c": 2}, 3], "M": {"x": {"c": 4}}});
    let found = PropertyPath::from("L/*/*").find(&value);
    let pointers: Vec<_> = found.iter().map(|(pointer, _)| pointer).collect();
    assert_eq!(pointers, ["/L/0/a~1b", "/L/1/c"]);
    PropertyPath::from("L/*/c").remove_from(&mut value);
    PropertyPath::from("M/*/c").remove_from(&mut value);
    assert_eq!(value, json!({"L": [{"a/b": 1}, {}, 3], "M": {"x": {}}}));
}

#[test]
fn variants_merge_into_what_any_of_them_takes() {
    let variant = |name: &str| {
        json!({
            "type": "object", "additionalProperties": false, "required": ["Kind", name],
            "properties": {"Kind": {"type": "string", "enum": [name]}, name: {"type": "integer"}},
        })
    };
    let schema = parsed(json!({
        "definitions": {"A": variant("A")},
        "properties": {
            "Source": {"oneOf": [{"$ref": "#/definitions/A"}, variant("B"), {"type": "string"}]},
        },
    }));
    let source = schema.root().field("Source");
    assert_eq!(source.kinds(), [JsonType::Object, JsonType::String]);
    assert!(source.field_names().eq(["A", "B", "Kind"]));
    assert_eq!(source.required(), ["Kind"]);
    assert_eq!(source.field("Kind").choices(), ["A", "B"]);
}

#[test]
fn a_variant_does_not_narrow_the_property_beside_it() {
    let schema = parsed(json!({
        "properties": {"Mode": {"type": "string"}, "Size": {"type": "integer"}},
        "anyOf": [{"properties": {"Mode": {"enum": ["auto"]}}}, {"required": ["Size"]}],
    }));
    assert!(schema.root().field("Mode").choices().is_empty());
    assert!(schema.root().required().is_empty());
}

#[test]
fn definitions_that_refer_to_themselves_end() {
    let reference = |name: &str| json!({"$ref": format!("#/definitions/{name}")});
    let schema = parsed(json!({
        "definitions": {
            "Alias": reference("Alias"),
            "Left": {"anyOf": [reference("Left"), reference("Right"), reference("Tree")]},
            "Right": {"allOf": [reference("Left"), reference("Right")]},
            "Tree": {"properties": {"Child": reference("Tree"), "Password": {"type": "string"}}},
        },
        "properties": {
            "A": reference("Alias"), "L": reference("Left"), "T": reference("Tree"),
            "Own": {"$ref": "#/properties/Own"},
        },
    }));
    let deep = schema.at(&"T/Child/Child/Child/Password".into());
    assert_eq!(deep.kinds(), [JsonType::String]);
    let description = schema.describe();
    let tree = &description.config_schema["$defs"]["Tree"];
    assert_eq!(tree["properties"]["Child"]["$ref"], "#/$defs/Tree");
    assert!(schema.secret_paths().contains(&"T/Password".into()));
    let nested = json!({"T": {"Child": {"Child": {"Password": "hunter2"}}}});
    assert_eq!(
        schema.secret_entries(&nested),
        [["T", "Child", "Child", "Password"].into()]
    );
}

#[test]
fn tags_are_found_as_a_list_a_map_or_not_at_all() {
    let tagging = |name| {
        known(name)
            .tagging
            .map(|it| (it.property.to_string(), it.is_map))
    };
    assert_eq!(tagging("SQS.Queue"), Some(("Tags".into(), false)));
    assert_eq!(tagging("SSM.Parameter"), Some(("Tags".into(), true)));
    assert_eq!(
        tagging("Route53.HostedZone"),
        Some(("HostedZoneTags".into(), false))
    );
    assert_eq!(tagging("EC2.Route"), None);
}

#[test]
fn a_list_says_what_it_needs() {
    let needs = |name| known(name).handlers.list.unwrap().needs;
    assert!(needs("SQS.Queue").is_empty());
    assert_eq!(needs("EKS.Nodegroup"), [["ClusterName"]]);
    assert_eq!(
        needs("ElasticLoadBalancingV2.Listener"),
        [["LoadBalancerArn"], ["ListenerArns"]]
    );
}
