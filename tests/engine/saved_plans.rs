//! A saved plan does what it showed, or refuses.

use caisson_engine::{ApplyOptions, ApplyReport, Error, PlanOptions, SavedPlan, Stale};
use caisson_model::stored;
use expect_test::expect;

use crate::world::{Fault, World, outcomes};

const STACK: &str = "/variables: [SIZE, NOTE]
    a: { type: cloud.thing, ignoreChanges: [tags], config: { name: a, size: '${SIZE}', note: '${NOTE:-none}' } }
    b: { type: cloud.thing, config: { name: b, link: '${a.id}' } }";

fn world() -> World {
    let mut world = World::new(STACK);
    world.write("$SIZE", "1");
    world
}

fn save(world: &mut World) -> SavedPlan {
    let saved = world
        .try_plan(PlanOptions {
            save: true,
            ..PlanOptions::default()
        })
        .unwrap()
        .saved;
    stored::from_slice(&serde_json::to_vec(&saved.unwrap()).unwrap()).unwrap()
}

fn apply(world: &mut World, saved: &SavedPlan) -> ApplyReport {
    world
        .try_apply(ApplyOptions {
            saved: Some(saved.clone()),
            ..ApplyOptions::default()
        })
        .unwrap()
}

/// An applied stack, and a saved plan that updates `a`.
fn resizing() -> (World, SavedPlan) {
    let mut world = world();
    world.converge();
    let saved = save(world.write("$SIZE", "2"));
    (world, saved)
}

#[test]
fn a_plan_with_pending_references_applies_once() {
    let mut world = world();
    let saved = save(&mut world);
    assert_eq!(
        outcomes(&apply(&mut world, &saved)),
        "create a Success\ncreate b Success\n"
    );
    assert_eq!(
        apply(&mut world, &saved).fatal,
        Some(Error::Stale(Stale::State))
    );
}

#[test]
fn changed_inputs_are_listed_by_name() {
    let (mut world, saved) = resizing();
    world.files.borrow_mut().remove("$SIZE");
    world.write("$NOTE", "new").edit("name: b", "name: c");
    let fatal = apply(&mut world, &saved).fatal.unwrap();
    assert!(matches!(fatal, Error::Stale(Stale::Inputs(_))));
    expect![[r#"
        plan stale: 3 input(s) changed since plan
          NOTE: fingerprint (unset) (plan) → dec8aa45135be56d (apply)
          SIZE: fingerprint cda4e8670e01e841 (plan) → (unset) (apply)
          caisson.yaml: fingerprint 45044d5c071c9941 (plan) → 5b8fbf4f9d949cdc (apply)
          hint: ensure all env vars referenced by your infra config are exported to both Plan and Apply steps"#]]
    .assert_eq(&fatal.to_string());
    assert_eq!(
        Stale::Inputs(Vec::new()).to_string(),
        "plan stale: 0 input(s) changed since plan\n"
    );
}

#[test]
fn a_changed_driver_makes_it_stale() {
    let (mut world, saved) = resizing();
    world.cloud.digest = "other".into();
    expect![[r#"
        fatal plan stale: driver `cloud` changed since plan (run caisson plan again)
    "#]]
    .assert_eq(&outcomes(&apply(&mut world, &saved)));
}

#[test]
fn an_action_refuses_if_its_object_changed() {
    let (mut world, saved) = resizing();
    world.cloud.set("a", "note", "by hand");
    expect![[r#"
        update a Error: `note` of the object changed since the plan (run caisson plan again)
        error update/a
    "#]]
    .assert_eq(&outcomes(&apply(&mut world, &saved)));
    assert!(world.cloud.log.is_empty());
}

#[test]
fn an_ignored_field_and_an_object_outside_the_plan_are_left_as_they_are() {
    let (mut world, saved) = resizing();
    world
        .cloud
        .set("a", "tags", serde_json::json!({ "by": "hand" }));
    world.cloud.set("b", "flavor", "by hand");
    assert_eq!(outcomes(&apply(&mut world, &saved)), "update a Success\n");
    assert_eq!(
        world
            .cloud
            .thing("a")
            .config
            .field("tags")
            .unwrap()
            .to_string(),
        r#"{"by":"hand"}"#
    );
    assert_eq!(world.cloud.log, ["update a"]);
}

#[test]
fn an_object_that_changes_while_the_user_reads_the_plan_is_refused_too() {
    let (mut world, _) = resizing();
    world.fault(
        "approve",
        Fault::Meanwhile(|world| world.cloud.set("a", "note", "by hand")),
    );
    expect![[r#"
        update a Error: `note` of the object changed since the plan (run caisson plan again)
        error update/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
}

#[test]
fn a_saved_plan_stops_after_its_own_round() {
    let mut world = World::new(
        "a: { type: cloud.thing, config: { name: a } }
        b: { type: cloud.thing, forEach: ['${a.id}'], config: { name: '${each.key}' } }",
    );
    let saved = save(&mut world);
    assert_eq!(apply(&mut world, &saved).deferred.len(), 1);
    assert_eq!(world.cloud.log, ["create a"]);
}

#[test]
fn the_drift_report_names_what_changed_during_the_apply_but_not_what_was_unset() {
    let mut world = world();
    let meddle = |world: &mut World| {
        world.files.borrow_mut().remove("$SIZE");
        world.write("$NOTE", "new").edit("name: b", "name: c");
    };
    let report = world.fault("create a", Fault::Meanwhile(meddle)).apply();
    let names: Vec<_> = report
        .input_drift_report
        .iter()
        .map(|drift| drift.name.as_str())
        .collect();
    assert_eq!(names, ["NOTE", "caisson.yaml"]);
    assert_eq!(outcomes(&report), "create a Success\ncreate b Success\n");
}
