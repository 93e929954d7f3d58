//! What forces a replace, and the order of its halves.

use caisson_engine::{ApplyOptions, PlanOptions};
use caisson_model::contract::ErrorKind;
use expect_test::expect;

use crate::planning::FAMILY;
use crate::world::{Fault, World, addresses, outcomes, summary};

#[test]
fn what_went_with_a_replaced_parent_is_restored_however_deep() {
    let mut world = World::applied(
        "p: { type: cloud.thing, config: { name: p, flavor: x } }
        c: { type: cloud.thing, config: { name: c, within: '${p.name}' } }
        g: { type: cloud.thing, config: { name: g, within: '${c.name}' } }
        s: { type: cloud.thing, config: { name: s, note: '${p.name}' } }",
    );
    expect![[r#"
        replace p: `flavor` cannot be changed in place
        update c ?: read again once `p` is replaced, and restored if it went with it
        update s ?: read again once `p` is replaced, and restored if it went with it
    "#]]
    .assert_eq(&summary(&world.edit("flavor: x", "flavor: y").plan()));
    assert_eq!(
        world.converge(),
        ["delete p", "create p", "create c", "create g"]
    );

    let options = PlanOptions {
        save: true,
        ..PlanOptions::default()
    };
    let saved = world
        .edit("flavor: y", "flavor: z")
        .try_plan(options)
        .unwrap()
        .saved;
    let report = world
        .try_apply(ApplyOptions {
            saved,
            ..ApplyOptions::default()
        })
        .unwrap();
    assert_eq!(
        report
            .deferred
            .iter()
            .map(|note| note.resource.as_str())
            .collect::<Vec<_>>(),
        ["c"]
    );
}

#[test]
fn a_replace_cascades_with_dependents_deleted_first() {
    let mut world = World::applied(FAMILY);
    expect![[r#"
        replace p: `flavor` cannot be changed in place
        replace c: `parent` cannot be changed in place; it has to be deleted before the new value can be known
    "#]]
    .assert_eq(&summary(&world.edit("flavor: x", "flavor: y").plan()));
    assert_eq!(
        world.converge(),
        ["delete c", "delete p", "create p", "create c"]
    );
}

#[test]
fn create_first_reaches_only_what_is_replaced_and_names_the_cause() {
    let mut world =
        World::applied(&FAMILY.replace("c: { type", "c: { createBeforeDestroy: true, type"));
    assert_eq!(
        world.edit("name: c", "name: d").converge(),
        ["create d", "delete c"]
    );
    world.edit("name: d", "name: e").edit("name: p", "name: q");
    expect![[r#"
        replace p +/-: `name` cannot be changed in place; created first, because the old `c` has `createBeforeDestroy` and still needs it
        replace c +/-: `name` cannot be changed in place; `parent` cannot be changed in place
    "#]].assert_eq(&summary(&world.plan()));
    assert_eq!(
        world.converge(),
        ["create q", "create e", "delete d", "delete p"]
    );
    expect![
        "caisson.yaml:4:3: cannot replace `p`: it must be created before it is deleted (the old \
         `c` has `createBeforeDestroy` and still needs it), but the old and the new object have \
         the same identity (give the new object another name, remove `createBeforeDestroy`, or \
         replace one resource at a time)"
    ]
    .assert_eq(
        &world
            .edit("name: e", "name: f")
            .edit("flavor: x", "flavor: y")
            .plan_error(),
    );
}

#[test]
fn create_first_refuses_a_shared_identity_also_when_it_shows_late() {
    let mut world = World::applied(
        "a: { type: cloud.thing, createBeforeDestroy: true, config: { name: a, flavor: x } }",
    );
    expect![
        "caisson.yaml:4:3: cannot replace `a`: it must be created before it is deleted (it has \
         `createBeforeDestroy`), but the old and the new object have the same identity (give the \
         new object another name, remove `createBeforeDestroy`, or replace one resource at a time)"
    ]
    .assert_eq(&world.edit("flavor: x", "flavor: y").plan_error());
    world
        .edit("name: a", "name: '${b.id == \"\" ? \"z\" : \"a\"}'")
        .edit("resources:", "resources:\n  b: { type: cloud.thing }");
    expect![[r#"
        create b Success
        replace a Error: replace: create: the new object would have the old one's identity; change its name, or remove `createBeforeDestroy`
        error replace/a
    "#]].assert_eq(&outcomes(&world.apply()));
    assert!(world.cloud.deleted.is_empty());
}

#[test]
fn the_old_object_is_not_deleted_when_the_new_one_has_its_id() {
    let mut world = World::applied(
        "a: { type: cloud.thing, createBeforeDestroy: true, config: { note: a, flavor: x } }",
    );
    world.edit("flavor: x", "flavor: y");
    world.fault(
        "create a",
        Fault::Alters(|reply| crate::world::object_in(reply).id = "i-1".into()),
    );
    assert_eq!(outcomes(&world.apply()), "replace a Success\n");
    assert!(world.cloud.deleted.is_empty());
    assert_eq!(world.recorded(), ["a"]);
}

#[test]
fn an_identity_is_freed_before_it_is_claimed() {
    let mut world = World::applied(
        "a: { type: cloud.thing, config: { name: x } }\n\
         b: { type: cloud.thing, config: { name: y } }",
    );
    world.declare(
        "a: { type: cloud.thing, config: { name: y } }\n\
         b: { type: cloud.thing, config: { name: x } }",
    );
    assert_eq!(
        world.converge(),
        ["delete x", "delete y", "create x", "create y"]
    );
    world.declare(
        "n: { type: cloud.thing, config: { name: y } }\n\
         a: { type: cloud.thing, config: { name: x } }",
    );
    expect![[r#"
        create n: made once the object of `a` is deleted, as the two have one identity
        replace a: `name` cannot be changed in place; made once the object of `b` is deleted, as the two have one identity
        delete b
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(
        world.converge(),
        ["delete y", "delete x", "create x", "create y"]
    );
}

#[test]
fn a_dependent_lets_go_before_its_old_parent_is_deleted() {
    let mut world = World::applied(
        "p: { type: cloud.thing, config: { name: p } }\n\
         c: { type: cloud.thing, config: { name: c, link: '${p.id}' } }",
    );
    world.declare(
        "q: { type: cloud.thing, config: { name: q } }\n\
         c: { type: cloud.thing, config: { name: c, link: '${q.id}' } }",
    );
    expect![[r#"
        create q Success
        update c Error: no
        delete p Skipped: it has to follow `c`, which failed
        error update/c
    "#]]
    .assert_eq(&outcomes(
        &world
            .fault("update c", Fault::Fails(ErrorKind::Other, "no"))
            .apply(),
    ));
    assert_eq!(world.converge(), ["create q", "update c", "delete p"]);
}

#[test]
fn replace_on_and_the_replace_flag_force_a_replace() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: a } }");
    expect![[r#"
        record a
    "#]]
    .assert_eq(&summary(
        &world.edit("type:", "replaceOn: [1], type:").plan(),
    ));
    world.converge();
    assert_eq!(
        world.edit("[1]", "[2]").converge(),
        ["delete a", "create a"]
    );
    expect![[r#"
        replace a: --replace asks for it
    "#]]
    .assert_eq(&summary(&world.plan_with(PlanOptions {
        replace: addresses("a"),
        ..PlanOptions::default()
    })));
}

#[test]
fn the_replace_flag_holds_for_one_round_only() {
    let mut world = World::applied(
        "a: { type: cloud.thing, config: { name: a } }
        b: { type: cloud.thing, forEach: ['${a.id}'] }",
    );
    world.apply_with(PlanOptions {
        replace: addresses("a"),
        ..PlanOptions::default()
    });
    assert_eq!(
        world
            .cloud
            .log
            .iter()
            .filter(|call| *call == "create a")
            .count(),
        1
    );
    assert!(!world.plan().has_changes());
}

#[test]
fn a_retained_object_outlives_its_replacement() {
    let mut world = World::applied(
        "a: { type: cloud.thing, deletionPolicy: retain, config: { name: a, flavor: x } }",
    );
    assert_eq!(world.edit("name: a", "name: b").converge(), ["create b"]);
    expect![
        "caisson.yaml:4:3: cannot replace `a`: it is retained, but the old and the new object \
         have the same identity (give the new object another name, remove `deletionPolicy: \
         retain` in an apply of its own, or replace one resource at a time)"
    ]
    .assert_eq(&world.edit("flavor: x", "flavor: y").plan_error());
}

#[test]
fn a_changed_target_is_refused_until_the_user_replaces() {
    let mut world = World::new("a: { type: cloud.thing, config: { name: a } }");
    world.cloud.target = "east".into();
    world.converge();
    world.cloud.target = "west".into();
    world.cloud.things.clear();
    expect![
        "caisson.yaml:4:3: `a` was made by driver `cloud` in `east`, but driver `cloud` reaches \
         `west` (if that is the same system under another login, the driver's warning or page \
         says what to set. Otherwise point the driver back, make a new object with `--replace=a`, \
         or leave the old one with `caisson state forget a`)"
    ]
    .assert_eq(&world.plan_error());
    world.apply_with(PlanOptions {
        replace: addresses("a"),
        ..PlanOptions::default()
    });
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn a_changed_type_is_a_replace() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: a } }");
    expect![[r#"
        replace a: its type was `cloud.thing`
    "#]]
    .assert_eq(&summary(&world.edit("cloud.thing", "cloud.plain").plan()));
    assert_eq!(world.converge(), ["delete a", "create a"]);
}

#[test]
fn an_action_that_waits_for_another_round_has_one_outcome() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: x } }");
    world.declare(
        "k: { type: cloud.thing, config: { name: k } }
        b: { type: cloud.thing, config: { name: '${k.ready ? \"x\" : \"z\"}' } }
        c: { type: cloud.thing, dependsOn: [k], config: { name: c } }
        a: { type: cloud.thing, dependsOn: [c], config: { name: y } }",
    );
    world.shown.clear();
    expect![[r#"
        create k Success
        create c Success
        replace a Success
        create b Success
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.shown.len(), 2);
}

#[test]
fn a_replace_that_the_target_leaves_out_is_warned_of() {
    let options = PlanOptions {
        replace: addresses("c"),
        targets: addresses("p"),
        ..PlanOptions::default()
    };
    let plan = World::applied(FAMILY).plan_with(options);
    assert!(plan.actions.is_empty());
    assert_eq!(
        plan.warnings[0].message,
        "`c` is not replaced, as --target leaves it out"
    );
}

#[test]
fn real_values_that_the_server_refuses_stop_a_replace_before_its_delete() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: a } }");
    world.declare(
        "b: { type: cloud.thing, config: { name: b } }
         a: { type: cloud.thing, config: { name: a, flavor: new, size: '${b.serial + 1}' } }",
    );
    world.cloud.policy = Some(crate::cloud::Policy::OddSizes);
    assert_eq!(
        world.apply().errors[0].error,
        "replace: create: the dry run is denied"
    );
    assert_eq!(world.cloud.log, ["create b"]);
}

#[test]
fn a_type_that_rehearses_gets_the_last_word_before_the_delete() {
    let mut world = World::applied("a: { type: cloud.unique, config: { name: a } }");
    let refuse =
        |world: &mut World| _ = world.fault("diff a", Fault::Fails(ErrorKind::Invalid, "refused"));
    world
        .edit("name: a", "name: a, flavor: new")
        .fault("approve", Fault::Meanwhile(refuse));
    assert_eq!(world.apply().errors[0].error, "replace: create: refused");
    assert_eq!(world.converge(), ["delete a", "create a"]);
}

#[test]
fn a_config_that_needs_what_a_dependency_will_bring_is_deferred() {
    let child = "b: { type: cloud.thing, dependsOn: [a], config: { name: b } }";
    let mut world = World::new(&format!(
        "a: {{ type: cloud.thing, config: {{ name: a }} }}\n{child}"
    ));
    let refusal = Fault::Fails(ErrorKind::NotFound, "no quota");
    let plan = world.fault("diff b", refusal.clone()).plan();
    assert_eq!(
        plan.deferred[0].reason,
        "it cannot be planned before `a` is applied (no quota)"
    );
    assert_eq!(
        world.fault("diff b", refusal.clone()).converge(),
        ["create a", "create b"]
    );
    assert!(
        world
            .fault("diff b", refusal)
            .plan_error()
            .contains("cannot plan `b`: no quota")
    );
}

#[test]
fn a_lookup_waits_for_the_object_that_takes_over_its_name() {
    let lookup = "/lookups: { l: { type: cloud.thing, config: { name: '${a.name}' } } }";
    let a = "a: { type: cloud.thing, config: { name: a } }";
    let user = "user: { type: cloud.thing, config: { name: user, link: '${l.id}' } }";
    let mut world = World::applied(&format!(
        "{lookup}\n{a}\n{user}\nb: {{ type: cloud.thing, config: {{ name: b }} }}"
    ));
    world
        .declare(&format!(
            "{lookup}\n{}\n{user}",
            a.replace("name: a", "name: b")
        ))
        .converge();
    let id = world.cloud.id_of("b");
    assert_eq!(world.cloud.thing("user").text("link"), id.as_deref());
}
