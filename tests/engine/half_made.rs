//! A create that fails, and reports the object that it left.

use caisson_engine::{Verdict, commands};
use expect_test::expect;

use crate::world::{Fault, World, outcomes, summary};

const PARENT: &str = "a: { type: cloud.thing, config: { name: a } }";
const CHILD: &str = "b: { type: cloud.thing, config: { name: b, parent: '${a.id}' } }";

fn half_made(resources: &str) -> World {
    let mut world = World::new(resources);
    let report = world.fault("create a", Fault::LeavesObject).apply();
    assert_eq!(report.errors.len(), 1);
    assert_eq!(std::mem::take(&mut world.cloud.log), ["create a"]);
    world
}

#[test]
fn the_object_is_recorded_and_its_dependents_do_not_start() {
    let mut world = World::new(&format!("{PARENT}\n{CHILD}"));
    let report = world.fault("create a", Fault::LeavesObject).apply();
    expect![[r#"
        create a Error: it never became ready; it left an object behind, which is recorded for the next apply to replace
        create b Skipped: it has to follow `a`, which failed
        error create/a
    "#]].assert_eq(&outcomes(&report));
    assert_eq!(world.recorded(), ["a"]);
    assert!(world.state.intents.is_empty());
}

#[test]
fn the_next_apply_replaces_it() {
    let mut world = half_made(&format!("{PARENT}\n{CHILD}"));
    expect![[r#"
        replace a: its create failed and left this object
        create b
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["delete a", "create a", "create b"]);
}

#[test]
fn it_is_deleted_first_even_with_create_before_destroy() {
    let mut world = half_made(&PARENT.replace("config:", "createBeforeDestroy: true, config:"));
    assert_eq!(world.converge(), ["delete a", "create a"]);
}

#[test]
fn it_is_deleted_when_its_block_is_removed() {
    let mut world = half_made(PARENT);
    assert_eq!(world.declare("").converge(), ["delete a"]);
    assert!(world.cloud.things.is_empty());
}

#[test]
fn it_is_only_created_again_if_it_has_vanished() {
    let mut world = half_made(PARENT);
    world.cloud.drop_thing("a");
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn drift_does_not_call_it_clean() {
    let mut world = half_made(PARENT);
    let machine = commands::drift(world.context());
    let report = world.run(machine).unwrap().unwrap();
    assert_eq!(report.verdict, Verdict::Drifted);
    expect!["its create failed and left this object, for the next apply to replace"]
        .assert_eq(&report.changes[0].reason);
}
