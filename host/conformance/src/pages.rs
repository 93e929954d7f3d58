//! Reads a list that a driver gives in pages.

use std::collections::HashSet;

use crate::check::{Check, fail};

/// A driver that counts its pages up for ever never repeats one.
const MOST_PAGES: usize = 10_000;

/// `read_page` takes a page's name, and returns its items and the name of the next page.
pub(crate) fn read_all_pages<T>(
    call: &str,
    read_page: impl Fn(Option<String>) -> Check<(Vec<T>, Option<String>)>,
) -> Check<Vec<T>> {
    let mut items = Vec::new();
    let mut seen_pages = HashSet::new();
    let mut page = None;
    for _ in 0..MOST_PAGES {
        let (page_items, next) = read_page(page)?;
        items.extend(page_items);
        let Some(next) = next else {
            return Ok(items);
        };
        if !seen_pages.insert(next.clone()) {
            return fail(format!(
                "the pages of `{call}` never end: one leads back to an earlier one"
            ));
        }
        page = Some(next);
    }
    fail(format!(
        "the pages of `{call}` do not end within {MOST_PAGES}"
    ))
}
