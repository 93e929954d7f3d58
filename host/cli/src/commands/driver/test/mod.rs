//! `caisson driver test`.

mod bench;
mod direct;
mod samples;
mod scenarios;
mod trial;
mod unknown_outcome;

use std::collections::BTreeSet;
use std::path::PathBuf;

use caisson_engine::Outline;
use caisson_model::grants::DriverSource;
use serde::Serialize;
use serde_json::json;

use self::bench::{Bench, Check, Stop, skip};
use self::samples::{Sample, Samples};
use self::trial::Trial;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Ui, style};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The driver and its sample configs. Real objects are made and deleted
    #[arg(default_value = "driver-test.yaml")]
    file: PathBuf,
}

#[derive(Default, Serialize)]
struct Report {
    results: Vec<Finding>,
    /// The types that have no sample.
    untested: Vec<String>,
}

#[derive(Serialize)]
struct Finding {
    sample: String,
    scenario: &'static str,
    status: Status,
    reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passed,
    Failed,
    Skipped,
}

pub(super) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let Samples { mut stack, samples } = samples::read(&arguments.file)?;
    *stack.entry("drivers").entry(scenarios::DEPENDENT) = json!({ "source": "random" }).into();
    let mut folder = tempfile::Builder::new()
        .prefix("caisson-driver-test-")
        .tempdir()?;
    let runtime = global.runtime_with(ui, |options| {
        // The user's own state must never see the samples.
        (options.root, options.state) = (folder.path().to_owned(), None);
        // Scenarios provoke denials and warnings on purpose.
        if !global.verbose {
            options.log = std::sync::Arc::new(drop);
        }
    })?;
    let mut overrides = global.overrides();
    for file in &mut overrides.value_files {
        *file = std::path::absolute(&*file)?.to_string_lossy().into_owned();
    }
    let mut bench = Bench::new(runtime, stack, overrides);
    validate(&bench, &samples)?;

    // Said first, because a kill would leave no chance to.
    ui.err()
        .paint(
            style::FAINT,
            format_args!("Working in {}", folder.path().display()),
        )
        .end();
    let mut report = Report {
        untested: untested(&bench, &samples),
        ..Report::default()
    };
    samples
        .iter()
        .for_each(|sample| try_sample(&mut bench, sample, &mut report, ui));
    let is_interrupted = bench.runtime.interrupt().is_raised();
    let cleaned = bench.destroy();
    let count = |status| {
        report
            .results
            .iter()
            .filter(|finding| finding.status == status)
            .count()
    };
    let [passed, failed, skipped] = [Status::Passed, Status::Failed, Status::Skipped].map(count);
    ui.result(&report, |out| {
        if !report.untested.is_empty() {
            out.plain("No sample for: ")
                .hanging(2, style::CAUTION, &report.untested.join(", "))
                .end();
        }
        out.line(format_args!(
            "{passed} passed, {failed} failed, {skipped} skipped."
        ));
    });
    if let Err(Stop::Failed(reason) | Stop::Skipped(reason)) = cleaned {
        folder.disable_cleanup(true);
        let failure = Failure::new(format!("some of the suite's objects may remain: {reason}"))
            .help(format!(
                "delete them with `caisson -C {} --state .caisson/state.db destroy`, and the same \
             values",
                folder.path().display()
            ));
        return Err(Failure {
            exit: if is_interrupted {
                Exit::Interrupted
            } else {
                Exit::Failed
            },
            ..failure
        });
    }
    Ok(match failed {
        _ if is_interrupted => Exit::Interrupted,
        0 => Exit::Fine,
        _ => Exit::Failed,
    })
}

/// Finds the mistakes in the samples before anything is made.
fn validate(bench: &Bench, samples: &[Sample]) -> Result<(), Failure> {
    type Variant = fn(&Sample) -> Option<&Outline>;
    let variants: [Variant; 4] = [
        |each| Some(&each.create),
        |each| each.update.as_ref(),
        |each| each.replace.as_ref(),
        |each| each.other_scope.as_ref(),
    ];
    for variant in variants {
        let mut stack = bench.base.clone();
        for (sample, block) in samples
            .iter()
            .filter_map(|sample| Some((sample, variant(sample)?)))
        {
            *stack.entry("resources").entry(&sample.name) = block.clone();
        }
        if let Err(error) = bench.open(&stack)?.check(caisson_engine::validate)? {
            let mut failure = Failure::from(error);
            failure
                .diagnostics
                .iter_mut()
                .for_each(|mistake| samples::trace(mistake, &stack));
            return Err(failure);
        }
    }
    Ok(())
}

fn untested(bench: &Bench, samples: &[Sample]) -> Vec<String> {
    let keys: BTreeSet<_> = samples
        .iter()
        .filter_map(|sample| sample.type_name.split('.').next())
        .collect();
    let types_of = |key: &str| {
        let text = |part| {
            bench
                .base
                .get("drivers")?
                .get(key)?
                .get(part)?
                .text()
                .map(str::to_owned)
        };
        let source = DriverSource {
            location: text("source").unwrap_or_else(|| key.into()),
            sha256: text("sha256"),
        };
        let code = bench
            .runtime
            .handle()
            .block_on(bench.runtime.sandbox().load(&source))
            .ok()?;
        Some(
            code.loaded()
                .description
                .types
                .iter()
                .map(|each| format!("{key}.{}", each.name))
                .collect::<Vec<_>>(),
        )
    };
    let types = keys.into_iter().filter_map(types_of).flatten();
    types
        .filter(|name| samples.iter().all(|sample| sample.type_name != *name))
        .collect()
}

fn try_sample(bench: &mut Bench, sample: &Sample, report: &mut Report, ui: &Ui) {
    if bench.runtime.interrupt().is_raised() {
        return;
    }
    ui.out()
        .paint(style::STRONG, &sample.name)
        .paint(style::FAINT, format_args!(" ({})", sample.type_name))
        .end();
    let mut trial = Trial::new(bench, sample);
    for (name, scenario) in scenarios::ALL {
        let outcome = match sample.skip.get(name) {
            Some(reason) => skip(reason),
            None if trial.bench.runtime.interrupt().is_raised() => return,
            None if trial.is_broken => skip("the `create` config could not be applied"),
            None => scenario(&mut trial),
        };
        report
            .results
            .push(announce(&sample.name, name, outcome, ui));
    }
}

fn announce(sample: &str, scenario: &'static str, outcome: Check, ui: &Ui) -> Finding {
    let (status, word, colour, reason) = match outcome {
        Ok(()) => (Status::Passed, "passed ", style::GOOD, None),
        Err(Stop::Failed(reason)) => (Status::Failed, "FAILED ", style::BAD, Some(reason)),
        Err(Stop::Skipped(reason)) => (Status::Skipped, "skipped", style::CAUTION, Some(reason)),
    };
    let mut out = ui.out();
    out.plain("  ")
        .paint(colour, word)
        .plain("  ")
        .plain(scenario);
    if let Some(reason) = &reason {
        out.plain(": ").hanging(13, style::PLAIN, reason);
    }
    out.end();
    Finding {
        sample: sample.to_owned(),
        scenario,
        status,
        reason,
    }
}
