//! Objects that share an id. `member` declares its scope, and `plain` stands for a driver that does
//! not.

use expect_test::expect;

use crate::world::{World, summary};

fn in_teams(type_name: &str, fields: &str) -> String {
    format!(
        "m: {{ type: cloud.{type_name}, forEach: [red, blue], config: {{ team: '${{each.key}}', \
         {fields} }} }}"
    )
}

fn keys(world: &World) -> Vec<&str> {
    world.cloud.things.keys().map(String::as_str).collect()
}

#[test]
fn removing_one_of_two_objects_with_one_id_deletes_it() {
    for stack in [
        in_teams("member", "name: ann"),
        in_teams("member", "note: ann"),
        in_teams("plain", "name: ann"),
    ] {
        let mut world = World::applied(&stack);
        assert_eq!(keys(&world), ["blue/m-1", "red/m-1"]);
        assert_eq!(
            world.edit("[red, blue]", "[red]").converge(),
            ["delete ann"],
            "{stack}"
        );
        assert_eq!(keys(&world), ["red/m-1"]);
    }
}

#[test]
fn a_new_object_with_the_same_id_does_not_spare_the_old_one() {
    for type_name in ["member", "plain"] {
        let mut world = World::applied(&in_teams(type_name, "name: ann"));
        world.parallelism = 1;
        world.edit("[red, blue]", "[red, green]").converge();
        assert_eq!(keys(&world), ["green/m-1", "red/m-1"], "{type_name}");

        let one = format!(
            "m: {{ type: cloud.{type_name}, createBeforeDestroy: true, config: {{ team: red, \
             name: ann }} }}"
        );
        let mut world = World::applied(&one);
        assert_eq!(
            world.edit("team: red", "team: blue").converge(),
            ["create ann", "delete ann"]
        );
        assert_eq!(keys(&world), ["blue/m-1"], "{type_name}");
    }
}

#[test]
fn an_id_can_be_imported_although_another_scope_has_it() {
    for type_name in ["member", "plain"] {
        let red = format!("red: {{ type: cloud.{type_name}, config: {{ team: red, name: ann }} }}");
        let mut world = World::applied(&red);
        world
            .cloud
            .plant(serde_json::json!({ "team": "blue", "name": "ann" }));
        world.declare(&format!(
            "{red}\n{}",
            red.replace("red", "blue")
                .replace("config", "import: m-1, config")
        ));
        expect![[r#"
            import blue: takes over the existing object `m-1`
        "#]]
        .assert_eq(&summary(&world.plan()));
    }
}

#[test]
fn importing_a_recorded_object_under_another_identity_is_still_a_move() {
    for type_name in ["member", "plain"] {
        let mut world = World::applied(&format!(
            "a: {{ type: cloud.{type_name}, config: {{ team: red, name: ann }} }}"
        ));
        world.cloud.set("ann", "name", "anne");
        world.declare(&format!(
            "b: {{ type: cloud.{type_name}, import: m-1, config: {{ team: red, name: anne }} }}"
        ));
        assert_eq!(world.converge(), [""; 0], "{type_name}");
        assert_eq!(
            (world.recorded(), keys(&world)),
            (vec!["b".to_owned()], vec!["red/m-1"])
        );
    }
}

#[test]
fn a_deferred_resource_holds_back_only_deletes_of_its_own_driver() {
    for (source, expected) in [("other", "create r\ndelete a\n"), ("cloud", "create r\n")] {
        let drivers = format!("/drivers: {{ cloud: {{}}, second: {{ source: {source} }} }}");
        let mut world = World::applied(&format!(
            "{drivers}\na: {{ type: cloud.thing, config: {{ name: a }} }}"
        ));
        world.declare(&format!(
            "{drivers}
             r: {{ type: cloud.plain, config: {{ name: r }} }}
             k: {{ type: second.thing, forEach: ['${{r.id}}'], config: {{ name: k }} }}"
        ));
        assert!(
            summary(&world.plan()).starts_with(&format!("{expected}deferred")),
            "{source}"
        );
    }
}
