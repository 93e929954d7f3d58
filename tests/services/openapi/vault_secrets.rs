//! Vault's secrets and tokens appear in nothing that Caisson prints or writes.

use serde_json::json;

use super::vault_server::{
    DOCUMENT_URL, DRIVER, SAVED_DOCUMENT, document, get, post, project_with,
};
use crate::project::Project;
use crate::servers::variable;

/// Every secret that these tests choose starts with this, so one search finds any of them.
const MARK: &str = "hush-hush";

/// Runs commands, and keeps all that they print and write.
struct Witness {
    project: Project,
    seen: Vec<(String, String)>,
}

impl Witness {
    /// The document is saved, so that an export has the types.
    fn new(stack: &str) -> Self {
        let mut project = project_with(&stack.replace(DOCUMENT_URL, SAVED_DOCUMENT));
        project.write("vault.json", document().to_string());
        project.write("../page/index.html", "");
        project.set("CAISSON_SITE", "../page");
        Self {
            project,
            seen: Vec::new(),
        }
    }

    #[track_caller]
    fn run(&mut self, command: &str, code: i32) {
        let run = self.project.run(command).exits(code);
        self.seen.push((command.to_owned(), run.to_string()));
        for file in self.project.files("") {
            if file != "caisson.yaml" && file != "vault.json" {
                let bytes = std::fs::read(self.project.path(&file)).unwrap();
                let text = String::from_utf8_lossy(&bytes).into_owned();
                self.seen.push((format!("{file} after `{command}`"), text));
            }
        }
    }

    fn plan_and_apply(&mut self) {
        self.run("plan --verbose --out saved.plan", 0);
        self.run("plan --json", 0);
        self.run("plan --markdown", 0);
        self.run("apply saved.plan --json", 0);
    }

    fn look_at_state(&mut self, resources: &[&str]) {
        for resource in resources {
            self.run(&format!("state show {resource}"), 0);
        }
        self.run("state export", 0);
        self.run("output", 0);
        self.run("output --json", 0);
        self.run("simulate --export export", 0);
    }

    fn secret_output(&self, name: &str) -> String {
        let shown = self.project.run("output --json --show-secrets").ok();
        shown.json()[name].as_str().unwrap().to_owned()
    }

    fn never_saw(&self, secrets: &[&str]) {
        for secret in secrets {
            for (place, text) in &self.seen {
                if let Some(line) = text.lines().find(|line| line.contains(secret)) {
                    panic!("{place} shows {secret}: {line:.2000}");
                }
            }
        }
    }
}

/// The values are plain literals, so only the driver can know that they are secret.
const WITH_OVERLAY: &str = "
resources:
  kv1: { type: vault.sys_mount, config: { path: hidden, type: kv } }
  approle: { type: vault.sys_auth, config: { path: hidden/approle, type: approle } }
  userpass: { type: vault.sys_auth, config: { path: hidden/userpass, type: userpass } }
  secret: { type: vault.secret_data, config: { path: hidden, data: { url: hush-hush-one-a } } }
  old_secret:
    type: vault.kv_secret
    config: { mount: '${kv1.path}', path: a, data: { url: hush-hush-one-b } }
  user:
    type: vault.auth_userpass_user
    config: { mount: '${userpass.path}', username: a, password: hush-hush-one-c, token_ttl: 1h }
  role: { type: vault.auth_approle_role, config: { mount: '${approle.path}', role_name: a } }
  login:
    type: vault.auth_approle_role_secret_id
    config: { mount: '${approle.path}', role_name: '${role.role_name}' }
  token: { type: vault.auth_token, config: { policies: [default], ttl: 1h } }
lookups:
  theirs: { type: vault.secret_data, config: { path: hidden-theirs } }
outputs:
  theirs: ${try(theirs.data.url, null)}
  role_id: ${role.role_id}
  secret_id: ${login.secret_id}
  token: ${token.client_token}
";

#[test]
fn no_secret_shows_with_the_overlay() {
    post(
        "/secret/data/hidden-theirs",
        &json!({ "data": { "url": "hush-hush-theirs" } }),
    );
    let mut witness = Witness::new(&format!("{DRIVER}{WITH_OVERLAY}"));
    witness.plan_and_apply();
    let secret_id = witness.secret_output("secret_id");
    let token = witness.secret_output("token");
    assert_eq!(witness.secret_output("theirs"), "hush-hush-theirs");

    witness.project.change("hush-hush-one", "hush-hush-two");
    witness.plan_and_apply();
    assert_eq!(get("/hidden/a").unwrap()["url"], "hush-hush-two-b");
    post(
        "/auth/hidden/userpass/login/a",
        &json!({ "password": "hush-hush-two-c" }),
    );

    let by_hand = json!({ "url": "hush-hush-by-hand", "more": "hush-hush-added" });
    post("/secret/data/hidden", &json!({ "data": by_hand }));
    post("/hidden/a", &by_hand);
    witness.run("drift", 2);
    witness.run("drift --json", 2);
    witness.plan_and_apply();
    witness.look_at_state(&["secret", "old_secret", "user", "login", "token"]);

    // What Vault showed only once has outlived the reads since, and still works.
    let login = json!({
        "role_id": witness.secret_output("role_id"),
        "secret_id": witness.secret_output("secret_id"),
    });
    post("/auth/hidden/approle/login", &login);
    post(
        "/auth/token/lookup",
        &json!({ "token": witness.secret_output("token") }),
    );

    witness.project.change("token_ttl: 1h", "token_ttl: soon");
    witness.run("apply --yes", 1);
    witness.run("apply --yes --json", 1);
    witness.run("destroy --yes", 0);
    witness.never_saw(&[MARK, &secret_id, &token, &variable("TEST_VAULT_TOKEN")]);
}

const WITHOUT_OVERLAY: &str = "
resources:
  secret: { type: vault.secret_data, config: { path: bare, data: { url: hush-hush-one-a } } }
  note: { type: vault.cubbyhole, config: { path: bare, body: { url: hush-hush-one-b } } }
  user: { type: vault.auth_bare_user, config: { username: a, password: hush-hush-one-c } }
  client: { type: vault.identity_oidc_client, config: { name: bare } }
lookups:
  theirs: { type: vault.secret_data, config: { path: bare-theirs } }
outputs:
  theirs: ${try(theirs.data.url, null)}
  everything: ['${secret}', '${note}', '${user}', '${client}', '${theirs}']
";

#[test]
fn no_secret_shows_without_an_overlay() {
    post("/sys/auth/bare", &json!({ "type": "userpass" }));
    post(
        "/secret/data/bare-theirs",
        &json!({ "data": { "url": "hush-hush-theirs" } }),
    );
    let driver = DRIVER.replace("      overlay: vault\n", "");
    let mut witness = Witness::new(&format!("{driver}{WITHOUT_OVERLAY}"));
    witness.plan_and_apply();
    assert_eq!(witness.secret_output("theirs"), "hush-hush-theirs");
    let client = get("/identity/oidc/client/bare").unwrap();

    witness.project.change("hush-hush-one", "hush-hush-two");
    witness.plan_and_apply();
    assert_eq!(get("/cubbyhole/bare").unwrap()["url"], "hush-hush-two-b");

    let by_hand = json!({ "url": "hush-hush-by-hand", "more": "hush-hush-added" });
    post("/secret/data/bare", &json!({ "data": by_hand }));
    post("/cubbyhole/bare", &by_hand);
    witness.run("drift", 2);
    witness.run("drift --json", 2);
    witness.plan_and_apply();
    assert_eq!(
        get("/secret/data/bare").unwrap()["data"]["url"],
        "hush-hush-two-a"
    );
    witness.look_at_state(&["secret", "note", "user", "client"]);
    witness.run("destroy --yes", 0);
    witness.never_saw(&[MARK, client["client_secret"].as_str().unwrap()]);
}
