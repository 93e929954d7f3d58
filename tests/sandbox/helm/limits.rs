//! A template that runs away ends at a limit, which the message names.

use serde_json::json;

use super::{Trial, assert_holds};

const STEPS: &str = "the limit of 40 million steps";

#[test]
fn includes_nest_a_thousand_deep() {
    let nested = |depth: usize| {
        let define = "{{ define \"down\" }}{{ if gt . 1 }}{{ include \"down\" (sub . 1) }}{{ else }}\
                      bottom{{ end }}{{ end }}";
        Trial::of_data(&format!("{define}  a: {{{{ include \"down\" {depth} }}}}"))
    };
    assert_eq!(nested(1000).data()["a"], "bottom");
    let failure = nested(1001).failure();
    assert_holds(&failure, "nest deeper than the limit of 1000 levels");
    assert_holds(&failure, "through 993 more");
}

#[test]
fn each_runaway_is_stopped() {
    let deep = format!("{{{{ {}1{} }}}}", "(".repeat(10_000), ")".repeat(10_000));
    for (template, limit) in [
        ("{{ range 1000000000000 }}{{ end }}", STEPS),
        (
            "{{ $l := list }}{{ range 1000000000 }}{{ $l = list $l }}{{ end }}",
            STEPS,
        ),
        (
            "{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}{{ toYaml $l }}",
            STEPS,
        ),
        (
            "{{ $t := repeat 2000 \"- [a, -]\\n\" }}{{ range 99 }}{{ $_ := fromYaml $t }}{{ end }}",
            STEPS,
        ),
        ("{{ repeat 5000000 \"  - a\\n\" }}", STEPS),
        (
            "{{ $s := repeat 1000000 \"a\" }}{{ range 100 }}{{ $s }}{{ end }}",
            "the limit of 64 MiB",
        ),
        (
            "{{ tpl \"{{ tpl . . }}\" \"{{ tpl . . }}\" }}",
            "the limit of 1000 levels",
        ),
        (
            "{{ block \"a\" . }}{{ template \"a\" }}{{ end }}",
            "the limit of 100000 levels",
        ),
        (
            "{{ $_ := set .Values \"a\" .Values }}{{ toJson . }}",
            "the limit of 200 levels",
        ),
        (
            "{{ fromJson (repeat 100000 \"[\") }}",
            "the limit of 200 levels",
        ),
        (&deep, "the limit of 200 levels"),
    ] {
        assert_holds(&Trial::of_data(template).failure(), limit);
    }
}

#[test]
fn a_schema_whose_references_multiply_is_refused() {
    let with_levels = |levels: usize| {
        let mut schema = json!({"$ref": "#/$defs/d0"});
        for level in 0..levels {
            let next = json!({"$ref": format!("#/$defs/d{}", level + 1)});
            schema["$defs"][format!("d{level}")] = json!({"allOf": [next, next]});
        }
        schema["$defs"][format!("d{levels}")] = json!({"type": "object"});
        Trial::of_data("  a: b").file("values.schema.json", schema.to_string())
    };
    assert_eq!(with_levels(8).data()["a"], "b");
    assert_holds(&with_levels(40).failure(), "the limit of 100000 schemas");
}

#[test]
fn password_hashes_are_limited_and_kept_ones_are_free() {
    let hashes =
        |count| format!("{{{{ range {count} }}}}{{{{ $_ := htpasswd `a` `b` }}}}{{{{ end }}}}");
    // `a.yaml` runs last, and stops a chart that is within the limit before any real hash is made.
    let mut trial = Trial::of_data(&hashes(101)).file("templates/a.yaml", "{{ until 1000000000 }}");
    assert_holds(&trial.failure(), "the limit of 100 new password hashes");

    trial.request.kept = Trial::of_data(&hashes(1)).rendered().drawn;
    assert_holds(&trial.failure(), "million steps");
}
