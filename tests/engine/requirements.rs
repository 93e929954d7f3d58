//! `inputs` and `checks` whose values are known only during the apply.

use expect_test::expect;

use crate::world::{World, outcomes};

/// The first thing that the cloud makes has the serial 1.
const PARENT: &str = "/stacks: { s: { source: s, values: { size: '${a.serial}' } } }
    a: { type: cloud.thing, config: { name: a } }
    user: { type: cloud.thing, config: { name: user, size: '${s.size}' } }";

const MODULE: &str = "
outputs: { size: '${values.size}' }
resources:
  sized: { type: cloud.thing, config: { name: sized, size: '${values.size}' } }
  other: { type: cloud.thing, config: { name: other } }
";

fn with_module(header: &str) -> World {
    let mut world = World::new(PARENT);
    world.write("s/caisson.yaml", &format!("{header}{MODULE}"));
    world.parallelism = 1;
    world
}

#[test]
fn an_unknown_input_is_judged_before_anything_that_reads_it() {
    let mut world = with_module("inputs: { size: { type: integer, minimum: 50 } }");
    world.plan();
    expect![[r#"
        create a Success
        create s/sized Skipped: the `inputs` of `s` do not hold
        create s/other Success
        create user Skipped: the `inputs` of `s` do not hold
        error inputs/s
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    assert_eq!(world.cloud.names(), ["a", "other"]);
    expect!["caisson.yaml:3:43: input `size` must be at least 50; it is 1 (in `s`)"]
        .assert_eq(&world.plan_error());

    let mut world = with_module("inputs: { size: { type: integer, minimum: 1 } }");
    assert_eq!(world.converge().len(), 4);
}

#[test]
fn an_unknown_check_holds_back_its_whole_stack() {
    let mut world = with_module("checks: [{ assert: '${values.size > 50}', message: too small }]");
    let report = world.apply();
    expect![[r#"
        create a Success
        create s/sized Skipped: the `checks` of `s` do not hold
        create s/other Skipped: the `checks` of `s` do not hold
        create user Skipped: the `checks` of `s` do not hold
        error checks/s
    "#]]
    .assert_eq(&outcomes(&report));
    expect![[r#"[{"resource":"s","action":"checks","error":"s/caisson.yaml:1:20: too small (`values.size` is 1)"}]"#]].assert_eq(&serde_json::to_string(&report.errors).unwrap());
    assert_eq!(world.cloud.names(), ["a"]);

    let mut world = with_module("checks: [{ assert: '${values.size > 0}' }]");
    assert_eq!(world.converge().len(), 4);
}

#[test]
fn a_check_that_nothing_waits_for_still_fails_the_apply_and_never_a_destroy() {
    let mut world = World::new(
        "/checks: [{ assert: '${a.serial > 50}' }]
        a: { type: cloud.thing, config: { name: a } }",
    );
    expect![[r#"
        create a Success
        error checks/<root>
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    let report = world.apply_with(crate::planning::destroy());
    assert!(report.errors.is_empty() && report.fatal.is_none());
    assert_eq!(world.cloud.names(), [""; 0]);
}

#[test]
fn they_add_no_cycle_where_a_stack_feeds_its_own_input() {
    let mut world = World::new(
        "/stacks: { s: { source: s, values: { early: x, late: '${b.id}' } } }
        b: { type: cloud.thing, config: { name: b, link: '${s.first}' } }",
    );
    world.write(
        "s/caisson.yaml",
        "inputs: { early: { type: string }, late: { type: string, secret: true } }
checks: [{ assert: '${values.early != values.late}' }]
outputs: { first: '${first.id}' }
resources:
  first: { type: cloud.thing, config: { name: first, link: '${values.early}' } }
  last: { type: cloud.thing, config: { name: last, link: '${values.late}' } }",
    );
    let changes = world.converge();
    assert_eq!(changes, ["create first", "create b", "create last"]);
}
