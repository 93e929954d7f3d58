//! What is in the bucket: objects that are lost or altered, odd names, and the stored format.

use std::fs;

use caisson_state::Error;

use super::site::{Site, built_from, commit, contents, everything, holds, put};
use super::{HEAD, write_until_compacted};
use crate::project::repository;

#[test]
fn any_object_that_is_missing_cut_or_altered_is_an_error_and_is_left_as_it_is() {
    let site = Site::new();
    let large: Vec<_> = (0..50)
        .map(|number| put(&format!("r{number}"), &"x".repeat(20_000)))
        .collect();
    commit(&site.store(), &large);
    commit(&site.store(), &[put("a", &"y".repeat(300_000))]);
    commit(&site.store(), &[put("b", "in the tail")]);
    let (bucket, whole) = (site.bucket(), site.store().read_state().unwrap());
    let mut keys = bucket.segments();
    assert_eq!(keys.len(), 2);
    keys.push(HEAD.into());

    for key in keys {
        let good = bucket.get(&key);
        let mut altered = good.clone();
        *altered.last_mut().unwrap() ^= 1;
        let cut = &good[..good.len() / 2];
        for body in [None, Some(&[][..]), Some(cut), Some(&altered)] {
            match body {
                Some(body) => bucket.put(&key, body),
                None => bucket.delete(&key),
            }
            let store = site.store();
            for error in [
                store.read_state().unwrap_err(),
                store.acquire("apply").unwrap_err(),
            ] {
                assert!(matches!(error, Error::Damaged { .. }), "{error}");
                assert!(error.to_string().contains(&key), "{error}");
            }
        }
        bucket.put(&key, &good);
        assert_eq!(site.store().read_state().unwrap(), whole);
    }
}

#[test]
fn a_folder_that_was_copied_to_another_name_is_refused() {
    let site = Site::new();
    commit(&site.store(), &[put("a", "1")]);
    let bucket = site.bucket();
    for key in bucket.keys() {
        bucket.put(&key.replace("shop", "copy"), &bucket.get(&key));
    }
    let copy = site.store_with(|options| options.name = "copy".into());
    let error = copy.read_state().unwrap_err().to_string();
    assert!(error.contains("belongs to stack `shop`"), "{error}");
}

#[test]
fn a_run_clears_away_unused_segments_and_nothing_else() {
    let site = Site::new();
    commit(&site.store(), &[put("a", "1")]);
    let bucket = site.bucket();
    let [orphan, of_later_run, notes] = [
        "0000000001-000000000000000000000000",
        "0000000009-000000000000000000000000",
        "notes.txt",
    ]
    .map(|name| HEAD.replace("head", &format!("log/{name}")));
    for key in [&orphan, &of_later_run, &notes] {
        bucket.put(key, b"text");
    }
    write_until_compacted(&mut site.store().acquire("apply").unwrap().0);
    let left = bucket.segments();
    assert_eq!(left.len(), 3, "{left:?}");
    assert!(left.contains(&of_later_run) && left.contains(&notes));
}

#[test]
fn odd_names_and_prefixes_each_get_a_state_of_their_own() {
    let site = Site::new();
    let long = "é".repeat(2000);
    let places = [
        ("team", "../stack-shop", ""),
        ("team", "shop/log", ""),
        ("team", "a b+%2F?#&<>\"'\n\0", "é/../*"),
        ("team", &long, &long),
        ("team/no-env/stack-shop", "shop", ""),
        ("a b+%25%3F%23&<>\"'*é=;,:@~", "shop", ""),
        ("", "shop", ""),
        ("team", "shop", ""),
    ];
    let mut stores = Vec::new();
    for (number, (prefix, name, environment)) in places.into_iter().enumerate() {
        let location = site.bucket().location();
        let store = site.store_with(|options| {
            options.location = Some(location.replace("/team?", &format!("/{prefix}?")));
            options.root = site.root.join(number.to_string());
            options.name = name.into();
            options.environment = Some(environment.into());
        });
        assert_eq!(store.read_state().unwrap().serial, 0, "{store:?}");
        let (mut lease, _) = store.acquire("apply").unwrap();
        // The second commit merges the first one's segment, which a listing must then find.
        for length in [1, 300_000] {
            let record = put(&format!("r{number}"), &"x".repeat(length));
            lease.write(&[record]).unwrap();
        }
        stores.push(store);
    }
    for (number, store) in stores.iter().enumerate() {
        let state = store.read_state().unwrap();
        let addresses = state.records.keys().map(|key| key.address.to_string());
        assert_eq!(addresses.collect::<Vec<_>>(), [format!("r{number}")]);
    }
    assert_eq!(site.bucket().segments().len(), stores.len());
}

#[test]
fn a_versioned_bucket_works_and_keeps_what_was_overwritten() {
    let site = Site::new();
    let bucket = site.bucket();
    let enabled = "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>";
    bucket.put("?versioning=", enabled.as_bytes());
    commit(&site.store(), &[put("a", "1")]);
    let first = bucket.segments().remove(0);
    write_until_compacted(&mut site.store().acquire("apply").unwrap().0);
    assert_eq!(site.store().read_state().unwrap().serial, 4);
    assert!(!bucket.segments().contains(&first));
    assert!(holds(&bucket.get("?versions="), &first));
}

#[test]
fn a_state_in_format_1_is_read_and_written_on() {
    let site = Site::new();
    let (bucket, fixture) = (
        site.bucket(),
        repository().join("tests/fixtures/s3-format-1/objects"),
    );
    for entry in walkdir::WalkDir::new(&fixture) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let key = path.strip_prefix(&fixture).unwrap().display();
            bucket.put(&format!("team/{key}"), &fs::read(&path).unwrap());
        }
    }
    let store = site.store();

    let expected = built_from(everything());
    assert_eq!(contents(store.read_state().unwrap()), expected);
    assert_eq!(store.history(10).unwrap().len(), 2);
    commit(&store, &[put("new", "1")]);
    let records = store.read_state().unwrap().records;
    assert_eq!(records.len(), expected.records.len() + 1);
}
