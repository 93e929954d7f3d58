//! Documents as the objects that the host gets.

use caisson_common::data as common;
use caisson_model::rendering::RenderedObject;
use caisson_model::{Map as StoredMap, Value as Stored};

use super::Manifest;
use crate::chart::Loaded;
use crate::failure::{Failure, Outcome};

/// This is about what it takes to convert one node, and to write it as JSON.
pub(super) const STEPS_PER_NODE: usize = 15;

/// `has_lines` says that the text is that of a file, so that a line number means something.
pub(crate) fn to_objects(manifests: &[Manifest], has_lines: bool) -> Loaded<Vec<RenderedObject>> {
    let mut objects = Vec::new();
    for manifest in manifests {
        for document in &manifest.documents {
            let mut found = Vec::new();
            flatten(
                &document.node.value,
                document.with_given_secrets.as_ref(),
                &mut found,
            )
            .map_err(|failure| manifest.problem_at_start(failure, document))?;
            objects.extend(found.into_iter().map(|object| RenderedObject {
                manifest: object,
                source: manifest.output.name.clone(),
                line: has_lines.then_some(document.node.span.start.line as u32 + 1),
            }));
        }
    }
    Ok(objects)
}

/// Adds the object, or the items of a `List`. In `given`, only what was handed in is marked.
fn flatten(
    value: &common::Value,
    given: Option<&common::Value>,
    objects: &mut Vec<Stored>,
) -> Outcome<()> {
    if value.is_null() {
        return Ok(());
    }
    let text_at = |key| {
        let text = value.at(&[key]).and_then(common::Value::as_str);
        text.filter(|text| !text.is_empty()).ok_or_else(|| {
            Failure::safe(format!("this document has no `{key}`")).help(
                "each object needs `apiVersion` and `kind`; a `{{-` or `-}}` may have joined a \
                 line to a comment",
            )
        })
    };
    if text_at("kind")?.ends_with("List")
        && let Some(items) = value.at(&["items"])
        && (items.is_null() || items.as_list().is_some())
    {
        let given = given.and_then(|given| given.at(&["items"])?.as_list());
        for (position, item) in items
            .as_list()
            .iter()
            .flat_map(|list| &list.items)
            .enumerate()
        {
            flatten(
                item,
                given.and_then(|given| given.items.get(position)),
                objects,
            )?;
        }
        return Ok(());
    }
    text_at("apiVersion")?;
    let mut object = to_stored(value);
    reveal_drawn_identity(&mut object, given);
    objects.push(object);
    Ok(())
}

/// A name that was drawn at random must be shown, or nobody could tell which object a plan means.
fn reveal_drawn_identity(object: &mut Stored, given: Option<&common::Value>) {
    let Stored::Map(object) = object else { return };
    let Some(Stored::Map(metadata)) = object.get_mut("metadata") else {
        return;
    };
    for key in ["name", "namespace"] {
        let original = given.and_then(|given| given.at(&["metadata", key]));
        let has_given_keys = given.and_then(|given| given.at(&["metadata"]));
        let is_given = original.is_some_and(|original| original.marks.is_secret())
            || has_given_keys.is_some_and(|metadata| metadata.shape().is_secret());
        if !is_given && let Some(field) = metadata.get_mut(key) {
            *field = field.bare().clone();
        }
    }
}

fn to_stored(value: &common::Value) -> Stored {
    let mut stored = match &value.data {
        common::Data::Bool(truth) => Stored::Bool(*truth),
        common::Data::Number(number) => Stored::Number(number.clone()),
        common::Data::Text(text) => Stored::String(text.to_string()),
        common::Data::List(list) => Stored::List(list.items.iter().map(to_stored).collect()),
        common::Data::Map(map) => {
            let entries = map
                .entries
                .iter()
                .map(|(key, item)| (&**key, to_stored(item)));
            let mut stored: StoredMap = entries.collect();
            // The host hides a key only if its value is secret too.
            if map.shape.is_secret() {
                stored.values_mut().for_each(Stored::mark_secret);
                stored.mark_keys_secret();
            }
            Stored::Map(stored)
        }
        common::Data::Null | common::Data::Unknown | common::Data::Lazy(_) => Stored::Null,
    };
    if value.marks.is_secret() {
        stored.mark_secret();
    }
    stored
}
