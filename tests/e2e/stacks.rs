//! Small stacks, and short forms of the JSON documents.

use serde_json::Value;

use crate::project::Project;

pub(crate) const HEADER: &str =
    "name: test\ndrivers:\n  fs: { allow: { write: [out] } }\n  random: {}\n";

/// A stack that may write to `out`, with one resource on each line. The first is on line 6.
pub(crate) fn files_stack(resources: &str) -> Project {
    let project = Project::empty();
    set_resources(&project, resources);
    project
}

pub(crate) fn set_resources(project: &Project, resources: &str) {
    let lines: String = resources
        .lines()
        .map(|line| format!("  {}\n", line.trim()))
        .collect();
    project.write("caisson.yaml", format!("{HEADER}resources:\n{lines}"));
}

/// Each as `create site`.
pub(crate) fn actions(document: &Value) -> Vec<String> {
    let text = |action: &Value| {
        format!(
            "{} {}",
            action["action"].as_str().unwrap(),
            action["resource"].as_str().unwrap()
        )
    };
    document["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(text)
        .collect()
}

/// Each as `create site: success`.
pub(crate) fn statuses(report: &Value) -> Vec<String> {
    let statuses = report["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|action| action["status"].as_str().unwrap());
    actions(report)
        .into_iter()
        .zip(statuses)
        .map(|(action, status)| format!("{action}: {status}"))
        .collect()
}
