//! The steps of an export, in order.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::Error;
use caisson_model::contract::CatalogEntry;
use caisson_model::records::Snapshot;

use crate::decrypted_files::write_decrypted_files;
use crate::files::redact_inputs;
use crate::inputs::StackInputs;
use crate::redactor::Redactor;
use crate::settle::settle;
use crate::stack_files::{declared_variables, written_types};
use crate::stand_ins::StandIns;
use crate::state::redact_state;
use crate::survey::{CatalogType, Findings, Survey};

/// What an export needs from its caller.
pub trait Host {
    /// Plans the stack as if no driver saw any difference, which evaluates every config against the
    /// recorded outputs, and tells `survey` what comes up. It must contact no real system.
    fn survey(
        &self,
        inputs: &StackInputs,
        state: &Snapshot,
        survey: &mut Survey,
    ) -> Result<(), Error>;

    /// Returns the value of an environment variable that the stack declares.
    fn variable(&self, name: &str) -> Option<String>;
}

/// A stack and a state that are safe to publish.
#[non_exhaustive]
pub struct Redacted {
    pub inputs: StackInputs,
    pub state: Snapshot,
    /// The types that the stack uses from catalogs, which a driver may need rights to describe.
    pub catalog_types: Vec<CatalogType>,
}

/// Puts a stand-in in place of every secret.
///
/// `named_files` has the paths of the stack files, and of the files that they name under keys such
/// as `valuesFrom`. Any other file of `inputs` is one that an expression reads.
pub fn redact(
    mut inputs: StackInputs,
    named_files: &BTreeSet<String>,
    real_state: &Snapshot,
    host: &dyn Host,
) -> Result<Redacted, Error> {
    inputs.variables.clear();
    for name in declared_variables(&inputs) {
        if let Some(value) = host.variable(&name) {
            inputs.variables.insert(name, value);
        }
    }
    let decrypted_files = write_decrypted_files(&mut inputs);
    let real_findings = survey(&inputs, real_state, host)?;

    let mut redactor = Redactor::new(&real_findings.secret_fields);
    redactor.decrypted_files.extend(decrypted_files);
    let stand_ins = &mut redactor.trace.stand_ins;
    for secret in &real_findings.secrets {
        stand_ins.withhold_every_text(secret);
    }
    for record in real_state.records.values() {
        stand_ins.withhold_marked_texts(&record.config);
    }
    for driver in real_state.drivers.values() {
        stand_ins.withhold_marked_texts(&driver.config);
    }
    for output in inputs.other_stacks.values().flat_map(BTreeMap::values) {
        stand_ins.withhold_marked_texts(output);
    }
    redact_inputs(&mut redactor, &mut inputs, named_files)?;
    for output in inputs
        .other_stacks
        .values_mut()
        .flat_map(BTreeMap::values_mut)
    {
        redactor.trace.stand_ins.redact_value(output);
    }
    let mut state = redact_state(real_state.clone(), &mut redactor.trace.stand_ins);

    // If a stand-in breaks the stack, the export is still safe, and the page shows where it broke.
    if let Ok(findings) = survey(&inputs, &state, host) {
        settle(&mut state, findings, real_state, &real_findings);
    }
    let mut catalog_types = Vec::new();
    for catalog_type in real_findings.catalog_types.into_values() {
        if !holds_a_secret(&catalog_type.entry, &redactor.trace.stand_ins) {
            catalog_types.push(catalog_type);
        }
    }
    Ok(Redacted {
        inputs,
        state,
        catalog_types,
    })
}

/// The contract forbids a secret in an entry, but the driver that gave it had the real config. Only
/// that driver can read the definition, so such an entry is left out and not mended.
fn holds_a_secret(entry: &CatalogEntry, stand_ins: &StandIns) -> bool {
    let described = &entry.resource_type;
    let texts = [
        &entry.definition,
        &described.summary,
        &described.details,
        &described.config_schema,
        &described.outputs_schema,
    ];
    texts.into_iter().any(|text| stand_ins.sweep(text) != *text)
}

fn survey(inputs: &StackInputs, state: &Snapshot, host: &dyn Host) -> Result<Findings, Error> {
    let mut survey = Survey::new(state, written_types(inputs));
    host.survey(inputs, state, &mut survey)?;
    Ok(survey.into_findings())
}
