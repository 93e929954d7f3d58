//! A create that meets an existing object.

use caisson_model::contract::ErrorKind;
use expect_test::expect;
use serde_json::json;

use super::{A, fails};
use crate::world::{Fault, World, object_in, outcomes};

/// With no name the cloud has no identity to offer, so a conflict first shows at the create.
const NAMELESS: &str = "a: { type: cloud.thing, adopt: true, config: { note: a } }";

/// The thing `a` appears after the last look, so the driver's create is what meets it.
fn racing(resource: &str) -> World {
    let mut world = World::new(resource);
    world.fault(
        "create a",
        Fault::Meanwhile(|world| drop(world.cloud.plant(json!({ "name": "a", "size": 9 })))),
    );
    world
}

#[test]
fn a_conflict_is_unchanged_where_the_driver_has_no_upsert() {
    let mut world = racing("a: { type: cloud.plain, adopt: true, config: { name: a } }");
    expect![[r#"
        create a Error: the name is taken
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert!(
        !world
            .trace
            .iter()
            .skip_while(|label| *label != "create a")
            .any(|label| label == "find a")
    );
}

#[test]
fn a_conflict_names_adopt_where_the_user_did_not_ask_for_it() {
    expect![[r#"
        create a Error: the name is taken; add `adopt: true` to take it over
        error create/a
    "#]]
    .assert_eq(&outcomes(&racing(A).apply()));
}

#[test]
fn upsert_updates_what_it_meets() {
    let mut world = racing("a: { type: cloud.thing, adopt: true, config: { name: a, size: 1 } }");
    assert_eq!(world.converge(), ["update a"]);
    assert_eq!(world.cloud.things.len(), 1);
}

#[test]
fn upsert_tells_of_a_failed_read() {
    let mut world = World::new(NAMELESS);
    world.fault("create a", Fault::Fails(ErrorKind::AlreadyExists, "taken"));
    world.fault(
        "before a",
        Fault::Meanwhile(|world| _ = world.fault("find a", fails("cannot list"))),
    );
    expect![[r#"
        create a Error: upsert: read after conflict: taken
        cannot list
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
}

#[test]
fn upsert_tells_when_the_read_finds_nothing_or_no_id() {
    let mut world = World::new(NAMELESS);
    let nothing = outcomes(
        &world
            .fault(
                "create a",
                Fault::Fails(ErrorKind::AlreadyExists, "the name is taken"),
            )
            .apply(),
    );
    expect![[r#"
        create a Error: upsert: `a` conflicts with an object that the driver cannot find: the name is taken
        error create/a
    "#]]
    .assert_eq(&nothing);

    let mut world = World::new("a: { type: cloud.thing, adopt: true, config: { name: a } }");
    let race = |world: &mut World| {
        world.cloud.plant(json!({ "name": "a" }));
        world.fault(
            "find a",
            Fault::Alters(|reply| object_in(reply).id = "".into()),
        );
    };
    assert_eq!(
        outcomes(&world.fault("create a", Fault::Meanwhile(race)).apply()),
        nothing
    );
    assert!(world.cloud.log.is_empty());
}

#[test]
fn upsert_runs_once_and_passes_on_the_updates_error() {
    let mut world = racing("a: { type: cloud.thing, adopt: true, config: { name: a } }");
    expect![[r#"
        create a Error: again
        error create/a
    "#]]
    .assert_eq(&outcomes(
        &world
            .fault("update a", Fault::Fails(ErrorKind::AlreadyExists, "again"))
            .apply(),
    ));
    assert!(world.state.records.is_empty());
}

#[test]
fn upsert_never_runs_inside_a_replace() {
    let mut world = World::applied("a: { type: cloud.thing, adopt: true, config: { name: a } }");
    world.cloud.plant(json!({ "name": "other" }));
    expect![[r#"
        replace a Error: replace: create: the object already exists
        error replace/a
        warning `a` is half replaced: the old object is deleted and the new one is not made. The next apply completes it
    "#]]
    .assert_eq(&outcomes(&world.edit("name: a", "name: other").apply()));
    assert_eq!(world.cloud.log, ["delete a"]);
}
