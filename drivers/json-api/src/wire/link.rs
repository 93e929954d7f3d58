//! Reads the URLs that a server gives.

use caisson_sdk::http::Response;

/// Returns the target of the `next` link (RFC 8288).
pub(super) fn next(response: &Response) -> Option<&str> {
    let headers = response
        .headers
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case("link"));
    let mut links = headers.flat_map(|(_, value)| split_outside_quotes(value, ','));
    links.find_map(|link| {
        let (target, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
        split_outside_quotes(parameters, ';')
            .into_iter()
            .any(is_next_relation)
            .then_some(target.trim())
    })
}

/// Returns the path and query that a link in the reply to `current` leads to.
///
/// The link's own host is dropped. A server behind a proxy often misnames it, and no reply should
/// decide which server gets the next request.
pub(super) fn resolve(target: &str, current: &str) -> String {
    let target = target.trim().split('#').next().unwrap_or_default();
    let path = without_query(split_origin(current).1);
    match split_origin(target) {
        (_, target) if target.starts_with('/') => target.into(),
        ("", target) if target.starts_with('?') => format!("{path}{target}"),
        ("", target) => {
            let (folder, _) = path.rsplit_once('/').unwrap_or_default();
            format!("{folder}/{}", target.trim_start_matches("./"))
        }
        (_, query) => format!("/{query}"),
    }
}

pub(super) fn without_query(path: &str) -> &str {
    path.split('?').next().unwrap_or_default()
}

/// Splits a URL after its host and port. A relative one has an empty origin.
pub(super) fn split_origin(url: &str) -> (&str, &str) {
    for scheme in ["https://", "http://", "//"] {
        if let Some((start, rest)) = url.split_at_checked(scheme.len())
            && start.eq_ignore_ascii_case(scheme)
        {
            return url.split_at(start.len() + rest.find(['/', '?']).unwrap_or(rest.len()));
        }
    }
    ("", url)
}

fn is_next_relation(parameter: &str) -> bool {
    let Some((name, relations)) = parameter.split_once('=') else {
        return false;
    };
    let mut relations = relations
        .trim()
        .trim_matches(['"', '\''])
        .split_whitespace();
    name.trim().eq_ignore_ascii_case("rel")
        && relations.any(|relation| relation.eq_ignore_ascii_case("next"))
}

/// Splits a `Link` header, in which the separator means nothing inside `"..."` or `<...>`.
fn split_outside_quotes(text: &str, separator: char) -> Vec<&str> {
    let (mut parts, mut start, mut closer) = (Vec::new(), 0, None);
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (closer, character) {
            (Some('"'), '\\') => drop(characters.next()),
            (Some(wanted), _) if character == wanted => closer = None,
            (None, '"') => closer = Some('"'),
            (None, '<') => closer = Some('>'),
            (None, _) if character == separator => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_header_is_read_however_it_is_spaced_and_quoted() {
        let next_of = |header: &str| {
            let response = Response {
                headers: vec![("link".into(), header.into())],
                ..Response::new(200, "")
            };
            next(&response).map(str::to_owned)
        };
        for header in [
            r#"</x?p=2,3>; rel = "next""#,
            "</x?p=2,3> ;\tREL=Next",
            r#"</x?p=9>; title="a, <b>; rel=next \" c", </x?p=2,3>; title="d;e"; rel="prev next""#,
        ] {
            assert_eq!(next_of(header).as_deref(), Some("/x?p=2,3"), "{header}");
        }
        assert_eq!(next_of(r#"</x?p=1>; rel="next-archive"; norel=next"#), None);
    }

    #[test]
    fn a_link_never_names_a_host() {
        for (target, path) in [
            ("HTTPS://other.test:1/y?p=2#top", "/y?p=2"),
            ("//other.test/y", "/y"),
            ("http://other.test?p=2", "/?p=2"),
            ("?p=2", "/v1/x?p=2"),
            ("./y", "/v1/y"),
            ("@other.test", "/v1/@other.test"),
        ] {
            assert_eq!(resolve(target, "http://api/v1/x?p=1"), path);
        }
    }
}
