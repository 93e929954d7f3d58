//! Tells which files belong to charts, and what each is to its chart.

use std::collections::BTreeSet;

use caisson_engine::STACK_FILES;
use caisson_model::remote::package_path_of;
use ignore::gitignore::GitignoreBuilder;

use crate::inputs::{StackInputs, file_name, folder_of};
use crate::leaves::Leaves;

pub(super) const CHART_FILE: &str = "Chart.yaml";
const IGNORE_FILE: &str = ".helmignore";

/// The folders that have a `Chart.yaml`, each with its last `/`.
#[derive(Default)]
pub(crate) struct ChartFolders(BTreeSet<String>);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ChartPart {
    Template,
    Defaults,
    /// It describes the chart, its values or its custom kinds, and holds no values.
    Description,
    /// A template may read it through `.Files`.
    Other,
}

impl ChartFolders {
    pub(crate) fn of(inputs: &StackInputs) -> Self {
        let mut folders = BTreeSet::new();
        for path in inputs.files.keys() {
            if file_name(path) == CHART_FILE {
                folders.insert(folder_of(path).to_owned());
            }
        }
        Self(folders)
    }

    /// Returns `None` for a file that is in no chart.
    pub(crate) fn part_at(&self, path: &str) -> Option<ChartPart> {
        // In reverse, a subchart comes before the chart that holds it.
        let mut folders = self.0.iter().rev();
        let within = folders.find_map(|folder| path_within(folder, path))?;
        Some(match within {
            "values.yaml" => ChartPart::Defaults,
            CHART_FILE | IGNORE_FILE | "Chart.lock" | "values.schema.json" => {
                ChartPart::Description
            }
            _ if within.starts_with("crds/") => ChartPart::Description,
            _ if within.starts_with("templates/") => ChartPart::Template,
            _ => ChartPart::Other,
        })
    }

    /// A chart's files are all read with the stack files, so they are among `named_files`. This
    /// leaves only those of them that the stack itself names too, as it may a `values-prod.yaml`.
    pub(crate) fn without_chart_files(
        &self,
        named_files: &BTreeSet<String>,
        inputs: &StackInputs,
    ) -> BTreeSet<String> {
        let mut spelt = BTreeSet::new();
        for path in &inputs.overrides.value_files {
            spelt.insert(path.trim_start_matches("./").to_owned());
        }
        for (path, text) in stack_files(inputs) {
            spelt.insert(path.clone());
            for leaf in Leaves::of(text).unwrap_or_default().values {
                spelt.insert([folder_of(path), leaf.text().trim_start_matches("./")].concat());
            }
        }
        let mut left = named_files.clone();
        left.retain(|path| {
            self.part_at(path).is_none() || spelt.contains(path.trim_start_matches("./"))
        });
        left
    }

    /// Drops what a `.helmignore` leaves out of its chart, which is where people list files such as
    /// `.env`. The engine has read them only because it is the renderer that applies those rules.
    pub(crate) fn drop_ignored_files(
        &self,
        inputs: &mut StackInputs,
        named_files: &BTreeSet<String>,
    ) {
        let stack_texts: Vec<_> = stack_files(inputs).map(|(_, text)| text.clone()).collect();
        let is_read_by_stack = |path: &String| {
            let as_argument = format!("{}\"", file_name(path));
            named_files.contains(path) || stack_texts.iter().any(|text| text.contains(&as_argument))
        };
        for folder in &self.0 {
            // Helm obeys only the rules of the outermost chart, and none in a packed one.
            let mut others = self.0.iter().filter(|other| *other != folder);
            let is_subchart = others.any(|other| folder.starts_with(&format!("{other}charts/")));
            let rules = inputs.files.get(&format!("{folder}{IGNORE_FILE}"));
            let Some(rules) = rules.filter(|_| !is_subchart && package_path_of(folder).is_none())
            else {
                continue;
            };
            let mut builder = GitignoreBuilder::new("");
            for rule in rules.split(['\n', '\r']) {
                // Helm's `!` does not mean what git's does, and never brings a file back.
                let rule = rule.trim_start_matches('\u{feff}').trim();
                if !rule.starts_with('!') {
                    builder.add_line(None, rule).ok();
                }
            }
            let Ok(rules) = builder.build() else { continue };
            let is_wanted = |path: &String| {
                let is_ignored = path_within(folder, path).is_some_and(|within| {
                    within != IGNORE_FILE
                        && rules.matched_path_or_any_parents(within, false).is_ignore()
                });
                !is_ignored || is_read_by_stack(path)
            };
            inputs.files.retain(|path, _| is_wanted(path));
            inputs.binary_files.retain(|path, _| is_wanted(path));
        }
    }
}

fn stack_files(inputs: &StackInputs) -> impl Iterator<Item = (&String, &String)> {
    let files = inputs.files.iter();
    files.filter(|(path, _)| STACK_FILES.contains(&file_name(path)))
}

fn path_within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let within = path.strip_prefix(folder)?;
    // The root's folder is the empty text, with which every path starts.
    let is_outside = within.starts_with('/') || within.starts_with("../");
    if is_outside { None } else { Some(within) }
}
