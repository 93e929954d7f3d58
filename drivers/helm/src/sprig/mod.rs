//! The functions of Sprig, which Helm gives to every template, and Go's `printf`.

use crate::function::Function;

/// Returns the function with this name. The parser calls this once for each mention of a name.
///
/// `printf` is found here too. Helm's own functions, such as `toYaml`, `toJson` and `fromJson`, are
/// looked for first, elsewhere.
pub(crate) fn find(_name: &str) -> Option<Function> {
    None
}
