//! Lists whose order means nothing.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::marks;
use crate::path::{Path, Segment};
use crate::schema::Schema;

/// Sorts every unordered list in the value, so that two reads of one object are equal.
pub(crate) fn sort(schema: Schema, value: &mut Value) {
    match value {
        _ if !schema.is_stated() => {}
        Value::Object(entries) => {
            for (key, inner) in entries {
                sort(schema.field(key), inner);
            }
        }
        Value::Array(elements) => {
            for element in elements.iter_mut() {
                sort(schema.items(), element);
            }
            if schema.has_mark(marks::UNORDERED) {
                let order = positions_by_text(elements).into_values().flatten();
                *elements = order.map(|index| elements[index].take()).collect();
            }
        }
        _ => {}
    }
}

fn positions_by_text(elements: &[Value]) -> BTreeMap<String, Vec<usize>> {
    let mut positions = BTreeMap::<_, Vec<_>>::new();
    for (index, element) in elements.iter().enumerate() {
        positions
            .entry(canonical_text(element))
            .or_default()
            .push(index);
    }
    positions
}

/// Returns the JSON with its keys in order, even if the driver has serde_json keep their order.
fn canonical_text(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    value.to_string()
}

/// Adds to `secrets` each unordered list that one of them, or of `more_secrets`, leads into.
///
/// A secret mark names an element by its position, which sorting changes. So a list that holds a
/// secret has to be secret as a whole.
pub(crate) fn widen_secrets(schema: Schema, secrets: &mut Vec<Path>, more_secrets: &[Path]) {
    let paths = secrets.iter().chain(more_secrets);
    let lists: Vec<_> = paths
        .filter_map(|path| outermost_list(schema, path))
        .collect();
    for list in lists {
        if !secrets.contains(&list) {
            secrets.push(list);
        }
    }
}

fn outermost_list(mut schema: Schema, path: &Path) -> Option<Path> {
    for (depth, segment) in path.0.iter().enumerate() {
        schema = match segment {
            Segment::Key(key) => schema.field(key),
            _ if schema.has_mark(marks::UNORDERED) => return Some(Path(path.0[..depth].to_vec())),
            _ => schema.items(),
        };
    }
    None
}

/// Pairs off the elements that are spelt alike, and returns the positions of the others, old and
/// new. This spares a long list the comparison of each element with every other.
pub(crate) fn without_equals(
    old: &[Value],
    new: &[Value],
    is_new_unknown: impl Fn(usize) -> bool,
) -> (Vec<usize>, Vec<usize>) {
    let mut old_by_text = positions_by_text(old);
    let mut new_rest = Vec::new();
    for (index, element) in new.iter().enumerate() {
        let equals = old_by_text.get_mut(&canonical_text(element));
        if is_new_unknown(index) || equals.and_then(Vec::pop).is_none() {
            new_rest.push(index);
        }
    }
    (old_by_text.into_values().flatten().collect(), new_rest)
}

/// Gives as many left elements as possible a right element of their own that fits them, and
/// returns the partner of each.
///
/// Taking the first that fits would not do. An element that leaves a field to the server fits
/// several others, and could take the only partner of a more exact one.
pub fn pair_up(
    left_count: usize,
    right_count: usize,
    fits: impl Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut candidates = Vec::new();
    for left in 0..left_count {
        candidates.push(
            (0..right_count)
                .filter(|&right| fits(left, right))
                .collect(),
        );
    }
    let mut holders = vec![None; right_count];
    for left in 0..left_count {
        claim_partner(
            left,
            &candidates,
            &mut holders,
            &mut vec![false; right_count],
        );
    }
    let mut partners = vec![None; left_count];
    for (right, holder) in holders.into_iter().enumerate() {
        if let Some(left) = holder {
            partners[left] = Some(right);
        }
    }
    partners
}

/// Finds `left` a free partner, or one whose holder can move on to another.
fn claim_partner(
    left: usize,
    candidates: &[Vec<usize>],
    holders: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    if let Some(&free) = candidates[left]
        .iter()
        .find(|&&right| holders[right].is_none())
    {
        holders[free] = Some(left);
        return true;
    }
    for &right in &candidates[left] {
        if tried[right] {
            continue;
        }
        tried[right] = true;
        if holders[right].is_some_and(|holder| claim_partner(holder, candidates, holders, tried)) {
            holders[right] = Some(left);
            return true;
        }
    }
    false
}
