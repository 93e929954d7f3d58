//! Finds passwords by where they stand: in `USER:PASSWORD@`, and after `password=`.
//!
//! These are for a line or an argument that an error is about, such as the URL of `state`. It is
//! often not valid YAML or a valid URL, so no parser can say where its password is.

use crate::value::SECRET_TEXT;

const PARAMETER: &str = "password=";

/// Returns the message with a stand-in wherever it repeats a password of this command-line
/// argument.
pub fn mask_passwords(message: &str, argument: &str) -> String {
    let mut masked = message.to_owned();
    // What stands beside a password is matched too, so that a short one garbles no other words.
    let mut mask = |before: &str, password: &str, after: &str| {
        if !password.is_empty() {
            masked = masked.replace(
                &format!("{before}{password}{after}"),
                &format!("{before}{SECRET_TEXT}{after}"),
            );
        }
    };
    // In `image:tag@sha256:...`, the `@` ends no login.
    let before_digest = argument.split("@sha256:").next().unwrap_or_default();
    if let Some((login, _)) = before_digest.rsplit_once('@') {
        mask(":", password_of_login(login), "@");
    }
    for (start, _) in argument.to_ascii_lowercase().match_indices(PARAMETER) {
        let (name, rest) = argument[start..].split_at(PARAMETER.len());
        mask(name, parameter_value(&argument[..start], rest), "");
    }
    masked
}

/// Returns whether these lines of a file look as if they hold a password.
pub(crate) fn shows_password(lines: &str) -> bool {
    lines
        .lines()
        .any(|line| has_login(line) || has_parameter(line) || has_token_in_source(line))
}

/// Returns the password of `USER:PASSWORD`, with or without a scheme before it, or else nothing. It
/// may hold any character, even `@` or `/`.
fn password_of_login(login: &str) -> &str {
    let after_scheme = login.split_once("://").map_or(login, |(_, rest)| rest);
    let user_and_password = after_scheme.split_once(':');
    user_and_password.map_or("", |(_, password)| password)
}

/// Returns the value with which `rest` starts. What stands `before` its name tells where it ends:
/// it is in a query, in libpq's list of keywords, or else the whole rest of a `--set`.
fn parameter_value<'a>(before: &str, rest: &'a str) -> &'a str {
    let end = match rest.strip_prefix('\'') {
        Some(quoted) => quoted.find("' ").map(|end| end + "''".len()),
        None if before.ends_with(['?', '&']) => rest.find('&'),
        None if before.ends_with(' ') => rest.find(' '),
        None => None,
    };
    &rest[..end.unwrap_or(rest.len())]
}

fn has_login(line: &str) -> bool {
    let Some((before, _)) = line.rsplit_once('@') else {
        return false;
    };
    // A YAML key also has a colon, but nothing follows that in the same word.
    let mut passwords = before.split_whitespace().map(password_of_login);
    passwords.any(|password| !password.is_empty() && !is_expression(password))
}

fn has_parameter(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    // libpq allows spaces before the `=`.
    for after_name in line.split("password").skip(1) {
        if let Some(password) = after_name.trim_start().strip_prefix('=')
            && !is_expression(password)
        {
            return true;
        }
    }
    false
}

/// A module's URL may have a token as its user's name, or in its query.
fn has_token_in_source(line: &str) -> bool {
    const SIGNS_OF_SOURCE: [&str; 4] = ["source:", "git::", ".tar.gz", ".tgz"];
    if !SIGNS_OF_SOURCE.iter().any(|sign| line.contains(sign)) {
        return false;
    }
    let is_git = line.contains("git::");
    for url in line.split("://").skip(1) {
        let url = url.split([' ', '"', '\'']).next().unwrap_or_default();
        let authority = url.split('/').next().unwrap_or_default();
        if authority.contains('@') || (url.contains('?') && !is_git) {
            return true;
        }
    }
    false
}

fn is_expression(password: &str) -> bool {
    password.starts_with("${") && password.contains('}')
}
