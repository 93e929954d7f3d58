//! `caisson apply`, which `destroy` runs too.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, IsTerminal};
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use caisson_engine::{
    ActionInfo, ApplyOptions, ApplyReport, Blocked, Error, Outcome, Plan, PlanOptions, SavedPlan,
};
use caisson_model::{Address, Diagnostic};
use caisson_runtime::{Hooks, Interrupt, PlanFile, Runtime, Workspace};
use serde::Serialize;

use super::plan::{Replacements, Scope};
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render::action::Detail;
use crate::render::progress::Progress;
use crate::render::{self, report};
use crate::ui::{Ui, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A plan saved by `caisson plan --out`, which is applied without asking
    #[arg(conflicts_with_all = ["target", "exclude", "replace"])]
    file: Option<PathBuf>,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    replacements: Replacements,
    #[command(flatten)]
    scope: Scope,
}

#[derive(clap::Args)]
pub(super) struct Consent {
    /// Do not ask, in any round; needed where there is no terminal
    #[arg(long, short)]
    yes: bool,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let Arguments {
        file,
        consent,
        replacements,
        scope,
    } = arguments;
    Job {
        options: scope.options(&replacements),
        file,
        consent,
        parallelism: scope.parallelism,
    }
    .run(global, ui)
}

pub(super) struct Job {
    pub options: PlanOptions,
    pub file: Option<PathBuf>,
    pub consent: Consent,
    pub parallelism: Option<NonZero<u32>>,
}

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a ApplyReport,
    blocked: &'a [Blocked],
    outputs: BTreeMap<&'a String, serde_json::Value>,
}

impl Job {
    pub(super) fn run(self, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
        let what = if self.options.destroy {
            "Destroy"
        } else {
            "Apply"
        };
        let (report, ending) = self
            .carry_out(global, ui)
            .unwrap_or_else(|failure| (ApplyReport::default(), Err(failure)));
        let document = Document {
            report: &report,
            blocked: report.refused.as_ref().map_or(&[], |plan| &plan.blocked),
            outputs: report
                .outputs
                .iter()
                .map(|(name, value)| (name, value.to_masked_json()))
                .collect(),
        };
        ui.result_with(ending, &document, |out| {
            report::render(out, what, &report);
            if let Some(plan) = &report.refused {
                render::plan::render(out, plan, Detail::new(ui.is_verbose()));
            }
        })
    }

    fn carry_out(
        self,
        global: &Global,
        ui: &Ui,
    ) -> Result<(ApplyReport, Result<Exit, Failure>), Failure> {
        let asks = !self.consent.yes && self.file.is_none();
        if asks && !io::stdin().is_terminal() {
            if global.value_files.iter().any(|file| file == "-") {
                let message = "`-f -` takes standard input, so there is no terminal on which to \
                               ask for approval";
                return Err(Failure::usage(message)
                    .help("pass `--yes`, or give the values as `-f <(COMMAND)`"));
            }
            return Err(
                Failure::usage("there is no terminal on which to ask for approval")
                    .help("pass `--yes`, or apply a plan that `caisson plan --out FILE` saved"),
            );
        }
        let runtime = global.runtime_with(ui, |options| options.parallelism = self.parallelism)?;
        let (workspace, saved) = match &self.file {
            Some(file) => open_saved(file, &runtime, global)
                .map(|(workspace, saved)| (workspace, Some(saved)))?,
            None => (Workspace::open(&runtime, global.overrides())?, None),
        };
        let interrupt = runtime.interrupt();
        let mut hooks = TerminalHooks {
            ui,
            interrupt,
            asks,
            rounds: 0,
            progress: None,
            warned: HashSet::new(),
        };
        let report = workspace.apply(
            ApplyOptions {
                plan: self.options,
                saved,
            },
            &mut hooks,
        )?;
        hooks.progress = None;
        hooks.warn(&report.warnings);
        report::warn(ui, &report);
        let ending = ending(&report, interrupt);
        Ok((report, ending))
    }
}

fn open_saved(
    path: &Path,
    runtime: &Runtime,
    global: &Global,
) -> Result<(Workspace, SavedPlan), Failure> {
    let file = PlanFile::read(path)?;
    if let Some(asked) = global.environment.as_deref()
        && file.environment() != Some(asked)
    {
        let planned = match file.environment() {
            Some(name) => format!("environment `{name}`"),
            None => "no environment".to_owned(),
        };
        return Err(Failure::usage(format!(
            "{} is a plan for {planned}, not `{asked}`",
            path.display()
        )));
    }
    // This comes first, since opening the plan puts what it kept in the place of each pipe.
    let given_files = value_files(&global.value_files, runtime)?;
    let (workspace, saved) = file.open(runtime)?;
    let planned = saved.overrides();
    if (!given_files.is_empty() && given_files != value_files(&planned.value_files, runtime)?)
        || (!global.sets.is_empty() && global.sets != planned.sets)
    {
        return Err(Failure::usage(
            "a saved plan keeps the `-f` and `--set` that it was made with, and these differ",
        )
        .help("leave them out, or plan again with them"));
    }
    Ok((workspace, saved))
}

/// What makes one `-f` the same as another. The path of a pipe differs from run to run.
#[derive(PartialEq)]
enum ValueFile {
    Path(String),
    Piped(Vec<u8>),
}

fn value_files(paths: &[String], runtime: &Runtime) -> Result<Vec<ValueFile>, Failure> {
    let mut files = Vec::new();
    for path in paths {
        files.push(match runtime.read_pipe(path) {
            Ok(Some(bytes)) => ValueFile::Piped(bytes),
            Ok(None) => ValueFile::Path(path.clone()),
            Err(error) => return Err(Failure::new(format!("cannot read `{path}`: {error}"))),
        });
    }
    Ok(files)
}

fn ending(report: &ApplyReport, interrupt: &Interrupt) -> Result<Exit, Failure> {
    let mut diagnostics = Vec::new();
    for failed in &report.errors {
        let text = format!("{} {}: {}", failed.action, failed.resource, failed.error);
        diagnostics.push(Diagnostic::error(text.trim_end().replace('\n', "\n  ")));
    }
    let mut failure = Failure::invalid(diagnostics);
    if let Some(fatal) = report.fatal.clone().map(Failure::from) {
        failure.exit = fatal.exit;
        failure.diagnostics.extend(fatal.diagnostics);
    }
    if interrupt.is_raised() && failure.exit != Exit::Interrupted {
        failure.exit = Exit::Interrupted;
        failure
            .diagnostics
            .extend(Failure::from(Error::Interrupted).diagnostics);
    }
    if !failure.diagnostics.is_empty() {
        Err(failure)
    } else if !report::is_success(report) {
        Err(Failure::new("some actions were not carried out"))
    } else if report.deferred.is_empty() {
        Ok(Exit::Fine)
    } else {
        Ok(Exit::Deferred)
    }
}

/// Shows an apply as it runs, and asks the person at the terminal to approve each round.
struct TerminalHooks<'a> {
    ui: &'a Ui,
    interrupt: &'a Interrupt,
    asks: bool,
    rounds: u32,
    progress: Option<Progress>,
    /// Each round finds the same warnings again.
    warned: HashSet<String>,
}

impl TerminalHooks<'_> {
    fn warn(&mut self, warnings: &[Diagnostic]) {
        let fresh: Vec<_> = warnings
            .iter()
            .filter(|each| self.warned.insert(each.to_string()))
            .cloned()
            .collect();
        self.ui.diagnostics(&fresh);
    }

    fn confirm(&self) -> bool {
        const INTERRUPT_CHECK_INTERVAL: Duration = Duration::from_millis(50);
        self.ui
            .err()
            .end()
            .paint(style::STRONG, "Go ahead?")
            .plain(" [y/N] ");
        // A read cannot be cancelled, so it happens on a thread that an interrupt can leave behind.
        let (sender, answers) = mpsc::channel();
        let reader = std::thread::Builder::new()
            .spawn(move || sender.send(io::stdin().lines().next()).is_ok());
        while reader.is_ok() && !self.interrupt.is_raised() {
            match answers.recv_timeout(INTERRUPT_CHECK_INTERVAL) {
                Ok(Some(Ok(answer))) => {
                    return matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
                }
                Err(RecvTimeoutError::Timeout) => {}
                _ => break,
            }
        }
        false
    }
}

impl Hooks for TerminalHooks<'_> {
    fn approve(&mut self, plan: &Plan) -> bool {
        self.progress = None;
        self.rounds += 1;
        let has_work = plan.has_changes() || !plan.driver_changes.is_empty();
        let is_shown = (self.asks || !self.ui.is_json()) && (has_work || self.rounds == 1);
        if is_shown {
            let mut out = self.ui.out();
            if self.rounds > 1 {
                out.end()
                    .paint(
                        style::STRONG,
                        format_args!("Round {}, with what is now known:", self.rounds),
                    )
                    .end()
                    .end();
            }
            render::plan::render(&mut out, plan, Detail::new(self.ui.is_verbose()));
        }
        self.warn(&plan.warnings);
        if self.asks && has_work && !self.confirm() {
            return false;
        }
        if is_shown && !plan.actions.is_empty() {
            self.ui.err().end();
        }
        self.progress = if has_work {
            Some(Progress::start(self.ui, plan.actions.len()))
        } else {
            None
        };
        true
    }

    fn started(&mut self, action: &ActionInfo) {
        if let Some(progress) = &self.progress {
            progress.started(action);
        }
    }

    fn waiting(&mut self, resource: &Address, reason: &str) {
        match &self.progress {
            Some(progress) => progress.waiting(resource, reason),
            // Recovery waits before the first round has begun.
            None => drop(self.ui.err().line(format_args!("{resource}: {reason}"))),
        }
    }

    fn action_complete(&mut self, outcome: &Outcome) {
        if let Some(progress) = &self.progress {
            progress.finished(outcome);
        }
    }

    fn notice(&mut self, message: &str) {
        self.ui.warn(message);
    }
}
