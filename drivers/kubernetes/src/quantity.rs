//! Resource quantities, which the server respells: `0.5` as `500m`, `1024Mi` as `1Gi`.

use serde_json::Value;

pub(crate) fn are_equal(left: &Value, right: &Value) -> bool {
    billionths(left).is_some_and(|left| Some(left) == billionths(right))
}

pub(crate) fn billionths(quantity: &Value) -> Option<i128> {
    let text = match quantity {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ => return None,
    };
    let (number, suffix) = text.split_at(
        text.find(|c: char| c.is_ascii_alphabetic())
            .unwrap_or(text.len()),
    );
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: i128 = format!("{whole}{fraction}").parse().ok()?;
    let position = |suffixes: &[&str]| suffixes.iter().position(|&other| other == suffix);
    let binary = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]);
    let decimal = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]);
    let (twos, tens) = match (binary, decimal) {
        (Some(step), _) => (10 * (step + 1), 9),
        (_, Some(step)) => (0, 3 * step as i64),
        _ => (
            0,
            9 + i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?),
        ),
    };
    let (scaled, tens) = (digits.checked_mul(1 << twos)?, tens - fraction.len() as i64);
    let power = 10_i128.checked_pow(u32::try_from(tens.abs()).ok()?)?;
    if tens >= 0 {
        scaled.checked_mul(power)
    } else {
        (scaled % power == 0).then(|| scaled / power)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for pair in [
            json!([0.5, "500m"]),
            json!(["1024Mi", "1Gi"]),
            json!(["1.5Gi", "1536Mi"]),
            json!(["1e3", "1k"]),
        ] {
            assert!(are_equal(&pair[0], &pair[1]), "{pair}");
        }
        for pair in [
            json!(["1G", "1Gi"]),
            json!(["x", "x"]),
            json!(["", ""]),
            json!(["1e999", "1e998"]),
        ] {
            assert!(!are_equal(&pair[0], &pair[1]), "{pair}");
        }
    }
}
