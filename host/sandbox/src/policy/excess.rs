//! Compares what a stack gives a driver with what one entry of the policy allows.

use std::path::{Path, PathBuf};

use caisson_model::setup::{DriverLimits, DriverSetup, Grants, HttpRule};

use super::file::DriverEntry;
use super::variables::{has_expression, is_same_credential};
use crate::grants::rule_includes;
use crate::host_environment::Variables;
use crate::paths::{normalise, real_path};
use crate::text::quoted;

/// Describes each thing in the setup that the entry does not allow.
pub(super) fn describe(
    entry: &DriverEntry,
    setup: &DriverSetup,
    root: &Path,
    variables: &Variables,
) -> Vec<String> {
    let mut excess = Vec::new();
    for line in excess_grants(entry, &setup.grants, root).lines() {
        excess.push(quoted(&line));
    }
    for (number, credential) in (1..).zip(&setup.credentials) {
        let asked = credential.to_revealed_json();
        let is_listed = entry
            .credentials
            .iter()
            .any(|allowed| is_same_credential(allowed, &asked, variables));
        if !is_listed {
            let mut text =
                format!("its credential {number}, which is not one that the policy spells out");
            if entry.credentials.iter().any(has_expression) {
                text += " (a policy fills in `${NAME}` and evaluates nothing else, so write a \
                         Basic login as `basic: { username, password }` in both files)";
            }
            excess.push(text);
        }
    }
    let highest = highest_limits(entry);
    if setup.limits.memory_bytes > highest.memory_bytes {
        excess.push("more memory than `memoryMiB`".into());
    }
    if setup.limits.call_ms > highest.call_ms {
        excess.push("more time than `timeoutSeconds`".into());
    }
    excess
}

/// Returns whether a path, whose links have been followed, is at or below one that the policy
/// lists.
pub(super) fn is_under_any(real: &Path, listed: &[String], root: &Path) -> bool {
    listed
        .iter()
        .any(|path| real.starts_with(resolve_listed_path(path, root)))
}

/// Returns where a path in the policy leads. The stack's author controls the links inside the
/// project, and could point a listed folder anywhere, so those are not followed.
fn resolve_listed_path(path: &str, root: &Path) -> PathBuf {
    let place = normalise(&root.join(path));
    if place.starts_with(root) || Path::new(path).is_relative() {
        place
    } else {
        real_path(&place)
    }
}

/// Returns those of the grants that go beyond the entry's.
fn excess_grants(entry: &DriverEntry, asked: &Grants, root: &Path) -> Grants {
    let is_within = |folder: &str, listed: &[String]| {
        is_under_any(&real_path(&normalise(&root.join(folder))), listed, root)
    };
    let is_covered = |rule: &HttpRule, listed: &[HttpRule]| {
        listed.iter().any(|wider| rule_includes(wider, rule))
    };
    let (allowed, destinations) = (&entry.allow, entry.destinations());
    let mut excess = asked.clone();
    // Whoever may write a folder may also read it.
    excess
        .read
        .retain(|folder| !is_within(folder, &allowed.read) && !is_within(folder, &allowed.write));
    excess
        .write
        .retain(|folder| !is_within(folder, &allowed.write));
    excess.http.retain(|grant| !destinations.include(grant));
    excess
        .http_read
        .retain(|rule| !is_covered(rule, &allowed.http_read));
    // A request that is allowed in every plan is also allowed in a drift or lock check.
    excess.http_probe.retain(|rule| {
        !is_covered(rule, &allowed.http_probe) && !is_covered(rule, &allowed.http_read)
    });
    excess.tcp.retain(|address| !allowed.tcp.contains(address));
    excess
}

fn highest_limits(entry: &DriverEntry) -> DriverLimits {
    let mut limits = DriverLimits::default();
    if let Some(mib) = entry.memory_mib {
        limits.memory_bytes = mib.saturating_mul(1 << 20);
    }
    if let Some(seconds) = entry.timeout_seconds {
        limits.call_ms = seconds.saturating_mul(1000);
    }
    limits
}
