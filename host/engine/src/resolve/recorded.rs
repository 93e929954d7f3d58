//! Resolves a stack on what the state has, without reading any object.

use std::rc::Rc;

use caisson_model::Value;
use caisson_model::records::Record;

use super::instance::Instance;
use super::run::{Resolution, resolve};
use super::visitor::{Visit, Visitor};
use super::walk::Walk;
use crate::drivers::code::DriverCodes;
use crate::reports::error::Error;
use crate::session::Session;

/// Gives each instance its recorded fields. The outputs of one with no record are unknown.
///
/// `pick` is shown each instance with its record, and what it returns becomes a finding.
pub(crate) async fn resolve_on_records<Finding>(
    session: &Rc<Session>,
    codes: &Rc<DriverCodes>,
    pick: impl Fn(Instance, Option<&Record>) -> Option<Finding>,
) -> Result<Resolution<Finding>, Error> {
    resolve(session, codes, &RecordedFields { pick: &pick }).await
}

struct RecordedFields<'p, Finding> {
    pick: &'p dyn Fn(Instance, Option<&Record>) -> Option<Finding>,
}

impl<Finding> Visitor for RecordedFields<'_, Finding> {
    type Finding = Finding;

    const USES_RECORDED_DRIVERS: bool = true;

    async fn visit(&self, walk: &Walk<'_>, instance: Instance) -> Visit<Finding> {
        if instance.is_lookup {
            let fields = instance
                .client
                .resource_type
                .unread_fields(&instance.config);
            return Visit {
                fields: Ok(fields),
                finding: (self.pick)(instance, None),
            };
        }
        let record = instance
            .possible_addresses()
            .find_map(|address| walk.session.current_record(address));
        let fields = recorded_fields(&instance, record.as_deref());
        Visit {
            fields: Ok(fields),
            finding: (self.pick)(instance, record.as_deref()),
        }
    }
}

/// Returns what references see of a resource if its record is taken to be true.
pub(crate) fn recorded_fields(instance: &Instance, record: Option<&Record>) -> Value {
    let resource_type = &instance.client.resource_type;
    match record {
        Some(record) if record.type_name == resource_type.name() => {
            resource_type.fields_of_record(record)
        }
        _ => resource_type.planned_fields(&instance.config, &Value::Null, None),
    }
}
