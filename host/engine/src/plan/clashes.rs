//! Checks the decisions against each other, where two of them lay claim to one record or object.

use std::collections::HashMap;

use caisson_model::{Address, Diagnostic};

use super::decision::{Decision, Work};
use super::decisions::Decisions;
use super::planner::NotRenamed;
use crate::object_keys::{IdKey, IdentityKey};
use crate::resolve::graph::{Declaration, Graph};

#[derive(Default)]
pub(super) struct MoveCheck {
    /// The records that only looked renamed, because a new instance has their identity.
    pub not_renamed: NotRenamed,
    /// The moves that a `movedFrom` asks for and that cannot be made.
    pub mistakes: Vec<Diagnostic>,
}

/// Judges the moves that a walk assumed. A record can move only if its old address is really gone.
pub(super) fn check_moves(graph: &Graph, decisions: &Decisions) -> MoveCheck {
    let mut moves = Vec::new();
    for decision in decisions.instances() {
        if let Some(from) = decision.moved_from() {
            moves.push((from, &decision.instance));
        }
    }
    // Of several that want one record, the first wins, and one with `movedFrom` comes first.
    moves.sort_by_key(|(from, instance)| {
        (
            *from,
            !instance.earlier_addresses.contains(from),
            &instance.address,
        )
    });

    let removed = graph.removed();
    let mut check = MoveCheck::default();
    let mut takers: HashMap<&Address, &Address> = HashMap::new();
    for (from, instance) in moves {
        let earlier_taker = takers.insert(from, &instance.address);
        let (objection, unresolved) = match (graph.declaration_of(from), earlier_taker) {
            (Declaration::Undecided(unresolved), _) => {
                ("it may still be declared".to_owned(), Some(unresolved))
            }
            (Declaration::Declared, _) => ("it is still declared".to_owned(), None),
            (Declaration::Gone, Some(other)) => (format!("`{other}` takes it too"), None),
            (Declaration::Gone, None) if removed.entry_for(from).is_some() => {
                ("`removed` lists it".to_owned(), None)
            }
            (Declaration::Gone, None) => continue,
        };
        if instance.earlier_addresses.contains(from) {
            let mistake = Diagnostic::error(format!(
                "`{}` cannot be moved from `{from}`: {objection}",
                instance.address
            ))
            .at(instance.span())
            .help("apply the move first, and reuse the old name afterwards");
            check.mistakes.push(mistake);
        } else {
            check.not_renamed.insert(from.clone(), unresolved);
        }
    }
    check
}

#[derive(PartialEq, Eq, Hash)]
enum ManagedObject {
    ByIdentity(IdentityKey),
    /// An imported object with no identity is known by its id and its scope.
    ById(IdKey, String),
}

/// Returns a mistake for each resource that would manage the same object as an earlier one.
pub(super) fn check_identities(decisions: &Decisions) -> Vec<Diagnostic> {
    let mut managers = HashMap::new();
    let mut mistakes = Vec::new();
    for decision in decisions.instances() {
        let Some(object) = managed_object(decision) else {
            continue;
        };
        let address = &decision.instance.address;
        let first = *managers.entry(object).or_insert(address);
        if first != address {
            let mistake = Diagnostic::error(format!(
                "`{first}` and `{address}` would manage the same object"
            ));
            mistakes.push(
                mistake
                    .at(decision.instance.span())
                    .help("give one another name, or remove it"),
            );
        }
    }
    mistakes
}

fn managed_object(decision: &Decision) -> Option<ManagedObject> {
    if let Some(key) = decision.identity_key() {
        return Some(ManagedObject::ByIdentity(key));
    }
    let (Work::Import, Some(old)) = (&decision.work, &decision.old) else {
        return None;
    };
    let scope = decision
        .instance
        .client
        .description()
        .id_scope
        .of(&old.record.config);
    Some(ManagedObject::ById(IdKey::of(&old.record), scope))
}

/// Returns a mistake for each entry of `removed` that names something which is still declared.
pub(super) fn check_removed(graph: &Graph, decisions: &Decisions) -> Vec<Diagnostic> {
    let removed = graph.removed();
    let mut mistakes: Vec<Diagnostic> = Vec::new();
    for decision in decisions.instances() {
        let address = &decision.instance.address;
        let Some(span) = removed.entry_for(address) else {
            continue;
        };
        if mistakes
            .iter()
            .all(|earlier| earlier.span.as_ref() != Some(span))
        {
            let message = format!("`removed` lists `{address}`, which is still declared");
            let help = "remove its block, or take it off the list";
            mistakes.push(Diagnostic::error(message).at(span.clone()).help(help));
        }
    }
    mistakes
}

/// Says so wherever a new object needs the identity of one that this round deletes or forgets.
pub(super) fn explain_identity_handovers(decisions: &mut Decisions) {
    let mut leaving = HashMap::new();
    for old in decisions.leaving_objects() {
        let is_already_gone = old.is_to_be_deleted() && old.live.is_none();
        if !is_already_gone && let Some(key) = IdentityKey::of(&old.record) {
            leaving.insert(key, (old.record.address().clone(), old.is_to_be_deleted()));
        }
    }
    if leaving.is_empty() {
        return;
    }

    for decision in decisions.instances_mut() {
        if !decision.makes_an_object() || decision.keeps_identity() {
            continue;
        }
        let Some((holder, is_deleted)) = decision.identity_key().and_then(|key| leaving.get(&key))
        else {
            continue;
        };
        let instance = &decision.instance;
        let reason = if *is_deleted {
            format!("made once the object of `{holder}` is deleted, as the two have one identity")
        } else if instance.adopts() && !decision.is_replace() {
            format!("takes over the object that `{holder}` leaves behind")
        } else {
            let address = &instance.address;
            let warning = Diagnostic::warning(format!(
                "`{holder}` leaves its object where `{address}` is to go, so that create will fail"
            ));
            decision
                .warnings
                .push(warning.at(instance.span()).help("choose another name"));
            format!("`{holder}` leaves its object there, so this will fail")
        };
        decision.reasons.push(reason);
        decision.identity_stays_taken = !is_deleted;
    }
}
