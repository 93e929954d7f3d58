//! The driver, run natively.

mod carrying_over;
mod certificates;
mod keys;
mod renewal;

use caisson_sdk::testing::{Harness, Record};
use caisson_sdk::{Diff, Result};
use serde_json::{Value, json};

use crate::Tls;
use crate::x509::certificate::{Claims, SignedCertificate};

fn driver() -> Harness<Tls> {
    Harness::new(json!({})).unwrap()
}

fn terraform() -> Value {
    serde_json::from_str(include_str!("../../fixtures/terraform.json")).unwrap()
}

fn openssl() -> Value {
    serde_json::from_str(include_str!("../../fixtures/openssl.json")).unwrap()
}

fn new_key() -> Value {
    let config = json!({ "algorithm": "ed25519" });
    driver().create("private_key", config).unwrap().outputs["privateKeyPem"].take()
}

/// Lays the top-level fields of `changes` over a config. `null` removes a field.
fn with(config: &Value, changes: Value) -> Value {
    let mut fields = config.as_object().unwrap().clone();
    fields.extend(changes.as_object().unwrap().clone());
    fields.retain(|_, value| !value.is_null());
    fields.into()
}

/// Plans and makes a certificate, and checks that the driver keeps what it promised.
#[track_caller]
fn create(config: &Value) -> Record {
    let diff = driver().diff("certificate", None, config.clone()).unwrap();
    let record = driver().create("certificate", config.clone()).unwrap();
    for (name, promised) in &diff.outputs {
        assert_eq!(&record.outputs[name], promised);
    }
    record
}

fn diff(record: &Record, config: &Value) -> Result<Diff> {
    driver().diff("certificate", Some(record), config.clone())
}

#[track_caller]
fn update(record: &Record, config: &Value) -> Record {
    let diff = diff(record, config).unwrap();
    assert!(!diff.changes.is_empty() && !diff.replaces());
    let updated = driver().update(record, config.clone()).unwrap();
    assert_eq!(updated.id, record.id);
    updated
}

/// Checks that both the plan and the create refuse a certificate.
#[track_caller]
fn check_refused(config: &Value, expected: &str) {
    let planned = driver().diff("certificate", None, config.clone());
    let message = planned.unwrap_err().message;
    assert!(message.contains(expected), "{message}");
    let created = driver().create("certificate", config.clone());
    assert_eq!(created.unwrap_err().message, message);
}

fn claims(pem: &Value) -> Claims {
    let certificates = SignedCertificate::read_all("", pem.as_str().unwrap());
    certificates.unwrap().remove(0).claims
}

fn ca_config(name: &str) -> Value {
    let subject = json!({ "commonName": name });
    json!({ "privateKeyPem": new_key(), "subject": subject, "isCa": true, "validFor": "1y" })
}

/// Returns what the field `ca` is given to have this certificate sign.
fn as_ca(record: &Record) -> Value {
    json!({
        "certificatePem": record.outputs["chainPem"],
        "privateKeyPem": record.applied["privateKeyPem"],
    })
}

fn server_config(ca: &Record) -> Value {
    json!({
        "privateKeyPem": new_key(), "ca": as_ca(ca), "dnsNames": ["shop.internal"],
        "validFor": "90d",
    })
}
