//! Writes a time in a layout.

use super::layout::{MONTHS, Part, WEEKDAYS, parts};
use super::moment::{Moment, Reading, Zone};

pub(super) fn format(moment: &Moment, layout: &str) -> String {
    let reading = moment.reading();
    let mut text = String::new();
    for part in parts(layout) {
        match part {
            Part::Literal(character) => text.push(character),
            Part::Field(field) => text += &format_field(field, &reading, &moment.zone),
            Part::Offset(form) => text += &format_offset(form, moment.zone.seconds_east),
            Part::Fraction(form) => text += &format_fraction(form, moment.nanoseconds),
        }
    }
    text
}

fn format_field(field: &str, reading: &Reading, zone: &Zone) -> String {
    let date = reading.date;
    let (month, weekday) = (MONTHS[date.month as usize - 1], WEEKDAYS[reading.weekday()]);
    let number = match field {
        "January" => return month.to_owned(),
        "Jan" => return month[..3].to_owned(),
        "Monday" => return weekday.to_owned(),
        "Mon" => return weekday[..3].to_owned(),
        "MST" if zone.abbreviation.is_empty() => return format_offset("-0700", zone.seconds_east),
        "MST" => return zone.abbreviation.clone(),
        "PM" => return if reading.hour() < 12 { "AM" } else { "PM" }.to_owned(),
        "pm" => return if reading.hour() < 12 { "am" } else { "pm" }.to_owned(),
        "2006" if date.year < 0 => return format!("{:05}", date.year),
        "2006" => date.year,
        "06" => date.year.abs() % 100,
        "1" | "01" => date.month,
        "2" | "02" | "_2" => date.day,
        "002" | "__2" => reading.day_of_year(),
        "15" => reading.hour(),
        "3" | "03" => (reading.hour() + 11) % 12 + 1,
        "4" | "04" => reading.minute(),
        _ => reading.second(),
    };
    let width = field.len();
    if field.starts_with('_') {
        format!("{number:width$}")
    } else {
        format!("{number:0width$}")
    }
}

fn format_offset(form: &str, seconds_east: i64) -> String {
    if seconds_east == 0 && form.starts_with('Z') {
        return "Z".to_owned();
    }
    let (sign, seconds) = (if seconds_east < 0 { '-' } else { '+' }, seconds_east.abs());
    let separator = if form.contains(':') { ":" } else { "" };
    let mut text = format!("{sign}{:02}", seconds / 3600);
    for number in [seconds / 60 % 60, seconds % 60] {
        if text.len() < form.len() {
            text += &format!("{separator}{number:02}");
        }
    }
    text
}

fn format_fraction(form: &str, nanoseconds: i64) -> String {
    let mut text = format!("{}{nanoseconds:09}", &form[..1]);
    text.truncate(form.len());
    if form.ends_with('9') {
        text.truncate(text.trim_end_matches(['0', '.', ',']).len());
    }
    text
}
