//! A document's paths, grouped by what they lead to.

use std::collections::BTreeMap;

use super::inflect::{singular_name, words};
use crate::document::Document;

/// No API nests this deep, and the bound keeps the rules quick on any document.
const MOST_SEGMENTS: usize = 32;

/// In a key, this stands for a segment that is made of placeholders.
pub(super) const PARAMETER: &str = "{}";

/// The paths that differ only in their placeholders' names, a final `/` or a final `.json`.
#[derive(Debug)]
pub(super) struct Route {
    pub key: Vec<String>,
    /// This has the path that serves each method, as the document spells it.
    paths: BTreeMap<&'static str, String>,
}

pub(super) type Routes = BTreeMap<Vec<String>, Route>;

/// One operation of the document.
#[derive(Debug, Clone, Copy)]
pub(super) struct Endpoint<'a> {
    pub method: &'static str,
    pub path: &'a str,
    pub route: &'a Route,
}

pub(super) fn routes(document: &Document) -> Routes {
    let mut routes = Routes::new();
    for item in document.paths() {
        let Some(key) = key_of(&item.path) else {
            continue;
        };
        let route = routes.entry(key.clone()).or_insert_with(|| Route {
            key,
            paths: BTreeMap::new(),
        });
        // The choice must not depend on the document's order, which generators shuffle.
        let rank = |path: &str| (path.ends_with('/'), path.to_owned());
        for method in &item.methods {
            let chosen = route.paths.get(method);
            if chosen.is_none_or(|chosen| rank(&item.path) < rank(chosen)) {
                route.paths.insert(method, item.path.clone());
            }
        }
    }
    routes
}

/// Returns `None` for a path that cannot lead to an object: a pattern, a custom verb such as
/// `{name}:cancel`, or one with a query.
fn key_of(path: &str) -> Option<Vec<String>> {
    let path = path.strip_prefix('/')?;
    let path = path.strip_suffix('/').unwrap_or(path);
    let path = path.strip_suffix(".json").unwrap_or(path);
    let mut key = Vec::new();
    if path.is_empty() {
        return Some(key);
    }
    for segment in path.split('/') {
        let (names, rest) = split_placeholders(segment);
        let is_odd = |letter: char| {
            letter.is_whitespace() || letter.is_control() || "?#{}\\^*:".contains(letter)
        };
        let is_joined = names.len() > 1 && rest.chars().all(|letter| ".:,-_@".contains(letter));
        if is_joined || (names.len() == 1 && rest.is_empty()) {
            key.push(PARAMETER.to_owned());
        } else if !names.is_empty() || rest.contains(is_odd) || ["", ".", ".."].contains(&segment) {
            return None;
        } else {
            key.push(rest);
        }
    }
    (key.len() <= MOST_SEGMENTS).then_some(key)
}

/// Returns the names of the placeholders in a text, and the text without them.
pub(super) fn split_placeholders(text: &str) -> (Vec<&str>, String) {
    let mut names = Vec::new();
    let mut plain = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('{')
        && let Some((name, after)) = after.split_once('}')
    {
        plain.push_str(before);
        names.push(name);
        rest = after;
    }
    plain.push_str(rest);
    (names, plain)
}

impl Route {
    pub(super) fn endpoint(&self, method: &'static str) -> Option<Endpoint<'_>> {
        Some(Endpoint {
            method,
            path: self.paths.get(method)?,
            route: self,
        })
    }

    pub(super) fn has(&self, method: &str) -> bool {
        self.paths.contains_key(method)
    }

    pub(super) fn can_write(&self) -> bool {
        ["POST", "PUT", "PATCH", "DELETE"]
            .iter()
            .any(|method| self.has(method))
    }

    pub(super) fn ends_in_parameter(&self) -> bool {
        self.key.last().is_some_and(|last| last == PARAMETER)
    }

    /// Returns the key without its final parameters.
    pub(super) fn stem(&self) -> &[String] {
        let last_literal = self.key.iter().rposition(|segment| segment != PARAMETER);
        &self.key[..last_literal.map_or(0, |at| at + 1)]
    }

    pub(super) fn literals(&self) -> impl DoubleEndedIterator<Item = &str> {
        let segments = self.key.iter().map(String::as_str);
        segments.filter(|segment| *segment != PARAMETER)
    }

    /// Returns the singular of the last literal segment.
    pub(super) fn noun(&self) -> String {
        singular_name(self.literals().next_back().unwrap_or_default())
    }

    pub(super) fn last_words(&self) -> Vec<String> {
        words(self.literals().next_back().unwrap_or_default())
    }

    /// Returns one of the paths, for messages and for its placeholders' names.
    pub(super) fn path(&self) -> &str {
        let path = self.paths.get("GET").or(self.paths.values().next());
        path.map_or("/", String::as_str)
    }

    pub(super) fn last_placeholder(&self) -> &str {
        split_placeholders(self.path()).0.pop().unwrap_or_default()
    }
}

impl Endpoint<'_> {
    pub(super) fn quoted(&self) -> String {
        format!("`{} {}`", self.method, self.path)
    }
}
