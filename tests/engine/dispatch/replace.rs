//! The steps of a replace, by the engine and by the driver.

use expect_test::expect;
use serde_json::json;

use super::{A, A_AND_B, fails, replacing};
use crate::world::{Fault, World, outcomes};

#[test]
fn a_replace_deletes_the_old_id_and_hands_on_the_new_one() {
    let mut world = replacing(A_AND_B);
    let old = world.cloud.id_of("a").unwrap();
    let report = world.apply();
    let new = world.cloud.id_of("a").unwrap();
    assert_eq!(world.cloud.log, ["delete a", "create a", "update b"]);
    assert_eq!(world.cloud.deleted, [old]);
    assert_eq!(world.cloud.thing("b").text("link"), Some(new.as_str()));
    assert_eq!(
        serde_json::to_value(report.replace_id_map).unwrap(),
        json!({ "a": new })
    );
}

#[test]
fn each_step_of_a_replace_has_its_prefix() {
    let report = |label, fault| {
        let mut world = replacing(A_AND_B);
        let report = world.fault(label, fault).apply();
        assert!(report.replace_id_map.is_empty());
        world.converge();
        outcomes(&report)
    };
    expect![[r#"
        replace a Error: replace: delete: busy
        update b Skipped: it has to follow `a`, which failed
        error replace/a
    "#]]
    .assert_eq(&report("delete a", fails("busy")));
    expect![[r#"
        replace a Error: replace: canceled after delete: interrupted
        update b Skipped: interrupted
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
        fatal interrupted
    "#]]
    .assert_eq(&report("delete a", Fault::Interrupts));
    expect![[r#"
        replace a Error: replace: create: no room
        update b Skipped: it has to follow `a`, which failed
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
    "#]]
    .assert_eq(&report("create a", fails("no room")));
}

#[test]
fn a_driver_owned_replace_is_one_call() {
    let mut world = replacing(&A_AND_B.replacen("cloud.thing", "cloud.owned", 1));
    assert_eq!(world.apply().replace_id_map.len(), 1);
    assert_eq!(world.cloud.log, ["replace a", "update b"]);
}

#[test]
fn a_driver_owned_replace_keeps_an_error_that_names_the_replace() {
    let cases = [
        ("replace: quota", "replace: quota"),
        ("vpc replace \"a\": x", "vpc replace \"a\": x"),
        (
            "could not replace it",
            "replace: driver: could not replace it",
        ),
        ("vpc: replace it", "replace: driver: vpc: replace it"),
        (" replace it", "replace: driver:  replace it"),
        ("quota", "replace: driver: quota"),
    ];
    for (given, told) in cases {
        let mut world = replacing(&A.replace("cloud.thing", "cloud.owned"));
        assert_eq!(
            world.fault("replace a", fails(given)).apply().errors[0].error,
            told
        );
        assert_eq!(world.recorded(), ["a"]);
    }
}

#[test]
fn after_a_failed_driver_owned_replace_the_old_object_is_read() {
    let mut world = replacing(&A.replace("cloud.thing", "cloud.owned"));
    let halfway = |world: &mut World| {
        world.cloud.drop_thing("a");
        world.cloud.refuses_creates = true;
    };
    expect![[r#"
        replace a Error: replace: driver: out of capacity
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
    "#]]
    .assert_eq(&outcomes(&world.fault("replace a", Fault::Meanwhile(halfway)).apply()));
    assert!(world.state.records.is_empty());
    world.cloud.refuses_creates = false;
    assert_eq!(world.converge(), ["create a"]);
}
