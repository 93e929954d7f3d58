//! The outcome of each action, and the hooks around it.

use expect_test::expect;

use super::{A, A_AND_B, fails, replacing};
use crate::world::{Fault, World, outcomes, summary};

#[test]
fn a_failure_skips_its_dependents_and_nothing_else() {
    let mut world = World::new(&format!(
        "{A_AND_B}\nc: {{ type: cloud.thing, config: {{ name: c }} }}"
    ));
    expect![[r#"
        create a Error: no room
        create b Skipped: it has to follow `a`, which failed
        create c Success
        error create/a
    "#]]
    .assert_eq(&outcomes(
        &world.fault("create a", fails("no room")).apply(),
    ));
    assert_eq!(world.recorded(), ["c"]);
    assert_eq!(world.converge(), ["create c", "create a", "create b"]);
}

#[test]
fn a_failed_update_has_no_prefix_and_is_not_retried() {
    let mut world = World::applied(A);
    world
        .edit("flavor: x", "flavor: x, size: 2")
        .fault("update a", fails("too big"));
    expect![[r#"
        update a Error: too big
        error update/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(
        world
            .trace
            .iter()
            .filter(|label| *label == "update a")
            .count(),
        1
    );
    assert!(world.state.intents.is_empty());
}

#[test]
fn a_failed_delete_keeps_the_record_and_fires_no_hook() {
    let mut world = World::applied(A);
    expect![[r#"
        delete a DeleteFailed: busy
        error delete/a
    "#]]
    .assert_eq(&outcomes(
        &world.declare("").fault("delete a", fails("busy")).apply(),
    ));
    assert_eq!(world.recorded(), ["a"]);
    assert!(!world.trace.contains(&"deleted a".to_owned()));
}

#[test]
fn an_action_passes_its_hooks_in_order() {
    let mut world = replacing(A);
    world.apply();
    let steps = world.trace.iter().skip_while(|label| *label != "approve");
    let steps: Vec<_> = steps
        .filter(|label| {
            !["open", "target", "read", "find", "diff"]
                .iter()
                .any(|it| label.starts_with(it))
        })
        .cloned()
        .collect();
    expect![
        "approve, before a, intent a, delete a, deleted a, intent a, create a, applied a, \
         finished a, complete"
    ]
    .assert_eq(&steps.join(", "));
}

#[test]
fn an_interrupt_lets_the_running_call_finish_and_skips_the_rest() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Success
        create b Skipped: interrupted
        fatal interrupted
    "#]]
    .assert_eq(&outcomes(
        &world.fault("create a", Fault::Interrupts).apply(),
    ));
    assert_eq!(world.recorded(), ["a"]);
    assert!(
        !world.trace.contains(&"before b".to_owned())
            && !world.trace.contains(&"complete".to_owned())
    );
    assert!(world.trace.contains(&"finished b".to_owned()));
}

#[test]
fn a_refusing_before_hook_is_fatal() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Skipped: frozen
        create b Skipped: the run ended early
        fatal cloud.thing/a: apply aborted by the `before_action` hook: frozen
    "#]]
    .assert_eq(&outcomes(&world.fault("before a", fails("frozen")).apply()));
    assert!(world.cloud.things.is_empty());
}

#[test]
fn a_failed_substitution_is_recorded_and_deletes_nothing() {
    let mut world = World::applied("b: { type: cloud.thing, config: { name: b, flavor: x } }");
    world.declare(&format!(
        "{A}\nb: {{ type: cloud.thing, config: {{ name: b, flavor: y, size: '${{tonumber(a.id)}}' \
         }} }}"
    ));
    expect![[r#"
        create a Success
        replace b Skipped: jit substitution: caisson.yaml:5:66: `tonumber`: `i-2` is not a number
        error replace/b
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.cloud.log, ["create a"]);
}

#[test]
fn a_driver_that_cannot_open_for_writing_is_recorded() {
    let mut world = replacing(A);
    expect![[r#"
        replace a Skipped: resolve driver: TOKEN is not set
        error replace/a
    "#]]
    .assert_eq(&outcomes(
        &world.fault("open write", fails("TOKEN is not set")).apply(),
    ));
    assert!(world.cloud.log.is_empty());
}

#[test]
fn a_failing_applied_hook_is_fatal_and_the_object_is_kept() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Unrecorded: the disk is full
        create b Skipped: the run ended early
        warning the create of `a` took effect but is unrecorded. The next apply recovers it
        fatal cloud.thing/a: post-apply hook: the disk is full
    "#]]
    .assert_eq(&outcomes(
        &world.fault("applied a", fails("the disk is full")).apply(),
    ));
    assert_eq!(world.converge(), ["create a", "create b"]);
}

#[test]
fn a_failing_deleted_hook_is_fatal() {
    let mut world = World::applied(A);
    expect![[r#"
        delete a Unrecorded: no
        warning the delete of `a` took effect but is unrecorded. The next apply recovers it
        fatal cloud.thing/a: post-delete hook: no
    "#]]
    .assert_eq(&outcomes(
        &world.declare("").fault("deleted a", fails("no")).apply(),
    ));
    world.converge();
}

#[test]
fn a_failing_deleted_hook_stops_a_replace_before_its_create() {
    let mut world = replacing(A);
    expect![[r#"
        replace a Unrecorded: replace: delete hook: no
        warning the delete of `a` took effect but is unrecorded. The next apply recovers it
        fatal cloud.thing/a: replace: delete hook: no
    "#]]
    .assert_eq(&outcomes(&world.fault("deleted a", fails("no")).apply()));
    assert_eq!(world.cloud.log, ["delete a"]);
}

#[test]
fn an_unwritable_intent_starts_nothing() {
    let mut world = World::new(A_AND_B);
    expect![[r#"
        create a Skipped: the run ended early
        create b Skipped: the run ended early
        fatal cannot write the state, so no further change was started: the disk is full
    "#]]
    .assert_eq(&outcomes(
        &world.fault("intent a", fails("the disk is full")).apply(),
    ));
    assert!(world.cloud.things.is_empty());
}

#[test]
fn plan_complete_fires_last_for_an_empty_plan_and_after_errors() {
    let mut world = World::applied(A);
    world.apply();
    assert_eq!(world.trace.last().unwrap(), "complete");
    world.declare("").fault("delete a", fails("busy")).apply();
    assert_eq!(world.trace.last().unwrap(), "complete");
    expect![[r#"
        delete a Success
        error finalize/<plan-finalize>
        fatal plan finalize: no quorum
    "#]]
    .assert_eq(&outcomes(
        &world.fault("complete", fails("no quorum")).apply(),
    ));
}

#[test]
fn notes_stay_journalled_until_the_driver_has_flushed_them() {
    let mut world = World::new(&A_AND_B.replace("cloud.thing", "cloud.buffered"));
    expect![[r#"
        create a Success
        create b Success
        error finalize/<plan-finalize>
        fatal plan finalize: cannot reload
    "#]]
    .assert_eq(&outcomes(
        &world.fault("finalize", fails("cannot reload")).apply(),
    ));
    expect![[r#"
        recovery cloud: this driver has changes from an earlier run to flush
    "#]]
    .assert_eq(&summary(&world.plan()));
    world.converge();
    let [mut notes] = world.cloud.flushed.try_into().unwrap();
    notes.sort();
    assert_eq!(notes, ["create a", "create b"]);
}
