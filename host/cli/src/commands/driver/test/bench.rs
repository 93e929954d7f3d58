//! The scratch stack that the scenarios work on, through the engine and through direct calls.

use std::fmt::Display;
use std::fs;
use std::sync::Arc;

use caisson_engine::{ApplyOptions, ApplyReport, Outline, Overrides, PlanOptions, Planned};
use caisson_model::Address;
use caisson_model::grants::{DriverSetup, Rights};
use caisson_model::state::{Change, Record, Snapshot};
use caisson_runtime::{Hooks, Runtime, Workspace};

use super::direct::Direct;

pub(super) const STACK_FILE: &str = crate::startup::STACK_FILES[0];

/// Why a scenario did not pass.
pub(super) enum Stop {
    Failed(String),
    Skipped(String),
}

pub(super) type Check<T = ()> = Result<T, Stop>;

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(super) fn fail<T>(reason: impl Display) -> Check<T> {
    Err(Stop::Failed(reason.to_string()))
}

pub(super) fn skip<T>(reason: impl Display) -> Check<T> {
    Err(Stop::Skipped(reason.to_string()))
}

pub(super) fn ensure(holds: bool, otherwise: impl Display) -> Check {
    if holds { Ok(()) } else { fail(otherwise) }
}

pub(super) struct Bench {
    pub runtime: Runtime,
    /// The stack without any sample.
    pub base: Outline,
    overrides: Overrides,
    setups: Setups,
    /// The stack file of the latest apply, if that succeeded.
    applied: Option<String>,
}

/// How the engine set its drivers up, with config and credentials evaluated.
struct Setups(Vec<DriverSetup>);

impl Hooks for Setups {
    fn driver_opened(&mut self, setup: &DriverSetup) {
        self.0
            .retain(|other| (&other.name, other.rights) != (&setup.name, setup.rights));
        self.0.push(setup.clone());
    }
}

impl Bench {
    pub(super) fn new(runtime: Runtime, base: Outline, overrides: Overrides) -> Self {
        Self {
            runtime,
            base,
            overrides,
            setups: Setups(Vec::new()),
            applied: None,
        }
    }

    pub(super) fn open(&self, stack: &Outline) -> Result<Workspace, caisson_runtime::Error> {
        let written = fs::write(self.runtime.root().join(STACK_FILE), stack.to_string());
        written.map_err(|source| caisson_runtime::Error::Io {
            action: format!("write {STACK_FILE}"),
            source,
        })?;
        Workspace::open(&self.runtime, self.overrides.clone())
    }

    pub(super) fn plan(&self, stack: &Outline, options: PlanOptions) -> Check<Planned> {
        let planned = self.open(stack)?.plan(options)?;
        planned.plan.failed.first().map_or(Ok(()), |note| {
            fail(format!("{}: {}", note.resource, note.reason))
        })?;
        Ok(planned)
    }

    /// An apply that may well fail.
    pub(super) fn attempt(&mut self, stack: &Outline, options: ApplyOptions) -> Check<ApplyReport> {
        self.applied = None;
        Ok(self.open(stack)?.apply(options, &mut self.setups)?)
    }

    pub(super) fn apply(&mut self, stack: &Outline, plan: PlanOptions) -> Check<ApplyReport> {
        let report = self.attempt(stack, ApplyOptions { plan, saved: None })?;
        failure(&report).map_or(Ok(()), fail)?;
        self.applied = Some(stack.to_string());
        Ok(report)
    }

    pub(super) fn has_just_applied(&self, stack: &Outline) -> bool {
        self.applied == Some(stack.to_string())
    }

    pub(super) fn snapshot(&self) -> Check<Snapshot> {
        Ok(Workspace::open(&self.runtime, self.overrides.clone())?
            .store()?
            .snapshot()?)
    }

    /// Edits the state behind the engine's back.
    pub(super) fn commit(&mut self, change: Change) -> Check {
        self.applied = None;
        let (mut lease, _) = Workspace::open(&self.runtime, self.overrides.clone())?
            .store()?
            .lease("driver test")?;
        lease.commit(&[change])?;
        Ok(())
    }

    pub(super) fn record(&self, address: &Address) -> Check<Option<Arc<Record>>> {
        let mut records = self.snapshot()?.records.into_values();
        Ok(records.find(|record| record.key.address == *address && record.key.deposed.is_none()))
    }

    /// The driver of a record, set up as the engine did it.
    pub(super) fn direct(&self, record: &Record) -> Check<Direct> {
        let setup = |rights| {
            self.setups
                .0
                .iter()
                .find(|setup| setup.name == record.driver && setup.rights == rights)
        };
        match (setup(Rights::Read), setup(Rights::Write)) {
            (Some(read), Some(write)) => Direct::new(
                &self.runtime,
                read.clone(),
                write.clone(),
                &record.type_name,
            ),
            _ => fail(format!(
                "the engine never opened the driver `{}`",
                record.driver
            )),
        }
    }

    /// Deletes everything, protected or not.
    pub(super) fn destroy(&mut self) -> Check {
        let allow_replace = self
            .snapshot()?
            .records
            .into_keys()
            .map(|key| key.address)
            .collect();
        let base = self.base.clone();
        self.apply(
            &base,
            PlanOptions {
                destroy: true,
                allow_replace,
                ..PlanOptions::default()
            },
        )
        .map(drop)
    }
}

/// What went wrong in an apply, if anything did.
pub(super) fn failure(report: &ApplyReport) -> Option<String> {
    let errors = report
        .errors
        .iter()
        .map(|error| format!("{} {}: {}", error.action, error.resource, error.error));
    let all: Vec<_> = errors
        .chain(report.fatal.iter().map(ToString::to_string))
        .collect();
    (!all.is_empty()).then(|| all.join("\n"))
}
