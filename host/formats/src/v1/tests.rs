use std::fmt::Debug;

use caisson_model::records::{self, Change, Mutation};
use caisson_model::setup;

use super::entry::{self, ReadError};

const BARE_RECORD: &str = r#"{
    "key":{"address":"a"},"driver":"fs","type_name":"file","schema_version":1,
    "target":"","id":"","config":null,"outputs":{}}"#;

const FULL_RECORD: &str = r#"{
    "key":{"address":"a","deposed":"t0"},"driver":"fs","type_name":"file","schema_version":2,
    "target":"local","id":"i","secret_id":true,"identity":"n",
    "config":{"$$key":{"$secret":"s"}},"outputs":{"o":1},"data":"d","dependencies":["b"],
    "settings":{"protected":true,"retain":true,"overrides_retain":true,"create_before_destroy":true,
        "ignore_changes":[[{"key":"a"},{"index":0},{"keyed":["name","b"]}]],
        "replace_on":[1],"timeout_ms":5},
    "doubts":{"earlier_create":"t1","earlier_create_until_ms":6,"unseen_until_ms":7,
        "possibly_written":[{"p":1}],"is_half_made":true}}"#;

const FULL_DRIVER: &str = r#"{
    "source":{"location":"rest","sha256":"ab"},"digest":"cd","config":{"c":1},
    "grants":{"read":["r"],"write":["w"],"http":[{"url":"https://a/","json":{"f":"*"}}],
        "httpRead":[{"method":"POST","path":"/p","query":{"q":"1"},"header":{"h":"2"},
            "form":{"f":"3"},"json":{"j":"4"}}],
        "httpProbe":[{"method":"PUT","path":"/q","query":{"q":"5"},"header":{"h":"6"},
            "form":{"f":"7"},"json":{"j":"8"}}],
        "tcp":["db:5432"]}}"#;

fn intent(mutation: &str, record: &str) -> String {
    format!(
        r#"{{"token":"t","mutation":"{mutation}","record":{record},
            "identity_was_free":true,"operation":"o","deadline_ms":9}}"#
    )
}

/// Reads an entry, and checks that it is written back byte for byte. White space is dropped first.
#[track_caller]
fn round_trip(name: &str, json: &str) -> Change {
    let json: String = json.split_whitespace().collect();
    let change = entry::read(name, json.as_bytes()).unwrap();
    let written = entry::body(&change).unwrap().json;
    assert_eq!(String::from_utf8(written).unwrap(), json);
    change
}

#[test]
fn what_is_empty_is_spelled_as_the_first_release_spelled_it() {
    round_trip("record:a", BARE_RECORD);
    round_trip(
        "record:a",
        r#"{"key":{"address":"a"},"driver":"fs","type_name":"file","schema_version":1,
            "target":"","id":"","config":null,"outputs":{},
            "settings":{"protected":true,"retain":false,"create_before_destroy":false,
                "ignore_changes":[],"replace_on":null,"timeout_ms":null}}"#,
    );
    round_trip(
        "driver:fs",
        r#"{"source":{"location":"fs","sha256":null},"digest":"","config":{},
            "grants":{"read":[],"write":[],"http":["https://a/"],"httpRead":[{"method":"POST"}],
                "httpProbe":[],"tcp":[]}}"#,
    );
    round_trip("notes:t", r#"{"driver":"fs","notes":["n"]}"#);
    round_trip("outputs", r#"{"a":{"$secret":1}}"#);
    for mutation in ["create", "update", "delete", "replace"] {
        round_trip("intent:t", &intent(mutation, BARE_RECORD));
    }
    for phase in ["locking", "locked", "rolling_back"] {
        let lock = format!(
            r#"{{"phase":"{phase}","who":"w","since_ms":1,"reason":null,"retained":["a"],
                "steps":{{"a":[{{"entry":["e"],"summary":"s","data":"d"}}]}}}}"#
        );
        round_trip("lock", &lock);
    }
}

/// The working types are open, so the compiler cannot tell that a conversion misses a new field.
/// Such a field would keep its default here, and this finds it in the debug output.
#[test]
fn every_field_of_the_working_types_is_stored() {
    #[track_caller]
    fn assert_no_field_is_as_in(change: &Change, empty: &dyn Debug) {
        let read = format!("{change:#?}");
        for line in format!("{empty:#?}").lines().map(str::trim) {
            let is_whole_field = line.contains(": ") && line.ends_with(',');
            let is_unchanged = read.lines().any(|other| other.trim() == line);
            assert!(!(is_whole_field && is_unchanged), "not stored: {line}");
        }
    }
    let empty_intent = records::Intent::new("".into(), Mutation::Create, Default::default());
    let full_intent = intent("update", FULL_RECORD).replace(
        r#""deadline_ms":9"#,
        r#""deadline_ms":9,"first_sent_ms":8,"driver_config":{"a":1}"#,
    );
    let full_intent = round_trip("intent:t", &full_intent);
    assert_no_field_is_as_in(&full_intent, &empty_intent);

    let full_driver = round_trip("driver:rest", FULL_DRIVER);
    assert_no_field_is_as_in(&full_driver, &setup::Grants::default());
    assert_no_field_is_as_in(&full_driver, &setup::HttpGrant::default());
    assert_no_field_is_as_in(&full_driver, &setup::HttpRule::default());
}

#[test]
fn a_secret_that_only_a_doubt_holds_makes_the_entry_secret() {
    let is_secret = |json: &str| {
        entry::body(&round_trip("record:a", json))
            .unwrap()
            .is_secret
    };
    let doubtful = BARE_RECORD.replace(
        r#""outputs":{}"#,
        r#""outputs":{},"doubts":{"possibly_written":[{"$secret":"s"}]}"#,
    );
    assert!(!is_secret(BARE_RECORD));
    assert!(is_secret(&doubtful));
}

#[test]
fn a_doubt_that_a_later_release_added_is_refused() {
    let later = FULL_RECORD.replace("is_half_made", "is_haunted");
    let error = entry::read("record:a t0", later.as_bytes()).unwrap_err();
    assert!(
        matches!(&error, ReadError::UnknownField(field) if field == "doubts.is_haunted"),
        "{error:?}"
    );
}
