//! Functions on RFC 3339 timestamps. None of them reads a clock.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Number;

use crate::data::calendar::Date;
use crate::data::{Failure, Outcome, Value, budget, fail};

const SECOND: i128 = 1_000_000_000;
const SECONDS_IN_DAY: i64 = 86_400;
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
/// The week starts on the weekday of day number 0.
const WEEKDAYS: [&str; 7] = [
    "Saturday",
    "Sunday",
    "Monday",
    "Tuesday",
    "Wednesday",
    "Thursday",
    "Friday",
];
/// Reading a timestamp takes about as long as building this many nodes.
const PARSING_NODES: usize = 64;

static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(?:Z|([+-])(\d\d):(\d\d))";
    Regex::new(&format!(r"^(\d{{4}})-(\d\d)-(\d\d)T{time}$")).expect("the pattern is valid")
});

pub(super) fn formatdate(arguments: &[Value]) -> Outcome<Value> {
    let time = Time::from_value(&arguments[1])?;
    Ok(time.format(&arguments[0])?.into())
}

pub(super) fn timeadd(arguments: &[Value]) -> Outcome<Value> {
    let mut time = Time::from_value(&arguments[0])?;
    let Some(duration) = parse_duration(&arguments[1].to_text()?) else {
        let written = arguments[1].quoted();
        let failure = Failure::new(format!("{written} is not a duration of up to 292 years"));
        return Err(failure.help("write it like `1h30m`; the units are h, m, s, ms, us and ns"));
    };
    time.local_nanoseconds += duration;
    Ok(time.format(&"YYYY-MM-DD'T'hh:mm:ssZ".into())?.into())
}

pub(super) fn timecmp(arguments: &[Value]) -> Outcome<Value> {
    let (a, b) = (
        Time::from_value(&arguments[0])?,
        Time::from_value(&arguments[1])?,
    );
    let difference = a.utc_nanoseconds() - b.utc_nanoseconds();
    Ok(Number::from(difference.signum() as i64).into())
}

struct Time {
    /// This is the time on the local clock, counted from the start of day number 0.
    local_nanoseconds: i128,
    minutes_east: i64,
}

impl Time {
    fn from_value(value: &Value) -> Outcome<Self> {
        budget::spend(PARSING_NODES)?;
        Self::parse(&value.to_text()?).ok_or_else(|| {
            let written = value.quoted();
            Failure::new(format!(
                "{written} is not a timestamp such as 2031-04-05T06:07:08Z"
            ))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let found = TIMESTAMP.captures(text)?;
        let part = |group| found.get(group).map_or("", |part| part.as_str());
        let [
            year,
            month,
            day,
            hour,
            minute,
            second,
            zone_hours,
            zone_minutes,
        ] = [1, 2, 3, 4, 5, 6, 9, 10].map(|group| part(group).parse::<i64>().unwrap_or(0));
        let date = Date { year, month, day };
        if !date.exists() || hour.max(zone_hours) > 23 || minute.max(second).max(zone_minutes) > 59
        {
            return None;
        }
        let seconds = date.day_number() * SECONDS_IN_DAY + (hour * 60 + minute) * 60 + second;
        let sign = if part(8) == "-" { -1 } else { 1 };
        Some(Self {
            local_nanoseconds: i128::from(seconds) * SECOND + fraction_of(SECOND, part(7)),
            minutes_east: sign * (zone_hours * 60 + zone_minutes),
        })
    }

    fn utc_nanoseconds(&self) -> i128 {
        self.local_nanoseconds - i128::from(self.minutes_east) * 60 * SECOND
    }

    fn format(&self, pattern: &Value) -> Outcome<String> {
        let written = pattern.to_text()?;
        budget::spend(written.len())?;
        let (mut text, mut rest) = (String::new(), &*written);
        let mut is_quoted = false;
        while let Some(first) = rest.chars().next() {
            let mut length = first.len_utf8();
            if rest.starts_with("''") {
                text.push('\'');
                length = 2;
            } else if first == '\'' {
                is_quoted = !is_quoted;
            } else if is_quoted || !first.is_ascii_alphabetic() {
                text.push(first);
            } else {
                length = rest.len() - rest.trim_start_matches(first).len();
                let verb = &rest[..length];
                text += &self.field(verb).ok_or_else(|| {
                    let verb = Value::from(verb).marked(&pattern.marks).quoted();
                    Failure::new(format!("{verb} stands for no part of a date")).help(
                        "write it like `YYYY-MM-DD hh:mm:ss`, with other letters in single quotes",
                    )
                })?;
            }
            rest = &rest[length..];
        }
        if is_quoted {
            return fail("a `'` in the format is never closed");
        }
        Ok(text)
    }

    /// Returns what a run of one letter stands for.
    fn field(&self, verb: &str) -> Option<String> {
        let seconds = self.local_nanoseconds.div_euclid(SECOND) as i64;
        let day_number = seconds.div_euclid(SECONDS_IN_DAY);
        let date = Date::from_day_number(day_number);
        let hour = seconds.rem_euclid(SECONDS_IN_DAY) / 3600;
        let month = MONTHS[date.month as usize - 1];
        let weekday = WEEKDAYS[day_number.rem_euclid(7) as usize];
        let padded = |number: i64| format!("{number:0width$}", width = verb.len());
        Some(match verb {
            "YYYY" => padded(date.year),
            "YY" => padded(date.year % 100),
            "M" | "MM" => padded(date.month),
            "MMM" => month[..3].to_owned(),
            "MMMM" => month.to_owned(),
            "D" | "DD" => padded(date.day),
            "EEE" => weekday[..3].to_owned(),
            "EEEE" => weekday.to_owned(),
            "h" | "hh" => padded(hour),
            "H" | "HH" => padded((hour + 11) % 12 + 1),
            "AA" => if hour < 12 { "AM" } else { "PM" }.to_owned(),
            "aa" => if hour < 12 { "am" } else { "pm" }.to_owned(),
            "m" | "mm" => padded(seconds.rem_euclid(3600) / 60),
            "s" | "ss" => padded(seconds.rem_euclid(60)),
            "Z" if self.minutes_east == 0 => "Z".to_owned(),
            "ZZZ" if self.minutes_east == 0 => "UTC".to_owned(),
            "ZZZ" | "ZZZZ" => self.zone(""),
            "Z" | "ZZZZZ" => self.zone(":"),
            _ => return None,
        })
    }

    fn zone(&self, separator: &str) -> String {
        let sign = if self.minutes_east < 0 { '-' } else { '+' };
        let minutes = self.minutes_east.abs();
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

/// Reads a duration as Go does, and returns its nanoseconds, which must fit 64 bits.
fn parse_duration(text: &str) -> Option<i128> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    let mut total = 0;
    loop {
        let (amount, after) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit = match unit {
            "ns" => 1,
            "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
            "ms" => 1_000_000,
            "s" => SECOND,
            "m" => 60 * SECOND,
            "h" => 3600 * SECOND,
            _ => return None,
        };
        let (whole, fraction) = amount.split_once('.').unwrap_or((amount, ""));
        if matches!(amount, "" | ".") || fraction.contains('.') {
            return None;
        }
        let whole: i64 = if whole.is_empty() {
            0
        } else {
            whole.parse().ok()?
        };
        let size = i128::from(whole) * unit + fraction_of(unit, fraction);
        total += if text.starts_with('-') { -size } else { size };
        i64::try_from(total).ok()?;
        rest = after;
        if rest.is_empty() {
            return Some(total);
        }
    }
}

/// Multiplies a unit by the digits that follow a decimal point, and rounds down.
fn fraction_of(unit: i128, digits: &str) -> i128 {
    let mut product = 0;
    for digit in digits.bytes().rev() {
        product = (product + i128::from(digit - b'0') * unit) / 10;
    }
    product
}
