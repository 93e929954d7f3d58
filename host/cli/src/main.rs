//! The `caisson` command.
#![allow(dead_code, unused_variables, reason = "the commands are being filled in")]

mod arguments;
mod commands;
mod failure;
mod ui;

use std::process::ExitCode;

use crate::arguments::Arguments;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

/// Deeply nested input is walked recursively. Pages that are never touched cost nothing.
const STACK_BYTES: usize = 64 << 20;

fn main() -> ExitCode {
    let thread = std::thread::Builder::new().name("caisson".into()).stack_size(STACK_BYTES).spawn(run);
    match thread {
        // A panic has printed its own message.
        Ok(thread) => thread.join().unwrap_or(Exit::Failed),
        Err(error) => Ui::new(false, false).finish(Err(Failure::new(format!("cannot start a thread: {error}")))),
    }
    .into()
}

fn run() -> Exit {
    match Arguments::read() {
        Ok(Arguments { mut global, command }) => {
            let ui = Ui::new(global.json, global.verbose);
            let result = global.enter_folder().and_then(|()| command.run(&global, &ui));
            ui.finish(result)
        }
        Err(error) => {
            // With nowhere to print, the exit code still tells.
            drop(error.print());
            if !error.use_stderr() {
                return Exit::Fine;
            }
            if std::env::args_os().any(|argument| argument == "--json") {
                Ui::new(true, false).json(&Failure::usage(error.render().to_string().trim()));
            }
            Exit::Usage
        }
    }
}
