//! Moves a mistake from its place in the scratch stack file to its place in the file of samples.

use caisson_model::{Diagnostic, Span};
use caisson_syntax::Node;

/// `stack` is the tree that the scratch stack file was written from. Its nodes still have the
/// places that they had in the file of samples.
pub(crate) fn point_at_samples(mistake: &mut Diagnostic, stack: &Node) {
    if let Some(span) = mistake.span.take()
        && let Ok(written) = caisson_syntax::parse(&span.file).root
    {
        mistake.span = origin(&written, stack, span.range.start);
    }
}

/// Walks the two trees, which have one shape, down to the innermost node that holds `offset`.
fn origin(written: &Node, original: &Node, offset: u32) -> Option<Span> {
    if !written.range.contains(&offset) {
        return None;
    }
    for (written, original) in children(written).into_iter().zip(children(original)) {
        if let Some(span) = origin(written, original, offset) {
            return Some(span);
        }
    }
    original.origin()
}

fn children(node: &Node) -> Vec<&Node> {
    let mut children: Vec<_> = node.items().unwrap_or_default().iter().collect();
    for entry in node.entries().unwrap_or_default() {
        children.extend([&entry.key, &entry.value]);
    }
    children
}
