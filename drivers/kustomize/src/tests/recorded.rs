//! The cases in `tests/fixtures/kustomize`.

use caisson_common::data::json::{self, Form};
use caisson_common::yaml::{Dialect, Reader};
use caisson_model::rendering::manifests::ManifestSource;

use crate::tree;

fn as_json_lines(yaml: &str) -> String {
    let documents = Reader::new(yaml, Dialect::Kubernetes).map(|read| read.ok().unwrap());
    documents
        .map(|node| json::write(&node.value, Form::Plain) + "\n")
        .collect()
}

/// Returns the objects as lines of JSON, or the first error.
fn build(files: &[(&str, &str)]) -> Result<String, String> {
    let (outcome, _) = super::render(&ManifestSource::Kustomization(".".into()), &[], files);
    let mut lines = String::new();
    for (object, _) in outcome
        .map_err(|problems| problems[0].message.clone())?
        .objects
    {
        lines += &json::write(
            &tree::from_model(&object.manifest).ok().unwrap(),
            Form::Plain,
        );
        lines.push('\n');
    }
    Ok(lines)
}

fn agrees(outcome: &Result<String, String>, expected: &str) -> bool {
    match (outcome, expected.strip_prefix("error")) {
        (Err(message), Some(part)) => message.contains(part.trim_start_matches(':').trim()),
        (Ok(lines), None) => *lines == as_json_lines(expected),
        _ => false,
    }
}

fn sections(case: &str) -> Vec<(&str, String)> {
    let mut sections: Vec<(&str, String)> = Vec::new();
    for line in case.lines().skip(1) {
        match line
            .strip_prefix("-- ")
            .and_then(|rest| rest.strip_suffix(" --"))
        {
            Some(name) => sections.push((name, String::new())),
            None => sections.last_mut().unwrap().1 += &format!("{line}\n"),
        }
    }
    sections
}

#[test]
fn each_case_gives_what_kustomize_gave() {
    let folder = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../tests/fixtures/kustomize"
    );
    let (mut count, mut wrong) = (0, String::new());
    for entry in std::fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_none_or(|ending| ending != "txt") {
            continue;
        }
        let text = format!("\n{}", std::fs::read_to_string(path).unwrap());
        for case in text.split("\n== ").skip(1) {
            let sections = sections(case);
            let files: Vec<_> = sections
                .iter()
                .map(|(name, text)| (*name, text.as_str()))
                .collect();
            let section = |wanted| {
                files
                    .iter()
                    .find(|(name, _)| *name == wanted)
                    .map(|(_, text)| *text)
            };
            let (outcome, recorded) = (build(&files), section("kustomize").unwrap());
            let is_right = match section("caisson") {
                Some(ours) => agrees(&outcome, ours) && !agrees(&outcome, recorded),
                None => agrees(&outcome, recorded),
            };
            if !is_right {
                let title = case.lines().next().unwrap();
                let found = outcome.unwrap_or_else(|message| message + "\n");
                wrong += &format!(
                    "== {title}\n{found}-- kustomize --\n{}",
                    as_json_lines(recorded)
                );
            }
            count += 1;
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
    assert!(count > 80, "only {count} cases were found");
}
