//! Reads the API server's refusals.

use caisson_sdk::http::Response;
use caisson_sdk::{Error, Path};
use serde::Deserialize;
use serde_json::Value;

/// The server gives no reason code for an immutable field, only these words.
const IMMUTABLE: [&str; 6] = [
    "immutable",
    "may not change",
    "cannot change roleRef",
    "updates to statefulset spec for fields other than",
    "may not be changed",
    "are forbidden",
];

/// How the server begins its answer, with status 500, to a manifest that it cannot decode.
const MISFIT: [&str; 2] = ["failed to create typed patch object", "failed to convert new object"];

/// A request that failed, with what the server's `Status` said.
#[derive(Debug)]
pub(crate) struct Failure {
    /// The HTTP status, or 0 if there was no reply.
    pub code: u16,
    causes: Vec<Cause>,
    pub error: Box<Error>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Cause {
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
    let mut error = response.error(format!("the cluster answered {}: {message}", response.status));
    if let Some(reason) = misfit(message) {
        error = Error::invalid(format!("the manifest does not fit its kind: {reason}"));
    }
    error.path = causes.first().map(|cause| field_path(&cause.field)).filter(|path| !path.0.is_empty());
    Err(Failure { code: response.status, causes, error: Box::new(error) })
}

/// Why a manifest could not be decoded, without the values that the server quotes: one may be a Secret's.
fn misfit(message: &str) -> Option<String> {
    let rest = MISFIT.iter().find_map(|start| message.split_once(start))?.1;
    let reasons = rest.split_once(": ")?.1.trim_start_matches("errors:").trim().lines();
    let explain = |line: &str| {
        let reason = line.split(", got ").next().unwrap_or_default().trim();
        format!("{reason}{}", if reason.ends_with("expected string") { " (put it in quotes)" } else { "" })
    };
    Some(reasons.map(explain).collect::<Vec<_>>().join("; "))
}

impl Failure {
    /// The fields that cannot be changed, if nothing else is wrong. A replacement would then succeed.
    pub(crate) fn immutable_fields(&self) -> Option<Vec<Path>> {
        let only_those = !self.causes.is_empty() && self.causes.iter().all(Cause::is_immutable);
        (self.code == 422 && only_those).then(|| self.causes.iter().map(|cause| field_path(&cause.field)).collect())
    }

    pub(crate) fn mentions_immutable_field(&self) -> bool {
        self.causes.iter().any(Cause::is_immutable)
    }

    pub(crate) fn is_conflict(&self) -> bool {
        self.causes.iter().any(|cause| cause.reason == "FieldManagerConflict")
    }

    /// Whether the fields were all taken by hand with `kubectl edit`, `scale` and the like: drift, to be undone.
    pub(crate) fn is_conflict_with_hand_edits(&self) -> bool {
        let by_hand = |cause: &Cause| {
            let manager = cause.manager();
            manager.starts_with("kubectl-") || (manager == "kubectl" && cause.message.contains("subresource"))
        };
        self.is_conflict() && self.causes.iter().all(by_hand)
    }

    pub(crate) fn explain_conflict(self) -> Error {
        let describe = |cause: &Cause| format!("`{}` by \"{}\"", cause.field.trim_start_matches('.'), cause.manager());
        let fields: Vec<_> = self.causes.iter().map(describe).collect();
        let mut error = Error::invalid(format!(
            "these fields are managed by someone else, with other values: {}. To leave them be, list them under \
             `ignoreChanges` or take them out of the config; to take them over, set `forceConflicts: true`",
            fields.join(", ")
        ));
        error.path = self.error.path;
        error
    }
}

impl Cause {
    fn is_immutable(&self) -> bool {
        // The message may first quote the rejected value, which could hold any words.
        let verdict = self.message.rsplit_once("\": ").filter(|_| !self.message.starts_with("Forbidden"));
        let verdict = verdict.map_or(&*self.message, |(_, verdict)| verdict);
        IMMUTABLE.iter().any(|words| verdict.contains(words))
    }

    fn manager(&self) -> &str {
        self.message.split('"').nth(1).unwrap_or_default()
    }
}

/// `spec.ports[0].port` as far as its first list, whose elements a change may name differently.
fn field_path(field: &str) -> Path {
    let keys = field.split('[').next().unwrap_or_default().split('.').filter(|key| !key.is_empty());
    keys.fold(Path::root(), |path, key| path.key(key))
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { code: 0, causes: Vec::new(), error: Box::new(error) }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        *failure.error
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn failure(code: u16, reason: &str, messages: &[&str]) -> Failure {
        let causes: Vec<_> = messages
            .iter()
            .map(|message| json!({"reason": reason, "message": message, "field": "spec.a[0].b"}))
            .collect();
        answer(Response::new(code, json!({"details": {"causes": causes}}).to_string())).unwrap_err()
    }

    #[test]
    fn only_a_refusal_that_a_new_object_would_escape_forces_a_replace() {
        let fields = |messages| failure(422, "FieldValueInvalid", messages).immutable_fields();
        assert_eq!(fields(&[r#"Invalid value: "x": field is immutable"#]), Some(vec![["spec", "a"].into()]));
        assert_eq!(fields(&[r#"Invalid value: "immutable": must be a number"#]), None);
        assert_eq!(fields(&["field is immutable", "Required value"]), None);
        assert_eq!(fields(&[]), None);
    }

    #[test]
    fn a_manifest_that_cannot_be_decoded_is_invalid_and_not_quoted() {
        for (message, reason) in [
            (
                "failed to create typed patch object (/a; /v1, Kind=Secret): errors:\n  \
                 .data.a: expected string, got &value.valueUnstructured{Value:1234}\n  .dta: field not declared in schema",
                ".data.a: expected string (put it in quotes); .dta: field not declared in schema",
            ),
            ("failed to convert new object (/a; /v1, Kind=Pod) to proper version: bad quantity", "bad quantity"),
        ] {
            let failure = answer(Response::new(500, json!({ "message": message }).to_string())).unwrap_err();
            assert_eq!(*failure.error, Error::invalid(format!("the manifest does not fit its kind: {reason}")));
        }
    }

    #[test]
    fn only_hand_edits_are_overridden() {
        let by_hand = |messages| failure(409, "FieldManagerConflict", messages).is_conflict_with_hand_edits();
        assert!(by_hand(&[
            r#"conflict with "kubectl-edit" using v1"#,
            r#"conflict with "kubectl" with subresource "scale""#
        ]));
        assert!(!by_hand(&[r#"conflict with "kubectl""#]));
        assert!(!by_hand(&[r#"conflict with "kubectl-edit" using v1"#, r#"conflict with "helm""#]));
    }
}
