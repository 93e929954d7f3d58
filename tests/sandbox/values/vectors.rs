//! Cases recorded from Flux, Helm and OpenTofu. `fixtures/vectors/README.md` says how.

use std::fs;
use std::path::{Path, PathBuf};

use caisson_engine::{Error, Overrides, commands};
use caisson_model::Value;
use caisson_model::values::{Layer, Scope};
use caisson_runtime::{Options, Runtime, Workspace};
use caisson_sandbox::Cache;
use serde_json::{Value as Json, json};

use super::stack::{Stack, file_layer};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures/vectors")
        .join(name)
}

/// A case must give what was recorded. If it is a known difference, it must instead still differ,
/// give what it says that Caisson gives, and name a reason that is listed.
///
/// `run` gives nothing for an error. The count keeps a case from being dropped unnoticed.
fn check(name: &str, count: usize, mut run: impl FnMut(&Json) -> Option<Value>) {
    let cases = fs::read_to_string(fixture(&format!("{name}.jsonl"))).unwrap();
    let reasons = fs::read_to_string(fixture("README.md")).unwrap();
    let mut wrong = Vec::new();
    for (line, number) in cases.lines().zip(1..) {
        let case: Json = serde_json::from_str(line).unwrap();
        let got = run(&case);
        let is_right = match case["differs"].as_str() {
            None => agrees(&case, got.as_ref()),
            Some(reason) => {
                reasons.contains(&format!("| `{reason}` |"))
                    && !agrees(&case, got.as_ref())
                    && agrees(&case["caisson"], got.as_ref())
            }
        };
        if !is_right {
            let outcome = match got {
                Some(value) => json!({ "expect": value.to_revealed_json() }),
                None => json!({ "error": true }),
            };
            wrong.push(format!("{name}:{number}: {line}\n    gave {outcome}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    assert_eq!(cases.lines().count(), count);
}

fn agrees(outcome: &Json, got: Option<&Value>) -> bool {
    match (outcome.get("expect"), got) {
        (Some(expected), Some(got)) => Value::from(expected.clone()).same_data(got),
        (None, None) => outcome["error"] == true,
        _ => false,
    }
}

fn text<'a>(case: &'a Json, field: &str) -> &'a str {
    case[field].as_str().unwrap()
}

#[test]
fn expressions_match_opentofu() {
    let mut stack = Stack::new();
    for (name, count) in [("expressions", 200), ("expressions-edges", 1517)] {
        check(name, count, |case| stack.value(text(case, "expr")));
    }
}

#[test]
fn functions_match_opentofu() {
    let mut stack = Stack::new();
    check("functions", 1176, |case| stack.value(text(case, "expr")));
}

/// The engine finds the files, so these cases run through it, on a real folder.
#[test]
fn file_functions_match_opentofu() {
    let mut options = Options::new(fixture("folder"));
    options.cache = Cache::at(Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    options.policy = None;
    let workspace = Workspace::bare(&Runtime::new(options).unwrap(), Overrides::default());
    check("files", 242, |case| {
        let expression = text(case, "expr").to_owned();
        match workspace
            .run_reading(|context| commands::eval(context, expression))
            .unwrap()
        {
            Ok(value) => Some(value),
            Err(Error::Invalid(_)) => None,
            Err(other) => panic!("{case}: {other}"),
        }
    });
}

#[test]
fn every_function_of_opentofu_is_there_or_says_what_to_use() {
    let docs = fs::read_to_string(fixture("../../../docs/expressions.md")).unwrap();
    let (mut stack, mut left_out) = (Stack::new(), Vec::new());
    let names = fs::read_to_string(fixture("function-names.txt")).unwrap();
    for name in names.lines() {
        assert!(
            docs.contains(&format!("`{name}`")),
            "the docs lack `{name}`"
        );
        let answer = stack.eval(&format!("{name}()"));
        if answer.contains("there is no function") {
            assert!(
                answer.contains(", because ") && answer.ends_with(')'),
                "{answer}"
            );
            left_out.push(name);
        }
    }
    assert_eq!(
        left_out,
        [
            "abspath",
            "bcrypt",
            "pathexpand",
            "plantimestamp",
            "timestamp",
            "uuid"
        ]
    );
}

#[test]
fn merging_matches_helm() {
    let mut stack = Stack::new();
    for (name, count) in [("merge", 60), ("merge-edges", 353)] {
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
    for (name, count) in [("target-path", 74), ("target-path-edges", 358)] {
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
    for (name, count) in [("envsubst", 164), ("envsubst-edges", 553)] {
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
