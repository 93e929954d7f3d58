//! Batches that go wrong. `catalog.rs` has those that go right.

use caisson_model::contract::{Call, Comparison, ErrorKind, Reply, Selector};
use caisson_model::{Segment, Value};
use caisson_sandbox::LogLevel;
use caisson_tests::listener::Listener;
use serde_json::{Value as Json, json};

use crate::rig::{Rig, has};

fn diffs(configs: &[Json]) -> Call {
    let comparison = |config: &Json| Comparison::new(None, config.clone().into());
    Call::DiffMany {
        type_name: "thing".into(),
        comparisons: configs.iter().map(comparison).collect(),
    }
}

fn reads(configs: impl IntoIterator<Item = impl Into<Value>>) -> Call {
    let search = |config| Selector::ByConfig {
        config,
        token: None,
    };
    Call::ReadMany {
        type_name: "thing".into(),
        selectors: configs.into_iter().map(Into::into).map(search).collect(),
    }
}

#[tokio::test]
async fn too_few_results_are_an_unreadable_reply() {
    let rig = Rig::new("wrong_batch", json!({}));
    let call = diffs(&[json!({}), json!({ "input": "left out" })]);
    let error = rig.open().await.0.send(call).await.unwrap_err();
    assert_eq!(error.kind, ErrorKind::Crashed);
    has(error, "unreadable reply: a batch of 2 got 1 results");
}

#[tokio::test]
async fn a_denial_fails_a_batch_of_reads_even_if_it_is_ignored() {
    let (rig, server) = (Rig::new("wrong_batch", json!({})), Listener::plain());
    let denied = json!({ "during": "read", "input": server.url, "ignore": "yes" });
    let error = rig
        .open()
        .await
        .0
        .send(reads([json!({}), denied]))
        .await
        .unwrap_err();
    assert_eq!(error.kind, ErrorKind::Forbidden);
    has(error, "add `http: [");
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_denial_only_warns_if_every_diff_is_answered() {
    let (rig, server) = (Rig::new("wrong_batch", json!({})), Listener::plain());
    let guest = rig.open().await;
    let mut denied = json!({ "during": "diff", "input": server.url });
    let error = guest
        .0
        .send(diffs(&[json!({}), denied.clone()]))
        .await
        .unwrap_err();
    assert_eq!(error.kind, ErrorKind::Forbidden);

    denied["ignore"] = "yes".into();
    let reply = guest.0.send(diffs(&[json!({}), denied])).await.unwrap();
    assert!(matches!(reply, Reply::DiffMany(results) if matches!(results[..], [Ok(_), Ok(_)])));
    let warnings = rig
        .log()
        .into_iter()
        .filter(|line| line.level == LogLevel::Warn);
    assert_eq!(warnings.count(), 1);
}

#[tokio::test]
async fn one_item_fails_by_itself_and_its_message_has_no_secret() {
    let server = Listener::plain();
    let rig = Rig::new("wrong_batch", json!({ "http": [server.url] }));
    let cut = format!("{}/cut", server.url);
    let mut failing = Value::from(json!({ "during": "read", "input": cut, "key": server.url }));
    failing.mark_secret_at(&[Segment::Key("key".into())]);
    let reply = rig
        .open()
        .await
        .0
        .send(reads([Value::empty_map(), failing]))
        .await;
    let Ok(Reply::ReadMany(results)) = reply else {
        panic!("{reply:?}")
    };
    assert_eq!(results[0], Ok(None));
    has(
        results[1].as_ref().unwrap_err(),
        "the connection to (secret) was cut",
    );
}
