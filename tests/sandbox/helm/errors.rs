//! What a mistake in a template looks like.

use serde_json::json;

use super::{Trial, assert_holds};

#[test]
fn a_failure_gives_its_place_and_the_calls_that_led_there() {
    let trial = Trial::of_data("  a: {{ tpl .Values.text . }}")
        .file(
            "templates/_names.tpl",
            "{{ define \"name\" }}\n{{ .Values.db.host }}{{ end }}",
        )
        .values(json!({ "text": "first\n{{ include \"name\" . }}" }));
    let expected = "\
cannot read `.host`, since what is before it is missing or null
at web/templates/_names.tpl:2: host
set that value, or put it in parentheses if it is optional: `(.Values.a).b`
in `name` at web/templates/_names.tpl:2
called from line 2 of the text given to `tpl`: {{ include \"name\" . }}
called from web/templates/map.yaml:5";
    assert_eq!(trial.failure(), expected);
}

#[test]
fn the_message_of_a_chart_is_the_headline() {
    let required = Trial::of_data("  a: {{ required \"set a host\" .Values.host }}").failure();
    let expected = "set a host\nat web/templates/map.yaml:5: required \"set a host\" .Values.host";
    assert_eq!(required, expected);
    let in_notes = Trial::new().file("templates/NOTES.txt", "{{ fail \"\\nnot like this\" }}");
    assert!(
        in_notes
            .failure()
            .starts_with("not like this\nat web/templates/NOTES.txt:1")
    );
}

#[test]
fn each_mistake_is_named_at_its_place() {
    for (template, message, excerpt) in [
        ("{{ .Values.a", "this `{{` has no `}}`", "{{"),
        ("{{ if 1 }}", "this `if` has no `end`", "if"),
        ("{{ end }}", "this `end` has nothing to end", "end"),
        ("{{ break }}", "outside of a `range`", "break"),
        ("{{ (1 }}", "a `(` is still open", "}}"),
        ("{{ \"é\\q\" }}", "an unknown escape", "\"é\\q\""),
        ("{{ “a” }}", "unexpected character U+201C", "“"),
        ("{{ .Values.my-key }}", "use `index`", "-"),
        ("{{ env \"HOME\" }}", "cannot read the environment", "env"),
        ("{{ $x }}", "`$x` is not declared", "$x"),
        (
            "{{ upper 1 }}",
            "`upper` failed: argument 1: expected string, not int",
            "upper 1",
        ),
        (
            "{{ upper }}",
            "it takes 1 argument, but is given 0",
            "upper",
        ),
        (
            "{{ eq 1 1.0 }}",
            "cannot compare int with float64",
            "eq 1 1.0",
        ),
        (
            "{{ index (list) 0 }}",
            "there is no position 0",
            "index (list) 0",
        ),
        ("{{ range \"a\" }}{{ end }}", "not string", "range \"a\""),
        (
            "{{ include \"x\" . }}",
            "there is no template `x`",
            "include \"x\" .",
        ),
        (
            "{{ tpl \"{{ if }}\" . }}",
            "line 1 of the text given to `tpl`",
            "tpl \"{{ if }}\" .",
        ),
    ] {
        let failure = Trial::of_data(template).failure();
        assert_holds(&failure, message);
        assert_holds(&failure, &format!("at web/templates/map.yaml:5: {excerpt}"));
    }
}

#[test]
fn what_a_template_defines_inside_tpl_stays_there() {
    let data = "{{ tpl `{{ define \"x\" }}{{ end }}` . }}{{ include \"x\" . }}";
    assert_holds(&Trial::of_data(data).failure(), "there is no template `x`");
}

#[test]
fn a_bad_document_is_shown_as_it_was_rendered() {
    let trial = Trial::of_data("{{ print \"  a: 1\\n  b: 2\" }}\n---\nkind: A\n b: c: d");
    assert_holds(&trial.failure(), "bad YAML");
    assert_holds(
        &trial.failure(),
        "at web/templates/map.yaml (as rendered):9",
    );
    for (document, message) in [
        ("kind: A", "this document has no `apiVersion`"),
        (
            "# comment apiVersion: v1 kind: A\nmetadata: {}",
            "this document has no `kind`",
        ),
        ("just words", "a document must be a map"),
        (
            "metadata: { annotations: { a: [] } }",
            "each annotation must be a string",
        ),
    ] {
        assert_holds(
            &Trial::new().file("templates/a.yaml", document).failure(),
            message,
        );
    }
}
