//! One instance of a stack: where it is, and what it passes on to the blocks inside it.

use crate::stack::model::DriverBlock;
use std::collections::BTreeMap;

use caisson_model::values::{NodeId, ScopeId};
use caisson_model::{Address, Diagnostic, Span};
use caisson_syntax::Node;

pub(crate) const ROOT_SCOPE: ScopeId = ScopeId(0);

pub(crate) struct Scope {
    pub(super) id: ScopeId,
    pub node: NodeId,
    pub address: Address,
    /// The index of its file among the stacks of the project's tree.
    pub stack_index: usize,
    /// The drivers that its blocks can use, under the names that it knows them by.
    pub(super) drivers: BTreeMap<String, DriverBinding>,
    /// The block of the innermost remote stack that this instance is, or is inside.
    pub(super) remote_block: Option<Address>,
    /// The nodes that decided whether this instance exists. Everything inside it depends on them.
    pub(super) reads: Vec<NodeId>,
    /// The `dependsOn` of this stack's block, and of those around it.
    pub(super) depends_on: Vec<(Address, Span)>,
    /// The `movedFrom` of this stack's block and of those around it, innermost first.
    pub(super) moves: Vec<StackMove>,
    pub(super) defaults: ResourceDefaults,
}

/// What the blocks of a stack and of those around it say for a resource that does not say it.
#[derive(Clone, Copy, Default)]
pub(super) struct ResourceDefaults {
    pub adopt: bool,
    pub retain: bool,
}

#[derive(Clone)]
pub(super) struct StackMove {
    pub now: Address,
    pub before: Address,
}

/// A driver block of the root stack, and perhaps one of its instances.
#[derive(Clone)]
pub(super) struct DriverBinding {
    pub block_index: usize,
    pub key: Option<String>,
    /// A remote stack was given this one instance, and may choose no other.
    pub is_key_fixed: bool,
}

impl DriverBinding {
    /// Returns the binding of one instance of the same block, which the stack calls `name`.
    fn with_key(&self, name: &str, key: String) -> Result<Self, Diagnostic> {
        if self.is_key_fixed && self.key.as_ref() != Some(&key) {
            let message =
                format!("this remote module was given one instance of `{name}`, and not `{key}`");
            return Err(Diagnostic::error(message)
                .help("to let it choose, its parent must bind the driver without a key"));
        }
        Ok(Self {
            key: Some(key),
            ..self.clone()
        })
    }
}

impl Scope {
    /// Refuses a `movedFrom` with which a remote module could take over the user's other records.
    pub(super) fn check_moved_from(
        &self,
        written: Option<&str>,
        body: &Node,
    ) -> Result<(), Diagnostic> {
        if self.remote_block.is_none() || !written.is_some_and(|text| text.starts_with('/')) {
            return Ok(());
        }
        let message = "in a remote module, `movedFrom` cannot start with `/`";
        Err(Diagnostic::error(message)
            .at(body.get("movedFrom").unwrap_or(body).span())
            .help("to move a record into the module, run `caisson state move`"))
    }

    /// Returns the address that a `movedFrom` in this stack means. `key` is that of the instance.
    pub(super) fn earlier_address(
        &self,
        written: &str,
        body: &Node,
        key: Option<&str>,
    ) -> Option<Address> {
        let address: Address = match written.strip_prefix('/') {
            Some(_) if self.remote_block.is_some() => return None,
            Some(absolute) => absolute.parse().ok()?,
            None => self.address.join(&written.parse().ok()?),
        };
        // A literal address without a key moves a whole collection, key for key.
        let is_literal = body
            .get("movedFrom")
            .is_some_and(|node| !node.has_expression());
        match key {
            Some(key) if is_literal && !written.ends_with(']') => Some(address.keyed(key)),
            _ => Some(address),
        }
    }

    /// Returns everywhere that a node may have been, going by its own `movedFrom` and by those of
    /// the stacks around it.
    pub(super) fn earlier_addresses(
        &self,
        address: &Address,
        own: Option<Address>,
    ) -> Vec<Address> {
        let mut earlier = Vec::from_iter(own);
        for StackMove { now, before } in &self.moves {
            let mut moved = Vec::new();
            for candidate in earlier.iter().chain([address]) {
                moved.extend(candidate.moved(now, before));
            }
            earlier.extend(moved);
        }
        earlier
    }

    /// Reads `eu` or `clusters["eu"]` as a driver of this scope, or else as a key of the driver
    /// that this scope calls `name`.
    pub(super) fn driver_binding(
        &self,
        blocks: &[DriverBlock],
        name: &str,
        written: &str,
    ) -> Result<DriverBinding, Diagnostic> {
        let (driver, key) = match written
            .strip_suffix(']')
            .and_then(|rest| rest.split_once('['))
        {
            Some((driver, quoted_key)) => (driver, serde_json::from_str::<String>(quoted_key).ok()),
            None => (written, None),
        };
        if let Some(bound) = self.drivers.get(driver) {
            return match key {
                Some(key) => bound.with_key(driver, key),
                None => Ok(bound.clone()),
            };
        }
        if let Some(bound) = self.drivers.get(name)
            && blocks[bound.block_index].header.for_each.is_some()
        {
            return bound.with_key(name, written.to_owned());
        }
        Err(self.unknown_driver(driver))
    }

    pub(super) fn unknown_driver(&self, name: &str) -> Diagnostic {
        if let Some(block) = &self.remote_block {
            let message = format!("the remote module `{block}` was not given the driver `{name}`");
            let help = format!(
                "if it should have it, add `drivers: {{ {name}: {name} }}` to the block `{}`, \
                 beside its `source`",
                block.block_name()
            );
            return Diagnostic::error(message).help(help);
        }
        let error = Diagnostic::error(format!("no driver is called `{name}`"));
        match caisson_model::nearest(name, self.drivers.keys().map(String::as_str)) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error.help(format!(
                "add `{name}: {{}}` under `drivers` in the root stack"
            )),
        }
    }
}
