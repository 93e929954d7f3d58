//! Computing a value all the way down.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::limits::{NESTING_DEPTH, NODES};

use super::{Cell, Data, Failure, Marks, Outcome, Value, budget, cell, nested, settle};

impl Value {
    /// Returns the value with no lazy part left. The result is within the limits on size and depth.
    pub fn force_deep(&self) -> Outcome<Self> {
        Walk::new(&mut Self::force).start(self)
    }

    /// Forces every part from outside any cell. Each failure is gathered, and an unknown takes its
    /// place.
    pub fn settle_deep(&self) -> (Self, Vec<Failure>) {
        let mut failures = Vec::new();
        let mut force = |value: &Self| {
            Ok(settle(|| value.force()).unwrap_or_else(|failure| {
                let stand_in = Self::unknown(failure.marks().clone());
                failures.push(failure);
                stand_in
            }))
        };
        let outcome = Walk::new(&mut force).start(self);
        (
            outcome
                .map_err(|failure| failures.push(failure))
                .unwrap_or_default(),
            failures,
        )
    }

    /// Returns a value that has no lazy part, unless its keys would give a secret away.
    pub fn shown(&self) -> Outcome<&Self> {
        if self.holds_secret_keys() {
            return Err(Failure::new(
                "a secret cannot be a map's key here, since keys are shown in plans",
            )
            .help("use it as a value, or encode the map with `jsonencode`"));
        }
        Ok(self)
    }

    fn holds_secret_keys(&self) -> bool {
        match &self.data {
            _ if !self.summary().marked => false,
            Data::List(list) => list.items.iter().any(Self::holds_secret_keys),
            Data::Map(map) => {
                map.shape.has_secret_keys()
                    || map.entries.iter().any(|(_, item)| item.holds_secret_keys())
            }
            _ => false,
        }
    }

    /// Returns every mark inside a value that has no lazy part.
    pub fn all_marks(&self) -> Marks {
        let mut marks = Marks::default();
        self.gather(&mut marks);
        marks
    }

    fn gather(&self, marks: &mut Marks) {
        if !self.summary().marked {
            return;
        }
        marks.join(&self.shape());
        match &self.data {
            Data::List(list) => list.items.iter().for_each(|item| item.gather(marks)),
            Data::Map(map) => map.entries.iter().for_each(|(_, item)| item.gather(marks)),
            _ => {}
        }
    }

    /// Returns an unknown with these marks, and those of the values that it may turn out to come
    /// from.
    ///
    /// While a need is open nothing more is looked at, since the answer may rule those values out.
    pub fn unknown_among(
        mut marks: Marks,
        candidates: impl IntoIterator<Item = Self>,
    ) -> Outcome<Self> {
        if marks.is_pending() {
            return Ok(Self::unknown(marks));
        }
        let mut force = |value: &Self| match value.force() {
            Err(failure) if failure.is_catchable() => {
                Ok(Self::unknown(Marks::MAY_FAIL.and(failure.marks())))
            }
            outcome => outcome,
        };
        for candidate in candidates {
            marks.join(&Walk::new(&mut force).start(&candidate)?.all_marks());
        }
        Ok(Self::unknown(marks))
    }
}

struct Walk<'a> {
    force: &'a mut dyn FnMut(&Value) -> Outcome<Value>,
    /// The containers met so far, by address. Each is held so that its address stays its own.
    met: BTreeMap<*const (), (Data, Visit)>,
    /// The cells passed on the way down.
    cells: Vec<Rc<Cell>>,
}

enum Visit {
    /// The container is being walked, and this many cells are above it.
    Open(usize),
    Done(Data),
}

impl<'a> Walk<'a> {
    fn new(force: &'a mut dyn FnMut(&Value) -> Outcome<Value>) -> Self {
        Self {
            force,
            met: BTreeMap::new(),
            cells: Vec::new(),
        }
    }

    fn start(mut self, value: &Value) -> Outcome<Value> {
        let value = self.visit(value, 0)?;
        if value.summary().marked {
            cell::touch(&value.all_marks());
        }
        Ok(value)
    }

    fn visit(&mut self, value: &Value, depth: usize) -> Outcome<Value> {
        let Data::Lazy(cell) = &value.data else {
            return self.descend(value.clone(), depth);
        };
        let forced = (self.force)(value)?;
        self.cells.push(cell.clone());
        let outcome = self.descend(forced, depth);
        self.cells.pop();
        outcome.map_err(|failure| cell.placed(failure))
    }

    fn descend(&mut self, value: Value, depth: usize) -> Outcome<Value> {
        let address = match &value.data {
            Data::List(list) if value.summary().lazy => Rc::as_ptr(list).cast(),
            Data::Map(map) if value.summary().lazy => Rc::as_ptr(map).cast(),
            _ => return within_limits(value, depth),
        };
        match self.met.get(&address) {
            Some((_, Visit::Open(above))) => return Err(cell::cycle(&self.cells[*above..])),
            Some((_, Visit::Done(data))) => {
                return within_limits(
                    Value {
                        data: data.clone(),
                        ..value
                    },
                    depth,
                );
            }
            None if depth >= NESTING_DEPTH => return Err(budget::too_deep()),
            None => {}
        }
        self.met
            .insert(address, (value.data.clone(), Visit::Open(self.cells.len())));
        let done = nested(|| value.map_children(&mut |child| self.visit(child, depth + 1)))?;
        self.met
            .insert(address, (value.data, Visit::Done(done.data.clone())));
        within_limits(done, depth)
    }
}

fn within_limits(value: Value, depth: usize) -> Outcome<Value> {
    match value.summary() {
        summary if summary.nodes > NODES => Err(budget::too_many_nodes()),
        summary if summary.bytes > budget::VALUE_BYTES => {
            Err(budget::too_much_text(budget::VALUE_BYTES))
        }
        summary if depth + summary.depth > NESTING_DEPTH => Err(budget::too_deep()),
        _ => Ok(value),
    }
}
