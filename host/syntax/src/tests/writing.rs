//! What is written reads back with the same meaning.

use fastrand::Rng;
use serde_json::json;

use super::{data, node, random_json};
use crate::node::Node;

#[test]
fn spellings_and_raw_parts_survive() {
    let source = "a: &a {mode: 0644, v: '1.10', 'no': no, e: }\n\
                  b:\n  <<: *a\n  run: !raw |\n    ${x}, \"y\"\n  p: o/${x}\n";
    let shown = node(source).to_string();
    let shared = "  mode: 0644\n  v: \"1.10\"\n  \"no\": no\n  e: null\n";
    let own = "  run: !raw \"${x}, \\\"y\\\"\\n\"\n  p: \"o/${x}\"\n";
    assert_eq!(shown, format!("a:\n{shared}b:\n{own}{shared}"));
    assert_eq!(node(&shown).to_string(), shown);
}

#[test]
fn raw_is_written_once_on_the_outermost_node() {
    let source = "a: !raw\n  b: [\"${x}\"]\nc: !raw [{ d: e }]\n";
    assert_eq!(node(source).to_string(), source);
    assert_eq!(node("!raw { a: b }").to_string(), "!raw\na: b\n");
}

#[test]
fn any_data_reads_back_as_itself() {
    let rng = &mut Rng::with_seed(5);
    let long_key = "k".repeat(2000);
    let mut values = vec![json!({ &long_key: { &long_key: [{ &long_key: 1 }] } })];
    values.extend((0..3_000).map(|_| random_json(rng, 3)));
    for value in values {
        let written = Node::from(value.clone());
        assert_eq!(data(&written.to_string()), value, "{written}");
        assert_eq!(data(&written.inline()), value, "{written}");
    }
}

#[test]
fn a_list_can_have_an_item_on_each_line() {
    let items = [json!("a: b"), json!({ "c": [1] })];
    let mut map = Node::empty_map();
    map.set(
        &["x", "full"],
        Node::list_of_lines(items.clone().map(Node::from)),
    );
    map.set(&["empty"], Node::list_of_lines([]));
    let written = "x:\n  full:\n    - \"a: b\"\n    - { c: [1] }\nempty: []\n";
    assert_eq!(map.to_string(), written);
    let value = json!({ "x": { "full": items }, "empty": [] });
    assert_eq!((data(written), data(&map.inline())), (value.clone(), value));
}
