//! What holds for every type in the table.

use serde_json::Value;

use super::super::{TypeSchema, table};

#[test]
fn every_type_is_read_and_described() {
    let mut count = 0;
    for entry in table::entries().filter(table::Entry::is_provisionable) {
        let name = entry.name;
        let schema = entry
            .schema()
            .unwrap_or_else(|| panic!("{name} is not in its member"));
        assert_eq!(schema.name(), name);
        assert!(schema.is_provisionable(), "{name}");

        // The host keeps the schema as JSON between calls.
        let text = serde_json::to_string(&schema).unwrap();
        assert!(
            serde_json::from_str::<TypeSchema>(&text).unwrap() == schema,
            "{name}"
        );

        assert!(!schema.primary_identifier.is_empty(), "{name}");
        for path in &schema.primary_identifier {
            let place = schema.at(path);
            assert!(
                place.is_declared() && !schema.is_secret(&place),
                "{name} {path}"
            );
        }
        let description = schema.describe();
        for written in [&description.config_schema, &description.outputs_schema] {
            check_part(name, written, written);
        }
        count += 1;
    }
    assert!(count > 1800, "{count}");
}

fn check_part(name: &str, root: &Value, part: &Value) {
    assert_eq!(part.get("default"), None, "{name}");
    if let Some(reference) = part["$ref"].as_str() {
        assert!(
            root.pointer(&reference[1..]).is_some_and(Value::is_object),
            "{name} {reference}"
        );
    }
    for keyword in ["properties", "$defs"] {
        for (_, inner) in part[keyword].as_object().into_iter().flatten() {
            check_part(name, root, inner);
        }
    }
    for keyword in ["items", "additionalProperties"] {
        if part[keyword].is_object() {
            check_part(name, root, &part[keyword]);
        }
    }
}
