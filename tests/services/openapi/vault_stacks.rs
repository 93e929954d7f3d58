//! Vault's growing document, weaker tokens, and the stack in its page of the docs.

use serde_json::{Value, json};

use super::pages::block_in_page;
use super::vault_server::{
    DOCUMENT_URL, DRIVER, SAVED_DOCUMENT, document, get, post, project_with, vault,
};
use crate::project::Project;
use crate::servers::variable;

fn token_with_policy(name: &str, policy: &str) -> String {
    post(
        &format!("/sys/policies/acl/{name}"),
        &json!({ "policy": policy }),
    );
    let reply = post("/auth/token/create", &json!({ "policies": [name] }));
    reply["auth"]["client_token"].as_str().unwrap().to_owned()
}

#[test]
fn the_stack_in_the_docs_makes_a_login_that_works() {
    let stack = block_in_page("openapi-vault.md", "yaml");
    let stack = stack.replace("https://vault.example.com", &variable("TEST_VAULT_URL"));
    let mut project = Project::new(&stack);
    project.set("VAULT_TOKEN", variable("TEST_VAULT_TOKEN"));
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();

    let outputs = project.run("output --json --show-secrets").ok().json();
    let login = post("/auth/shop/login", &outputs);
    assert_eq!(login["auth"]["policies"], json!(["default", "shop"]));
    let secret = get("/shop/data/database").unwrap();
    assert_eq!(secret["data"]["password"].as_str().unwrap().len(), 24);

    project.run("destroy --yes").ok();
    assert_eq!(
        (get("/sys/mounts/shop"), get("/sys/auth/shop")),
        (None, None)
    );
}

/// No other test mounts anything at these paths, which are the types' defaults.
const AT_DEFAULT_PATHS: &str = "
resources:
  engine:
    type: vault.sys_mount
    forEach: [kv, pki, transit]
    config: { path: '${each.key}', type: '${each.key}' }
  method:
    type: vault.sys_auth
    forEach: [approle, userpass]
    config: { path: '${each.key}', type: '${each.key}' }
  secret: { type: vault.secret_data, config: { path: defaults, data: { a: b } } }
  old_secret:
    type: vault.kv_secret
    dependsOn: [engine]
    config: { path: defaults, data: { a: b } }
  key: { type: vault.transit_key, dependsOn: [engine], config: { name: a, deletion_allowed: true } }
  certificates: { type: vault.pki_role, dependsOn: [engine], config: { name: a, ttl: 1h } }
  role:
    type: vault.auth_approle_role
    dependsOn: [method]
    config: { role_name: a, role_id: chosen }
  user:
    type: vault.auth_userpass_user
    dependsOn: [method]
    config: { username: a, password: a-password }
";

#[test]
fn one_apply_mounts_engines_that_the_document_lacks_and_uses_them() {
    let saved = document();
    assert!(saved["paths"]["/sys/mounts"].is_object());
    assert!(saved["paths"]["/pki/roles/{name}"].is_null());
    let generic = format!("{DOCUMENT_URL}?generic_mount_paths=true");
    for source in [DOCUMENT_URL, &generic, SAVED_DOCUMENT] {
        let project = project_with(&format!(
            "{}{AT_DEFAULT_PATHS}",
            DRIVER.replace(DOCUMENT_URL, source)
        ));
        project.write("vault.json", saved.to_string());
        project.run("apply --yes").ok();
        project.run("plan --detailed-exitcode").ok();
        project.run("drift").ok();
        assert_eq!(get("/secret/data/defaults").unwrap()["data"]["a"], "b");
        assert_eq!(get("/kv/defaults").unwrap()["a"], "b");
        assert_eq!(get("/transit/keys/a").unwrap()["deletion_allowed"], true);
        assert_eq!(get("/pki/roles/a").unwrap()["ttl"], 3600);
        assert_eq!(
            get("/auth/approle/role/a/role-id").unwrap()["role_id"],
            "chosen"
        );
        post(
            "/auth/userpass/login/a",
            &json!({ "password": "a-password" }),
        );
        project.run("destroy --yes").ok();
        assert_eq!(get("/sys/mounts/pki"), None);
    }
}

const FOR_WEAKER_TOKENS: &str = "
resources:
  engine: { type: vault.sys_mount, config: { path: weaker, type: kv-v2 } }
  method: { type: vault.sys_auth, config: { path: weaker, type: approle } }
  secret:
    type: vault.secret_data
    config: { mount: '${engine.path}', path: a, data: { a: one } }
  role: { type: vault.auth_approle_role, config: { mount: '${method.path}', role_name: a } }
  login:
    type: vault.auth_approle_role_secret_id
    config: { mount: '${method.path}', role_name: '${role.role_name}' }
  policy: { type: vault.sys_policy_acl, config: { name: weaker, policy: '# Nothing.' } }
  entity: { type: vault.identity_entity, config: { name: weaker } }
  token: { type: vault.auth_token, config: { policies: [weaker], ttl: 1h } }
";

#[test]
fn a_token_that_only_reads_can_plan_and_a_refusal_is_never_taken_for_absence() {
    let mut project = project_with(&format!("{DRIVER}{FOR_WEAKER_TOKENS}"));
    let reader = token_with_policy("reader", &block_in_page("openapi-vault.md", "hcl"));
    project.set("TEST_VAULT_TOKEN", &reader);
    project.run("plan --detailed-exitcode").exits(2);
    project.set("TEST_VAULT_TOKEN", variable("TEST_VAULT_TOKEN"));
    project.run("apply --yes").ok();
    let records = project.run("state list --json").ok().json();

    project.set("TEST_VAULT_TOKEN", &reader);
    project.run("plan --detailed-exitcode").ok();
    project.run("drift").ok();
    project.change("a: one", "a: two");
    project
        .run("apply --yes")
        .exits(1)
        .says("permission denied");
    assert_eq!(get("/weaker/data/a").unwrap()["data"]["a"], "one");
    project.change("a: two", "a: one");

    project.set(
        "TEST_VAULT_TOKEN",
        token_with_policy("stranger", "# Nothing."),
    );
    let planned = project.run("plan --json").exits(1);
    assert_eq!(planned.json()["actions"], json!([]), "{planned}");
    planned.prints("permission denied");
    project.run("drift").exits(3);
    project.run("destroy --yes").exits(1);
    let after = project.run("state list --json").ok().json();
    assert_eq!(
        after.as_array().unwrap().len(),
        records.as_array().unwrap().len()
    );

    project.set("TEST_VAULT_TOKEN", variable("TEST_VAULT_TOKEN"));
    project.run("destroy --yes").ok();
    assert_eq!(get("/sys/mounts/weaker"), None);
}

#[test]
fn a_create_never_writes_over_a_secret_that_is_there() {
    post("/secret/data/taken", &json!({ "data": { "a": "theirs" } }));
    let resource = "{ type: vault.secret_data, config: { path: taken, data: { a: ours } } }";
    let project = project_with(&format!("{DRIVER}resources:\n  secret: {resource}\n"));
    project.run("apply --yes").exits(1).says("adopt");
    assert_eq!(get("/secret/data/taken").unwrap()["data"]["a"], "theirs");

    project.change("config: { path", "adopt: true, config: { path");
    project.run("apply --yes").ok();
    assert_eq!(get("/secret/data/taken").unwrap()["data"]["a"], "ours");
}

#[test]
fn what_went_with_its_mount_is_made_again() {
    let stack = format!(
        "{DRIVER}{}",
        FOR_WEAKER_TOKENS.replace("weaker", "unmounted")
    );
    let project = project_with(&stack);
    project.run("apply --yes").ok();
    vault("DELETE", "/sys/mounts/unmounted", &Value::Null);
    vault("DELETE", "/sys/auth/unmounted", &Value::Null);
    project.converge(&[
        "create engine",
        "create login",
        "create method",
        "create role",
        "create secret",
    ]);
    assert_eq!(get("/unmounted/data/a").unwrap()["data"]["a"], "one");
    project.run("destroy --yes").ok();
}
