//! Logins that may do only what `docs/state-s3.md` says they need, or less.

use std::collections::BTreeMap;
use std::fs;

use caisson_state::Store;
use serde_json::{Value, json};

use super::bucket::signed_curl;
use super::site::{KEY, OTHER_KEY, Site, commit, put};
use super::write_until_compacted;
use crate::clients::elements;
use crate::project::{Run, repository};

/// Returns the statements of the page's policy, for this site's bucket.
fn documented_statements(site: &Site) -> Vec<Value> {
    let page = fs::read_to_string(repository().join("docs/state-s3.md")).unwrap();
    let (_, rest) = page.split_once("```json\n").unwrap();
    let (policy, _) = rest.split_once("```").unwrap();
    let policy = policy
        .replace("acme-state", &site.bucket().name)
        .replace("caisson/", "team/");
    let policy: Value = serde_json::from_str(&policy).unwrap();
    policy["Statement"].as_array().unwrap().clone()
}

/// Gets temporary keys from MinIO, which may do only what these of the page's statements allow.
fn login(site: &Site, statement_ids: &[&str]) -> BTreeMap<String, String> {
    let mut statements = documented_statements(site);
    statements.retain(|statement| statement_ids.contains(&statement["Sid"].as_str().unwrap()));
    assert_eq!(statements.len(), statement_ids.len());
    let policy = json!({ "Version": "2012-10-17", "Statement": statements });
    let mut command = signed_curl("sts");
    command.args(["-d", "Action=AssumeRole&Version=2011-06-15"]);
    command.args(["--data-urlencode", &format!("Policy={policy}")]);
    command.arg(format!("{}/", site.bucket().server));
    let reply = Run::from(command.output().unwrap()).ok().stdout;

    let mut variables = BTreeMap::new();
    for (name, element) in [
        ("AWS_ACCESS_KEY_ID", "AccessKeyId"),
        ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
        ("AWS_SESSION_TOKEN", "SessionToken"),
    ] {
        variables.insert(name.to_owned(), elements(&reply, element)[0].to_owned());
    }
    variables
}

fn store_as(site: &Site, statement_ids: &[&str]) -> Store {
    site.store_with(|options| options.aws_variables = Some(login(site, statement_ids)))
}

#[test]
fn the_documented_policy_is_enough_for_every_write() {
    let site = Site::new();
    let variables = login(&site, &["List", "Read", "Write", "Compact"]);
    let [shop, market] = ["shop", "market"].map(|name| {
        site.store_with(|options| {
            options.aws_variables = Some(variables.clone());
            options.name = name.into();
        })
    });
    commit(&shop, &[put("a", "1")]);
    write_until_compacted(&mut shop.acquire("apply").unwrap().0);
    market.take_over("shop", None, "state move").unwrap();
    let rotating = site.store_with(|options| {
        options.aws_variables = Some(variables.clone());
        options.name = "market".into();
        options.key = Some(format!("{OTHER_KEY},{KEY}"));
    });
    rotating.acquire("state rekey").unwrap().0.rekey().unwrap();
    assert_eq!(rotating.read_state().unwrap().records.len(), 2);
    assert_eq!(site.bucket().segments().len(), 1);
}

#[test]
fn a_login_that_may_only_read_can_plan_and_cannot_apply() {
    let site = Site::new();
    let writer = site.project(super::commands::STACK);
    let mut reader = site.project(super::commands::STACK);
    for (name, value) in login(&site, &["List", "Read"]) {
        reader.set(&name, value);
    }
    reader.run("plan --out saved --detailed-exitcode").exits(2);
    reader
        .run("apply --yes")
        .exits(1)
        .says("needs s3:PutObject");
    assert_eq!(site.bucket().keys(), [""; 0]);
    assert!(!reader.exists(".caisson") && !reader.exists("out"));

    writer.run("apply --yes").ok();
    reader.run("state list").ok().prints("second");
    reader.run("state history").ok().prints("succeeded");
}

#[test]
fn a_login_that_lacks_a_permission_is_told_which() {
    let site = Site::new();
    let error = store_as(&site, &["Read"]).read_state().unwrap_err();
    assert!(error.to_string().contains("needs s3:ListBucket"), "{error}");
    commit(&site.store(), &[put("a", "1")]);
    let error = store_as(&site, &["List"]).read_state().unwrap_err();
    assert!(error.to_string().contains("needs s3:GetObject"), "{error}");

    // Without the right to delete, only what must clear old data away fails.
    let store = site.store_with(|options| {
        options.aws_variables = Some(login(&site, &["List", "Read", "Write"]));
        options.key = Some(format!("{OTHER_KEY},{KEY}"));
    });
    let (mut lease, _) = store.acquire("state rekey").unwrap();
    write_until_compacted(&mut lease);
    let error = lease.rekey().unwrap_err().to_string();
    assert!(error.contains("needs s3:DeleteObject"), "{error}");
}

#[test]
fn a_profile_in_the_url_chooses_the_login_and_its_program_runs_only_if_allowed() {
    let site = Site::new();
    let mut project = site.project(super::commands::STACK);
    let keys = login(&site, &["List", "Read"]);
    let printed = json!({
        "Version": 1,
        "AccessKeyId": keys["AWS_ACCESS_KEY_ID"],
        "SecretAccessKey": keys["AWS_SECRET_ACCESS_KEY"],
        "SessionToken": keys["AWS_SESSION_TOKEN"],
    });
    project.write("../keys.json", printed.to_string());
    let program = format!("cat {}", project.path("../keys.json").display());
    let profile = format!("[profile reader]\ncredential_process = {program}\n");
    project.write("../.aws/config", profile);

    let location = site.bucket().location() + "&profile=reader";
    project.set("CAISSON_STATE", &location);
    project.run("plan").exits(1).says("`allowExec=true`");
    project.set("CAISSON_STATE", location + "&allowExec=true");
    project.run("plan").ok();
    project.run("apply --yes").exits(1).says("s3:PutObject");
}

#[test]
fn a_wrong_secret_is_an_error_that_does_not_show_it() {
    let mut project = Site::new().project(super::commands::STACK);
    project.set("AWS_SECRET_ACCESS_KEY", "hunter2-hunter2");
    let failed = project.run("plan").exits(1);
    failed.says("SignatureDoesNotMatch").lacks("hunter2");
}
