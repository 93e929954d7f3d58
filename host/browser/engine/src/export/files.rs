//! Withholds the secrets that are written in a stack's files, variables and flags.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use caisson_engine::Error;
use caisson_model::{FieldPath, Segment};
use serde_json::Value as Json;

use super::stand_ins::{from_base64, to_base64};
use super::trace::Trace;
use super::yaml::{Edits, Leaf, Outline, Scalar};
use crate::Folder;

const STACK_FILES: [&str; 2] = ["caisson.yaml", "caisson.yml"];
/// A document inside a ConfigMap inside a file, and no deeper.
const MOST_EMBEDDING: usize = 2;

type Index<'a> = HashMap<(usize, Vec<&'a str>), &'a str>;

/// The secret fields that drivers describe.
#[derive(Default)]
pub(super) struct SecretFields {
    /// By a type's own name, and under no name for drivers' own configs.
    pub(super) by_type: BTreeMap<String, BTreeSet<FieldPath>>,
    /// Texts in fields that a `diff` called secret.
    pub(super) texts: BTreeSet<String>,
    /// Where those fields' leaves were, by type: an expression there spells none of the texts.
    pub(super) leaves: BTreeMap<String, BTreeSet<FieldPath>>,
}

pub(super) struct Redactor<'a> {
    pub(super) trace: Trace,
    fields: &'a SecretFields,
    /// Keys of Secrets that are read as values documents.
    documents: BTreeSet<String>,
    secret_variables: BTreeSet<String>,
}

impl<'a> Redactor<'a> {
    pub(super) fn new(fields: &'a SecretFields) -> Self {
        Self {
            trace: Trace::default(),
            fields,
            documents: BTreeSet::new(),
            secret_variables: BTreeSet::new(),
        }
    }

    /// `named` has the files that stack files name. The others were read by expressions.
    pub(super) fn redact(
        &mut self,
        folder: &mut Folder,
        named: &BTreeSet<String>,
    ) -> Result<(), Error> {
        let outlines: BTreeMap<_, _> = folder
            .files
            .iter()
            .map(|(path, text)| (path.clone(), Outline::of(text)))
            .collect();
        let keys = outlines
            .values()
            .flatten()
            .flat_map(|outline| &outline.keys);
        self.trace.public.extend(keys.map(|key| key.text.clone()));
        let is_stack = |path: &String| {
            named.contains(path) && STACK_FILES.contains(&path.rsplit('/').next().unwrap_or(path))
        };

        if let Some((path, _)) = outlines
            .iter()
            .find(|(path, outline)| is_stack(path) && outline.is_none())
        {
            return Err(Error::Fatal(format!(
                "{path} is too intricate to be searched for secrets"
            )));
        }

        // Each pass may find that more goes into a secret. The last finds nothing new.
        let mut clean = BTreeMap::new();
        let mut known = None;
        while known.replace(self.findings()) != Some(self.findings()) {
            for (path, text) in &folder.files {
                let text = match &outlines[path] {
                    Some(outline) if is_stack(path) => self.stack(text, outline),
                    _ if named.contains(path) => continue,
                    _ => self.trace.sensitive_parts(text),
                };
                clean.insert(path.clone(), text);
            }
        }
        for (path, text) in &mut folder.files {
            let so_far = clean.remove(path);
            *text = match so_far {
                Some(text) if is_stack(path) => text,
                _ if self.trace.reads_file(path)
                    && (so_far.is_some() || self.is_named_as_secret(path)) =>
                {
                    self.whole(path, text)
                }
                Some(text) => self.data(&text, 0).unwrap_or(text),
                None => self
                    .data(text, MOST_EMBEDDING)
                    .unwrap_or_else(|| self.trace.stand_ins.withhold(text)),
            };
        }
        self.inputs(folder);
        Ok(())
    }

    fn findings(&self) -> usize {
        self.trace.chains.len() + self.trace.files.len()
    }

    fn is_named_as_secret(&self, path: &str) -> bool {
        self.trace
            .files
            .iter()
            .flatten()
            .any(|argument| argument.rsplit('/').next() == path.rsplit('/').next())
    }

    fn inputs(&mut self, folder: &mut Folder) {
        for (name, value) in &mut folder.variables {
            if self.secret_variables.contains(name) || self.trace.reaches(&[name]) {
                *value = self.text(value);
            }
        }
        for set in &mut folder.overrides.sets {
            if let Some((path, value)) = set.split_once('=')
                && (self.trace.reaches(&steps_of(path))
                    || value.contains('=') && !self.trace.chains.is_empty())
            {
                *set = format!("{path}={}", self.text(value));
            }
        }
    }

    /// Searches the files for every secret known by now, as in a comment or a copy.
    pub(super) fn sweep(&self, folder: &mut Folder) {
        let stand_ins = &self.trace.stand_ins;
        for text in folder.files.values_mut() {
            let outline = Outline::of(text).unwrap_or_default();
            let is_name =
                |leaf: &&Leaf| matches!(leaf.steps()[..], [_, _, "type" | "source"] | ["name"]);
            let names = outline
                .leaves
                .iter()
                .filter(is_name)
                .map(|leaf| &leaf.scalar)
                .chain(&outline.keys);
            let mut spared: Vec<_> = names.map(|scalar| scalar.range.clone()).collect();
            spared.sort_by_key(|range| range.start);
            *text = stand_ins.sweep(text, &spared);
        }
        for text in folder
            .variables
            .values_mut()
            .chain(&mut folder.overrides.sets)
        {
            *text = stand_ins.sweep(text, &[]);
        }
    }

    fn stack(&mut self, text: &str, outline: &Outline) -> String {
        let (index, mut edits) = (outline.index(), Edits::default());
        let (secret, plain): (Vec<_>, Vec<_>) = outline
            .leaves
            .iter()
            .partition(|leaf| self.is_secret(leaf, &index));
        for leaf in secret {
            self.trace.block = leaf.path.get(1).cloned().unwrap_or_default();
            let is_template = !leaf.raw && leaf.scalar.text.contains("${");
            let value = if is_template {
                self.trace.template(&leaf.scalar.text).into()
            } else {
                self.scalar(&leaf.scalar)
            };
            edits.set(&leaf.scalar, value);
        }
        for leaf in plain {
            self.trace.block = leaf.path.get(1).cloned().unwrap_or_default();
            self.note(leaf, &index);
            edits.set(
                &leaf.scalar,
                self.trace.sensitive_parts(&leaf.scalar.text).into(),
            );
        }
        edits.apply(text)
    }

    fn is_secret(&self, leaf: &Leaf, index: &Index) -> bool {
        let steps = leaf.steps();
        let described = |type_name: &str, within: &[&str]| {
            self.fields
                .by_type
                .get(type_name)
                .into_iter()
                .flatten()
                .any(|field| overlaps(field, within))
        };
        in_secret_object(leaf, index)
            || match steps[..] {
                ["state"] | ["environments", _, "state"] => true,
                ["drivers", _, "credentials" | "readCredentials", .., "for"] => false,
                ["drivers", _, "credentials" | "readCredentials", ..] => true,
                ["drivers", _, "config" | "readConfig", ref within @ ..] => described("", within),
                [
                    section @ ("resources" | "lookups"),
                    name,
                    "config",
                    ref within @ ..,
                ] => {
                    let full_type = index
                        .get(&(leaf.document, vec![section, name, "type"]))
                        .unwrap_or(&"");
                    let is_here = |field: &FieldPath| {
                        field.0.len() == within.len() && overlaps(field, within)
                    };
                    let is_marked = |type_name| {
                        described(type_name, within)
                            || self
                                .fields
                                .leaves
                                .get(type_name)
                                .into_iter()
                                .flatten()
                                .any(is_here)
                    };
                    full_type
                        .split_once('.')
                        .is_some_and(|(_, type_name)| is_marked(type_name))
                        || self.fields.texts.contains(&leaf.scalar.text)
                }
                ["values" | "locals" | "substitute" | "outputs", ..]
                | ["environments" | "stacks", _, "values" | "substitute", ..]
                | [_, _, "forEach", ..] => self.is_reached(&steps, &leaf.scalar.text),
                _ => false,
            }
    }

    fn is_reached(&self, steps: &[&str], text: &str) -> bool {
        self.trace.reaches(steps) || self.fields.texts.contains(text)
    }

    /// Learns from the entries of `variables` and `valuesFrom`.
    fn note(&mut self, leaf: &Leaf, index: &Index) {
        let steps = leaf.steps();
        let beside = |key| {
            index
                .get(&(leaf.document, [&steps[..steps.len() - 1], &[key]].concat()))
                .copied()
        };
        match steps[..] {
            ["variables", _, "name"] if beside("secret").is_some_and(|flag| flag != "false") => {
                self.secret_variables.insert(leaf.scalar.text.clone());
            }
            [.., "valuesFrom", _, "valuesKey"] if beside("targetPath").is_none() => {
                self.documents.insert(leaf.scalar.text.clone());
            }
            [.., "valuesFrom", _, "targetPath"]
                if self.trace.reaches(&steps_of(&leaf.scalar.text)) =>
            {
                match beside("file") {
                    Some(file) => self.trace.files.insert(Some(file.to_owned())),
                    None => self.trace.chains.insert(vec![
                        beside("valuesKey").unwrap_or("values.yaml").to_owned(),
                    ]),
                };
            }
            _ => {}
        }
    }

    /// A values file or manifests. With no `embedding`, a file that an expression read, of which
    /// only Secrets count.
    fn data(&mut self, text: &str, embedding: usize) -> Option<String> {
        let outline = Outline::of(text)?;
        let (index, mut edits) = (outline.index(), Edits::default());
        for leaf in &outline.leaves {
            let (steps, scalar) = (leaf.steps(), &leaf.scalar);
            let key = steps.last().copied().unwrap_or_default();
            let is_manifest = ["kind", "apiVersion"]
                .iter()
                .all(|key| index.contains_key(&(leaf.document, vec![key])));
            let is_entry =
                is_manifest && matches!(steps[..], [.., "data" | "binaryData" | "stringData", _]);
            let is_secret =
                in_secret_object(leaf, &index) || self.fields.texts.contains(&scalar.text);
            let is_secret =
                is_secret || (is_entry || !is_manifest) && self.is_reached(&steps, &scalar.text);
            let decoded =
                from_base64(&scalar.text).filter(|_| is_entry && !steps.contains(&"stringData"));
            let inside = decoded.as_deref().unwrap_or(&scalar.text);
            let value = match embedding.checked_sub(1) {
                _ if is_secret && !is_entry => {
                    edits.set(scalar, self.scalar(scalar));
                    continue;
                }
                _ if is_secret => self.whole(key, inside),
                Some(embedding) if is_entry => self
                    .data(inside, embedding)
                    .unwrap_or_else(|| inside.to_owned()),
                _ => continue,
            };
            if value != inside {
                edits.set(
                    scalar,
                    if decoded.is_some() {
                        to_base64(&value)
                    } else {
                        value
                    }
                    .into(),
                );
            }
        }
        Some(edits.apply(text))
    }

    /// Withholds all of a text. A document keeps its keys, so that references to them still
    /// resolve.
    fn whole(&mut self, name: &str, text: &str) -> String {
        let is_document = [".yaml", ".yml", ".json"]
            .iter()
            .any(|end| name.ends_with(end))
            || self.documents.contains(name);
        let outline = Outline::of(text).filter(|outline| is_document && !outline.keys.is_empty());
        let Some(outline) = outline else {
            return self.text(text);
        };
        let mut document = Json::Null;
        for leaf in &outline.leaves {
            *leaf
                .path
                .iter()
                .fold(&mut document, |parent, step| child(parent, step)) =
                self.scalar(&leaf.scalar);
        }
        document.to_string()
    }

    /// A number stays one, since a schema may want it.
    fn text(&mut self, secret: &str) -> String {
        let stand_in = self.trace.stand_ins.withhold(secret);
        if secret.trim().parse::<u64>().is_ok() {
            "1".to_owned()
        } else {
            stand_in
        }
    }

    fn scalar(&mut self, scalar: &Scalar) -> Json {
        match scalar.typed() {
            Some(Json::Null) => Json::Null,
            Some(Json::Bool(_)) => true.into(),
            Some(_) => {
                self.trace.stand_ins.withhold(&scalar.text);
                1.into()
            }
            None => self.text(&scalar.text).into(),
        }
    }
}

/// The names of the variables that the root stack declares.
pub(super) fn declared_variables(folder: &Folder) -> Vec<String> {
    let outline = STACK_FILES
        .iter()
        .find_map(|name| folder.files.get(*name))
        .and_then(|text| Outline::of(text))
        .unwrap_or_default();
    let is_name = |leaf: &&Leaf| {
        matches!(
            leaf.steps()[..],
            ["variables", _] | ["variables", _, "name"]
        )
    };
    outline
        .leaves
        .iter()
        .filter(is_name)
        .map(|leaf| leaf.scalar.text.clone())
        .collect()
}

/// In the entries of a Secret, or in its annotations, where kubectl leaves a copy of them.
fn in_secret_object(leaf: &Leaf, index: &Index) -> bool {
    let steps = leaf.steps();
    (0..steps.len()).any(|at| {
        matches!(
            steps[at..],
            ["data" | "stringData" | "binaryData", ..] | ["metadata", "annotations", ..]
        ) && index.get(&(leaf.document, [&steps[..at], &["kind"]].concat())) == Some(&"Secret")
    })
}

/// Whether one leads into the other. Any list position matches any other.
fn overlaps(field: &FieldPath, steps: &[&str]) -> bool {
    field
        .0
        .iter()
        .zip(steps)
        .all(|(segment, step)| match segment {
            Segment::Key(key) => key == step,
            Segment::Index(_) | Segment::Keyed(..) => step.starts_with('['),
        })
}

/// The keys of a path as `--set` spells it.
fn steps_of(path: &str) -> Vec<&str> {
    path.split('.')
        .map(|step| step.split('[').next().unwrap_or(step))
        .collect()
}

fn child<'a>(parent: &'a mut Json, step: &str) -> &'a mut Json {
    let position = step
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']')?.parse::<usize>().ok());
    match (position, &*parent) {
        (Some(_), Json::Array(_)) | (None, Json::Object(_)) => {}
        (Some(_), _) => *parent = Json::Array(Vec::new()),
        (None, _) => *parent = Json::Object(serde_json::Map::new()),
    }
    match (position, parent) {
        (Some(position), Json::Array(items)) => {
            items.extend((position >= items.len()).then_some(Json::Null));
            let at = position.min(items.len() - 1);
            &mut items[at]
        }
        (_, map) => &mut map[step],
    }
}
