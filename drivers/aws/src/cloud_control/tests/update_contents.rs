//! What an update sends besides its changes, and what its plan says of that.

use caisson_sdk::Path;
use caisson_sdk::testing::logged;

use super::*;
use crate::cloud_control::operation::REREADS_OF_A_DOUBTFUL_OBJECT;

struct Update {
    /// The paths of the plan's changes.
    changes: Vec<String>,
    warnings: String,
    patch: Value,
    refusal: String,
}

/// Plans an update, and sends it to a server that refuses it.
fn update(type_name: &str, [old, live, new]: [Value; 3], ignored: &[Path]) -> Update {
    let mut harness = driver(type_name);
    let mut record = created(&mut harness, type_name, &old, &live);
    record.ignored = ignored.to_vec();
    logged();
    let diff = harness.diff(type_name, Some(&record), new.clone()).unwrap();
    let warnings = logged().join("\n");
    let calls = script([shown("a", &live), refused(400, "ValidationException", "")]);
    let refusal = harness.update(&record, new).unwrap_err().message;
    let text = calls.borrow()[1].1["PatchDocument"].clone();
    Update {
        changes: diff.changes.iter().map(|it| it.path.to_string()).collect(),
        warnings,
        patch: serde_json::from_str(text.as_str().unwrap()).unwrap(),
        refusal,
    }
}

fn lifecycle(id: &str, days: u32, prefix: Option<&str>) -> Value {
    let mut rule = json!({ "Id": id, "Status": "Enabled", "ExpirationInDays": days });
    if let Some(prefix) = prefix {
        rule["Prefix"] = prefix.into();
    }
    json!({ "LifecycleConfiguration": { "Rules": [rule] } })
}

#[test]
fn an_undeclared_field_is_either_kept_or_shown_as_lost() {
    let sides = |new| {
        [
            lifecycle("a", 30, None),
            lifecycle("a", 30, Some("tmp/")),
            new,
        ]
    };
    let edited = update("S3.Bucket", sides(lifecycle("a", 31, None)), &[]);
    assert_eq!(edited.changes, ["LifecycleConfiguration.Rules"]);
    assert_eq!(edited.patch[0]["value"][0]["Prefix"], "tmp/");

    let renamed = update("S3.Bucket", sides(lifecycle("b", 30, None)), &[]);
    assert_eq!(
        renamed.changes[1..],
        ["LifecycleConfiguration.Rules[0].Prefix"]
    );
    assert_eq!(renamed.patch[0]["value"][0]["Prefix"], Value::Null);

    // The rules cannot go and leave a prefix behind.
    let removed = update("S3.Bucket", sides(json!({})), &[]);
    assert_eq!(
        removed.changes[1..],
        ["LifecycleConfiguration.Rules[0].Prefix"]
    );
    assert_eq!(removed.patch[0]["op"], "remove");
}

#[test]
fn a_field_that_aws_derives_from_a_changed_one_is_not_kept() {
    let listener =
        |group: &str| json!({ "DefaultActions": [{ "Type": "forward", "TargetGroupArn": group }] });
    let mut live = listener("arn:group/old");
    live["DefaultActions"][0]["ForwardConfig"] =
        json!({ "TargetGroups": [{ "TargetGroupArn": "arn:group/old" }] });
    let new = listener("arn:group/new");
    let sides = [listener("arn:group/old"), live, new.clone()];
    let sent = update("ElasticLoadBalancingV2.Listener", sides, &[]);
    assert_eq!(sent.patch[0]["value"], new["DefaultActions"]);
    assert_eq!(sent.changes[1..], ["DefaultActions[0].ForwardConfig"]);
}

#[test]
fn a_write_only_value_is_named_when_it_is_resent_and_is_not_sent_when_ignored() {
    for (type_name, name, value) in [
        ("SecretsManager.Secret", "SecretString", json!("first")),
        ("Lambda.Function", "Code", json!({ "ZipFile": "first" })),
    ] {
        let config = |text| json!({ "Description": text, name: value });
        let sides = [config("a"), json!({ "Description": "a" }), config("b")];

        let resent = update(type_name, sides.clone(), &[]);
        assert!(resent.patch.to_string().contains("first"));
        assert!(
            resent
                .warnings
                .contains(&format!("also sends what the config has for `{name}"))
        );
        assert!(!resent.warnings.contains("first"));

        let ignored = update(type_name, sides, &[name.into()]);
        assert_eq!(
            ignored.patch,
            json!([{ "op": "add", "path": "/Description", "value": "b" }])
        );
        assert!(
            ignored
                .warnings
                .contains(&format!("does not send `{name}`"))
        );
        assert!(ignored.refusal.contains("stop ignoring it"));
    }
}

#[test]
fn an_ignored_tag_outlives_the_first_declared_one() {
    let [ours, theirs, stray] =
        ["ours", "theirs", "stray"].map(|key| json!({ "Key": key, "Value": "1" }));
    let sides = [
        json!({}),
        json!({ "Tags": [theirs, stray] }),
        json!({ "Tags": [ours] }),
    ];
    let sent = update(LOGS, sides, &[Path::from("Tags").keyed("Key", "theirs")]);
    assert_eq!(sent.changes, ["Tags"]);
    assert_eq!(sent.patch[0]["value"], json!([theirs, ours]));
}

#[test]
fn a_position_among_tags_cannot_be_ignored() {
    let config = json!({ "Tags": [{ "Key": "a", "Value": "1" }] });
    let mut harness = driver("S3.Bucket");
    let mut record = created(&mut harness, "S3.Bucket", &config, &config);
    record.ignored = vec![Path::from("Tags").index(0).key("Value")];
    let error = harness
        .diff("S3.Bucket", Some(&record), config)
        .unwrap_err();
    assert!(error.message.contains("by its position"), "{error}");
}

#[test]
fn a_read_names_a_field_that_it_takes_on_trust_unless_that_is_ignored() {
    let mut harness = driver(LOGS);
    let mut replies = vec![started()];
    for _ in 0..=REREADS_OF_A_DOUBTFUL_OBJECT {
        replies.extend([succeeded("a"), shown("a", &json!({}))]);
    }
    script(replies);
    let mut record = harness
        .create(LOGS, json!({ "RetentionInDays": 7 }))
        .unwrap();
    assert!(logged().concat().contains("`RetentionInDays`"));
    harness.read(&record).unwrap();
    assert!(logged().concat().contains("is not checked"));
    record.ignored = vec!["RetentionInDays".into()];
    harness.read(&record).unwrap();
    assert_eq!(logged(), [""; 0]);
}
