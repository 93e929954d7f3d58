//! Turns how a call ended, and what the host refused along the way, into one result.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

use caisson_model::contract::{Call, DriverError, ErrorKind, Progress, Reply};
use wasmtime::Trap;
use wasmtime::component::ResourceTableError;

use super::lift::{Rejection, unreadable};
use crate::grants::Denial;
use crate::host::{Host, LogLevel, Overrun, Weight};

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
            Call::Diff { .. } | Call::DiffMany { .. } => Self::Diff,
            Call::Target
            | Call::Read { .. }
            | Call::ReadMany { .. }
            | Call::ListObjects { .. }
            | Call::ListTypes { .. }
            | Call::DescribeType { .. }
            | Call::RestoreType { .. }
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

/// Deals with the failures that a reply can hold although the call itself succeeded.
pub(super) fn review(
    host: &mut Host,
    reply: &mut Reply,
    warnings: &Warnings,
) -> Result<(), Rejection> {
    match reply {
        Reply::Progress(progress) => keep_progress(host, progress),
        Reply::ReadMany(results) => review_batch(host, results, warnings)?,
        Reply::DiffMany(results) => review_batch(host, results, warnings)?,
        _ => {}
    }
    Ok(())
}

/// An object or an operation must reach the state even if the driver ignored a denial on the way to
/// it.
fn keep_progress(host: &mut Host, progress: &mut Progress) {
    let name = &host.access.name;
    match progress {
        Progress::Finished {
            object: Some(_),
            flaw,
            ..
        } => {
            let problem = match host
                .denial
                .take_if(|(weight, _)| *weight == Weight::Failure)
            {
                Some((_, denial)) => Some(denial.message(name)),
                None => flaw.take().map(|flaw| unreadable(name, &flaw)),
            };
            *flaw = problem.map(|problem| host.secrets.clean(&problem));
        }
        Progress::Pending { .. } => {
            if let Some((weight, _)) = &mut host.denial {
                *weight = Weight::Warning.min(*weight);
            }
        }
        _ => {}
    }
}

/// The host cannot tell which item of a batch met a denial. So if an item failed beside a denial,
/// the whole call fails, and the caller learns each item's own verdict by sending them one by one.
fn review_batch<T>(
    host: &Host,
    results: &mut [Result<T, DriverError>],
    warnings: &Warnings,
) -> Result<(), Rejection> {
    for error in results
        .iter_mut()
        .filter_map(|result| result.as_mut().err())
    {
        if host.denial.is_some() {
            return Err(Rejection::Refused(Box::new(error.clone()), None));
        }
        prepare_to_show(host, error, warnings);
    }
    Ok(())
}

/// Weighs the call's answer against the denial that it met, if it met one.
pub(super) fn judge<T>(
    host: &mut Host,
    answer: Result<T, Rejection>,
    stakes: Stakes,
    warnings: &Warnings,
) -> Result<T, DriverError> {
    let printed = flush_output(host);
    let denial = host.denial.take();
    let name = &host.access.name;
    let mut error = match (answer, denial) {
        (Ok(_), Some((Weight::Failure, denial))) if stakes != Stakes::Diff => {
            let kind = if stakes == Stakes::Change {
                ErrorKind::Crashed
            } else {
                ErrorKind::Forbidden
            };
            DriverError::new(kind, denial.message(name))
        }
        (Ok(value), None | Some((Weight::Hint, _))) => return Ok(value),
        (Ok(value), Some((_, denial))) => {
            warn_once(host, warnings, &denial.complaint(name));
            return Ok(value);
        }
        (Err(Rejection::Trapped(trap)), denial) => crashed(host, &trap, &printed, denial),
        (Err(Rejection::Unreadable(why)), _) => {
            DriverError::new(ErrorKind::Crashed, unreadable(name, &why))
        }
        (Err(Rejection::Unsupported(interface)), _) => unsupported(name, interface),
        (Err(Rejection::Refused(error, _)), None) => *error,
        (Err(Rejection::Refused(mut error, _)), Some((Weight::Hint, denial))) => {
            error.message += &format!(" ({})", denial.message(name));
            *error
        }
        (Err(Rejection::Refused(error, _)), Some((_, denial))) => {
            blame_denial(host, *error, &denial, stakes)
        }
    };
    prepare_to_show(host, &mut error, warnings);
    Err(error)
}

pub(super) fn unsupported(driver: &str, interface: &str) -> DriverError {
    DriverError::new(
        ErrorKind::Other,
        format!("driver `{driver}` does not export `{interface}`"),
    )
}

/// Puts the denial in the place of the driver's own account, since it tells the user what to do.
fn blame_denial(host: &Host, own: DriverError, denial: &Denial, stakes: Stakes) -> DriverError {
    host.log(LogLevel::Debug, &own.message);
    // A driver that is refused part of the way through a change sees a transient failure.
    let is_in_doubt = stakes == Stakes::Change && own.kind == ErrorKind::Transient;
    let kind = if is_in_doubt {
        ErrorKind::Crashed
    } else {
        ErrorKind::Forbidden
    };
    let mut error = DriverError::new(kind, denial.message(&host.access.name));
    error.path = own.path;
    error.left_behind = own.left_behind;
    error
}

fn prepare_to_show(host: &Host, error: &mut DriverError, warnings: &Warnings) {
    if error.is_throttled() {
        // The engine waits for minutes, which must not look like a hang.
        const THROTTLED: &str =
            "the server is limiting the rate of requests, so this run waits and tries again";
        warn_once(host, warnings, THROTTLED);
    }
    error.message = host.secrets.clean(&error.message);
}

fn warn_once(host: &Host, warnings: &Warnings, message: &str) {
    if warnings.is_new(message) {
        host.log(LogLevel::Warn, message);
    }
}

fn crashed(
    host: &Host,
    trap: &wasmtime::Error,
    printed: &str,
    denial: Option<(Weight, Denial)>,
) -> DriverError {
    let what = match (overrun(trap), trap.downcast_ref::<Trap>()) {
        (Some(overrun), _) => overrun.to_string(),
        (None, Some(Trap::StackOverflow)) => "overflowed its stack".into(),
        (None, Some(Trap::UnreachableCodeReached)) if !printed.is_empty() => {
            format!("crashed: {}", last_words(&host.secrets.mask(printed)))
        }
        (None, _) => format!("crashed: {}", trap.root_cause()),
    };
    let name = &host.access.name;
    let mut message = format!("driver `{name}` {what}");
    if let Some((weight, denial)) = denial
        && weight > Weight::Hint
    {
        message += &format!(" ({})", denial.message(name));
    }
    DriverError::new(ErrorKind::Crashed, message)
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
