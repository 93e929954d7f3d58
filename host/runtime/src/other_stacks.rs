//! Reads the outputs of the other root stacks that a stack's lookups name.

use std::collections::BTreeMap;

use caisson_engine::protocol::OtherStack;
use caisson_model::Value;
use caisson_state::Store;

use crate::error::Error;
use crate::runtime::Runtime;

/// `own` is the store of the stack that asks. This blocks.
pub(crate) fn read_outputs(
    runtime: &Runtime,
    own: &Store,
    stack: &OtherStack,
) -> Result<BTreeMap<String, Value>, Error> {
    let (environment, location) = (stack.environment.as_deref(), stack.state.as_deref());
    if let Some(policy) = runtime.policy() {
        policy.check_other_stack(&stack.name, environment, location)?;
    }
    let store = own.of_other_stack(&stack.name, environment, location)?;
    Ok(store.read_outputs()?)
}
