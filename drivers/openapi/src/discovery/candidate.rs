//! What the rules have made of the routes so far.

use std::collections::BTreeSet;

use super::facts::Facts;
use super::route::{Endpoint, Route, Routes};

/// A type that has no name yet.
#[derive(Debug, Clone)]
pub(super) struct Candidate<'a> {
    /// The type is named after this route.
    pub named_after: &'a Route,
    /// This is the route of one object, or of the collection if objects have none.
    pub home: &'a Route,
    pub create: Option<Endpoint<'a>>,
    pub read: Option<Endpoint<'a>>,
    pub update: Option<Endpoint<'a>>,
    pub delete: Option<Endpoint<'a>>,
    pub list: Option<Endpoint<'a>>,
    pub is_singleton: bool,
    pub reasons: Vec<String>,
}

/// What a type can do, from the most to the least. Of two that want one name, the first gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    Creates,
    Singleton,
    ChangesExisting,
    LooksUp,
}

pub(super) struct Survey<'a> {
    pub facts: Facts<'a>,
    pub routes: &'a Routes,
    pub found: Vec<Candidate<'a>>,
    /// Each of these gives no type, for the reason beside it.
    pub refused: Vec<(Candidate<'a>, String)>,
    /// A type has been made of these routes, or they have been refused.
    settled: BTreeSet<&'a [String]>,
}

impl<'a> Candidate<'a> {
    pub(super) fn at(home: &'a Route) -> Self {
        Self {
            named_after: home,
            home,
            create: None,
            read: None,
            update: None,
            delete: None,
            list: None,
            is_singleton: false,
            reasons: Vec::new(),
        }
    }

    /// Without this, `home` is a collection.
    pub(super) fn has_own_path(&self) -> bool {
        self.list.is_none_or(|list| list.route.key != self.home.key)
    }

    pub(super) fn reach(&self) -> Reach {
        if self.create.is_some() {
            Reach::Creates
        } else if self.update.is_none() && self.delete.is_none() {
            Reach::LooksUp
        } else if self.is_singleton {
            Reach::Singleton
        } else {
            Reach::ChangesExisting
        }
    }
}

impl<'a> Survey<'a> {
    pub(super) fn new(facts: Facts<'a>, routes: &'a Routes) -> Self {
        Self {
            facts,
            routes,
            found: Vec::new(),
            refused: Vec::new(),
            settled: BTreeSet::new(),
        }
    }

    pub(super) fn is_settled(&self, route: &Route) -> bool {
        self.settled.contains(route.key.as_slice())
    }

    pub(super) fn settle(&mut self, route: &'a Route) {
        self.settled.insert(&route.key);
    }

    pub(super) fn accept(&mut self, candidate: Candidate<'a>) {
        self.settled.insert(&candidate.home.key);
        if let Some(create) = candidate.create {
            self.settled.insert(&create.route.key);
        }
        self.found.push(candidate);
    }

    /// Refuses a route, and keeps its calls as the start of an overlay entry.
    pub(super) fn refuse(&mut self, route: &'a Route, reason: String) {
        let mut candidate = Candidate::at(route);
        candidate.create = route.endpoint("POST").or(route.endpoint("PUT"));
        candidate.update = route.endpoint("PATCH").or(route.endpoint("PUT"));
        candidate.delete = route.endpoint("DELETE");
        match route.endpoint("GET") {
            Some(list) if self.facts.replies_with_list(list) => candidate.list = Some(list),
            read => candidate.read = read,
        }
        self.refuse_with(candidate, reason);
    }

    pub(super) fn refuse_with(&mut self, candidate: Candidate<'a>, reason: String) {
        self.settled.insert(&candidate.named_after.key);
        self.refused.push((candidate, reason));
    }
}
