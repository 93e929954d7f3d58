//! One seed's history: a user who edits, applies on good and bad days, and follows the advice that
//! is given.

use std::cell::RefCell;
use std::fmt::Write;
use std::rc::Rc;

use caisson_engine::{ApplyOptions, ApplyReport, Error, PlanOptions};
use caisson_model::Address;
use caisson_model::records::Change;
use fastrand::Rng;

use super::blocks::Blocks;
use crate::cloud::tokens::{STATUS_LIFETIME_MS, TOKEN_LIFETIME_MS};
use crate::cloud::{Policy, key_of};
use crate::world::{REMOTE, World, outcomes, summary};

/// Just within the default limit of a call, which is as late as recovery assumes that a server
/// commits.
const LATEST_COMMIT_MS: u64 = 60_000;
const LAG_MS: u64 = 3000;
const MOST_APPLIES: usize = 10;

#[derive(Clone)]
pub(super) struct History {
    pub seed: u64,
    pub world: World,
    pub blocks: Blocks,
    /// What `--allow-replace` names.
    pub allowed: Vec<Address>,
    pub story: String,
    is_remote: bool,
}

fn destroying(targets: Vec<Address>) -> PlanOptions {
    PlanOptions {
        destroy: true,
        targets,
        ..PlanOptions::default()
    }
}

impl History {
    pub(super) fn new(seed: u64, rng: &mut Rng) -> Self {
        let mut world = World::new("");
        world.cloud.forgets_tokens = rng.bool();
        world.parallelism = *rng.choice(&[1, 2, 64]).unwrap();
        let is_remote = rng.u8(..4) > 0;
        if is_remote {
            world.latest_commit_ms = rng
                .choice([None, Some(LAG_MS), Some(LATEST_COMMIT_MS)])
                .flatten();
            world.cloud.lag_ms = if rng.bool() { LAG_MS } else { 0 };
        }
        let story = format!(
            "--- commits late: {:?}, lag: {}\n",
            world.latest_commit_ms, world.cloud.lag_ms
        );
        let mut blocks = Blocks::default();
        (0..rng.usize(1..6)).for_each(|_| blocks.add(rng));
        Self {
            seed,
            world,
            blocks,
            allowed: Vec::new(),
            story,
            is_remote,
        }
    }

    /// A copy that shares nothing with this one.
    pub(super) fn fork(&self) -> Self {
        let mut copy = self.clone();
        copy.world.files = Rc::new(RefCell::new(self.world.files.borrow().clone()));
        copy
    }

    pub(super) fn edit(&mut self, rng: &mut Rng) {
        self.blocks.edit(rng);
        self.write();
        if rng.u8(..4) == 0 {
            self.pass_time(rng.u64(..2 * LATEST_COMMIT_MS));
        }
    }

    /// Sometimes stays away until the cloud has forgotten its tokens, or its operations too.
    pub(super) fn perhaps_stay_away(&mut self, rng: &mut Rng) {
        match rng.u8(..8) {
            0 => self.pass_time(TOKEN_LIFETIME_MS),
            1 => self.pass_time(STATUS_LIFETIME_MS),
            _ => {}
        }
    }

    fn write(&mut self) {
        let (root, nested) = self.blocks.render();
        write!(self.story, "--- stack\n{root}").unwrap();
        self.world.declare(&if self.is_remote {
            format!("{REMOTE}\n{root}")
        } else {
            root
        });
        for (path, text) in nested {
            writeln!(self.story, "{path}: {}", text.lines().nth(1).unwrap()).unwrap();
            self.world.write(&path, &text);
        }
    }

    fn pass_time(&mut self, ms: u64) {
        self.world.pass_time(ms);
        writeln!(
            self.story,
            "--- {ms} ms pass {:?}",
            std::mem::take(&mut self.world.cloud.log)
        )
        .unwrap();
    }

    /// Runs one apply and checks what it destroyed. Nothing means that it crashed.
    fn apply(&mut self, options: PlanOptions, is_saved: bool) -> Option<ApplyReport> {
        self.world.shown.clear();
        let before = self.world.state.clone();
        let plan = PlanOptions {
            allow_replace: self.allowed.clone(),
            ..options
        };
        let planned = if is_saved {
            self.world
                .try_plan(PlanOptions {
                    save: true,
                    ..plan.clone()
                })
                .ok()
        } else {
            None
        };
        let (reviewed, saved) = planned.map(|planned| (planned.plan, planned.saved)).unzip();
        let report = self.world.try_apply(ApplyOptions {
            plan,
            saved: saved.flatten(),
        });

        reviewed
            .iter()
            .for_each(|plan| write!(self.story, "--- saved plan\n{}", summary(plan)).unwrap());
        self.world
            .shown
            .iter()
            .for_each(|plan| write!(self.story, "--- plan\n{}", summary(plan)).unwrap());
        let ending = report
            .as_ref()
            .map_or_else(|| "crashed\n".to_owned(), outcomes);
        let log = std::mem::take(&mut self.world.cloud.log);
        write!(
            self.story,
            "--- apply until {} ms {log:?}\n{ending}",
            self.world.now_ms
        )
        .unwrap();

        self.check_deletes(&before, reviewed.as_ref());
        self.world.cloud.deleted.clear();
        report
    }

    /// Gives whether the apply ran to its end.
    pub(super) fn troubled_apply(
        &mut self,
        rng: &mut Rng,
        fault_rate: f32,
        crash_after: Option<usize>,
    ) -> bool {
        if fault_rate > 0.0 && rng.u8(..5) == 0 {
            self.world.cloud.policy =
                rng.choice([Policy::OddSizes, Policy::Creates, Policy::Deletes]);
            writeln!(self.story, "--- policy {:?}", self.world.cloud.policy).unwrap();
        }
        (self.world.chaos, self.world.crash_after) = (Some((rng.fork(), fault_rate)), crash_after);
        self.world.boundaries = 0;
        let report = self.apply(PlanOptions::default(), rng.u8(..4) == 0);
        (self.world.chaos, self.world.crash_after) = (Some((rng.fork(), 0.0)), None);
        self.world.cloud.policy = None;
        self.remove_retained();
        report.is_some()
    }

    /// Deletes by hand what `retain` has left behind, so that its name and its parent are free.
    /// Says if there was any.
    fn remove_retained(&mut self) -> bool {
        let (state, things) = (&self.world.state, &mut self.world.cloud.things);
        let count = things.len();
        things.retain(|key, thing| {
            let block = thing.config.to_revealed_json()["tags"]["block"]
                .as_u64()
                .unwrap() as u32;
            let is_recorded = state
                .records
                .values()
                .any(|record| key_of(&record.config, record.id.as_str()) == *key);
            is_recorded
                || state.intents.contains_key(&thing.made_by.as_str().into())
                || !self.blocks.ever_retained.contains(&block)
        });
        let removed = count - things.len();
        if removed > 0 {
            writeln!(
                self.story,
                "--- {removed} retained things are deleted by hand"
            )
            .unwrap();
        }
        removed > 0
    }

    /// Applies with no faults, following the advice of any refusal, and checks the end state.
    pub(super) fn settle(&mut self) {
        for applies in 0.. {
            self.check(applies < MOST_APPLIES, "it does not settle");
            // A run that starts while reads lag behind an earlier one may see a past that is no
            // longer true.
            let may_see_the_past = self.world.cloud.lag_ms > 0 && !self.world.cloud.is_at_rest();
            let report = self.apply(PlanOptions::default(), false).unwrap();
            let is_clean =
                report.fatal.is_none() && report.errors.is_empty() && report.deferred.is_empty();
            let had_retained = self.remove_retained();
            if !is_clean && self.follow_advice(&report) {
                continue;
            }
            self.pass_time(2 * LATEST_COMMIT_MS);
            if !may_see_the_past && (is_clean || !had_retained) {
                self.check(is_clean, "a clean apply failed");
                break;
            }
        }
        self.allowed.clear();
        // A move keeps `protected`, and lifting it is an apply of its own.
        if self.only_settings_are_planned() {
            self.apply(PlanOptions::default(), false);
        }
        self.check_end_state();
    }

    /// Gives whether there was any.
    fn follow_advice(&mut self, report: &ApplyReport) -> bool {
        let errors = report.errors.iter().map(|error| error.error.clone());
        let complaints: String = report
            .fatal
            .iter()
            .map(ToString::to_string)
            .chain(errors)
            .collect();
        let warnings = self
            .world
            .shown
            .iter()
            .flat_map(|plan| &plan.warnings)
            .chain(&report.warnings);
        let advice = warnings.filter_map(|it| it.help.as_ref()?.strip_suffix('`'));
        let targets = advice.flat_map(|help| help.split(" --target=").skip(1));
        let in_the_way: Vec<Address> = targets
            .map(|word| word.trim_matches('\'').parse().unwrap())
            .collect();

        if let Some(Error::Protected(blocked)) = &report.fatal {
            self.allowed
                .extend(blocked.iter().map(|it| it.resource.clone()));
        } else if complaints.contains("no longer remembers") {
            self.look_by_hand(report);
        } else if !in_the_way.is_empty() {
            self.allowed.extend(
                self.world
                    .state
                    .records
                    .keys()
                    .map(|key| key.address.clone()),
            );
            self.apply(destroying(in_the_way), false);
            self.remove_retained();
        } else if complaints.contains("`createBeforeDestroy`") {
            self.blocks
                .all
                .iter_mut()
                .for_each(|block| block.create_first = false);
            self.write();
        } else if complaints.contains("it is retained, but") {
            for at in 0..self.blocks.all.len() {
                let is_named =
                    complaints.contains(&format!("cannot replace `{}", self.blocks.all[at].label));
                if is_named && self.blocks.all[at].name.is_some() {
                    self.blocks.all[at].name = Some(100 + self.blocks.fresh_number());
                }
            }
            self.write();
        } else {
            return false;
        }
        true
    }

    /// Deletes whatever the creates in doubt have made, and forgets them.
    fn look_by_hand(&mut self, report: &ApplyReport) {
        for (token, intent) in self.world.state.intents.clone() {
            let address = intent.record.address().to_string();
            let mut errors = report.errors.iter();
            if !errors.any(|it| it.resource == address && it.error.contains("no longer remembers"))
            {
                continue;
            }
            let age_ms = self.world.now_ms - intent.first_sent_ms.unwrap();
            self.check(age_ms > TOKEN_LIFETIME_MS / 2, "the doubt is needless");
            let things = &mut self.world.cloud.things;
            things.retain(|_, thing| thing.made_by != token.as_str());
            self.world.state.apply(Change::CloseIntent(token));
            writeln!(self.story, "--- `{address}` is settled by hand").unwrap();
        }
    }

    pub(super) fn destroy(&mut self, rng: &mut Rng) {
        self.allowed = self
            .world
            .state
            .records
            .keys()
            .map(|key| key.address.clone())
            .collect();
        (self.world.crash_after, self.world.boundaries) = (Some(rng.usize(..20)), 0);
        self.apply(destroying(Vec::new()), false);
        self.world.crash_after = None;
        self.remove_retained();
        let mut report = self.apply(destroying(Vec::new()), false).unwrap();
        // A retained object keeps its parent from being deleted.
        while self.remove_retained() {
            report = self.apply(destroying(Vec::new()), false).unwrap();
        }
        self.check(
            report.fatal.is_none() && report.errors.is_empty(),
            "destroy failed",
        );
        self.pass_time(2 * LATEST_COMMIT_MS);
        self.check_books(0);
    }
}
