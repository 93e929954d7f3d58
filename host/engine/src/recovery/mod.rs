//! Finds out what became of a mutation whose result is not known.
//!
//! Before every mutating call, an apply commits an [`Intent`](caisson_model::records::Intent). The
//! commit that records the result also closes the intent. So an intent that is still open means
//! that the call may or may not have happened, and the live system has to be read to tell which.
//!
//! - [`open_mutation`] pairs an intent with its driver, and builds the commits that close it.
//! - [`evidence`] does the reading. An apply uses it too, when a call fails in its own run.
//! - [`token`] has the rules for a server that answers a create again when its token comes back.
//! - [`operation`] polls an operation that an earlier run began.
//! - [`settle`] goes through the intents of earlier runs, before anything is planned.
//! - [`report`] holds what that found, which the planner has to respect.

pub(crate) mod advice;
pub(crate) mod evidence;
pub(crate) mod open_mutation;
mod operation;
pub(crate) mod report;
pub(crate) mod settle;
pub(crate) mod token;
