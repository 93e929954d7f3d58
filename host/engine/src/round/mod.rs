//! Takes one round through the phases, and presents it as a plan.
//!
//! `caisson plan` makes one round. `caisson apply` makes one, carries it out, and makes another for
//! as long as deferred work remains.

pub(crate) mod command;
pub(crate) mod phases;
pub(crate) mod planned_round;
mod present;
pub(crate) mod saved_plan;
mod saved_plan_v1;
