//! From the text that templates print to documents in Helm's order, and from those to objects.

mod definitions;
mod objects;
mod order;
mod split;

use std::ops::Range;

use caisson_common::data as common;
use caisson_common::yaml::Dialect;
use caisson_model::rendering::Problem;

pub(crate) use self::definitions::{defined_api_versions, definition_files, is_definition_file};
pub(crate) use self::objects::to_objects;
use crate::chart::Loaded;
use crate::failure::Failure;
use crate::formats::yaml_reader::{self, Document};
use crate::value::{Text, TextBuilder};
use crate::{budget, problems};

const HOOK_ANNOTATION: &str = "helm.sh/hook";
const HOOK_EVENTS: [&str; 10] = [
    "pre-install",
    "post-install",
    "pre-upgrade",
    "post-upgrade",
    "pre-delete",
    "post-delete",
    "pre-rollback",
    "post-rollback",
    "test",
    "test-success",
];

/// What one template printed, or one file of `crds/`.
pub(crate) struct Output {
    /// Helm calls the file by this name.
    pub(crate) name: String,
    /// Messages call the text by this name.
    pub(crate) label: String,
    pub(crate) text: Text,
}

/// One part of an output, between two lines of `---`.
pub(crate) struct Manifest<'a> {
    output: &'a Output,
    /// This is where the part starts in the output.
    start: usize,
    text: Text,
    documents: Vec<Document>,
    kind: String,
    is_hook: bool,
}

/// Returns the parts of all outputs in the order of `helm template`.
pub(crate) fn sorted<'a>(
    outputs: &'a [Output],
    warnings: &mut Vec<Problem>,
) -> Loaded<Vec<Manifest<'a>>> {
    let mut manifests = Vec::new();
    for output in outputs {
        for range in split::parts(output.text.as_bytes())? {
            let mut manifest = Manifest::read_part(output, range, warnings)?;
            if manifest.read_head()? {
                manifests.push(manifest);
            } else {
                let name = &output.name;
                warnings.push(problems::warning(format!(
                    "an object of `{name}` is left out, since its `{HOOK_ANNOTATION}` is not one \
                     that Helm 4 knows"
                )));
            }
        }
    }
    manifests.sort_by(|left, right| left.rank().cmp(&right.rank()));
    Ok(manifests)
}

/// Returns what `helm template` prints.
pub(crate) fn to_text(definitions: &[Output], manifests: &[Manifest]) -> Text {
    let mut text = TextBuilder::new();
    for file in definitions {
        add_part(&mut text, &file.name, &file.text);
    }
    for manifest in manifests.iter().filter(|manifest| !manifest.is_hook) {
        add_part(&mut text, &manifest.output.name, &manifest.text);
    }
    let ordinary = text.finish();
    let trailing_space = ordinary.as_str().len() - ordinary.as_str().trim_end().len();
    let mut text = TextBuilder::new();
    text.push_slice(&ordinary, 0..ordinary.len() - trailing_space);
    text.push("\n");
    for hook in manifests.iter().filter(|manifest| manifest.is_hook) {
        add_part(&mut text, &hook.output.name, &hook.text);
    }
    text.finish()
}

fn add_part(text: &mut TextBuilder, name: &str, part: &Text) {
    text.push(format!("---\n# Source: {name}\n"));
    text.push_text(part);
    text.push("\n");
}

impl<'a> Manifest<'a> {
    /// Helm reads a part only to the end of its first document, so what is wrong after that is just
    /// a warning.
    fn read_part(
        output: &'a Output,
        range: Range<usize>,
        warnings: &mut Vec<Problem>,
    ) -> Loaded<Self> {
        Self::read(output, range.clone(), usize::MAX).or_else(|problem| {
            let Ok(first) = Self::read(output, range, 1) else {
                return Err(problem);
            };
            // Each warning carries a copy of the whole text.
            budget::spend(output.text.len())?;
            warnings.push(Problem {
                is_warning: true,
                message: "this and the rest of the document are ignored, as they are by Helm"
                    .into(),
                help: Some("check its indentation".into()),
                ..problem
            });
            Ok(first)
        })
    }

    fn read(output: &'a Output, range: Range<usize>, most_documents: usize) -> Loaded<Self> {
        let mut manifest = Self {
            output,
            start: range.start,
            text: output.text.slice(range),
            documents: Vec::new(),
            kind: String::new(),
            is_hook: false,
        };
        // Helm adds a line break to each part, which a block scalar at its end takes in.
        let mut ended = TextBuilder::new();
        ended.push_text(&manifest.text);
        ended.push("\n");
        manifest.documents =
            yaml_reader::read(&ended.finish(), Dialect::Kubernetes, most_documents)
                .map_err(|bad| manifest.problem(bad.failure, bad.range))?;
        for document in &manifest.documents {
            let summary = document.node.value.summary();
            budget::check_text(summary.bytes)?;
            budget::spend(summary.nodes.saturating_mul(objects::STEPS_PER_NODE))?;
        }
        Ok(manifest)
    }

    fn rank(&self) -> (bool, usize, &str) {
        (self.is_hook, order::position(&self.kind), &self.kind)
    }

    /// The range is one of this part's bytes.
    fn problem(&self, failure: Failure, range: Range<usize>) -> Problem {
        // The text may be huge, and no one line of it is to blame.
        if failure.is_limit() {
            let (label, limit) = (&self.output.label, failure.0.message);
            return Problem::error(format!("cannot read {label}: {limit}"));
        }
        let range = self.start + range.start..self.start + range.end;
        let mut place = problems::place(&self.output.label, &self.output.text, range);
        // The data of a Secret is never shown, even if it came from a plain value.
        let lines = self.output.text.as_str().lines();
        let mut kinds = lines.filter_map(|line| line.trim_start().strip_prefix("kind:"));
        place.is_secret = kinds.any(|kind| kind.trim().trim_matches(['"', '\'']) == "Secret");
        problems::from_failure(failure, Some(place))
    }

    fn problem_at_start(&self, failure: Failure, document: &Document) -> Problem {
        let start = document.node.span.start.offset(self.text.as_str());
        let line = self.text.as_str()[start..]
            .lines()
            .next()
            .unwrap_or_default();
        self.problem(failure, start..start + line.len())
    }

    /// Reads the few fields that Helm sorts by, and returns whether Helm keeps the part.
    fn read_head(&mut self) -> Loaded<bool> {
        let Some(document) = self.documents.first() else {
            return Ok(true);
        };
        let value = &document.node.value;
        check_head(value).map_err(|failure| self.problem_at_start(failure, document))?;
        let text_at = |keys: &[&str]| Some(value.at(keys)?.to_text().unwrap_or_default());
        self.kind = text_at(&["kind"]).unwrap_or_default().to_string();
        let Some(events) = text_at(&["metadata", "annotations", HOOK_ANNOTATION]) else {
            return Ok(true);
        };
        self.is_hook = true;
        let is_known = |event: &str| HOOK_EVENTS.contains(&event.trim().to_lowercase().as_str());
        Ok(events.split(',').all(is_known))
    }
}

/// Helm refuses a document whose head has the wrong shape, even when it only prints it.
fn check_head(document: &common::Value) -> Result<(), Failure> {
    let mismatch = |what: &str, wanted: &str, found: &common::Value| {
        Failure::safe(format!("{what} must be {wanted}, not {}", found.kind()))
            .help("check the indentation, and each `{{-` or `-}}` that joins two lines")
    };
    let maps: [(&[&str], &str); 3] = [
        (&[], "a document"),
        (&["metadata"], "`metadata`"),
        (&["metadata", "annotations"], "`metadata.annotations`"),
    ];
    for (keys, what) in maps {
        if let Some(found) = document.at(keys)
            && !found.is_null()
            && found.as_map().is_none()
        {
            return Err(mismatch(what, "a map", found));
        }
    }
    for keys in [&["apiVersion"][..], &["kind"], &["metadata", "name"]] {
        if let Some(found) = document.at(keys).filter(|found| found.is_container()) {
            return Err(mismatch(
                &format!("`{}`", keys.join(".")),
                "a string",
                found,
            ));
        }
    }
    let annotations = document
        .at(&["metadata", "annotations"])
        .and_then(common::Value::as_map);
    let mut annotations = annotations.iter().flat_map(|map| &map.entries);
    match annotations.find(|(_, found)| found.is_container()) {
        Some((_, found)) => Err(mismatch("each annotation", "a string", found)),
        None => Ok(()),
    }
}
