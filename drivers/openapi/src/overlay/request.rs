//! A call's `request`: a method and a path.

use std::collections::BTreeMap;

use crate::document::Document;
use crate::near;

/// Says what is wrong with the way a request is written.
pub(super) fn flaw(request: &str) -> Option<String> {
    const FORM: &str = "write a method and a path, as in `GET /orgs/{org}`";
    let Some((method, path)) = request.split_once(' ') else {
        return Some(FORM.into());
    };
    if method.is_empty() || !method.bytes().all(|byte| byte.is_ascii_uppercase()) {
        return Some(format!("the method must be in capitals; {FORM}"));
    }
    if !path.starts_with('/') || path.starts_with("//") {
        return Some(format!(
            "the path must start with one `/`, since it follows `baseUrl`; {FORM}"
        ));
    }
    if path.contains(|letter: char| letter.is_whitespace() || letter.is_control() || letter == '#')
    {
        return Some("a path cannot have spaces or a `#`; percent-encode them".into());
    }
    if segments(request).any(|segment| segment == "." || segment == "..") {
        return Some("a path cannot have the segment `.` or `..`".into());
    }
    for piece in pieces(path) {
        match piece {
            Piece::Text(text)
                if text
                    .replace("{{", "")
                    .replace("}}", "")
                    .contains(['{', '}']) =>
            {
                return Some("a brace has no partner; write a plain one as `{{` or `}}`".into());
            }
            Piece::Placeholder("" | "+") => return Some("a placeholder has no name".into()),
            _ => {}
        }
    }
    None
}

enum Piece<'a> {
    Text(&'a str),
    /// This is what stands between the braces.
    Placeholder(&'a str),
}

fn pieces(mut text: &str) -> Vec<Piece<'_>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = text.split_once('{') {
        if let Some(rest) = after.strip_prefix('{') {
            pieces.push(Piece::Text(&text[..before.len() + 2]));
            text = rest;
        } else if let Some((name, rest)) = after.split_once('}')
            && !name.contains(['{', '/'])
        {
            pieces.extend([Piece::Text(before), Piece::Placeholder(name)]);
            text = rest;
        } else {
            break;
        }
    }
    pieces.push(Piece::Text(text));
    pieces
}

fn placeholders(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for piece in pieces(text) {
        if let Piece::Placeholder(name) = piece {
            names.push(name);
        }
    }
    names
}

fn rewrite(text: &str, new_name: impl Fn(&str) -> String) -> String {
    let mut written = String::new();
    for piece in pieces(text) {
        match piece {
            Piece::Text(text) => written.push_str(text),
            Piece::Placeholder(name) => written.push_str(&format!("{{{}}}", new_name(name))),
        }
    }
    written
}

fn without_names(text: &str) -> String {
    rewrite(text, |_| String::new())
}

fn method_and_path(request: &str) -> (&str, &str) {
    let (method, path) = request.split_once(' ').unwrap_or_default();
    (method, path.split('?').next().unwrap_or_default())
}

fn segments(request: &str) -> impl Iterator<Item = &str> {
    let segments = method_and_path(request).1.split('/');
    segments.filter(|segment| !segment.is_empty())
}

pub(super) fn have_same_path(one: &str, other: &str) -> bool {
    let other = segments(other).map(without_names);
    segments(one).map(without_names).eq(other)
}

/// Notes what `new` calls the placeholders of `old`, for as far as the two paths run together.
pub(super) fn note_renames(old: &str, new: &str, renames: &mut BTreeMap<String, String>) {
    for (old, new) in segments(old).zip(segments(new)) {
        if without_names(old) != without_names(new) {
            break;
        }
        for (old, new) in placeholders(old).into_iter().zip(placeholders(new)) {
            renames.entry(old.into()).or_insert_with(|| new.into());
        }
    }
}

pub(super) fn renamed(request: &str, renames: &BTreeMap<String, String>) -> String {
    rewrite(request, |name| {
        renames.get(name).map_or(name, String::as_str).to_owned()
    })
}

/// Returns the request as the document has it, which may be with or without a final `/`.
pub(super) fn in_document(document: &Document, request: &str) -> Option<String> {
    let (method, path) = method_and_path(request);
    if document.find_path(method, path).is_some() {
        return Some(request.to_owned());
    }
    let other = match path.strip_suffix('/') {
        Some(shorter) => shorter.to_owned(),
        None => format!("{path}/"),
    };
    let found = document.find_path(method, &other);
    found.map(|_| format!("{method} {other}"))
}

/// Says that the document lacks a request, and what it has that is near.
pub(super) fn explain_missing(document: &Document, request: &str) -> String {
    let (method, path) = method_and_path(request);
    let problem = format!("the document has no `{method} {path}`");
    let base_path = document.base_path().trim_end_matches('/');
    if let Some(shorter) = path.strip_prefix(base_path)
        && document.find_path(method, shorter).is_some()
    {
        return format!("{problem}; leave out `{base_path}`, as the document's paths do");
    }
    let wanted = without_names(path);
    let mut with_method = BTreeMap::new();
    for item in document.paths() {
        let pattern = without_names(&item.path);
        if pattern.trim_end_matches('/') == wanted.trim_end_matches('/') {
            return format!("{problem}; that path has only {}", item.methods.join(", "));
        }
        if item.has(method) {
            with_method.insert(pattern, &item.path);
        }
    }
    match near::misspelt(&wanted, with_method.keys().map(String::as_str)) {
        Some(near) => format!("{problem}; did you mean `{method} {}`?", with_method[near]),
        None => format!(
            "{problem}; name an operation that it has under `like`, or describe the type's \
             `fields` and set `ownSchemas: true`"
        ),
    }
}
