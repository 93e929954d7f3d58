//! What the renderings of charts and manifests show about a stack's secrets.

use std::collections::{BTreeMap, BTreeSet};

use caisson_model::rendering::chart::{ChartReply, ChartRequest};
use caisson_model::rendering::manifests::ManifestsReply;
use caisson_model::rendering::{Job, RenderedObject, Renderer, Reply};
use caisson_model::{Value, stored};

use crate::stand_ins::from_base64;

const ENTRY_FIELDS: [&str; 2] = ["data", "stringData"];

#[derive(Default)]
pub(crate) struct Rendered {
    /// The paths of the files that a renderer was given.
    pub files: BTreeSet<String>,
    /// The entries of the rendered Secrets, both as written and decoded.
    pub entries: BTreeSet<String>,
    /// The kinds, versions, names and namespaces of the objects, of which their addresses are made.
    pub names: BTreeSet<String>,
    /// The jobs of the charts that have Secrets, by their chart and values.
    pub charts_with_secrets: BTreeMap<(String, String), Job>,
}

impl Rendered {
    /// Returns the values that the job was given, with their marks.
    pub(crate) fn note(&mut self, job: Job, reply: Option<&str>) -> Value {
        self.files
            .extend(job.files.iter().map(|file| file.path.clone()));
        let mut has_secrets = false;
        for object in objects_in(job.renderer, reply.unwrap_or_default()) {
            has_secrets |= self.note_object(&object.manifest);
        }
        if job.renderer != Renderer::Helm {
            return Value::Null;
        }
        let request: ChartRequest = stored::from_slice(job.request.as_bytes()).unwrap_or_default();
        if has_secrets {
            let key = (request.chart, request.values.to_revealed_json().to_string());
            self.charts_with_secrets.insert(key, job);
        }
        request.values
    }

    /// Returns whether the text is an entry, and so is to be withheld wherever else it stands. A
    /// switch is not, and nor is a user's name that equals an object's.
    pub(crate) fn is_telling_entry(&self, text: &str) -> bool {
        self.entries.contains(text)
            && !self.names.contains(text)
            && !matches!(text, "true" | "false")
    }

    /// Returns whether the object is a Secret with entries.
    fn note_object(&mut self, manifest: &Value) -> bool {
        let metadata = manifest.field("metadata").unwrap_or(&Value::Null);
        for name in [
            manifest.field("apiVersion"),
            manifest.field("kind"),
            metadata.field("name"),
            metadata.field("namespace"),
        ] {
            if let Some(Value::String(unmarked)) = name {
                self.names.insert(unmarked.clone());
            }
        }
        let entries = secret_entries(manifest);
        for text in entries.iter().filter_map(|entry| entry.as_str()) {
            let spellings = [Some(text.to_owned()), from_base64(text)];
            for spelling in spellings.iter().flatten() {
                if !spelling.trim().is_empty() {
                    self.entries.insert(spelling.trim().to_owned());
                }
            }
        }
        !entries.is_empty()
    }
}

/// Returns nothing for any object but a Secret.
pub(crate) fn secret_entries(manifest: &Value) -> Vec<&Value> {
    let mut entries = Vec::new();
    if is_secret_object(manifest) {
        for field in ENTRY_FIELDS {
            if let Some(map) = manifest.field(field).and_then(Value::as_map) {
                entries.extend(map.iter().map(|(_, entry)| entry));
            }
        }
    }
    entries
}

fn is_secret_object(manifest: &Value) -> bool {
    manifest.field("kind").and_then(Value::as_str) == Some("Secret")
}

fn objects_in(renderer: Renderer, reply: &str) -> Vec<RenderedObject> {
    match renderer {
        Renderer::Helm => match ChartReply::from_json(reply) {
            Ok(Reply::Done(chart)) => [chart.definitions, chart.objects].concat(),
            _ => Vec::new(),
        },
        Renderer::Kustomize => match ManifestsReply::from_json(reply) {
            Ok(Reply::Done(done)) => done.objects.into_iter().map(|(object, _)| object).collect(),
            _ => Vec::new(),
        },
    }
}
