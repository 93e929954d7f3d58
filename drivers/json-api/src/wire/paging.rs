//! Reads a list, however it is split into pages.

use std::hash::{DefaultHasher, Hash, Hasher};

use caisson_sdk::http::Request;
use caisson_sdk::{Error, ErrorKind, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::api::RecipeSource;
use super::client::Client;
use super::elements::{self, Element};
use super::more::Signs;
use super::reply::Reply;
use super::{field, link};
use crate::recipe::{List, Paging, PagingStyle};

const MOST_PAGES: usize = 10_000;
/// A server that filters after it has split may give some empty pages before a full one.
const MOST_EMPTY_PAGES: usize = 200;

#[derive(Debug, Clone)]
pub struct Page {
    pub elements: Vec<Element>,
    /// This token leads to the next page. The last page has none.
    pub next: Option<String>,
    pub reply: Reply,
}

/// How far a walk through the pages has come. A page token is its JSON.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// The first page has none.
    next: Option<NextPage>,
    pages: usize,
    elements: usize,
    empty_pages: usize,
    total: Option<usize>,
    /// The latest page has said that there are more.
    #[serde(default)]
    has_more: bool,
    last_page_digest: u64,
    /// This is the digest of an earlier `next`, renewed whenever `pages` has doubled. Pages that
    /// lead in a circle soon come back to it, and the token stays small.
    landmark: u64,
}

#[derive(PartialEq, Hash, Serialize, Deserialize)]
enum NextPage {
    /// The paging parameter gets this value.
    Parameter(String),
    /// The page is at this path from the server's root.
    Path(String),
}

impl Client<'_> {
    /// Returns the elements of every page, or `None` if the list itself is not there.
    pub fn elements(&self, list: &List) -> Result<Option<Vec<Element>>> {
        let Some(first) = self.page(list, None)? else {
            return Ok(None);
        };
        let (mut elements, mut next) = (first.elements, first.next);
        while let Some(token) = next.take() {
            if let Some(page) = self.page(list, Some(&token))? {
                elements.extend(page.elements);
                next = page.next;
            }
        }
        Ok(Some(elements))
    }

    /// Returns one page, or `None` if it is not there. For a later page, that is the list's end.
    pub fn page(&self, list: &List, token: Option<&str>) -> Result<Option<Page>> {
        let position = match token {
            Some(token) => serde_json::from_str(token)
                .map_err(|_| Error::invalid("the page token is not one of this driver's"))?,
            None => Position::default(),
        };
        let path = self.path(&list.call)?;
        self.page_at(list, position)
            .map_err(|error| error.context(format_args!("listing {path}")))
    }

    fn page_at(&self, list: &List, mut position: Position) -> Result<Option<Page>> {
        let request = self.request_for_page(list, position.next.as_ref())?;
        let has_seen_all = position.total.is_some_and(|it| position.elements >= it);
        // Some servers answer 404 past the last page, and some call its number invalid.
        let reply = match self.fetch(&request) {
            Ok(Some(reply)) => reply,
            Ok(None) => return self.check_complete(&position).map(|()| None),
            Err(error) if error.kind == ErrorKind::Invalid && has_seen_all => return Ok(None),
            Err(error) => return Err(error),
        };
        let total = reply.response.header("x-total-count");
        position.total = position.total.or_else(|| total?.trim().parse().ok());
        // A search that finds nothing leads to a create, so a lost body must not pass for a list.
        if reply.status() != 204 || self.api.source == RecipeSource::Stack {
            reply.require_body()?;
        }
        let body = reply.json()?;
        let mut elements = elements::in_reply(&body, &list.call.reply, self.api.source)?;
        // A stack's author says how the list is paged, and nothing else is guessed.
        let signs = match self.api.source {
            RecipeSource::Document => Signs::of(&reply.response, &body),
            RecipeSource::Stack => Signs::default(),
        };
        position.note(&signs, list, elements.len());

        let page_digest = digest(&Vec::from_iter(
            elements.iter().map(|it| (&it.id, &it.value)),
        ));
        // A server that does not know the parameter gives the same page again.
        if !elements.is_empty() && page_digest == position.last_page_digest {
            elements.clear();
            position.next = None;
        } else {
            position.count(elements.len(), page_digest);
            position.next = match self.next_page(list, &position, &reply, &body, &signs)? {
                Some(next) => {
                    let following = self.request_for_page(list, Some(&next))?;
                    let is_same = following.url == request.url && following.body == request.body;
                    (!is_same).then_some(next)
                }
                None => None,
            };
        }
        let next = match position.next {
            Some(_) if position.is_endless() => {
                return Err(self.wrong_paging("the pages never end"));
            }
            Some(_) => Some(serde_json::to_string(&position)?),
            None => self.check_complete(&position).map(|()| None)?,
        };
        Ok(Some(Page {
            elements,
            next,
            reply,
        }))
    }

    fn request_for_page(&self, list: &List, next: Option<&NextPage>) -> Result<Request> {
        let first = self.request_to_read(&list.call)?;
        Ok(match (next, &list.paging) {
            (Some(NextPage::Path(path)), _) => Request {
                url: self.api.url_from_root(path),
                ..first
            },
            (Some(NextPage::Parameter(value)), Some(paging)) => {
                self.request_with(list, paging, value)?
            }
            // Some servers page only when asked to, and would otherwise list the second page's
            // objects twice.
            (None, Some(paging)) if paging.style == PagingStyle::Page => {
                self.request_with(list, paging, &page_number(paging, 0))?
            }
            _ => first,
        })
    }

    /// The parameter goes into the query, unless the call has a constant of its name. Then it takes
    /// that one's place, which for a search by POST is in the body.
    fn request_with(&self, list: &List, paging: &Paging, value: &str) -> Result<Request> {
        let mut call = list.call.clone();
        let Some(constant) = call.with.get_mut(&paging.parameter) else {
            return Ok(self.request_to_read(&call)?.query(&paging.parameter, value));
        };
        *constant = match value.parse::<u64>() {
            Ok(number) if constant.is_number() => number.into(),
            _ => value.into(),
        };
        self.request_to_read(&call)
    }

    fn next_page(
        &self,
        list: &List,
        position: &Position,
        reply: &Reply,
        body: &Value,
        signs: &Signs,
    ) -> Result<Option<NextPage>> {
        let at_link = |target: &str| NextPage::Path(link::resolve(target, &reply.url));
        let by_header = link::next(&reply.response).map(at_link);
        let Some(paging) = &list.paging else {
            return Ok(by_header);
        };
        let cursor_field = paging.cursor_field.as_ref();
        let cursor = cursor_field.and_then(|name| cursor_in(body, name));
        let cursor = cursor.filter(|cursor| !cursor.is_empty());
        let by_paging = match paging.style {
            _ if signs.has_more == Some(false) => None,
            PagingStyle::Cursor if cursor_field.is_none() => {
                if self.api.source == RecipeSource::Stack {
                    return Err(self.wrong_paging("a cursor needs `cursorField`"));
                }
                signs.header_cursor.clone().map(NextPage::Parameter)
            }
            PagingStyle::Cursor => cursor.map(NextPage::Parameter),
            PagingStyle::Link => cursor.as_deref().map(at_link),
            _ if position.empty_pages > 0 => None,
            PagingStyle::Page => Some(NextPage::Parameter(page_number(paging, position.pages))),
            PagingStyle::Offset => Some(NextPage::Parameter(position.elements.to_string())),
        };
        Ok(by_paging.or(by_header))
    }

    fn check_complete(&self, position: &Position) -> Result<()> {
        match position.total {
            Some(total) if position.elements < total => Err(self.wrong_paging(&format!(
                "only {} of {total} objects were listed",
                position.elements
            ))),
            _ if position.has_more => Err(self.wrong_paging(&format!(
                "the server has more than the {} objects that were listed",
                position.elements
            ))),
            _ => Ok(()),
        }
    }

    fn wrong_paging(&self, problem: &str) -> Error {
        match self.api.source {
            RecipeSource::Document => {
                Error::invalid(format!("{problem}: set the type's `paging` in an overlay"))
            }
            RecipeSource::Stack => {
                Error::invalid(format!("{problem}: check `paging`")).at("paging")
            }
        }
    }
}

impl Position {
    /// Takes note of what a page says about the rest of the list.
    fn note(&mut self, signs: &Signs, list: &List, elements: usize) {
        // Objects may be deleted during the walk, and an empty page may claim a total of zero.
        if let Some(total) = signs.total.filter(|_| elements > 0 || self.pages == 0) {
            self.total = Some(self.total.map_or(total, |earlier| earlier.min(total)));
        }
        let paging = list.paging.as_ref();
        let is_by_header =
            paging.is_some_and(|it| it.style == PagingStyle::Cursor && it.cursor_field.is_none());
        let has_unused_cursor = (paging.is_none() && signs.header_cursor.is_some())
            || ((paging.is_none() || is_by_header) && signs.names_next_page);
        self.has_more = signs.has_more.unwrap_or(has_unused_cursor);
    }

    /// Takes note of the page that `next` led to.
    fn count(&mut self, elements: usize, page_digest: u64) {
        self.pages += 1;
        self.elements += elements;
        self.empty_pages = match elements {
            0 => self.empty_pages + 1,
            _ => 0,
        };
        self.last_page_digest = page_digest;
        if self.pages.is_power_of_two() {
            self.landmark = digest(&self.next);
        }
    }

    fn is_endless(&self) -> bool {
        self.pages >= MOST_PAGES
            || self.empty_pages >= MOST_EMPTY_PAGES
            || digest(&self.next) == self.landmark
    }
}

/// A place such as `data[].id` stands for the value of the page's last element.
fn cursor_in(body: &Value, place: &str) -> Option<String> {
    match field::get(body, place)? {
        Value::Array(values) if place.contains("[]") => field::text(values.last()?),
        value => field::text(&value),
    }
}

fn page_number(paging: &Paging, pages_before: usize) -> String {
    (u64::from(paging.first_page.unwrap_or(1)) + pages_before as u64).to_string()
}

fn digest(value: &impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

#[cfg(test)]
mod tests;
