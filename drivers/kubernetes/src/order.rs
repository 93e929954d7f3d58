//! Finds lists in a new order, which matching their elements by key hides. That of `initContainers`
//! or `env` matters.

use caisson_sdk::{Change, Path};
use serde_json::Value;

use crate::view::list_key;

/// Returns one change for each list whose order matters, from the old order of its keys to the new.
pub(crate) fn changes(path: &Path, old: &Value, new: &Value) -> Vec<Change> {
    match (old, new) {
        (Value::Object(fields), _) => fields
            .iter()
            .flat_map(|(key, old)| changes(&path.key(key), old, &new[key]))
            .collect(),
        (Value::Array(old), Value::Array(new)) => match list_key(old, new) {
            Some(key) => in_keyed_list(path, key, old, new),
            None => {
                let pairs = old.iter().zip(new).enumerate();
                pairs
                    .flat_map(|(index, (old, new))| changes(&path.index(index), old, new))
                    .collect()
            }
        },
        _ => Vec::new(),
    }
}

fn in_keyed_list(path: &Path, key: &str, old: &[Value], new: &[Value]) -> Vec<Change> {
    let twin = |element: &Value| new.iter().position(|other| other[key] == element[key]);
    let (kept, mut positions): (Vec<_>, Vec<_>) = old
        .iter()
        .filter_map(|element| Some((element, twin(element)?)))
        .unzip();
    let mut found = Vec::new();
    for (element, &position) in kept.iter().zip(&positions) {
        let name = element[key]
            .as_str()
            .map_or_else(|| element[key].to_string(), str::to_owned);
        found.extend(changes(&path.keyed(key, &name), element, &new[position]));
    }
    if !positions.is_sorted() {
        positions.sort_unstable();
        let before = kept.iter().map(|element| element[key].clone()).collect();
        let after = positions
            .iter()
            .map(|&position| new[position][key].clone())
            .collect();
        found.push(Change::new(path.clone(), &before, &after));
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_elements_that_change_places_count() {
        let pod = |names: &[&str]| {
            let env: Value = names.iter().map(|name| json!({ "name": name })).collect();
            json!({"containers": [{"name": "app", "env": env}]})
        };
        let from_abc = |names| changes(&Path::root(), &pod(&["a", "b", "c"]), &pod(names));
        assert_eq!(from_abc(&["new", "a", "c"]), []);
        let env = Path::from("containers").keyed("name", "app").key("env");
        assert_eq!(
            from_abc(&["c", "new", "a"]),
            [Change::new(env, &json!(["a", "c"]), &json!(["c", "a"]))]
        );
    }
}
