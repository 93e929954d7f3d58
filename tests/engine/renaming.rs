//! Objects that change hands: moves, imports, and records that are let go.

use caisson_engine::PlanOptions;
use caisson_model::contract::ErrorKind;
use expect_test::expect;
use serde_json::json;

use crate::planning::{FAMILY, destroy};
use crate::world::{Fault, World, addresses, outcomes, summary};

const OLD: &str = "old: { type: cloud.thing, config: { name: x } }";
const KEY: &str = "k: { type: cloud.plain, config: { name: k } }";

#[test]
fn a_rename_is_a_move_that_keeps_protection_and_order() {
    let mut world = World::applied(&FAMILY.replace("p: { type", "p: { protected: true, type"));
    world.declare(&FAMILY.replace("p: {", "q: {").replace("p.id", "q.id"));
    let targeted = PlanOptions {
        targets: addresses("p"),
        ..PlanOptions::default()
    };
    expect![[r#"
        move q: it is the same object as `p`
    "#]]
    .assert_eq(&summary(&world.plan_with(targeted.clone())));
    world.apply_with(targeted);
    assert!(world.cloud.log.is_empty());
    expect![[r#"
        delete c
        delete q
        blocked q
    "#]]
    .assert_eq(&summary(&world.plan_with(destroy())));
}

#[test]
fn two_resources_with_one_identity_are_an_error() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: x } }");
    world.declare(
        "a: { type: cloud.thing, config: { name: x } }\n\
         b: { type: cloud.thing, adopt: true, config: { name: x } }",
    );
    expect![
        "caisson.yaml:5:3: `a` and `b` would manage the same object (give one another name, or \
         remove it)"
    ]
    .assert_eq(&world.plan_error());
}

#[test]
fn moved_from_covers_instances_collections_and_stacks() {
    let mut world = World::new(
        "/stacks: { s: { source: s, forEach: [k] } }
        a: { type: cloud.thing, forEach: [x, y], config: { note: '${each.key}' } }
        b: { type: cloud.thing, forEach: [x] }",
    );
    world
        .write(
            "s/caisson.yaml",
            "resources: { inner: { type: cloud.thing } }",
        )
        .converge();
    world.declare(
        r#"/stacks: { t: { source: s, forEach: [k], movedFrom: s } }
        c: { type: cloud.thing, movedFrom: a, forEach: [x, y], config: { note: '${each.key}' } }
        d: { type: cloud.thing, movedFrom: 'b["${lower(each.key)}"]', forEach: [X] }"#,
    );
    world.write(
        "s/caisson.yaml",
        "resources: { renamed: { type: cloud.thing, movedFrom: inner } }",
    );
    expect![[r#"
        move t["k"]/renamed: moved from `s["k"]/inner`
        move c["x"]: moved from `a["x"]`
        move c["y"]: moved from `a["y"]`
        move d["X"]: moved from `b["x"]`
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert!(world.converge().is_empty());
}

#[test]
fn moved_from_refuses_an_address_that_is_still_declared() {
    let mut world = World::applied("a: { type: cloud.thing }");
    expect![
        "caisson.yaml:5:3: `b` cannot be moved from `a`: it is still declared (apply the move \
         first, and reuse the old name afterwards)"
    ]
    .assert_eq(
        &world
            .declare("a: { type: cloud.thing }\nb: { type: cloud.thing, movedFrom: a }")
            .plan_error(),
    );
}

#[test]
fn moved_from_says_why_it_does_not_move_onto_a_recorded_address() {
    let mut world = World::applied("a: { type: cloud.thing }\nb: { type: cloud.thing }");
    let plan = world
        .declare("b: { type: cloud.thing, movedFrom: a }")
        .plan();
    assert_eq!(
        summary(&plan),
        "delete a: it is not moved, as `b` already has an object\n"
    );
}

#[test]
fn retained_and_removed_objects_are_forgotten_without_a_call() {
    let mut world = World::applied(
        "a: { type: cloud.thing, deletionPolicy: retain, config: { name: a } }
        b: { type: cloud.thing, protected: true, config: { name: b } }",
    );
    world.declare("/drivers: {}\n/removed: [b]");
    expect![[r#"
        forget a: it is retained; the object is left as it is
        forget b: `removed` lists it; the object is left as it is
        blocked b
    "#]]
    .assert_eq(&summary(&world.plan()));
    world.apply_with(PlanOptions {
        allow_replace: addresses("b"),
        ..PlanOptions::default()
    });
    assert!(world.state.records.is_empty() && world.state.drivers.is_empty());
    assert_eq!(world.cloud.names(), ["a", "b"]);
}

#[test]
fn import_and_adopt_show_in_the_plan() {
    let mut world = World::new(
        "a: { type: cloud.plain, import: i-1, config: { name: a, size: 2 } }
        b: { type: cloud.thing, adopt: true, config: { name: b } }
        c: { type: cloud.thing, config: { name: c } }",
    );
    expect![
        "caisson.yaml:4:3: `a` imports `i-1`, which does not exist (correct the id, or remove \
         `import` to create the object)"
    ]
    .assert_eq(&world.plan_error());
    ["a", "b", "c"]
        .into_iter()
        .for_each(|name| drop(world.cloud.plant(json!({ "name": name }))));
    expect![[r#"
        import a: takes over the existing object `i-1`
        import b: takes over the existing object `i-2`
        create c: it already exists, so this will fail; add `adopt: true` to take it over
    "#]]
    .assert_eq(&summary(&world.plan()));
    expect![[r#"
        import a Success
        import b Success
        create c Error: the object already exists; add `adopt: true` to take it over
        error create/c
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.cloud.log, ["update a"]);
}

#[test]
fn an_import_never_destroys() {
    let mut world =
        World::new("a: { type: cloud.thing, import: i-1, config: { name: a, flavor: x } }");
    world.cloud.plant(json!({ "name": "a" }));
    expect![
        "caisson.yaml:4:67: taking over `a` would destroy it, as `flavor` differs and cannot be \
         changed (make the config match the object, and change it in a later apply)"
    ]
    .assert_eq(&world.plan_error());
}

#[test]
fn the_replace_flag_knows_a_renamed_resource_by_both_addresses() {
    for address in ["old", "new"] {
        let options = PlanOptions {
            replace: addresses(address),
            ..PlanOptions::default()
        };
        let plan = World::applied(OLD).edit("old:", "new:").plan_with(options);
        assert_eq!(
            summary(&plan),
            "replace new: it is the same object as `old`; --replace asks for it\n"
        );
    }
}

#[test]
fn what_a_deferred_block_is_moved_from_is_not_deleted() {
    let blocks = [
        "new: { type: cloud.thing, forEach: [a], when: '${k.ready}', movedFrom: old }",
        r#"new: { type: cloud.thing, forEach: '${k.ready ? ["a"] : []}', movedFrom: 'old["${each.key}"]' }"#,
        r#"new: { type: cloud.thing, forEach: ['old["a"]'], movedFrom: '${each.value}', dependsOn: [late] }
        late: { type: cloud.plain, when: '${!k.ready}' }"#,
        "/stacks: { s: { source: s, when: '${k.ready}', movedFrom: gone } }",
    ];
    for block in blocks {
        let mut world = match block.starts_with("new") {
            true => World::new("old: { type: cloud.thing, forEach: [a] }"),
            false => World::new("/stacks: { gone: { source: s } }"),
        };
        world
            .write(
                "s/caisson.yaml",
                "resources: { inner: { type: cloud.thing } }",
            )
            .converge();
        assert_eq!(
            world.declare(&format!("{KEY}\n{block}")).converge(),
            ["create k"],
            "{block}"
        );
    }
}

#[test]
fn a_rename_waits_for_its_new_block_to_be_planned() {
    let mut world = World::applied(&format!(
        "{OLD}\nother: {{ type: cloud.plain, config: {{ name: other }} }}"
    ));
    world.declare(&format!(
        "{KEY}\nnew: {{ type: cloud.thing, when: '${{k.ready}}', config: {{ name: x }} }}"
    ));
    expect![[r#"
        create k
        delete other
        deferred new: its `when` will be known once `k` is applied
        deferred old: it may move to `new`, which cannot be planned yet
    "#]]
    .assert_eq(&summary(&world.plan()));
    let targeted = PlanOptions {
        targets: addresses("old"),
        ..PlanOptions::default()
    };
    assert_eq!(summary(&world.plan_with(targeted)), "delete old\n");
    assert_eq!(world.converge(), ["create k", "delete other"]);
}

#[test]
fn a_rename_beside_a_failed_lookup_deletes_nothing() {
    let mut world = World::applied(OLD);
    world.declare(
        "/lookups: { l: { type: cloud.thing, config: { name: missing } } }
        new: { type: cloud.thing, config: { name: x, note: '${l.note}' } }",
    );
    expect![[r#"
        held new: it depends on `l`, which failed
        held old: it may move to `new`, which cannot be planned yet
        failed l: the lookup found no object for {"name":"missing"}
    "#]]
    .assert_eq(&summary(&world.plan()));
    world.apply();
    assert_eq!(world.cloud.names(), ["x"]);
}

#[test]
fn a_rename_whose_identity_shows_late_is_still_a_move() {
    let renamed = |name: &str| {
        let mut world = World::applied(OLD);
        let name = format!(r#"${{k.ready ? "{name}" : ""}}"#);
        world.declare(&format!(
            "{KEY}\nnew: {{ type: cloud.thing, config: {{ name: '{name}' }} }}"
        ));
        world
    };
    expect![[r#"
        create k
        create new: deletes of its type wait for it, in case it turns out to be one of those objects
        delete old
    "#]]
    .assert_eq(&summary(&renamed("x").plan()));
    assert_eq!(
        outcomes(&renamed("x").apply()),
        "create k Success\nmove new Success\n"
    );
    assert_eq!(
        renamed("y").converge(),
        ["create k", "create y", "delete x"]
    );

    // The delete may be what makes room.
    let mut world = renamed("y");
    world
        .fault("create y", Fault::Fails(ErrorKind::Other, "over quota"))
        .apply();
    assert_eq!(world.cloud.log, ["create k", "delete x"]);
}

#[test]
fn the_plan_tells_of_an_object_that_is_left_in_the_way() {
    let mut world = World::applied(OLD);
    let plan = world
        .edit("old:", "new:")
        .edit("resources:", "removed: [old]\nresources:")
        .plan();
    expect![[r#"
        create new: `old` leaves its object there, so this will fail
        forget old: `removed` lists it; the object is left as it is
    "#]]
    .assert_eq(&summary(&plan));
    assert_eq!(plan.warnings.len(), 1);
    let plan = world.edit("{ type", "{ adopt: true, type").plan();
    assert_eq!(
        plan.actions[0].reason,
        "takes over the object that `old` leaves behind"
    );
    assert!(world.converge().is_empty());
}
