//! The functions on dates and durations. The local zone is always UTC.

mod duration;
mod format;
mod layout;
mod methods;
mod moment;
mod parse;

pub(super) use methods::NamedInteger;

use self::moment::{Moment, Zone};
use super::bytes::spend_characters;
use super::conversions::decimal;
use crate::draws;
use crate::failure::{Failure, Outcome};
use crate::function::{Arguments, Function, Parameter as P};
use crate::value::{Data, IntType, Value};

const TIME: P = P::Object("time.Time");
const HTML_LAYOUT: &str = "2006-01-02";

pub(super) fn find(name: &str) -> Option<Function> {
    Some(match name {
        "now" => Function::new(&[], |_| now().map(Value::object)),
        "date" => Function::new(&[P::Text, P::Any], |given| {
            date_in_zone(given.str(0), &given[1], "UTC")
        }),
        "dateInZone" | "date_in_zone" => Function::new(&[P::Text, P::Any, P::Text], |given| {
            date_in_zone(given.str(0), &given[1], given.str(2))
        }),
        "htmlDate" => Function::new(&[P::Any], |given| {
            date_in_zone(HTML_LAYOUT, &given[0], "UTC")
        }),
        "htmlDateInZone" => Function::new(&[P::Any, P::Text], |given| {
            date_in_zone(HTML_LAYOUT, &given[0], given.str(1))
        }),
        "dateModify" | "date_modify" => Function::new(&[P::Text, TIME], |given| {
            let nanoseconds = read_duration(given.str(0))?.unwrap_or(0);
            Ok(Value::object(moment_at(given, 1).plus(nanoseconds)))
        }),
        "mustDateModify" | "must_date_modify" => Function::new(&[P::Text, TIME], must_date_modify),
        "toDate" => Function::new(&[P::Text, P::Text], |given| {
            Ok(Value::object(
                read_date(given)?.unwrap_or_else(Moment::zero),
            ))
        }),
        "mustToDate" => Function::new(&[P::Text, P::Text], must_to_date),
        "unixEpoch" => Function::new(&[TIME], |given| {
            Ok(moment_at(given, 0).seconds.to_string().into())
        }),
        "ago" => Function::new(&[P::Any], ago),
        "duration" => Function::new(&[P::Any], seconds_as_duration),
        "durationRound" => Function::new(&[P::Any], duration_round),
        _ => return None,
    })
}

fn now() -> Outcome<Moment> {
    let milliseconds = draws::now_ms()?;
    Ok(Moment::from_unix(milliseconds / 1000).plus(milliseconds % 1000 * 1_000_000))
}

fn moment_at<'a>(given: &'a Arguments, position: usize) -> &'a Moment {
    given[position].as_object().expect("declared as a time")
}

/// Anything but a time or an integer stands for now, even a number from a values file.
fn moment_or_now(value: &Value) -> Outcome<Moment> {
    match (&value.data, value.as_object::<Moment>()) {
        (_, Some(moment)) => Ok(moment.clone()),
        (Data::Int(seconds, int_type), _) if !int_type.is_unsigned() => {
            Ok(Moment::from_unix(*seconds))
        }
        _ => now(),
    }
}

fn date_in_zone(layout: &str, value: &Value, zone: &str) -> Outcome<Value> {
    let mut moment = moment_or_now(value)?;
    moment.zone = Zone::named(zone, moment.seconds)?;
    spend_for_layout(layout)?;
    Ok(format::format(&moment, layout).into())
}

fn spend_for_layout(layout: &str) -> Outcome<()> {
    spend_characters(layout.len().saturating_mul(12) + 40)
}

fn read_duration(text: &str) -> Outcome<Option<i64>> {
    spend_characters(text.len() * 2)?;
    Ok(duration::parse(text))
}

fn must_date_modify(given: &Arguments) -> Outcome<Value> {
    let Some(nanoseconds) = read_duration(given.str(0))? else {
        let failure = Failure::new(format!("{:?} is not a duration", given.str(0)));
        return Err(failure.help("write it as in `-1h30m`; the longest unit is the hour"));
    };
    Ok(Value::object(moment_at(given, 1).plus(nanoseconds)))
}

fn read_date(given: &Arguments) -> Outcome<Option<Moment>> {
    spend_for_layout(given.str(0))?;
    spend_characters(given.text(1).len())?;
    Ok(parse::parse(given.str(0), given.str(1)))
}

fn must_to_date(given: &Arguments) -> Outcome<Value> {
    let (layout, text) = (given.str(0), given.str(1));
    match read_date(given)? {
        Some(moment) => Ok(Value::object(moment)),
        None => Err(Failure::new(format!(
            "{text:?} is not a date in the layout {layout:?}"
        ))),
    }
}

fn ago(given: &Arguments) -> Outcome<Value> {
    let then = moment_or_now(&given[0])?;
    let passed = now()?.since(&then);
    Ok(duration::format(duration::round_to_seconds(passed)).into())
}

/// Only a text or an `int64` counts. Any other number gives `0s`.
fn seconds_as_duration(given: &Arguments) -> Outcome<Value> {
    let seconds = match &given[0].data {
        Data::Text(text) => decimal(text.as_str())?,
        Data::Int(seconds, IntType::Int64) => *seconds,
        _ => 0,
    };
    Ok(duration::format(seconds.wrapping_mul(duration::SECOND)).into())
}

fn duration_round(given: &Arguments) -> Outcome<Value> {
    let nanoseconds = match (&given[0].data, given[0].as_object::<Moment>()) {
        (_, Some(moment)) => now()?.since(moment),
        (Data::Text(text), _) => read_duration(text.as_str())?.unwrap_or(0),
        (Data::Int(nanoseconds, IntType::Int64), _) => *nanoseconds,
        _ => 0,
    };
    Ok(duration::in_largest_unit(nanoseconds).into())
}
