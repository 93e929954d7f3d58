//! The flags that every command takes.

use std::path::PathBuf;
use std::time::Duration;

use caisson_engine::Overrides;
use clap::builder::NonEmptyStringValueParser;
use jiff::SignedDuration;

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
    /// Where state is kept: a SQLite file, or a postgres:// or s3:// URL [env: CAISSON_STATE]
    #[arg(long, value_name = "LOCATION", global = true)]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    pub state: Option<String>,
    /// How long to wait for a lease that another run holds, such as 90s or 5m
    #[arg(long, value_name = "TIME", global = true, value_parser = parse_lease_wait)]
    #[arg(env = "CAISSON_LEASE_WAIT", hide_env_values = true)]
    pub lease_wait: Option<Duration>,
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

/// A bare number is seconds, as it is in a stack file. An empty variable means no wait.
fn parse_lease_wait(text: &str) -> Result<Duration, &'static str> {
    if text.is_empty() {
        return Ok(Duration::ZERO);
    }
    if let Ok(seconds) = text.parse() {
        return Ok(Duration::from_secs(seconds));
    }
    let time = text.parse::<SignedDuration>().ok();
    time.and_then(|time| time.try_into().ok())
        .ok_or("write a time such as 90s, 5m or 1h")
}
