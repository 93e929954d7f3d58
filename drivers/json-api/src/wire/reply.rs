//! What a server answered.

use std::time::Duration;

use caisson_sdk::http::Response;
use caisson_sdk::{Error, Result};
use serde_json::Value;

use super::field;
use crate::recipe::Call;

const SHORTEST_WAIT: Duration = Duration::from_millis(500);
/// A server may ask for a wait of hours, but looking sooner does no harm.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// A reply that says that the request succeeded.
#[derive(Debug, Clone)]
pub struct Reply {
    pub response: Response,
    /// The request went to this URL.
    pub(super) url: String,
}

impl Reply {
    pub fn status(&self) -> u16 {
        self.response.status
    }

    pub fn etag(&self) -> Option<&str> {
        self.response.header("etag").filter(|tag| !tag.is_empty())
    }

    /// Returns how long to wait before asking again.
    pub fn retry_after(&self) -> Duration {
        let asked = self.response.retry_after().unwrap_or_default();
        asked.clamp(SHORTEST_WAIT, LONGEST_WAIT)
    }

    /// Returns the body, or null if it is empty. An unreadable one is a transient error, since the
    /// request may well have had its effect.
    pub fn json(&self) -> Result<Value> {
        let body = without_byte_order_mark(&self.response.body);
        if body.trim_ascii().is_empty() {
            return Ok(Value::Null);
        }
        serde_json::from_slice(body).map_err(|error| {
            Error::transient(format!(
                "the server's reply is not the expected JSON: {error}"
            ))
        })
    }

    /// Fails if the body is empty, as it may be when a proxy or the server has a bad moment.
    pub fn require_body(&self) -> Result<()> {
        if without_byte_order_mark(&self.response.body)
            .trim_ascii()
            .is_empty()
        {
            return Err(Error::transient(
                "the server's reply is not the expected JSON: it is empty",
            ));
        }
        Ok(())
    }

    /// Returns what the body holds where the call says that the object is, or else null.
    pub fn object(&self, call: &Call) -> Result<Value> {
        let body = self.json()?;
        if call.reply.is_empty() {
            return Ok(body);
        }
        Ok(field::find(&body, &call.reply).cloned().unwrap_or_default())
    }
}

pub(super) fn without_byte_order_mark(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}
