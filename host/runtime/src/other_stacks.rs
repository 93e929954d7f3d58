//! Reads the outputs of the other root stacks that a stack's lookups name.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use caisson_engine::STACK_FILES;
use caisson_engine::protocol::OtherStack;
use caisson_model::{SourceFile, Value, text};
use caisson_state::Store;

use crate::error::Error;
use crate::inputs::read_within_limit;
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
    // Its `.caisson/` could still hold what it had before it got that key.
    if location.is_some_and(|folder| has_state_key(&runtime.root().join(folder), environment)) {
        let reason = "that stack's file has a `state` key, so its folder does not hold its state. \
                      Give the lookup the place that the key names";
        return Err(caisson_state::Error::Refused(reason.to_owned()).into());
    }
    let store = own.of_other_stack(&stack.name, environment, location)?;
    Ok(store.read_outputs()?)
}

/// Returns whether the folder has a stack file that says where its state is.
fn has_state_key(folder: &Path, environment: Option<&str>) -> bool {
    for name in STACK_FILES {
        let path = folder.join(name);
        // Opening a pipe could wait for ever.
        if !path.is_file() {
            continue;
        }
        let Ok(file) = File::open(path) else {
            continue;
        };
        let Ok(Ok(text)) = read_within_limit(file, 0).map(text::decode) else {
            continue;
        };
        let name = name.to_owned();
        let Ok(root) = caisson_syntax::parse(&Arc::new(SourceFile { name, text })).root else {
            continue;
        };
        let of_environment = environment.and_then(|name| root.get_path(&["environments", name]));
        if root.get("state").is_some() || of_environment.is_some_and(|it| it.get("state").is_some())
        {
            return true;
        }
    }
    false
}
