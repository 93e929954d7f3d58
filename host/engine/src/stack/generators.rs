//! Reads the block of a nested stack that comes from a chart or from manifests.

use caisson_model::Diagnostic;
use caisson_model::limits::{PACKAGE_BYTES, PACKAGE_FILES};
use caisson_model::remote::{RemoteSource, package_path_of};
use caisson_model::rendering::File;
use caisson_syntax::{Entry, Node};

use super::blocks::body;
use super::files::unreadable;
use super::keys;
use super::loader::Loader;
use super::mistakes::misspells;
use super::model::{ChartFiles, Generator, LayerBlock, ResourceBlock, Stack, StackBlock};
use super::paths::join_path;
use crate::inputs::InputError;

const FORMS_OF_CHART: &str = "write a folder, an archive, an oci:// URL, or \
                              `{ repo: URL, name: NAME, version: VERSION }`";

/// The key that says where a nested stack comes from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Source,
    Chart,
    Manifests,
}

impl Origin {
    fn key(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Chart => "chart",
            Self::Manifests => "manifests",
        }
    }

    /// Returns whether a stack of this origin can use a key that some nested stack can.
    fn takes(self, key: &str) -> bool {
        match key {
            "source" | "chart" | "manifests" => key == self.key(),
            "values" => self != Self::Manifests,
            "valuesFrom" | "release" | "includeCrds" | "apiVersions" => self == Self::Chart,
            _ => self != Self::Source || !keys::GENERATED_BODY.contains(&key),
        }
    }
}

impl Loader<'_> {
    /// Returns `None` if the block has keys that do not go together, which has been reported.
    pub(super) fn origin_of(&mut self, block: &Entry) -> Option<Origin> {
        let has_key = |origin: &Origin| block.value.get(origin.key()).is_some();
        let origins = [Origin::Source, Origin::Chart, Origin::Manifests];
        let Some(origin) = origins.into_iter().find(has_key) else {
            let is_misspelt =
                misspells(&block.value, "chart") || misspells(&block.value, "manifests");
            // The missing `source` is reported by whoever asks for it.
            return (!is_misspelt || self.reads_only_sources).then_some(Origin::Source);
        };
        let errors_before = self.mistakes.error_count;
        for entry in block.value.entries().unwrap_or_default() {
            let key = entry.name();
            if origin.takes(key) {
                continue;
            }
            let message = format!("`{key}` does not go with `{}`", origin.key());
            let help = match origin {
                _ if origins.iter().any(|other| other.key() == key) => {
                    "a nested stack comes from one of `source`, `chart` and `manifests`"
                }
                Origin::Source => "it is for a `chart`; pass what a module needs in `values`",
                _ => "it is for a `chart`; change manifests with `patches`",
            };
            self.mistakes.error(&entry.key, message, help);
        }
        (self.mistakes.error_count == errors_before).then_some(origin)
    }

    /// `values` and `stack_body` are what any nested stack's block has.
    pub(super) fn generated_block(
        &mut self,
        parent: &Stack,
        block: &Entry,
        values: Option<Node>,
        stack_body: Node,
    ) -> Option<StackBlock> {
        let errors_before = self.mistakes.error_count;
        self.check_patches(block.value.get("patches"));
        let stack = self.generated_stack(parent, block);
        if self.mistakes.error_count > errors_before {
            return None;
        }

        let chart_entry = block.value.entry("chart");
        let chart = chart_entry.map(|entry| self.chart_files(&entry.value));
        let (index, chart) = match chart.transpose() {
            Ok(chart) => {
                self.nested_stacks.push(stack);
                (Ok(self.nested_stacks.len()), chart)
            }
            Err(error) => (Err(error), None),
        };
        let origin = chart_entry.or(block.value.entry("manifests"))?;
        let generator = Generator {
            chart,
            settings: body(block, keys::GENERATED_BODY),
            within: self.confinement().map(str::to_owned),
            resource: ResourceBlock {
                lookup: false,
                driver: "kubernetes".to_owned(),
                type_name: "object".to_owned(),
                type_span: origin.key.span(),
                body: block.key.with_entries([]),
                wait: None,
            },
            all_values: block.key.with_text("${values}").with_raw(false),
        };
        Some(StackBlock {
            stack: index,
            is_remote: false,
            values,
            body: stack_body,
            generator: Some(Box::new(generator)),
        })
    }

    /// Makes the stack in which the chart's values are merged, and whose one output is its objects.
    fn generated_stack(&mut self, parent: &Stack, block: &Entry) -> Stack {
        let mut stack = Stack::empty(parent.file.clone(), &parent.folder);
        stack.layers = self.layers_from(&block.value);
        let names_an_object = |layer| matches!(layer, &LayerBlock::Object { .. });
        if stack.layers.iter().any(names_an_object) {
            stack.sources.clone_from(&parent.sources);
        }
        let objects = block.key.with_text("${object}").with_raw(false);
        let output = Entry::new(block.key.with_text("object"), objects);
        stack.outputs = Some(block.key.with_entries([output]).with_raw(false));
        stack
    }

    fn check_patches(&mut self, patches: Option<&Node>) {
        for patch in self.mistakes.list(patches, "`patches`") {
            if self.mistakes.check_keys(patch, "a patch", keys::PATCH) {
                let help = "say which objects it is for, as in `target: { kind: Deployment }`";
                self.mistakes.required(patch, patch, "target", help);
            }
        }
    }

    /// Returns the path of a chart's folder or archive, and opens its package if it has one. An
    /// error has already been reported.
    pub(super) fn chart_path(&mut self, chart: &Node) -> Result<String, Diagnostic> {
        let unusable = || Diagnostic::error("its `chart` has a mistake").at(chart.span());
        if chart.entries().is_none() {
            let advice = "write it out, so that `caisson get` can pin it";
            let written = self.mistakes.literal_with_advice(chart, "`chart`", advice);
            let written = written.ok_or_else(unusable)?;
            if RemoteSource::is_meant_by(written) {
                return self.remote_folder(written, chart);
            }
            let folder = self.local_folder(written);
            return folder.map_err(|error| self.mistakes.add_without_flaw(error.at(chart.span())));
        }

        let errors_before = self.mistakes.error_count;
        self.mistakes.check_keys(chart, "`chart`", keys::CHART);
        for key in ["repo", "name"] {
            self.mistakes.required(chart, chart, key, FORMS_OF_CHART);
        }
        let repo = self.mistakes.optional_literal(chart, "repo");
        let name = self.mistakes.optional_literal(chart, "name");
        let version = self.mistakes.optional_literal(chart, "version");
        match (repo, name) {
            (Some(repo), Some(name)) if self.mistakes.error_count == errors_before => {
                let parsed = RemoteSource::chart(&repo, &name, version.as_deref());
                self.package_folder(parsed, &repo, chart.get("repo").unwrap_or(chart))
            }
            _ => Err(unusable()),
        }
    }

    /// An error has already been reported.
    fn chart_files(&mut self, chart: &Node) -> Result<ChartFiles, Diagnostic> {
        let path = self.chart_path(chart)?;
        match self.read_chart(&path) {
            Ok(files) => Ok(ChartFiles { path, files }),
            Err(mut error) => {
                // The URL of a package may hold a login.
                error.conceal = package_path_of(&path).is_some();
                Err(self.mistakes.add_without_flaw(error.at(chart.span())))
            }
        }
    }

    fn read_chart(&self, chart: &str) -> Result<Vec<File>, Diagnostic> {
        let within = package_path_of(chart).or(self.bounds_of_sources());
        let paths = match self.inputs.list(chart, within) {
            Ok(Some(paths)) => paths,
            Ok(None) => vec![chart.to_owned()],
            Err(InputError::NotFound) => {
                let message = format!("there is no chart at `{chart}`");
                return Err(Diagnostic::error(message).help(FORMS_OF_CHART));
            }
            Err(error) => return Err(unreadable(chart, &error)),
        };
        let repository = join_path(chart, ".git") + "/";
        let (mut files, mut size) = (Vec::new(), 0);
        for path in paths {
            if path.starts_with(&repository) {
                continue;
            }
            let read = self.inputs.read(&path, within);
            let bytes = read.map_err(|error| unreadable(&path, &error))?;
            size += bytes.len();
            if size > PACKAGE_BYTES || files.len() == PACKAGE_FILES {
                let message = format!(
                    "the chart is past the limit of {} MiB and {PACKAGE_FILES} files",
                    PACKAGE_BYTES >> 20
                );
                return Err(Diagnostic::error(message).help("name the folder of its Chart.yaml"));
            }
            let bytes = bytes.into();
            files.push(File { path, bytes });
        }
        Ok(files)
    }
}
