//! Everything around the engine, in memory: files, state, a clock, hooks and faults.

mod serving;
mod text;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock};

use caisson_engine::commands::{self, Context};
use caisson_engine::{
    ApplyOptions, ApplyReport, Error, InputError, Inputs, Overrides, Plan, PlanOptions, Planned,
    Project, Settings,
};
use caisson_model::contract::{ErrorKind, Object, Progress, Reply};
use caisson_model::records::Snapshot;
use caisson_model::values::{Answer, Definition, Evaluator, EvaluatorError, Query};
use caisson_model::{Address, Fingerprinter};
use caisson_sandbox::values::Values;
use caisson_sandbox::{Cache, Compiler};
pub(crate) use text::{outcomes, summary};

use crate::cloud::Cloud;
use crate::cloud::tokens::Course;

#[derive(Clone)]
pub(crate) struct World {
    /// Shared with a running command, so that a fault can edit them.
    pub files: Rc<RefCell<BTreeMap<String, String>>>,
    pub cloud: Cloud,
    pub state: Snapshot,
    /// Each strikes once, at the first request with its label: a call's (`create a`), `open write`,
    /// `commit`, `complete`, or a hook's (`before a`, `applied a`, `deleted a`).
    pub faults: Vec<(String, Fault)>,
    /// The label of every request, `finished ADDRESS` for each outcome, and `waiting ADDRESS` for
    /// each wait.
    pub trace: Vec<String>,
    /// The driver's config in each create that was sent, as JSON.
    pub driver_configs: Vec<String>,
    /// Every plan that was put up for approval.
    pub shown: Vec<Arc<Plan>>,
    pub approves: bool,
    pub parallelism: u32,
    pub confine_secrets: bool,
    pub now_ms: u64,
    /// The most calls that were ever open at once.
    pub most_calls: usize,
    /// The most drivers that were ever open at once, each set of rights counting as one.
    pub most_drivers: usize,
    /// With this, requests are served in a random order and calls fail at this rate.
    pub chaos: Option<(fastrand::Rng, f32)>,
    /// The process dies when this many boundaries have passed: one lies before and one after each
    /// commit and mutation.
    pub crash_after: Option<usize>,
    pub boundaries: usize,
    /// Some mutations that fail or are cut off by a crash are finished by the cloud up to this much
    /// later.
    pub latest_commit_ms: Option<u64>,
    runs: u8,
}

#[derive(Clone)]
pub(crate) enum Fault {
    Fails(ErrorKind, &'static str),
    /// The call takes effect, and then fails.
    LosesReply(ErrorKind),
    /// The call fails like a gateway's timeout, and takes effect this many milliseconds later.
    CommitsLate(u64),
    /// The process dies, and the call takes effect this many milliseconds later.
    CrashesAndCommitsLate(u64),
    /// The create makes its object and then fails, with an error that reports the object.
    LeavesObject,
    /// The call runs after this many polls.
    Pending(u32),
    /// The operation that this call of the type `minted` begins takes this course.
    Goes(Course),
    Hangs,
    /// The process dies once the request has taken effect.
    Crashes,
    /// Ctrl-C arrives while the request is served.
    Interrupts,
    /// The request is served, and this gets to alter the reply.
    Alters(fn(&mut Reply)),
    /// This happens first.
    Meanwhile(fn(&mut World)),
}

struct Files(Rc<RefCell<BTreeMap<String, String>>>);

impl Inputs for Files {
    fn read(&self, path: &str, _: Option<&str>) -> Result<Vec<u8>, InputError> {
        self.0
            .borrow()
            .get(path)
            .map(|text| text.clone().into_bytes())
            .ok_or(InputError::NotFound)
    }

    fn list(&self, _: &str, _: Option<&str>) -> Result<Option<Vec<String>>, InputError> {
        Ok(None)
    }

    /// A variable is kept as a file called `$NAME`.
    fn variable(&self, name: &str) -> Result<Option<String>, InputError> {
        Ok(self.0.borrow().get(&format!("${name}")).cloned())
    }

    fn credential_variable(&self, name: &str) -> Result<Option<String>, InputError> {
        self.variable(name)
    }
}

static COMPILER: LazyLock<Compiler> = LazyLock::new(|| {
    Compiler::new(Cache::at(
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"),
    ))
    .unwrap()
});

thread_local! {
    static VALUES: RefCell<Values> = {
        let builtin = caisson_builtins::get("values").unwrap();
        RefCell::new(Values::new(&COMPILER, builtin.sha256, builtin.bytes).unwrap())
    };
}

struct SharedValues;

impl Evaluator for SharedValues {
    fn evaluate(
        &mut self,
        definitions: Vec<Definition>,
        queries: Vec<Query>,
    ) -> Result<Vec<Answer>, EvaluatorError> {
        VALUES.with_borrow_mut(|values| values.evaluate(definitions, queries))
    }

    fn reset(&mut self) -> Result<(), EvaluatorError> {
        VALUES.with_borrow_mut(Values::reset)
    }
}

/// The line of a stack that gives `cloud` a server, so that the engine allows for late commits and
/// lagging reads.
pub(crate) const REMOTE: &str = "/drivers: { cloud: { allow: { http: ['https://cloud.test'] } } }";

pub(crate) fn addresses(list: &str) -> Vec<Address> {
    Address::parse_list(list).unwrap()
}

impl World {
    /// A stack with the driver `cloud` and these resources.
    pub(crate) fn new(resources: &str) -> Self {
        let mut world = Self {
            files: Rc::default(),
            cloud: Cloud::default(),
            state: Snapshot::default(),
            faults: Vec::new(),
            trace: Vec::new(),
            driver_configs: Vec::new(),
            shown: Vec::new(),
            approves: true,
            parallelism: 64,
            confine_secrets: false,
            now_ms: 1_000_000,
            most_calls: 0,
            most_drivers: 0,
            chaos: None,
            crash_after: None,
            boundaries: 0,
            latest_commit_ms: None,
            runs: 0,
        };
        world.declare(resources);
        world
    }

    /// The same, applied, with the logs cleared.
    #[track_caller]
    pub(crate) fn applied(resources: &str) -> Self {
        let mut world = Self::new(resources);
        world.converge();
        world
    }

    /// Each line is one resource, unless it starts with `/`: then the rest of it is top-level YAML.
    pub(crate) fn declare(&mut self, resources: &str) -> &mut Self {
        let lines = resources
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let (top, blocks): (Vec<_>, Vec<_>) = lines.partition(|line| line.starts_with('/'));
        let mut text = "name: test\n".to_owned();
        if !top.iter().any(|line| line.starts_with("/drivers")) {
            text += "drivers: { cloud: {} }\n";
        }
        text.extend(top.iter().map(|line| format!("{}\n", &line[1..])));
        text += "resources:\n";
        text.extend(blocks.iter().map(|line| format!("  {line}\n")));
        self.write("caisson.yaml", &text)
    }

    pub(crate) fn write(&mut self, path: &str, text: &str) -> &mut Self {
        self.files
            .borrow_mut()
            .insert(path.to_owned(), text.to_owned());
        self
    }

    #[track_caller]
    pub(crate) fn edit(&mut self, old: &str, new: &str) -> &mut Self {
        let text = self.files.borrow()["caisson.yaml"].clone();
        assert!(text.contains(old), "the stack does not hold {old:?}");
        self.write("caisson.yaml", &text.replace(old, new))
    }

    pub(crate) fn fault(&mut self, label: &str, fault: Fault) -> &mut Self {
        self.faults.push((label.to_owned(), fault));
        self
    }

    pub(crate) fn context(&mut self) -> Context {
        self.runs = self.runs.wrapping_add(1);
        let mut seed = [self.runs; 32];
        seed[..8].copy_from_slice(&self.now_ms.to_le_bytes());
        let mut settings = Settings::new(seed, Fingerprinter::new(b"test"));
        (settings.parallelism, settings.confine_secrets) = (self.parallelism, self.confine_secrets);
        let project = Project::load(Box::new(Files(self.files.clone())), Overrides::default());
        Context::new(
            Rc::new(project),
            Box::new(SharedValues),
            self.state.clone(),
            settings,
        )
    }

    pub(crate) fn try_plan(&mut self, options: PlanOptions) -> Result<Planned, Error> {
        let (machine, serial) = (commands::plan(self.context(), options), self.state.serial);
        let planned = self
            .run(machine)
            .expect("a plan has no boundary to crash at");
        assert_eq!(self.state.serial, serial, "the plan wrote to the state");
        planned
    }

    #[track_caller]
    pub(crate) fn plan(&mut self) -> Plan {
        self.plan_with(PlanOptions::default())
    }

    #[track_caller]
    pub(crate) fn plan_with(&mut self, options: PlanOptions) -> Plan {
        match self.try_plan(options) {
            Ok(planned) => planned.plan,
            Err(error) => panic!("the plan failed: {error}"),
        }
    }

    #[track_caller]
    pub(crate) fn plan_error(&mut self) -> String {
        self.try_plan(PlanOptions::default())
            .err()
            .expect("the plan should fail")
            .to_string()
    }

    /// Nothing if the process crashed.
    pub(crate) fn try_apply(&mut self, options: ApplyOptions) -> Option<ApplyReport> {
        let machine = commands::apply(self.context(), options);
        self.run(machine)
    }

    pub(crate) fn apply_with(&mut self, plan: PlanOptions) -> ApplyReport {
        self.try_apply(ApplyOptions { plan, saved: None })
            .expect("it crashed")
    }

    pub(crate) fn apply(&mut self) -> ApplyReport {
        self.apply_with(PlanOptions::default())
    }

    /// Applies without error, checks that nothing is left to do, and gives and clears the cloud's
    /// log.
    #[track_caller]
    pub(crate) fn converge(&mut self) -> Vec<String> {
        let report = self.apply();
        assert!(
            report.fatal.is_none() && report.errors.is_empty(),
            "{:?} {:?}",
            report.fatal,
            report.errors
        );
        let plan = self.plan();
        assert!(
            !plan.has_changes() && plan.failed.is_empty(),
            "the next plan is not empty:\n{}",
            summary(&plan)
        );
        self.trace.clear();
        std::mem::take(&mut self.cloud.log)
    }

    pub(crate) fn recorded(&self) -> Vec<String> {
        let mut shown = Vec::new();
        for key in self.state.records.keys() {
            let remark = if key.is_deposed() { " (deposed)" } else { "" };
            shown.push(format!("{}{remark}", key.address));
        }
        shown
    }

    pub(crate) fn pass_time(&mut self, ms: u64) {
        self.now_ms += ms;
        self.cloud.advance_to(self.now_ms);
    }
}

/// The object in a finished reply, for a fault to alter.
pub(crate) fn object_in(reply: &mut Reply) -> &mut Object {
    match reply {
        Reply::Progress(Progress::Finished {
            object: Some(object),
            ..
        }) => object,
        Reply::Read(Some(found)) => &mut found.object,
        other => panic!("there is no object in {other:?}"),
    }
}
