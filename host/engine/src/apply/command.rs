//! The `apply` command: plans and carries out rounds until nothing is deferred.

use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Diagnostic;
use caisson_model::records::Snapshot;

use super::dispatch::dispatch;
use super::finish::finish_apply;
use super::results::{ApplyTotals, HalfDoneReplace, RoundResult};
use crate::context::Context;
use crate::drivers::code::DriverCodes;
use crate::options::PlanOptions;
use crate::plan::decide::PlanInputs;
use crate::protocol::machine::Machine;
use crate::protocol::request::Request;
use crate::recovery::report::Recovery;
use crate::recovery::settle::{RecoveryMode, recover, watch_awaited};
use crate::reports::apply::{ActionError, ApplyReport, Status};
use crate::reports::error::Error;
use crate::reports::plan::{Note, Plan};
use crate::resolve::graph::{Graph, Role};
use crate::round::phases::plan_round;
use crate::round::planned_round::Round;
use crate::round::saved_plan::SavedPlan;
use crate::session::{Connectivity, Session};

/// Each round must make progress, so only a driver that never settles gets this far.
const MOST_ROUNDS: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct ApplyOptions {
    /// With a saved plan, only `allow_replace` is taken from here.
    pub plan: PlanOptions,
    pub saved: Option<SavedPlan>,
}

/// Makes the world match the stack files, or destroys the stack if the options say so. The caller
/// must hold the lease.
pub fn apply(context: Context, options: ApplyOptions) -> Machine<ApplyReport> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Online);
        let mut totals = ApplyTotals::default();
        let fatal = start_and_run(&session, options, &mut totals).await.err();

        let (state, mut report) = (session.state(), totals.report);
        for replace in &totals.half_done_replaces {
            report
                .warnings
                .extend(warning_if_still_half_done(&state, replace));
        }
        let (inputs, fingerprinter) = (&session.project.inputs, &session.settings.fingerprinter);
        report.input_drift_report =
            inputs.drifted_since(&inputs.fingerprints(fingerprinter), fingerprinter);
        report.outputs = state.outputs.clone();
        report.fatal = fatal;
        report
    })
}

async fn start_and_run(
    session: &Rc<Session>,
    options: ApplyOptions,
    totals: &mut ApplyTotals,
) -> Result<(), Error> {
    if let Some(lock) = &session.state().lock {
        return Err(Error::Locked(Box::new(lock.clone())));
    }
    let ApplyOptions {
        plan: mut options,
        saved,
    } = options;
    if let Some(saved) = &saved {
        saved.check_inputs(session).map_err(Error::Stale)?;
        session.chart_entropy.set(saved.chart_entropy);
        let allow_replace = [options.allow_replace, saved.options.allow_replace.clone()].concat();
        options = PlanOptions {
            allow_replace,
            ..saved.options.clone()
        };
    }
    let codes = DriverCodes::load(session).await;
    if let Some(saved) = &saved {
        saved.check_drivers(&codes).map_err(Error::Stale)?;
    }
    run_rounds(session, &codes, &options, saved.as_ref(), totals).await
}

async fn run_rounds(
    session: &Rc<Session>,
    codes: &Rc<DriverCodes>,
    options: &PlanOptions,
    saved: Option<&SavedPlan>,
    totals: &mut ApplyTotals,
) -> Result<(), Error> {
    let mut recovery = recover(session, codes, RecoveryMode::Commit).await?;
    let mut round_number = 1;
    loop {
        let inputs = PlanInputs {
            session,
            codes,
            options,
            recovery: &recovery,
            renewed: &totals.renewed,
            is_first_round: round_number == 1,
        };
        let (round, plan) = plan_round(inputs, saved).await?;
        let (deferred, failed) = (plan.deferred.clone(), plan.failed.clone());
        get_approval(session, plan, &mut totals.report).await?;

        let result = dispatch(session, &round, options, totals).await;
        recovery.forget_closed_intents(&session.state());

        let must_stop = result.fatal.is_some()
            || !totals.report.errors.is_empty()
            || saved.is_some()
            || round_number >= MOST_ROUNDS;
        let next = if must_stop {
            AfterRound::Stop
        } else {
            let deferred_before = &totals.report.deferred;
            after_round(&round, &result, &recovery, &deferred, deferred_before)
        };
        totals.report.deferred = [deferred, result.postponed].concat();

        if next == AfterRound::Stop {
            totals.report.errors.extend(
                failed
                    .into_iter()
                    .map(|note| planning_error(&round.graph, note)),
            );
            return match result.fatal {
                Some(fatal) => Err(fatal),
                None => finish_apply(session, &round.graph, totals).await,
            };
        }

        // With no error, a skipped action is one that the next round plans again.
        totals
            .report
            .actions
            .retain(|outcome| outcome.status != Status::Skipped);
        recovery.notes.clear();
        // All else is done by now, so only what needs the answer has to wait for it.
        if next == AfterRound::WatchAndPlanAgain {
            watch_awaited(session, &round.graph, &recovery).await;
            let mut lapsed_creates = recovery.lapsed_creates;
            recovery = recover(session, codes, RecoveryMode::Commit).await?;
            recovery.lapsed_creates.append(&mut lapsed_creates);
        }
        round_number += 1;
    }
}

#[derive(Clone, Copy, PartialEq)]
enum AfterRound {
    PlanAgain,
    /// The deferred work may be waiting for an interrupted mutation to show up.
    WatchAndPlanAgain,
    Stop,
}

/// Decides whether another round could get further than the one that has just been carried out.
fn after_round(
    round: &Round,
    result: &RoundResult,
    recovery: &Recovery,
    deferred: &[Note],
    deferred_before: &[Note],
) -> AfterRound {
    if result.made_progress && result.wants_another_round {
        return AfterRound::PlanAgain;
    }
    if deferred.is_empty() {
        return AfterRound::Stop;
    }
    // This round may have brought what the deferred work needs. If the same work was deferred a
    // round ago, it has not.
    if result.made_progress && deferred != deferred_before && !waits_only_for_time(round, recovery)
    {
        return AfterRound::PlanAgain;
    }
    if recovery.awaited.is_empty() {
        AfterRound::Stop
    } else {
        AfterRound::WatchAndPlanAgain
    }
}

/// The protected gate comes first, and covers the whole round before anything changes.
async fn get_approval(
    session: &Session,
    plan: Plan,
    report: &mut ApplyReport,
) -> Result<(), Error> {
    let plan = Arc::new(plan);
    if !plan.blocked.is_empty() {
        report.refused = Some(plan.clone());
        return Err(Error::Protected(plan.blocked.clone()));
    }
    let is_approved = session
        .io
        .request(|responder| Request::Approve { plan, responder })
        .await;
    if session.io.is_interrupted() {
        return Err(Error::Interrupted);
    }
    if !is_approved {
        return Err(Error::Declined);
    }
    Ok(())
}

/// Returns whether all that the round deferred is waiting for a mutation of an earlier run.
fn waits_only_for_time(round: &Round, recovery: &Recovery) -> bool {
    if recovery.awaited.is_empty() {
        return false;
    }
    let of_nodes = round
        .graph
        .ids()
        .filter_map(|node| round.graph[node].unresolved.as_ref());
    let of_records = round
        .decisions
        .undecided_records
        .iter()
        .map(|undecided| &undecided.unresolved);
    for unresolved in of_nodes.chain(of_records) {
        if unresolved.is_deferred() && !recovery.awaited.contains_key(&unresolved.origin) {
            return false;
        }
    }
    true
}

/// A plan's failures are lookups that found nothing, and objects in doubt.
fn planning_error(graph: &Graph, failure: Note) -> ActionError {
    let is_lookup = graph
        .find(&failure.resource)
        .is_some_and(|node| graph[node].role == Role::Lookup);
    let action = if is_lookup { "lookup" } else { "recover" };
    ActionError::new(&failure.resource, action, failure.reason)
}

fn warning_if_still_half_done(state: &Snapshot, replace: &HalfDoneReplace) -> Option<Diagnostic> {
    let (address, how) = match replace {
        HalfDoneReplace::NewObjectMissing(address) if state.current(address).is_none() => (
            address,
            "the old object is deleted and the new one is not made",
        ),
        HalfDoneReplace::OldObjectLeft(key) if state.records.contains_key(key) => (
            &key.address,
            "the new object is made and the old one is not deleted",
        ),
        _ => return None,
    };
    Some(Diagnostic::warning(format!(
        "`{address}` is half replaced: {how}. The next apply completes it"
    )))
}
