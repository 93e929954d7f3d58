//! The flags that every command takes.

use std::path::PathBuf;

use caisson_engine::Overrides;
use clap::builder::NonEmptyStringValueParser;

use crate::failure::Failure;

pub(crate) const HEADING: &str = "Global options";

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
    #[arg(long, value_name = "LOCATION", global = true)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub state: Option<String>,
    /// A ceiling on what the stack may use; not affected by -C [env: CAISSON_POLICY]
    #[arg(long, value_name = "FILE", global = true)]
    pub policy: Option<PathBuf>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Also show debug lines, what drivers log, and every manifest in a plan
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// Each `-f`, in order.
    #[arg(skip)]
    pub value_files: Vec<String>,
    /// Each `--set`, in order.
    #[arg(skip)]
    pub sets: Vec<String>,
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
