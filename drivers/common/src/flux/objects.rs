//! Finding ConfigMaps and Secrets, and reading their keys.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::manifest::{self, Manifest};
use crate::data::{Failure, Outcome, Text, Value, fail};
use crate::decryption::Decryption;
use crate::go_base64::decode_base64;
use crate::helm::ValuesText;
use crate::sops;
use crate::yaml::{Position, Role, Source};

/// Each value is a string.
pub type Variables = BTreeMap<Text, Value>;

const DEFAULT_VALUES_KEY: &str = "values.yaml";

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub kind: Text,
    /// If this is `None`, any namespace will do, as long as just one object matches.
    pub namespace: Option<Text>,
    pub name: Text,
    pub optional: bool,
}

impl Reference {
    pub fn label(&self) -> String {
        manifest::label(&self.kind, self.namespace.as_deref(), &self.name)
    }
}

#[derive(Default)]
pub struct Objects {
    by_name: BTreeMap<Text, Vec<Manifest>>,
    /// The objects whose names are encrypted, as SOPS leaves them unless it is told which fields to
    /// encrypt.
    nameless: Vec<Manifest>,
    /// The Secrets that an operator makes in the cluster, each with the label of what asks for it.
    promised: BTreeMap<(Option<Text>, Text), String>,
    /// Whether the objects are what kustomize has built, and not just what files hold.
    is_built: bool,
    missing: RefCell<BTreeSet<Reference>>,
    warnings: RefCell<Vec<Failure>>,
}

impl Objects {
    pub fn of_build() -> Self {
        Self {
            is_built: true,
            ..Self::default()
        }
    }

    /// Adds the ConfigMaps and Secrets in a file.
    pub fn read(&mut self, source: &Rc<Source>, decryption: &Rc<Decryption>) -> Outcome<()> {
        let (manifests, failure) = manifest::read(source, decryption);
        manifests.iter().for_each(|manifest| self.add(manifest));
        failure.map_or(Ok(()), Err)
    }

    pub fn add(&mut self, manifest: &Manifest) {
        let Some(name) = manifest.name() else { return };
        if sops::is_ciphertext(&name) {
            self.nameless.push(manifest.clone());
        } else if manifest.is_secret() || manifest.is("v1", "ConfigMap") {
            self.by_name.entry(name).or_default().push(manifest.clone());
        } else if self.is_built && manifest.promises_secret() {
            let name = manifest.text(&["spec", "target", "name"]).unwrap_or(name);
            self.promised
                .insert((manifest.namespace(), name), manifest.label());
        }
    }

    pub fn take_warnings(&self) -> Vec<Failure> {
        self.warnings.take()
    }

    pub fn take_missing(&self) -> BTreeSet<Reference> {
        self.missing.take()
    }

    /// An object with no namespace stands for any, since kustomize may yet give it one.
    fn find(&self, reference: &Reference, near: Option<&Source>) -> Outcome<Option<&Manifest>> {
        if !matches!(&*reference.kind, "ConfigMap" | "Secret") {
            let failure = Failure::new(format!(
                "cannot read values from the kind `{}`",
                reference.kind
            ));
            return Err(failure.suggest(&reference.kind, ["ConfigMap", "Secret"]));
        }
        let rank = |object: &Manifest| {
            let is_exact = object.namespace() == reference.namespace;
            let fits = is_exact || object.namespace().is_none() || reference.namespace.is_none();
            let nearness = near.map_or(0, |near| shared_folders(&near.name, &object.source.name));
            (fits && object.is("v1", &reference.kind))
                .then_some((is_exact && reference.namespace.is_some(), nearness))
        };
        let named = self
            .by_name
            .get(&reference.name)
            .map_or(&[][..], Vec::as_slice);
        let Some(best) = named.iter().filter_map(rank).max() else {
            self.missing.borrow_mut().insert(Reference {
                optional: false,
                ..reference.clone()
            });
            return Ok(None);
        };
        let mut found = named.iter().filter(|object| rank(object) == Some(best));
        let first = found.next();
        let differs = |one: &Manifest, other: &Manifest| {
            !crate::data::equals(&one.value, &other.value)
                .is_ok_and(|same| same.to_bool().unwrap_or(false))
        };
        match first.and_then(|first| Some((first, found.find(|other| differs(first, other))?))) {
            None => Ok(first),
            Some((one, other)) => Err(Failure::new(format!(
                "{} could be {} in {} or {} in {}",
                reference.label(),
                one.label(),
                one.source.name,
                other.label(),
                other.source.name
            ))
            .help("name the namespace, or leave one of the two out")),
        }
    }

    pub fn not_found(&self, reference: &Reference) -> Failure {
        let failure = Failure::new(format!("{} was not found", reference.label()));
        let key = (reference.namespace.clone(), reference.name.clone());
        if let ("Secret", Some(maker)) = (&*reference.kind, self.promised.get(&key)) {
            return failure.help(format!(
                "{maker} makes it in the cluster, so its values cannot be known here"
            ));
        }
        let elsewhere = self
            .by_name
            .get(&reference.name)
            .and_then(|named| named.first());
        let names = self.by_name.values().flatten();
        // Any name of one letter is one slip away from any other.
        let near = || {
            caisson_model::nearest(&reference.name, names.filter_map(Manifest::public_name))
                .filter(|_| !self.is_built || reference.name.len() > 1)
        };
        let help = match elsewhere
            .map(Manifest::label)
            .or_else(|| near().map(|name| format!("`{name}`")))
        {
            Some(other) => format!("did you mean {other}?"),
            None if !self.nameless.is_empty() => {
                format!(
                    "even the names in {} are encrypted with SOPS: {}",
                    self.nameless[0].source.name,
                    sops::advice(self.nameless[0].decryption.obstacle.as_ref())
                )
            }
            None if self.is_built => {
                "no Kustomization that was built produces it; add the path of one that does, or \
                 set `optional: true`"
                    .into()
            }
            None => {
                "add its manifest, or set `optional: true`; if it is generated, read the output \
                 of `kustomize build`"
                    .into()
            }
        };
        failure.help(help)
    }

    /// Returns the text that an entry of `valuesFrom` names, or `None` if it is optional and
    /// absent.
    pub fn values_text(
        &self,
        reference: &Reference,
        key: Option<&str>,
        near: Option<&Source>,
    ) -> Outcome<Option<ValuesText>> {
        let key = key.unwrap_or(DEFAULT_VALUES_KEY);
        let Some(object) = self.find(reference, near)? else {
            return if reference.optional {
                Ok(self.nameless_entry(key))
            } else {
                Err(self.not_found(reference))
            };
        };
        match self.entry(object, key) {
            Ok(None) if !reference.optional => {
                let failure = Failure::new(format!("{} has no key `{key}`", object.label()));
                Err(failure.suggest(key, keys(object)))
            }
            Err(failure) if reference.optional => Err(failure.help(
                "`optional` skips only what is absent; a cluster may treat this entry differently",
            )),
            entry => entry,
        }
    }

    /// An object that has the key but whose name is encrypted may be the one that is meant, so it
    /// is not skipped.
    fn nameless_entry(&self, key: &str) -> Option<ValuesText> {
        let has_key = |object: &&Manifest| {
            ["data", "stringData"]
                .iter()
                .any(|field| object.value.at(&[field, key]).is_some())
        };
        let object = self.nameless.iter().find(has_key)?;
        Some(ValuesText {
            text: sops::placeholder(key).into(),
            secret: false,
            is_file: false,
            label: format!("key `{key}` of an object in {}", object.source.name).into(),
            source: object.source.clone(),
            span: object.span(&[]),
            start: None,
            decryption: object.decryption.clone(),
        })
    }

    /// Returns every key of the object that an entry of `substituteFrom` names, or `None` if it is
    /// absent.
    pub fn variables(
        &self,
        reference: &Reference,
        near: Option<&Source>,
    ) -> Outcome<Option<Variables>> {
        let Some(object) = self.find(reference, near)? else {
            return Ok(None);
        };
        let mut variables = Variables::new();
        for key in keys(object) {
            let Some(entry) = self.entry(object, key)? else {
                continue;
            };
            variables.insert(
                key.into(),
                Value::from(entry.text.replace('\n', "")).marked(&entry.marks_as_a_whole()),
            );
        }
        Ok(Some(variables))
    }

    fn entry(&self, object: &Manifest, key: &str) -> Outcome<Option<ValuesText>> {
        let found = fields(object)
            .into_iter()
            .find_map(|(field, form)| Some((field, form, object.value.at(&[field, key])?)));
        let Some((field, form, written)) = found else {
            return Ok(None);
        };
        let about = |failure: Failure| {
            failure
                .within(&format!("{}, key `{key}`", object.label()))
                .moved_to(object.place(&[field, key]))
        };
        let warn = |message: &str, help: &str| {
            self.warnings
                .borrow_mut()
                .push(about(Failure::new(message).help(help)))
        };
        if field == "binaryData" {
            warn(
                "this is read from `binaryData`, which a cluster's Flux does not see",
                "move it to `data`",
            );
        }
        let is_encrypted = written.as_str().is_some_and(sops::is_ciphertext);
        let text = match written {
            _ if is_encrypted => sops::placeholder(key).into(),
            _ if written.is_null() => Text::default(),
            _ if written.is_container() => return Err(about(written.mismatch("a string"))),
            _ if form == Form::Base64 => decode(&written.to_text()?).map_err(about)?,
            _ => written.to_text()?,
        };
        let block = object
            .child(&[field, key])
            .filter(|child| child.node.role == Role::Block && form == Form::Plain);
        // A block's span starts at its first line that is not blank.
        let blank_lines = text.len() - text.trim_start_matches('\n').len();
        let start = block.map(|child| child.node.span.start);
        Ok(Some(ValuesText {
            text,
            secret: !is_encrypted && (object.is_secret() || written.marks.is_secret()),
            is_file: false,
            label: format!(
                "key `{key}` of {} in {}",
                object.label(),
                object.source.name
            )
            .into(),
            source: object.source.clone(),
            span: object.span(&[field, key]),
            start: start.map(|start| Position {
                line: start.line.saturating_sub(blank_lines),
                ..start
            }),
            decryption: object.decryption.clone(),
        }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    Base64,
}

/// Returns the fields that hold an object's keys. The one that takes precedence comes first.
fn fields(object: &Manifest) -> [(&'static str, Form); 2] {
    if object.is_secret() {
        [("stringData", Form::Plain), ("data", Form::Base64)]
    } else {
        [("data", Form::Plain), ("binaryData", Form::Base64)]
    }
}

fn keys(object: &Manifest) -> BTreeSet<&str> {
    fields(object)
        .into_iter()
        .filter_map(|(field, _)| object.value.at(&[field])?.as_map())
        .flat_map(|map| map.keys())
        .collect()
}

fn decode(text: &str) -> Outcome<Text> {
    String::from_utf8(decode_base64(text)?)
        .map(Text::from)
        .or_else(|_| fail("the decoded bytes are not UTF-8"))
}

fn shared_folders(a: &str, b: &str) -> usize {
    let folders = |path| str::split_inclusive(path, '/').filter(|part| part.ends_with('/'));
    folders(a)
        .zip(folders(b))
        .take_while(|(a, b)| a == b)
        .count()
}
