//! `allow.tcp`, with and without TLS.

use caisson_tests::listener::{Authority, Listener};
use serde_json::json;

use crate::rig::{Guest, Rig, has};

async fn granted(guest: &str, server: &Listener) -> Guest {
    let addresses = ["127.0.0.1", "localhost"].map(|host| format!("{host}:{}", server.port));
    Rig::new(guest, json!({ "tcp": addresses })).open().await
}

#[tokio::test]
async fn only_the_granted_port_is_reached() {
    let (server, other) = (Listener::plain(), Listener::plain());
    let guest = granted("prober", &server).await;
    has(
        guest.sees(&format!("tcp 127.0.0.1 {}", server.port)).await,
        "HTTP/1.1 200 OK",
    );
    has(
        guest.fails(&format!("tcp 127.0.0.1 {}", other.port)).await,
        &format!(
            r#"add `tcp: ["127.0.0.1:{}"]` under `drivers.bad.allow` (the host cannot read"#,
            other.port
        ),
    );
    assert_eq!(other.connections(), 0);
}

#[tokio::test]
async fn tls_verifies_the_authority_and_the_name() {
    let authority = Authority::generate();
    let server = Listener::tls(&authority);
    let (guest, port) = (granted("prober", &server).await, server.port);
    has(
        guest
            .sees(&format!("tls 127.0.0.1 {port}\n{}", authority.pem()))
            .await,
        "HTTP/1.1 200 OK",
    );
    for (host, roots) in [
        ("127.0.0.1", Authority::generate().pem()),
        ("127.0.0.1", String::new()),
        ("localhost", authority.pem()),
    ] {
        has(
            guest.fails(&format!("tls {host} {port}\n{roots}")).await,
            "invalid peer certificate",
        );
    }
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn wasi_sockets_are_denied_even_for_a_granted_port() {
    let server = Listener::plain();
    let error = granted("wasi_socket", &server)
        .await
        .fails(&format!("127.0.0.1:{}", server.port))
        .await;
    has(error, "driver `bad` may not open a WASI socket");
    assert_eq!(server.connections(), 0);
}
