//! Canned replies for this module's tests.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_sdk::http::{Request, Response};
use caisson_sdk::testing::mock_http;
use serde_json::{Map, Value};

use super::api::Api;
use crate::recipe::Call;

/// A path, with the status, one header and the body of its reply.
pub(super) type Route<'a> = (&'a str, u16, &'a str, &'a str);

/// Answers these paths and no others, and returns the requests as they come.
pub(super) fn serve(routes: &[Route]) -> Rc<RefCell<Vec<Request>>> {
    let mut replies = BTreeMap::new();
    for &(path, status, header, body) in routes {
        let mut response = Response::new(status, body);
        if let Some((name, value)) = header.split_once(": ") {
            response.headers.push((name.into(), value.into()));
        }
        replies.insert(format!("http://api{path}"), response);
    }
    let sent = Rc::new(RefCell::new(Vec::new()));
    let log = sent.clone();
    mock_http(move |request| {
        log.borrow_mut().push(request.clone());
        let reply = replies.get(&request.url).cloned();
        Ok(reply.unwrap_or_else(|| panic!("nothing answers {}", request.url)))
    });
    sent
}

pub(super) fn api() -> Api {
    Api::new("http://api/", BTreeMap::new())
}

pub(super) fn call(method: &str, path: &str) -> Call {
    Call {
        method: method.into(),
        path: path.into(),
        ..Call::default()
    }
}

pub(super) fn map(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}
