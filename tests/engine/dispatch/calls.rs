//! Retries, limits, and the checks on what a driver answers.

use caisson_engine::{ActionKind, Status};
use caisson_model::contract::{ErrorKind, Progress, Reply};
use caisson_model::{FieldPath, Value};
use expect_test::expect;
use serde_json::json;

use super::{A, fails};
use crate::world::{Fault, World, object_in, outcomes};

#[test]
fn transient_errors_are_retried_and_a_delay_is_honoured() {
    let mut world = World::new(A);
    world.fault("create a", Fault::Fails(ErrorKind::Transient, "busy"));
    world.fault(
        "create a",
        Fault::Fails(ErrorKind::RateLimited, "slow down"),
    );
    world.fault("diff a", Fault::Fails(ErrorKind::Transient, "busy"));
    let start = world.now_ms;
    assert_eq!(world.converge(), ["create a"]);
    let waited_ms = world.now_ms - start;
    assert!(
        (800..1210).contains(&waited_ms),
        "200 ms for the diff, 200 and 400 for the create, and up to half as much again"
    );
}

#[test]
fn retries_end() {
    let mut world = World::new(A);
    world.faults = vec![
        (
            "create a".into(),
            Fault::Fails(ErrorKind::RateLimited, "slow down")
        );
        9
    ];
    expect![[r#"
        create a Error: slow down
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.faults.len(), 3);
}

#[test]
fn calls_run_in_parallel_up_to_the_limits() {
    let many =
        "a: { type: cloud.thing, forEach: '${range(40)}', config: { name: 'n${each.key}' } }";
    let most = |limits: &str, parallelism| {
        let mut world = World::new(&format!(
            "/drivers: {{ cloud: {{ limits: {{ {limits} }} }} }}\n{many}"
        ));
        world.parallelism = parallelism;
        world.converge();
        world.most_calls
    };
    assert_eq!(
        [
            most("", 64),
            most("parallelism: 3", 64),
            most("", 2),
            most("", 1)
        ],
        [16, 3, 2, 1]
    );
}

#[test]
fn waiting_holds_no_slot() {
    let mut world = World::new(&format!(
        "{A}\nb: {{ type: cloud.thing, config: {{ name: b }} }}"
    ));
    world.parallelism = 1;
    let report = world.fault("create a", Fault::Pending(3)).apply();
    assert_eq!(world.cloud.log, ["create b", "create a"]);
    let order: Vec<_> = report
        .actions
        .iter()
        .map(|it| (it.resource.as_str(), it.action, it.status))
        .collect();
    assert_eq!(
        order,
        [
            ("a", ActionKind::Create, Status::Success),
            ("b", ActionKind::Create, Status::Success)
        ]
    );
}

#[test]
fn an_object_with_a_bad_reply_is_recorded_and_the_field_is_named() {
    let report = |alter: fn(&mut Reply)| {
        let mut world = World::new(A);
        let report = outcomes(&world.fault("create a", Fault::Alters(alter)).apply());
        assert_eq!(world.recorded(), ["a"]);
        assert_eq!(world.converge(), ["create a"]);
        report
    };
    fn serial(reply: &mut Reply, value: Value) {
        object_in(reply)
            .outputs
            .set(&FieldPath::key("serial").0, value);
    }
    expect![[r#"
        create a Error: driver `cloud` gave a bad reply: output `serial`: `serial` must be a whole number, not a string
        error create/a
    "#]]
    .assert_eq(&report(|reply| serial(reply, "many".into())));
    expect![[r#"
        create a Error: driver `cloud` gave a bad reply: `serial` of an existing object is unknown
        error create/a
    "#]]
    .assert_eq(&report(|reply| serial(reply, Value::Unknown)));
    expect![[r#"
        create a Error: driver `cloud` gave a bad reply: it gave no `id` for the object
        error create/a
    "#]]
    .assert_eq(&report(|reply| {
        *reply = Reply::Progress(Progress::Finished {
            object: None,
            notes: Vec::new(),
            flaw: None,
        })
    }));
}

#[test]
fn a_reply_that_breaks_the_plans_promise_is_an_error() {
    let mut world = World::applied(A);
    let alter = |reply: &mut Reply| {
        _ = object_in(reply)
            .outputs
            .set(&FieldPath::key("serial").0, json!(77).into())
    };
    world
        .edit("flavor: x", "flavor: x, size: 2")
        .fault("update a", Fault::Alters(alter));
    expect![[r#"
        update a Error: driver `cloud` gave a bad reply: `serial` is not what its diff had promised
        error update/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
}

#[test]
fn a_secret_in_a_drivers_error_is_masked() {
    let mut world = World::new("a: { type: cloud.thing, config: { name: a, password: hunter22 } }");
    expect![[r#"
        create a Error: `(secret)` is too weak
        error create/a
    "#]]
    .assert_eq(&outcomes(
        &world
            .fault("create a", fails("`hunter22` is too weak"))
            .apply(),
    ));
    assert!(
        !serde_json::to_string(&*world.shown[0])
            .unwrap()
            .contains("hunter22")
    );
}

#[test]
fn a_secret_number_in_a_drivers_error_is_masked() {
    let mut world =
        World::new("a: { type: cloud.thing, config: { name: a, size: '${sensitive(739182)}' } }");
    let report = world
        .fault("create a", fails("739182 is too large"))
        .apply();
    assert_eq!(report.errors[0].error, "(secret) is too large");
}
