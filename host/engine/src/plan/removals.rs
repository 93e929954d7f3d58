//! Decides what happens to the records that no instance keeps.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::grants::Rights;
use caisson_model::state::Record;
use caisson_model::{Address, Diagnostic};
use futures_util::stream::{self, StreamExt};

use super::decide::unreachable_record;
use super::entry::{Claim, Entry, Frozen, Old, Removal, Work};
use super::order::Entries;
use crate::compare::listed;
use crate::drivers::{CONCURRENT_READS, unusable};
use crate::recovery::Recovery;
use crate::resolve::{Declared, DriverStanding, Hold, HoldKind, Resolver, Standing};

#[derive(Default)]
pub(super) struct Leftovers {
    pub removals: Vec<Removal>,
    pub frozen: Vec<Frozen>,
    pub errors: Vec<Diagnostic>,
}

/// Judges the moves that a pass assumed. Gives the records that only looked renamed, and the mistakes.
pub(super) fn check_moves(
    resolver: &Resolver<'_>,
    entries: &[Box<Entry<'_>>],
) -> (HashMap<Address, Option<Rc<Hold>>>, Vec<Diagnostic>) {
    let (graph, removed) = (resolver.graph(), resolver.removed());
    let (mut staying, mut errors) = (HashMap::new(), Vec::new());
    let mut moves: Vec<_> = entries.iter().filter_map(|entry| Some((entry.moved_from()?, &entry.instance))).collect();
    moves.sort_by_key(|(from, instance)| (*from, !instance.earlier.contains(from), &instance.address));
    for (at, (from, instance)) in moves.iter().enumerate() {
        let taken = at.checked_sub(1).map(|before| moves[before]).filter(|(other, _)| other == from);
        let (hold, obstacle) = match (graph.standing(from), taken) {
            (Standing::Undecided(node), _) => (graph[node].hold.clone(), "it may still be declared".to_owned()),
            (Standing::Declared, _) => (None, "it is still declared".to_owned()),
            (_, Some((_, other))) => (None, format!("`{}` takes it too", other.address)),
            _ if removed.iter().any(|(outer, _)| outer.contains(from)) => (None, "`removed` lists it".to_owned()),
            (Standing::Gone, None) => continue,
        };
        if instance.earlier.contains(from) {
            let error = Diagnostic::error(format!("`{}` cannot be moved from `{from}`: {obstacle}", instance.address));
            errors.push(error.at(instance.span(None)).help("apply the move first, and reuse the old name afterwards"));
        } else {
            staying.insert((*from).clone(), hold);
        }
    }
    (staying, errors)
}

/// Two resources cannot manage one object.
pub(super) fn check_identities(entries: &[&Entry<'_>]) -> Vec<Diagnostic> {
    let mut first = HashMap::new();
    let clash = |entry: &&Entry<'_>| {
        let imported = entry.old.as_ref().filter(|_| matches!(entry.work, Work::Import));
        let claim = entry.claim().or_else(|| Claim::all_of(&imported?.record).last())?;
        let (address, other) = (&entry.instance.address, first.entry(claim).or_insert(entry.instance.address.clone()));
        let error = Diagnostic::error(format!("`{other}` and `{address}` would manage the same object"));
        (other != address).then(|| error.at(entry.instance.span(None)).help("give one another name, or remove it"))
    };
    entries.iter().filter_map(clash).collect()
}

pub(super) fn may_move_to(heir: &Address) -> String {
    format!("it may move to `{heir}`, which cannot be planned yet")
}

/// Says so where a new object takes the identity of one that this round lets go. Gives the warnings.
pub(super) fn explain_handovers(entries: &mut Entries<'_>, removals: &[Removal]) -> Vec<Diagnostic> {
    let replaced = entries.iter().flatten().filter(|entry| entry.replace().is_some()).filter_map(|it| it.old.as_ref());
    let leaving: HashMap<_, _> = replaced
        .chain(removals.iter().map(|removal| &removal.old))
        .filter(|old| old.live.is_some() || old.via.is_none())
        .filter_map(|old| Some((Claim::identity_of(&old.record)?, (old.record.key.clone(), old.via.is_some()))))
        .collect();
    let mut warnings = Vec::new();
    for entry in entries.iter_mut().flatten().filter(|_| !leaving.is_empty()) {
        let Some((key, is_deleted)) = entry.claim().and_then(|claim| leaving.get(&claim)) else { continue };
        if !matches!(entry.work, Work::Create | Work::Replace(_)) || entry.shares_identity() {
            continue;
        }
        let (holder, instance) = (&key.address, &entry.instance);
        let adopts = instance.directives.adopt && instance.kind.described.upsert && entry.replace().is_none();
        let reason = if *is_deleted {
            format!("made once the object of `{holder}` is deleted, as the two have one identity")
        } else if adopts {
            format!("takes over the object that `{holder}` leaves behind")
        } else {
            let address = &instance.address;
            let warning = format!("`{holder}` leaves its object where `{address}` is to go, so that create will fail");
            warnings.push(Diagnostic::warning(warning).at(instance.span(None)).help("choose another name"));
            format!("`{holder}` leaves its object there, so this will fail")
        };
        entry.reasons.push(reason);
        if let Work::Replace(replace) = &mut entry.work {
            replace.obstructed = !is_deleted;
        }
    }
    warnings
}

/// `destroying` has the keys of the declared resources, all of which are to go.
pub(super) async fn plan_leftovers(
    resolver: &Resolver<'_>,
    entries: &[&Entry<'_>],
    recovery: &Recovery,
    destroying: Option<&BTreeMap<Address, Declared>>,
) -> Leftovers {
    let kept: HashSet<_> = entries.iter().filter_map(|entry| Some(&entry.old.as_ref()?.record.key)).collect();
    let state = &resolver.session.state;
    let records: Vec<_> =
        state.borrow().records.values().filter(|record| !kept.contains(&record.key)).cloned().collect();
    let mut leftovers = Leftovers::default();
    let removed = resolver.removed();
    for (address, span) in &removed {
        if let Some(entry) = entries.iter().find(|entry| address.contains(&entry.instance.address)) {
            let error =
                Diagnostic::error(format!("`removed` lists `{}`, which is still declared", entry.instance.address));
            leftovers.errors.push(error.at((*span).clone()).help("remove its block, or take it off the list"));
        }
    }
    if records.is_empty() {
        return leftovers;
    }

    let surviving = entries.iter().filter(|entry| !matches!(entry.work, Work::Create | Work::Replace(_)));
    let surviving = surviving.filter_map(|entry| Some((&entry.old.as_ref()?.record, &entry.instance.address)));
    let held =
        surviving.flat_map(|(record, address)| Claim::all_of(record).map(move |claim| (claim, address))).collect();
    let judge =
        Judge { resolver, recovery, destroying, held, removed: removed.into_iter().map(|(it, _)| it).collect() };
    let mut fates = stream::iter(records).map(|record| judge.fate(record)).buffered(CONCURRENT_READS);
    while let Some(fate) = fates.next().await {
        match fate {
            Ok(removal) => leftovers.removals.push(removal),
            Err(frozen) => leftovers.frozen.push(*frozen),
        }
    }
    leftovers
}

struct Judge<'j, 'a> {
    resolver: &'j Resolver<'a>,
    recovery: &'j Recovery,
    destroying: Option<&'j BTreeMap<Address, Declared>>,
    removed: Vec<Address>,
    /// What declared resources go on holding.
    held: HashMap<Claim, &'j Address>,
}

impl Judge<'_, '_> {
    async fn fate(&self, record: Arc<Record>) -> Result<Removal, Box<Frozen>> {
        let address = &record.key.address;
        let declared = self.destroying.and_then(|all| address.lineage().filter_map(|outer| all.get(&outer)).last());
        let protected = record.settings.protected || declared.is_some_and(|it| it.protected);
        let removal = |live: Option<_>, via, reason: &str| Removal {
            old: Old { record: record.clone(), live: live.map(Box::new), via },
            protected,
            reason: reason.to_owned(),
        };
        let freeze = |hold: Rc<Hold>, error| {
            let origin = self.resolver.graph().find(&hold.origin).or_else(|| self.resolver.driver_node(&hold.origin));
            let deferred_by = origin.filter(|_| hold.kind == HoldKind::Deferred);
            Box::new(Frozen { record: record.clone(), hold, deferred_by, error })
        };
        let refuse = |error: Diagnostic| {
            let hold = Hold { kind: HoldKind::Broken, reason: error.message.clone(), origin: address.clone() };
            freeze(Rc::new(hold), Some(error))
        };

        if self.removed.iter().any(|outer| outer.contains(address)) {
            return Ok(removal(None, None, "`removed` lists it; the object is left as it is"));
        }
        if let Some(hold) = self.hold_on(&record) {
            return Err(freeze(hold, None));
        }
        if record.settings.retain || declared.is_some_and(|it| it.retain) {
            return Ok(removal(None, None, "it is retained; the object is left as it is"));
        }
        if let Some(holder) = Claim::all_of(&record).find_map(|claim| self.held.get(&claim)) {
            return Ok(removal(None, None, &format!("`{holder}` manages the same object")));
        }

        let driver = match self.resolver.driver(&record.driver) {
            DriverStanding::Ready(driver) => driver,
            DriverStanding::Held(hold) if self.destroying.is_none() => return Err(freeze(hold, None)),
            DriverStanding::Held(hold) => {
                return Err(refuse(unusable(&record.driver, &hold.reason)));
            }
            DriverStanding::Gone => return Err(refuse(self.driver_is_gone(&record.driver))),
        };
        let target = driver.target(Rights::Read).await.map_err(|error| refuse(unusable(&driver.name, error)))?;
        if target != record.target {
            return Err(refuse(unreachable_record(&record, &driver, target)));
        }
        let kind = driver.kind_of(&record).map_err(refuse)?;
        let unreadable = |error| refuse(Diagnostic::error(format!("cannot plan the delete of `{address}`: {error}")));
        let live = driver.refresh(&kind, &record).await.map_err(unreadable)?;
        let heir = self.resolver.graph().heir(address).map(|heir| heir.address.clone());
        let state = self.resolver.session.state.borrow();
        let heir = heir.filter(|heir| self.destroying.is_none() && state.current(heir).is_some());
        let reason = match (&live, &record.key.deposed, heir) {
            (None, ..) => "the object is already gone".to_owned(),
            (_, Some(_), _) => "an earlier replace left this object behind".to_owned(),
            (.., Some(heir)) => format!("it is not moved, as `{heir}` already has an object"),
            _ => String::new(),
        };
        Ok(removal(live, Some((driver, kind)), &reason))
    }

    fn hold_on(&self, record: &Record) -> Option<Rc<Hold>> {
        let (graph, address) = (self.resolver.graph(), &record.key.address);
        let unsettled = self.recovery.unsettled.get(address).cloned();
        if unsettled.is_some() || self.destroying.is_some() || record.key.deposed.is_some() {
            return unsettled;
        }
        if let Standing::Undecided(node) = graph.standing(address) {
            return graph[node].hold.clone();
        }
        let heir = graph.heir(address)?;
        let Hold { kind, origin, .. } = &**heir.hold.as_ref()?;
        Some(Rc::new(Hold { kind: *kind, reason: may_move_to(&heir.address), origin: origin.clone() }))
    }

    fn driver_is_gone(&self, driver: &Address) -> Diagnostic {
        let state = self.resolver.session.state.borrow();
        // A few are enough to name, and each of many records asks.
        let own = state.records.values().filter(|record| record.driver == *driver).take(5);
        let names = listed(own.map(|record| &record.key.address));
        Diagnostic::error(format!("driver `{driver}` is no longer in the stack file, but still has resources: {names}"))
            .help(
                "to delete them, put the driver back until they are gone; to leave them as they are, list them under \
             `removed` or run `caisson state forget`",
            )
    }
}
