//! Cases recorded from Flux, Helm and OpenTofu. `fixtures/vectors/README.md` says how.

use caisson_model::Value;
use caisson_model::values::{Layer, Scope};
use serde_json::Value as Json;

use super::stack::{Stack, file_layer};

/// `run` gives nothing for an error.
fn check(name: &str, count: usize, mut run: impl FnMut(&Json) -> Option<Value>) {
    let text = std::fs::read_to_string(format!(
        "{}/fixtures/vectors/{name}.jsonl",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap();
    let mut wrong = Vec::new();
    for line in text.lines() {
        let case: Json = serde_json::from_str(line).unwrap();
        match (case.get("expect").cloned().map(Value::from), run(&case)) {
            (Some(expected), Some(got)) if expected.same_data(&got) => {}
            (None, None) => assert_eq!(case["error"], true),
            (_, got) => wrong.push(format!("{line}\n    gave {got:?}")),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(text.lines().count(), count);
}

fn text<'a>(case: &'a Json, field: &str) -> &'a str {
    case[field].as_str().unwrap()
}

#[test]
fn expressions_match_opentofu() {
    let mut stack = Stack::new();
    for (name, count) in [("expressions", 200), ("expressions-edges", 1123)] {
        check(name, count, |case| stack.value(text(case, "expr")));
    }
}

#[test]
fn merging_matches_helm() {
    let mut stack = Stack::new();
    for (name, count) in [("merge", 60), ("merge-edges", 183)] {
        check(name, count, |case| {
            let layers = case["layers"]
                .as_array()
                .unwrap()
                .iter()
                .map(|text| file_layer("f", text.as_str().unwrap()));
            stack
                .root(Scope {
                    layers: layers.collect(),
                    ..Scope::default()
                })
                .value("values")
        });
    }
}

#[test]
fn target_paths_match_helm() {
    let mut stack = Stack::new();
    for (name, count) in [("target-path", 74), ("target-path-edges", 245)] {
        check(name, count, |case| {
            let set = Layer::Set(format!("{}={}", text(case, "path"), text(case, "value")));
            let layers = vec![file_layer("f", &case["values"].to_string()), set];
            stack
                .root(Scope {
                    layers,
                    ..Scope::default()
                })
                .value("values")
        });
    }
}

#[test]
fn substitution_matches_flux() {
    let mut values = super::start();
    for (name, count) in [("envsubst", 164), ("envsubst-edges", 428)] {
        check(name, count, |case| {
            let variables = case["vars"].as_object().unwrap().iter();
            let variables: Vec<_> = variables
                .map(|(name, value)| (name.clone(), value.as_str().unwrap().to_owned()))
                .collect();
            let done = values.substitute(
                &super::file("-", text(case, "input")),
                &variables,
                case["strict"] == true,
            );
            done.unwrap().ok().map(Value::String)
        });
    }
}
