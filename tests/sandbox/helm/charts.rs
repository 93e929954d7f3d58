//! A chart's own files: `Chart.yaml`, the values and their schema.

use caisson_model::rendering::chart::SetArgument;
use serde_json::json;

use super::{METADATA, OBJECT, Trial, assert_holds, describe};

#[test]
fn a_bad_chart_is_refused_with_its_place() {
    let with = |lines: &str| format!("{METADATA}{lines}");
    for (path, content, message) in [
        ("Chart.yaml", "name: web".to_owned(), "`version` is missing"),
        (
            "Chart.yaml",
            "name: web\nversion: one".to_owned(),
            "at web/Chart.yaml:2: version: one",
        ),
        (
            "Chart.yaml",
            "name: a/b\nversion: 1.0.0".to_owned(),
            "is not a chart's name",
        ),
        ("Chart.yaml", with("type: library"), "is a library chart"),
        ("Chart.yaml", with("keywords: one"), "expected a list"),
        (
            "Chart.yaml",
            with("kubeVersion: <1.20.0"),
            "needs Kubernetes `<1.20.0`, and this is v1.36.0",
        ),
        (
            "Chart.yaml",
            with("dependencies: [{ name: db }]"),
            "run `helm dependency build`",
        ),
        (
            "Chart.yaml",
            with("dependencies: [{ name: a }, { name: a }]"),
            "another dependency",
        ),
        ("values.yaml", "- a".to_owned(), "values must be a map"),
        (
            "values.yaml",
            "a:\n\tb: 1".to_owned(),
            "at web/values.yaml:2",
        ),
        (
            "values.schema.json",
            "{\n\"type\": }".to_owned(),
            "at web/values.schema.json:2",
        ),
        (
            "values.schema.json",
            r#"{"type": 1}"#.to_owned(),
            "is not a valid schema",
        ),
        (
            ".helmignore",
            "a\n**/b".to_owned(),
            "at web/.helmignore:2: **/b",
        ),
        (".helmignore", "!keep".to_owned(), "leaves out `Chart.yaml`"),
        (
            "charts/notes.txt",
            String::new(),
            "neither a chart's folder nor a `.tgz` file",
        ),
        (
            "charts/db/values.yaml",
            String::new(),
            "there is no `web/charts/db/Chart.yaml`",
        ),
    ] {
        assert_holds(&Trial::new().file(path, content).failure(), message);
    }
}

#[test]
fn files_are_read_as_editors_save_them() {
    let encodings: [fn(&str) -> Vec<u8>; 3] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
    ];
    for encode in encodings {
        let template =
            format!("{OBJECT}{{{{- with .Values.a }}}}\n  a: {{{{ . }}}}\n{{{{- end }}}}\n");
        let trial = Trial::without_files()
            .file("Chart.yaml", encode(METADATA))
            .file(".helmignore", encode("bad.yaml\n"))
            .file("values.yaml", encode("a: é\n"))
            .file("values.schema.json", encode("{ \"required\": [\"a\"] }\n"))
            .file("templates/bad.yaml", "{{")
            .file("templates/map.yaml", encode(&template));
        assert_eq!(trial.data(), json!({ "a": "é" }));
    }
}

#[test]
fn only_set_makes_integers() {
    let mut trial = Trial::of_data("  all: '{{ .Values }}'").values(json!({ "file": 10_000_000 }));
    trial.request.sets = vec![
        SetArgument::Typed("set=10000000,quoted=\"a\"".into()),
        SetArgument::Text("text=007".into()),
    ];
    assert_eq!(
        trial.data()["all"],
        "map[file:1e+07 quoted:\"a\" set:10000000 text:007]"
    );
    trial
        .request
        .sets
        .push(SetArgument::Typed("hunter2".into()));
    let failure = trial.failure();
    assert_holds(&failure, "cannot apply `--set` (3 of 3)");
    assert!(!failure.contains("hunter2"));
}

#[test]
fn a_schema_names_the_path_of_each_bad_value_and_never_quotes_it() {
    let schema = json!({
        "required": ["host"],
        "additionalProperties": false,
        "properties": {
            "host": {},
            "global": {},
            "password": { "pattern": "^[0-9]+$" },
            "ports": { "items": { "type": "integer", "maximum": 100 } },
        },
    });
    let values =
        json!({ "password": { "$secret": "hunter2" }, "ports": [80, 1.5, 443], "typo": 1 });
    let failure = Trial::new()
        .file("charts/db/Chart.yaml", "name: db\nversion: 1.0.0")
        .file("charts/db/values.schema.json", schema.to_string())
        .values(json!({ "db": values }))
        .failure();
    let messages: Vec<_> = failure.lines().step_by(2).collect();
    let expected = [
        "the value `db.host` is required",
        "the value `db.password` must match `^[0-9]+$`",
        "the value `db.ports[1]` must be of type integer, not number",
        "the value `db.ports[2]` must be at most 100",
        "the value `db.typo` is not one that the chart knows",
    ];
    assert_eq!(messages, expected);
    assert!(!failure.contains("hunter2"));
}

#[test]
fn what_a_schema_refers_to_elsewhere_is_not_checked_but_the_rest_is() {
    let schema = json!({ "properties": {
        "pod": { "$ref": "https://schemas.example.com/all.json#/definitions/Pod" },
        "size": { "type": "number" },
    }});
    let trial = Trial::new().file("values.schema.json", schema.to_string());
    let trial = trial.values(json!({ "pod": 1 }));
    let warnings = describe(&trial.rendered().warnings);
    assert_holds(
        &warnings,
        "`https://schemas.example.com/all.json`, which is not fetched",
    );
    assert_holds(
        &trial.values(json!({ "size": "a" })).failure(),
        "`size` must be of type number",
    );
}

#[test]
fn a_pattern_in_a_schema_is_read_as_go_reads_it() {
    for (pattern, good, bad) in [
        ("^{{.*}}$", "{{ a }}", "a"),
        (r"^[\w-.]{2,3}$", "a-.", "a-.b"),
        (r"^[[a&&]+\<$", "[a&<", "b<"),
        (r"^[[:digit:]]\p{L}{,1}$", "1é{,1}", "1é"),
    ] {
        let schema = json!({ "properties": { "a": { "pattern": pattern } } });
        let trial = || Trial::new().file("values.schema.json", schema.to_string());
        trial().values(json!({ "a": good })).rendered();
        assert_holds(&trial().values(json!({ "a": bad })).failure(), "must match");
    }
}
