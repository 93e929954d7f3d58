//! What stops a plan before its first change: protection, and the user.

use caisson_engine::PlanOptions;
use expect_test::expect;

use super::A;
use crate::world::{World, addresses, outcomes};

#[test]
fn the_gate_lists_every_blocker_and_stops_everything() {
    let mut world = World::applied(
        r#"a: { type: cloud.thing, protected: true, config: { name: a, flavor: x } }
        b: { type: cloud.thing, protected: true, forEach: ["x,y", "it's"], config: { name: "${each.key}" } }"#,
    );
    world.declare(
        "a: { type: cloud.thing, config: { name: a, flavor: y } }\n\
         c: { type: cloud.thing, config: { name: c } }",
    );
    expect![[r#"
        fatal plan would require destructive action on 3 protected resource(s):
          a (replace)
          b["it's"] (delete)
          b["x,y"] (delete)
        to authorize, re-run with:
          --allow-replace='a,b["it'\''s"],b["x,y"]'
    "#]]
    .assert_eq(&outcomes(&world.apply()));
    let allowing = |list| PlanOptions {
        allow_replace: addresses(list),
        ..PlanOptions::default()
    };
    assert!(
        world
            .apply_with(allowing(r#"b, b["x,y"], b["it's"]"#))
            .fatal
            .is_some()
    );
    assert!(world.cloud.log.is_empty());
    assert!(
        world
            .apply_with(allowing(r#"a, b["x,y"], b["it's"]"#))
            .fatal
            .is_none()
    );
    assert_eq!(world.cloud.names(), ["a", "c"]);
}

#[test]
fn the_gate_covers_destroy_also_before_protection_is_applied() {
    let mut world = World::applied(A);
    world.edit("type:", "protected: true, type:");
    expect![[r#"
        fatal plan would require destructive action on 1 protected resource(s):
          a (delete)
        to authorize, re-run with:
          --allow-replace=a
    "#]]
    .assert_eq(&outcomes(&world.apply_with(PlanOptions {
        destroy: true,
        ..PlanOptions::default()
    })));
}

#[test]
fn a_declined_plan_changes_nothing() {
    let mut world = World::new(A);
    world.approves = false;
    assert_eq!(
        outcomes(&world.apply()),
        "fatal the plan was not approved\n"
    );
    assert!(world.state.serial == 0 && !world.trace.contains(&"open write".to_owned()));
}
