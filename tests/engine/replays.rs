//! A server that makes its own ids, cannot be searched, and replays tokens for a while. All time
//! here is the model's.

use caisson_engine::{ApplyOptions, Error, PlanOptions, Verdict};
use caisson_model::contract::ErrorKind;
use caisson_model::records::Change;
use expect_test::expect;

use crate::cloud::tokens::{Course, STATUS_LIFETIME_MS, TOKEN_LIFETIME_MS};
use crate::world::{Fault, REMOTE, World, addresses, outcomes, summary};

/// With no name, nothing can find this object.
const NAMELESS: &str = "a: { type: cloud.minted, config: { note: a, size: 1 } }";
const NAMED: &str = "a: { type: cloud.minted, config: { name: a } }";
const CHILD: &str = "b: { type: cloud.thing, config: { name: b, parent: '${a.id}' } }";
const HOUR_MS: u64 = 3_600_000;

fn remote(resources: &str) -> World {
    World::new(&format!("{REMOTE}\n{resources}"))
}

fn declare<'w>(world: &'w mut World, resources: &str) -> &'w mut World {
    world.declare(&format!("{REMOTE}\n{resources}"))
}

/// Kills an apply at the request with this label, once that has taken effect.
#[track_caller]
fn kill_at(world: &mut World, label: &str) {
    world.fault(label, Fault::Crashes);
    assert!(world.try_apply(ApplyOptions::default()).is_none());
    world.cloud.log.clear();
    world.trace.clear();
}

/// The server has made the object, and the run died before it heard of that.
fn after_lost_create(resources: &str) -> World {
    let mut world = remote(resources);
    kill_at(&mut world, "create a");
    world
}

fn destroying() -> PlanOptions {
    PlanOptions {
        destroy: true,
        ..PlanOptions::default()
    }
}

fn times(world: &World, label: &str) -> usize {
    world.trace.iter().filter(|each| *each == label).count()
}

fn forget_unfinished(world: &mut World) {
    for token in world.state.intents.clone().into_keys() {
        world.state.apply(Change::CloseIntent(token));
    }
}

#[test]
fn a_lost_create_is_shown_and_then_replayed_with_no_wait() {
    let mut world = after_lost_create(&format!("{NAMELESS}\n{CHILD}"));
    expect![[r#"
        create a: an interrupted create is sent again as it was; its token keeps the server from making a second object
        deferred a: an interrupted create is sent again first; the apply then plans again
        deferred b: it depends on `a`, which is deferred
    "#]].assert_eq(&summary(&world.plan()));
    world.approves = false;
    assert!(matches!(world.apply().fatal, Some(Error::Declined)));
    assert_eq!(times(&world, "create a"), 0);

    world.approves = true;
    let start_ms = world.now_ms;
    assert_eq!(world.converge(), ["create b"]);
    assert!(world.now_ms - start_ms < 1000);
    assert_eq!(world.cloud.things.len(), 2);
}

#[test]
fn a_create_that_never_left_is_made_by_its_replay() {
    let mut world = remote(NAMELESS);
    kill_at(&mut world, "intent a");
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn the_recorded_config_is_replayed_whatever_the_files_say_now() {
    let parent = "p: { type: cloud.thing, config: { name: p } }";
    let unknown = NAMELESS.replace("size: 1", "link: '${p.id}'");
    let moved = NAMELESS.replacen("a: {", "b: { movedFrom: a,", 1);
    let cases = [
        (NAMELESS.replace("size: 1", "size: 2"), vec!["update a"], 1),
        (
            NAMELESS.replace("size: 1", "flavor: new"),
            vec!["delete a", "create a"],
            1,
        ),
        (
            format!("{parent}\n{unknown}"),
            vec!["create p", "update a"],
            2,
        ),
        (String::new(), vec!["delete a"], 0),
        (moved, vec![], 1),
        (
            NAMELESS.replacen("a:", "b:", 1),
            vec!["create a", "delete a"],
            1,
        ),
    ];
    for (edit, expected, objects) in cases {
        let mut world = after_lost_create(NAMELESS);
        assert_eq!(declare(&mut world, &edit).converge(), expected, "{edit}");
        assert_eq!(world.cloud.things.len(), objects, "{edit}");
        assert_eq!(world.state.records.len(), objects, "{edit}");
    }
}

#[test]
fn a_replay_has_the_drivers_earlier_config_unless_that_held_a_secret() {
    for (earlier, replayed) in [("old", "old"), ("'${sensitive(\"old\")}'", "new")] {
        let mut world = remote(NAMELESS);
        world.edit("allow:", &format!("config: {{ tag: {earlier} }}, allow:"));
        kill_at(&mut world, "create a");
        world.driver_configs.clear();
        let other = "c: { type: cloud.thing, config: { name: c } }";
        declare(&mut world, &format!("{NAMELESS}\n{other}"));
        world
            .edit("allow:", "config: { tag: new }, allow:")
            .converge();
        world.driver_configs.sort();
        let expected = ["new", replayed].map(|tag| format!(r#"{{"tag":"{tag}"}}"#));
        assert_eq!(world.driver_configs, expected);
    }
}

#[test]
fn a_timeout_between_tries_keeps_the_last_error_and_leaves_no_intent() {
    for type_name in ["minted", "thing"] {
        let mut world = remote(&format!(
            "a: {{ type: cloud.{type_name}, timeout: 1s, config: {{ note: a }} }}"
        ));
        for _ in 0..9 {
            world.fault(
                "create a",
                Fault::Fails(ErrorKind::RateLimited, "slow down"),
            );
        }
        assert_eq!(world.apply().errors[0].error, "slow down");
        assert!(world.state.intents.is_empty());
    }
}

#[test]
fn removed_gives_up_on_the_object_without_a_replay() {
    let mut world = after_lost_create(NAMELESS);
    declare(&mut world, "/removed: [a]").apply();
    assert_eq!(times(&world, "create a"), 0);
    assert!(world.state.intents.is_empty() && world.state.records.is_empty());
}

#[test]
fn destroy_replays_before_it_deletes_the_parent() {
    let mut world = after_lost_create(
        "p: { type: cloud.thing, config: { name: p } }\n\
         a: { type: cloud.minted, config: { note: a, parent: '${p.id}' } }",
    );
    expect![[r#"
        create a: an interrupted create is sent again as it was; its token keeps the server from making a second object
        deferred p: it has to follow `a`, and an interrupted create is sent again first; the apply then plans again
        deferred a: an interrupted create is sent again first; the apply then plans again
    "#]].assert_eq(&summary(&world.plan_with(destroying())));
    assert_eq!(
        outcomes(&world.apply_with(destroying())),
        "create a Success\ndelete a Success\ndelete p Success\n"
    );
    assert!(world.cloud.things.is_empty());
}

#[test]
fn a_replayed_object_is_still_protected() {
    let mut world = after_lost_create(&NAMELESS.replace("config:", "protected: true, config:"));
    let report = declare(&mut world, "").apply();
    assert!(matches!(report.fatal, Some(Error::Protected(_))));
    assert_eq!(world.recorded(), ["a"]);
    assert_eq!(world.cloud.things.len(), 1);
}

#[test]
fn a_create_that_was_lost_inside_a_replace_is_replayed() {
    for (keys, expected) in [
        ("", vec![]),
        ("createBeforeDestroy: true,", vec!["delete a"]),
    ] {
        let mut world = remote(&NAMELESS.replace("config:", &format!("{keys} config:")));
        world.converge();
        kill_at(world.edit("size: 1", "flavor: new"), "create a");
        assert_eq!(world.converge(), expected, "{keys}");
        assert_eq!(world.cloud.things.len(), 1);
        assert_eq!(world.recorded(), ["a"]);
    }
}

#[test]
fn selectors_decide_whether_the_replay_runs() {
    let other = "c: { type: cloud.thing, config: { name: c } }";
    let cases = [("a", "", 1), ("b", "", 1), ("c", "", 0), ("", "a", 0)];
    for (target, exclude, replays) in cases {
        let mut world = after_lost_create(NAMELESS);
        declare(&mut world, &format!("{NAMELESS}\n{CHILD}\n{other}"));
        let list = |text: &str| {
            if text.is_empty() {
                Vec::new()
            } else {
                addresses(text)
            }
        };
        let report = world.apply_with(PlanOptions {
            targets: list(target),
            excludes: list(exclude),
            ..PlanOptions::default()
        });
        assert!(report.fatal.is_none() && report.errors.is_empty());
        assert_eq!(times(&world, "create a"), replays, "{target}/{exclude}");
        assert_eq!(world.state.intents.len(), 1 - replays);
    }
}

#[test]
fn a_saved_plan_replays_only_while_the_token_lasts() {
    for (wait_ms, expected) in [
        (0, "create a Success\n"),
        (TOKEN_LIFETIME_MS, "error recover/a\n"),
    ] {
        let mut world = after_lost_create(&format!("{NAMELESS}\n{CHILD}"));
        let options = PlanOptions {
            save: true,
            ..PlanOptions::default()
        };
        let saved = world.try_plan(options.clone()).unwrap().saved;
        world.pass_time(wait_ms);
        let report = world.try_apply(ApplyOptions {
            plan: options,
            saved,
        });
        assert_eq!(outcomes(&report.unwrap()), expected);
        assert_eq!(world.cloud.things.len(), 1);
    }
}

#[test]
fn a_token_that_expires_during_approval_is_not_sent() {
    let mut world = after_lost_create(NAMELESS);
    let wait = Fault::Meanwhile(|world| world.pass_time(TOKEN_LIFETIME_MS));
    expect![[r#"
        create a Error: the create may have taken effect, and its token is too old to send again; the next apply looks for the object
        error create/a
    "#]].assert_eq(&outcomes(&world.fault("approve", wait).apply()));
    assert_eq!(
        (world.cloud.things.len(), world.state.intents.len()),
        (1, 1)
    );
}

#[test]
fn a_reply_that_is_lost_within_a_run_needs_no_wait() {
    let mut world = remote(NAMELESS);
    for _ in 0..4 {
        world.fault("create a", Fault::LosesReply(ErrorKind::Transient));
    }
    let start_ms = world.now_ms;
    assert_eq!(world.converge(), ["create a"]);
    assert!(world.now_ms - start_ms < 10_000);
}

#[test]
fn a_replay_that_is_refused_for_its_own_reasons_proves_nothing() {
    use ErrorKind::{AlreadyExists, Forbidden, Invalid, NotFound, Other, Unauthorized};
    for kind in [
        Unauthorized,
        Forbidden,
        NotFound,
        Other,
        Invalid,
        AlreadyExists,
    ] {
        let mut world = after_lost_create(NAMELESS);
        let report = world.fault("create a", Fault::Fails(kind, "no")).apply();
        assert_eq!(
            report.errors[0].error,
            "no; the create may have taken effect, so the next apply sends it again with the same \
             token; to give up on whatever it made, run `caisson state forget a --unfinished`"
        );
        assert_eq!(world.converge(), [""; 0]);

        let mut world = remote(NAMELESS);
        world.fault("create a", Fault::LosesReply(ErrorKind::Transient));
        world.fault("create a", Fault::Fails(kind, "no")).apply();
        assert_eq!(world.converge(), ["create a"]);
    }
}

#[test]
fn a_create_that_is_refused_at_once_leaves_nothing_to_replay() {
    let mut world = remote(NAMELESS);
    world.fault("create a", Fault::Fails(ErrorKind::Forbidden, "no"));
    assert_eq!(world.apply().errors.len(), 1);
    assert!(world.state.intents.is_empty());
}

#[test]
fn the_lifetime_counts_from_the_first_send_and_leaves_a_margin() {
    let mut world = after_lost_create(NAMELESS);
    world.pass_time(TOKEN_LIFETIME_MS / 2);
    kill_at(&mut world, "create a");
    world.pass_time(TOKEN_LIFETIME_MS * 45 / 100);
    expect![[r#"
        failed a: an interrupted create is in doubt: the server no longer remembers the call, and a search cannot find a `cloud.minted` that has no name. Look for the object yourself. If it exists, add `import: ID` and run `caisson apply`. If there is none, run `caisson state forget a --unfinished`
    "#]].assert_eq(&summary(&world.plan()));
}

#[test]
fn a_token_from_the_far_future_is_not_relied_on() {
    let mut world = remote(NAMELESS);
    world.pass_time(TOKEN_LIFETIME_MS);
    kill_at(&mut world, "create a");
    world.now_ms -= TOKEN_LIFETIME_MS / 2;
    assert_eq!(world.plan().failed.len(), 1);
}

#[test]
fn only_an_import_that_exists_or_forgetting_ends_the_doubt() {
    let mut world = after_lost_create(NAMELESS);
    world.pass_time(TOKEN_LIFETIME_MS);
    for keys in ["", "adopt: true,", "import: i-99,"] {
        declare(
            &mut world,
            &NAMELESS.replace("config:", &format!("{keys} config:")),
        );
        assert_eq!(outcomes(&world.apply()), "error recover/a\n", "{keys}");
    }
    assert_eq!(
        outcomes(&world.apply_with(destroying())),
        "error recover/a\n"
    );
    assert_eq!(world.state.intents.len(), 1);

    let mut forgetful = world.clone();
    assert_eq!(
        outcomes(&world.edit("i-99", "i-1").apply()),
        "import a Success\n"
    );
    assert_eq!(world.cloud.things.len(), 1);

    forgetful.cloud.things.clear();
    forget_unfinished(&mut forgetful);
    assert_eq!(declare(&mut forgetful, NAMELESS).converge(), ["create a"]);
}

#[test]
fn once_the_token_has_expired_a_name_settles_the_create() {
    for (label, expected) in [("create a", vec![]), ("intent a", vec!["create a"])] {
        let mut world = remote(NAMED);
        kill_at(&mut world, label);
        world.pass_time(TOKEN_LIFETIME_MS);
        assert_eq!(world.converge(), expected, "{label}");
    }
}

#[test]
fn an_operation_that_the_server_has_forgotten_leaves_doubt() {
    for (resource, expected) in [(NAMELESS, "error recover/a\n"), (NAMED, "")] {
        let mut world = remote(resource);
        kill_at(&mut world, "poll");
        world.pass_time(STATUS_LIFETIME_MS);
        assert_eq!(outcomes(&world.apply()), expected);
        assert_eq!(world.cloud.things.len(), 1);
    }
}

#[test]
fn a_poll_that_fails_does_not_end_the_create() {
    for kind in [ErrorKind::Other, ErrorKind::Invalid, ErrorKind::NotFound] {
        let mut world = remote(NAMELESS);
        world.fault("poll", Fault::Fails(kind, "no")).apply();
        world.fault("poll", Fault::Fails(kind, "no")).apply();
        assert_eq!(world.converge(), ["create a"]);
    }
}

#[test]
fn drift_is_not_clean_while_a_create_is_unsettled() {
    let mut world = after_lost_create(NAMELESS);
    declare(&mut world, "");
    for wait_ms in [0, TOKEN_LIFETIME_MS] {
        world.pass_time(wait_ms);
        let machine = caisson_engine::commands::drift(world.context());
        let report = world.run(machine).unwrap().unwrap();
        assert_eq!(report.verdict, Verdict::Incomplete);
    }
}

#[test]
fn drift_says_once_what_a_type_does_not_look_at() {
    let mut world = remote(&format!("{NAMED}\nb: {{ type: cloud.minted }}"));
    world.converge();
    let machine = caisson_engine::commands::drift(world.context());
    let report = world.run(machine).unwrap().unwrap();
    assert_eq!(report.verdict, Verdict::Clean);
    expect![[r#"[{"type":"cloud.minted","reason":"It does not look at the weather."}]"#]]
        .assert_eq(&serde_json::to_string(&report.unchecked).unwrap());
}

#[test]
fn a_throttled_operation_is_sent_again_under_a_new_token() {
    let mut world = remote(NAMELESS);
    let resized = NAMELESS.replace("size: 1", "size: 2");
    for (resources, label) in [
        (NAMELESS, "create a"),
        (&resized, "update a"),
        ("", "delete a"),
    ] {
        declare(&mut world, resources);
        for _ in 0..8 {
            world.fault(label, Fault::Goes(Course::Fails(ErrorKind::RateLimited)));
        }
        let start_ms = world.now_ms;
        assert_eq!(world.converge(), [label]);
        assert!(world.now_ms - start_ms > 30_000, "there was no backoff");
    }
}

#[test]
fn an_update_that_was_throttled_half_way_is_sent_again() {
    let mut world = remote(NAMELESS);
    world.converge();
    let throttled = Fault::Goes(Course::FailsLate(ErrorKind::RateLimited));
    world
        .edit("size: 1", "size: 2")
        .fault("update a", throttled);
    assert_eq!(world.converge(), ["update a", "update a"]);
}

#[test]
fn a_later_run_makes_what_a_throttled_operation_did_not() {
    // The first run dies before or after it has journalled the operation.
    for journalled in [false, true] {
        let mut world = remote(NAMELESS);
        world.fault(
            "create a",
            Fault::Goes(Course::Fails(ErrorKind::RateLimited)),
        );
        if journalled {
            kill_at(&mut world, "poll");
        } else {
            world.fault("intent a", Fault::Meanwhile(|_| {}));
            world.fault(
                "intent a",
                Fault::Fails(ErrorKind::Other, "the disk is full"),
            );
            assert!(world.apply().fatal.is_some());
        }
        assert_eq!(world.clone().converge(), ["create a"]);
        assert_eq!(declare(&mut world, "").converge(), [""; 0]);
    }
}

#[test]
fn a_definite_failure_needs_no_wait() {
    let mut world = remote(NAMELESS);
    world.cloud.lag_ms = 10_000;
    let fail = |world: &mut World, label, course| {
        let start_ms = world.now_ms;
        let report = world.fault(label, Fault::Goes(course)).apply();
        assert!(world.now_ms - start_ms < 1000 && world.state.intents.is_empty());
        outcomes(&report)
    };
    let mut told = fail(&mut world, "create a", Course::Fails(ErrorKind::Other));
    told += &fail(
        &mut world,
        "create a",
        Course::FailsLate(ErrorKind::Transient),
    );
    world.cloud.things.clear();
    world.converge();
    world.edit("size: 1", "size: 2");
    told += &fail(&mut world, "update a", Course::FailsLate(ErrorKind::Other));
    expect![[r#"
        create a Error: the operation failed
        error create/a
        create a Error: the operation failed half way
        error create/a
        update a Error: the operation failed half way
        error update/a
    "#]]
    .assert_eq(&told);
}

#[test]
fn the_object_of_a_failed_create_is_recorded_and_then_replaced() {
    let mut world = remote(NAMELESS);
    world.fault("create a", Fault::Goes(Course::LeavesObject));
    let mut replaying = world.clone();
    assert_eq!(world.apply().errors.len(), 1);
    assert_eq!(world.converge(), ["create a", "delete a", "create a"]);

    replaying.fault("intent a", Fault::Meanwhile(|_| {}));
    replaying.fault(
        "intent a",
        Fault::Fails(ErrorKind::Other, "the disk is full"),
    );
    replaying.apply();
    expect![[r#"
        replace a Success
        warning the interrupted create of `a` failed: the operation failed half way; it left an object behind, which is recorded for the next apply to replace
    "#]].assert_eq(&outcomes(&replaying.apply()));
    assert_eq!(replaying.cloud.log, ["create a", "delete a", "create a"]);
}

#[test]
fn an_operation_of_hours_times_out_with_its_intent_kept() {
    let mut world = remote(NAMELESS);
    world.fault("create a", Fault::Goes(Course::Takes(5 * HOUR_MS)));
    expect![[r#"
        create a Error: timed out (to wait longer, raise the resource's `timeout`) while the operation was in progress; the next apply waits for it
        error create/a
    "#]].assert_eq(&outcomes(&world.apply()));
    expect!["an interrupted create is still in progress (to wait longer, raise the resource's `timeout`); the next apply waits for it again, unless you run `caisson state forget a --unfinished`"].assert_eq(&world.apply().deferred[0].reason);
    world.edit("config:", "timeout: 4h, config:");
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn an_interrupted_update_or_delete_is_waited_for_and_then_taken_back() {
    let resized = NAMELESS.replace("size: 1", "size: 2");
    for (edit, label, undo) in [
        (&*resized, "update a", "update a"),
        ("", "delete a", "create a"),
    ] {
        let mut world = remote(NAMELESS);
        world.converge();
        declare(&mut world, edit).fault(label, Fault::Goes(Course::Takes(HOUR_MS / 2)));
        kill_at(&mut world, "poll");
        let start_ms = world.now_ms;
        assert_eq!(declare(&mut world, NAMELESS).converge(), [undo]);
        assert!(world.now_ms - start_ms > HOUR_MS / 3);
    }
}
