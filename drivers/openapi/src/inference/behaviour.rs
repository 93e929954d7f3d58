//! Infers how the server treats writes: whether they finish later, check a version or hold data.

use std::collections::BTreeMap;

use caisson_json_api::recipe::{FieldPath, Polling};
use caisson_sdk::Result;
use serde_json::Value;

use super::names::{self, is_among};
use super::notes::Notes;
use super::schemas::{self, find_property};
use super::settings::Settings;
use super::step::Role;
use super::steps::Steps;
use crate::document::{Direction, Document, Location};

const TASK_COLLECTIONS: [&str; 4] = ["task", "operation", "job", "action"];
const SUCCEEDED: [&str; 7] = [
    "complete",
    "completed",
    "done",
    "finished",
    "succeeded",
    "success",
    "successful",
];
const FAILED: [&str; 7] = [
    "aborted",
    "canceled",
    "cancelled",
    "error",
    "errored",
    "failed",
    "failure",
];

/// An `ETag` alone may serve only caching, so a write has to offer `If-Match` or answer 412.
pub(super) fn uses_etag(steps: &Steps) -> bool {
    let Some(read) = steps.get(Role::Read).and_then(|it| it.operation.as_ref()) else {
        return false;
    };
    let gives_etag = read.successes().any(|it| it.has_header("etag"));
    for step in steps.with_role(Role::Update).chain(steps.get(Role::Delete)) {
        let Some(operation) = &step.operation else {
            continue;
        };
        let takes_etag = operation.parameters.iter().any(|it| {
            matches!(it.location, Location::Header) && it.name.eq_ignore_ascii_case("if-match")
        });
        if takes_etag || (gives_etag && operation.replies.iter().any(|it| it.status == "412")) {
            return true;
        }
    }
    false
}

/// Returns whether the object only links two others, so that nothing is lost with it.
pub(super) fn is_membership(steps: &Steps, settings: &Settings) -> bool {
    const LINKS: [&str; 11] = [
        "assignee",
        "assignment",
        "binding",
        "block",
        "collaborator",
        "follower",
        "following",
        "member",
        "membership",
        "starred",
        "watcher",
    ];
    const LINKED: [&str; 8] = [
        "group",
        "label",
        "repo",
        "repository",
        "role",
        "tag",
        "team",
        "user",
    ];
    let mut fields = settings.by_name.iter().filter(|(_, it)| !it.is_parameter);
    if names::ends_in(&steps.noun, &LINKS) {
        return fields.all(|(name, _)| is_among(name, &["permission", "role", "accesslevel"]));
    }
    names::ends_in(&steps.noun, &LINKED) && fields.next().is_none() && settings.by_name.len() > 1
}

/// Returns the value by which a read says that the object is only marked as deleted.
pub(super) fn gone_when(
    steps: &Steps,
    settings: &Settings,
    notes: &mut Notes,
) -> BTreeMap<FieldPath, Value> {
    for (name, schema) in schemas::properties(&steps.shown) {
        let mut states = schema["enum"].as_array().into_iter().flatten();
        let deleted = if is_among(name, &["deleted", "isdeleted"]) {
            schemas::is_only(schema, "boolean").then_some(&Value::Bool(true))
        } else if is_among(name, &["status", "state"]) {
            states.find(|it| is_among(it.as_str().unwrap_or_default(), &["deleted"]))
        } else {
            None
        };
        if let Some(value) = deleted
            && !settings.by_name.contains_key(name)
        {
            notes.add(format!(
                "An object whose `{name}` is `{value}` counts as gone. `goneWhen` changes that."
            ));
            return BTreeMap::from([(name.clone(), value.clone())]);
        }
    }
    for (name, schema) in schemas::properties(&steps.shown) {
        let is_time_of_deletion = is_among(name, &["deletedat", "deletedon", "deletedtime"]);
        if is_time_of_deletion && schemas::is_scalar(schema) && !settings.by_name.contains_key(name)
        {
            notes.add(format!(
                "An object whose `{name}` is set counts as gone. `goneWhen` changes that."
            ));
            return BTreeMap::from([(name.clone(), "*".into())]);
        }
    }
    BTreeMap::new()
}

/// Finds where to follow a 202 whose body names a task. The driver follows headers by itself.
pub(super) fn polling(
    document: &Document,
    steps: &Steps,
    notes: &mut Notes,
) -> Result<Option<Polling>> {
    let mut is_later = false;
    for step in steps.writes().chain(steps.get(Role::Delete)) {
        let replies = step.operation.iter().flat_map(|it| &it.replies);
        for reply in replies.filter(|it| it.code() == Some(202)) {
            is_later = true;
            let has_link = reply.has_header("location") || reply.has_header("operation-location");
            let (Some(schema), false) = (&reply.schema, has_link) else {
                continue;
            };
            let body = schemas::write(document, schema, Direction::Reply)?;
            if let Some(polling) = task_polling(document, &body, &steps.noun)? {
                let place = polling.path.as_ref().or(polling.url_field.as_ref());
                notes.add(format!(
                    "A 202 is followed at `{}` until it ends. `polling` changes that.",
                    place.map_or("", String::as_str)
                ));
                return Ok(Some(polling));
            }
        }
    }
    if is_later {
        notes.add(
            "A write may answer 202. The driver then follows the reply's link, or else reads the \
             object until it is right. `polling` changes that.",
        );
    }
    Ok(None)
}

fn task_polling(document: &Document, accepted: &Value, noun: &str) -> Result<Option<Polling>> {
    for name in ["status_url", "operation_url", "task_url", "poll_url"] {
        if let Some(found) = find_property(accepted, name) {
            return Ok(Some(Polling {
                url_field: Some(found.to_owned()),
                ..Polling::default()
            }));
        }
    }
    for item in document.paths() {
        let Some((collection, last)) = item.path.rsplit_once('/') else {
            continue;
        };
        let is_item = last.starts_with('{') && !collection.contains('{') && item.has("GET");
        let task = names::noun_of(collection);
        if !is_item || !TASK_COLLECTIONS.contains(&task.as_str()) || task == noun {
            continue;
        }
        let mut ids = ["id", "uid", "uuid"].iter();
        let Some(id) = ids.find_map(|it| find_property(accepted, &format!("{task}_{it}"))) else {
            continue;
        };
        let mut polling = Polling {
            path: Some(format!("{collection}/{{{id}}}")),
            ..Polling::default()
        };
        let operation = document.operation("GET", &item.path)?;
        let mut replies = operation.iter().flat_map(|it| it.successes());
        if let Some(schema) = replies.find_map(|it| it.schema.as_ref()) {
            read_states(
                &schemas::write(document, schema, Direction::Reply)?,
                &mut polling,
            );
        }
        return Ok(Some(polling));
    }
    Ok(None)
}

fn read_states(task: &Value, polling: &mut Polling) {
    let Some(status) = find_property(task, "status").or(find_property(task, "state")) else {
        return;
    };
    polling.status_field = Some(status.to_owned());
    polling.error_field = find_property(task, "error").map(str::to_owned);
    for state in task["properties"][status]["enum"]
        .as_array()
        .into_iter()
        .flatten()
    {
        let name = state.as_str().unwrap_or_default();
        if is_among(name, &SUCCEEDED) {
            polling.succeeded.push(state.clone());
        } else if is_among(name, &FAILED) {
            polling.failed.push(state.clone());
        }
    }
}
