//! Puts secret marks on what a driver answers. A driver can add marks, and cannot take any away.

use caisson_model::driver::{Difference, Object};
use caisson_model::state::Record;
use caisson_model::{FieldPath, SECRET_TEXT, Segment, Value};

use super::Kind;
use crate::compare::copy_secret_marks;
use crate::secrets::{SecretKeys, Secrets, is_secret_at};

impl Kind {
    pub(crate) fn mark_config(&self, config: &mut Value) {
        mark_present(config, &self.described.secret_config);
    }

    pub(super) fn mark_outputs(&self, outputs: &mut Value, config: &Value) {
        mark_present(outputs, &self.described.secret_outputs);
        for derivation in &self.described.derived {
            if derivation
                .inputs
                .iter()
                .any(|input| is_secret_at(config, &input.0))
            {
                outputs.mark_secret_at(&derivation.output.0);
            }
        }
    }

    /// `config` is one that the object was given, or is about to be.
    pub(crate) fn mark_object(&self, object: &mut Object, config: &Value) {
        self.mark_config(&mut object.config);
        copy_secret_marks(config, &mut object.config);
        self.mark_outputs(&mut object.outputs, config);
        self.mark_outputs(&mut object.outputs, &object.config);
        let secrets = Secrets::of([
            config,
            &object.config,
            &self.described.telling(&object.outputs),
        ]);
        secrets.mark_in(&mut object.config);
        secrets.mark_in(&mut object.outputs);
        SecretKeys::of([config]).mark_in(&mut object.config);
        SecretKeys::of([config, &object.config]).mark_in(&mut object.outputs);
    }

    /// `configs` starts with the desired one; the rest are the live and the applied one.
    pub(super) fn mark_difference(&self, difference: &mut Difference, configs: &[&Value]) {
        let mut desired = std::borrow::Cow::Borrowed(configs[0]);
        if !difference.secret_config.is_empty() {
            mark_present(desired.to_mut(), &difference.secret_config);
        }
        let configs: Vec<_> = [&*desired]
            .into_iter()
            .chain(configs[1..].iter().copied())
            .collect();
        let secrets = Secrets::of(configs.iter().copied());
        self.mark_outputs(&mut difference.outputs, configs[0]);
        secrets.mark_in(&mut difference.outputs);
        let secret_keys = SecretKeys::of(configs.iter().copied());
        secret_keys.mark_in(&mut difference.outputs);
        for change in &mut difference.changes {
            if let Some(desired) = configs[0]
                .get(&change.path.0)
                .filter(|desired| desired.has_unknown())
            {
                change.new = Some(desired.clone());
            } else if configs[0]
                .unknown_paths()
                .iter()
                .any(|unknown| change.path.starts_with(unknown))
            {
                change.new = Some(Value::Unknown);
            }
            let secret = self
                .described
                .secret_config
                .iter()
                .chain(&difference.secret_config)
                .any(|path| path.overlaps(&change.path))
                || configs
                    .iter()
                    .any(|config| is_secret_at(config, &change.path.0));
            for side in change.old.iter_mut().chain(&mut change.new) {
                if secret {
                    side.mark_secret()
                } else {
                    secrets.mark_in(side)
                }
                secret_keys.mark_in(side);
            }
            for segment in &mut change.path.0 {
                match segment {
                    Segment::Key(key) if secret && secret_keys.contains(key) => {
                        *key = SECRET_TEXT.to_owned()
                    }
                    Segment::Keyed(_, text) if secrets.appear_in(text) => {
                        *text = SECRET_TEXT.to_owned()
                    }
                    _ => {}
                }
            }
        }
    }

    pub(crate) fn id_is_secret(&self, id: &str, config: &Value, outputs: &Value) -> bool {
        let derived = self
            .described
            .derived
            .iter()
            .filter(|derivation| derivation.output == FieldPath::key("id"));
        derived
            .flat_map(|derivation| &derivation.inputs)
            .any(|input| is_secret_at(config, &input.0))
            || Secrets::of([config, &self.described.telling(outputs)]).appear_in(id)
    }

    /// The id as references see it; unknown if there is none yet.
    pub(crate) fn id_field(&self, id: Option<&str>, config: &Value, outputs: &Value) -> Value {
        let mut field = id.map_or(Value::Unknown, Value::from);
        if id.is_some_and(|id| self.id_is_secret(id, config, outputs)) {
            field.mark_secret();
        }
        field
    }

    pub(crate) fn fields_of_record(&self, record: &Record) -> Value {
        self.fields(
            &record.config,
            &record.outputs,
            self.id_field(Some(&record.id), &record.config, &record.outputs),
        )
    }

    pub(crate) fn fields_of_object(&self, object: &Object) -> Value {
        self.fields(
            &object.config,
            &object.outputs,
            self.id_field(Some(&object.id), &object.config, &object.outputs),
        )
    }

    /// Fills in what the driver told us about the object.
    pub(crate) fn record_object(&self, record: &mut Record, object: Object) {
        record.secret_id = self.id_is_secret(&object.id, &record.config, &object.outputs);
        record.id = object.id;
        record.outputs = object.outputs;
        // The object was read under the earlier config, in which these keys may not have been
        // secret.
        SecretKeys::of([&record.config]).mark_in(&mut record.outputs);
        record.set_driver_data(&object.data);
    }
}

/// A null is no secret, and marking it would seal records for nothing.
pub(crate) fn mark_present(value: &mut Value, paths: &[FieldPath]) {
    for FieldPath(path) in paths {
        if value.get(path) != Some(&Value::Null) {
            value.mark_secret_at(path);
        }
    }
}
