//! Each rule, beside the nearest change that it must not hide.

use serde_json::{Value, json};

use super::{Record, summary, widget};
use crate::cloud_control::compare::whole_config;

/// Checks one property of an object in the account 111 and the region `r`.
#[track_caller]
fn check(name: &str, config: Value, same: &[Value], different: &[Value]) {
    let schema = widget();
    let record = Record::plain(&schema, &json!({ name: config }));
    let drift = |live| record.drift(&json!({ name: live, "Arn": "arn:aws:test:r:111:widget/w" }));
    for live in same {
        assert_eq!(summary(&drift(live)), "", "{live}");
    }
    for live in different {
        assert!(!drift(live).is_empty(), "{live} is hidden");
    }
}

#[track_caller]
fn check_text(name: &str, config: &str, same: &[&str], different: &[&str]) {
    let values = |texts: &[&str]| -> Vec<_> { texts.iter().map(|it| json!(it)).collect() };
    check(name, json!(config), &values(same), &values(different));
}

fn pairs(entries: &[(&str, &str)]) -> Value {
    let pair = |(key, value): &(&str, &str)| json!({ "Key": key, "Value": value });
    entries.iter().map(pair).collect()
}

#[test]
fn only_declared_fields_count_at_any_depth() {
    check(
        "Limits",
        json!({ "Soft": 1 }),
        &[json!({ "Soft": 1, "Hard": 9 })],
        &[json!({ "Soft": 2 }), json!({ "Hard": 9 }), json!(null)],
    );
    check(
        "Steps",
        json!([{ "Name": "a" }]),
        &[json!([{ "Name": "a", "Run": "x" }])],
        &[json!([{ "Name": "a" }, { "Name": "b" }]), json!([])],
    );
}

#[test]
fn every_key_of_a_users_map_counts() {
    check(
        "Variables",
        json!({ "A": "false", "B": "" }),
        &[json!({ "A": false, "B": "" })],
        &[
            json!({ "A": "false", "B": "", "C": "" }),
            json!({ "A": "false" }),
            json!({ "B": "" }),
            json!({ "A": "FALSE", "B": "" }),
        ],
    );
}

#[test]
fn scalars_may_change_their_type() {
    check("Size", json!("5"), &[json!(5), json!(5.0)], &[json!(50)]);
    check("Enabled", json!("True"), &[json!(true)], &[json!(false)]);
    check("Label", json!(8.1), &[json!("8.1")], &[json!("8.10")]);
    check(
        "Ratio",
        json!(0.1),
        &[json!(f64::from(0.1_f32))],
        &[json!(0.100_001)],
    );
    check("Size", json!(1_u64 << 60), &[], &[json!((1_u64 << 60) + 1)]);
}

#[test]
fn absence_equals_what_is_empty_off_or_the_default() {
    let absent = [json!(null)];
    check("Label", json!(""), &absent, &[json!("x")]);
    check("Layers", json!([]), &absent, &[json!(["x"])]);
    check("Variables", json!({}), &absent, &[json!({ "A": "x" })]);
    check("Enabled", json!(false), &absent, &[json!(true)]);
    check("Retries", json!(3), &absent, &[json!(4)]);
    check("Logging", json!(false), &[], &absent);
    check("Size", json!(0), &[], &absent);
}

#[test]
fn an_empty_object_that_makes_a_choice_is_not_absent() {
    let other = [json!({ "Allow": {} }), json!(null)];
    check("Action", json!({ "Block": {} }), &[], &other);
    check(
        "Action",
        json!({ "Block": { "Note": "" } }),
        &[],
        &other[..1],
    );
}

#[test]
fn order_counts_unless_it_provably_means_nothing() {
    let (forward, backward) = (json!(["a", "b"]), [json!(["b", "a"])]);
    check("Layers", forward.clone(), &[], &backward);
    check("AllowedUsers", forward.clone(), &backward, &[json!(["a"])]);
    let own_json = |list: &Value| json!({ "AllowedUsers": list });
    check("Policy", own_json(&forward), &[], &[own_json(&backward[0])]);
    check(
        "Aliases",
        forward,
        &backward,
        &[json!(["a", "b", "b"]), json!(["a", "a"])],
    );

    let (a, b) = ("subnet-0000000a", "subnet-0000000b");
    check("Subnets", json!([a, b]), &[json!([b, a])], &[json!([a])]);

    let step = |name, rank| json!({ "Name": name, "Priority": rank });
    let swapped_ranks = json!([step("b", 1), step("a", 2)]);
    let ranked = json!([step("a", 1), step("b", 2)]);
    check(
        "Steps",
        ranked,
        &[json!([step("b", 2), step("a", 1)])],
        &[swapped_ranks],
    );
    let tied = json!([step("a", 1), step("b", 1)]);
    check("Steps", tied, &[], &[json!([step("b", 1), step("a", 1)])]);

    let backward = [pairs(&[("b", "2"), ("a", "1")])];
    check("Options", pairs(&[("a", "1"), ("b", "2")]), &backward, &[]);
    let [a, b] = ["a", "b"].map(|key| json!({ "Key": key }));
    check("Options", json!([a, b]), &[], &[json!([b, a])]);
    check("Headers", pairs(&[("a", "1"), ("b", "2")]), &[], &backward);
}

#[test]
fn a_partial_element_leaves_the_exact_one_its_partner() {
    let port = |to| json!({ "From": 1, "To": to, "Note": "n" });
    check(
        "Ports",
        json!([{ "From": 1 }, { "From": 1, "To": 2 }]),
        &[json!([port(2), port(3)]), json!([port(3), port(2)])],
        &[json!([port(3), port(4)])],
    );
}

#[test]
fn a_tag_added_by_hand_is_drift_and_one_of_aws_is_not() {
    check(
        "Tags",
        pairs(&[("a", "1")]),
        &[pairs(&[("aws:cloudformation:stack-name", "s"), ("a", "1")])],
        &[
            pairs(&[("a", "1"), ("b", "")]),
            pairs(&[("A", "1")]),
            pairs(&[("aws:x", "1")]),
        ],
    );
    check(
        "Tags",
        json!([]),
        &[pairs(&[("aws:x", "1")])],
        &[pairs(&[("b", "2")])],
    );
}

#[test]
fn only_declared_attributes_count() {
    let more = [pairs(&[("b", "2"), ("a", "1")])];
    let changed = [pairs(&[("a", "2"), ("b", "1")]), pairs(&[("b", "1")])];
    check("WidgetAttributes", pairs(&[("a", "1")]), &more, &changed);
    check("Options", pairs(&[("a", "1")]), &[], &more);
}

#[test]
fn json_text_is_compared_as_json_except_in_free_text() {
    let (config, respaced) = (
        "\u{feff}{\"a\": [1, 2],\r\n\"b\": 1.0}",
        r#"{"b":1,"a":[1,2]}"#,
    );
    let different = [
        r#"{"b":1,"a":[2,1]}"#,
        r#"{"b":"1","a":[1,2]}"#,
        r#"{"b":1,"a":[1,2],"c":null}"#,
        "{",
    ];
    check_text("Body", config, &[respaced], &different);
    check_text("Description", config, &[], &[respaced]);
}

#[test]
fn a_policy_is_compared_by_what_it_grants() {
    let allow = json!({ "Effect": "Allow", "Action": ["b", "a"], "Principal": { "AWS": "111" } });
    let deny = json!({ "Effect": "Deny", "Action": ["c"], "Condition": { "Bool": { "k": true } } });
    let root = "arn:aws:iam::111:root";
    let stored = json!({ "Version": "2008-10-17", "Id": "default", "Statement": [
        { "Sid": "", "Effect": "Deny", "Action": "c", "Condition": { "Bool": { "k": "true" } } },
        { "Effect": "Allow", "Action": ["a", "b"], "Principal": { "AWS": root } },
    ]});
    let with = |pointer: &str, key: &str, value: Value| {
        let mut policy = stored.clone();
        policy.pointer_mut(pointer).unwrap()[key] = value;
        policy
    };
    check(
        "Policy",
        json!({ "Statement": [allow, deny] }),
        &[stored.clone(), json!(stored.to_string())],
        &[
            with("/Statement/1", "Resource", json!("*")),
            with("/Statement/1", "Action", json!(["a", "b", "c"])),
            with(
                "/Statement/1/Principal",
                "AWS",
                json!("arn:aws:iam::222:root"),
            ),
            with(
                "/Statement/1/Principal",
                "Service",
                json!("s3.amazonaws.com"),
            ),
            with("/Statement/0", "Condition", json!({})),
            with("", "Version", json!("2012-10-17")),
        ],
    );
}

#[test]
fn a_name_equals_its_arn_in_the_same_account_and_region() {
    let same = [
        "arn:aws:iam::111:role/app",
        "arn:aws:iam::111:role/path/app",
    ];
    let different = [
        "arn:aws:iam::222:role/app",
        "arn:aws:iam::111:role/my-app",
        "arn:aws:lambda:other:111:function:app",
        "arn:aws:lambda:r:111:function:f:app",
        "arn:aws:s3:::bucket/app",
    ];
    check_text("Role", "app", &same, &different);
    check_text("Role", same[0], &["app"], &[different[0]]);
    check_text("Description", "app", &[], &same);
}

#[test]
fn case_counts_unless_a_standard_or_the_schema_says_otherwise() {
    check_text("Label", "Fast", &[], &["FAST", "Fast "]);
    check_text("Mode", "Fast", &["FAST"], &["SLOW"]);
    check_text("Name", "Fast", &["fast"], &["FAST"]);
    check_text(
        "DomainName",
        "Example.com",
        &["example.com."],
        &["example.org"],
    );
    let port = |protocol| json!([{ "Protocol": protocol }]);
    check("Ports", port("tcp"), &[port("TCP")], &[port("UDP")]);
}

#[test]
fn standard_notations_may_be_respelt() {
    check_text(
        "Label",
        "rate(60 minutes)",
        &["rate(1 hour)"],
        &["rate(1 day)"],
    );
    check_text("Version", "8.1", &["8.1.35"], &["8.10", "8", "8.2.1"]);
    check_text(
        "Label",
        "2001:DB8:0::/56",
        &["2001:db8::/56"],
        &["2001:db8::/64"],
    );
    let (same, later) = (
        ["2030-01-01T00:00:10.000+00:00"],
        ["2030-01-01T00:00:10.5Z"],
    );
    check_text("Label", "2030-01-01T00:00:10Z", &same, &later);
    check_text(
        "Label",
        "ssh-rsa AAAAb me",
        &["ssh-rsa AAAAb key\n"],
        &["ssh-rsa AAAAc me"],
    );
    let (same, other) = (["-----BEGIN X-----\nab"], ["-----BEGIN X-----\nac"]);
    check_text("Label", "-----BEGIN X-----\r\nab\r\n", &same, &other);
}

#[test]
fn an_answer_of_another_shape_is_a_difference() {
    let shapes = [
        json!(1),
        json!("x"),
        json!([[]]),
        json!({ "0": "a" }),
        json!([null]),
    ];
    check("Layers", json!(["a"]), &[], &shapes);
    check("Limits", json!({ "Soft": 1 }), &[], &shapes);
    check("Label", json!("a"), &[], &shapes);
}

#[test]
fn long_lists_are_compared_in_full() {
    let ports = |note: Value| -> Vec<_> {
        (0..600)
            .map(|it| json!({ "From": it, "Note": note }))
            .collect()
    };
    let mut live = ports(json!("added by AWS"));
    live.reverse();
    let mut edited = live.clone();
    edited[300]["From"] = json!(-1);
    check(
        "Ports",
        json!(ports(json!(null))),
        &[json!(live)],
        &[json!(edited)],
    );
}

#[test]
fn a_discovered_config_has_only_what_a_user_would_write() {
    let live = json!({
        "Arn": "a", "Size": 1, "Retries": 3, "Layers": [], "NewInAws": 1, "Password": "***",
        "Tags": pairs(&[("aws:x", "1"), ("a", "1")]), "Action": { "Block": {} },
    });
    let schema = widget();
    let config = whole_config(&schema, &live);
    let expected = json!({ "Size": 1, "Tags": pairs(&[("a", "1")]), "Action": { "Block": {} } });
    assert_eq!(config, expected);
    assert_eq!(Record::importing(&schema, &config, &live).1, []);
}
