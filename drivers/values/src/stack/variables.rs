//! Gathers a scope's variables from their sources.

use caisson_model::FieldPath;
use caisson_model::text::holds_masked_secret;

use super::layers::{masked_secret_warning, placeholder_warning};
use super::sources::{ScopeSources, reference};
use super::world::World;
use crate::data::{Failure, Marks, Origin, Outcome, Value};
use crate::flux::Variables;
use crate::flux::post_build::inline_variables;
use crate::sops;
use crate::types::{Problem, Severity};

pub(super) fn gather(
    world: &World,
    sources: &ScopeSources,
    notes: &mut Vec<Problem>,
) -> Outcome<Variables> {
    let mut variables = Variables::new();
    for variable in &sources.variables.environment {
        let value = variable
            .value
            .as_deref()
            .map(Value::from)
            .unwrap_or_default();
        variables.insert(
            variable.name.as_str().into(),
            value.marked(&Marks::secret_if(variable.secret)),
        );
    }
    for written in &sources.variables.references {
        let here = |failure: Failure| failure.into_fatal().at(|| written.origin.clone());
        let (objects, reference) = (
            sources.manifests.objects().map_err(here)?,
            reference(written),
        );
        let found = objects.variables(&reference, None).map_err(here)?;
        if found.is_none() && !written.optional {
            notes.push(here(objects.not_found(&reference)).warning());
        }
        let mut values = found.iter().flat_map(Variables::values);
        if let Some(value) = values.find(|value| value.marks.is_encrypted()) {
            notes.push(here(placeholder_warning(&reference.label(), &value.marks)).warning());
        }
        for (name, value) in found.iter().flatten() {
            if value.as_str().is_some_and(holds_masked_secret) {
                notes.push(
                    here(masked_secret_warning(&format!(
                        "key `{name}` of {}",
                        reference.label()
                    )))
                    .warning(),
                );
            }
        }
        variables.extend(found.unwrap_or_default());
    }
    if let Some(template) = sources.variables.inline {
        let (inline, dropped) = inline_variables(&world.template(template)?.as_data());
        for (name, note) in dropped {
            let place = Origin::Template {
                template,
                path: FieldPath::key(&*name),
            }
            .place(None);
            notes.push(note.moved_to(place).problem(Severity::Debug));
        }
        variables.extend(inline);
    }
    Ok(variables
        .into_iter()
        .map(|(name, value)| (name.clone(), sops::variable(&name, value)))
        .collect())
}
