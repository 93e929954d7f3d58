//! Lays an overlay over the discovered types, and checks the result against the document.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::{Error, Path, Result};
use serde_json::{Value, json};

use super::parse::{Entry, Keys, Layer, Start, decode, error_at, root};
use super::{Overlay, merge, request};
use crate::discovery::{Discovered, Discovery, LeftOut};
use crate::document::Document;
use crate::near;
use crate::outline::Outline;

/// All that a document and an overlay say of types, before inference.
#[derive(Debug, Default)]
pub(crate) struct Outlines {
    /// No overlay has an entry for these. They stay in this form since it takes far less memory.
    discovered: BTreeMap<String, Discovered>,
    types: BTreeMap<String, Layered>,
    defaults: Keys,
    /// These names are no types, though someone may well expect them to be.
    pub unavailable: BTreeMap<String, Unavailable>,
    /// These entries of the stack's own overlay do not fit the document.
    pub flaws: Vec<Flaw>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Unavailable {
    /// Discovery made no type of the path.
    LeftOut(LeftOut),
    RenamedTo(String),
    TakenOut,
    /// A built-in overlay has the type, and this says what the document lacks for it.
    NotInDocument(String),
}

#[derive(Debug, Clone)]
pub(crate) struct Flaw {
    /// The entry is for these types, or may have been meant for them.
    pub types: Vec<String>,
    pub error: Error,
}

/// One type, with the layers so far.
#[derive(Debug, Clone, Default)]
struct Layered {
    keys: Keys,
    reasons: Vec<String>,
    /// The stack's own overlay names these under `fields`.
    own_fields: BTreeSet<String>,
    own_outputs: BTreeSet<String>,
}

impl Overlay {
    pub(crate) fn apply(&self, document: &Document, discovery: Discovery) -> Outlines {
        let mut outlines = Outlines {
            discovered: discovery.types,
            ..Outlines::default()
        };
        for (name, left_out) in discovery.left_out {
            outlines
                .unavailable
                .insert(name, Unavailable::LeftOut(left_out));
        }
        for layer in &self.layers {
            outlines.defaults = merge::laid(&outlines.defaults, &layer.defaults);
            outlines.lay(document, layer);
        }
        outlines.leave_out_undocumented(document);
        outlines
    }
}

impl From<Discovered> for Layered {
    fn from(discovered: Discovered) -> Self {
        let mut keys = Keys::new();
        for (key, request) in discovered.requests {
            let call = json!({ "request": request });
            let value = if key == "update" { json!([call]) } else { call };
            keys.insert(key.into(), value);
        }
        if discovered.is_singleton {
            keys.insert("singleton".into(), true.into());
        }
        Self {
            keys,
            reasons: discovered.reasons,
            ..Self::default()
        }
    }
}

impl Outlines {
    pub(crate) fn names(&self) -> Vec<&str> {
        let names = self.discovered.keys().chain(self.types.keys());
        let mut names: Vec<&str> = names.map(String::as_str).collect();
        names.sort_unstable();
        names
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.types.contains_key(name) || self.discovered.contains_key(name)
    }

    fn get(&self, name: &str) -> Option<Layered> {
        let layered = self.types.get(name).cloned();
        layered.or_else(|| self.discovered.get(name).cloned().map(Layered::from))
    }

    /// Returns whether there was such a type.
    fn remove(&mut self, name: &str) -> bool {
        self.types.remove(name).is_some() || self.discovered.remove(name).is_some()
    }

    pub(crate) fn is_listed(&self, name: &str) -> bool {
        self.discovered
            .get(name)
            .is_none_or(|found| found.is_listed)
    }

    pub(crate) fn outline(&self, name: &str) -> Result<Option<Outline>> {
        let Some(layered) = self.get(name) else {
            return Ok(None);
        };
        let keys = merge::with_defaults(&self.defaults, &layered.keys);
        let mut outline: Outline = decode(&keys.into(), &place_of(name))?;
        outline.reasons = layered.reasons.clone();
        outline.own_outputs = layered.own_outputs.clone();
        outline.reasons.extend(outline.note.clone());
        let own = |key: &str, name: &str| layered.keys.get(key)?.get(name);
        for name in outline.fields.keys() {
            let is_described = own("fields", name).is_some_and(|own| own.get("schema").is_some());
            if !is_described && !layered.own_fields.contains(name) {
                outline.fields_if_present.insert(name.clone());
            }
        }
        for name in outline.outputs.keys() {
            if own("outputs", name).is_none() {
                outline.outputs_if_present.insert(name.clone());
            }
        }
        Ok(Some(outline))
    }

    /// Every entry sees the types as the lower layers left them, so that order cannot matter.
    fn lay(&mut self, document: &Document, layer: &Layer) {
        let mut results = Vec::new();
        for (name, entry) in &layer.types {
            let result = match entry {
                Some(entry) => self.laid(document, layer, name, entry).map(Some),
                None if self.has(name) || self.unavailable.contains_key(name) => Ok(None),
                None => Err(self.no_such_type(name, &place_of(name), "")),
            };
            results.push((name, result));
        }
        for (name, entry) in &layer.types {
            if let Some(Start::From(old)) = entry.as_ref().map(|entry| &entry.start)
                && self.remove(old)
            {
                let renamed = Unavailable::RenamedTo(name.clone());
                self.unavailable.insert(old.clone(), renamed);
            }
        }
        for (name, result) in results {
            self.remove(name);
            self.unavailable.remove(name);
            let unavailable = match (result, layer.built_in) {
                (Ok(Some(layered)), _) => {
                    self.types.insert(name.clone(), layered);
                    continue;
                }
                (Ok(None), _) => Unavailable::TakenOut,
                (Err(_), Some(_)) => Unavailable::NotInDocument("its paths".into()),
                (Err(mut flaw), None) => {
                    flaw.types.push(name.clone());
                    self.flaws.push(flaw);
                    continue;
                }
            };
            self.unavailable.insert(name.clone(), unavailable);
        }
    }

    fn laid(
        &self,
        document: &Document,
        layer: &Layer,
        name: &str,
        entry: &Entry,
    ) -> Result<Layered, Flaw> {
        let place = place_of(name);
        let mut layered = self.start_of(name, entry)?;
        let lacking = merge::lay_entry(&mut layered.keys, &entry.keys);

        layered.reasons.push(reason(layer, name, entry));
        if layer.built_in.is_some() {
            return Ok(layered);
        }

        let flaw = |place: &Path, problem: String| Flaw {
            types: Vec::new(),
            error: error_at(place, problem),
        };
        if let Some(key) = lacking.first() {
            let problem = format!("the type has no such `{key}` to correct, so give a `request`");
            return Err(flaw(&place.key(key), problem));
        }
        for (operation, place) in &entry.operations {
            if !self.has_own_schemas(&layered)
                && request::in_document(document, operation).is_none()
            {
                return Err(flaw(place, request::explain_missing(document, operation)));
            }
        }
        if let Some(Value::Object(fields)) = entry.keys.get("fields") {
            layered.own_fields.extend(fields.keys().cloned());
        }
        if let Some(Value::Object(outputs)) = entry.keys.get("outputs") {
            layered.own_outputs.extend(outputs.keys().cloned());
        }
        Ok(layered)
    }

    fn start_of(&self, name: &str, entry: &Entry) -> Result<Layered, Flaw> {
        let gives = |key: &str| {
            entry
                .keys
                .get(key)
                .is_some_and(|c| c.get("request").is_some())
        };
        let can_stand_alone = gives("create") || gives("read") || gives("list");
        let lower = match &entry.start {
            Start::From(other) => {
                let place = place_of(name).key("from");
                let lower = self.get(other);
                return lower.ok_or_else(|| self.no_such_type(other, &place, ""));
            }
            Start::OwnName => self.get(name),
            Start::Nothing => None,
        };
        let is_whole = gives("create") && (gives("read") || gives("list"));
        let is_singleton = entry.keys.get("singleton") == Some(&Value::Bool(true));
        match lower {
            // The two have only their name in common, and must not share a delete.
            Some(lower) if is_whole && !share_path(&lower.keys, &entry.keys) => {
                Ok(Layered::default())
            }
            Some(lower) => Ok(lower),
            None if can_stand_alone || (is_singleton && entry.keys.contains_key("update")) => {
                Ok(Layered::default())
            }
            None => {
                let advice = "; to add a type, give its `create`, `read` or `list`";
                Err(self.no_such_type(name, &place_of(name), advice))
            }
        }
    }

    fn no_such_type(&self, name: &str, place: &Path, advice: &str) -> Flaw {
        let near = near::type_names(name, &self.names());
        let advice = match self.unavailable.get(name) {
            Some(unavailable) => format!(", since {}", unavailable.explain(name)),
            None if near.is_empty() => advice.to_owned(),
            None => near::did_you_mean(&near),
        };
        Flaw {
            types: near.into_iter().map(str::to_owned).collect(),
            error: error_at(place, format!("there is no type `{name}`{advice}")),
        }
    }

    fn has_own_schemas(&self, layered: &Layered) -> bool {
        let said = layered.keys.get("ownSchemas");
        said.or(self.defaults.get("ownSchemas")) == Some(&Value::Bool(true))
    }

    /// This waits for the last layer, since that may take out the call that the document lacks.
    fn leave_out_undocumented(&mut self, document: &Document) {
        for (name, mut layered) in std::mem::take(&mut self.types) {
            let mut missing = None;
            for (_, call) in merge::calls_mut(&mut layered.keys) {
                let operation = call.get("like").or(call.get("request"));
                let operation = operation.and_then(Value::as_str).unwrap_or_default();
                match request::in_document(document, operation) {
                    None => missing = Some(format!("`{operation}`")),
                    Some(found) if found == operation => {}
                    Some(found) => drop(call.insert("like".into(), found.into())),
                }
            }
            match missing {
                Some(missing) if !self.has_own_schemas(&layered) => {
                    self.unavailable
                        .insert(name, Unavailable::NotInDocument(missing));
                }
                _ => drop(self.types.insert(name, layered)),
            }
        }
    }
}

impl Unavailable {
    /// Returns a clause that can follow "since".
    pub(crate) fn explain(&self, name: &str) -> String {
        match self {
            Self::RenamedTo(new) => format!("the overlay renames it to `{new}`"),
            Self::TakenOut => "the overlay takes it out".into(),
            Self::NotInDocument(missing) => {
                format!("the built-in overlay has it, but this document lacks {missing}")
            }
            Self::LeftOut(left_out) => {
                let LeftOut { path, reason, .. } = left_out;
                let mut text = format!("the rules leave out `{path}`: {reason}.");
                text += " If it is an object, start from these lines in the driver's config:";
                text += &format!("\n  overlay:\n    types:\n      {name}:");
                for (key, request) in &left_out.requests {
                    text += &format!("\n        {key}: {request}");
                }
                text
            }
        }
    }
}

fn place_of(name: &str) -> Path {
    root().key("types").key(name)
}

fn share_path(lower: &Keys, entry: &Keys) -> bool {
    let mut given = Vec::new();
    for call in merge::calls(entry) {
        given.extend(
            ["request", "like"]
                .iter()
                .filter_map(|key| call.get(*key)?.as_str()),
        );
    }
    let mut inherited = merge::requests(lower).into_iter();
    inherited.any(|old| given.iter().any(|new| request::have_same_path(old, new)))
}

fn reason(layer: &Layer, name: &str, entry: &Entry) -> String {
    let author = match layer.built_in {
        Some(name) => format!("The built-in overlay `{name}`"),
        None => "The stack's overlay".to_owned(),
    };
    let mut deeds = Vec::new();
    if let Start::From(old) = &entry.start
        && old != name
    {
        deeds.push(format!("makes it from `{old}`"));
    }
    if entry.keys.is_empty() {
        deeds.push("keeps it as it is".into());
    } else {
        let keys: Vec<&str> = entry.keys.keys().map(String::as_str).collect();
        deeds.push(format!("sets `{}`", keys.join("`, `")));
    }
    format!("{author} {}.", deeds.join(", and "))
}
