//! The names of types.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::candidate::{Candidate, Reach};
use super::facts::Facts;
use super::inflect::{singular_name, words};
use super::route::{Route, split_placeholders};

/// Returns the singular of each literal segment, joined by `_`.
pub(super) fn plain_name(route: &Route) -> String {
    joined(route.literals().map(singular_name).collect())
}

fn joined(mut parts: Vec<String>) -> String {
    parts.retain(|part| !part.is_empty());
    let name = parts.join("_");
    match name.bytes().next() {
        None => "object".into(),
        Some(first) if first.is_ascii_digit() => format!("v{name}"),
        Some(_) => name,
    }
}

/// Names every type. No name depends on the document's order, and none is a count, so a new path
/// can only affect the types that want the very same name.
pub(super) fn assign<'a>(
    facts: Facts,
    mut candidates: Vec<Candidate<'a>>,
) -> BTreeMap<String, Candidate<'a>> {
    candidates.sort_by_cached_key(|candidate| {
        let main_call = candidate.create.or(candidate.update).or(candidate.read);
        (
            candidate.reach(),
            candidate.is_singleton,
            main_call.is_some_and(|call| facts.is_deprecated(call)),
            // Of two ways to address an object, the one that can do more is the usual one.
            [candidate.read, candidate.delete].map(|call| call.is_none()),
            candidate.home.key.len(),
            candidate.home.key.clone(),
        )
    });
    let mut named = BTreeMap::<String, Candidate>::new();
    let mut outranked = Vec::new();
    for candidate in candidates {
        let name = plain_name(candidate.named_after);
        match named.get(&name) {
            None => drop(named.insert(name, candidate)),
            // This is another way to create the same objects.
            Some(winner) if is_same_type(winner, &candidate) => {}
            Some(_) => outranked.push((name, candidate)),
        }
    }
    for (plain, mut candidate) in outranked {
        let mut names = other_names(&plain, &candidate).into_iter();
        if let Some(name) = names.find(|name| !named.contains_key(name)) {
            let reason = format!("Another path has the name `{plain}`.");
            candidate.reasons.push(reason);
            named.insert(name, candidate);
        }
    }
    named
}

fn is_same_type(one: &Candidate, other: &Candidate) -> bool {
    let read_route = |candidate: &Candidate| candidate.read.map(|read| read.route.key.clone());
    one.reach() == Reach::Creates && one.read.is_some() && read_route(one) == read_route(other)
}

fn other_names(plain: &str, candidate: &Candidate) -> Vec<String> {
    let home = candidate.home;
    let mut names = Vec::new();
    if home.ends_in_parameter() {
        let own_segments = home.path().split('/').skip(1 + home.stem().len());
        let placeholders = own_segments.flat_map(|segment| split_placeholders(segment).0);
        let own_words: Vec<String> = placeholders.flat_map(words).collect();
        names.push(joined(vec![plain.into(), "by".into(), own_words.join("_")]));
    } else {
        let mut parts: Vec<String> = home.literals().map(singular_name).collect();
        parts.pop();
        parts.extend(home.last_words());
        names.push(joined(parts));
        if candidate.is_singleton {
            names.push(format!("{plain}_singleton"));
        }
    }
    let keys = [candidate.named_after.key.join("/"), home.key.join("/")];
    let digest = hex::encode(Sha256::digest(keys.join(" ")));
    names.push(format!("{plain}_{}", &digest[..6]));
    names.push(format!("{plain}_{digest}"));
    names
}
