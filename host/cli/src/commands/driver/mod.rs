//! `caisson driver`.

mod add;
pub(super) mod fields;
pub(super) mod inspect;
mod markdown;
mod new;
mod suggestion;
mod test;

use std::fs;
use std::path::Path;

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::setup::DriverSource;
use caisson_runtime::Runtime;
use caisson_sandbox::DriverCode;

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Start a driver project in Rust
    New(new::Arguments),
    /// Show a driver's types, fields, imports and wanted grants
    Inspect(inspect::Arguments),
    /// Pin a driver in caisson.yaml, with the grants that you confirm
    Add(add::Arguments),
    /// Run the conformance suite on a driver, from sample configs
    Test(test::Arguments),
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    match arguments.command {
        Command::New(arguments) => new::run(arguments, ui),
        Command::Inspect(arguments) => inspect::run(arguments, global, ui),
        Command::Add(arguments) => add::run(arguments, global, ui),
        Command::Test(arguments) => test::run(arguments, global, ui),
    }
}

/// A driver named on the command line.
#[derive(clap::Args)]
struct Source {
    /// A built-in's name, a .wasm file, or an https:// or oci:// URL
    source: String,
    /// Refuse the driver unless it has this digest
    #[arg(long, value_name = "HEX")]
    sha256: Option<String>,
}

impl Source {
    /// Returns the source as a stack file spells it, where a bare word is a built-in.
    fn location(&self) -> String {
        let source = &self.source;
        let is_explicit = source.contains("://")
            || ["./", "../", "/"]
                .iter()
                .any(|start| source.starts_with(start));
        if !is_explicit && source.contains(['/', '.']) {
            format!("./{source}")
        } else {
            source.clone()
        }
    }

    /// Describing a driver gives it no rights, so it need not be pinned yet.
    fn load(&self, runtime: &Runtime) -> Result<DriverCode, Failure> {
        let mut source = DriverSource {
            location: self.location(),
            sha256: self.sha256.clone(),
        };
        Ok(runtime.handle().block_on(async {
            if source.sha256.is_none() && source.location.contains("://") {
                source.sha256 = Some(runtime.sandbox().fetch_driver(&source).await?.sha256);
            }
            runtime.sandbox().load_driver(&source).await
        })?)
    }
}

fn read_input(path: &Path, advice: &str) -> Result<Vec<u8>, Failure> {
    let cannot = |why: &dyn std::fmt::Display| {
        Failure::new(format!("cannot read {}: {why}", path.display()))
    };
    let metadata = fs::metadata(path).map_err(|error| cannot(&error).help(advice))?;
    if !metadata.is_file() || metadata.len() > INPUT_FILE_BYTES as u64 {
        return Err(cannot(&format!(
            "it is not a file of at most {} MiB",
            INPUT_FILE_BYTES >> 20
        ))
        .help(advice));
    }
    fs::read(path).map_err(|error| cannot(&error))
}
