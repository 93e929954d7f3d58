//! Deadlines, floods, traps and bad replies.

use std::time::Duration;

use caisson_model::contract::{Call, ErrorKind, Progress, Reply};
use caisson_model::{Segment, Value};
use serde_json::json;

use crate::rig::{Rig, has};

/// The guest is stopped with this message, and the driver still answers afterwards.
async fn check_stopped(rig: Rig, input: &str, message: &str) {
    let guest = rig.open().await;
    let error = guest.fails(input).await;
    has(&error, &format!("driver `bad` {message}"));
    assert_eq!(error.kind, ErrorKind::Crashed);
    assert_eq!(
        guest.0.send(Call::Target).await,
        Ok(Reply::Target("nowhere".into()))
    );
}

fn hurried(guest: &str) -> Rig {
    let mut rig = Rig::new(guest, json!({}));
    rig.setup.limits.call_ms = 500;
    rig
}

#[tokio::test]
async fn an_endless_loop_is_stopped() {
    check_stopped(
        hurried("endless_loop"),
        "",
        "did not answer within its time limit of 500ms",
    )
    .await;
}

#[tokio::test]
async fn an_endless_sleep_is_stopped() {
    check_stopped(
        hurried("endless_sleep"),
        "",
        "did not answer within its time limit of 500ms",
    )
    .await;
}

#[tokio::test]
async fn a_looping_call_shares_its_thread_and_can_be_dropped() {
    let guest = Rig::new("endless_loop", json!({})).open().await;
    let other = async {
        tokio::time::sleep(Duration::from_millis(30)).await;
        guest.0.send(Call::Target).await
    };
    tokio::select! {
        error = guest.fails("") => panic!("{error}"),
        reply = other => assert!(reply.is_ok()),
    }
    assert!(guest.0.send(Call::Target).await.is_ok());
}

#[tokio::test]
async fn a_memory_flood_is_stopped() {
    let mut rig = Rig::new("memory_flood", json!({}));
    rig.setup.limits.memory_bytes = 32 << 20;
    check_stopped(rig, "", "passed its memory limit of 32 MiB").await;
}

#[tokio::test]
async fn a_stack_flood_is_stopped() {
    check_stopped(
        Rig::new("stack_flood", json!({})),
        "",
        "overflowed its stack",
    )
    .await;
}

#[tokio::test]
async fn a_log_flood_is_stopped() {
    for channel in ["log", "stdout"] {
        check_stopped(
            Rig::new("log_flood", json!({})),
            channel,
            "logged more than 1 MiB in one call",
        )
        .await;
    }
}

#[tokio::test]
async fn a_flood_of_open_files_is_stopped() {
    let rig = Rig::new("handle_flood", json!({ "read": ["in"] }));
    rig.write("in/file", "");
    check_stopped(rig, "in/file", "held more than 512 files").await;
}

#[tokio::test]
async fn an_oversized_reply_is_refused() {
    check_stopped(
        Rig::new("oversized_reply", json!({})),
        "",
        "sent the host more than the limit of 64 MiB",
    )
    .await;
}

#[tokio::test]
async fn an_instance_is_reused_until_it_traps() {
    let guest = Rig::new("trap", json!({})).open().await;
    assert_eq!([guest.sees("").await, guest.sees("").await], ["1", "2"]);
    has(
        guest.fails("the job").await,
        "driver `bad` crashed: gave up on the job (at ",
    );
    assert_eq!(guest.sees("").await, "1");
}

#[tokio::test]
async fn secrets_are_kept_out_of_messages_and_the_log() {
    let rig = Rig::new("trap", json!({}));
    let mut config = Value::from(json!({ "input": "hunter\"2" }));
    config.mark_secret_at(&[Segment::Key("input".into())]);
    has(
        rig.open().await.call(config).await.unwrap_err(),
        "gave up on (secret)",
    );
    has(&rig.log()[0].message, "gave up on (secret)");
}

#[tokio::test]
async fn a_malformed_reply_is_an_error_but_a_created_object_is_kept() {
    let guest = Rig::new("malformed_reply", json!({})).open().await;
    for input in ["{not json".to_owned(), String::new(), "[".repeat(100_000)] {
        for during in ["diff", "read"] {
            let error = guest
                .call(json!({ "input": input, "during": during }))
                .await
                .unwrap_err();
            has(
                &error,
                "driver `bad` gave an unreadable reply: `outputs` is not JSON",
            );
            assert_eq!(error.kind, ErrorKind::Crashed);
        }
        let reply = guest.call(json!({ "input": input })).await.unwrap();
        let Reply::Progress(Progress::Finished {
            object: Some(object),
            flaw: Some(flaw),
            ..
        }) = reply
        else {
            panic!("{reply:?}")
        };
        assert_eq!((object.id.as_str(), object.outputs), ("token", Value::Null));
        has(flaw, "driver `bad` gave an unreadable reply");
    }
}

#[tokio::test]
async fn the_environment_is_empty() {
    assert!(std::env::var("PATH").is_ok());
    let error = Rig::new("read_environment", json!({}))
        .open()
        .await
        .fails("PATH")
        .await;
    has(
        error,
        "not found (driver `bad` may not read environment variables",
    );
}

#[tokio::test]
async fn terminal_escapes_are_spelled_out() {
    let rig = Rig::new("terminal_escapes", json!({}));
    let error = rig.open().await.fails("").await;
    let shown: Vec<_> = rig
        .log()
        .into_iter()
        .map(|line| line.message)
        .chain([error.message])
        .collect();
    assert_eq!(
        shown,
        [r"\u{1b}[2J\u{1b}]0;owned\u{7}\rall is well\u{9b}1m\u{202e}"; 3]
    );
}

#[tokio::test]
async fn a_missing_ability_is_named() {
    let guest = Rig::new("trap", json!({})).open().await;
    has(
        guest
            .0
            .send(Call::Finalize { notes: Vec::new() })
            .await
            .unwrap_err(),
        "driver `bad` does not export `finalizer`",
    );
}
