//! A record keeps to its own object in Gitea, whatever happens to the object's name.

use serde_json::{Value, json};

use super::cycle::recorded_ids;
use super::gitea::{PASSWORD, add_user, api, forge, get};
use crate::project::Project;
use crate::relay::Relay;
use crate::servers::variable;

const OVERLAY: &str = "      overlay: gitea\n";

fn add_organisation(name: &str) {
    api("POST", "/orgs", &json!({ "username": name })).unwrap();
}

/// Gitea's own id, which tells an object from a new one of the same name.
fn id_at(path: &str) -> Value {
    get(path).unwrap_or_else(|| panic!("{path} is not there"))["id"].clone()
}

fn with_repository(config: &str) -> Project {
    forge(&format!(
        "resources:\n  site: {{ type: forge.org_repo, config: {{ {config} }} }}\n"
    ))
}

#[test]
fn an_object_that_is_adopted_under_another_spelling_is_not_deleted() {
    for (org, overlay) in [("spelled", OVERLAY), ("spelled-bare", "")] {
        add_organisation(org);
        let project = with_repository(&format!("org: {org}, name: site"));
        project.change(OVERLAY, overlay);
        project.converge(&["create site"]);
        let path = format!("/repos/{org}/site");
        let id = id_at(&path);

        project.change("  site: {", "  other: { adopt: true,");
        project.change("name: site", "name: SITE");
        project.change("org: spelled", "org: Spelled");
        project.run("apply --yes").ok();
        project.run("plan --detailed-exitcode").ok();
        assert_eq!(id_at(&path), id);

        project.change("org: Spelled", "org: SPELLED");
        project.run("apply --yes").ok();
        assert_eq!(id_at(&path), id);
        project.run("destroy --yes").ok();
        assert_eq!(get(&path), None);
    }
}

#[test]
fn a_name_that_has_passed_to_another_object_is_left_alone() {
    add_organisation("reused");
    let project = with_repository("org: reused, name: site, description: one");
    project.converge(&["create site"]);
    project.change("description: one", "description: two");
    project.run("plan --out update.plan").ok();
    api("PATCH", "/repos/reused/site", &json!({ "name": "old" }));
    let theirs = json!({ "name": "site", "description": "one" });
    let id = api("POST", "/orgs/reused/repos", &theirs).unwrap()["id"].clone();

    project.run("apply update.plan").exits(1);
    project.has_drifted(&["site"]);
    project.run("apply --yes").exits(1).says("another object");
    project.run("destroy --yes").ok();
    let live = get("/repos/reused/site").unwrap();
    assert_eq!((&live["id"], &live["description"]), (&id, &json!("one")));
}

#[test]
fn a_rename_whose_reply_is_lost_is_recorded() {
    add_organisation("unanswered");
    let relay = Relay::cutting(
        &variable("TEST_GITEA_URL"),
        &["PATCH /api/v1/repos/unanswered/first "],
    );
    let mut project = with_repository("org: unanswered, name: first");
    project.set("GITEA_URL", &relay.url);
    project.converge(&["create site"]);
    project.change("name: first", "name: second");
    project.run("apply --yes").ok();
    assert!(relay.has_cut_all());
    assert_eq!(recorded_ids(&project)["site"], "second");
}

#[test]
fn a_rename_by_hand_that_no_call_undoes_replaces_nothing() {
    let project = forge(&format!(
        "resources:
  user:
    type: forge.admin_user
    config: {{ username: cat, login_name: cat, email: cat@example.test, password: {PASSWORD} }}
"
    ));
    project.converge(&["create user"]);
    let id = id_at("/users/cat");
    let rename = json!({ "new_username": "kat" });
    api("POST", "/admin/users/cat/rename", &rename);

    project.has_drifted(&["user"]);
    let refused = project.run("apply --yes").exits(1);
    refused.says("`username` to \"kat\"");
    project.change("username: cat", "username: kat");
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    assert_eq!(id_at("/users/kat"), id);
    assert_eq!(recorded_ids(&project)["user"], "kat");
}

#[test]
fn a_transferred_repository_is_drift_and_the_config_can_follow_it() {
    for (from, to, overlay) in [("giver", "taker", OVERLAY), ("donor", "heir", "")] {
        add_organisation(from);
        add_organisation(to);
        let project = forge(&format!(
            r##"
resources:
  site: {{ type: forge.org_repo, config: {{ org: {from}, name: site, description: one }} }}
  bug:
    type: forge.repo_label
    config: {{ owner: "${{site.org}}", repo: site, name: bug, color: "#D73A4A" }}
"##
        ));
        project.change(OVERLAY, overlay);
        project.converge(&["create bug", "create site"]);
        let (id, label) = (
            id_at(&format!("/repos/{from}/site")),
            recorded_ids(&project),
        );
        let transfer = format!("/repos/{from}/site/transfer");
        api("POST", &transfer, &json!({ "new_owner": to }));

        if !overlay.is_empty() {
            project.has_drifted(&["site"]);
            for command in ["apply --yes", "apply --yes --replace site"] {
                project.run(command).exits(1).says("`org` to \"taker\"");
            }
        }
        project.change(&format!("org: {from}"), &format!("org: {to}"));
        project.change("description: one", "description: two");
        project.run("apply --yes").ok();
        project.run("plan --detailed-exitcode").ok();
        let live = get(&format!("/repos/{to}/site")).unwrap();
        assert_eq!((&live["id"], &live["description"]), (&id, &json!("two")));
        assert_eq!(recorded_ids(&project), label);
    }
}

#[test]
fn an_organisation_that_was_renamed_by_hand_gets_its_name_back() {
    let project = forge(
        r#"
resources:
  org: { type: forge.org, config: { username: proper } }
  site: { type: forge.org_repo, config: { org: "${org.username}", name: site } }
"#,
    );
    project.converge(&["create org", "create site"]);
    let id = id_at("/repos/proper/site");
    api("POST", "/orgs/proper/rename", &json!({ "new_name": "odd" }));
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    let live = get("/repos/proper/site").unwrap();
    assert_eq!(
        (&live["id"], &live["full_name"]),
        (&id, &json!("proper/site"))
    );
}

#[test]
fn a_repository_that_lands_under_another_owner_is_not_kept() {
    add_user("bystander");
    let config = "{ owner: bystander, name: astray, has_wiki: false }";
    let project = forge(&format!(
        "resources:\n  site: {{ type: forge.user_repo, config: {config} }}\n"
    ));
    let refused = project.run("apply --yes").exits(1);
    refused.says("as its `owner`, so it has been deleted again");
    assert_eq!(get("/repos/tester/astray"), None);
    project.change("owner: bystander", "owner: tester");
    project.converge(&["create site"]);
}

#[test]
fn a_switch_that_is_taken_out_of_the_config_is_not_turned_off() {
    for (org, overlay) in [("switched", OVERLAY), ("switched-bare", "")] {
        add_organisation(org);
        let switches = "private: true, has_issues: true, description: one";
        let project = with_repository(&format!("org: {org}, name: site, {switches}"));
        project.change(OVERLAY, overlay);
        project.converge(&["create site"]);
        project.change(switches, "description: two");
        project
            .run("plan")
            .ok()
            .says("`has_issues` is no longer managed");
        project.converge(&["update site"]);
        let live = get(&format!("/repos/{org}/site")).unwrap();
        assert!(
            live["private"] == true && live["has_issues"] == true,
            "{live}"
        );
    }
}

#[test]
fn the_built_in_overlay_takes_over_records_that_were_made_without_it() {
    add_organisation("overlaid");
    let project = with_repository("org: overlaid, name: site");
    project.change(OVERLAY, "      overlay: {}\n");
    project.converge(&["create site"]);
    project.change("overlay: {}", "overlay: gitea");
    project.run("plan --detailed-exitcode").ok();
    project.run("destroy --yes").ok();
    assert_eq!(get("/repos/overlaid/site"), None);
}
