//! Stack and state in, plan and order of calls out.

use caisson_engine::PlanOptions;
use caisson_model::contract::ErrorKind;
use expect_test::expect;

use crate::world::{Fault, World, addresses, outcomes, summary};

pub(crate) const FAMILY: &str = "p: { type: cloud.thing, config: { name: p, flavor: x } }
    c: { type: cloud.thing, config: { name: c, parent: '${p.id}' } }";

pub(crate) fn destroy() -> PlanOptions {
    PlanOptions {
        destroy: true,
        ..PlanOptions::default()
    }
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
    assert_eq!(
        world.converge(),
        ["create a", "create first", "create b", "create last"]
    );
}

#[test]
fn instances_of_one_block_may_form_a_chain() {
    let link = "${each.value == 0 ? \"\" : a[tostring(each.value - 1)].id}";
    let mut world = World::new(&format!(
        "a: {{ type: cloud.thing, forEach: '${{range(3)}}', config: {{ name: 'n${{each.key}}', \
         link: '{link}' }} }}"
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
        "a: { type: cloud.thing, forEach: [{ n: x }, { n: z }], key: '${each.value.n}', config: { \
         name: '${each.key}' } }",
    );
    assert_eq!(
        world.edit("{ n: z }", "{ n: y }, { n: z }").converge(),
        ["create y"]
    );
}

#[test]
fn when_keeps_the_address() {
    let mut world = World::applied("a: { type: cloud.thing, config: { name: a } }");
    assert!(
        world
            .edit("type:", "when: '${1 < 2}', type:")
            .converge()
            .is_empty()
    );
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

    world
        .edit("flavor: x", "flavor: y")
        .edit("b: { type", "b: { protected: false, type");
    expect![[r#"
        replace a: `flavor` cannot be changed in place
        deferred b: the keys of its `forEach` will be known once `a` is applied
        deferred c: it depends on `b`, which is deferred
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(world.converge().len(), 4);
}

#[test]
fn a_deferred_record_does_not_hold_back_what_it_waits_for() {
    let key = "k: { type: cloud.thing, config: { name: k, flavor: x } }";
    let mut world = World::applied(&format!(
        "{key}
        middle: {{ type: cloud.thing, config: {{ name: middle, parent: '${{k.id}}' }} }}
        last: {{ type: cloud.thing, when: '${{k.ready}}', dependsOn: [middle], config: {{ name: last }} }}"
    ));
    world.declare(&format!(
        "{key}\nlast: {{ type: cloud.thing, when: '${{k.ready}}', config: {{ name: last }} }}"
    ));
    assert_eq!(
        world.edit("flavor: x", "flavor: y").converge(),
        ["delete middle", "delete k", "create k"]
    );
}

#[test]
fn nor_does_it_through_a_replace_that_has_to_free_an_identity() {
    let child = "child: { type: cloud.thing, forEach: ['${KEY.id}'], config: { name: 'child-${each.key}' \
         } }";
    let mut world = World::applied(&format!(
        "old: {{ type: cloud.thing, config: {{ name: a }} }}
        mover: {{ type: cloud.thing, config: {{ name: b }} }}
        {}",
        child.replace("KEY", "old")
    ));
    world.declare(&format!(
        "new: {{ type: cloud.thing, config: {{ name: b }} }}
        mover: {{ type: cloud.thing, config: {{ name: a }} }}
        {}",
        child.replace("KEY", "new")
    ));
    world.converge();
    let child = format!("child-{}", world.cloud.id_of("b").unwrap());
    assert_eq!(world.cloud.names(), ["a", "b", &child]);
}

#[test]
fn a_deferred_record_whose_identity_its_cause_needs_is_named() {
    let mut world = World::applied(
        "cause: { type: cloud.thing, config: { name: a } }
        holder: { type: cloud.thing, when: '${cause.ready}', config: { name: b } }",
    );
    let plan = world
        .edit("name: b", "name: c")
        .edit("name: a", "name: b")
        .plan();
    expect![
        "`holder` stays deferred, as what it waits for needs the identity of its object (choose \
         another name, or first run `caisson destroy --target=holder`)"
    ]
    .assert_eq(&plan.warnings[0].to_string());
}

#[test]
fn a_failure_behind_a_possible_rename_is_still_reported() {
    let mut world = World::applied(
        "old: { type: cloud.thing, config: { name: a } }
        child: { type: cloud.thing, createBeforeDestroy: true, config: { name: c, parent: '${old.id}' } }
        last: { type: cloud.thing, dependsOn: [child], config: { name: b } }",
    );
    world.declare(
        "new: { type: cloud.thing, config: { name: b } }
        child: { type: cloud.thing, createBeforeDestroy: true, config: { name: c, parent: '${new.id}' } }
        last: { type: cloud.thing, dependsOn: [child], config: { name: a } }",
    );
    assert!(world.plan_error().contains("cannot replace `child`"));
}

#[test]
fn a_deferred_child_that_stops_a_replace_is_named() {
    let mut world = World::applied(
        "parent: { type: cloud.thing, config: { name: parent, flavor: x } }
        child: { type: cloud.thing, forEach: ['${parent.id}'], config: { name: child, parent: '${each.key}' } }",
    );
    expect![[r#"
        replace parent Error: replace: delete: it is in use
        error replace/parent
        warning deferred resources still depend on the old `parent`: `child["i-1"]` (if they keep it from being deleted, first run `caisson destroy --target='child["i-1"]'`)
    "#]]
    .assert_eq(&outcomes(&world.edit("flavor: x", "flavor: y").apply()));
}

#[test]
fn destroy_heeds_the_guards_of_a_block_that_it_cannot_evaluate() {
    let mut world = World::applied(
        "/lookups: { l: { type: cloud.thing, config: { name: '${source.name}' } } }
        source: { type: cloud.thing, config: { name: source, note: x } }
        a: { type: cloud.thing, forEach: ['${l.note}'], config: { name: a } }
        b: { type: cloud.thing, config: { name: b } }",
    );
    world
        .edit("a: { type", "a: { deletionPolicy: retain, type")
        .edit("b: { type", "b: { protected: true, type");
    expect![[r#"
        forget a["x"]: it is retained; the object is left as it is
        delete b
        delete source
        blocked b
    "#]]
    .assert_eq(&summary(
        &world
            .edit("name: b", "name: '${no.such}'")
            .plan_with(destroy()),
    ));
    let error = world
        .edit("retain", "retian")
        .try_plan(destroy())
        .err()
        .unwrap()
        .to_string();
    assert!(
        error.contains(r#"`deletionPolicy` cannot be "retian""#),
        "{error}"
    );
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
    let mut world =
        World::applied(&LATE_LOOKUP.replacen("name: source", "name: '${source.name}'", 1));
    world.edit("size: 1", "size: 2");
    expect![[r#"
        update source
        replace user ?: `flavor` cannot be changed in place; replaced only if the real value differs
    "#]]
    .assert_eq(&summary(&world.plan()));
    assert_eq!(
        outcomes(&world.apply()),
        "update source Success\nupdate user Success\n"
    );
    assert_eq!(world.converge(), ["update source"]);
    assert_eq!(
        world.edit("note: x", "note: y").converge(),
        ["update source", "delete user", "create user"]
    );
}

#[test]
fn a_failed_lookup_holds_back_only_its_dependents_and_not_destroy() {
    let mut world =
        World::applied(&LATE_LOOKUP.replacen("name: source", "name: '${source.name}'", 1));
    world
        .edit("name: '${source.name}'", "name: missing")
        .edit("size: 1", "size: 2");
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
    let mut world = World::applied(
        "a: { type: cloud.thing, ignoreChanges: [size], config: { name: a, size: 1, note: x } }",
    );
    world.cloud.set("a", "size", 5);
    assert!(world.converge().is_empty());
    world
        .edit("note: x", "note: y")
        .fault(
            "approve",
            Fault::Meanwhile(|world| world.cloud.set("a", "size", 9)),
        )
        .converge();
    assert_eq!(
        world.cloud.thing("a").config.to_string(),
        r#"{"name":"a","note":"y","size":9}"#
    );
}

#[test]
fn what_does_not_converge_is_named_by_field() {
    let mut world = World::new("a: { type: cloud.thing, config: { name: a, size: 1 } }");
    let report = world
        .fault(
            "applied a",
            Fault::Meanwhile(|world| world.cloud.set("a", "size", 2)),
        )
        .apply();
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
fn selectors_follow_the_order() {
    let mut world = World::new(&format!(
        "{FAMILY}\nz: {{ type: cloud.thing, config: {{ name: z }} }}"
    ));
    let plan = |world: &mut World, targets, excludes, destroy| {
        let options = PlanOptions {
            targets: addresses(targets),
            excludes: addresses(excludes),
            destroy,
            ..PlanOptions::default()
        };
        world
            .try_plan(options)
            .map_or_else(|error| error.to_string(), |planned| summary(&planned.plan))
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
    let options = PlanOptions {
        excludes: addresses("p"),
        ..PlanOptions::default()
    };
    expect![[r#"
        held p: --exclude leaves it out
        held c: held back by `p`, which --exclude leaves out
    "#]]
    .assert_eq(&summary(
        &world.fault("read p", unreadable).plan_with(options),
    ));
}

#[test]
fn an_older_or_missing_driver_is_refused() {
    let mut world = World::new("a: { type: cloud.thing }");
    world.cloud.schema_version = 2;
    world.converge();
    world.cloud.schema_version = 1;
    expect![
        "caisson.yaml:4:3: `a` was recorded with schema version 2 of `thing`, but driver `cloud` \
         has only version 1 (use the newer driver again)"
    ]
    .assert_eq(&world.plan_error());
    expect![
        "driver `cloud` is no longer in the stack file, but still has resources: `a` (to delete \
         them, put the driver back until they are gone; to leave them as they are, list them \
         under `removed` or run `caisson state forget`)"
    ]
    .assert_eq(&world.declare("/drivers: {}").plan_error());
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
    let refusals = [
        ("key=${k.key}", "${upper(k.key)}"),
        ("cloud: {}", "cloud: { config: { at: elsewhere } }"),
    ];
    let refusals =
        refusals.map(|(old, new)| world.declare(stack).edit(old, new).plan_error() + "\n");
    expect![[r#"
        caisson.yaml:5:3: cannot plan `user`: the policy refuses to hand a stored secret to driver `other`: it did not have that secret, for this target, at the last apply
        caisson.yaml:4:3: cannot plan `k`: the policy refuses to hand a stored secret to driver `cloud`: its code, config or grants changed since the last apply
    "#]].assert_eq(&refusals.concat());
}

#[test]
fn outputs_keep_their_recorded_value_while_what_they_read_has_not_changed() {
    let mut world = World::applied(
        "/outputs: { size: '${a.size}' }\na: { type: cloud.thing, config: { name: a, size: 1 } }",
    );
    world
        .edit("size: 1", "size: 2")
        .fault("update a", Fault::Fails(ErrorKind::Other, "no"));
    assert_eq!(world.apply().outputs["size"].to_string(), "1");
    assert_eq!(world.apply().outputs["size"].to_string(), "2");
}
