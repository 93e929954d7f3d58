//! A lease that has to be renewed, and what becomes of a writer that fails to.

use std::collections::HashSet;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use caisson_model::Value;
use caisson_state::{Error, Lease, Outcome, Store};

use super::relay::{Relay, Request, error_reply, with_header};
use super::site::{Site, Worker, commit, holds, intent, put, record};
use super::write_until_compacted;

const PATIENCE: Duration = Duration::from_secs(120);

pub(super) fn signal(name: &str, pid: u32) {
    let script = format!("kill -{name} {pid}");
    let status = Command::new("sh").args(["-c", &script]).status();
    assert!(status.unwrap().success());
}

pub(super) fn wait_until(mut is_done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_done() {
        assert!(started.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(100));
    }
}

/// By the time that this relay gives, every lease has expired.
pub(super) fn relay_from_the_future() -> Relay {
    let date = Some("Fri, 01 Jan 2100 00:00:00 GMT");
    Relay::start(move |request| with_header(request.forward(), "date", date))
}

fn acquire_once_expired(store: &Store) -> Lease {
    let mut lease = None;
    wait_until(|| match store.acquire("apply") {
        Err(Error::Held { .. }) => false,
        other => lease.replace(other.unwrap().0).is_none(),
    });
    lease.unwrap()
}

#[test]
fn a_stopped_process_whose_lease_expired_cannot_write() {
    if let Some((site, _)) = Site::of_worker() {
        let (mut lease, _) = site.store_and("&lease=5s").acquire("apply").unwrap();
        let check = lease.checker();
        Worker::say_ready();
        wait_until(|| site.root.join("go").exists());
        assert!(matches!(check(), Err(Error::LeaseLost(_))));
        let written = lease.write(&[put("a", "stale")]);
        return assert!(matches!(written, Err(Error::LeaseLost(_))));
    }
    let site = Site::new();
    commit(&site.store(), &[put("a", "1")]);
    let mut paused = site.spawn(0);
    paused.wait_until_ready();
    signal("STOP", paused.0.id());

    let mut successor = acquire_once_expired(&site.store());
    write_until_compacted(&mut successor);
    successor.finish(Outcome::Succeeded, "done").unwrap();
    let before = site.bucket().all_bytes();

    fs::write(site.root.join("go"), "").unwrap();
    signal("CONT", paused.0.id());
    paused.succeeds();
    assert!(site.bucket().all_bytes() == before);
}

#[test]
fn a_writer_that_was_replaced_cannot_write_whatever_its_own_clock_says() {
    // The stale writer's commit goes into its head, or else into a segment that it uploads first.
    for length in [1, 300_000] {
        let site = Site::new();
        let (mut stale, _) = site.store_and("&lease=24h").acquire("apply").unwrap();
        stale.write(&[put("a", "1")]).unwrap();
        let old_segments = site.bucket().segments();

        let future = site.store_through(&relay_from_the_future(), "");
        write_until_compacted(&mut future.acquire("apply").unwrap().0);
        assert!(!site.bucket().segments().contains(&old_segments[0]));
        let before = site.store().read_state().unwrap();

        let error = stale.write(&[put("a", &"2".repeat(length))]).unwrap_err();
        assert!(error.to_string().contains("another run has"), "{error}");
        assert!(stale.finish(Outcome::Succeeded, "done").is_err());
        assert_eq!(site.store().read_state().unwrap(), before);
    }
}

#[test]
fn a_write_that_arrives_after_a_takeover_changes_nothing() {
    let site = Arc::new(Site::new());
    commit(&site.store(), &[put("a", "1")]);
    let other = site.clone();
    let relay = Relay::start(move |request| {
        if holds(&request.body, "record:late") {
            let future = other.store_through(&relay_from_the_future(), "");
            commit(&future, &[put("b", "2")]);
        }
        request.forward()
    });
    let store = site.store_through(&relay, "&lease=24h&timeout=2m");
    let (mut stale, _) = store.acquire("apply").unwrap();
    let error = stale.write(&[put("late", "x")]).unwrap_err();
    assert!(matches!(error, Error::LeaseLost(_)), "{error}");
    let state = site.store().read_state().unwrap();
    assert_eq!((state.serial, state.records.len()), (2, 2));
    assert!(!holds(&site.bucket().all_bytes(), "record:late"));
}

#[test]
fn an_idle_lease_is_renewed_and_others_are_told_when_it_would_expire() {
    let site = Site::new();
    let (renewed, renewals) = mpsc::channel();
    let relay = Relay::start(move |request| {
        let answer = request.forward();
        if request.writes_head() {
            let _ = renewed.send(request.body.clone());
        }
        answer
    });
    let store = site.store_through(&relay, "&lease=12s");
    let (mut lease, _) = store.acquire("apply").unwrap();
    // The first write is the claim. Five renewals take longer than the lease lasts.
    let mut heads = HashSet::new();
    for _ in 0..6 {
        heads.insert(renewals.recv_timeout(PATIENCE).unwrap());
    }
    // A renewal that kept the entity tag would not stop a takeover that was already on its way.
    assert!(heads.len() > 1);
    let error = site.store().acquire("destroy").unwrap_err();
    let Error::Held {
        holder: Some(holder),
        ..
    } = &error
    else {
        panic!("{error}");
    };
    let seconds = holder.expires_in.unwrap().as_secs();
    assert!((1..=13).contains(&seconds), "{seconds}");
    let advice = format!("if it was killed, its lease can be taken over in {seconds} s");
    assert!(error.to_string().contains(&advice), "{error}");
    lease.write(&[put("a", "1")]).unwrap();
}

#[tokio::test]
async fn a_lease_that_cannot_be_renewed_is_reported_lost_with_the_reason() {
    let mut losses = Vec::new();
    for (status, code) in [(503, "SlowDown"), (403, "AccessDenied")] {
        let is_down = Arc::new(AtomicBool::new(false));
        let switch = is_down.clone();
        let relay = Relay::start(move |request| match is_down.load(Ordering::SeqCst) {
            true => error_reply(status, code),
            false => request.forward(),
        });
        let store = Site::new().store_through(&relay, "&lease=10s");
        losses.push((store.acquire("apply").unwrap().0, code));
        switch.store(true, Ordering::SeqCst);
    }
    for (mut lease, code) in losses {
        let error = tokio::time::timeout(PATIENCE, lease.lost()).await.unwrap();
        // On a slow machine the expiry can come before the last try.
        let reason = error.to_string();
        assert!(
            reason.contains(code) || reason.contains("expired"),
            "{reason}"
        );
        let written = lease.write(&[put("a", "1")]);
        assert!(matches!(written, Err(Error::LeaseLost(_))));
    }
}

#[test]
fn the_calls_of_a_run_that_was_replaced_are_waited_out() {
    let site = Site::new();
    let (mut stale, _) = site.store().acquire("apply").unwrap();
    let unfinished = intent("t", record("a", Value::Null), u64::MAX);
    stale.write(&[unfinished]).unwrap();
    let future = site.store_through(&relay_from_the_future(), "");
    assert!(future.acquire("apply").unwrap().0.unsettled_for() > PATIENCE);
}

#[test]
fn a_release_whose_reply_is_lost_is_recognised_after_the_next_run_has_started() {
    let site = Arc::new(Site::new());
    let (other, is_done) = (site.clone(), AtomicBool::new(false));
    let relay = Relay::start(move |request: &Request| {
        let answer = request.forward();
        if holds(&request.body, "the end") && !is_done.swap(true, Ordering::SeqCst) {
            commit(&other.store(), &[put("a", "1")]);
            return Vec::new();
        }
        answer
    });
    let (lease, _) = site.store_through(&relay, "").acquire("apply").unwrap();
    lease.finish(Outcome::Succeeded, "the end").unwrap();
    assert_eq!(site.store().history(10).unwrap().len(), 2);
}
