//! Cases recorded from Helm. `charts/recorded/README.md` says how.

use std::collections::BTreeMap;
use std::fs;

use caisson_model::rendering::chart::SetArgument;
use serde_json::{Value as Json, json};

use super::{charts_folder, request, run, run_all};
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

/// To save time, the cases that should succeed share one rendering. If that fails, this gives
/// nothing, and each of them then runs alone.
fn printed_together(cases: &[Json]) -> BTreeMap<usize, String> {
    let (mut positions, mut templates) = (Vec::new(), Vec::new());
    for (position, case) in cases.iter().enumerate() {
        let has = |field: &str| case.get(field).is_some();
        if has("expect") && !has("differs") && !has("values") && !has("flags") {
            positions.push(position);
            templates.push(case["template"].as_str().unwrap());
        }
    }
    match run_all(&request(), &templates) {
        Ok((texts, _)) => positions.into_iter().zip(texts).collect(),
        Err(_) => BTreeMap::new(),
    }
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
    let lines = fs::read_to_string(folder.join(format!("{name}.jsonl"))).unwrap();
    let cases = lines
        .lines()
        .map(|line| serde_json::from_str(line).unwrap());
    let cases: Vec<Json> = cases.collect();
    let reasons = fs::read_to_string(folder.join("README.md")).unwrap();
    let mut wrong = Vec::new();
    let mut printed = printed_together(&cases);
    for (position, case) in cases.iter().enumerate() {
        let got = printed.remove(&position).or_else(|| printed_by(case));
        let is_right = match case["differs"].as_str() {
            None => agrees(case, got.as_deref()),
            Some(reason) => {
                reasons.contains(&format!("| `{reason}` |"))
                    && !agrees(case, got.as_deref())
                    && agrees(&case["caisson"], got.as_deref())
            }
        };
        if !is_right {
            let number = position + 1;
            wrong.push(format!("{name}:{number}: {case}\n    gave {}", json!(got)));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    assert_eq!(cases.len(), count);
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
