//! The field paths of replacements, such as `spec.containers.[name=web].args.0`.

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Failure, Outcome, budget, fail};
use caisson_model::limits::NESTING_DEPTH;
use regex_lite::Regex;

use super::field_spec::{self, Visit};
use crate::tree::{Tree, read_bare};

pub(super) enum Step {
    Key(String),
    Index(usize),
    Every,
    /// The items in which this field has this value. The field is empty in a list of scalars.
    Where(String, String),
}

pub(super) fn parse(path: &str) -> Outcome<Vec<Step>> {
    let (mut steps, mut parts) = (Vec::new(), field_spec::split(path, '.').into_iter());
    while let Some(mut part) = parts.next() {
        while part.starts_with('[') && !part.ends_with(']') {
            let Some(more) = parts.next() else {
                return fail("a `[` is not closed");
            };
            part = format!("{part}.{more}");
        }
        let inside = part
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        steps.push(match (inside, part.parse()) {
            (Some(inside), _) => match inside.split_once('=') {
                Some((field, value)) => Step::Where(field.to_owned(), value.to_owned()),
                None => Step::Key(inside.to_owned()),
            },
            (None, Ok(index)) => Step::Index(index),
            (None, _) if part == "*" => Step::Every,
            (None, _) => Step::Key(part),
        });
    }
    if steps.len() > NESTING_DEPTH {
        return Err(budget::too_deep());
    }
    Ok(steps)
}

fn compared<'a>(item: &'a Tree, field: &str) -> Option<&'a Tree> {
    if field.is_empty() {
        Some(item)
    } else {
        item.get(field)
    }
}

/// Returns the one field that a source's path leads to.
pub(super) fn find<'a>(mut tree: &'a Tree, steps: &[Step]) -> Option<&'a Tree> {
    for step in steps {
        tree = match step {
            Step::Key(key) if key == "-" => tree.items().last()?,
            Step::Key(key) => tree.get(key)?,
            Step::Index(index) => tree.items().get(*index)?,
            Step::Every => return None,
            Step::Where(field, value) => tree.items().iter().find(|item| {
                compared(item, field).is_some_and(|held| *held.text_at(&[]) == **value)
            })?,
        };
    }
    Some(tree)
}

/// Visits each field that a target's path leads to. One that has to be made starts as null.
pub(super) fn visit(
    tree: &mut Tree,
    steps: &[Step],
    creates: bool,
    change: Visit<'_>,
) -> Outcome<()> {
    let Some((step, rest)) = steps.split_first() else {
        return change(tree);
    };
    if tree.is_null() && !creates {
        return Ok(());
    }
    if matches!(tree, Tree::Scalar(scalar) if scalar.is_text()) {
        return visit_in_text(tree, steps, creates, change);
    }
    if let Step::Key(key) = step {
        let entries = tree.entries_mut()?;
        if creates {
            entries.entry(key.as_str().into()).or_default();
        }
        let child = entries.get_mut(key.as_str());
        return child.map_or(Ok(()), |child| visit(child, rest, creates, change));
    }
    if tree.is_null() {
        *tree = Tree::List(Vec::new());
    }
    let Tree::List(items) = tree else {
        return Err(tree.mismatch("a list"));
    };
    for position in picked(items, step, creates)? {
        visit(&mut items[position], rest, creates, change)?;
    }
    Ok(())
}

/// Returns the positions of the items that a step picks, one of which it may have added.
fn picked(items: &mut Vec<Tree>, step: &Step, creates: bool) -> Outcome<Vec<usize>> {
    match step {
        Step::Index(index) => {
            if creates && *index == items.len() {
                items.push(Tree::default());
            }
            if *index >= items.len() {
                return fail(format!("the list is too short for the index {index}"));
            }
            Ok(vec![*index])
        }
        Step::Where(field, value) => {
            // In a target the value is a pattern, which may match any part of the field.
            let pattern = Regex::new(value)
                .map_err(|_| Failure::new(format!("`{value}` is not a regular expression")))?;
            let fits = |position: &usize| {
                compared(&items[*position], field)
                    .is_some_and(|held| pattern.is_match(&held.text_at(&[])))
            };
            let mut positions: Vec<_> = (0..items.len()).filter(fits).collect();
            if positions.is_empty() && creates {
                let mut item = Tree::default();
                let keys = if field.is_empty() {
                    &[][..]
                } else {
                    &[field.as_str()]
                };
                *item.make(keys)? = Tree::Scalar(read_bare(value));
                positions.push(items.len());
                items.push(item);
            }
            Ok(positions)
        }
        Step::Every | Step::Key(_) => Ok((0..items.len()).collect()),
    }
}

/// A path may go on into a string that holds JSON.
fn visit_in_text(tree: &mut Tree, steps: &[Step], creates: bool, change: Visit<'_>) -> Outcome<()> {
    let text = tree.text_at(&[]);
    let Some(inner) = json::read_plain(&text)
        .ok()
        .filter(|inner| inner.is_container())
    else {
        return Err(
            Failure::new("a path into a string is supported only if the string is JSON")
                .help("replace the whole string, or a part of it with `delimiter`"),
        );
    };
    let mut inner = Tree::from_value(&inner);
    visit(&mut inner, steps, creates, change)?;
    let inner = inner.to_value();
    let mut written = json::write(&inner, Form::Terraform);
    if text.contains('\n') && text.contains("  ") {
        let parsed: serde_json::Value =
            serde_json::from_str(&written).map_err(|_| budget::too_deep())?;
        written = format!("{parsed:#}")
            .replace('<', r"\u003c")
            .replace('>', r"\u003e")
            .replace('&', r"\u0026");
    }
    tree.set_text(&written)?;
    *tree = Tree::leaf(tree.to_value().marked(&inner.all_marks()));
    Ok(())
}
