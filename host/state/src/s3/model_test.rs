//! Runs the protocol against a bucket in memory that misbehaves at every request, from a seed.
//!
//! A request may be refused, lose its reply, or fail and land later. Its process may be killed
//! there, or paused while time passes and other processes take whole steps of their own. Those may
//! be paused in turn, so no threads are needed, and a seed always gives the same run.
//!
//! There is one state, which is renamed to and fro between two stacks. Each commit adds its own
//! number to an entry, so a state shows which commits it is made of, and in what order.

mod bucket;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use self::bucket::{Connection, Server};
use super::head::Remote;
use super::store::S3;
use super::writer::LeaseTerms;
use crate::backend::{Backend, Fence, Head, LeaseLoss, LockAttempt, StackKey};
use crate::entry::Edits;
use crate::error::{Error, Result};

const SEEDS: u64 = 60;
const STEPS: usize = 120;
/// By this machine's clock no lease ever expires, so only the conditions can stop a writer.
const LEASE_TIME: Duration = Duration::from_secs(24 * 3600);
const COMMITS_ENTRY: &str = "commits";

type Entries = BTreeMap<String, Vec<u8>>;

struct World {
    random: fastrand::Rng,
    server: Server,
    /// The processes that hold a lease, or think so, and are between two steps.
    idle_writers: Vec<Run>,
    /// The state that each commit would give, whether it has landed or not.
    attempted: Vec<Entries>,
    /// The commits of the longest state that was acknowledged or read.
    known: Vec<u32>,
    /// The commits of which the writer was told that they did not land.
    refused: Vec<u32>,
    seen: BTreeMap<&'static str, usize>,
}

#[derive(Clone)]
struct SharedWorld(Arc<Mutex<World>>);

/// A process that has claimed a stack.
struct Run {
    backend: S3,
    stack: StackKey,
    fence: Fence,
    entries: Entries,
}

fn stacks() -> [StackKey; 2] {
    ["shop", "market"].map(|name| StackKey::new(name, None))
}

fn commits_of(entries: &Entries) -> Vec<u32> {
    match entries.get(COMMITS_ENTRY) {
        Some(json) => serde_json::from_slice(json).unwrap(),
        None => Vec::new(),
    }
}

fn load(backend: &mut S3, stack: &StackKey) -> Result<Entries> {
    let mut entries = Entries::new();
    let head = backend.load(stack, &mut |name, body| {
        entries.insert(name.to_owned(), body.to_vec());
        Ok(())
    })?;
    assert_eq!(head.serial as usize, commits_of(&entries).len());
    Ok(entries)
}

impl World {
    fn note(&mut self, event: &'static str) {
        *self.seen.entry(event).or_default() += 1;
    }

    /// Checks a state that a process has read or written. `known_before` is what was known when it
    /// began to do so.
    fn observe(&mut self, entries: &Entries, known_before: usize) {
        let commits = commits_of(entries);
        let Some(last) = commits.last() else {
            assert!(entries.is_empty());
            return;
        };
        assert_eq!(*entries, self.attempted[*last as usize]);
        assert!(commits.len() >= known_before, "a commit was lost");
        let shared = commits.len().min(self.known.len());
        assert_eq!(commits[..shared], self.known[..shared], "the log forked");
        assert!(!commits.iter().any(|each| self.refused.contains(each)));
        if commits.len() > self.known.len() {
            self.known = commits;
        }
    }

    /// Returns random edits, and the number of the commit that they make.
    fn next_commit(&mut self, entries: &Entries) -> (Edits, u32) {
        let number = self.attempted.len() as u32;
        let mut commits = commits_of(entries);
        commits.push(number);
        let mut edits = Edits::new();
        edits.insert(COMMITS_ENTRY.into(), serde_json::to_vec(&commits).ok());
        for _ in 0..self.random.usize(..6) {
            let name = format!("record:{}", self.random.u8(..40));
            let body = vec![number as u8; self.random.usize(..300)];
            edits.insert(name, (self.random.u8(..4) > 0).then_some(body));
        }
        let mut after = entries.clone();
        for (name, body) in edits.clone() {
            match body {
                Some(body) => after.insert(name, body),
                None => after.remove(&name),
            };
        }
        self.attempted.push(after);
        (edits, number)
    }
}

impl SharedWorld {
    fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(World {
            random: fastrand::Rng::with_seed(seed),
            server: Server::new(seed.is_multiple_of(2)),
            idle_writers: Vec::new(),
            attempted: Vec::new(),
            known: Vec::new(),
            refused: Vec::new(),
            seen: BTreeMap::new(),
        })))
    }

    /// A failed check leaves the lock poisoned while the writers are dropped.
    fn lock(&self) -> MutexGuard<'_, World> {
        self.0.lock().unwrap_or_else(|error| error.into_inner())
    }

    fn start_process(&self) -> S3 {
        let remote = Remote {
            bucket: Arc::new(Connection::new(self.clone())),
            prefix: String::new(),
            place: "the model".into(),
        };
        let terms = LeaseTerms {
            time: LEASE_TIME,
            loss: LeaseLoss::default(),
        };
        S3::new(remote, terms)
    }

    /// Has a new process or an idle writer do one thing.
    fn step(&self) {
        let mut world = self.lock();
        let choice = world.random.u8(..20);
        let stack = stacks()[world.random.usize(..2)].clone();
        let mut run = None;
        if choice >= 7 && !world.idle_writers.is_empty() {
            let count = world.idle_writers.len();
            let index = world.random.usize(..count);
            run = Some(world.idle_writers.swap_remove(index));
        }
        drop(world);

        let result = match (run, choice) {
            (None, 0..3) => self.read(&stack).map(drop),
            (None, _) => self.claim(stack),
            (Some(mut run), 7) => run.backend.end_run(run.fence, b"ended"),
            (Some(run), 8) => self.rename(run),
            (Some(mut run), 9) => run.backend.scrub().map(|()| self.leave_idle(run)),
            (Some(run), _) => self.commit(run),
        };
        match result {
            Ok(()) | Err(Error::Unavailable { .. } | Error::Refused(_)) => {}
            Err(Error::LeaseLost(_)) => self.lock().note("a writer lost its lease"),
            Err(error) => panic!("{error}"),
        }
    }

    fn leave_idle(&self, run: Run) {
        self.lock().idle_writers.push(run);
    }

    fn read(&self, stack: &StackKey) -> Result<Entries> {
        let known_before = self.lock().known.len();
        let entries = load(&mut self.start_process(), stack)?;
        self.lock().observe(&entries, known_before);
        Ok(entries)
    }

    fn claim(&self, stack: StackKey) -> Result<()> {
        let mut backend = self.start_process();
        let known_before = self.lock().known.len();
        if !matches!(backend.try_lock(&stack, b"")?, LockAttempt::Locked) {
            return Ok(());
        }
        let entries = load(&mut backend, &stack)?;
        self.lock().observe(&entries, known_before);
        if let Some(fence) = backend.claim(&stack, 0, "", b"started")? {
            self.leave_idle(Run {
                backend,
                stack,
                fence,
                entries,
            });
        }
        Ok(())
    }

    fn commit(&self, mut run: Run) -> Result<()> {
        let mut world = self.lock();
        // Only the first stack may start the state, and only until the state may have left it.
        let may_start = run.stack == stacks()[0] && world.known.is_empty();
        if run.entries.is_empty() && !may_start {
            drop(world);
            return run.backend.end_run(run.fence, b"ended");
        }
        let (edits, number) = world.next_commit(&run.entries);
        let after = world.attempted[number as usize].clone();
        let known_before = world.known.len();
        drop(world);

        let head = Head {
            serial: commits_of(&after).len() as i64,
            ..Head::default()
        };
        match run.backend.write(run.fence, &head, &edits) {
            Ok(_) => {
                self.lock().observe(&after, known_before + 1);
                run.entries = after;
            }
            Err(Error::Unavailable { .. }) => {
                let mut world = self.lock();
                assert!(!world.known.contains(&number));
                world.refused.push(number);
                world.note("a commit was refused");
            }
            Err(error) => return Err(error),
        }
        self.leave_idle(run);
        Ok(())
    }

    fn rename(&self, mut run: Run) -> Result<()> {
        let [first, second] = stacks();
        let to = if run.stack == first { second } else { first };
        let mut result = Ok(());
        if !run.entries.is_empty()
            && matches!(run.backend.try_lock(&to, b"")?, LockAttempt::Locked)
            && load(&mut run.backend, &to)?.is_empty()
        {
            result = run.backend.rename(run.fence, &to).map(drop);
            let event = match result {
                Ok(()) => "a rename was done",
                Err(_) => "a rename was cut short",
            };
            self.lock().note(event);
        }
        // A lease notes the end of its run after a failure too.
        run.backend.end_run(run.fence, b"ended").and(result)
    }

    /// Ends all processes and all faults. Exactly one stack must then have the state.
    fn check_end(&self) {
        let writers = std::mem::take(&mut self.lock().idle_writers);
        self.lock().server.calm_down();
        drop(writers);
        self.lock().server.let_leases_expire();

        let states = stacks().map(|stack| self.read(&stack).unwrap());
        let holders = states.iter().filter(|state| !state.is_empty()).count();
        assert_eq!(holders, usize::from(!self.lock().known.is_empty()));
        for (stack, state) in stacks().into_iter().zip(states) {
            self.claim(stack.clone()).unwrap();
            let mut run = self.lock().idle_writers.pop().unwrap();
            run.backend.scrub().unwrap();
            assert_eq!(self.read(&stack).unwrap(), state);
        }
        // Each stack is left with its head, its probe and one segment.
        assert_eq!(self.lock().server.count_objects(), 6);
    }
}

#[test]
fn no_fault_or_pause_at_any_request_loses_repeats_or_reorders_a_commit() {
    let mut seen = BTreeMap::<_, usize>::new();
    for seed in 0..SEEDS {
        // This is shown only if the test fails.
        println!("seed {seed}");
        let world = SharedWorld::new(seed);
        for _ in 0..STEPS {
            world.step();
        }
        world.check_end();
        for (event, count) in &world.lock().seen {
            *seen.entry(*event).or_default() += count;
        }
    }
    for event in [
        "a commit was refused",
        "a late write landed",
        "a rename was cut short",
        "a rename was done",
        "a segment was gone",
        "a writer lost its lease",
    ] {
        assert!(seen.get(event) >= Some(&10), "{event}: {seen:#?}");
    }
}
