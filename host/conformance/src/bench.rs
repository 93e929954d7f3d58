//! The scratch stack and its state, through which scenarios reach a driver by way of the engine.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use caisson_engine::{ApplyOptions, ApplyReport, Overrides, PlanOptions, Planned};
use caisson_model::Address;
use caisson_model::contract::LoadedDriver;
use caisson_model::records::{Change, Record, Snapshot};
use caisson_model::setup::{DriverSetup, DriverSource, Rights};
use caisson_runtime::{Hooks, Runtime, Workspace};
use caisson_syntax::Node;

use crate::check::{Check, fail};
use crate::direct::DirectDriver;

pub(crate) const STACK_FILE: &str = "caisson.yaml";

pub(crate) struct Bench {
    /// The stack without any sample.
    pub base: Node,
    runtime: Runtime,
    overrides: Overrides,
    setups: OpenedSetups,
    /// The stack file of the latest apply, if that succeeded and the state is as it left it.
    last_applied: Option<String>,
}

/// How the engine last set each driver up, with its config and credentials evaluated.
#[derive(Default)]
struct OpenedSetups(BTreeMap<(Address, Rights), DriverSetup>);

impl Hooks for OpenedSetups {
    fn opening_driver(&mut self, setup: &DriverSetup) {
        self.0
            .insert((setup.name.clone(), setup.rights), setup.clone());
    }
}

impl Bench {
    pub(crate) fn new(runtime: Runtime, base: Node, overrides: Overrides) -> Self {
        Self {
            base,
            runtime,
            overrides,
            setups: OpenedSetups::default(),
            last_applied: None,
        }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.runtime.interrupt().is_raised()
    }

    /// Writes the stack file, and opens it.
    pub(crate) fn open(&self, stack: &Node) -> Result<Workspace, caisson_runtime::Error> {
        if let Err(source) = fs::write(self.runtime.root().join(STACK_FILE), stack.to_string()) {
            let action = format!("write {STACK_FILE}");
            return Err(caisson_runtime::Error::Io { action, source });
        }
        self.reopen()
    }

    fn reopen(&self) -> Result<Workspace, caisson_runtime::Error> {
        Workspace::open(&self.runtime, self.overrides.clone())
    }

    /// Fails unless every resource could be planned.
    pub(crate) fn plan(&self, stack: &Node, options: PlanOptions) -> Check<Planned> {
        let planned = self.open(stack)?.plan(options)?;
        if let Some(note) = planned.plan.failed.first() {
            return fail(format!("{}: {}", note.resource, note.reason));
        }
        Ok(planned)
    }

    /// Applies a stack that may well be refused, and leaves the report for the caller to judge.
    pub(crate) fn try_apply(&mut self, stack: &Node, options: ApplyOptions) -> Check<ApplyReport> {
        self.last_applied = None;
        Ok(self.open(stack)?.apply(options, &mut self.setups)?)
    }

    /// Fails unless the whole apply succeeds.
    pub(crate) fn apply(&mut self, stack: &Node, plan: PlanOptions) -> Check<ApplyReport> {
        let report = self.try_apply(stack, ApplyOptions { plan, saved: None })?;
        if let Some(errors) = errors_of(&report) {
            return fail(errors);
        }
        self.last_applied = Some(stack.to_string());
        Ok(report)
    }

    pub(crate) fn has_just_applied(&self, stack: &Node) -> bool {
        self.last_applied == Some(stack.to_string())
    }

    /// Deletes everything, whether or not it is protected.
    pub(crate) fn destroy(&mut self) -> Check {
        let keys = self.snapshot()?.records.into_keys();
        let options = PlanOptions {
            destroy: true,
            allow_replace: keys.map(|key| key.address).collect(),
            ..PlanOptions::default()
        };
        self.apply(&self.base.clone(), options)?;
        Ok(())
    }

    fn snapshot(&self) -> Check<Snapshot> {
        Ok(self.reopen()?.store()?.read_state()?)
    }

    pub(crate) fn record(&self, address: &Address) -> Check<Option<Arc<Record>>> {
        Ok(self.snapshot()?.current(address).cloned())
    }

    /// Edits the state behind the engine's back.
    pub(crate) fn commit(&mut self, change: Change) -> Check {
        self.last_applied = None;
        let (mut lease, _) = self.reopen()?.store()?.acquire("driver test")?;
        Ok(lease.write(&[change])?)
    }

    /// Opens new instances of a record's driver, set up as the engine did it.
    pub(crate) fn direct_driver(&self, record: &Record) -> Check<DirectDriver> {
        let setup = |rights| self.setups.0.get(&(record.driver.clone(), rights)).cloned();
        let (Some(read), Some(write)) = (setup(Rights::Read), setup(Rights::Write)) else {
            let driver = &record.driver;
            return fail(format!("the engine never opened the driver `{driver}`"));
        };
        DirectDriver::open(&self.runtime, read, write, &record.type_name)
    }

    /// Loads the driver under a key of `drivers`. If that fails, the scenarios will say why.
    pub(crate) fn load_driver(&self, key: &str) -> Option<LoadedDriver> {
        let text = |field| self.base.get_path(&["drivers", key, field])?.text();
        let source = DriverSource {
            location: text("source").unwrap_or(key).to_owned(),
            sha256: text("sha256").map(str::to_owned),
        };
        let loading = self.runtime.sandbox().load_driver(&source);
        let code = self.runtime.handle().block_on(loading).ok()?;
        Some(code.described().clone())
    }
}

/// Returns what went wrong in an apply, one error to a line, if anything did.
pub(crate) fn errors_of(report: &ApplyReport) -> Option<String> {
    let mut lines = Vec::new();
    for error in &report.errors {
        lines.push(format!(
            "{} {}: {}",
            error.action, error.resource, error.error
        ));
    }
    if let Some(fatal) = &report.fatal {
        lines.push(fatal.to_string());
    }
    if lines.is_empty() {
        return None;
    }
    Some(lines.join("\n"))
}
