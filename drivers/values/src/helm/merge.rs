//! The deep merge.

use crate::data::{Data, Value};

/// Two maps merge key by key; otherwise the upper value wins. Whatever is lazy stays so.
pub(crate) fn merge(lower: &Value, upper: &Value) -> Value {
    match (&lower.data, &upper.data) {
        (Data::Map(_), Data::Map(_)) => merge_maps(lower, upper),
        (Data::Lazy(_) | Data::Unknown | Data::Map(_), Data::Lazy(_) | Data::Map(_)) => {
            let (lower, upper) = (lower.clone(), upper.clone());
            Value::lazy(move || {
                let upper = upper.force()?;
                if upper.is_unknown() {
                    return Value::unknown_among(upper.marks, [lower.clone()]);
                }
                if upper.as_map().is_none() {
                    return Ok(upper);
                }
                let lower = lower.force()?;
                if lower.is_unknown() {
                    return Value::unknown_among(lower.marks, [upper]);
                }
                Ok(merge(&lower, &upper))
            })
        }
        _ => upper.clone(),
    }
}

fn merge_maps(lower: &Value, upper: &Value) -> Value {
    let entries = |map: &Value| map.entries().into_iter().flatten().collect::<Vec<_>>();
    let mut below = entries(lower).into_iter().peekable();
    let mut merged = Vec::new();
    for (key, value) in entries(upper) {
        merged.extend(std::iter::from_fn(|| below.next_if(|(held, _)| *held < key)));
        let value =
            below.next_if(|(held, _)| *held == key).map_or_else(|| value.clone(), |(_, old)| merge(&old, &value));
        merged.push((key, value));
    }
    merged.extend(below);
    Value::shaped_map(merged, lower.shape().and(&upper.shape()))
}
