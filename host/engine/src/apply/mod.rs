//! Plans and carries out rounds until nothing is deferred.

mod change;
mod dispatch;
mod finish;
mod job;
mod lag;
mod mutate;
mod remove;
pub(crate) mod report;

use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::{Address, Diagnostic};
use dispatch::{Dispatch, Tally};

use crate::plan::{Brief, Round};
use crate::recovery::{Mode, recover};
use crate::resolve::Role;
use crate::session::Session;
use crate::{
    ActionError, ApplyReport, Context, Error, Machine, Plan, PlanOptions, Request, Response,
    SavedPlan, Status,
};

/// Each round must make progress, so only a driver that never settles gets this far.
const MOST_ROUNDS: usize = 100;

#[derive(Debug, Clone, Default)]
pub struct ApplyOptions {
    /// With a saved plan, only `allow_replace` is taken from here.
    pub plan: PlanOptions,
    pub saved: Option<SavedPlan>,
}

/// The caller holds the lease. With `destroy` set, this is `destroy`.
pub fn apply(context: Context, options: ApplyOptions) -> Machine<ApplyReport> {
    Machine::new(|io| async move {
        let session = Session::new(io, context);
        let mut tally = Tally::default();
        let fatal = run(&session, &options, &mut tally).await.err();

        let (inputs, fingerprinter) = (&session.project.inputs, &session.settings.fingerprinter);
        let state = session.state.borrow();
        let mut report = tally.report;
        let stranded = tally
            .stranded
            .into_iter()
            .filter(|(key, _)| state.records.contains_key(key) == key.deposed.is_some());
        report
            .warnings
            .extend(stranded.map(|(_, warning)| Diagnostic::warning(warning)));
        let input_drift_report =
            inputs.drifted_since(&inputs.fingerprints(fingerprinter), fingerprinter);
        ApplyReport {
            fatal,
            input_drift_report,
            outputs: state.outputs.clone(),
            ..report
        }
    })
}

async fn run(session: &Rc<Session>, asked: &ApplyOptions, tally: &mut Tally) -> Result<(), Error> {
    if let Some(lock) = session.state.borrow().lock.clone() {
        return Err(Error::Locked(Box::new(lock)));
    }
    let saved = asked.saved.as_ref();
    let mut options = asked.plan.clone();
    if let Some(saved) = saved {
        saved.check_fresh(session).await.map_err(Error::Stale)?;
        let allow_replace = [options.allow_replace, saved.options.allow_replace.clone()].concat();
        options = PlanOptions {
            allow_replace,
            ..saved.options.clone()
        };
    }
    let mut recovery = recover(session, Mode::Commit).await?;

    let mut renewed: Option<HashSet<Address>> = None;
    let mut rounds = 0;
    loop {
        let brief = Brief {
            renewed: renewed.as_ref(),
            ..Brief::first(&options, &recovery, saved)
        };
        let (round, plan) = Round::plan(session, &brief).await?;
        let plan = approve(session, plan, &mut tally.report).await?;
        let (deferred, failed) = (plan.deferred.clone(), plan.failed.clone());
        let stalled = deferred == tally.report.deferred;
        tally.report.deferred = deferred;
        drop(plan);

        let ending = Dispatch::run(&round, &options, tally).await;
        rounds += 1;
        recovery.release_repeated(&session.state.borrow());
        let may_plan_more =
            !tally.report.deferred.is_empty() && !stalled && !round.waits_only_for(&recovery);
        let has_next_round = ending.progressed && (ending.wants_another_round || may_plan_more);
        let has_to_wait =
            !has_next_round && !recovery.awaited.is_empty() && !tally.report.deferred.is_empty();
        tally.report.deferred.extend(ending.postponed);
        let goes_on = ending.fatal.is_none() && tally.report.errors.is_empty() && saved.is_none();
        if goes_on && (has_next_round || has_to_wait) && rounds < MOST_ROUNDS {
            // With no error, a skipped action is one that the next round plans again.
            tally
                .report
                .actions
                .retain(|outcome| outcome.status != Status::Skipped);
            recovery.notes.clear();
            // All else is done by now, so only what needs the answer has to wait for it.
            if has_to_wait {
                recovery.watch_awaited(&round.resolver).await;
                let mut lapsed = std::mem::take(&mut recovery.lapsed);
                recovery = recover(session, Mode::Commit).await?;
                recovery.lapsed.append(&mut lapsed);
            }
            renewed = Some(tally.renewed.clone());
            continue;
        }
        for note in failed {
            let graph = round.resolver.graph();
            let is_lookup = graph
                .find(&note.resource)
                .is_some_and(|node| graph[node].role == Role::Lookup);
            tally.report.errors.push(ActionError::new(
                &note.resource,
                if is_lookup { "lookup" } else { "recover" },
                note.reason,
            ));
        }
        return match ending.fatal {
            Some(fatal) => Err(fatal),
            None => finish::finish(&round, tally).await,
        };
    }
}

/// The gate comes first, and covers the whole round before anything changes.
async fn approve(
    session: &Session,
    plan: Plan,
    report: &mut ApplyReport,
) -> Result<Arc<Plan>, Error> {
    let plan = Arc::new(plan);
    if !plan.blocked.is_empty() {
        report.refused = Some(plan.clone());
        return Err(Error::Protected(plan.blocked.clone()));
    }
    match session.io.request(Request::Approve(plan.clone())).await {
        _ if session.io.is_interrupted() => Err(Error::Interrupted),
        Response::Approved(true) => Ok(plan),
        _ => Err(Error::Declined),
    }
}
