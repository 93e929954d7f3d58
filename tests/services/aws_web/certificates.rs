//! `aws.acm_certificate` and `aws.acm_validation` on moto, which issues a certificate a little
//! while after its request.

use serde_json::{Value, json};
use tiny_http::{Response, Server};

use super::{Zone, at_endpoint, boto, documented, logged_in};
use crate::project::Project;
use crate::relay::Relay;
use crate::servers::variable;

const MOTO: &str = "TEST_MOTO_URL";

const CERTIFICATE: &str = "
name: test
resources:
  cert:
    type: aws.acm_certificate
    config: { domainName: DOMAIN, tags: { team: shop } }
";

fn acm(operation: &str, parameters: Value) -> Value {
    boto(&variable(MOTO), "acm", operation, parameters)
}

/// Returns the certificates in us-east-1 that have this main name.
fn certificates(name: &str) -> Vec<Value> {
    let listed = acm("list_certificates", json!({}));
    let mut all = listed["CertificateSummaryList"].as_array().unwrap().clone();
    all.retain(|summary| summary["DomainName"] == name);
    all
}

fn tags(arn: &Value) -> Vec<String> {
    let listed = acm(
        "list_tags_for_certificate",
        json!({ "CertificateArn": arn }),
    );
    let mut tags = Vec::new();
    for tag in listed["Tags"].as_array().unwrap() {
        let [key, value] = ["Key", "Value"].map(|part| tag[part].as_str().unwrap());
        tags.push(format!("{key}={value}"));
    }
    tags.sort();
    tags
}

/// Returns the certificate that the stand-in's only distribution serves.
fn served_certificate(project: &Project, account: &str) -> Value {
    let url = format!(
        "{}/_control/{account}/objects",
        variable("TEST_CLOUD_CONTROL_URL")
    );
    let objects = project.shell(&format!("curl -fsS {url}")).ok().json();
    assert_eq!(objects.as_array().unwrap().len(), 1, "{objects}");
    objects[0]["properties"]["DistributionConfig"]["ViewerCertificate"]["AcmCertificateArn"].clone()
}

#[test]
fn the_documented_site_comes_up_in_one_round_and_gets_a_new_certificate_in_place() {
    let zone = Zone::create(MOTO, "example.com");
    let stack = documented("A site with a certificate")[0].replace("Z0123456789ABC", &zone.id);
    let mut project = logged_in("web-site", &format!("name: site\n{stack}"));
    // The one endpoint keeps every other service away from AWS too.
    project.set("AWS_ENDPOINT_URL", &zone.url).set(
        "AWS_ENDPOINT_URL_CLOUDCONTROL",
        variable("TEST_CLOUD_CONTROL_URL"),
    );
    project.run("driver add aws --yes --region eu-west-1").ok();
    project
        .run("driver add aws --yes --name global --region us-east-1 --types 'acm_*'")
        .ok();

    let plan = project.run("plan --json").ok().json();
    assert_eq!(plan["deferred"], json!([]), "{plan}");
    project.converge(&[
        "create cdn",
        "create cert",
        "create issued",
        r#"create proof["example.com"]"#,
        "create site",
    ]);
    let [first] = &certificates("example.com")[..] else {
        panic!("there is not just one certificate");
    };
    assert_eq!(first["Status"], "ISSUED");
    assert_eq!(
        served_certificate(&project, "web-site"),
        first["CertificateArn"]
    );
    let lines = zone.lines();
    assert_eq!(lines.len(), 2, "{lines:?}");
    assert!(lines[0].contains(".example.com. CNAME _") && lines[1].starts_with("example.com. A "));
    project.run("drift").ok();

    project.change(
        r#"["*.example.com"]"#,
        r#"["*.example.com", api.eu.example.com]"#,
    );
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    let [second] = &certificates("example.com")[..] else {
        panic!("the old certificate is still there");
    };
    assert_ne!(second["CertificateArn"], first["CertificateArn"]);
    assert_eq!(
        served_certificate(&project, "web-site"),
        second["CertificateArn"]
    );
    let new_lines = zone.lines();
    assert!(new_lines.len() == 3 && lines.iter().all(|line| new_lines.contains(line)));

    project.run("destroy --yes").ok();
    assert!(certificates("example.com").is_empty() && zone.lines().is_empty());
}

#[test]
fn tags_follow_the_config_and_the_drivers_defaults() {
    let project = at_endpoint(&variable(MOTO), &CERTIFICATE.replace("DOMAIN", "tags.test"));
    project
        .change(
            "    allow:\n",
            "    config: { defaultTags: { env: dev } }\n    allow:\n",
        )
        .converge(&["create cert"]);
    let arn = &certificates("tags.test")[0]["CertificateArn"];
    assert_eq!(tags(arn), ["env=dev", "team=shop"]);

    project
        .change("env: dev", "env: prod")
        .change("team: shop", "owner: me")
        .converge(&["update cert"]);
    assert_eq!(tags(arn), ["env=prod", "owner=me"]);

    acm(
        "remove_tags_from_certificate",
        json!({ "CertificateArn": arn, "Tags": [{ "Key": "env" }] }),
    );
    project.has_drifted(&["cert"]).converge(&["update cert"]);
    assert_eq!(tags(arn), ["env=prod", "owner=me"]);
}

#[test]
fn a_request_whose_reply_is_lost_makes_one_certificate() {
    let relay = Relay::cutting(&variable(MOTO), &["IdempotencyToken"]);
    at_endpoint(&relay.url, &CERTIFICATE.replace("DOMAIN", "cut.test")).converge(&["create cert"]);
    assert!(relay.has_cut_all());
    assert_eq!(certificates("cut.test").len(), 1);
}

#[test]
fn an_existing_certificate_is_imported_and_found_by_a_lookup() {
    let made = acm("request_certificate", json!({ "DomainName": "found.test" }));
    let arn = made["CertificateArn"].as_str().unwrap();
    let stack = CERTIFICATE.replace("DOMAIN", "found.test")
        + &format!("    import: {arn}\n")
        + "  issued: { type: aws.acm_validation, config: { certificateArn: '${cert.arn}' } }\n";
    at_endpoint(&variable(MOTO), &stack).converge(&["create issued", "import cert"]);

    let stack = "
name: test
lookups:
  cert: { type: aws.acm_certificate, config: { domainName: found.test, tags: { team: shop } } }
outputs: { arn: '${cert.arn}' }
";
    let project = at_endpoint(&variable(MOTO), stack);
    project.run("apply --yes").ok();
    project.run("output arn").ok().prints(arn);
}

#[test]
fn conforms() {
    let samples = "samples:
  certificate:
    type: aws.acm_certificate
    create: { domainName: a.conformance.test, alternativeNames: [b.conformance.test] }
    update: { tags: { note: two } }
    replace: { domainName: c.conformance.test }
    invalid: { keyAlgorithm: RSA_1024 }
";
    let project = at_endpoint(&variable(MOTO), "name: test\n");
    super::passes_driver_test(
        &project,
        samples,
        &["upsert", "one-id-two-scopes", "catalog-restore"],
    );
}

#[test]
fn a_wait_outlasts_a_pending_certificate_and_a_failed_one_leaves_nothing_open() {
    let arn = "arn:aws:acm:us-east-1:123456789012:certificate/one";
    let server = Server::http("127.0.0.1:0").unwrap();
    let config = format!("{{ certificateArn: '{arn}' }}");
    let stack = format!(
        "name: test\nresources:\n  issued: {{ type: aws.acm_validation, config: {config} }}"
    );
    let project = at_endpoint(&format!("http://{}", server.server_addr()), &stack);
    std::thread::spawn(move || {
        let mut statuses = ["PENDING_VALIDATION", "FAILED"].into_iter();
        for request in server.incoming_requests() {
            let status = statuses.next().unwrap_or("ISSUED");
            let detail = json!({ "Certificate": { "CertificateArn": arn, "Status": status } });
            request
                .respond(Response::from_string(detail.to_string()))
                .unwrap();
        }
    });
    project.run("apply --yes").exits(1).says("status is FAILED");
    project.converge(&["create issued"]);
}
