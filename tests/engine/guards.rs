//! `protected` and `deletionPolicy` in the very edit that takes an instance away.

use caisson_engine::PlanOptions;
use expect_test::expect;

use crate::world::{World, addresses, summary};

/// The plan for `after`, once `before` is applied. `GUARD` in `after` and in the nested stack
/// becomes the guard.
fn plan_with_guard(before: &str, after: &str, guard: &str) -> World {
    let nested = |guard| {
        format!(
            "name: child\nresources: {{ a: {{ type: cloud.thing, {guard} config: {{ name: a }} }} \
             }}"
        )
    };
    let mut world = World::new(before);
    world.write("child/caisson.yaml", &nested("")).converge();
    world.write("child/caisson.yaml", &nested(&format!("{guard},")));
    world.declare(&after.replace("GUARD", guard));
    world
}

/// Each way to switch an instance off, with its address.
fn switches() -> Vec<(String, String, &'static str)> {
    let resource = |keys: &str| format!("a: {{ type: cloud.thing, {keys} config: {{ name: a }} }}");
    let stack = |keys: &str| {
        format!("/stacks: {{ s: {{ source: ./child, {keys} values: {{ keep: true }} }} }}")
    };
    let values = "/values: { keep: true }\n";
    vec![
        (
            resource(""),
            values.to_owned() + &resource("when: false, GUARD,"),
            "a",
        ),
        (
            resource("forEach: [k],"),
            values.to_owned() + &resource("forEach: [], GUARD,"),
            r#"a["k"]"#,
        ),
        (
            resource("forEach: [k],"),
            values.to_owned() + &resource("forEach: [k], when: false, GUARD,"),
            r#"a["k"]"#,
        ),
        (
            resource(""),
            values.to_owned()
                + &resource("when: false, movedFrom: a, GUARD,").replacen("a:", "b:", 1),
            "a",
        ),
        (stack(""), stack("when: false,"), "s/a"),
        (stack("forEach: [k],"), stack("forEach: [],"), r#"s["k"]/a"#),
    ]
}

#[test]
fn a_guard_holds_however_the_instance_is_switched_off() {
    for (before, after, address) in switches() {
        let plan = |guard| summary(&plan_with_guard(&before, &after, guard).plan());
        for guard in ["protected: true", "protected: '${values.keep}'"] {
            assert_eq!(
                plan(guard),
                format!("delete {address}\nblocked {address}\n"),
                "{after}"
            );
        }
        for guard in [
            "deletionPolicy: retain",
            r#"deletionPolicy: '${values.keep ? "retain" : "delete"}'"#,
        ] {
            assert_eq!(
                plan(guard),
                format!("forget {address}: it is retained; the object is left as it is\n")
            );
        }
        for guard in ["protected: false", "protected: '${!values.keep}'"] {
            assert_eq!(plan(guard), format!("delete {address}\n"), "{after}");
        }
    }
}

const EACH: &str = "a: { type: cloud.thing, forEach: { k: delete }, config: { name: a } }";

fn without_key(guard: &str) -> World {
    plan_with_guard(EACH, &EACH.replace("{ k: delete }", "{}, GUARD"), guard)
}

#[test]
fn a_guard_can_still_read_the_key_that_has_gone() {
    assert_eq!(
        without_key(r#"protected: '${each.key == "k"}'"#)
            .plan()
            .blocked
            .len(),
        1
    );
    assert_eq!(
        without_key(r#"protected: '${each.key == "other"}'"#)
            .plan()
            .blocked
            .len(),
        0
    );
}

#[test]
fn a_protection_that_cannot_be_evaluated_counts_as_set() {
    let mut world = without_key(r#"protected: '${each.value == "keep"}'"#);
    expect![[r#"
        delete a["k"]: its `protected` cannot be evaluated any more, and so counts as true
        blocked a["k"]
    "#]]
    .assert_eq(&summary(&world.plan()));
    world.apply_with(PlanOptions {
        allow_replace: addresses(r#"a["k"]"#),
        ..PlanOptions::default()
    });
    assert!(world.cloud.things.is_empty());
}

#[test]
fn a_policy_that_cannot_be_evaluated_retains_and_says_how_to_delete() {
    let mut world = without_key("deletionPolicy: '${each.value}'");
    let plan = world.plan();
    expect![[r#"
        forget a["k"]: its `deletionPolicy` cannot be evaluated any more; the object is left as it is
        to delete it, first run `caisson destroy --allow-replace='a["k"]' --target='a["k"]'`"#]]
    .assert_eq(&format!("{}{}", summary(&plan), plan.warnings[0].help.as_ref().unwrap()));

    let (destroy, address) = (
        PlanOptions {
            destroy: true,
            ..PlanOptions::default()
        },
        addresses(r#"a["k"]"#),
    );
    assert_eq!(world.plan_with(destroy.clone()).blocked.len(), 1);
    world.apply_with(PlanOptions {
        allow_replace: address.clone(),
        targets: address,
        ..destroy
    });
    assert!(world.cloud.things.is_empty());
}

#[test]
fn destroy_heeds_a_guard_on_what_is_switched_off() {
    for (before, after, _) in switches() {
        let mut world = plan_with_guard(&before, &after, "protected: true");
        assert_eq!(
            world
                .plan_with(PlanOptions {
                    destroy: true,
                    ..PlanOptions::default()
                })
                .blocked
                .len(),
            1,
            "{after}"
        );
    }
}

#[test]
fn try_cannot_turn_a_value_that_has_gone_into_a_guess() {
    assert_eq!(
        without_key("protected: '${try(each.value.keep, false)}'")
            .plan()
            .blocked
            .len(),
        1
    );
    let stack = |keys| {
        format!(
            "/stacks: {{ s: {{ source: ./child, forEach: {keys}, values: '${{each.value}}' }} }}"
        )
    };
    let mut world = plan_with_guard(
        &stack("{ k: { keep: true } }"),
        &stack("{}"),
        "protected: '${try(values.keep, false)}'",
    );
    assert_eq!(world.plan().blocked.len(), 1);
}

#[test]
fn a_guard_holds_across_a_move_between_stacks() {
    let (stack, thing) = (
        "/stacks: { s: { source: ./child } }",
        "type: cloud.thing, config: { name: a }",
    );
    let root = format!("a: {{ {thing} }}");
    for (before, after, guard) in [
        (
            &*root,
            stack.replace("child", "child, when: false"),
            "protected: true, movedFrom: /a",
        ),
        (
            stack,
            format!("b: {{ {thing}, when: false, movedFrom: s/a, GUARD }}"),
            "protected: true",
        ),
        (
            stack,
            stack.replace("s: { source", "t: { when: false, movedFrom: /s, source"),
            "protected: true",
        ),
    ] {
        assert_eq!(
            plan_with_guard(before, &after, guard).plan().blocked.len(),
            1,
            "{after}"
        );
    }
}
