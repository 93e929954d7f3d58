//! The fields that a stack's test puts in place of those that a real system would give.
//!
//! A mock changes only what expressions see of an instance. Its driver, its object and its record
//! never learn of it, so a mock cannot break what a diff promised, or make an object seem changed.

use std::cell::RefCell;
use std::collections::BTreeMap;

use caisson_model::{Address, Diagnostic, Span};
use caisson_syntax::{Entry, Node};

use crate::address_steps::steps_of;
use crate::project::Project;
use crate::reports::diagnostics::sort_diagnostics;
use crate::stack::model::BlockKind;

/// One entry of a test's `mocks`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Mock {
    /// See [`is_named_by`] for the instances that this stands for.
    pub address: Address,
    /// Where the address is written.
    pub place: Span,
    /// A map, whose text is never expanded.
    pub fields: Node,
}

/// The mocks of one step, and what the commands that had them have found.
pub struct Mocks {
    mocks: Vec<Mock>,
    /// These are kept apart from the stack's own mistakes, which a test may be expecting.
    mistakes: RefCell<Vec<Diagnostic>>,
    instances: RefCell<BTreeMap<Address, SeenInstance>>,
}

/// A resource or a lookup that was resolved.
#[derive(Clone)]
#[non_exhaustive]
pub struct SeenInstance {
    /// Where its name is written.
    pub place: Span,
    pub is_lookup: bool,
    pub has_wait_for: bool,
    pub mocked_fields: Vec<String>,
}

impl Mock {
    /// `address` is what the entry's key says.
    pub fn new(address: Address, entry: &Entry) -> Self {
        Self {
            address,
            place: entry.key.span(),
            fields: entry.value.clone(),
        }
    }

    /// Checks that the address leads to a block that can be mocked. Its keys are not looked at,
    /// since only evaluation can tell which there are.
    pub fn check_address(&self, project: &Project) -> Result<(), Diagnostic> {
        let mistake = |reason: String| {
            let message = format!("the mock `{}` matches nothing: {reason}", self.address);
            Diagnostic::error(message).at(self.place.clone())
        };
        let stacks = &project.tree.stacks;
        let steps = steps_of(&self.address);
        let mut stack_index = 0;
        for (position, step) in steps.iter().enumerate() {
            let (name, is_last) = (&step.name, position + 1 == steps.len());
            // A stack with a mistake may have lost blocks, and that mistake is the one to report.
            let Some(stack) = stacks.get(stack_index).filter(|stack| stack.flaw.is_none()) else {
                return Ok(());
            };
            let Some(block) = stack.blocks.iter().find(|block| block.header.name == *name) else {
                let names = stack.blocks.iter().map(|block| block.header.name.as_str());
                return Err(mistake(format!("nothing is called `{name}`")).suggest(name, names));
            };
            match (&block.kind, is_last) {
                (BlockKind::Stack(_), true) => {
                    let help = format!("mock a resource or a lookup inside it, as `{name}/NAME`");
                    return Err(mistake(format!("`{name}` is a nested stack")).help(help));
                }
                // What is inside it shows only once it has been rendered.
                (BlockKind::Stack(nested), false) if nested.generator.is_some() => return Ok(()),
                (BlockKind::Stack(nested), false) => match nested.stack {
                    Ok(index) => stack_index = index,
                    Err(_) => return Ok(()),
                },
                (_, true) => {}
                (_, false) => {
                    let help = "end the address there, and put its fields in the map";
                    return Err(mistake(format!("`{name}` is not a nested stack")).help(help));
                }
            }
        }
        Ok(())
    }
}

impl Mocks {
    /// Where two mocks give the same field of an instance, the later wins.
    pub fn new(mocks: Vec<Mock>) -> Self {
        Self {
            mocks,
            mistakes: RefCell::default(),
            instances: RefCell::default(),
        }
    }

    /// Returns the fields that the types of the mocked instances do not take.
    pub fn mistakes(&self) -> Vec<Diagnostic> {
        sort_diagnostics(self.mistakes.borrow().iter().cloned())
    }

    /// Returns every instance that has been resolved, whether it was mocked or not.
    pub fn instances(&self) -> BTreeMap<Address, SeenInstance> {
        self.instances.borrow().clone()
    }

    pub fn instance(&self, address: &Address) -> Option<SeenInstance> {
        self.instances.borrow().get(address).cloned()
    }

    /// Returns the mocks of an instance, with the one that wins last.
    pub(crate) fn of(&self, address: &Address) -> impl Iterator<Item = &Mock> {
        let mocks = self.mocks.iter();
        mocks.filter(|mock| is_named_by(address, &mock.address))
    }

    pub(crate) fn add_mistakes(&self, mistakes: Vec<Diagnostic>) {
        self.mistakes.borrow_mut().extend(mistakes);
    }

    pub(crate) fn note_instance(&self, address: &Address, instance: SeenInstance) {
        self.instances
            .borrow_mut()
            .insert(address.clone(), instance);
    }
}

/// Returns whether an address in a test file stands for this instance. A name with no key stands
/// for all its instances, so `db/role` also means `db["a"]/role`.
pub fn is_named_by(instance: &Address, written: &Address) -> bool {
    let (steps, written_steps) = (steps_of(instance), steps_of(written));
    steps.len() == written_steps.len()
        && steps.iter().zip(&written_steps).all(|(step, written)| {
            step.name == written.name && (written.key.is_none() || step.key == written.key)
        })
}
