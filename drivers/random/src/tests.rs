//! The driver, run natively.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::testing::{Harness, UNKNOWN};
use serde_json::json;

use crate::{Random, draw};

fn start() -> Harness<Random> {
    Harness::new(json!({})).unwrap()
}

#[test]
fn results_have_their_shape() {
    let mut driver = start();
    let id = driver.create("id", json!({ "bytes": 4 })).unwrap();
    assert_eq!((id.id.len(), &id.outputs["hex"]), (8, &json!(id.id)));

    let uuid = driver.create("uuid", json!({})).unwrap().id;
    assert_eq!(
        uuid.split('-').map(str::len).collect::<Vec<_>>(),
        [8, 4, 4, 4, 12]
    );
    assert!(
        &uuid[14..15] == "4" && "89ab".contains(&uuid[19..20]),
        "{uuid}"
    );

    let password = driver.create("password", json!({ "length": 24 })).unwrap();
    let result = password.outputs["result"].as_str().unwrap();
    assert!(result.len() == 24 && !result.contains(&password.id) && password.data.is_empty());
}

#[test]
fn no_character_of_a_password_is_favoured() {
    let mut counts = BTreeMap::new();
    for character in draw::password(62 * 4000).unwrap().chars() {
        *counts.entry(character).or_insert(0) += 1;
    }
    // Eight standard deviations. Taking a byte's remainder would give some characters 4,840.
    assert!(
        counts.len() == 62 && counts.values().all(|count| (3500..4500).contains(count)),
        "{counts:?}"
    );
}

#[test]
fn an_integer_covers_its_range_and_no_more() {
    let mut driver = start();
    let mut draw = |min: i64, max: i64| {
        let record = driver.create("integer", json!({ "min": min, "max": max }));
        record.map(|record| record.outputs["result"].as_i64().unwrap())
    };
    assert_eq!(
        (0..300)
            .map(|_| draw(-1, 1).unwrap())
            .collect::<BTreeSet<_>>(),
        BTreeSet::from([-1, 0, 1])
    );
    assert_eq!(draw(i64::MAX, i64::MAX), Ok(i64::MAX));
    assert_ne!(
        draw(i64::MIN, i64::MAX).unwrap(),
        draw(i64::MIN, i64::MAX).unwrap()
    );
    assert_eq!(
        driver
            .diff("integer", None, json!({ "min": 2, "max": 1 }))
            .unwrap_err()
            .path,
        Some("max".into())
    );
}

#[test]
fn a_value_stays_until_a_keeper_changes() {
    let mut driver = start();
    let config = json!({ "keepers": { "image": { "tag": 1 } } });
    let record = driver.create("uuid", config.clone()).unwrap();
    assert_eq!(driver.read(&record).unwrap().unwrap(), record);
    assert_eq!(
        driver.find("uuid", config.clone(), Some("token")).unwrap(),
        None
    );
    assert_eq!(
        driver.diff("uuid", Some(&record), config).unwrap().outputs["result"],
        record.id
    );
    for keepers in [
        json!({ "image": { "tag": 2 } }),
        json!({}),
        json!({ "image": UNKNOWN }),
        json!(UNKNOWN),
    ] {
        let diff = driver
            .diff("uuid", Some(&record), json!({ "keepers": keepers }))
            .unwrap();
        assert!(diff.replaces() && diff.outputs.is_empty(), "{keepers}");
    }
}
