//! The `log` import.

use super::data::Host;
use super::output::LogLevel;
use crate::bindings::caisson::driver::log;

impl log::Host for Host {
    fn write(&mut self, level: log::Level, message: String) -> wasmtime::Result<()> {
        // Even an empty message takes a line of the user's screen.
        const LEAST_COST: usize = 256;
        self.output.spend(message.len().max(LEAST_COST))?;
        let level = match level {
            log::Level::Debug => LogLevel::Debug,
            log::Level::Info => LogLevel::Info,
            log::Level::Warn => LogLevel::Warn,
        };
        self.log(level, &message);
        Ok(())
    }
}
