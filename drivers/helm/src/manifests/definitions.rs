//! The files in the `crds/` folders, which are no templates.

use caisson_common::data as common;

use super::{Manifest, Output};
use crate::chart::{Chart, Loaded};

pub(crate) fn is_definition_file(path: &str) -> bool {
    let extension = path
        .rsplit_once('.')
        .unwrap_or_default()
        .1
        .to_ascii_lowercase();
    path.starts_with("crds/") && matches!(extension.as_str(), "yaml" | "yml" | "json")
}

/// Returns those of the chart, which Helm calls by this name, and then those of its subcharts.
pub(crate) fn definition_files(chart: &Chart, name: &str) -> Vec<Output> {
    let mut outputs = Vec::new();
    for file in chart
        .files
        .iter()
        .filter(|file| is_definition_file(&file.path))
    {
        outputs.push(Output {
            name: format!("{name}/{}", file.path),
            label: chart.shown_path(&file.path),
            text: file.content.clone(),
        });
    }
    for subchart in &chart.subcharts {
        outputs.extend(definition_files(
            subchart,
            &format!("{name}/charts/{}", subchart.name()),
        ));
    }
    outputs
}

impl<'a> Manifest<'a> {
    pub(crate) fn of_definition_files(files: &'a [Output]) -> Loaded<Vec<Self>> {
        files
            .iter()
            .map(|file| Self::read(file, 0..file.text.len(), usize::MAX))
            .collect()
    }
}

/// Returns each `GROUP/VERSION` and `GROUP/VERSION/KIND` that a cluster serves once it has these.
pub(crate) fn defined_api_versions(definitions: &[Manifest]) -> Vec<String> {
    let mut versions = Vec::new();
    for document in definitions.iter().flat_map(|manifest| &manifest.documents) {
        add_api_versions(&document.node.value, &mut versions);
    }
    versions
}

fn add_api_versions(object: &common::Value, versions: &mut Vec<String>) {
    let text_at = |keys: &[&str]| object.at(keys).and_then(common::Value::as_str);
    let items_at = |keys: &[&str]| {
        let list = object.at(keys).and_then(common::Value::as_list);
        list.map_or(&[][..], |list| &list.items)
    };
    for item in items_at(&["items"]) {
        add_api_versions(item, versions);
    }
    let (Some("CustomResourceDefinition"), Some(group), Some(kind)) = (
        text_at(&["kind"]),
        text_at(&["spec", "group"]),
        text_at(&["spec", "names", "kind"]),
    ) else {
        return;
    };
    for version in items_at(&["spec", "versions"]) {
        let is_served = version
            .at(&["served"])
            .is_some_and(|served| matches!(served.data, common::Data::Bool(true)));
        if is_served && let Some(name) = version.at(&["name"]).and_then(common::Value::as_str) {
            versions.push(format!("{group}/{name}"));
            versions.push(format!("{group}/{name}/{kind}"));
        }
    }
}
