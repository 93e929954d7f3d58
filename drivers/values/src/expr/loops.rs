//! `for` expressions and splats.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::Env;
use super::ast::{Expr, For};
use crate::data::{Data, Failure, Marks, Outcome, Text, Value, budget};

/// What the passes so far have made.
#[derive(Default)]
struct LoopResults {
    items: Vec<Value>,
    groups: BTreeMap<Text, Vec<Value>>,
    /// These are the marks of the keys and conditions.
    deciding: Marks,
    /// A key or a condition is unknown.
    undecided: bool,
}

impl Env {
    pub(super) fn splat(&self, base: &Value, each: &Rc<Expr>) -> Outcome<Value> {
        let apply = |item| self.bind(item).element(each);
        let items = match &base.data {
            Data::Unknown => {
                return Value::unknown_among(
                    base.marks.clone(),
                    [self.bind(base.clone()).defer(each)?],
                );
            }
            Data::Null => Vec::new(),
            Data::List(list) => {
                budget::spend(list.items.len().saturating_mul(budget::LOOP_PASS))?;
                base.items()?.map(apply).collect::<Outcome<_>>()?
            }
            _ => vec![apply(base.clone())?],
        };
        Ok(Value::shaped_list(items, base.shape()))
    }

    pub(super) fn for_loop(&self, it: &For) -> Outcome<Value> {
        let collection = self.eval(&it.collection)?;
        let key_marks = collection.shape().secrecy().and(&collection.marks);
        let mut passes = LoopResults::default();
        let mut pass = |key: Value, item| {
            self.bind(key.marked(&key_marks))
                .bind(item)
                .pass(it, &collection, &mut passes)
        };
        match &collection.data {
            Data::Unknown => {
                let env = self.bind(collection.clone()).bind(collection.clone());
                let parts = it
                    .key
                    .iter()
                    .chain(&it.condition)
                    .chain([&it.value])
                    .map(|part| env.defer(part));
                return Value::unknown_among(collection.marks, parts.collect::<Outcome<Vec<_>>>()?);
            }
            Data::List(list) => {
                budget::spend(list.items.len().saturating_mul(budget::LOOP_PASS))?;
                for (position, item) in collection.items()?.enumerate() {
                    pass(
                        if list.is_set {
                            item.clone()
                        } else {
                            position.into()
                        },
                        item,
                    )?;
                }
            }
            Data::Map(map) => {
                budget::spend(map.entries.len().saturating_mul(budget::LOOP_PASS))?;
                collection
                    .entries()?
                    .try_for_each(|(key, item)| pass(key.into(), item))?;
            }
            _ => return self.at(&it.collection, Err(collection.mismatch("a list or a map"))),
        }
        passes.finish(it, &collection)
    }

    fn pass(&self, it: &For, collection: &Value, passes: &mut LoopResults) -> Outcome<()> {
        let mut marks = Marks::default();
        if let Some(condition) = &it.condition {
            let keep = self.eval(condition)?;
            passes.deciding.join(&keep.marks);
            if keep.is_unknown() {
                return self.leave_open(it, &keep, passes);
            }
            if !self.at(condition, keep.to_bool())? {
                return Ok(());
            }
            marks = keep.marks;
        }
        let Some(key_expr) = &it.key else {
            passes.items.push(self.element(&it.value)?.marked(&marks));
            return Ok(());
        };
        let key = self.eval(key_expr)?;
        passes.deciding.join(&key.marks);
        if key.is_unknown() {
            return self.leave_open(it, &key, passes);
        }
        let text = self.at(key_expr, key.to_text())?;
        // A key that the collection already shows gives nothing more away.
        if key.marks.is_secret() && collection.at(&[&text]).is_none() {
            passes.deciding.join(&Marks::SECRET_KEYS);
        }
        budget::spend(budget::MAP_ENTRY)?;
        let group = passes.groups.entry(text).or_default();
        if !group.is_empty() && !it.grouping {
            let failure = Failure::new(format!("two elements have the key {}", key.quoted()));
            return self.at(
                key_expr,
                Err(failure.help("put `...` after the value to group them")),
            );
        }
        group.push(self.element(&it.value)?.marked(&marks.and(&key.marks)));
        Ok(())
    }

    /// Notes a pass that may or may not add to the result.
    fn leave_open(&self, it: &For, cause: &Value, passes: &mut LoopResults) -> Outcome<()> {
        passes.undecided = true;
        if !cause.marks.is_pending() {
            for part in it.key.iter().chain([&it.value]) {
                passes.items.push(self.defer(part)?);
            }
        }
        Ok(())
    }
}

impl LoopResults {
    fn finish(self, it: &For, collection: &Value) -> Outcome<Value> {
        let secrecy = self.deciding.secrecy().and(&collection.marks.secrecy());
        let shape = collection.shape().and(&self.deciding);
        if self.undecided {
            return Value::unknown_among(
                shape,
                self.items
                    .into_iter()
                    .chain(self.groups.into_values().flatten()),
            );
        }
        if it.key.is_none() {
            return Ok(Value::shaped_list(self.items, shape).marked(&secrecy));
        }
        let entries = self.groups.into_iter().map(|(key, mut group)| {
            (
                key,
                if it.grouping {
                    Value::shaped_list(group, shape.clone())
                } else {
                    group.swap_remove(0)
                },
            )
        });
        Ok(Value::shaped_map(entries.collect(), shape).marked(&secrecy))
    }
}
