//! How schemas are merged and written out.

use serde_json::{Value, json};

use super::{Document, body_of, export, reference, with_schemas};

fn one(schema: Value) -> Value {
    export(json!({"A": schema})).unwrap()
}

fn names(schema: &Value) -> Vec<&String> {
    schema["properties"].as_object().unwrap().keys().collect()
}

#[test]
fn every_spelling_of_null_gives_one_result() {
    for schema in [
        json!({"type": "string", "enum": ["a"], "nullable": true}),
        json!({"type": "string", "enum": ["a"], "x-nullable": true}),
        json!({"type": ["null", "string"], "const": "a"}),
        json!({"enum": ["a", null]}),
        json!({"anyOf": [reference("B"), {"type": "null"}]}),
        json!({"oneOf": [{"enum": [null]}, reference("B")]}),
        json!({"allOf": [reference("B")], "nullable": true}),
        json!({"$ref": "#/components/schemas/B", "nullable": true}),
    ] {
        let schemas = json!({"A": schema, "B": {"type": "string", "enum": ["a"]}});
        let expected = json!({"type": ["string", "null"], "enum": ["a", null]});
        assert_eq!(export(schemas).unwrap(), expected, "{schema}");
    }
}

#[test]
fn references_may_be_escaped_or_anchors_and_have_siblings() {
    for target in [
        "#/components/schemas/a~1b%20c~0/allOf/0",
        "#/components/schemas/application/50%25",
        "#here",
    ] {
        let number = json!({"$anchor": "here", "type": "number", "description": "far"});
        let schemas = json!({
            "A": {"$ref": target, "description": "near", "minimum": 1},
            "a/b c~": {"allOf": [number]},
            "application/50%25": number,
        });
        let expected = json!({"type": "number", "description": "near", "minimum": 1});
        assert_eq!(export(schemas).unwrap(), expected, "{target}");
    }
}

#[test]
fn the_parts_of_an_all_of_are_merged() {
    let schemas = json!({
        "A": {"required": ["a", "typo"], "allOf": [
            reference("B"),
            {"properties": {"a": {"enum": [2, 3], "type": "integer"}, "c": {}}},
            {"required": ["b"]},
        ]},
        "B": {"properties": {"a": {"type": "number", "enum": [1, 2]}, "b": {"type": "string"}}},
    });
    let expected = json!({"type": "object", "required": ["a", "b"], "properties": {
        "a": {"type": "integer", "enum": [2]}, "b": {"type": "string"}, "c": {},
    }});
    assert_eq!(export(schemas).unwrap(), expected);
}

#[test]
fn alternatives_allow_what_any_of_them_does() {
    let objects = json!({"oneOf": [
        {"required": ["kind", "url"], "properties": {"kind": {"const": "web"}, "url": {}}},
        {"required": ["kind"], "properties": {"kind": {"const": "mail"}, "to": {}}},
    ]});
    let expected = json!({"type": "object", "required": ["kind"], "properties": {
        "kind": {"type": "string", "enum": ["web", "mail"]}, "url": {}, "to": {},
    }});
    assert_eq!(one(objects), expected);

    let mixed = json!({"anyOf": [
        {"type": "string", "enum": ["all"], "minLength": 3},
        {"type": "array", "items": {"type": "integer"}},
    ]});
    let expected = json!({"type": ["array", "string"], "items": {"type": "integer"}});
    assert_eq!(one(mixed), expected);
}

#[test]
fn a_branch_that_adds_a_condition_does_not_narrow_the_others() {
    let state = json!({"type": "string", "enum": ["open", "done"]});
    let schema = json!({"properties": {"state": state, "result": {}}, "oneOf": [
        {"properties": {"state": {"enum": ["done"]}}, "required": ["result"]},
        {"type": "object"},
    ]});
    let expected = json!({"type": "object", "properties": {"state": state, "result": {}}});
    assert_eq!(one(schema), expected);
}

#[test]
fn a_base_and_its_subtypes_may_refer_to_each_other() {
    let listed = json!({"oneOf": [reference("Cat"), reference("Dog")]});
    let mapping = json!({"cat": "Cat", "dog": "#/components/schemas/Dog", "pet": "Pet"});
    let mapped = json!({"discriminator": {"propertyName": "kind", "mapping": mapping}});
    for mut base in [listed, mapped] {
        base["properties"] = json!({"kind": {}});
        // Each order leaves other shapes in the cache for the second to meet.
        for (first, second) in [("Pet", "Cat"), ("Cat", "Pet")] {
            let schemas = json!({
                "A": {"properties": {"1": reference(first), "2": reference(second)}},
                "Pet": base,
                "Cat": {"allOf": [reference("Pet"), {"properties": {"lives": {}}}]},
                "Dog": {"allOf": [reference("Pet"), {"properties": {"tricks": {}}}]},
            });
            let all = &export(schemas).unwrap()["properties"];
            let (pet, cat) = if first == "Pet" {
                ("1", "2")
            } else {
                ("2", "1")
            };
            assert_eq!(names(&all[pet]), ["kind", "lives", "tricks"]);
            assert_eq!(names(&all[cat]), ["kind", "lives"]);
        }
    }
}

#[test]
fn a_schema_may_hold_itself() {
    let children = json!({"type": "array", "items": reference("A")});
    let parent = json!({"allOf": [reference("A")], "nullable": true});
    let schema = one(json!({"properties": {"children": children, "parent": parent}}));
    let (children, parent) = (
        &schema["properties"]["children"],
        &schema["properties"]["parent"],
    );
    assert_eq!(parent["type"], json!(["object", "null"]));
    assert_eq!(names(parent), ["children", "parent"]);
    assert_eq!(names(&children["items"]), ["children", "parent"]);
}

#[test]
fn marks_come_through_references() {
    let text = with_schemas(&json!({
        "A": {"allOf": [reference("B")], "readOnly": true},
        "B": {"writeOnly": true, "additionalProperties": false, "x-sensitive": true},
    }));
    let document = Document::read(text).unwrap();
    let shape = document.shape(&body_of(&document)).unwrap();
    assert!(shape.is_read_only && shape.is_write_only && shape.is_closed);
    assert_eq!(shape.extensions["x-sensitive"], true);
}

#[test]
fn old_and_sloppy_keywords_are_mended_or_left_out() {
    let cases = json!([
        [
            {"minimum": 0, "exclusiveMinimum": true, "maximum": 9, "exclusiveMaximum": false},
            {"exclusiveMinimum": 0, "maximum": 9},
        ],
        [{"type": "Long", "default": "10"}, {"type": "integer", "default": 10}],
        [{"type": "integer", "default": 1.0}, {"type": "integer", "default": 1}],
        [{"type": "integer", "default": "1h"}, {"type": "integer"}],
        [{"type": "string", "enum": [1, true]}, {"type": "string", "enum": ["1", "true"]}],
        [{"enum": ["a"], "default": ""}, {"type": "string", "enum": ["a"]}],
        [{"type": "array", "enum": ["a"], "minItems": -1}, {"type": "array"}],
        [{"type": "any", "required": true, "title": "Any"}, {"description": "Any"}],
        [{"items": {"type": "bool"}}, {"type": "array", "items": {"type": "boolean"}}],
        [{"prefixItems": [{}], "items": {"type": "string"}}, {"type": "array", "items": {}}],
        [
            {"patternProperties": {"^a": {"type": "string"}}, "additionalProperties": false},
            {"type": "object", "additionalProperties": {"type": "string"}},
        ],
        [
            {"properties": {"$ref": {"type": "string"}, "a": null, "b": false}},
            {"type": "object", "properties": {"$ref": {"type": "string"}, "a": {}}},
        ],
    ]);
    for case in cases.as_array().unwrap() {
        assert_eq!(one(case[0].clone()), case[1]);
    }
}
