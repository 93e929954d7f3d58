//! What holds for every store. The including module supplies the store.

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use caisson_model::Value;
use caisson_model::records::{Change, RecordKey, Snapshot};
use caisson_state::{Error, FORMAT, Outcome};

use super::site::{
    KEY, OTHER_KEY, SECRET, Site, Worker, built_from, commit, contents, everything, holds, intent,
    put, record,
};
use super::{set_format, stored_bytes};

#[test]
fn every_kind_of_entry_comes_back_and_no_secret_is_stored_plainly() {
    let site = Site::new();
    assert_eq!(site.store().read_state().unwrap(), Snapshot::default());
    commit(&site.store(), &everything());
    assert_eq!(
        contents(site.store().read_state().unwrap()),
        built_from(everything())
    );
    let stored = stored_bytes(&site);
    assert!(holds(&stored, "readable") && !holds(&stored, SECRET));
}

#[test]
fn the_deepest_value_and_a_very_long_address_come_back() {
    let site = Site::new();
    let deep = (0..caisson_model::limits::NESTING_DEPTH)
        .fold(Value::Null, |inner, _| Value::List(vec![inner]));
    let mut random = fastrand::Rng::with_seed(1);
    let key: String = (0..10_000).map(|_| random.alphanumeric()).collect();
    let changes = vec![
        intent("t", record("a", deep), 0),
        put(&format!(r#"b["{key}\u0000"]"#), "long"),
    ];
    commit(&site.store(), &changes);
    assert_eq!(
        contents(site.store().read_state().unwrap()),
        built_from(changes)
    );
}

#[test]
fn random_commits_match_a_model() {
    let (site, mut random) = (Site::new(), fastrand::Rng::with_seed(7));
    let (mut lease, mut model) = site.store().acquire("apply").unwrap();
    for round in 0..30 {
        let change = |_| {
            let name = format!("r{}", random.u8(..6));
            match random.u8(..8) {
                0 | 1 => put(&name, &"x".repeat(random.usize(..6000))),
                2 => Change::RemoveRecord(RecordKey::current(name.parse().unwrap())),
                3 => intent(&name, record(&name, Value::Unknown), round),
                4 => Change::CloseIntent(name.into()),
                5 => Change::SetLock(None),
                6 => Change::SetOutputs(Default::default()),
                _ => random.choice(everything()).unwrap(),
            }
        };
        let changes: Vec<_> = (0..8).map(change).collect();
        lease.write(&changes).unwrap();
        for change in changes {
            model.apply(change);
        }
        (model.lineage, model.serial) = (lease.lineage().into(), round + 1);
        assert_eq!(site.store().read_state().unwrap(), model);
    }
}

#[test]
fn only_changes_move_the_serial() {
    let site = Site::new();
    commit(&site.store(), &[]);
    assert_eq!(site.store().read_state().unwrap(), Snapshot::default());
    commit(&site.store(), &[put("a", "1")]);
    let first = site.store().read_state().unwrap();
    commit(&site.store(), &[]);
    assert_eq!(site.store().read_state().unwrap(), first);
    commit(&site.store(), &[put("a", "2"), put("b", "2")]);
    let second = site.store().read_state().unwrap();
    assert_eq!(
        (first.serial, second.serial, first.lineage.len()),
        (1, 2, 32)
    );
    assert_eq!(first.lineage, second.lineage);
}

#[test]
fn the_history_tells_how_each_run_ended() {
    let site = Site::new();
    commit(&site.store(), &[put("a", "1")]);
    drop(site.store().acquire("destroy").unwrap());
    let _running = site.store().acquire("lock").unwrap();
    let runs = site.store().history(10).unwrap();
    let told = runs.iter().map(|run| {
        (
            &*run.holder.command,
            run.serial,
            run.ending.as_ref().map(|end| end.outcome),
        )
    });
    let expected = [
        ("lock", 1, None),
        ("destroy", 1, Some(Outcome::Abandoned)),
        ("apply", 0, Some(Outcome::Succeeded)),
    ];
    assert_eq!(told.collect::<Vec<_>>(), expected);
    assert_eq!(site.store().history(1).unwrap(), runs[..1]);
}

#[test]
fn environments_have_their_own_state_and_lease() {
    let site = Site::new();
    let [dev, prod] = ["dev", "prod"]
        .map(|name| site.store_with(|options| options.environment = Some(name.into())));
    let _held = dev.acquire("apply").unwrap();
    commit(&prod, &[put("a", "1")]);
    assert!(dev.read_state().unwrap().records.is_empty());
    assert!(matches!(dev.acquire("apply"), Err(Error::Held { .. })));
}

#[test]
fn a_second_writer_is_told_who_holds_the_lease_and_a_kill_frees_it() {
    if let Some((site, _)) = Site::of_worker() {
        let (mut lease, _) = site.store().acquire("apply").unwrap();
        lease
            .write(&[intent("t", record("a", Value::Null), u64::MAX)])
            .unwrap();
        Worker::say_ready();
        return thread::sleep(Duration::from_secs(60));
    }
    let site = Site::new();
    let mut holder = site.spawn(0);
    holder.wait_until_ready();
    let refusal = site.store().acquire("destroy").unwrap_err().to_string();
    assert!(
        refusal.contains(&format!("(pid {}, running `apply` since 20", holder.0.id())),
        "{refusal}"
    );
    assert_eq!(site.store().read_state().unwrap().intents.len(), 1);

    drop(holder);
    let (lease, snapshot) = site.store().acquire("apply").unwrap();
    assert_eq!(
        (snapshot.intents.len(), lease.unsettled_for()),
        (1, Duration::ZERO)
    );
}

#[test]
fn eight_processes_racing_on_one_stack_write_one_at_a_time() {
    const TURNS: usize = 3;
    if let Some((site, number)) = Site::of_worker() {
        let (marker, mut turns) = (site.root.join("writing"), 0);
        while turns < TURNS {
            match site.store().acquire("apply") {
                Err(Error::Held { .. }) => {
                    thread::sleep(Duration::from_millis(fastrand::u64(10..100)))
                }
                other => {
                    let (mut lease, snapshot) = other.unwrap();
                    fs::File::create_new(&marker).expect("nobody else is writing");
                    lease
                        .write(&[put(
                            &format!("r{}", snapshot.records.len()),
                            &number.to_string(),
                        )])
                        .unwrap();
                    fs::remove_file(&marker).unwrap();
                    turns += 1;
                }
            }
        }
        return;
    }
    let site = Site::new();
    let workers: Vec<_> = (0..8).map(|number| site.spawn(number)).collect();
    for worker in workers {
        worker.succeeds();
    }
    let snapshot = site.store().read_state().unwrap();
    assert_eq!(
        (snapshot.records.len(), snapshot.serial as usize),
        (8 * TURNS, 8 * TURNS)
    );
}

#[test]
fn eight_stacks_proceed_together() {
    let store = |site: &Site, number: usize| {
        site.store_with(|options| {
            (options.name, options.root) =
                (format!("s{number}"), site.root.join(format!("{number}")))
        })
    };
    if let Some((site, number)) = Site::of_worker() {
        let (mut lease, _) = store(&site, number).acquire("apply").unwrap();
        fs::write(site.root.join(format!("{number}/held")), "").unwrap();
        let started = Instant::now();
        while !(0..8).all(|other| site.root.join(format!("{other}/held")).exists()) {
            assert!(
                started.elapsed() < Duration::from_secs(120),
                "another stack never got its lease"
            );
            thread::sleep(Duration::from_millis(20));
        }
        for index in 0..10 {
            lease.write(&[put(&format!("r{index}"), "x")]).unwrap();
        }
        return;
    }
    let site = Site::new();
    let workers: Vec<_> = (0..8).map(|number| site.spawn(number)).collect();
    for worker in workers {
        worker.succeeds();
    }
    for number in 0..8 {
        assert_eq!(store(&site, number).read_state().unwrap().records.len(), 10);
    }
}

#[test]
fn a_reader_never_sees_half_a_commit() {
    let site = Site::new();
    let (mut lease, _) = site.store().acquire("apply").unwrap();
    let writer = thread::spawn(move || {
        for serial in 1..=200 {
            let changes = ["a", "z"].map(|name| put(name, &serial.to_string()));
            lease.write(&changes).unwrap();
        }
    });
    while !writer.is_finished() {
        let snapshot = site.store().read_state().unwrap();
        assert!(
            snapshot
                .records
                .values()
                .all(|record| record.config == snapshot.serial.to_string().as_str().into())
        );
    }
    writer.join().unwrap();
}

#[test]
fn a_changed_name_is_refused_until_the_state_is_carried_over() {
    let site = Site::new();
    commit(&site.store(), &everything());
    let renamed = site.store_with(|options| options.name = "market".into());
    for refusal in [
        renamed.read_state().unwrap_err(),
        renamed.acquire("apply").unwrap_err(),
    ] {
        assert!(
            refusal
                .to_string()
                .ends_with("caisson state move --from-name shop"),
            "{refusal}"
        );
    }
    assert!(
        renamed
            .take_over("shoe", None, "state move")
            .unwrap_err()
            .to_string()
            .contains("holds no state")
    );
    let before = site.store().read_state().unwrap();
    renamed.take_over("shop", None, "state move").unwrap();
    assert_eq!(renamed.acquire("apply").unwrap().1, before);
    assert!(matches!(
        site.store().read_state(),
        Err(Error::Renamed { .. })
    ));
}

#[test]
fn carrying_state_over_overwrites_nothing() {
    let site = Site::new();
    let prod = site.store_with(|options| options.environment = Some("prod".into()));
    commit(&site.store(), &[put("a", "1")]);
    let (mut lease, _) = prod.acquire("apply").unwrap();
    assert!(matches!(
        prod.take_over("shop", None, "state move"),
        Err(Error::Held { .. })
    ));
    lease.write(&[put("b", "2")]).unwrap();
    drop(lease);
    assert!(
        prod.take_over("shop", None, "state move")
            .unwrap_err()
            .to_string()
            .contains("resources of its own")
    );
    assert_eq!(
        [&prod, &site.store()].map(|store| store.read_state().unwrap().records.len()),
        [1, 1]
    );
}

#[test]
fn a_wrong_or_missing_key_opens_nothing() {
    let site = Site::new();
    commit(&site.store(), &[put("a", "no secret here")]);
    let wrong = site.store_with(|options| options.key = Some(OTHER_KEY.into()));
    assert!(matches!(
        (wrong.read_state(), wrong.acquire("apply")),
        (Err(Error::WrongKey { .. }), Err(Error::WrongKey { .. }))
    ));
    let missing = site.store_with(|options| options.key = None);
    assert!(matches!(
        missing.acquire("apply"),
        Err(Error::MissingKey { .. })
    ));
    assert!(matches!(
        missing.ensure_key(),
        Err(Error::MissingKey { .. })
    ));
    assert!(!site.root.join(".caisson").exists());
    assert_eq!(site.store().history(10).unwrap().len(), 1);
}

#[test]
fn rekeying_leaves_nothing_that_the_old_key_opens() {
    let site = Site::new();
    commit(&site.store(), &everything());
    assert!(
        site.store()
            .acquire("state rekey")
            .unwrap()
            .0
            .rekey()
            .unwrap_err()
            .to_string()
            .contains("NEW,OLD")
    );
    let id = site.store().ensure_key().unwrap();
    let mut old_header = vec![1];
    old_header.extend(u64::from_str_radix(&id, 16).unwrap().to_be_bytes());
    assert!(holds(&stored_bytes(&site), &old_header));

    let both = site.store_with(|options| options.key = Some(format!("{OTHER_KEY},{KEY}")));
    commit(&both, &everything());
    assert!(
        site.store().read_state().is_ok(),
        "the state keeps its key until it is rekeyed"
    );
    assert_eq!(
        both.acquire("state rekey")
            .unwrap()
            .0
            .rekey()
            .unwrap()
            .old_key_id,
        id
    );
    assert!(!holds(&stored_bytes(&site), &old_header));
    assert!(matches!(
        site.store().read_state(),
        Err(Error::WrongKey { .. })
    ));
    let new = site.store_with(|options| options.key = Some(OTHER_KEY.into()));
    assert_eq!(
        contents(new.read_state().unwrap()),
        built_from(everything())
    );
}

#[test]
fn an_export_moves_state_from_a_generated_key_to_this_store() {
    let (source, target) = (Site::by_default(), Site::new());
    commit(&source.store(), &everything());
    let json = source.store().export().unwrap();
    assert!(holds(&json, "readable") && !holds(&json, SECRET));
    assert!(matches!(
        target.store().open_export(&json),
        Err(Error::WrongKey { .. })
    ));

    let store = target.store_with(|options| options.root = source.root.clone());
    commit(
        &store,
        &[Change::PutRecord(Arc::new(record("stale", Value::Null)))],
    );
    let (mut lease, current) = store.acquire("state import").unwrap();
    lease
        .overwrite(&current, &store.open_export(&json).unwrap().snapshot)
        .unwrap();
    assert_eq!(
        contents(target.store().read_state().unwrap()),
        built_from(everything())
    );
}

#[test]
fn a_newer_format_is_refused() {
    let site = Site::new();
    commit(&site.store(), &[put("a", "1")]);
    set_format(&site, FORMAT + 1);
    assert!(matches!(
        site.store().read_state(),
        Err(Error::NewerFormat { .. })
    ));
    assert!(matches!(
        site.store().acquire("apply"),
        Err(Error::NewerFormat { .. })
    ));
}
