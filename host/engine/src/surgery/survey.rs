//! What a stack's files declare, as far as a move between stacks needs to know.

use std::collections::BTreeMap;

use caisson_model::records::{DriverRecord, Record};
use caisson_model::{Address, Diagnostic};

use crate::context::Context;
use crate::drivers::code::DriverCodes;
use crate::protocol::machine::Machine;
use crate::resolve::graph::Role;
use crate::resolve::instance::Instance;
use crate::resolve::recorded::resolve_on_records;
use crate::session::{Connectivity, Session};
use crate::wording::listed;

/// The resources and drivers that a stack declares.
#[derive(Default)]
pub struct Survey {
    /// The block that would take up a record at each address, if need be through `movedFrom`.
    pub(super) blocks: BTreeMap<Address, DeclaredResource>,
    /// A driver whose block does not evaluate has no record.
    pub(super) drivers: BTreeMap<Address, Option<DriverRecord>>,
    /// Nothing can be said of what is declared at or inside these addresses.
    undecided: Vec<Address>,
    pub(super) confines_secrets: bool,
}

#[derive(Clone)]
pub(super) struct DeclaredResource {
    pub driver: Address,
    pub type_name: String,
}

/// Evaluates the stack on its records, and contacts no system. A mistake in the files does not fail
/// this, since they are often half edited during a move.
pub fn survey(context: Context) -> Machine<Survey> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        let mut survey = Survey {
            confines_secrets: session.settings.confine_secrets,
            ..Survey::default()
        };
        let codes = DriverCodes::load(&session).await;
        let pick =
            |instance: Instance, _: Option<&Record>| (!instance.is_lookup).then_some(instance);
        let Ok(resolution) = resolve_on_records(&session, &codes, pick).await else {
            survey.undecided.push(Address::root());
            return survey;
        };
        if session
            .project
            .diagnostics()
            .iter()
            .any(Diagnostic::is_error)
        {
            survey.undecided.push(Address::root());
        }
        for instance in &resolution.findings {
            survey.add_block(instance);
        }
        let graph = &resolution.graph;
        for node in graph.ids().map(|id| &graph[id]) {
            if node.role == Role::Driver {
                let record = graph.driver(&node.address).ok().map(|it| it.record());
                survey.drivers.insert(node.address.clone(), record);
            } else if node.unresolved.is_some() {
                survey.undecided.push(node.address.clone());
            }
        }
        survey
    })
}

impl Survey {
    /// Returns the warnings for the stack that gives up the resources at these addresses.
    pub fn warn_of_leaving<'a>(
        &self,
        addresses: impl IntoIterator<Item = &'a Address>,
    ) -> Vec<Diagnostic> {
        let [declared, undecided, _] = self.sort_by_declaration(addresses);
        let mut warnings = Vec::new();
        for (addresses, verb) in [
            (declared, "still declares"),
            (undecided, "may still declare"),
        ] {
            if !addresses.is_empty() {
                let warning = Diagnostic::warning(format!(
                    "this stack {verb} {}, which its next apply would create again",
                    listed(addresses)
                ));
                warnings
                    .push(warning.help("remove what has moved from its files before you apply"));
            }
        }
        warnings
    }

    /// Returns the warnings for the stack that takes resources in at these addresses.
    pub fn warn_of_arriving<'a>(
        &self,
        addresses: impl IntoIterator<Item = &'a Address>,
    ) -> Vec<Diagnostic> {
        let [_, undecided, absent] = self.sort_by_declaration(addresses);
        let mut warnings = Vec::new();
        if !absent.is_empty() {
            let warning = Diagnostic::warning(format!(
                "the destination does not declare {}, which its next apply would delete",
                listed(absent)
            ));
            warnings.push(warning.help("add what has moved to its files before you apply there"));
        }
        if !undecided.is_empty() {
            let warning = Diagnostic::warning(format!(
                "the destination cannot be evaluated far enough to tell whether it declares {}",
                listed(undecided)
            ));
            warnings.push(warning.help("run `caisson plan` there, and look for deletes"));
        }
        warnings
    }

    fn add_block(&mut self, instance: &Instance) {
        let declared = DeclaredResource {
            driver: instance.client.driver.name.clone(),
            type_name: instance.client.type_name().to_owned(),
        };
        for earlier in &instance.earlier_addresses {
            let block = self.blocks.entry(earlier.clone());
            block.or_insert_with(|| declared.clone());
        }
        self.blocks.insert(instance.address.clone(), declared);
    }

    /// Returns the addresses that are declared, those that may be, and those that are not.
    fn sort_by_declaration<'a>(
        &self,
        addresses: impl IntoIterator<Item = &'a Address>,
    ) -> [Vec<&'a Address>; 3] {
        let (mut declared, mut undecided, mut absent) = (Vec::new(), Vec::new(), Vec::new());
        for address in addresses {
            if self.blocks.contains_key(address) {
                declared.push(address);
            } else if self.undecided.iter().any(|outer| outer.contains(address)) {
                undecided.push(address);
            } else {
                absent.push(address);
            }
        }
        [declared, undecided, absent]
    }
}
