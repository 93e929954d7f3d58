//! The last phase: carries out a schedule.
//!
//! - [`command`] plans and applies rounds until nothing is deferred.
//! - [`dispatch`] starts each step of a round once those before it have ended, and folds what the
//!   steps return into the report.
//! - [`step`] takes one step from its start to its result, as a [`job::Job`].
//! - [`make`], [`create`], [`update`] and [`remove`] are the work that a job does.
//! - [`mutate`] is the one place that sends a change to a driver: intent, call, and then a look at
//!   the object if the outcome is not known.
//! - [`replay`] settles such an outcome by sending the create again, where the server allows that.
//! - [`operation`] polls a mutation that is pending.
//! - [`turns`] lets the objects of a serial group change one at a time.

mod claims;
pub(crate) mod command;
mod create;
mod dispatch;
mod finish;
mod groundwork;
mod job;
mod make;
mod mutate;
mod operation;
mod remove;
mod replay;
mod requirements;
mod results;
mod step;
mod turns;
mod update;
mod waits;
