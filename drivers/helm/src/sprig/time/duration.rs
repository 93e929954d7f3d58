//! Go's durations, which are nanoseconds in 64 bits, and their text such as `1h30m`.

pub(super) const SECOND: i64 = 1_000_000_000;
pub(super) const MINUTE: i64 = 60 * SECOND;
pub(super) const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

pub(super) fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let is_numeral = |character: char| character.is_ascii_digit() || character == '.';
    let mut total: i128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|character| !is_numeral(character))?);
        let unit;
        (unit, rest) = after.split_at(after.find(is_numeral).unwrap_or(after.len()));
        total += nanoseconds_in(number, unit)?;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

fn nanoseconds_in(number: &str, unit: &str) -> Option<i128> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let whole: u64 = format!("0{whole}").parse().ok()?;
    let fraction = &fraction[..fraction.len().min(18)];
    let digits: u64 = format!("0{fraction}").parse().ok()?;
    let part = digits as f64 * (unit as f64 / 10f64.powi(fraction.len() as i32));
    Some(i128::from(whole) * i128::from(unit) + i128::from(part as i64))
}

pub(super) fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let length = nanoseconds.unsigned_abs();
    let (minutes, below_minute) = (length / MINUTE as u64, length % MINUTE as u64);
    let larger_units = match minutes {
        0 => String::new(),
        1..60 => format!("{minutes}m"),
        _ => format!("{}h{}m", minutes / 60, minutes % 60),
    };
    let (places, unit) = match length {
        1..1000 => (0, "ns"),
        1000..1_000_000 => (3, "\u{b5}s"),
        1_000_000..1_000_000_000 => (6, "ms"),
        _ => (9, "s"),
    };
    let scale = 10u64.pow(places as u32);
    let fraction = format!(".{:0places$}", below_minute % scale);
    let fraction = fraction.trim_end_matches(['0', '.']);
    format!(
        "{sign}{larger_units}{}{fraction}{unit}",
        below_minute / scale
    )
}

pub(super) fn round_to_seconds(nanoseconds: i64) -> i64 {
    match nanoseconds.checked_add(nanoseconds.signum() * SECOND / 2) {
        Some(shifted) => shifted / SECOND * SECOND,
        None => nanoseconds,
    }
}

/// A unit counts only once it is exceeded, so an hour is `60m`. The sign is dropped.
pub(super) fn in_largest_unit(nanoseconds: i64) -> String {
    const UNITS: [(i64, &str); 6] = [
        (365 * DAY, "y"),
        (30 * DAY, "mo"),
        (DAY, "d"),
        (HOUR, "h"),
        (MINUTE, "m"),
        (SECOND, "s"),
    ];
    let length = nanoseconds.saturating_abs();
    match UNITS.iter().find(|(unit, _)| length > *unit) {
        Some((unit, name)) => format!("{}{name}", length / unit),
        None => "0s".to_owned(),
    }
}
