//! The rules for paths that end in a literal and hold one thing, as `/settings` does.

use std::collections::BTreeSet;

use super::candidate::{Candidate, Survey};
use super::facts::{Facts, field_names, is_action, names_settings};
use super::inflect::words;
use super::members::update_of;
use super::route::{Endpoint, PARAMETER, Route};

/// Judges every route that the other rules have left.
pub(super) fn remaining(survey: &mut Survey) {
    let lists = survey.found.iter().filter_map(|found| found.list);
    let listings: BTreeSet<_> = lists.map(|list| &list.route.key).collect();
    for route in survey.routes.values() {
        if survey.is_settled(route) || (listings.contains(&route.key) && !route.can_write()) {
            continue;
        }
        let below = survey
            .routes
            .get(&[route.key.as_slice(), &[PARAMETER.into()]].concat());
        if route.has("POST") && below.is_some_and(|member| member.has("DELETE")) {
            survey.refuse(
                route,
                "it is a collection whose POST is not known to make one object".into(),
            );
            continue;
        }
        match single(survey.facts, route) {
            Ok(candidate) => survey.accept(candidate),
            Err(reason) => survey.refuse(route, reason),
        }
    }
}

fn single<'a>(facts: Facts, route: &'a Route) -> Result<Candidate<'a>, String> {
    if is_action(route) {
        return Err("its last segment has a verb, so it looks like an action".into());
    }
    let read = route.endpoint("GET");
    // Some documents describe a page of settings as a list, which a PATCH of fields belies.
    let is_page = names_settings(&route.last_words())
        && !route.has("POST")
        && route
            .endpoint("PATCH")
            .is_some_and(|patch| facts.odd_body(patch).is_none());
    if let Some(read) = read
        && facts.replies_with_list(read)
        && !is_page
    {
        let read = read.quoted();
        return Err(format!(
            "{read} gives a list, and no path is known for one of its objects"
        ));
    }
    let delete = route.endpoint("DELETE");
    if let Some(delete) = delete
        && facts.has_body(delete)
    {
        let delete = delete.quoted();
        return Err(format!(
            "{delete} has a body, so the path seems to hold several objects"
        ));
    }
    let candidate = Candidate {
        read,
        delete,
        ..Candidate::at(route)
    };
    let methods = ["PUT", "POST", "PATCH"];
    let Some(write) = methods.iter().find_map(|method| route.endpoint(method)) else {
        return lookup(facts, candidate);
    };
    match read {
        Some(read) if facts.has_body(write) || route.has("PATCH") => {
            settings(facts, candidate, read, write)
        }
        _ => switch(facts, candidate, write),
    }
}

fn lookup<'a>(facts: Facts, mut candidate: Candidate<'a>) -> Result<Candidate<'a>, String> {
    let Some(read) = candidate.read else {
        return Err("nothing creates or reads it".into());
    };
    if !facts.replies_with_fields(read) || facts.needs_query(read) {
        return Err("it cannot be written, and has no known fields or needs a query".into());
    }
    candidate.delete = None;
    candidate.is_singleton = true;
    let reason = format!(
        "{} shows it and nothing writes it, so it is looked up.",
        read.quoted()
    );
    candidate.reasons.push(reason);
    Ok(candidate)
}

/// Takes something that is put in place and removed again, such as a star or a lock.
fn switch<'a>(
    facts: Facts,
    mut candidate: Candidate<'a>,
    write: Endpoint<'a>,
) -> Result<Candidate<'a>, String> {
    let request = write.quoted();
    let Some(delete) = candidate.delete else {
        return Err(format!("{request} looks like an action: nothing undoes it"));
    };
    match candidate.read {
        None if write.method != "PUT" => {
            return Err(format!("{request} looks like an action: nothing reads it"));
        }
        Some(read) if facts.reply(read).is_some() && !facts.may_answer(read, 404) => {
            let read = read.quoted();
            return Err(format!(
                "{read} may succeed whether or not {request} was sent"
            ));
        }
        _ => {}
    }
    if let Some(body) = facts.odd_body(write) {
        return Err(format!("the body of {request} is {body}"));
    }
    candidate.create = Some(write);
    candidate.update = facts.has_body(write).then_some(write);
    let reason = format!(
        "{request} puts it in place, and {} removes it.",
        delete.quoted()
    );
    candidate.reasons.push(reason);
    Ok(candidate)
}

fn settings<'a>(
    facts: Facts,
    mut candidate: Candidate<'a>,
    read: Endpoint<'a>,
    write: Endpoint<'a>,
) -> Result<Candidate<'a>, String> {
    let route = candidate.home;
    let post = route.endpoint("POST");
    let other_update = update_of(facts, route);
    let update = other_update.unwrap_or(write);
    let (written, shown) = (update.quoted(), read.quoted());
    if let Some(body) = facts.odd_body(update) {
        return Err(format!("the body of {written} is {body}"));
    }
    if !reads_back(facts, update, read) {
        return Err(format!("{shown} is not known to show what {written} takes"));
    }
    candidate.update = Some(update);
    let create = match (post, other_update) {
        (Some(post), Some(_)) => Some(post),
        (Some(post), None) if facts.may_answer(post, 201) => Some(post),
        // What can be deleted and then not found is no singleton, and must not be written over.
        (None, Some(_))
            if candidate.delete.is_some()
                && facts.may_answer(read, 404)
                && !is_under_settings(route) =>
        {
            route.endpoint("PUT")
        }
        _ => None,
    };
    if let Some(create) = create {
        // Without a delete, this is more likely a collection whose objects have no path.
        if candidate.delete.is_none() && other_update.is_none() {
            return Err(format!(
                "{written} makes objects, and no path is known for one of them"
            ));
        }
        candidate.create = Some(create);
        candidate.update = other_update;
        let reason = format!(
            "{} makes the one object that {shown} shows.",
            create.quoted()
        );
        candidate.reasons.push(reason);
    } else {
        candidate.is_singleton = true;
        let reason = format!("{written} and {shown} share a path with no id: it is a singleton.");
        candidate.reasons.push(reason);
    }
    Ok(candidate)
}

/// A POST may be any sort of command, so it needs more evidence than a PUT or a PATCH.
fn reads_back(facts: Facts, write: Endpoint, read: Endpoint) -> bool {
    let is_post = write.method == "POST";

    let (Some(body), Some(reply)) = (facts.body(write), facts.reply(read)) else {
        return !is_post || is_under_settings(write.route);
    };
    let written = field_names(&body);
    let shown = facts.nested_names(&reply);
    if written.is_empty() || shown.is_empty() {
        return !is_post || is_under_settings(write.route);
    }
    if is_post {
        written.intersection(&shown).count() * 2 >= written.len()
    } else {
        !facts.nested_names(&body).is_disjoint(&shown)
    }
}

fn is_under_settings(route: &Route) -> bool {
    let last_segments = route.literals().rev().take(2);
    names_settings(&last_segments.flat_map(words).collect::<Vec<_>>())
}
