//! Picks the part of a schema that one page can show. Some types spell out thousands of fields.

use caisson_model::Diagnostic;
use serde_json::{Map, Value as Json, json};

/// A page goes as deep as it can with this many fields. It always has the first level.
const MOST_FIELDS: usize = 400;
const MOST_LEVELS: usize = 32;
/// Definitions that refer to one another can multiply without adding a single field.
const MOST_PARTS: usize = 20_000;

pub(super) struct Excerpt {
    /// This has no references.
    pub schema: Json,
    /// Some field has fields of its own that are left out.
    pub is_cut: bool,
}

/// Keeps only what is at or under `field`, which is spelled as a page lists it. An empty `field` is
/// the whole schema.
pub(super) fn excerpt(schema: &Json, field: &str) -> Result<Excerpt, Diagnostic> {
    let mut selection = Vec::new();
    for step in field.split('.').map(|step| step.trim_end_matches("[]")) {
        if !step.is_empty() && step != "*" {
            selection.push(step);
        }
    }
    let mut deepest = None;
    for levels in 1..=MOST_LEVELS {
        let mut copier = Copier::new(schema, selection.len());
        let copy = copier.copy(schema, &selection, levels);
        if copier.fewest_steps_left > 0 {
            let missing = selection[selection.len() - copier.fewest_steps_left];
            let mistake = Diagnostic::error(format!("the type has no field `{field}`"));
            return Err(mistake.suggest(missing, copier.names_at_last_step));
        }
        if deepest.is_some() && (copier.fields > MOST_FIELDS || copier.parts > MOST_PARTS) {
            break;
        }
        deepest = Some(Excerpt {
            schema: copy,
            is_cut: copier.has_more_levels || copier.has_met_recursion,
        });
        if !copier.has_more_levels {
            break;
        }
    }
    Ok(deepest.expect("the first level is always kept"))
}

struct Copier<'s> {
    root: &'s Json,
    /// The references that lead to the current place, from the selected field on.
    open_references: Vec<&'s str>,
    fields: usize,
    parts: usize,
    has_more_levels: bool,
    has_met_recursion: bool,
    /// How near any part of the schema has come to the selected field, and which names were there.
    fewest_steps_left: usize,
    names_at_last_step: Vec<&'s str>,
}

impl<'s> Copier<'s> {
    fn new(root: &'s Json, steps: usize) -> Self {
        Self {
            root,
            open_references: Vec::new(),
            fields: 0,
            parts: 0,
            has_more_levels: false,
            has_met_recursion: false,
            fewest_steps_left: steps,
            names_at_last_step: Vec::new(),
        }
    }

    fn copy(&mut self, schema: &'s Json, selection: &[&str], levels: usize) -> Json {
        self.parts += 1;
        let Some(keywords) = schema.as_object() else {
            return schema.clone();
        };
        if self.parts > MOST_PARTS {
            return json!({});
        }
        let mut copy = match schema["$ref"].as_str() {
            Some(reference) => self.copy_referent(reference, selection, levels),
            None => Map::new(),
        };
        for (keyword, value) in keywords {
            let copied = match (keyword.as_str(), value) {
                ("$ref" | "$defs" | "definitions", _) => continue,
                ("properties", Json::Object(fields)) => self.copy_fields(fields, selection, levels),
                ("items" | "additionalProperties", _) => self.copy(value, selection, levels),
                ("anyOf" | "oneOf" | "allOf", Json::Array(parts)) => {
                    let copies = parts.iter().map(|part| self.copy(part, selection, levels));
                    copies.collect()
                }
                _ => value.clone(),
            };
            copy.insert(keyword.clone(), copied);
        }
        copy.into()
    }

    /// A recursive type is spelled out once. After that it has only its own name.
    fn copy_referent(
        &mut self,
        reference: &'s str,
        selection: &[&str],
        levels: usize,
    ) -> Map<String, Json> {
        let pointer = reference.strip_prefix('#').unwrap_or(reference);
        let target = self.root.pointer(pointer).unwrap_or(&Json::Null);
        let copy = if self.open_references.contains(&reference) {
            self.has_met_recursion = true;
            json!({ "type": target["type"], "properties": {} })
        } else {
            self.open_references.push(reference);
            let copy = self.copy(target, selection, levels);
            self.open_references.pop();
            copy
        };
        match copy {
            Json::Object(keywords) => keywords,
            _ => Map::new(),
        }
    }

    fn copy_fields(
        &mut self,
        fields: &'s Map<String, Json>,
        selection: &[&str],
        levels: usize,
    ) -> Json {
        let mut copies = Map::new();
        if let Some((step, rest)) = selection.split_first() {
            if selection.len() == self.fewest_steps_left {
                self.names_at_last_step
                    .extend(fields.keys().map(String::as_str));
            }
            if let Some(field) = fields.get(*step) {
                if rest.len() < self.fewest_steps_left {
                    self.fewest_steps_left = rest.len();
                    self.names_at_last_step.clear();
                }
                // The user may ask for a field however deep in a recursion it is.
                let outer_references = std::mem::take(&mut self.open_references);
                copies.insert((*step).to_owned(), self.copy(field, rest, levels));
                self.open_references = outer_references;
            }
        } else if levels == 0 {
            self.has_more_levels |= !fields.is_empty();
        } else {
            self.fields += fields.len();
            for (name, field) in fields {
                copies.insert(name.clone(), self.copy(field, &[], levels - 1));
            }
        }
        copies.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rules() -> Json {
        let rule = json!({ "$ref": "#/$defs/Rule" });
        let fields = json!({ "name": { "type": "string" }, "not": rule });
        json!({
            "properties": { "rules": { "type": "array", "items": rule }, "other": {} },
            "$defs": { "Rule": { "type": "object", "properties": fields } },
        })
    }

    #[test]
    fn a_field_can_be_selected_inside_a_recursion() {
        let whole = excerpt(&rules(), "").unwrap();
        assert!(whole.is_cut);
        let not = "/properties/rules/items/properties/not";
        assert_eq!(whole.schema.pointer(not).unwrap()["properties"], json!({}));

        let part = excerpt(&rules(), "rules[].not.not").unwrap().schema;
        let name = format!("{not}/properties/not/properties/name/type");
        assert_eq!(part.pointer(&name).unwrap(), "string");
        assert!(part["properties"]["other"].is_null());
    }

    #[test]
    fn a_mistyped_field_gets_the_near_name() {
        let mistake = excerpt(&rules(), "rules.nmae").err().unwrap();
        assert_eq!(mistake.help.unwrap(), "did you mean `name`?");
    }

    #[test]
    fn a_schema_that_multiplies_is_cut_at_a_whole_level() {
        let mut schema = json!({ "$ref": "#/$defs/d0" });
        for level in 0..30 {
            let next = json!({ "$ref": format!("#/$defs/d{}", level + 1) });
            let fields = json!({ "a": next, "b": next, "c": next });
            schema["$defs"][format!("d{level}")] = json!({ "properties": fields });
        }
        let cut = excerpt(&schema, "").unwrap();
        let has_depth = |levels| {
            cut.schema
                .pointer(&"/properties/c".repeat(levels))
                .is_some()
        };
        assert!(cut.is_cut && has_depth(5) && !has_depth(6));
    }
}
