//! Random trees of change sets, read in virtual time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use caisson_model::contract::{
    ChangeSetEntry, ChangeSetPage, ChangeSetStatus as Status, EntryAction,
};
use caisson_model::records::{Record, RecordKey};
use fastrand::Rng;

use super::change_sets::{ChangeSetSource, check_change_sets};
use super::expected::Expected;
use super::report::{DriftReport, Verdict};
use crate::protocol::machine::Machine;
use crate::protocol::request::{Effect, Request};

/// The answers to each look at a change set or page. The last one repeats, and one that is missing
/// fails.
#[derive(Default)]
struct World {
    answers: HashMap<String, Vec<ChangeSetPage>>,
    /// Every stack that no check could vouch for.
    unchecked: BTreeSet<String>,
    /// Every edited resource.
    edited: BTreeSet<String>,
}

fn page(status: Status, entries: Vec<ChangeSetEntry>) -> ChangeSetPage {
    ChangeSetPage {
        status,
        reason: String::new(),
        entries,
        next: None,
        link: None,
    }
}

fn entry(name: &str, is_stack: bool, child: Option<String>) -> ChangeSetEntry {
    let (name, action) = (name.to_owned(), EntryAction::Modify);
    ChangeSetEntry {
        name,
        type_name: String::new(),
        action,
        scopes: vec![],
        causes: vec![],
        is_stack,
        child,
        live: false,
    }
}

impl World {
    /// Each change set is named by its stack's path.
    fn grow(&mut self, rng: &mut Rng, path: &str, depth: usize) {
        let mut entries = Vec::new();
        for name in ["a", "b", "c"]
            .into_iter()
            .take(if depth == 0 { 0 } else { rng.usize(..4) })
        {
            let child = format!("{path}/{name}");
            match rng.usize(..40) {
                0 | 1 => drop(self.unchecked.insert(child.clone())),
                _ => self.grow(rng, &child, depth - 1),
            }
            let is_linked = self.answers.contains_key(&child) || rng.bool();
            entries.push(entry(name, true, is_linked.then_some(child)));
        }
        if rng.usize(..12) == 0 {
            entries.push(entry("thing", false, None));
            self.edited.insert(format!("{path}/thing"));
        }
        let failures = [Status::Building, Status::Failed, Status::FailedPartly];
        let status = failures
            .get(rng.usize(..60))
            .copied()
            .unwrap_or(Status::Ready);
        let mut last = page(status, entries.split_off(rng.usize(..=entries.len())));
        let first = ChangeSetPage {
            next: Some(format!("{path}#2")),
            ..page(status, entries)
        };
        let damage = rng.usize(..100);
        match damage {
            0 => last.next.clone_from(&first.next),
            1 => last.status = Status::NoChanges,
            _ => {}
        }
        if damage != 2 {
            self.answers.insert(format!("{path}#2"), vec![last]);
        }
        if damage <= 2 || status != Status::Ready {
            self.unchecked.insert(path.to_owned());
        }
        let mut looks = vec![page(Status::Building, Vec::new()); rng.usize(..3)];
        looks.push(first);
        self.answers.insert(path.to_owned(), looks);
    }

    fn answer(&mut self, id: &str) -> Result<ChangeSetPage, String> {
        let looks = self.answers.get_mut(id).ok_or("it cannot be described")?;
        Ok(if looks.len() > 1 {
            looks.remove(0)
        } else {
            looks[0].clone()
        })
    }
}

/// A tree whose root is `app`. The function describes a change set or a later page, by its id.
struct Tree<Describe>(Describe);

impl<Describe: Fn(&str) -> Result<ChangeSetPage, String>> ChangeSetSource for Tree<Describe> {
    async fn start(&self) -> Result<Vec<String>, String> {
        Ok(vec!["app".to_owned()])
    }

    async fn describe(
        &self,
        change_set: &str,
        page: Option<String>,
    ) -> Result<ChangeSetPage, String> {
        self.0(page.as_deref().unwrap_or(change_set))
    }

    async fn clean_up(&self, _: Vec<String>, _: bool) -> Result<(), String> {
        Err("clean-up always fails".to_owned())
    }
}

/// Returns the report, and the milliseconds that it took.
fn check(describe: impl Fn(&str) -> Result<ChangeSetPage, String> + 'static) -> (DriftReport, u64) {
    let mut record = Record::default();
    record.key = RecordKey::current("app".parse().unwrap());
    let mut machine = Machine::new(|io| async move {
        check_change_sets(&io, &Tree(describe), &record, &Expected::of(&[]))
            .await
            .into_report()
    });
    let (mut now_ms, mut timers, mut event) = (0, BTreeMap::new(), None);
    loop {
        let step = machine.step(now_ms, event);
        if let Some(report) = step.result {
            return (report, now_ms);
        }
        for effect in step.effects {
            let Effect::Request(Request::Sleep { ms, responder }) = effect else {
                panic!("{effect:?}")
            };
            timers.insert((now_ms + ms, responder.id()), responder);
        }
        let ((due_ms, _), responder) = timers.pop_first().expect("the check waits for nothing");
        (now_ms, event) = (due_ms, Some(responder.respond(())));
    }
}

fn check_world(world: World) -> (DriftReport, u64) {
    let world = RefCell::new(world);
    check(move |id| world.borrow_mut().answer(id))
}

#[test]
fn no_tree_with_an_unchecked_node_is_reported_clean() {
    let mut verdicts = Vec::new();
    for seed in 0..2_000 {
        let mut world = World::default();
        world.grow(&mut Rng::with_seed(seed), "app", 3);
        let (unchecked, edited) = (world.unchecked.clone(), world.edited.clone());
        let (report, _) = check_world(world);

        let verdict = match (unchecked.is_empty(), edited.is_empty()) {
            (false, _) => Verdict::Incomplete,
            (true, false) => Verdict::Drifted,
            (true, true) => Verdict::Clean,
        };
        assert_eq!(report.verdict, verdict, "seed {seed}");
        let notes = report
            .incomplete_stacks
            .iter()
            .chain(&report.partial_stacks);
        let named: BTreeSet<_> = notes.map(|note| note.stack.to_string()).collect();
        let found: BTreeSet<_> = report
            .changes
            .iter()
            .map(|change| change.resource.to_string())
            .collect();
        assert!(
            named.is_subset(&unchecked) && found.is_subset(&edited),
            "seed {seed}"
        );
        // Only what lies inside a named stack may go unmentioned.
        for path in unchecked.iter().chain(edited.difference(&found)) {
            assert!(
                named.iter().any(|stack| path.starts_with(stack)),
                "seed {seed}: {path}"
            );
        }
        verdicts.push(verdict);
    }
    for verdict in [Verdict::Clean, Verdict::Drifted, Verdict::Incomplete] {
        assert!(
            verdicts.iter().filter(|each| **each == verdict).count() > 100,
            "too few trees are {verdict:?}"
        );
    }
}

#[test]
fn children_share_one_deadline() {
    let mut world = World::default();
    let names: Vec<_> = (0..50).map(|number| number.to_string()).collect();
    let children = names
        .iter()
        .map(|name| entry(name, true, Some(name.clone())))
        .collect();
    world.answers.extend(
        names
            .into_iter()
            .map(|name| (name, vec![page(Status::Building, Vec::new())])),
    );
    world
        .answers
        .insert("app".to_owned(), vec![page(Status::Ready, children)]);
    let (report, took_ms) = check_world(world);
    assert_eq!((report.incomplete_stacks.len(), took_ms), (50, 300_000));
}

#[test]
fn a_tree_that_never_ends_is_cut_off() {
    let endless: [fn(&str) -> ChangeSetPage; 4] = [
        |_| {
            page(
                Status::Ready,
                vec![entry("a", true, Some("app".to_owned()))],
            )
        },
        |id| {
            page(
                Status::Ready,
                vec![entry("a", true, Some(format!("{id}a")))],
            )
        },
        |id| {
            page(
                Status::Ready,
                ["a", "b"]
                    .map(|name| entry(name, true, Some(format!("{id}{name}"))))
                    .into(),
            )
        },
        |id| ChangeSetPage {
            next: Some((id.parse().unwrap_or(0) + 1).to_string()),
            ..page(Status::Ready, Vec::new())
        },
    ];
    for describe in endless {
        let (report, _) = check(move |id| Ok(describe(id)));
        assert_eq!(report.verdict, Verdict::Incomplete);
    }
}
