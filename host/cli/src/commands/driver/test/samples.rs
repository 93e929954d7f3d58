//! Reads the file of sample configs.

use std::collections::BTreeMap;
use std::path::Path;

use caisson_engine::{Outline, Shape};
use caisson_model::{Address, Diagnostic, Span};
use serde_json::json;

use super::scenarios;
use crate::commands::driver::read_input;
use crate::failure::Failure;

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
const ADVICE: &str =
    "give a YAML file of sample configs; `caisson driver new` writes one to start from";

pub(super) struct Samples {
    /// A stack file with everything but the samples.
    pub stack: Outline,
    pub samples: Vec<Sample>,
}

/// Each variant is a whole resource block.
pub(super) struct Sample {
    pub name: String,
    pub type_name: String,
    pub create: Outline,
    pub update: Option<Outline>,
    pub replace: Option<Outline>,
    pub invalid: Option<Outline>,
    pub other_scope: Option<Outline>,
    pub skip: BTreeMap<String, String>,
}

pub(super) fn read(path: &Path) -> Result<Samples, Failure> {
    let name = path.to_string_lossy();
    let text = caisson_engine::decode(read_input(path, ADVICE)?);
    let text =
        text.map_err(|why| Failure::new(format!("cannot read {name}: {why}")).help(ADVICE))?;
    let mut stack = Outline::parse(&name, text).map_err(Failure::invalid)?;

    let mut mistakes = Mistakes(Vec::new());
    mistakes.check_keys(&stack, FILE_KEYS);
    let entries = stack
        .get("samples")
        .map(Outline::entries)
        .unwrap_or_default();
    if entries.is_empty() {
        mistakes.add(
            &stack,
            Diagnostic::error(format!("{name} has no map of `samples`")).help(ADVICE),
        );
    }
    let samples = entries
        .iter()
        .filter_map(|(key, block)| sample(&stack, key, block, &mut mistakes))
        .collect();
    if !mistakes.0.is_empty() {
        return Err(Failure::invalid(mistakes.0));
    }
    stack.remove("samples");
    *stack.entry("name") = json!("driver-test").into();
    anchor_sources(
        &mut stack,
        std::path::absolute(path)?.parent().unwrap_or(path),
    );
    Ok(Samples { stack, samples })
}

fn sample(
    stack: &Outline,
    key: &Outline,
    block: &Outline,
    mistakes: &mut Mistakes,
) -> Option<Sample> {
    let name = key.text()?.to_owned();
    let is_taken = ["resources", "lookups"]
        .iter()
        .any(|part| stack.get(part).and_then(|all| all.get(&name)).is_some());
    if is_taken || !Address::is_valid_name(&name) {
        let help = "use letters, digits, `_` and `-`, and a name that no resource or lookup has";
        mistakes.add(
            key,
            Diagnostic::error(format!("`{name}` cannot name a sample")).help(help),
        );
    }
    mistakes.check_keys(block, SAMPLE_KEYS);
    for part in MAP_KEYS {
        if let Some(value) = block
            .get(part)
            .filter(|value| !matches!(value.shape, Shape::Map(_)))
        {
            mistakes.add(value, Diagnostic::error(format!("`{part}` must be a map")));
        }
    }
    let skip = block
        .get("skip")
        .inspect(|skip| mistakes.check_keys(skip, &scenarios::ALL.map(|(name, _)| name)));
    let skip = skip
        .map(Outline::entries)
        .unwrap_or_default()
        .iter()
        .filter_map(|(scenario, reason)| {
            let text = reason
                .text()
                .filter(|text| !reason.is_null() && !text.is_empty());
            if text.is_none() {
                mistakes.add(
                    scenario,
                    Diagnostic::error("a skipped scenario needs a reason"),
                );
            }
            Some((scenario.text()?.to_owned(), text?.to_owned()))
        });
    let skip = skip.collect();
    let (Some(type_name), Some(config)) = (
        block.get("type").and_then(Outline::text),
        block.get("create"),
    ) else {
        mistakes.add(
            key,
            Diagnostic::error(format!(
                "the sample `{name}` needs a `type` and a `create` config"
            )),
        );
        return None;
    };
    let mut create = block.clone();
    MAP_KEYS.iter().for_each(|part| create.remove(part));
    *create.entry("config") = config.clone();
    let [update, replace, invalid, other_scope] = ["update", "replace", "invalid", "otherScope"]
        .map(|part| {
            let mut variant = create.clone();
            merge(variant.entry("config"), block.get(part)?);
            Some(variant)
        });
    Some(Sample {
        name,
        type_name: type_name.to_owned(),
        create,
        update,
        replace,
        invalid,
        other_scope,
        skip,
    })
}

fn merge(config: &mut Outline, changes: &Outline) {
    if !matches!(
        (&config.shape, &changes.shape),
        (Shape::Map(_), Shape::Map(_))
    ) {
        return config.clone_from(changes);
    }
    for (key, change) in changes.entries() {
        let key = key.text().unwrap_or_default();
        if change.is_null() {
            config.remove(key)
        } else {
            merge(config.entry(key), change)
        }
    }
}

/// The stack will run in another folder, from which these paths would lead nowhere.
fn anchor_sources(stack: &mut Outline, folder: &Path) {
    let Shape::Map(drivers) = &mut stack.entry("drivers").shape else {
        return;
    };
    for (_, driver) in drivers {
        let source = driver
            .get("source")
            .and_then(Outline::text)
            .unwrap_or_default();
        if source.contains(['/', '.']) && !source.contains("://") && !source.starts_with(['/', '$'])
        {
            let folder = folder.to_string_lossy().replace("${", "$${");
            let text = format!("{folder}/{}", source.trim_start_matches("./"));
            driver.entry("source").shape = Shape::Scalar { text, bare: false };
        }
    }
}

struct Mistakes(Vec<Diagnostic>);

impl Mistakes {
    fn add(&mut self, node: &Outline, mistake: Diagnostic) {
        self.0.push(Diagnostic {
            span: node.span.clone(),
            ..mistake
        });
    }

    fn check_keys(&mut self, map: &Outline, known: &[&str]) {
        for (key, _) in map.entries() {
            let name = key.text().unwrap_or_default();
            if !known.contains(&name) {
                self.add(
                    key,
                    Diagnostic::error(format!("unknown key `{name}`"))
                        .suggest(name, known.iter().copied()),
                );
            }
        }
    }
}

/// Moves a mistake from its place in the composed stack file to the place in the samples that it
/// came from.
pub(super) fn trace(mistake: &mut Diagnostic, stack: &Outline) {
    fn origin(composed: &Outline, original: &Outline, at: u32) -> Option<Span> {
        fn children(node: &Outline) -> Vec<&Outline> {
            match &node.shape {
                Shape::List(items) => items.iter().collect(),
                _ => node
                    .entries()
                    .iter()
                    .flat_map(|(key, value)| [key, value])
                    .collect(),
            }
        }
        composed
            .span
            .as_ref()
            .filter(|span| span.range.contains(&at))?;
        let mut pairs = children(composed).into_iter().zip(children(original));
        pairs
            .find_map(|(composed, original)| origin(composed, original, at))
            .or_else(|| original.span.clone())
    }
    if let Some(span) = mistake.span.take() {
        let composed = Outline::parse("", span.file.text.clone()).ok();
        mistake.span = composed.and_then(|composed| origin(&composed, stack, span.range.start));
    }
}
