//! Comparing two values.

use caisson_model::limits::NESTING_DEPTH;

use super::{Data, Marks, Outcome, Value, budget, nested, number};

/// Returns true, false or an unknown. It looks no further than the first difference.
pub fn equals(left: &Value, right: &Value) -> Outcome<Value> {
    let mut marks = Marks::default();
    let data = same(left, right, &mut marks, 0)?.map_or(Data::Unknown, Data::Bool);
    Ok(Value { data, marks })
}

fn same(left: &Value, right: &Value, marks: &mut Marks, depth: usize) -> Outcome<Option<bool>> {
    if depth > NESTING_DEPTH {
        return Err(budget::too_deep());
    }
    let (left, right) = (left.force()?, right.force()?);
    marks.join(&left.shape());
    marks.join(&right.shape());
    let pairs: Vec<_> = match (&left.data, &right.data) {
        (Data::Unknown, _) | (_, Data::Unknown) => {
            *marks = Value::unknown_among(marks.clone(), [left, right])?.marks;
            return Ok(None);
        }
        (Data::Null, Data::Null) => return Ok(Some(true)),
        (Data::Bool(a), Data::Bool(b)) => return Ok(Some(a == b)),
        (Data::Number(a), Data::Number(b)) => return Ok(Some(number::compare(a, b).is_eq())),
        (Data::Text(a), Data::Text(b)) => return Ok(Some(a == b)),
        (Data::List(a), Data::List(b))
            if a.is_set == b.is_set && a.items.len() == b.items.len() =>
        {
            a.items.iter().zip(&b.items).collect()
        }
        (Data::Map(a), Data::Map(b)) if a.keys().eq(b.keys()) => a
            .entries
            .iter()
            .zip(&b.entries)
            .map(|(a, b)| (&a.1, &b.1))
            .collect(),
        _ => return Ok(Some(false)),
    };
    budget::spend(pairs.len())?;
    let mut verdict = Some(true);
    for (a, b) in pairs {
        match nested(|| same(a, b, marks, depth + 1))? {
            Some(true) => {}
            Some(false) => return Ok(Some(false)),
            None => verdict = None,
        }
    }
    Ok(verdict)
}
