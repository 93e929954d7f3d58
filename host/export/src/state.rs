//! Withholds the secrets in a state.

use std::sync::Arc;

use caisson_model::records::{Doubts, Record, Snapshot};

use crate::stand_ins::StandIns;

/// Whatever drivers keep for themselves is dropped, since nothing marks the secrets in it.
pub(crate) fn redact_state(mut state: Snapshot, stand_ins: &mut StandIns) -> Snapshot {
    for record in state.records.values_mut() {
        redact_record(Arc::make_mut(record), stand_ins);
    }
    for intent in state.intents.values_mut() {
        let intent = Arc::make_mut(intent);
        redact_record(&mut intent.record, stand_ins);
        intent.operation = None;
        intent.driver_config = None;
    }
    for notes in state.notes.values_mut() {
        notes.notes.fill("withheld".to_owned());
    }
    for driver in state.drivers.values_mut() {
        stand_ins.redact_value(&mut driver.config);
    }
    for output in state.outputs.values_mut() {
        stand_ins.redact_value(output);
    }
    if let Some(lock) = &mut state.lock {
        for step in lock.steps.values_mut().flatten() {
            step.data.clear();
        }
    }
    state
}

fn redact_record(record: &mut Record, stand_ins: &mut StandIns) {
    let is_secret = record.secret_id;
    let mut redact_name = |name: &str| {
        if is_secret {
            stand_ins.stand_in_for(name)
        } else {
            stand_ins.sweep(name)
        }
    };
    record.id = redact_name(record.id.as_str()).into();
    if let Some(identity) = &mut record.identity {
        *identity = redact_name(identity.as_str()).into();
    }
    record.target = stand_ins.sweep(record.target.as_str()).into();
    record.data.clear();
    // Doubts hold earlier configs, whose secrets the survey never saw.
    record.doubts = Doubts::default();
    stand_ins.redact_value(&mut record.config);
    stand_ins.redact_value(&mut record.outputs);
    stand_ins.redact_value(&mut record.settings.replace_on);
}
