//! Moving and forgetting addresses, together with everything in the state that names them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::state::{Change, Intent, Lock, ObjectKey, Record, Snapshot};

/// Where each address that changes ends up. Nothing means that it is forgotten.
pub(super) type Fates = BTreeMap<Address, Option<Address>>;

/// The changes that carry out `fates`. Each object is still deleted before all that it was to
/// precede, and before nothing more, since an order that is made up could close a cycle.
///
/// `rename` gives the new name of a collection or stack.
pub(super) fn changes(
    snapshot: &Snapshot,
    fates: &Fates,
    rename: impl Fn(&Address) -> Address,
) -> Vec<Change> {
    let mut rewriter = Rewriter::new(snapshot, fates, &rename);
    // Removals come first, as one record may take the place of another that moves too.
    let leaving = snapshot
        .records
        .keys()
        .filter(|key| fates.contains_key(&key.address));
    let mut changes: Vec<_> = leaving.cloned().map(Change::RemoveRecord).collect();
    for record in snapshot.records.values() {
        changes.extend(
            rewriter
                .record(record)
                .filter(|new| new != &**record)
                .map(Arc::new)
                .map(Change::PutRecord),
        );
    }
    for (token, intent) in &snapshot.intents {
        match rewriter.record(&intent.record) {
            None => changes.push(Change::CloseIntent(token.clone())),
            Some(record) if record == intent.record => {}
            Some(record) => changes.push(Change::PutIntent(Arc::new(Intent {
                record,
                ..Intent::clone(intent)
            }))),
        }
    }
    changes.extend(
        snapshot
            .lock
            .as_ref()
            .map(|lock| Change::SetLock(Some(Box::new(rewriter.lock(lock))))),
    );
    changes
}

struct Rewriter<'a> {
    fates: &'a Fates,
    rename: &'a dyn Fn(&Address) -> Address,
    /// Each address as it was, with the dependencies of all its objects.
    before: BTreeMap<&'a Address, Vec<&'a Address>>,
    after: BTreeMap<&'a Address, ()>,
    rewritten: BTreeMap<&'a Address, BTreeSet<Address>>,
}

impl<'a> Rewriter<'a> {
    fn new(
        snapshot: &'a Snapshot,
        fates: &'a Fates,
        rename: &'a dyn Fn(&Address) -> Address,
    ) -> Self {
        let mut before = BTreeMap::<_, Vec<_>>::new();
        let unfinished = snapshot.intents.values().map(|intent| &intent.record);
        for record in snapshot.records.values().map(Arc::as_ref).chain(unfinished) {
            before
                .entry(&record.key.address)
                .or_default()
                .extend(&record.dependencies);
        }
        let after = before
            .keys()
            .filter_map(|address| Some((fate(fates, address)?, ())))
            .collect();
        Self {
            fates,
            rename,
            before,
            after,
            rewritten: BTreeMap::new(),
        }
    }

    fn record(&mut self, record: &'a Record) -> Option<Record> {
        let key = ObjectKey {
            address: fate(self.fates, &record.key.address)?.clone(),
            ..record.key.clone()
        };
        let mut dependencies = Vec::new();
        for dependency in &record.dependencies {
            if !self.rewritten.contains_key(dependency) {
                self.rewritten
                    .insert(dependency, self.dependency(dependency));
            }
            dependencies.extend(self.rewritten[dependency].iter().cloned());
        }
        if dependencies != record.dependencies {
            dependencies.sort();
            dependencies.dedup();
        }
        Some(Record {
            key,
            dependencies,
            ..record.clone()
        })
    }

    /// What a dependency becomes. A forgotten object hands its own dependencies on.
    fn dependency(&self, dependency: &'a Address) -> BTreeSet<Address> {
        let (mut result, mut seen, mut pending) = (
            BTreeSet::new(),
            BTreeSet::from([dependency]),
            vec![dependency],
        );
        while let Some(next) = pending.pop() {
            let (mut members, mut has_forgotten) = (BTreeSet::new(), false);
            for member in inside(&self.before, next) {
                match fate(self.fates, member) {
                    Some(address) => _ = members.insert(address),
                    None => {
                        has_forgotten = true;
                        pending.extend(
                            self.before[member]
                                .iter()
                                .filter(|inherited| seen.insert(inherited)),
                        );
                    }
                }
            }
            let name = (self.rename)(next);
            let still_fits = inside(&self.after, &name).all(|member| members.contains(member));
            if still_fits && !(has_forgotten && members.is_empty()) {
                members.retain(|member| !name.contains(member));
                result.insert(name);
            }
            result.extend(members.into_iter().cloned());
        }
        result
    }

    fn lock(&self, lock: &Lock) -> Lock {
        let fate = |address| fate(self.fates, address).cloned();
        let steps = lock
            .steps
            .iter()
            .filter_map(|(address, steps)| Some((fate(address)?, steps.clone())));
        Lock {
            retained: lock.retained.iter().filter_map(fate).collect(),
            steps: steps.collect(),
            ..lock.clone()
        }
    }
}

fn fate<'a>(fates: &'a Fates, address: &'a Address) -> Option<&'a Address> {
    fates.get(address).map_or(Some(address), Option::as_ref)
}

/// Addresses sort as text, so those that start as `outer` does lie together.
fn inside<'a, T>(
    all: &BTreeMap<&'a Address, T>,
    outer: &Address,
) -> impl Iterator<Item = &'a Address> {
    let from_outer = all
        .range::<Address, _>(outer..)
        .map(|(address, _)| *address);
    let same_start = from_outer
        .take_while(|address| outer.is_root() || address.as_str().starts_with(outer.as_str()));
    same_start.filter(|address| outer.contains(address))
}

#[cfg(test)]
mod tests {
    use caisson_model::Value;

    use super::*;

    /// States are written as `address<dependency,dependency`, with spaces between records.
    #[track_caller]
    fn check(state: &str, from: &str, to: Option<&str>, expected: &str) {
        let mut snapshot = Snapshot::default();
        for (address, dependencies) in state
            .split(' ')
            .map(|text| text.split_once('<').unwrap_or((text, "")))
        {
            let mut record: Record = serde_json::from_value(serde_json::json!({
                "key": {"address": address}, "driver": "fs", "type_name": "file", "schema_version": 1,
                "target": "", "id": address, "config": Value::Null, "outputs": Value::Null,
            }))
            .unwrap();
            record.dependencies = Address::parse_list(dependencies).unwrap();
            snapshot.apply(Change::PutRecord(Arc::new(record)));
        }
        let (from, to): (Address, Option<Address>) =
            (from.parse().unwrap(), to.map(|to| to.parse().unwrap()));
        let moved = |address: &Address| address.moved(&from, to.as_ref()?);
        let affected = snapshot
            .records
            .keys()
            .map(|key| &key.address)
            .filter(|address| from.contains(address));
        let fates = affected
            .map(|address| (address.clone(), moved(address)))
            .collect();
        for change in changes(&snapshot, &fates, |name| {
            moved(name).unwrap_or_else(|| name.clone())
        }) {
            snapshot.apply(change);
        }
        let records = snapshot.records.values().map(|record| {
            let dependencies: Vec<_> = record.dependencies.iter().map(Address::as_str).collect();
            format!("{}<{}", record.key.address, dependencies.join(","))
                .trim_end_matches('<')
                .to_owned()
        });
        assert_eq!(records.collect::<Vec<_>>().join(" "), expected);
    }

    #[test]
    fn dependencies_follow_a_move() {
        check("a ab b<a,ab", "a", Some("z"), "ab b<ab,z z");
        check(
            "db/a db/b<db/a x<db",
            "db",
            Some("pg"),
            "pg/a pg/b<pg/a x<pg",
        );
        check(
            "db/a db/db/a x<db",
            "db",
            Some("db/db"),
            "db/db/a db/db/db/a x<db/db",
        );
    }

    #[test]
    fn an_object_that_leaves_a_stack_is_still_waited_for() {
        check("db/a db/b x<db", "db/a", Some("a"), "a db/b x<a,db");
    }

    #[test]
    fn an_object_that_joins_a_stack_closes_no_cycle() {
        check("db/a x<db y<x", "y", Some("db/y"), "db/a db/y<x x<db/a");
    }

    #[test]
    fn a_forgotten_object_hands_its_dependencies_on() {
        check("a db/b<a db/c<db/b d<db/c", "db", None, "a d<a");
        check("a db/b<a db/c d<db", "db/b", None, "a d<a,db db/c");
    }
}
