//! What a drift check found. It serialises to the `drift --json` document, with secrets masked.

use std::collections::BTreeSet;
use std::fmt;

use caisson_model::{Address, Diagnostic};
use serde::Serialize;

use crate::reports::plan::ShownChange;

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DriftReport {
    pub verdict: Verdict,
    /// The changes are sorted by resource.
    pub changes: Vec<Drift>,
    /// Some part of each of these stacks could not be checked. A stack appears once.
    pub incomplete_stacks: Vec<StackNote>,
    /// The changes of these stacks were read from a failure, which may not list them all.
    pub partial_stacks: Vec<StackNote>,
    /// No check can see these write-only fields. They do not count against the verdict.
    pub unverifiable: Vec<Unverifiable>,
    /// The drivers say what their reads leave out. That does not count against the verdict either.
    pub unchecked: Vec<Unchecked>,
    /// This counts the recorded objects that were read.
    pub checked: usize,
    /// These are the warnings, and the mistakes in the files that left stacks incomplete.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Clean,
    Drifted,
    Incomplete,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Drift {
    pub resource: TreePath,
    pub kind: DriftKind,
    /// The lock made this change.
    pub expected: bool,
    pub change: Alteration,
    /// This is a type such as `fs.file`, or a driver's own word for something inside a resource.
    #[serde(rename = "type")]
    pub type_name: String,
    /// `old` is what was recorded; `new` is what the object or the files now hold.
    pub fields: Vec<ShownChange>,
    /// This adds what the fields do not say, and is empty if they say all.
    pub reason: String,
    pub link: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DriftKind {
    /// The object differs from the record.
    Live,
    /// The files differ from the record.
    Definition,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Alteration {
    Added,
    Modified,
    Removed,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct StackNote {
    pub stack: TreePath,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Unverifiable {
    pub resource: Address,
    pub path: String,
}

/// What a read of one type does not look at.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Unchecked {
    #[serde(rename = "type")]
    pub type_name: String,
    pub reason: String,
}

/// An address that may go on into a resource which is itself a tree of stacks, where the names are
/// a driver's.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TreePath(Vec<String>);

impl TreePath {
    /// Returns the names with the outermost first. The root stack has none.
    pub fn names(&self) -> &[String] {
        &self.0
    }

    pub(crate) fn inside(address: &Address, names: &[String]) -> Self {
        let mut path = Self::from(address);
        path.0.extend_from_slice(names);
        path
    }
}

impl From<&Address> for TreePath {
    fn from(address: &Address) -> Self {
        let (mut names, mut rest) = (Vec::new(), address.clone());
        while !rest.is_root() {
            let stack = rest.stack();
            names.push(
                rest.as_str()[if stack.is_root() {
                    0
                } else {
                    stack.as_str().len() + 1
                }..]
                    .to_owned(),
            );
            rest = stack;
        }
        names.reverse();
        Self(names)
    }
}

impl fmt::Display for TreePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            f.pad(".")
        } else {
            f.pad(&self.0.join("/"))
        }
    }
}

impl Serialize for TreePath {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

impl DriftReport {
    /// Returns a line for each change that is not the lock's own, and for each stack that could not
    /// be checked.
    pub(crate) fn causes(&self) -> Vec<String> {
        let changes = self
            .changes
            .iter()
            .filter(|change| !change.expected)
            .map(ToString::to_string);
        changes
            .chain(self.incomplete_stacks.iter().map(ToString::to_string))
            .collect()
    }
}

impl fmt::Display for StackNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "stack `{}` could not be fully checked: {}",
            self.stack, self.reason
        )
    }
}

impl Drift {
    pub(super) fn new(
        resource: TreePath,
        kind: DriftKind,
        change: Alteration,
        type_name: String,
    ) -> Self {
        Self {
            resource,
            kind,
            expected: false,
            change,
            type_name,
            fields: Vec::new(),
            reason: String::new(),
            link: None,
        }
    }
}

impl fmt::Display for Drift {
    /// Writes one line, such as ``"`db/role` was changed outside Caisson (login)"``.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match (self.kind, self.change) {
            (DriftKind::Live, Alteration::Added) => "was added outside Caisson",
            (DriftKind::Live, Alteration::Modified) => "was changed outside Caisson",
            (DriftKind::Live, Alteration::Removed) => "no longer exists",
            (DriftKind::Definition, Alteration::Added) => "was added to the definition",
            (DriftKind::Definition, Alteration::Modified) => "has a changed definition",
            (DriftKind::Definition, Alteration::Removed) => "was removed from the definition",
        };
        write!(f, "`{}` {what}", self.resource)?;
        let fields: Vec<_> = self
            .fields
            .iter()
            .map(|field| field.path.to_string())
            .collect();
        if fields.is_empty() {
            Ok(())
        } else {
            write!(f, " ({})", fields.join(", "))
        }
    }
}

/// Collects findings in any order, to be sorted into a report.
#[derive(Default)]
pub(super) struct Findings {
    pub changes: Vec<Drift>,
    pub incomplete: Vec<StackNote>,
    pub partial: Vec<StackNote>,
    pub unverifiable: Vec<Unverifiable>,
    pub unchecked: BTreeSet<Unchecked>,
    pub checked: usize,
    pub diagnostics: Vec<Diagnostic>,
}

impl Findings {
    pub(super) fn could_not_check(&mut self, stack: impl Into<TreePath>, reason: String) {
        self.incomplete.push(StackNote {
            stack: stack.into(),
            reason,
        });
    }

    pub(super) fn absorb(&mut self, other: Findings) {
        self.changes.extend(other.changes);
        self.incomplete.extend(other.incomplete);
        self.partial.extend(other.partial);
        self.unverifiable.extend(other.unverifiable);
        self.unchecked.extend(other.unchecked);
        self.checked += other.checked;
        self.diagnostics.extend(other.diagnostics);
    }

    pub(super) fn verdict(&self) -> Verdict {
        if !self.incomplete.is_empty() || !self.partial.is_empty() {
            Verdict::Incomplete
        } else if self.changes.iter().any(|change| !change.expected) {
            Verdict::Drifted
        } else {
            Verdict::Clean
        }
    }

    pub(super) fn into_report(mut self) -> DriftReport {
        self.changes.sort_by(|a, b| {
            (&a.resource, a.kind, a.expected).cmp(&(&b.resource, b.kind, b.expected))
        });
        self.unverifiable.sort();
        DriftReport {
            verdict: self.verdict(),
            changes: self.changes,
            incomplete_stacks: by_stack(self.incomplete),
            partial_stacks: by_stack(self.partial),
            unverifiable: self.unverifiable,
            unchecked: self.unchecked.into_iter().collect(),
            checked: self.checked,
            diagnostics: self.diagnostics,
        }
    }
}

/// Merges the notes into one for each stack, which has a line for each of its first few reasons.
fn by_stack(mut notes: Vec<StackNote>) -> Vec<StackNote> {
    const MOST_REASONS: usize = 10;
    notes.sort();
    notes.dedup();
    let join = |notes: &[StackNote]| {
        let mut reasons: Vec<_> = notes
            .iter()
            .take(MOST_REASONS)
            .map(|note| note.reason.clone())
            .collect();
        reasons.extend(
            (notes.len() > MOST_REASONS)
                .then(|| format!("and {} more", notes.len() - MOST_REASONS)),
        );
        StackNote {
            stack: notes[0].stack.clone(),
            reason: reasons.join("\n"),
        }
    };
    notes
        .chunk_by(|a, b| a.stack == b.stack)
        .map(join)
        .collect()
}
