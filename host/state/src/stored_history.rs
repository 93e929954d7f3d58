//! Turns holders and runs into the bytes that a store keeps, and back.

use caisson_formats::v1::history as stored;
use jiff::Timestamp;

use crate::entry;
use crate::error::Result;
use crate::history::{Ending, Holder, Outcome, Run};

pub(crate) fn encode_holder(holder: &Holder) -> Vec<u8> {
    serde_json::to_vec(&stored::Holder::from(holder)).expect("a holder has only string keys")
}

/// A holder is never written back, so fields from a later release are skipped.
pub(crate) fn decode_holder(json: &[u8]) -> Option<Holder> {
    let holder: stored::Holder<Timestamp> = serde_json::from_slice(json).ok()?;
    Some(holder.into())
}

pub(crate) fn encode_run(run: &Run) -> Vec<u8> {
    serde_json::to_vec(&stored::Run::from(run)).expect("a run has only string keys")
}

/// Errors call the store `place`.
pub(crate) fn decode_run(json: &[u8], place: &str) -> Result<Run> {
    let run: stored::Run<Timestamp> = entry::parse("history", json, place)?;
    Ok(run.into())
}

impl From<&Holder> for stored::Holder<Timestamp> {
    fn from(holder: &Holder) -> Self {
        Self {
            user: holder.user.clone(),
            host: holder.host.clone(),
            pid: holder.pid,
            command: holder.command.clone(),
            since: holder.since,
            pid_space: holder.pid_space.clone(),
        }
    }
}

impl From<stored::Holder<Timestamp>> for Holder {
    fn from(holder: stored::Holder<Timestamp>) -> Self {
        Self {
            user: holder.user,
            host: holder.host,
            pid: holder.pid,
            command: holder.command,
            since: holder.since,
            expires_in: None,
            pid_space: holder.pid_space,
        }
    }
}

impl From<&Run> for stored::Run<Timestamp> {
    fn from(run: &Run) -> Self {
        Self {
            holder: (&run.holder).into(),
            serial: run.serial,
            ending: run.ending.as_ref().map(Into::into),
            unsettled_until_ms: run.unsettled_until_ms,
        }
    }
}

impl From<stored::Run<Timestamp>> for Run {
    fn from(run: stored::Run<Timestamp>) -> Self {
        Self {
            holder: run.holder.into(),
            serial: run.serial,
            ending: run.ending.map(Into::into),
            unsettled_until_ms: run.unsettled_until_ms,
        }
    }
}

impl From<&Ending> for stored::Ending<Timestamp> {
    fn from(ending: &Ending) -> Self {
        let outcome = match ending.outcome {
            Outcome::Succeeded => stored::Outcome::Succeeded,
            Outcome::Failed => stored::Outcome::Failed,
            Outcome::Interrupted => stored::Outcome::Interrupted,
            Outcome::Abandoned => stored::Outcome::Abandoned,
        };
        Self {
            at: ending.at,
            serial: ending.serial,
            outcome,
            summary: ending.summary.clone(),
        }
    }
}

impl From<stored::Ending<Timestamp>> for Ending {
    fn from(ending: stored::Ending<Timestamp>) -> Self {
        let outcome = match ending.outcome {
            stored::Outcome::Succeeded => Outcome::Succeeded,
            stored::Outcome::Failed => Outcome::Failed,
            stored::Outcome::Interrupted => Outcome::Interrupted,
            stored::Outcome::Abandoned => Outcome::Abandoned,
        };
        Self {
            at: ending.at,
            serial: ending.serial,
            outcome,
            summary: ending.summary,
        }
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::{Connection, OpenFlags};

    use super::*;

    const HOLDER: &str = concat!(
        r#"{"user":"ann","host":"ci-1","pid":7,"command":"apply","#,
        r#""since":"2026-03-01T09:30:00.123456789Z","pid_space":"boot pid:[1]"}"#,
    );

    #[test]
    fn a_holder_is_spelled_as_the_first_release_spelled_it() {
        let holder = decode_holder(HOLDER.as_bytes()).unwrap();
        assert_eq!(
            holder.to_string(),
            "ann@ci-1 (pid 7, running `apply` since 2026-03-01T09:30:00Z)"
        );
        assert_eq!(encode_holder(&holder), HOLDER.as_bytes());

        let without_space = HOLDER.replace(r#""boot pid:[1]""#, "null");
        let holder = decode_holder(without_space.as_bytes()).unwrap();
        assert_eq!(encode_holder(&holder), without_space.as_bytes());
    }

    #[test]
    fn a_run_is_spelled_as_the_first_release_spelled_it() {
        let round_trip = |ending: &str| {
            let json = format!(
                r#"{{"holder":{HOLDER},"serial":3,"ending":{ending},"unsettled_until_ms":9}}"#
            );
            let run = decode_run(json.as_bytes(), "the test").unwrap();
            assert_eq!((run.serial, run.unsettled_until_ms), (3, 9));
            assert_eq!(String::from_utf8(encode_run(&run)).unwrap(), json);
            run.ending
        };
        assert_eq!(round_trip("null"), None);
        for (word, outcome) in [
            ("succeeded", Outcome::Succeeded),
            ("failed", Outcome::Failed),
            ("interrupted", Outcome::Interrupted),
            ("abandoned", Outcome::Abandoned),
        ] {
            let ending = format!(
                r#"{{"at":"2026-03-01T09:31:00Z","serial":5,"outcome":"{word}","summary":"s"}}"#
            );
            let ending = round_trip(&ending).unwrap();
            assert_eq!((ending.outcome, ending.serial), (outcome, 5));
        }
    }

    #[test]
    fn the_runs_in_a_released_store_are_written_back_byte_for_byte() {
        let store = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../tests/fixtures/format-1/state.db"
        );
        // An immutable database gets no log beside it, so the fixture's folder stays as it is.
        let mut uri = url::Url::from_file_path(store).unwrap();
        uri.set_query(Some("immutable=1"));
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
        let db = Connection::open_with_flags(uri.as_str(), flags).unwrap();
        let mut statement = db.prepare("SELECT body FROM runs").unwrap();
        let bodies = statement.query_map([], |row| row.get(0)).unwrap();
        let bodies: Vec<Vec<u8>> = bodies.map(Result::unwrap).collect();
        assert!(!bodies.is_empty());
        for body in bodies {
            assert_eq!(encode_run(&decode_run(&body, "the fixture").unwrap()), body);
        }
    }
}
