//! A server that finishes calls late, whose reads lag, and that throttles. All time here is the
//! model's.

use caisson_engine::{ApplyOptions, PlanOptions, Verdict};
use caisson_model::contract::ErrorKind;
use expect_test::expect;

use crate::world::{Fault, REMOTE, World, outcomes, summary};

/// Nothing keeps the cloud from making two of these.
const LOOSE: &str = "a: { type: cloud.loose, config: { name: a, size: 1, pin: one } }";
const UNIQUE: &str = "a: { type: cloud.unique, config: { name: a } }";
/// The default limit of a call, and the time that it has to start.
const DEADLINE_MS: u64 = 62_000;

fn remote(resources: &str) -> World {
    World::new(&format!("{REMOTE}\n{resources}"))
}

fn declare<'w>(world: &'w mut World, resources: &str) -> &'w mut World {
    world.declare(&format!("{REMOTE}\n{resources}"))
}

#[track_caller]
fn crash(world: &mut World, label: &str, fault: Fault) {
    assert!(
        world
            .fault(label, fault)
            .try_apply(ApplyOptions::default())
            .is_none()
    );
    world.cloud.log.clear();
    world.trace.clear();
}

/// Applies until all is well, and gives what the cloud did and how long that took.
#[track_caller]
fn converge(world: &mut World) -> (Vec<String>, u64) {
    let start_ms = world.now_ms;
    (world.converge(), world.now_ms - start_ms)
}

fn drift(world: &mut World) -> caisson_engine::DriftReport {
    let machine = caisson_engine::commands::drift(world.context());
    world.run(machine).unwrap().unwrap()
}

#[test]
fn only_a_create_in_flight_and_its_dependents_wait() {
    let mut world = remote(LOOSE);
    crash(&mut world, "create a", Fault::CrashesAndCommitsLate(30_000));
    let child = "b: { type: cloud.thing, config: { name: b, parent: '${a.id}' } }";
    declare(
        &mut world,
        &format!("{LOOSE}\n{child}\nc: {{ type: cloud.thing, config: {{ name: c }} }}"),
    );
    expect![[r#"
        create c
        deferred a: an interrupted create may still take effect; the apply watches for up to 62 s, then plans again
        deferred b: it depends on `a`, which is deferred
        recovery a: an interrupted create has not shown up yet, but the server may still be working on it
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(
        outcomes(&world.apply()),
        "create c Success\ncreate b Success\n"
    );
    assert_eq!(world.cloud.log, ["create c", "create a", "create b"]);
    assert!(world.trace.contains(&"waiting a".to_owned()));
}

#[test]
fn a_create_in_flight_is_waited_for_by_a_delete_a_forget_and_a_rename() {
    let renamed = LOOSE.replacen("a:", "b:", 1);
    let cases = [
        ("", vec!["create a", "delete a"]),
        ("/removed: [a]", vec!["create a"]),
        (&renamed, vec!["create a"]),
    ];
    for (edit, expected) in cases {
        let mut world = remote(LOOSE);
        crash(&mut world, "create a", Fault::CrashesAndCommitsLate(30_000));
        assert_eq!(declare(&mut world, edit).converge(), expected, "{edit}");
    }
}

#[test]
fn destroy_waits_for_a_create_in_flight_before_it_deletes_the_parent() {
    let mut world = remote(
        "p: { type: cloud.thing, config: { name: p } }\n\
         a: { type: cloud.loose, config: { name: a, parent: '${p.id}' } }",
    );
    crash(&mut world, "create a", Fault::CrashesAndCommitsLate(30_000));
    let report = world.apply_with(PlanOptions {
        destroy: true,
        ..PlanOptions::default()
    });
    assert_eq!(outcomes(&report), "delete a Success\ndelete p Success\n");
    assert!(world.cloud.things.is_empty());
}

#[test]
fn a_delete_that_lands_late_leaves_the_record_of_a_successor() {
    let stack = |network: &str, subnet_keys: &str, subnet: &str| {
        format!(
            "n: {{ type: cloud.thing, config: {{ name: {network}, flavor: {network} }} }}\n\
             s: {{ type: cloud.thing, {subnet_keys} \
             config: {{ name: {subnet}, flavor: {subnet}, link: '${{n.id}}' }} }}"
        )
    };
    let mut world = remote(&stack("n1", "", "s1"));
    world.converge();
    declare(&mut world, &stack("n2", "", "s1"));
    crash(
        &mut world,
        "delete n1",
        Fault::CrashesAndCommitsLate(30_000),
    );

    // The subnet now makes the network create first, and fails before the old network is deleted.
    declare(&mut world, &stack("n2", "createBeforeDestroy: true,", "s2"))
        .fault("create s2", Fault::Fails(ErrorKind::Invalid, "no"))
        .apply();
    assert_eq!(world.cloud.log, ["create n2"]);
    world.pass_time(DEADLINE_MS);

    world.converge();
    assert_eq!(world.cloud.names(), ["n2", "s2"]);
    assert_eq!(world.recorded(), ["n", "s"]);
}

#[test]
fn a_gateway_timeout_is_waited_out_within_the_run() {
    let mut world = remote(LOOSE);
    world.cloud.lag_ms = 5000;
    assert_eq!(
        world
            .fault("create a", Fault::CommitsLate(59_000))
            .converge(),
        ["create a"]
    );
}

#[test]
fn a_create_is_sent_again_only_after_the_deadline_and_the_lag() {
    let mut world = remote(LOOSE);
    world.cloud.lag_ms = 5000;
    let (log, took_ms) =
        converge(world.fault("create a", Fault::Fails(ErrorKind::Transient, "500")));
    assert_eq!(log, ["create a"]);
    assert!(took_ms >= DEADLINE_MS + 5000, "{took_ms}");
}

#[test]
fn a_server_that_keeps_failing_is_given_up_on_and_looked_at_again() {
    let mut world = remote(LOOSE);
    world.faults = vec![("create a".into(), Fault::Fails(ErrorKind::Transient, "500")); 3];
    expect![[r#"
        create a Error: 500; the create may still take effect, so the next apply looks again
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.state.intents.len(), 1);
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn a_repeatable_create_is_sent_again_at_once_but_its_delete_waits() {
    let mut world = remote(UNIQUE);
    crash(&mut world, "create a", Fault::CrashesAndCommitsLate(30_000));
    let (log, took_ms) = converge(&mut world);
    assert_eq!((log, took_ms < 1000), (vec!["create a".to_owned()], true));
    assert_eq!(declare(&mut world, "").converge(), ["delete a"]);
    world.pass_time(DEADLINE_MS);
    assert!(
        world.cloud.things.is_empty(),
        "the first create arrived after the delete"
    );
}

#[test]
fn an_object_is_not_let_go_while_its_first_create_could_still_arrive() {
    let mut world = remote(&UNIQUE.replace("config:", "deletionPolicy: retain, config:"));
    crash(&mut world, "create a", Fault::CrashesAndCommitsLate(30_000));
    world.converge();
    declare(&mut world, "").converge();
    assert_eq!(world.cloud.things.len(), 1);
    // Its new owner deletes it.
    world.cloud.things.clear();
    world.pass_time(DEADLINE_MS);
    assert!(
        world.cloud.things.is_empty(),
        "the first create arrived after the forget"
    );
}

#[test]
fn a_repeatable_create_is_waited_for_once_its_config_has_changed() {
    let mut world = remote(UNIQUE);
    crash(&mut world, "create a", Fault::CrashesAndCommitsLate(30_000));
    assert_eq!(
        world.edit("name: a", "name: b").converge(),
        ["create a", "delete a", "create b"]
    );
}

#[test]
fn a_local_driver_needs_no_wait() {
    let mut world = World::new(LOOSE);
    crash(&mut world, "intent a", Fault::Crashes);
    assert!(converge(&mut world).1 < 1000);
}

#[test]
fn drift_finds_the_twin_of_a_create_that_was_given_up_on() {
    let mut world = remote("a: { type: cloud.thing, config: { note: a } }");
    crash(
        &mut world,
        "create a",
        Fault::CrashesAndCommitsLate(10 * DEADLINE_MS),
    );
    world.converge();
    assert_eq!(drift(&mut world).verdict, Verdict::Clean);
    world.pass_time(10 * DEADLINE_MS);
    world.edit("note: a", "note: a, size: 2").converge();
    let report = drift(&mut world);
    assert_eq!(report.verdict, Verdict::Drifted);
    assert_eq!(
        report.changes[0].reason,
        "a create with an unknown outcome made a second object, with id \"i-2\"; delete that one"
    );
    world.cloud.things.remove("i-2");
    assert_eq!(drift(&mut world).verdict, Verdict::Clean);
}

#[test]
fn a_new_object_is_waited_for_even_across_a_kill() {
    let mut world = remote("a: { type: cloud.thing, config: { note: a } }");
    world.cloud.lag_ms = 5000;
    crash(&mut world, "applied a", Fault::Crashes);
    assert_eq!(world.converge(), [""; 0]);
    assert_eq!(world.cloud.things.len(), 1);
}

#[test]
fn an_object_that_never_becomes_readable_fails_and_stays_recorded() {
    let mut world = World::new(&format!(
        "{}\n{LOOSE}",
        REMOTE.replace("allow:", "limits: { readLag: 2s }, allow:")
    ));
    world.cloud.lag_ms = 5000;
    expect![[r#"
        create a Error: the object is made and recorded, but cannot be read: no read finds it. If this server's reads lag by more than 2 s, raise the driver's `limits.readLag`
        error create/a
    "#]].assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.edit("readLag: 2s", "readLag: 0").recorded(), ["a"]);
    world.pass_time(5000);
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn a_replace_is_not_stopped_by_a_stale_read_of_the_old_object() {
    let mut world = remote(UNIQUE);
    world.cloud.lag_ms = 5000;
    world.converge();
    let report = world.edit("name: a", "name: a, flavor: new").apply();
    assert_eq!(
        (outcomes(&report).as_str(), report.not_converged.len()),
        ("replace a Success\n", 0)
    );
}

#[test]
fn a_killed_update_of_a_write_only_field_is_undone_whenever_it_lands() {
    for fault in [Fault::Crashes, Fault::CrashesAndCommitsLate(30_000)] {
        let mut world = remote(LOOSE);
        world.converge();
        crash(world.edit("pin: one", "pin: two"), "update a", fault);
        world.edit("pin: two", "pin: one").converge();
        world.pass_time(DEADLINE_MS);
        assert_eq!(world.cloud.thing("a").text("pin"), Some("one"));
    }
}

#[test]
fn a_killed_update_that_is_still_wanted_is_sent_again_at_once() {
    let mut world = remote(LOOSE);
    world.converge();
    crash(
        world.edit("pin: one", "pin: two"),
        "intent a",
        Fault::Crashes,
    );
    let (log, took_ms) = converge(&mut world);
    assert_eq!((log, took_ms < 1000), (vec!["update a".to_owned()], true));
    assert!(world.state.intents.is_empty());
}

#[test]
fn a_killed_update_that_lands_after_the_plan_is_not_taken_for_a_change_by_hand() {
    let resizing = || {
        let mut world = remote("a: { type: cloud.thing, config: { name: a, size: 1 } }");
        world.converge();
        crash(
            world.edit("size: 1", "size: 2"),
            "update a",
            Fault::CrashesAndCommitsLate(30_000),
        );
        world
    };

    let mut world = resizing();
    world.fault("approve", Fault::Meanwhile(|world| world.pass_time(31_000)));
    assert_eq!(outcomes(&world.apply()), "update a Success\n");
    assert!(!world.trace.contains(&"update a".to_owned()));
    assert!(world.state.intents.is_empty());

    let mut world = resizing();
    world.fault(
        "approve",
        Fault::Meanwhile(|world| world.cloud.set("a", "size", 3)),
    );
    assert!(outcomes(&world.apply()).contains("`size` of the object changed since the plan"));
}

#[test]
fn a_possibly_written_field_stays_in_doubt_until_an_update_succeeds() {
    let mut world = World::applied(LOOSE);
    crash(
        world.edit("pin: one", "pin: two"),
        "update a",
        Fault::Crashes,
    );
    world
        .edit("pin: two", "pin: one")
        .fault("update a", Fault::Fails(ErrorKind::Forbidden, "not today"))
        .apply();
    assert_eq!(drift(&mut world).verdict, Verdict::Drifted);
    assert_eq!(world.converge(), ["update a"]);
    assert_eq!(drift(&mut world).verdict, Verdict::Clean);
}

#[test]
fn a_delete_in_flight_is_waited_for_only_if_the_object_is_wanted_back() {
    for (edit, expected) in [
        (LOOSE, vec!["delete a", "create a"]),
        ("", vec!["delete a"]),
    ] {
        let mut world = remote(LOOSE);
        world.converge();
        crash(
            declare(&mut world, ""),
            "delete a",
            Fault::CrashesAndCommitsLate(30_000),
        );
        let (log, took_ms) = converge(declare(&mut world, edit));
        assert_eq!(
            (log, took_ms < 1000),
            (
                expected.into_iter().map(String::from).collect(),
                edit.is_empty()
            )
        );
        assert!(world.state.intents.is_empty());
    }
}

#[test]
fn a_delete_that_finds_nothing_is_believed_only_if_a_read_agrees() {
    let mut world = World::applied(LOOSE);
    world
        .declare("")
        .fault("delete a", Fault::Fails(ErrorKind::NotFound, "404"));
    expect![[r#"
        delete a DeleteFailed: the delete found nothing to delete, yet the object can still be read: 404
        error delete/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.recorded(), ["a"]);
    assert_eq!(
        world
            .fault("delete a", Fault::LosesReply(ErrorKind::NotFound))
            .converge(),
        ["delete a"]
    );
}

#[test]
fn throttling_is_borne_for_minutes_but_not_for_ever() {
    let throttled = |times| {
        let mut world = remote(LOOSE);
        world.faults = vec![
            (
                "create a".into(),
                Fault::Fails(ErrorKind::RateLimited, "slow down")
            );
            times
        ];
        let start_ms = world.now_ms;
        (
            world.apply().errors.len(),
            (world.now_ms - start_ms) / 60_000,
        )
    };
    assert!(matches!(throttled(20), (0, 5..)));
    assert!(matches!(throttled(100), (1, 14..=15)));
}

#[test]
fn retries_do_not_all_wait_alike() {
    let wait_ms = |earlier_ms| {
        let mut world = remote(LOOSE);
        world.pass_time(earlier_ms);
        converge(world.fault(
            "create a",
            Fault::Fails(ErrorKind::RateLimited, "slow down"),
        ))
        .1
    };
    let waits: std::collections::BTreeSet<_> = (0..8).map(wait_ms).collect();
    assert!(
        waits.len() > 4 && waits.iter().all(|ms| (200..310).contains(ms)),
        "{waits:?}"
    );
}

#[test]
fn a_lookup_ends_at_its_timeout() {
    let mut world =
        World::new("/lookups: { l: { type: cloud.thing, timeout: 5s, config: { name: a } } }");
    expect![[r#"
        failed l: the lookup failed: its `timeout` ran out
    "#]]
    .assert_eq(&summary(&world.fault("find a", Fault::Hangs).plan()));
}

#[test]
fn each_round_closes_the_drivers_of_the_one_before() {
    let mut world = World::new(
        "a: { type: cloud.thing, config: { name: a } }
         b: { type: cloud.thing, forEach: ['${a.id}'], config: { name: b } }
         c: { type: cloud.thing, forEach: '${[for it in b: it.id]}', config: { name: c } }",
    );
    world.apply();
    assert_eq!((world.shown.len(), world.most_drivers), (3, 2));
}
