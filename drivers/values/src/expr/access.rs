//! Reading from lists and maps, and keying a new map.

use crate::data::{Data, Failure, Map, Marks, Outcome, Value};

/// The container and the key must both be forced. The result may be lazy.
pub(crate) fn index(base: &Value, key: &Value) -> Outcome<Value> {
    let marks = base.marks.clone().and(&key.marks);
    let found = match &base.data {
        Data::Unknown => return Ok(Value::unknown(marks.and(&Marks::MAY_FAIL))),
        Data::List(_) | Data::Map(_) if key.is_unknown() => {
            return Value::unknown_among(marks.and(&Marks::MAY_FAIL), [base.clone()]);
        }
        Data::Map(map) => map
            .get(&key.to_text()?)
            .cloned()
            .ok_or_else(|| no_such_key(map, base, key)),
        Data::List(list) if list.is_set => {
            Err(Failure::new("a set has no positions").help("convert it with `tolist` or `sort`"))
        }
        Data::List(list) => {
            let position = key
                .to_integer()
                .map_err(|failure| failure.within("cannot index a list"))?;
            let item = usize::try_from(position)
                .ok()
                .and_then(|position| list.items.get(position));
            let item = item.map(|item| item.clone().marked(&list.shape));
            item.ok_or_else(|| Failure::new(format!("the list has no element {}", key.quoted())))
        }
        Data::Null => Err(
            Failure::new(format!("cannot read {} from null", key.quoted()))
                .help("if it may be absent, give a fallback with `try`, or test it with `== null`"),
        ),
        _ => Err(Failure::new(format!(
            "cannot read {} from {}",
            key.quoted(),
            base.kind()
        ))),
    };
    Ok(found
        .map_err(|failure| failure.marked(&base.shape()))?
        .marked(&marks))
}

fn no_such_key(map: &Map, base: &Value, key: &Value) -> Failure {
    let failure = Failure::new(format!("there is no field {}", key.quoted()));
    match key.as_str() {
        Some(written) if !key.marks.is_secret() && !base.shape().is_secret() => {
            failure.suggest(written, map.keys())
        }
        _ => failure,
    }
}

/// Makes a map from computed keys, which are forced.
pub(crate) fn keyed_by(pairs: Vec<(Value, Value)>, mut shape: Marks) -> Outcome<Value> {
    for (key, _) in &pairs {
        shape.join(&key.marks);
        if key.marks.is_secret() {
            shape.join(&Marks::SECRET_KEYS);
        }
    }
    if pairs.iter().any(|(key, _)| key.is_unknown()) {
        return Value::unknown_among(shape, pairs.into_iter().map(|(_, value)| value));
    }
    let entries = pairs.into_iter().map(|(key, value)| {
        Ok((
            key.to_text()
                .map_err(|failure| failure.within("as a key"))?,
            value.marked(&key.marks),
        ))
    });
    Ok(Value::shaped_map(entries.collect::<Outcome<_>>()?, shape))
}
