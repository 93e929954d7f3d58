//! Writing one value at a path, with Helm's quirks.

use std::rc::Rc;

use crate::data::{Data, Failure, Marks, Outcome, Text, Value, budget, fail};
use crate::sops;

pub(super) enum Step {
    Key(Text),
    Index(usize),
}

pub(super) struct Assignment {
    pub(super) steps: Vec<Step>,
    pub(super) value: Value,
    /// The text ends before any value. Helm then stops before it adds a new list element.
    pub(super) is_last_and_empty: bool,
    /// These are the marks of the text that the path was read from.
    pub(super) path_marks: Marks,
}

impl Assignment {
    pub(super) fn apply(self, values: &Value) -> Outcome<Value> {
        Rc::new(self).write(0, Some(values.clone()))
    }

    /// Returns the value that replaces `old`, which is where the steps before `depth` lead.
    fn write(self: &Rc<Self>, depth: usize, old: Option<Value>) -> Outcome<Value> {
        let Some(step) = self.steps.get(depth) else {
            return Ok(self.value.clone());
        };
        if let Some(old) = old
            .clone()
            .filter(|old| matches!(old.data, Data::Lazy(_) | Data::Unknown))
        {
            let this = self.clone();
            return Ok(Value::lazy(move || match old.force()? {
                old if old.is_unknown() => Ok(old.marked(&this.value.all_marks())),
                old => this.write(depth, Some(old)),
            }));
        }
        let is_element = depth > 0 && matches!(self.steps[depth - 1], Step::Index(_));
        match step {
            Step::Key(key) => {
                let old = old.filter(|old| !is_element || old.as_map().is_some());
                self.write_key(depth, key, &old.unwrap_or_else(|| Value::map(Vec::new())))
            }
            Step::Index(index) => {
                let old = old.filter(|old| !is_element || !old.is_null());
                self.write_index(
                    depth,
                    *index,
                    &old.unwrap_or_else(|| Value::list(Vec::new())),
                )
            }
        }
    }

    fn write_key(self: &Rc<Self>, depth: usize, key: &Text, map: &Value) -> Outcome<Value> {
        let mut entries: Vec<_> = map.entries().map_err(in_the_way)?.collect();
        let old = map.at(&[key]).map(|child| child.clone().marked(&map.marks));
        let child = self.write(depth + 1, old.or_else(|| self.hidden_child(depth, map)))?;
        let set_nothing = depth + 1 < self.steps.len()
            && child.as_map().is_some_and(|map| map.entries.is_empty());
        if set_nothing && !self.is_last_and_empty {
            return fail("the path has an empty key");
        }
        if !set_nothing && !key.is_empty() {
            entries.push((key.clone(), child));
        }
        Ok(Value::shaped_map(
            entries,
            map.shape().and(&self.path_marks),
        ))
    }

    /// Stands for the list or map that an encrypted document may have under a key that seems to be
    /// missing.
    fn hidden_child(&self, depth: usize, map: &Value) -> Option<Value> {
        let hidden = sops::encrypted_among(&map.shape());
        if !hidden.is_encrypted() {
            return None;
        }
        Some(match self.steps.get(depth + 1)? {
            Step::Key(_) => Value::shaped_map(Vec::new(), hidden),
            Step::Index(_) => Value::shaped_list(Vec::new(), hidden),
        })
    }

    fn write_index(self: &Rc<Self>, depth: usize, index: usize, list: &Value) -> Outcome<Value> {
        let mut items: Vec<_> = list.items().map_err(in_the_way)?.collect();
        let old = items.get(index).cloned();
        let is_lost = self.is_last_and_empty
            && match self.steps.get(depth + 1) {
                None => true,
                Some(Step::Index(_)) => old.as_ref().is_none_or(Value::is_null),
                Some(Step::Key(_)) => old.is_none(),
            };
        let child = self.write(depth + 1, old)?;
        if !is_lost {
            budget::spend(index)?;
            items.resize(items.len().max(index + 1), Value::default());
            items[index] = child;
        }
        Ok(Value::shaped_list(items, list.shape()))
    }
}

fn in_the_way(mismatch: Failure) -> Failure {
    mismatch.within("an earlier value is in the way of the path")
}
