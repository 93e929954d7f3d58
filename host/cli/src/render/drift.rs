//! A drift report as a tree of stacks.

use anstyle::Style;
use caisson_engine::{Alteration, Drift, DriftKind, DriftReport, StackNote, Verdict};

use super::{change, kubernetes};
use crate::ui::{Printer, count, style};

const MOST_UNVERIFIABLE: usize = 20;

enum Line<'a> {
    Gap(&'static str, &'a StackNote),
    Change(&'a str, &'a Drift),
}

pub(crate) fn render(out: &mut Printer, report: &DriftReport) {
    let mut lines = Vec::new();
    for note in &report.incomplete_stacks {
        lines.push((note.stack.names(), Line::Gap("not fully checked", note)));
    }
    for note in &report.partial_stacks {
        lines.push((note.stack.names(), Line::Gap("partial", note)));
    }
    for drift in &report.changes {
        if let Some((name, stack)) = drift.resource.names().split_last() {
            lines.push((stack, Line::Change(name, drift)));
        }
    }
    // The sort is stable, so in each stack the gaps stay above the changes.
    lines.sort_by_key(|(stack, _)| *stack);

    let mut open: &[String] = &[];
    for (stack, line) in &lines {
        let shared = open.iter().zip(*stack).take_while(|(a, b)| a == b).count();
        for (depth, name) in stack.iter().enumerate().skip(shared) {
            start(out, depth)
                .paint(style::STRONG, one_line(name))
                .line("/");
        }
        open = stack;
        match line {
            Line::Gap(label, note) => {
                start(out, stack.len())
                    .paint(style::BAD, format_args!("? {label}"))
                    .end();
                render_detail(out, stack.len(), style::PLAIN, &note.reason);
            }
            Line::Change(name, drift) => render_change(out, stack.len(), name, drift),
        }
    }
    if !lines.is_empty() {
        out.end();
    }
    render_unchecked(out, report);
    render_verdict(out, report);
}

/// Many types of one driver may share a sentence, which is then given once for them all.
fn render_unchecked(out: &mut Printer, report: &DriftReport) {
    if report.unchecked.is_empty() {
        return;
    }
    let mut types_by_reason: Vec<(&str, Vec<&str>)> = Vec::new();
    for each in &report.unchecked {
        match types_by_reason
            .iter_mut()
            .find(|(reason, _)| *reason == each.reason)
        {
            Some((_, types)) => types.push(&each.type_name),
            None => types_by_reason.push((&each.reason, vec![&each.type_name])),
        }
    }
    out.line("Not looked at:");
    for (reason, types) in types_by_reason {
        for line in reason.lines() {
            start(out, 0).line(line);
        }
        let names = one_line(&types.join(", "));
        let scope = match types.len() {
            1 => format!("This goes for {names}."),
            count => format!("This goes for {count} types: {names}."),
        };
        start(out, 1).paint(style::FAINT, scope).end();
    }
    out.end();
}

fn start(out: &mut Printer, depth: usize) -> &mut Printer {
    out.plain("  ".repeat(depth + 1))
}

/// A driver's name for something must not start a line that passes for ours.
fn one_line(name: &str) -> String {
    name.replace('\n', "\\n")
}

fn render_detail(out: &mut Printer, depth: usize, colour: Style, text: &str) {
    for line in text.lines() {
        start(out, depth + 2).paint(colour, line).end();
    }
}

fn render_change(out: &mut Printer, depth: usize, name: &str, drift: &Drift) {
    let (sign, colour, verb): (_, Style, _) = match drift.change {
        _ if drift.expected => ("=", style::FAINT, "changed"),
        Alteration::Added => ("+", style::GOOD, "added"),
        Alteration::Modified => ("~", style::CAUTION, "changed"),
        Alteration::Removed => ("-", style::BAD, "removed"),
    };
    let label = match drift.kind {
        _ if drift.expected => "expected: changed by the lock".to_owned(),
        DriftKind::Live => format!("live: {verb}"),
        DriftKind::Definition => format!("definition: {verb}"),
    };
    start(out, depth)
        .paint(colour, sign)
        .plain(" ")
        .paint(style::STRONG, one_line(name))
        .plain("  ");
    out.paint(style::FAINT, one_line(&drift.type_name))
        .plain("  ")
        .paint(colour, label)
        .end();
    let notation = kubernetes::notation_for(&drift.type_name, &drift.fields);
    // Fields are laid out as in a plan, and then moved in to the depth of their stack.
    let fields = Printer::collect(|out| {
        for field in &drift.fields {
            change::render(out, field, notation);
        }
    });
    for line in fields.lines() {
        let colour = match line.trim_start().chars().next() {
            Some('+') => style::GOOD,
            Some('-') => style::BAD,
            _ => style::PLAIN,
        };
        out.plain("  ".repeat(depth)).paint(colour, line).end();
    }
    if !drift.expected {
        render_detail(out, depth, style::PLAIN, &drift.reason);
        render_detail(
            out,
            depth,
            style::NOTE,
            drift.link.as_deref().unwrap_or_default(),
        );
    }
}

fn render_verdict(out: &mut Printer, report: &DriftReport) {
    if !report.unverifiable.is_empty() {
        out.line("Unverifiable, as these fields cannot be read back:");
        for each in report.unverifiable.iter().take(MOST_UNVERIFIABLE) {
            out.line(format_args!("  {}  {}", each.resource, each.path));
        }
        let more = report.unverifiable.len().saturating_sub(MOST_UNVERIFIABLE);
        if more > 0 {
            out.paint(style::FAINT, format_args!("  … {more} more; see --json"))
                .end();
        }
        out.end();
    }
    let changes = |kind| {
        report
            .changes
            .iter()
            .filter(|each| !each.expected && each.kind == kind)
            .count()
    };
    let tallies = [
        (
            report.incomplete_stacks.len(),
            "stack",
            " not fully checked",
        ),
        (report.partial_stacks.len(), "stack", " read only in part"),
        (changes(DriftKind::Live), "live change", ""),
        (changes(DriftKind::Definition), "definition change", ""),
        (
            report.changes.iter().filter(|each| each.expected).count(),
            "expected change",
            "",
        ),
    ];
    match report.verdict {
        Verdict::Clean => out.paint(style::GOOD, "No drift"),
        Verdict::Drifted => out.paint(style::CAUTION, "Drifted"),
        Verdict::Incomplete => out.paint(style::BAD, "Incomplete"),
    };
    out.plain(": ");
    for (number, noun, rest) in tallies.into_iter().filter(|(number, ..)| *number > 0) {
        out.plain(count(number, noun)).plain(rest).plain(", ");
    }
    out.plain(count(report.checked, "object")).line(" read.");
}
