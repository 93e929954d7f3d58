//! JSON Patch, which RFC 6902 defines.

use caisson_common::data::{Failure, Outcome, Text, Value, budget, equals, fail};
use caisson_model::limits::NESTING_DEPTH;

use crate::field::Field;
use crate::tree::Tree;

const OPERATIONS: &[&str] = &["add", "remove", "replace", "move", "copy", "test"];

pub(crate) struct JsonPatch(Vec<Operation>);

struct Operation {
    name: Text,
    path: Vec<String>,
    from: Vec<String>,
    value: Value,
    written: Field,
}

impl JsonPatch {
    pub(crate) fn read(field: &Field) -> Outcome<Self> {
        let mut operations = Vec::new();
        for written in field.items()? {
            written.entries()?;
            written.get("op").required_text()?;
            let name = written.get("op").choice(OPERATIONS)?;
            let from = match &*name {
                "move" | "copy" => pointer(&written.get("from"))?,
                _ => Vec::new(),
            };
            operations.push(Operation {
                name,
                path: pointer(&written.get("path"))?,
                from,
                value: written.get("value").value,
                written,
            });
        }
        Ok(Self(operations))
    }

    pub(crate) fn apply(&self, object: &mut Tree) -> Outcome<()> {
        budget::refill();
        for operation in &self.0 {
            operation.apply(object).map_err(|failure| {
                let path = operation.written.get("path").value.quoted();
                let failure = failure.within(&format!("cannot {} {path}", operation.name));
                operation.written.blame(failure)
            })?;
        }
        Ok(())
    }
}

fn pointer(field: &Field) -> Outcome<Vec<String>> {
    let text = field.required_text()?;
    // kustomize passes over whatever comes before the first slash.
    let Some((_, rest)) = text.split_once('/') else {
        return Err(field.error(format!(
            "the path {} must start with `/`",
            field.value.quoted()
        )));
    };
    let unescape = |part: &str| part.replace("~1", "/").replace("~0", "~");
    Ok(rest.split('/').map(unescape).collect())
}

impl Operation {
    fn apply(&self, object: &mut Tree) -> Outcome<()> {
        match &*self.name {
            "add" => add(object, &self.path, &self.value),
            "remove" => remove(object, &self.path).map(drop),
            "replace" => {
                // As in kustomize, a key that is missing may be replaced.
                if matches!(parent(object, &self.path)?.0, Tree::List(_)) {
                    *find(object, &self.path)? = placed(&self.path, &self.value)?;
                    return Ok(());
                }
                add(object, &self.path, &self.value)
            }
            "move" => {
                let moved = remove(object, &self.from)?.to_value();
                add(object, &self.path, &moved)
            }
            "copy" => {
                let copied = find(object, &self.from)?.to_value();
                add(object, &self.path, &copied)
            }
            _ => {
                parent(object, &self.path)?;
                let held = find(object, &self.path).map(|held| held.to_value());
                if equals(&held.unwrap_or_default(), &self.value)?.to_bool()? {
                    return Ok(());
                }
                fail("the object has another value there")
            }
        }
    }
}

/// Returns the value as a tree, if it is within the limits. A few copies can make an object huge.
fn placed(path: &[String], value: &Value) -> Outcome<Tree> {
    const COST_OF_A_NODE: usize = 10;
    let summary = value.summary();
    budget::spend(summary.nodes.saturating_mul(COST_OF_A_NODE) + summary.bytes / 8)?;
    if path.len() + summary.depth > NESTING_DEPTH {
        return Err(budget::too_deep());
    }
    Ok(Tree::from_value(value))
}

/// A negative index counts from the end.
fn index(step: &str, length: usize) -> Outcome<usize> {
    let Ok(written) = step.parse::<isize>() else {
        return fail("a list is on the way, and takes a number");
    };
    let index = usize::try_from(written).ok();
    let index = index.or_else(|| length.checked_add_signed(written));
    index
        .filter(|index| *index < length)
        .ok_or_else(|| Failure::new(format!("the list is too short for the index {written}")))
}

fn missing() -> Failure {
    Failure::new("the object has no such field")
        .help("add its parent first, and write a `/` in a key as `~1`")
}

fn find<'a>(mut tree: &'a mut Tree, path: &[String]) -> Outcome<&'a mut Tree> {
    for step in path {
        tree = match tree {
            Tree::List(items) => {
                let at = index(step, items.len())?;
                &mut items[at]
            }
            other => other.get_mut(step).ok_or_else(missing)?,
        };
    }
    Ok(tree)
}

fn parent<'a, 'b>(object: &'a mut Tree, path: &'b [String]) -> Outcome<(&'a mut Tree, &'b str)> {
    let (last, rest) = path.split_last().ok_or_else(missing)?;
    Ok((find(object, rest)?, last))
}

fn add(object: &mut Tree, path: &[String], value: &Value) -> Outcome<()> {
    let added = placed(path, value)?;
    match parent(object, path)? {
        (Tree::Map(map), key) => drop(map.entries.insert(key.into(), added)),
        (Tree::List(items), "-") => items.push(added),
        (Tree::List(items), step) => items.insert(index(step, items.len() + 1)?, added),
        (Tree::Scalar(_), _) => return Err(missing()),
    }
    Ok(())
}

fn remove(object: &mut Tree, path: &[String]) -> Outcome<Tree> {
    match parent(object, path)? {
        (Tree::List(items), step) => Ok(items.remove(index(step, items.len())?)),
        (other, key) => other.remove(key).ok_or_else(missing),
    }
}
