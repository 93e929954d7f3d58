//! Lists what a plan has to change, and says how sure it is of each.

use std::collections::BTreeSet;

use caisson_sdk::{Change, Path, Segment};
use serde_json::Value;

use super::edits::edits;
use super::gap::{Digest, Gap, Likeness};
use super::memory::Memory;
use super::spot::Spot;
use super::values;
use super::view::View;
use crate::cloud_control::schema::TypeSchema;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Difference {
    /// The path has only keys. A list or a document differs as a whole.
    pub(crate) path: Path,
    pub(crate) old: Option<Value>,
    /// This is `None` if the value is unknown, or is to be removed.
    pub(crate) new: Option<Value>,
    /// No update can make this change.
    pub(crate) needs_new_object: bool,
    /// The user has asked for another value. Otherwise only AWS's answer differs, and it may be a
    /// respelling, for which no object must be destroyed.
    pub(crate) is_certain: bool,
}

impl Difference {
    pub(crate) fn to_change(&self) -> Change {
        Change {
            path: self.path.clone(),
            old: self.old.clone(),
            new: self.new.clone(),
            force_new: self.needs_new_object && self.is_certain,
        }
    }
}

/// One reason for a difference. A list may have several.
struct Finding {
    path: Path,
    is_fixed: bool,
    is_certain: bool,
}

/// `config` has `null` at each of the `unknown` paths.
pub(crate) fn differences(
    schema: &TypeSchema,
    config: &Value,
    unknown: &[Path],
    applied: &Value,
    memory: &Memory,
    live: &Value,
) -> Vec<Difference> {
    let view = View::of(schema, config, memory, live);
    let applied_view = View::of(schema, applied, memory, live);
    let earlier_gaps: BTreeSet<_> = applied_view.gaps.iter().map(|gap| &gap.digest).collect();

    let mut findings = Vec::new();
    for gap in view.open_gaps() {
        findings.push(Finding {
            path: gap.path.clone(),
            is_fixed: gap.is_fixed,
            is_certain: is_certain(gap, &earlier_gaps, applied, memory),
        });
    }
    for edit in edits(schema, config, applied, memory, live) {
        findings.push(Finding {
            path: edit.path,
            is_fixed: edit.is_fixed,
            is_certain: edit.is_certain,
        });
    }
    for path in unknown {
        findings.push(unknown_finding(schema, path, applied, memory));
    }

    for finding in &mut findings {
        finding.path = outermost_absent(schema, &finding.path, config, live);
    }

    let mut differences = Vec::new();
    for (path, findings) in group_by_outermost_path(findings) {
        // A read that is seen through the new config lacks what was removed, and repeats the new
        // write-only values. One that is seen through the old config lacks what was added.
        let mut old = present(&path, &applied_view.config);
        if old.is_none() {
            old = undeclared_value(schema, &path, live);
        }
        let needs_new_object = findings.iter().any(|it| it.is_fixed);
        differences.push(Difference {
            old,
            new: present(&path, config),
            path,
            needs_new_object,
            is_certain: findings
                .iter()
                .any(|it| it.is_certain && it.is_fixed == needs_new_object),
        });
    }
    differences
}

fn is_certain(
    gap: &Gap,
    earlier_gaps: &BTreeSet<&Digest>,
    applied: &Value,
    memory: &Memory,
) -> bool {
    // The engine never replaces what it is importing. It refuses the import, and says why.
    if memory.is_being_imported() {
        return true;
    }
    if earlier_gaps.contains(&gap.digest) {
        return false;
    }
    if memory.was_found_by_import(gap) {
        return !gap.likeness.is_alike();
    }
    if present(&gap.path, applied).is_none() {
        // The user may only have written down what the object has had all along.
        return match gap.likeness {
            Likeness::Absent | Likeness::AbsentList => !memory.is_imported(),
            likeness => !likeness.is_alike(),
        };
    }
    !(gap.likeness.is_close() && memory.knows_spot_of(gap))
}

/// Returns the live value of a field that was not declared before. The host has not seen it in any
/// config, and so cannot know which of its entries to mask.
fn undeclared_value(schema: &TypeSchema, path: &Path, live: &Value) -> Option<Value> {
    let spot = spot_at(schema, path);
    if spot.place.is_write_only() {
        return None;
    }
    let mut masked = live.clone();
    for secret in schema.secret_entries(live) {
        if let Some(value) = secret.find_mut(&mut masked) {
            *value = "(secret)".into();
        }
    }
    Some(values::writable(&spot, &present(path, &masked)?))
}

/// Returns a change for each lost value that a plan with these changes would not show.
pub(crate) fn unseen_losses(
    schema: &TypeSchema,
    losses: &[Path],
    changes: &[Change],
    live: &Value,
) -> Vec<Change> {
    let mut unseen = Vec::new();
    for path in losses {
        let (Some(found), Some(masked)) = (path.find(live), undeclared_value(schema, path, live))
        else {
            continue;
        };
        // A read reports an element that was added by hand, and so the list's change has it.
        let element = values::writable(&spot_at(schema, path), found);
        let is_shown = changes.iter().any(|change| {
            let is_element = matches!(path.0.last(), Some(Segment::Index(_)));
            let has_it = |old| values::contains(old, &element) || values::contains(old, &masked);
            is_element && path.starts_with(&change.path) && change.old.as_ref().is_some_and(has_it)
        });
        if !is_shown {
            unseen.push(Change::new(path.clone(), &masked, &Value::Null));
        }
    }
    unseen
}

/// An unknown value may turn out to be anything.
fn unknown_finding(schema: &TypeSchema, path: &Path, applied: &Value, memory: &Memory) -> Finding {
    let spot = spot_at(schema, path);
    let is_taken_on_trust =
        memory.is_imported() && spot.place.is_write_only() && present(path, applied).is_none();
    Finding {
        is_fixed: spot.may_hold_fixed() && !is_taken_on_trust,
        path: spot.path,
        is_certain: true,
    }
}

/// An object that AWS lacks has to be sent whole, with the fields that would agree with absence.
/// One that holds a write-only value may only seem to be missing.
fn outermost_absent(schema: &TypeSchema, path: &Path, config: &Value, live: &Value) -> Path {
    for length in 1..path.0.len() {
        let parent = Path(path.0[..length].to_vec());
        if parent.find(live).is_none_or(Value::is_null)
            && let Some(wanted) = parent.find(config).filter(|it| !it.is_null())
            && !spot_at(schema, &parent).holds_write_only(wanted)
        {
            return parent;
        }
    }
    path.clone()
}

fn group_by_outermost_path(mut findings: Vec<Finding>) -> Vec<(Path, Vec<Finding>)> {
    findings.sort_by_key(|finding| finding.path.0.len());
    let mut groups: Vec<(Path, Vec<Finding>)> = Vec::new();
    for finding in findings {
        match groups
            .iter_mut()
            .find(|(path, _)| finding.path.starts_with(path))
        {
            Some((_, group)) => group.push(finding),
            None => groups.push((finding.path.clone(), vec![finding])),
        }
    }
    groups.sort_by_cached_key(|(path, _)| path.to_string());
    groups
}

pub(super) fn spot_at<'a>(schema: &'a TypeSchema, path: &Path) -> Spot<'a> {
    let mut spot = Spot::root(schema);
    for segment in &path.0 {
        spot = match segment {
            Segment::Key(key) => spot.field(key),
            Segment::Index(_) | Segment::Keyed(_) => spot.element(&Value::Null),
        };
    }
    spot
}

pub(super) fn present(path: &Path, value: &Value) -> Option<Value> {
    path.find(value).filter(|found| !found.is_null()).cloned()
}
