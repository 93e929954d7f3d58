//! The driver, run natively.

use std::collections::{BTreeMap, BTreeSet};

use caisson_sdk::testing::{Harness, UNKNOWN};
use serde_json::{Value, json};

use crate::Random;

fn start() -> Harness<Random> {
    Harness::new(json!({})).unwrap()
}

fn draw_password(config: Value) -> String {
    let record = start().create("password", config).unwrap();
    record.outputs["result"].as_str().unwrap().to_owned()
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
    for _ in 0..62 {
        for character in draw_password(json!({ "length": 4000 })).chars() {
            assert!(character.is_ascii_alphanumeric());
            *counts.entry(character).or_insert(0) += 1;
        }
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

#[test]
fn minimums_are_met_and_their_characters_stand_anywhere() {
    let config = json!({
        "length": 4, "special": true, "specialCharacters": "é",
        "minLower": 1, "minUpper": 1, "minNumeric": 1, "minSpecial": 1,
    });
    let mut orders = BTreeSet::new();
    for _ in 0..1000 {
        let class_of = |character: char| match character {
            'a'..='z' => 'a',
            'A'..='Z' => 'A',
            '0'..='9' => '0',
            other => other,
        };
        let mut classes: Vec<_> = draw_password(config.clone())
            .chars()
            .map(class_of)
            .collect();
        orders.insert(classes.clone());
        classes.sort();
        assert_eq!(classes, ['0', 'A', 'a', 'é']);
    }
    assert_eq!(orders.len(), 24);
}

#[test]
fn only_the_chosen_classes_are_used_and_a_repeat_counts_once() {
    let password = draw_password(json!({
        "length": 4000, "lower": false, "upper": false, "numeric": false,
        "special": true, "specialCharacters": "-------_",
    }));
    let dashes = password.matches('-').count();
    assert_eq!(dashes + password.matches('_').count(), 4000);
    assert!((1700..2300).contains(&dashes), "{dashes}");
}

#[test]
fn rules_that_no_password_could_follow_are_refused() {
    for (mut config, expected) in [
        (
            json!({ "minLower": 5, "minUpper": 4 }),
            "`length` must be at least 9",
        ),
        (
            json!({ "minSpecial": 1 }),
            "`minSpecial` needs `special: true`",
        ),
        (json!({ "specialCharacters": "-" }), "needs `special: true`"),
        (
            json!({ "special": true, "specialCharacters": "" }),
            "at least one",
        ),
        (
            json!({ "lower": false, "upper": false, "numeric": false }),
            "must be true",
        ),
        (json!({ "existing": "" }), "`existing` is empty"),
        (json!({ "existing": "hunter2\n" }), "line break"),
        (json!({ "existing": "\u{feff}hunter2" }), "invisible"),
    ] {
        config["length"] = json!(8);
        let message = start().diff("password", None, config).unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_record_from_before_the_classes_keeps_its_password() {
    let mut driver = start();
    let mut record = driver.create("password", json!({ "length": 8 })).unwrap();
    record.config = json!({ "length": 8 });
    for config in [
        json!({ "length": 8 }),
        json!({ "length": 8, "lower": true, "special": false, "minUpper": 0 }),
    ] {
        let diff = driver.diff("password", Some(&record), config).unwrap();
        assert_eq!(diff.changes, []);
    }
    let stricter = json!({ "length": 8, "minUpper": 1 });
    assert!(
        driver
            .diff("password", Some(&record), stricter)
            .unwrap()
            .replaces()
    );
}

#[test]
fn an_existing_password_stays_until_another_is_asked_for() {
    let mut driver = start();
    let with = |existing: Value| json!({ "length": 8, "existing": existing });
    let record = driver
        .create("password", with(json!(" any pass+word ")))
        .unwrap();
    assert_eq!(record.outputs["result"], " any pass+word ");

    let mut diff = |config| driver.diff("password", Some(&record), config);
    assert_eq!(diff(with(json!(" any pass+word "))).unwrap().changes, []);
    assert_eq!(diff(json!({ "length": 8 })).unwrap().changes, []);
    assert!(diff(with(json!("another"))).unwrap().replaces());
    assert!(diff(with(json!(UNKNOWN))).unwrap().replaces());
    assert!(diff(json!({ "length": 9 })).unwrap().replaces());

    let mut rotating = with(json!(" any pass+word "));
    rotating["keepers"] = json!({ "round": UNKNOWN });
    assert!(diff(rotating.clone()).unwrap().replaces());
    rotating["keepers"] = json!({ "round": 2 });
    assert!(diff(rotating).unwrap_err().message.contains("remove it"));
}

#[test]
fn giving_a_record_its_own_password_changes_nothing() {
    let mut driver = start();
    let record = driver.create("password", json!({ "length": 8 })).unwrap();
    let config = json!({ "length": 8, "existing": record.outputs["result"] });
    let diff = driver.diff("password", Some(&record), config).unwrap();
    assert_eq!(diff.changes, []);
}

#[test]
fn a_password_never_becomes_an_id() {
    let mut driver = start();
    let config = json!({ "length": 8, "existing": "hunter2" });
    let record = driver
        .import("password", "db", config.clone())
        .unwrap()
        .unwrap();
    assert_eq!(
        (record.id.as_str(), &record.outputs["result"]),
        ("db", &json!("hunter2"))
    );
    for config in [config, json!({ "length": 8 })] {
        let message = driver
            .import("password", "hunter2", config)
            .unwrap_err()
            .message;
        assert!(message.contains("`existing`") && !message.contains("hunter2"));
    }
}
