//! `lookup`, which the host answers between one rendering and the next.

use std::collections::{BTreeMap, BTreeSet};

use caisson_model::Value as Stored;
use caisson_model::rendering::chart::Lookup;

use crate::budget;
use crate::failure::{Failure, Outcome};
use crate::function::Arguments;
use crate::value::{Map, Secrecy, Value, from_stored};

/// The host makes a request of the cluster for each one.
const MOST_LOOKUPS: usize = 1000;

pub(crate) struct Lookups {
    /// Without a cluster there are no answers, and none is asked for.
    answers: Option<BTreeMap<Lookup, Stored>>,
    unanswered: BTreeSet<Lookup>,
}

impl Lookups {
    pub(crate) fn new(answers: Option<Vec<(Lookup, Stored)>>) -> Self {
        Self {
            answers: answers.map(BTreeMap::from_iter),
            unanswered: BTreeSet::new(),
        }
    }

    pub(crate) fn take_unanswered(&mut self) -> Vec<Lookup> {
        std::mem::take(&mut self.unanswered).into_iter().collect()
    }

    /// Each call gives a new map, since a template may change it.
    pub(super) fn find(&mut self, arguments: &Arguments) -> Outcome<Value> {
        let Some(answers) = &self.answers else {
            return Ok(Map::new().into());
        };
        for argument in arguments.iter() {
            budget::spend(10 + argument.to_text()?.len())?;
        }
        let lookup = Lookup {
            api_version: arguments.str(0).to_owned(),
            kind: arguments.str(1).to_owned(),
            namespace: arguments.str(2).to_owned(),
            name: arguments.str(3).to_owned(),
        };
        if let Some(answer) = answers.get(&lookup) {
            budget::spend(size_in_steps(answer))?;
            return Ok(from_stored(answer, Secrecy::Given, Value::int64));
        }
        // The host names a lookup in its messages, and the cluster writes it to its log.
        if arguments
            .iter()
            .any(|argument| argument.own_secrecy() == Secrecy::Given)
        {
            return Err(Failure::safe("an argument is secret")
                .help("give the object's name and namespace as values that are not secret"));
        }
        self.unanswered.insert(lookup);
        if answers.len() + self.unanswered.len() > MOST_LOOKUPS {
            self.unanswered.clear();
            return Err(budget::limit(format!(
                "the chart looks up more than the limit of {MOST_LOOKUPS} objects and lists"
            )));
        }
        Ok(Map::new().into())
    }
}

fn size_in_steps(answer: &Stored) -> usize {
    let mut steps = 0;
    answer.for_each_leaf(&mut |_, leaf| steps += 16 + leaf.as_str().map_or(0, str::len) / 16);
    steps
}
