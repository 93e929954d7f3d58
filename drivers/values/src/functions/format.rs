//! `format` and `formatlist`.

use serde_json::Number;
use unicode_segmentation::UnicodeSegmentation;

use super::{call_whole, shapes};
use crate::data::json::{self, Form};
use crate::data::{Data, Failure, Outcome, Value, budget, fail, number};

pub(super) fn format(arguments: &[Value]) -> Outcome<Value> {
    let (pattern, arguments) = (arguments[0].to_text()?, &arguments[1..]);
    let (mut out, mut rest) = (String::new(), &*pattern);
    let (mut next, mut used) = (0, 0);
    while let Some((before, after)) = rest.split_once('%') {
        out.push_str(before);
        rest = after;
        if eat(&mut rest, '%') {
            out.push('%');
            continue;
        }
        let verb = Verb::parse(&mut rest)
            .ok_or_else(|| Failure::new("a `%` starts no verb").help("write `%%` for a `%`"))?;
        let position = verb.position.unwrap_or(next);
        let argument = arguments
            .get(position)
            .ok_or_else(|| Failure::new("there are more verbs than arguments"))?;
        next = position + 1;
        used = used.max(next);
        budget::check_text(
            out.len()
                .saturating_add(verb.width)
                .saturating_add(verb.precision.unwrap_or(0)),
        )?;
        out.push_str(&verb.apply(argument)?);
    }
    if used < arguments.len() {
        return fail("there are more arguments than verbs");
    }
    Ok((out + rest).into())
}

pub(super) fn formatlist(arguments: &[Value]) -> Outcome<Value> {
    arguments[0].to_text()?;
    let mut lengths = arguments[1..]
        .iter()
        .filter_map(Value::as_list)
        .map(|list| list.items.len());
    let count = lengths.next().unwrap_or(1);
    if lengths.any(|length| length != count) {
        return fail("the lists must all be of one length");
    }
    budget::spend(count)?;
    let row = |position: usize| {
        let pick = |argument: &Value| match argument.as_list() {
            Some(list) => list.items[position].clone().marked(&argument.marks),
            None => argument.clone(),
        };
        let picked: Vec<_> = [arguments[0].clone()]
            .into_iter()
            .chain(arguments[1..].iter().map(pick))
            .collect();
        call_whole(&format, &picked)
    };
    Ok(Value::shaped_list(
        (0..count).map(row).collect::<Outcome<_>>()?,
        shapes(arguments),
    ))
}

fn eat(rest: &mut &str, expected: char) -> bool {
    rest.strip_prefix(expected)
        .map(|after| *rest = after)
        .is_some()
}

fn take<'a>(rest: &mut &'a str, wanted: fn(char) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    taken
}

fn count(rest: &mut &str) -> usize {
    match take(rest, |c| c.is_ascii_digit()) {
        "" => 0,
        digits => digits.parse().unwrap_or(usize::MAX),
    }
}

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: char,
}

impl<'a> Verb<'a> {
    fn parse(rest: &mut &'a str) -> Option<Self> {
        let (flags, width) = (take(rest, |c| "0#-+ ".contains(c)), count(rest));
        let precision = eat(rest, '.').then(|| count(rest));
        let position = if eat(rest, '[') {
            let index = count(rest).checked_sub(1)?;
            if !eat(rest, ']') {
                return None;
            }
            Some(index)
        } else {
            None
        };
        let letter = rest
            .chars()
            .next()
            .filter(|letter| "vtbdoxXeEfgGsq".contains(*letter))?;
        *rest = &rest[1..];
        Some(Self {
            flags,
            width,
            precision,
            position,
            letter,
        })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, argument: &Value) -> Outcome<String> {
        let text = match (self.letter, &argument.data) {
            ('v', Data::Text(text)) if !self.has('#') => text.to_string(),
            ('v', Data::Number(held)) if !self.has('#') => general(number::to_float(held), None),
            ('v', _) => json::write(argument, Form::Terraform),
            ('t', _) => return Ok(argument.to_bool()?.to_string()),
            ('s', _) => self.cut(&argument.to_text()?),
            ('q', _) => json::write(&self.cut(&argument.to_text()?).into(), Form::Terraform),
            ('b' | 'd' | 'o' | 'x' | 'X', _) => return self.integer(argument),
            _ => return self.float(&argument.to_number()?),
        };
        Ok(self.pad("", &text, self.has('0')))
    }

    fn cut(&self, text: &str) -> String {
        text.graphemes(true)
            .take(
                self.precision
                    .filter(|most| *most > 0)
                    .unwrap_or(usize::MAX),
            )
            .collect()
    }

    fn integer(&self, argument: &Value) -> Outcome<String> {
        let given = argument.to_number()?;
        let Ok(whole) = number::to_text(&given).parse::<i128>() else {
            return fail(format!("{} is not a whole number", argument.quoted()));
        };
        let size = whole.unsigned_abs();
        let (base, digits) = match self.letter {
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let digits = "0".repeat(self.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
        let lead = format!(
            "{}{}",
            self.sign(whole < 0),
            if self.has('#') { base } else { "" }
        );
        Ok(self.pad(
            &lead,
            &digits,
            self.has('0') && !self.has('-') && self.precision.is_none(),
        ))
    }

    fn float(&self, given: &Number) -> Outcome<String> {
        const MOST_DIGITS: usize = 1000;
        let (float, precision) = (number::to_float(given), self.precision.unwrap_or(6));
        let digits = match self.letter {
            _ if precision > MOST_DIGITS => {
                return fail(format!("the precision is above the limit of {MOST_DIGITS}"));
            }
            'f' => fixed(given, precision),
            'e' | 'E' => with_signed_exponent(&format!("{:.precision$e}", float.abs())),
            _ => general(float.abs(), self.precision),
        };
        let digits = if self.letter.is_uppercase() {
            digits.replace('e', "E")
        } else {
            digits
        };
        Ok(self.pad(
            self.sign(float < 0.0),
            &digits,
            self.has('0') && !self.has('-'),
        ))
    }

    fn sign(&self, negative: bool) -> &'static str {
        let signs = [("-", negative), ("+", self.has('+')), (" ", self.has(' '))];
        signs
            .into_iter()
            .find(|(_, applies)| *applies)
            .map_or("", |(sign, _)| sign)
    }

    fn pad(&self, lead: &str, text: &str, zeros: bool) -> String {
        let missing = self
            .width
            .saturating_sub(lead.len() + text.graphemes(true).take(self.width).count());
        let fill = if zeros { "0" } else { " " }.repeat(missing);
        match (self.has('-'), zeros) {
            (true, _) => [lead, text, &fill],
            (false, true) => [lead, &fill, text],
            (false, false) => [&fill, lead, text],
        }
        .concat()
    }
}

/// Writes the magnitude of a number to this many places. It rounds the decimal digits, not the
/// nearest 64-bit float.
fn fixed(given: &Number, places: usize) -> String {
    let size = number::to_float(given).abs();
    let size =
        match number::decimal(given).map(|(digits, own)| (digits.unsigned_abs(), own as usize)) {
            Some((_, own)) if own <= places => {
                let point = if own == 0 && places > 0 { "." } else { "" };
                return [
                    number::to_text(given).trim_start_matches('-'),
                    point,
                    &"0".repeat(places - own),
                ]
                .concat();
            }
            Some((digits, own)) if own == places + 1 && digits % 10 == 5 => {
                off_the_tie(size, digits, own)
            }
            _ => size,
        };
    format!("{size:.places$}")
}

/// Terraform holds 512 bits of a number, so a decimal tie goes the way that those bits were
/// rounded.
fn off_the_tie(size: f64, digits: u128, places: usize) -> f64 {
    const BITS: i32 = 512;
    let Some(unit) = 10u128.checked_pow(places as u32) else {
        return size;
    };
    let bits_after_point = BITS - 1 - libm::ilogb(size);
    match (0..bits_after_point).fold(digits % unit, |rest, _| rest * 2 % unit) {
        0 => size,
        rest if rest * 2 > unit => size.next_up(),
        _ => size.next_down(),
    }
}

/// Turns Rust's `1.5e3` into Go's `1.5e+03`.
fn with_signed_exponent(scientific: &str) -> String {
    let (digits, exponent) = split_exponent(scientific);
    format!("{digits}e{exponent:+03}")
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    scientific
        .split_once('e')
        .map_or((scientific, 0), |(digits, exponent)| {
            (digits, exponent.parse().unwrap_or(0))
        })
}

/// Formats a number as Go's `%g` does.
fn general(float: f64, precision: Option<usize>) -> String {
    const SHORTEST_THRESHOLD: i32 = 6;
    let rounded = match precision {
        Some(digits) => format!("{float:.*e}", digits.saturating_sub(1))
            .parse()
            .unwrap_or(float),
        None => float,
    };
    let scientific = format!("{rounded:e}");
    let threshold = precision.map_or(SHORTEST_THRESHOLD, |digits| digits.max(1) as i32);
    if (-4..threshold).contains(&split_exponent(&scientific).1) {
        rounded.to_string()
    } else {
        with_signed_exponent(&scientific)
    }
}
