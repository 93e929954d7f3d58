//! The steps of an export, in order.

use std::collections::{BTreeMap, BTreeSet};

use caisson_engine::Error;
use caisson_model::contract::CatalogEntry;
use caisson_model::records::Snapshot;
use caisson_model::rendering::Job;

use crate::charts::archives::{open_archives, pack_archives};
use crate::charts::folders::{ChartFolders, ChartPart};
use crate::charts::probe::keys_that_feed_secrets;
use crate::charts::releases;
use crate::decrypted_files::write_decrypted_files;
use crate::files::redact_inputs;
use crate::inputs::StackInputs;
use crate::leaves::Leaves;
use crate::redactor::Redactor;
use crate::renames::Renames;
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

    /// Runs a built-in renderer with no rights, and returns its reply.
    fn render(&self, job: &Job) -> Result<String, String>;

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
/// as `valuesFrom`. Any other file of `inputs` is one that an expression or a renderer reads.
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

    let charts = ChartFolders::of(&inputs);
    let named_files = &charts.without_chart_files(named_files, &inputs);
    charts.drop_ignored_files(&mut inputs, named_files);
    let archives = open_archives(&mut inputs);
    let mut redactor = Redactor::new(&real_findings);
    redactor.decrypted_files.extend(decrypted_files);
    redactor.charts = ChartFolders::of(&inputs);
    publish_names(&mut redactor, &inputs);
    for job in real_findings.rendered.charts_with_secrets.values() {
        let key_chains = keys_that_feed_secrets(job, &|job| host.render(job));
        redactor.trace.key_chains.extend(key_chains);
    }
    withhold_known_secrets(
        &mut redactor.trace.stand_ins,
        &real_findings,
        real_state,
        &inputs,
    );
    redact_inputs(&mut redactor, &mut inputs, named_files)?;
    pack_archives(&mut inputs, archives);
    let mut stand_ins = redactor.trace.stand_ins;
    for output in inputs
        .other_stacks
        .values_mut()
        .flat_map(BTreeMap::values_mut)
    {
        stand_ins.redact_value(output);
    }
    let mut state = redact_state(real_state.clone(), &mut stand_ins);

    let mut real_findings = real_findings;
    let mut catalog_types = Vec::new();
    for catalog_type in std::mem::take(&mut real_findings.catalog_types).into_values() {
        if !holds_a_secret(&catalog_type.entry, &stand_ins) {
            catalog_types.push(catalog_type);
        }
    }
    // If a stand-in breaks the stack, the export is still safe, and the page shows where it broke.
    bring_into_step(&mut state, &inputs, real_state.clone(), real_findings, host).ok();
    Ok(Redacted {
        inputs,
        state,
        catalog_types,
    })
}

/// Notes the names that charts and manifests cannot do without, and that no stand-in replaces.
fn publish_names(redactor: &mut Redactor, inputs: &StackInputs) {
    let stand_ins = &mut redactor.trace.stand_ins;
    for name in redactor
        .rendered
        .names
        .iter()
        .chain(&redactor.rendered.files)
    {
        stand_ins.publish(name);
    }
    for (path, text) in &inputs.files {
        let Some(part) = redactor.charts.part_at(path) else {
            continue;
        };
        stand_ins.publish(path);
        if part == ChartPart::Defaults {
            for key in Leaves::of(text).unwrap_or_default().keys {
                stand_ins.publish(key.text().unwrap_or_default());
            }
        }
    }
}

fn withhold_known_secrets(
    stand_ins: &mut StandIns,
    real_findings: &Findings,
    real_state: &Snapshot,
    inputs: &StackInputs,
) {
    for secret in &real_findings.secrets {
        stand_ins.withhold_every_text(secret);
    }
    for entry in &real_findings.rendered.entries {
        stand_ins.withhold(entry);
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
}

/// Has the redacted stack plan only those changes of the redacted state that the real stack has.
fn bring_into_step(
    state: &mut Snapshot,
    inputs: &StackInputs,
    mut real_state: Snapshot,
    mut real_findings: Findings,
    host: &dyn Host,
) -> Result<(), Error> {
    releases::hold_revisions(state, &real_state, &real_findings);
    let mut findings = survey(inputs, state, host)?;
    releases::keep_fresh_draws(state, &findings);
    let renames = Renames::between(&real_findings, &findings);
    if !renames.is_empty() {
        renames.apply_to_state(state);
        renames.apply_to_state(&mut real_state);
        renames.apply_to_findings(&mut real_findings);
        findings = survey(inputs, state, host)?;
    }
    settle(state, findings, &real_state, &real_findings);
    Ok(())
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
