//! A change to a stack or an overlay costs no secret in Vault that it does not name.

use serde_json::{Value, json};

use super::vault_server::{DRIVER, get, post, project_with, vault};
use crate::project::Project;

fn with_resources(resources: &str) -> Project {
    project_with(&format!("{DRIVER}resources:\n{resources}\n"))
}

fn kv_version(path: &str) -> Value {
    get(&format!("/sys/mounts/{path}")).unwrap()["options"]["version"].clone()
}

#[test]
fn an_overlay_that_leads_a_record_elsewhere_is_refused() {
    post("/sys/mounts/elsewhere", &json!({ "type": "kv-v2" }));
    post("/secret/data/same", &json!({ "data": { "a": "theirs" } }));
    let config = "{ mount: elsewhere, path: same, data: { a: ours } }";
    let project = with_resources(&format!(
        "  secret: {{ type: vault.secret_data, config: {config} }}"
    ));
    project.converge(&["create secret"]);
    let stack = project.read("caisson.yaml");

    let other_delete = "{ extends: vault, types: { secret_data: { delete: \
         'DELETE /secret/data/{+path}' } } }";
    for overlay in ["{}", other_delete] {
        let changed = stack.replace("overlay: vault", &format!("overlay: {overlay}"));
        project.write("caisson.yaml", changed);
        let refused = project.run("destroy --yes").exits(1);
        refused.says("/v1/elsewhere/data/same");
    }
    assert_eq!(get("/secret/data/same").unwrap()["data"]["a"], "theirs");
    project.write("caisson.yaml", stack);
    project.run("destroy --yes").ok();
    assert_eq!(get("/elsewhere/data/same"), None);
}

#[test]
fn a_kv_engine_is_upgraded_in_place_and_never_downgraded() {
    for (path, first) in [("upgraded", "kv"), ("upgraded-v1", "kv-v1")] {
        let project = with_resources(&format!(
            "  engine: {{ type: vault.sys_mount, config: {{ path: {path}, type: {first} }} }}"
        ));
        project.converge(&["create engine"]);
        let accessor = || get(&format!("/sys/mounts/{path}")).unwrap()["accessor"].clone();
        let before = accessor();

        project.change(&format!("type: {first} "), "type: kv-v2 ");
        project.converge(&["update engine"]);
        project.run("drift").ok();
        project.change("type: kv-v2", "type: kv-v1");
        project.run("apply --yes").exits(1);
        assert_eq!((kv_version(path), accessor()), (json!("2"), before));
    }
}

#[test]
fn the_plan_of_an_adopted_kv_engine_shows_its_upgrade() {
    post("/sys/mounts/adopted", &json!({ "type": "kv" }));
    let project = with_resources(
        "  engine: { type: vault.sys_mount, adopt: true, config: { path: adopted, type: kv-v2 } }",
    );
    project.run("plan").ok().prints("version");
    project.run("apply --yes").ok();
    assert_eq!(kv_version("adopted"), "2");
}

#[test]
fn a_mount_is_not_taken_for_one_that_was_inside_it() {
    let project = with_resources(
        "  engine: { type: vault.sys_mount, config: { path: outer/app, type: kv } }",
    );
    project.converge(&["create engine"]);
    project.change("outer/app", "outer/app/");
    project.run("plan").exits(1);
    project.change("outer/app/", "outer/app");

    vault("DELETE", "/sys/mounts/outer/app", &Value::Null);
    post("/sys/mounts/outer", &json!({ "type": "kv" }));
    project.has_drifted(&["engine"]);
    project.run("destroy --yes").ok();
    assert!(get("/sys/mounts/outer").is_some());
}

#[test]
fn the_delete_of_a_secrets_settings_keeps_its_versions() {
    let settings = "  settings:
    type: vault.secret_metadata
    config: { path: versioned, max_versions: 3, custom_metadata: { team: web } }
";
    let secret =
        "  secret: { type: vault.secret_data, config: { path: versioned, data: { a: b } } }";
    let project = with_resources(secret);
    project.converge(&["create secret"]);
    project.change("resources:\n", &format!("resources:\n{settings}"));
    project.converge(&["create settings"]);
    project.change(settings, "");
    project.converge(&["delete settings"]);

    assert_eq!(get("/secret/data/versioned").unwrap()["data"]["a"], "b");
    let left = get("/secret/metadata/versioned").unwrap();
    assert_eq!(left["max_versions"], 0);
    assert_eq!(left["custom_metadata"]["team"], Value::Null);
}
