//! The verbs of `printf` for floats.

use super::Style;

/// No float has a digit other than zero beyond this many places.
const MOST_PLACES: usize = 1100;
const FRACTION_BITS: u32 = 52;
const DEFAULT_PRECISION: usize = 6;

/// Returns the text with any zeros that pad it, or `None` if the verb is not for floats.
pub(super) fn format(number: f64, style: Style) -> Option<String> {
    if !"vbeEfFgGxX".contains(style.verb) {
        return None;
    }
    if number.is_nan() {
        return Some(format!("{}NaN", style.sign(false)));
    }
    let sign = style.sign(number.is_sign_negative());
    if number.is_infinite() {
        return Some(format!("{}Inf", if sign.is_empty() { "+" } else { sign }));
    }
    let (magnitude, places) = (number.abs(), style.precision.unwrap_or(DEFAULT_PRECISION));
    let (mut digits, exponent) = match style.verb {
        'b' => {
            let (mantissa, exponent) = binary_parts(magnitude);
            (mantissa.to_string(), format!("p{exponent:+}"))
        }
        'e' | 'E' => {
            let (digits, exponent) = scientific(magnitude, Some(places));
            (digits, format!("e{exponent:+03}"))
        }
        'f' | 'F' => (fixed(magnitude, places), String::new()),
        'x' | 'X' => hexadecimal(magnitude, style.precision),
        _ => general(magnitude, style.precision),
    };
    if style.is_alternate && style.verb != 'b' {
        keep_point_and_zeros(&mut digits, style);
    }
    let mut text = digits + &exponent;
    if style.verb.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    let width = style.width.filter(|_| style.pads_with_zeros).unwrap_or(0);
    let zeros = "0".repeat(width.saturating_sub(sign.len() + text.len()));
    Some(format!("{sign}{zeros}{text}"))
}

fn fixed(number: f64, places: usize) -> String {
    let computed = places.min(MOST_PLACES);
    format!("{number:.computed$}") + &"0".repeat(places - computed)
}

/// Without a number of places, this gives the shortest digits that read back as the same float.
fn scientific(number: f64, places: Option<usize>) -> (String, i32) {
    let text = match places {
        Some(places) => format!("{number:.*e}", places.min(MOST_PLACES)),
        None => format!("{number:e}"),
    };
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    let zeros = "0".repeat(places.unwrap_or(0).saturating_sub(MOST_PLACES));
    (digits.to_owned() + &zeros, exponent.parse().unwrap_or(0))
}

/// Uses an exponent only for a number that is very small, or has more whole digits than are shown.
fn general(number: f64, precision: Option<usize>) -> (String, String) {
    let significant = precision.map(|precision| precision.clamp(1, MOST_PLACES));
    let (digits, exponent) = scientific(number, significant.map(|count| count - 1));
    let most_whole_digits = significant.unwrap_or(DEFAULT_PRECISION) as i32;
    let without_zeros = |digits: String| {
        if digits.contains('.') {
            digits
                .trim_end_matches('0')
                .trim_end_matches('.')
                .to_owned()
        } else {
            digits
        }
    };
    if !(-4..most_whole_digits).contains(&exponent) {
        return (without_zeros(digits), format!("e{exponent:+03}"));
    }
    let digits = match significant {
        Some(count) => fixed(number, (count as i32 - 1 - exponent) as usize),
        None => number.to_string(),
    };
    (without_zeros(digits), String::new())
}

/// Returns the integer and the power of two whose product is the number.
fn binary_parts(number: f64) -> (u64, i32) {
    let fraction = number.to_bits() & ((1 << FRACTION_BITS) - 1);
    match (number.to_bits() >> FRACTION_BITS) as i32 {
        0 => (fraction, -1074),
        biased => (fraction | 1 << FRACTION_BITS, biased - 1075),
    }
}

fn hexadecimal(number: f64, precision: Option<usize>) -> (String, String) {
    const PLACES: usize = FRACTION_BITS as usize / 4;
    let (mut mantissa, mut exponent) = binary_parts(number);
    if let Some(places @ ..PLACES) = precision.filter(|_| mantissa != 0) {
        let dropped_bits = (mantissa.ilog2() as usize).saturating_sub(4 * places);
        let unit = (1u64 << dropped_bits) as f64;
        mantissa = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
    }
    match mantissa.checked_ilog2() {
        Some(highest_bit) => {
            mantissa = mantissa << (63 - highest_bit) >> (63 - FRACTION_BITS);
            exponent += highest_bit as i32;
        }
        None => exponent = 0,
    }
    let digits = format!("{mantissa:014x}");
    let mut fraction = digits[1..].trim_end_matches('0').to_owned();
    fraction += &"0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() { "" } else { "." };
    let digits = format!("0x{}{point}{fraction}", &digits[..1]);
    (digits, format!("p{exponent:+03}"))
}

/// This is what the flag `#` does.
fn keep_point_and_zeros(digits: &mut String, style: Style) {
    let wanted = match style.verb {
        'v' | 'g' | 'G' | 'x' => style.precision.unwrap_or(DEFAULT_PRECISION),
        _ => 0,
    };
    let significant = digits.replace('.', "").trim_start_matches('0').len();
    if !digits.contains('.') {
        digits.push('.');
    }
    *digits += &"0".repeat(wanted.saturating_sub(significant.max(1)));
}
