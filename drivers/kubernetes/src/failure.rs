//! Reads the API server's refusals.
//!
//! Whoever writes a rule or a webhook chooses its message, and often its status code too. So
//! refusals are told apart by their structure, and by the fixed openings that the server itself
//! puts in front of such a message.

use caisson_sdk::http::Response;
use caisson_sdk::{Error, ErrorKind, Path};
use serde::Deserialize;
use serde_json::Value;

use crate::fields;

/// How the server begins its answer, with status 500, to a manifest that it cannot decode.
const MISFIT: [&str; 2] = [
    "failed to create typed patch object",
    "failed to convert new object",
];

/// A request that failed, with what the server's `Status` said.
#[derive(Debug)]
pub(crate) struct Failure {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    pub source: Source,
    pub causes: Vec<Cause>,
    pub error: Box<Error>,
    has_advice: bool,
}

/// What stopped a request. The server goes through these steps in about this order.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// The login may not patch the object, so it cannot even have a dry run.
    NoRightToPatch,
    /// The manifest could not be read as its kind.
    Decoding,
    /// Another manager holds a field, with another value.
    FieldConflict,
    /// The rules of the kind itself, which for a custom kind are those of its definition.
    Validation,
    /// The login lacks some other right, such as to create, or to grant what a role grants.
    MissingRight,
    /// A policy, a webhook or one of the server's admission plugins.
    Admission,
    /// A ResourceQuota that has no room. Quotas are asked only after everything else has agreed.
    Quota,
    /// A ResourceQuota that wants something else, such as a request in each container.
    QuotaRule,
    /// No verdict on the manifest: an outage, a race, or something that is not there.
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
    let status: Value = response.json().unwrap_or_default();
    let causes: Vec<Cause> = Vec::deserialize(&status["details"]["causes"]).unwrap_or_default();
    let message = status["message"].as_str().unwrap_or("no reason was given");
    let mut error = response.error(format!(
        "the cluster answered {}: {message}",
        response.status
    ));
    let source = match error.kind {
        ErrorKind::RateLimited => Source::Other,
        _ => source_of(response.status, &status, &causes),
    };
    if let (Source::Decoding, Some(reason)) = (source, misfit(message)) {
        error.message = format!("the manifest does not fit its kind: {reason}");
    }
    match source {
        Source::Decoding | Source::Admission | Source::Quota | Source::QuotaRule => {
            error.kind = ErrorKind::Invalid
        }
        // A race with another writer also gives 409, even if it was over a quota's count and not
        // the object.
        Source::Other if response.status == 409 && status["reason"] != "AlreadyExists" => {
            error.kind = ErrorKind::Transient;
        }
        _ => {}
    }
    if source != Source::Other || response.status == 409 {
        error = error.changed_nothing();
    }
    error.path = causes
        .first()
        .map(Cause::path_before_lists)
        .filter(|path| !path.0.is_empty());
    Err(Failure {
        code: response.status,
        source,
        causes,
        error: Box::new(error),
        has_advice: false,
    })
}

fn source_of(code: u16, status: &Value, causes: &[Cause]) -> Source {
    let message = status["message"].as_str().unwrap_or_default();
    let has_cause = |reason: &str| causes.iter().any(|cause| cause.reason == reason);
    // A webhook can send any `Status` at all. Only this opening, which the server adds, gives it
    // away.
    if message.starts_with("admission webhook \"") {
        return Source::Admission;
    }
    // A ValidatingAdmissionPolicy gives one cause, which has nothing but a message.
    let is_policy = matches!(causes, [cause] if cause.reason.is_empty() && cause.field.is_empty());
    match code {
        400..=499 if is_policy => Source::Admission,
        400 | 413 => Source::Decoding,
        500 if misfit(message).is_some() => Source::Decoding,
        409 if has_cause("FieldManagerConflict") => Source::FieldConflict,
        422 if !causes.is_empty() && causes.iter().all(|cause| !cause.reason.is_empty()) => {
            Source::Validation
        }
        422 => Source::Admission,
        403 if has_cause("NamespaceTerminating") => Source::Other,
        // A gateway in front of the server has refused the method.
        403 if status["kind"] != "Status" => Source::NoRightToPatch,
        403 => source_of_forbidden(message),
        _ => Source::Other,
    }
}

/// Authorization, quotas and admission plugins all answer 403 with the same reason and no causes.
fn source_of_forbidden(message: &str) -> Source {
    let detail = message.split_once(" is forbidden: ").unwrap_or_default().1;
    if detail.starts_with("User \"") && detail.contains("\" cannot patch resource ") {
        Source::NoRightToPatch
    } else if detail.starts_with("User \"") || detail.starts_with("user \"") {
        Source::MissingRight
    } else if detail.starts_with("exceeded quota: ")
        || detail.starts_with("status unknown for quota: ")
    {
        Source::Quota
    } else if detail.starts_with("failed quota: ") {
        Source::QuotaRule
    } else {
        Source::Admission
    }
}

/// Why a manifest could not be decoded, without the values that the server quotes: one may be a
/// Secret's.
fn misfit(message: &str) -> Option<String> {
    let rest = MISFIT.iter().find_map(|start| message.split_once(start))?.1;
    let reasons = rest
        .split_once(": ")?
        .1
        .trim_start_matches("errors:")
        .trim()
        .lines();
    let explain = |line: &str| {
        let reason = line.split(", got ").next().unwrap_or_default().trim();
        format!(
            "{reason}{}",
            if reason.ends_with("expected string") {
                " (put it in quotes)"
            } else {
                ""
            }
        )
    };
    Some(reasons.map(explain).collect::<Vec<_>>().join("; "))
}

impl Failure {
    /// Whether the cluster looked at the manifest and said no, so that any login would get the same
    /// answer.
    pub(crate) fn is_verdict(&self) -> bool {
        matches!(
            self.source,
            Source::Decoding | Source::Validation | Source::Admission
        ) || self.is_from_quota()
    }

    pub(crate) fn is_from_quota(&self) -> bool {
        matches!(self.source, Source::Quota | Source::QuotaRule)
    }

    /// For the dry run of a create.
    pub(crate) fn is_name_taken(&self) -> bool {
        self.code == 409 && self.source == Source::Other
    }

    /// Whether the only complaints are of addresses and node ports that another Service has.
    pub(crate) fn is_about_taken_allocations(&self) -> bool {
        // A value that is out of range has the same field and reason, so only the words can tell.
        self.source == Source::Validation
            && self
                .causes
                .iter()
                .all(|cause| cause.message.ends_with("already allocated"))
    }

    /// Whether every field in conflict is held by a manager that [gives way](fields::gives_way), or
    /// by our own name.
    pub(crate) fn is_conflict_to_override(&self, our_name: &str) -> bool {
        let gives_way = |cause: &Cause| {
            cause.manager() == our_name
                || fields::gives_way(cause.manager(), cause.message.contains("subresource"))
        };
        self.source == Source::FieldConflict && self.causes.iter().all(gives_way)
    }

    /// Whether the two have a complaint in common. The positions in their lists may differ.
    pub(crate) fn shares_a_cause_with(&self, other: &Self) -> bool {
        let is_same = |ours: &Cause, theirs: &Cause| {
            ours.message == theirs.message && ours.path_before_lists() == theirs.path_before_lists()
        };
        self.causes
            .iter()
            .any(|ours| other.causes.iter().any(|theirs| is_same(ours, theirs)))
    }

    /// Advice that it already has is kept instead, since that came from closer to the cause.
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
    /// The field that it is about, such as `spec.ports[0].port` or `data[key]`.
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

    /// The same as far as its first list, whose elements a change may name differently.
    pub(crate) fn path_before_lists(&self) -> Path {
        let field = self.field.split('[').next().unwrap_or_default();
        Self {
            field: field.to_owned(),
            ..Self::default()
        }
        .path()
    }

    fn manager(&self) -> &str {
        self.message.split('"').nth(1).unwrap_or_default()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self {
            code: 0,
            source: Source::Other,
            causes: Vec::new(),
            error: Box::new(error),
            has_advice: false,
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        if failure.source == Source::FieldConflict {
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
            Source::Validation
        );
        for code in [400, 403, 404, 409, 422, 500] {
            let message =
                r#"admission webhook "w" denied the request: a is forbidden: exceeded quota: q"#;
            let refusal = failure(code, message, causes.clone());
            assert_eq!(
                (refusal.source, refusal.error.kind),
                (Source::Admission, ErrorKind::Invalid),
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
