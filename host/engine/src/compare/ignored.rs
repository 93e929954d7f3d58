//! Lays the live values of ignored fields over a config.
//!
//! Every path means a place in the config and in the live value as they were given, so the order of
//! the paths does not matter, and no element moves to another position because a neighbour is
//! ignored.

use std::collections::{BTreeMap, BTreeSet};

use caisson_model::{FieldPath, Map, Segment, Value};

/// What is left of each path, by its next segment.
type Branches<'p> = BTreeMap<&'p Segment, Vec<&'p [Segment]>>;

/// The config with the live value, or its absence, at each of the paths.
pub(crate) fn keeping_live(config: &Value, live: &Value, paths: &[FieldPath]) -> Value {
    let paths: Vec<_> = paths.iter().map(|path| path.0.as_slice()).collect();
    keep(Some(config.clone()), Some(live), &paths).unwrap_or_default()
}

/// Nothing stands for a field that is absent.
fn keep(config: Option<Value>, live: Option<&Value>, paths: &[&[Segment]]) -> Option<Value> {
    let mut branches = Branches::new();
    for path in paths {
        let Some((first, rest)) = path.split_first() else {
            let mut live = live?.clone();
            if let Some(config) = config {
                super::secret_marks::copy_secret_marks(&config, &mut live);
            }
            return Some(live);
        };
        branches.entry(first).or_default().push(rest);
    }
    match (config, live) {
        (Some(Value::Map(map)), _) => Some(Value::Map(keep_in_map(map, live, &branches))),
        (Some(Value::List(items)), _) => Some(Value::List(keep_in_list(items, live, &branches))),
        (None, Some(Value::Map(_))) => {
            let map = keep_in_map(Map::new(), live, &branches);
            if map.is_empty() {
                None
            } else {
                Some(Value::Map(map))
            }
        }
        (None, Some(Value::List(_))) => {
            let items = keep_in_list(Vec::new(), live, &branches);
            if items.is_empty() {
                None
            } else {
                Some(Value::List(items))
            }
        }
        (config, _) => config,
    }
}

fn keep_in_map(mut map: Map, live: Option<&Value>, branches: &Branches<'_>) -> Map {
    for (segment, paths) in branches {
        let Segment::Key(key) = segment else { continue };
        if let Some(kept) = keep(
            map.remove(key),
            live.and_then(|live| live.child(segment)),
            paths,
        ) {
            map.insert(key.as_str(), kept);
        }
        if live
            .and_then(Value::as_map)
            .is_some_and(|live| live.is_secret_key(key))
        {
            map.mark_keys_secret();
        }
    }
    map
}

/// The ignored elements that only one of the two lists has, by their positions in that list.
#[derive(Default)]
struct Unpaired {
    indexed_in_config: BTreeSet<usize>,
    keyed_in_config: BTreeSet<usize>,
    indexed_in_live: BTreeSet<usize>,
    keyed_in_live: BTreeSet<usize>,
}

fn keep_in_list(
    mut items: Vec<Value>,
    live: Option<&Value>,
    branches: &Branches<'_>,
) -> Vec<Value> {
    let live_items = match live {
        Some(Value::List(items)) => items.as_slice(),
        _ => &[],
    };
    let positions: Vec<_> = branches
        .keys()
        .map(|segment| Value::position(&items, segment))
        .collect();
    let mut unpaired = Unpaired::default();
    for ((segment, paths), position) in branches.iter().zip(positions) {
        let live_position = Value::position(live_items, segment);
        let is_whole_element = paths.iter().any(|path| path.is_empty());
        let is_keyed = matches!(segment, Segment::Keyed(..));
        match (position, live_position) {
            (Some(at), None) if is_whole_element && is_keyed => {
                unpaired.keyed_in_config.insert(at);
            }
            (Some(at), None) if is_whole_element => {
                unpaired.indexed_in_config.insert(at);
            }
            (Some(at), _) => {
                let item = std::mem::take(&mut items[at]);
                items[at] = keep(Some(item), live_position.map(|at| &live_items[at]), paths)
                    .unwrap_or_default();
            }
            (None, Some(at)) if is_whole_element && is_keyed => {
                unpaired.keyed_in_live.insert(at);
            }
            (None, Some(at)) if is_whole_element => {
                unpaired.indexed_in_live.insert(at);
            }
            (None, _) => {}
        }
    }
    unpaired.settle(items, live_items)
}

impl Unpaired {
    /// A list has no holes. So an ignored position is left out only at the end, and a live element
    /// past the end of the config brings along those before it.
    fn settle(&self, mut items: Vec<Value>, live_items: &[Value]) -> Vec<Value> {
        while let Some(last) = items.len().checked_sub(1)
            && (self.indexed_in_config.contains(&last) || self.keyed_in_config.contains(&last))
        {
            items.pop();
        }
        for at in self.keyed_in_config.iter().rev() {
            if *at < items.len() {
                items.remove(*at);
            }
        }
        for at in &self.keyed_in_live {
            items.insert(items.len().min(*at), live_items[*at].clone());
        }
        if let Some(last) = self.indexed_in_live.last() {
            let missing = (items.len()..=*last).filter(|at| !self.keyed_in_live.contains(at));
            items.extend(missing.map(|at| live_items[at].clone()));
        }
        items
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    /// Checks the paths in their order and in reverse, and that a second apply would change
    /// nothing.
    #[track_caller]
    fn check(config: Json, live: Json, paths: &[&str], expected: Json) {
        let [config, live, expected] =
            [config, live, expected].map(|list| Value::from(json!({ "l": list })));
        let mut paths: Vec<FieldPath> = paths.iter().map(|path| path.parse().unwrap()).collect();
        assert_eq!(keeping_live(&config, &live, &paths), expected);
        paths.reverse();
        assert_eq!(keeping_live(&config, &live, &paths), expected);
        assert_eq!(keeping_live(&config, &expected, &paths), expected);
    }

    #[test]
    fn positions_do_not_shift_when_the_live_list_is_shorter() {
        check(
            json!(["a", "b", "c"]),
            json!(["a"]),
            &["l[1]", "l[2]"],
            json!(["a"]),
        );
        check(
            json!(["a", "b", "c"]),
            json!(["x"]),
            &["l[0]", "l[2]"],
            json!(["x", "b"]),
        );
        check(
            json!(["a", "b", "c"]),
            json!(["a"]),
            &["l[1]"],
            json!(["a", "b", "c"]),
        );
        check(
            json!([[1, 2, 3], [4, 5]]),
            json!([[1]]),
            &["l[0][1]", "l[0][2]", "l[1]"],
            json!([[1]]),
        );
    }

    #[test]
    fn positions_do_not_shift_when_the_live_list_is_longer() {
        check(
            json!(["a"]),
            json!(["z", "x", "y"]),
            &["l[1]", "l[2]"],
            json!(["a", "x", "y"]),
        );
        check(
            json!(["a"]),
            json!(["a", "x", "y", "z"]),
            &["l[2]"],
            json!(["a", "x", "y"]),
        );
        check(
            json!({}),
            json!({ "m": ["x", "y"] }),
            &["l.m[0]"],
            json!({ "m": ["x"] }),
        );
    }

    #[test]
    fn keyed_elements_are_found_wherever_they_are() {
        let [a, b, c] = ["a", "b", "c"].map(|name| json!({ "name": name, "v": 1 }));
        let changed = json!({ "name": "a", "v": 2 });
        check(
            json!([a, b]),
            json!([b, changed]),
            &[r#"l[name="a"].v"#],
            json!([changed, b]),
        );
        check(
            json!([a]),
            json!([b, a, c]),
            &[r#"l[name="b"]"#, r#"l[name="c"]"#],
            json!([b, a, c]),
        );
        check(
            json!([a, b, c]),
            json!([c]),
            &[r#"l[name="a"]"#, r#"l[name="b"]"#],
            json!([c]),
        );
    }

    #[test]
    fn the_live_value_of_a_secret_is_secret() {
        let mut config = Value::from(json!({ "l": ["a", "hunter2"] }));
        config.mark_secret_at(&"l[1]".parse::<FieldPath>().unwrap().0);
        let kept = keeping_live(
            &config,
            &json!({ "l": ["a", "other"] }).into(),
            &["l[1]".parse().unwrap()],
        );
        assert_eq!(kept.to_masked_json(), json!({ "l": ["a", "(secret)"] }));
    }
}
