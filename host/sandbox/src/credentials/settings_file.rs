//! Parses the user's own YAML files of settings, such as a kubeconfig or a policy.
//!
//! They may hold secrets, so an error names a place and a key, and never quotes a value.

use caisson_model::Diagnostic;
use serde::de::DeserializeOwned;
use serde_saphyr::Error;
use serde_saphyr::budget::{Budget, BudgetBreach};

use crate::text::{printable, quoted};

pub(crate) struct YamlMistake {
    pub(crate) line: Option<u64>,
    /// This says what is wrong, and how to mend it.
    pub(crate) problem: String,
}

/// An empty file gives the default.
pub(crate) fn parse_yaml<T: DeserializeOwned + Default>(text: &str) -> Result<T, YamlMistake> {
    match serde_saphyr::from_str::<Option<T>>(text) {
        Ok(settings) => Ok(settings.unwrap_or_default()),
        Err(error) => {
            let line = error.location().map(|location| location.line());
            let written = line.and_then(|line| text.lines().nth((line as usize).saturating_sub(1)));
            // Text that was copied from a web page often has these, and the parser's complaint
            // would only puzzle.
            if written.is_some_and(|written| written.contains('\u{a0}')) {
                let problem =
                    "this line holds a non-breaking space; type an ordinary one in its place"
                        .into();
                return Err(YamlMistake { line, problem });
            }
            Err(YamlMistake {
                line,
                problem: explain(error.original_error()),
            })
        }
    }
}

fn explain(error: &Error) -> String {
    match error {
        Error::SerdeUnknownField {
            field, expected, ..
        } => {
            let unknown = Diagnostic::error(format!("unknown key {}", quoted(field)));
            unknown.suggest(field, expected.iter().copied()).to_string()
        }
        Error::SerdeUnknownVariant {
            variant, expected, ..
        } => {
            let unknown = Diagnostic::error("this value is not one that its key takes");
            unknown
                .suggest(variant, expected.iter().copied())
                .to_string()
        }
        Error::SerdeMissingField { field, .. } => format!("this entry has no `{field}`; add it"),
        Error::DuplicateMappingKey { key: Some(key), .. } => {
            format!("the key {} is given twice; keep one", quoted(key))
        }
        Error::MultipleDocuments { .. } => {
            "it holds more than one YAML document; merge them into one".into()
        }
        Error::UnknownAnchor { .. } => "`*` begins an alias here; put the value in quotes".into(),
        Error::Unexpected {
            expected: "sequence start",
            ..
        } => "a list belongs here; write it as `[a, b]`".into(),
        Error::Unexpected {
            expected: "mapping start",
            ..
        } => "a map belongs here; write it as `{ key: value }`, or check the indentation".into(),
        Error::Unexpected {
            expected: "string scalar",
            ..
        }
        | Error::NullIntoString { .. } => {
            "text belongs here; write one value, in quotes if it holds `:`, `[` or `{`".into()
        }
        Error::InvalidScalar { ty: "boolean", .. } => "this must be `true` or `false`".into(),
        Error::InvalidScalar { ty: "u64", .. } => {
            "this must be a whole number, with no unit".into()
        }
        Error::ExternalMessage { msg, .. } => {
            format!(
                "this is not YAML ({}); indent with spaces, and close each quote and bracket",
                printable(msg, 200)
            )
        }
        Error::Budget {
            breach: BudgetBreach::Depth { .. },
            ..
        } => {
            format!(
                "it nests deeper than the limit of {} levels",
                Budget::default().max_depth
            )
        }
        Error::Budget { .. } | Error::AliasReplayLimitExceeded { .. } => {
            format!(
                "it has too many aliases, or more than the limit of {} keys and values",
                Budget::default().max_nodes
            )
        }
        _ => "this value is not of the kind that its key takes".into(),
    }
}
