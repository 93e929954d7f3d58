//! Generated keys, fingerprints and sealed plans.

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{fs, thread};

use caisson_state::{Error, Options, Store};

use crate::site::{KEY, SECRET, Site, Worker, commit, everything, holds};

#[test]
fn the_generated_key_is_private_and_works_as_the_variable() {
    let site = Site::by_default();
    commit(&site.store(), &everything());
    let folder = site.root.join(".caisson");
    for name in ["key", "state.db"] {
        assert_eq!(
            fs::metadata(folder.join(name))
                .unwrap()
                .permissions()
                .mode()
                & 0o777,
            0o600
        );
    }
    assert_eq!(
        fs::read_to_string(folder.join(".gitignore")).unwrap(),
        "*\n"
    );
    let key = fs::read_to_string(folder.join("key")).unwrap();
    fs::remove_file(folder.join("key")).unwrap();
    assert!(matches!(
        site.store().acquire("apply"),
        Err(Error::MissingKey { .. })
    ));
    assert!(!folder.join("key").exists());
    assert_eq!(
        site.store_with(|options| options.key = Some(key))
            .read_state()
            .unwrap()
            .serial,
        1
    );
}

#[test]
fn a_malformed_key_is_refused_and_not_repeated() {
    for bad in ["hunter2", "aHVudGVyMg==", ",", &KEY[1..]] {
        let mut options = Options::new(".", "shop");
        options.key = Some(bad.into());
        let error = Store::open(options).unwrap_err().to_string();
        assert!(
            error.starts_with("CAISSON_KEY is not a valid key") && !error.contains("hunter2"),
            "{error}"
        );
    }
    let site = Site::by_default();
    site.store().ensure_key().unwrap();
    fs::write(site.root.join(".caisson/key"), "").unwrap();
    assert!(matches!(
        site.store().acquire("apply"),
        Err(Error::InvalidKey { .. })
    ));
}

#[test]
fn a_plan_saved_before_the_first_apply_keeps_its_key() {
    let site = Site::by_default();
    let store = site.store();
    let sealed = store.seal(SECRET.as_bytes()).unwrap();
    let fingerprint = store.fingerprinter().unwrap().of(b"x");
    assert!(!holds(&sealed, SECRET) && !store.file().unwrap().exists());
    commit(&store, &everything());
    assert_eq!(store.unseal(&sealed).unwrap(), SECRET.as_bytes());
    assert_eq!(store.fingerprinter().unwrap().of(b"x"), fingerprint);
    assert_ne!(
        Site::new().store().fingerprinter().unwrap().of(b"x"),
        fingerprint
    );
    assert!(matches!(
        Site::new().store().unseal(&sealed),
        Err(Error::WrongKey { .. })
    ));
    for length in 0..sealed.len() {
        assert!(matches!(
            store.unseal(&sealed[..length]),
            Err(Error::Damaged { .. })
        ));
    }
}

#[test]
fn rekeying_one_environment_leaves_the_others_readable() {
    let site = Site::by_default();
    let stores = ["dev", "prod"]
        .map(|name| site.store_with(|options| options.environment = Some(name.into())));
    for store in &stores {
        commit(store, &everything());
    }
    let [dev, prod] = stores
        .each_ref()
        .map(|store| store.acquire("state rekey").unwrap().0.rekey().unwrap());
    assert_ne!(dev.old_key_id, dev.new_key_id);
    assert_eq!(dev, prod);
    fs::remove_file(site.root.join(".caisson/key.old")).unwrap();
    for store in &stores {
        assert_eq!(store.read_state().unwrap().records.len(), 4);
    }
}

#[test]
fn a_kill_at_any_point_of_a_rekey_loses_nothing() {
    if let Some((site, _)) = Site::of_worker() {
        let (mut lease, _) = site.store().acquire("state rekey").unwrap();
        Worker::say_ready();
        for _ in 0..1000 {
            lease.rekey().unwrap();
        }
        return;
    }
    let (site, mut random) = (Site::by_default(), fastrand::Rng::with_seed(5));
    commit(&site.store(), &everything());
    let records = site.store().read_state().unwrap().records;
    for _ in 0..30 {
        let mut worker = site.spawn(0);
        worker.wait_until_ready();
        thread::sleep(Duration::from_micros(random.u64(..20_000)));
        drop(worker);
        assert_eq!(site.store().read_state().unwrap().records, records);
    }
}
