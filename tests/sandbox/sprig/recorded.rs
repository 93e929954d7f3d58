//! Cases recorded from Helm. `charts/recorded/README.md` says how.

use std::fs;

use caisson_model::rendering::chart::SetArgument;
use serde_json::{Value as Json, json};

use super::{charts_folder, request, run};
use crate::values::read_values_file;

/// Returns `None` for an error.
fn printed_by(case: &Json) -> Option<String> {
    let mut request = request();
    if let Some(text) = case["values"].as_str() {
        request.values = read_values_file(text)?;
    }
    let flags: Vec<String> = serde_json::from_value(case["flags"].clone()).unwrap_or_default();
    for [flag, argument] in flags.as_chunks().0 {
        request.sets.push(match flag.as_str() {
            "--set" => SetArgument::Typed(argument.clone()),
            "--set-string" => SetArgument::Text(argument.clone()),
            other => panic!("unknown flag {other}"),
        });
    }
    let template = case["template"].as_str().unwrap();
    run(&request, template).ok().map(|(text, _)| text)
}

fn agrees(outcome: &Json, got: Option<&str>) -> bool {
    outcome["expect"].as_str() == got && (got.is_some() || outcome["error"] == true)
}

/// A case must give what was recorded. If it is a known difference, it must instead still differ,
/// give what it says that Caisson gives, and name a reason that is listed.
///
/// The count keeps a case from being dropped unnoticed.
fn check(name: &str, count: usize) {
    let folder = charts_folder().join("recorded");
    let cases = fs::read_to_string(folder.join(format!("{name}.jsonl"))).unwrap();
    let reasons = fs::read_to_string(folder.join("README.md")).unwrap();
    let mut wrong = Vec::new();
    for (line, number) in cases.lines().zip(1..) {
        let case: Json = serde_json::from_str(line).unwrap();
        let got = printed_by(&case);
        let is_right = match case["differs"].as_str() {
            None => agrees(&case, got.as_deref()),
            Some(reason) => {
                reasons.contains(&format!("| `{reason}` |"))
                    && !agrees(&case, got.as_deref())
                    && agrees(&case["caisson"], got.as_deref())
            }
        };
        if !is_right {
            wrong.push(format!("{name}:{number}: {line}\n    gave {}", json!(got)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    assert_eq!(cases.lines().count(), count);
}

#[test]
fn functions_match_helm() {
    check("functions", 1024);
}

#[test]
fn the_language_matches_helm() {
    check("language", 200);
}

#[test]
fn yaml_and_values_match_helm() {
    check("yaml", 220);
}

#[test]
fn corner_cases_match_helm() {
    check("edges", 169);
}
