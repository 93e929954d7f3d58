//! The methods that run the commands of release 0.1. Each calls the one that replaces it.

#![allow(deprecated, reason = "this module defines the deprecated items")]

use caisson_engine::{Context, Machine};
use caisson_state::Outcome;

use crate::error::Error;
use crate::hooks::Hooks;
use crate::workspace::Workspace;

impl Workspace {
    #[deprecated(note = "use `Workspace::run_without_state`")]
    pub fn check<T>(&self, start: impl FnOnce(Context) -> Machine<T>) -> Result<T, Error> {
        self.run_without_state(|context| start(context.into()).into())
    }

    #[deprecated(note = "use `Workspace::run_reading`")]
    pub fn read<T>(&self, start: impl FnOnce(Context) -> Machine<T>) -> Result<T, Error> {
        self.run_reading(|context| start(context.into()).into())
    }

    #[deprecated(note = "use `Workspace::run_writing`")]
    pub fn write<T>(
        &self,
        command: &str,
        hooks: &mut dyn Hooks,
        start: impl FnOnce(Context) -> Machine<T>,
        summarise: impl FnOnce(&T) -> (Outcome, String),
    ) -> Result<T, Error> {
        self.run_writing(
            command,
            hooks,
            |context| start(context.into()).into(),
            summarise,
        )
    }
}
