//! Functions on the text of a path. They never look at a file, and only `/` separates names.

use crate::data::{Outcome, Value};

pub(super) fn basename(arguments: &[Value]) -> Outcome<Value> {
    let path = arguments[0].to_text()?;
    let last_name = path.rsplit('/').find(|name| !name.is_empty());
    Ok(last_name
        .unwrap_or(if path.is_empty() { "." } else { "/" })
        .into())
}

pub(super) fn dirname(arguments: &[Value]) -> Outcome<Value> {
    let path = arguments[0].to_text()?;
    let end = path.rfind('/').map_or(0, |slash| slash + 1);
    Ok(shortest(&path[..end]).into())
}

/// Spells a path without empty names, `.`, or any `..` that follows a name.
pub(super) fn shortest(path: &str) -> String {
    let joined = names(path).join("/");
    if path.starts_with('/') {
        format!("/{joined}")
    } else if joined.is_empty() {
        ".".to_owned()
    } else {
        joined
    }
}

/// Returns the way from a folder to a path. Both must start at the same place.
pub(super) fn relative(folder: &str, path: &str) -> String {
    let (from, to) = (names(folder), names(path));
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let mut steps = vec![".."; from.len() - shared];
    steps.extend(&to[shared..]);
    shortest(&steps.join("/"))
}

fn names(path: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if path.starts_with('/') || names.last().is_some_and(|last| *last != "..") => {
                names.pop();
            }
            _ => names.push(name),
        }
    }
    names
}
