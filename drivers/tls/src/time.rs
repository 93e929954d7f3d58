//! Durations and moments, in whole seconds. A moment counts from the start of 1970.

use std::time::Duration;

use caisson_sdk::Result;
use der::DateTime;

use crate::errors::{bug, invalid};

const DAY: u64 = 24 * 60 * 60;
const YEAR: u64 = 365 * DAY;
const UNITS: [(char, u64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', DAY), ('y', YEAR)];
const LONGEST: u64 = 1000 * YEAR;

#[cfg(not(test))]
pub(crate) fn now() -> u64 {
    let since_1970 = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_1970.as_secs()
}

#[cfg(test)]
thread_local! {
    /// Each test has a clock of its own, which stands at the start of 2030 until the test moves it.
    pub(crate) static CLOCK: std::cell::Cell<u64> = const { std::cell::Cell::new(1_893_456_000) };
}

#[cfg(test)]
pub(crate) fn now() -> u64 {
    CLOCK.get()
}

/// Reads a duration such as `90d` or `1h30m`.
pub(crate) fn read_duration(field: &str, text: &str) -> Result<u64> {
    match parse_duration(text) {
        Some(seconds) if seconds <= LONGEST => Ok(seconds),
        Some(_) => Err(invalid(field, "must not be longer than `1000y`")),
        None => {
            let problem = "must be a duration in `s`, `m`, `h`, `d` or `y`, such as `90d`";
            Err(invalid(field, problem))
        }
    }
}

fn parse_duration(text: &str) -> Option<u64> {
    if text.is_empty() {
        return None;
    }
    let mut total: u64 = 0;
    for part in text.split_inclusive(|character: char| !character.is_ascii_digit()) {
        let (unit, unit_seconds) = UNITS.iter().find(|(unit, _)| part.ends_with(*unit))?;
        let count: u64 = part.strip_suffix(*unit)?.parse().ok()?;
        total = total.saturating_add(count.saturating_mul(*unit_seconds));
    }
    Some(total)
}

pub(crate) fn date_time(moment: u64) -> Result<DateTime> {
    DateTime::from_unix_duration(Duration::from_secs(moment)).map_err(bug)
}

/// Writes a moment as in RFC 3339, in UTC.
pub(crate) fn write_moment(moment: u64) -> Result<String> {
    Ok(date_time(moment)?.to_string())
}

pub(crate) fn read_moment(text: &str) -> Option<u64> {
    Some(text.parse::<DateTime>().ok()?.unix_duration().as_secs())
}
