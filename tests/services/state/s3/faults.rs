//! Servers that ignore conditions, lose replies, lag or refuse.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use caisson_state::{Error, Outcome};

use super::relay::{Relay, Request, error_reply, reply, status_of, with_header};
use super::site::{Site, commit, holds, put};
use super::write_until_compacted;

/// Returns a function that says yes only the first time.
fn once() -> impl Fn() -> bool + Send + Sync {
    let is_used = AtomicBool::new(false);
    move || !is_used.swap(true, Ordering::SeqCst)
}

/// Makes three commits and a compaction, and checks that each counted once.
fn check_a_run_through(relay: &Relay) {
    let site = Site::new();
    let store = site.store_through(relay, "");
    let (mut lease, _) = store.acquire("apply").unwrap();
    lease.write(&[put("a", "1")]).unwrap();
    lease.write(&[put("b", &"2".repeat(300_000))]).unwrap();
    lease.write(&[put("c", "3")]).unwrap();
    lease.finish(Outcome::Succeeded, "done").unwrap();

    let state = store.read_state().unwrap();
    assert_eq!((state.serial, state.records.len()), (3, 3));
    let runs = site.store().history(10).unwrap();
    assert!(runs.len() == 1 && runs[0].ending.is_some(), "{runs:?}");
    assert!(site.bucket().head()["lease"].is_null());
    assert_eq!(site.bucket().segments().len(), 1);
}

#[test]
fn a_server_that_ignores_a_condition_is_refused_before_any_state_is_written() {
    for (header, name) in [("if-none-match", "If-None-Match"), ("if-match", "If-Match")] {
        let relay = Relay::start(move |request| {
            let answer = request.forward();
            if status_of(&answer) == 412 && request.header(header).is_some() {
                return reply(200, "etag: \"1\"\r\n", "");
            }
            answer
        });
        let site = Site::new();
        // The second time, the stack has state and the object for the check is there already.
        for serial in 0..2 {
            let store = site.store_through(&relay, "");
            let error = store.acquire("apply").unwrap_err().to_string();
            let finding = format!("does not honour conditional writes (it ignores `{name}`)");
            assert!(error.contains(&finding), "{error}");
            assert!(!relay.take_requests().iter().any(Request::writes_head));
            assert_eq!(store.read_state().unwrap().serial, serial);
            commit(&site.store(), &[put("a", "1")]);
        }
    }
}

#[test]
fn a_commit_that_is_throttled_with_a_400_is_tried_again() {
    for code in ["ThrottlingException", "KMS.ThrottlingException"] {
        let writes = AtomicUsize::new(0);
        check_a_run_through(&Relay::start(move |request| {
            if request.writes_head() && writes.fetch_add(1, Ordering::SeqCst) % 2 == 1 {
                return error_reply(400, code);
            }
            request.forward()
        }));
    }
}

#[test]
fn a_server_that_rejects_conditions_is_refused() {
    for (status, code, complaint) in [
        (501, "NotImplemented", "does not honour conditional writes"),
        (412, "PreconditionFailed", "although its condition holds"),
    ] {
        let site = Site::new();
        commit(&site.store(), &[put("a", "1")]);
        let relay = Relay::start(move |request| match request.header("if-match") {
            Some(_) => error_reply(status, code),
            None => request.forward(),
        });
        let error = site.store_through(&relay, "").acquire("apply").unwrap_err();
        assert!(error.to_string().contains(complaint), "{error}");
    }
}

#[test]
fn a_run_whose_every_other_reply_is_lost_does_everything_once() {
    let count = AtomicUsize::new(0);
    check_a_run_through(&Relay::start(move |request| {
        let answer = request.forward();
        if count.fetch_add(1, Ordering::SeqCst).is_multiple_of(2) {
            return Vec::new();
        }
        answer
    }));
}

#[test]
fn a_write_that_lands_after_it_was_given_up_on_counts_once() {
    // Each write of the head first fails. It lands just before its retry, or after it.
    for lands_first in [true, false] {
        let late = Mutex::new(None::<Request>);
        check_a_run_through(&Relay::start(move |request| {
            if !request.writes_head() {
                return request.forward();
            }
            let mut late = late.lock().unwrap();
            let Some(earlier) = late.take() else {
                *late = Some(request.clone());
                return error_reply(504, "GatewayTimeout");
            };
            if lands_first {
                assert_eq!(status_of(&earlier.forward()), 200);
                return request.forward();
            }
            let answer = request.forward();
            assert_eq!(status_of(&earlier.forward()), 412);
            answer
        }));
    }
}

#[test]
fn throttling_conflicts_and_cut_replies_are_tried_again() {
    let count = AtomicUsize::new(0);
    check_a_run_through(&Relay::start(move |request| {
        match count.fetch_add(1, Ordering::SeqCst) % 8 {
            0 => error_reply(503, "SlowDown"),
            2 => error_reply(409, "ConditionalRequestConflict"),
            4 => reply(502, "", "<html>Bad gateway</html>"),
            6 => {
                let mut answer = request.forward();
                answer.pop();
                answer
            }
            _ => request.forward(),
        }
    }));
}

#[test]
fn a_request_that_gets_no_answer_is_sent_again() {
    let site = Site::new();
    commit(&site.store(), &[put("a", "1")]);
    let is_first = once();
    let relay = Relay::start(move |request| {
        if is_first() {
            loop {
                std::thread::park();
            }
        }
        request.forward()
    });
    let state = site.store_through(&relay, "&timeout=3s").read_state();
    assert_eq!(state.unwrap().serial, 1);
}

#[test]
fn a_refused_commit_keeps_the_lease_and_leaves_no_trace() {
    let site = Site::new();
    let relay = Relay::start(|request| match holds(&request.body, "record:b") {
        true => error_reply(403, "AccessDenied"),
        false => request.forward(),
    });
    let (mut lease, _) = site.store_through(&relay, "").acquire("apply").unwrap();
    // The first commit of a stack is refused its segment, and a later one its head.
    for name in ["c", "d"] {
        let error = lease.write(&[put("a", "1"), put("b", "2")]).unwrap_err();
        assert!(matches!(error, Error::Unavailable { .. }), "{error}");
        assert!(error.to_string().contains("needs s3:PutObject"), "{error}");
        lease.write(&[put(name, "3")]).unwrap();
    }
    let state = site.store().read_state().unwrap();
    assert_eq!((state.serial, state.records.len()), (2, 2));
}

#[test]
fn a_read_that_fails_is_never_an_empty_state() {
    let wrong_region = "<Error><Code>AuthorizationHeaderMalformed</Code>\
                        <Region>eu-north-1</Region></Error>";
    let site = Site::new();
    for (answer, complaint) in [
        (error_reply(403, "AccessDenied"), "needs s3:ListBucket"),
        (error_reply(403, "InvalidAccessKeyId"), "InvalidAccessKeyId"),
        (error_reply(404, "NoSuchKey"), "404 NoSuchKey"),
        (reply(404, "", "Not found"), "Check `region` and `endpoint`"),
        (reply(200, "etag: \"1\"\r\n", "<html/>"), "is not a head"),
        (reply(400, "", wrong_region), "put `region=eu-north-1`"),
        (
            reply(301, "x-amz-bucket-region: eu-west-3\r\n", ""),
            "put `region=eu-west-3`",
        ),
    ] {
        let relay = Relay::start(move |_| answer.clone());
        let store = site.store_through(&relay, "");
        for error in [
            store.read_state().unwrap_err(),
            store.history(1).unwrap_err(),
            store.acquire("apply").unwrap_err(),
        ] {
            assert!(error.to_string().contains(complaint), "{error}");
        }
    }

    site.bucket().delete("");
    let error = site.store().read_state().unwrap_err().to_string();
    assert!(error.contains("NoSuchBucket"), "{error}");
}

#[test]
fn a_server_that_stays_down_is_given_up_on() {
    let relay = Relay::start(|_| error_reply(503, "SlowDown"));
    let error = Site::new().store_through(&relay, "").read_state();
    let error = error.unwrap_err().to_string();
    assert!(error.contains("503 SlowDown"), "{error}");
    assert!((2..=7).contains(&relay.take_requests().len()));
}

#[test]
fn a_denial_of_an_absent_object_is_settled_by_a_listing() {
    // This is how AWS answers a login that may not list the whole bucket.
    check_a_run_through(&Relay::start(|request| {
        let answer = request.forward();
        match status_of(&answer) {
            404 => error_reply(403, "AccessDenied"),
            _ => answer,
        }
    }));
}

#[test]
fn a_reader_whose_segments_are_compacted_away_reads_the_later_state() {
    let site = Arc::new(Site::new());
    commit(&site.store(), &[put("a", "1")]);
    let (writer, is_first) = (site.clone(), once());
    let relay = Relay::start(move |request| {
        if request.path().contains("/log/") && is_first() {
            write_until_compacted(&mut writer.store().acquire("apply").unwrap().0);
            assert_eq!(status_of(&request.forward()), 404);
        }
        request.forward()
    });
    let state = site.store_through(&relay, "").read_state().unwrap();
    assert_eq!(state, site.store().read_state().unwrap());
    assert_eq!((state.serial, state.records.len()), (4, 2));
}

#[test]
fn a_server_that_gives_no_time_lets_no_lease_be_taken_over() {
    let site = Site::new();
    let _held = site.store().acquire("apply").unwrap();
    let relay = Relay::start(|request| with_header(request.forward(), "date", None));
    let error = site.store_through(&relay, "").acquire("apply").unwrap_err();
    assert!(error.to_string().contains("lacks `Date`"), "{error}");
}

#[test]
fn a_commit_is_one_request_and_reading_sends_only_gets() {
    let (site, relay) = (Site::new(), Relay::start(Request::forward));
    // With a long lease, no renewal comes between the commits on a slow machine.
    let store = site.store_through(&relay, "&lease=24h");
    commit(&store, &[put("a", "1")]);
    let (mut lease, _) = store.acquire("apply").unwrap();
    relay.take_requests();
    for number in 0..100 {
        lease.write(&[put(&format!("r{number}"), "x")]).unwrap();
    }
    let count = relay.take_requests().len();
    assert!((100..=105).contains(&count), "{count}");

    assert_eq!(store.read_state().unwrap().records.len(), 101);
    let requests = relay.take_requests();
    assert!(requests.len() <= 4 && requests.iter().all(|each| each.method() == "GET"));
}

#[test]
fn the_urls_settings_reach_the_server() {
    // This MinIO has no key service, so the relay answers in its place.
    let relay = Relay::start(|request| match request.method() {
        "PUT" => error_reply(400, "KMS.NotFoundException"),
        _ => request.forward(),
    });
    let settings = "&region=eu-west-1&kmsKeyId=alias/state&bucketOwner=111122223333";
    let error = Site::new().store_through(&relay, settings).acquire("apply");
    assert!(error.unwrap_err().to_string().contains("KMS.NotFound"));

    let requests = relay.take_requests();
    for request in &requests {
        let owner = request.header("x-amz-expected-bucket-owner");
        assert_eq!(owner, Some("111122223333"));
        let signature = request.header("authorization").unwrap();
        assert!(signature.contains("/eu-west-1/s3/"));
    }
    let write = requests.last().unwrap();
    let encryption = "x-amz-server-side-encryption";
    assert_eq!(write.header(encryption), Some("aws:kms"));
    let key = write.header(&format!("{encryption}-aws-kms-key-id"));
    assert_eq!(key, Some("alias/state"));
}
