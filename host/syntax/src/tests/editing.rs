//! The exact text that each edit leaves.

use serde_json::json;

use super::{file, node};
use crate::edit::editor::{EditError, Editor};
use crate::edit::scalars::ScalarEdits;
use crate::parse::parse_as_written;

type Edit<'a> = &'a dyn Fn(&mut Editor) -> Result<(), EditError>;

#[track_caller]
fn check(edit: Edit, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        let mut editor = Editor::new("test.yaml", before).unwrap();
        assert_eq!(edit(&mut editor), Ok(()), "{before}");
        assert_eq!(editor.text(), *after);
    }
}

#[track_caller]
fn refusal(edit: Edit, text: &str) -> String {
    let mut editor = Editor::new("test.yaml", text).unwrap();
    let error = edit(&mut editor).unwrap_err();
    assert_eq!(editor.text(), text);
    error.to_string()
}

fn set_driver(editor: &mut Editor) -> Result<(), EditError> {
    editor.set(&["drivers"], "x", &node("source: ./x.wasm"))
}

fn insert_driver(editor: &mut Editor) -> Result<(), EditError> {
    let additions = node("x: { source: ./x.wasm }");
    editor.insert(&["drivers"], additions.entries().unwrap().to_vec())
}

#[test]
fn each_layout_gains_the_entry_and_keeps_its_comments() {
    let cases = [
        ("", "drivers:\n  x:\n    source: ./x.wasm\n"),
        (
            "\u{feff}# n",
            "\u{feff}# n\ndrivers:\n  x:\n    source: ./x.wasm\n",
        ),
        (
            "name: é # n",
            "name: é # n\ndrivers:\n  x:\n    source: ./x.wasm",
        ),
        (
            "drivers: # d\nname: a\n",
            "drivers: # d\n  x:\n    source: ./x.wasm\nname: a\n",
        ),
        (
            "drivers: {} # d\n",
            "drivers: # d\n  x:\n    source: ./x.wasm\n",
        ),
        ("drivers: ~\n", "drivers:\n  x:\n    source: ./x.wasm\n"),
        (
            "drivers: { fs: {}, } # d\n",
            "drivers: { fs: {}, x: { source: ./x.wasm }, } # d\n",
        ),
        (
            "{\"name\": \"a\"}",
            "{\"name\": \"a\", drivers: { x: { source: ./x.wasm } }}",
        ),
        (
            "drivers:\r\n    # f\r\n    fs: {} # g\r\n\r\n# r\r\nname: a\r\n",
            "drivers:\r\n    # f\r\n    fs: {} # g\r\n    x:\r\n      source: ./x.wasm\r\n\r\n\
             # r\r\nname: a\r\n",
        ),
        (
            "drivers:\n  a: |+\n    t\n\n",
            "drivers:\n  x:\n    source: ./x.wasm\n  a: |+\n    t\n\n",
        ),
        (
            "drivers:\n  fs:\n    # limits: {}\n# end\n",
            "drivers:\n  fs:\n    # limits: {}\n  x:\n    source: ./x.wasm\n# end\n",
        ),
    ];
    check(&set_driver, &cases);
    check(&insert_driver, &cases);
}

#[test]
fn a_replaced_value_leaves_its_comments_behind() {
    check(
        &|editor| editor.set(&[], "a", &"new".into()),
        &[
            ("a:   'old'   # c\n", "a:   new   # c\n"),
            ("a: # c\nb: 1\n", "a: new # c\nb: 1\n"),
            ("a: | # c\n  # text\nb: 1\n", "a: new # c\nb: 1\n"),
            ("a:\n- 1 # c\n- 2\nb: 1\n", "a: new\n  # c\nb: 1\n"),
            ("{ a, b: 1 }", "{ a: new, b: 1 }"),
            ("b: &b old\na: *b\n", "b: &b old\na: new\n"),
            ("<<: { a: old }\n", "<<: { a: old }\na: new\n"),
        ],
    );
}

#[test]
fn a_removed_entry_leaves_its_comments_behind() {
    check(
        &|editor| editor.remove(&["m"], "a"),
        &[
            ("m:\n  a:\n    x: 1\n\n  b: 2\n", "m:\n\n  b: 2\n"),
            ("m:\n  b: 2\n  a: 1 # c\n", "m:\n  b: 2\n  # c\n"),
            ("m: # c\n  a: 1\nn: 2\n", "m: {} # c\nn: 2\n"),
            ("m: { a: 1, b: 2 }", "m: { b: 2 }"),
            ("m: { b: 2, a: 1 }", "m: { b: 2 }"),
            ("m: { a: 1, }", "m: {}"),
        ],
    );
}

#[test]
fn an_item_goes_at_the_end_of_its_list() {
    check(
        &|editor| editor.append(&[], "variables", &"B".into()),
        &[
            ("name: a\n", "name: a\nvariables: [B]\n"),
            ("variables: [] # c\n", "variables: [B] # c\n"),
            ("variables: [A]\n", "variables: [A, B]\n"),
            (
                "variables:\n- A # c\nb: 1\n",
                "variables:\n- A # c\n- B\nb: 1\n",
            ),
            (
                "variables:\n    - name: A\n",
                "variables:\n    - name: A\n    - B\n",
            ),
        ],
    );
}

#[test]
fn an_edit_that_would_change_something_else_is_refused() {
    let entangled = "cannot be edited without changing something else in the file";
    assert_eq!(
        refusal(&set_driver, "values: &all\n  fs: {}\ndrivers: *all\n"),
        format!("`drivers` {entangled}")
    );
    assert_eq!(
        refusal(&set_driver, "drivers: &all\n  fs: {}\nvalues: *all\n"),
        format!("`drivers.x` {entangled}")
    );
    let remove = |editor: &mut Editor| editor.remove(&[], "a");
    assert_eq!(
        refusal(&remove, "<<: { a: 1 }\na: 2\n"),
        format!("`a` {entangled}")
    );
    assert_eq!(refusal(&remove, "b: 1\n"), "there is no `a`");
    assert_eq!(
        refusal(&set_driver, "drivers: [fs]\n"),
        "`drivers` is not a map"
    );
    assert_eq!(
        refusal(&insert_driver, "drivers: { x: }\n"),
        "`drivers.x` is already there"
    );
    let append = |editor: &mut Editor| editor.append(&[], "a", &"x".into());
    assert_eq!(refusal(&append, "a: 1\n"), "`a` is not a list");
}

#[test]
fn replaced_scalars_keep_their_anchors_tags_and_comments() {
    let text = "- &a !raw 'x' # one\n- *a\n- | # two\n  # text\n-\n---\n[é, \"y\"]\n";
    let mut edits = ScalarEdits::default();
    let mut number = 0;
    for document in parse_as_written(&file(text)).unwrap() {
        for item in document.items().unwrap() {
            number += 1;
            edits.replace(item, &json!(format!("n{number}")));
        }
    }
    assert_eq!(
        edits.apply(text),
        "- &a !raw \"n1\" # one\n- *a\n- \"n3\" # two\n-\n---\n[\"n5\", \"n6\"]\n"
    );
}
