//! Where a template failed, and which calls led there.

use caisson_model::rendering::Problem;

use super::Machine;
use super::frames::Frame;
use crate::failure::Failure;
use crate::problems;
use crate::template::program::Span;
use crate::value::{Secrecy, Text};

/// A longer chain is shown by its two ends.
const SHOWN_AT_EACH_END: usize = 4;

impl Machine {
    pub(super) fn report(&self, mut failure: Failure) -> Problem {
        // Each frame is at the instruction before the one that it would go on with.
        let mut stops = Vec::new();
        let mut next = self.next;
        for frame in self.frames.iter().rev() {
            stops.push((
                frame,
                frame.program.spans[(next as usize).saturating_sub(1)],
            ));
            next = frame.resume;
        }
        let is_secret = |(frame, _): &(&Frame, Span)| frame.program.secrecy != Secrecy::Public;
        if stops.first().is_some_and(is_secret) && !failure.is_limit() {
            failure = Failure::safe("a template failed, and its text is secret");
        }
        let place = stops.iter().find_map(|(frame, span)| {
            let source = &frame.program.source;
            Some(problems::place(
                source.path.as_ref()?,
                &source.text,
                span.range(),
            ))
        });
        let mut problem = problems::from_failure(failure, place);
        if stops.len() > 1 {
            let fix = problem.help.map(|help| help + "\n").unwrap_or_default();
            problem.help = Some(fix + &describe_chain(&stops));
        }
        problem
    }
}

fn describe_chain(stops: &[(&Frame, Span)]) -> String {
    let mut lines = Vec::new();
    for (depth, (frame, span)) in stops.iter().enumerate() {
        let is_near_an_end = depth < SHOWN_AT_EACH_END || stops.len() - depth <= SHOWN_AT_EACH_END;
        if is_near_an_end {
            let lead = if depth == 0 { "in" } else { "called from" };
            lines.push(format!("{lead} {}", describe_stop(frame, *span)));
        } else if depth == SHOWN_AT_EACH_END {
            lines.push(format!(
                "through {} more",
                stops.len() - 2 * SHOWN_AT_EACH_END
            ));
        }
    }
    lines.join("\n")
}

fn describe_stop(frame: &Frame, span: Span) -> String {
    let source = &frame.program.source;
    let Some(path) = &source.path else {
        return describe_tpl_line(&source.text, span);
    };
    let line = problems::line_number(&source.text, span.range().start);
    match &frame.name {
        Some(name) if name.as_str() != &*source.name => {
            format!("`{}` at {path}:{line}", name.masked())
        }
        _ => format!("{path}:{line}"),
    }
}

pub(super) fn describe_tpl_line(text: &Text, span: Span) -> String {
    let offset = span.range().start;
    let line = problems::line_number(text, offset);
    let excerpt = problems::masked_line(text, offset);
    format!("line {line} of the text given to `tpl`: {excerpt}")
}
