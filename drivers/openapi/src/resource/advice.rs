//! Spells out the overlay line that mends each problem.

use caisson_json_api::life::{Advice, Fix};
use caisson_json_api::recipe::WriteStyle;
use caisson_sdk::{Path, Segment};
use serde_json::Value;

use crate::definition::Definition;

impl Definition {
    pub(super) fn advice_for(&self, fix: Fix<'_>) -> Advice {
        let line = |entry: &str| format!("`types: {{ {}: {{ {entry} }} }}`", self.name);
        let add = |entry: &str| format!("add {} to the overlay", line(entry));
        let add_to_field = |path: &Path, entry: &str| {
            add(&format!(
                "fields: {{ {}: {{ {entry} }} }}",
                field_name(path)
            ))
        };
        let key = match self.recipe.list {
            Some(_) => "key: [FIELD]",
            None => "key: [FIELD], list: GET /PATH",
        };
        let set_key = match self.recipe.key.as_slice() {
            [_, ..] if self.recipe.list.is_some() => {
                format!("set `{}`", self.recipe.key.join("`, `"))
            }
            _ => add(key),
        };
        let text = match fix {
            Fix::Key => format!("{set_key}, or name the object by its id"),
            Fix::KeyAndAdopt => format!(
                "if it exists, give its id under `import`; or {set_key}, and write `adopt: true` \
                 beside `config`"
            ),
            Fix::NarrowerKey => {
                format!("pick one with `import`, or {}", add("key: [FIELD, FIELD]"))
            }
            Fix::UnsetKey(name) => format!("set `{name}`"),
            Fix::Id => format!("{}, with the field that has the id", add("id: FIELD")),
            Fix::ReadPath => format!("{}, or correct its `id`", add("read: GET /PATH")),
            Fix::NeverRead => format!(
                "{}, or if the object is gone, drop its record with `caisson state forget`",
                add("read: GET /PATH")
            ),
            Fix::ReplyPlace => format!(
                "{}, with the field that holds it; or if the server answers so for what is not \
                 there, put `absent: [{{ status: 200, contains: WORDS }}]` there",
                add("read: { reply: FIELD }")
            ),
            Fix::Unchanged(path) => {
                let mut updates = self.recipe.updates.iter();
                let mut text = "write the value as the server does".to_owned();
                if updates.any(|call| call.style == WriteStyle::Merge) {
                    let full = add("update: { style: full }");
                    text += &format!("; or if it counts only beside other fields, {full}");
                }
                format!(
                    "{text}; or if reads hide it, {}. If it cannot change, `onChange: replace` \
                     there has the object deleted and made anew",
                    add_to_field(path, "writeOnly: true")
                )
            }
            Fix::NotRemoved(path) => format!(
                "if some value resets it, {}",
                add_to_field(path, "removedAs: VALUE")
            ),
            Fix::Unshown(path) => format!(
                "if that is as it should be, {}; if a read has it elsewhere, put `readFrom: FIELD` \
                 there",
                add_to_field(path, "writeOnly: true")
            ),
            Fix::Respelled(path) => format!(
                "write the value as the server does, or {}",
                add_to_field(path, "synonyms: { WRITTEN: READ }")
            ),
            Fix::Reordered(path) => format!(
                "if its order means nothing, {}",
                add_to_field(path, "unordered: true")
            ),
            Fix::Unchangeable(path) => format!(
                "to have a change replace the object, {}; or put `onChange: ignore` there, or name \
                 a call that takes it under `update`",
                add_to_field(path, "onChange: replace")
            ),
            Fix::Blanked => format!(
                "{}, so that it always sends them",
                add("update: { style: full }")
            ),
            Fix::NoCreate => format!("if the API has such a call, {}", add("create: POST /PATH")),
            Fix::NoRead => format!("if the API has such a call, {}", add("read: GET /PATH")),
            Fix::NoDelete => format!(
                "if the API has such a call, {}",
                add("delete: DELETE /PATH")
            ),
            Fix::NoList => format!("if the API has such a call, {}", add("list: GET /PATH")),
            Fix::WholeList => "manage the whole list as a field of its parent".to_owned(),
        };
        Advice { text, at: None }
    }
}

/// Returns a setting's name as a key under an overlay's `fields`.
fn field_name(path: &Path) -> String {
    let mut name = String::new();
    for segment in &path.0 {
        match segment {
            Segment::Key(key) if name.is_empty() => name.push_str(key),
            Segment::Key(key) => name = format!("{name}.{key}"),
            _ => name.push_str("[]"),
        }
    }
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    if name.chars().all(is_plain) {
        name
    } else {
        Value::from(name).to_string()
    }
}
