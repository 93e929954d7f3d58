//! The examples in the docs, so that tests can run them.

use crate::project::repository;

/// The first block of this language in a page of the docs.
pub(super) fn block_in_page(page: &str, language: &str) -> String {
    let text = std::fs::read_to_string(repository().join("docs").join(page)).unwrap();
    let (_, rest) = text.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.to_owned()
}
