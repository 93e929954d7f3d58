//! `inputs` and `checks`, in `validate`, `plan` and the editor's schema.

use expect_test::{Expect, expect};
use serde_json::json;

use crate::project::{Project, Run};

const MODULE: &str = r#"inputs:
  name: { type: string, pattern: "^[a-z]+$", description: Used in every object's name }
  replicas: { type: integer, minimum: 1, default: 2 }
  token: { type: string, secret: true, default: null }
  limits:
    type: object
    default: {}
    additionalProperties: false
    properties: { cpu: { type: string, default: 100m }, memory: { type: string, default: 1Gi } }
checks:
  - assert: '${values.replicas <= 3 || env == "prod"}'
    message: "${values.name} is too large for ${env}"
resources:
  config:
    type: fs.file
    config: { path: "out/${values.name}", content: "${jsonencode(values)}" }
"#;

fn with_tenants(tenants: &str) -> Project {
    let project = Project::new(&format!(
        "name: shop
drivers: {{ fs: {{ allow: {{ write: [out] }} }} }}
environments: {{ dev: {{}}, prod: {{}} }}
stacks:
{tenants}"
    ));
    project.write("tenant/caisson.yaml", MODULE);
    project
}

/// Checks the diagnostics of a command that was given `--json`, one on each line.
#[track_caller]
fn check_diagnostics(run: Run, expected: Expect) {
    let document = run.json();
    let diagnostics = document.get("diagnostics");
    let mut lines = String::new();
    for each in diagnostics
        .unwrap_or_else(|| panic!("{run}"))
        .as_array()
        .unwrap()
    {
        let text = |key: &str| each[key].as_str().unwrap_or_default();
        let (file, message, help) = (text("file"), text("message"), text("help"));
        lines += &format!("{file}:{}: {message} | {help}\n", each["line"]);
    }
    expected.assert_eq(&lines);
}

#[test]
fn defaults_are_filled_in_at_every_depth() {
    let project = with_tenants(
        "  a: { source: ./tenant, values: { name: a } }
  b: { source: ./tenant, values: { name: b, replicas: null, limits: { cpu: '2' } } }",
    );
    project.run("apply --yes --env dev").ok();
    let values = |name: &str| -> serde_json::Value {
        serde_json::from_str(&project.read(&format!("out/{name}"))).unwrap()
    };
    let limits = json!({ "cpu": "100m", "memory": "1Gi" });
    assert_eq!(
        values("a"),
        json!({ "name": "a", "replicas": 2, "token": null, "limits": limits })
    );
    assert_eq!(values("b")["replicas"], 2);
    assert_eq!(
        values("b")["limits"],
        json!({ "cpu": "2", "memory": "1Gi" })
    );
}

#[test]
fn a_wrong_input_names_the_instance_the_value_and_its_line() {
    let project = with_tenants(
        "  a: { source: ./tenant, values: { name: a, replcas: 9 } }
  b: { source: ./tenant }
  c: { source: ./tenant, values: { name: C, replicas: '3', limits: { cpus: 1, memory: 2 } } }
  d: { source: ./tenant, forEach: [x, y], values: { name: '${each.key}', replicas: 0 } }
  e: { source: ./tenant, values: { name: e, replicas: 4 } }",
    );
    check_diagnostics(
        project.run("validate --env dev --json").exits(1),
        expect![[r#"
        caisson.yaml:5: there is no input `replcas` (in `a`) | did you mean `replicas`?
        caisson.yaml:6: input `name` is required (in `b`) | Used in every object's name
        caisson.yaml:7: input `name` must match the pattern `^[a-z]+$`; it is "C" (in `c`) | Used in every object's name
        caisson.yaml:7: input `replicas` must be a whole number, not a string; it is "3" (in `c`) | write it without quotes, or convert it with `tonumber`
        caisson.yaml:7: unknown field `limits.cpus` (in `c`) | did you mean `cpu`?
        caisson.yaml:7: input `limits.memory` must be a string, not a number; it is 2 (in `c`) | put it in quotes, or convert it with `tostring`
        caisson.yaml:8: input `replicas` must be at least 1; it is 0 (in `d["x"]`, `d["y"]`) | 
        tenant/caisson.yaml:11: e is too large for dev (in `e`) | `values.replicas` is 4, `env` is "dev"
    "#]],
    );
    let plan = project.run("plan --env prod").exits(1);
    plan.says("there is no input `replcas`").lacks("too large");
}

#[test]
fn a_root_stack_has_inputs_too() {
    let project = Project::new(
        "name: shop
inputs: { size: { enum: [small, large] }, key: { type: string, secret: true, default: hunter22 } }
checks: [{ assert: '${length(values.size) < 5}' }]",
    );
    project.write("big.yaml", "# Ours.\nsize: lrage\n");
    check_diagnostics(
        project.run("validate --json").exits(1),
        expect![[r#"
        caisson.yaml:2: input `size` is required | 
    "#]],
    );
    check_diagnostics(
        project.run("plan --json -f big.yaml").exits(1),
        expect![[r#"
        big.yaml:2: input `size` must be `small` or `large`; it is "lrage" | did you mean `large`?
    "#]],
    );
    let run = project.run("plan --json --set size=small --set szie=1");
    check_diagnostics(
        run.exits(1),
        expect![[r#"
        caisson.yaml:2: --set: there is no input `szie` | did you mean `size`?
    "#]],
    );
    let run = project.run("plan --json --set size=small");
    check_diagnostics(
        run.exits(1),
        expect![[r#"
        caisson.yaml:3: this check does not hold | `length(values.size)` is 5, `values.size` is "small"
    "#]],
    );
}

#[test]
fn a_secret_input_is_never_shown() {
    const SECRET: &str = "correct-horse";
    let project = with_tenants(&format!(
        "  a: {{ source: ./tenant, values: {{ name: a, token: {SECRET} }} }}"
    ));
    project.run("apply --yes --env dev").ok().lacks(SECRET);
    assert!(project.read("out/a").contains(SECRET));
    for (old, new) in [
        ("name: a,", "name: A,"),
        ("token:", "toekn:"),
        ("source:", "dependsOn: [nothing], source:"),
        ("name: a,", "name: a, replicas: 9,"),
    ] {
        project.edit("caisson.yaml", old, new);
        project.run("plan --env dev").exits(1).lacks(SECRET);
        project.edit("caisson.yaml", new, old);
    }

    let project = Project::new("name: shop\ninputs: { key: { secret: true, minLength: 99 } }");
    for command in ["validate", "eval values.key", "values explain key"] {
        project
            .run(&format!("{command} --set key={SECRET}"))
            .lacks(SECRET);
    }
}

#[test]
fn a_secret_is_not_shown_in_a_value_of_the_wrong_shape_or_as_a_default() {
    let project = Project::new(
        "name: shop
inputs:
  db: { type: object, properties: { dsn: { secret: true } } }
  pin: { secret: true, default: hush1 }
  size: { default: 3 }
values: { db: [{ dsn: hush2 }] }",
    );
    let refusal = project.run("validate").exits(1);
    refusal.says("`db` must be a map").lacks("hush");
    project.run("schema").ok().lacks("hush");
    project.run("values explain pin").ok().lacks("hush");
    project
        .run("values explain size")
        .ok()
        .prints("caisson.yaml:5:");
}

#[test]
fn a_misspelt_input_is_found_in_a_stack_that_has_no_instance() {
    let project = with_tenants("  a: { source: ./tenant, when: false, values: { replcas: 9 } }");
    check_diagnostics(
        project.run("validate --env dev --json").exits(1),
        expect![[r#"
        caisson.yaml:5: there is no input `replcas` | did you mean `replicas`?
    "#]],
    );
    // A check that reads `env` is not judged while no environment is chosen.
    let project = with_tenants("  a: { source: ./tenant, values: { name: a, replicas: 9 } }");
    check_diagnostics(
        project.run("validate --json").exits(1),
        expect![[r#"
        caisson.yaml:3: this stack has environments, and none was chosen | pass `--env` with one of: dev, prod
    "#]],
    );
}

#[test]
fn one_mistake_in_a_module_is_reported_once_with_its_instances() {
    let project = with_tenants(
        "  tenant: { source: ./tenant, forEach: [a, b, c], values: { name: '${each.key}' } }",
    );
    let check = |old: &str, new: &str, expected: Expect| {
        project.write("tenant/caisson.yaml", MODULE.replace(old, new));
        check_diagnostics(project.run("plan --env dev --json").exits(1), expected);
    };
    check(
        "jsonencode(values)",
        "tonumber(values.name)",
        expect![[r#"
        tenant/caisson.yaml:16: `tonumber`: `a` is not a number (in `tenant["a"]`, and likewise in `tenant["b"]`, `tenant["c"]`) | 
    "#]],
    );
    check(
        "content:",
        "contnet:",
        expect![[r#"
        tenant/caisson.yaml:16: unknown field `contnet` (in `tenant["a"]`, `tenant["b"]`, `tenant["c"]`) | did you mean `content`?
    "#]],
    );
    check(
        "jsonencode(values)",
        "true ? 1 : vlaues",
        expect![[r#"
        tenant/caisson.yaml:16: `vlaues` is neither a declared name nor a variable (in `tenant["a"]`, `tenant["b"]`, `tenant["c"]`) | did you mean `values`? Otherwise have the parent pass it with `values: { vlaues: "${vlaues}" }` and write `values.vlaues` here, or set it under `substitute`; to keep the text as it is, write `$${` or tag the value `!raw`
    "#]],
    );
    check(
        "    type: fs.file",
        "    type: fs.file\n    wehn: true",
        expect![[r#"
            tenant/caisson.yaml:16: unknown key `wehn` in a resource (in `tenant["a"]`, `tenant["b"]`, `tenant["c"]`) | did you mean `when`?
        "#]],
    );
    check(
        "content:",
        "mode: '999', content:",
        expect![[r#"
        tenant/caisson.yaml:16: `mode` must match the pattern `^(0o?)?[0-7]{3,4}$` (in `tenant["a"]`, `tenant["b"]`, `tenant["c"]`) | Permission bits in octal, such as `0600`. They hold before anybody can read the content.
    "#]],
    );
}

#[test]
fn a_mistake_in_a_declaration_is_reported() {
    let project = Project::new(
        "inputs:
  a: string
  b: { type: list(string), sensitive: true }
  c: { type: int, defualt: 1, required: true }
  d: { anyOf: [{ secret: true }], default: '${env}' }
checks:
  - { assert: values.a > 1 }
  - { condition: '${true}' }",
    );
    check_diagnostics(
        project.run("validate --json").exits(1),
        expect![[r#"
        caisson.yaml:2: this is not a schema | write a JSON Schema, such as `{ type: string, default: small }`
        caisson.yaml:3: there is no type `list(string)` | did you mean `array`?
        caisson.yaml:3: unknown key `sensitive` in an input's schema | did you mean `secret`?
        caisson.yaml:4: there is no type `int` | did you mean `integer`?
        caisson.yaml:4: unknown key `defualt` in an input's schema | did you mean `default`?
        caisson.yaml:4: `required` must be a list | an input is required unless it has a `default`; for a map, list the keys that it must have
        caisson.yaml:5: `secret` has no effect here | move it to the input itself, or to a field under `properties`
        caisson.yaml:5: `default` cannot hold an expression | leave `default` out, and compute the value under `values`
        caisson.yaml:7: `assert` must be a condition inside `${}` | write `{ assert: '${values.replicas > 0}', message: TEXT }`
        caisson.yaml:8: unknown key `condition` in a check | did you mean `assert`?
    "#]],
    );
    project.write(
        "caisson.yaml",
        "inputs:
  a: { type: integer, default: many }
  b: { pattern: '(?=x)' }
  c: { minimum: few }",
    );
    check_diagnostics(
        project.run("validate --json").exits(1),
        expect![[r#"
        caisson.yaml:2: the default of `a` is wrong: the value must be a whole number, not a string | write only digits, such as `8`
        caisson.yaml:3: the schema of `b` cannot be used: at `/pattern`: value is not a "regex" | write JSON Schema 2020-12; a pattern cannot look around or refer back
        caisson.yaml:4: the schema of `c` cannot be used: at `/minimum`: value is not of type "number" | write JSON Schema 2020-12; a pattern cannot look around or refer back
    "#]],
    );
}

#[test]
fn validate_works_in_the_folder_of_a_module() {
    let project = Project::new(MODULE);
    project
        .run("validate")
        .ok()
        .prints("The module is valid: 1 resource.");
    let too_large = project.run("validate --env dev --set name=a,replicas=4");
    too_large.exits(1).says("a is too large for dev");
    project.run("plan").exits(1).says("caisson validate");

    project.edit("caisson.yaml", "values.name}\", c", "values.nmae}\", c");
    check_diagnostics(
        project.run("validate --json").exits(1),
        expect![[r#"
        caisson.yaml:16: there is no field `nmae` | did you mean `name`?
    "#]],
    );
    project.write("caisson.yaml", MODULE.replace("content:", "contnet:"));
    project.run("validate").exits(1).says("`content`");

    // With no `inputs`, any value may come from the parent.
    project.write(
        "caisson.yaml",
        "resources:
  role: { type: postgres.role, config: { name: '${values.name}-${env}' } }
  repo: { type: forge.object, config: { owner: '${role.name}' } }",
    );
    check_diagnostics(
        project.run("validate --json").ok(),
        expect![[r#"
        caisson.yaml:3: `forge` is not a built-in driver, so the configs of its types are not checked | validate a stack that uses this module, or declare the driver in a test
    "#]],
    );
    assert!(!project.exists(".caisson"));
}

#[test]
fn the_editor_schema_knows_the_inputs_of_each_module() {
    let project = with_tenants("  a: { source: ./tenant, values: { name: a } }");
    let schema = project.run("schema").ok().json();
    let block = &schema["properties"]["stacks"]["properties"]["a"];
    let values = &block["allOf"][1]["properties"]["values"]["anyOf"][0];
    assert_eq!(values["additionalProperties"], false);
    assert_eq!(
        values["properties"]["name"]["description"],
        "Used in every object's name"
    );
}
