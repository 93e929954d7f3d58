//! A plan that also judges the assertions of a stack's test.

use std::collections::HashSet;

use caisson_model::Diagnostic;
use caisson_syntax::Node;

use crate::context::Context;
use crate::drivers::code::DriverCodes;
use crate::options::PlanOptions;
use crate::plan::decide::PlanInputs;
use crate::protocol::machine::Machine;
use crate::recovery::settle::{RecoveryMode, recover};
use crate::reports::error::Error;
use crate::reports::plan::Plan;
use crate::resolve::test_assertions::failed_assertions;
use crate::round::phases::plan_round;
use crate::session::{Connectivity, Session};

#[non_exhaustive]
pub struct Examined {
    pub plan: Plan,
    /// These say which assertions are not true, and what each of them read.
    pub failed_assertions: Vec<Diagnostic>,
}

/// Plans as [`plan`](crate::commands::plan) does. Each assertion is then evaluated in the root
/// stack, where it sees of every instance what a reference saw during that plan.
pub fn examine(
    context: Context,
    options: PlanOptions,
    assertions: Vec<Node>,
) -> Machine<Result<Examined, Error>> {
    Machine::new(|io| async move {
        let session = &Session::new(io, context, Connectivity::Online);
        let codes = &DriverCodes::load(session).await;
        let inputs = PlanInputs {
            session,
            codes,
            options: &options,
            recovery: &recover(session, codes, RecoveryMode::Preview).await?,
            renewed: &HashSet::new(),
            is_first_round: true,
        };
        let (round, plan) = plan_round(inputs, None).await?;
        Ok(Examined {
            plan,
            failed_assertions: failed_assertions(
                session,
                &round.graph,
                &round.evaluator,
                &assertions,
            ),
        })
    })
}
