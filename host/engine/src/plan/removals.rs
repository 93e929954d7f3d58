//! Decides what happens to the records that no instance keeps.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::grants::Rights;
use caisson_model::state::{Mutation, Record};
use caisson_model::{Address, Diagnostic};
use futures_util::stream::{self, StreamExt};

use super::decide::unreachable_record;
use super::entry::{Claim, Entry, Frozen, Old, Removal, Work, is_same_object};
use super::order::Entries;
use crate::compare::listed;
use crate::drivers::{CONCURRENT_READS, unusable};
use crate::error::shell_word;
use crate::recovery::Recovery;
use crate::resolve::{
    Declared, DriverStanding, Guard, GuardFinder, Guards, Hold, HoldKind, Resolver, Standing,
};

#[derive(Default)]
pub(super) struct Leftovers {
    pub removals: Vec<Removal>,
    pub frozen: Vec<Frozen>,
    pub errors: Vec<Diagnostic>,
}

/// Judges the moves that a pass assumed. Gives the records that only looked renamed, and the
/// mistakes.
pub(super) fn check_moves(
    resolver: &Resolver<'_>,
    entries: &[Box<Entry<'_>>],
) -> (HashMap<Address, Option<Rc<Hold>>>, Vec<Diagnostic>) {
    let (graph, removed) = (resolver.graph(), resolver.removed());
    let (mut staying, mut errors) = (HashMap::new(), Vec::new());
    let mut moves: Vec<_> = entries
        .iter()
        .filter_map(|entry| Some((entry.moved_from()?, &entry.instance)))
        .collect();
    moves.sort_by_key(|(from, instance)| {
        (*from, !instance.earlier.contains(from), &instance.address)
    });
    for (at, (from, instance)) in moves.iter().enumerate() {
        let taken = at
            .checked_sub(1)
            .map(|before| moves[before])
            .filter(|(other, _)| other == from);
        let (hold, obstacle) = match (graph.standing(from), taken) {
            (Standing::Undecided(node), _) => (
                graph[node].hold.clone(),
                "it may still be declared".to_owned(),
            ),
            (Standing::Declared, _) => (None, "it is still declared".to_owned()),
            (_, Some((_, other))) => (None, format!("`{}` takes it too", other.address)),
            _ if removed.iter().any(|(outer, _)| outer.contains(from)) => {
                (None, "`removed` lists it".to_owned())
            }
            (Standing::Gone, None) => continue,
        };
        if instance.earlier.contains(from) {
            let error = Diagnostic::error(format!(
                "`{}` cannot be moved from `{from}`: {obstacle}",
                instance.address
            ));
            errors.push(
                error
                    .at(instance.span(None))
                    .help("apply the move first, and reuse the old name afterwards"),
            );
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
        let imported = entry
            .old
            .as_ref()
            .filter(|_| matches!(entry.work, Work::Import));
        let claim = entry
            .claim()
            .or_else(|| Some(Claim::id_of(&imported?.record, Some(&entry.instance.kind))))?;
        let (address, other) = (
            &entry.instance.address,
            first.entry(claim).or_insert(entry.instance.address.clone()),
        );
        let error = Diagnostic::error(format!(
            "`{other}` and `{address}` would manage the same object"
        ));
        (other != address).then(|| {
            error
                .at(entry.instance.span(None))
                .help("give one another name, or remove it")
        })
    };
    entries.iter().filter_map(clash).collect()
}

pub(super) fn may_move_to(heir: &Address) -> String {
    format!("it may move to `{heir}`, which cannot be planned yet")
}

/// Says so where a new object takes the identity of one that this round lets go. Gives the
/// warnings.
pub(super) fn explain_handovers(
    entries: &mut Entries<'_>,
    removals: &[Removal],
) -> Vec<Diagnostic> {
    let replaced = entries
        .iter()
        .flatten()
        .filter(|entry| entry.replace().is_some())
        .filter_map(|it| it.old.as_ref());
    let leaving: HashMap<_, _> = replaced
        .chain(removals.iter().map(|removal| &removal.old))
        .filter(|old| old.live.is_some() || old.via.is_none())
        .filter_map(|old| {
            Some((
                Claim::identity_of(&old.record)?,
                (old.record.key.clone(), old.via.is_some()),
            ))
        })
        .collect();
    let mut warnings = Vec::new();
    for entry in entries.iter_mut().flatten().filter(|_| !leaving.is_empty()) {
        let Some((key, is_deleted)) = entry.claim().and_then(|claim| leaving.get(&claim)) else {
            continue;
        };
        if !matches!(entry.work, Work::Create | Work::Replace(_)) || entry.shares_identity() {
            continue;
        }
        let (holder, instance) = (&key.address, &entry.instance);
        let adopts = instance.directives.adopt
            && instance.kind.described.upsert
            && entry.replace().is_none();
        let reason = if *is_deleted {
            format!("made once the object of `{holder}` is deleted, as the two have one identity")
        } else if adopts {
            format!("takes over the object that `{holder}` leaves behind")
        } else {
            let address = &instance.address;
            let warning = format!(
                "`{holder}` leaves its object where `{address}` is to go, so that create will fail"
            );
            warnings.push(
                Diagnostic::warning(warning)
                    .at(instance.span(None))
                    .help("choose another name"),
            );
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
    let kept: HashSet<_> = entries
        .iter()
        .filter_map(|entry| Some(&entry.old.as_ref()?.record.key))
        .collect();
    let state = &resolver.session.state;
    let records: Vec<_> = state
        .borrow()
        .records
        .values()
        .filter(|record| !kept.contains(&record.key))
        .cloned()
        .collect();
    let mut leftovers = Leftovers::default();
    let removed = resolver.removed();
    for (address, span) in &removed {
        if let Some(entry) = entries
            .iter()
            .find(|entry| address.contains(&entry.instance.address))
        {
            let error = Diagnostic::error(format!(
                "`removed` lists `{}`, which is still declared",
                entry.instance.address
            ));
            leftovers.errors.push(
                error
                    .at((*span).clone())
                    .help("remove its block, or take it off the list"),
            );
        }
    }
    leftovers.frozen = awaited_creates(entries, recovery);
    if records.is_empty() {
        return leftovers;
    }

    let mut held: HashMap<_, Vec<_>> = HashMap::new();
    for entry in entries
        .iter()
        .filter(|entry| !matches!(entry.work, Work::Create | Work::Replace(_)))
    {
        let Some(Old { record, .. }) = &entry.old else {
            continue;
        };
        // A record that is being imported has no identity yet.
        let identity = record
            .identity
            .as_deref()
            .or(entry.promise.identity.as_deref());
        let by_id = Claim::id_of(record, Some(&entry.instance.kind));
        for claim in Claim::identity_of(record).into_iter().chain([by_id]) {
            held.entry(claim)
                .or_default()
                .push((&entry.instance.address, identity));
        }
    }
    let guards = guards_of(resolver, &records, destroying.is_some());
    let judge = Judge {
        resolver,
        recovery,
        destroying,
        held,
        removed: removed.into_iter().map(|(it, _)| it).collect(),
    };
    let fates = stream::iter(records.into_iter().zip(guards))
        .map(|(record, guards)| judge.fate(record, guards));
    let mut fates = fates.buffered(CONCURRENT_READS);
    while let Some(fate) = fates.next().await {
        match fate {
            Ok(removal) => {
                leftovers
                    .errors
                    .extend(undecidable_retention_warning(&removal));
                leftovers.removals.push(removal);
            }
            Err(frozen) => leftovers.frozen.push(*frozen),
        }
    }
    leftovers
}

/// An object that may yet appear holds its identity, and needs what it was made in, just as a
/// recorded one does.
fn awaited_creates(entries: &[&Entry<'_>], recovery: &Recovery) -> Vec<Frozen> {
    let repeated: HashSet<_> = entries
        .iter()
        .filter_map(|entry| Some(&entry.repeats.as_ref()?.token))
        .collect();
    let mut frozen = Vec::new();
    for (address, awaited) in &recovery.awaited {
        let makes_an_object = matches!(
            awaited.intent.mutation,
            Mutation::Create | Mutation::Replace
        );
        if makes_an_object && !repeated.contains(&awaited.intent.token) {
            let (record, hold) = (
                Arc::new(awaited.intent.record.clone()),
                recovery.unsettled[address].clone(),
            );
            frozen.push(Frozen {
                record,
                hold,
                deferred_by: None,
                is_awaited: true,
                error: None,
            });
        }
    }
    frozen
}

/// What the blocks say of each record whose instance they do not declare, in case that changed in
/// the same edit.
fn guards_of(resolver: &Resolver<'_>, records: &[Arc<Record>], is_destroying: bool) -> Vec<Guards> {
    let mut finder = GuardFinder::new(resolver);
    let mut all = Vec::new();
    for record in records {
        let standing = resolver.graph().standing(&record.key.address);
        let mut guards = match standing {
            Standing::Gone => finder.guards_of(&record.key.address),
            Standing::Undecided(_) if is_destroying => finder.guards_of(&record.key.address),
            Standing::Undecided(_) | Standing::Declared => Guards::default(),
        };
        if let Standing::Undecided(_) = standing {
            // `destroy` overlooks a block that does not evaluate, but for the guards that are plain
            // to read.
            for guard in [&mut guards.protected, &mut guards.retain] {
                if *guard == Guard::Undecidable {
                    *guard = Guard::Off;
                }
            }
        } else if is_destroying && guards.retain == Guard::Undecidable {
            // This is how the user deletes such an object after all, so it only has to pass the
            // gate.
            guards = Guards {
                protected: Guard::On,
                retain: Guard::Off,
            };
        }
        all.push(guards);
    }
    all
}

const UNDECIDABLE_RETENTION: &str =
    "its `deletionPolicy` cannot be evaluated any more; the object is left as it is";

fn undecidable_retention_warning(removal: &Removal) -> Option<Diagnostic> {
    if !removal.is_retained_in_doubt {
        return None;
    }
    let address = &removal.old.record.key.address;
    let word = shell_word(address.as_str());
    let warning = format!(
        "`{address}` is forgotten and not deleted, as its `deletionPolicy` might be `retain`"
    );
    let help =
        format!("to delete it, first run `caisson destroy --allow-replace={word} --target={word}`");
    Some(Diagnostic::warning(warning).help(help))
}

struct Judge<'j, 'a> {
    resolver: &'j Resolver<'a>,
    recovery: &'j Recovery,
    destroying: Option<&'j BTreeMap<Address, Declared>>,
    removed: Vec<Address>,
    /// What declared resources go on holding: under each claim, their addresses and identities.
    held: HashMap<Claim, Vec<(&'j Address, Option<&'j str>)>>,
}

impl Judge<'_, '_> {
    async fn fate(&self, record: Arc<Record>, guards: Guards) -> Result<Removal, Box<Frozen>> {
        let address = &record.key.address;
        let declared = self
            .destroying
            .and_then(|all| address.lineage().filter_map(|outer| all.get(&outer)).last());
        let protected = record.settings.protected
            || declared.is_some_and(|it| it.protected)
            || guards.protected != Guard::Off;
        let awaited_delete = self
            .recovery
            .awaited_delete(address)
            .filter(|intent| intent.record.key == record.key);
        let removal = |live: Option<_>, via, reason: &str| Removal {
            old: Old {
                record: record.clone(),
                live: live.map(Box::new),
                via,
            },
            protected,
            is_retained_in_doubt: false,
            repeats: awaited_delete.cloned(),
            reason: reason.to_owned(),
        };
        let freeze = |hold: Rc<Hold>, error| {
            let origin = self
                .resolver
                .graph()
                .find(&hold.origin)
                .or_else(|| self.resolver.driver_node(&hold.origin));
            let is_awaited = self.recovery.awaited.contains_key(&hold.origin);
            let deferred_by = if hold.kind == HoldKind::Deferred && !is_awaited {
                origin
            } else {
                None
            };
            Box::new(Frozen {
                record: record.clone(),
                hold,
                deferred_by,
                is_awaited,
                error,
            })
        };
        let refuse = |error: Diagnostic| {
            let hold = Hold {
                kind: HoldKind::Broken,
                reason: error.message.clone(),
                origin: address.clone(),
            };
            freeze(Rc::new(hold), Some(error))
        };

        if self.removed.iter().any(|outer| outer.contains(address))
            && !self.recovery.awaited.contains_key(address)
        {
            return Ok(removal(
                None,
                None,
                "`removed` lists it; the object is left as it is",
            ));
        }
        // What is to be kept has to wait for an earlier delete, but another delete need not.
        let is_kept = record.settings.retain
            || declared.is_some_and(|it| it.retain)
            || guards.retain != Guard::Off
            || self.removed.iter().any(|outer| outer.contains(address));
        if let Some(hold) = self.hold_on(&record, awaited_delete.is_some() && !is_kept) {
            return Err(freeze(hold, None));
        }
        if record.settings.retain
            || declared.is_some_and(|it| it.retain)
            || guards.retain == Guard::On
        {
            return Ok(removal(
                None,
                None,
                "it is retained; the object is left as it is",
            ));
        }
        if guards.retain == Guard::Undecidable {
            return Ok(Removal {
                is_retained_in_doubt: true,
                ..removal(None, None, UNDECIDABLE_RETENTION)
            });
        }
        let shared_with =
            |holder: &Address| removal(None, None, &format!("`{holder}` manages the same object"));
        if let Some((holder, _)) =
            Claim::identity_of(&record).and_then(|claim| self.held.get(&claim)?.first())
        {
            return Ok(shared_with(holder));
        }
        let by_id = Claim::id_of(&record, self.resolver.session.kind_of(&record).as_deref());
        let holders_of_id = self.held.get(&by_id).map_or(&[][..], Vec::as_slice);
        if let Some((holder, _)) = holders_of_id
            .iter()
            .find(|(_, it)| it.is_none() || record.identity.is_none())
        {
            return Ok(shared_with(holder));
        }

        let driver = match self.resolver.driver(&record.driver) {
            DriverStanding::Ready(driver) => driver,
            DriverStanding::Held(hold) if self.destroying.is_none() => {
                return Err(freeze(hold, None));
            }
            DriverStanding::Held(hold) => {
                return Err(refuse(unusable(&record.driver, &hold.reason)));
            }
            DriverStanding::Gone => return Err(refuse(self.driver_is_gone(&record.driver))),
        };
        let target = driver
            .target(Rights::Read)
            .await
            .map_err(|error| refuse(unusable(&driver.name, error)))?;
        if target != record.target {
            return Err(refuse(unreachable_record(&record, &driver, target)));
        }
        let kind = driver.kind_of(&record).map_err(refuse)?;
        let unreadable = |error| {
            refuse(Diagnostic::error(format!(
                "cannot plan the delete of `{address}`: {error}"
            )))
        };
        let live = driver.refresh(&kind, &record).await.map_err(unreadable)?;
        for (holder, identity) in holders_of_id {
            if let Some(live) = &live
                && is_same_object(&driver, &kind, &record, live, *identity)
                    .await
                    .map_err(unreadable)?
            {
                return Ok(shared_with(holder));
            }
        }
        let heir = self
            .resolver
            .graph()
            .heir(address)
            .map(|heir| heir.address.clone());
        let state = self.resolver.session.state.borrow();
        let heir = heir.filter(|heir| self.destroying.is_none() && state.current(heir).is_some());
        let reason = match (&live, &record.key.deposed, heir) {
            (None, ..) => "the object is already gone".to_owned(),
            (_, Some(_), _) => "an earlier replace left this object behind".to_owned(),
            (.., Some(heir)) => format!("it is not moved, as `{heir}` already has an object"),
            _ if guards.protected == Guard::Undecidable => {
                "its `protected` cannot be evaluated any more, and so counts as true".to_owned()
            }
            _ => String::new(),
        };
        Ok(removal(live, Some((driver, kind)), &reason))
    }

    fn hold_on(&self, record: &Record, repeats_delete: bool) -> Option<Rc<Hold>> {
        let (graph, address) = (self.resolver.graph(), &record.key.address);
        let unsettled = if repeats_delete {
            None
        } else {
            self.recovery.unsettled.get(address).cloned()
        };
        if unsettled.is_some() || self.destroying.is_some() || record.key.deposed.is_some() {
            return unsettled;
        }
        if let Standing::Undecided(node) = graph.standing(address) {
            return graph[node].hold.clone();
        }
        let heir = graph.heir(address)?;
        let Hold { kind, origin, .. } = &**heir.hold.as_ref()?;
        Some(Rc::new(Hold {
            kind: *kind,
            reason: may_move_to(&heir.address),
            origin: origin.clone(),
        }))
    }

    fn driver_is_gone(&self, driver: &Address) -> Diagnostic {
        let state = self.resolver.session.state.borrow();
        // A few are enough to name, and each of many records asks.
        let own = state
            .records
            .values()
            .filter(|record| record.driver == *driver)
            .take(5);
        let names = listed(own.map(|record| &record.key.address));
        Diagnostic::error(format!(
            "driver `{driver}` is no longer in the stack file, but still has resources: {names}"
        ))
        .help(
            "to delete them, put the driver back until they are gone; to leave them as they \
                 are, list them under `removed` or run `caisson state forget`",
        )
    }
}
