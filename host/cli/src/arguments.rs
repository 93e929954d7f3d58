//! The command line, and the flags that every command takes.

use std::ffi::OsString;
use std::path::PathBuf;

use caisson_engine::Overrides;
use clap::builder::NonEmptyStringValueParser;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches};

use crate::commands::Command;
use crate::failure::Failure;
use crate::passwords;

const HEADING: &str = "Global options";

#[derive(clap::Parser)]
#[command(name = "caisson", version, about, max_term_width = 100)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = HEADING, next_display_order = 100)]
pub(crate) struct Global {
    /// Run as if started in this folder
    #[arg(short = 'C', value_name = "DIR", global = true)]
    folder: Option<PathBuf>,
    /// The environment to use, one of those under `environments`
    #[arg(long = "env", value_name = "NAME", global = true)]
    pub environment: Option<String>,
    // An empty one is refused: `--state "$UNSET"` must not mean a fresh local state.
    /// Where state is kept: a SQLite file or a postgres:// URL [env: CAISSON_STATE]
    #[arg(long, value_name = "LOCATION", global = true, value_parser = NonEmptyStringValueParser::new())]
    pub state: Option<String>,
    /// A ceiling on what the stack may use; not affected by -C [env: CAISSON_POLICY]
    #[arg(long, value_name = "FILE", global = true)]
    pub policy: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Also show debug lines and what drivers log
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// Each `-f`, in order.
    #[arg(skip)]
    pub value_files: Vec<String>,
    /// Each `--set`, in order.
    #[arg(skip)]
    pub sets: Vec<String>,
}

impl Arguments {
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
        let mut arguments = Self::from_arg_matches(&matches)?;
        for level in std::iter::successors(Some(&matches), |level| {
            level.subcommand().map(|(_, inner)| inner)
        }) {
            let all = |id| level.get_many::<String>(id).into_iter().flatten().cloned();
            arguments.global.value_files.extend(all("global-values"));
            arguments.global.sets.extend(all("global-set"));
        }
        Ok(arguments)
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
        .arg(files.help("A values file that ranks above the stack's own; repeatable"))
        .arg(sets.help("One value, which ranks above all files; repeatable"))
        .mut_subcommands(with_value_flags)
}

impl Global {
    pub(crate) fn enter_folder(&mut self) -> Result<(), Failure> {
        let Some(folder) = &self.folder else {
            return Ok(());
        };
        // The folder may be a stranger's, and must not be able to supply its own policy.
        let policy = self
            .policy
            .take()
            .or_else(|| caisson_runtime::Options::new(".").policy);
        self.policy = policy.map(std::path::absolute).transpose()?;
        std::env::set_current_dir(folder)
            .map_err(|error| Failure::new(format!("cannot enter {}: {error}", folder.display())))
    }

    pub(crate) fn overrides(&self) -> Overrides {
        Overrides {
            environment: self.environment.clone(),
            value_files: self.value_files.clone(),
            sets: self.sets.clone(),
        }
    }
}
