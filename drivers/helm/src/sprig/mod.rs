//! The functions of Sprig, which Helm gives to every template, and Go's `printf`.
//!
//! They follow Sprig 3.3 in its quirks too, since charts rely on them. `tests/charts` compares them
//! with Helm.

mod arithmetic;
mod bytes;
mod conversions;
mod crypto;
mod decimal;
mod defaults;
mod dicts;
mod encodings;
mod json;
mod letter_case;
mod lists;
mod paths;
mod patterns;
mod printf;
mod prose;
mod quoting;
mod random;
mod reflection;
pub(crate) mod semver;
mod strings;
mod time;
mod unicode;
mod urls;

use crate::function::{Function, Parameter as P};

/// The functions that charts use most come first.
const FAMILIES: [fn(&str) -> Option<Function>; 18] = [
    strings::find,
    defaults::find,
    dicts::find,
    lists::find,
    conversions::find,
    reflection::find,
    letter_case::find,
    encodings::find,
    arithmetic::find,
    semver::find,
    patterns::find,
    random::find,
    crypto::find,
    json::find,
    time::find,
    paths::find,
    prose::find,
    urls::find,
];

/// Returns the function with this name. The parser calls this once for each mention of a name.
///
/// `printf` is found here too. Helm's own functions, such as `toYaml`, `toJson` and `fromJson`, are
/// looked for first, elsewhere.
pub(crate) fn find(name: &str) -> Option<Function> {
    if name == "printf" {
        return Some(Function::variadic(&[P::Text, P::Any], printf::printf).carrying_marks());
    }
    FAMILIES.iter().find_map(|find| find(name))
}
