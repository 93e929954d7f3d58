//! What a template sees of a time, a month, a weekday and a duration.

use caisson_common::data::calendar::Date;

use super::duration::{self, HOUR, MINUTE, SECOND};
use super::format::format;
use super::layout::{MONTHS, WEEKDAYS};
use super::moment::{Moment, Reading, Zone};
use super::{TIME, moment_at, spend_for_layout};
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Body, Function, Parameter as P};
use crate::value::{Data, Object, Serialized, Text, Value};

impl Object for Moment {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn to_text(&self) -> Option<Text> {
        Some(format(self, "2006-01-02 15:04:05.999999999 -0700 MST").into())
    }

    fn serialized(&self) -> Serialized {
        Serialized::As(format(self, "2006-01-02T15:04:05.999999999Z07:00").into())
    }

    fn method(&self, name: &str) -> Option<Function> {
        const WITH_OTHER: &[P] = &[P::Any, TIME];
        Some(match name {
            "Format" => Function::new(&[P::Any, P::Text], |given| {
                spend_for_layout(given.str(1))?;
                Ok(format(moment_at(given, 0), given.str(1)).into())
            }),
            "AddDate" => Function::new(&[P::Any, P::Int, P::Int, P::Int], add_date),
            "Add" => Function::new(&[P::Any, P::Any], add),
            "Truncate" => Function::new(&[P::Any, P::Any], |given| round(given, false)),
            "Round" => Function::new(&[P::Any, P::Any], |given| round(given, true)),
            "Sub" => Function::new(WITH_OTHER, |given| {
                Ok(Value::object(NamedInteger::Duration(gap(given))))
            }),
            "Before" => Function::new(WITH_OTHER, |given| Ok((gap(given) < 0).into())),
            "After" => Function::new(WITH_OTHER, |given| Ok((gap(given) > 0).into())),
            "Equal" => Function::new(WITH_OTHER, |given| Ok((gap(given) == 0).into())),
            "Compare" => Function::new(WITH_OTHER, |given| Ok(Value::int(gap(given).signum()))),
            _ => Function::new(&[P::Any], method_without_arguments(name)?),
        })
    }
}

fn method_without_arguments(name: &str) -> Option<Body> {
    Some(match name {
        "Year" => |given| Ok(Value::int(reading(given).date.year)),
        "Month" => |given| {
            Ok(Value::object(NamedInteger::Month(
                reading(given).date.month,
            )))
        },
        "Day" => |given| Ok(Value::int(reading(given).date.day)),
        "Hour" => |given| Ok(Value::int(reading(given).hour())),
        "Minute" => |given| Ok(Value::int(reading(given).minute())),
        "Second" => |given| Ok(Value::int(reading(given).second())),
        "Nanosecond" => |given| Ok(Value::int(moment_at(given, 0).nanoseconds)),
        "YearDay" => |given| Ok(Value::int(reading(given).day_of_year())),
        "Weekday" => |given| {
            Ok(Value::object(NamedInteger::Weekday(
                reading(given).weekday(),
            )))
        },
        "Unix" => |given| Ok(unix_time(given, SECOND)),
        "UnixMilli" => |given| Ok(unix_time(given, 1_000_000)),
        "UnixMicro" => |given| Ok(unix_time(given, 1000)),
        "UnixNano" => |given| Ok(unix_time(given, 1)),
        "IsZero" => |given| Ok((moment_at(given, 0).since(&Moment::zero()) == 0).into()),
        "String" => |given| given[0].to_text().map(Value::from),
        "UTC" | "Local" => |given| {
            Ok(Value::object(Moment {
                zone: Zone::utc(),
                ..*moment_at(given, 0)
            }))
        },
        _ => return None,
    })
}

fn reading(given: &Arguments) -> Reading {
    moment_at(given, 0).reading()
}

fn gap(given: &Arguments) -> i64 {
    moment_at(given, 0).since(moment_at(given, 1))
}

fn unix_time(given: &Arguments, unit: i64) -> Value {
    let nanoseconds = moment_at(given, 0).unix_nanoseconds();
    Value::int64(nanoseconds.div_euclid(unit.into()) as i64)
}

fn duration_given(given: &Arguments) -> Outcome<i64> {
    match (&given[1].data, given[1].as_object()) {
        (Data::Int(nanoseconds, _), _) | (_, Some(NamedInteger::Duration(nanoseconds))) => {
            Ok(*nanoseconds)
        }
        _ => Err(P::Object("time.Duration").mismatch(&given[1])),
    }
}

fn add(given: &Arguments) -> Outcome<Value> {
    Ok(Value::object(
        moment_at(given, 0).plus(duration_given(given)?),
    ))
}

/// The multiples of the unit count from Go's zero time.
fn round(given: &Arguments, to_nearest: bool) -> Outcome<Value> {
    let (moment, unit) = (moment_at(given, 0), duration_given(given)?.max(1));
    let passed = moment.unix_nanoseconds() - Moment::zero().unix_nanoseconds();
    let excess = passed.rem_euclid(unit.into()) as i64;
    let rounds_up = to_nearest && excess >= unit - excess;
    Ok(Value::object(moment.plus(if rounds_up {
        unit - excess
    } else {
        -excess
    })))
}

fn add_date(given: &Arguments) -> Outcome<Value> {
    if (1..=3).any(|position| i32::try_from(given.int(position)).is_err()) {
        return Err(Failure::safe("the date would be too far away"));
    }
    let (moment, mut reading) = (moment_at(given, 0), reading(given));
    let months = reading.date.month - 1 + given.int(2);
    reading.date = Date {
        year: reading.date.year + given.int(1) + months.div_euclid(12),
        month: months.rem_euclid(12) + 1,
        day: reading.date.day + given.int(3),
    };
    let moved = Moment::from_reading(&reading, moment.nanoseconds, moment.zone.clone());
    Ok(Value::object(moved))
}

/// An integer whose type in Go prints it as a word.
pub(in crate::sprig) enum NamedInteger {
    Month(i64),
    Weekday(usize),
    Duration(i64),
}

impl NamedInteger {
    pub(in crate::sprig) fn number(&self) -> i64 {
        match *self {
            Self::Month(number) | Self::Duration(number) => number,
            Self::Weekday(number) => number as i64,
        }
    }
}

impl Object for NamedInteger {
    fn type_name(&self) -> &'static str {
        match self {
            Self::Month(_) => "time.Month",
            Self::Weekday(_) => "time.Weekday",
            Self::Duration(_) => "time.Duration",
        }
    }

    fn kind_name(&self) -> &'static str {
        match self {
            Self::Duration(_) => "int64",
            _ => "int",
        }
    }

    fn to_text(&self) -> Option<Text> {
        Some(match *self {
            Self::Month(month) => MONTHS[month as usize - 1].into(),
            Self::Weekday(weekday) => WEEKDAYS[weekday].into(),
            Self::Duration(nanoseconds) => duration::format(nanoseconds).into(),
        })
    }

    fn serialized(&self) -> Serialized {
        Serialized::As(Value::int64(self.number()))
    }

    fn is_true(&self) -> bool {
        self.number() != 0
    }

    fn method(&self, name: &str) -> Option<Function> {
        let body: Body = match (self, name) {
            (_, "String") => |given| given[0].to_text().map(Value::from),
            (Self::Duration(_), "Hours") => |given| Ok(in_unit(given, HOUR)),
            (Self::Duration(_), "Minutes") => |given| Ok(in_unit(given, MINUTE)),
            (Self::Duration(_), "Seconds") => |given| Ok(in_unit(given, SECOND)),
            _ => return None,
        };
        Some(Function::new(&[P::Any], body))
    }
}

fn in_unit(given: &Arguments, unit: i64) -> Value {
    let nanoseconds = given[0].as_object().map_or(0, NamedInteger::number);
    ((nanoseconds / unit) as f64 + (nanoseconds % unit) as f64 / unit as f64).into()
}
