//! One of the two stacks of a move, under its lease.

use std::path::Path;

use caisson_engine::surgery::{self, Survey};
use caisson_model::records::{Change, Snapshot};
use caisson_state::{Error as StateError, Lease, Outcome, Store, Transfer};

use super::error::MoveError;
use crate::error::Error;
use crate::hooks::Hooks;
use crate::leasing::LeaseGuard;
use crate::runtime::Runtime;
use crate::workspace::Workspace;

/// A repeated move looks this far back in the history for the run that finished it.
const RUNS_SEARCHED: u32 = 20;

pub(super) struct Side<'w> {
    workspace: &'w Workspace,
    store: &'w Store,
    /// Names the stack, its environment and its store, for messages.
    pub name: String,
    pub lease: Lease,
    /// The state and its mark are as they were when the lease was taken.
    pub state: Snapshot,
    pub mark: Option<Transfer>,
    /// This comes after the lease, so that it is dropped later.
    _guard: LeaseGuard,
}

impl<'w> Side<'w> {
    /// `runtime` is the source's for both sides, since that is the one that the user can interrupt.
    pub(super) fn acquire(
        workspace: &'w Workspace,
        command: &str,
        runtime: &Runtime,
        hooks: &mut dyn Hooks,
    ) -> Result<Self, Error> {
        let store = workspace.store()?;
        let acquire = || match store.acquire_for_transfer(command) {
            // This is kept from the wait, as the holder may be the other side of this very move.
            Err(error) if is_held_by_this_process(&error) => Ok(Err(error)),
            other => other.map(Ok),
        };
        let (guard, acquired) = runtime.take_lease(store, hooks, acquire)?;
        let (lease, state, mark) = acquired?;
        Ok(Self {
            workspace,
            store,
            name: store.full_name(),
            lease,
            state,
            mark,
            _guard: guard,
        })
    }

    /// Explains why the destination's lease could not be taken after this one, the source's.
    pub(super) fn blame_destination(&self, destination: &Workspace, error: Error) -> MoveError {
        // Two spellings can lead to one store, and only the lease shows that for certain.
        if let Error::State(error) = &error
            && is_held_by_this_process(error)
            && let Ok(store) = destination.store()
            && (store.name(), store.environment()) == (self.store.name(), self.store.environment())
        {
            return MoveError::SameState;
        }
        MoveError::Destination(error)
    }

    pub(super) fn folder(&self) -> &'w Path {
        self.workspace.runtime().root()
    }

    pub(super) fn write(
        &mut self,
        changes: &[Change],
        mark: Option<&Transfer>,
    ) -> Result<(), MoveError> {
        let written = self.lease.write_transfer(changes, mark);
        written.map_err(|error| MoveError::CutShort {
            stack: self.name.clone(),
            error,
        })
    }

    /// Evaluates the stack's files on its records, and on those that are to arrive.
    pub(super) fn survey(&self, arriving: Option<&Snapshot>) -> Result<Survey, MoveError> {
        let mut state = self.state.clone();
        if let Some(arriving) = arriving {
            state.records.extend(arriving.records.clone());
        }
        let surveyed = self.workspace.run_without_state(|mut context| {
            context.snapshot = state;
            surgery::survey(context)
        });
        surveyed.map_err(MoveError::Source)
    }

    /// Returns whether a recent run, other than this one, had this command and did not give up.
    pub(super) fn has_run(&self, command: &str) -> Result<bool, Error> {
        for run in self.store.history(RUNS_SEARCHED)?.iter().skip(1) {
            let outcome = run.ending.as_ref().map(|ending| ending.outcome);
            if run.holder.command == command && outcome != Some(Outcome::Abandoned) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

pub(super) fn unfinished(mark: &Transfer) -> Error {
    StateError::UnfinishedTransfer(Box::new(mark.clone())).into()
}

fn is_held_by_this_process(error: &StateError) -> bool {
    let StateError::Held { holder, .. } = error else {
        return false;
    };
    holder.as_ref().map(|holder| holder.pid) == Some(std::process::id())
}
