//! Our own charts, against what Helm printed for them. `charts/compare.py --record` records that.

use std::fs;
use std::path::{Path, PathBuf};

use caisson_model::Value;
use caisson_model::rendering::chart::Form;
use serde_json::json;

use super::{Trial, assert_holds, describe};

fn folder(chart: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("charts")
        .join(chart)
}

fn with_files(mut trial: Trial, root: &Path, folder: &Path) -> Trial {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        trial = if path.is_dir() {
            with_files(trial, root, &path)
        } else {
            let name = path.strip_prefix(root).unwrap().to_str().unwrap();
            trial.file(&name.replace('\\', "/"), fs::read(&path).unwrap())
        };
    }
    trial
}

pub(super) fn load(chart: &str) -> Trial {
    with_files(Trial::without_files(), &folder(chart), &folder(chart))
}

/// Returns our text and Helm's. The values files of these charts are written as JSON.
fn both_texts(chart: &str, case: &str) -> (String, String) {
    let read = |path: String| fs::read_to_string(folder(chart).join(path)).unwrap();
    let mut trial = load(chart);
    trial.request.form = Form::Text;
    if case == "default" {
        trial.request.includes_crds = true;
    } else {
        trial.request.values = Value::from_json(&read(format!("ci/{case}-values.yaml"))).unwrap();
    }
    (
        trial.rendered().text,
        read(format!("recorded/{case}-values.txt")),
    )
}

#[test]
fn the_text_is_what_helm_prints() {
    for (chart, case) in [
        ("documents", "default"),
        ("language", "default"),
        ("family", "default"),
        ("family", "conditions"),
        ("family", "nulls"),
        ("family", "tags"),
    ] {
        let (ours, helms) = both_texts(&format!("examples/{chart}"), case);
        assert_eq!(ours, helms, "{chart} with {case} values");
    }
}

/// This is a known difference.
#[test]
fn a_negative_zero_in_the_values_loses_its_sign() {
    let (ours, helms) = both_texts("differences/negative-zero", "default");
    assert_holds(&helms, "\"-0\"");
    assert_eq!(ours, helms.replace("\"-0\"", "\"0\""));
}

#[test]
fn objects_come_in_the_order_of_the_text_with_lists_flattened() {
    let mut trial = load("examples/documents");
    trial.request.includes_crds = true;
    let chart = trial.rendered();
    let kinds: Vec<_> = (chart.objects.iter())
        .map(|object| object.manifest.to_masked_json()["kind"].take())
        .collect();
    let expected = json!([
        "Namespace",
        "ConfigMap",
        "Service",
        "Service",
        "Antelope",
        "Pod",
        "Zebra",
        "Zebra",
        "Zebra",
        "Secret",
        "Pod",
        "Job"
    ]);
    assert_eq!(json!(kinds), expected);
    assert_eq!(chart.objects[1].source, "documents/templates/files.yaml");
    let [definition] = &chart.definitions[..] else {
        panic!("there is one definition");
    };
    assert_eq!(
        (&*definition.source, definition.line),
        ("documents/crds/widget.yaml", Some(3))
    );
    assert_holds(
        &describe(&chart.warnings),
        "`documents/templates/hooks.yaml` is left out",
    );
    assert_holds(
        &describe(&chart.warnings),
        "the rest of the document are ignored",
    );
    let sloppy = chart.objects[7].manifest.to_masked_json();
    assert_eq!(sloppy["block"], "one\ntwo");
    assert_eq!(sloppy["json"], json!({ "indented": ["with tabs"] }));
}
