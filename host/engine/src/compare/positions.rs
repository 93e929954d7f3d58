//! Finds the paths that name an element by a position which means nothing.

use caisson_model::{FieldPath, Segment};
use serde_json::Value;

/// A schema's references may form a circle.
const MOST_REFERENCES: usize = 16;

/// Returns the first list that the path enters by position although the schema says that it has no
/// order. The live list may have any other element at that position.
pub(crate) fn unordered_list_entered_by_position(
    config_schema: &str,
    path: &FieldPath,
) -> Option<FieldPath> {
    if !path.0.iter().any(|it| matches!(it, Segment::Index(_))) {
        return None;
    }
    let root: Value = serde_json::from_str(config_schema).ok()?;
    let mut node = &root;
    for (depth, segment) in path.0.iter().enumerate() {
        node = match segment {
            Segment::Key(key) => keyword(&root, node, "properties")
                .and_then(|properties| properties.get(key))
                .or_else(|| keyword(&root, node, "additionalProperties"))?,
            Segment::Index(_) if keyword(&root, node, "x-unordered") == Some(&true.into()) => {
                return Some(FieldPath(path.0[..depth].to_vec()));
            }
            _ => keyword(&root, node, "items")?,
        };
    }
    None
}

/// Returns a keyword of the node, or of the definition that it refers to.
fn keyword<'s>(root: &'s Value, mut node: &'s Value, name: &str) -> Option<&'s Value> {
    for _ in 0..MOST_REFERENCES {
        if let Some(value) = node.get(name) {
            return Some(value);
        }
        node = root.pointer(node["$ref"].as_str()?.strip_prefix('#')?)?;
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_position_in_an_unordered_list_is_found() {
        let set = json!({ "$ref": "#/$defs/set" });
        let schema = json!({
            "properties": {
                "set": set,
                "steps": { "items": { "properties": { "set": set } } },
                "map": { "additionalProperties": set },
                "circle": { "$ref": "#/properties/circle" },
            },
            "$defs": { "set": { "x-unordered": true, "items": {} } },
        });
        for (path, expected) in [
            ("set[0].a", Some("set")),
            ("steps[1].set[0]", Some("steps[1].set")),
            ("map.a[0]", Some("map.a")),
            (r#"set[name="a"].b[0]"#, None),
            ("steps[1].set", None),
            ("circle[0]", None),
        ] {
            let list =
                unordered_list_entered_by_position(&schema.to_string(), &path.parse().unwrap());
            assert_eq!(list.map(|it| it.to_string()).as_deref(), expected, "{path}");
        }
    }
}
