//! Documents that reach outside, never end, or stand for more than fits in memory.

use serde_json::{Map, Value, json};

use super::{Document, assert_says, export, reference, refusal, with_schemas};
use crate::document::source::MAX_BYTES;

/// Returns the schemas `A`, `A1`, `A2` and so on, each made from a reference to the next.
fn ladder(steps: usize, step: impl Fn(Value) -> Value) -> Value {
    let mut schemas = Map::new();
    let mut name = "A".to_owned();
    for number in 1..=steps {
        let next = format!("A{number}");
        schemas.insert(name, step(reference(&next)));
        name = next;
    }
    schemas.insert(name, json!({"type": "string"}));
    schemas.into()
}

#[test]
fn a_reference_to_the_outside_is_refused_even_if_nothing_uses_it() {
    for target in [
        "https://other.test/a.json#/A",
        "//other.test/a",
        "../a.yaml",
        "file:///a",
    ] {
        let unused = json!({"properties": {"example": {"items": {"$ref": target}}}});
        assert_says(
            &refusal(&with_schemas(&json!({"A": {}, "default": unused}))),
            &[
                "`#/components/schemas/default/properties/example/items/$ref`",
                target,
                "bundle",
            ],
        );
    }
}

#[test]
fn a_reference_in_an_example_is_data_until_something_follows_it() {
    let example = json!({"group": [{"$ref": "https://other.test/groups/1"}]});
    assert_eq!(export(json!({"A": {"example": example}})), Ok(json!({})));
    let schemas = json!({"A": reference("B/example/group/0"), "B": {"example": example}});
    assert_says(
        &export(schemas).unwrap_err().message,
        &["another file or host"],
    );
}

#[test]
fn a_flaw_stops_only_what_uses_it() {
    let flawed = json!({"properties": {"a": reference("Gone")}});
    assert!(export(json!({"A": {}, "B": flawed, "C": reference("C")})).is_ok());
    assert_says(
        &export(json!({"A": flawed})).unwrap_err().message,
        &[
            "`#/components/schemas/A/properties/a/$ref`",
            "Gone` points at nothing",
        ],
    );
}

#[test]
fn loops_are_errors() {
    let (a, b) = (reference("A"), reference("B"));
    for schemas in [
        json!({"A": a}),
        json!({"A": b, "B": a}),
        json!({"A": {"allOf": [b]}, "B": {"allOf": [{}, a]}}),
        json!({"A": {"oneOf": [b]}, "B": {"anyOf": [a]}}),
    ] {
        let message = export(schemas).unwrap_err().message;
        assert_says(&message, &["`#/components/schemas/A`", "never ends"]);
    }
    let path = "openapi: 3.1.0\npaths: {/a: {$ref: '#/paths/~1a'}}";
    assert_says(&refusal(path), &["`#/paths/~1a/$ref`", "never ends"]);
    let parameter = "
openapi: 3.1.0
paths: {/a: {get: {parameters: [$ref: '#/paths/~1a/get/parameters/0']}}}";
    let error = Document::read(parameter).unwrap().operation("GET", "/a");
    assert_says(&error.unwrap_err().message, &["line 3", "never ends"]);
}

#[test]
fn a_long_chain_is_an_error() {
    for schemas in [
        ladder(5000, |next| next),
        ladder(5000, |next| json!({"allOf": [next]})),
    ] {
        assert_says(
            &export(schemas).unwrap_err().message,
            &["more than 100 deep"],
        );
    }
}

#[test]
fn what_fans_out_stays_small() {
    for key in ["allOf", "oneOf"] {
        let schemas = ladder(40, |next| json!({key: [next, next, next]}));
        assert_eq!(export(schemas), Ok(json!({"type": "string"})));
    }
}

#[test]
fn a_fan_of_loops_that_no_cache_can_hold_is_an_error() {
    let mut schemas = ladder(20, |next| json!({"oneOf": [next, next, next]}));
    schemas["A20"] = json!({"allOf": [reference("A")]});
    assert_says(&export(schemas).unwrap_err().message, &["too large"]);
}

#[test]
fn deep_nesting_is_refused() {
    let json = format!(r#"{{"a":{}{}}}"#, "[".repeat(100_000), "]".repeat(100_000));
    assert_says(&refusal(&json), &["256 levels", "line 1, column 261"]);
    for yaml in [format!("a: {json}"), "- ".repeat(100_000)] {
        assert_says(&refusal(&yaml), &["levels deep", "line 1"]);
    }
    let mut aliases = "- &a0 []\n".to_owned();
    for level in 1..300 {
        aliases += &format!("- &a{level} [*a{}]\n", level - 1);
    }
    assert_says(&refusal(&aliases), &["256 levels", "line 256"]);
}

#[test]
fn aliases_cannot_explode_or_loop() {
    let mut bomb = "a0: &a0 [lol]\n".to_owned();
    for level in 1..20 {
        let aliases = vec![format!("*a{}", level - 1); 10].join(", ");
        bomb += &format!("a{level}: &a{level} [{aliases}]\n");
    }
    assert_says(
        &refusal(&bomb),
        &["line 8", "aliases stand for more than 32 MiB"],
    );
    assert_says(
        &refusal("a: &a\n  b: *a"),
        &["line 2, column 6", "never ends"],
    );
}

#[test]
fn the_size_is_limited() {
    assert_says(&refusal(&" ".repeat(MAX_BYTES + 1)), &["limit is 64 MiB"]);
}

#[test]
fn a_long_text_is_cut_and_a_wide_object_is_an_error() {
    for padding in 0..6 {
        let text = "x".repeat(padding) + &"\u{1}é".repeat(5000);
        let schema = export(json!({"A": {"description": text}})).unwrap();
        let kept = schema["description"].as_str().unwrap();
        assert!(text.starts_with(kept) && (1000..4000).contains(&kept.len()));
    }
    let properties: Map<_, _> = (0..4001).map(|n| (n.to_string(), json!({}))).collect();
    let error = export(json!({"A": {"properties": properties}})).unwrap_err();
    assert_says(&error.message, &["over 4000 properties"]);
}
