//! What only a file can suffer: damage, removal, a full disk.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use caisson_model::records::Snapshot;
use caisson_state::{Error, Options, Store};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::site::{Site, commit, everything, put};

fn files(site: &Site) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(site.root.join(".caisson"))
        .unwrap()
        .map(|file| file.unwrap().path());
    paths
        .map(|path| (path.clone(), fs::read(path).unwrap()))
        .collect()
}

/// Returns the file's path, its bytes and what they hold.
fn filled(site: &Site) -> (PathBuf, Vec<u8>, Snapshot) {
    let mut changes = everything();
    changes.extend((0..12).map(|index| put(&format!("r{index}"), &"x".repeat(index * 150))));
    commit(&site.store(), &changes);
    let path = site.root.join(".caisson/state.db");
    (
        path.clone(),
        fs::read(path).unwrap(),
        site.store().read_state().unwrap(),
    )
}

#[test]
fn reading_writes_nothing() {
    let site = Site::by_default();
    let read = || {
        let store = site.store();
        (
            store.read_state().unwrap(),
            store.history(5).unwrap(),
            store.fingerprinter().unwrap(),
        )
    };
    read();
    assert_eq!(fs::read_dir(&site.root).unwrap().count(), 0);
    commit(&site.store(), &everything());
    let before = files(&site);
    read();
    assert_eq!(files(&site), before);
}

#[test]
fn a_truncated_file_is_refused_and_left_alone() {
    let site = Site::by_default();
    let (path, bytes, _) = filled(&site);
    for length in (0..bytes.len())
        .step_by(2048)
        .chain([1, 100, bytes.len() - 1])
    {
        fs::write(&path, &bytes[..length]).unwrap();
        for error in [
            site.store().read_state().unwrap_err(),
            site.store().acquire("apply").unwrap_err(),
        ] {
            assert!(
                matches!(error, Error::Damaged { .. }),
                "at {length}: {error}"
            );
            assert!(error.to_string().contains("move the file aside"), "{error}");
        }
        assert_eq!(fs::read(&path).unwrap(), bytes[..length]);
    }
}

#[test]
fn a_damaged_byte_or_page_is_noticed_or_harmless() {
    let site = Site::by_default();
    let (path, bytes, snapshot) = filled(&site);
    let check = |damaged: Vec<u8>, at: usize| {
        fs::write(&path, damaged).unwrap();
        if let Ok(read) = site.store().read_state() {
            assert_eq!(read, snapshot, "at {at}");
        }
    };
    let mut random = fastrand::Rng::with_seed(3);
    // The page of the `stacks` table is small and is all searched, as are the headers of the
    // others.
    let in_use = |at: &usize| bytes[*at] != 0;
    let chosen = (4096..8192)
        .filter(in_use)
        .chain((0..bytes.len()).filter(|at| at % 4096 < 12));
    for at in chosen.chain((0..200).map(|_| random.usize(..bytes.len()))) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        check(damaged, at);
    }
    for at in (0..bytes.len()).step_by(4096) {
        let mut damaged = bytes.clone();
        damaged[at..at + 4096].fill(0);
        check(damaged, at);
    }
}

#[test]
fn another_programs_database_is_left_alone() {
    let site = Site::by_default();
    let path = site.root.join("other.db");
    rusqlite::Connection::open(&path)
        .unwrap()
        .execute_batch("CREATE TABLE t (x)")
        .unwrap();
    let before = fs::read(&path).unwrap();
    let refusal = site
        .store_with(|options| options.location = Some("other.db".into()))
        .acquire("apply")
        .unwrap_err();
    assert!(refusal.to_string().contains("not Caisson's"), "{refusal}");
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn a_full_disk_fails_the_whole_commit_and_keeps_the_lease() {
    if let Some((site, _)) = Site::of_worker() {
        let (mut lease, _) = site.store().acquire("apply").unwrap();
        let room = getrlimit(Resource::Fsize);
        setrlimit(
            Resource::Fsize,
            Rlimit {
                current: Some(100_000),
                ..room
            },
        )
        .unwrap();
        let error = lease
            .write(&[put("a", "small"), put("b", &"x".repeat(200_000))])
            .unwrap_err()
            .to_string();
        setrlimit(Resource::Fsize, room).unwrap();
        assert!(
            error.starts_with("cannot write the state in .caisson/state.db")
                && error.contains("full"),
            "{error}"
        );
        return lease.write(&[put("c", "later")]).unwrap();
    }
    let site = Site::by_default();
    site.spawn(0).succeeds();
    let snapshot = site.store().read_state().unwrap();
    assert_eq!(
        snapshot
            .records
            .keys()
            .map(|key| key.address.as_str())
            .collect::<Vec<_>>(),
        ["c"]
    );
    assert_eq!(snapshot.serial, 1);
}

#[test]
fn state_can_be_read_on_a_full_disk() {
    if let Some((site, _)) = Site::of_worker() {
        setrlimit(
            Resource::Fsize,
            Rlimit {
                current: Some(0),
                ..getrlimit(Resource::Fsize)
            },
        )
        .unwrap();
        return assert_eq!(site.store().read_state().unwrap().serial, 1);
    }
    let site = Site::by_default();
    commit(&site.store(), &everything());
    site.spawn(0).succeeds();
}

#[tokio::test]
async fn removing_the_file_ends_the_lease() {
    let site = Site::by_default();
    let (mut lease, _) = site.store().acquire("apply").unwrap();
    fs::remove_dir_all(site.root.join(".caisson")).unwrap();
    assert!(matches!(
        lease.write(&[put("a", "1")]),
        Err(Error::LeaseLost(_))
    ));
    assert!(
        lease
            .lost()
            .await
            .to_string()
            .contains("removed or replaced")
    );
}

#[test]
fn the_fence_stops_a_writer_whose_lock_file_was_removed() {
    let site = Site::by_default();
    let (mut first, _) = site.store().acquire("apply").unwrap();
    for file in fs::read_dir(site.root.join(".caisson")).unwrap() {
        let path = file.unwrap().path();
        if path.to_string_lossy().contains("-lease-") {
            fs::remove_file(path).unwrap();
        }
    }
    let (mut second, _) = site.store().acquire("apply").unwrap();
    assert!(matches!(
        first.write(&[put("a", "1")]),
        Err(Error::LeaseLost(_))
    ));
    second.write(&[put("b", "1")]).unwrap();
    assert_eq!(site.store().read_state().unwrap().records.len(), 1);
}

#[test]
fn a_moved_folder_still_notices_a_changed_name() {
    let (site, elsewhere) = (Site::by_default(), Site::by_default());
    commit(&site.store(), &[put("a", "1")]);
    fs::rename(site.root.join(".caisson"), elsewhere.root.join(".caisson")).unwrap();
    let renamed = elsewhere.store_with(|options| options.name = "market".into());
    assert!(matches!(renamed.read_state(), Err(Error::Renamed { .. })));
}

#[test]
fn no_location_shows_its_password() {
    let open = |location: &str| {
        let mut options = Options::new(".", "shop");
        options.location = Some(location.into());
        Store::open(options)
    };
    for good in [
        "postgres://ci:hunter2@db/state",
        "postgresql://ci@db:5432/state?password=hunter2&sslmode=require",
    ] {
        assert_eq!(
            open(good).unwrap().to_string(),
            "postgres://ci@db:5432/state"
        );
    }
    for bad in [
        "postgres://ci:x@hunter2@db/state",
        "postgres://ci:1/hunter2@db/state",
        "postgres://ci:1?hunter2@db/state",
        "postgres://ci:hunter2/state",
        "postgres://ci:hunter2@db/state?sslmode=prefer",
        "postgres:/ci:hunter2@db/state",
        "mysql://ci:hunter2@db/state",
        "host=db password=hunter2",
        "postgresql:/ci:hunter2@db/state",
        "ci:hunter2@db/state",
    ] {
        let error = open(bad).unwrap_err();
        assert!(
            matches!(error, Error::Location(_)) && !error.to_string().contains("hunter2"),
            "{error}"
        );
    }
}
