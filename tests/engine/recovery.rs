//! What happens to an intent that has no result: after a crash, a timeout or a lost reply.

use caisson_engine::ApplyOptions;
use caisson_model::contract::ErrorKind;
use expect_test::expect;
use serde_json::json;

use crate::world::{Fault, World, outcomes, summary};

const A: &str = "a: { type: cloud.thing, config: { name: a, size: 1 } }";

#[track_caller]
fn crash_at(world: &mut World, label: &str) {
    assert!(
        world
            .fault(label, Fault::Crashes)
            .try_apply(ApplyOptions::default())
            .is_none()
    );
    world.cloud.log.clear();
}

#[test]
fn a_create_is_found_by_its_token() {
    let mut world = World::new("a: { type: cloud.thing, config: { note: a } }");
    crash_at(&mut world, "create a");
    expect![[r#"
        recovery a: an interrupted create took effect, and is recorded
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert!(world.converge().is_empty());
    assert_eq!(world.cloud.things.len(), 1);
}

#[test]
fn a_create_is_found_by_an_identity_that_was_free() {
    let mut world = World::new(A);
    world.cloud.forgets_tokens = true;
    crash_at(&mut world, "create a");
    assert!(world.converge().is_empty());
}

#[test]
fn an_object_that_another_resource_has_made_since_is_not_in_doubt() {
    let mut world = World::new(A);
    crash_at(&mut world, "intent a");
    world
        .declare(&A.replacen("a:", "b:", 1))
        .fault("find a", Fault::Fails(ErrorKind::Forbidden, "not today"))
        .apply();
    assert_eq!(
        (world.state.intents.len(), world.recorded()),
        (1, vec!["b".to_owned()])
    );
    world.converge();
    assert_eq!(
        (world.state.intents.len(), world.recorded()),
        (0, vec!["b".to_owned()])
    );
}

#[test]
fn a_create_that_never_ran_is_run_and_its_litter_discarded() {
    let mut world = World::new(A);
    crash_at(&mut world, "intent a");
    expect![[r#"
        create a
        recovery a: an interrupted create did not take effect
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert!(!world.trace.contains(&"discard a".to_owned()));
    world.apply();
    assert!(world.trace.contains(&"discard a".to_owned()));
    assert_eq!(world.cloud.log, ["create a"]);
}

#[test]
fn a_created_object_whose_block_is_gone_is_deleted() {
    let mut world = World::new(A);
    crash_at(&mut world, "create a");
    assert_eq!(world.declare("").converge(), ["delete a"]);
}

#[test]
fn an_object_that_is_ours_but_unfinished_is_updated() {
    let mut world = World::new(A);
    world.fault("create a", Fault::LosesReply(ErrorKind::Transient));
    let spoil = |world: &mut World| {
        _ = world.fault(
            "find a",
            Fault::Meanwhile(|world| world.cloud.set("a", "size", 0)),
        )
    };
    assert_eq!(
        world.fault("intent a", Fault::Meanwhile(spoil)).converge(),
        ["create a", "update a"]
    );
}

#[test]
fn a_strangers_object_is_in_doubt_until_the_user_decides() {
    let mut world = World::new(&format!(
        "{A}\nb: {{ type: cloud.thing, dependsOn: [a], config: {{ name: b }} }}"
    ));
    crash_at(&mut world, "intent a");
    world.cloud.plant(json!({ "name": "a", "size": 7 }));
    world.edit(
        "resources:",
        "resources:\n  c: { type: cloud.thing, config: { name: c } }",
    );
    expect![[r#"
        create c
        held b: it depends on `a`, which failed
        failed a: an interrupted create is in doubt: an object with id "i-1" exists, but nothing shows that this create made it. To take the object over, add `adopt: true` or `import: ID` and run `caisson apply`; to leave it alone, run `caisson state forget a --unfinished`
    "#]].assert_eq(&summary(&world.plan()));
    expect![[r#"
        create c Success
        error recover/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(
        world.edit("a: { type", "a: { adopt: true, type").converge(),
        ["create c", "update a", "create b"]
    );
}

#[test]
fn adopt_does_not_answer_a_doubt_about_a_type_that_cannot_adopt() {
    let mut world = World::new("a: { type: cloud.plain, adopt: true, config: { name: a } }");
    crash_at(&mut world, "intent a");
    world.cloud.plant(json!({ "name": "a", "size": 7 }));
    let error = world.apply().errors.remove(0).error;
    assert!(error.contains("over, add `import: ID` and"), "{error}");
    assert_eq!(world.state.intents.len(), 1);
    assert_eq!(
        world.edit("adopt: true", "import: i-1").converge(),
        ["update a"]
    );
}

#[test]
fn adopt_does_not_answer_a_doubt_within_a_replace() {
    let mut world = World::applied(
        "a: { type: cloud.thing, adopt: true, createBeforeDestroy: true, \
         config: { name: a, flavor: x } }",
    );
    world.edit("name: a, flavor: x", "name: b, flavor: y");
    crash_at(&mut world, "intent a");
    world.cloud.plant(json!({ "name": "b", "size": 7 }));
    let error = world.apply().errors.remove(0).error;
    assert!(error.contains("A replace takes nothing over"), "{error}");
    assert_eq!(world.state.intents.len(), 1);
    world.cloud.drop_thing("b");
    assert_eq!(world.converge(), ["create b", "delete a"]);
}

#[test]
fn adopt_does_not_give_up_on_a_create_that_could_not_be_read() {
    let mut world = World::new("a: { type: cloud.thing, adopt: true, config: { note: a } }");
    crash_at(&mut world, "create a");
    let report = world
        .fault("find a", Fault::Fails(ErrorKind::Forbidden, "no access"))
        .apply();
    expect![
        "an interrupted create is in doubt: it could not be read (no access). Run `caisson apply` \
         once that is mended; to give up on whatever it did, run `caisson state forget a \
         --unfinished`"
    ]
    .assert_eq(&report.errors[0].error);
    assert!(world.converge().is_empty());
    assert_eq!(world.cloud.things.len(), 1);
}

#[test]
fn a_lost_reply_is_settled_by_a_read_before_any_retry() {
    let mut world = World::new(A);
    for (edit, label) in [
        (A.to_owned(), "create a"),
        (A.replace('1', "2"), "update a"),
        (String::new(), "delete a"),
    ] {
        assert_eq!(
            world
                .declare(&edit)
                .fault(label, Fault::LosesReply(ErrorKind::Transient))
                .converge(),
            [label]
        );
    }
}

#[test]
fn a_trap_is_reported_and_what_it_made_is_recorded() {
    let mut world = World::new(A);
    expect![[r#"
        create a Error: the reply was lost
        error create/a
    "#]]
    .assert_eq(&outcomes(
        &world
            .fault("create a", Fault::LosesReply(ErrorKind::Crashed))
            .apply(),
    ));
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn a_create_that_timed_out_is_looked_for_again_by_the_next_run() {
    let mut world = World::new(&A.replace("type", "timeout: 30s, type"));
    expect![[r#"
        create a Error: the resource's `timeout` ran out
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.fault("create a", Fault::Hangs).apply()));
    world.cloud.plant(json!({ "name": "a", "size": 1 }));
    assert!(world.converge().is_empty());
}

#[test]
fn a_pending_operation_is_journalled_and_resumed() {
    let mut world = World::new(A);
    world.fault("create a", Fault::Pending(5));
    crash_at(&mut world, "poll");
    expect![[r#"
        deferred a: an interrupted create is still in progress; the apply waits for it, then plans again
        recovery a: an interrupted create is still in progress; the apply waits for it, then plans again
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn a_pending_operation_outlives_a_timeout_and_an_interrupt() {
    let mut world = World::new(&A.replace("type", "timeout: 10s, type"));
    expect![[r#"
        create a Error: timed out (to wait longer, raise the resource's `timeout`) while the operation was in progress; the next apply waits for it
        error create/a
    "#]]
    .assert_eq(&outcomes(
        &world.fault("create a", Fault::Pending(14)).apply(),
    ));
    expect![[r#"
        fatal interrupted
    "#]]
    .assert_eq(&outcomes(&world.fault("poll", Fault::Interrupts).apply()));
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn a_create_first_replace_deposes_the_old_object_across_a_crash() {
    let mut world = World::applied(&A.replace("type", "createBeforeDestroy: true, type"));
    crash_at(world.edit("name: a", "name: b"), "create b");
    expect![[r#"
        delete a (deposed): an earlier replace left this object behind
        recovery a: an interrupted create took effect, and is recorded
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["delete a"]);
}

#[test]
fn a_failed_delete_leaves_the_old_object_deposed() {
    let mut world = World::applied(&A.replace("type", "createBeforeDestroy: true, type"));
    world
        .edit("name: a", "name: b")
        .fault("delete a", Fault::Fails(ErrorKind::Other, "busy"));
    expect![[r#"
        replace a Error: replace: delete: busy
        error replace/a
        warning `a` is half replaced: the new object is made and the old one is not deleted. The next apply completes it
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.recorded(), ["a", "a (deposed)"]);
    assert_eq!(
        world.edit("name: b", "name: a").converge(),
        ["create b", "delete a", "create a", "delete b"]
    );
}
