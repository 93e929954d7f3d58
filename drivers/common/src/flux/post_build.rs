//! A Kustomization's `postBuild`.

use std::collections::BTreeSet;

use super::envsubst::{Substituted, substitute};
use super::manifest::Manifest;
use super::objects::{Objects, Variables};
use super::release::references;
use crate::data::{Data, Failure, Marks, Outcome, Text, Value, fail};
use crate::types::{Problem, Severity};
use crate::yaml::{self, Dialect, Position, Reader, Style};

const OPT_OUT: &str = "kustomize.toolkit.fluxcd.io/substitute";

/// Returns the scalars of an inline `substitute` as text, and a note for each name that holds a map
/// or a list.
pub fn inline_variables(substitute: &Value) -> (Variables, Vec<(Text, Failure)>) {
    let (mut variables, mut dropped) = (Variables::new(), Vec::new());
    for (name, value) in substitute.entries().into_iter().flatten() {
        if value.is_container() {
            let note = Failure::new(format!(
                "`substitute` drops `{name}`, which is {} and not a scalar",
                value.kind()
            ));
            dropped.push((name, note));
        } else {
            variables.insert(
                name,
                Value::from(value.to_text().unwrap_or_default()).marked(&value.marks),
            );
        }
    }
    (variables, dropped)
}

pub struct PostBuild {
    /// This is `None` if no substitution is to run.
    variables: Option<Variables>,
    strict: bool,
}

/// What reading `postBuild` finds to report.
#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// Required Secrets that are absent or empty, and where the first is named.
    unreadable: (BTreeSet<Text>, Option<crate::types::Place>),
}

impl Findings {
    pub fn finish(mut self) -> Vec<Problem> {
        if let (names, Some(place)) = self.unreadable {
            let names = names.into_iter().collect::<Vec<_>>().join(", ");
            let warning = Failure::new(format!("unreadable Secrets in `substituteFrom`: {names}"))
                .help(
                    "they are absent or have no keys, so their variables are unset here; a \
                     cluster may differ",
                );
            self.problems.push(warning.moved_to(place).warning());
        }
        self.problems
    }
}

impl PostBuild {
    pub fn read(
        kustomization: &Manifest,
        objects: &Objects,
        strict: bool,
        findings: &mut Findings,
    ) -> Self {
        let mut variables = referenced_variables(kustomization, objects, strict, findings);
        let inline = kustomization
            .value
            .at(&["spec", "postBuild", "substitute"])
            .cloned()
            .unwrap_or_default();
        let (inline, dropped) = inline_variables(&inline);
        for (name, note) in dropped {
            let place = kustomization.place(&["spec", "postBuild", "substitute", &name]);
            findings
                .problems
                .push(note.moved_to(place).problem(Severity::Debug));
        }
        for (name, value) in inline {
            let text = value.as_str().unwrap_or_default().replace('\n', "");
            variables.insert(name, Value::from(text).marked(&value.marks));
        }
        let always = kustomization
            .text(&["spec", "postBuild", "substituteStrategy"])
            .as_deref()
            == Some("Always");
        Self {
            variables: (always || !variables.is_empty()).then_some(variables),
            strict,
        }
    }

    /// Returns whether the two would do the same to any object.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_same = |(ours, theirs): ((&Text, &Value), (&Text, &Value))| {
            ours.0 == theirs.0
                && ours.1.as_str() == theirs.1.as_str()
                && ours.1.marks.is_secret() == theirs.1.marks.is_secret()
        };
        match (&self.variables, &other.variables) {
            (Some(ours), Some(theirs)) => {
                ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_same)
            }
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
    }

    /// Writes the object out, substitutes in the text and reads it back, as Flux does.
    pub fn apply(&self, manifest: &Manifest) -> Outcome<Value> {
        let opts_out =
            |field| manifest.text(&["metadata", field, OPT_OUT]).as_deref() == Some("disabled");
        if opts_out("labels") || opts_out("annotations") {
            return Ok(manifest.value.clone());
        }
        let Some(variables) = &self.variables else {
            return Ok(manifest.value.clone());
        };
        if let Some(name) = variables.keys().find(|name| !is_variable_name(name)) {
            return Err(
                Failure::new(format!("`{name}` cannot name a variable")).help(
                    "in `postBuild`, use letters, digits and `_`, and do not start with a digit",
                ),
            );
        }
        if !holds_dollar(&manifest.value) {
            return Ok(manifest.value.clone());
        }
        let written = yaml::write(&manifest.value, Style::Kubernetes);
        let substituted =
            substitute(&written, variables, self.strict).map_err(|(failure, range)| {
                let failure = if manifest.holds_secrets() {
                    Failure::new("a `${...}` in it is malformed or unset")
                } else {
                    failure
                };
                failure.moved_to(manifest.place_of_text(&written[range]))
            })?;
        let value = read_back(&substituted, &written, manifest)?;
        Ok(with_secrecy_of(&manifest.value, &value))
    }
}

fn holds_dollar(value: &Value) -> bool {
    match &value.data {
        Data::Text(text) => text.contains('$'),
        Data::List(list) => list.items.iter().any(holds_dollar),
        Data::Map(map) => {
            let mut entries = map.entries.iter();
            entries.any(|(key, item)| key.contains('$') || holds_dollar(item))
        }
        _ => false,
    }
}

/// Puts back the marks of decrypted values, which were lost when the object became text. Where
/// substitution has changed the keys or the length, all that may have been secret is marked.
fn with_secrecy_of(original: &Value, substituted: &Value) -> Value {
    if !original.all_marks().is_secret() {
        return substituted.clone();
    }
    let restored = match (&original.data, &substituted.data) {
        (Data::Map(before), Data::Map(after)) => {
            let mut entries = Vec::new();
            for (key, item) in &after.entries {
                let item = match before.get(key) {
                    Some(earlier) if before.entries.len() == after.entries.len() => {
                        with_secrecy_of(earlier, item)
                    }
                    _ => item.with_secret_leaves(),
                };
                entries.push((key.clone(), item));
            }
            Value::shaped_map(entries, after.shape.clone())
        }
        (Data::List(before), Data::List(after)) if before.items.len() == after.items.len() => {
            let mut items = Vec::new();
            for (earlier, item) in before.items.iter().zip(&after.items) {
                items.push(with_secrecy_of(earlier, item));
            }
            Value::list(items)
        }
        _ => return substituted.clone().marked(&Marks::SECRET),
    };
    restored.marked(&substituted.marks)
}

fn referenced_variables(
    kustomization: &Manifest,
    objects: &Objects,
    strict: bool,
    findings: &mut Findings,
) -> Variables {
    const FIELD: [&str; 3] = ["spec", "postBuild", "substituteFrom"];
    let mut variables = Variables::new();
    for (position, entry) in references(kustomization, &FIELD).into_iter().enumerate() {
        let place = || kustomization.element_place(&FIELD, position);
        let mut report = |failure: Failure, severity| {
            findings.problems.push(
                failure
                    .within(&kustomization.label())
                    .at(place)
                    .problem(severity),
            );
        };
        let read = entry.and_then(|(reference, _)| match &*reference.kind {
            "ConfigMap" | "Secret" => Ok(Some((
                objects.variables(&reference, Some(&kustomization.source))?,
                reference,
            ))),
            _ => Ok(None),
        });
        match read {
            Err(failure) => report(failure, Severity::Error),
            Ok(None) => report(
                Failure::new("skipped a kind other than ConfigMap and Secret"),
                Severity::Warning,
            ),
            Ok(Some((found, reference))) => {
                let is_secret = &*reference.kind == "Secret";
                if found.is_none() && !reference.optional && (strict || !is_secret) {
                    report(
                        objects.not_found(&reference),
                        if strict {
                            Severity::Error
                        } else {
                            Severity::Warning
                        },
                    );
                }
                if is_secret
                    && !reference.optional
                    && found.as_ref().is_none_or(Variables::is_empty)
                {
                    findings.unreadable.0.insert(reference.name);
                    findings.unreadable.1.get_or_insert_with(place);
                }
                variables.extend(found.unwrap_or_default());
            }
        }
    }
    variables
}

fn is_variable_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

fn read_back(substituted: &Substituted, written: &str, manifest: &Manifest) -> Outcome<Value> {
    let Substituted { text, expansions } = substituted;
    let position = |offset: usize| Position::after(&text[..offset]);
    let secrets = expansions.iter().filter(|expansion| expansion.secret);
    let secrets: Vec<_> = secrets
        .map(|secret| position(secret.result.start)..position(secret.result.end))
        .collect();
    let error = match Reader::new(text, Dialect::Kubernetes)
        .with_secrets(&secrets)
        .next()
    {
        Some(Ok(node)) if node.value.as_map().is_some() => return Ok(node.value.clone()),
        Some(Err(error)) => error,
        _ => return fail("after substitution this is no longer an object"),
    };
    let failure = error
        .failure(manifest.holds_secrets() || !secrets.is_empty())
        .within("after substitution")
        .help(
            "a variable's value is pasted in as YAML text, and this one or one near it breaks the \
             object",
        );
    let offset = error.span.start.offset(text);
    let suspect = expansions
        .iter()
        .rfind(|expansion| expansion.result.start <= offset)
        .or(expansions.first());
    Err(match suspect {
        Some(suspect) => {
            failure.moved_to(manifest.place_of_text(&written[suspect.written.clone()]))
        }
        None => failure,
    })
}
