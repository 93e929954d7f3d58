//! Moves records from one root stack's state to another's, safely across a kill.
//!
//! Two stores share no transaction, so a move is five commits under both leases:
//!
//! | | State | Commit | Who has the records afterwards |
//! |---|---|---|---|
//! | 1 | Source | Mark it `Leaving` | The source |
//! | 2 | Destination | Add the records, and mark it `Arrived` | Both |
//! | 3 | Source | Remove the records, and mark it `Left` | The destination |
//! | 4 | Destination | Clear the mark | The destination |
//! | 5 | Source | Clear the mark | The destination |
//!
//! A store refuses a marked state to every plan and apply, so no stack acts on a record that the
//! other has too. The source is marked first, since it is the one that would delete the objects.
//! It is cleared last, so the two marks always tell a later run where to go on. Before commit 3,
//! a move can be undone by reversing commit 2 and then commit 1.
//!
//! Any wait for a lease has a limit, so two moves cannot wait for each other for ever.

mod destination;
mod error;
mod side;

use std::collections::{BTreeMap, VecDeque};

use caisson_engine::surgery::{self, Departure, Folders, Refusal, Survey};
use caisson_model::records::Change;
use caisson_model::{Address, Diagnostic};
use caisson_state::{Outcome, Transfer, TransferStage};

pub use self::destination::Destination;
pub use self::error::MoveError;
use self::side::Side;
use crate::hooks::{Hooks, NoHooks};
use crate::workspace::Workspace;

/// Says what to move. Either address may be the root, which stands for a whole stack.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MoveRequest {
    pub from: Address,
    pub to: Address,
    /// Back out of this move, which must be unfinished.
    pub undo: bool,
    /// Users of either stack are told to run this while the move is unfinished. It is stored in the
    /// clear.
    pub command: String,
}

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct MoveReport {
    /// The new address of each resource, by its old one. This is empty if an earlier run left
    /// nothing to do.
    pub addresses: BTreeMap<Address, Address>,
    pub warnings: Vec<Diagnostic>,
}

/// A move that holds both leases. Dropping it leaves the states as a kill would.
pub struct StateMove<'w> {
    source: Side<'w>,
    destination: Side<'w>,
    request: MoveRequest,
    commits: VecDeque<Commit>,
    report: MoveReport,
}

enum Commit {
    Source(Vec<Change>, Option<Transfer>),
    Destination(Vec<Change>, Option<Transfer>),
}

impl<'w> StateMove<'w> {
    /// Takes both leases, makes every check, and works out which commits are left to make.
    pub fn prepare(
        source: &'w Workspace,
        destination: &'w Workspace,
        request: MoveRequest,
    ) -> Result<Self, MoveError> {
        Self::prepare_with_hooks(source, destination, request, &mut NoHooks)
    }

    /// Does the same, and gives the hooks notice of any wait for a lease.
    pub fn prepare_with_hooks(
        source: &'w Workspace,
        destination: &'w Workspace,
        request: MoveRequest,
        hooks: &mut dyn Hooks,
    ) -> Result<Self, MoveError> {
        let (command, runtime) = (history_command(&request), source.runtime());
        let source = Side::acquire(source, &command, runtime, hooks).map_err(MoveError::Source)?;
        let destination = Side::acquire(destination, &command, runtime, hooks)
            .map_err(|error| source.blame_destination(destination, error))?;
        let mut state_move = Self {
            source,
            destination,
            request,
            commits: VecDeque::new(),
            report: MoveReport::default(),
        };
        let arrived = state_move.check_marks()?;
        if state_move.request.undo {
            state_move.plan_undo(arrived)?;
        } else {
            state_move.plan_move(arrived)?;
        }
        Ok(state_move)
    }

    /// Makes the next commit. Returns false if there is none left.
    pub fn advance(&mut self) -> Result<bool, MoveError> {
        // A commit that fails stays first, since none may be made before it.
        match self.commits.front() {
            Some(Commit::Source(changes, mark)) => self.source.write(changes, mark.as_ref()),
            Some(Commit::Destination(changes, mark)) => {
                self.destination.write(changes, mark.as_ref())
            }
            None => return Ok(false),
        }?;
        self.commits.pop_front();
        Ok(true)
    }

    /// Makes the commits that are left, notes the move in both histories, and releases the leases.
    pub fn finish(mut self) -> Result<MoveReport, MoveError> {
        if self.commits.is_empty() && self.report.addresses.is_empty() {
            return Ok(self.report);
        }
        let mut result = Ok(true);
        while let Ok(true) = result {
            result = self.advance();
        }
        let (outcome, verb) = match (&result, self.request.undo) {
            (Err(_), _) => (Outcome::Failed, "cut short in moving"),
            (Ok(_), true) => (Outcome::Succeeded, "backed out of moving"),
            (Ok(_), false) => (Outcome::Succeeded, "moved"),
        };
        let count = self.report.addresses.len();
        let what = format!(
            "{verb} {count} resource{}",
            if count == 1 { "" } else { "s" }
        );
        let sent = format!("{what} to {}", self.destination.name);
        let received = format!("{what} from {}", self.source.name);
        for (side, summary) in [(self.source, sent), (self.destination, received)] {
            if let Err(error) = side.lease.finish(outcome, &summary) {
                let warning = format!("the move is made, but is missing from a history: {error}");
                self.report.warnings.push(Diagnostic::warning(warning));
            }
        }
        result.map(|_| self.report)
    }

    /// Checks that the source's mark is of this very move. Returns the destination's if that is too.
    fn check_marks(&self) -> Result<Option<Transfer>, MoveError> {
        let (source, destination) = (&self.source, &self.destination);
        let is_same_request =
            |mark: &Transfer| mark.from == self.request.from && mark.to == self.request.to;
        let arrived = destination.mark.clone().filter(|mark| {
            mark.stage == TransferStage::Arrived
                && mark.other_lineage == source.lease.lineage()
                && is_same_request(mark)
        });
        match &source.mark {
            None if arrived.is_some() => Err(MoveError::SourceLostTrack),
            None => Ok(None),
            Some(mark) if mark.stage == TransferStage::Arrived || !is_same_request(mark) => {
                Err(MoveError::Source(side::unfinished(mark)))
            }
            Some(mark) if mark.other_lineage != destination.lease.lineage() => {
                Err(MoveError::OtherDestination(mark.other_stack.clone()))
            }
            Some(_) => Ok(arrived),
        }
    }

    fn plan_move(&mut self, arrived: Option<Transfer>) -> Result<(), MoveError> {
        let survey = match self.source.mark.clone() {
            Some(left) if left.stage == TransferStage::Left => {
                self.report.addresses = left.addresses;
                if arrived.is_some() {
                    self.commits.push_back(Commit::Destination(vec![], None));
                }
                self.destination.survey(None)?
            }
            _ => {
                let (from, to) = (&self.request.from, &self.request.to);
                match surgery::depart(&self.source.state, from, to) {
                    Ok(departure) => self.plan_handover(departure, arrived.is_some())?,
                    Err(Refusal::NothingRecorded { .. }) if self.was_finished()? => return Ok(()),
                    Err(refusal) => return Err(MoveError::Refused(refusal)),
                }
            }
        };
        self.commits.push_back(Commit::Source(vec![], None));

        let MoveReport {
            addresses,
            warnings,
        } = &mut self.report;
        warnings.extend(self.source.survey(None)?.warn_of_leaving(addresses.keys()));
        warnings.extend(survey.warn_of_arriving(addresses.values()));
        Ok(())
    }

    /// Plans whichever of the first four commits are still to be made. Returns the destination's
    /// survey.
    fn plan_handover(
        &mut self,
        departure: Departure,
        has_arrived: bool,
    ) -> Result<Survey, MoveError> {
        self.report.addresses.clone_from(&departure.addresses);
        self.report.warnings.clone_from(&departure.warnings);
        let survey = self.destination.survey(Some(&departure.moving))?;
        if !has_arrived {
            self.plan_arrival(&departure, &survey)?;
        }
        let left = self.mark(TransferStage::Left, &self.destination);
        self.commits.extend([
            Commit::Source(departure.changes, Some(left)),
            Commit::Destination(vec![], None),
        ]);
        Ok(survey)
    }

    fn plan_arrival(&mut self, departure: &Departure, survey: &Survey) -> Result<(), MoveError> {
        if let Some(mark) = &self.destination.mark {
            return Err(MoveError::Destination(side::unfinished(mark)));
        }
        // The destination would not know to wait for calls that the source's last run left running.
        let wait = self.source.lease.unsettled_for();
        if !wait.is_zero() && !departure.moving.intents.is_empty() {
            return Err(MoveError::Unsettled(wait.as_secs() + 1));
        }
        let folders = Folders::new(self.source.folder(), self.destination.folder());
        let arrival = surgery::arrive(departure, &self.destination.state, survey, folders)
            .map_err(MoveError::RefusedThere)?;
        self.report.warnings.extend(arrival.warnings);

        // The source's mark names the destination by its lineage, which only a commit gives it.
        if self.destination.lease.lineage().is_empty() {
            self.destination.write(&[], None)?;
        }
        if self.source.mark.is_none() {
            let leaving = self.mark(TransferStage::Leaving, &self.destination);
            self.commits
                .push_back(Commit::Source(vec![], Some(leaving)));
        }
        let mut arrived = self.mark(TransferStage::Arrived, &self.source);
        arrived.added_drivers = arrival.added_drivers;
        self.commits
            .push_back(Commit::Destination(arrival.changes, Some(arrived)));
        Ok(())
    }

    fn plan_undo(&mut self, arrived: Option<Transfer>) -> Result<(), MoveError> {
        let Some(mark) = &self.source.mark else {
            // An earlier run may have backed out, and been killed before it could say so.
            let recorded = surgery::recorded_within(&self.source.state, &self.request.from);
            return recorded.map(drop).map_err(|_| MoveError::NothingToUndo);
        };
        if mark.stage == TransferStage::Left {
            return Err(MoveError::TooLateToUndo);
        }
        self.report.addresses.clone_from(&mark.addresses);
        if let Some(arrived) = arrived {
            let state = &self.destination.state;
            let changes = surgery::undo_arrival(state, &arrived.addresses, &arrived.added_drivers);
            self.commits.push_back(Commit::Destination(changes, None));
        }
        self.commits.push_back(Commit::Source(vec![], None));
        Ok(())
    }

    /// A run may be killed after its last commit, and whoever repeats it must not be told that the
    /// records are nowhere.
    fn was_finished(&self) -> Result<bool, MoveError> {
        let is_there = surgery::recorded_within(&self.destination.state, &self.request.to).is_ok();
        let command = history_command(&self.request);
        // The source's history alone would also pass for a move to some other stack.
        let has_left = self.source.has_run(&command).map_err(MoveError::Source)?;
        let has_arrived = self.destination.has_run(&command);
        Ok(is_there && has_left && has_arrived.map_err(MoveError::Destination)?)
    }

    fn mark(&self, stage: TransferStage, other: &Side<'_>) -> Transfer {
        let mut mark = Transfer::default();
        mark.stage = stage;
        mark.from = self.request.from.clone();
        mark.to = self.request.to.clone();
        mark.addresses = self.report.addresses.clone();
        mark.other_stack = other.name.clone();
        mark.other_lineage = other.lease.lineage().to_owned();
        mark.command = self.request.command.clone();
        mark
    }
}

fn history_command(request: &MoveRequest) -> String {
    let undo = if request.undo { " --undo" } else { "" };
    format!("state move {} {} --into{undo}", request.from, request.to)
}
