//! The `caisson` command.

mod arguments;
mod command_line;
mod commands;
mod failure;
mod passwords;
mod render;
mod signals;
mod startup;
mod text;
mod ui;

use std::process::ExitCode;

use crate::command_line::CommandLine;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

/// A run frees on one thread much of what it allocates on another, which the system's allocator is
/// slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // A panic has printed its own message.
    let ended = std::panic::catch_unwind(|| caisson_runtime::with_large_stack(run))
        .unwrap_or(Ok(Exit::Failed));
    ended
        .unwrap_or_else(|error| Ui::new(false, false).finish(Err(error.into())))
        .into()
}

fn run() -> Exit {
    match CommandLine::read() {
        Ok(CommandLine {
            mut global,
            command,
        }) => {
            let ui = Ui::new(global.json, global.verbose);
            let result = global
                .enter_folder()
                .and_then(|()| command.run(&global, &ui, CommandLine::definition));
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
