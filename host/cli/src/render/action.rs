//! One action of a plan: its heading, and what it changes.

use anstyle::Style;
use caisson_engine::{Action, ActionKind};

use super::change::{self, INDENT, MOST_LINES, Notation};
use super::kubernetes;
use crate::ui::{Printer, style};

/// How much is said about each action.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Nothing is summed up.
    Everything,
    /// Each action shows its changes, but for what a chart or a manifest file brings or takes away.
    Fields,
    Heading,
}

impl Detail {
    pub(crate) fn new(is_verbose: bool) -> Self {
        if is_verbose {
            Self::Everything
        } else {
            Self::Fields
        }
    }

    /// Returns whether the action has a manifest that only `--verbose` shows.
    pub(super) fn hides_manifest_of(self, action: &Action) -> bool {
        self == Self::Fields && action.is_generated && kubernetes::is_about_whole_object(action)
    }

    /// Returns whether the action is a single line, which needs no blank one to set it off.
    pub(super) fn is_one_line(self, action: &Action) -> bool {
        self.hides_manifest_of(action)
            || (self == Self::Fields && kubernetes::release_summary(action).is_some())
    }
}

pub(super) fn render(out: &mut Printer, action: &Action, is_blocked: bool, detail: Detail) {
    render_heading(out, action, is_blocked);
    if detail.is_one_line(action) {
        for line in action.reason.lines() {
            out.paint(style::NOTE, format_args!("  # {line}"));
        }
        out.end();
        return;
    }
    out.end();
    for line in action.reason.lines() {
        out.plain(INDENT)
            .paint(style::NOTE, format_args!("# {line}"))
            .end();
    }
    if detail != Detail::Heading {
        render_changes(out, action, detail);
    }
}

fn render_changes(out: &mut Printer, action: &Action, detail: Detail) {
    let is_verbose = detail == Detail::Everything;
    if let Some(manifest) = kubernetes::whole_manifest(action) {
        let most_lines = if is_verbose { usize::MAX } else { MOST_LINES };
        return kubernetes::render_manifest(out, action, &manifest, most_lines);
    }
    let is_hooks = kubernetes::render_hooks(out, action);
    if is_hooks && !is_verbose {
        return;
    }
    let is_summed_up = is_hooks || kubernetes::release_summary(action).is_some();
    let notation = if is_hooks || action.is_generated {
        Notation::Yaml
    } else {
        kubernetes::notation_for(&action.type_name, &action.changes)
    };
    for field in &action.changes {
        // The driver lists some fields that stay the same, only for the sake of the summary.
        if !is_summed_up || field.old != field.new {
            change::render(out, field, notation);
        }
    }
}

fn mark(action: &Action) -> (&'static str, Style) {
    match action.action {
        ActionKind::Create => ("+", style::GOOD),
        ActionKind::Update => ("~", style::CAUTION),
        ActionKind::Replace => (if action.create_first { "+/-" } else { "-/+" }, style::BAD),
        ActionKind::Delete => ("-", style::BAD),
        ActionKind::Move => (">", style::NOTE),
        ActionKind::Import => ("<", style::NOTE),
        ActionKind::Forget => ("x", style::CAUTION),
        ActionKind::Record => ("=", style::NOTE),
    }
}

/// Prints the first line of an action, and does not end it.
fn render_heading(out: &mut Printer, action: &Action, is_blocked: bool) {
    let (sign, style) = mark(action);
    out.paint(style, format_args!("{sign:>3} {} ", action.action))
        .paint(style::STRONG, &action.resource);
    out.paint(style::FAINT, format_args!(" ({})", action.type_name));
    if let Some(summary) = kubernetes::release_summary(action) {
        out.plain(format_args!(": {summary}"));
    }
    if let Some(earlier) = &action.moved_from {
        out.plain(format_args!(", moved from {earlier}"));
    }
    if action.deposed {
        out.plain(", the old object of an earlier replace");
    }
    if action.conditional {
        out.plain(", if it proves needed");
    }
    if is_blocked {
        out.plain("  ")
            .paint(style::BAD.bold(), "BLOCKED: protected");
    }
}
