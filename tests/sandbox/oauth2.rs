//! Logging in with OAuth2 client credentials.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_tests::listener::{Authority, Listener, header};
use serde_json::{Value as Json, json};

use crate::rig::{Rig, has};

const SECRET: &str = "s3cr3t+/ v:1";

struct Servers {
    api: Listener,
    tokens: Listener,
}

impl Servers {
    fn new() -> Self {
        let servers = Self {
            api: Listener::plain(),
            tokens: Listener::plain(),
        };
        servers.issue("first-token", 3600.0);
        servers
    }

    fn issue(&self, token: &str, seconds: f64) {
        let reply = json!({ "access_token": token, "token_type": "bearer", "expires_in": seconds });
        self.tokens.serve("/token", reply.to_string());
    }

    fn rig(&self, settings: Json) -> Rig {
        let mut client = json!({
            "tokenUrl": format!("{}/token", self.tokens.url),
            "clientId": "ci:bot",
            "clientSecret": format!("{SECRET}\n"),
        });
        for (key, value) in settings.as_object().unwrap() {
            client[key] = value.clone();
        }
        Rig::new("prober", json!({ "http": [self.api.url] }))
            .credential(json!({ "for": self.api.url, "oauth2": client }))
    }

    fn get(&self) -> String {
        format!("GET {}", self.api.url)
    }

    fn tokens_sent(&self) -> Vec<String> {
        let requests = self.api.requests();
        let sent = requests.iter().map(|it| header(it, "authorization"));
        sent.map(|value| value.unwrap().replace("Bearer ", ""))
            .collect()
    }
}

fn body(request: &str) -> &str {
    request.split_once("\r\n\r\n").unwrap().1
}

#[tokio::test]
async fn one_token_serves_every_driver_and_no_driver_sees_it() {
    let servers = Servers::new();
    servers.api.serve("/leak", format!("first-token {SECRET}"));
    let settings = json!({ "scopes": ["read", "a&b"], "parameters": { "audience": "x y" } });
    let (writing, reading) = (servers.rig(settings.clone()), servers.rig(settings));
    let sandbox = writing.sandbox();
    let writer = writing.open_in(&sandbox).await.unwrap();
    let reader = reading.reading().open_in(&sandbox).await.unwrap();
    assert!(servers.tokens.requests().is_empty());

    let leak = format!("GET {}/leak", servers.api.url);
    let seen = tokio::join!(writer.sees(&leak), writer.sees(&leak), reader.sees(&leak));
    for seen in [seen.0, seen.1, seen.2] {
        assert!(seen.ends_with("\n(credential) (credential)"), "{seen}");
    }
    assert_eq!(servers.tokens_sent(), ["first-token"; 3]);
    let [request] = &servers.tokens.requests()[..] else {
        panic!("{:?}", servers.tokens.requests());
    };
    let pair = BASE64_STANDARD.encode("ci%3Abot:s3cr3t%2B%2F%20v%3A1");
    assert_eq!(
        (header(request, "authorization"), body(request)),
        (
            Some(&*format!("Basic {pair}")),
            "grant_type=client_credentials&scope=read+a%26b&audience=x+y"
        )
    );
    let token_url = format!("POST {}/token", servers.tokens.url);
    has(writer.fails(&token_url).await, "may not send");
}

#[tokio::test]
async fn the_client_can_be_named_in_the_body() {
    let servers = Servers::new();
    let guest = servers.rig(json!({ "sendIn": "body" })).open().await;
    guest.sees(&servers.get()).await;
    let request = &servers.tokens.requests()[0];
    assert_eq!(
        (header(request, "authorization"), body(request)),
        (
            None,
            "grant_type=client_credentials&client_id=ci%3Abot&client_secret=s3cr3t%2B%2F+v%3A1"
        )
    );
}

#[tokio::test]
async fn a_token_is_renewed_when_it_expires_or_is_rejected() {
    let servers = Servers::new();
    servers.issue("short-lived", 0.000_001);
    let guest = servers.rig(json!({})).open().await;
    let write = format!("POST {}", servers.api.url);
    guest.sees(&write).await;
    servers.issue("long-lived", 3600.0);
    guest.sees(&write).await;

    servers.issue("after-revocation", 3600.0);
    servers.api.accept_only("Bearer after-revocation");
    has(guest.sees(&write).await, "200\n");
    assert_eq!(
        servers.tokens_sent(),
        [
            "short-lived",
            "long-lived",
            "long-lived",
            "after-revocation"
        ]
    );

    servers.api.serve("/log", "short-lived long-lived");
    let seen = guest.sees(&format!("{}/log", servers.get())).await;
    assert!(seen.ends_with("\n(credential) (credential)"), "{seen}");

    servers.api.accept_only("nobody");
    has(guest.sees(&write).await, "401\n");
    assert_eq!(servers.tokens_sent().len(), 7);
}

#[tokio::test]
async fn a_refusal_gives_the_reason_and_is_not_asked_for_again() {
    let wrong_secret = json!({ "error": "invalid_client", "error_description": SECRET });
    let cases = [
        (
            "/redirect/401/x",
            wrong_secret.to_string(),
            "refused the login with `invalid_client` ((credential)): check `clientId`",
        ),
        (
            "/with-200",
            json!({ "error": "invalid_scope" }).to_string(),
            "check `scopes`",
        ),
        (
            "/page",
            "<html>Sign in</html>".into(),
            "answered 200 OK with no `access_token`: check `tokenUrl`",
        ),
        ("/redirect/307/token", String::new(), "answered 307"),
        (
            "/bound",
            json!({ "access_token": "t", "token_type": "DPoP" }).to_string(),
            "only bearer tokens",
        ),
        (
            "/broken",
            json!({ "access_token": "a\r\nb: c" }).to_string(),
            "holds a control character",
        ),
    ];
    for (path, reply, message) in cases {
        let servers = Servers::new();
        servers.tokens.serve(path, reply);
        let token_url = format!("{}{path}", servers.tokens.url);
        let guest = servers.rig(json!({ "tokenUrl": token_url })).open().await;
        for _ in 0..2 {
            has(guest.fails(&servers.get()).await, message);
        }
        assert_eq!(servers.tokens.requests().len(), 1, "{path}");
        assert!(servers.api.requests().is_empty());
    }
}

#[tokio::test]
async fn a_token_server_that_is_down_is_asked_again() {
    for path in ["/redirect/503/x", "/redirect/429/x", "/cut"] {
        let servers = Servers::new();
        let token_url = format!("{}{path}", servers.tokens.url);
        let guest = servers.rig(json!({ "tokenUrl": token_url })).open().await;
        for _ in 0..2 {
            let error = guest.fails(&servers.get()).await;
            has(error, r#"Fault::Unreachable("the OAuth2 token server"#);
        }
        assert_eq!(servers.tokens.requests().len(), 2, "{path}");
    }
}

#[tokio::test]
async fn the_token_server_has_an_authority_of_its_own() {
    let authority = Authority::generate();
    let servers = Servers {
        api: Listener::plain(),
        tokens: Listener::tls(&authority),
    };
    servers.issue("over-tls", 3600.0);
    let stranger = json!({ "ca": Authority::generate().pem() });
    let guest = servers.rig(stranger).open().await;
    has(guest.fails(&servers.get()).await, "no trusted authority");
    let guest = servers.rig(json!({ "ca": authority.pem() })).open().await;
    guest.sees(&servers.get()).await;
    assert_eq!(servers.tokens_sent(), ["over-tls"]);
}

#[tokio::test]
async fn a_mistake_is_named_without_quoting_the_secret() {
    let servers = Servers::new();
    for (settings, message) in [
        (json!({ "clientSecret": "" }), "needs `clientSecret`"),
        (json!({ "scope": "a" }), "did you mean `scopes`?"),
        (json!({ "sendIn": "query" }), "`header` or `body`"),
        (json!({ "tokenUrl": "/token" }), "`oauth2.tokenUrl`"),
        (
            json!({ "tokenUrl": "https://me:s3cr3t@login.test" }),
            "must not hold a user name",
        ),
        (
            json!({ "parameters": { "grant_type": "password" } }),
            "Caisson sets `grant_type` itself",
        ),
    ] {
        let refusal = servers.rig(settings).refusal().await;
        assert!(!refusal.contains("s3cr3t"), "{refusal}");
        has(refusal, message);
    }
}
