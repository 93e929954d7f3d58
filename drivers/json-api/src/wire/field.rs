//! Reads and writes the place that a [`FieldPath`](crate::recipe::FieldPath) names.

use caisson_sdk::Path;
use serde_json::{Map, Value};

#[derive(Clone, Copy, PartialEq)]
enum Step<'a> {
    Key(&'a str),
    EachElement,
}

fn steps(path: &str) -> Vec<Step<'_>> {
    let mut steps = Vec::new();
    if path.is_empty() {
        return steps;
    }
    for part in path.split('.') {
        let name = part.trim_end_matches("[]");
        let lists = (part.len() - name.len()) / 2;
        if !name.is_empty() || lists == 0 {
            steps.push(Step::Key(name));
        }
        steps.extend(std::iter::repeat_n(Step::EachElement, lists));
    }
    steps
}

/// Returns the first name in a path.
pub fn top(path: &str) -> &str {
    let first = path.split('.').next().unwrap_or_default();
    first.trim_end_matches("[]")
}

/// Returns the value at a path. Each `[]` gives a list, with null for an element that lacks the
/// field.
pub fn get(value: &Value, path: &str) -> Option<Value> {
    get_at(value, &steps(path))
}

fn get_at(value: &Value, steps: &[Step]) -> Option<Value> {
    match steps {
        [] => Some(value.clone()),
        [Step::Key(name), rest @ ..] => get_at(value.get(name)?, rest),
        [Step::EachElement, ..] if value.is_null() => Some(Value::Null),
        [Step::EachElement, rest @ ..] => {
            let elements = value.as_array()?.iter();
            let values = elements.map(|element| get_at(element, rest).unwrap_or_default());
            Some(values.collect())
        }
    }
}

/// Returns the one value at a path. A `[]` stands for the first element here.
pub fn find<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let mut found = value;
    for step in steps(path) {
        found = match step {
            Step::Key(name) => found.get(name)?,
            Step::EachElement => found.get(0)?,
        };
    }
    Some(found)
}

/// Puts a value at a path, and makes the maps on the way. At a `[]`, a list is spread over the
/// elements, and any other value but null counts as a list of one.
pub fn set(value: &mut Value, path: &str, new: Value) {
    set_at(value, &steps(path), new);
}

fn set_at(value: &mut Value, steps: &[Step], new: Value) {
    match steps {
        [] => *value = new,
        [Step::Key(name), rest @ ..] => {
            if !value.is_object() {
                *value = Map::new().into();
            }
            set_at(&mut value[name], rest, new);
        }
        [Step::EachElement, ..] if new.is_null() => *value = new,
        [Step::EachElement, rest @ ..] => {
            let news = match new {
                Value::Array(news) => news,
                one => vec![one],
            };
            let mut elements = match value.take() {
                Value::Array(elements) => elements,
                _ => Vec::new(),
            };
            elements.resize(news.len(), Value::Null);
            for (element, new) in elements.iter_mut().zip(news) {
                set_at(element, rest, new);
            }
            *value = elements.into();
        }
    }
}

/// Takes out the field at a path, wherever it is there.
pub fn remove(value: &mut Value, path: &str) {
    let mut steps = steps(path);
    while steps.last() == Some(&Step::EachElement) {
        steps.pop();
    }
    let Some(Step::Key(name)) = steps.pop() else {
        return;
    };
    visit_at(value, &steps, &mut |parent| {
        if let Some(fields) = parent.as_object_mut() {
            fields.remove(name);
        }
    });
}

/// Visits every value that is there at a path.
pub fn for_each_mut(value: &mut Value, path: &str, visit: &mut dyn FnMut(&mut Value)) {
    visit_at(value, &steps(path), visit);
}

fn visit_at(value: &mut Value, steps: &[Step], visit: &mut dyn FnMut(&mut Value)) {
    match steps {
        [] => visit(value),
        [Step::Key(name), rest @ ..] => {
            if let Some(inner) = value.get_mut(name) {
                visit_at(inner, rest, visit);
            }
        }
        [Step::EachElement, rest @ ..] => {
            for element in value.as_array_mut().into_iter().flatten() {
                visit_at(element, rest, visit);
            }
        }
    }
}

/// Returns the exact place of every value that is there at a path.
pub fn places(value: &Value, path: &str) -> Vec<Path> {
    let mut found = vec![(Path::root(), value)];
    for step in steps(path) {
        let mut deeper = Vec::new();
        for (place, value) in found {
            match step {
                Step::Key(name) => deeper.extend(value.get(name).map(|it| (place.key(name), it))),
                Step::EachElement => {
                    for (index, element) in value.as_array().into_iter().flatten().enumerate() {
                        deeper.push((place.index(index), element));
                    }
                }
            }
        }
        found = deeper;
    }
    found.into_iter().map(|(place, _)| place).collect()
}

/// Returns a scalar as text.
pub fn text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Returns the scalar at a path as text.
pub fn text_at(value: &Value, path: &str) -> Option<String> {
    text(find(value, path)?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn brackets_reach_into_each_element() {
        let value = json!({"teams": [{"name": "a"}, {}], "none": null, "word": "w"});
        assert_eq!(get(&value, "teams[].name"), Some(json!(["a", null])));
        assert_eq!(get(&value, "none[].name"), Some(Value::Null));
        assert_eq!(get(&value, "word[]"), None);
        assert_eq!(get(&value, "word.x"), None);
        assert_eq!(get(&value, "").as_ref(), Some(&value));
        assert_eq!(get(&json!([[1], [2]]), "[][]"), Some(json!([[1], [2]])));
        assert_eq!(find(&value, "teams[].name"), Some(&json!("a")));
        assert_eq!(
            places(&value, "teams[].name"),
            [Path::from("teams").index(0).key("name")]
        );
    }

    #[test]
    fn a_list_is_spread_over_the_elements() {
        let mut value = json!({"teams": [{"id": 1}, {"id": 2}], "owner": "text"});
        set(&mut value, "teams[].name", json!(["a"]));
        set(&mut value, "owner.login", json!("o"));
        set(&mut value, "sets[]", json!({"ttl": 1}));
        assert_eq!(
            value,
            json!({"teams": [{"id": 1, "name": "a"}], "owner": {"login": "o"}, "sets": [{"ttl": 1}]})
        );
        remove(&mut value, "teams[].id");
        remove(&mut value, "sets[]");
        remove(&mut value, "missing.x");
        assert_eq!(
            value,
            json!({"teams": [{"name": "a"}], "owner": {"login": "o"}})
        );
    }
}
