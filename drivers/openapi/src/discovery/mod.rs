//! Finds the types that a document's paths suggest. `docs/openapi-discovery.md` gives the rules.

mod candidate;
mod detours;
mod elsewhere;
mod facts;
pub(crate) mod inflect;
mod members;
mod naming;
mod placeholders;
mod route;
mod singles;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use self::candidate::{Candidate, Reach, Survey};
use self::elsewhere::Reads;
use self::facts::Facts;
use self::placeholders::Names;
use crate::document::Document;

#[derive(Debug, Default)]
pub(crate) struct Discovery {
    pub types: BTreeMap<String, Discovered>,
    /// These paths give no type. Each is under the name that its type would have had.
    pub left_out: BTreeMap<String, LeftOut>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Discovered {
    /// Each is a call's key in an overlay, such as `read`, and its request.
    pub requests: Vec<(&'static str, String)>,
    pub is_singleton: bool,
    /// Most GETs could be looked up, and would drown the other types if all were listed.
    pub is_listed: bool,
    pub reasons: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct LeftOut {
    pub path: String,
    pub reason: String,
    /// An overlay entry for the path would start from these.
    pub requests: Vec<(&'static str, String)>,
}

pub(crate) fn discover(document: &Document) -> Discovery {
    let routes = route::routes(document);
    let facts = Facts(document);
    let mut survey = Survey::new(facts, &routes);
    let reads = Reads::new(&survey);
    // The surer rules go first, and each takes only the routes that those have left.
    members::in_collections(&mut survey);
    elsewhere::borrow_reads(&mut survey, &reads);
    elsewhere::collections(&mut survey, &reads);
    members::on_their_own(&mut survey);
    singles::remaining(&mut survey);

    let mut discovery = Discovery::default();
    for (name, candidate) in naming::assign(facts, survey.found) {
        let discovered = Discovered {
            requests: requests(&candidate),
            is_singleton: candidate.is_singleton,
            is_listed: candidate.reach() != Reach::LooksUp || candidate.list.is_some(),
            reasons: candidate.reasons,
        };
        discovery.types.insert(name, discovered);
    }
    for (candidate, reason) in survey.refused {
        let name = naming::plain_name(candidate.named_after);
        if !discovery.types.contains_key(&name) {
            discovery.left_out.entry(name).or_insert_with(|| LeftOut {
                path: candidate.named_after.path().to_owned(),
                reason,
                requests: requests(&candidate),
            });
        }
    }
    discovery
}

fn requests(candidate: &Candidate) -> Vec<(&'static str, String)> {
    let names = Names::of(candidate);
    let mut requests = Vec::new();
    for (key, endpoint) in [
        ("create", candidate.create),
        ("read", candidate.read),
        ("update", candidate.update),
        ("delete", candidate.delete),
        ("list", candidate.list),
    ] {
        if let Some(endpoint) = endpoint {
            requests.push((key, names.request(endpoint)));
        }
    }
    requests
}
