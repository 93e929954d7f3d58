//! One sample on the bench: the steps that scenarios share.

use std::sync::Arc;

use caisson_engine::{Action, ActionKind, Outline, PlanOptions};
use caisson_model::Address;
use caisson_model::state::Record;

use super::bench::{Bench, Check, Stop, ensure, fail};
use super::direct::Direct;
use super::samples::Sample;

pub(super) struct Trial<'a> {
    pub bench: &'a mut Bench,
    pub sample: &'a Sample,
    pub address: Address,
    /// The object could not be brought to its `create` config, so later scenarios have nothing to
    /// start from.
    pub is_broken: bool,
}

impl<'a> Trial<'a> {
    pub(super) fn new(bench: &'a mut Bench, sample: &'a Sample) -> Self {
        Self {
            bench,
            sample,
            address: Address::root().child(&sample.name),
            is_broken: false,
        }
    }

    /// The stack with this block as the sample's resource.
    pub(super) fn stack(&self, block: &Outline) -> Outline {
        let mut stack = self.bench.base.clone();
        *stack.entry("resources").entry(&self.sample.name) = block.clone();
        stack
    }

    /// Options that pass the protected gate, which an earlier scenario may have left shut.
    pub(super) fn allowed(&self) -> PlanOptions {
        PlanOptions {
            allow_replace: vec![self.address.clone()],
            ..PlanOptions::default()
        }
    }

    pub(super) fn record(&self) -> Check<Arc<Record>> {
        self.bench
            .record(&self.address)?
            .ok_or_else(|| Stop::Failed("the object is not in the state".into()))
    }

    pub(super) fn apply(&mut self, block: &Outline) -> Check<Arc<Record>> {
        self.bench.apply(&self.stack(block), self.allowed())?;
        self.record()
    }

    /// Brings the object to its `create` config, from wherever the last scenario left it.
    pub(super) fn start(&mut self) -> Check<(Arc<Record>, Direct)> {
        if !self
            .bench
            .has_just_applied(&self.stack(&self.sample.create))
        {
            self.apply(&self.sample.create)
                .inspect_err(|_| self.is_broken = true)?;
        }
        let record = self.record()?;
        let direct = self.bench.direct(&record)?;
        Ok((record, direct))
    }

    /// Takes the sample's resource out of the stack.
    pub(super) fn remove(&mut self) -> Check {
        self.bench.apply(&self.bench.base.clone(), self.allowed())?;
        ensure(
            self.bench.record(&self.address)?.is_none(),
            "the object is still in the state",
        )
    }

    /// What a plan would do to the sample's object.
    pub(super) fn planned(&self, block: &Outline) -> Check<Option<Action>> {
        let actions = self
            .bench
            .plan(&self.stack(block), self.allowed())?
            .plan
            .actions;
        Ok(actions
            .into_iter()
            .find(|action| action.resource == self.address))
    }

    pub(super) fn expect_plan(&self, block: &Outline, expected: Option<ActionKind>) -> Check {
        let planned = self.planned(block)?;
        if planned.as_ref().map(|action| action.action) == expected {
            return Ok(());
        }
        let expected = expected.map_or("an empty plan".into(), |kind| format!("a plan to {kind}"));
        let Some(Action {
            action, changes, ..
        }) = planned
        else {
            return fail(format!("expected {expected}, but it is empty"));
        };
        let shown = |value: &Option<caisson_model::Value>| {
            value.as_ref().map_or("nothing".into(), ToString::to_string)
        };
        let lines = changes.iter().map(|each| {
            format!(
                "\n{}: {} -> {}",
                each.path,
                shown(&each.old),
                shown(&each.new)
            )
        });
        fail(format!(
            "expected {expected}, but it would {action}{}",
            lines.collect::<String>()
        ))
    }

    /// A block and options that replace the object: the `replace` sample, or else `--replace`.
    pub(super) fn replacement(&self) -> (Outline, PlanOptions) {
        let replace = self
            .sample
            .replace
            .is_none()
            .then(|| self.address.clone())
            .into_iter()
            .collect();
        let block = self.sample.replace.as_ref().unwrap_or(&self.sample.create);
        (
            block.clone(),
            PlanOptions {
                replace,
                ..PlanOptions::default()
            },
        )
    }
}
