//! A plan, as the terminal shows it.

use std::collections::HashSet;

use anstyle::Style;
use caisson_engine::{DriverChange, Note, Plan};

use super::KINDS;
use super::action::{self, Detail};
use super::change::{self, Notation};
use crate::ui::{Printer, count, style};

/// This is enough to tell two digests apart at a glance.
const DIGEST_DIGITS: usize = 12;

pub(crate) fn render(out: &mut Printer, plan: &Plan, detail: Detail) {
    render_details(out, plan, detail);
    out.paint(style::STRONG, summary(plan)).end();
}

/// Prints all of the plan but its summary.
pub(super) fn render_details(out: &mut Printer, plan: &Plan, detail: Detail) {
    if !plan.driver_changes.is_empty() {
        out.paint(style::STRONG, "Drivers:").end();
        for change in &plan.driver_changes {
            render_driver(out, change);
        }
        out.end();
    }
    render_notes(
        out,
        "Left open by an interrupted run:",
        style::NOTE,
        &plan.recovery,
    );
    render_actions(out, plan, detail);
    if !plan.outputs.is_empty() {
        out.paint(style::STRONG, "Outputs:").end();
        for output in &plan.outputs {
            change::render(out, output, Notation::Json);
        }
        out.end();
    }
    render_notes(
        out,
        "Deferred until the rest is applied:",
        style::NOTE,
        &plan.deferred,
    );
    render_notes(out, "Held back:", style::CAUTION, &plan.held_back);
    render_notes(out, "Could not be planned:", style::BAD, &plan.failed);
}

fn render_actions(out: &mut Printer, plan: &Plan, detail: Detail) {
    let blocked: HashSet<_> = plan
        .blocked
        .iter()
        .map(|each| (&each.resource, each.action))
        .collect();
    let mut actions = plan.actions.iter().peekable();
    while let Some(action) = actions.next() {
        let is_blocked = blocked.contains(&(&action.resource, action.action));
        action::render(out, action, is_blocked, detail);
        let continues_list = detail.is_one_line(action)
            && actions.peek().is_some_and(|next| detail.is_one_line(next));
        if detail != Detail::Heading && !continues_list {
            out.end();
        }
    }
    let hidden = plan
        .actions
        .iter()
        .filter(|it| detail.hides_manifest_of(it))
        .count();
    if hidden > 0 {
        let hint = format!(
            "{} not shown; add --verbose to see all.",
            count(hidden, "manifest")
        );
        out.paint(style::FAINT, hint).end().end();
    }
}

/// Sums the plan up. The text has only counts and our own words, so it needs no escaping.
pub(super) fn summary(plan: &Plan) -> String {
    let mut parts = Vec::new();
    for kind in KINDS {
        let number = plan
            .actions
            .iter()
            .filter(|action| action.action == kind)
            .count();
        if number > 0 {
            parts.push(format!("{number} to {kind}"));
        }
    }
    let others = [
        (plan.recovery.len(), "to recover"),
        (
            plan.outputs.len(),
            if plan.outputs.len() == 1 {
                "output to change"
            } else {
                "outputs to change"
            },
        ),
        (plan.deferred.len(), "deferred"),
        (plan.held_back.len(), "held back"),
        (plan.failed.len(), "failed"),
        (plan.blocked.len(), "blocked"),
    ];
    for (number, words) in others {
        if number > 0 {
            parts.push(format!("{number} {words}"));
        }
    }
    match plan.unchanged {
        0 if parts.is_empty() => "No changes.".to_owned(),
        unchanged if parts.is_empty() => {
            format!("No changes. {} up to date.", count(unchanged, "resource"))
        }
        0 => format!("Plan: {}.", parts.join(", ")),
        unchanged => format!("Plan: {}; {unchanged} unchanged.", parts.join(", ")),
    }
}

fn render_driver(out: &mut Printer, change: &DriverChange) {
    let short = |digest: &str| digest.chars().take(DIGEST_DIGITS).collect::<String>();
    out.plain("    ").paint(style::STRONG, &change.driver);
    match &change.old_digest {
        None => out.paint(
            style::FAINT,
            format_args!(" (new, sha256 {})", short(&change.new_digest)),
        ),
        Some(old) if *old != change.new_digest => out.paint(
            style::CAUTION,
            format_args!(
                " has other code: sha256 {} → {}",
                short(old),
                short(&change.new_digest)
            ),
        ),
        Some(_) => out.plain(" has other grants"),
    }
    .end();
    for (sign, style, grants) in [
        ("+", style::CAUTION, &change.grants_added),
        ("-", style::GOOD, &change.grants_removed),
    ] {
        for grant in grants {
            out.plain("      ")
                .paint(
                    style,
                    format_args!("{sign} allow.{}", grant.replace('\n', "\\n")),
                )
                .end();
        }
    }
}

pub(super) fn render_notes(out: &mut Printer, title: &str, style: Style, notes: &[Note]) {
    if notes.is_empty() {
        return;
    }
    out.paint(style.bold(), title).end();
    for Note {
        resource, reason, ..
    } in notes
    {
        out.plain("    ")
            .paint(style::STRONG, resource)
            .plain(": ")
            .hanging(8, style::PLAIN, reason)
            .end();
    }
    out.end();
}
