//! Picks out of a create's reply what no read shows again, such as a generated key.
//!
//! All of that is secret, and so is its text wherever else it turns up. So nothing plain may slip
//! in.

use serde_json::{Map, Value};

/// Returns the parts of the reply that the live object does not have, or null if there are none.
pub(super) fn beside(reply: &Value, live: &Value) -> Value {
    match (reply, live) {
        (Value::Object(fields), Value::Object(_)) => {
            let only_here = fields
                .iter()
                .map(|(name, value)| (name.clone(), beside(value, &live[name])));
            let only_here: Map<_, _> = only_here.filter(|(_, value)| !value.is_null()).collect();
            if only_here.is_empty() {
                Value::Null
            } else {
                only_here.into()
            }
        }
        // A list may come back in another order. Those of its elements that are kept stay in their
        // positions.
        (Value::Array(elements), Value::Array(live_elements)) => {
            let only_here = |(index, element): (usize, &Value)| {
                let is_read_again = live_elements
                    .iter()
                    .any(|live| beside(element, live).is_null());
                if is_read_again {
                    Value::Null
                } else {
                    beside(element, &live[index])
                }
            };
            let only_here: Vec<_> = elements.iter().enumerate().map(only_here).collect();
            if only_here.iter().all(Value::is_null) {
                Value::Null
            } else {
                only_here.into()
            }
        }
        _ if reply == live => Value::Null,
        _ => reply.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_a_read_lacks_is_kept() {
        let reply = json!({
            "tags": ["a", "b"],
            "spec": {"name": "n", "key": "k"},
            "keys": [{"id": 1}, {"id": 2, "s": "x"}],
        });
        let live = json!({
            "tags": ["b", "a"],
            "spec": {"name": "n", "key": "*"},
            "keys": [{"id": 1}, {"id": 2}],
        });
        assert_eq!(
            beside(&reply, &live),
            json!({"spec": {"key": "k"}, "keys": [null, {"s": "x"}]})
        );
        assert_eq!(beside(&live, &live), Value::Null);
    }
}
