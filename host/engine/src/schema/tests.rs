//! A schema and a config in, violations out.

use caisson_model::Value;
use expect_test::expect;
use serde_json::{Value as Json, json};

use super::compiled::Schema;
use super::violation::Violation;
use crate::stack::tests::node;

fn compile(schema: &Json) -> Schema {
    Schema::compile(&schema.to_string()).unwrap()
}

fn file() -> Schema {
    compile(&json!({
        "type": "object",
        "additionalProperties": false,
        "required": ["path"],
        "oneOf": [{ "required": ["content"] }, { "required": ["contentBase64"] }],
        "properties": {
            "path": { "type": "string", "minLength": 1, "description": "Where the file goes." },
            "content": { "type": "string" },
            "contentBase64": { "type": "string" },
            "mode": { "type": ["string", "null"], "pattern": "^[0-7]{3,4}$", "default": "0644", "description": "Octal." },
            "sync": { "type": "boolean" },
            "kind": { "oneOf": [{ "const": "regular" }, { "const": "socket" }] },
            "labels": { "type": "object", "additionalProperties": { "type": "string" } },
            "ports": { "type": "array", "items": { "anyOf": [{ "$ref": "#/$defs/port" }, { "type": "null" }] } },
            "free": {},
        },
        "$defs": { "port": {
            "type": "object",
            "additionalProperties": false,
            "properties": { "number": { "type": "integer", "maximum": 65535 }, "protocol": { "enum": ["TCP", "UDP"] } },
        } },
    }))
}

/// A config as the engine prepares it, with `?` for an unknown.
fn config(schema: &Schema, yaml: &str) -> Value {
    let node = node(yaml);
    let mut value = node.to_template().tree;
    schema.keep_spelling(&node, &mut value);
    let mut unknown = Vec::new();
    value.for_each_leaf(&mut |path, leaf| {
        unknown.extend((leaf.as_str() == Some("?")).then(|| path.to_vec()))
    });
    unknown
        .iter()
        .for_each(|path| assert!(value.set(path, Value::Unknown)));
    schema.coerce(&mut value);
    value
}

fn lines(violations: Vec<Violation>) -> String {
    let line = |each: Violation| {
        let help = each
            .help
            .map(|help| format!(" ({help})"))
            .unwrap_or_default();
        format!(
            "{}{}: {}{help}\n",
            if each.at_key { "key " } else { "" },
            each.path,
            each.message
        )
    };
    violations.into_iter().map(line).collect()
}

fn check(schema: &Schema, yaml: &str) -> String {
    lines(schema.check(&config(schema, yaml)))
}

#[test]
fn scalars_become_what_the_schema_wants() {
    let yaml =
        "{ path: 1.10, content: True, contentBase64: ~, mode: 0644, sync: yes, labels: { a: 1e3 },
        ports: [{ number: '8080' }, { number: 80.0 }, ~], free: [0644, yes, '1', ~] }";
    let value = config(&file(), yaml);
    let expected = json!({ "path": "1.10", "content": "True", "mode": "0644", "sync": true, "labels": { "a": "1e3" },
        "ports": [{ "number": 8080 }, { "number": 80 }, null], "free": [644, "yes", "1", null] });
    assert_eq!(value.to_revealed_json(), expected);
    assert_eq!(lines(file().check(&value)), "");
}

#[test]
fn conversion_keeps_marks() {
    let mut value = Value::from(json!({ "content": 7, "sync": "no" }));
    value.mark_secret();
    file().coerce(&mut value);
    assert_eq!(value.secret_paths().len(), 2);
    assert_eq!(
        value.to_revealed_json(),
        json!({ "content": "7", "sync": false })
    );
}

#[test]
fn violations_are_in_plain_words() {
    let configs = [
        "{ pth: a, content: b, owner: c }",
        "{}",
        "{ path: '', content: a, contentBase64: b }",
        "{ path: a, content: { a: 1 }, mode: rw, sync: maybe, kind: sockit, labels: { a.io/b: [] \
         } }",
        "{ path: a, content: b, ports: [{ numbr: 1 }, { number: 70000, protocol: tcp }, { number: \
         1.5 }, 80] }",
        "[]",
    ];
    expect![[r#"
        key owner: unknown field `owner` (choose from: content, contentBase64, free, kind, labels, mode, path, ports, sync)
        key pth: unknown field `pth` (did you mean `path`?)

        : the value needs `content` or `contentBase64`
        key path: `path` is required (Where the file goes.)

        : the value takes only one of `content` and `contentBase64`
        path: `path` must not be empty

        content: `content` must be a string, not a map (`jsonencode` and `yamlencode` turn data into a string)
        kind: `kind` must be `regular` or `socket` (did you mean `socket`?)
        labels["a.io/b"]: `labels["a.io/b"]` must be a string, not a list (`jsonencode` and `yamlencode` turn data into a string)
        mode: `mode` must match the pattern `^[0-7]{3,4}$` (Octal.)
        sync: `sync` must be a boolean, not a string (write `true` or `false`)

        key ports[0].numbr: unknown field `ports[0].numbr` (did you mean `number`?)
        ports[1].number: `ports[1].number` must be at most 65535
        ports[1].protocol: `ports[1].protocol` must be `TCP` or `UDP` (did you mean `TCP`?)
        ports[2].number: `ports[2].number` must be a whole number, not a fraction (write only digits, such as `8`)
        ports[3]: `ports[3]` must be a map, not a number (write `key: value` pairs)

        : the value must be a map, not a list (write `key: value` pairs)

    "#]].assert_eq(&configs.map(|yaml| check(&file(), yaml) + "\n").concat());
}

#[test]
fn no_message_hints_at_a_secret() {
    let mut value = config(
        &file(),
        "{ path: [hunter2], content: a, mode: hunter2, kind: sockit, sync: hunter2 }",
    );
    value.mark_secret();
    let text = lines(file().check(&value));
    assert_eq!(text.lines().count(), 4);
    assert!(
        !text.contains("hunter2") && !text.contains("did you mean"),
        "{text}"
    );
}

#[test]
fn an_unknown_satisfies_anything_but_excuses_nothing_else() {
    assert_eq!(check(&file(), "'?'"), "");
    assert_eq!(
        check(
            &file(),
            "{ path: '?', content: '?', contentBase64: '?', kind: '?', ports: [{ number: '?' }] }"
        ),
        ""
    );
    expect![[r#"
        key mod: unknown field `mod` (did you mean `mode`?)
        ports[0].protocol: `ports[0].protocol` must be `TCP` or `UDP`
    "#]]
    .assert_eq(&check(
        &file(),
        "{ path: '?', content: a, mod: '?', ports: [{ number: '?', protocol: x }] }",
    ));
    let conditional =
        json!({ "if": { "properties": { "a": { "const": 1 } } }, "else": { "required": ["b"] } });
    assert_eq!(check(&compile(&conditional), "{ a: '?' }"), "");
    assert_eq!(
        check(&compile(&conditional), "{ a: 2 }"),
        "key b: `b` is required\n"
    );
}

#[test]
fn a_partial_check_needs_no_top_level_field() {
    let partial = |yaml| lines(file().check_partial(&config(&file(), yaml)));
    assert_eq!(partial("{}"), "");
    assert_eq!(
        partial("{ pth: a }"),
        "key pth: unknown field `pth` (did you mean `path`?)\n"
    );
}

#[test]
fn fields_come_with_their_defaults() {
    let schema = compile(&json!({
        "allOf": [{ "$ref": "#/$defs/base" }],
        "properties": { "b": {} },
        "$defs": { "base": { "properties": { "a": { "default": 1 } } } },
    }));
    assert_eq!(
        schema.fields(),
        [
            ("a".to_owned(), json!(1).into()),
            ("b".to_owned(), Value::Null)
        ]
    );
}

fn outcome(schema: &str, yaml: &str) -> String {
    Schema::compile(schema).map_or_else(|error| error + "\n", |schema| check(&schema, yaml))
}

#[test]
fn a_bad_schema_is_refused() {
    let schemas = [
        "[",
        "3",
        &"[".repeat(100_000),
        r#"{ "$ref": "other.json" }"#,
        r##"{ "$ref": "#/missing" }"##,
        r#"{ "type": "strng" }"#,
    ];
    expect![[r#"
        it is not JSON: EOF while parsing a list at line 1 column 1
        it is not a JSON object
        it is not JSON: recursion limit exceeded at line 1 column 128
        `$ref` must be a `#/...` pointer into the schema itself, not `other.json`
        `$ref` must be a `#/...` pointer into the schema itself, not `#/missing`
        : the driver's schema cannot be used: at `/type`: value is not valid under any of the schemas listed in the 'anyOf' keyword (this is a fault in the driver)
    "#]].assert_eq(&schemas.map(|schema| outcome(schema, "a")).concat());
}

#[test]
fn a_pattern_that_cannot_be_run_is_skipped_and_the_rest_is_checked() {
    let unrunnable = json!({ "pattern": "^(?!aws:)" });
    let schema = json!({
        "$defs": { "name": unrunnable },
        "additionalProperties": false,
        "properties": {
            "plain": { "type": "string", "maxLength": 3, "pattern": "(a)\\1" },
            "huge": { "pattern": "^(\\p{L}{1,1000}){1,1000}$" },
            "pattern": { "pattern": "^[a-z]+$" },
            "negated": { "not": unrunnable },
            "either": { "oneOf": [{ "$ref": "#/$defs/name" }, { "pattern": "^aws:" }] },
            "conditional": { "if": unrunnable, "then": { "maxLength": 1 } },
            "tags": { "patternProperties": { "^(?!aws:)": {} }, "additionalProperties": false },
        },
    });
    let good = "{ plain: b, huge: '1', pattern: a, negated: 'aws:', either: 'aws:', conditional: 'aws:', \
         tags: { a: b } }";
    assert_eq!(outcome(&schema.to_string(), good), "");
    let problems = outcome(&schema.to_string(), "{ plain: long, pattern: A }");
    let fields: Vec<_> = problems
        .lines()
        .filter_map(|line| line.split(':').next())
        .collect();
    assert_eq!(fields, ["pattern", "plain"], "{problems}");
}

#[test]
fn no_schema_hangs_or_overflows() {
    const REFUSED: &str = "its references multiply without bound";
    let linked = |count: usize, link: fn(Json) -> Json| {
        let next = |n: usize| json!({ "$ref": format!("#/$defs/d{n}") });
        let mut parts: Json = (0..count)
            .map(|n| (format!("d{n}"), link(next(n + 1))))
            .collect();
        parts[format!("d{count}")] = json!({ "type": "string" });
        json!({ "$ref": "#/$defs/d0", "$defs": parts }).to_string()
    };
    assert!(outcome(&linked(60, |next| json!({ "allOf": [next, next] })), "a").contains(REFUSED));
    assert!(outcome(&linked(2_000, |next| next), "a").contains(REFUSED));
    assert_eq!(
        outcome(
            &linked(2_000, |next| json!({ "properties": { "a": next } })),
            "{ a: { a: 1 } }"
        ),
        ""
    );
    assert!(outcome(r##"{ "anyOf": [{ "$ref": "#" }, { "$ref": "#" }] }"##, "1").contains(REFUSED));

    let deep = "[".repeat(100) + &"]".repeat(100);
    assert!(
        outcome(
            r##"{ "items": { "$ref": "#" }, "contains": { "$ref": "#" } }"##,
            &deep
        )
        .contains(REFUSED)
    );
    assert_eq!(
        outcome(r##"{ "type": "array", "items": { "$ref": "#" } }"##, &deep),
        ""
    );
    assert!(
        outcome(r#"{ "pattern": "^(a+)+$" }"#, &("a".repeat(10_000) + "!")).contains("must match")
    );
}
