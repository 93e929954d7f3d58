//! Logins and redirects while pulling, against a stand-in that splits its work as hosted registries
//! do.

use std::sync::Arc;

use caisson_model::setup::DriverSource;
use caisson_sandbox::sha256;
use caisson_tests::listener::{Listener, header};
use serde_json::{Value as Json, json};
use tiny_http::{Header, Request, Response, Server};

use crate::rig::{Rig, as_powershell_saves, has};

const CODE: &[u8] = b"a driver in a registry";
/// `me:pass`.
const LOGIN: &str = "bWU6cGFzcw==";

struct Registry {
    server: Arc<Server>,
    /// Hands out tokens and holds the blob.
    helper: Listener,
    rig: Rig,
}

impl Registry {
    /// Answers with the challenge until it gets `accepted`. `HELPER` stands for the other server's
    /// URL.
    fn start(challenge: &str, accepted: &str, blob: &str) -> Self {
        let (server, helper) = (
            Arc::new(Server::http("127.0.0.1:0").unwrap()),
            Listener::plain(),
        );
        helper.serve(
            "/token?scope=repository%3Aacme%2Fdns%3Apull&service=a%2Cb",
            r#"{"access_token":"t0ken"}"#,
        );
        helper.serve("/blob", CODE);
        let [challenge, accepted, blob] =
            [challenge, accepted, blob].map(|text| text.replace("HELPER", &helper.url));
        let serving = server.clone();
        std::thread::spawn(move || {
            for request in serving.incoming_requests() {
                answer(request, &challenge, &accepted, &blob);
            }
        });
        Self {
            server,
            helper,
            rig: Rig::new("trap", json!({})),
        }
    }

    fn logged_in(self) -> Self {
        self.storing(json!({ "auth": LOGIN }))
    }

    fn storing(self, login: Json) -> Self {
        let config = json!({ "auths": { self.server.server_addr().to_string(): login } });
        self.rig.write("../.docker/config.json", config.to_string());
        self
    }

    async fn pull(&self, version: &str) -> Result<Vec<u8>, String> {
        let source = DriverSource {
            location: format!("oci://{}/acme/dns{version}", self.server.server_addr()),
            sha256: None,
        };
        self.rig
            .sandbox()
            .fetch_driver(&source)
            .await
            .map(|fetched| fetched.bytes.into())
            .map_err(|error| error.message)
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(request: Request, challenge: &str, accepted: &str, blob: &str) {
    let known = request
        .headers()
        .iter()
        .any(|held| held.field.equiv("authorization") && held.value == accepted);
    let with = |status: u16, name: &str, value: &str| {
        Response::from_string("")
            .with_status_code(status)
            .with_header(Header::from_bytes(name, value).unwrap())
    };
    let manifest = json!({
        "layers": [
            { "mediaType": "application/wasm", "digest": format!("sha256:{}", sha256(CODE)) },
        ],
    });
    let response = match request.url() {
        _ if !known => with(401, "WWW-Authenticate", challenge),
        path if path.starts_with("/v2/acme/dns/manifests/") => {
            Response::from_string(manifest.to_string())
        }
        _ => with(307, "Location", blob),
    };
    request.respond(response).unwrap();
}

#[tokio::test]
async fn the_login_buys_a_token_and_neither_follows_a_redirect() {
    let challenge =
        r#"Bearer realm="HELPER/token",service="a,b",scope="repository:acme/dns:pull,push""#;
    let registry = Registry::start(challenge, "Bearer t0ken", "HELPER/blob").logged_in();
    assert_eq!(registry.pull(":1").await.unwrap(), CODE);
    let requests = registry.helper.requests();
    let logins: Vec<_> = requests
        .iter()
        .map(|request| header(request, "authorization"))
        .collect();
    assert_eq!(logins, [Some(format!("Basic {LOGIN}").as_str()), None]);
}

#[tokio::test]
async fn an_identity_token_is_posted_to_the_token_server_and_goes_nowhere_else() {
    // `docker login` stores a user name with no password beside the token.
    let login = json!({ "auth": "bWU6", "identitytoken": "re+fresh/me" });
    let registry = Registry::start(
        r#"Bearer realm="HELPER/oauth",service="a,b""#,
        "Bearer t0ken",
        "HELPER/blob",
    );
    registry
        .helper
        .serve("/oauth", r#"{"access_token":"t0ken"}"#);
    let registry = registry.storing(login.clone());
    assert_eq!(registry.pull(":1").await.unwrap(), CODE);
    let [token, blob] = &registry.helper.requests()[..] else {
        panic!("there should be two requests")
    };
    let form = "scope=repository%3Aacme%2Fdns%3Apull&service=a%2Cb&\
        grant_type=refresh_token&refresh_token=re%2Bfresh%2Fme&client_id=caisson";
    assert!(
        token.starts_with("POST /oauth ") && token.ends_with(&format!("\r\n\r\n{form}")),
        "{token}"
    );
    assert!(header(token, "authorization").is_none() && !blob.contains("fresh"));

    let redirecting = Registry::start(
        "Bearer realm=HELPER/redirect/307//oauth",
        "Bearer t0ken",
        "",
    )
    .storing(login);
    has(redirecting.pull(":1").await.unwrap_err(), "answered 307");
    redirecting.helper.accept_only("nothing");
    has(
        redirecting.pull(":1").await.unwrap_err(),
        "run `docker login` again",
    );
    assert_eq!(redirecting.helper.requests().len(), 2);
}

#[tokio::test]
async fn a_registry_token_is_sent_as_it_is() {
    let registry = Registry::start("Bearer realm=HELPER/token", "Bearer ready", "HELPER/blob");
    assert_eq!(
        registry
            .storing(json!({ "registrytoken": "ready" }))
            .pull(":1")
            .await
            .unwrap(),
        CODE
    );
}

#[tokio::test]
async fn dockers_config_is_read_however_it_was_saved_or_else_explained() {
    let registry = Registry::start("Basic", &format!("Basic {LOGIN}"), "HELPER/blob");
    let key = format!("https://{}/v2/", registry.server.server_addr());
    let config = json!({ "auths": { key: { "username": "me", "password": "pass" } } });
    registry.rig.write(
        "../.docker/config.json",
        as_powershell_saves(&format!("{config:#}")),
    );
    assert_eq!(registry.pull(":1").await.unwrap(), CODE);
    registry
        .rig
        .write("../.docker/config.json", "{\n\"auths\": \"pasted-secret\"}");
    let refusal = registry.pull(":1").await.unwrap_err();
    assert!(
        refusal.contains("config.json` is not valid at line 2") && !refusal.contains("pasted"),
        "{refusal}"
    );
    registry.rig.write_oversized("../.docker/config.json");
    has(
        registry.pull(":1").await.unwrap_err(),
        "larger than the limit of 64 MiB",
    );

    // A registry that needs no login is not held up by the file.
    let public = Registry::start(
        r#"Bearer realm="HELPER/token",service="a,b""#,
        "Bearer t0ken",
        "HELPER/blob",
    );
    public.rig.write("../.docker/config.json", "{");
    assert_eq!(public.pull(":1").await.unwrap(), CODE);
}

#[tokio::test]
async fn a_basic_challenge_gets_the_login() {
    let registry = Registry::start(
        r#"Basic realm="mine""#,
        &format!("Basic {LOGIN}"),
        "HELPER/blob",
    );
    has(
        registry.pull("").await.unwrap_err(),
        "401 Unauthorized; if it is private, `docker login`",
    );
    assert_eq!(registry.logged_in().pull("").await.unwrap(), CODE);
}

#[tokio::test]
async fn what_a_digest_names_is_checked() {
    let registry = Registry::start("Basic", &format!("Basic {LOGIN}"), "HELPER/other").logged_in();
    has(
        registry.pull(":1").await.unwrap_err(),
        &format!("other bytes than sha256:{}", sha256(CODE)),
    );
    let wrong = format!("sha256:{}", "0".repeat(64));
    has(
        registry.pull(&format!("@{wrong}")).await.unwrap_err(),
        &format!("other bytes than {wrong}"),
    );
}

#[tokio::test]
async fn a_registry_cannot_lead_to_plain_http_elsewhere() {
    let other = Listener::plain();
    // That listener, in a spelling that the host does not take for loopback.
    let elsewhere = format!("http://[::ffff:7f00:1]:{}/", other.port);
    for challenge in ["Basic".into(), format!("Bearer realm={elsewhere}")] {
        let registry =
            Registry::start(&challenge, &format!("Basic {LOGIN}"), &elsewhere).logged_in();
        has(registry.pull(":1").await.unwrap_err(), "is not HTTPS");
    }
    assert_eq!(other.connections(), 0);
}
