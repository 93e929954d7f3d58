//! Servers and logins that are unusual but correct.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use caisson_tests::listener::{Authority, Listener, header};
use serde_json::json;

use crate::project::Project;
use crate::running::Running;

/// A stack that asks the server once for each plan, with the token that this script leaves in
/// `$token`.
fn logging_in_with(script: &str, interactive_mode: &str) -> (Project, Listener) {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let url = &server.url;
    let project = Project::new(&format!(
        r#"name: shop
drivers:
  probe:
    source: ./probe.wasm
    allow: {{ http: ["{url}"] }}
    credentials: [{{ kubeconfig: config, allowExec: true }}]
resources:
  look: {{ type: probe.thing, config: {{ during: diff, input: "GET {url}" }} }}
"#
    ));
    let exec =
        json!({ "apiVersion": "v1", "command": "./login", "interactiveMode": interactive_mode });
    let kubeconfig = json!({
        "current-context": "test",
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "me" } }],
        "clusters": [{ "name": "test", "cluster": { "server": url, "certificate-authority": "ca.crt" } }],
        "users": [{ "name": "me", "user": { "exec": exec } }],
    });
    project
        .write("config", kubeconfig.to_string())
        .write("ca.crt", authority.pem());
    project.write(
        "probe.wasm",
        fs::read(caisson_tests::guest("prober")).unwrap(),
    );
    project.write(
        "login",
        format!("#!/bin/sh\n{script}\necho '{{\"status\": {{\"token\": \"'$token'\"}}}}'\n"),
    );
    fs::set_permissions(project.path("login"), fs::Permissions::from_mode(0o755)).unwrap();
    (project, server)
}

fn token_sent(server: &Listener) -> String {
    header(&server.requests()[0], "authorization")
        .unwrap()
        .into()
}

#[test]
fn what_a_login_program_says_is_shown_while_it_waits() {
    let script = r"printf 'Enter the code \033[2JABCD' >&2; until [ -e done ]; do sleep 0.05; done; token=from-the-page";
    let (project, server) = logging_in_with(script, "IfAvailable");
    let mut plan = Running::start(project.command("plan --json"));
    plan.until(r"Enter the code \u{1b}[2JABCD");
    project.write("done", "");
    assert_eq!(plan.finish().ok().json()["actions"][0]["resource"], "look");
    assert_eq!(token_sent(&server), "Bearer from-the-page");
}

#[test]
fn a_login_program_reads_the_terminal_unless_it_is_never_to() {
    let script = r#"token=unasked
        case "$KUBERNETES_EXEC_INFO" in *'"interactive":true'*) printf 'Password: ' >&2; read token;; esac
        [ -t 0 ] || token=$token-with-no-terminal"#;
    for (mode, token) in [
        ("IfAvailable", "typed"),
        ("Always", "typed"),
        ("Never", "unasked-with-no-terminal"),
    ] {
        let (project, server) = logging_in_with(script, mode);
        let mut terminal = project.program("script");
        terminal.args([
            "--quiet",
            "--return",
            "--command",
            "exec caisson plan",
            "/dev/null",
        ]);
        let mut plan = Running::start(terminal);
        if mode != "Never" {
            plan.until("Password: ").type_in("typed\n");
        }
        plan.finish().ok();
        assert_eq!(token_sent(&server), format!("Bearer {token}"));
    }
}

#[test]
fn a_login_program_that_needs_a_terminal_is_not_run_without_one() {
    let (project, server) =
        logging_in_with("touch ran; read token; token=${token:-unasked}", "Always");
    project
        .run("plan")
        .exits(1)
        .says("standard input is not a terminal")
        .says("`interactiveMode: IfAvailable`");
    assert!(!project.exists("ran"));
    project
        .edit("config", "Always", "IfAvailable")
        .run_with_input("plan", "not for the program\n")
        .ok();
    assert_eq!(token_sent(&server), "Bearer unasked");
}
