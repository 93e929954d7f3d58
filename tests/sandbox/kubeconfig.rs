//! Credentials from a kubeconfig.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_tests::listener::{Authority, Listener, header};
use serde_json::{Value as Json, json};

use crate::rig::{Rig, as_powershell_saves, has};

/// A kubeconfig as kubectl writes one, with this YAML as its user.
fn kubeconfig(server: &Listener, authority: &Authority, user: &str) -> String {
    let (url, roots) = (&server.url, BASE64_STANDARD.encode(authority.pem()));
    format!(
        "apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: {roots}
    extensions: [{{ name: info, extension: {{ provider: test }} }}]
    server: {url}/
  name: local
contexts:
- context: {{ cluster: local, user: me, namespace: shop }}
  name: staging
- context: {{ cluster: local, user: \"\" }}
  name: 2024
current-context: staging
kind: Config
preferences: {{}}
users:
- name: me
  user: {user}
"
    )
}

fn rig(server: &Listener, entry: Json) -> Rig {
    Rig::new("prober", json!({ "http": [server.url] })).credential(entry)
}

async fn login_sent(rig: &Rig, server: &Listener) -> Option<String> {
    let seen = rig
        .open()
        .await
        .sees(&format!("GET {}/api", server.url))
        .await;
    assert!(!seen.contains("kube-token"), "{seen}");
    header(&server.requests().pop().unwrap(), "authorization").map(str::to_owned)
}

#[tokio::test]
async fn the_usual_file_gives_the_server_namespace_and_token_however_it_was_saved() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let (rig, text) = (
        rig(&server, json!({ "kubeconfig": true })),
        kubeconfig(&server, &authority, "{ token: kube-token }"),
    );
    for text in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!("---\n{text}\n\n"),
        text,
    ] {
        rig.write("../.kube/config", text);
        assert_eq!(
            login_sent(&rig, &server).await.unwrap(),
            "Bearer kube-token"
        );
    }
    rig.write(
        "../.kube/config",
        as_powershell_saves(&kubeconfig(&server, &authority, "{ token: kube-token }")),
    );
    assert_eq!(
        login_sent(&rig, &server).await.unwrap(),
        "Bearer kube-token"
    );
    let expected = format!(
        r#"kubeconfig {} [("context", "staging"), ("namespace", "shop")]"#,
        server.url
    );
    assert_eq!(rig.open().await.sees("endpoints").await, expected);
}

#[tokio::test]
async fn files_merge_and_paths_start_at_the_file_that_names_them() {
    let authority = Authority::generate();
    let (server, (certificate, key)) = (Listener::mutual_tls(&authority), authority.issue());
    let mut rig = rig(&server, json!({ "kubeconfig": true }));
    let user = format!(
        "{{ tokenFile: token, client-certificate: me.crt, client-key-data: {} }}",
        BASE64_STANDARD.encode(key)
    );
    rig.write(
        "a/config",
        format!("clusters: null\ncurrent-context: ''\nusers: [{{ name: me, user: {user} }}]"),
    );
    rig.write("a/token", "kube-token-from-file\n");
    rig.write("a/me.crt", certificate);
    rig.write("empty", "");
    rig.write(
        "b/config",
        kubeconfig(&server, &authority, "{ token: shadowed }"),
    );
    let list = ["missing", "empty", "a/config", "b/config"]
        .map(|path| rig.path(path).display().to_string());
    rig.variables.insert("KUBECONFIG", list.join(":"));
    assert_eq!(
        login_sent(&rig, &server).await.unwrap(),
        "Bearer kube-token-from-file"
    );
}

#[tokio::test]
async fn a_token_outranks_a_plugin() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let rig = rig(&server, json!({ "kubeconfig": "config" }));
    let user = "{ token: kube-token, exec: { apiVersion: v1, command: ./none } }";
    rig.write("config", kubeconfig(&server, &authority, user));
    assert_eq!(
        login_sent(&rig, &server).await.unwrap(),
        "Bearer kube-token"
    );
}

#[tokio::test]
async fn a_context_can_be_chosen() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let mut rig = rig(&server, json!({ "kubeconfig": "config", "context": 2024 }));
    rig.write(
        "config",
        kubeconfig(&server, &authority, "{ token: kube-token }"),
    );
    assert_eq!(login_sent(&rig, &server).await, None);
    rig.setup.credentials = vec![json!({ "kubeconfig": "config", "context": "stagin" }).into()];
    has(
        rig.refusal().await,
        "the kubeconfig has no context `stagin` (did you mean `staging`?)",
    );
}

#[tokio::test]
async fn a_plugin_runs_only_when_allowed_and_again_once_its_token_expires() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    for (expiry, runs) in [
        ("2001-01-01T00:00:00Z", 2),
        ("2999-01-01T00:00:00+01:00", 1),
    ] {
        let mut rig = rig(&server, json!({ "kubeconfig": "k/config" }));
        let exec = json!({ "exec": {
            "apiVersion": "client.authentication.k8s.io/v1",
            "command": "./login",
            "args": [rig.path("runs")],
            "env": [{ "name": "SUFFIX", "value": "exec" }],
        }});
        rig.write(
            "k/config",
            kubeconfig(&server, &authority, &exec.to_string()),
        );
        let answer =
            json!({ "status": { "token": "kube-token-'$SUFFIX'", "expirationTimestamp": expiry } });
        rig.script(
            "k/login",
            &format!("echo \"$KUBERNETES_EXEC_INFO\" >>\"$1\"; echo '{answer}'"),
        );
        has(
            rig.refusal().await,
            "logs in by running `./login`; to allow it, add `allowExec: true`",
        );
        assert!(!rig.path("runs").exists());

        rig.setup.credentials = vec![json!({ "kubeconfig": "k/config", "allowExec": true }).into()];
        let guest = rig.open().await;
        for _ in 0..2 {
            has(
                guest.sees(&format!("GET {}", server.url)).await,
                "x-echo: (credential)",
            );
            assert_eq!(
                header(&server.requests().pop().unwrap(), "authorization"),
                Some("Bearer kube-token-exec")
            );
        }
        assert_eq!(
            std::fs::read_to_string(rig.path("runs"))
                .unwrap()
                .matches("ExecCredential")
                .count(),
            runs
        );
    }
}

#[tokio::test]
async fn what_a_failing_plugin_says_goes_to_the_user_and_not_the_driver() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let rig = rig(
        &server,
        json!({ "kubeconfig": "config", "allowExec": true }),
    );
    rig.write(
        "config",
        kubeconfig(
            &server,
            &authority,
            "{ exec: { apiVersion: v1, command: ./login, interactiveMode: Never } }",
        ),
    );
    rig.script("login", "echo session expired >&2; exit 3");
    has(
        rig.open().await.fails(&format!("GET {}", server.url)).await,
        "session expired",
    );
    let drivers_own = &rig.log()[0].message;
    assert!(
        drivers_own.contains("Denied") && !drivers_own.contains("session expired"),
        "{drivers_own}"
    );
}

#[tokio::test]
async fn a_bad_kubeconfig_is_explained_without_quoting_it() {
    let (authority, server) = (Authority::generate(), Listener::plain());
    let rig = rig(&server, json!({ "kubeconfig": "config" }));
    has(rig.refusal().await, "there is no kubeconfig at");
    let cases = [
        (
            "{ token: [kube-token] }",
            "is not a valid kubeconfig (see line 18): text belongs here",
        ),
        (
            "{ token: kube-token, token: kube-token }",
            "(see line 18): the key `token` is given twice",
        ),
        ("{ token: 'kube-token }", "this is not YAML"),
        (
            "{ exec: { apiVersion: kube-token } }",
            "(see line 18): this entry has no `command`",
        ),
        (
            "{ exec: { apiVersion: v1, command: a, interactiveMode: never } }",
            "did you mean `Never`?",
        ),
        ("{ token: kube-token, as: admin }", "`as` is not supported"),
        (
            "{ auth-provider: { name: oidc } }",
            "`auth-provider` is not supported",
        ),
        ("{ client-key-data: kube-token! }", "is not base64"),
    ];
    for (user, message) in cases {
        rig.write("config", kubeconfig(&server, &authority, user));
        let refusal = rig.refusal().await;
        has(&refusal, message);
        assert!(!refusal.contains("kube-token"), "{refusal}");
    }
    rig.write_oversized("config");
    has(rig.refusal().await, "larger than the limit of 64 MiB");
}
