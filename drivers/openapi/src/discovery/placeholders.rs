//! Gives each parameter of a type one name in all of its requests.

use std::collections::BTreeMap;

use super::candidate::Candidate;
use super::inflect::singular_name;
use super::route::{Endpoint, PARAMETER, split_placeholders};

/// One placeholder of a path.
struct Slot<'a> {
    name: &'a str,
    /// This is the route's key up to and including the placeholder's segment.
    prefix: &'a [String],
    /// A segment may have several placeholders, and this is the place among them.
    position: usize,
}

/// What is known of a parameter in whichever path: the nouns before it, and its place after them.
type Identity = (Vec<String>, usize);

impl Slot<'_> {
    fn identity(&self) -> Identity {
        let segments = self.prefix.iter();
        let nouns = segments.map(|segment| match segment.as_str() {
            PARAMETER => PARAMETER.to_owned(),
            literal => singular_name(literal),
        });
        (nouns.collect(), self.position)
    }

    fn noun(&self) -> String {
        let literal = self.prefix.iter().rfind(|segment| *segment != PARAMETER);
        let noun = singular_name(literal.map_or("", String::as_str));
        if noun.is_empty() {
            "parent".into()
        } else {
            noun
        }
    }

    /// Drops a pattern, as in `{id:[0-9]+}`, and whatever would make the name a field path.
    fn clean_name(&self) -> String {
        let name = self.name.split([':', '=']).next().unwrap_or_default();
        let is_kept = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        let name = name.trim_matches(|letter| !is_kept(letter));
        if name.is_empty() {
            return self.noun();
        }
        name.replace(|letter| !is_kept(letter), "_")
    }
}

fn slots(endpoint: Endpoint<'_>) -> Vec<Slot<'_>> {
    let key = &endpoint.route.key;
    let mut slots = Vec::new();
    for (at, segment) in endpoint.path.split('/').skip(1).take(key.len()).enumerate() {
        for (position, name) in split_placeholders(segment).0.into_iter().enumerate() {
            slots.push(Slot {
                name,
                prefix: &key[..=at],
                position,
            });
        }
    }
    slots
}

/// Returns, for each placeholder of the object's path but its last, which of the create's it is.
fn sources(create: Endpoint, object: Endpoint) -> Vec<Option<usize>> {
    let given = slots(create);
    let mut needed = slots(object);
    if object.route.ends_in_parameter() {
        needed.pop();
    }
    let mut sources = Vec::new();
    for slot in &needed {
        let by_place = given
            .iter()
            .position(|other| other.identity() == slot.identity());
        let by_name = || given.iter().position(|other| other.name == slot.name);
        sources.push(by_place.or_else(by_name));
    }
    // In `/repos/{owner}/{repo}`, the owner is the one parent that the create names.
    let is_qualifier = |slot: &Slot| slot.prefix.len() > object.route.stem().len();
    let is_near = object.route.key.starts_with(&create.route.key);
    if let ([only], [_], [None]) = (needed.as_slice(), given.as_slice(), sources.as_slice())
        && is_qualifier(only)
        && !is_near
    {
        return vec![Some(0)];
    }
    sources
}

/// Returns the placeholders that the object's path has before its last, and the create lacks.
pub(super) fn unfilled<'a>(create: Endpoint, object: Endpoint<'a>) -> Vec<&'a str> {
    let mut names = Vec::new();
    for (slot, source) in slots(object).iter().zip(sources(create, object)) {
        if source.is_none() {
            names.push(slot.name);
        }
    }
    names
}

/// The names of one type's parameters.
pub(super) struct Names(BTreeMap<Identity, String>);

impl Names {
    pub(super) fn of(candidate: &Candidate) -> Self {
        let calls = [candidate.read, candidate.delete, candidate.update];
        let mut object_calls: Vec<Endpoint> = calls.into_iter().flatten().collect();
        let own_create = candidate
            .create
            .filter(|create| create.route.key == candidate.home.key && candidate.has_own_path());
        object_calls.extend(own_create);

        let mut names = Self(BTreeMap::new());
        let mut own_name = None;
        for call in &object_calls {
            if call.route.ends_in_parameter()
                && let Some(last) = slots(*call).last()
            {
                let name = own_name.get_or_insert_with(|| last.clean_name());
                names.0.insert(last.identity(), name.clone());
            }
        }
        if let Some(create) = candidate.create {
            names.add(create);
            let given = slots(create);
            for call in &object_calls {
                for (slot, source) in slots(*call).iter().zip(sources(create, *call)) {
                    if let Some(source) = source {
                        let name = names.0[&given[source].identity()].clone();
                        names.0.entry(slot.identity()).or_insert(name);
                    }
                }
            }
        }
        for call in object_calls.into_iter().chain(candidate.list) {
            names.add(call);
        }
        names
    }

    /// Names the placeholders that have no name yet. `id` is kept for the object's own.
    fn add(&mut self, endpoint: Endpoint) {
        for slot in slots(endpoint) {
            if self.0.contains_key(&slot.identity()) {
                continue;
            }
            let mut name = slot.clean_name();
            while name == "id" || self.0.values().any(|taken| *taken == name) {
                name = format!("{}_{name}", slot.noun());
            }
            self.0.insert(slot.identity(), name);
        }
    }

    pub(super) fn request(&self, endpoint: Endpoint) -> String {
        let mut request = format!("{} ", endpoint.method);
        let mut rest = endpoint.path;
        for slot in slots(endpoint) {
            let written = format!("{{{}}}", slot.name);
            if let Some((before, after)) = rest.split_once(&written)
                && let Some(name) = self.0.get(&slot.identity())
            {
                request.push_str(&format!("{before}{{{name}}}"));
                rest = after;
            }
        }
        request + rest
    }
}
