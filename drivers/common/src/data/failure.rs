//! Why an evaluation stopped, and where.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use caisson_model::{Diagnostic, FieldPath, Segment};

use super::Marks;
use crate::types::{self, ByteRange, FilePlace, Place, Problem, Severity, TemplatePlace};

pub type Outcome<T> = Result<T, Failure>;

pub fn fail<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Failure::new(message))
}

#[derive(Clone)]
pub struct Failure(Rc<Details>);

#[derive(Clone)]
struct Details {
    mode: FailureMode,
    message: String,
    help: Option<String>,
    place: Option<Place>,
    /// These are the marks of everything that was looked at on the way here.
    marks: Marks,
}

#[derive(Clone, Copy, PartialEq)]
enum FailureMode {
    /// `try` and `can` catch it.
    Ordinary,
    Fatal,
    /// This is no mistake. The call stack is unwinding so that `settle` can go on from the top.
    Suspended,
}

impl Failure {
    fn with_mode(mode: FailureMode, message: String) -> Self {
        Self(Rc::new(Details {
            mode,
            message,
            help: None,
            place: None,
            marks: Marks::default(),
        }))
    }

    pub fn new(message: impl Into<String>) -> Self {
        Self::with_mode(FailureMode::Ordinary, message.into())
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self::with_mode(FailureMode::Fatal, message.into())
    }

    pub(super) fn suspended() -> Self {
        Self::with_mode(FailureMode::Suspended, String::new())
    }

    fn edit(mut self, change: impl FnOnce(&mut Details)) -> Self {
        change(Rc::make_mut(&mut self.0));
        self
    }

    pub fn into_fatal(self) -> Self {
        if self.is_catchable() {
            self.edit(|details| details.mode = FailureMode::Fatal)
        } else {
            self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.edit(|details| details.help = Some(help.into()))
    }

    /// Offers the choice nearest to a misspelt name, or else lists a few.
    pub fn suggest<'a>(self, written: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        // A miss under `try` is routine, so it must stay cheap in a huge map.
        const MOST_COMPARED: usize = 200;
        let help = Diagnostic::error("")
            .suggest(written, choices.into_iter().take(MOST_COMPARED))
            .help;
        self.edit(|details| details.help = help)
    }

    /// Replaces all that it says, and its place, for a failure that may quote a secret.
    pub fn reworded(self, message: &str) -> Self {
        self.edit(|details| {
            details.message = message.into();
            details.help = None;
            details.place = None;
        })
    }

    /// Says what was being done.
    pub fn within(self, context: &str) -> Self {
        self.edit(|details| details.message = format!("{context}: {}", details.message))
    }

    /// Gives it a place, unless it has a nearer one.
    pub fn at(self, place: impl FnOnce() -> Place) -> Self {
        if self.has_place() {
            self
        } else {
            self.moved_to(place())
        }
    }

    pub fn moved_to(self, place: Place) -> Self {
        self.edit(|details| details.place = Some(place))
    }

    pub fn has_place(&self) -> bool {
        self.0.place.is_some()
    }

    pub fn marked(self, marks: &Marks) -> Self {
        if marks.is_empty() {
            self
        } else {
            self.edit(|details| details.marks.join(marks))
        }
    }

    pub fn marks(&self) -> &Marks {
        &self.0.marks
    }

    pub fn is_catchable(&self) -> bool {
        self.0.mode == FailureMode::Ordinary
    }

    pub fn is_suspended(&self) -> bool {
        self.0.mode == FailureMode::Suspended
    }

    pub fn problem(&self, severity: Severity) -> Problem {
        let Details {
            message,
            help,
            place,
            ..
        } = (*self.0).clone();
        Problem {
            severity,
            message,
            help,
            place: place.unwrap_or_else(|| Place::Argument(String::new())),
        }
    }

    pub fn error(&self) -> Problem {
        self.problem(Severity::Error)
    }

    pub fn warning(&self) -> Problem {
        self.problem(Severity::Warning)
    }
}

/// The text that an expression was read from.
pub enum Origin {
    Template { template: u32, path: FieldPath },
    File { name: String, secret: bool },
}

impl Origin {
    pub fn place(&self, range: Option<Range<usize>>) -> Place {
        let range = range.map(|range| ByteRange {
            start: range.start as u32,
            end: range.end as u32,
        });
        match self {
            Self::Template { template, path } => Place::Template(TemplatePlace {
                template: *template,
                path: path.0.iter().map(segment).collect(),
                range,
            }),
            Self::File { name, secret } => {
                let range = range.unwrap_or(ByteRange { start: 0, end: 0 });
                Place::File(FilePlace {
                    name: name.clone(),
                    range,
                    secret: *secret,
                })
            }
        }
    }

    /// Returns a name such as `locals.a.b`.
    pub(super) fn name_under(&self, root: &str) -> String {
        match self {
            Self::Template { path, .. } => FieldPath(
                [Segment::Key(root.into())]
                    .into_iter()
                    .chain(path.0.iter().cloned())
                    .collect(),
            )
            .to_string(),
            Self::File { name, .. } => name.clone(),
        }
    }
}

fn segment(segment: &Segment) -> types::Segment {
    match segment.clone() {
        Segment::Key(key) => types::Segment::Key(key),
        Segment::Index(index) => types::Segment::Index(index),
        Segment::Keyed(field, text) => types::Segment::Keyed((field, text)),
    }
}

/// Drops repeats. One mistake reaches every leaf that depends on it, but is reported once.
pub fn distinct(problems: impl Iterator<Item = Problem>) -> Vec<Problem> {
    const MOST_ALIKE: usize = 100;
    let mut places: BTreeMap<String, Vec<_>> = BTreeMap::new();
    let is_new = |problem: &Problem| {
        let seen = places.entry(problem.message.clone()).or_default();
        let is_new = seen.len() < MOST_ALIKE && !seen.contains(&problem.place);
        seen.extend(is_new.then(|| problem.place.clone()));
        is_new
    };
    problems.filter(is_new).collect()
}
