//! What `caisson driver add aws` writes. No test here applies anything, or has keys.

use std::fs;

use expect_test::expect;
use serde_json::{Value, json};

use crate::project::{Project, repository};

const STACK: &str = "name: shop\n";

fn added(project: &Project, flags: &str) -> Value {
    let run = project.run(&format!("driver add aws --yes --json {flags}"));
    run.ok().json()
}

#[test]
fn the_exact_hosts_the_rules_and_the_credential_are_written() {
    let project = Project::new(STACK);
    let result = added(&project, "--region eu-west-1");
    assert_eq!(result["not_granted"], json!([]));
    assert_eq!(
        result["credentials"],
        json!([{ "aws": { "region": "eu-west-1" } }])
    );
    expect![[r#"
        name: shop
        drivers:
          aws:
            allow:
              http:
                - "https://sts.eu-west-1.amazonaws.com"
                - "https://cloudcontrolapi.eu-west-1.amazonaws.com"
                - "https://cloudformation.eu-west-1.amazonaws.com"
                - "https://s3.eu-west-1.amazonaws.com"
                - "https://route53.amazonaws.com/2013-04-01"
                - "https://acm.eu-west-1.amazonaws.com"
              httpProbe:
                - { method: POST, form: { Action: CreateChangeSet }, header: { x-caisson-aws-service: cloudformation } }
                - { method: POST, form: { Action: DeleteChangeSet }, header: { x-caisson-aws-service: cloudformation } }
                - { method: POST, form: { Action: DetectStackDrift }, header: { x-caisson-aws-service: cloudformation } }
              httpRead:
                - { method: POST, form: { Action: GetCallerIdentity }, header: { x-caisson-aws-service: sts } }
                - { method: POST, header: { x-amz-target: CloudApiService.GetResource, x-caisson-aws-service: cloudcontrolapi } }
                - { method: POST, header: { x-amz-target: CloudApiService.ListResources, x-caisson-aws-service: cloudcontrolapi } }
                - { method: POST, header: { x-amz-target: CloudApiService.GetResourceRequestStatus, x-caisson-aws-service: cloudcontrolapi } }
                - { method: POST, form: { Action: "Describe*" }, header: { x-caisson-aws-service: cloudformation } }
                - { method: POST, form: { Action: "List*" }, header: { x-caisson-aws-service: cloudformation } }
                - { method: POST, form: { Action: GetTemplate }, header: { x-caisson-aws-service: cloudformation } }
                - { method: POST, form: { Action: GetStackPolicy }, header: { x-caisson-aws-service: cloudformation } }
                - { method: POST, header: { x-amz-target: CertificateManager.DescribeCertificate, x-caisson-aws-service: acm } }
                - { method: POST, header: { x-amz-target: CertificateManager.ListTagsForCertificate, x-caisson-aws-service: acm } }
                - { method: POST, header: { x-amz-target: CertificateManager.ListCertificates, x-caisson-aws-service: acm } }
            credentials: [{ aws: { region: eu-west-1 } }]
    "#]].assert_eq(&project.read("caisson.yaml"));
    project.run("validate").ok();
}

/// The fixture is what botocore's endpoint rules give.
#[test]
fn the_hosts_are_those_of_the_regions_partition() {
    let recorded = fs::read_to_string(repository().join("tests/fixtures/aws-hosts.txt")).unwrap();
    for (region, flag) in [
        ("us-east-1", "--fips"),
        ("cn-north-1", ""),
        ("us-gov-west-1", "--fips"),
        ("eusc-de-east-1", ""),
    ] {
        let mut expected = Vec::new();
        for line in recorded.lines() {
            let words: Vec<_> = line.split(' ').collect();
            let [service, of_region, _, plain, fips, ..] = words[..] else {
                continue;
            };
            if of_region == region && !["portal.sso", "oidc"].contains(&service) {
                let host = if flag.is_empty() { plain } else { fips };
                let path = if service == "route53" {
                    "/2013-04-01"
                } else {
                    ""
                };
                expected.push(format!("https://{host}{path}"));
            }
        }
        let result = added(&Project::new(STACK), &format!("--region {region} {flag}"));
        let mut hosts: Vec<String> =
            serde_json::from_value(result["allow"]["http"].clone()).unwrap();
        hosts.sort();
        expected.sort();
        assert_eq!(hosts, expected);
        assert_eq!(
            result["credentials"][0]["aws"]["fips"] == true,
            !flag.is_empty()
        );
    }
}

#[test]
fn every_rule_is_for_one_service_and_no_rule_under_http_read_names_a_write() {
    let result = added(&Project::new(STACK), "--region eu-west-1");
    for kind in ["httpRead", "httpProbe"] {
        for rule in result["allow"][kind].as_array().unwrap() {
            let service = rule["header"]["x-caisson-aws-service"].as_str().unwrap();
            let target = rule["header"]["x-amz-target"].as_str();
            let operation = target.or(rule["form"]["Action"].as_str()).unwrap();
            let name = operation.rsplit('.').next().unwrap();
            let reads = ["Describe", "List", "Get"]
                .iter()
                .any(|it| name.starts_with(it));
            assert_eq!(reads, kind == "httpRead", "{rule}");
            // Only CloudFormation has been checked to have no other kind of `Describe` or `List`.
            assert!(
                !name.contains('*') || (service == "cloudformation" && !name.starts_with("Get"))
            );
            assert!(service != "sts" || name == "GetCallerIdentity");
        }
    }
}

#[test]
fn the_users_profile_gives_the_region_and_the_kind_of_hosts() {
    let mut project = Project::new(STACK);
    let config = "\u{feff}[profile work]\r\nregion = us-east-2\r\nuse_fips_endpoint = true\r\n\
        credential_process = false\r\n";
    let path = project.write("config", config).path("config");
    project.set("AWS_CONFIG_FILE", path);
    let run = project
        .run("driver add aws --yes --json --profile work")
        .ok();
    let run = run.says("--allow-exec");
    let settings = json!({ "region": "us-east-2", "profile": "work", "fips": true });
    assert_eq!(run.json()["credentials"], json!([{ "aws": settings }]));
    run.prints("https://sts-fips.us-east-2.amazonaws.com");

    project.set("AWS_PROFILE", "work");
    let credential = &added(&project, "--name other --allow-exec")["credentials"][0];
    assert_eq!(credential["allowExec"], true);
    assert_eq!(credential["aws"]["profile"], Value::Null);
}

#[test]
fn types_narrow_the_grants() {
    let project = Project::new(STACK);
    added(
        &project,
        "--region eu-west-1 --types 'SQS.*, aws.S3.Bucket'",
    );
    let page = fs::read_to_string(repository().join("docs/drivers/aws.md")).unwrap();
    let written = project.read("caisson.yaml").replace(STACK, "");
    assert!(page.contains(written.trim()), "the page lacks:\n{written}");

    let result = added(
        &project,
        "--name dns --region eu-west-1 --types route53_record",
    );
    let hosts = [
        "sts.eu-west-1.amazonaws.com",
        "route53.amazonaws.com/2013-04-01",
    ];
    assert_eq!(
        result["allow"]["http"],
        json!(hosts.map(|it| format!("https://{it}")))
    );
    assert_eq!(result["allow"]["httpRead"].as_array().unwrap().len(), 1);
    assert_eq!(result["allow"]["httpProbe"], Value::Null);
    project.run("validate").ok();
}

#[test]
fn a_narrowing_that_would_not_hold_or_a_bad_flag_changes_nothing() {
    let project = Project::new(STACK);
    let wide = "--allow 'http=https://*.eu-west-1.amazonaws.com'";
    let shared = "--endpoint http://127.0.0.1:1";
    for (flags, code, advice) in [
        (format!("--types 'SQS.*' {wide}"), 1, "would have no effect"),
        (
            format!("--types 'SQS.*,s3_bucket' {shared}"),
            1,
            "would have no effect",
        ),
        ("--types SQS.Qeue".to_owned(), 64, "`SQS.Queue`"),
        ("--types 'sqs.*'".to_owned(), 64, "letter case"),
        ("--types 'SQS.*,'".to_owned(), 64, "no type ``"),
        ("--endpoint aws.test".to_owned(), 1, "must be a URL"),
        ("--profile missing".to_owned(), 1, "missing"),
    ] {
        project
            .run(&format!("driver add aws --yes --region eu-west-1 {flags}"))
            .exits(code)
            .says(advice);
    }
    for (arguments, code, advice) in [
        ("aws --yes --types 'SQS.*'", 1, "--region"),
        (
            "aws --yes --region eu-west-1.example.com",
            1,
            "not an AWS region",
        ),
        ("aws --region eu-west-1", 64, "--yes"),
        (
            "fs --yes --region eu-west-1",
            64,
            "does not ask for AWS's hosts",
        ),
        ("fs --yes --types file", 64, "--allow"),
    ] {
        project
            .run(&format!("driver add {arguments}"))
            .exits(code)
            .says(advice);
    }
    assert_eq!(project.read("caisson.yaml"), STACK);
}

#[test]
fn without_the_flags_for_aws_the_hosts_can_still_be_left_to_the_user() {
    let mut project = Project::new(STACK);
    let run = project
        .run("driver add aws --yes --json")
        .ok()
        .says("--region");
    let result = run.json();
    assert_eq!(result["allow"]["http"], Value::Null);
    assert_eq!(result["not_granted"][0]["entry"], "");

    project.set("AWS_REGION", "eu-west-1");
    let result = added(&project, "--name own --allow http=https://s3.example.com");
    assert_eq!(result["allow"]["http"], json!(["https://s3.example.com"]));
    assert_eq!(result["not_granted"], json!([]));

    let run = project.run("driver add aws --name unasked --json").ok();
    assert_eq!(run.json()["allow"], json!({}));
    assert!(!project.read("caisson.yaml").contains("credentials"));
}

#[test]
fn a_second_run_with_a_region_completes_the_block_and_keeps_what_the_user_added() {
    let whole = added(&Project::new(STACK), "--region eu-west-1");
    let project = Project::new(STACK);
    added(&project, "");
    let own_keys =
        "    # Ours.\n    config: { defaultTags: { team: a } }\n    allow:\n      read: [docs]\n";
    let own_rule = "httpRead:\n        - { method: POST, path: /own }\n";
    let first = project.read("caisson.yaml");
    let edited = first
        .replace("    allow:\n", own_keys)
        .replace("httpRead:\n", own_rule);
    project.write("caisson.yaml", edited);
    project
        .run("driver add aws --yes")
        .exits(1)
        .says("already has");

    assert_eq!(added(&project, "--region eu-west-1"), whole);
    let stack = project.read("caisson.yaml");
    for once in [
        "# Ours.",
        "team: a",
        "read: [docs]",
        "/own",
        "GetCallerIdentity",
        "https://acm.eu-west-1",
        "credentials",
    ] {
        assert_eq!(stack.matches(once).count(), 1, "{once} in {stack}");
    }
    project.write("docs/a", "").run("validate").ok();

    let again = project.run("driver add aws --yes --region us-east-1");
    again.exits(1).says("already has");
    assert_eq!(project.read("caisson.yaml"), stack);
}

#[test]
fn only_a_block_of_the_same_driver_is_completed() {
    let project = Project::new(&format!(
        "{STACK}drivers:\n  aws: {{}}\n  other: {{ source: fs }}\n"
    ));
    added(&project, "--region eu-west-1");
    assert!(
        project
            .read("caisson.yaml")
            .contains("https://sts.eu-west-1")
    );
    let run = project.run("driver add aws --yes --name other --region eu-west-1");
    run.exits(1).says("already has");
}

#[test]
fn a_terminal_is_asked_for_the_region_and_then_once_for_everything() {
    for (answer, is_granted) in [("y", true), ("", false)] {
        let project = Project::new(STACK);
        let typed = format!(r"printf 'eu-north-1\n{answer}\n'");
        project
            .shell(&format!(
                "{typed} | script -qec 'caisson driver add aws' /dev/null"
            ))
            .ok()
            .prints("https://acm.eu-north-1.amazonaws.com")
            .prints("Grant all of these?");
        let stack = project.read("caisson.yaml");
        assert_eq!(
            [stack.contains("allow"), stack.contains("credentials")],
            [is_granted; 2]
        );
    }
}

#[test]
fn a_copy_of_the_driver_gets_the_same_grants_as_the_built_in() {
    let project = Project::new(STACK);
    project.write("cloud.wasm", caisson_builtins::get("aws").unwrap().bytes);
    let flags = "--region eu-west-1 --types SQS.Queue";
    let copy = project.run(&format!(
        "driver add cloud.wasm --name cloud --yes --json {flags}"
    ));
    assert_eq!(copy.ok().json()["allow"], added(&project, flags)["allow"]);
}

#[test]
fn the_documented_site_passes_a_test_on_invented_outputs() {
    let page = fs::read_to_string(repository().join("docs/drivers/aws.md")).unwrap();
    let (_, section) = page.split_once("## A site with a certificate").unwrap();
    let (_, block) = section.split_once("```yaml\n").unwrap();
    let (site, _) = block.split_once("```").unwrap();
    let more = "  zone: { type: aws.Route53.HostedZone, config: { Name: example.com } }
  address: { type: aws.EC2.EIP, config: {} }
  host:
    type: aws.route53_record
    config: { zoneId: '${zone.id}', name: a.example.com, type: A, values: ['${address.PublicIp}'] }
";
    let site = site.replace(r#""*.example.com""#, r#""*.example.com", example.org"#);
    let site = site.replace("{ domainName:", "{ tags: { team: shop }, domainName:");
    let project = Project::new(&format!("{STACK}{site}{more}"));
    added(&project, "--region eu-west-1");
    added(&project, "--name global --region us-east-1 --types 'acm_*'");
    let test = "steps: [{ name: applies, apply: true, assert: ['${length(proof) == 2}'] }]";
    project.write("site.test.yaml", test).run("test").ok();
}
