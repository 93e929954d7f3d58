//! What the stack files list under `removed`.
//!
//! This goes by the files and not by the graph, so that a module's list also covers an instance of
//! that module which is gone.

use std::collections::HashMap;

use caisson_model::{Address, Span};

use crate::address_steps::{AddressStep, steps_of};
use crate::stack::model::{BlockKind, Stack};

pub(crate) struct RemovedList<'s> {
    /// There is one for each stack file, or none at all if no file lists anything.
    files: Vec<FileEntries<'s>>,
}

struct FileEntries<'s> {
    entries: Vec<(Vec<AddressStep>, &'s Span)>,
    /// The index of each nested stack's file, by the name of its block.
    nested: HashMap<&'s str, usize>,
}

impl<'s> RemovedList<'s> {
    pub(super) fn new(stacks: &'s [Stack]) -> Self {
        let mut files = Vec::new();
        if stacks.iter().all(|stack| stack.removed.is_empty()) {
            return Self { files };
        }
        for stack in stacks {
            let mut nested = HashMap::new();
            for block in &stack.blocks {
                if let BlockKind::Stack(inner) = &block.kind
                    && let Ok(index) = inner.stack
                {
                    nested.insert(block.header.name.as_str(), index);
                }
            }
            let entries = stack.removed.iter();
            files.push(FileEntries {
                entries: entries
                    .map(|(entry, span)| (steps_of(entry), span))
                    .collect(),
                nested,
            });
        }
        Self { files }
    }

    /// Returns the place of an entry that covers the address.
    pub(crate) fn entry_for(&self, address: &Address) -> Option<&'s Span> {
        let mut file = self.files.first()?;
        let steps = steps_of(address);
        for (depth, step) in steps.iter().enumerate() {
            for (entry, span) in &file.entries {
                if covers(entry, &steps[depth..]) {
                    return Some(span);
                }
            }
            file = &self.files[*file.nested.get(step.name.as_str())?];
        }
        None
    }
}

/// A step with no key stands for all its instances, so `tenant/data` covers `tenant["a"]/data`.
pub(crate) fn covers(entry: &[AddressStep], steps: &[AddressStep]) -> bool {
    entry.len() <= steps.len()
        && entry.iter().zip(steps).all(|(wanted, step)| {
            wanted.name == step.name && (wanted.key.is_none() || wanted.key == step.key)
        })
}
