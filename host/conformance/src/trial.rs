//! One sample on the bench, with the steps that scenarios share.

use std::sync::Arc;

use caisson_engine::{Action, ActionKind, PlanOptions};
use caisson_model::records::Record;
use caisson_model::{Address, Value};
use caisson_syntax::Node;
use serde_json::json;

use crate::bench::Bench;
use crate::check::{Check, ensure, fail, skip};
use crate::direct::DirectDriver;
use crate::sample::Sample;

/// The key of a `random` driver in the scratch stack, and the name of a resource of that driver
/// which depends on the sample.
pub(crate) const DEPENDENT: &str = "conformance";

pub(crate) struct Trial<'a> {
    pub bench: &'a mut Bench,
    pub sample: &'a Sample,
    /// The address of the sample's resource.
    pub address: Address,
    /// The object could not be brought to its `create` config, so later scenarios have nothing to
    /// start from.
    pub cannot_create: bool,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(bench: &'a mut Bench, sample: &'a Sample) -> Self {
        Self {
            bench,
            sample,
            address: Address::root().child(&sample.name),
            cannot_create: false,
        }
    }

    /// Returns the stack with this block as the sample's resource.
    pub(crate) fn stack_with(&self, block: &Node) -> Node {
        let mut stack = self.bench.base.clone();
        stack.set(&["resources", &self.sample.name], block.clone());
        stack
    }

    /// Returns options that pass the protected gate, since an earlier scenario may have left the
    /// object protected.
    pub(crate) fn past_the_gate(&self) -> PlanOptions {
        PlanOptions {
            allow_replace: vec![self.address.clone()],
            ..PlanOptions::default()
        }
    }

    pub(crate) fn record(&self) -> Check<Arc<Record>> {
        match self.bench.record(&self.address)? {
            Some(record) => Ok(record),
            None => fail("the object is not in the state"),
        }
    }

    pub(crate) fn apply(&mut self, block: &Node) -> Check<Arc<Record>> {
        self.bench
            .apply(&self.stack_with(block), self.past_the_gate())?;
        self.record()
    }

    /// Brings the object to its `create` config, from wherever the last scenario left it.
    pub(crate) fn start(&mut self) -> Check<(Arc<Record>, DirectDriver)> {
        let create = &self.sample.create;
        if !self.bench.has_just_applied(&self.stack_with(create))
            && let Err(failure) = self.apply(create)
        {
            self.cannot_create = true;
            return Err(failure);
        }
        let record = self.record()?;
        let driver = self.bench.direct_driver(&record)?;
        Ok((record, driver))
    }

    /// Takes the sample's resource out of the stack, and applies that.
    pub(crate) fn remove(&mut self) -> Check {
        self.bench
            .apply(&self.bench.base.clone(), self.past_the_gate())?;
        let record = self.bench.record(&self.address)?;
        ensure(record.is_none(), "the object is still in the state")
    }

    /// Returns what a plan with this block would do to the sample's object.
    pub(crate) fn planned_action(&self, block: &Node) -> Check<Option<Action>> {
        let stack = self.stack_with(block);
        let planned = self.bench.plan(&stack, self.past_the_gate())?;
        let mut actions = planned.plan.actions.into_iter();
        Ok(actions.find(|action| action.resource == self.address))
    }

    pub(crate) fn expect_empty_plan(&self, block: &Node) -> Check {
        match self.planned_action(block)? {
            None => Ok(()),
            Some(other) => fail(format!("expected an empty plan, but {}", describe(&other))),
        }
    }

    pub(crate) fn expect_plan_to(&self, expected: ActionKind, block: &Node) -> Check {
        let found = match self.planned_action(block)? {
            Some(planned) if planned.action == expected => return Ok(()),
            Some(other) => describe(&other),
            None => "it is empty".to_owned(),
        };
        fail(format!("expected a plan to {expected}, but {found}"))
    }

    /// Returns a block and options that replace the object: the `replace` variant if there is one,
    /// and otherwise the `create` variant with `--replace`.
    pub(crate) fn replacement(&self) -> (&'a Node, PlanOptions) {
        let mut options = PlanOptions::default();
        if let Some(block) = &self.sample.replace {
            return (block, options);
        }
        options.replace.push(self.address.clone());
        (&self.sample.create, options)
    }
}

/// Returns a variant of the sample, or skips the scenario if the sample lacks it.
pub(crate) fn required<'a>(variant: Option<&'a Node>, key: &str) -> Check<&'a Node> {
    match variant {
        Some(block) => Ok(block),
        None => skip(format!("the sample has no `{key}`")),
    }
}

/// Returns the block with this key set to `true`.
pub(crate) fn with_flag(block: &Node, key: &str) -> Node {
    let mut block = block.clone();
    block.set(&[key], json!(true).into());
    block
}

fn describe(action: &Action) -> String {
    let shown = |value: Option<&Value>| value.map_or("nothing".into(), ToString::to_string);
    let mut text = format!("it would {}", action.action);
    for change in &action.changes {
        let (old, new) = (shown(change.old.as_ref()), shown(change.new.as_ref()));
        text += &format!("\n{}: {old} -> {new}", change.path);
    }
    text
}
