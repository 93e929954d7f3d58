use std::path::Path;
use std::sync::Arc;

use caisson_model::records::{
    Change, DriverRecord, Intent, Lock, LockPhase, Mutation, Record, RecordKey, Snapshot,
};
use caisson_model::setup::{DriverSource, Grants};
use caisson_model::{Address, Value};

use super::arrival::{arrive, undo_arrival};
use super::departure::depart;
use super::folders::Folders;
use super::forget::{forget_records, forget_unfinished};
use super::import::{ImportOptions, import_state};
use super::r#move::move_records;
use super::refusal::Refusal;
use super::survey::Survey;
use crate::reports::error::Error;
use crate::reports::plan::ActionKind;
use crate::reports::plan::Blocked;

fn address(text: &str) -> Address {
    text.parse().unwrap()
}

/// Reads a state that is written as `address<dependency,dependency`, with spaces between records.
/// `!` before a record protects it, `~` deposes it, and `?` makes it an unfinished create.
fn state(text: &str) -> Snapshot {
    let mut snapshot = Snapshot::default();
    for word in text.split_whitespace() {
        let (name, dependencies) = word.split_once('<').unwrap_or((word, ""));
        let mut record = Record::default();
        record.key = RecordKey::current(address(name.trim_start_matches(['!', '~', '?'])));
        record.dependencies = Address::parse_list(dependencies).unwrap();
        record.settings.protected = name.contains('!');
        if name.contains('~') {
            record.key.deposed = Some("successor".into());
        }
        if name.contains('?') {
            let token = snapshot.intents.len().to_string().into();
            let intent = Intent::new(token, Mutation::Create, record);
            snapshot.apply(Change::PutIntent(Arc::new(intent)));
        } else {
            snapshot.apply(Change::PutRecord(Arc::new(record)));
        }
    }
    snapshot
}

fn locked(mut snapshot: Snapshot, retained: &str) -> Snapshot {
    let retained = Address::parse_list(retained).unwrap();
    snapshot.lock = Some(Lock {
        phase: LockPhase::Locked,
        who: "ci".into(),
        since_ms: 1,
        reason: None,
        steps: retained.iter().map(|at| (at.clone(), Vec::new())).collect(),
        retained,
    });
    snapshot
}

fn changed(mut snapshot: Snapshot, changes: Vec<Change>) -> Snapshot {
    for change in changes {
        snapshot.apply(change);
    }
    snapshot
}

fn moved(snapshot: Snapshot, from: &str, to: &str) -> Result<Snapshot, Refusal> {
    let changes = move_records(&snapshot, &address(from), &address(to))?.changes;
    Ok(changed(snapshot, changes))
}

fn forgotten(snapshot: Snapshot, scopes: &str, allowed: &str) -> Result<Snapshot, Refusal> {
    let [scopes, allowed] = [scopes, allowed].map(|list| Address::parse_list(list).unwrap());
    let changes = forget_records(&snapshot, &scopes, &allowed)?.changes;
    Ok(changed(snapshot, changes))
}

#[track_caller]
fn check_move(before: &str, from: &str, to: &str, after: &str) {
    assert_eq!(moved(state(before), from, to), Ok(state(after)));
}

#[track_caller]
fn check_forget(before: &str, scopes: &str, after: &str) {
    assert_eq!(forgotten(state(before), scopes, ""), Ok(state(after)));
}

#[test]
fn dependencies_follow_a_move() {
    check_move("a ab b<a,ab", "a", "z", "ab b<ab,z z");
    check_move("db/a db/b<db/a x<db", "db", "pg", "pg/a pg/b<pg/a x<pg");
    check_move(
        "db/a db/db/a x<db",
        "db",
        "db/db",
        "db/db/a db/db/db/a x<db/db",
    );
}

#[test]
fn an_object_that_leaves_a_stack_is_still_waited_for() {
    check_move("db/a db/b x<db", "db/a", "a", "a db/b x<a,db");
}

#[test]
fn an_object_that_joins_a_stack_closes_no_cycle() {
    check_move("db/a x<db y<x", "y", "db/y", "db/a db/y<x x<db/a");
}

#[test]
fn a_forgotten_object_hands_its_dependencies_on() {
    check_forget("a db/b<a db/c<db/b d<db/c", "db", "a d<a");
    check_forget("a db/b<a db/c d<db", "db/b", "a d<a,db db/c");
}

#[test]
fn deposed_objects_unfinished_actions_and_the_lock_follow() {
    let before = locked(state("a ~a b ?c<a ?a"), "a,b");
    assert_eq!(
        moved(before.clone(), "a", "z"),
        Ok(locked(state("z ~z b ?c<z ?z"), "z,b"))
    );
    assert_eq!(forgotten(before, "a", ""), Ok(locked(state("b ?c"), "b")));
}

#[test]
fn a_record_that_an_edit_does_not_concern_is_not_written() {
    let snapshot = state("a b c d<c,b");
    let changes = forget_records(&snapshot, &[address("a")], &[]).unwrap();
    let removal = Change::RemoveRecord(RecordKey::current(address("a")));
    assert_eq!(changes.changes, [removal]);
}

#[test]
fn a_move_that_would_lose_or_mangle_a_record_is_refused() {
    let refusal = |from, to| moved(state(r#"site["eu"] b ?c"#), from, to).unwrap_err();
    assert_eq!(refusal("b", "b"), Refusal::SameAddress(address("b")));
    assert_eq!(refusal("b", "c"), Refusal::Occupied(address("c")));
    assert_eq!(
        refusal("site", r#"x["k"]"#),
        Refusal::TwoKeys {
            address: address(r#"site["eu"]"#),
            to: address(r#"x["k"]"#),
        }
    );
    assert_eq!(refusal("bb", "z").help().unwrap(), "did you mean `b`?");
}

#[test]
fn each_protected_resource_must_be_allowed_by_its_own_address() {
    let before = state("!db/a !~db/a db/b !~db/b db/c !d");
    let blocked = ["db/a", "db/b"].map(|resource| Blocked {
        resource: address(resource),
        action: ActionKind::Forget,
    });
    assert_eq!(
        forgotten(before.clone(), "db", "db"),
        Err(Refusal::Guarded(Error::Protected(blocked.into())))
    );
    assert_eq!(forgotten(before, "db", "db/a,db/b"), Ok(state("!d")));
}

#[test]
fn forgetting_unfinished_actions_keeps_the_records() {
    let before = state("!a b ?c ?a");
    let changes = forget_unfinished(&before, &[address("a")]).unwrap().changes;
    assert_eq!(changed(before.clone(), changes), state("!a b ?c"));
    assert_eq!(
        forget_unfinished(&before, &[address("b")]),
        Err(Refusal::NothingUnfinished)
    );
}

#[test]
fn an_import_overwrites_only_by_force_and_never_a_lock() {
    let import = |current, force| import_state(&current, state("a"), ImportOptions { force });
    assert_eq!(import(state(""), false), Ok(Some(state("a"))));
    assert_eq!(import(state("?b"), false), Err(Refusal::NotEmpty));
    assert_eq!(import(state("b"), true), Ok(Some(state("a"))));
    assert!(matches!(
        import(locked(state(""), ""), true),
        Err(Refusal::Guarded(Error::Locked(_)))
    ));

    let mut same_in_another_store = state("a");
    same_in_another_store.lineage = "other".into();
    same_in_another_store.serial = 7;
    assert_eq!(import(same_in_another_store, false), Ok(None));
}

fn sibling_folders() -> Folders<'static> {
    Folders::new(Path::new("/work/one"), Path::new("/work/two"))
}

/// Moves into a stack that has `held`, and checks that undoing it leaves only that.
#[track_caller]
fn check_move_out(before: &str, [from, to]: [&str; 2], staying: &str, arriving: &str) {
    let [from, to] = [from, to].map(|text| Address::try_from(text.to_owned()).unwrap());
    let departure = depart(&state(before), &from, &to).unwrap();
    assert_eq!(
        changed(state(before), departure.changes.clone()),
        state(staying)
    );

    let held = state("held");
    let arrival = arrive(&departure, &held, &Survey::default(), sibling_folders()).unwrap();
    let arrived = changed(held.clone(), arrival.changes);
    assert_eq!(arrived, state(&format!("held {arriving}")));
    let undoing = undo_arrival(&arrived, &departure.addresses, &arrival.added_drivers);
    assert_eq!(changed(arrived, undoing), held);
}

#[test]
fn each_stack_keeps_the_order_of_deletes_that_ran_through_the_other() {
    check_move_out(
        "net t/a<net x<t/a t/b<x y<t",
        ["t", "u"],
        "net x<net y<net,x",
        "u/a u/b<u/a",
    );
    let departure = depart(&state("a b<a c<b"), &address("b"), &address("b")).unwrap();
    let warnings: Vec<_> = departure.warnings.iter().map(|it| &it.message).collect();
    let expected = [
        "what stays depends on what moves: `c`",
        "what moves depends on what stays: `b`",
    ];
    assert_eq!(warnings, expected);
}

#[test]
fn deposed_objects_and_unfinished_actions_move_to_the_other_stack() {
    check_move_out("!t/a ~t/a ?t/b<t/a c", ["t", "."], "c", "!a ~a ?b<a");
    check_move_out("a db/b c<a,db", [".", "t"], "", "t/a t/db/b t/c<t/a,t/db");
}

#[test]
fn a_dependency_on_a_stack_that_is_split_names_what_moves_of_it() {
    check_move_out("t/a t/b<x t/c x<t/a", ["t/b", "b"], "t/a t/c x<t/a", "b");
    check_move_out(
        r#"t["1"]/a t["2"]/a<t["1"] t["1"]/b<t["1"]/a"#,
        [r#"t["1"]"#, "."],
        r#"t["2"]/a"#,
        "a b<a",
    );
}

#[test]
fn a_policy_keeps_a_secret_from_a_driver_that_did_not_have_it() {
    let with_driver = |mut snapshot: Snapshot, config: &str| {
        let source = DriverSource {
            location: "rest".into(),
            sha256: None,
        };
        let driver = DriverRecord::new(source, "00".into(), config.into(), Grants::default());
        snapshot.drivers.insert(Address::root(), driver);
        snapshot
    };
    let mut source = with_driver(state("a"), "ours");
    for record in source.records.values_mut() {
        Arc::make_mut(record).config = Value::Secret(Box::new("s".into()));
    }
    let departure = depart(&source, &address("a"), &address("a")).unwrap();
    let mut survey = Survey::default();
    survey.confines_secrets = true;
    let arrive_at = |destination| arrive(&departure, &destination, &survey, sibling_folders());
    assert_eq!(
        arrive_at(state("")).unwrap().added_drivers,
        [Address::root()]
    );
    assert!(arrive_at(with_driver(state(""), "ours")).is_ok());
    let refusal = arrive_at(with_driver(state(""), "theirs")).unwrap_err();
    assert!(matches!(refusal, Refusal::SecretConfined { .. }));
}
