//! Tells how a listing goes on past its first page.

use caisson_json_api::recipe::{List, Paging, PagingStyle};
use caisson_json_api::wire::field;
use serde_json::Value;

use super::names::{self, is_among};
use super::schemas;
use super::step::Step;

const PAGE_PARAMETERS: [&str; 5] = ["page", "pagenumber", "pagenum", "pageno", "pageindex"];
const OFFSET_PARAMETERS: [&str; 5] = ["offset", "skip", "start", "startat", "pageoffset"];
const SIZE_PARAMETERS: [&str; 7] = [
    "limit",
    "max",
    "maxresults",
    "pagelimit",
    "pagesize",
    "perpage",
    "size",
];
const CURSOR_PARAMETERS: [&str; 12] = [
    "cursor",
    "pagecursor",
    "startcursor",
    "pagetoken",
    "nexttoken",
    "nextpagetoken",
    "continuationtoken",
    "continue",
    "marker",
    "after",
    "pageafter",
    "afterid",
];
/// These take the id of the last element that has been seen.
const LAST_ID_PARAMETERS: [&str; 3] = ["startingafter", "afterid", "idafter"];
const CURSOR_FIELDS: [&str; 12] = [
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextmarker",
    "endcursor",
    "continuationtoken",
    "continue",
    "after",
    "next",
    "cursor",
    "marker",
    "lastid",
];
const LINK_FIELDS: [&str; 7] = [
    "nexturl",
    "nextlink",
    "odatanextlink",
    "nextpageurl",
    "nextpageuri",
    "nextpage",
    "next",
];

pub(super) fn is_size_parameter(name: &str) -> bool {
    is_among(name, &SIZE_PARAMETERS)
}

/// Returns whether a query parameter of a listing is about its pages, and so is no setting.
pub(super) fn picks_page(name: &str) -> bool {
    is_among(name, &PAGE_PARAMETERS)
        || is_among(name, &OFFSET_PARAMETERS)
        || is_among(name, &CURSOR_PARAMETERS)
        || name == "pageable"
}

/// Returns the list, with the overlay's paging if that gives one.
pub(super) fn list(step: &Step, given: Option<Option<Paging>>) -> List {
    let mut call = step.finished_call();
    let paging = given.unwrap_or_else(|| in_query(step).or_else(|| in_body(step)));
    // A constant of the parameter's name tells the client that the body picks the page.
    if let Some(paging) = &paging
        && [PagingStyle::Offset, PagingStyle::Page].contains(&paging.style)
        && !step.body["properties"][&paging.parameter].is_null()
        && !step.query.iter().any(|it| it.name == paging.parameter)
    {
        call.with.entry(&paging.parameter).or_insert(0.into());
    }
    List { call, paging }
}

fn in_body(list: &Step) -> Option<Paging> {
    let number = |wanted: &[&str]| {
        let mut fields = schemas::properties(&list.body);
        fields.find(|(name, it)| is_among(name, wanted) && schemas::is_only(it, "integer"))
    };
    let mut paging = Paging::default();
    if let Some((name, _)) = number(&OFFSET_PARAMETERS) {
        (paging.style, paging.parameter) = (PagingStyle::Offset, name.clone());
    } else {
        let (name, schema) = number(&PAGE_PARAMETERS)?;
        paging.parameter = name.clone();
        paging.first_page = starts_at_zero(schema).then_some(0);
    }
    Some(paging)
}

fn starts_at_zero(page: &Value) -> bool {
    const PHRASES: [&str; 12] = [
        "zero based",
        "zero indexed",
        "0 based",
        "0 indexed",
        "at 0",
        "at zero",
        "from 0",
        "from zero",
        "with 0",
        "first page is 0",
        "0 is the first",
        "0 n",
    ];
    if let Some(default) = field::text(&page["default"]) {
        return default == "0";
    }
    let description = schemas::description(page).to_lowercase();
    let words = description.split(|it: char| !it.is_alphanumeric());
    let words = Vec::from_iter(words.filter(|it| !it.is_empty())).join(" ");
    let says = |phrase: &&str| format!(" {words} ").contains(&format!(" {phrase} "));
    page["minimum"] == 0 || PHRASES.iter().any(says)
}

fn in_query(list: &Step) -> Option<Paging> {
    let parameter = |wanted: &[&str]| list.query.iter().find(|it| is_among(&it.name, wanted));
    let paging = |style, parameter: &str, cursor_field| Paging {
        parameter: parameter.to_owned(),
        style,
        cursor_field,
        first_page: None,
    };
    let cursor = parameter(&CURSOR_PARAMETERS);
    if let Some(path) = find_field(&list.whole_reply, &LINK_FIELDS, 3) {
        let field = schemas::at(&list.whole_reply, &path);
        if !field["properties"]["href"].is_null() {
            return Some(paging(PagingStyle::Link, "", Some(format!("{path}.href"))));
        }
        // A bare `next` may also be a cursor or a page's number.
        let says_url = names::mentions(&path, &["url", "uri", "link", "links"])
            || names::mentions(
                field["format"].as_str().unwrap_or_default(),
                &["uri", "url"],
            )
            || names::mentions(schemas::description(field), &["url", "uri", "link"]);
        if schemas::takes(field, "string") && says_url {
            return Some(paging(PagingStyle::Link, "", Some(path)));
        }
    }
    if let Some(cursor) = cursor
        && let Some(path) = find_field(&list.whole_reply, &CURSOR_FIELDS, 3)
    {
        return Some(paging(PagingStyle::Cursor, &cursor.name, Some(path)));
    }
    if let Some(page) = parameter(&PAGE_PARAMETERS) {
        return Some(Paging {
            first_page: starts_at_zero(&page.schema).then_some(0),
            ..paging(PagingStyle::Page, &page.name, None)
        });
    }
    // Spring describes `page`, `size` and `sort` as one parameter, and counts from zero.
    if parameter(&["pageable"]).is_some() {
        return Some(Paging {
            first_page: Some(0),
            ..paging(PagingStyle::Page, "page", None)
        });
    }
    // `first` is an offset beside `max`, and elsewhere is the size of a page.
    let first = parameter(&["max"]).and(parameter(&["first"]));
    let Some(offset) = parameter(&OFFSET_PARAMETERS).or(first) else {
        let Some(after) = parameter(&LAST_ID_PARAMETERS) else {
            // With no field for the cursor, a header may have it. An `after` may also be a time.
            let cursor = cursor.filter(|it| !is_among(&it.name, &["after"]))?;
            return Some(paging(PagingStyle::Cursor, &cursor.name, None));
        };
        let last_id = format!("{}[].id", list.call.reply);
        return Some(paging(PagingStyle::Cursor, &after.name, Some(last_id)));
    };
    let is_number = !schemas::is_only(&offset.schema, "string") || offset.name == "offset";
    is_number.then(|| paging(PagingStyle::Offset, &offset.name, None))
}

/// Looks outside the list, and prefers the names that come first.
fn find_field(schema: &Value, wanted: &[&str], levels: usize) -> Option<String> {
    for folded in wanted {
        if let Some(name) = schemas::find_property(schema, folded) {
            return Some(name.to_owned());
        }
    }
    if levels > 1 {
        for (name, inner) in schemas::properties(schema) {
            if let Some(path) = find_field(inner, wanted, levels - 1) {
                return Some(format!("{name}.{path}"));
            }
        }
    }
    None
}

pub(super) fn explain(paging: &Paging) -> String {
    let parameter = &paging.parameter;
    let field = paging.cursor_field.as_deref().unwrap_or_default();
    match paging.style {
        PagingStyle::Page => format!("The list is paged by the number in `{parameter}`."),
        PagingStyle::Offset => format!("The list is paged by the offset in `{parameter}`."),
        PagingStyle::Cursor if field.is_empty() => {
            format!("The list is paged by sending a header's cursor as `{parameter}`.")
        }
        PagingStyle::Cursor => format!("The list is paged by sending `{field}` as `{parameter}`."),
        PagingStyle::Link if field.is_empty() => {
            "The list's next page is at the URL in the `Link` header.".to_owned()
        }
        PagingStyle::Link => format!("The list's next page is at the URL in `{field}`."),
    }
}
