//! Values that are computed on first use, kept, and forgotten when an input changes.
//!
//! Whichever cell is running subscribes to each cell that it reads. A chain of
//! cells may be far longer than the call stack allows: past a set depth the
//! evaluation unwinds, and [`settle`] resumes the waiting cells innermost first.

use std::cell::{self, RefCell};
use std::mem;
use std::rc::{Rc, Weak};

use caisson_model::limits::NESTING_DEPTH;

use super::{Failure, Marks, Origin, Outcome, Value, budget};

/// This is deeper than one expression can reach, so that a resumed cell always gets further.
const SUSPENSION_DEPTH: usize = 2 * NESTING_DEPTH + 16;

thread_local! {
    static RUNNING: RefCell<Vec<Rc<Cell>>> = const { RefCell::new(Vec::new()) };
    static DEPTH: cell::Cell<usize> = const { cell::Cell::new(0) };
    /// The marks of all that the innermost [`attempt`] has looked at.
    static TOUCHED: RefCell<Marks> = RefCell::default();
}

type Compute = Box<dyn Fn() -> Outcome<Value>>;

pub struct Cell {
    compute: Option<Compute>,
    state: RefCell<State>,
    /// This counts invalidations, to tell a live subscription from an old one.
    generation: cell::Cell<u32>,
    subscribers: RefCell<Vec<(Weak<Cell>, u32)>>,
    /// It has read these cells. A change reaches it through them, so even a temporary one must be
    /// kept alive.
    sources: RefCell<Vec<Rc<Cell>>>,
    /// The root that the cell is written under, such as `locals`, and its place there.
    label: Option<(&'static str, Rc<Origin>)>,
}

#[derive(Default)]
enum State {
    #[default]
    Stale,
    Running,
    Done(Outcome<Value>),
}

impl Cell {
    fn new(
        compute: Option<Compute>,
        state: State,
        label: Option<(&'static str, Rc<Origin>)>,
    ) -> Rc<Self> {
        Rc::new(Self {
            compute,
            state: state.into(),
            generation: 0.into(),
            subscribers: RefCell::default(),
            sources: RefCell::default(),
            label,
        })
    }

    /// Makes a cell that is given its value from outside.
    pub fn input(value: Outcome<Value>) -> Rc<Self> {
        Self::new(None, State::Done(value), None)
    }

    pub fn computed(compute: impl Fn() -> Outcome<Value> + 'static) -> Rc<Self> {
        Self::new(Some(Box::new(compute)), State::Stale, None)
    }

    /// Makes a computed cell that has a name to show in a cycle.
    pub fn labelled(
        root: &'static str,
        origin: Rc<Origin>,
        compute: impl Fn() -> Outcome<Value> + 'static,
    ) -> Rc<Self> {
        Self::new(Some(Box::new(compute)), State::Stale, Some((root, origin)))
    }

    /// Changes an input, and forgets all that was computed from it.
    pub fn set(&self, value: Outcome<Value>) {
        self.state.replace(State::Done(value));
        let mut open = self.subscribers.take();
        while let Some((subscriber, generation)) = open.pop() {
            if let Some(cell) = subscriber
                .upgrade()
                .filter(|cell| cell.generation.get() == generation)
            {
                cell.generation.set(generation.wrapping_add(1));
                open.append(&mut cell.subscribers.borrow_mut());
                cell.state.take();
                cell.sources.take();
            }
        }
    }

    pub fn get(self: &Rc<Self>) -> Outcome<Value> {
        self.subscribe();
        match &*self.state.borrow() {
            State::Done(outcome) => return outcome.clone(),
            State::Running => return Err(self.running_cycle()),
            State::Stale => {}
        }
        self.state.replace(State::Running);
        RUNNING.with_borrow_mut(|running| running.push(self.clone()));
        if DEPTH.get() > SUSPENSION_DEPTH {
            Err(Failure::suspended())
        } else {
            self.run()
        }
    }

    fn subscribe(self: &Rc<Self>) {
        let Some(reader) = RUNNING.with_borrow(|running| running.last().cloned()) else {
            return;
        };
        let entry = (Rc::downgrade(&reader), reader.generation.get());
        let mut subscribers = self.subscribers.borrow_mut();
        if subscribers
            .last()
            .is_some_and(|last| last.0.ptr_eq(&entry.0) && last.1 == entry.1)
        {
            return;
        }
        if subscribers.len() == subscribers.capacity() {
            subscribers.retain(|(cell, generation)| {
                cell.upgrade()
                    .is_some_and(|cell| cell.generation.get() == *generation)
            });
            let live = subscribers.len();
            subscribers.reserve_exact(live.max(1));
        }
        subscribers.push(entry);
        if self.compute.is_some() {
            reader.sources.borrow_mut().push(self.clone());
        }
    }

    /// Computes the cell that is last among the running ones.
    fn run(&self) -> Outcome<Value> {
        let compute = self.compute.as_ref().expect("an input is never stale");
        let outcome = attempt(|| {
            budget::spend(1)?;
            let value = nested(|| compute()?.force())?;
            if value.summary().depth > NESTING_DEPTH {
                Err(budget::too_deep())
            } else {
                Ok(value)
            }
        });
        let outcome = match outcome {
            Err(failure) if failure.is_suspended() => return Err(failure),
            // The mistake may be an effect of what is missing, so that is asked for first.
            Err(failure) if failure.is_catchable() && failure.marks().is_pending() => {
                Ok(Value::unknown(failure.marks().clone()))
            }
            outcome => outcome.map_err(|failure| self.placed(failure)),
        };
        self.state.replace(State::Done(outcome.clone()));
        RUNNING.with_borrow_mut(Vec::pop);
        outcome
    }

    pub(super) fn placed(&self, failure: Failure) -> Failure {
        match &self.label {
            Some((_, origin)) => failure.at(|| origin.place(None)),
            None => failure,
        }
    }

    fn running_cycle(self: &Rc<Self>) -> Failure {
        RUNNING.with_borrow(|running| {
            cycle(
                &running[running
                    .iter()
                    .rposition(|cell| Rc::ptr_eq(cell, self))
                    .unwrap_or(0)..],
            )
        })
    }
}

impl Drop for Cell {
    fn drop(&mut self) {
        super::drop_flat((self.compute.take(), self.state.take(), self.sources.take()));
    }
}

/// Makes the failure for a cycle, in which each cell needs the next and the last needs the first.
pub(super) fn cycle(cells: &[Rc<Cell>]) -> Failure {
    const MOST_SHOWN: usize = 20;
    let labels: Vec<_> = cells
        .iter()
        .filter_map(|cell| cell.label.as_ref())
        .collect();
    let mut names: Vec<_> = labels
        .iter()
        .take(MOST_SHOWN)
        .map(|(root, origin)| origin.name_under(root))
        .collect();
    if labels.len() > MOST_SHOWN {
        names.push(format!("({} more)", labels.len() - MOST_SHOWN));
    }
    names.extend(names.first().cloned());
    let failure = Failure::fatal(format!("these values form a cycle: {}", names.join(" -> ")))
        .help("remove one of the references, or refer to a single field rather than the whole");
    match labels.first() {
        Some((_, origin)) => failure.moved_to(origin.place(None)),
        None => failure,
    }
}

/// Runs a step from outside any cell, resuming it for as long as it suspends.
pub fn settle<T>(step: impl Fn() -> Outcome<T>) -> Outcome<T> {
    loop {
        match attempt(&step) {
            Err(failure) if failure.is_suspended() => {}
            outcome => {
                TOUCHED.take();
                return outcome;
            }
        }
        while let Some(cell) = RUNNING.with_borrow(|running| running.last().cloned()) {
            // The outcome stays in the cell, for whichever cell waits on it.
            let _ = cell.run();
        }
    }
}

/// Runs a step so that a failure carries the marks of all that led to it.
pub fn attempt<T>(step: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let outer = TOUCHED.take();
    let outcome = step();
    let touched = TOUCHED.with_borrow_mut(|touched| mem::replace(touched, outer));
    outcome.map_err(|failure| failure.marked(&touched))
}

pub(super) fn touch(marks: &Marks) {
    if !marks.is_empty() {
        TOUCHED.with_borrow_mut(|touched| touched.join(marks));
    }
}

/// Counts one level of recursion.
pub fn nested<T>(step: impl FnOnce() -> T) -> T {
    DEPTH.set(DEPTH.get() + 1);
    let result = step();
    DEPTH.set(DEPTH.get() - 1);
    result
}
