//! The `plan` command.

use std::collections::HashSet;

use super::phases::plan_round;
use super::saved_plan::SavedPlan;
use crate::context::Context;
use crate::drivers::code::DriverCodes;
use crate::options::PlanOptions;
use crate::plan::decide::PlanInputs;
use crate::protocol::machine::Machine;
use crate::recovery::settle::{RecoveryMode, recover};
use crate::reports::error::Error;
use crate::reports::plan::Plan;
use crate::session::{Connectivity, Session};

#[non_exhaustive]
pub struct Planned {
    /// If it has anything in `blocked` or `failed`, show it and then fail.
    pub plan: Plan,
    pub saved: Option<SavedPlan>,
}

/// Works out what an apply would do. It writes nothing, and opens drivers with read rights only.
pub fn plan(context: Context, options: PlanOptions) -> Machine<Result<Planned, Error>> {
    Machine::new(|io| async move {
        let session = &Session::new(io, context, Connectivity::Online);
        let codes = &DriverCodes::load(session).await;
        let recovery = &recover(session, codes, RecoveryMode::Preview).await?;
        let inputs = PlanInputs {
            session,
            codes,
            options: &options,
            recovery,
            renewed: &HashSet::new(),
            is_first_round: true,
        };
        let (round, plan) = plan_round(inputs, None).await?;
        let saved = options
            .save
            .then(|| SavedPlan::of(session, &round, &options));
        Ok(Planned { plan, saved })
    })
}
