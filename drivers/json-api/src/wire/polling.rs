//! Follows an operation that a server has accepted with 202, and finishes later.

use std::time::Duration;

use caisson_sdk::{Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::RecipeSource;
use super::client::Client;
use super::reply::Reply;
use super::{field, link, refusal, template};
use crate::recipe::{IdSource, Polling, Read};

const URL_HEADERS: [&str; 3] = ["operation-location", "location", "content-location"];
const STATUS_FIELDS: &str = "status state phase status.value status.state status.phase data.status";
const ERROR_FIELDS: &str = "error errors reason message detail";
const OBJECT_URL_FIELDS: &str = "resourceLocation resource_location resourceUrl resource_url";

const SUCCEEDED_WORDS: &str = "succeeded success successful done complete completed finished ok";
const OVER_WORDS: &str = "done complete completed finished";
const FAILED_WORDS: &str =
    "failed failure error errored canceled cancelled aborted rejected timedout";
const RUNNING_WORDS: &str = "accepted creating deleting enqueued inprogress notstarted pending \
                             processing provisioning queued running scheduled started submitted \
                             updating waiting";

/// Where to ask how an operation is going.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    /// This starts at the root of the API's server, so it cannot name another one.
    pub path: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum OperationStatus {
    Running {
        retry_after: Duration,
    },
    Succeeded {
        /// This is the id of the object, if the server gave it.
        id: Option<String>,
        /// This is the operation as last read, or the object if a 303 led there.
        reply: Value,
    },
    /// The operation is over, and the error says so to the host.
    Failed(Error),
    /// The operation cannot be followed, so only the object can show how it went.
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Running,
    Succeeded,
    Failed,
}

impl Client<'_> {
    /// Returns the operation that a reply has started, if it is a 202 that says where to follow one.
    pub fn operation(&self, reply: &Reply) -> Result<Option<Operation>> {
        if reply.status() != 202 {
            return Ok(None);
        }
        let polling = self.recipe.polling.clone().unwrap_or_default();
        let body = reply.json().unwrap_or_default();
        if let Some(path) = &polling.path {
            let mut values = self.settings.clone();
            values.extend(body.as_object().cloned().unwrap_or_default());
            // The server gives these values, whoever wrote the path.
            let path = template::fill_path(path, &values, None, RecipeSource::Document).map_err(|_| {
                Error::other(format!(
                    "the server accepted the request, but its reply does not fill `{path}`: check \
                     `polling`"
                ))
            })?;
            let path = link::split_origin(&self.api.url(&path)?).1.to_owned();
            return Ok(Some(Operation { path }));
        }
        let in_body = polling.url_field.and_then(|it| field::text_at(&body, &it));
        let in_header = URL_HEADERS.iter().find_map(|it| reply.response.header(it));
        let Some(url) = in_body.as_deref().or(in_header) else {
            return Ok(None);
        };
        let path = link::resolve(url, &reply.url);
        // An object's own `status` may be `pending` for good, as an invitation's is.
        if polling.status_field.is_none() && self.is_path_of_object(&path) {
            return Ok(None);
        }
        Ok(Some(Operation { path }))
    }

    /// Asks how an operation is going. An error says nothing about the operation itself.
    pub fn poll(&self, operation: &Operation) -> Result<OperationStatus> {
        let url = self.api.url_from_root(&operation.path);
        // The query may be signed, so messages leave it out.
        let path = self.secrets().hide(link::without_query(&operation.path));
        let in_context = |error: Error| error.context(format_args!("GET {path}"));
        let reply = match self.fetch(&self.api.request("GET", url)) {
            Ok(Some(reply)) => reply,
            Ok(None) => return Ok(OperationStatus::Unknown),
            Err(error) => return Err(in_context(error)),
        };
        let body = match reply.json() {
            Err(_) if reply.status() == 202 => Value::Null,
            body => body.map_err(in_context)?,
        };
        let polling = self.recipe.polling.clone().unwrap_or_default();
        let status = status_in(&polling, &body);
        let verdict = match status.and_then(|status| verdict_on(&polling, status)) {
            Some(verdict) => verdict,
            None if reply.status() == 202 => Verdict::Running,
            // The host follows a 303, so the reply may be the object that was made.
            None if self.object_in(&body).is_some() => Verdict::Succeeded,
            // A flag such as `done` is often left out while it is false.
            None if polling.succeeded.contains(&Value::Bool(true)) => Verdict::Running,
            None if status.is_none() => Verdict::Succeeded,
            None if !polling.succeeded.is_empty() => Verdict::Running,
            None => return Ok(OperationStatus::Unknown),
        };
        // A flag or a word such as `completed` says only that the operation is over, and the fields
        // beside it how it ended.
        let is_only_over = status.is_some_and(|it| it.is_boolean() || is_among(it, OVER_WORDS));
        let has_error = match &polling.error_field {
            Some(name) => !words_at(&body, name).is_empty(),
            None => has_errors(&body),
        };
        let has_failed_quietly = verdict == Verdict::Succeeded
            && status.is_some()
            && (denies_success(&body) || (is_only_over && has_error));
        if verdict == Verdict::Failed || has_failed_quietly {
            let error = self.failure(&polling, &body, status);
            return Ok(OperationStatus::Failed(error));
        }
        if verdict == Verdict::Running {
            let retry_after = reply.retry_after();
            return Ok(OperationStatus::Running { retry_after });
        }
        let id = self.id_of_result(&polling, operation, &reply, &body);
        Ok(OperationStatus::Succeeded { id, reply: body })
    }

    /// Returns the words of a 2xx whose body says that the request failed.
    pub fn failure_in(&self, reply: &Reply) -> Option<String> {
        let body = reply.json().ok()?;
        // The reply may be the object, whose state and errors are its own.
        let is_object = self.id.is_some() && field::text_at(&body, "id").as_deref() == self.id;
        let reports_failure = has_errors(&body) || is_among(&body["status"], FAILED_WORDS);
        let has_failed = denies_success(&body) || (reports_failure && !is_object);
        has_failed.then(|| self.secrets().hide(&refusal::words(&body)))
    }

    fn failure(&self, polling: &Polling, body: &Value, status: Option<&Value>) -> Error {
        let named = polling.error_field.as_deref();
        let reason = (named.into_iter().chain(ERROR_FIELDS.split(' ')))
            .map(|name| words_at(body, name))
            .find(|words| !words.is_empty());
        let reason = reason.unwrap_or_else(|| {
            let status = status.map(refusal::words).unwrap_or_default();
            format!("its status is `{status}`")
        });
        let reason = self.secrets().hide(&reason);
        Error::other(format!("the server's operation failed: {reason}")).ending_the_operation()
    }

    /// Returns the id of the object that an operation made. The operation's own `id` must never be
    /// taken for it, since another object may have that one.
    fn id_of_result(
        &self,
        polling: &Polling,
        operation: &Operation,
        reply: &Reply,
        body: &Value,
    ) -> Option<String> {
        let id_field = polling.id_field.as_ref();
        if let Some(id) = id_field.and_then(|name| field::text_at(body, name)) {
            return Some(id);
        }
        let in_fields = OBJECT_URL_FIELDS
            .split(' ')
            .filter_map(|name| body[name].as_str());
        let mut urls = in_fields
            .chain(reply.response.header("location"))
            .chain(reply.response.header("content-location"))
            .chain([operation.path.as_str()]);
        if let Some(id) = urls.find_map(|url| self.id_in_path(&link::resolve(url, &reply.url))) {
            return Some(id);
        }
        let IdSource::Reply(id_field) = &self.recipe.id else {
            return None;
        };
        let id = field::text_at(self.object_in(body)?, id_field)?;
        let is_operation = status_in(polling, body)
            .is_some_and(|status| verdict_on(polling, status).is_some())
            || operation.path.split(['/', '=']).any(|part| part == id);
        (!is_operation).then_some(id)
    }

    /// Returns the object, if the body is what a read of it would give.
    fn object_in<'b>(&self, body: &'b Value) -> Option<&'b Value> {
        let object = match &self.recipe.read {
            Read::Call(call) => field::find(body, &call.reply)?,
            _ => body,
        };
        let settings = Value::from(self.settings.clone());
        let agrees = |name: &String| {
            let wanted = field::text_at(&settings, name);
            wanted.is_some() && wanted == field::text_at(object, name)
        };
        let mut fields = (self.settings.keys()).filter(|it| !self.recipe.parameters.contains(it));
        let is_it = match &self.recipe.key[..] {
            [] => fields.any(agrees),
            key => key.iter().all(agrees),
        };
        is_it.then_some(object)
    }
}

fn denies_success(body: &Value) -> bool {
    let flags = ["success", "succeeded", "ok"];
    let outcomes = ["result", "outcome", "conclusion"];
    flags.iter().any(|name| body[name] == false)
        || outcomes
            .iter()
            .any(|name| is_among(&body[name], FAILED_WORDS))
}

fn has_errors(body: &Value) -> bool {
    let is_error = |name: &&str| body[name] != 0 && !words_at(body, name).is_empty();
    ["error", "errors"].iter().any(is_error)
}

fn is_among(status: &Value, words: &str) -> bool {
    plain_word(status).is_some_and(|word| words.split(' ').any(|it| it == word))
}

fn status_in<'a>(polling: &Polling, body: &'a Value) -> Option<&'a Value> {
    if let Some(name) = &polling.status_field {
        return field::find(body, name).filter(|status| !status.is_null());
    }
    let mut usual = STATUS_FIELDS
        .split(' ')
        .filter_map(|name| field::find(body, name));
    let flag = body.get("done").filter(|done| done.is_boolean());
    usual.find(|status| status.is_string()).or(flag)
}

/// Says what a status means, by the recipe's words or else by the usual ones.
fn verdict_on(polling: &Polling, status: &Value) -> Option<Verdict> {
    let word = plain_word(status)?;
    let is_named = |values: &[Value]| {
        values
            .iter()
            .any(|value| plain_word(value).as_ref() == Some(&word))
    };
    let is_among = |words: &str| is_among(status, words);
    if is_named(&polling.failed) {
        Some(Verdict::Failed)
    } else if is_named(&polling.succeeded) {
        Some(Verdict::Succeeded)
    } else if polling.failed.is_empty() && is_among(FAILED_WORDS) {
        Some(Verdict::Failed)
    } else if polling.succeeded.is_empty() && (is_among(SUCCEEDED_WORDS) || *status == true) {
        Some(Verdict::Succeeded)
    } else if is_among(RUNNING_WORDS) || *status == false {
        Some(Verdict::Running)
    } else {
        None
    }
}

/// Returns a status so that `IN_PROGRESS` and `in progress` are the same.
fn plain_word(status: &Value) -> Option<String> {
    let word = field::text(status)?.to_lowercase();
    if status.is_number() {
        return Some(word);
    }
    Some(word.replace(['_', '-', ' '], ""))
}

fn words_at(body: &Value, path: &str) -> String {
    let value = field::get(body, path).filter(|value| *value != false);
    value.as_ref().map(refusal::words).unwrap_or_default()
}

#[cfg(test)]
mod tests;
