//! `caisson test`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caisson_runtime::Options;
use caisson_testing::{EDITOR_SCHEMA, FileReport, Report, Status, Tester, discover};

use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::{Ui, count, style};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A test file, or a folder in which to find every stack's `*.test.yaml`
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Also write a JUnit XML report to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Print a JSON Schema of a test file, for editors, and run nothing
    #[arg(long, conflicts_with_all = ["paths", "junit"])]
    schema: bool,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    if arguments.schema {
        ui.data(EDITOR_SCHEMA);
        return Ok(Exit::Fine);
    }
    if !(global.value_files.is_empty() && global.sets.is_empty()) {
        let failure = Failure::usage("`caisson test` takes neither `-f` nor `--set`");
        return Err(failure.help("put the values under `values` in the test file"));
    }
    let discovered = discover(&arguments.paths).map_err(|error| Failure::invalid(vec![error]))?;
    ui.diagnostics(&discovered.warnings);

    let mut tester = start_tester(&discovered.files[0].stack, global, ui)?;
    let mut report = Report::default();
    for found in &discovered.files {
        let file = tester.run(found);
        render_file(&file, ui);
        report.add(file);
    }

    let exit = if report.is_success() {
        Exit::Fine
    } else {
        Exit::Failed
    };
    let ending = match &arguments.junit {
        Some(path) => write_junit(path, &report).map(|()| exit),
        None => Ok(exit),
    };
    ui.result_with(ending, &report, |out| {
        out.plain(format_args!(
            "{} passed, {} failed, {} skipped",
            report.passed, report.failed, report.skipped
        ));
        if report.invalid_files > 0 {
            let files = count(report.invalid_files, "test file");
            out.plain(format_args!(", and mistakes in {files}"));
        }
        out.line(".");
    })
}

fn start_tester(first_stack: &Path, global: &Global, ui: &Ui) -> Result<Tester, Failure> {
    let mut chosen = Options::new(first_stack);
    let runtime = global.runtime_with(ui, |options| {
        options.root = first_stack.to_owned();
        // A driver with no rights would warn of each request that it is denied.
        if !global.verbose {
            options.log = Arc::new(drop);
        }
        chosen = options.clone();
    })?;
    Ok(Tester::new(runtime, chosen, global.environment.clone()))
}

fn render_file(file: &FileReport, ui: &Ui) {
    ui.out().paint(style::STRONG, &file.file).end();
    for step in &file.steps {
        let (word, colour) = match step.status {
            Status::Passed => ("passed ", style::GOOD),
            Status::Skipped => ("skipped", style::CAUTION),
            _ => ("FAILED ", style::BAD),
        };
        ui.out()
            .plain("  ")
            .paint(colour, word)
            .plain("  ")
            .hanging(11, style::PLAIN, &step.name)
            .end();
        ui.diagnostics(&step.diagnostics);
    }
    ui.diagnostics(&file.diagnostics);
}

fn write_junit(path: &Path, report: &Report) -> Result<(), Failure> {
    // A CI job usually names a folder for reports that nothing has made yet.
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder)
        .and_then(|()| fs::write(path, report.to_junit()))
        .map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())))
}
