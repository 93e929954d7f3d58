//! Reads the tree of change sets with which a driver answers for a resource that is itself a tree
//! of stacks.
//!
//! A stack counts as checked only when its change set was read to the last page with a status that
//! vouches for it.

use std::cell::Cell;
use std::collections::HashSet;

use caisson_model::contract::{ChangeSetEntry, ChangeSetPage, ChangeSetStatus, EntryAction};
use caisson_model::records::Record;
use caisson_model::{Address, Diagnostic};
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::expected::Expected;
use super::report::{Findings, StackNote, TreePath, Verdict};
use crate::protocol::io::Io;

/// The check of a whole tree may take this long, unless the resource has a `timeout`.
const DEADLINE_MS: u64 = 300_000;
const FIRST_POLL_MS: u64 = 100;
const SLOWEST_POLL_MS: u64 = 2_000;
/// These limits stop a driver whose tree never ends.
const MOST_PAGES: usize = 10_000;
const MOST_LEVELS: usize = 64;

/// The driver's calls for the change sets of one resource.
pub(super) trait ChangeSetSource {
    /// Begins the checks, and returns the root of each tree.
    async fn start(&self) -> Result<Vec<String>, String>;

    async fn describe(
        &self,
        change_set: &str,
        page: Option<String>,
    ) -> Result<ChangeSetPage, String>;

    /// With `keep`, the roots stay, so that their links still work.
    async fn clean_up(&self, roots: Vec<String>, keep: bool) -> Result<(), String>;
}

pub(super) async fn check_change_sets(
    io: &Io,
    source: &impl ChangeSetSource,
    record: &Record,
    expected: &Expected<'_>,
) -> Findings {
    let address = record.address();
    let deadline_ms = io
        .now_ms()
        .saturating_add(record.settings.timeout_ms.unwrap_or(DEADLINE_MS));
    let mut findings = Findings::default();
    let roots = match source.start().await {
        Ok(roots) if roots.is_empty() => return findings,
        Ok(roots) => roots,
        Err(error) => {
            findings.could_not_check(
                address,
                format!("its change set could not be made: {error}"),
            );
            return findings;
        }
    };

    let reader = Reader {
        io,
        source,
        deadline_ms,
        pages_left: Cell::new(MOST_PAGES),
    };
    let mut walk = Walk {
        address,
        expected,
        findings,
        seen: HashSet::new(),
        unexplained: Vec::new(),
    };
    walk.run(&reader, &roots).await;
    let mut findings = walk.findings;

    // A person will want to look at change sets that found something.
    let keep = findings.verdict() != Verdict::Clean;
    if !keep {
        for change in &mut findings.changes {
            change.link = None;
        }
    }
    if let Err(error) = source.clean_up(roots, keep).await {
        let warning = format!("cannot clean up the change sets of `{address}`: {error}");
        findings.diagnostics.push(Diagnostic::warning(warning));
    }
    findings
}

/// A change set to read, and where it sits.
struct Visit {
    change_set: String,
    /// These nested stacks lead to it. A root has none.
    stack: Vec<String>,
    /// This is the index of the root that it is under.
    root: usize,
}

struct Reader<'a, Source> {
    io: &'a Io,
    source: &'a Source,
    deadline_ms: u64,
    pages_left: Cell<usize>,
}

/// All pages of a change set as one.
struct Read {
    page: ChangeSetPage,
    /// If the later pages are missing, this says why.
    cut_short: Option<String>,
}

impl<Source: ChangeSetSource> Reader<'_, Source> {
    async fn read(&self, visit: Visit) -> (Visit, Result<Read, String>) {
        let read = match self.first_page(&visit.change_set).await {
            Ok(mut page) => Ok(Read {
                cut_short: self.later_pages(&visit.change_set, &mut page).await.err(),
                page,
            }),
            Err(error) => Err(error),
        };
        (visit, read)
    }

    /// Neither a failed look nor the deadline is a verdict by itself: each is followed by one more
    /// look.
    async fn first_page(&self, change_set: &str) -> Result<ChangeSetPage, String> {
        self.spend_page()?;
        let (mut pause_ms, mut has_failed) = (FIRST_POLL_MS, false);
        loop {
            let is_last = self.io.now_ms() >= self.deadline_ms || self.io.is_interrupted();
            match self.source.describe(change_set, None).await {
                Ok(page) if page.status != ChangeSetStatus::Building || is_last => return Ok(page),
                Err(error) if has_failed || is_last => return Err(error),
                other => has_failed = other.is_err(),
            }
            self.io
                .pause(pause_ms.min(self.deadline_ms.saturating_sub(self.io.now_ms())))
                .await;
            pause_ms = (pause_ms * 2).min(SLOWEST_POLL_MS);
        }
    }

    async fn later_pages(&self, change_set: &str, whole: &mut ChangeSetPage) -> Result<(), String> {
        let mut seen = HashSet::new();
        while let Some(next) = whole.next.take() {
            if !seen.insert(next.clone()) {
                return Err("its pages go round in a circle".to_owned());
            }
            self.spend_page()?;
            let page = self.source.describe(change_set, Some(next)).await?;
            if page.status != whole.status {
                return Err("its status changed between pages".to_owned());
            }
            whole.entries.extend(page.entries);
            whole.next = page.next;
        }
        Ok(())
    }

    fn spend_page(&self) -> Result<(), String> {
        let left = self.pages_left.get().checked_sub(1);
        self.pages_left
            .set(left.ok_or_else(|| format!("the tree is past the limit of {MOST_PAGES} pages"))?);
        Ok(())
    }
}

struct Walk<'a> {
    address: &'a Address,
    expected: &'a Expected<'a>,
    findings: Findings,
    /// These change sets have been met so far, each with the index of its root.
    seen: HashSet<(usize, String)>,
    /// A root that blames a child has its reason here, until a child is seen to have failed.
    unexplained: Vec<Option<String>>,
}

impl Walk<'_> {
    async fn run(&mut self, reader: &Reader<'_, impl ChangeSetSource>, roots: &[String]) {
        self.unexplained.resize(roots.len(), None);
        self.seen.extend(roots.iter().cloned().enumerate());
        let visit = |(root, id): (usize, &String)| Visit {
            change_set: id.clone(),
            stack: Vec::new(),
            root,
        };
        let mut reading: FuturesUnordered<_> = roots
            .iter()
            .enumerate()
            .map(|root| reader.read(visit(root)))
            .collect();
        while let Some((visit, read)) = reading.next().await {
            reading.extend(
                self.judge(&visit, read)
                    .into_iter()
                    .map(|child| reader.read(child)),
            );
        }
        for reason in std::mem::take(&mut self.unexplained).into_iter().flatten() {
            self.incomplete(
                &[],
                format!("its change set failed, though no nested one did: {reason}"),
            );
        }
    }

    fn incomplete(&mut self, stack: &[String], reason: String) {
        self.findings
            .could_not_check(TreePath::inside(self.address, stack), reason);
    }

    /// Takes in one change set, and gives those nested in it.
    fn judge(&mut self, visit: &Visit, read: Result<Read, String>) -> Vec<Visit> {
        if !read
            .as_ref()
            .is_ok_and(|read| read.page.status == ChangeSetStatus::Ready)
        {
            self.unexplained[visit.root] = None;
        }
        let Read { page, cut_short } = match read {
            Ok(read) => read,
            Err(error) => {
                self.incomplete(
                    &visit.stack,
                    format!("its change set could not be read: {error}"),
                );
                return Vec::new();
            }
        };
        if let Some(error) = cut_short {
            self.incomplete(
                &visit.stack,
                format!("its change set could not be read to the end: {error}"),
            );
        }
        if !self.is_readable(visit, &page) {
            return Vec::new();
        }
        page.entries
            .iter()
            .filter_map(|entry| self.take(visit, entry, page.link.as_deref()))
            .collect()
    }

    /// Returns whether the entries are to be read. If not, it notes why, unless there are truly no
    /// changes.
    fn is_readable(&mut self, visit: &Visit, page: &ChangeSetPage) -> bool {
        let reason = if page.reason.is_empty() {
            "no reason was given"
        } else {
            &page.reason
        };
        let has_children = || {
            page.entries
                .iter()
                .any(|entry| entry.is_stack && entry.child.is_some())
        };
        let fault = match page.status {
            ChangeSetStatus::Ready => return true,
            ChangeSetStatus::NoChanges => return false,
            ChangeSetStatus::FailedPartly if !page.entries.is_empty() => {
                let reason =
                    format!("its change set failed, and may not list every change: {reason}");
                self.findings.partial.push(StackNote {
                    stack: TreePath::inside(self.address, &visit.stack),
                    reason,
                });
                return true;
            }
            ChangeSetStatus::FailedInChild if visit.stack.is_empty() && has_children() => {
                self.unexplained[visit.root] = Some(reason.to_owned());
                return true;
            }
            ChangeSetStatus::Building => "was not ready by the deadline",
            ChangeSetStatus::FailedPartly => "failed before it listed any change",
            ChangeSetStatus::FailedInChild | ChangeSetStatus::Failed => "failed",
        };
        self.incomplete(&visit.stack, format!("its change set {fault}: {reason}"));
        false
    }

    fn take(
        &mut self,
        parent: &Visit,
        entry: &ChangeSetEntry,
        link: Option<&str>,
    ) -> Option<Visit> {
        // A modified stack is listed whether or not anything in it changed, so only its own change
        // set tells.
        let is_judged_inside = entry.is_stack && entry.action == EntryAction::Modify;
        if !is_judged_inside {
            self.findings.changes.push(self.expected.judge(
                self.address,
                &parent.stack,
                entry,
                link,
            ));
        }
        if !entry.is_stack {
            return None;
        }
        let stack = [&parent.stack[..], std::slice::from_ref(&entry.name)].concat();
        let fault = match &entry.child {
            None if !is_judged_inside => return None,
            None => "it is modified, but has no change set of its own".to_owned(),
            Some(_) if stack.len() > MOST_LEVELS => {
                format!("it is past the limit of {MOST_LEVELS} levels")
            }
            Some(child) if !self.seen.insert((parent.root, child.clone())) => {
                "its change set is that of another stack".to_owned()
            }
            Some(child) => {
                return Some(Visit {
                    change_set: child.clone(),
                    stack,
                    root: parent.root,
                });
            }
        };
        self.incomplete(&stack, fault);
        None
    }
}
