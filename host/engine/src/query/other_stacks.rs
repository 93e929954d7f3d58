//! Finds what a stack reads of other root stacks, for a host that has to supply that again.

use std::collections::BTreeMap;

use caisson_model::Value;

use super::resolved_stack::resolve_stack;
use crate::context::Context;
use crate::protocol::machine::Machine;
use crate::reports::error::Error;
use crate::session::{Connectivity, Session};

/// Each stack's outputs, under its [`full_name`](crate::protocol::OtherStack::full_name).
pub type OutputsByStack = BTreeMap<String, BTreeMap<String, Value>>;

/// Reads the other stacks that the lookups name. It contacts their stores and nothing else, and
/// leaves out a stack that cannot be read.
pub fn read_other_stacks(context: Context) -> Machine<Result<OutputsByStack, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        session.other_stacks.is_read_offline.set(true);
        resolve_stack(&session).await?;
        Ok(session.other_stacks.by_full_name())
    })
}
