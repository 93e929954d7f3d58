//! References to variables and to other resources.

use expect_test::expect;

use super::A;
use crate::world::World;

#[test]
fn references_keep_their_type_at_any_depth_and_are_not_scanned_again() {
    let mut world = World::new(
        "/variables: [TEXT]
        a: { type: cloud.thing, config: { name: a } }
        b: { type: cloud.thing, config: { name: b, size: '${a.serial}', tags: { '${k}': ['${a.id}/api', '${TEXT}', '$TEXT $${x}'] } } }",
    );
    world.write("$TEXT", "${a.id}").converge();
    expect![[r#"{"name":"b","size":1,"tags":{"${k}":["i-1/api","${a.id}","$TEXT ${x}"]}}"#]]
        .assert_eq(&world.cloud.thing("b").config.to_string());
}

#[test]
fn a_reference_that_cannot_resolve_fails_the_plan() {
    let error = |reference: &str| {
        let config = format!("b: {{ type: cloud.thing, config: {{ note: '{reference}' }} }}");
        World::new(&format!("/variables: [TEXT]\n{A}\n{config}")).plan_error() + "\n"
    };
    let errors = ["${TEXT}", "${m.id}", "${a.seral}", "${}", "${.f}", "${a.}"]
        .map(error)
        .concat();
    expect![[r#"
        caisson.yaml:6:46: the variable `TEXT` is not set (set it in the environment, or give a default: `${TEXT:-text}`)
        caisson.yaml:6:46: `m` is neither a declared name nor a variable (did you mean `a`? Otherwise list it under `variables` or `substitute`; to keep the text as it is, write `$${` or tag the value `!raw`)
        caisson.yaml:6:47: there is no field `seral` (did you mean `serial`?)
        caisson.yaml:6:46: cannot read this expression: invalid expression; expected `"`, `[`, `{`, `-`, `!`, `(`, `_`, `<`, letter or digit (to keep the text as it is, write `$${` or tag the value `!raw`)
        caisson.yaml:6:46: cannot read this expression: invalid expression; expected `"`, `[`, `{`, `-`, `!`, `(`, `_`, `<`, letter or digit (to keep the text as it is, write `$${` or tag the value `!raw`)
        caisson.yaml:6:48: cannot read this expression: invalid traversal operator; expected `*`, identifier or unsigned integer (to keep the text as it is, write `$${` or tag the value `!raw`)
    "#]].assert_eq(&errors);
}

#[test]
fn an_empty_variable_is_set() {
    let mut world = World::new(
        "/variables: [TEXT]\na: { type: cloud.thing, config: { name: a, note: '<${TEXT}>' } }",
    );
    world.write("$TEXT", "").converge();
    assert_eq!(world.cloud.thing("a").text("note"), Some("<>"));
}
