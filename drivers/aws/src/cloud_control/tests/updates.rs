//! Diffs, patches and default tags.

use super::*;

/// Returns the patch that takes a Cloud Control object from one config to another.
fn patch(type_name: &str, live: Value, old: Value, new: Value) -> Value {
    let mut harness = driver(type_name);
    let record = created(&mut harness, type_name, &old, &live);
    let calls = script([shown("a", &live), refused(400, "ValidationException", "")]);
    harness.update(&record, new).unwrap_err();
    let text = calls.borrow()[1].1["PatchDocument"].clone();
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

#[test]
fn an_update_keeps_its_id_and_takes_a_new_token_only_for_a_new_patch() {
    let days = |days: u32| json!({ "RetentionInDays": days });
    let mut harness = driver(LOGS);
    let record = created(&mut harness, LOGS, &days(7), &days(7));
    let mut token_for = |wanted| {
        let calls = script([
            shown("a", &days(7)),
            started(),
            succeeded("arn:a"),
            shown("arn:a", &days(wanted)),
        ]);
        assert_eq!(harness.update(&record, days(wanted)).unwrap().id, "a");
        calls.borrow()[1].1["ClientToken"].clone()
    };
    assert_eq!(token_for(14), token_for(14));
    assert_ne!(token_for(14), token_for(30));

    // An earlier try has done it all.
    let calls = script([shown("a", &days(14))]);
    assert_eq!(harness.update(&record, days(14)).unwrap().config, days(14));
    assert_eq!(calls.borrow().len(), 1);
}

#[test]
fn a_patch_adds_missing_parents_and_escapes_keys() {
    let function = |key: &str| {
        let environment = json!({ "Variables": { key: "v" } });
        json!({ "Role": "r", "Code": { "ZipFile": "z" }, "Environment": environment })
    };
    let live = json!({ "Role": "r", "Environment": { "Variables": { "a/b~": "v" } } });
    assert_eq!(
        patch("Lambda.Function", live, function("a/b~"), function("c")),
        json!([
            { "op": "add", "path": "/Environment/Variables/c", "value": "v" },
            { "op": "remove", "path": "/Environment/Variables/a~1b~0" },
            { "op": "add", "path": "/Code", "value": { "ZipFile": "z" } },
        ])
    );
}

#[test]
fn a_diff_answers_with_no_rights() {
    let days = |days: u32| json!({ "RetentionInDays": days });
    let record = std::thread::spawn(move || created(&mut driver(LOGS), LOGS, &days(7), &days(7)));
    let record = record.join().unwrap();
    // This thread's stand-in host denies every request.
    let diff = driver(LOGS).diff(LOGS, Some(&record), days(14)).unwrap();
    assert!(diff.touches("RetentionInDays") && !diff.replaces());
}

#[test]
fn the_default_tags_of_an_auto_scaling_group_stay_off_its_instances() {
    let type_name = "AutoScaling.AutoScalingGroup";
    let calls = script([refused(400, "ValidationException", "")]);
    let mut harness = driver_with(json!({ "defaultTags": { "a": "b" } }), type_name);
    harness.create(type_name, json!({})).unwrap_err();
    let tags = json!({ "Tags": [{ "Key": "a", "PropagateAtLaunch": false, "Value": "b" }] });
    assert_eq!(calls.borrow()[0].1["DesiredState"], tags.to_string());
}

#[test]
fn default_tags_do_not_wait_for_an_update_that_would_drop_a_write_only_value() {
    let type_name = "CloudWatch.Integration";
    let mut harness = driver_with(json!({ "defaultTags": { "team": "shop" } }), type_name);
    let mut is_tagged_at_once = |config| {
        let calls = script([refused(400, "ValidationException", "")]);
        harness.create(type_name, config).unwrap_err();
        calls.borrow()[0].1.to_string().contains("shop")
    };
    assert!(!is_tagged_at_once(json!({ "Name": "a" })));
    assert!(is_tagged_at_once(
        json!({ "Name": "a", "Credential": { "a": "b" } })
    ));
}

#[test]
fn an_update_that_no_patch_can_make_is_tried_and_then_explained() {
    let type_name = "Pipes.Pipe";
    let pipe = |size: u32| {
        let stream = json!({ "StartingPosition": "LATEST", "BatchSize": size });
        json!({ "SourceParameters": { "KinesisStreamParameters": stream } })
    };
    let mut harness = driver(type_name);
    let record = created(&mut harness, type_name, &pipe(1), &json!({}));
    let calls = script([
        shown("a", &json!({})),
        refused(400, "ValidationException", ""),
    ]);
    let error = harness.update(&record, pipe(2)).unwrap_err();
    assert!(error.message.contains("`--replace`"), "{error}");
    let sent = calls.borrow()[1].1.to_string();
    assert!(
        sent.contains("BatchSize") && !sent.contains("LATEST"),
        "{sent}"
    );
}

#[test]
fn a_write_only_value_in_a_list_is_sent_with_the_whole_list() {
    let rule = json!({ "IpProtocol": "tcp", "SourceSecurityGroupName": "web" });
    let old = json!({ "GroupDescription": "d", "SecurityGroupIngress": [rule] });
    let mut new = old.clone();
    new["Tags"] = json!([{ "Key": "a", "Value": "b" }]);
    let live =
        json!({ "GroupDescription": "d", "SecurityGroupIngress": [{ "IpProtocol": "tcp" }] });
    assert_eq!(
        patch("EC2.SecurityGroup", live, old, new.clone()),
        json!([
            { "op": "add", "path": "/Tags", "value": new["Tags"] },
            { "op": "add", "path": "/SecurityGroupIngress", "value": [rule] },
        ])
    );
}
