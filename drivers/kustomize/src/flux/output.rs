//! The last steps for each object: `valuesFrom`, the controller's labels, and hiding its secrets.

use std::collections::BTreeMap;

use caisson_common::data::json::{self, Form};
use caisson_common::data::{Failure, Value, budget};
use caisson_common::flux::manifest::Manifest;
use caisson_common::flux::masking::{masked, with_data_marked};
use caisson_common::flux::{Objects, release};
use caisson_common::sops;
use caisson_common::types::Problem;
use caisson_common::yaml::{self, Style};
use caisson_model::rendering::flux::BuildRequest;

use super::known::Known;
use super::pass::Pass;
use super::sources::FLUX_SYSTEM;

/// Returns the text of each object that has resolved, and adds the problems of the rest.
pub(super) fn finish(
    pass: &Pass,
    known: &Known,
    request: &BuildRequest,
    problems: &mut Vec<Problem>,
) -> Vec<String> {
    let mut texts = Vec::new();
    problems.extend(pass.problems.iter().cloned());
    for (folder, group) in &pass.groups {
        let objects = &known.around(folder).objects;
        for unit in &group.units {
            let owner = &unit.kustomization;
            problems.extend(unit.problems.iter().cloned());
            for failure in unit
                .kustomized
                .built
                .failures
                .iter()
                .chain(&unit.substituted.failures)
            {
                problems.push(
                    failure
                        .clone()
                        .within(&owner.label())
                        .at(|| owner.place(&[]))
                        .error(),
                );
            }
            for object in &unit.substituted.objects {
                problems.extend(ciphertext_warning(object));
                match resolve(object, objects) {
                    Ok(value) => texts.push(write(&with_labels(&value, owner), request)),
                    Err(failures) => {
                        let errors = failures.into_iter();
                        problems
                            .extend(errors.map(|failure| failure.within(&object.label()).error()));
                    }
                }
            }
        }
        problems.extend(objects.take_warnings().iter().map(Failure::warning));
    }
    problems.extend(unreadable_secrets(pass));
    texts
}

/// Returns one warning for all the Kustomizations that miss the same Secrets.
fn unreadable_secrets(pass: &Pass) -> Vec<Problem> {
    let mut alike = BTreeMap::new();
    for unit in pass.groups.values().flat_map(|group| &group.units) {
        if let Some(warning) = &unit.unreadable_secrets {
            let (_, _, count) =
                alike
                    .entry(&warning.message)
                    .or_insert((warning, &unit.kustomization, 0));
            *count += 1;
        }
    }
    let mut warnings = Vec::new();
    for (warning, first, count) in alike.into_values() {
        let others = match count {
            1 => String::new(),
            _ => format!(" and {} more", count - 1),
        };
        warnings.push(Problem {
            message: format!("{}{others}: {}", first.label(), warning.message),
            ..warning.clone()
        });
    }
    warnings
}

fn ciphertext_warning(object: &Manifest) -> Option<Problem> {
    if !object.is("v1", "ConfigMap") || object.value.at(&["sops"]).is_some() {
        return None;
    }
    let mut entries = object.value.at(&["data"])?.entries().ok()?;
    if !entries.any(|(_, value)| value.as_str().is_some_and(holds_sops_value)) {
        return None;
    }
    let failure = Failure::new("its data stays encrypted with SOPS, here and in a cluster").help(
        "Flux decrypts the files of a `secretGenerator`, but not those of a `configMapGenerator`",
    );
    Some(
        failure
            .within(&object.label())
            .moved_to(object.place(&[]))
            .warning(),
    )
}

/// A script that only looks for the start of a ciphertext holds none.
fn holds_sops_value(text: &str) -> bool {
    sops::holds_ciphertext(text) && text.contains(",iv:")
}

fn resolve(object: &Manifest, objects: &Objects) -> Result<Value, Vec<Failure>> {
    budget::refill();
    let mut object = object.clone();
    if object.value.at(&["sops"]).is_some() {
        let obstacle = object.decryption.obstacle.as_ref();
        object.value = sops::with_placeholders(&object.value, &object.source.name, obstacle);
    }
    if object.is("helm.toolkit.fluxcd.io/", "HelmRelease") {
        return release::resolve(&object, objects);
    }
    Ok(with_data_marked(&object))
}

/// Adds the labels that name the object's Kustomization, and that one's `commonMetadata`.
fn with_labels(object: &Value, owner: &Manifest) -> Value {
    let of_owner = |key| {
        owner
            .value
            .at(&["metadata", key])
            .filter(|held| !held.is_null())
            .cloned()
    };
    let mut labels = vec![
        (
            "kustomize.toolkit.fluxcd.io/name".into(),
            of_owner("name").unwrap_or_default(),
        ),
        (
            "kustomize.toolkit.fluxcd.io/namespace".into(),
            of_owner("namespace").unwrap_or(FLUX_SYSTEM.into()),
        ),
    ];
    let common = |field| {
        let written = owner.value.at(&["spec", "commonMetadata", field]);
        written
            .and_then(|written| written.entries().ok())
            .into_iter()
            .flatten()
    };
    labels.extend(common("labels"));
    let mut metadata = object.at(&["metadata"]).cloned().unwrap_or_default();
    for (field, added) in [
        ("labels", labels),
        ("annotations", common("annotations").collect()),
    ] {
        if !added.is_empty() {
            let held = metadata.at(&[field]).cloned().unwrap_or_default();
            let entries = held.entries().into_iter().flatten().chain(added).collect();
            metadata = metadata.with(field, Some(Value::shaped_map(entries, held.shape())));
        }
    }
    object.with("metadata", Some(metadata))
}

fn write(object: &Value, request: &BuildRequest) -> String {
    let shown = if request.show_secrets {
        object.clone()
    } else {
        masked(object)
    };
    if request.as_json {
        json::write(&shown, Form::Plain)
    } else {
        yaml::write(&shown, Style::Readable)
    }
}
