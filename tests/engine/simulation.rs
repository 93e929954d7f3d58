//! Random stacks, edits, faults and crashes against the model cloud.
//!
//! `CAISSON_SEEDS=FIRST..END` picks the seeds; the default is `0..1000`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};

use caisson_engine::{ActionKind, ApplyOptions, ApplyReport, Error, PlanOptions};
use caisson_model::Address;
use fastrand::Rng;

use crate::world::{World, outcomes, summary};

const EDITS: usize = 3;
const FAULT_RATE: f32 = 0.15;

#[test]
fn every_history_converges_and_loses_nothing() {
    let range = std::env::var("CAISSON_SEEDS").unwrap_or_else(|_| "0..1000".into());
    let (first, end) = range.split_once("..").expect("CAISSON_SEEDS is FIRST..END");
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let fails = |seed: &u64| catch_unwind(AssertUnwindSafe(|| simulate(*seed))).is_err();
    let failed: Vec<u64> = std::thread::scope(|scope| {
        let share = |thread| seeds.clone().skip(thread).step_by(threads).filter(fails).take(3).collect::<Vec<_>>();
        let shares: Vec<_> = (0..threads).map(|thread| scope.spawn(move || share(thread))).collect();
        shares.into_iter().flat_map(|share| share.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
}

fn simulate(seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let mut history = History::new(seed, &mut rng);
    for _ in 0..EDITS {
        history.edit(&mut rng);
        let crash_after = (rng.u8(..3) > 0).then(|| rng.usize(..40));
        history.troubled_apply(&mut rng, FAULT_RATE, crash_after);
        if rng.u8(..4) == 0 {
            history.settle();
        }
    }
    history.edit(&mut rng);
    // A crash just before a commit or a mutation leaves the same as one just after the previous.
    for boundary in (1..).step_by(2) {
        let mut replay = history.clone();
        if replay.troubled_apply(&mut rng.clone(), 0.0, Some(boundary)) {
            break;
        }
        replay.settle();
    }
    history.settle();
    if rng.bool() {
        history.destroy(&mut rng);
    }
}

fn destroying(targets: Vec<Address>) -> PlanOptions {
    PlanOptions { destroy: true, targets, ..PlanOptions::default() }
}

/// A resource block. `parent`, `link` and `after` are the keys of earlier blocks.
#[derive(Clone, Debug)]
struct Block {
    key: u32,
    label: String,
    kind: &'static str,
    /// With none, the cloud can find the object only by its token.
    name: Option<u32>,
    flavor: u8,
    size: u8,
    parent: Option<u32>,
    link: Option<u32>,
    after: Option<u32>,
    /// Its name holds the serial number of this block's object.
    named_after: Option<u32>,
    keys: Keys,
    create_first: bool,
    protected: bool,
}

#[derive(Clone, Debug, PartialEq)]
enum Keys {
    None,
    Fixed(u8),
    /// One key, which is this block's id.
    IdOf(u32),
}

#[derive(Clone)]
struct History {
    seed: u64,
    world: World,
    blocks: Vec<Block>,
    counter: u32,
    allowed: Vec<Address>,
    story: String,
}

impl History {
    fn new(seed: u64, rng: &mut Rng) -> Self {
        let mut world = World::new("");
        world.cloud.forgets_tokens = rng.bool();
        world.parallelism = *rng.choice(&[1, 2, 64]).unwrap();
        let mut history =
            Self { seed, world, blocks: Vec::new(), counter: 0, allowed: Vec::new(), story: String::new() };
        (0..rng.usize(1..6)).for_each(|_| history.add(rng));
        history
    }

    fn fresh(&mut self) -> u32 {
        self.counter += 1;
        self.counter
    }

    /// Names come from a small pool, so that they are often reused.
    fn free_name(&self, rng: &mut Rng) -> Option<u32> {
        rng.choice((0..10).filter(|name| self.blocks.iter().all(|block| block.name != Some(*name))).collect::<Vec<_>>())
    }

    fn earlier(&self, before: usize, rng: &mut Rng, chance: u8) -> Option<u32> {
        let single: Vec<_> = self.blocks[..before].iter().filter(|block| block.keys == Keys::None).collect();
        rng.choice(single).map(|block| block.key).filter(|_| rng.u8(..100) < chance)
    }

    fn add(&mut self, rng: &mut Rng) {
        let (key, at) = (self.fresh(), rng.usize(..=self.blocks.len()).max(rng.usize(..=self.blocks.len())));
        let keys = match rng.u8(..12) {
            0 | 1 => Keys::Fixed(rng.u8(..8)),
            2 => self.earlier(at, rng, 100).map_or(Keys::None, Keys::IdOf),
            _ => Keys::None,
        };
        let block = Block {
            key,
            label: format!("r{key}"),
            kind: if rng.u8(..4) == 0 { "owned" } else { "thing" },
            name: self.free_name(rng).filter(|_| rng.u8(..6) > 0),
            flavor: 0,
            size: 0,
            parent: self.earlier(at, rng, 50),
            link: self.earlier(at, rng, 30),
            after: rng.choice(&self.blocks[..at]).map(|block| block.key).filter(|_| rng.u8(..6) == 0),
            named_after: self.earlier(at, rng, 12),
            keys,
            create_first: rng.u8(..5) == 0,
            protected: rng.u8(..8) == 0,
        };
        self.blocks.insert(at, block);
    }

    fn edit(&mut self, rng: &mut Rng) {
        for _ in 0..rng.usize(1..4) {
            if self.blocks.is_empty() || rng.u8(..6) == 0 {
                self.add(rng);
                continue;
            }
            let (at, other) = (rng.usize(..self.blocks.len()), rng.usize(..self.blocks.len()));
            match rng.u8(..11) {
                0 => self.remove(at),
                1 => self.blocks[at].label = format!("r{}", self.fresh()),
                2 => self.blocks[at].name = self.free_name(rng),
                3 => (self.blocks[at].name, self.blocks[other].name) = (self.blocks[other].name, self.blocks[at].name),
                4 | 5 => self.blocks[at].flavor += 1,
                6 => self.blocks[at].size += 1,
                7 => self.blocks[at].parent = self.earlier(at, rng, 70),
                8 => self.blocks[at].link = self.earlier(at, rng, 70),
                9 => self.blocks[at].create_first ^= true,
                _ => match &mut self.blocks[at].keys {
                    Keys::Fixed(keys) => *keys = rng.u8(..8),
                    _ => self.blocks[at].protected ^= true,
                },
            }
        }
        self.write();
    }

    fn remove(&mut self, at: usize) {
        let gone = self.blocks.remove(at).key;
        for block in &mut self.blocks {
            for reference in [&mut block.parent, &mut block.link, &mut block.after, &mut block.named_after] {
                reference.take_if(|key| *key == gone);
            }
            if block.keys == Keys::IdOf(gone) {
                block.keys = Keys::Fixed(1);
            }
        }
    }

    fn write(&mut self) {
        let text: String = self.blocks.iter().map(|block| self.render(block)).collect();
        write!(self.story, "--- stack\n{text}").unwrap();
        self.world.declare(&text);
    }

    fn render(&self, block: &Block) -> String {
        let label = |key| &self.blocks.iter().find(|block| block.key == key).unwrap().label;
        let mut config = format!("note: {}, flavor: f{}, size: {}", block.label, block.flavor, block.size);
        if let Some(name) = block.name {
            let serial = block.named_after.map(|key| format!("-${{{}.serial}}", label(key))).unwrap_or_default();
            let key = if block.keys == Keys::None { "" } else { "-${each.key}" };
            // An identity is scoped by type, while the model cloud has one namespace.
            write!(config, ", name: \"{}{name}{serial}{key}\"", block.kind).unwrap();
        }
        for (field, key) in [("parent", block.parent), ("link", block.link)] {
            config.extend(key.map(|key| format!(", {field}: \"${{{}.id}}\"", label(key))));
        }
        let mut keys = format!("createBeforeDestroy: {}, protected: {}", block.create_first, block.protected);
        keys.extend(block.after.map(|key| format!(", dependsOn: [{}]", label(key))));
        match block.keys {
            Keys::None => {}
            Keys::Fixed(bits) => {
                let chosen = ["a", "b", "c"].into_iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
                write!(keys, ", forEach: [{}]", chosen.map(|(_, key)| key).collect::<Vec<_>>().join(", ")).unwrap();
            }
            Keys::IdOf(key) => write!(keys, ", forEach: [\"${{{}.id}}\"]", label(key)).unwrap(),
        }
        format!("{}: {{ type: cloud.{}, {keys}, config: {{ {config} }} }}\n", block.label, block.kind)
    }

    #[track_caller]
    fn check(&self, holds: bool, claim: &str) {
        assert!(holds, "seed {}: {claim}\n{}--- state\n{:#?}", self.seed, self.story, self.holdings());
    }

    fn holdings(&self) -> Vec<String> {
        let records =
            self.world.state.records.values().map(|it| format!("{:?} {} needs {:?}", it.key, it.id, it.dependencies));
        records.chain(self.world.cloud.things.iter().map(|(id, thing)| format!("{id} {}", thing.config))).collect()
    }

    /// Runs one apply, and checks that all it deleted was shown, and allowed if it was protected.
    fn apply(&mut self, options: PlanOptions) -> Option<ApplyReport> {
        self.world.shown.clear();
        let before = self.world.state.clone();
        let plan = PlanOptions { allow_replace: self.allowed.clone(), ..options };
        let report = self.world.try_apply(ApplyOptions { plan, saved: None });
        self.world.shown.iter().for_each(|plan| write!(self.story, "--- plan\n{}", summary(plan)).unwrap());
        let ending = report.as_ref().map_or_else(|| "crashed\n".to_owned(), outcomes);
        write!(self.story, "--- apply {:?}\n{ending}", std::mem::take(&mut self.world.cloud.log)).unwrap();

        let actions = || self.world.shown.iter().flat_map(|plan| &plan.actions);
        let destructive = || actions().filter(|it| matches!(it.action, ActionKind::Delete | ActionKind::Replace));
        // An intent that a crash left open was shown and allowed in the run that began it.
        let resumed: Vec<_> =
            before.intents.values().filter(|it| it.operation.is_some()).map(|it| &it.record.key.address).collect();
        let records: BTreeMap<_, _> = before.records.values().map(|record| (&record.id, record)).collect();
        for id in &self.world.cloud.deleted {
            let Some(record) = records.get(id).filter(|record| !resumed.contains(&&record.key.address)) else {
                continue;
            };
            let mut names = vec![&record.key.address];
            for action in actions() {
                names.extend(action.moved_from.as_ref().filter(|from| names.contains(from)).map(|_| &action.resource));
            }
            self.check(
                destructive().any(|it| names.contains(&&it.resource)),
                &format!("no plan showed the end of {id}"),
            );
            let unprotected = actions().any(|it| {
                it.action != ActionKind::Replace && it.action != ActionKind::Delete && names.contains(&&it.resource)
            }) || before.intents.values().any(|intent| intent.record.key == record.key);
            let allowed = names.iter().any(|name| self.allowed.contains(name));
            self.check(!record.settings.protected || allowed || unprotected, &format!("{id} was protected"));
        }
        self.world.cloud.deleted.clear();
        report
    }

    /// Gives whether the apply ran to its end.
    fn troubled_apply(&mut self, rng: &mut Rng, fault_rate: f32, crash_after: Option<usize>) -> bool {
        (self.world.chaos, self.world.crash_after) = (Some((rng.fork(), fault_rate)), crash_after);
        self.world.boundaries = 0;
        let report = self.apply(PlanOptions::default());
        (self.world.chaos, self.world.crash_after) = (Some((rng.fork(), 0.0)), None);
        report.is_some()
    }

    /// Applies with no faults, following the advice of any refusal, and checks the end state.
    fn settle(&mut self) {
        for tries in 0.. {
            self.check(tries < 8, "it does not settle");
            let report = self.apply(PlanOptions::default()).unwrap();
            let errors = report.errors.iter().map(|error| error.error.clone());
            let complaints: String = report.fatal.iter().map(ToString::to_string).chain(errors).collect();
            let warnings = self.world.shown.iter().flat_map(|plan| &plan.warnings).chain(&report.warnings);
            let advice = warnings.filter_map(|it| it.help.as_ref()?.strip_suffix('`'));
            let targets = advice.flat_map(|help| help.split(" --target=").skip(1));
            let in_the_way: Vec<Address> = targets.map(|word| word.trim_matches('\'').parse().unwrap()).collect();
            match &report.fatal {
                Some(Error::Protected(blocked)) => self.allowed.extend(blocked.iter().map(|it| it.resource.clone())),
                _ if !in_the_way.is_empty() => {
                    self.allowed.extend(self.world.state.records.keys().map(|key| key.address.clone()));
                    self.apply(destroying(in_the_way));
                }
                _ if complaints.contains("`createBeforeDestroy`") => {
                    self.blocks.iter_mut().for_each(|block| block.create_first = false);
                    self.write();
                }
                _ => {
                    self.check(complaints.is_empty() && report.deferred.is_empty(), "a clean apply failed");
                    break;
                }
            }
        }
        self.allowed.clear();
        // A move keeps `protected`, and lifting it is an apply of its own.
        let mut plan = self.world.plan();
        if plan.has_changes() && plan.actions.iter().all(|it| it.action == ActionKind::Record && it.changes.len() == 1)
        {
            self.apply(PlanOptions::default());
            plan = self.world.plan();
        }
        self.check(
            !plan.has_changes() && plan.failed.is_empty(),
            &format!("the plan is not empty:\n{}", summary(&plan)),
        );
        self.check_books(plan.unchanged);
    }

    fn check_books(&self, declared: usize) {
        let state = &self.world.state;
        let recorded: BTreeSet<_> = state.records.values().map(|record| &record.id).collect();
        self.check(recorded.iter().copied().eq(self.world.cloud.things.keys()), "the cloud and the state differ");
        self.check(recorded.len() == state.records.len() && recorded.len() == declared, "something exists twice");
        self.check(state.intents.is_empty() && state.notes.is_empty(), "the journal is not empty");
    }

    fn destroy(&mut self, rng: &mut Rng) {
        self.allowed = self.world.state.records.keys().map(|key| key.address.clone()).collect();
        (self.world.crash_after, self.world.boundaries) = (Some(rng.usize(..20)), 0);
        self.apply(destroying(Vec::new()));
        self.world.crash_after = None;
        let report = self.apply(destroying(Vec::new())).unwrap();
        self.check(report.fatal.is_none() && report.errors.is_empty(), "destroy failed");
        self.check_books(0);
    }
}
