//! A driver whose types come from a catalog, and which reads and diffs in batches.

use std::fs;

use expect_test::expect;
use serde_json::json;

use crate::project::{Project, Run};

/// A stack whose driver `shop` has this many fixed types.
fn shop(types: usize, resources: &str) -> Project {
    let project = Project::new(&format!(
        "name: shop\ndrivers:\n  shop:\n    source: ./catalog.wasm\n    config: {{ folder: shelves, types: {types} }}\n    allow: {{ write: [shelves] }}\nresources:\n{resources}"
    ));
    project.write(
        "catalog.wasm",
        fs::read(caisson_tests::guest("catalog")).unwrap(),
    );
    project
}

/// Counts the calls that the driver logged under this text, which the size of a batch may follow.
fn calls(run: &Run, call: &str) -> usize {
    let (alone, with_size) = (format!(": {call}"), format!(": {call} "));
    let is_call = |line: &&str| line.ends_with(&alone) || line.contains(&with_size);
    run.stderr.lines().filter(is_call).count()
}

const WIDGETS: &str =
    "  kind: { type: shop.definition, config: { name: widget, fields: [colour] } }
  red: { type: shop.widget, dependsOn: [kind], config: { name: red, colour: red } }
";

#[test]
fn a_run_asks_only_about_the_types_that_it_uses() {
    let project = shop(
        5000,
        "  one: { type: shop.t4999, config: { name: a, value: 1 } }\n",
    );
    let run = project
        .run("apply --yes --verbose")
        .ok()
        .lacks("list-types");
    assert!(
        run.stderr.matches("describe-type").count() <= 1,
        "{}",
        run.stderr
    );
    assert!(project.exists("shelves/t4999/a.json"));

    // The type is fixed, so the cache answers from now on.
    project
        .run("plan --detailed-exitcode --verbose")
        .ok()
        .lacks("describe-type")
        .lacks("list-types");
    project.run("drift").ok();
    project.run("destroy --yes").ok();
    assert!(!project.exists("shelves/t4999/a.json"));
}

#[test]
fn a_schema_that_appears_during_the_apply_defers_and_then_applies() {
    let project = shop(1, WIDGETS);
    let plan = project.run("plan --json").ok().json();
    assert_eq!(plan["actions"].as_array().unwrap().len(), 1);
    let reason =
        "it cannot be planned before `kind` is applied (driver `catalog` has no type `widget`)";
    assert_eq!(
        plan["deferred"],
        json!([{ "resource": "red", "reason": reason }])
    );

    project.run("apply --yes").ok();
    assert!(
        project
            .read("shelves/widget/red.json")
            .contains("\"colour\":\"red\"")
    );
    project.run("plan --detailed-exitcode").ok();

    // The object goes before the definition without which it could not be read.
    project.run("destroy --yes").ok();
    assert_eq!(project.files("shelves"), [""; 0]);
}

#[test]
fn a_schema_that_changes_during_the_apply_defers_and_then_applies() {
    let project = shop(1, WIDGETS);
    project.run("apply --yes").ok();
    project.edit("caisson.yaml", "[colour]", "[colour, size]");
    project.edit("caisson.yaml", "colour: red", "colour: red, size: large");
    let reason = "applying `kind` may change the schema of its type";
    assert_eq!(
        project.run("plan --json").ok().json()["deferred"],
        json!([{ "resource": "red", "reason": reason }])
    );
    project.run("apply --yes").ok();
    assert!(project.read("shelves/widget/red.json").contains("large"));
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn an_object_is_not_left_behind_by_the_replace_of_its_type() {
    let project = shop(1, WIDGETS);
    project.run("apply --yes").ok();
    project.edit("caisson.yaml", "name: widget", "name: gadget");
    project.edit("caisson.yaml", "shop.widget", "shop.gadget");
    project
        .run("apply --yes")
        .exits(1)
        .says("`red` cannot become a `shop.gadget` yet")
        .says("give the resource another name too");

    project.edit("caisson.yaml", "  red:", "  crimson:");
    project.run("apply --yes").ok();
    assert!(!project.exists("shelves/widget/red.json"));
    assert!(project.exists("shelves/gadget/red.json"));
}

#[test]
fn a_record_whose_type_is_gone_is_named_with_the_way_out() {
    let project = shop(1, WIDGETS);
    project.run("apply --yes").ok();
    project.write("caisson.yaml", shop(1, "  {}").read("caisson.yaml"));
    fs::remove_file(project.path("shelves/definition/widget.json")).unwrap();
    for command in ["plan", "destroy --yes"] {
        project
            .run(command)
            .exits(1)
            .says("`red` is recorded as a `shop.widget`")
            .says("caisson state forget red");
    }
    project.run("state forget red").ok();
    project.run("destroy --yes").ok();
}

#[test]
fn types_fails_if_a_catalog_cannot_be_listed() {
    let project = shop(1, "  {}");
    project.edit("caisson.yaml", "{ write: [shelves] }", "{}");
    let run = project.run("types --json").exits(1);
    assert_eq!(run.json()[0]["type"], "shop.definition");
    project
        .run("types t0")
        .exits(1)
        .says("types of driver `shop` are missing")
        .lacks("No type matches");
}

#[test]
fn a_type_that_nothing_is_about_to_make_is_a_mistake() {
    let project = shop(20, "  one: { type: shop.t111, config: { name: a } }\n");
    project
        .run("plan")
        .exits(1)
        .says("has no type `t111`")
        .says("did you mean `t11`?")
        .says("caisson.yaml:8:");
    project.edit("caisson.yaml", "shop.t111", "shop.widget");
    project
        .run("plan")
        .exits(1)
        .says("name that in `dependsOn`");
}

#[test]
fn a_config_is_checked_against_the_catalog_also_without_rights() {
    let project = shop(
        3,
        "  one: { type: shop.t1, config: { name: a, valeu: 1 } }\n",
    );
    for command in ["validate", "plan"] {
        project
            .run(command)
            .exits(1)
            .says("valeu")
            .says("did you mean `value`?");
    }
}

#[test]
fn validate_warns_of_a_schema_that_it_cannot_get_until_a_run_has_cached_it() {
    let project = shop(1, WIDGETS);
    project.edit("caisson.yaml", "colour: red", "colour: red, size: 3");
    project
        .run("validate")
        .ok()
        .says("this block's config is not checked")
        .says("this command gives drivers none of their grants")
        .lacks("to allow it");

    project.run("apply --yes").exits(1).says("size");
    project.run("validate").exits(1).says("size");
    project.edit("caisson.yaml", ", size: 3", "");
    project.run("validate").ok().lacks("not checked");
}

#[test]
fn a_saved_plan_is_stale_once_a_schema_has_changed() {
    let project = shop(1, "  red: { type: shop.widget, config: { name: red } }\n");
    project.write(
        "shelves/definition/widget.json",
        r#"{ "name": "widget", "fields": [] }"#,
    );
    project.run("plan --out saved.plan").ok();
    project.write(
        "shelves/definition/widget.json",
        r#"{ "name": "widget", "fields": ["size"] }"#,
    );
    project
        .run("apply saved.plan")
        .exits(1)
        .says("plan stale: the schema of `shop.widget` changed");
    assert!(!project.exists("shelves/widget/red.json"));

    project.run("plan --out saved.plan").ok();
    project.run("apply saved.plan").ok();
}

#[test]
fn many_objects_are_read_and_diffed_in_a_few_calls() {
    let project = shop(
        1,
        "  item:\n    type: shop.t0\n    forEach: ${range(300)}\n    key: n${each.value}\n    config: { name: '${each.key}' }\n",
    );
    project.run("apply --yes").ok();
    project.write(
        "shelves/t0/n7.json",
        r#"{ "name": "n7", "value": "edited" }"#,
    );
    fs::remove_file(project.path("shelves/t0/n290.json")).unwrap();

    let run = project.run("plan --json --verbose").ok();
    let mut actions = Vec::new();
    for action in run.json()["actions"].as_array().unwrap() {
        actions.push(format!(
            "{} {}",
            action["action"].as_str().unwrap(),
            action["resource"].as_str().unwrap()
        ));
    }
    actions.sort();
    assert_eq!(actions, [r#"create item["n290"]"#, r#"update item["n7"]"#]);
    assert_eq!(
        (calls(&run, "read-many t0"), calls(&run, "read t0")),
        (2, 0),
        "{}",
        run.stderr
    );
    assert!(
        calls(&run, "diff-many t0") >= 2 && calls(&run, "diff t0") <= 1,
        "{}",
        run.stderr
    );
}

#[test]
fn one_unreadable_object_in_a_batch_fails_only_its_own_resource() {
    let project = shop(
        1,
        "  a: { type: shop.t0, config: { name: a } }\n  b: { type: shop.t0, config: { name: b } }\n",
    );
    project.run("apply --yes").ok();
    project.write("shelves/t0/b.json", "not JSON");
    project
        .run("plan")
        .exits(1)
        .says("cannot plan `b`")
        .lacks("cannot plan `a`");
    project.run("plan --exclude b --detailed-exitcode").ok();
}

#[test]
fn a_failed_create_records_the_object_that_it_left_and_the_next_apply_replaces_it() {
    let project = shop(
        1,
        "  a: { type: shop.t0, config: { name: a, failAfterCreate: true } }\n",
    );
    project
        .run("apply --yes")
        .exits(1)
        .says("it left an object behind");
    project.run("drift").exits(2).prints("its create failed");

    project.edit("caisson.yaml", ", failAfterCreate: true", "");
    let action = project.run("plan --json").ok().json()["actions"][0].clone();
    assert_eq!(
        (&action["action"], &action["reason"]),
        (
            &json!("replace"),
            &json!("its create failed and left this object")
        )
    );
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
}

#[test]
fn types_lists_the_catalog_and_shows_one_type_with_a_block_that_applies() {
    let project = shop(5000, "");
    assert_eq!(
        project
            .run("types --json")
            .ok()
            .json()
            .as_array()
            .unwrap()
            .len(),
        5001
    );
    let listed = project.run("types --json SHOP.*t123").ok().json();
    assert_eq!(
        listed,
        json!([{ "type": "shop.t123", "summary": "An item on the shelf t123." }])
    );
    expect![[r#"
        shop.definition  Makes a type exist.
    "#]]
    .assert_eq(&project.run("types def").ok().stdout);
    project
        .run("types nothing")
        .ok()
        .prints("No type matches `nothing`.");
    project
        .run("types shop.definitoin")
        .exits(1)
        .says("did you mean `definition`?");
    project
        .run("types shpo.t1")
        .exits(1)
        .says("did you mean `shop`?");

    let shown = project
        .run("types shop.t12 --verbose")
        .ok()
        .lacks("list-types");
    expect![[r#"
        shop.t12
          An item on the shelf t12.
          Supports `adopt`.
          config:
            name (string, required, forces replacement)
            failAfterCreate (boolean, default false)
                The create makes the object, and then fails.
            tags (list of string, in any order)
            token (string, secret)
            value (any)
                Any value.

          Each object is a file in the folder `t12`.

        To use it, paste this into caisson.yaml and fill it in:

        resources:
          example:
            type: shop.t12
            config:
              name: CHANGE-ME
    "#]]
    .assert_eq(&shown.stdout);
    let block = project.run("types shop.t12 --json").ok().json()["block"].clone();
    project.edit("caisson.yaml", "resources:\n", block.as_str().unwrap());
    project.run("apply --yes").ok();
    assert!(project.exists("shelves/t12/CHANGE-ME.json"));
}

#[test]
fn the_editor_schema_does_not_flag_a_type_from_a_catalog() {
    let schema = shop(1, "").run("schema").ok().json();
    let choices = schema["definitions"]["type"]["anyOf"].as_array().unwrap();
    assert_eq!(choices.last().unwrap()["not"]["pattern"], "^()\\.");
}
