//! `caisson state history`.

use caisson_state::{Outcome, Run, Store};
use serde::Serialize;

use crate::failure::Failure;
use crate::ui::{Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// How many runs to list; the store keeps the last 1,000
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: u32,
}

#[derive(Serialize)]
struct Row<'a> {
    command: &'a str,
    user: &'a str,
    host: &'a str,
    pid: u32,
    started: String,
    ended: Option<String>,
    outcome: String,
    summary: &'a str,
    serial_before: u64,
    serial_after: Option<u64>,
}

pub(super) fn run(arguments: Arguments, store: &Store, ui: &Ui) -> Result<(), Failure> {
    let runs = store.history(arguments.limit)?;
    let rows: Vec<_> = runs.iter().map(Row::new).collect();
    ui.result(&rows, |out| {
        for (run, row) in runs.iter().zip(&rows) {
            let colour = match run.ending.as_ref().map(|ending| ending.outcome) {
                Some(Outcome::Succeeded) => style::GOOD,
                Some(Outcome::Failed) => style::BAD,
                _ => style::CAUTION,
            };
            out.plain(format_args!("{}  {:12}  ", row.started, row.command));
            out.paint(colour, format_args!("{:11}", row.outcome));
            let rest = format!("  {}@{}  {}", row.user, row.host, row.summary);
            out.hanging(4, style::PLAIN, &rest).end();
        }
    });
    Ok(())
}

impl<'a> Row<'a> {
    fn new(run: &'a Run) -> Self {
        let holder = &run.holder;
        let ending = run.ending.as_ref();
        Self {
            command: &holder.command,
            user: &holder.user,
            host: &holder.host,
            pid: holder.pid,
            started: format!("{:.0}", holder.since),
            ended: ending.map(|ending| format!("{:.0}", ending.at)),
            outcome: ending.map_or("unfinished".into(), |ending| ending.outcome.to_string()),
            summary: ending.map_or("", |ending| &ending.summary),
            serial_before: run.serial,
            serial_after: ending.map(|ending| ending.serial),
        }
    }
}
