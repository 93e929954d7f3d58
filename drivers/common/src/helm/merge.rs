//! The deep merge.

use crate::data::{Data, Marks, Value};
use crate::sops;

/// Two maps merge key by key; otherwise the upper value wins. Whatever is lazy stays so.
pub fn merge(lower: &Value, upper: &Value) -> Value {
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

/// A map whose shape is encrypted may have more keys than it shows, which would take part in the
/// merge.
fn merge_maps(lower: &Value, upper: &Value) -> Value {
    let entries = |map: &Value| map.entries().into_iter().flatten().collect::<Vec<_>>();
    let (hidden_below, hidden_above) = (
        sops::encrypted_among(&lower.shape()),
        sops::encrypted_among(&upper.shape()),
    );
    let mut below = entries(lower).into_iter().peekable();
    let mut merged = Vec::new();
    for (key, value) in entries(upper) {
        while let Some((held, old)) = below.next_if(|(held, _)| *held < key) {
            merged.push((held, old.marked(&hidden_above)));
        }
        let old = below.next_if(|(held, _)| *held == key).map(|(_, old)| old);
        let mut value = match &old {
            Some(old) => merge(old, &value),
            None => value,
        };
        if hidden_below.is_encrypted() && old.is_none_or(|old| old.marks.is_encrypted()) {
            value = with_hidden_keys(&value, &hidden_below);
        }
        merged.push((key, value));
    }
    merged.extend(below.map(|(held, old)| (held, old.marked(&hidden_above))));
    Value::shaped_map(merged, lower.shape().and(&upper.shape()))
}

/// Returns the value as it is when merged over something encrypted, which may add keys to each of
/// its maps.
fn with_hidden_keys(value: &Value, hidden: &Marks) -> Value {
    match &value.data {
        Data::Map(map) => {
            let entries = map
                .entries
                .iter()
                .map(|(key, item)| (key.clone(), with_hidden_keys(item, hidden)));
            Value::shaped_map(entries.collect(), map.shape.clone().and(hidden)).marked(&value.marks)
        }
        Data::Lazy(_) => {
            let (value, hidden) = (value.clone(), hidden.clone());
            Value::lazy(move || Ok(with_hidden_keys(&value.force()?, &hidden)))
        }
        _ => value.clone(),
    }
}
