//! Judges a step's errors against its `error` key.

use caisson_model::Diagnostic;

use crate::file::model::Written;

/// Returns why the step fails, which is nothing if its errors are as expected.
///
/// Only messages are searched. An excerpt, a file's name or a list of choices in the advice could
/// hold the text whatever went wrong.
pub(crate) fn judge_errors(
    expected: Option<&Written<String>>,
    errors: &[Diagnostic],
) -> Vec<Diagnostic> {
    let Some(Written { value: text, place }) = expected else {
        return errors.to_vec();
    };
    let is_expected = |error: &Diagnostic| error.is_error() && error.message.contains(text);
    if errors.iter().any(is_expected) {
        return Vec::new();
    }
    let found = if errors.is_empty() {
        "there was none"
    } else {
        "the step failed in another way"
    };
    let message = format!("expected an error that says `{text}`, but {found}");
    let mut failures = vec![Diagnostic::error(message).at(place.clone())];
    failures.extend_from_slice(errors);
    failures
}
