//! What the rules need to know of an operation.
//!
//! A broken part of the document counts as undescribed here. Inference reports it to whoever uses
//! the type, and the other types go on working.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::inflect::{singular, words};
use super::route::{Endpoint, Route};
use crate::document::{BodyFormat, Document, Kind, Location, Operation, Schema, Shape};

/// A path that ends in one of these verbs does something, and holds nothing.
const ACTIONS: &[&str] = &[
    "accept",
    "activate",
    "apply",
    "approve",
    "attach",
    "attempt",
    "authenticate",
    "authorize",
    "bulk",
    "callback",
    "cancel",
    "clone",
    "convert",
    "copy",
    "deactivate",
    "decrypt",
    "delete",
    "destroy",
    "detach",
    "disable",
    "download",
    "enable",
    "encrypt",
    "execute",
    "flush",
    "generate",
    "init",
    "invoke",
    "login",
    "logout",
    "lookup",
    "merge",
    "migrate",
    "move",
    "pause",
    "ping",
    "purge",
    "refresh",
    "reject",
    "reload",
    "remove",
    "rename",
    "renew",
    "reset",
    "restart",
    "restore",
    "resume",
    "retry",
    "revoke",
    "rewrap",
    "rotate",
    "search",
    "send",
    "start",
    "stop",
    "sync",
    "test",
    "userinfo",
    "validate",
    "verify",
];

#[derive(Clone, Copy)]
pub(super) struct Facts<'a>(pub &'a Document);

impl Facts<'_> {
    fn operation(self, endpoint: Endpoint) -> Option<Rc<Operation>> {
        self.0.operation(endpoint.method, endpoint.path).ok()?
    }

    fn shape(self, schema: &Schema) -> Option<Rc<Shape>> {
        self.0.shape(schema).ok()
    }

    pub(super) fn is_deprecated(self, endpoint: Endpoint) -> bool {
        self.operation(endpoint)
            .is_some_and(|operation| operation.is_deprecated)
    }

    pub(super) fn may_answer(self, endpoint: Endpoint, status: u16) -> bool {
        let Some(operation) = self.operation(endpoint) else {
            return false;
        };
        let mut replies = operation.replies.iter();
        replies.any(|reply| reply.code() == Some(status))
    }

    /// Says whether the operation's id or first sentence has one of these words.
    pub(super) fn mentions(self, endpoint: Endpoint, wanted: &[&str]) -> bool {
        let Some(operation) = self.operation(endpoint) else {
            return false;
        };
        let mut said = words(&operation.id);
        said.extend(words(&operation.summary));
        if operation.summary.is_empty() {
            said.extend(words(
                operation.description.split('.').next().unwrap_or_default(),
            ));
        }
        said.iter()
            .any(|word| wanted.contains(&word.as_str()) || wanted.contains(&&*singular(word)))
    }

    pub(super) fn says_it_creates(self, write: Endpoint) -> bool {
        const WORDS: [&str; 6] = ["create", "add", "new", "register", "upsert", "insert"];
        self.may_answer(write, 201) || self.mentions(write, &WORDS)
    }

    pub(super) fn summary(self, endpoint: Endpoint) -> String {
        let operation = self.operation(endpoint);
        operation.map_or_else(String::new, |operation| operation.summary.clone())
    }

    pub(super) fn has_body(self, endpoint: Endpoint) -> bool {
        self.operation(endpoint)
            .is_some_and(|operation| operation.body.is_some())
    }

    /// Says whether the operation takes anything but its path's parameters.
    pub(super) fn takes_fields(self, endpoint: Endpoint) -> bool {
        let Some(operation) = self.operation(endpoint) else {
            return true;
        };
        let mut parameters = operation.parameters.iter();
        operation.body.is_some() || parameters.any(|one| one.location == Location::Query)
    }

    pub(super) fn needs_query(self, endpoint: Endpoint) -> bool {
        self.operation(endpoint).is_some_and(|operation| {
            let mut parameters = operation.parameters.iter();
            parameters.any(|one| one.location == Location::Query && one.is_required)
        })
    }

    pub(super) fn body(self, endpoint: Endpoint) -> Option<Rc<Shape>> {
        self.shape(&self.operation(endpoint)?.body.as_ref()?.schema)
    }

    /// Says what the body is, if it is not made of named fields.
    pub(super) fn odd_body(self, endpoint: Endpoint) -> Option<&'static str> {
        let operation = self.operation(endpoint)?;
        if operation.body.as_ref()?.format == BodyFormat::Other {
            return Some("neither JSON nor a form");
        }
        let body = self.body(endpoint)?;
        if body.kinds.is_empty() || body.is(Kind::Object) {
            None
        } else if body.is(Kind::Array) {
            Some("a list")
        } else {
            Some("a single value")
        }
    }

    pub(super) fn reply(self, endpoint: Endpoint) -> Option<Rc<Shape>> {
        let operation = self.operation(endpoint)?;
        let schema = operation
            .successes()
            .find_map(|reply| reply.schema.clone())?;
        self.shape(&schema)
    }

    pub(super) fn replies_with_list(self, endpoint: Endpoint) -> bool {
        self.reply(endpoint)
            .is_some_and(|reply| reply.is(Kind::Array) && !reply.is(Kind::Object))
    }

    pub(super) fn replies_with_fields(self, endpoint: Endpoint) -> bool {
        self.reply(endpoint)
            .is_some_and(|reply| !reply.properties.is_empty())
    }

    /// Says whether the reply may hold a list: as it is, in a wrapper, as a map, or undescribed.
    pub(super) fn may_list(self, endpoint: Endpoint) -> bool {
        let Some(reply) = self.reply(endpoint) else {
            return true;
        };
        if reply.properties.is_empty() || reply.is(Kind::Array) {
            return true;
        }
        let holds_many = |shape: &Rc<Shape>| shape.is(Kind::Array) || shape.additional.is_some();
        let fields = self.field_shapes(&reply);
        fields.iter().any(holds_many)
            || fields
                .iter()
                .any(|field| self.field_shapes(field).iter().any(holds_many))
    }

    /// Returns the shapes that the elements of a listing may have.
    pub(super) fn elements(self, list: Endpoint) -> Vec<Rc<Shape>> {
        let Some(reply) = self.reply(list) else {
            return Vec::new();
        };
        let mut lists = self.field_shapes(&reply);
        lists.push(reply);
        let items = lists.iter().filter_map(|list| list.items.as_ref());
        items.filter_map(|items| self.shape(items)).collect()
    }

    /// Returns the names of a shape's fields, and of theirs, since either side may have a wrapper.
    pub(super) fn nested_names(self, shape: &Shape) -> BTreeSet<String> {
        let mut names = field_names(shape);
        for field in self.field_shapes(shape) {
            names.extend(field_names(&field));
        }
        names
    }

    pub(super) fn list_fields(self, shape: &Shape) -> Vec<String> {
        let mut names = Vec::new();
        for property in &shape.properties {
            if self
                .shape(&property.schema)
                .is_some_and(|field| field.is(Kind::Array))
            {
                names.push(property.name.to_lowercase());
            }
        }
        names
    }

    fn field_shapes(self, shape: &Shape) -> Vec<Rc<Shape>> {
        let properties = shape.properties.iter();
        properties
            .filter_map(|property| self.shape(&property.schema))
            .collect()
    }
}

pub(super) fn field_names(shape: &Shape) -> BTreeSet<String> {
    let properties = shape.properties.iter();
    properties.map(|property| property.name.clone()).collect()
}

/// Says whether two shapes describe one sort of object.
pub(super) fn is_same_object(one: &Shape, other: &Shape) -> bool {
    if one.properties.is_empty() {
        return false;
    }
    if one.name.is_some() && one.name == other.name {
        return true;
    }
    // A few fields such as `id` and `name` are common to all objects, and so prove nothing.
    one.properties.len() > 2 && field_names(one) == field_names(other)
}

pub(super) fn is_action(route: &Route) -> bool {
    if route.ends_in_parameter() {
        return false;
    }
    let words = route.last_words();
    let is_verb = |word: &String| ACTIONS.contains(&word.as_str());
    // `merge-upstream` is an action, but `merge_requests` and `sync-config` are things.
    let names_thing = words.last().is_some_and(|last| singular(last) != *last);
    words.last().is_some_and(is_verb)
        || (words.first().is_some_and(is_verb) && !names_thing && !names_settings(&words))
}

pub(super) fn names_settings(words: &[String]) -> bool {
    const SETTINGS: [&str; 7] = [
        "config",
        "configuration",
        "option",
        "policy",
        "preference",
        "setting",
        "tune",
    ];
    words
        .iter()
        .any(|word| SETTINGS.contains(&&*singular(word)))
}

pub(super) fn is_id_name(name: &str) -> bool {
    let last = words(name).pop().unwrap_or_default();
    ["id", "uid", "uuid", "guid", "pk"].contains(&last.as_str())
}
