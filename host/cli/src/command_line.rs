//! The whole command line: a command, and the flags that every command takes.

use std::ffi::OsString;

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches};

use crate::arguments::{Global, HEADING};
use crate::commands::Command;
use crate::passwords;

#[derive(clap::Parser)]
#[command(name = "caisson", version, about, max_term_width = 100)]
pub(crate) struct CommandLine {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

impl CommandLine {
    pub(crate) fn definition() -> clap::Command {
        with_value_flags(Self::command())
    }

    pub(crate) fn read() -> Result<Self, clap::Error> {
        // Clap repeats arguments in its errors, whole or in part, so the error is made anew without
        // their passwords.
        Self::read_from(std::env::args_os()).map_err(|error| {
            let without_passwords = Self::read_from(passwords::arguments_without_passwords());
            without_passwords
                .err()
                .unwrap_or_else(|| clap::Error::new(error.kind()))
        })
    }

    fn read_from(words: impl Iterator<Item = OsString>) -> Result<Self, clap::Error> {
        let matches = Self::definition().try_get_matches_from(words)?;
        let mut command_line = Self::from_arg_matches(&matches)?;
        let mut next_level = Some(&matches);
        while let Some(level) = next_level {
            let all = |id| level.get_many::<String>(id).into_iter().flatten().cloned();
            command_line.global.value_files.extend(all("global-values"));
            command_line.global.sets.extend(all("global-set"));
            next_level = level.subcommand().map(|(_, inner)| inner);
        }
        Ok(command_line)
    }
}

/// Adds `-f` and `--set` at each level. As clap's global flags, those before a command would be
/// lost to those after.
fn with_value_flags(command: clap::Command) -> clap::Command {
    let repeated = |id| {
        Arg::new(id)
            .action(ArgAction::Append)
            .help_heading(HEADING)
            .display_order(102)
    };
    let files = repeated("global-values")
        .short('f')
        .long("values")
        .value_name("FILE");
    let sets = repeated("global-set").long("set").value_name("PATH=VALUE");
    command
        .arg(
            files.help(
                "A values file that ranks above the stack's own, or a pipe or `-`; repeatable",
            ),
        )
        .arg(sets.help("One value, which ranks above all files; repeatable"))
        .mut_subcommands(with_value_flags)
}
