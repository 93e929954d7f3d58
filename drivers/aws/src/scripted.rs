//! A server for tests, which expects certain requests in order, and gives each its scripted reply.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use caisson_sdk::http::{Endpoint, Response};
use caisson_sdk::testing::{Harness, mock_endpoints, mock_http};
use serde_json::Value;

use crate::account::Account;

/// Text that the request must hold, and the status and the body of the reply.
pub(crate) type Exchange = (String, u16, String);

/// Dropping it fails the test if a request is still expected.
pub(crate) struct Script {
    expected: Rc<RefCell<VecDeque<Exchange>>>,
    received: Rc<RefCell<Vec<String>>>,
}

/// Returns a driver for AWS's `eu-west-1` with this config, whose requests go to the script.
pub(crate) fn connect(config: Value, exchanges: Vec<Exchange>) -> (Harness<Account>, Script) {
    mock_endpoints(vec![Endpoint {
        kind: "aws".into(),
        url: String::new(),
        settings: vec![("region".into(), "eu-west-1".into())],
    }]);
    let script = Script {
        expected: Rc::new(RefCell::new(exchanges.into())),
        received: Rc::default(),
    };
    let (expected, received) = (script.expected.clone(), script.received.clone());
    mock_http(move |request| {
        let mut headers = request.headers.iter();
        let target = headers.find(|(name, _)| name == "x-amz-target");
        let target = target.map_or("", |(_, value)| value);
        let body = String::from_utf8_lossy(&request.body).into_owned();
        let summary = format!("{} {} {target} {body}", request.method, request.url);
        let next = expected.borrow_mut().pop_front();
        let (text, status, reply) = next.unwrap_or_else(|| panic!("unexpected: {summary}"));
        assert!(summary.contains(&text), "expected {text}\nin {summary}");
        received.borrow_mut().push(body);
        Ok(Response::new(status, reply))
    });
    (Harness::new(config).unwrap(), script)
}

impl Script {
    /// Returns the body of the request at this position.
    pub(crate) fn body(&self, index: usize) -> String {
        self.received.borrow()[index].clone()
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(*self.expected.borrow(), [], "these requests never came");
        }
    }
}
