//! Reads the API server's refusals.
//!
//! Whoever writes a rule or a webhook chooses its message, and often its status code too. So
//! refusals are told apart by their structure. Where two sorts have the same structure,
//! [`wording`] reads the fixed opening that the server itself puts in front of the message.

use caisson_sdk::http::Response;
use caisson_sdk::{Error, ErrorKind, Path};
use serde::Deserialize;
use serde_json::Value;

use crate::fields;
use crate::wording::{self, Forbidden};

/// A request that failed, with what the server's `Status` said.
#[derive(Debug)]
pub(crate) struct Failure {
    /// This is the HTTP status, or 0 if there was no reply.
    pub code: u16,
    pub source: RefusalSource,
    pub causes: Vec<Cause>,
    pub error: Box<Error>,
    has_advice: bool,
}

/// What stopped a request. The server goes through these steps in about this order.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum RefusalSource {
    /// The login may not patch the object, so it cannot even have a dry run.
    NoRightToPatch,
    /// The manifest could not be read as its kind.
    Decoding,
    /// Another manager holds a field, with another value.
    FieldConflict,
    /// The manifest breaks a rule of its kind. A custom kind has the rules of its definition.
    Validation,
    /// The login lacks some other right, such as to create, or to grant what a role grants.
    MissingRight,
    /// A policy, a webhook or one of the server's admission plugins has refused it.
    Admission,
    /// A ResourceQuota has no room. Quotas are asked only after everything else has agreed.
    Quota,
    /// A ResourceQuota wants something else, such as a request in each container.
    QuotaRule,
    /// The server has not judged the manifest, because of an outage, a race or something that is
    /// not there.
    Other,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Cause {
    reason: String,
    message: String,
    field: String,
}

pub(crate) fn answer(response: Response) -> Result<Value, Failure> {
    if response.is_success() {
        return Ok(response.json()?);
    }
    Err(refusal(&response))
}

/// Reads a response that is not a success.
pub(crate) fn refusal(response: &Response) -> Failure {
    let status: Value = response.json().unwrap_or_default();
    let causes: Vec<Cause> = Vec::deserialize(&status["details"]["causes"]).unwrap_or_default();
    let message = status["message"].as_str().unwrap_or("no reason was given");
    let mut error = response.error(format!(
        "the cluster answered {}: {message}",
        response.status
    ));
    let source = match error.kind {
        ErrorKind::RateLimited => RefusalSource::Other,
        _ => source_of(response.status, &status, &causes),
    };
    if let (RefusalSource::Decoding, Some(reason)) = (source, wording::decoding_problem(message)) {
        error.message = format!("the manifest does not fit its kind: {reason}");
    }
    match source {
        RefusalSource::Decoding
        | RefusalSource::Admission
        | RefusalSource::Quota
        | RefusalSource::QuotaRule => error.kind = ErrorKind::Invalid,
        // A race with another writer also gives 409, even if it was over a quota's count and not
        // the object.
        RefusalSource::Other if response.status == 409 && status["reason"] != "AlreadyExists" => {
            error.kind = ErrorKind::Transient;
        }
        _ => {}
    }
    if source != RefusalSource::Other || response.status == 409 {
        error = error.changed_nothing();
    }
    error.path = causes
        .first()
        .map(Cause::path_before_lists)
        .filter(|path| !path.0.is_empty());
    Failure {
        code: response.status,
        source,
        causes,
        error: Box::new(error),
        has_advice: false,
    }
}

fn source_of(code: u16, status: &Value, causes: &[Cause]) -> RefusalSource {
    let message = status["message"].as_str().unwrap_or_default();
    let has_cause = |reason: &str| causes.iter().any(|cause| cause.reason == reason);
    if wording::is_from_webhook(message) {
        return RefusalSource::Admission;
    }
    // A ValidatingAdmissionPolicy gives one cause, which has nothing but a message.
    let is_policy = matches!(causes, [cause] if cause.reason.is_empty() && cause.field.is_empty());
    match code {
        400..=499 if is_policy => RefusalSource::Admission,
        400 | 413 => RefusalSource::Decoding,
        500 if wording::decoding_problem(message).is_some() => RefusalSource::Decoding,
        409 if has_cause("FieldManagerConflict") => RefusalSource::FieldConflict,
        422 if !causes.is_empty() && causes.iter().all(|cause| !cause.reason.is_empty()) => {
            RefusalSource::Validation
        }
        422 => RefusalSource::Admission,
        403 if has_cause("NamespaceTerminating") => RefusalSource::Other,
        // A gateway in front of the server has refused the method.
        403 if status["kind"] != "Status" => RefusalSource::NoRightToPatch,
        403 => match wording::why_forbidden(message) {
            Forbidden::NoRightToPatch => RefusalSource::NoRightToPatch,
            Forbidden::MissingRight => RefusalSource::MissingRight,
            Forbidden::QuotaExceeded => RefusalSource::Quota,
            Forbidden::QuotaRuleBroken => RefusalSource::QuotaRule,
            Forbidden::Unrecognised => RefusalSource::Admission,
        },
        _ => RefusalSource::Other,
    }
}

impl Failure {
    /// Returns whether the cluster looked at the manifest and said no, so that any login would get
    /// the same answer.
    pub(crate) fn is_verdict(&self) -> bool {
        matches!(
            self.source,
            RefusalSource::Decoding | RefusalSource::Validation | RefusalSource::Admission
        ) || self.is_from_quota()
    }

    pub(crate) fn is_from_quota(&self) -> bool {
        matches!(self.source, RefusalSource::Quota | RefusalSource::QuotaRule)
    }

    /// Returns whether the dry run of a create failed because an object has that name.
    pub(crate) fn is_name_taken(&self) -> bool {
        self.code == 409 && self.source == RefusalSource::Other
    }

    /// Returns whether the only complaints are of addresses and node ports that another Service
    /// has.
    pub(crate) fn is_about_taken_allocations(&self) -> bool {
        self.source == RefusalSource::Validation
            && self
                .causes
                .iter()
                .all(|cause| wording::is_already_allocated(&cause.message))
    }

    /// Returns whether this field, spelt as in `spec.ports[0].name`, has a value of the wrong type.
    pub(crate) fn is_about_the_type_of(&self, field: &str) -> bool {
        let is_wrong_type = |cause: &Cause| cause.reason == "FieldValueTypeInvalid";
        self.causes
            .iter()
            .any(|cause| cause.field == field && is_wrong_type(cause))
    }

    /// Returns whether every field in conflict is held by a manager that [gives
    /// way](fields::gives_way), or by our own name.
    pub(crate) fn is_conflict_to_override(&self, our_name: &str) -> bool {
        let gives_way = |cause: &Cause| {
            cause.manager() == our_name
                || fields::gives_way(
                    cause.manager(),
                    wording::is_held_through_subresource(&cause.message),
                )
        };
        self.source == RefusalSource::FieldConflict && self.causes.iter().all(gives_way)
    }

    /// Returns whether the two refuse the same field for the same `reason`. The positions in their
    /// lists may differ. Messages are not compared, because a difference counts towards a
    /// replacement, and one rule words its complaint differently for each value that it quotes.
    pub(crate) fn shares_a_cause_with(&self, other: &Self) -> bool {
        self.has_pair_of_causes(other, |ours, theirs| ours.reason == theirs.reason)
    }

    /// Returns whether showing both refusals would tell the user the same thing twice.
    pub(crate) fn repeats_a_complaint_of(&self, other: &Self) -> bool {
        self.has_pair_of_causes(other, |ours, theirs| ours.message == theirs.message)
    }

    fn has_pair_of_causes(&self, other: &Self, are_alike: fn(&Cause, &Cause) -> bool) -> bool {
        for ours in &self.causes {
            for theirs in &other.causes {
                if are_alike(ours, theirs) && ours.path_before_lists() == theirs.path_before_lists()
                {
                    return true;
                }
            }
        }
        false
    }

    /// Adds advice, unless the failure already has some. Earlier advice came from closer to the
    /// cause.
    pub(crate) fn with_advice(self, advice: &str) -> Self {
        if self.has_advice {
            self
        } else {
            self.and_advice(advice)
        }
    }

    pub(crate) fn and_advice(mut self, advice: &str) -> Self {
        self.error.message = format!(
            "{}. {advice}",
            self.error.message.trim_end().trim_end_matches('.')
        );
        self.has_advice = true;
        self
    }

    fn explain_conflict(self) -> Error {
        let describe = |cause: &Cause| {
            format!(
                "`{}` by \"{}\"",
                cause.field.trim_start_matches('.'),
                cause.manager()
            )
        };
        let fields: Vec<_> = self.causes.iter().map(describe).collect();
        let mut error = *self.error;
        error.kind = ErrorKind::Invalid;
        error.message = format!(
            "these fields are managed by someone else, with other values: {}. To leave them be, \
             list them under `ignoreChanges` or take them out of the config; to take them over, \
             set `forceConflicts: true`",
            fields.join(", ")
        );
        error
    }
}

impl Cause {
    /// Returns the field that the complaint is about, such as `spec.ports[0].port` or `data[key]`.
    pub(crate) fn path(&self) -> Path {
        let mut path = Path::root();
        // A rule on the whole object has no field, which the server spells like this.
        let mut rest = if self.field == "<nil>" {
            ""
        } else {
            &self.field
        };
        while !rest.is_empty() {
            let (keys, bracketed) = rest.split_once('[').unwrap_or((rest, ""));
            for key in keys.split('.').filter(|key| !key.is_empty()) {
                path = path.key(key);
            }
            let Some((subscript, after)) = bracketed.split_once(']') else {
                break;
            };
            path = match subscript.parse() {
                Ok(index) => path.index(index),
                Err(_) => path.key(subscript),
            };
            rest = after;
        }
        path
    }

    /// Returns the path up to its first list. A change may name a list's elements differently from
    /// the server.
    pub(crate) fn path_before_lists(&self) -> Path {
        let field = self.field.split('[').next().unwrap_or_default();
        Self {
            field: field.to_owned(),
            ..Self::default()
        }
        .path()
    }

    fn manager(&self) -> &str {
        wording::conflicting_manager(&self.message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            code: 0,
            source: RefusalSource::Other,
            causes: Vec::new(),
            error: Box::new(error),
            has_advice: false,
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if failure.source == RefusalSource::FieldConflict {
            failure.explain_conflict()
        } else {
            *failure.error
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(code: u16, message: &str, causes: Value) -> Failure {
        let status = json!({"kind": "Status", "message": message, "details": {"causes": causes}});
        answer(Response::new(code, status.to_string())).unwrap_err()
    }

    #[test]
    fn a_webhook_cannot_pass_for_anything_else() {
        let causes = json!([{
            "reason": "FieldValueInvalid",
            "field": "spec.selector",
            "message": "is immutable",
        }]);
        assert_eq!(
            failure(422, r#"Deployment.apps "a" is invalid"#, causes.clone()).source,
            RefusalSource::Validation
        );
        for code in [400, 403, 404, 409, 422, 500] {
            let message =
                r#"admission webhook "w" denied the request: a is forbidden: exceeded quota: q"#;
            let refusal = failure(code, message, causes.clone());
            assert_eq!(
                (refusal.source, refusal.error.kind),
                (RefusalSource::Admission, ErrorKind::Invalid),
                "{code}"
            );
        }
    }

    #[test]
    fn a_manifest_that_cannot_be_decoded_is_invalid_and_not_quoted() {
        for (message, reason) in [
            (
                "failed to create typed patch object (/a; /v1, Kind=Secret): errors:\n  .data.a: \
                 expected string, got &value.valueUnstructured{Value:1234}\n  .dta: field not \
                 declared in schema",
                ".data.a: expected string (put it in quotes); .dta: field not declared in schema",
            ),
            (
                "failed to convert new object (/a; /v1, Kind=Pod) to proper version: bad quantity",
                "bad quantity",
            ),
        ] {
            let expected = Error::invalid(format!("the manifest does not fit its kind: {reason}"))
                .changed_nothing();
            assert_eq!(*failure(500, message, Value::Null).error, expected);
        }
    }

    #[test]
    fn any_other_500_may_have_had_an_effect() {
        let expected = Error::transient("the cluster answered 500: etcdserver: request timed out");
        assert_eq!(
            *failure(500, "etcdserver: request timed out", Value::Null).error,
            expected
        );
    }

    #[test]
    fn only_hand_edits_are_overridden() {
        let is_overridden = |messages: &[&str]| {
            let causes = messages
                .iter()
                .map(|message| json!({"reason": "FieldManagerConflict", "message": message}));
            failure(409, "", causes.collect()).is_conflict_to_override("caisson")
        };
        assert!(is_overridden(&[
            r#"conflict with "kubectl-edit" using v1"#,
            r#"conflict with "kubectl" with subresource "scale""#
        ]));
        assert!(!is_overridden(&[r#"conflict with "kubectl""#]));
        assert!(!is_overridden(&[
            r#"conflict with "kubectl-edit" using v1"#,
            r#"conflict with "helm""#
        ]));
    }

    #[test]
    fn a_cause_names_positions_and_keys() {
        let cause = Cause {
            field: "spec.ports[1].tags[a.io/b]".into(),
            ..Cause::default()
        };
        assert_eq!(
            cause.path(),
            Path::from(["spec", "ports"])
                .index(1)
                .key("tags")
                .key("a.io/b")
        );
        assert_eq!(cause.path_before_lists(), ["spec", "ports"].into());
    }
}
