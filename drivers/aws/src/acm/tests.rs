//! Certificates on an ACM that is late, fails and refuses.

use caisson_sdk::testing::{Record, TOKEN, UNKNOWN};
use caisson_sdk::{Error, ErrorKind};
use serde_json::{Value, json};

use crate::scripted::{Exchange, connect};

const TYPE: &str = "acm_certificate";
const ARN: &str = "arn:aws:acm:eu-west-1:123456789012:certificate/one";

fn site() -> Value {
    let names = ["www.example.com", "*.example.com"];
    json!({ "domainName": "Example.com.", "alternativeNames": names })
}

fn with(mut base: Value, fields: Value) -> Value {
    for (key, value) in fields.as_object().unwrap() {
        base[key] = value.clone();
    }
    base
}

fn reply(action: &str, status: u16, body: Value) -> Exchange {
    let request = format!("POST https://acm.eu-west-1.amazonaws.com/ CertificateManager.{action} ");
    (request, status, body.to_string())
}

fn refused(action: &str, code: &str) -> Exchange {
    reply(action, 400, json!({ "__type": code, "message": "no" }))
}

fn requested() -> Exchange {
    reply("RequestCertificate", 200, json!({ "CertificateArn": ARN }))
}

fn validation(name: &str) -> Value {
    let base = name.trim_start_matches("*.");
    json!({
        "DomainName": name,
        "ValidationMethod": "DNS",
        "ValidationStatus": if base == "example.com" { "PENDING_VALIDATION" } else { "SUCCESS" },
        "ResourceRecord": { "Name": format!("_x.{base}."), "Type": "CNAME", "Value": "_y.aws." },
    })
}

/// Describes the certificate of `site` as ACM does, with its names in another order.
fn described(fields: Value) -> Exchange {
    let names = ["*.example.com", "example.com", "www.example.com"];
    let detail = json!({
        "CertificateArn": ARN,
        "DomainName": "example.com",
        "SubjectAlternativeNames": names,
        "DomainValidationOptions": names.map(validation),
        "KeyAlgorithm": "RSA-2048",
        "Status": "PENDING_VALIDATION",
        "Type": "AMAZON_ISSUED",
    });
    reply(
        "DescribeCertificate",
        200,
        json!({ "Certificate": with(detail, fields) }),
    )
}

fn tagged(tags: &[(&str, &str)]) -> Exchange {
    let tags: Vec<_> = tags
        .iter()
        .map(|(key, value)| json!({ "Key": key, "Value": value }))
        .collect();
    reply("ListTagsForCertificate", 200, json!({ "Tags": tags }))
}

fn recorded(fields: Value) -> Record {
    let (mut aws, _script) = connect(json!({}), vec![described(fields), tagged(&[])]);
    aws.import(TYPE, ARN, json!({})).unwrap().unwrap()
}

fn json_of(body: &str) -> Value {
    serde_json::from_str(body).unwrap()
}

fn is_vouched_for(error: &Error) -> bool {
    *error == error.clone().changed_nothing()
}

#[test]
fn a_create_waits_for_every_validation_record_but_not_for_the_issue() {
    let without_record = json!({ "DomainName": "www.example.com", "ValidationMethod": "DNS" });
    let exchanges = vec![
        requested(),
        refused("DescribeCertificate", "ResourceNotFoundException"),
        described(json!({ "DomainValidationOptions": [] })),
        described(
            json!({ "DomainValidationOptions": [validation("example.com"), without_record] }),
        ),
        described(json!({})),
    ];
    let (mut aws, script) = connect(json!({}), exchanges);
    let promised = aws.diff(TYPE, None, site()).unwrap().outputs;
    let record = aws.create(TYPE, site()).unwrap();

    let domains = json!(["example.com", "www.example.com"]);
    assert_eq!(promised["validationDomains"], domains);
    assert_eq!(record.outputs["validationDomains"], domains);
    assert_eq!(
        record.outputs["validationRecords"]["example.com"]["name"],
        "_x.example.com."
    );
    assert_eq!(
        record.outputs["validationRecords"]
            .as_object()
            .unwrap()
            .len(),
        2
    );
    assert_eq!(aws.diff(TYPE, Some(&record), site()).unwrap().changes, []);

    let mut sent = json_of(&script.body(0));
    let token = sent
        .as_object_mut()
        .unwrap()
        .remove("IdempotencyToken")
        .unwrap();
    let token = token.as_str().unwrap();
    assert!(token.len() == 32 && token.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    let expected = json!({
        "DomainName": "example.com",
        "SubjectAlternativeNames": ["*.example.com", "www.example.com"],
        "ValidationMethod": "DNS",
        "KeyAlgorithm": "RSA_2048",
    });
    assert_eq!(sent, expected);
}

#[test]
fn a_lost_create_is_sent_again_unchanged_and_never_searched_for() {
    let lost = reply("RequestCertificate", 200, json!("cut short"));
    let (mut aws, script) = connect(json!({}), vec![lost; 2]);
    for _ in 0..2 {
        let error = aws.create(TYPE, site()).unwrap_err();
        assert_eq!(
            (error.kind, is_vouched_for(&error)),
            (ErrorKind::Transient, false)
        );
        assert_eq!(aws.find(TYPE, site(), Some(TOKEN)).unwrap(), None);
    }
    assert_eq!(script.body(0), script.body(1));
    assert_eq!(aws.diff(TYPE, None, site()).unwrap().identity, None);
}

#[test]
fn only_a_fault_of_the_config_is_invalid() {
    for (code, kind) in [
        ("InvalidParameterException", ErrorKind::Invalid),
        ("TagPolicyException", ErrorKind::Invalid),
        ("LimitExceededException", ErrorKind::Other),
        ("AccessDeniedException", ErrorKind::Forbidden),
        ("UnrecognizedClientException", ErrorKind::Unauthorized),
        (
            "com.amazon.coral.availability#ThrottlingException",
            ErrorKind::RateLimited,
        ),
    ] {
        let (mut aws, _script) = connect(json!({}), vec![refused("RequestCertificate", code)]);
        assert_eq!(aws.create(TYPE, site()).unwrap_err().kind, kind, "{code}");
    }
}

#[test]
fn a_request_that_fails_or_stalls_reports_its_certificate() {
    let failed = described(json!({ "Status": "FAILED", "FailureReason": "CAA_ERROR" }));
    let stalled = vec![described(json!({ "DomainValidationOptions": [] })); 150];
    for (polls, reason) in [(vec![failed], "CAA record"), (stalled, "five minutes")] {
        let (mut aws, _script) = connect(json!({}), [vec![requested()], polls].concat());
        let error = aws.create(TYPE, site()).unwrap_err();
        assert!(error.message.contains(reason), "{error}");
        assert_eq!(error.left_behind_id(), Some(ARN));
    }
}

#[test]
fn only_other_names_or_a_dead_status_replace_a_certificate() {
    let issued = recorded(json!({ "Status": "ISSUED" }));
    let timed_out = recorded(json!({ "Status": "VALIDATION_TIMED_OUT" }));
    let (mut aws, _script) = connect(json!({}), vec![]);
    for (record, names, replaces) in [
        (
            &issued,
            json!(["WWW.example.com", "example.com", "*.example.com."]),
            false,
        ),
        (&issued, json!(["*.example.com"]), true),
        (&issued, json!(["*.example.com", UNKNOWN]), true),
        (&timed_out, site()["alternativeNames"].clone(), true),
    ] {
        let config = with(site(), json!({ "alternativeNames": names }));
        let diff = aws.diff(TYPE, Some(record), config).unwrap();
        assert_eq!(
            (diff.replaces(), diff.changes.is_empty()),
            (replaces, !replaces),
            "{names}"
        );
    }
}

#[test]
fn mail_goes_to_the_chosen_domain_and_acms_own_choices_are_no_change() {
    let mailed = |name: &str| {
        json!({
            "DomainName": name, "ValidationMethod": "EMAIL", "ValidationDomain": "example.com",
        })
    };
    let validations = ["example.com", "*.example.com", "www.example.com"].map(mailed);
    let exchanges = vec![
        requested(),
        described(json!({ "DomainValidationOptions": validations })),
    ];
    let (mut aws, script) = connect(json!({}), exchanges);
    let fields = json!({
        "validationMethod": "EMAIL",
        "emailDomains": { "www.example.com": "example.com" },
    });
    let config = with(site(), fields);
    let record = aws.create(TYPE, config.clone()).unwrap();
    assert_eq!(
        json_of(&script.body(0))["DomainValidationOptions"],
        json!([{ "DomainName": "www.example.com", "ValidationDomain": "example.com" }])
    );
    assert_eq!(record.outputs["validationDomains"], json!([]));
    assert_eq!(aws.diff(TYPE, Some(&record), config).unwrap().changes, []);
}

#[test]
fn default_tags_are_compared_and_written_with_the_certificates_own() {
    let exchanges = vec![
        described(json!({})),
        tagged(&[("team", "shop"), ("old", "x"), ("aws:system", "x")]),
        reply("RemoveTagsFromCertificate", 200, json!({})),
        reply("AddTagsToCertificate", 200, json!({})),
    ];
    let defaults = json!({ "defaultTags": { "team": "shop", "env": "dev", "cost": "1" } });
    let (mut aws, script) = connect(defaults, exchanges);
    let record = aws.import(TYPE, ARN, json!({})).unwrap().unwrap();
    assert_eq!(record.config["tags"], json!({ "old": "x" }));

    let config = with(site(), json!({ "tags": { "env": "prod" } }));
    let diff = aws.diff(TYPE, Some(&record), config.clone()).unwrap();
    let paths: Vec<_> = diff.changes.iter().map(|it| it.path.to_string()).collect();
    assert_eq!(paths, ["tags.cost", "tags.env", "tags.old"]);
    let updated = aws.update(&record, config.clone()).unwrap();
    assert_eq!(json_of(&script.body(2))["Tags"], json!([{ "Key": "old" }]));
    assert_eq!(
        json_of(&script.body(3))["Tags"],
        json!([{ "Key": "cost", "Value": "1" }, { "Key": "env", "Value": "prod" }])
    );
    assert_eq!(aws.diff(TYPE, Some(&updated), config).unwrap().changes, []);
}

#[test]
fn a_delete_of_a_certificate_in_use_names_its_user_and_asks_to_come_back() {
    let record = recorded(json!({}));
    let exchanges = vec![
        refused("DeleteCertificate", "ResourceInUseException"),
        described(json!({ "InUseBy": ["arn:balancer"] })),
        refused("DeleteCertificate", "ResourceNotFoundException"),
        ("DeleteCertificate".into(), 404, "<html/>".into()),
        ("DeleteCertificate".into(), 200, String::new()),
    ];
    let (mut aws, _script) = connect(json!({}), exchanges);
    let error = aws.delete(&record).unwrap_err();
    assert!(error.message.contains("arn:balancer"), "{error}");
    assert!(error.kind == ErrorKind::Transient && error.retry_after.is_some());
    assert!(is_vouched_for(&error));
    assert_eq!(aws.delete(&record).unwrap_err().kind, ErrorKind::NotFound);
    assert_eq!(aws.delete(&record).unwrap_err().kind, ErrorKind::Other);
    aws.delete(&record).unwrap();
}

#[test]
fn a_lookup_reads_every_page_and_never_picks_among_several() {
    let summary = |name: &str| json!([{ "CertificateArn": ARN, "DomainName": name }]);
    let page = |name, next: Option<&str>| {
        let body = json!({ "CertificateSummaryList": summary(name), "NextToken": next });
        reply("ListCertificates", 200, body)
    };
    let search = vec![
        page("example.com", Some("2")),
        page("example.org", Some("3")),
        page("example.com", None),
        described(json!({ "Status": "ISSUED" })),
        tagged(&[("use", "old")]),
        described(json!({ "Status": "ISSUED", "Type": "IMPORTED", "DomainValidationOptions": [] })),
        tagged(&[("use", "new")]),
    ];
    let (mut aws, script) = connect(json!({}), [search.clone(), search].concat());
    let by_name = json!({ "domainName": "example.com" });
    let error = aws.find(TYPE, by_name.clone(), None).unwrap_err();
    assert!(error.message.contains("several"), "{error}");
    assert!(script.body(0).contains("EC_prime256v1") && script.body(0).contains("ISSUED"));

    let by_tag = with(by_name, json!({ "tags": { "use": "new" } }));
    let found = aws.find(TYPE, by_tag, None).unwrap().unwrap();
    assert_eq!(found.config["validationMethod"], "NONE");
}

#[test]
fn only_a_certificate_that_could_be_made_again_is_imported() {
    let exchanges = vec![
        described(json!({ "Type": "IMPORTED" })),
        described(json!({ "ManagedBy": "CLOUDFRONT" })),
    ];
    let (mut aws, _script) = connect(json!({}), exchanges);
    for (id, advice) in [
        (ARN, "lookup"),
        (ARN, "lookup"),
        ("example.com", "ARN"),
        (
            &ARN.replace("eu-west-1", "us-east-1"),
            "a driver for us-east-1",
        ),
    ] {
        let error = aws.import(TYPE, id, json!({})).unwrap_err();
        assert!(error.message.contains(advice), "{error}");
    }
}

#[test]
fn a_validation_waits_only_while_the_certificate_can_still_be_issued() {
    let exchanges = vec![
        described(json!({})),
        described(json!({ "Status": "VALIDATION_TIMED_OUT" })),
        described(json!({ "Status": "ISSUED" })),
        described(json!({ "Status": "REVOKED" })),
    ];
    let (mut aws, _script) = connect(json!({}), exchanges);
    let mut create = || aws.create("acm_validation", json!({ "certificateArn": ARN }));

    let pending = create().unwrap_err();
    assert!(pending.kind == ErrorKind::Transient && pending.retry_after.is_some());
    assert!(is_vouched_for(&pending));
    assert!(
        pending
            .message
            .ends_with("for the record _x.example.com. in public DNS")
    );
    let timed_out = create().unwrap_err();
    assert!(timed_out.kind == ErrorKind::Other && timed_out.message.contains("TIMED_OUT"));
    let record = create().unwrap();
    assert_eq!(record.outputs["arn"], ARN);

    assert_eq!(aws.read(&record).unwrap(), None);
    aws.delete(&record).unwrap();
}

#[test]
fn a_bad_config_is_refused_at_its_field_before_anything_is_sent() {
    let by_mail = |domains| json!({ "validationMethod": "EMAIL", "emailDomains": domains });
    let (mut aws, _script) = connect(json!({}), vec![]);
    for (fields, path) in [
        (json!({ "domainName": "localhost" }), "domainName"),
        (json!({ "domainName": "a.*.example.com" }), "domainName"),
        (
            json!({ "domainName": format!("{}.example.com", "a".repeat(60)) }),
            "domainName",
        ),
        (
            json!({ "alternativeNames": ["bücher.example"] }),
            "alternativeNames[0]",
        ),
        (json!({ "keyAlgorithm": "RSA_4096" }), "keyAlgorithm"),
        (json!({ "validationMethod": "HTTP" }), "validationMethod"),
        (
            json!({ "emailDomains": { "example.com": "example.com" } }),
            "emailDomains",
        ),
        (
            by_mail(json!({ "example.org": "example.org" })),
            "emailDomains",
        ),
        (
            by_mail(json!({ "example.com": "ample.com" })),
            "emailDomains",
        ),
        (json!({ "tags": { "AWS:x": "y" } }), "tags"),
    ] {
        let error = aws
            .diff(TYPE, None, with(site(), fields.clone()))
            .unwrap_err();
        assert!(
            error.path.unwrap().to_string().starts_with(path),
            "{fields}"
        );
    }
}
