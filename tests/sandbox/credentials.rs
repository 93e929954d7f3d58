//! Headers, query keys and certificates that the host attaches.

use caisson_tests::listener::{Authority, Listener, header};
use serde_json::json;

use crate::rig::{Rig, has};

const TOKEN: &str = "s3cr3t-t0ken";

fn with_token(server: &Listener, other: &Listener) -> Rig {
    let entry =
        json!({ "for": server.url, "headers": { "Authorization": format!("token {TOKEN}\n") } });
    Rig::new("prober", json!({ "http": [server.url, other.url] })).credential(entry)
}

#[tokio::test]
async fn the_server_gets_the_credential_and_the_guest_never_sees_it() {
    let server = Listener::plain();
    let guest = with_token(&server, &server).open().await;
    let seen = guest
        .sees(&format!(
            "GET {}\nAuthorization: mine\nAccept-Encoding: gzip",
            server.url
        ))
        .await;
    let request = &server.requests()[0];
    assert_eq!(
        (
            header(request, "authorization"),
            header(request, "accept-encoding")
        ),
        (Some("token s3cr3t-t0ken"), None)
    );
    has(&seen, "x-echo: (credential)");
    has(&seen, "authorization: (credential)");
    assert!(!seen.contains(TOKEN) && !seen.contains("mine"), "{seen}");
    assert_eq!(
        guest.sees("endpoints").await,
        format!("headers {} []", server.url)
    );
}

#[tokio::test]
async fn a_credential_does_not_follow_a_redirect_to_another_origin() {
    let (server, other) = (Listener::plain(), Listener::plain());
    other.serve("/kept", TOKEN);
    let guest = with_token(&server, &other).open().await;
    let seen = guest
        .sees(&format!(
            "GET {}/redirect/302/{}/kept\nAuthorization: mine",
            server.url, other.url
        ))
        .await;
    assert_eq!(header(&other.requests()[0], "authorization"), None);
    assert!(seen.ends_with("\n(credential)"), "{seen}");
}

#[tokio::test]
async fn a_key_in_the_query_reaches_its_server_and_nobody_else() {
    let (server, other) = (Listener::plain(), Listener::plain());
    let entry = json!({ "for": server.url, "query": { "api key": format!("{TOKEN}&= +*~\n") } });
    let rig = Rig::new("prober", json!({ "http": [server.url, other.url] }));
    let guest = rig.credential(entry).open().await;
    let key = "api%20key=s3cr3t-t0ken%26%3D%20%2B%2A~";

    let next_page = format!("GET {}/x?api+key=(credential)&q=a%20b", server.url);
    let seen = guest.sees(&next_page).await;
    has(&server.requests()[0], &format!("GET /x?q=a%20b&{key} "));
    has(&seen, "GET /x?q=a%20b&api%20key=(credential) ");

    // This server copies the query into the target of its redirects.
    let elsewhere = format!("GET {}/redirect/302/{}/y?q=1", server.url, other.url);
    guest.sees(&elsewhere).await;
    has(&other.requests()[0], "GET /y?q=1 ");
}

#[tokio::test]
async fn the_entry_with_the_longest_path_wins() {
    let server = Listener::plain();
    let basic = json!({
        "for": format!("{}/admin", server.url),
        "basic": { "username": "me", "password": "open sesame" },
    });
    server.serve("/admin", "your password is open sesame");
    let guest = with_token(&server, &server).credential(basic).open().await;
    has(
        guest.sees(&format!("GET {}/admin", server.url)).await,
        "your password is (credential)",
    );
    assert_eq!(
        header(&server.requests()[0], "authorization"),
        Some("Basic bWU6b3BlbiBzZXNhbWU=")
    );
}

#[tokio::test]
async fn a_private_authority_and_a_client_certificate_are_used() {
    let authority = Authority::generate();
    let (server, (certificate, key)) = (Listener::mutual_tls(&authority), authority.issue());
    let rig = |entry| Rig::new("ungranted_url", json!({ "http": [server.url] })).credential(entry);
    rig(json!({ "for": server.url, "ca": authority.pem() }))
        .open()
        .await
        .fails(&server.url)
        .await;
    assert!(server.requests().is_empty());
    let rig = rig(json!({
        "for": server.url,
        "ca": "tls/ca.pem",
        "clientCertificate": certificate,
        "clientKey": key,
    }));
    rig.write("tls/ca.pem", authority.pem());
    has(rig.open().await.sees(&server.url).await, "200\n");
}

#[tokio::test]
async fn a_self_signed_certificate_is_trusted_only_as_its_own_root() {
    let ((server, own), (_, another)) = (Listener::self_signed(), Listener::self_signed());
    let rig = |ca| {
        Rig::new("ungranted_url", json!({ "http": [server.url] }))
            .credential(json!({ "for": server.url, "ca": ca }))
    };
    has(
        rig(another).open().await.fails(&server.url).await,
        "no trusted authority issued it",
    );
    has(rig(own).open().await.sees(&server.url).await, "200\n");
}

#[tokio::test]
async fn a_mistake_is_named_without_quoting_a_value() {
    let url = "https://api.test";
    let cases = [
        (json!(TOKEN), "expected a map"),
        (json!({ "headers": { "A": TOKEN } }), "it needs `for`"),
        (
            json!({ "for": url, "header": { "A": TOKEN } }),
            "did you mean `headers`?",
        ),
        (
            json!({ "for": url, "headers": TOKEN }),
            "`headers` must be a map",
        ),
        (
            json!({ "for": url, "headers": { "A": format!("{TOKEN}\r\nB: c") } }),
            "holds a control character",
        ),
        (
            json!({ "for": format!("https://me:{TOKEN}@api.test") }),
            "must not hold a user name",
        ),
        (
            json!({ "for": url, "clientKey": TOKEN }),
            "`clientKey` is neither PEM text nor a file",
        ),
        (
            json!({ "for": url, "clientKey": Authority::generate().issue().1 }),
            "must be given together",
        ),
        (
            json!({ "for": url, "ca": "-----BEGIN nonsense" }),
            "holds no PEM certificate",
        ),
    ];
    for (entry, message) in cases {
        let refusal = Rig::new("prober", json!({}))
            .credential(entry)
            .refusal()
            .await;
        has(&refusal, "driver `bad`: credential 1: ");
        has(&refusal, message);
        assert!(!refusal.contains(TOKEN), "{refusal}");
    }
}
