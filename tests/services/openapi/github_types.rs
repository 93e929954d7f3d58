//! The whole life of each type in GitHub's overlay, on a mock that holds every request and reply to
//! GitHub's document.

use serde_json::{Value, json};

use super::cycle::{self, Case};
use super::github::{api, hub};

/// Runs the cycle. A driver may get past a refusal by trying another way, so those count too.
fn run(cases: Vec<Case>) {
    cycle::run(&hub(), api, cases);
    assert_eq!(api("GET", "/_refused", &Value::Null), Some(json!([])));
}

fn with(mut config: Value, more: Value) -> Value {
    let more = more.as_object().unwrap().clone();
    config.as_object_mut().unwrap().extend(more);
    config
}

fn in_org(name: &'static str, type_name: &str, config: Value) -> Case {
    let config = with(json!({ "org": "shop" }), config);
    Case::new(name, &format!("hub.{type_name}"), config)
}

fn in_repo(name: &'static str, type_name: &str, config: Value) -> Case {
    let config = with(json!({ "owner": "shop", "repo": "web" }), config);
    Case::new(name, &format!("hub.{type_name}"), config)
}

/// Gives a case whose read shows `changes` just as they are written.
fn plainly(case: Case, path: &'static str, changes: Value) -> Case {
    case.shown_at(path, json!({}))
        .updated(changes.clone(), changes)
}

fn hook(case: Case, path: &'static str) -> Case {
    let shown = json!({ "events": ["push", "issues"], "config": { "secret": "********" } });
    case.shown_at(path, shown)
        .updated(
            json!({ "events": ["release"] }),
            json!({ "events": ["release"] }),
        )
        .drifted("PATCH", path, json!({ "events": ["fork"] }))
        .with_write_only_fields()
}

fn hook_config() -> Value {
    let config =
        json!({ "url": "https://ci.test/", "secret": "s3cr3t-of-hook", "insecure_ssl": "0" });
    json!({ "events": ["push", "issues"], "config": config })
}

fn ruleset_config() -> Value {
    let checks = json!({
        "required_status_checks": [{ "context": "test" }],
        "strict_required_status_checks_policy": true,
    });
    json!({
        "name": "main",
        "enforcement": "active",
        "bypass_actors": [{ "actor_id": 5, "actor_type": "Team" }],
        "rules": [
            { "type": "deletion" },
            { "type": "required_status_checks", "parameters": checks },
        ],
    })
}

fn ruleset(case: Case, path: &'static str) -> Case {
    plainly(case, path, json!({ "rules": [{ "type": "creation" }] })).drifted(
        "PUT",
        path,
        json!({ "enforcement": "disabled" }),
    )
}

fn variable(case: Case, path: &'static str) -> Case {
    plainly(case, path, json!({ "value": "2" })).drifted("PATCH", path, json!({ "value": "3" }))
}

fn secret(case: Case, path: &'static str) -> Case {
    case.shown_at(path, json!({ "name": "TOKEN" }))
        .updated(json!({ "encrypted_value": "c2Vjb25k" }), json!({}))
        .drifted("DELETE", path, Value::Null)
        .with_write_only_fields()
}

fn secret_config() -> Value {
    json!({ "secret_name": "token", "encrypted_value": "Zmlyc3Q=", "key_id": "12" })
}

/// The object is always there, and stays as it was last written.
fn page(case: Case, method: &'static str, path: &'static str, new: Value, old: Value) -> Case {
    plainly(case, path, new.clone())
        .drifted(method, path, old)
        .left_as(new)
}

#[test]
fn an_organisation_and_its_teams() {
    let blog = json!({ "blog": "https://shop.test" });
    let (read, none) = ("read", "none");
    let access = |level| json!({ "default_repository_permission": level });
    let team = json!({ "name": "Web Devs", "privacy": "closed", "parent_team_id": 7 });
    let member = "/orgs/shop/teams/web-devs/memberships/ann";
    let team_repo = "/orgs/shop/teams/web-devs/repos/shop/web";
    let in_team = |more| with(json!({ "team_slug": "${team.slug}" }), more);
    let property = json!({ "property_name": "tier", "value_type": "string" });
    let repositories = json!({ "repository_name": { "include": ["~ALL"], "exclude": [] } });
    let rules = with(ruleset_config(), json!({ "conditions": repositories }));
    run(vec![
        page(
            in_org("org", "org", blog),
            "PATCH",
            "/orgs/shop",
            access(none),
            access(read),
        ),
        plainly(
            in_org(
                "ann",
                "org_membership",
                json!({ "username": "ann", "role": "member" }),
            ),
            "/orgs/shop/memberships/ann",
            json!({ "role": "admin" }),
        )
        .drifted("DELETE", "/orgs/shop/memberships/ann", Value::Null),
        in_org("team", "org_team", team)
            .shown_at(
                "/orgs/shop/teams/web-devs",
                json!({ "parent": { "id": 7 } }),
            )
            .updated(
                json!({ "parent_team_id": 8 }),
                json!({ "parent": { "id": 8 } }),
            )
            .drifted(
                "PATCH",
                "/orgs/shop/teams/web-devs",
                json!({ "parent_team_id": 9 }),
            ),
        plainly(
            in_org(
                "member",
                "org_team_membership",
                in_team(json!({ "username": "ann", "role": "member" })),
            ),
            member,
            json!({ "role": "maintainer" }),
        )
        .drifted("PUT", member, json!({ "role": "member" })),
        in_org(
            "access",
            "org_team_repo",
            in_team(json!({ "owner": "shop", "repo": "web", "permission": "pull" })),
        )
        .shown_at(team_repo, json!({ "role_name": "read" }))
        .updated(
            json!({ "permission": "push" }),
            json!({ "role_name": "write" }),
        )
        .drifted("PUT", team_repo, json!({ "permission": "admin" })),
        hook(
            in_org("hook", "org_hook", hook_config()),
            "/orgs/shop/hooks/{hook}",
        ),
        ruleset(
            in_org("rules", "org_ruleset", rules),
            "/orgs/shop/rulesets/{rules}",
        ),
        plainly(
            in_org("tier", "org_property_schema", property),
            "/orgs/shop/properties/schema/tier",
            json!({ "description": "How much it matters" }),
        ),
    ]);
}

fn branch_protection() -> Case {
    let path = "/repos/shop/web/branches/release/1/protection";
    let config = json!({
        "branch": "release/1",
        "enforce_admins": true,
        "required_status_checks": { "strict": true, "contexts": ["test", "lint"] },
        "required_pull_request_reviews": {
            "required_approving_review_count": 2,
            "dismissal_restrictions": { "users": ["bob", "ann"] },
        },
    });
    let restrictions = |user| json!({ "users": [user], "teams": ["devs"] });
    // This differs from the updated config in one user alone.
    let by_hand = json!({
        "enforce_admins": false,
        "required_status_checks": null,
        "required_pull_request_reviews": config["required_pull_request_reviews"],
        "restrictions": restrictions("eve"),
    });
    in_repo("protection", "repo_branch_protection", config)
        .shown_at(
            path,
            json!({ "enforce_admins": { "enabled": true }, "restrictions": null }),
        )
        .updated(
            json!({
                "enforce_admins": null,
                "required_status_checks": null,
                "restrictions": restrictions("ann"),
            }),
            json!({
                "enforce_admins": { "enabled": false },
                "required_status_checks": null,
                "restrictions": { "users": [{ "login": "ann" }] },
            }),
        )
        .drifted("PUT", path, by_hand)
}

#[test]
fn a_repository_and_what_it_holds() {
    // Only the update takes `allow_update_branch`.
    let repo = json!({
        "owner": "shop", "name": "api", "visibility": "private", "auto_init": true,
        "allow_update_branch": true,
    });
    let topics = "/repos/shop/web/topics";
    let collaborator = json!({ "username": "ann", "permission": "pull" });
    let autolink = json!({ "key_prefix": "SHOP-", "url_template": "https://t.test/<num>" });
    let key = json!({ "title": "deploy", "key": "ssh-ed25519 AAAA", "read_only": true });
    let alerts = "/repos/shop/web/vulnerability-alerts";
    run(vec![
        Case::new("repo", "hub.org_repo", repo)
            .shown_at("/repos/shop/{repo}", json!({ "allow_update_branch": true }))
            .updated(
                json!({ "name": "backend" }),
                json!({ "name": "backend", "visibility": "private" }),
            )
            .drifted(
                "PATCH",
                "/repos/shop/{repo}",
                json!({ "visibility": "public" }),
            ),
        in_repo("topics", "repo_topic", json!({ "names": ["Web", "shop"] }))
            .shown_at(topics, json!({ "names": ["shop", "web"] }))
            .drifted("PUT", topics, json!({ "names": ["other"] }))
            .left_as(json!({ "names": [] })),
        in_repo("ann", "repo_collaborator", collaborator)
            .shown_at(
                "/repos/shop/web/collaborators?page=2",
                json!({ "role_name": "read" }),
            )
            .among("", json!({ "login": "ann" }))
            .updated(
                json!({ "permission": "maintain" }),
                json!({ "role_name": "maintain" }),
            )
            .drifted(
                "PUT",
                "/repos/shop/web/collaborators/ann",
                json!({ "permission": "admin" }),
            ),
        branch_protection(),
        ruleset(
            in_repo("rules", "repo_ruleset", ruleset_config()),
            "/repos/shop/web/rulesets/{rules}",
        ),
        plainly(
            in_repo(
                "label",
                "repo_label",
                json!({ "name": "urgent", "color": "FF0000" }),
            ),
            "/repos/shop/web/labels/{label}",
            json!({ "name": "soon" }),
        )
        .drifted(
            "PATCH",
            "/repos/shop/web/labels/{label}",
            json!({ "color": "000000" }),
        ),
        plainly(
            in_repo("milestone", "repo_milestone", json!({ "title": "Launch" })),
            "/repos/shop/web/milestones/{milestone}",
            json!({ "state": "closed" }),
        ),
        hook(
            in_repo("hook", "repo_hook", hook_config()),
            "/repos/shop/web/hooks/{hook}",
        ),
        in_repo("key", "repo_key", key.clone())
            .shown_at("/repos/shop/web/keys/{key}", key)
            .replaced(json!({ "read_only": false }), json!({ "read_only": false })),
        in_repo("link", "repo_autolink", autolink.clone())
            .shown_at("/repos/shop/web/autolinks/{link}", autolink)
            .drifted("DELETE", "/repos/shop/web/autolinks/{link}", Value::Null),
        in_repo("alerts", "repo_vulnerability_alert", json!({}))
            .shown_at(alerts, json!({}))
            .drifted("DELETE", alerts, Value::Null),
    ]);
}

#[test]
fn an_environment_and_what_it_holds() {
    let path = "/repos/shop/web/environments/prod";
    let policy = |is_custom: bool| {
        let policy =
            json!({ "protected_branches": !is_custom, "custom_branch_policies": is_custom });
        json!({ "deployment_branch_policy": policy })
    };
    let reviewers = json!([{ "type": "Team", "id": 1 }]);
    let prod = json!({ "name": "prod", "wait_timer": 5, "reviewers": reviewers });
    let prod = with(prod, policy(false));
    let inside = |name, type_name, config| {
        in_repo(
            name,
            type_name,
            with(json!({ "environment": "${prod.name}" }), config),
        )
    };
    run(vec![
        plainly(
            in_repo("prod", "repo_environment", prod),
            path,
            policy(true),
        )
        .drifted("PUT", path, policy(false))
        .with_write_only_fields(),
        plainly(
            inside(
                "tags",
                "repo_environment_deployment_branch_policy",
                json!({ "name": "v*", "type": "tag" }),
            ),
            "/repos/shop/web/environments/prod/deployment-branch-policies/{tags}",
            json!({ "name": "v1.*" }),
        ),
        variable(
            inside(
                "size",
                "repo_environment_variable",
                json!({ "name": "size", "value": "1" }),
            ),
            "/repos/shop/web/environments/prod/variables/SIZE",
        ),
        secret(
            inside("token", "repo_environment_secret", secret_config()),
            "/repos/shop/web/environments/prod/secrets/TOKEN",
        ),
    ]);
}

#[test]
fn the_settings_variables_and_secrets_of_actions() {
    let size = json!({ "name": "size", "value": "1" });
    let selected = json!({ "visibility": "selected", "selected_repository_ids": [1, 2] });
    let may = |level| json!({ "default_workflow_permissions": level });
    let repositories = |which| json!({ "enabled_repositories": which });
    let is_on = |is_on| json!({ "enabled": is_on });
    let local = json!({ "allowed_actions": "local_only" });
    run(vec![
        variable(
            in_org(
                "org_size",
                "org_action_variable",
                with(size.clone(), selected.clone()),
            ),
            "/orgs/shop/actions/variables/SIZE",
        )
        .with_write_only_fields(),
        variable(
            in_repo("size", "repo_action_variable", size),
            "/repos/shop/web/actions/variables/SIZE",
        ),
        secret(
            in_org(
                "org_token",
                "org_action_secret",
                with(secret_config(), selected),
            ),
            "/orgs/shop/actions/secrets/TOKEN",
        ),
        secret(
            in_repo("token", "repo_action_secret", secret_config()),
            "/repos/shop/web/actions/secrets/TOKEN",
        ),
        secret(
            in_repo("bot_token", "repo_dependabot_secret", secret_config()),
            "/repos/shop/web/dependabot/secrets/TOKEN",
        ),
        page(
            in_org("org_actions", "org_action_permission", local.clone()),
            "PUT",
            "/orgs/shop/actions/permissions",
            repositories("selected"),
            repositories("none"),
        ),
        page(
            in_repo("actions", "repo_action_permission", local),
            "PUT",
            "/repos/shop/web/actions/permissions",
            is_on(false),
            is_on(true),
        ),
        page(
            in_org(
                "org_workflows",
                "org_action_permission_workflow",
                may("write"),
            ),
            "PUT",
            "/orgs/shop/actions/permissions/workflow",
            may("read"),
            may("write"),
        ),
        page(
            in_repo("workflows", "repo_action_permission_workflow", may("write")),
            "PUT",
            "/repos/shop/web/actions/permissions/workflow",
            may("read"),
            may("write"),
        ),
    ]);
}
