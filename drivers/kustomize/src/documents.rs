//! From the text of a file to its documents, and from those to objects.

use std::rc::Rc;

use caisson_common::data::{Failure, Outcome, Value, budget, json};
use caisson_common::decryption::Decryption;
use caisson_common::flux::manifest::Manifest;
use caisson_common::types::Place;
use caisson_common::yaml::{Dialect, Node, Position, Reader, Source};
use serde::de::IgnoredAny;

use crate::field::Field;
use crate::tree::Tree;

/// A document, or an item of a `List`.
#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) manifest: Manifest,
    /// The node has each part of the value, as it does unless the value was decrypted or is JSON.
    is_as_written: bool,
}

impl Document {
    pub(crate) fn tree(&self) -> Tree {
        if self.is_as_written {
            Tree::from_node(&self.manifest.node)
        } else {
            Tree::from_value(&self.manifest.value)
        }
    }

    pub(crate) fn error(&self, keys: &[&str], message: impl Into<String>) -> Failure {
        Failure::new(message).moved_to(self.manifest.place(keys))
    }

    /// Fails unless there is a string under each of these paths.
    pub(crate) fn require(&self, paths: &[&[&str]]) -> Outcome<()> {
        for keys in paths {
            let name = keys.join(".");
            let written = self.manifest.value.at(keys);
            if written.is_some_and(|written| written.is_container()) {
                return Err(self.error(keys, format!("`{name}` must be a string")));
            }
            if self.manifest.text(keys).is_none() {
                let help = "a Kubernetes object has `apiVersion`, `kind` and `metadata.name`; \
                            if this file is something else, leave it out";
                let message = format!("this document has no `{name}`");
                return Err(self.error(keys, message).help(help));
            }
        }
        Ok(())
    }
}

/// Returns the documents that are not empty.
pub(crate) fn read(
    source: &Rc<Source>,
    decryption: &Rc<Decryption>,
    dialect: Dialect,
) -> Outcome<Vec<Document>> {
    budget::refill();
    let (nodes, is_yaml) = match read_yaml(source, dialect) {
        Ok(nodes) => (nodes, true),
        Err(failure) => (read_json_stream(source).ok_or(failure)??, false),
    };
    let mut documents = Vec::new();
    for node in nodes.into_iter().filter(|node| !node.value.is_null()) {
        documents.push(Document {
            manifest: Manifest {
                value: decryption.document(documents.len(), &node.value),
                node,
                source: source.clone(),
                decryption: decryption.clone(),
            },
            is_as_written: is_yaml && !decryption.has_documents(),
        });
    }
    Ok(documents)
}

/// Returns the documents of a string in a kustomization. Their places are in no file, so whoever
/// reports a failure about them must [check](is_placed) its place.
pub(crate) fn read_inline(field: &Field, dialect: Dialect) -> Outcome<Vec<Document>> {
    let source = Rc::new(Source {
        name: String::new(),
        text: field.text()?,
    });
    let mut documents = read(&source, &Rc::default(), dialect)
        .map_err(|failure| field.place().into_iter().fold(failure, Failure::moved_to))?;
    // A secret that was substituted into the text may be any part of it.
    if field.value.marks.is_secret() {
        for document in &mut documents {
            document.manifest.value = with_secret_content(&document.manifest.value);
            document.is_as_written = false;
        }
    }
    Ok(documents)
}

/// Marks all of a patch but what says which object it is for.
fn with_secret_content(patch: &Value) -> Value {
    let mut marked = patch.with_secret_leaves();
    for key in ["apiVersion", "kind"] {
        if let Some(held) = patch.at(&[key]) {
            marked = marked.with(key, Some(held.clone()));
        }
    }
    marked
}

/// Returns whether the failure points into a real file.
pub(crate) fn is_placed(failure: &Failure) -> bool {
    matches!(failure.error().place, Place::File(place) if !place.name.is_empty())
}

fn read_yaml(source: &Source, dialect: Dialect) -> Outcome<Vec<Rc<Node>>> {
    let nodes: Result<_, _> = Reader::new(&source.text, dialect).collect();
    nodes.map_err(|error| {
        let secret = may_hold_secrets(&source.text);
        error
            .failure(secret)
            .moved_to(source.place(&error.span, secret))
    })
}

/// Reads JSON objects that follow one another. Returns `None` if the text does not start with one.
fn read_json_stream(source: &Source) -> Option<Outcome<Vec<Rc<Node>>>> {
    let text = &*source.text;
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let (mut nodes, mut position, mut counted) = (Vec::new(), Position::default(), 0);
    loop {
        let start = text.len() - text[stream.byte_offset()..].trim_start().len();
        let passed = Position::after(&text[counted..start]);
        position.line += passed.line;
        position.column = passed.column + if passed.line == 0 { position.column } else { 0 };
        counted = start;
        let (read, first_line) = match stream.next() {
            None => return Some(Ok(nodes)),
            Some(Ok(_)) => (
                json::read_plain(&text[start..stream.byte_offset()]),
                position.line,
            ),
            Some(Err(_)) if nodes.is_empty() => return None,
            Some(Err(error)) => (Err(error), 0),
        };
        let mut node = Node::default();
        node.span = position..position;
        node.value = match read {
            Ok(value) => value,
            Err(error) => {
                let at = Position {
                    line: first_line + error.line().saturating_sub(1),
                    column: error.column().saturating_sub(1),
                };
                let failure = Failure::new("bad JSON").moved_to(source.place(&(at..at), false));
                return Some(Err(failure));
            }
        };
        nodes.push(Rc::new(node));
    }
}

/// Returns the documents as maps, with the items of each `List` in its place.
pub(crate) fn objects(documents: Vec<Document>) -> Outcome<Vec<Document>> {
    let mut objects = Vec::new();
    for document in documents {
        gather(document, &mut objects)?;
    }
    Ok(objects)
}

/// Does the same, and refuses what kustomize could not tell from another object.
pub(crate) fn named_objects(documents: Vec<Document>) -> Outcome<Vec<Document>> {
    let objects = objects(documents)?;
    for object in &objects {
        object.require(&[&["kind"], &["metadata", "name"]])?;
    }
    Ok(objects)
}

fn gather(document: Document, objects: &mut Vec<Document>) -> Outcome<()> {
    let manifest = &document.manifest;
    let Some(map) = manifest.value.as_map() else {
        let found = manifest.value.kind();
        let failure = Failure::new(format!("expected a Kubernetes object, found {found}"))
            .help("write each object as a map, with a line of `---` between two of them");
        // Nothing says what such a text is, so it may be a key or a password.
        return Err(failure.moved_to(manifest.source.place(&manifest.node.span, true)));
    };
    if map.entries.is_empty() {
        return Ok(());
    }
    let kind = manifest.text(&["kind"]).unwrap_or_default();
    let (Some(item_kind), Some(items)) = (kind.strip_suffix("List"), map.get("items")) else {
        objects.push(document);
        return Ok(());
    };
    if items.is_null() {
        return Ok(());
    }
    let items = items
        .items()
        .map_err(|_| document.error(&["items"], "`items` must be a list"))?;
    let written = manifest.node.field("items");
    for (position, value) in items.enumerate() {
        let mut item = document.clone();
        item.manifest.value = value;
        if let Some(child) = written.and_then(|list| list.node.element(position)) {
            item.manifest.node = child.node.clone();
        }
        // The API server leaves the type out of the items of a list such as a `PodList`.
        let value = &item.manifest.value;
        let is_untyped = value.at(&["kind"]).is_none() && value.at(&["apiVersion"]).is_none();
        if is_untyped && !item_kind.is_empty() && value.as_map().is_some() {
            item.manifest.value = value
                .with("kind", Some(item_kind.into()))
                .with("apiVersion", map.get("apiVersion").cloned());
            item.is_as_written = false;
        }
        gather(item, objects)?;
    }
    Ok(())
}

/// Returns whether the text may have a Secret's data in it: as an object, a patch or a generator's
/// literals. It goes by words, because it must also judge a text that cannot be parsed.
pub(crate) fn may_hold_secrets(text: &str) -> bool {
    let has = |word| {
        text.split(|c: char| !c.is_ascii_alphanumeric())
            .any(|written| written == word)
    };
    has("stringData")
        || (has("Secret") && has("data"))
        || (has("secretGenerator") && has("literals"))
        || (has("op") && text.contains("/data"))
}
