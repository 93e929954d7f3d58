//! The schemas that the host is given, and the values that are sent and reported.

use serde_json::{Value, json};

use super::{known, parsed};
use crate::cloud_control::schema::JsonType;

#[test]
fn a_config_has_what_can_be_set_with_its_marks() {
    let config = known("SQS.Queue").describe().config_schema;
    let properties = &config["properties"];
    assert_eq!(config["additionalProperties"], false);
    assert_eq!(properties.get("Arn"), None);
    assert_eq!(
        properties["QueueName"],
        json!({"type": "string", "x-force-new": true})
    );
    assert_eq!(properties["DelaySeconds"], json!({"type": "integer"}));
    assert_eq!(properties["Tags"]["x-unordered"], true);
}

#[test]
fn a_mark_on_one_use_of_a_definition_leaves_the_other_alone() {
    let reference = json!({"$ref": "#/definitions/Pair"});
    let list = json!({"type": "array", "items": reference});
    let schema = parsed(json!({
        "definitions": {"Pair": {"properties": {"A": {"type": "string"}}}},
        "properties": {
            "Outer": {"properties": {"Marked": reference, "Plain": reference}},
            "List": list,
        },
        "createOnlyProperties": ["/properties/Outer/Marked/A"],
        "writeOnlyProperties": ["/properties/Outer/Marked/A", "/properties/List/*/A"],
        "handlers": {"update": {}},
    }));
    let config = schema.describe().config_schema;
    let outer = &config["properties"]["Outer"]["properties"];
    let marked = json!({"type": "string", "x-force-new": true, "writeOnly": true});
    assert_eq!(outer["Marked"]["properties"]["A"], marked);
    assert_eq!(outer["Plain"], json!({"$ref": "#/$defs/Pair"}));
    assert_eq!(
        config["$defs"]["Pair"]["properties"]["A"],
        json!({"type": "string"})
    );
    // The engine would take the whole list to be as it was applied.
    assert!(
        !config["properties"]["List"]
            .to_string()
            .contains("writeOnly")
    );
}

#[test]
fn without_an_update_handler_every_property_forces_replacement() {
    let schema = parsed(json!({"properties": {"A": {"type": "string"}}}));
    assert_eq!(
        schema.describe().config_schema["properties"]["A"]["x-force-new"],
        true
    );
}

#[test]
fn a_default_is_told_and_neither_filled_in_nor_required() {
    let schema = parsed(json!({
        "properties": {"Size": {"type": "integer", "default": 8}, "Name": {"type": "string"}},
        "required": ["Size", "Name"], "handlers": {"update": {}},
    }));
    let config = schema.describe().config_schema;
    let size = json!({"type": "integer", "description": "AWS's default is 8."});
    assert_eq!(config["properties"]["Size"], size);
    assert_eq!(config["required"], json!(["Name"]));
}

#[test]
fn the_patches_of_cfn_lint_that_refuse_or_misread_a_config_are_undone() {
    assert!(
        !known("CloudFormation.Stack")
            .root()
            .required()
            .contains(&"TemplateURL".to_owned())
    );
    let function = known("Lambda.Function");
    let variable = function.at(&"Environment/Variables/PORT".into());
    assert_eq!(variable.kinds(), [JsonType::String]);
    let policy = known("IAM.RolePolicy");
    assert_eq!(
        policy.root().field("PolicyDocument").kinds(),
        [JsonType::Object]
    );
}

#[test]
fn a_policy_is_sent_as_aws_wants_it_however_it_was_written() {
    let policy = json!({"Statement": []});
    let text = json!(policy.to_string());
    let saved_on_windows = json!("\u{feff}{\r\n  \"Statement\": []\r\n}\r\n");

    let sent = |kinds: &Value, written: &Value| {
        let schema = parsed(json!({"properties": {"PolicyDocument": {"type": kinds}}}));
        let property = &schema.describe().config_schema["properties"]["PolicyDocument"];
        assert_eq!(property["type"], json!(["object", "string"]));
        schema.root().as_sent(&json!({"PolicyDocument": written}))["PolicyDocument"].take()
    };
    for written in [&policy, &text] {
        assert_eq!(sent(&json!("object"), written), policy);
        assert_eq!(sent(&json!("string"), written), text);
        assert_eq!(sent(&json!(["object", "string"]), written), *written);
    }
    assert_eq!(sent(&json!("object"), &saved_on_windows), policy);
}

#[test]
fn other_text_is_sent_as_it_is() {
    let config = json!({"PolicyName": "{}", "PolicyDocument": "Version: 1"});
    assert_eq!(known("IAM.RolePolicy").root().as_sent(&config), config);
}

#[test]
fn outputs_have_what_the_config_leaves_to_aws() {
    let live = json!({"Arn": "arn:q", "QueueName": "chosen", "DelaySeconds": 5, "Novel": 1});
    let outputs = known("SQS.Queue").outputs(&live, &json!({"DelaySeconds": 5}));
    assert_eq!(outputs, json!({"Arn": "arn:q", "QueueName": "chosen"}));
}

#[test]
fn what_aws_sets_inside_a_given_property_has_a_name_of_its_own() {
    let live = json!({"Endpoint": {"Address": "cache.example", "Port": "6379"}});
    let outputs = known("ElastiCache.ServerlessCache").outputs(&live, &json!({"Endpoint": {}}));
    assert_eq!(
        outputs,
        json!({"Endpoint.Address": "cache.example", "Endpoint.Port": "6379"})
    );
}

#[test]
fn a_reply_that_breaks_its_schema_is_made_to_fit() {
    let schema = parsed(json!({"properties": {
        "Text": {"type": "string"}, "Count": {"type": "integer"}, "Flag": {"type": "boolean"},
        "Unset": {"type": "string"}, "Fraction": {"type": "integer"}, "Map": {"type": "object"},
        "Ids": {"type": "array", "insertionOrder": false, "items": {"type": "integer"}},
        "Steps": {"type": "array", "items": {"type": "integer"}},
    }}));
    let live = json!({
        "Text": {"a": 1}, "Count": "7", "Flag": "true", "Unset": null, "Fraction": 0.5,
        "Map": "{\"a\":null}", "Ids": [2, "1", "many", null], "Steps": [2, 1],
    });
    let expected = json!({
        "Text": "{\"a\":1}", "Count": 7, "Flag": true, "Map": {"a": null}, "Ids": [1, 2],
        "Steps": [2, 1],
    });
    assert_eq!(schema.outputs(&live, &json!({})), expected);
    assert_eq!(schema.outputs(&json!([]), &json!(null)), json!({}));
}

#[test]
fn details_give_the_id_what_replaces_and_the_actions() {
    let description = known("SQS.Queue").describe();
    assert!(description.stateful && description.listable);
    for line in [
        "The id is `QueueUrl`.",
        "A change to any of these replaces it: FifoQueue, QueueName.",
        "  read: cloudformation:GetResource, sqs:GetQueueAttributes, sqs:ListQueueTags",
        "  delete: cloudformation:DeleteResource, cloudformation:GetResourceRequestStatus, \
         sqs:DeleteQueue, sqs:GetQueueAttributes",
    ] {
        assert!(
            description.details.lines().any(|it| it == line),
            "{}",
            description.details
        );
    }
    let route = known("EC2.Route").describe();
    assert!(
        route
            .details
            .contains("The id is `RouteTableId|CidrBlock`.")
    );
    assert!(route.details.contains("Listing it needs RouteTableId."));
    assert!(!route.stateful);
}

#[test]
fn only_a_new_object_needs_all_of_a_wrapped_config() {
    let distribution = known("CloudFront.Distribution");
    let config = distribution.describe().config_schema;
    assert_eq!(config["required"], json!(["DistributionConfig"]));
    assert_eq!(
        config["properties"]["DistributionConfig"].get("required"),
        None
    );

    let for_new_object = &config["properties"]["DistributionConfig"]["x-required-to-create"];
    assert_eq!(*for_new_object, json!(["DefaultCacheBehavior", "Enabled"]));

    let check = |given| distribution.check_for_new_object(&json!({"DistributionConfig": given}));
    assert_eq!(
        check(json!({"Enabled": true})).unwrap_err().message,
        "`DistributionConfig.DefaultCacheBehavior` is required to make a new object"
    );
    // These nulls are values that are not known yet.
    assert!(check(json!({"Enabled": true, "DefaultCacheBehavior": null})).is_ok());
    assert!(check(json!(null)).is_ok());
}
