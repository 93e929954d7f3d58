//! A `fieldSpec`, which names a field in the objects of some type.

use caisson_common::data::{Outcome, Text};
use caisson_model::limits::NESTING_DEPTH;

use crate::field::Field;
use crate::id::{Id, TypeFilter};
use crate::tree::Tree;

#[derive(Clone, PartialEq)]
pub(super) struct FieldSpec {
    pub(super) types: TypeFilter,
    /// Its keys have `/` between them. Each list on the way stands for all its items.
    pub(super) path: Text,
    pub(super) creates: bool,
}

pub(super) type Visit<'a> = &'a mut dyn FnMut(&mut Tree) -> Outcome<()>;

pub(super) fn read_types(field: &Field) -> Outcome<TypeFilter> {
    Ok(TypeFilter {
        group: field.get("group").text()?,
        version: field.get("version").text()?,
        kind: field.get("kind").text()?,
    })
}

/// Splits a path, except where a backslash comes before the separator.
pub(super) fn split(path: &str, separator: char) -> Vec<String> {
    let mut steps: Vec<String> = Vec::new();
    for part in path
        .strip_prefix(separator)
        .unwrap_or(path)
        .split(separator)
    {
        match steps.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            _ => steps.push(part.to_owned()),
        }
    }
    steps
}

/// Adds those that the list does not have yet.
pub(super) fn extend(specs: &mut Vec<FieldSpec>, more: impl IntoIterator<Item = FieldSpec>) {
    for spec in more {
        if !specs
            .iter()
            .any(|held| held.path == spec.path && spec.types.covers(&held.types))
        {
            specs.push(spec);
        }
    }
}

impl FieldSpec {
    pub(super) fn read_all(field: &Field) -> Outcome<Vec<Self>> {
        let mut specs = Vec::new();
        for item in field.items()? {
            item.allow(&["group", "version", "kind", "path", "create"])?;
            let path = item.get("path").required_text()?;
            let steps = split(&path, '/');
            if steps.len() > NESTING_DEPTH || steps.iter().any(String::is_empty) {
                return Err(item
                    .get("path")
                    .error("this path has an empty step, or is too long"));
            }
            specs.push(Self {
                types: read_types(&item)?,
                path,
                creates: item.get("create").flag()?,
            });
        }
        Ok(specs)
    }

    /// Visits the field if the object is of the right type. One that has to be made starts as null.
    pub(super) fn visit(&self, object: &mut Tree, visit: Visit<'_>) -> Outcome<()> {
        if !self.types.fits(&Id::of(object)) {
            return Ok(());
        }
        self.walk(object, self.creates, visit)
    }

    pub(super) fn walk(&self, object: &mut Tree, creates: bool, visit: Visit<'_>) -> Outcome<()> {
        descend(object, &split(&self.path, '/'), creates, visit)
            .map_err(|failure| failure.within(&format!("`{}`", self.path)))
    }
}

fn descend(tree: &mut Tree, steps: &[String], creates: bool, visit: Visit<'_>) -> Outcome<()> {
    let Some((step, rest)) = steps.split_first() else {
        return visit(tree);
    };
    let entries = match tree {
        Tree::Map(map) => &mut map.entries,
        Tree::List(items) => {
            return items
                .iter_mut()
                .try_for_each(|item| descend(item, steps, creates, visit));
        }
        _ if tree.is_null() => return Ok(()),
        _ => return Err(tree.mismatch("a map or a list on the way")),
    };
    let list_key = step.strip_suffix("[]");
    if creates && list_key.is_none() {
        let child = entries.entry(step.as_str().into()).or_default();
        if child.is_null() && !rest.is_empty() {
            *child = Tree::empty_map();
        }
        return descend(child, rest, creates, visit);
    }
    match entries.get_mut(list_key.unwrap_or(step)) {
        Some(child) if child.is_null() && list_key.is_some() => *child = Tree::List(Vec::new()),
        Some(child) if !child.is_null() => descend(child, rest, creates, visit)?,
        _ => {}
    }
    Ok(())
}
