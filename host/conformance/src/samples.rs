//! Reads the file of sample configs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caisson_model::{Address, Diagnostic, SourceFile};
use caisson_syntax::{Entry, Node};

use crate::error::Error;
use crate::sample::Sample;
use crate::scenarios;

const FILE_KEYS: &[&str] = &[
    "drivers",
    "variables",
    "values",
    "locals",
    "lookups",
    "resources",
    "samples",
];
const SAMPLE_KEYS: &[&str] = &[
    "type",
    "create",
    "update",
    "replace",
    "invalid",
    "otherScope",
    "dependsOn",
    "skip",
];
/// The keys of a sample that hold maps. The others go into its resource block.
const MAP_KEYS: [&str; 6] = [
    "create",
    "update",
    "replace",
    "invalid",
    "otherScope",
    "skip",
];

/// A file of sample configs, such as `driver-test.yaml`.
pub struct Samples {
    /// A stack file with everything but the samples.
    pub(crate) stack: Node,
    pub(crate) samples: Vec<Sample>,
    /// The folder that the file is in.
    pub(crate) home: PathBuf,
}

impl Samples {
    /// This is the advice for someone whose file is not one of samples.
    pub const ADVICE: &str =
        "give a YAML file of sample configs; `caisson driver new` writes one to start from";

    /// `path` names the file in messages. A driver's `source`, and the path of a file that an
    /// expression reads, start at the file's folder.
    pub fn parse(path: &Path, text: String) -> Result<Self, Error> {
        let name = path.to_string_lossy().into_owned();
        let parsed = caisson_syntax::parse(&Arc::new(SourceFile { name, text }));
        let mut stack = parsed.into_result().map_err(Error::Invalid)?;
        let samples = read_samples(&stack).map_err(Error::Invalid)?;

        stack.remove("samples");
        stack.set(&["name"], "driver-test".into());
        let absolute_path = std::path::absolute(path)?;
        let home = absolute_path.parent().unwrap_or(path).to_owned();
        make_sources_absolute(&mut stack, &home);
        Ok(Self {
            stack,
            samples,
            home,
        })
    }
}

fn read_samples(file: &Node) -> Result<Vec<Sample>, Vec<Diagnostic>> {
    let mut mistakes = Vec::new();
    check_keys(file, FILE_KEYS, &mut mistakes);
    let entries = entries_under(file, "samples");
    if entries.is_empty() {
        let message = format!("{} has no map of `samples`", file.file().name);
        mistakes.push(error_at(file, message).help(Samples::ADVICE));
    }
    let mut samples = Vec::new();
    for entry in entries {
        check_name(file, entry, &mut mistakes);
        samples.extend(read_sample(entry, &mut mistakes));
    }
    if mistakes.is_empty() {
        Ok(samples)
    } else {
        Err(mistakes)
    }
}

fn check_name(file: &Node, sample: &Entry, mistakes: &mut Vec<Diagnostic>) {
    let name = sample.name();
    let is_taken_in = |section| file.get_path(&[section, name]).is_some();
    if is_taken_in("resources") || is_taken_in("lookups") || !Address::is_valid_name(name) {
        let help = "use letters, digits, `_` and `-`, and a name that no resource or lookup has";
        mistakes.push(error_at(&sample.key, format!("`{name}` cannot name a sample")).help(help));
    }
}

fn read_sample(entry: &Entry, mistakes: &mut Vec<Diagnostic>) -> Option<Sample> {
    let (name, written) = (entry.name(), &entry.value);
    check_keys(written, SAMPLE_KEYS, mistakes);
    for key in MAP_KEYS {
        if let Some(value) = written.get(key)
            && value.entries().is_none()
        {
            mistakes.push(error_at(value, format!("`{key}` must be a map")));
        }
    }
    let skip = read_skips(written, mistakes);
    let type_name = written.get("type").and_then(Node::text);
    let (Some(type_name), Some(config)) = (type_name, written.get("create")) else {
        let message = format!("the sample `{name}` needs a `type` and a `create` config");
        mistakes.push(error_at(&entry.key, message));
        return None;
    };

    let block_with = |config: Node| {
        let mut block = written.clone();
        for key in MAP_KEYS {
            block.remove(key);
        }
        block.set(&["config"], config);
        block
    };
    let variant = |key| Some(block_with(merged(config, written.get(key)?)));
    Some(Sample {
        name: name.to_owned(),
        type_name: type_name.to_owned(),
        create: block_with(config.clone()),
        update: variant("update"),
        replace: variant("replace"),
        invalid: variant("invalid"),
        other_scope: variant("otherScope"),
        skip,
    })
}

fn read_skips(sample: &Node, mistakes: &mut Vec<Diagnostic>) -> BTreeMap<String, String> {
    if let Some(skips) = sample.get("skip") {
        let names: Vec<_> = scenarios::ALL.iter().map(|each| each.name).collect();
        check_keys(skips, &names, mistakes);
    }
    let mut reasons = BTreeMap::new();
    for entry in entries_under(sample, "skip") {
        let reason = entry.value.text().unwrap_or_default();
        if reason.is_empty() || entry.value.is_null() {
            mistakes.push(error_at(&entry.key, "a skipped scenario needs a reason"));
        } else {
            reasons.insert(entry.name().to_owned(), reason.to_owned());
        }
    }
    reasons
}

/// Lays changes over a config. Maps are merged key by key, and a null removes its key.
fn merged(config: &Node, changes: &Node) -> Node {
    let (Some(_), Some(changed_entries)) = (config.entries(), changes.entries()) else {
        return changes.clone();
    };
    let mut config = config.clone();
    for change in changed_entries {
        if change.value.is_null() {
            config.remove(change.name());
            continue;
        }
        let value = match config.get(change.name()) {
            Some(old) => merged(old, &change.value),
            None => change.value.clone(),
        };
        config.set(&[change.name()], value);
    }
    config
}

/// The stack will run in another folder, from which a relative path would lead nowhere.
fn make_sources_absolute(stack: &mut Node, folder: &Path) {
    let folder = folder.to_string_lossy().replace("${", "$${");
    for driver in entries_under(&stack.clone(), "drivers") {
        let Some(source) = driver.value.get("source") else {
            continue;
        };
        let written = source.text().unwrap_or_default();
        let is_path = written.contains(['/', '.']) && !written.contains("://");
        if is_path && !written.starts_with(['/', '$']) {
            let absolute = format!("{folder}/{}", written.trim_start_matches("./"));
            stack.set(
                &["drivers", driver.name(), "source"],
                source.with_text(&absolute),
            );
        }
    }
}

fn check_keys(map: &Node, known: &[&str], mistakes: &mut Vec<Diagnostic>) {
    for entry in map.entries().unwrap_or_default() {
        let name = entry.name();
        if !known.contains(&name) {
            let error = error_at(&entry.key, format!("unknown key `{name}`"));
            mistakes.push(error.suggest(name, known.iter().copied()));
        }
    }
}

fn entries_under<'a>(map: &'a Node, key: &str) -> &'a [Entry] {
    map.get(key).and_then(Node::entries).unwrap_or_default()
}

fn error_at(node: &Node, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(message).at(node.span())
}
