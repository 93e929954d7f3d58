//! The mistakes that show in a test file by itself.

use caisson_model::SourceFile;
use serde_json::Value as Json;

use super::read::{ACTIONS, FILE_KEYS, STEP_KEYS, parse};

fn mistakes_in(text: &str) -> Vec<String> {
    let source = SourceFile {
        name: "t".to_owned(),
        text: text.to_owned(),
    };
    let mistakes = parse(source).err().unwrap_or_default();
    mistakes.iter().map(ToString::to_string).collect()
}

#[test]
fn each_mistake_is_shown_at_its_place() {
    for (text, expected) in [
        ("", "t:1:1: the test file has no steps"),
        ("steps: []", "t:1:1: the test file has no steps"),
        ("- name: a", "t:1:1: a test file must be a map"),
        (
            "step: []",
            "t:1:1: unknown key `step` in a test file (did you mean `steps`?)",
        ),
        ("steps: { name: a }", "t:1:8: `steps` must be a list"),
        ("steps: [a]", "t:1:9: a step must be a map"),
        ("steps: [~]", "t:1:9: this step is empty"),
        (
            "steps:\n- asert: []",
            "t:2:3: unknown key `asert` in a step (did you mean `assert`?)",
        ),
        (
            "steps: [{ inputs: {} }]",
            "t:1:11: unknown key `inputs` in a step (did you mean `values`?)",
        ),
        (
            "steps: [{ apply:true }]",
            "t:1:11: `apply:` needs a space after the colon",
        ),
        (
            "steps: [{ apply: maybe }]",
            "t:1:18: `apply` must be a boolean",
        ),
        ("steps: [{ values: [a] }]", "t:1:19: `values` must be a map"),
        (
            "steps: [{ actions: [a] }]",
            "t:1:11: `actions` must be a map, or `none`",
        ),
        (
            "steps: [{ actions: }]",
            "t:1:11: `actions` must be a map, or `none`",
        ),
        (
            "steps: [{ actions: { a: craete } }]",
            "t:1:25: there is no action `craete` (did you",
        ),
        (
            "steps: [{ actions: { a.b: create } }]",
            "t:1:22: this is not an address",
        ),
        (
            "steps: [{ assert: [a == 1] }]",
            "t:1:20: an assertion must be an expression",
        ),
        (
            "steps: [{ assert: [true] }]",
            "t:1:20: an assertion must be an expression",
        ),
        ("steps: [{ assert: }]", "`assert` must be a list"),
        (
            "steps: [{ error: true }]",
            "t:1:18: `error` must say which error is expected",
        ),
        (
            "steps: [{ error: '' }]",
            "t:1:18: `error` must say which error is expected",
        ),
        ("steps: [{ error: }]", "`error` must be text"),
        (
            "steps: [{ error: a, assert: '${a}' }]",
            "t:1:21: `assert` does not go with `error`",
        ),
        (
            "steps: [{ destroy: true, assert: '${a}' }]",
            "`assert` does not go with `destroy`",
        ),
        (
            "mocks: { a: b }\nsteps: [{}]",
            "t:1:13: a mock must be a map",
        ),
        (
            "mocks: { a: { b: '${c}' } }\nsteps: [{}]",
            "t:1:18: a mock cannot hold an expression",
        ),
        (
            "variables: { A: [b] }\nsteps: [{}]",
            "t:1:17: a variable must be text",
        ),
    ] {
        let mistakes = mistakes_in(text);
        assert!(
            mistakes.len() == 1 && mistakes[0].contains(expected),
            "{text} gave {mistakes:?}"
        );
    }
}

#[test]
fn all_mistakes_are_found_in_one_run_and_anchors_are_none() {
    let text = "x-base: &base { apply: true }\nmock: {}\nsteps:\n- { <<: *base, nmae: a }\n- b";
    assert_eq!(mistakes_in(text).len(), 3);
}

#[test]
fn the_editor_schema_has_exactly_the_keys_and_actions_that_are_read() {
    let schema: Json = serde_json::from_str(crate::EDITOR_SCHEMA).unwrap();
    for (described, known) in [
        (&schema, FILE_KEYS),
        (&schema["definitions"]["step"], STEP_KEYS),
    ] {
        let properties = described["properties"].as_object().unwrap();
        assert_eq!(properties.len(), known.len());
        assert!(known.iter().all(|key| properties.contains_key(*key)));
    }
    let actions = Json::from(ACTIONS.map(|(name, _)| name).to_vec());
    assert_eq!(schema["definitions"]["action"]["enum"], actions);
}
