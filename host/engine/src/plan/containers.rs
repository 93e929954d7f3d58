//! Keeps the delete of a Namespace or a CustomResourceDefinition from taking along an object that
//! the plan says will stay. Nobody writes the dependencies of a chart's objects, so nobody would
//! see that coming.

use std::collections::HashMap;

use caisson_model::ids::Target;
use caisson_model::records::Record;
use caisson_model::{Address, Diagnostic, Value};

use super::decision::Disposal;
use super::decisions::Decisions;
use crate::options::PlanOptions;
use crate::resolve::generated::containers::Container;
use crate::resolve::generated::records::is_generated_object;
use crate::resolve::instance::Origin;
use crate::wording::shell_word;

/// An object that the plan does not delete.
#[derive(Clone)]
struct Occupant {
    address: Address,
    is_generated: bool,
    /// It is protected or retained, so being made again would not do for it.
    is_guarded: bool,
}

type Occupants = HashMap<(Target, Container), Vec<Occupant>>;

/// Turns the delete of an occupied container into a forget. Returns the refusal of each replace that
/// would lose a guarded object.
pub(super) fn keep_occupied_containers(
    decisions: &mut Decisions,
    options: &PlanOptions,
) -> Vec<Diagnostic> {
    let deleted = decisions.removals.iter().map(|removal| &removal.old);
    let replaced = decisions
        .instances()
        .filter_map(|decision| decision.replaced_object());
    if !deleted
        .chain(replaced)
        .any(|old| old.is_to_be_deleted() && Container::of(&old.record.config).is_some())
    {
        return Vec::new();
    }
    let occupants = occupants(decisions, options);
    for removal in &mut decisions.removals {
        let old = &mut removal.old;
        // An earlier run's delete cannot be taken back.
        if old.live.is_some()
            && removal.repeated_intent.is_none()
            && let Some(occupant) = occupants_of(&old.record, &occupants).next()
        {
            removal.reason = format!(
                "it is left as it is, since deleting it would take `{}` along",
                occupant.address
            );
            (old.disposal, old.live) = (Disposal::Forget, None);
        }
    }

    let mut mistakes = Vec::new();
    for decision in decisions.instances() {
        if let Some(old) = decision.replaced_object()
            && old.is_to_be_deleted()
            && let Some(guarded) =
                occupants_of(&old.record, &occupants).find(|each| each.is_guarded)
        {
            let (address, occupant) = (&decision.instance.address, &guarded.address);
            let message = format!(
                "replacing `{address}` would delete `{occupant}`, which is protected or retained"
            );
            let help = format!(
                "if it may go, pass `--allow-replace={}`",
                shell_word(occupant.as_str())
            );
            mistakes.push(
                Diagnostic::error(message)
                    .at(decision.instance.span())
                    .help(help),
            );
        }
    }
    mistakes
}

/// Resources that are all written out order themselves, and are left to their author.
fn occupants_of<'o>(
    container: &Record,
    occupants: &'o Occupants,
) -> impl Iterator<Item = &'o Occupant> + use<'o> {
    let is_generated = is_generated_object(container);
    let key = Container::of(&container.config).map(|held| (container.target.clone(), held));
    let inside = key
        .and_then(|key| occupants.get(&key))
        .into_iter()
        .flatten();
    inside.filter(move |occupant| is_generated || occupant.is_generated)
}

fn occupants(decisions: &Decisions, options: &PlanOptions) -> Occupants {
    let mut occupants = Occupants::new();
    let mut add = |target: &Target, config: &Value, outputs: &Value, mut occupant: Occupant| {
        occupant.is_guarded &= !options.allow_replace.contains(&occupant.address);
        for container in Container::around(config, outputs) {
            occupants
                .entry((target.clone(), container))
                .or_default()
                .push(occupant.clone());
        }
    };
    for decision in decisions
        .instances()
        .filter(|decision| !decision.instance.is_lookup)
    {
        let instance = &decision.instance;
        let outputs = decision
            .old
            .as_ref()
            .map_or(&Value::Null, |old| &old.record.outputs);
        let occupant = Occupant {
            address: instance.address.clone(),
            is_generated: instance.origin == Origin::Generated,
            is_guarded: decision.old.is_some()
                && (decision.is_protected() || instance.directives.settings.retain),
        };
        add(&decision.target, &instance.config, outputs, occupant);
    }

    let mut records: Vec<&Record> = Vec::new();
    records.extend(
        decisions
            .undecided_records
            .iter()
            .map(|undecided| &*undecided.record),
    );
    for removal in &decisions.removals {
        let record = &removal.old.record;
        // A selector also takes in whatever depends on what it names.
        let follows_a_target = record
            .dependencies
            .iter()
            .any(|address| options.selects(address));
        let is_selected =
            options.selects(record.address()) || (options.excludes.is_empty() && follows_a_target);
        if !removal.old.is_to_be_deleted() || !is_selected {
            records.push(record);
        }
    }
    for record in records {
        let occupant = Occupant {
            address: record.address().clone(),
            is_generated: is_generated_object(record),
            is_guarded: record.settings.protected || record.settings.retain,
        };
        add(&record.target, &record.config, &record.outputs, occupant);
    }
    occupants
}
