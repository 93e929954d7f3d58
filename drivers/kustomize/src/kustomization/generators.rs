//! `configMapGenerator` and `secretGenerator`.

use std::collections::BTreeMap;

use base64::Engine;
use caisson_common::data::json::{self, Form};
use caisson_common::data::{Failure, Marks, Outcome, Text, Value, fail};
use caisson_common::flux::manifest::Manifest;
use caisson_common::sops;
use sha2::{Digest, Sha256};

use super::file::Kustomization;
use super::resource::{ORIGIN, Resource, tidy_metadata};
use crate::field::Field;
use crate::paths;
use crate::tree::Tree;
use crate::view::View;

const KEYS: &[&str] = &[
    "name",
    "namespace",
    "behavior",
    "literals",
    "files",
    "envs",
    "env",
    "options",
];
const OPTIONS: &[&str] = &[
    "labels",
    "annotations",
    "disableNameSuffixHash",
    "immutable",
];

/// The value of one key.
struct Content {
    bytes: Vec<u8>,
    marks: Marks,
}

/// Returns the entries that name a remote file. Their generators are left out.
pub(super) fn run(
    view: &View<'_>,
    kustomization: &Kustomization,
    origin: Option<&str>,
    resources: &mut Vec<Resource>,
) -> Outcome<Vec<Field>> {
    let mut remote_files = Vec::new();
    kustomization
        .settings
        .get("generatorOptions")
        .allow(OPTIONS)?;
    for (key, is_secret) in [("configMapGenerator", false), ("secretGenerator", true)] {
        for entry in kustomization.settings.get(key).items()? {
            if let Some(file) = remote_file(&entry)? {
                remote_files.push(file);
                continue;
            }
            let generator = Generator {
                view,
                kustomization,
                entry: &entry,
                is_secret,
            };
            let mut generated = generator.generate()?;
            if let Some(file) = origin {
                let kind = generated.id().kind;
                generated.note_origin(&format!("configuredIn: {file}\nconfiguredBy:\n  apiVersion: builtin\n  kind: {kind}Generator\n"))?;
            }
            absorb(generated, &entry, resources)?;
        }
    }
    Ok(remote_files)
}

fn remote_file(generator: &Field) -> Outcome<Option<Field>> {
    for entry in [
        generator.get("files").items()?,
        generator.get("envs").items()?,
    ]
    .concat()
    {
        let written = entry.text()?;
        let path = file_source(&written).map_or(&*written, |(_, path)| path);
        if paths::is_remote(path) {
            return Ok(Some(entry.with_value(path.into())));
        }
    }
    Ok(None)
}

struct Generator<'a> {
    view: &'a View<'a>,
    kustomization: &'a Kustomization,
    entry: &'a Field,
    is_secret: bool,
}

impl Generator<'_> {
    fn generate(&self) -> Outcome<Resource> {
        let entry = self.entry;
        entry.allow(&[KEYS, if self.is_secret { &["type"] } else { &[] }].concat())?;
        let mut tree = Tree::empty_map();
        *tree.make(&["apiVersion"])? = Tree::leaf("v1");
        *tree.make(&["kind"])? = Tree::leaf(if self.is_secret {
            "Secret"
        } else {
            "ConfigMap"
        });
        *tree.make(&["metadata", "name"])? = Tree::leaf(entry.get("name").required_text()?);
        let namespace = entry.get("namespace").text()?;
        if !namespace.is_empty() {
            *tree.make(&["metadata", "namespace"])? = Tree::leaf(namespace);
        }
        if self.is_secret {
            let written = entry.get("type").text()?;
            *tree.make(&["type"])? = Tree::leaf(if written.is_empty() {
                "Opaque"
            } else {
                &written
            });
            *tree.make(&["data"])? = Tree::empty_map();
        }
        for (key, content) in self.contents()? {
            let (field, text) = match std::str::from_utf8(&content.bytes) {
                _ if self.is_secret => ("data", wrapped_base64(&content.bytes)),
                Ok(text) => ("data", text.to_owned()),
                Err(_) => ("binaryData", wrapped_base64(&content.bytes)),
            };
            *tree.make(&[field, &key])? = Tree::leaf(Value::from(text).marked(&content.marks));
        }
        let needs_hash = self.apply_options(&mut tree)?;
        let origin = Manifest {
            value: tree.to_value(),
            node: entry.node.clone(),
            source: entry
                .source
                .clone()
                .expect("a generator is written in a file"),
            decryption: Default::default(),
        };
        Ok(Resource {
            needs_hash,
            ..Resource::new(tree, origin)
        })
    }

    /// Returns whether the name is to get a hash.
    fn apply_options(&self, tree: &mut Tree) -> Outcome<bool> {
        let mut needs_hash = true;
        for options in [
            self.kustomization.settings.get("generatorOptions"),
            self.entry.get("options"),
        ] {
            options.allow(OPTIONS)?;
            for field in ["labels", "annotations"] {
                for (key, value) in options.get(field).text_pairs()? {
                    *tree.make(&["metadata", field, &key])? = Tree::leaf(value);
                }
            }
            if options.get("immutable").flag()? {
                *tree.make(&["immutable"])? = Tree::leaf(true);
            }
            needs_hash &= !options.get("disableNameSuffixHash").flag()?;
        }
        Ok(needs_hash)
    }

    fn contents(&self) -> Outcome<BTreeMap<String, Content>> {
        let mut contents = BTreeMap::new();
        let mut add = |key: &str, content, entry: &Field| {
            if contents.insert(key.to_owned(), content).is_some() {
                return Err(entry.error(format!("the generator has the key `{key}` twice")));
            }
            Ok(())
        };
        let mut envs = self.entry.get("envs").items()?;
        envs.extend(Some(self.entry.get("env")).filter(|env| !env.is_absent()));
        for entry in envs {
            let file = self.read(&entry.required_text()?, &entry)?;
            for (key, content) in variables(&file).map_err(|failure| entry.blame(failure))? {
                add(&key, content, &entry)?;
            }
        }
        for entry in self.entry.get("literals").items()? {
            let written = entry.text()?;
            let Some((key, value)) = written.split_once('=').filter(|(key, _)| !key.is_empty())
            else {
                return Err(entry.error("a literal must be written as KEY=VALUE"));
            };
            let (bytes, marks) = (unquoted(value).into(), entry.value.marks.clone());
            add(key, Content { bytes, marks }, &entry)?;
        }
        for entry in self.entry.get("files").items()? {
            let written = entry.text()?;
            let Some((key, path)) = file_source(&written) else {
                return Err(entry.error("a file must be written as PATH or as KEY=PATH"));
            };
            add(key, self.read(path, &entry)?, &entry)?;
        }
        Ok(contents)
    }

    fn read(&self, written: &str, entry: &Field) -> Outcome<Content> {
        let blame = |failure| entry.blame(failure);
        let path = self.kustomization.resolve(written).map_err(blame)?;
        let mut content = Content {
            bytes: self.view.bytes(&path).map_err(blame)?.to_vec(),
            marks: Marks::default(),
        };
        // Flux decrypts the files of Secrets alone.
        let may_decrypt = self.is_secret || !self.view.is_for_flux();
        if !may_decrypt || !sops::holds_ciphertext(&String::from_utf8_lossy(&content.bytes)) {
            return Ok(content);
        }
        let decryption = self
            .view
            .files
            .decryption(&*self.view.source(&path).map_err(blame)?)?;
        if let Some(text) = &decryption.text {
            content.bytes = text.as_bytes().to_vec();
            content.marks = Marks::SECRET;
        } else if decryption.obstacle.is_some() || decryption.has_documents() {
            content.marks = sops::undecrypted(&path, decryption.obstacle.as_ref());
        }
        Ok(content)
    }
}

/// Returns the key and the path of an entry under `files`.
pub(super) fn file_source(written: &str) -> Option<(&str, &str)> {
    let (key, path) = written
        .split_once('=')
        .unwrap_or((paths::file_name(written), written));
    (!key.is_empty() && !path.is_empty() && !path.contains('=')).then_some((key, path))
}

fn unquoted(value: &str) -> &str {
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

/// Reads a file of `KEY=VALUE` lines, in which quotes are part of the value.
fn variables(file: &Content) -> Outcome<Vec<(String, Content)>> {
    let text = caisson_model::text::decode(file.bytes.clone()).or_else(fail)?;
    let mut variables = Vec::new();
    for line in text.split('\n') {
        let line = line.strip_suffix('\r').unwrap_or(line).trim_start();
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        if !key.is_empty() && !key.starts_with('#') {
            let (bytes, marks) = (value.into(), file.marks.clone());
            variables.push((key.to_owned(), Content { bytes, marks }));
        }
    }
    Ok(variables)
}

/// The line breaks are kustomize's, and count towards the hash.
fn wrapped_base64(bytes: &[u8]) -> String {
    const WIDTH: usize = 70;
    let encoded = base64::engine::general_purpose::STANDARD.encode(bytes);
    if encoded.len() < WIDTH {
        return encoded;
    }
    let mut wrapped = String::new();
    for line in encoded.as_bytes().chunks(WIDTH) {
        wrapped.push_str(&String::from_utf8_lossy(line));
        wrapped.push('\n');
    }
    wrapped
}

/// Adds the object, or puts it in the place of the one that its `behavior` is about.
fn absorb(mut new: Resource, entry: &Field, resources: &mut Vec<Resource>) -> Outcome<()> {
    let behavior = entry
        .get("behavior")
        .choice(&["create", "merge", "replace"])?;
    let is_new = matches!(&*behavior, "" | "create");
    let (id, label) = (new.id(), new.tree.label());
    let mut matches = resources
        .iter_mut()
        .filter(|old| old.has_had_id(|held| held.is_same(&id)));
    let old = match (matches.next(), matches.next()) {
        (None, _) if is_new => {
            resources.push(new);
            return Ok(());
        }
        (None, _) => {
            let failure = entry.error(format!("there is no {label} to {behavior}"));
            return Err(failure.help("check its name and its namespace, or remove `behavior`"));
        }
        (Some(_), _) if is_new => {
            let failure = entry.error(format!("there already is a {label}"));
            return Err(failure.help("set `behavior` to `merge` or to `replace`"));
        }
        (Some(_), Some(_)) => return Err(entry.error(format!("several objects have been {label}"))),
        (Some(old), None) => old,
    };
    let mut kept: Vec<&[&str]> = vec![&["metadata", "labels"], &["metadata", "annotations"]];
    if &*behavior == "merge" {
        if let Some(origin) = old.tree.at(&ORIGIN) {
            *new.tree.make(&ORIGIN)? = origin.clone();
        }
        kept.extend([&["data"][..], &["binaryData"]]);
        if matches!(new.tree.get("data"), Some(Tree::Map(map)) if map.entries.is_empty()) {
            new.tree.remove("data");
        }
    }
    for keys in kept {
        keep_entries(&old.tree, &mut new.tree, keys)?;
    }
    tidy_metadata(&mut new.tree, "labels");
    new.tree.make(&["metadata"])?.remove("namespace");
    for key in ["name", "namespace"] {
        if let Some(held) = old.tree.at(&["metadata", key]) {
            *new.tree.make(&["metadata", key])? = held.clone();
        }
    }
    old.tree = new.tree;
    old.needs_hash &= new.needs_hash;
    Ok(())
}

fn keep_entries(old: &Tree, new: &mut Tree, keys: &[&str]) -> Outcome<()> {
    let Some(Tree::Map(map)) = old.at(keys) else {
        return Ok(());
    };
    for (key, item) in &map.entries {
        let Tree::Scalar(scalar) = item else {
            return Err(Failure::new(format!(
                "`{key}` of {} is not a string",
                old.label()
            )));
        };
        let entries = new.make(keys)?.entries_mut()?;
        entries
            .entry(key.clone())
            .or_insert_with(|| Tree::leaf(scalar.quoted().value));
    }
    Ok(())
}

/// Ends the name with a digest of the content, if it is to have one.
pub(super) fn add_hash(resource: &mut Resource) -> Outcome<()> {
    if !resource.needs_hash {
        return Ok(());
    }
    let id = resource.id();
    let field = |key: &str| -> (Text, Value) {
        (
            key.into(),
            resource.tree.get(key).map_or("".into(), Tree::to_value),
        )
    };
    // The name itself is always taken to be empty.
    let mut hashed = vec![field("kind"), field("data"), ("name".into(), "".into())];
    let optional = if &*id.kind == "Secret" {
        hashed.push(field("type"));
        field("stringData")
    } else {
        field("binaryData")
    };
    if optional.1.as_map().is_some() {
        hashed.push(optional);
    }
    let digest = hex::encode(Sha256::digest(json::write(
        &Value::map(hashed),
        Form::Terraform,
    )));
    // With no vowels and nothing like one, the suffix cannot spell a word.
    let letters = digest.chars().take(10).map(|digit| match digit {
        '0' => 'g',
        '1' => 'h',
        '3' => 'k',
        'a' => 'm',
        'e' => 't',
        other => other,
    });
    let name = format!("{}-{}", id.name, letters.collect::<String>());
    resource.remember_id();
    resource.edit(|tree| tree.make(&["metadata", "name"])?.set_text(&name))
}
