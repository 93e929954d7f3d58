//! Which requests pass when the phase cannot write.

use serde_json::json;

use super::*;

const FORM: (&str, &str) = (
    "Content-Type",
    "application/x-www-form-urlencoded; charset=utf-8",
);

fn grants() -> HttpGrants {
    let grants = json!({
        "http": ["https://api.test"],
        "httpRead": [
            { "method": "PATCH", "query": { "dryRun": "All" } },
            { "method": "DELETE", "query": { "dryRun": "All" } },
            { "method": "POST", "form": { "Action": "Describe*" } },
            { "method": "post", "path": "/search/*", "header": { "X-Mode": "look" } },
        ],
        "httpProbe": [{ "method": "POST", "form": { "Action": "CreateChangeSet" } }],
    });
    HttpGrants::new(&serde_json::from_value(grants).unwrap()).unwrap()
}

fn request(line: &str, headers: &[(&str, &str)], body: &str) -> Request {
    let (method, path) = line.split_once(' ').unwrap();
    let headers: Vec<_> = headers
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect();
    Request::parse(
        method,
        &format!("https://api.test{path}"),
        &headers,
        body.into(),
    )
    .unwrap()
}

fn reads(line: &str, headers: &[(&str, &str)], body: &str) -> bool {
    grants()
        .check(&request(line, headers, body), Rights::Read, true)
        .is_ok()
}

#[test]
fn every_part_of_a_rule_must_match() {
    assert!(reads(
        "PATCH /a?dryRun=All",
        &[],
        r#"{"data":{"url":"?a&dryRun=x"}}"#
    ));
    assert!(reads("POST /", &[FORM], "Version=1&Action=DescribeStacks"));
    assert!(reads("POST /search/a", &[("x-mode", "look")], ""));
    assert!(!reads("PUT /a?dryRun=All", &[], ""));
    assert!(!reads("PATCH /a?dryRun=Allx", &[], ""));
    assert!(!reads("PATCH /a#?dryRun=All", &[], ""));
    assert!(!reads("POST /", &[], "Action=DescribeStacks"));
    assert!(!reads("POST /other", &[("x-mode", "look")], ""));
}

#[test]
fn a_repeated_parameter_is_refused() {
    assert!(!reads("PATCH /a?dryRun=All&dryRun=", &[], ""));
    assert!(!reads("DELETE /a?dryRun=All", &[], r#"{"dryRun":[]}"#));
    assert!(!reads(
        "POST /?Action=DeleteStack",
        &[FORM],
        "Action=DescribeStacks"
    ));
    assert!(!reads(
        "POST /",
        &[FORM],
        "Action=Describe&%41ction=DeleteStack"
    ));
    assert!(!reads(
        "POST /",
        &[FORM],
        "Action=Describe;action=DeleteStack"
    ));
    assert!(!reads(
        "POST /search/a",
        &[("x-mode", "look"), ("X-Mode", "change")],
        ""
    ));
}

#[test]
fn a_get_that_may_write_needs_a_rule() {
    assert!(reads("GET /a?b=c", &[], ""));
    assert!(!reads("GET /a", &[], "body"));
    assert!(!reads("GET /a?_method=DELETE", &[], ""));
    assert!(!reads(
        "GET /a",
        &[("X-HTTP-Method-Override", "DELETE")],
        ""
    ));
    assert!(!reads(
        "PATCH /a?dryRun=All",
        &[("X-HTTP-Method-Override", "DELETE")],
        ""
    ));
    assert!(!reads("GET /?Action=DeleteStack", &[], ""));
}

#[test]
fn probe_rules_hold_only_with_probe_rights() {
    let probe = request("POST /", &[FORM], "Action=CreateChangeSet");
    assert!(grants().check(&probe, Rights::Read, true).is_err());
    assert!(grants().check(&probe, Rights::Probe, true).is_ok());
}

#[test]
fn generated_requests_pass_only_with_one_reading_action_and_suggested_rules_fit() {
    let pieces = [
        "Action=Describe",
        "Action=Delete",
        "%41ction=Delete",
        "action=Delete",
        "a=b",
        "&",
        "&",
        ";",
        "=",
        "%26",
    ];
    let mut rng = fastrand::Rng::with_seed(3);
    let mut fields = || {
        (0..rng.usize(..5))
            .filter_map(|_| rng.choice(pieces))
            .collect::<String>()
    };
    let (grants, mut passed) = (grants(), 0);
    for _ in 0..5000 {
        let (query, body) = (fields(), fields());
        let request = request(&format!("POST /?{query}"), &[FORM], &body);
        assert!(request.matches(&request.suggested_rule()), "{query} {body}");
        if grants.check(&request, Rights::Read, true).is_ok() {
            let all = format!("{query}&{body}").replace("%41", "A").to_lowercase();
            let actions: Vec<_> = all
                .split(['&', ';'])
                .filter(|field| field.starts_with("action="))
                .collect();
            assert!(
                matches!(actions[..], [only] if only.starts_with("action=describe")),
                "{query} {body}"
            );
            passed += 1;
        }
    }
    assert!(passed > 100);
}

const JSON: (&str, &str) = ("Content-Type", "application/x-amz-json-1.0");

fn json_grants(allow: serde_json::Value) -> HttpGrants {
    HttpGrants::new(&serde_json::from_value(allow).unwrap()).unwrap()
}

/// The same condition, once as a rule that a plan needs and once on the grant itself.
fn queues_only() -> [(HttpGrants, Rights); 2] {
    let queues = json!({ "TypeName": "AWS::SQS::*" });
    let by_rule = json!({
        "http": ["https://api.test"],
        "httpRead": [{ "method": "POST", "json": queues }],
    });
    let by_grant = json!({ "http": [{ "url": "https://api.test", "json": queues }] });
    [
        (json_grants(by_rule), Rights::Read),
        (json_grants(by_grant), Rights::Write),
    ]
}

#[test]
fn a_json_condition_needs_one_top_level_string_that_fits() {
    let admitted = [
        r#"{"TypeName":"AWS::SQS::Queue"}"#,
        r#" {"a":{"TypeName":"x"}, "Type\u004eame": "AWS::SQS::\u0051ueue"} "#,
    ];
    let refused = [
        "",
        "{}",
        r#"{"TypeName":"AWS::IAM::Role"}"#,
        r#"{"typename":"AWS::SQS::Queue"}"#,
        r#"{"TypeName":["AWS::SQS::Queue"]}"#,
        r#"{"a":{"TypeName":"AWS::SQS::Queue"}}"#,
        r#"[{"TypeName":"AWS::SQS::Queue"}]"#,
        r#"{"TypeName":"AWS::SQS::Queue"} {"TypeName":"AWS::IAM::Role"}"#,
        r#"{"TypeName":"AWS::SQS::Queue","TypeName":"AWS::IAM::Role"}"#,
        r#"{"TypeName":"AWS::SQS::Queue","TypeName":"AWS::SQS::Queue"}"#,
        r#"{"TypeName":"AWS::SQS::Queue","\u0054ypeName":"AWS::IAM::Role"}"#,
        r#"{"TYPENAME":"AWS::IAM::Role","TypeName":"AWS::SQS::Queue"}"#,
        r#"{"TypeName":"AWS::SQS::Queue","type_name":null}"#,
    ];
    for (grants, rights) in queues_only() {
        let passes = |body| {
            grants
                .check(&request("POST /", &[JSON], body), rights, true)
                .is_ok()
        };
        for body in admitted {
            assert!(passes(body), "{body}");
        }
        for body in refused {
            assert!(!passes(body), "{body}");
        }
    }
}

#[test]
fn a_json_condition_holds_only_if_the_server_will_read_that_json() {
    let body = r#"{"TypeName":"AWS::SQS::Queue"}"#;
    for (grants, rights) in queues_only() {
        let passes = |line, headers: &[_]| {
            grants
                .check(&request(line, headers, body), rights, true)
                .is_ok()
        };
        assert!(passes(
            "POST /",
            &[("content-type", "Application/JSON; charset=UTF-8")]
        ));
        assert!(!passes("POST /", &[]));
        assert!(!passes("POST /", &[FORM]));
        assert!(!passes("POST /", &[JSON, FORM]));
        assert!(!passes(
            "POST /",
            &[("content-type", "application/json; charset=utf-7")]
        ));
        assert!(!passes("POST /", &[JSON, ("content-encoding", "br")]));
        assert!(!passes("POST /?typeName=AWS::IAM::Role", &[JSON]));
    }
}

#[test]
fn a_second_entry_admits_polls_but_no_other_type() {
    let grants = json_grants(json!({ "http": [
        { "url": "https://api.test", "json": { "TypeName": "AWS::SQS::*" } },
        { "url": "https://api.test", "json": { "TypeName": "AWS::SNS::*" } },
        { "url": "https://api.test", "json": { "RequestToken": "*" } },
        "https://api.test/status",
    ] }));
    let passes = |line, body| {
        grants
            .check(&request(line, &[JSON], body), Rights::Write, true)
            .is_ok()
    };
    assert!(passes("POST /", r#"{"RequestToken":"a"}"#));
    assert!(passes(
        "POST /",
        r#"{"TypeName":"AWS::SNS::Topic","RequestToken":"a"}"#
    ));
    assert!(!passes(
        "POST /",
        r#"{"TypeName":"AWS::IAM::Role","RequestToken":"a"}"#
    ));
    assert!(!passes(
        "POST /",
        r#"{"typeName":"AWS::IAM::Role","RequestToken":"a"}"#
    ));
    assert!(!passes(
        "POST /?TypeName=AWS::IAM::Role",
        r#"{"RequestToken":"a"}"#
    ));
    assert!(!passes("GET /", ""));
    assert!(passes("GET /status", ""));
}

#[test]
fn a_rule_that_only_a_path_limits_is_suggested_with_a_caveat() {
    let message = |headers, body| {
        let denial = grants().check(&request("POST /rpc", headers, body), Rights::Read, true);
        denial.unwrap_err().message("db")
    };
    let caveat = "narrow the rule with `json`";
    assert!(message(&[JSON], r#"{"op":"Get"}"#).contains(caveat));
    assert!(!message(&[FORM], "Action=Get").contains(caveat));
}

#[test]
fn a_denial_suggests_an_entry_that_is_as_narrow() {
    let [(by_rule, _), (by_grant, _)] = queues_only();
    let message = |grants: &HttpGrants, rights, body| {
        let denial = grants.check(&request("POST /", &[JSON], body), rights, true);
        denial.unwrap_err().message("aws")
    };
    let role = r#"{"TypeName":"AWS::IAM::Role"}"#;
    for (message, line) in [
        (
            message(&by_rule, Rights::Read, role),
            r#"httpRead: [{"json":{"TypeName":"AWS::IAM::Role"},"method":"POST"}]"#,
        ),
        (
            message(&by_grant, Rights::Write, role),
            r#"http: [{"json":{"TypeName":"AWS::IAM::Role"},"url":"https://api.test"}]"#,
        ),
        (
            message(&by_grant, Rights::Write, r#"{"RequestToken":"a"}"#),
            r#"http: [{"json":{"RequestToken":"*"},"url":"https://api.test"}]"#,
        ),
    ] {
        assert!(message.contains(line), "{message}");
    }
}
