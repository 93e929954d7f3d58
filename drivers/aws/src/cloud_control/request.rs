//! What is known of a request that AWS has accepted. Each reply adds to it, and no later reply or
//! failure takes anything away.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::api::{ProgressEvent, Status};

/// A read is prompt if it comes at most this long after it was due. The host has to journal the
/// operation and find a free instance, and AWS may throttle the call.
const GRACE: Duration = Duration::from_secs(30);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Request {
    /// The API's model lets a reply leave this out.
    pub token: Option<String>,
    /// The latest one that any event gave.
    pub identifier: Option<String>,
    /// The first reply, if the operation had ended by then.
    pub end: Option<ProgressEvent>,
    /// The delay between polls follows from this. A count would change the journalled text, and so
    /// cost a write of the state at each poll.
    started_ms: u64,
    /// Until this time, a read follows the operation's end too closely for a hand edit to be likely.
    prompt_until_ms: u64,
}

impl Request {
    pub(super) fn new(first: ProgressEvent, now: Duration) -> Self {
        let has_ended = first.operation_status != Status::Running;
        // The replay of a token may answer with an operation that ended hours ago.
        let earliest_end = match first.time() {
            Some(time) if has_ended => time.min(now),
            _ => now,
        };
        Self {
            token: first.request_token.clone().filter(|it| !it.is_empty()),
            identifier: first.identifier().map(str::to_owned),
            end: has_ended.then_some(first),
            started_ms: milliseconds(now),
            prompt_until_ms: milliseconds(earliest_end + GRACE),
        }
    }

    /// Returns a text that tells this request from others about the same object.
    pub(super) fn name(&self) -> String {
        match &self.token {
            Some(token) => token.clone(),
            None => format!("{:?} {}", self.identifier, self.started_ms),
        }
    }

    pub(super) fn age(&self, now: Duration) -> Duration {
        now.saturating_sub(Duration::from_millis(self.started_ms))
    }

    pub(super) fn note(&mut self, event: &ProgressEvent, now: Duration) {
        if let Some(identifier) = event.identifier() {
            self.identifier = Some(identifier.to_owned());
        }
        // The end is no earlier than the event's time. A time to come shows only that clocks differ.
        if event.operation_status != Status::Running
            && let Some(time) = event.time()
            && time <= now
        {
            self.prompt_until_ms = self.prompt_until_ms.max(milliseconds(time + GRACE));
        }
    }

    /// Notes that a read at this time would be prompt. The limit moves in large steps, since each
    /// costs a write of the state.
    pub(super) fn expect_read_at(&mut self, time: Duration) {
        if !self.is_prompt(time + GRACE / 2) {
            self.prompt_until_ms = milliseconds(time + GRACE);
        }
    }

    pub(super) fn is_prompt(&self, now: Duration) -> bool {
        milliseconds(now) <= self.prompt_until_ms
    }
}

pub(super) fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

fn milliseconds(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(status: &str, time: Option<u64>) -> ProgressEvent {
        serde_json::from_value(json!({ "OperationStatus": status, "EventTime": time })).unwrap()
    }

    fn at(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    #[test]
    fn a_read_is_prompt_only_if_the_operation_is_known_to_have_just_ended() {
        for (last_due, end_time, read_time, expected) in [
            (1000, None, 1001, true),
            (1000, None, 5000, false),
            (4990, None, 5000, true),
            (4990, Some(1000), 5000, true),
            (1000, Some(4995), 5000, true),
            (1000, Some(1005), 5000, false),
            (1000, Some(9000), 5000, false),
        ] {
            let mut request = Request::new(event("IN_PROGRESS", Some(1000)), at(1000));
            request.expect_read_at(at(last_due));
            request.note(&event("SUCCESS", end_time), at(read_time));
            let is_prompt = request.is_prompt(at(read_time));
            assert_eq!(is_prompt, expected, "{last_due} {end_time:?} {read_time}");
        }
    }

    #[test]
    fn the_replay_of_a_create_that_ended_long_ago_is_not_prompt() {
        let request = Request::new(event("SUCCESS", Some(1000)), at(5000));
        assert!(!request.is_prompt(at(5000)));
    }
}
