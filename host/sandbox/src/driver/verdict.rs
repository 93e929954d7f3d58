//! Turns how a call ended, and what the host refused along the way, into one result.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use caisson_model::driver::{Call, DriverError, ErrorKind, Progress};
use wasmtime::Trap;
use wasmtime::component::ResourceTableError;

use super::lift::Rejection;
use crate::LogLevel;
use crate::grants::Denial;
use crate::host::{Host, Overrun, Weight};

/// What a denial puts in doubt.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stakes {
    /// Nothing, if the driver answers: a diff must manage with no rights at all.
    Diff,
    /// The answer.
    Read,
    /// The object too.
    Change,
}

impl Stakes {
    pub(super) fn of(call: &Call) -> Self {
        match call {
            Call::Diff { .. } => Self::Diff,
            Call::Target
            | Call::Read { .. }
            | Call::DescribeChangeSet { .. }
            | Call::PlanRetention { .. } => Self::Read,
            _ => Self::Change,
        }
    }
}

/// The denials already shown as warnings, so that a thousand resources do not repeat one.
#[derive(Default)]
pub(super) struct Warnings(Mutex<HashSet<String>>);

impl Warnings {
    fn is_new(&self, message: &str) -> bool {
        const MOST: usize = 10;
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        shown.len() < MOST && shown.insert(message.to_owned())
    }
}

/// An object or an operation must reach the state even if the driver ignored a denial on the way to
/// it.
pub(super) fn keep_progress(host: &mut Host, progress: &mut Progress) {
    let name = &host.access.name;
    match progress {
        Progress::Finished { object: None, .. } => {}
        Progress::Finished { flaw, .. } => {
            let unreadable = flaw.take().map(|flaw| unreadable(name, &flaw));
            let denied = host
                .denial
                .take_if(|(weight, _)| *weight == Weight::Failure);
            *flaw = denied
                .map(|(_, denial)| denial.message(name))
                .or(unreadable)
                .map(|flaw| host.secrets.clean(&flaw));
        }
        Progress::Pending { .. } => host
            .denial
            .iter_mut()
            .for_each(|(weight, _)| *weight = Weight::Warning.min(*weight)),
    }
}

pub(super) fn answered<T>(
    host: &mut Host,
    answer: Result<T, Rejection>,
    stakes: Stakes,
    warnings: &Warnings,
) -> Result<T, DriverError> {
    flush_output(host);
    let (name, denial) = (&host.access.name, host.denial.take());
    let refused = |denial: Denial, in_doubt: bool| {
        let kind = if in_doubt && stakes == Stakes::Change {
            ErrorKind::Crashed
        } else {
            ErrorKind::Forbidden
        };
        DriverError::new(kind, denial.message(name))
    };
    let error = match (answer, denial) {
        (Ok(_), Some((Weight::Failure, denial))) if stakes != Stakes::Diff => refused(denial, true),
        (Ok(value), None | Some((Weight::Hint, _))) => return Ok(value),
        (Ok(value), Some((_, denial))) => {
            let complaint = denial.complaint(name);
            if warnings.is_new(&complaint) {
                host.log(LogLevel::Warn, &complaint);
            }
            return Ok(value);
        }
        (Err(Rejection::Unreadable(why)), _) => {
            DriverError::new(ErrorKind::Crashed, unreadable(name, &why))
        }
        (Err(Rejection::Unsupported(interface)), _) => DriverError::new(
            ErrorKind::Other,
            format!("driver `{name}` does not export `{interface}`"),
        ),
        (Err(Rejection::Error(error)), None) => error,
        (Err(Rejection::Error(error)), Some((Weight::Hint, denial))) => DriverError {
            message: format!("{} ({})", error.message, denial.message(name)),
            ..error
        },
        (Err(Rejection::Error(error)), Some((_, denial))) => {
            host.log(LogLevel::Debug, &error.message);
            DriverError {
                path: error.path,
                ..refused(denial, error.kind == ErrorKind::Transient)
            }
        }
    };
    // The engine waits for minutes, which must not look like a hang.
    const THROTTLED: &str =
        "the server is limiting the rate of requests, so this run waits and tries again";
    if error.is_throttled() && warnings.is_new(THROTTLED) {
        host.log(LogLevel::Warn, THROTTLED);
    }
    Err(DriverError {
        message: host.secrets.clean(&error.message),
        ..error
    })
}

pub(super) fn crashed(host: &mut Host, trap: &wasmtime::Error) -> DriverError {
    let printed = flush_output(host);
    let what = match (overrun(trap), trap.downcast_ref::<Trap>()) {
        (Some(overrun), _) => overrun.to_string(),
        (None, Some(Trap::StackOverflow)) => "overflowed its stack".into(),
        (None, Some(Trap::UnreachableCodeReached)) if !printed.is_empty() => {
            format!("crashed: {}", last_words(&host.secrets.mask(&printed)))
        }
        (None, _) => format!("crashed: {}", trap.root_cause()),
    };
    let name = &host.access.name;
    let denial = host
        .denial
        .take()
        .filter(|(weight, _)| *weight > Weight::Hint);
    let denial = denial
        .map(|(_, denial)| format!(" ({})", denial.message(name)))
        .unwrap_or_default();
    DriverError::new(
        ErrorKind::Crashed,
        host.secrets
            .clean(&format!("driver `{name}` {what}{denial}")),
    )
}

fn overrun(trap: &wasmtime::Error) -> Option<Overrun> {
    if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) {
        Some(Overrun::Handles)
    } else if trap
        .root_cause()
        .to_string()
        .contains("fuel allocated for hostcalls")
    {
        // Wasmtime keeps this error's type to itself.
        Some(Overrun::Reply)
    } else {
        trap.downcast_ref().cloned()
    }
}

fn unreadable(driver: &str, why: &str) -> String {
    format!("driver `{driver}` gave an unreadable reply: {why}")
}

fn flush_output(host: &Host) -> String {
    let printed = host.output.take();
    if !printed.trim().is_empty() {
        host.log(LogLevel::Debug, printed.trim());
    }
    printed
}

/// The end of what a guest printed, where a panic or a traceback gives its cause.
fn last_words(printed: &str) -> String {
    let lines = printed
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.contains("RUST_BACKTRACE"));
    let lines: Vec<_> = lines.collect();
    let panic = lines
        .iter()
        .enumerate()
        .rev()
        .find_map(|(at, line)| Some((at, line.split_once(" panicked at ")?.1)));
    match panic {
        Some((at, place)) => format!(
            "{} (at {})",
            lines[at + 1..].join(" "),
            place.trim_end_matches(':')
        ),
        None => lines[lines.len().saturating_sub(3)..].join(" "),
    }
}
