//! Tells whether two scalars are one value in two spellings.
//!
//! Each rule rests on a standard or on the schema. A mere resemblance is left to the memory.

use std::net::Ipv6Addr;

use serde_json::Value;

use super::arn::{Arn, Home};
use super::gap::Likeness;
use super::spot::Spot;
use super::values;
use crate::cloud_control::schema::{JsonType, Place};

/// The values of fields whose names end like this are the same in any case, by their standards.
const CASELESS_ENDINGS: [&str; 6] = [
    "Protocol",
    "Headers",
    "HeaderName",
    "MaintenanceWindow",
    "DayOfWeek",
    "Fingerprint",
];
const DNS_NAME_ENDINGS: [&str; 4] = ["DomainName", "DNSName", "DnsName", "Hostname"];

pub(super) fn are_same(spot: &Spot, config: &Value, live: &Value, home: Home) -> bool {
    if are_same_scalars(&spot.place, config, live) {
        return true;
    }
    let (Some(config), Some(live)) = (scalar_text(config), scalar_text(live)) else {
        return false;
    };
    if spot.is_free_text() {
        return false;
    }
    (config.eq_ignore_ascii_case(&live) && is_caseless(spot, &config))
        || home.has_both_names(&config, &live)
        || is_same_dns_name(spot, &config, &live)
        || is_within_version(spot, &config, &live)
        || are_same_by(ipv6_block, &config, &live)
        || are_same_by(utc_time, &config, &live)
        || are_same_by(rate_in_minutes, &config, &live)
        || are_same_by(public_key, &config, &live)
}

/// CloudFormation takes `"5"` for `5` and `"true"` for `true`, and handlers answer with either.
pub(super) fn are_same_scalars(place: &Place, left: &Value, right: &Value) -> bool {
    let (Some(left_text), Some(right_text)) = (scalar_text(left), scalar_text(right)) else {
        return left == right;
    };
    if left_text == right_text {
        return true;
    }
    let kinds = place.kinds();
    if left.is_boolean() || right.is_boolean() || kinds == [JsonType::Boolean] {
        return left_text.eq_ignore_ascii_case(&right_text);
    }
    // As text, `8.1` and `8.10` are two versions.
    let are_numbers = (left.is_number() && right.is_number())
        || (!kinds.is_empty() && !kinds.contains(&JsonType::String));
    are_numbers && are_same_numbers(&left_text, &right_text)
}

fn are_same_numbers(left: &str, right: &str) -> bool {
    if let (Ok(left), Ok(right)) = (left.parse::<i128>(), right.parse::<i128>()) {
        return left == right;
    }
    let (Ok(left), Ok(right)) = (left.parse::<f64>(), right.parse::<f64>()) else {
        return false;
    };
    // Some services keep a fraction in single precision, and return 0.1 as 0.10000000149011612.
    left == right || (right.fract() != 0.0 && f64::from(left as f32) == right)
}

/// Returns whether AWS, in leaving a field out, says that it has this value.
pub(super) fn may_be_left_out(spot: &Spot, config: &Value) -> bool {
    // A tag or a variable with an empty value is still there.
    if spot.is_entry() {
        return false;
    }
    if values::is_blank(spot, config) {
        return true;
    }
    match spot.place.default() {
        Some(_) => values::is_default(spot, config),
        None => are_same_scalars(&spot.place, config, &Value::Bool(false)),
    }
}

pub(crate) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

fn is_caseless(spot: &Spot, config: &str) -> bool {
    let is_header = match spot.place.path().segments() {
        [.., parent, name] => name == "Name" && parent.ends_with("Header"),
        _ => false,
    };
    let choices = spot.place.choices().iter().filter_map(Value::as_str);
    let is_choice = choices.filter(|it| it.eq_ignore_ascii_case(config)).count() == 1;
    is_header || is_choice || CASELESS_ENDINGS.iter().any(|it| spot.name.ends_with(it))
}

fn is_same_dns_name(spot: &Spot, config: &str, live: &str) -> bool {
    let (config, live) = (config.trim_end_matches('.'), live.trim_end_matches('.'));
    DNS_NAME_ENDINGS.iter().any(|it| spot.name.ends_with(it)) && config.eq_ignore_ascii_case(live)
}

/// A version such as `8.0` leaves its last numbers to AWS, which answers with `8.0.35`.
fn is_within_version(spot: &Spot, config: &str, live: &str) -> bool {
    let is_partial = config.contains('.') || spot.name.ends_with("EngineVersion");
    spot.name.ends_with("Version")
        && is_partial
        && live
            .strip_prefix(config)
            .is_some_and(|rest| rest.starts_with('.'))
}

fn are_same_by<'t, T: PartialEq>(
    read: fn(&'t str) -> Option<T>,
    config: &'t str,
    live: &'t str,
) -> bool {
    read(config).is_some_and(|wanted| read(live) == Some(wanted))
}

fn ipv6_block(text: &str) -> Option<(Ipv6Addr, &str)> {
    let (address, length) = text.split_once('/').unwrap_or((text, ""));
    Some((address.parse().ok()?, length))
}

/// Returns an ISO 8601 time in UTC without its zone, and without zeros that end its fraction.
fn utc_time(text: &str) -> Option<&str> {
    let time = text.strip_suffix('Z').or(text.strip_suffix("+00:00"))?;
    if time.as_bytes().get(10) != Some(&b'T') || time.as_bytes()[4] != b'-' {
        return None;
    }
    if time.contains('.') {
        return Some(time.trim_end_matches('0').trim_end_matches('.'));
    }
    Some(time)
}

/// Reads a schedule such as `rate(2 hours)`.
fn rate_in_minutes(text: &str) -> Option<u64> {
    let (count, unit) = text
        .strip_prefix("rate(")?
        .strip_suffix(')')?
        .split_once(' ')?;
    let minutes = match unit.trim_end_matches('s') {
        "minute" => 1,
        "hour" => 60,
        "day" => 24 * 60,
        _ => return None,
    };
    count.parse::<u64>().ok()?.checked_mul(minutes)
}

/// Returns the words that make up a PEM block or an SSH public key, whose comment is no part of it.
fn public_key(text: &str) -> Option<Vec<&str>> {
    let mut words: Vec<_> = text.split_whitespace().collect();
    match words[..] {
        ["-----BEGIN", ..] => {}
        [kind, key, ..]
            if (kind.starts_with("ssh-") || kind.starts_with("ecdsa-"))
                && key.starts_with("AAAA")
                && !text.trim_end().contains('\n') =>
        {
            words.truncate(2);
        }
        _ => return None,
    }
    Some(words)
}

/// Judges two values that no rule has found to be the same.
pub(super) fn likeness(spot: &Spot, config: &Value, live: &Value) -> Likeness {
    if live.is_null() {
        return Likeness::Absent;
    }
    let (Some(wanted), Some(found)) = (scalar_text(config), scalar_text(live)) else {
        return Likeness::Unrelated;
    };
    let is_quantity = |text: &str| text.parse::<f64>().is_ok() || text.parse::<bool>().is_ok();
    if is_quantity(&wanted) && is_quantity(&found) {
        return Likeness::Contradicting;
    }
    let (plain_wanted, plain_found) = (plainest(&wanted), plainest(&found));
    if plain_wanted == plain_found {
        return Likeness::Respelt;
    }
    let choices = spot.place.choices();
    if choices.contains(config) && choices.contains(live) {
        return Likeness::Contradicting;
    }
    let is_named_otherwise = Arn::parse(&wanted).is_some() != Arn::parse(&found).is_some();
    let extends = |long: &str, short: &str| !short.is_empty() && long.contains(short);
    let is_extended = extends(&plain_found, &plain_wanted) || extends(&plain_wanted, &plain_found);
    if !spot.is_free_text() && (is_named_otherwise || is_extended) {
        return Likeness::Plausible;
    }
    Likeness::Unrelated
}

/// Returns the text without what services are known to fold or to strip.
fn plainest(text: &str) -> String {
    let text = text.trim().trim_end_matches(['.', '/']).to_lowercase();
    text.replace('_', "-").split_whitespace().collect()
}
