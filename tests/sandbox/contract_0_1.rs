//! A driver of contract 0.1, through the adapter.

use caisson_model::contract::{Call, ErrorKind, IdScope, Outcome, Prior, Progress, Reply};
use caisson_sandbox::LogLevel;
use caisson_tests::listener::{Listener, header};
use serde_json::json;

use crate::rig::{Rig, has};

#[tokio::test]
async fn it_is_described_with_the_least_assumed_of_its_server() {
    let rig = Rig::new("compatibility_0_1_0", json!({}));
    let code = rig.sandbox().load_driver(&rig.setup.source).await.unwrap();
    assert_eq!(code.contract_version(), "0.1");
    let abilities = code.described().abilities;
    assert!(abilities.replace && abilities.retention && !abilities.catalog);
    let echo = code.described().description.type_named("echo").unwrap();
    assert_eq!(
        (echo.repeatable_create, echo.read_lag_ms, &echo.id_scope),
        (false, None, &IdScope::Unstated)
    );
}

#[tokio::test]
async fn its_replies_and_errors_arrive() {
    let rig = Rig::new("compatibility_0_1_0", json!({}));
    let guest = rig.open().await;
    let created = guest.call(json!({ "text": "a" })).await.unwrap();
    let Reply::Progress(Progress::Finished {
        object: Some(object),
        ..
    }) = created
    else {
        panic!("{created:?}")
    };
    assert_eq!(object.id.as_str(), "created");

    let update = Call::Update {
        type_name: "echo".into(),
        config: object.config.clone(),
        prior: Prior::new(object.clone(), object.config),
        token: "token".into(),
    };
    let error = guest.0.send(update).await.unwrap_err();
    assert_eq!(
        (error.kind, error.outcome),
        (ErrorKind::Invalid, Outcome::Unchanged)
    );
    let error = guest
        .0
        .send(Call::ListTypes { page: None })
        .await
        .unwrap_err();
    has(error, "does not export `catalog`");
}

#[tokio::test]
async fn it_may_still_get_keys_from_sts_and_the_user_is_warned_once() {
    let server = Listener::plain();
    let entry = json!({ "aws": {
        "region": "eu-west-1",
        "endpoint": server.url,
        "accessKeyId": "OWNID",
        "secretAccessKey": "secret",
    } });
    let rig = Rig::new("compatibility_0_1_0", json!({ "http": [server.url] })).credential(entry);
    let guest = rig.open().await;
    for _ in 0..2 {
        guest.call(json!({ "text": "a" })).await.unwrap();
    }
    let requests = server.requests();
    assert_eq!(requests.len(), 2);
    has(&requests[0], "Action=GetSessionToken");
    has(header(&requests[0], "authorization").unwrap(), "OWNID/");
    let mut warnings = rig.log();
    warnings.retain(|line| line.level == LogLevel::Warn);
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    has(&warnings[0].message, "may give it AWS keys");

    // The grants hold as ever.
    let rig = rig.reading();
    rig.open().await.call(json!({ "text": "a" })).await.ok();
    assert_eq!(server.requests().len(), 2);
}
