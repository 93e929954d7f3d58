//! Certificates as time passes.

use caisson_sdk::testing::{Record, logged};
use serde_json::{Value, json};

use super::{as_ca, ca_config, check_refused, create, diff, server_config, update, with};
use crate::time::CLOCK;

const DAY: u64 = 24 * 60 * 60;

fn wait(seconds: u64) {
    CLOCK.set(CLOCK.get() + seconds);
}

/// Returns the changes as a plan shows them.
fn changes(record: &Record, config: &Value) -> String {
    let changes = diff(record, config).unwrap().changes.into_iter();
    changes
        .map(|change| {
            format!(
                "{}: {} -> {}",
                change.path,
                json!(change.old),
                json!(change.new)
            )
        })
        .collect()
}

#[test]
fn a_certificate_is_renewed_in_the_last_third_of_its_life() {
    let config = server_config(&create(&ca_config("Root")));
    let record = create(&config);
    wait(60 * DAY - 1);
    assert_eq!(changes(&record, &config), "");
    wait(1);
    assert_eq!(
        changes(&record, &config),
        r#"renewal: "due, as it expires at 2030-04-01T00:00:00Z" -> "not due""#
    );
    assert!(diff(&record, &config).unwrap().outputs.is_empty());

    let renewed = update(&record, &config);
    assert_eq!(renewed.outputs["notAfter"], "2030-05-31T00:00:00Z");
    assert_eq!(changes(&renewed, &config), "");
}

#[test]
fn the_window_can_be_set_and_a_short_life_is_not_due_at_once() {
    let config = with(&ca_config("Root"), json!({ "validFor": "30s" }));
    let record = create(&config);
    assert_eq!(changes(&record, &config), "");
    wait(29);
    let at_expiry = with(&config, json!({ "renewBefore": "0s" }));
    assert_eq!(changes(&record, &at_expiry), "");
    wait(1);
    assert!(changes(&record, &at_expiry).starts_with("renewal"));
}

#[test]
fn a_certificate_ends_with_its_ca_and_waits_for_that_to_be_renewed() {
    let root_config = with(&ca_config("Root"), json!({ "validFor": "30d" }));
    let root = create(&root_config);
    let config = server_config(&root);
    let record = create(&config);
    assert_eq!(record.outputs["notAfter"], root.outputs["notAfter"]);
    assert!(format!("{:?}", logged()).contains("ends with its CA at 2030-01-31"));
    assert_eq!(changes(&record, &config), "");

    for days in [25, 25] {
        wait(days * DAY);
        assert_eq!(
            changes(&record, &config),
            "renewal: \"due, as its CA expires at 2030-01-31T00:00:00Z\" -> \
             \"waits for a renewed CA\""
        );
        assert_eq!(
            json!(diff(&record, &config).unwrap().outputs),
            record.outputs
        );
        assert_eq!(update(&record, &config).outputs, record.outputs);
    }
    check_refused(&config, "expired at 2030-01-31T00:00:00Z");

    let config = with(
        &config,
        json!({ "ca": as_ca(&update(&root, &root_config)) }),
    );
    let renewed = update(&record, &config);
    assert_eq!(renewed.outputs["notAfter"], "2030-03-22T00:00:00Z");
    assert_eq!(changes(&renewed, &config), "");
}

#[test]
fn invented_texts_plan_nothing() {
    let mut record = create(&server_config(&create(&ca_config("Root"))));
    let ca = json!({ "certificatePem": "simulated-0002", "privateKeyPem": "withheld00000001" });
    let config = with(
        &record.applied,
        json!({ "privateKeyPem": "simulated-0001", "ca": ca }),
    );
    (record.config, record.applied) = (config.clone(), config.clone());
    for output in record.outputs.as_object_mut().unwrap().values_mut() {
        *output = json!("simulated-0003");
    }
    wait(1000 * DAY);
    assert_eq!(changes(&record, &config), "");
}
