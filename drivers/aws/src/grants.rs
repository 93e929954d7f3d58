//! The grants that the driver suggests. `caisson driver add` fills in their templates.
//!
//! A rule under `httpRead` holds for every granted host, and most services ignore a header or a
//! form that is not theirs. So a rule for CloudFormation's `Action` alone would also let a plan
//! send `POST /BUCKET?delete` to S3. Each rule therefore names the service that the request is
//! signed for, and no other service accepts that signature.

use caisson_sdk::Grant;
use serde_json::{Value, json};

const SERVICE_HEADER: &str = "x-caisson-aws-service";

pub(crate) fn wanted() -> Vec<Grant> {
    [
        sts(),
        cloud_control(),
        cloudformation(),
        s3(),
        route53(),
        acm(),
    ]
    .concat()
}

fn sts() -> Vec<Grant> {
    // The driver names a shared endpoint by its URL, and a bare entry for that URL would undo the
    // conditions of a narrowed one.
    let scope = json!({ "unlessEndpointIsShared": true });
    let reason = "to learn which account this is";
    vec![
        suggest("http", json!("{aws:sts}"), &scope, reason),
        suggest(
            "httpRead",
            action("sts", "GetCallerIdentity"),
            &json!({}),
            reason,
        ),
    ]
}

fn cloud_control() -> Vec<Grant> {
    let url = "{aws:cloudcontrolapi}";
    let host_scope = json!({
        "catalog": true,
        "typeSeparator": "::",
        "narrowed": [
            { "url": url, "json": { "TypeName": "AWS::{type}" } },
            // A poll does not say which type its operation is about.
            { "url": url, "json": { "RequestToken": "*" } },
        ],
    });
    let reason = "to manage Cloud Control's types, such as `aws.SQS.Queue`";
    let mut grants = vec![suggest("http", json!(url), &host_scope, reason)];
    for (name, reason) in [
        ("GetResource", "to read an object"),
        ("ListResources", "to list objects"),
        ("GetResourceRequestStatus", "to follow a change"),
    ] {
        let rule = target("cloudcontrolapi", &format!("CloudApiService.{name}"));
        grants.push(suggest(
            "httpRead",
            rule,
            &json!({ "catalog": true }),
            reason,
        ));
    }
    grants
}

/// A stack can hold any type, so a grant that is narrowed to other types does not get this host,
/// not even for `DescribeType`.
fn cloudformation() -> Vec<Grant> {
    let scope = json!({ "types": ["cloudformation_stack"] });
    let reason = "to manage stacks, and to ask for a type that the driver does not carry";
    let mut grants = vec![suggest(
        "http",
        json!("{aws:cloudformation}"),
        &scope,
        reason,
    )];
    for (kind, name, reason) in [
        ("httpRead", "Describe*", "to read stacks and types"),
        (
            "httpRead",
            "List*",
            "to read a stack's resources and change sets",
        ),
        ("httpRead", "GetTemplate", "to read a stack's template"),
        (
            "httpRead",
            "GetStackPolicy",
            "to see what a lock would change",
        ),
        (
            "httpProbe",
            "CreateChangeSet",
            "to compare a stack with its template",
        ),
        ("httpProbe", "DeleteChangeSet", "to clean up after that"),
        (
            "httpProbe",
            "DetectStackDrift",
            "to compare a stack with its live resources",
        ),
    ] {
        grants.push(suggest(
            kind,
            action("cloudformation", name),
            &scope,
            reason,
        ));
    }
    grants
}

fn s3() -> Vec<Grant> {
    let scope = json!({ "types": ["s3_bucket", "s3_object"] });
    let reason = "to manage buckets and objects through S3's own API";
    vec![suggest("http", json!("{aws:s3}"), &scope, reason)]
}

fn route53() -> Vec<Grant> {
    let scope = json!({ "types": ["route53_record"] });
    let url = json!("{aws:route53}/2013-04-01");
    vec![suggest("http", url, &scope, "to manage DNS records")]
}

fn acm() -> Vec<Grant> {
    let scope = json!({ "types": ["acm_certificate", "acm_validation"] });
    let reason = "to manage certificates";
    let mut grants = vec![suggest("http", json!("{aws:acm}"), &scope, reason)];
    for (name, reason) in [
        ("DescribeCertificate", "to read a certificate"),
        ("ListTagsForCertificate", "to read its tags"),
        ("ListCertificates", "to look one up by its name"),
    ] {
        let rule = target("acm", &format!("CertificateManager.{name}"));
        grants.push(suggest("httpRead", rule, &scope, reason));
    }
    grants
}

/// Returns the rule for an operation of a service that takes forms.
fn action(service: &str, name: &str) -> Value {
    json!({ "method": "POST", "header": { SERVICE_HEADER: service }, "form": { "Action": name } })
}

/// Returns the rule for an operation of a service that takes JSON.
fn target(service: &str, name: &str) -> Value {
    json!({ "method": "POST", "header": { SERVICE_HEADER: service, "x-amz-target": name } })
}

/// `scope` holds the other keys of the template, which say when the entry is needed.
fn suggest(kind: &str, entry: Value, scope: &Value, reason: &str) -> Grant {
    let mut template = scope.clone();
    template["entry"] = entry;
    Grant::new(kind, reason).with_entry(json!({ "template": template }))
}
