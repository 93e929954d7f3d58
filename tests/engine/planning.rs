//! Stack and state in, plan and order of calls out.

use caisson_engine::PlanOptions;
use caisson_model::driver::ErrorKind;
use expect_test::expect;
use serde_json::json;

use crate::world::{Fault, World, addresses, outcomes, summary};

const FAMILY: &str = "p: { type: cloud.thing, config: { name: p, flavor: x } }
    c: { type: cloud.thing, config: { name: c, parent: '${p.id}' } }";

fn destroy() -> PlanOptions {
    PlanOptions { destroy: true, ..PlanOptions::default() }
}

#[test]
fn dependencies_are_per_leaf_through_locals_and_stacks() {
    let mut world = World::new(
        "/locals: { ids: '${merge({ a = a.id }, { b = b.id })}' }
        /stacks: { s: { source: s, values: { early: '${locals.ids.a}', late: '${b.id}' } } }
        a: { type: cloud.thing, config: { name: a } }
        b: { type: cloud.thing, config: { name: b, link: '${s.first}' } }",
    );
    world.write(
        "s/caisson.yaml",
        "resources:
           first: { type: cloud.thing, config: { name: first, link: '${values.early}' } }
           last: { type: cloud.thing, config: { name: last, link: '${values.late}' } }\n\
         outputs: { first: '${first.id}', last: '${last.id}' }",
    );
    assert_eq!(world.converge(), ["create a", "create first", "create b", "create last"]);
}

#[test]
fn instances_of_one_block_may_form_a_chain() {
    let link = "${each.value == 0 ? \"\" : a[tostring(each.value - 1)].id}";
    let mut world = World::new(&format!(
        "a: {{ type: cloud.thing, forEach: '${{range(3)}}', config: {{ name: 'n${{each.key}}', link: '{link}' }} }}"
    ));
    assert_eq!(world.converge(), ["create n0", "create n1", "create n2"]);
}

#[test]
fn a_real_cycle_prints_its_path() {
    let mut world = World::new(
        "/locals: { via: '${c.id}' }
        a: { type: cloud.thing, config: { link: '${b.id}' } }
        b: { type: cloud.thing, config: { link: '${locals.via}' } }
        c: { type: cloud.thing, dependsOn: [a] }
        d: { type: cloud.thing, config: { link: '${d.id}' } }",
    );
    expect![[r#"
        caisson.yaml:5:3: dependency cycle: a -> b -> c -> a (each needs the next; remove one of these references or `dependsOn` entries)
        caisson.yaml:8:3: dependency cycle: d -> d (each needs the next; remove one of these references or `dependsOn` entries)"#]].assert_eq(&world.plan_error());
}

#[test]
fn a_partly_unknown_map_keeps_its_keys_and_only_the_chosen_arm_counts() {
    let mut world = World::new(
        "/locals: { map: \"${try({ x = a.id, y = 1 }, {})}\" }
        a: { type: cloud.thing, config: { name: a, tags: '${true ? { n = 1 } : [b.x.id]}' } }
        b: { type: cloud.thing, forEach: '${locals.map}', config: { name: '${each.key}', note: '${each.value}' } }",
    );
    expect![[r#"
        create a
        create b["x"]
        create b["y"]
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["create a", "create y", "create x"]);
}

#[test]
fn inserting_into_a_list_touches_one_instance() {
    let mut world = World::applied(
        "a: { type: cloud.thing, forEach: [{ n: x }, { n: z }], key: '${each.value.n}', config: { name: '${each.key}' } }",
    );
    assert_eq!(world.edit("{ n: z }", "{ n: y }, { n: z }").converge(), ["create y"]);
}

#[test]
fn when_keeps_the_address() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: a } }");
    assert!(world.edit("type:", "when: '${1 < 2}', type:").converge().is_empty());
    assert_eq!(world.edit("1 < 2", "1 > 2").converge(), ["delete a"]);
}

#[test]
fn unknown_keys_are_deferred_and_nothing_under_them_counts_as_removed() {
    let mut world = World::new(
        "a: { type: cloud.thing, config: { name: a, flavor: x } }
        b: { type: cloud.thing, forEach: ['${a.id}'], config: { name: 'b-${each.key}' } }
        c: { type: cloud.thing, dependsOn: [b], config: { name: c } }",
    );
    expect![[r#"
        create a
        deferred b: the keys of its `forEach` will be known once `a` is applied
        deferred c: it depends on `b`, which is deferred
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["create a", "create b-i-1", "create c"]);
    assert_eq!(world.shown.len(), 2);

    world.edit("flavor: x", "flavor: y").edit("b: { type", "b: { protected: false, type");
    expect![[r#"
        replace a: `flavor` cannot be changed in place
        deferred b: the keys of its `forEach` will be known once `a` is applied
        deferred c: it depends on `b`, which is deferred
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge().len(), 4);
}

#[test]
fn the_gate_runs_in_each_round() {
    let mut world = World::applied(
        "a: { type: cloud.thing, config: { name: a, flavor: x } }
        b: { type: cloud.thing, protected: true, forEach: ['${a.id}'], config: { name: 'b-${each.key}' } }",
    );
    expect![[r#"
        replace a Success
        fatal plan would require destructive action on 1 protected resource(s):
          b["i-1"] (delete)
        to authorize, re-run with:
          --allow-replace='b["i-1"]'
    "#]]
    .assert_eq(&outcomes(&world.edit("flavor: x", "flavor: y").apply()));
}

#[test]
fn a_driver_whose_config_is_unknown_defers_its_resources() {
    let mut world = World::new(
        "/drivers: { cloud: {}, inner: { source: cloud, config: { at: '${a.id}' } } }
        a: { type: cloud.thing, config: { name: a } }
        b: { type: inner.thing, config: { name: b } }",
    );
    expect![[r#"
        create a
        deferred b: driver `inner` is not ready: its config will be known once `a` is applied
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["create a", "create b"]);
    world.apply_with(destroy());
    assert_eq!(world.cloud.log, ["delete b", "delete a"]);
}

const LATE_LOOKUP: &str = "/lookups: { l: { type: cloud.thing, config: { name: source } } }
    source: { type: cloud.thing, config: { name: source, note: x, size: 1 } }
    user: { type: cloud.thing, config: { name: user, flavor: '${l.note}' } }";

#[test]
fn a_replace_that_hangs_on_a_late_lookup_is_decided_on_the_real_value() {
    let mut world = World::applied(&LATE_LOOKUP.replacen("name: source", "name: '${source.name}'", 1));
    world.edit("size: 1", "size: 2");
    expect![[r#"
        update source
        replace user ?: `flavor` cannot be changed in place; replaced only if the real value differs
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["update source"]);
    assert_eq!(world.edit("note: x", "note: y").converge(), ["update source", "delete user", "create user"]);
}

#[test]
fn a_failed_lookup_holds_back_only_its_dependents_and_not_destroy() {
    let mut world = World::applied(&LATE_LOOKUP.replacen("name: source", "name: '${source.name}'", 1));
    world.edit("name: '${source.name}'", "name: missing").edit("size: 1", "size: 2");
    expect![[r#"
        update source
        held user: it depends on `l`, which failed
        failed l: the lookup found no object for {"name":"missing"}
    "#]]
    .assert_eq(&summary(&world.plan()));
    expect![[r#"
        update source Success
        error lookup/l
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    expect![[r#"
        delete user Success
        delete source Success
    "#]]
    .assert_eq(&outcomes(&world.apply_with(destroy())));
}

#[test]
fn ignored_paths_are_read_again_just_before_the_update() {
    let mut world =
        World::applied("a: { type: cloud.thing, ignoreChanges: [size], config: { name: a, size: 1, note: x } }");
    world.cloud.set("a", "size", 5);
    assert!(world.converge().is_empty());
    world
        .edit("note: x", "note: y")
        .fault("approve", Fault::Meanwhile(|world| world.cloud.set("a", "size", 9)))
        .converge();
    assert_eq!(world.cloud.thing("a").config.to_string(), r#"{"name":"a","note":"y","size":9}"#);
}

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
    assert_eq!(world.converge(), ["delete p", "create p", "create c", "create g"]);
}

#[test]
fn a_replace_cascades_with_dependents_deleted_first() {
    let mut world = World::applied(FAMILY);
    expect![[r#"
        replace p: `flavor` cannot be changed in place
        replace c: `parent` cannot be changed in place; it has to be deleted before the new value can be known
    "#]]
    .assert_eq(&summary(&world.edit("flavor: x", "flavor: y").plan()));
    assert_eq!(world.converge(), ["delete c", "delete p", "create p", "create c"]);
}

#[test]
fn create_first_reaches_only_what_is_replaced_and_names_the_cause() {
    let mut world = World::applied(&FAMILY.replace("c: { type", "c: { createBeforeDestroy: true, type"));
    assert_eq!(world.edit("name: c", "name: d").converge(), ["create d", "delete c"]);
    world.edit("name: d", "name: e").edit("name: p", "name: q");
    expect![[r#"
        replace p +/-: `name` cannot be changed in place; created first, because the old `c` has `createBeforeDestroy` and still needs it
        replace c +/-: `name` cannot be changed in place; `parent` cannot be changed in place
    "#]].assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge(), ["create q", "create e", "delete d", "delete p"]);
    expect!["caisson.yaml:4:3: cannot replace `p`: it must be created before it is deleted (the old `c` has `createBeforeDestroy` and still needs it), but the old and the new object have the same identity (give the new object another name, remove `createBeforeDestroy`, or replace one resource at a time)"].assert_eq(&world.edit("name: e", "name: f").edit("flavor: x", "flavor: y").plan_error());
}

#[test]
fn create_first_refuses_a_shared_identity_also_when_it_shows_late() {
    let mut world =
        World::applied("a: { type: cloud.thing, createBeforeDestroy: true, config: { name: a, flavor: x } }");
    expect!["caisson.yaml:4:3: cannot replace `a`: it must be created before it is deleted (it has `createBeforeDestroy`), but the old and the new object have the same identity (give the new object another name, remove `createBeforeDestroy`, or replace one resource at a time)"].assert_eq(&world.edit("flavor: x", "flavor: y").plan_error());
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
    let mut world =
        World::applied("a: { type: cloud.thing, createBeforeDestroy: true, config: { note: a, flavor: x } }");
    world.edit("flavor: x", "flavor: y");
    world.fault("create a", Fault::Alters(|reply| crate::world::object_in(reply).id = "i-1".into()));
    assert_eq!(outcomes(&world.apply()), "replace a Success\n");
    assert!(world.cloud.deleted.is_empty());
    assert_eq!(world.recorded(), ["a"]);
}

#[test]
fn a_rename_is_a_move_that_keeps_protection_and_order() {
    let mut world = World::applied(&FAMILY.replace("p: { type", "p: { protected: true, type"));
    world.declare(&FAMILY.replace("p: {", "q: {").replace("p.id", "q.id"));
    let targeted = PlanOptions { targets: addresses("p"), ..PlanOptions::default() };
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
        "a: { type: cloud.thing, config: { name: x } }\nb: { type: cloud.thing, adopt: true, config: { name: x } }",
    );
    expect!["caisson.yaml:5:3: `a` and `b` would manage the same object (give one another name, or remove it)"]
        .assert_eq(&world.plan_error());
}

#[test]
fn an_identity_is_freed_before_it_is_claimed() {
    let mut world =
        World::applied("a: { type: cloud.thing, config: { name: x } }\nb: { type: cloud.thing, config: { name: y } }");
    world.declare("a: { type: cloud.thing, config: { name: y } }\nb: { type: cloud.thing, config: { name: x } }");
    assert_eq!(world.converge(), ["delete x", "delete y", "create x", "create y"]);
    world.declare("n: { type: cloud.thing, config: { name: y } }\na: { type: cloud.thing, config: { name: x } }");
    expect![""].assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge().len(), 4);
}

#[test]
fn moved_from_covers_instances_collections_and_stacks() {
    let mut world = World::new(
        "/stacks: { s: { source: s, forEach: [k] } }
        a: { type: cloud.thing, forEach: [x, y], config: { note: '${each.key}' } }
        b: { type: cloud.thing, forEach: [x] }",
    );
    world.write("s/caisson.yaml", "resources: { inner: { type: cloud.thing } }").converge();
    world.declare(
        r#"/stacks: { t: { source: s, forEach: [k], movedFrom: s } }
        c: { type: cloud.thing, movedFrom: a, forEach: [x, y], config: { note: '${each.key}' } }
        d: { type: cloud.thing, movedFrom: 'b["${lower(each.key)}"]', forEach: [X] }"#,
    );
    world.write("s/caisson.yaml", "resources: { renamed: { type: cloud.thing, movedFrom: inner } }");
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
    expect!["caisson.yaml:5:3: `b` cannot be moved from `a`: it is still declared (apply the move first, and reuse the old name afterwards)"]
        .assert_eq(&world.declare("a: { type: cloud.thing }\nb: { type: cloud.thing, movedFrom: a }").plan_error());
}

#[test]
fn what_does_not_converge_is_named_by_field() {
    let mut world = World::new("a: { type: cloud.thing, config: { name: a, size: 1 } }");
    let report = world.fault("applied a", Fault::Meanwhile(|world| world.cloud.set("a", "size", 2))).apply();
    assert!(report.errors.is_empty());
    expect![[r#"[{"resource":"a","changes":[{"path":"size","old":2,"new":1,"force_new":false,"unknown":false,"secret":false}],"reason":null}]"#]].assert_eq(&serde_json::to_string(&report.not_converged).unwrap());
}

#[test]
fn wait_for_holds_dependents_also_after_a_timeout() {
    let mut world = World::new(
        "a: { type: cloud.thing, waitFor: '${self.ready}', timeout: 1s, config: { name: a, readyAfter: 9 } }
        b: { type: cloud.thing, dependsOn: [a], config: { name: b } }",
    );
    expect![[r#"
        create a Error: timed out before `waitFor` held
        create b Skipped: it has to follow `a`, which failed
        error create/a
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    expect![[r#"
        update a ?: its `waitFor` does not hold yet
        create b
    "#]]
    .assert_eq(&summary(&world.edit("1s", "1m").plan()));
    assert_eq!(world.converge(), ["create a", "create b"]);
    assert!(world.cloud.thing("a").reads >= 9);
}

#[test]
fn a_dependent_lets_go_before_its_old_parent_is_deleted() {
    let mut world = World::applied(
        "p: { type: cloud.thing, config: { name: p } }\nc: { type: cloud.thing, config: { name: c, link: '${p.id}' } }",
    );
    world.declare(
        "q: { type: cloud.thing, config: { name: q } }\nc: { type: cloud.thing, config: { name: c, link: '${q.id}' } }",
    );
    expect![[r#"
        create q Success
        update c Error: no
        delete p Skipped: it has to follow `c`, which failed
        error update/c
    "#]]
    .assert_eq(&outcomes(&world.fault("update c", Fault::Fails(ErrorKind::Other, "no")).apply()));
    assert_eq!(world.converge(), ["create q", "update c", "delete p"]);
}

#[test]
fn replace_on_and_the_replace_flag_force_a_replace() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: a } }");
    expect![[r#"
        record a
    "#]]
    .assert_eq(&summary(&world.edit("type:", "replaceOn: [1], type:").plan()));
    world.converge();
    assert_eq!(world.edit("[1]", "[2]").converge(), ["delete a", "create a"]);
    expect![[r#"
        replace a: --replace asks for it
    "#]]
    .assert_eq(&summary(&world.plan_with(PlanOptions { replace: addresses("a"), ..PlanOptions::default() })));
}

#[test]
fn the_replace_flag_holds_for_one_round_only() {
    let mut world = World::applied(
        "a: { type: cloud.thing, config: { name: a } }
        b: { type: cloud.thing, forEach: ['${a.id}'] }",
    );
    world.apply_with(PlanOptions { replace: addresses("a"), ..PlanOptions::default() });
    assert_eq!(world.cloud.log.iter().filter(|call| *call == "create a").count(), 1);
    assert!(!world.plan().has_changes());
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
    world.apply_with(PlanOptions { allow_replace: addresses("b"), ..PlanOptions::default() });
    assert!(world.state.records.is_empty() && world.state.drivers.is_empty());
    assert_eq!(world.cloud.names(), ["a", "b"]);
}

#[test]
fn a_retained_object_outlives_its_replacement() {
    let mut world = World::applied("a: { type: cloud.thing, deletionPolicy: retain, config: { name: a, flavor: x } }");
    assert_eq!(world.edit("name: a", "name: b").converge(), ["create b"]);
    expect!["caisson.yaml:4:3: cannot replace `a`: it is retained, but the old and the new object have the same identity (give the new object another name, remove `deletionPolicy: retain` in an apply of its own, or replace one resource at a time)"].assert_eq(&world.edit("flavor: x", "flavor: y").plan_error());
}

#[test]
fn import_and_adopt_show_in_the_plan() {
    let mut world = World::new(
        "a: { type: cloud.plain, import: i-1, config: { name: a, size: 2 } }
        b: { type: cloud.thing, adopt: true, config: { name: b } }
        c: { type: cloud.thing, config: { name: c } }",
    );
    expect!["caisson.yaml:4:3: `a` imports `i-1`, which does not exist (correct the id, or remove `import` to create the object)"].assert_eq(&world.plan_error());
    ["a", "b", "c"].into_iter().for_each(|name| drop(world.cloud.plant(json!({ "name": name }))));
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
    let mut world = World::new("a: { type: cloud.thing, import: i-1, config: { name: a, flavor: x } }");
    world.cloud.plant(json!({ "name": "a" }));
    expect!["caisson.yaml:4:67: taking over `a` would destroy it, as `flavor` differs and cannot be changed (make the config match the object, and change it in a later apply)"].assert_eq(&world.plan_error());
}

#[test]
fn selectors_follow_the_order() {
    let mut world = World::new(&format!("{FAMILY}\nz: {{ type: cloud.thing, config: {{ name: z }} }}"));
    let plan = |world: &mut World, targets, excludes, destroy| {
        let options = PlanOptions {
            targets: addresses(targets),
            excludes: addresses(excludes),
            destroy,
            ..PlanOptions::default()
        };
        world.try_plan(options).map_or_else(|error| error.to_string(), |planned| summary(&planned.plan))
    };
    assert_eq!(plan(&mut world, "c", "", false), "create p\ncreate c\n");
    expect![[r#"
        create z
        held p: --exclude leaves it out
        held c: held back by `p`, which --exclude leaves out
    "#]]
    .assert_eq(&plan(&mut world, "", "p", false));
    expect!["--target names `zz`, which is neither declared nor in the state (did you mean `z`?)"]
        .assert_eq(&plan(&mut world, "zz", "", false));
    world.converge();
    assert_eq!(plan(&mut world, "p", "", true), "delete c\ndelete p\n");
    expect![[r#"
        delete z
        held c: --exclude leaves it out
        held p: held back by `c`, which --exclude leaves out
    "#]]
    .assert_eq(&plan(&mut world, "", "c", true));
}

#[test]
fn an_excluded_resource_may_be_unreadable() {
    let mut world = World::applied(FAMILY);
    let unreadable = Fault::Fails(ErrorKind::Forbidden, "no access");
    expect!["caisson.yaml:4:3: cannot plan `p`: no access"]
        .assert_eq(&world.fault("read p", unreadable.clone()).plan_error());
    let options = PlanOptions { excludes: addresses("p"), ..PlanOptions::default() };
    expect![[r#"
        held p: --exclude leaves it out
        held c: held back by `p`, which --exclude leaves out
    "#]]
    .assert_eq(&summary(&world.fault("read p", unreadable).plan_with(options)));
}

#[test]
fn a_changed_target_is_refused_until_the_user_replaces() {
    let mut world = World::new("a: { type: cloud.thing, config: { name: a } }");
    world.cloud.target = "east".into();
    world.converge();
    world.cloud.target = "west".into();
    world.cloud.things.clear();
    expect!["caisson.yaml:4:3: `a` was made by driver `cloud` in `east`, but driver `cloud` reaches `west` (point the driver back, make a new object with `--replace=a`, or leave the old one with `caisson state forget a`)"].assert_eq(&world.plan_error());
    world.apply_with(PlanOptions { replace: addresses("a"), ..PlanOptions::default() });
    assert_eq!(world.converge(), ["create a"]);
}

#[test]
fn an_older_or_missing_driver_is_refused() {
    let mut world = World::new("a: { type: cloud.thing }");
    world.cloud.schema_version = 2;
    world.converge();
    world.cloud.schema_version = 1;
    expect!["caisson.yaml:4:3: `a` was recorded with schema version 2 of `thing`, but driver `cloud` has only version 1 (use the newer driver again)"].assert_eq(&world.plan_error());
    expect!["driver `cloud` is no longer in the stack file, but still has resources: `a` (to delete them, put the driver back until they are gone; to leave them as they are, list them under `removed` or run `caisson state forget`)"].assert_eq(&world.declare("/drivers: {}").plan_error());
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
fn wrong_resource_keys_are_all_told_at_once() {
    let mut world = World::new(
        "/drivers: { cloud: {}, other: { source: cloud, allow: { wirte: [out] }, limits: { memory: 5 } } }
        a: { type: cloud.thing, protected: maybe, timeout: soon, deletionPolicy: keep, ignoreChanges: [szie] }
        b: { type: cloud.thnig }
        c: { type: cloud.thing, when: '${sensitive(true)}' }
        d: { type: cloud.thing, forEach: [x] }
        f: { type: cloud.thing, waitFor: self.ready }
        e: { type: cloud.thing, dependsOn: ['d[\"y\"]'] }",
    );
    expect![[r#"
        caisson.yaml:2:63: `allow` has no key `wirte` (did you mean `write`?)
        caisson.yaml:2:90: `memory` cannot be 5 (write a size, such as 512MiB)
        caisson.yaml:4:38: `protected` cannot be "maybe" (write `true` or `false`)
        caisson.yaml:4:54: `timeout` cannot be "soon" (write a duration, such as 500ms, 30s, 5m or 1h30m)
        caisson.yaml:4:76: `deletionPolicy` cannot be "keep" (write `delete` or `retain`)
        caisson.yaml:4:98: `ignoreChanges` names `szie`, which is not a config field (did you mean `size`?)
        caisson.yaml:5:14: driver `cloud` has no type `thnig` (did you mean `thing`?)
        caisson.yaml:6:33: `when` depends on a secret, which the plan would give away (wrap the condition in nonsensitive() if it may be known)
        caisson.yaml:8:36: `waitFor` cannot be "self.ready" (write a condition inside `${}`, such as ${self.ready})
        caisson.yaml:9:39: `dependsOn` names `d["y"]`, which does not exist (did you mean `d["x"]`?)"#]].assert_eq(&world.plan_error());
}

#[test]
fn a_policy_keeps_a_stored_secret_with_those_that_had_it() {
    let stack = "/drivers: { cloud: {}, other: { source: cloud } }
        k: { type: cloud.keyed, config: { name: k } }
        user: { type: other.thing, config: { name: user, note: 'key=${k.key}' } }";
    let mut world = World::new(stack);
    world.confine_secrets = true;
    world.converge();
    let refusals = [("key=${k.key}", "${upper(k.key)}"), ("cloud: {}", "cloud: { config: { at: elsewhere } }")];
    let refusals = refusals.map(|(old, new)| world.declare(stack).edit(old, new).plan_error() + "\n");
    expect![[r#"
        caisson.yaml:5:3: cannot plan `user`: the policy refuses to hand a stored secret to driver `other`: it did not have that secret, for this target, at the last apply
        caisson.yaml:4:3: cannot plan `k`: the policy refuses to hand a stored secret to driver `cloud`: its code, config or grants changed since the last apply
    "#]].assert_eq(&refusals.concat());
}

#[test]
fn outputs_keep_their_recorded_value_while_what_they_read_has_not_changed() {
    let mut world =
        World::applied("/outputs: { size: '${a.size}' }\na: { type: cloud.thing, config: { name: a, size: 1 } }");
    world.edit("size: 1", "size: 2").fault("update a", Fault::Fails(ErrorKind::Other, "no"));
    assert_eq!(world.apply().outputs["size"].to_string(), "1");
    assert_eq!(world.apply().outputs["size"].to_string(), "2");
}
