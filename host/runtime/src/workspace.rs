//! A stack, loaded with its overrides, and the commands that run on it.

use std::rc::Rc;
use std::time::Duration;

use caisson_engine::commands::{self, Context};
use caisson_engine::protocol::Machine;
use caisson_engine::{
    self as engine, ApplyOptions, ApplyReport, InputError, Overrides, PlanOptions, Planned,
    Project, Settings,
};
use caisson_model::records::Snapshot;
use caisson_model::remote::package_path_of;
use caisson_model::{Diagnostic, Fingerprinter};
use caisson_packages::Modules;
use caisson_state::{Outcome, Store};

use crate::error::Error;
use crate::event_loop::EventLoop;
use crate::history::summarise_apply;
use crate::hooks::{Hooks, NoHooks};
use crate::inputs::DiskInputs;
use crate::runtime::Runtime;
use crate::values::BackgroundValues;

/// A stack on which commands can run. Its files are read once, when it is opened, but the state is
/// read anew for each command.
pub struct Workspace {
    runtime: Runtime,
    project: Rc<Project>,
    modules: Modules,
    /// There is no store while the stack's name or its environment is in doubt.
    store: Option<Store>,
    is_bare: bool,
}

impl Workspace {
    /// Mistakes in the stack files are kept, for each command to report together with those that it
    /// finds. A remote module that is pinned and not in the cache is fetched now.
    pub fn open(runtime: &Runtime, overrides: Overrides) -> Result<Self, Error> {
        let disk = DiskInputs::new(runtime, &overrides.value_files);
        let (modules, inputs) = Modules::serve(runtime.fetcher(), disk.clone());
        let project = Project::load(Box::new(inputs), overrides);
        let store = project
            .name()
            .map(|name| store_of(runtime, &project, name))
            .transpose()?;
        if let Some(file) = store.as_ref().and_then(Store::file) {
            disk.hide_state_file(file);
            // These were read before the state's place was known.
            for path in project.files() {
                if package_path_of(&path).is_none()
                    && let Err(InputError::Refused(reason)) = disk.resolve(&path, None)
                {
                    let mistake = Diagnostic::error(format!("cannot read {path}: {reason}"));
                    return Err(engine::Error::Invalid(vec![mistake]).into());
                }
            }
        }
        Ok(Self {
            runtime: runtime.clone(),
            project: Rc::new(project),
            modules,
            store,
            is_bare: false,
        })
    }

    /// Makes a workspace with no stack file and no state, only the values of the overrides.
    pub fn bare(runtime: &Runtime, overrides: Overrides) -> Self {
        let disk = DiskInputs::new(runtime, &overrides.value_files);
        // A stack's tests load its files through this project's inputs.
        let (modules, inputs) = Modules::serve(runtime.fetcher(), disk);
        let project = Project::bare(Box::new(inputs), overrides);
        Self {
            runtime: runtime.clone(),
            project: Rc::new(project),
            modules,
            store: None,
            is_bare: true,
        }
    }

    pub fn runtime(&self) -> &Runtime {
        &self.runtime
    }

    pub fn project(&self) -> &Project {
        &self.project
    }

    /// Returns a file of a remote module, by the path that [`Project::files`] gives for it. Such a
    /// file is not on the disk.
    pub fn package_file(&self, path: &str) -> Option<Vec<u8>> {
        self.modules.file(path)
    }

    /// Fails, with every mistake in the stack, if its name or its environment is in doubt.
    pub fn store(&self) -> Result<&Store, Error> {
        if let Some(store) = &self.store {
            return Ok(store);
        }
        self.run_without_state(commands::validate)??;
        Err(engine::Error::Fatal("there is no stack here, and so no state".into()).into())
    }

    /// Makes a plan. This writes nothing, except that a new state gets its key if the plan is to be
    /// saved.
    pub fn plan(&self, options: PlanOptions) -> Result<Planned, Error> {
        if options.save {
            self.store()?.ensure_key()?;
        }
        let start = |context| commands::plan(context, options);
        if self.is_bare {
            return Ok(self.run_without_state(start)??);
        }
        let (planned, notice) = self.run_on_snapshot(start)?;
        let mut planned = planned?;
        planned
            .plan
            .warnings
            .extend(notice.map(Diagnostic::warning));
        Ok(planned)
    }

    /// An error means that nothing was begun. Whatever happens later is in the report.
    pub fn apply(
        &self,
        options: ApplyOptions,
        hooks: &mut dyn Hooks,
    ) -> Result<ApplyReport, Error> {
        let command = if options.plan.destroy {
            "destroy"
        } else {
            "apply"
        };
        let (mut events, context) = self.lease(command, hooks)?;
        let mut report = events.run(commands::apply(context, options));
        if let Some(error) = events.take_lease_error() {
            report.fatal = Some(engine::Error::Fatal(error.to_string()));
        }
        let (outcome, summary) = summarise_apply(&report);
        events.finish(outcome, &summary);
        Ok(report)
    }

    /// Runs a command with an empty snapshot, and never contacts the store.
    pub fn run_without_state<T>(
        &self,
        start: impl FnOnce(Context) -> Machine<T>,
    ) -> Result<T, Error> {
        let values = self.runtime.start_values_in_background();
        let context = self.context(values, Snapshot::default(), Fingerprinter::new(&random()?))?;
        Ok(EventLoop::new(&self.runtime, &mut NoHooks).run(start(context)))
    }

    /// Runs a command on one snapshot. It waits for no writer, and cannot commit.
    pub fn run_reading<T>(&self, start: impl FnOnce(Context) -> Machine<T>) -> Result<T, Error> {
        if self.is_bare {
            return self.run_without_state(start);
        }
        Ok(self.run_on_snapshot(start)?.0)
    }

    /// Also returns the notice of a new state, if one is due.
    fn run_on_snapshot<T>(
        &self,
        start: impl FnOnce(Context) -> Machine<T>,
    ) -> Result<(T, Option<String>), Error> {
        let (store, values) = (self.store()?, self.runtime.start_values_in_background());
        let snapshot = store.read_state()?;
        let notice = notice_of_new_state(store, &snapshot);
        let context = self.context(values, snapshot, store.fingerprinter()?)?;
        let result = EventLoop::new(&self.runtime, &mut NoHooks)
            .beside(store)
            .run(start(context));
        Ok((result, notice))
    }

    /// Runs a command under the lease. `command`, and the outcome and summary that
    /// `summarise` gives, go into the history unsealed.
    pub fn run_writing<T>(
        &self,
        command: &str,
        hooks: &mut dyn Hooks,
        start: impl FnOnce(Context) -> Machine<T>,
        summarise: impl FnOnce(&T) -> (Outcome, String),
    ) -> Result<T, Error> {
        let (mut events, context) = self.lease(command, hooks)?;
        let result = events.run(start(context));
        if let Some(error) = events.take_lease_error() {
            return Err(error.into());
        }
        let (outcome, summary) = summarise(&result);
        events.finish(outcome, &summary);
        Ok(result)
    }

    fn lease<'a>(
        &'a self,
        command: &str,
        hooks: &'a mut dyn Hooks,
    ) -> Result<(EventLoop<'a>, Context), Error> {
        let (store, values) = (self.store()?, self.runtime.start_values_in_background());
        let acquire = || store.acquire(command);
        let (guard, (lease, snapshot)) = self.runtime.take_lease(store, hooks, acquire)?;
        self.wait_out(lease.unsettled_for(), hooks)?;
        if let Some(notice) = notice_of_new_state(store, &snapshot) {
            hooks.notice(&notice);
        }
        let context = self.context(values, snapshot, store.fingerprinter()?)?;
        let mut events = EventLoop::new(&self.runtime, hooks).beside(store);
        events.hold_lease(lease, guard)?;
        Ok((events, context))
    }

    fn wait_out(&self, time: Duration, hooks: &mut dyn Hooks) -> Result<(), Error> {
        if time.is_zero() {
            return Ok(());
        }
        let seconds = time.as_secs() + 1;
        hooks.notice(&format!(
            "the last run was cut off; waiting {seconds} s until its calls must have ended"
        ));
        self.runtime.sleep_unless_interrupted(time)
    }

    fn context(
        &self,
        values: BackgroundValues,
        snapshot: Snapshot,
        fingerprinter: Fingerprinter,
    ) -> Result<Context, Error> {
        let mut settings = Settings::new(random()?, fingerprinter);
        if let Some(parallelism) = self.runtime.options().parallelism {
            settings.parallelism = parallelism.get();
        }
        if let Some(policy) = self.runtime.policy() {
            settings.allow_nonsensitive = policy.allows_nonsensitive();
            settings.confine_secrets = !policy.allows_moving_secrets();
        }
        Ok(Context::new(
            self.project.clone(),
            Box::new(values),
            snapshot,
            settings,
        ))
    }
}

fn store_of(runtime: &Runtime, project: &Project, name: &str) -> Result<Store, Error> {
    let given = runtime.options();
    if let (None, Some(state), Some(policy)) = (&given.state, project.state(), runtime.policy()) {
        policy.check_state(state)?;
    }
    let mut options = caisson_state::Options::new(runtime.root(), name);
    options.environment = project.overrides().environment.clone();
    options.location = given
        .state
        .as_deref()
        .or(project.state())
        .map(str::to_owned);
    options.key = given.key.clone().or(options.key);
    Ok(Store::open(options)?)
}

/// A bucket takes any prefix, so a mistyped one would pass for a new stack without a word.
fn notice_of_new_state(store: &Store, snapshot: &Snapshot) -> Option<String> {
    if snapshot.serial > 0 || !store.is_in_bucket() {
        return None;
    }
    Some(format!(
        "there is no state yet for {}, so it counts as new; if it is not, check the prefix and \
         the environment",
        store.full_name()
    ))
}

fn random() -> Result<[u8; 32], Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::io("get randomness")(std::io::Error::other(error.to_string())))?;
    Ok(bytes)
}
