//! Conditions on a JSON body, with a real driver and under a policy.

use std::sync::Arc;

use caisson_sandbox::{Policy, sha256};
use caisson_tests::listener::Listener;
use serde_json::{Value as Json, json};

use crate::rig::{Rig, has};

fn entry(server: &Listener, field: &str, pattern: &str) -> Json {
    json!({ "url": server.url, "json": { field: pattern } })
}

fn post(url: &str, body: Json) -> String {
    format!("POST {url}\ncontent-type: application/json\n\n{body}")
}

fn under_policy(ceiling: &Json, allow: Json) -> Rig {
    let mut rig = Rig::new("prober", allow);
    let source = &rig.setup.source.location;
    let digest = sha256(&std::fs::read(source).unwrap());
    let policy = json!({ "drivers": [{ "source": source, "sha256": digest, "allow": ceiling }] });
    rig.write("../policy.yaml", policy.to_string());
    let policy = Policy::load(&rig.path("../policy.yaml"), &rig.path("")).unwrap();
    rig.policy = Some(Arc::new(policy));
    rig
}

#[tokio::test]
async fn only_a_matching_body_reaches_the_server_also_after_a_redirect() {
    let server = Listener::plain();
    let rig = Rig::new(
        "prober",
        json!({ "http": [entry(&server, "Kind", "queue*")] }),
    );
    let (guest, url) = (rig.open().await, &server.url);
    let queue = json!({ "Kind": "queue" });
    has(
        guest.fails(&post(url, json!({ "Kind": "role" }))).await,
        "with this `Kind`",
    );
    has(
        guest.fails(&format!("GET {url}")).await,
        "granted only for a JSON object",
    );
    assert_eq!(server.connections(), 0);

    let kept = format!("{url}/redirect/307//next");
    has(guest.sees(&post(&kept, queue.clone())).await, "POST /next");
    // A 303 turns the request into a GET, which has no body to match.
    let dropped = format!("{url}/redirect/303//next");
    has(
        guest.fails(&post(&dropped, queue)).await,
        "may not follow a redirect",
    );
    assert_eq!(server.requests().len(), 3);
}

#[tokio::test]
async fn a_stack_may_narrow_the_conditions_of_a_policy_but_not_widen_them() {
    let server = Listener::plain();
    let rule = |json: Json| json!({ "method": "POST", "json": json });
    let ceiling = json!({
        "http": [entry(&server, "Kind", "queue*")],
        "httpRead": [rule(json!({ "Verb": "Get*" }))],
    });
    let narrower = json!({
        "http": [{ "url": server.url, "json": { "Kind": "queue-*-a", "Team": "b" } }],
        "httpRead": [rule(json!({ "Verb": "GetOne" }))],
    });
    under_policy(&ceiling, narrower).open().await;
    for wider in [
        json!({ "http": [server.url] }),
        json!({ "http": [entry(&server, "Kind", "*")] }),
        json!({ "http": [entry(&server, "Kind", "queu*")] }),
        json!({ "http": [entry(&server, "Team", "queue")] }),
        json!({ "httpRead": [rule(json!({}))] }),
        json!({ "httpProbe": [rule(json!({ "Verb": "*Get*" }))] }),
    ] {
        has(
            under_policy(&ceiling, wider).refusal().await,
            "does not allow driver `bad` to have",
        );
    }
}

#[tokio::test]
async fn leaving_out_an_entry_of_the_policy_admits_nothing_more() {
    let server = Listener::plain();
    let polls = entry(&server, "Token", "*");
    let ceiling = json!({ "http": [entry(&server, "Kind", "queue"), polls] });
    let rig = under_policy(&ceiling, json!({ "http": [polls] }));
    let guest = rig.open().await;
    has(
        guest
            .sees(&post(&server.url, json!({ "Token": "a" })))
            .await,
        "200",
    );
    let both = post(&server.url, json!({ "Token": "a", "Kind": "role" }));
    has(
        guest.fails(&both).await,
        "the policy's entries under `http` do not admit",
    );
    assert_eq!(server.requests().len(), 1);
}
