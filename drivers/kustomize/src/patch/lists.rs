//! Merging a list item by item.

use caisson_common::data::{Outcome, Text, fail};

use super::strategic::{DIRECTIVE, Directive};
use crate::tree::Tree;

/// Merges an item with its patch. Either may be missing, and `None` comes back for one that is
/// deleted.
pub(super) type MergeItem<'a> = &'a dyn Fn(Option<Tree>, Option<&Tree>) -> Outcome<Option<Tree>>;

/// The values of an item's merge keys. One that it lacks is empty.
type Identity = Vec<Text>;

fn identity(item: &Tree, keys: &[&str]) -> Identity {
    if keys.is_empty() {
        return vec![item.text_at(&[])];
    }
    keys.iter().map(|key| item.text_at(&[key])).collect()
}

/// Returns whether the two may be one item, as a port with no `protocol` and one with it may be.
fn are_compatible(one: &Identity, other: &Identity) -> bool {
    let mut rest = one.iter().zip(other).skip(1);
    one[0] == other[0] && rest.all(|(a, b)| a == b || a.is_empty() || b.is_empty())
}

/// Returns the directive for the list as a whole, and the other items of its patch.
pub(super) fn split<'a>(patch: &'a [Tree], keys: &[&str]) -> Outcome<(Directive, Vec<&'a Tree>)> {
    let (mut directive, mut items) = (Directive::Merge, Vec::new());
    for item in patch {
        match item {
            Tree::Map(map) if map.entries.len() == 1 && item.get(DIRECTIVE).is_some() => {
                directive = Directive::of(item)?;
            }
            _ if !keys.is_empty() && identity(item, keys)[0].is_empty() => {
                return fail(format!(
                    "an item of the patch has no `{}` to be merged by",
                    keys[0]
                ));
            }
            _ => items.push(item),
        }
    }
    Ok((directive, items))
}

/// Keeps each item in its place, and adds the new ones at the end.
pub(super) fn merge_in_place(
    mut items: Vec<Tree>,
    patches: &[&Tree],
    keys: &[&str],
    merge: MergeItem<'_>,
) -> Outcome<Vec<Tree>> {
    for patch in patches {
        let sought = identity(patch, keys);
        let exact = items
            .iter()
            .rposition(|item| identity(item, keys) == sought);
        let is_compatible = |item: &Tree| are_compatible(&identity(item, keys), &sought);
        match exact.or_else(|| items.iter().position(is_compatible)) {
            Some(at) => match merge(Some(std::mem::take(&mut items[at])), Some(patch))? {
                Some(merged) => items[at] = merged,
                None => drop(items.remove(at)),
            },
            None => items.extend(merge(None, Some(patch))?),
        }
    }
    Ok(items)
}

/// Gives kustomize's result, in which the items that the patch names come first.
pub(super) fn merge_as_kustomize(
    items: Vec<Tree>,
    patches: &[&Tree],
    keys: &[&str],
    merge: MergeItem<'_>,
) -> Outcome<Vec<Tree>> {
    let has_second_key = |item: &Tree| keys.len() > 1 && !item.text_at(&[keys[1]]).is_empty();
    if items
        .iter()
        .chain(patches.iter().copied())
        .any(has_second_key)
    {
        return merge_by_two_keys(items, patches, keys, merge);
    }
    let keys = &keys[..keys.len().min(1)];
    let identities: Vec<_> = items.iter().map(|item| identity(item, keys)).collect();
    let mut order: Vec<_> = patches.iter().map(|item| identity(item, keys)).collect();
    order.extend(identities.iter().cloned());
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    let mut merged = Vec::new();
    for (position, sought) in order.iter().enumerate() {
        if order[..position].contains(sought) {
            continue;
        }
        let patch = patches.get(position).copied();
        let first = identities.iter().position(|held| held == sought);
        let last = identities.iter().rposition(|held| held == sought);
        let is_replacement = matches!(patch.map(Directive::of), Some(Ok(Directive::Replace)));
        // kustomize puts the list's own items back last. So of two with one key the later wins
        // unpatched, and `$patch: replace` on an item has no effect.
        let survivor = last.filter(|_| last != first || is_replacement);
        let survivor = survivor.and_then(|at| items[at].clone());
        if let Some(item) = merge(first.and_then(|at| items[at].take()), patch)? {
            merged.push(survivor.unwrap_or(item));
        }
    }
    Ok(merged)
}

/// Here the new items come first, and the others keep their order. An item is patched only if the
/// patch spells both keys as it does.
fn merge_by_two_keys(
    items: Vec<Tree>,
    patches: &[&Tree],
    keys: &[&str],
    merge: MergeItem<'_>,
) -> Outcome<Vec<Tree>> {
    let identities: Vec<_> = items.iter().map(|item| identity(item, keys)).collect();
    let mut merged = Vec::new();
    for patch in patches {
        let sought = identity(patch, keys);
        let is_held = |held: &Identity| are_compatible(held, &sought);
        if !identities.iter().any(is_held) {
            merged.extend(merge(None, Some(patch))?);
        }
    }
    for (item, held) in items.into_iter().zip(&identities) {
        let patch = patches.iter().find(|patch| identity(patch, keys) == *held);
        let Some(item) = merge(Some(item), patch.copied())? else {
            continue;
        };
        merged.retain(|earlier| identity(earlier, keys) != *held);
        merged.push(item);
    }
    Ok(merged)
}
