//! Runs test files, each on a world of its own.

use std::collections::BTreeSet;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

use caisson_engine::testing::{Mocks, Surroundings};
use caisson_engine::{Overrides, Project};
use caisson_model::{Address, Diagnostic, SourceFile, Value};
use caisson_runtime::{Options, Runtime, Workspace};
use caisson_world::{Memory, Mentions, invent_required_fields};

use crate::components::{DriverCodes, SharedValues};
use crate::discovery::FoundFile;
use crate::file::model::{Step, TestFile};
use crate::file::read::read_file;
use crate::rehearsal::Rehearsal;
use crate::report::{FileReport, Status, StepReport};
use crate::stack_drivers::StackDrivers;
use crate::step::{Verdict, judge_step, unmocked_waits, unused_mocks};

/// Keeps the components that it has loaded, for all the files that it runs.
pub struct Tester {
    options: Options,
    default_environment: Option<String>,
    values: SharedValues,
    codes: DriverCodes,
    /// These are of the stack whose test ran last.
    drivers: StackDrivers,
}

/// What the steps of one file share.
struct FileRun<'a> {
    file: &'a TestFile,
    /// This gives the stack's files. It has no state.
    workspace: Workspace,
    memory: Memory,
    /// The instances that any step has resolved.
    instances: BTreeSet<Address>,
}

impl Tester {
    /// `runtime` serves the stack in its folder, and `options` are those for the runtime of any
    /// other. `default_environment` is for the tests that name none.
    pub fn new(runtime: Runtime, options: Options, default_environment: Option<String>) -> Self {
        Self {
            values: SharedValues::new(runtime.clone()),
            codes: DriverCodes::default(),
            drivers: StackDrivers::new(runtime, options.log.clone()),
            options,
            default_environment,
        }
    }

    pub fn run(&mut self, found: &FoundFile) -> FileReport {
        let mut report = FileReport {
            file: found.path.to_string_lossy().into_owned(),
            stack: found.stack.to_string_lossy().into_owned(),
            steps: Vec::new(),
            diagnostics: Vec::new(),
        };
        if let Err(mistakes) = self.run_file(found, &mut report) {
            report.diagnostics = mistakes;
        }
        let of_steps = report
            .steps
            .iter_mut()
            .flat_map(|step| &mut step.diagnostics);
        for diagnostic in of_steps.chain(&mut report.diagnostics) {
            name_from_current_folder(diagnostic, found);
        }
        report
    }

    fn run_file(
        &mut self,
        found: &FoundFile,
        report: &mut FileReport,
    ) -> Result<(), Vec<Diagnostic>> {
        let file = read_file(&found.path)?;
        self.enter_stack(&found.stack)
            .map_err(|error| vec![Diagnostic::error(error.to_string())])?;
        let mut run = FileRun {
            file: &file,
            workspace: Workspace::bare(&self.drivers.runtime, Overrides::default()),
            memory: Memory::for_test(),
            instances: BTreeSet::new(),
        };
        self.check_against_stack(&run)?;

        let (mut has_ended, mut saw_whole_stack) = (false, false);
        for step in &file.steps {
            let start = Instant::now();
            let (mut status, mut diagnostics) = (Status::Skipped, Vec::new());
            if !has_ended {
                let verdict = self.run_step(&mut run, step);
                has_ended = verdict.ends_file;
                saw_whole_stack |= verdict.saw_whole_stack;
                diagnostics = verdict.diagnostics;
                // One warning is enough, however many steps apply.
                diagnostics.retain(|new| new.is_error() || !is_in_any_step(new, report));
                let has_failed = diagnostics.iter().any(Diagnostic::is_error);
                status = if has_failed {
                    Status::Failed
                } else {
                    Status::Passed
                };
            }
            report.steps.push(StepReport {
                name: step.name.clone(),
                line: step.place.position().0,
                status,
                diagnostics,
                duration: start.elapsed(),
            });
        }
        // The file's mocks need not fit every step, so only now can one be called useless.
        if saw_whole_stack && !has_ended {
            let instances: Vec<_> = run.instances.iter().collect();
            report.diagnostics = unused_mocks(&file.given.mocks, &instances);
        }
        Ok(())
    }

    fn enter_stack(&mut self, folder: &Path) -> Result<(), caisson_runtime::Error> {
        let is_entered = folder
            .canonicalize()
            .is_ok_and(|real| real == self.drivers.runtime.root());
        if !is_entered {
            let mut options = self.options.clone();
            options.root = folder.to_owned();
            self.drivers = StackDrivers::new(Runtime::new(options)?, self.options.log.clone());
        }
        Ok(())
    }

    /// Finds the mistakes of the test file that show once the stack's files are read. No step runs
    /// then, so none can take such a mistake for the error that it expects.
    fn check_against_stack(&self, run: &FileRun<'_>) -> Result<(), Vec<Diagnostic>> {
        let mut mistakes = Vec::new();
        for step in &run.file.steps {
            let found = match self.load(run, step) {
                Ok(project) => mistakes_of_test(&project, run.file, step),
                Err(found) => found,
            };
            for mistake in found {
                if !mistakes.contains(&mistake) {
                    mistakes.push(mistake);
                }
            }
        }
        if mistakes.is_empty() {
            Ok(())
        } else {
            Err(mistakes)
        }
    }

    fn load(&self, run: &FileRun<'_>, step: &Step) -> Result<Project, Vec<Diagnostic>> {
        let mut surroundings = Surroundings::default();
        surroundings.drivers = run.file.drivers.as_ref();
        surroundings.environment = self.default_environment.clone();
        for given in [&run.file.given, &step.given] {
            if given.environment.is_some() {
                surroundings.environment.clone_from(&given.environment);
            }
            surroundings.values.extend(&given.values);
            surroundings.variables.extend(&given.variables);
        }
        run.workspace.project().for_test(surroundings)
    }

    fn run_step(&mut self, run: &mut FileRun<'_>, step: &Step) -> Verdict {
        let mut project = match self.load(run, step) {
            Ok(project) => project,
            Err(mistakes) => return Verdict::not_run(step, mistakes),
        };
        if project.is_module()
            && let Err(mistake) = self.complete_drivers(&mut project, run.file)
        {
            return Verdict::not_run(step, vec![mistake.at(step.place.clone())]);
        }
        let texts = project.stack_files().map(|file| &file.text);
        run.memory.world.mentions = Mentions::within(texts);
        let mocks = [&run.file.given.mocks[..], &step.given.mocks].concat();
        let mocks = Rc::new(Mocks::new(mocks));
        let mut rehearsal = Rehearsal {
            step,
            project: Rc::new(project),
            mocks: mocks.clone(),
            values: &self.values,
            codes: &mut self.codes,
            drivers: &mut self.drivers,
        };
        let outcome = rehearsal.run(&mut run.memory);

        let has_applied = step.applies && outcome.errors.is_empty();
        let mut verdict = judge_step(step, &mocks, outcome);
        if has_applied {
            let warnings = unmocked_waits(&mocks, &run.memory);
            verdict.diagnostics.extend(warnings);
        }
        run.instances.extend(mocks.instances().into_keys());
        verdict
    }

    /// A module has no parent to say where its servers are, and a test reaches none of them. But a
    /// driver may still insist on such settings.
    fn complete_drivers(
        &mut self,
        project: &mut Project,
        file: &TestFile,
    ) -> Result<(), Diagnostic> {
        let runtime = &self.drivers.runtime;
        self.codes
            .load(runtime, project.driver_sources().into_values().collect());
        for (name, source) in project.driver_sources() {
            let declared = file.drivers.as_ref().and_then(|all| all.value.get(name));
            if declared.is_none()
                && let Err(error) = self.codes.get(runtime, source)
            {
                let message = format!("cannot load the module's driver `{name}`: {error}");
                let help = format!(
                    "if it is not built in, declare `{name}` under `drivers` in the test file"
                );
                return Err(Diagnostic::error(message).help(help));
            }
        }
        project.add_driver_settings(|source| match self.codes.get(runtime, source) {
            Ok(code) => invent_required_fields(&code.described().description.config_schema),
            Err(_) => Value::Null,
        });
        Ok(())
    }
}

fn mistakes_of_test(project: &Project, file: &TestFile, step: &Step) -> Vec<Diagnostic> {
    let mut mistakes = Vec::new();
    for diagnostic in project.diagnostics() {
        let place = diagnostic.span.as_ref();
        if diagnostic.is_error() && place.is_some_and(|span| span.file == step.place.file) {
            mistakes.push(diagnostic.clone());
        }
    }
    for mock in file.given.mocks.iter().chain(&step.given.mocks) {
        if let Err(mistake) = mock.check_address(project) {
            mistakes.push(mistake);
        }
    }
    mistakes
}

fn is_in_any_step(diagnostic: &Diagnostic, report: &FileReport) -> bool {
    let mut steps = report.steps.iter();
    steps.any(|step| step.diagnostics.contains(diagnostic))
}

/// The engine names files from the stack's folder, which need not be the one that the user is in.
/// The path of a remote module's file is absolute, and so stays as it is.
fn name_from_current_folder(diagnostic: &mut Diagnostic, found: &FoundFile) {
    let Some(span) = &mut diagnostic.span else {
        return;
    };
    let name = Path::new(&span.file.name);
    if found.stack != Path::new(".") && name != found.path {
        span.file = Arc::new(SourceFile {
            name: found.stack.join(name).to_string_lossy().into_owned(),
            text: span.file.text.clone(),
        });
    }
}
