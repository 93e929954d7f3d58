//! Brings the redacted state into step with the redacted stack, so that the page plans only the
//! changes that the real stack has.
//!
//! The real state and findings decide which fields were up to date. Every value that is written
//! comes from the findings of the redacted stack, which has seen no secret.

use std::collections::BTreeMap;
use std::sync::Arc;

use caisson_engine::ShownChange;
use caisson_model::records::{Record, Snapshot};
use caisson_model::{Map, Segment, Value};

use crate::stand_ins::to_base64;
use crate::survey::Findings;

pub(crate) fn settle(
    state: &mut Snapshot,
    findings: Findings,
    real_state: &Snapshot,
    real_findings: &Findings,
) {
    for (key, wanted) in &findings.configs {
        if let Some(record) = state.records.get_mut(key)
            && let Some(real_record) = real_state.records.get(key)
            && let Some(really_wanted) = real_findings.configs.get(key)
        {
            let record = Arc::make_mut(record);
            let unsettled_config = record.config.clone();
            settle_config(
                &mut record.config,
                wanted,
                &real_record.config,
                really_wanted,
            );
            settle_repeating_outputs(record, &unsettled_config, real_record);
        }
    }
    if let Some(changes) = findings.output_changes
        && let Some(real_changes) = &real_findings.output_changes
    {
        settle_stack_outputs(state, changes, real_changes);
    }
}

fn settle_config(config: &mut Value, wanted: &Value, real_config: &Value, really_wanted: &Value) {
    wanted.for_each_leaf(&mut |path, leaf| {
        if agree_at(path, real_config, really_wanted) && !leaf.has_unknown() {
            set_keeping_mark(config, path, leaf.clone());
        }
    });
}

/// An output may repeat the config, as a Kubernetes object does, in which a Secret's entries are
/// also encoded. Where one did, it takes the config's settled value, so that the driver finds the
/// two in agreement.
fn settle_repeating_outputs(record: &mut Record, unsettled_config: &Value, real_record: &Record) {
    let mut new_encodings = BTreeMap::new();
    let mut new_leaves = Vec::new();
    record.config.for_each_leaf(&mut |path, leaf| {
        if let Some(old_text) = unsettled_config.get(path).and_then(Value::as_str)
            && let Some(new_text) = leaf.as_str()
        {
            new_encodings.insert(to_base64(old_text), to_base64(new_text));
        }
        for (name, output) in real_record.outputs.as_map().into_iter().flat_map(Map::iter) {
            if agree_at(path, output, &real_record.config) {
                let output_path = [&[Segment::Key(name.to_owned())], path].concat();
                new_leaves.push((output_path, leaf.clone()));
            }
        }
    });
    record.outputs.for_each_leaf(&mut |path, leaf| {
        if let Some(encoded) = leaf.as_str().and_then(|text| new_encodings.get(text)) {
            new_leaves.push((path.to_vec(), encoded.as_str().into()));
        }
    });
    for (path, leaf) in new_leaves {
        set_keeping_mark(&mut record.outputs, &path, leaf);
    }
}

fn settle_stack_outputs(state: &mut Snapshot, changes: Vec<ShownChange>, real: &[ShownChange]) {
    for change in changes {
        let is_real = real.iter().any(|real| real.path.overlaps(&change.path));
        if !is_real
            && let Some((Segment::Key(name), within)) = change.path.0.split_first()
            && let Some(output) = state.outputs.get_mut(name)
            && let Some(new) = change.new
            && !new.has_unknown()
        {
            output.set(within, new);
        }
    }
}

fn agree_at(path: &[Segment], one: &Value, other: &Value) -> bool {
    match (one.get(path), other.get(path)) {
        (Some(one), Some(other)) => one.same_data(other),
        _ => false,
    }
}

/// Sets a leaf, and marks it secret if the one that it replaces was.
fn set_keeping_mark(value: &mut Value, path: &[Segment], mut leaf: Value) {
    if value.get(path).is_some_and(Value::has_secret) {
        leaf.mark_secret();
    }
    value.set(path, leaf);
}
