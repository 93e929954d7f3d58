//! The whole life of each type in Gitea's overlay.

use serde_json::{Value, json};

use super::cycle::{self, Case};
use super::gitea::{HOOK_URL, PASSWORD, add_user, api, api_as, forge, public_key};

#[test]
fn organisations_teams_and_users() {
    let mut cases = vec![organisation("people"), repository()];
    cases.extend(teams());
    cases.extend(users());
    cases.extend(memberships());
    cases.extend(organisation_settings());
    cycle::run(&forge(""), api, cases);
}

#[test]
fn repositories() {
    let mut cases = vec![organisation("code"), repository()];
    cases.extend(protections());
    cases.extend(contents());
    cases.extend(issue_settings());
    cases.extend(automation());
    cycle::run(&forge(""), api, cases);
}

/// These types belong to whoever logs in, so they get a user that no other test changes.
#[test]
fn what_the_login_owns() {
    add_user("keeper");
    let project = forge("");
    project.change(
        "overlay: gitea",
        "overlay: gitea\n      headers: { Sudo: keeper }",
    );
    let client = |method: &str, path: &str, body: &Value| api_as("keeper", method, path, body);
    let mut cases = own_logins();
    cases.extend(own_settings());
    cycle::run(&project, client, cases);
}

/// The update leaves out `website`, which Gitea would blank, and takes `location` away.
fn organisation(name: &str) -> Case {
    let config = json!({ "username": name, "description": "one", "location": "Oslo" });
    Case::new("org", "forge.org", config.clone())
        .shown_at("/orgs/{org}", config)
        .updated(
            json!({ "description": "two", "location": null }),
            json!({ "description": "two", "location": "" }),
        )
        .drifted("PATCH", "/orgs/{org}", json!({ "description": "edited" }))
}

/// The create takes neither `has_wiki` nor the merge settings.
fn repository() -> Case {
    let config = json!({
        "org": "${org.id}", "name": "site", "private": true, "auto_init": true,
        "has_wiki": false, "allow_rebase": false,
    });
    let path = "/repos/{org}/site";
    Case::new("site", "forge.org_repo", config)
        .shown_at(
            path,
            json!({ "private": true, "empty": false, "has_wiki": false, "allow_rebase": false }),
        )
        .updated(
            json!({ "default_merge_style": "squash" }),
            json!({ "default_merge_style": "squash", "private": true, "allow_rebase": false }),
        )
        .drifted("PATCH", path, json!({ "private": false }))
}

fn teams() -> Vec<Case> {
    let devs = json!({ "org": "${org.id}", "name": "devs", "units": ["repo.code"] });
    let levels = json!({ "repo.code": "read", "repo.issues": "write" });
    let support = json!({ "org": "${org.id}", "name": "support", "units_map": levels });
    vec![
        Case::new("devs", "forge.org_team", devs)
            .shown_at(
                "/teams/{devs}",
                json!({ "name": "devs", "units_map": { "repo.code": "read" } }),
            )
            .updated(
                json!({ "permission": "write", "units": ["repo.wiki", "repo.code"] }),
                json!({ "units_map": { "repo.code": "write", "repo.wiki": "write" } }),
            )
            .drifted("PATCH", "/teams/{devs}", json!({ "units": ["repo.code"] })),
        Case::new("support", "forge.org_team", support)
            .shown_at("/teams/{support}", json!({ "units_map": levels }))
            .updated(
                json!({ "name": "help", "description": "Answers" }),
                json!({ "name": "help", "units": ["repo.code", "repo.issues"] }),
            )
            .drifted(
                "PATCH",
                "/teams/{support}",
                json!({ "units_map": joined(&levels, json!({ "repo.wiki": "write" })) }),
            ),
    ]
}

fn users() -> Vec<Case> {
    let user = |name: &str| {
        json!({
            "username": name, "login_name": name, "email": format!("{name}@example.test"),
            "password": PASSWORD, "must_change_password": false,
        })
    };
    let key = json!({ "username": "${ann.id}", "title": "laptop", "key": public_key(1) + "\n" });
    vec![
        Case::new("ann", "forge.admin_user", user("ann"))
            .shown_at(
                "/users/ann",
                json!({ "email": "ann@example.test", "is_admin": false }),
            )
            .updated(
                json!({ "full_name": "Ann Ødegård", "admin": false }),
                json!({ "full_name": "Ann Ødegård", "is_admin": false }),
            )
            .drifted(
                "PATCH",
                "/admin/users/ann",
                json!({ "login_name": "ann", "admin": true }),
            )
            .with_write_only_fields(),
        Case::new("bob", "forge.admin_user", user("bob"))
            .shown_at("/users/bob", json!({ "login": "bob" }))
            .with_write_only_fields(),
        Case::new(
            "diary",
            "forge.admin_user_repo",
            json!({ "username": "${bob.id}", "name": "diary" }),
        )
        .shown_at("/repos/bob/diary", json!({ "private": false }))
        .updated(json!({ "private": true }), json!({ "private": true }))
        .drifted("PATCH", "/repos/bob/diary", json!({ "private": false })),
        Case::new("laptop", "forge.admin_user_key", key)
            .shown_at("/users/ann/keys", json!({ "key": public_key(1) }))
            .among("", json!({ "title": "laptop" }))
            .replaced(
                json!({ "key": public_key(2) + "\n" }),
                json!({ "key": public_key(2) }),
            )
            .drifted("DELETE", "/admin/users/ann/keys/{laptop}", Value::Null),
    ]
}

fn memberships() -> Vec<Case> {
    let member = json!({ "team_id": "${devs.id}", "username": "${ann.id}" });
    let access = json!({ "team_id": "${devs.id}", "org": "${org.id}", "repo": "${site.name}" });
    let guest = in_site(json!({ "collaborator": "${bob.id}", "permission": "read" }));
    let guest_path = "/repos/people/site/collaborators/bob";
    vec![
        Case::new("member", "forge.team_member", member)
            .shown_at("/teams/{devs}/members/ann", json!({ "login": "ann" }))
            .drifted("DELETE", "/teams/{devs}/members/ann", Value::Null),
        Case::new("access", "forge.team_repo", access)
            .shown_at("/teams/{devs}/repos/people/site", json!({ "name": "site" }))
            .drifted("DELETE", "/teams/{devs}/repos/people/site", Value::Null),
        Case::new("guest", "forge.repo_collaborator", guest)
            .shown_at(
                "/repos/people/site/collaborators/bob/permission",
                json!({ "permission": "read" }),
            )
            .updated(
                json!({ "permission": "write" }),
                json!({ "permission": "write" }),
            )
            .drifted("PUT", guest_path, json!({ "permission": "admin" }))
            .left_as(json!({ "permission": "none" })),
    ]
}

fn organisation_settings() -> Vec<Case> {
    let owner = json!({ "org": "${org.id}" });
    vec![
        label("forge.org_label", &owner, "/orgs/people/labels/{label}"),
        hook(
            "hook",
            "forge.org_hook",
            &owner,
            "/orgs/people/hooks/{hook}",
        ),
        system_hook(),
        variable(
            "forge.org_action_variable",
            &owner,
            "/orgs/people/actions/variables/REGION",
        ),
        secret(
            "forge.org_action_secret",
            &owner,
            "/orgs/people/actions/secrets",
            "/orgs/people/actions/secrets/DEPLOY_KEY",
        ),
    ]
}

fn protections() -> Vec<Case> {
    let branches = json!({ "rule_name": "release/*", "required_approvals": 1 });
    let branches_path = "/repos/code/site/branch_protections/release%2F%2A";
    let checks = json!({ "enable_status_check": true, "status_check_contexts": ["test", "lint"] });
    let tags = json!({ "name_pattern": "stable-*", "whitelist_teams": ["Owners"] });
    let tags_path = "/repos/code/site/tag_protections/{tags}";
    let key = json!({ "title": "deploy", "key": public_key(3), "read_only": true });
    vec![
        Case::new(
            "branches",
            "forge.repo_branch_protection",
            in_site(branches.clone()),
        )
        .shown_at(branches_path, branches)
        .updated(checks.clone(), checks)
        .drifted(
            "PATCH",
            branches_path,
            json!({ "status_check_contexts": ["lint"] }),
        ),
        Case::new("tags", "forge.repo_tag_protection", in_site(tags.clone()))
            .shown_at(tags_path, tags)
            .updated(
                json!({ "name_pattern": "final-*" }),
                json!({ "name_pattern": "final-*", "whitelist_teams": ["Owners"] }),
            )
            .drifted("PATCH", tags_path, json!({ "name_pattern": "x*" })),
        Case::new("deploy", "forge.repo_key", in_site(key.clone()))
            .shown_at("/repos/code/site/keys/{deploy}", key)
            .replaced(json!({ "read_only": false }), json!({ "read_only": false }))
            .drifted("DELETE", "/repos/code/site/keys/{deploy}", Value::Null),
    ]
}

fn contents() -> Vec<Case> {
    let branch = json!({ "name": "feature/cart", "old_ref_name": "main" });
    let branch_path = "/repos/code/site/branches/feature/cart";
    let file = json!({
        "branch": "main", "filepath": "docs/read me.md", "content": "b25l", "message": "Add docs",
    });
    let file_path = "/repos/code/site/contents/docs/read%20me.md";
    let tag = json!({ "tag_name": "v0", "message": "First" });
    let release = json!({ "tag_name": "v1", "name": "One", "prerelease": true });
    let release_path = "/repos/code/site/releases/{release}";
    // This is the git hash of `two`.
    let edit = json!({ "content": "dGhyZWU=", "sha": "64c5e5885a4b06010b3a0c20edb7900dd0311025" });
    vec![
        Case::new("branch", "forge.repo_branch", in_site(branch))
            .shown_at(branch_path, json!({ "name": "feature/cart" }))
            .drifted("DELETE", branch_path, Value::Null),
        Case::new("readme", "forge.repo_content", in_site(file))
            .shown_at(file_path, json!({ "content": "b25l" }))
            .updated(json!({ "content": "dHdv" }), json!({ "content": "dHdv" }))
            .drifted("PUT", file_path, edit),
        Case::new("tag", "forge.repo_tag", in_site(tag))
            .shown_at("/repos/code/site/tags/v0", json!({ "message": "First" }))
            .replaced(json!({ "message": "Zero" }), json!({ "message": "Zero" }))
            .drifted("DELETE", "/repos/code/site/tags/v0", Value::Null),
        Case::new("release", "forge.repo_release", in_site(release.clone()))
            .shown_at(release_path, release)
            .updated(
                json!({ "body": "Notes", "prerelease": null }),
                json!({ "name": "One", "body": "Notes", "prerelease": false }),
            )
            .drifted("PATCH", release_path, json!({ "body": "edited" })),
    ]
}

fn issue_settings() -> Vec<Case> {
    let milestone = json!({ "title": "1.0", "due_on": "2040-06-30T23:59:59Z" });
    let milestone_path = "/repos/code/site/milestones/{milestone}";
    let topic = in_site(json!({ "topic": "Rust" }));
    vec![
        label(
            "forge.repo_label",
            &in_site(json!({})),
            "/repos/code/site/labels/{label}",
        ),
        Case::new(
            "milestone",
            "forge.repo_milestone",
            in_site(milestone.clone()),
        )
        .shown_at(milestone_path, milestone)
        .updated(
            json!({ "state": "closed" }),
            json!({ "state": "closed", "due_on": "2040-06-30T23:59:59Z" }),
        )
        .drifted("PATCH", milestone_path, json!({ "state": "open" })),
        Case::new("topic", "forge.repo_topic", topic)
            .shown_at("/repos/code/site/topics", json!("rust"))
            .among("/topics", json!("rust"))
            .drifted("DELETE", "/repos/code/site/topics/rust", Value::Null),
    ]
}

fn automation() -> Vec<Case> {
    let owner = in_site(json!({}));
    vec![
        hook(
            "hook",
            "forge.repo_hook",
            &owner,
            "/repos/code/site/hooks/{hook}",
        ),
        variable(
            "forge.repo_action_variable",
            &owner,
            "/repos/code/site/actions/variables/REGION",
        ),
        secret(
            "forge.repo_action_secret",
            &owner,
            "/repos/code/site/actions/secrets",
            "/repos/code/site/actions/secrets/DEPLOY_KEY",
        ),
    ]
}

fn own_logins() -> Vec<Case> {
    let key = json!({ "title": "desk", "key": public_key(4) });
    let application = json!({
        "name": "wiki", "redirect_uris": ["https://wiki.test/in"], "confidential_client": true,
    });
    let application_path = "/user/applications/oauth2/{application}";
    let token = json!({ "username": "keeper", "name": "ci", "scopes": ["read:user"] });
    let scopes = json!({ "scopes": ["write:repository", "read:issue"] });
    vec![
        Case::new("desk", "forge.user_key", key.clone())
            .shown_at("/user/keys/{desk}", key)
            .replaced(
                json!({ "key": public_key(5) }),
                json!({ "key": public_key(5) }),
            )
            .drifted("DELETE", "/user/keys/{desk}", Value::Null),
        Case::new(
            "application",
            "forge.user_application_oauth2",
            application.clone(),
        )
        .shown_at(application_path, application)
        .updated(
            json!({ "name": "handbook" }),
            json!({ "name": "handbook", "confidential_client": true }),
        )
        .drifted(
            "PATCH",
            application_path,
            json!({ "name": "handbook", "redirect_uris": ["https://other.test"] }),
        ),
        Case::new("token", "forge.user_token", token)
            .shown_at("/users/keeper/tokens", json!({ "scopes": ["read:user"] }))
            .among("", json!({ "name": "ci" }))
            .replaced(scopes.clone(), scopes)
            .drifted("DELETE", "/users/keeper/tokens/ci", Value::Null),
    ]
}

fn own_settings() -> Vec<Case> {
    let notes = json!({ "owner": "keeper", "name": "notes", "description": "one" });
    let notes_path = "/repos/keeper/notes";
    let (one, two) = (json!({ "location": "one" }), json!({ "location": "two" }));
    let owner = json!({});
    vec![
        Case::new("notes", "forge.user_repo", notes)
            .shown_at(notes_path, json!({ "description": "one" }))
            .updated(
                json!({ "description": null, "has_issues": false }),
                json!({ "description": "", "has_issues": false }),
            )
            .drifted("PATCH", notes_path, json!({ "has_issues": true })),
        Case::new("profile", "forge.user_setting", one.clone())
            .shown_at("/user/settings", one)
            .updated(two.clone(), two.clone())
            .drifted("PATCH", "/user/settings", json!({ "location": "edited" }))
            .left_as(two),
        hook("hook", "forge.user_hook", &owner, "/user/hooks/{hook}"),
        variable(
            "forge.user_action_variable",
            &owner,
            "/user/actions/variables/REGION",
        ),
    ]
}

fn label(type_name: &str, owner: &Value, path: &'static str) -> Case {
    let config = joined(owner, json!({ "name": "bug", "color": "#D73A4A" }));
    Case::new("label", type_name, config)
        .shown_at(path, json!({ "name": "bug", "color": "d73a4a" }))
        .updated(
            json!({ "name": "defect", "color": "#00AABB" }),
            json!({ "name": "defect", "color": "00aabb" }),
        )
        .drifted("PATCH", path, json!({ "color": "#111111" }))
}

/// Gitea reads `issues` back as five events.
fn hook(name: &'static str, type_name: &str, owner: &Value, path: &'static str) -> Case {
    let target = json!({ "url": HOOK_URL, "content_type": "json" });
    let config = json!({
        "type": "gitea", "active": false, "config": target, "events": ["push", "issues"],
        "branch_filter": "main",
    });
    let events = json!([
        "push",
        "issues",
        "issue_assign",
        "issue_comment",
        "issue_label",
        "issue_milestone",
    ]);
    Case::new(name, type_name, joined(owner, config))
        .shown_at(path, json!({ "config": target, "events": events }))
        .updated(
            json!({ "branch_filter": "release/*" }),
            json!({ "branch_filter": "release/*", "events": events, "active": false }),
        )
        .drifted(
            "PATCH",
            path,
            json!({ "branch_filter": "release/*", "events": ["push", "issues_only"] }),
        )
}

/// Any other hook of an administrator would be copied into the repositories of the other tests.
fn system_hook() -> Case {
    let target = json!({ "url": HOOK_URL, "content_type": "json", "is_system_webhook": "true" });
    let config = json!({ "type": "gitea", "config": target, "events": ["push"] });
    Case::new("system_hook", "forge.admin_hook", config)
        .shown_at("/admin/hooks?type=system", json!({ "events": ["push"] }))
        .among("", json!({ "config": { "url": HOOK_URL } }))
        .updated(json!({ "events": ["fork"] }), json!({ "events": ["fork"] }))
        .drifted(
            "PATCH",
            "/admin/hooks/{system_hook}",
            json!({ "events": ["wiki"] }),
        )
        .with_write_only_fields()
}

fn variable(type_name: &str, owner: &Value, path: &'static str) -> Case {
    let config = json!({ "variablename": "region", "value": "eu", "description": "Where" });
    Case::new("region", type_name, joined(owner, config))
        .shown_at(path, json!({ "data": "eu" }))
        .updated(
            json!({ "value": "us" }),
            json!({ "data": "us", "description": "Where" }),
        )
        .drifted("PUT", path, json!({ "value": "edited" }))
}

fn secret(type_name: &str, owner: &Value, list: &'static str, path: &'static str) -> Case {
    let config = json!({ "secretname": "deploy_key", "data": "hush-one", "description": "one" });
    Case::new("deploy_key", type_name, joined(owner, config))
        .shown_at(list, json!({ "description": "one" }))
        .among("", json!({ "name": "DEPLOY_KEY" }))
        .updated(
            json!({ "data": "hush-two", "description": "two" }),
            json!({ "description": "two" }),
        )
        .drifted("DELETE", path, Value::Null)
        .with_write_only_fields()
}

fn in_site(config: Value) -> Value {
    joined(
        &json!({ "owner": "${org.id}", "repo": "${site.name}" }),
        config,
    )
}

fn joined(owner: &Value, mut config: Value) -> Value {
    for (name, value) in owner.as_object().unwrap() {
        config[name] = value.clone();
    }
    config
}
