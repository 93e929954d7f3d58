//! What the tests against Gitea share, and what they check beyond the life of each type.

use serde_json::{Value, json};

use super::cycle::recorded_ids;
use crate::clients::curl;
use crate::project::Project;
use crate::relay::Relay;
use crate::servers::variable;

pub(super) const PASSWORD: &str = "hush-password-1";

/// No hook is active, so nothing is ever sent here.
pub(super) const HOOK_URL: &str = "http://127.0.0.1:9/hook";

/// Gitea manages tokens only for a Basic login, in which a token may stand for the password.
const DRIVER: &str = r#"name: forge
variables: [GITEA_URL]
drivers:
  forge:
    source: openapi
    config:
      baseUrl: ${GITEA_URL}/api/v1
      document: ${file("swagger.json")}
      overlay: gitea
    allow: { http: ["${GITEA_URL}/api/v1"] }
    credentials:
      - for: ${GITEA_URL}
        basic: { username: "${GITEA_USER}", password: "${GITEA_TOKEN}" }
"#;

/// A stack with the driver, which logs in as the administrator, and then these lines.
pub(super) fn forge(rest: &str) -> Project {
    let url = variable("TEST_GITEA_URL");
    let (status, document) = curl(&[&format!("{url}/swagger.v1.json")]);
    assert_eq!(status, 200);
    let mut project = Project::new(&format!("{DRIVER}{rest}"));
    project.write("swagger.json", document);
    project
        .set("GITEA_URL", url)
        .set("GITEA_USER", "tester")
        .set("GITEA_TOKEN", variable("TEST_GITEA_TOKEN"));
    project
}

/// Gives nothing for a 404. Any other failure fails the test.
pub(super) fn api_as(user: &str, method: &str, path: &str, body: &Value) -> Option<Value> {
    let url = format!("{}/api/v1{path}", variable("TEST_GITEA_URL"));
    let login = format!("tester:{}", variable("TEST_GITEA_TOKEN"));
    let (sudo, body) = (format!("Sudo: {user}"), body.to_string());
    let (status, reply) = curl(&[
        "-X", method, "-u", &login, "-H", &sudo, "--json", &body, &url,
    ]);
    assert!(
        status < 300 || status == 404,
        "{method} {path}: {status} {reply}"
    );
    (status != 404).then(|| serde_json::from_str(&reply).unwrap_or_default())
}

pub(super) fn api(method: &str, path: &str, body: &Value) -> Option<Value> {
    api_as("tester", method, path, body)
}

pub(super) fn get(path: &str) -> Option<Value> {
    api("GET", path, &Value::Null)
}

fn count(path: &str) -> usize {
    get(path).unwrap().as_array().unwrap().len()
}

/// Adds a user who is no administrator.
pub(super) fn add_user(name: &str) {
    let user = json!({
        "username": name, "email": format!("{name}@example.test"),
        "password": PASSWORD, "must_change_password": false,
    });
    api("POST", "/admin/users", &user).unwrap();
}

/// Gitea takes each key only once, so each has a number.
pub(super) fn public_key(number: u8) -> String {
    format!("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIA{number:A>42} test@example.test")
}

#[test]
fn conforms() {
    Project::passes_openapi_driver_test("gitea");
}

#[test]
fn the_example_is_created_and_destroyed() {
    let mut project = Project::copy_of("examples/openapi");
    project
        .set("GITEA_URL", variable("TEST_GITEA_URL"))
        .set("GITEA_TOKEN", variable("TEST_GITEA_TOKEN"));
    project.change("organisation: shop", "organisation: example");
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    let clone = project.run("output clone").ok();
    clone.prints("/example/storefront.git");
    assert_eq!(count("/repos/example/storefront/labels"), 2);
    let rule = get("/repos/example/storefront/branch_protections/main").unwrap();
    assert_eq!(rule["approvals_whitelist_teams"], json!(["devs"]));
    project.run("destroy --yes").ok();
    assert_eq!(get("/orgs/example"), None);
}

#[test]
fn lookups_find_objects_by_name_and_an_update_keeps_what_is_not_declared() {
    let organisation = json!({ "username": "found", "website": "https://found.test" });
    api("POST", "/orgs", &organisation);
    api("POST", "/orgs/found/repos", &json!({ "name": "site" }));
    let project = forge(
        r#"
lookups:
  owners: { type: forge.org_team, config: { org: found, name: Owners } }
  site: { type: forge.org_repo, config: { org: found, name: site } }
resources:
  org: { type: forge.org, adopt: true, config: { username: found, description: Ours } }
outputs: { team: "${owners.id}", clone: "${site.clone_url}" }
"#,
    );
    project.run("apply --yes").ok();
    let owners = &get("/orgs/found/teams").unwrap()[0];
    let team = project.run("output team").ok();
    assert_eq!(team.stdout.trim(), owners["id"].to_string());
    project.run("output clone").ok().prints("/found/site.git");
    let live = get("/orgs/found").unwrap();
    assert_eq!(live["description"], "Ours");
    assert_eq!(live["website"], "https://found.test");

    project.change("name: Owners", "name: nobody");
    project.run("plan").exits(1).prints("found no object");
}

#[test]
fn an_object_on_a_later_page_is_not_made_twice() {
    api("POST", "/orgs", &json!({ "username": "crowded" }));
    // Gitea lists 30 at a time, by name.
    for number in 10..=42 {
        let label = json!({ "name": format!("l{number}"), "color": "#111111" });
        api("POST", "/orgs/crowded/labels", &label);
    }
    let project = forge(
        r##"
resources:
  last: { type: forge.org_label, config: { org: crowded, name: l42, color: "#222222" } }
"##,
    );
    project.run("apply --yes").exits(1).says("adopt");
    project.change("last: {", "last: { adopt: true,");
    project.run("apply --yes").ok();
    assert_eq!(count("/orgs/crowded/labels?limit=50"), 33);
    let id = &recorded_ids(&project)["last"];
    let label = get(&format!("/orgs/crowded/labels/{id}")).unwrap();
    assert_eq!(label["color"], "222222");
}

#[test]
fn a_login_without_rights_is_refused_and_takes_nothing_for_gone() {
    add_user("visitor");
    let mut project = forge(
        r#"
resources:
  org: { type: forge.org, config: { username: guarded } }
  region:
    type: forge.org_action_variable
    config: { org: "${org.id}", variablename: REGION, value: eu }
"#,
    );
    project.converge(&["create org", "create region"]);
    let before = recorded_ids(&project);

    project
        .set("GITEA_USER", "visitor")
        .set("GITEA_TOKEN", PASSWORD);
    for (command, code) in [("plan", 1), ("drift", 3), ("destroy --yes", 1)] {
        let run = project.run(command).exits(code).lacks(PASSWORD);
        assert!(run.to_string().contains("403"), "{run}");
    }
    assert_eq!(recorded_ids(&project), before);
    assert!(get("/orgs/guarded/actions/variables/REGION").is_some());

    project.set("GITEA_TOKEN", "hush-wrong");
    let refused = project.run("plan").exits(1);
    refused.says("401").lacks("hush-wrong");
}

#[test]
fn a_login_that_is_no_administrator_manages_its_own() {
    add_user("founder");
    let mut project = forge(
        r#"
resources:
  org: { type: forge.org, config: { username: founded } }
  devs: { type: forge.org_team, config: { org: "${org.id}", name: devs, units: [repo.code] } }
  site: { type: forge.org_repo, config: { org: "${org.id}", name: site, has_wiki: false } }
"#,
    );
    project
        .set("GITEA_USER", "founder")
        .set("GITEA_TOKEN", PASSWORD);
    project.converge(&["create devs", "create org", "create site"]);
    assert_eq!(get("/repos/founded/site").unwrap()["has_wiki"], false);
    project.run("destroy --yes").ok();
    assert_eq!(get("/orgs/founded"), None);
}

/// Gitea would make a second label, milestone or hook of the same name.
#[test]
fn a_create_whose_reply_is_lost_is_not_made_twice() {
    let relay = Relay::cutting(
        &variable("TEST_GITEA_URL"),
        &[
            "POST /api/v1/orgs ",
            "POST /api/v1/orgs/lost/repos ",
            "POST /api/v1/repos/lost/site/labels ",
            "POST /api/v1/repos/lost/site/milestones ",
            "POST /api/v1/repos/lost/site/hooks ",
        ],
    );
    let mut project = forge(&format!(
        r##"
resources:
  org: {{ type: forge.org, config: {{ username: lost }} }}
  site: {{ type: forge.org_repo, config: {{ org: "${{org.id}}", name: site, has_wiki: false }} }}
  bug:
    type: forge.repo_label
    config: {{ owner: lost, repo: "${{site.name}}", name: bug, color: "#D73A4A" }}
  first:
    type: forge.repo_milestone
    config: {{ owner: lost, repo: "${{site.name}}", title: First, state: closed }}
  hook:
    type: forge.repo_hook
    config:
      owner: lost
      repo: ${{site.name}}
      type: gitea
      config: {{ url: "{HOOK_URL}", content_type: json }}
"##
    ));
    project.set("GITEA_URL", &relay.url);
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    assert!(relay.has_cut_all());
    assert_eq!(get("/repos/lost/site").unwrap()["has_wiki"], false);
    for collection in ["labels", "milestones?state=all", "hooks"] {
        let path = format!("/repos/lost/site/{collection}");
        assert_eq!(count(&path), 1, "{collection}");
    }
}

/// Gitea redirects the old name to the new one.
#[test]
fn a_renamed_repository_keeps_what_is_in_it() {
    api("POST", "/orgs", &json!({ "username": "moved" }));
    let project = forge(
        r##"
resources:
  site: { type: forge.org_repo, config: { org: moved, name: old } }
  bug:
    type: forge.repo_label
    config: { owner: moved, repo: "${site.name}", name: bug, color: "#D73A4A" }
"##,
    );
    project.converge(&["create bug", "create site"]);
    let ids = |name: &str| {
        let labels = get(&format!("/repos/moved/{name}/labels")).unwrap();
        let repository = get(&format!("/repos/moved/{name}")).unwrap();
        (repository["id"].clone(), labels[0]["id"].clone())
    };
    let before = ids("old");

    project.change("name: old", "name: new");
    project.converge(&["update bug", "update site"]);
    assert_eq!(ids("new"), before);

    api("PATCH", "/repos/moved/new", &json!({ "name": "by-hand" }));
    project.has_drifted(&["site"]);
    project.run("apply --yes").ok();
    assert_eq!(ids("new"), before);

    let second = "  second: { type: forge.org_repo, config: { org: moved, name: old } }\n";
    project.change("  bug:", &format!("{second}  bug:"));
    project.converge(&["create second"]);
    assert_eq!(count("/orgs/moved/repos"), 2);
}

#[test]
fn a_renamed_organisation_keeps_what_is_in_it() {
    let project = forge(
        r##"
resources:
  org: { type: forge.org, config: { username: before, description: Ours } }
  site: { type: forge.org_repo, config: { org: "${org.username}", name: site } }
  bug:
    type: forge.repo_label
    config: { owner: "${org.id}", repo: "${site.name}", name: bug, color: "#D73A4A" }
"##,
    );
    project.converge(&["create bug", "create org", "create site"]);
    let label = get("/repos/before/site/labels").unwrap()[0]["id"].clone();
    project.change("username: before", "username: after");
    project.converge(&["update bug", "update org", "update site"]);
    assert_eq!(get("/repos/after/site/labels").unwrap()[0]["id"], label);
    assert_eq!(get("/orgs/after").unwrap()["description"], "Ours");
    project.run("destroy --yes").ok();
    assert_eq!(get("/orgs/after"), None);
}

const SECRETS: &str = r#"
  fs: { allow: { write: [out] } }
resources:
  token:
    type: forge.user_token
    config: { username: tester, name: hidden, scopes: ["read:user"] }
  application:
    type: forge.user_application_oauth2
    config: { name: hidden, redirect_uris: ["https://one.test"] }
  hook:
    type: forge.user_hook
    config:
      type: gitea
      authorization_header: Bearer hush-header
      config: { url: "http://127.0.0.1:9/hidden", content_type: json, secret: hush-signing }
  key: { type: forge.user_action_secret, config: { secretname: HIDDEN, data: hush-data } }
  token_file: { type: fs.file, config: { path: out/token, content: "${token.sha1}" } }
  secret_file:
    type: fs.file
    config: { path: out/secret, content: "${application.client_secret}" }
outputs: { token: "${token.sha1}" }
"#;

#[test]
fn secrets_reach_what_uses_them_and_show_nowhere() {
    let project = forge(SECRETS);
    let mut printed = String::new();
    let mut run = |command: &str, code| printed += &project.run(command).exits(code).to_string();
    run("plan --verbose", 0);
    run("apply --yes --verbose", 0);
    let (token, first_secret) = (project.read("out/token"), project.read("out/secret"));
    let login = format!("Authorization: token {token}");
    let url = format!("{}/api/v1/user", variable("TEST_GITEA_URL"));
    assert_eq!(curl(&["-H", &login, &url]).0, 200);

    let hook = format!("/user/hooks/{}", recorded_ids(&project)["hook"]);
    let edit = json!({ "authorization_header": "Bearer hush-edited" });
    api("PATCH", &hook, &edit);
    project.change("one.test", "two.test");
    for flag in ["--verbose", "--json"] {
        run(&format!("drift {flag}"), 2);
        run(&format!("plan {flag}"), 0);
    }
    run("apply --yes --json", 0);
    run("plan --detailed-exitcode", 0);
    let second_secret = project.read("out/secret");
    assert!(second_secret.starts_with("gto_") && second_secret != first_secret);
    assert_eq!(project.read("out/token"), token);
    assert_eq!(
        get(&hook).unwrap()["authorization_header"],
        "Bearer hush-header"
    );

    for resource in ["token", "application", "hook", "key"] {
        run(&format!("state show {resource}"), 0);
        run(&format!("state show {resource} --json"), 0);
    }
    run("output", 0);
    let mut stored = String::new();
    for file in project.files(".caisson") {
        let bytes = std::fs::read(project.path(".caisson").join(file)).unwrap();
        stored += &String::from_utf8_lossy(&bytes);
    }
    assert!(stored.contains("record:token"), "the state was not read");
    run("destroy --yes --verbose", 0);

    let own_token = variable("TEST_GITEA_TOKEN");
    for secret in [&token, &first_secret, &second_secret, &own_token, "hush-"] {
        assert!(!printed.contains(secret), "{secret} shows in {printed}");
        assert!(!stored.contains(secret), "{secret} is not sealed");
    }
    assert_eq!(curl(&["-H", &login, &url]).0, 401);
}
