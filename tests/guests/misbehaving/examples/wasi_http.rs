//! Starts a request through `wasi:http`, as the `fetch` of a JavaScript guest does.

use misbehaving_guests::{Outcome, misbehave};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{Fields, OutgoingRequest};

misbehave! {
    fn act(_: &str) -> Outcome {
        outgoing_handler::handle(OutgoingRequest::new(Fields::new()), None)?.subscribe().block();
        Ok(String::new())
    }
}
