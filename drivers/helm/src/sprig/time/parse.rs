//! Reads a time in a layout.

use std::ops::RangeInclusive;

use caisson_common::data::calendar::Date;

use super::layout::{MONTHS, Part, WEEKDAYS, parts};
use super::moment::{Moment, Reading, Zone, new_year};

/// What has been read so far, and the text that is left.
#[derive(Default)]
struct Parser<'a> {
    rest: &'a str,
    year: i64,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    hour: i64,
    minute: i64,
    second: i64,
    nanoseconds: i64,
    is_afternoon: Option<bool>,
    is_utc: bool,
    seconds_east: Option<i64>,
    abbreviation: &'a str,
}

pub(super) fn parse(layout: &str, text: &str) -> Option<Moment> {
    let mut parser = Parser {
        rest: text,
        ..Parser::default()
    };
    let parts = parts(layout);
    for (index, part) in parts.iter().enumerate() {
        match *part {
            // A run of spaces in the layout stands for any run of them.
            Part::Literal(' ') if index > 0 && matches!(parts[index - 1], Part::Literal(' ')) => {}
            Part::Literal(' ') if parser.rest.is_empty() || parser.rest.starts_with(' ') => {
                parser.rest = parser.rest.trim_start_matches(' ');
            }
            Part::Literal(character) => parser.rest = parser.rest.strip_prefix(character)?,
            Part::Offset(form) => parser.read_offset(form)?,
            Part::Fraction(form) if form.ends_with('9') => parser.read_any_fraction(),
            Part::Fraction(form) => parser.read_fraction(form.len() - 1)?,
            // Seconds may have a fraction even if the layout shows none.
            Part::Field(field @ ("5" | "05")) => {
                parser.read_field(field)?;
                let mut later = parts[index + 1..].iter();
                let next = later.find(|part| !matches!(part, Part::Literal(_)));
                if !matches!(next, Some(Part::Fraction(_))) {
                    parser.read_any_fraction();
                }
            }
            Part::Field(field) => parser.read_field(field)?,
        }
    }
    parser.finish()
}

fn count_leading(text: &str, test: fn(&u8) -> bool) -> usize {
    text.bytes().take_while(test).count()
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length)?;
        Some(taken)
    }

    fn number(&mut self, fewest: usize, most: usize, range: RangeInclusive<i64>) -> Option<i64> {
        let digits = self.rest.bytes().take(most).take_while(u8::is_ascii_digit);
        let digits = self.take(digits.count())?;
        let number = digits.parse().ok()?;
        (digits.len() >= fewest && range.contains(&number)).then_some(number)
    }

    /// Returns the position of the name that comes next, in any case.
    fn name(&mut self, names: &[&str], is_short: bool) -> Option<i64> {
        for (name, position) in names.iter().zip(0..) {
            let name = if is_short { &name[..3] } else { name };
            let start = self.rest.get(..name.len());
            if start.is_some_and(|start| start.eq_ignore_ascii_case(name)) {
                self.take(name.len());
                return Some(position);
            }
        }
        None
    }

    fn read_field(&mut self, field: &str) -> Option<()> {
        for _ in field.matches('_') {
            self.rest = self.rest.strip_prefix(' ').unwrap_or(self.rest);
        }
        let fewest = if field.starts_with('0') {
            field.len()
        } else {
            1
        };
        match field {
            "2006" => self.year = self.number(4, 4, 0..=9999)?,
            "06" => self.year = 1969 + (self.number(2, 2, 0..=99)? + 31) % 100,
            "January" | "Jan" => self.month = Some(self.name(&MONTHS, field == "Jan")? + 1),
            "Monday" | "Mon" => _ = self.name(&WEEKDAYS, field == "Mon")?,
            "1" | "01" => self.month = Some(self.number(fewest, 2, 1..=12)?),
            "2" | "02" | "_2" => self.day = Some(self.number(fewest, 2, 1..=31)?),
            "002" | "__2" => self.day_of_year = Some(self.number(fewest, 3, 1..=366)?),
            "15" => self.hour = self.number(1, 2, 0..=23)?,
            "3" | "03" => self.hour = self.number(fewest, 2, 0..=12)?,
            "4" | "04" => self.minute = self.number(fewest, 2, 0..=59)?,
            "5" | "05" => self.second = self.number(fewest, 2, 0..=59)?,
            "MST" => self.read_abbreviation()?,
            _ => {
                self.is_afternoon = match (field, self.take(2)?) {
                    ("PM", "PM") | ("pm", "pm") => Some(true),
                    ("PM", "AM") | ("pm", "am") => Some(false),
                    _ => return None,
                };
            }
        }
        Some(())
    }

    fn read_fraction(&mut self, length: usize) -> Option<()> {
        let digits = self.rest.strip_prefix(['.', ','])?.get(..length)?;
        if length == 0 || count_leading(digits, u8::is_ascii_digit) < length {
            return None;
        }
        self.nanoseconds = format!("{digits:0<9.9}").parse().ok()?;
        self.take(1 + length).map(drop)
    }

    /// There need not be one.
    fn read_any_fraction(&mut self) {
        let digits = self.rest.strip_prefix(['.', ',']).unwrap_or_default();
        self.read_fraction(count_leading(digits, u8::is_ascii_digit));
    }

    fn read_offset(&mut self, form: &str) -> Option<()> {
        let sign = match self.take(1)? {
            "Z" if form.starts_with('Z') => {
                self.is_utc = true;
                return Some(());
            }
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let mut seconds = self.number(2, 2, 0..=24)? * 3600;
        let further_fields = form["-07".len()..].matches("00").count();
        for unit in [60, 1].into_iter().take(further_fields) {
            if form.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            seconds += self.number(2, 2, 0..=60)? * unit;
        }
        self.seconds_east = Some(sign * seconds);
        Some(())
    }

    /// Go takes whatever looks like the name of a zone.
    fn read_abbreviation(&mut self) -> Option<()> {
        let rest = self.rest;
        let capitals = count_leading(rest, u8::is_ascii_uppercase);
        let length = match rest.get(..3)? {
            "UTC" => 3,
            "GMT" => 3 + signed_hours_length(&rest[3..]).unwrap_or(0),
            _ if rest.starts_with(['+', '-']) => signed_hours_length(rest)?,
            _ if rest.starts_with("ChST") || rest.starts_with("MeST") => 4,
            _ if capitals == 3 || &rest[..capitals] == "WITA" => capitals,
            _ if (4..=5).contains(&capitals) && rest[..capitals].ends_with('T') => capitals,
            _ => return None,
        };
        self.abbreviation = self.take(length)?;
        self.is_utc |= self.abbreviation == "UTC";
        Some(())
    }

    fn date(&self) -> Option<Date> {
        let Some(day_of_year) = self.day_of_year else {
            let date = Date {
                year: self.year,
                month: self.month.unwrap_or(1),
                day: self.day.unwrap_or(1),
            };
            return date.exists().then_some(date);
        };
        let date = Date::from_day_number(new_year(self.year).day_number() + day_of_year - 1);
        let agrees = self.month.is_none_or(|month| month == date.month)
            && self.day.is_none_or(|day| day == date.day);
        (agrees && date.year == self.year).then_some(date)
    }

    fn finish(self) -> Option<Moment> {
        if !self.rest.is_empty() {
            return None;
        }
        let hour = match (self.is_afternoon, self.hour) {
            (Some(true), hour @ ..12) => hour + 12,
            (Some(false), 12) => 0,
            (_, hour) => hour,
        };
        let reading = Reading {
            date: self.date()?,
            second_of_day: hour * 3600 + self.minute * 60 + self.second,
        };
        let mut zone = Zone {
            abbreviation: self.abbreviation.to_owned(),
            seconds_east: self.seconds_east.unwrap_or(0),
        };
        if self.is_utc || (zone.seconds_east == 0 && zone.abbreviation.is_empty()) {
            zone = Zone::utc();
        }
        let mut moment = Moment::from_reading(&reading, self.nanoseconds, zone);
        // With only a name such as `GMT+3`, Go reads the time as UTC and then shows it in that zone.
        if let (None, Some(hours)) = (self.seconds_east, self.abbreviation.strip_prefix("GMT")) {
            moment.zone.seconds_east = hours.parse::<i64>().unwrap_or(0) * 3600;
        }
        Some(moment)
    }
}

/// Returns the length of an offset such as `+3` at the start.
fn signed_hours_length(text: &str) -> Option<usize> {
    let digits = text.strip_prefix(['+', '-'])?;
    let length = count_leading(digits, u8::is_ascii_digit);
    (digits[..length].parse::<u8>().ok()? <= 23).then_some(1 + length)
}
