use caisson_sdk::http::Response;
use caisson_sdk::testing::mock_http;
use serde_json::{Map, json};

use super::*;
use crate::recipe::{Call, Encoding, Recipe};
use crate::wire::test_server::{Route, api, call, serve};

const AB: &str = r#"["a", "b"]"#;
const C: &str = r#"["c"]"#;

/// Lists `/x`, and joins the ids.
fn list(reply: &str, paging: Value) -> Result<String> {
    let list = List {
        call: Call {
            reply: reply.into(),
            ..call("GET", "/x")
        },
        paging: serde_json::from_value(paging).unwrap(),
    };
    let elements = Client::new(&api(), &Recipe::default(), &Map::new()).elements(&list)?;
    Ok(elements.unwrap().into_iter().flat_map(|it| it.id).collect())
}

fn lists_all(reply: &str, paging: Value, routes: &[Route]) {
    let sent = serve(routes);
    assert_eq!(list(reply, paging).unwrap(), "abc");
    assert_eq!(sent.borrow().len(), routes.len());
}

#[test]
fn links_are_followed_on_the_apis_own_server() {
    let link = r#"Link: <http://inner/x?p=9>; rel="last", <http://inner/x?p=2>; rel="next""#;
    let routes = [("/x", 200, link, AB), ("/x?p=2", 200, "", C)];
    lists_all("", Value::Null, &routes);

    let first = r#"{"all": ["a", "b"], "next": "https://other.test/x?p=2"}"#;
    let routes = [
        ("/x", 200, "", first),
        ("/x?p=2", 200, "", r#"{"all": ["c"], "next": null}"#),
    ];
    let paging = json!({"style": "link", "cursorField": "next"});
    lists_all("all", paging, &routes);
}

#[test]
fn numbered_pages_end_however_the_server_ends_them() {
    for (status, body) in [(200, "[]"), (200, "null"), (200, C), (404, ""), (400, "")] {
        let routes = [
            ("/x?page=0", 200, "X-Total-Count: 3", AB),
            ("/x?page=1", 200, "", C),
            ("/x?page=2", status, "", body),
        ];
        lists_all("", json!({"parameter": "page", "firstPage": 0}), &routes);
    }
}

#[test]
fn offsets_and_cursors_reach_the_last_page() {
    let routes = [
        ("/x", 200, "", AB),
        ("/x?skip=2", 200, "", C),
        ("/x?skip=3", 200, "", "[]"),
    ];
    lists_all("", json!({"parameter": "skip", "style": "offset"}), &routes);

    let routes = [
        ("/x", 200, "", r#"{"m": {"next": "a&b"}}"#),
        ("/x?at=a%26b", 200, "", r#"{"all": ["a", "b", "c"]}"#),
    ];
    let paging = json!({"parameter": "at", "style": "cursor", "cursorField": "m.next"});
    lists_all("all", paging, &routes);
}

#[test]
fn a_list_that_was_cut_short_proves_nothing() {
    serve(&[("/x", 200, "X-Total-Count: 3", AB)]);
    assert_eq!(
        list("", Value::Null).unwrap_err().message,
        "listing /x: only 2 of 3 objects were listed: set the type's `paging` in an overlay"
    );
    serve(&[("/x?page=1", 200, "", AB), ("/x?page=2", 400, "", "")]);
    assert!(list("", json!({"parameter": "page"})).is_err());
}

#[test]
fn pages_that_never_end_are_refused() {
    let sent = serve(&[
        ("/x", 200, "Link: <?p=1>; rel=next", AB),
        ("/x?p=1", 200, "Link: <?p=2>; rel=next", C),
        ("/x?p=2", 200, "Link: <?p=1>; rel=next", AB),
    ]);
    let error = list("", Value::Null).unwrap_err();
    assert!(error.message.contains("never end"), "{error}");
    assert!(sent.borrow().len() < 10);

    mock_http(|request| Ok(Response::new(200, json!([request.url]).to_string())));
    let error = list("", json!({"parameter": "page"})).unwrap_err();
    assert!(error.message.contains("never end"), "{error}");
}

#[test]
fn a_cursor_may_be_the_last_elements_id() {
    let routes = [
        ("/x", 200, "", r#"{"all": ["a", "b"]}"#),
        ("/x?after=b", 200, "", r#"{"all": ["c"]}"#),
        ("/x?after=c", 200, "", r#"{"all": []}"#),
    ];
    let paging = json!({"style": "cursor", "parameter": "after", "cursorField": "all[]"});
    lists_all("all", paging, &routes);
    let page = json!([{"id": 4}, {"id": 7}]);
    assert_eq!(cursor_in(&page, "[].id").as_deref(), Some("7"));
}

#[test]
fn a_search_by_post_may_be_paged_in_its_body() {
    mock_http(|request| {
        assert!(request.url.ends_with("/x"));
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let page = match body["offset"].as_u64().unwrap() {
            0 => AB,
            2 => C,
            _ => "[]",
        };
        Ok(Response::new(200, page))
    });
    let list = List {
        call: Call {
            encoding: Encoding::Json,
            with: Map::from_iter([("offset".into(), 0.into())]),
            ..call("POST", "/x")
        },
        paging: serde_json::from_value(json!({"style": "offset", "parameter": "offset"})).unwrap(),
    };
    let elements = Client::new(&api(), &Recipe::default(), &Map::new()).elements(&list);
    assert_eq!(elements.unwrap().unwrap().len(), 3);
}

#[test]
fn a_page_that_says_there_is_more_must_be_followed() {
    for (header, rest) in [
        ("", r#""has_more": true"#),
        ("", r#""total": 130"#),
        ("", r#""meta": {"totalCount": 3}"#),
        ("", r#""nextPageToken": "t""#),
        ("X-Next-Cursor: t", r#""other": 1"#),
    ] {
        serve(&[("/x", 200, header, &format!(r#"{{"all": {AB}, {rest}}}"#))]);
        let error = list("all", Value::Null).unwrap_err();
        assert!(error.message.contains("`paging`"), "{rest}: {error}");
    }
    let parent = r#"{"id": 1, "total": 99, "all": ["a", "b", "c"]}"#;
    lists_all("all", Value::Null, &[("/x", 200, "", parent)]);

    // The pages count from zero, so the first one is never asked for.
    serve(&[
        ("/x?page=1", 200, "", r#"{"all": ["c"], "total": 3}"#),
        ("/x?page=2", 200, "", r#"{"all": [], "total": 0}"#),
    ]);
    assert!(list("all", json!({"parameter": "page"})).is_err());
}

#[test]
fn a_cursor_may_be_in_a_header_and_a_flag_may_end_the_pages() {
    let routes = [("/x", 200, "X-Next-Cursor: t", AB), ("/x?at=t", 200, "", C)];
    lists_all("", json!({"style": "cursor", "parameter": "at"}), &routes);

    let only = r#"{"all": ["a", "b", "c"], "pageInfo": {"end": "t", "hasNextPage": false}}"#;
    let paging = json!({"style": "cursor", "parameter": "at", "cursorField": "pageInfo.end"});
    lists_all("all", paging, &[("/x", 200, "", only)]);
}
