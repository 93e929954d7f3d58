//! Follows `$ref`, and only ever within the document.

use caisson_sdk::{Error, Result};
use percent_encoding::percent_decode_str;

use super::tree::{Node, quoted};

const MAX_HOPS: usize = 64;

pub(super) fn refuse_outside(reference: Node) -> Error {
    reference.error(format!(
        "the `$ref` {} leads to another file or host, and is refused; bundle the document into \
         one file first, as `redocly bundle` does",
        quoted(&reference.text())
    ))
}

/// Returns what the value of a `$ref` points at.
pub(super) fn target(reference: Node) -> Result<Node> {
    let text = reference.as_str().unwrap_or_default();
    let Some(fragment) = text.strip_prefix('#') else {
        return Err(refuse_outside(reference));
    };
    // A fragment should be percent-encoded, but many generators leave a `%` in a name as it is.
    let decoded = percent_decode_str(fragment).decode_utf8_lossy();
    find(reference, &decoded)
        .or_else(|| find(reference, fragment))
        .ok_or_else(|| {
            reference.error(format!(
                "the `$ref` {} points at nothing; correct it in a copy of the document",
                quoted(&text)
            ))
        })
}

fn find<'a>(from: Node<'a>, fragment: &str) -> Option<Node<'a>> {
    let Some(pointer) = fragment.strip_prefix('/') else {
        return from.tree.anchored(fragment);
    };
    let mut node = from.tree.root();
    let mut rest = pointer;
    loop {
        let (segment, after) = rest.split_once('/').unzip();
        let name = unescape(segment.unwrap_or(rest));
        let child = if node.is_list() {
            node.elements().nth(name.parse().ok()?)
        } else {
            node.get(&name)
        };
        match (child, after) {
            (Some(child), Some(after)) => (node, rest) = (child, after),
            (Some(child), None) => return Some(child),
            // Some generators do not escape the slashes in a name.
            (None, _) => return node.get(rest),
        }
    }
}

fn unescape(segment: &str) -> String {
    segment.replace("~1", "/").replace("~0", "~")
}

/// Returns the value of a map's `$ref`. One that is no string is a property of that name.
pub(super) fn reference_in(node: Node) -> Option<Node> {
    node.get("$ref").filter(|value| value.as_str().is_some())
}

/// Returns the name of what the value of a `$ref` points at.
pub(super) fn name(reference: Node) -> String {
    let text = reference.text();
    let last = text.rsplit(['/', '#']).next().unwrap_or_default();
    unescape(&percent_decode_str(last).decode_utf8_lossy())
}

/// Returns the node and then each that its references lead to.
pub(super) fn chain(start: Node) -> Result<Vec<Node>> {
    let mut chain = vec![start];
    let mut node = start;
    while let Some(reference) = reference_in(node) {
        node = target(reference)?;
        if chain.iter().any(|earlier| earlier.offset == node.offset) {
            return Err(reference.error(format!(
                "the `$ref` {} leads back to itself, so it never ends",
                quoted(&reference.text())
            )));
        }
        if chain.len() == MAX_HOPS {
            return Err(start.error(format!("more than {MAX_HOPS} `$ref`s follow each other")));
        }
        chain.push(node);
    }
    Ok(chain)
}

/// Returns what a node stands for, which is itself if it is no reference.
pub(super) fn follow(node: Node) -> Result<Node> {
    Ok(chain(node)?.pop().unwrap_or(node))
}
