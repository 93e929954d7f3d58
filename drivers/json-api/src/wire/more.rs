//! Finds what a page says about the rest of its list, whether or not the document mentions it.

use caisson_sdk::http::Response;
use serde_json::Value;

/// A reply may keep what it says about its pages under one of these.
const HOLDERS: &str = "meta metadata page pageinfo pagination paging resultinfo links";
const MORE_FLAGS: &str = "hasmore hasnext hasnextpage more istruncated";
const TOTALS: &str = "total totalcount totalelements totalitems totalresults";
const NEXT_FIELDS: &str = "next nextcursor nextlink nextmarker nextpagetoken nexttoken nexturl \
                           odatanextlink continuationtoken";
const CURSOR_HEADER_ENDINGS: &str =
    "nextcursor nextmarker nextpagetoken nexttoken continuation continuationtoken";

#[derive(Default)]
pub(super) struct Signs {
    pub has_more: Option<bool>,
    pub total: Option<usize>,
    /// The body has a cursor or a URL for the next page.
    pub names_next_page: bool,
    pub header_cursor: Option<String>,
}

impl Signs {
    pub(super) fn of(response: &Response, body: &Value) -> Self {
        let mut signs = Self::default();
        for (name, value) in &response.headers {
            let name = fold(name);
            let mut endings = CURSOR_HEADER_ENDINGS.split(' ');
            if endings.any(|it| name.ends_with(it)) && !value.is_empty() {
                signs.header_cursor = Some(value.clone());
            }
        }
        // A body with an id is the list's parent, whose `total` or `next` is a field of its own.
        if body["id"].is_null() {
            signs.read(body);
        }
        signs
    }

    fn read(&mut self, holder: &Value) {
        for (name, value) in holder.as_object().into_iter().flatten() {
            let name = fold(name);
            let is_among = |names: &str| names.split_whitespace().any(|it| it == name);
            match value {
                Value::Bool(flag) if is_among(MORE_FLAGS) => self.has_more = Some(*flag),
                Value::Number(total) if is_among(TOTALS) => {
                    self.total = total.as_u64().and_then(|it| it.try_into().ok());
                }
                Value::String(text) if is_among(NEXT_FIELDS) => {
                    self.names_next_page |= !text.is_empty();
                }
                Value::Object(_) if is_among(HOLDERS) => self.read(value),
                _ => {}
            }
        }
    }
}

fn fold(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', '@', '.'], "")
}
