//! Finds one object in a collection, however its list is paged.

use caisson_sdk::http::{Request, Response};
use caisson_sdk::{Error, Result};
use serde_json::Value;

use crate::api::Api;
use crate::config::{Item, Paging, PagingStyle, field, text_field};

/// Returns the id of the one listed object that `matches`.
pub(crate) fn only_match(
    api: &Api,
    item: &Item,
    matches: impl Fn(&Value) -> bool,
) -> Result<Option<String>> {
    let path = item.list_path.as_ref().unwrap_or(&item.path);
    let mut ids = Vec::new();
    each_page(api, item, path, |page| {
        ids.extend(
            page.iter()
                .filter(|object| matches(object))
                .map(|object| text_field(object, &item.id_field)),
        );
    })
    .map_err(|error| error.context(format_args!("listing {path}")))?;
    let no_id = || {
        Error::invalid(format!("the objects at {path} have no `{}`", item.id_field)).at("idField")
    };
    let mut ids = ids
        .into_iter()
        .collect::<Option<Vec<_>>>()
        .ok_or_else(no_id)?;
    // Pages that shift while they are read can show one object twice.
    ids.sort();
    ids.dedup();
    if ids.len() > 1 {
        let message = format!(
            "{} objects at {path} have this key (ids {})",
            ids.len(),
            ids.join(", ")
        );
        return Err(Error::invalid(format!(
            "{message}: add fields to `key`, or pick one with `import`"
        ))
        .at("key"));
    }
    Ok(ids.pop())
}

fn each_page(api: &Api, item: &Item, path: &str, mut visit: impl FnMut(&[Value])) -> Result<()> {
    let first = api.request("GET", api.url(path));
    let mut request = match &item.paging {
        // Some servers page only when asked to, and would otherwise list the second page's objects
        // twice.
        Some(
            paging @ Paging {
                style: PagingStyle::Page,
                ..
            },
        ) => first.clone().query(&paging.parameter, "1"),
        _ => first.clone(),
    };
    let (mut pages, mut seen, mut total, mut previous) = (0, 0, None, Vec::new());
    loop {
        let response = request.send()?;
        // Some servers answer so past the last page.
        if response.status == 404 && pages > 0 {
            break;
        }
        let response = response.success()?;
        total = total.or_else(|| response.header("x-total-count")?.parse().ok());
        let reply = response.json()?;
        let page = listed(item, &reply)?;
        if !page.is_empty() && page == previous {
            break;
        }
        visit(&page);
        (pages, seen) = (pages + 1, seen + page.len());
        let by_parameter = match &item.paging {
            Some(paging) => {
                let value =
                    next_value(paging, &reply, (!page.is_empty()).then_some((pages, seen)))?;
                value.map(|value| first.clone().query(&paging.parameter, &value))
            }
            None => None,
        };
        let by_link = || {
            Some(Request {
                url: next_link(&response, &request.url)?,
                ..first.clone()
            })
        };
        let Some(next) = by_parameter
            .or_else(by_link)
            .filter(|next| next.url != request.url)
        else {
            break;
        };
        (request, previous) = (next, page);
    }
    match total {
        Some(total) if seen < total => Err(Error::invalid(format!(
            "only {seen} of {total} objects were listed: check `paging`"
        ))
        .at("paging")),
        _ => Ok(()),
    }
}

/// Returns the next value of the paging parameter. `counts` are the pages and objects so far,
/// unless the last page was empty.
fn next_value(
    paging: &Paging,
    reply: &Value,
    counts: Option<(usize, usize)>,
) -> Result<Option<String>> {
    Ok(match (paging.style, &paging.cursor_field) {
        (PagingStyle::Cursor, Some(name)) => {
            text_field(reply, name).filter(|cursor| !cursor.is_empty())
        }
        (PagingStyle::Cursor, None) => {
            return Err(Error::invalid("a cursor needs `cursorField`").at("paging"));
        }
        (PagingStyle::Page, _) => counts.map(|(pages, _)| (pages + 1).to_string()),
        (PagingStyle::Offset, _) => counts.map(|(_, objects)| objects.to_string()),
    })
}

fn listed(item: &Item, reply: &Value) -> Result<Vec<Value>> {
    match item
        .list_field
        .as_ref()
        .map_or(Some(reply), |name| field(reply, name))
    {
        Some(Value::Array(objects)) => Ok(objects.clone()),
        Some(Value::Null) => Ok(Vec::new()),
        _ => Err(
            Error::invalid("the reply holds no list: check `listPath` and `listField`")
                .at("listField"),
        ),
    }
}

/// Returns the `next` link (RFC 8288) on the origin of `current`, since a server behind a proxy
/// often misnames its own.
fn next_link(response: &Response, current: &str) -> Option<String> {
    let headers = response
        .headers
        .iter()
        .filter(|(name, _)| name.eq_ignore_ascii_case("link"));
    let mut links = headers.flat_map(|(_, value)| split_outside_quotes(value, ','));
    let target = links.find_map(|link| {
        let (target, parameters) = link.trim().strip_prefix('<')?.split_once('>')?;
        split_outside_quotes(parameters, ';')
            .into_iter()
            .any(is_next_relation)
            .then_some(target.trim())
    })?;
    let (origin, path) = split_origin(current);
    let path = path.split('?').next().unwrap_or_default();
    Some(match split_origin(target).1 {
        target if target.starts_with('/') => format!("{origin}{target}"),
        target if target.starts_with('?') => format!("{origin}{path}{target}"),
        target => format!(
            "{origin}{}/{target}",
            path.rsplit_once('/').unwrap_or_default().0
        ),
    })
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

fn split_origin(url: &str) -> (&str, &str) {
    let Some(rest) = ["https://", "http://", "//"]
        .iter()
        .find_map(|scheme| url.strip_prefix(scheme))
    else {
        return ("", url);
    };
    url.split_at(url.len() - rest.len() + rest.find(['/', '?']).unwrap_or(rest.len()))
}

#[cfg(test)]
mod tests {
    use caisson_sdk::testing::mock_http;
    use serde_json::json;

    use super::*;

    /// Looks for the object named `c` in a collection that answers these URLs.
    fn search(mut config: Value, pages: &'static [(&str, &str, &str)]) -> Result<Option<String>> {
        mock_http(|request| {
            let (_, header, body) = pages
                .iter()
                .find(|page| request.url == format!("http://api{}", page.0))
                .unwrap();
            let headers = header
                .split_once(": ")
                .map(|(name, value)| (name.into(), value.into()));
            Ok(Response {
                headers: headers.into_iter().collect(),
                ..Response::new(200, *body)
            })
        });
        config["path"] = "/x".into();
        let api = serde_json::from_value(json!({"baseUrl": "http://api/"})).unwrap();
        only_match(&api, &serde_json::from_value(config).unwrap(), |object| {
            object["name"] == "c"
        })
    }

    const A: &str = r#"[{"id": 1, "name": "a"}, {"id": 2, "name": "b"}]"#;
    const C: &str = r#"[{"id": 3, "name": "c"}]"#;

    #[test]
    fn every_style_of_paging_reaches_the_last_page() {
        let link = r#"Link: <http://inner/x?p=9>; rel="last", <http://inner/x?p=2>; rel="next""#;
        let linked = vec![("/x", link, A), ("/x?p=2", "", C)].leak();
        assert_eq!(search(json!({}), linked), Ok(Some("3".into())));

        let numbered = &[
            ("/x?page=1", "", A),
            ("/x?page=2", "", C),
            ("/x?page=3", "", "[]"),
        ];
        assert_eq!(
            search(json!({"paging": {"parameter": "page"}}), numbered),
            Ok(Some("3".into()))
        );

        let offset = &[("/x", "", A), ("/x?skip=2", "", C), ("/x?skip=3", "", "[]")];
        assert_eq!(
            search(
                json!({"paging": {"parameter": "skip", "style": "offset"}}),
                offset
            ),
            Ok(Some("3".into()))
        );

        let config = json!({
            "listField": "all",
            "paging": {"parameter": "at", "style": "cursor", "cursorField": "m.next"},
        });
        let cursor = &[
            ("/x", "", r#"{"all": [], "m": {"next": "a&b"}}"#),
            (
                "/x?at=a%26b",
                "",
                r#"{"all": [{"id": 3, "name": "c"}], "m": {"next": null}}"#,
            ),
        ];
        assert_eq!(search(config, cursor), Ok(Some("3".into())));
    }

    #[test]
    fn a_link_header_is_read_however_it_is_spaced_and_quoted() {
        let next = |header: &str| {
            let response = Response {
                headers: vec![("link".into(), header.into())],
                ..Response::new(200, "")
            };
            next_link(&response, "http://api/x")
        };
        for header in [
            r#"</x?p=2,3>; rel = "next""#,
            "</x?p=2,3> ;\tREL=Next",
            r#"</x?p=9>; title="a, <b>; rel=next \" c", </x?p=2,3>; title="d;e"; rel="prev next""#,
        ] {
            assert_eq!(
                next(header).as_deref(),
                Some("http://api/x?p=2,3"),
                "{header}"
            );
        }
        assert_eq!(next(r#"</x?p=1>; rel="next-archive"; norel=next"#), None);
    }

    #[test]
    fn a_list_that_was_cut_short_proves_nothing() {
        let error = search(json!({}), &[("/x", "X-Total-Count: 3", A)]).unwrap_err();
        assert_eq!(
            error.message,
            "listing /x: only 2 of 3 objects were listed: check `paging`"
        );
    }

    #[test]
    fn two_matches_are_an_error() {
        let error = search(
            json!({}),
            &[(
                "/x",
                "",
                r#"[{"id": 1, "name": "c"}, {"id": 2, "name": "c"}]"#,
            )],
        )
        .unwrap_err();
        assert!(
            error
                .message
                .starts_with("2 objects at /x have this key (ids 1, 2)"),
            "{error}"
        );
    }
}
