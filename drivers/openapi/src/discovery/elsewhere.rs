//! The rules for collections whose objects are not below them, as `/orgs/{org}/teams` makes what
//! is read at `/teams/{id}`.

use std::collections::BTreeMap;

use super::candidate::{Candidate, Survey};
use super::facts::{Facts, is_action, is_id_name, is_same_object};
use super::inflect::singular_name;
use super::members::{existing, is_creating_segment, is_member, why_no_create};
use super::placeholders::unfilled;
use super::route::Endpoint;

/// Only this many paths with one noun are compared, so that the work grows no faster than the
/// document.
const MOST_NAMESAKES: usize = 64;

/// The reads of objects, by the singular of their last literal segment.
pub(super) struct Reads<'a>(BTreeMap<String, Vec<Endpoint<'a>>>);

impl<'a> Reads<'a> {
    pub(super) fn new(survey: &Survey<'a>) -> Self {
        let mut by_noun = BTreeMap::<String, Vec<Endpoint>>::new();
        for route in survey.routes.values() {
            if let Some(read) = route.endpoint("GET")
                && is_member(survey.facts, route)
            {
                by_noun.entry(route.noun()).or_default().push(read);
            }
        }
        for reads in by_noun.values_mut() {
            reads.sort_by_key(|read| read.route.key.len());
            reads.truncate(MOST_NAMESAKES);
        }
        Self(by_noun)
    }

    /// Returns the reads that show what the create makes, the one with the longest path first.
    fn showing(&self, facts: Facts, create: Endpoint) -> Vec<Endpoint<'a>> {
        let nouns: Vec<String> = create.route.literals().map(singular_name).collect();
        let namesakes = self.0.get(&create.route.noun());
        let mut reads = Vec::new();
        for read in namesakes.into_iter().flatten().rev() {
            let mut rest = nouns.iter();
            let mut own_nouns = read.route.literals().map(singular_name);
            let is_shorter_way = own_nouns.all(|own| rest.any(|noun| *noun == own));
            if is_shorter_way && makes(facts, create, *read) {
                reads.push(*read);
            }
        }
        reads
    }
}

/// Goes by the create's reply or, if it describes none, by the elements of its collection.
fn makes(facts: Facts, create: Endpoint, read: Endpoint) -> bool {
    let Some(shown) = facts.reply(read) else {
        return false;
    };
    let made = match (facts.reply(create), create.route.endpoint("GET")) {
        (Some(reply), _) => vec![reply],
        (None, Some(list)) => facts.elements(list),
        (None, None) => Vec::new(),
    };
    made.iter().any(|made| is_same_object(made, &shown))
}

/// Gives a read to the objects that have none of their own, as `/users/{name}` shows what is at
/// `/admin/users/{name}`.
pub(super) fn borrow_reads<'a>(survey: &mut Survey<'a>, reads: &Reads<'a>) {
    for candidate in &mut survey.found {
        let (Some(create), None) = (candidate.create, candidate.read) else {
            continue;
        };
        for read in reads.showing(survey.facts, create) {
            // `/user/keys/{id}` is the caller's own, so it may not show `/users/{name}/keys/{id}`.
            let mut rest = create.route.literals();
            let mut parents = read.route.literals();
            parents.next_back();
            if parents.all(|own| rest.any(|literal| literal == own))
                && read.route.last_placeholder() == candidate.home.last_placeholder()
                && unfilled(create, read).is_empty()
            {
                candidate.read = Some(read);
                let reason = format!("{} answers with the schema that it makes.", read.quoted());
                candidate.reasons.push(reason);
                break;
            }
        }
    }
}

/// Finds the objects of the collections that no path below them has claimed.
pub(super) fn collections<'a>(survey: &mut Survey<'a>, reads: &Reads<'a>) {
    let facts = survey.facts;
    for collection in survey.routes.values() {
        let Some(create) = collection.endpoint("POST") else {
            continue;
        };
        if survey.is_settled(collection)
            || is_member(facts, collection)
            || is_action(collection)
            || why_no_create(facts, create).is_some()
        {
            continue;
        }
        let found = if is_creating_segment(collection) {
            sibling_read(survey, create)
        } else {
            reads.showing(facts, create).into_iter().next()
        };
        let Some(read) = found else {
            only_listed(survey, create);
            continue;
        };
        let member = read.route;
        // An object that can be written under a name of one's choice needs no other create.
        let has_own_create = member.has("PUT") && !is_id_name(member.last_placeholder());
        if has_own_create && !survey.is_settled(member) && !facts.mentions(create, &["create"]) {
            continue;
        }
        let mut candidate = existing(survey, member, Some(create));
        candidate.create = Some(create);
        if !is_creating_segment(collection) {
            candidate.named_after = collection;
        }
        let (posted, shown) = (create.quoted(), read.quoted());
        if let Some(name) = unfilled(create, read).first() {
            let reason = format!(
                "its objects seem to be at {shown}, but {posted} does not say what `{name}` is"
            );
            survey.refuse_with(candidate, reason);
            continue;
        }
        let reason = format!("{posted} makes objects of the schema that {shown} answers with.");
        candidate.reasons.push(reason);
        survey.accept(candidate);
    }
}

/// Finds the `/wiki/page/{name}` that belongs to a `/wiki/new`.
fn sibling_read<'a>(survey: &Survey<'a>, create: Endpoint) -> Option<Endpoint<'a>> {
    let (_, parent) = create.route.key.split_last()?;
    let below = survey.routes.range(parent.to_vec()..);
    let below = below.take_while(|(key, _)| key.starts_with(parent));
    let siblings = below.take(MOST_NAMESAKES).map(|(_, route)| route);
    siblings
        .filter(|route| route.key.len() == parent.len() + 2 && route.ends_in_parameter())
        .filter_map(|route| route.endpoint("GET"))
        .find(|read| makes(survey.facts, create, *read))
}

/// Takes a collection whose objects have no path at all, if its listing shows what is created.
fn only_listed<'a>(survey: &mut Survey<'a>, create: Endpoint<'a>) {
    let (facts, collection) = (survey.facts, create.route);
    let Some(list) = collection.endpoint("GET") else {
        return;
    };
    let Some(made) = facts.reply(create).or_else(|| facts.body(create)) else {
        return;
    };
    let elements = facts.elements(list);
    if !elements.iter().any(|one| is_same_object(one, &made)) {
        return;
    }
    let mut candidate = Candidate {
        create: Some(create),
        list: Some(list),
        ..Candidate::at(collection)
    };
    if let Some(delete) = collection.endpoint("DELETE") {
        candidate.delete = Some(delete);
        let delete = delete.quoted();
        let reason = format!("{delete} names no object, so it may remove all of them");
        survey.refuse_with(candidate, reason);
        return;
    }
    let (create, list) = (create.quoted(), list.quoted());
    let reason = format!("{list} lists what {create} makes. The objects have no path.");
    candidate.reasons.push(reason);
    survey.accept(candidate);
}
