//! Reads the names that documents give to fields, placeholders and paths.

use caisson_json_api::wire::template;

use crate::discovery::inflect::singular_name;
pub(super) use crate::discovery::inflect::{singular, words};
use crate::near;

/// Returns the name without case or separators, so that `zone_id` and `zoneID` are equal.
pub(super) fn fold(name: &str) -> String {
    let letters = name.chars().filter(|it| it.is_alphanumeric());
    letters.flat_map(char::to_lowercase).collect()
}

pub(super) fn is_among(name: &str, folded_names: &[&str]) -> bool {
    folded_names.contains(&fold(name).as_str())
}

pub(super) fn ends_in(name: &str, last_words: &[&str]) -> bool {
    let words = words(name);
    words.last().is_some_and(|it| last_words.contains(&&**it))
}

pub(super) fn mentions(text: &str, wanted: &[&str]) -> bool {
    words(text).iter().any(|it| wanted.contains(&&**it))
}

/// Returns whether the server makes up a value of this name, as a rule.
pub(super) fn is_id_like(name: &str) -> bool {
    ends_in(name, &["id", "uid", "uuid", "guid", "pk"])
}

/// Returns whether objects of this noun log in, so that a `username` is their own.
pub(super) fn is_account(noun: &str) -> bool {
    const ACCOUNTS: [&str; 9] = [
        "account",
        "contact",
        "customer",
        "member",
        "org",
        "organisation",
        "organization",
        "person",
        "user",
    ];
    ends_in(noun, &ACCOUNTS)
}

/// Returns whether a field is the object's name with its noun in front, as `project_name` is.
pub(super) fn is_own_name(field: &str, noun: &str) -> bool {
    fold(field) == fold(noun) + "name"
}

pub(super) fn is_creation_time(name: &str) -> bool {
    const NAMES: [&str; 9] = [
        "created",
        "createdat",
        "createdon",
        "createdtime",
        "createddate",
        "createtime",
        "creationtime",
        "creationdate",
        "creationtimestamp",
    ];
    is_among(name, &NAMES)
}

/// Returns the path without its query.
pub(super) fn without_query(path: &str) -> &str {
    path.split('?').next().unwrap_or_default()
}

/// Returns what the last literal segment calls one object: `label` for `/orgs/{org}/labels/{id}`.
pub(super) fn noun_of(path: &str) -> String {
    let mut segments = without_query(path).rsplit('/');
    let literal = segments.find(|it| !it.is_empty() && !it.contains(['{', '}']));
    singular_name(literal.unwrap_or("object"))
}

/// Returns the noun of the collection in which a placeholder picks an object.
pub(super) fn noun_before(path: &str, placeholder: &str) -> String {
    let path = path.replace("{+", "{");
    let end = path.find(&format!("{{{placeholder}}}"));
    noun_of(&path[..end.unwrap_or(path.len())])
}

pub(super) fn rename_placeholder(path: &str, old: &str, new: &str) -> String {
    path.replace(&format!("{{{old}}}"), &format!("{{{new}}}"))
        .replace(&format!("{{+{old}}}"), &format!("{{+{new}}}"))
}

pub(super) fn has_placeholder(path: &str, name: &str) -> bool {
    template::placeholders(path).iter().any(|it| it == name)
}

/// Writes names for a sentence, and counts those that would make it too long.
pub(super) fn listed(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 12;
    let mut parts = Vec::new();
    for name in names.iter().take(MOST) {
        parts.push(format!("`{}`", name.as_ref()));
    }
    if names.len() > MOST {
        parts.push(format!("{} more", names.len() - MOST));
    }
    match parts.pop() {
        Some(last) if parts.is_empty() => last,
        Some(last) => format!("{} and {last}", parts.join(", ")),
        None => "none".to_owned(),
    }
}

/// Ends a message about a name that is not among the choices.
pub(super) fn hint(written: &str, choices: &[&str]) -> String {
    match near::misspelt(written, choices.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("there are {}", listed(choices)),
    }
}
