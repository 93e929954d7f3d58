//! The `once` key, with which an object that has done its work may vanish.

use caisson_model::Value;
use caisson_model::records::Record;

use super::evaluator::Evaluator;
use super::instance::{FinalValues, Instance};
use super::wait::Readiness;
use crate::compare::changes::has_replace_on_changed;
use crate::compare::ignored::keeping_live;

impl Instance {
    /// Returns whether the resource has `once`, and its object had succeeded when it was last seen.
    /// The record keeps the outputs of that moment, so the state needs no mark of its own for this.
    pub(crate) fn has_run_once(&self, evaluator: &Evaluator, record: &Record) -> bool {
        if !self.directives.once
            || record.doubts.is_half_made
            || !record.doubts.possibly_written.is_empty()
            || record.type_name != self.client.type_name()
        {
            return false;
        }
        let Some(wait) = &self.wait else { return true };
        wait.readiness(evaluator, &self.fields_of(record)) == Readiness::Ready
    }

    /// Returns whether the values are certainly those that the record's object was made from.
    pub(crate) fn is_recorded_with(&self, values: &FinalValues, record: &Record) -> bool {
        let ignored = &self.directives.settings.ignore_changes;
        keeping_live(&values.config, &record.config, ignored).same_data(&record.config)
            && !has_replace_on_changed(&record.settings.replace_on, &values.replace_on)
    }

    pub(crate) fn fields_of(&self, record: &Record) -> Value {
        self.client.resource_type.fields_of_record(record)
    }
}
