//! `allow.http`, `httpRead` and redirects.

use caisson_model::contract::ErrorKind;
use caisson_tests::listener::{Authority, Listener, header};
use serde_json::json;

use crate::rig::{Rig, has};

#[tokio::test]
async fn granted_requests_share_a_connection() {
    let server = Listener::plain();
    let guest = Rig::new("prober", json!({ "http": [server.url] }))
        .open()
        .await;
    has(
        guest
            .sees(&format!(
                "PUT {}/a?b=c\nX-Note: hi\nContent-Length: 1\n\nbody",
                server.url
            ))
            .await,
        "200\n",
    );
    guest.sees(&format!("POST {}/empty", server.url)).await;
    let [put, post] = &server.requests()[..] else {
        panic!()
    };
    assert!(
        put.starts_with("PUT /a?b=c ") && put.ends_with("\r\n\r\nbody"),
        "{put}"
    );
    assert_eq!(
        (header(put, "x-note"), header(post, "content-length")),
        (Some("hi"), Some("0"))
    );
    assert_eq!(server.connections(), 1);
}

#[tokio::test]
async fn an_ungranted_host_port_or_path_is_never_contacted() {
    let (server, other) = (Listener::plain(), Listener::plain());
    let (url, port) = (&server.url, server.port);
    let guest = Rig::new("ungranted_url", json!({ "http": [format!("{url}/api")] }))
        .open()
        .await;
    let attempts = [
        format!("{}/api", other.url),
        format!("http://localhost:{port}/api"),
        format!("https://127.0.0.1:{port}/api"),
        format!("{url}/admin"),
        format!("{url}/api-admin"),
        format!("{url}/api/../admin"),
        format!("{url}/api/%2e%2e/admin"),
        format!("{url}/api/..%2Fadmin"),
        format!("{url}@127.0.0.1:{}/api", other.port),
        format!("http://user@127.0.0.1:{port}/api"),
        "not a url".into(),
    ];
    for attempt in &attempts {
        let error = guest.fails(attempt).await;
        has(&error, "driver `bad` may not send `GET ");
        assert_eq!(error.kind, ErrorKind::Forbidden);
    }
    has(
        guest.fails(&attempts[0]).await,
        &format!(r#"add `http: ["{}"]` under `drivers.bad.allow`"#, other.url),
    );
    has(
        guest.fails(&attempts[3]).await,
        &format!(r#"add `http: ["{url}/admin"]`"#),
    );
    assert_eq!(server.connections() + other.connections(), 0);
}

#[tokio::test]
async fn a_post_with_read_rights_needs_the_rule_that_its_denial_gives() {
    let server = Listener::plain();
    let (url, rule) = (
        format!("{}/search", server.url),
        json!({ "method": "POST", "path": "/search" }),
    );
    let guest = Rig::new(
        "post_in_plan",
        json!({ "http": [server.url], "httpProbe": [rule] }),
    )
    .reading()
    .open()
    .await;
    has(
        guest.fails(&url).await,
        &format!("add `httpRead: [{rule}]`"),
    );
    assert_eq!(server.connections(), 0);
    Rig::new(
        "post_in_plan",
        json!({ "http": [server.url], "httpRead": [rule] }),
    )
    .reading()
    .open()
    .await
    .sees(&url)
    .await;
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn a_redirect_out_of_the_grant_is_not_followed() {
    let (server, other) = (Listener::plain(), Listener::plain());
    let granted = format!("{}/api", server.url);
    let guest = Rig::new("redirect_out", json!({ "http": [granted] }))
        .open()
        .await;
    for target in [&other.url, "/admin"] {
        has(
            guest.fails(&format!("{granted} {target}")).await,
            "driver `bad` may not follow a redirect and send `GET ",
        );
    }
    assert_eq!((server.requests().len(), other.connections()), (2, 0));
    has(
        guest.sees(&format!("{granted} /api/moved")).await,
        "GET /api/moved ",
    );
}

#[tokio::test]
async fn a_redirect_never_turns_a_write_into_a_silent_get() {
    let server = Listener::plain();
    let guest = Rig::new("prober", json!({ "http": [server.url] }))
        .open()
        .await;
    let post = async |path: &str| {
        guest
            .sees(&format!("POST {}{path}\n\n\nbody", server.url))
            .await
    };
    has(post("/redirect/301//next").await, "301\nlocation: /next");
    has(post("/redirect/303//next").await, "GET /next ");
    let repeated = post("/redirect/307//next").await;
    assert!(
        repeated.contains("POST /next ") && repeated.ends_with("body"),
        "{repeated}"
    );
    has(
        guest
            .fails(&format!(
                "GET {}{}/",
                server.url,
                "/redirect/302/".repeat(11)
            ))
            .await,
        "redirected more than 10 times",
    );
}

#[tokio::test]
async fn headers_cannot_be_injected_or_redirect_a_request() {
    let server = Listener::plain();
    let allow = json!({ "http": [server.url] });
    let error = Rig::new("header_injection", allow.clone())
        .open()
        .await
        .fails(&server.url)
        .await;
    has(&error, "driver `bad` may not send");
    has(&error, "the header `X-Note` holds a line break");
    let guest = Rig::new("prober", allow).open().await;
    for name in ["Host", "Transfer-Encoding", "X-Original-URL"] {
        has(
            guest
                .fails(&format!("GET {}\n{name}: other", server.url))
                .await,
            "only the host sets the header",
        );
    }
    for method in ["TRACE", "CONNECT", "get", "GET\r"] {
        has(
            guest.fails(&format!("{method} {}", server.url)).await,
            "no grant allows that method",
        );
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_fault_says_whether_the_request_may_have_had_an_effect() {
    let server = Listener::plain();
    let untrusted = Listener::tls(&Authority::generate());
    let guest = Rig::new("prober", json!({ "http": [server.url, untrusted.url] }))
        .open()
        .await;
    has(
        guest.fails(&format!("POST {}/cut", server.url)).await,
        "Interrupted",
    );
    assert_eq!(server.requests().len(), 1);
    has(
        guest.fails(&format!("POST {}", untrusted.url)).await,
        "Unreachable",
    );
    has(
        guest
            .fails(&format!(
                "POST {}/redirect/303/{}",
                server.url, untrusted.url
            ))
            .await,
        "Interrupted",
    );
}

#[tokio::test]
async fn an_oversized_body_is_refused() {
    let server = Listener::plain();
    server.serve("/big", vec![0; (64 << 20) + 1]);
    let guest = Rig::new("ungranted_url", json!({ "http": [server.url] }))
        .open()
        .await;
    has(
        guest.fails(&format!("{}/big", server.url)).await,
        "larger than the limit of 64 MiB",
    );
}

#[tokio::test]
async fn wasi_http_links_but_is_denied() {
    let error = Rig::new("wasi_http", json!({}))
        .open()
        .await
        .fails("")
        .await;
    has(error, "driver `bad` may not use `wasi:http`");
}

#[tokio::test]
async fn a_malformed_grant_is_refused_with_its_entry() {
    let refusal = async |allow| Rig::new("prober", allow).refusal().await;
    has(
        refusal(json!({ "http": ["api.test"] })).await,
        "driver `bad`: cannot grant `api.test` under `allow.http`",
    );
    has(
        refusal(json!({ "httpRead": [{ "method": "POST", "path": "a" }] })).await,
        "starts with `/`",
    );
    has(
        refusal(json!({ "tcp": ["db"] })).await,
        "`db` under `allow.tcp`",
    );
    has(
        refusal(json!({ "write": ["~/out"] })).await,
        "no `~` or `*`",
    );
    has(
        refusal(json!({ "read": ["no-such-place", "/no-such-place/a"] })).await,
        "make both absolute",
    );
}
