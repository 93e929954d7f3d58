//! Clusters that are reached or logged in to in less usual ways.

use caisson_tests::listener::{Authority, Listener, header};
use caisson_tests::socks::SocksProxy;
use caisson_tests::version_1::Version1Client;
use serde_json::{Value as Json, json};

use crate::rig::{Rig, has};

const ALIAS: &str = "kubernetes.test";

/// A driver that may reach the cluster's server, and has a kubeconfig of this cluster and user.
fn rig(authority: &Authority, mut cluster: Json, user: Json) -> Rig {
    let rig = Rig::new("prober", json!({ "http": [cluster["server"]] }));
    cluster["certificate-authority"] = "ca.crt".into();
    let kubeconfig = json!({
        "current-context": "test",
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "me" } }],
        "clusters": [{ "name": "test", "cluster": cluster }],
        "users": [{ "name": "me", "user": user }],
    });
    rig.write("ca.crt", authority.pem());
    rig.write("config", kubeconfig.to_string());
    rig.credential(json!({ "kubeconfig": "config", "allowExec": true }))
}

/// The program `./login` gives `kube-token-1`, then `kube-token-2`, and so on. It notes each
/// question in `runs`.
fn with_counting_plugin(authority: &Authority, cluster: Json) -> Rig {
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1",
        "command": "./login",
        "interactiveMode": "Never",
        "provideClusterInfo": true,
    });
    let rig = rig(authority, cluster, json!({ "exec": exec }));
    let script = r#"cd "$(dirname "$0")"; printf '%s\n' "$KUBERNETES_EXEC_INFO" >>runs
        echo '{"status": {"token": "kube-token-'$(grep -c . runs)'"}}'"#;
    rig.script("login", script);
    rig
}

fn tokens_sent(server: &Listener) -> Vec<String> {
    let requests = server.requests();
    requests
        .iter()
        .map(|request| {
            header(request, "authorization")
                .unwrap()
                .replace("Bearer kube-token-", "")
        })
        .collect()
}

#[tokio::test]
async fn a_version_1_client_certificate_is_presented_but_only_with_its_own_key() {
    let (authority, client) = (Authority::generate(), Version1Client::generate());
    let (server, (certificate, key)) = (Listener::knowing(&authority, &client), client.pem());
    let user = json!({ "client-certificate": "me.crt", "client-key": "me.key" });
    let rig = rig(&authority, json!({ "server": server.url }), user);
    rig.write("me.crt", certificate);
    rig.write("me.key", key);
    has(
        rig.open().await.sees(&format!("GET {}", server.url)).await,
        "200\n",
    );
    rig.write("me.key", authority.issue().1);
    has(
        rig.refusal().await,
        "the client certificate does not go with its key",
    );
}

#[tokio::test]
async fn the_tls_server_name_is_announced_and_checked_in_place_of_the_host() {
    let authority = Authority::generate();
    let server = Listener::tls_named(&authority, ALIAS);
    let named = |name: &str| {
        rig(
            &authority,
            json!({ "server": server.url, "tls-server-name": name }),
            json!({}),
        )
    };
    let seen = named(ALIAS)
        .open()
        .await
        .sees(&format!("GET {}/redirect/302//api", server.url))
        .await;
    has(&seen, "GET /api ");
    has(&seen, &format!("host: 127.0.0.1:{}", server.port));
    assert_eq!(server.announced_names(), [ALIAS]);

    for wrong in ["", "other.test", "127.0.0.1"] {
        has(
            named(wrong)
                .open()
                .await
                .fails(&format!("GET {}", server.url))
                .await,
            "not valid for name",
        );
    }
    has(
        named("kubernetes.test:443").refusal().await,
        "give a host name, with no port",
    );
    let stranger = rig(
        &Authority::generate(),
        json!({ "server": server.url, "tls-server-name": ALIAS }),
        json!({}),
    );
    has(
        stranger
            .open()
            .await
            .fails(&format!("GET {}", server.url))
            .await,
        "invalid peer certificate",
    );
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn a_certificate_for_the_host_does_not_do_for_another_tls_server_name() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    for name in [ALIAS, "127.0.0.2"] {
        let rig = rig(
            &authority,
            json!({ "server": server.url, "tls-server-name": name }),
            json!({}),
        );
        has(
            rig.open().await.fails(&format!("GET {}", server.url)).await,
            "not valid for name",
        );
    }
}

#[tokio::test]
async fn a_socks_proxy_is_given_the_servers_name_to_look_up() {
    let authority = Authority::generate();
    let server = Listener::tls_named(&authority, ALIAS);
    let (proxy, url) = (
        SocksProxy::leading_to(&server),
        format!("https://localhost:{}", server.port),
    );
    let through = |scheme: &str| {
        let proxy_url = format!("{scheme}://me:open-sesame@{}", proxy.address);
        rig(
            &authority,
            json!({ "server": url, "proxy-url": proxy_url, "tls-server-name": ALIAS }),
            json!({}),
        )
    };
    has(
        through("socks5")
            .open()
            .await
            .sees(&format!("GET {url}"))
            .await,
        "200\n",
    );
    assert_eq!(
        proxy.asked(),
        [format!("me:open-sesame@localhost:{}", server.port)]
    );

    let refusal = through("socks").refusal().await;
    has(&refusal, "`proxy-url` must be a URL that starts with");
    assert!(!refusal.contains("open-sesame"), "{refusal}");
}

#[tokio::test]
async fn a_rejected_token_is_renewed_once_and_the_request_sent_again() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let rig = with_counting_plugin(&authority, json!({ "server": server.url }));
    let guest = rig.open().await;
    server.accept_only("Bearer kube-token-2");
    let seen = guest.sees(&format!("POST {}\n\n\nbody", server.url)).await;
    assert!(
        seen.starts_with("200\n") && seen.ends_with("body") && !seen.contains("kube-token"),
        "{seen}"
    );
    guest.sees(&format!("GET {}", server.url)).await;
    assert_eq!(tokens_sent(&server), ["1", "2", "2"]);

    server.accept_only("nothing");
    has(guest.sees(&format!("GET {}", server.url)).await, "401\n");
    assert_eq!(tokens_sent(&server), ["1", "2", "2", "2", "3"]);
}

#[tokio::test]
async fn a_write_that_is_sent_again_counts_by_its_second_answer() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let rig = with_counting_plugin(&authority, json!({ "server": server.url }));
    server.accept_only("Bearer kube-token-2");
    let error = rig
        .open()
        .await
        .fails(&format!("POST {}/cut", server.url))
        .await;
    has(&error, "Interrupted");
    assert_eq!(tokens_sent(&server), ["1", "2"]);
}

#[tokio::test]
async fn a_rotated_token_file_is_read_again_and_a_fixed_token_is_sent_once() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    server.accept_only("Bearer kube-token-2");
    let rotating = rig(
        &authority,
        json!({ "server": server.url }),
        json!({ "tokenFile": "token" }),
    );
    rotating.write("token", "kube-token-1");
    let guest = rotating.open().await;
    rotating.write("token", "\u{feff}kube-token-2\r\n");
    has(
        guest.sees(&format!("GET {}", server.url)).await,
        "x-echo: (credential)",
    );

    let fixed = rig(
        &authority,
        json!({ "server": server.url }),
        json!({ "token": "kube-token-0" }),
    );
    has(
        fixed
            .open()
            .await
            .sees(&format!("GET {}", server.url))
            .await,
        "401\n",
    );
    assert_eq!(tokens_sent(&server), ["1", "2", "0"]);
}

#[tokio::test]
async fn one_login_serves_every_opening_of_a_driver_and_is_told_of_the_cluster() {
    let authority = Authority::generate();
    let server = Listener::tls_named(&authority, ALIAS);
    let extension =
        json!({ "name": "client.authentication.k8s.io/exec", "extension": { "audience": "shop" } });
    let cluster =
        json!({ "server": server.url, "tls-server-name": ALIAS, "extensions": [extension] });
    let rig = with_counting_plugin(&authority, cluster);
    let sandbox = rig.sandbox();
    for _ in 0..2 {
        rig.open_in(&sandbox)
            .await
            .unwrap()
            .sees(&format!("GET {}", server.url))
            .await;
    }
    assert_eq!(tokens_sent(&server), ["1", "1"]);
    let question: Json = serde_json::from_slice(&std::fs::read(rig.path("runs")).unwrap()).unwrap();
    let cluster = &question["spec"]["cluster"];
    assert_eq!(
        (&cluster["tls-server-name"], &cluster["config"]),
        (&json!(ALIAS), &json!({ "audience": "shop" }))
    );
}

#[tokio::test]
async fn a_missing_plugin_gives_its_install_hint() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let exec =
        json!({ "apiVersion": "v1", "command": "./login", "installHint": "Run ./setup first." });
    let rig = rig(
        &authority,
        json!({ "server": server.url }),
        json!({ "exec": exec }),
    );
    has(
        rig.open().await.fails(&format!("GET {}", server.url)).await,
        "is not installed: Run ./setup first.",
    );
}
