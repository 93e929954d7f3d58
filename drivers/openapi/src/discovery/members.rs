//! The rules for objects whose path ends in a parameter, as `/labels/{id}` does.

use super::candidate::{Candidate, Survey};
use super::detours::{create_by_put, posted_list, update_at_collection};
use super::facts::{Facts, field_names, is_action, is_id_name, is_same_object};
use super::inflect::{singular_name, words};
use super::route::{Endpoint, PARAMETER, Route};

/// A path that ends in one of these creates a member of the collection before it.
const CREATING_SEGMENTS: [&str; 3] = ["new", "create", "add"];

/// Finds the objects that are created by a request to their collection.
pub(super) fn in_collections(survey: &mut Survey) {
    let mut members: Vec<&Route> = survey.routes.values().collect();
    members.retain(|route| is_member(survey.facts, route));
    // `/things/{id}` and `/things/uid/{uid}` share a create, and only one of them can have it.
    members.sort_by_cached_key(|route| {
        let read = route.endpoint("GET");
        let is_deprecated = read.is_some_and(|read| survey.facts.is_deprecated(read));
        (is_deprecated, !route.has("DELETE"), route.key.len())
    });
    for member in members {
        // With both, the POST on the object creates it and the PUT updates it.
        if member.has("POST") && member.has("PUT") && !is_id_name(member.last_placeholder()) {
            continue;
        }
        let mut creates = creates_near(survey, member).into_iter();
        let Some(create) = creates.find(|create| !survey.is_settled(create.route)) else {
            continue;
        };
        if needs_evidence(member) && !is_evident_create(survey.facts, create, member) {
            continue;
        }
        let mut candidate = existing(survey, member, Some(create));
        if let Some(problem) = why_no_create(survey.facts, create) {
            if !member.has("PUT") && !member.has("POST") {
                candidate.create = Some(create);
                survey.refuse_with(candidate, problem);
            }
            continue;
        }
        if candidate.read.is_none() && candidate.delete.is_none() && candidate.list.is_none() {
            continue;
        }
        if !is_creating_segment(create.route) {
            candidate.named_after = create.route;
        }
        let (collection, path) = (create.quoted(), member.path());
        let reason = if let Some(put) = create_by_put(survey.facts, member, create) {
            candidate.create = Some(put);
            survey.settle(create.route);
            let put = put.quoted();
            format!("{put} creates the object, as {collection} is not known to give its id.")
        } else {
            candidate.create = Some(create);
            format!("{collection} adds to the collection whose objects are at `{path}`.")
        };
        candidate.reasons.push(reason);
        survey.accept(candidate);
    }
}

/// The POST on the collection may be a command, if nothing deletes an object or if its own POST
/// could create it.
fn needs_evidence(member: &Route) -> bool {
    !member.has("DELETE") || (member.has("POST") && !is_id_name(member.last_placeholder()))
}

fn is_evident_create(facts: Facts, create: Endpoint, member: &Route) -> bool {
    let shown = member.endpoint("GET").and_then(|read| facts.reply(read));
    let mut own = [facts.reply(create), facts.body(create)]
        .into_iter()
        .flatten();
    facts.says_it_creates(create)
        || shown.is_some_and(|shown| own.any(|one| is_same_object(&one, &shown)))
}

/// Finds the objects that are created at their own path, and those that cannot be created.
pub(super) fn on_their_own(survey: &mut Survey) {
    for member in survey.routes.values() {
        if !is_member(survey.facts, member) || survey.is_settled(member) {
            continue;
        }
        let mut candidate = existing(survey, member, None);
        match own_create(survey.facts, &candidate) {
            Ok(Some(create)) => {
                candidate.create = Some(create);
                candidate.update = update_after(survey.facts, create, candidate.update);
                let reason = format!("{} creates the object at its own path.", create.quoted());
                candidate.reasons.push(reason);
            }
            Ok(None) => {
                if candidate.read.is_none() && candidate.list.is_none() {
                    if member.can_write() {
                        survey.refuse(member, "nothing creates or reads its objects".into());
                    }
                    continue;
                }
                let is_described = candidate.read.is_some_and(|read| {
                    survey.facts.replies_with_fields(read) && !survey.facts.needs_query(read)
                });
                if !member.can_write() && !is_described {
                    survey.refuse(member, "it is read-only, and has no known fields".into());
                    continue;
                }
                let reason = "No request is known to create one, so it is looked up or imported.";
                candidate.reasons.push(reason.into());
            }
            Err(problem) => {
                survey.refuse(member, problem);
                continue;
            }
        }
        survey.accept(candidate);
    }
}

/// A path such as `/statuses/{commit}` ends in a parameter too, but is a collection.
pub(super) fn is_member(facts: Facts, route: &Route) -> bool {
    let read = route.endpoint("GET");
    route.ends_in_parameter()
        && (route.has("DELETE") || !read.is_some_and(|read| facts.replies_with_list(read)))
}

pub(super) fn is_creating_segment(route: &Route) -> bool {
    let last = route.key.last();
    last.is_some_and(|last| CREATING_SEGMENTS.contains(&last.as_str()))
}

/// Returns the calls of an object that exists.
pub(super) fn existing<'a>(
    survey: &Survey<'a>,
    member: &'a Route,
    create: Option<Endpoint<'a>>,
) -> Candidate<'a> {
    let facts = survey.facts;
    let mut collections = collections_of(survey, member);
    if let Some(create) = create {
        // A create that lies elsewhere has the only listing that its parameters fit.
        let is_near = collections.iter().any(|near| near.key == create.route.key);
        if !is_near && !is_creating_segment(create.route) {
            collections = vec![create.route];
        }
    }
    // `/app` may well create what is at `/apps/{id}`, but it hardly lists them.
    collections.retain(|route| {
        let is_singular_sibling = route.key.len() == member.stem().len()
            && route.key.last().map(String::len) < member.stem().last().map(String::len);
        !is_singular_sibling
            || route
                .endpoint("GET")
                .is_some_and(|list| facts.replies_with_list(list))
    });
    let mut lists = collections.iter().filter_map(|route| route.endpoint("GET"));
    // Some documents describe a listing by the schema of its elements.
    let made = create.and_then(|create| facts.body(create));
    let shows_made = |list| {
        made.as_ref()
            .zip(facts.reply(list))
            .is_some_and(|(made, shown)| is_same_object(made, &shown))
    };
    let posted_update = member.endpoint("POST").filter(|post| {
        create.is_some() && facts.has_body(*post) && facts.odd_body(*post).is_none()
    });
    let update = update_of(facts, member)
        .or_else(|| update_at_collection(facts, member, create?))
        .or(posted_update);
    let list = lists
        .find(|list| facts.may_list(*list) || shows_made(*list))
        .or_else(|| posted_list(survey, member, &collections));
    Candidate {
        read: member.endpoint("GET"),
        update,
        delete: member.endpoint("DELETE"),
        list,
        ..Candidate::at(member)
    }
}

/// Says why a request to a collection cannot be taken to make one object.
pub(super) fn why_no_create(facts: Facts, create: Endpoint) -> Option<String> {
    if let Some(body) = facts.odd_body(create) {
        return Some(format!("the body of {} is {body}", create.quoted()));
    }
    if let Some(body) = facts.body(create)
        && body.properties.len() == 1
        && let [list] = facts.list_fields(&body).as_slice()
        && create.route.noun().ends_with(&singular_name(list))
    {
        return Some(format!("{} takes a list of them", create.quoted()));
    }
    facts.replies_with_list(create).then(|| {
        let create = create.quoted();
        format!("{create} answers with a list, so it may not make exactly one object")
    })
}

/// Picks the PATCH, which cannot reset what it leaves out, or else the PUT.
pub(super) fn update_of<'a>(facts: Facts, route: &'a Route) -> Option<Endpoint<'a>> {
    let usable = |method| {
        let endpoint = route.endpoint(method)?;
        (facts.takes_fields(endpoint) && facts.odd_body(endpoint).is_none()).then_some(endpoint)
    };
    match (usable("PATCH"), usable("PUT")) {
        (Some(patch), Some(put)) if is_narrow(facts, patch, put) => Some(put),
        (patch, put) => patch.or(put),
    }
}

/// Says whether the PATCH is for one job, such as renewing a secret, and not for all fields.
fn is_narrow(facts: Facts, patch: Endpoint, put: Endpoint) -> bool {
    let (Some(patched), Some(whole)) = (facts.body(patch), facts.body(put)) else {
        return false;
    };
    let (patched_names, whole_names) = (field_names(&patched), field_names(&whole));
    if patched_names != whole_names {
        let shared = patched_names.intersection(&whole_names).count();
        return !patched_names.is_empty() && shared * 2 < whole_names.len();
    }
    // Some APIs give both methods one schema, and say only in words that the PATCH edits one list.
    let lists = facts.list_fields(&patched);
    lists
        .iter()
        .any(|list| names_field(facts, patch, list) && !names_field(facts, put, list))
}

fn names_field(facts: Facts, endpoint: Endpoint, field: &str) -> bool {
    facts.summary(endpoint).to_lowercase().contains(field)
}

/// Returns the routes that may be the member's collection, the likeliest first.
fn collections_of<'a>(survey: &Survey<'a>, member: &Route) -> Vec<&'a Route> {
    let stem = member.stem();
    let mut keys = Vec::new();
    for length in (stem.len()..member.key.len()).rev() {
        let key = &member.key[..length];
        // In `/gists/{gist}/{revision}`, the shorter path is that of another object.
        if survey.routes.get(key).is_some_and(is_changeable_member) {
            return Vec::new();
        }
        keys.push(key.to_vec());
    }
    if let Some((last, parent)) = stem.split_last() {
        let noun = singular_name(last);
        for spelling in other_numbers(last) {
            if singular_name(&spelling) == noun {
                keys.push([parent, &[spelling]].concat());
            }
        }
        if is_id_selector(last) && parent.last().is_some_and(|last| last != PARAMETER) {
            keys.push(parent.to_vec());
        }
    }
    keys.iter()
        .filter_map(|key| survey.routes.get(key))
        .collect()
}

fn is_changeable_member(route: &Route) -> bool {
    route.ends_in_parameter() && (route.has("DELETE") || route.has("PATCH"))
}

/// Returns what the plural of a singular segment may be, or the singular of a plural one.
fn other_numbers(segment: &str) -> Vec<String> {
    let mut spellings = vec![format!("{segment}s"), format!("{segment}es")];
    for (ending, other) in [("y", "ies"), ("ies", "y"), ("es", ""), ("s", "")] {
        if let Some(stem) = segment.strip_suffix(ending) {
            spellings.push(format!("{stem}{other}"));
        }
    }
    spellings
}

/// Says whether a segment only tells how the object is addressed, as in `/entity/id/{id}`.
fn is_id_selector(segment: &str) -> bool {
    match words(segment).as_slice() {
        [name] => is_id_name(name),
        [by, name] => by == "by" && is_id_name(name),
        _ => false,
    }
}

fn creates_near<'a>(survey: &Survey<'a>, member: &Route) -> Vec<Endpoint<'a>> {
    let mut creates = Vec::new();
    for collection in collections_of(survey, member) {
        if is_action(collection) && !member.has("DELETE") {
            continue;
        }
        creates.extend(collection.endpoint("POST"));
        // A PUT on a collection more often replaces all of it, so it must say that it creates.
        if let Some(put) = collection.endpoint("PUT")
            && survey.facts.mentions(put, &["create"])
            && !member.has("PUT")
            && !member.has("POST")
        {
            creates.push(put);
        }
    }
    for segment in CREATING_SEGMENTS {
        let key = [member.stem(), &[segment.to_owned()]].concat();
        let route = survey.routes.get(&key);
        creates.extend(route.and_then(|route| route.endpoint("POST")));
    }
    creates
}

/// Returns the request that makes the object at its own path, or why the path gives no type.
fn own_create<'a>(facts: Facts, object: &Candidate<'a>) -> Result<Option<Endpoint<'a>>, String> {
    let member = object.home;
    let (post, put) = (member.endpoint("POST"), member.endpoint("PUT"));

    let create = match (post, put) {
        (Some(post), Some(put)) if facts.says_it_creates(put) && !facts.says_it_creates(post) => {
            put
        }
        (Some(write), _) | (None, Some(write)) => write,
        (None, None) => return Ok(None),
    };
    let request = create.quoted();
    if let Some(body) = facts.odd_body(create) {
        return Err(format!("the body of {request} is {body}"));
    }
    let has_body = facts.has_body(create);
    if object.delete.is_none() && (object.read.is_none() || !has_body) {
        return Err(format!("{request} looks like an action: nothing undoes it"));
    }
    // A membership links two things, and a POST that names one only is more likely a command.
    let has_parent = member.stem().iter().any(|segment| segment == PARAMETER);
    if create.method == "POST" && !has_body && object.read.is_none() && !has_parent {
        return Err(format!("{request} looks like an action: it has no body"));
    }
    let only_updates = has_body
        && is_id_name(member.last_placeholder())
        && facts.mentions(create, &["update", "edit", "modify"])
        && !facts.says_it_creates(create);
    Ok((!only_updates).then_some(create))
}

/// Picks the update of an object that is created at its own path.
fn update_after<'a>(
    facts: Facts,
    create: Endpoint<'a>,
    other: Option<Endpoint<'a>>,
) -> Option<Endpoint<'a>> {
    if !facts.takes_fields(create) {
        return other;
    }
    // Writing the object again takes every field that the create does, which a PATCH may not.
    let only_creates = if create.method == "POST" {
        create.route.has("PUT") || facts.may_answer(create, 409) || facts.says_it_creates(create)
    } else {
        facts.mentions(create, &["create"]) && !facts.mentions(create, &["update", "replace", "or"])
    };
    if only_creates && other.is_some() {
        other
    } else {
        Some(create)
    }
}
