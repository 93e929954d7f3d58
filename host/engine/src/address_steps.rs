//! Takes an address apart into the blocks that it passes through.

use caisson_model::Address;

/// One block on the way to an address, such as `db["a"]` or `role` in `db["a"]/role`.
#[derive(Clone, PartialEq)]
pub(crate) struct AddressStep {
    pub name: String,
    pub key: Option<String>,
}

impl AddressStep {
    /// The address of this step inside a stack.
    pub(crate) fn inside(&self, stack: &Address) -> Address {
        let block = stack.child(&self.name);
        match &self.key {
            Some(key) => block.keyed(key),
            None => block,
        }
    }
}

/// Outermost first.
pub(crate) fn steps_of(address: &Address) -> Vec<AddressStep> {
    let mut steps: Vec<AddressStep> = Vec::new();
    let mut start = 0;
    for outer in address.lineage() {
        let part = &outer.as_str()[start..];
        start = outer.as_str().len();
        match (
            part.strip_prefix('[')
                .and_then(|rest| rest.strip_suffix(']')),
            steps.last_mut(),
        ) {
            (Some(quoted_key), Some(step)) => step.key = serde_json::from_str(quoted_key).ok(),
            _ => steps.push(AddressStep {
                name: part.trim_start_matches('/').to_owned(),
                key: None,
            }),
        }
    }
    steps
}
