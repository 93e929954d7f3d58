//! The rules for calls that do not go where most APIs have them: a list that is a POST, an update
//! that goes to the collection, and a create that goes to the object's own path.

use super::candidate::Survey;
use super::facts::{Facts, field_names, is_id_name, is_same_object};
use super::route::{Endpoint, Route};

/// A POST to one of these below a collection changes nothing. The likeliest is first.
const SEARCH_SEGMENTS: [&str; 4] = ["filter", "list", "search", "query"];

/// Finds a list such as `POST /flows/filter`. Every search sends it, so it has to be plainly
/// harmless: it needs no input, and answers with many of what the member's read shows.
pub(super) fn posted_list<'a>(
    survey: &Survey<'a>,
    member: &Route,
    collections: &[&Route],
) -> Option<Endpoint<'a>> {
    let facts = survey.facts;
    let shown = facts.reply(member.endpoint("GET")?)?;
    for collection in collections {
        for segment in SEARCH_SEGMENTS {
            let key = [collection.key.as_slice(), &[segment.to_owned()]].concat();
            let Some(post) = survey.routes.get(&key).and_then(|it| it.endpoint("POST")) else {
                continue;
            };
            let needs_input = facts.needs_query(post)
                || facts.odd_body(post).is_some()
                || facts
                    .body(post)
                    .is_some_and(|body| body.properties.iter().any(|it| it.is_required));
            let elements = facts.elements(post);
            let lists_them = elements.iter().any(|it| is_same_object(it, &shown));
            if lists_them && !needs_input && !facts.may_answer(post, 201) {
                return Some(post);
            }
        }
    }
    None
}

/// Finds an update such as `PUT /pet`, whose body says by its `id` which object is meant.
pub(super) fn update_at_collection<'a>(
    facts: Facts,
    member: &Route,
    create: Endpoint<'a>,
) -> Option<Endpoint<'a>> {
    let shown = facts.reply(member.endpoint("GET")?)?;
    if !is_id_name(member.last_placeholder()) || !field_names(&shown).contains("id") {
        return None;
    }
    for method in ["PUT", "PATCH", "POST"] {
        let Some(write) = create.route.endpoint(method) else {
            continue;
        };
        let takes_id = facts
            .body(write)
            .is_some_and(|body| field_names(&body).contains("id"));
        // A POST that answers with an id alone may have made a successor under a new one.
        let keeps_id = method != "POST"
            || (facts.mentions(write, &["update", "upsert"])
                && facts
                    .reply(write)
                    .is_some_and(|reply| is_same_object(&reply, &shown)));
        if takes_id && keeps_id {
            return Some(write);
        }
    }
    None
}

/// Returns the member's PUT if that can create, while the document shows no field in which the
/// collection's POST would give the new object's id.
pub(super) fn create_by_put<'a>(
    facts: Facts,
    member: &'a Route,
    post: Endpoint,
) -> Option<Endpoint<'a>> {
    let put = member.endpoint("PUT")?;
    if !facts.may_answer(put, 201) || facts.odd_body(put).is_some() {
        return None;
    }
    let shown = facts.reply(member.endpoint("GET")?)?;
    let mut names = facts.nested_names(&shown);
    if let Some(reply) = facts.reply(post) {
        names.extend(facts.nested_names(&reply));
    }
    let hides_id = is_id_name(member.last_placeholder())
        && !names.is_empty()
        && !names.iter().any(|name| is_id_name(name));
    hides_id.then_some(put)
}
