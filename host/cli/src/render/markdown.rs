//! A plan as a comment on a pull request.
//!
//! Whatever a stack, a driver or a server wrote stands inside a code fence that it cannot close.

use caisson_engine::Plan;

use super::action::Detail;
use super::plan::{render_details, summary};
use crate::failure::Failure;
use crate::text::visible;
use crate::ui::Printer;

/// Longer details start folded.
const MOST_OPEN_LINES: usize = 60;
/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES_WITH_FIELDS: usize = 56_000;

pub(crate) fn of_plan(title: &str, plan: &Plan, detail: Detail) -> String {
    let mut page = format!("### Caisson: {}\n\n**{}**\n", escaped(title), summary(plan));
    let mut details = Printer::collect(|out| render_details(out, plan, detail));
    if details.len() > MOST_BYTES_WITH_FIELDS {
        details = Printer::collect(|out| render_details(out, plan, Detail::Heading));
        page += "\nEvery action is listed, but fields are left out for length. `caisson plan` \
             shows them.\n";
    }
    if !details.is_empty() {
        let lines: Vec<_> = details.trim_end().lines().map(with_sign_first).collect();
        let open = if lines.len() <= MOST_OPEN_LINES {
            " open"
        } else {
            ""
        };
        page += &format!(
            "\n<details{open}><summary>Details</summary>\n\n{}\n</details>\n",
            fenced("diff", &lines.join("\n"))
        );
    }
    if !plan
        .warnings
        .iter()
        .all(|warning| warning.severity == caisson_model::Severity::Debug)
    {
        page += &section("Warnings", &plan.warnings);
    }
    page
}

pub(crate) fn of_failure(failure: &Failure) -> String {
    section("The plan failed", &failure.diagnostics)
}

fn section(title: &str, diagnostics: &[caisson_model::Diagnostic]) -> String {
    let shown = diagnostics
        .iter()
        .filter(|each| each.severity != caisson_model::Severity::Debug);
    let text = shown
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("\n");
    format!("\n**{title}:**\n\n{}", fenced("text", &visible(&text)))
}

/// A `diff` block takes a line's colour from its first character.
fn with_sign_first(line: &str) -> String {
    let text = line.trim_start_matches(' ');
    let indent = &line[..line.len() - text.len()];
    match text.split_once(' ') {
        Some((sign @ ("+" | "-"), rest)) => format!("{sign}{indent} {rest}"),
        Some(("~", rest)) => format!("!{indent} {rest}"),
        _ => line.to_owned(),
    }
}

fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}\n")
}

/// Escapes text with character references, which neither Markdown nor HTML reads as syntax.
fn escaped(text: &str) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || " -()".contains(c) {
            c.to_string()
        } else {
            format!("&#{};", u32::from(c))
        }
    };
    visible(text).chars().map(escape).collect()
}
