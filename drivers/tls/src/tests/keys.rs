//! Private keys, in each form in which they come and go.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::{driver, new_key, openssl, terraform};

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

#[test]
fn a_key_from_terraform_gives_the_outputs_that_it_had_there() {
    for (algorithm, expected) in terraform()["keys"].as_object().unwrap() {
        for form in ["privateKeyPem", "privateKeyTraditionalPem"] {
            let config = json!({ "algorithm": algorithm, "existing": expected[form] });
            let promised = driver().diff("private_key", None, config.clone());
            let outputs = driver().create("private_key", config).unwrap().outputs;
            assert_eq!(json!(promised.unwrap().outputs), outputs);
            for (name, value) in expected.as_object().unwrap() {
                assert_eq!(&outputs[name], value, "{algorithm} {form} {name}");
            }
        }
    }
}

#[test]
fn a_search_for_an_rsa_key_goes_on_over_many_calls() {
    let mut impatient = driver();
    impatient.driver().rsa_search.patience = Duration::ZERO;
    let config = json!({ "algorithm": "rsa-2048", "keepers": { "round": 1 } });
    let record = impatient.create("private_key", config.clone()).unwrap();
    assert_eq!(record.config, config);

    let config = json!({ "algorithm": "rsa-2048", "existing": record.outputs["privateKeyPem"] });
    let read_back = driver().create("private_key", config).unwrap();
    assert_eq!(read_back.outputs, record.outputs);
}

#[test]
fn a_key_is_read_however_it_was_saved() {
    let expected = &terraform()["keys"]["ecdsa-p256"];
    let pem = text(&expected["privateKeyTraditionalPem"]);
    for saved in [
        format!("\u{feff}{}", pem.replace('\n', "\r\n")),
        format!("---\n# Ours.\nBag Attributes\n    friendlyName: a\n{pem}\nThe end."),
        format!("{}{pem}", text(&terraform()["leaf"])),
        pem.replace('\n', "\n    "),
        pem.replace('\n', " "),
        pem.replace('\n', "\\r\\n"),
        pem.replace("EC PRIVATE", "PRIVATE"),
        pem.trim().to_owned(),
    ] {
        let record = driver().create("private_key", json!({ "existing": saved }));
        assert_eq!(
            record.unwrap().outputs["privateKeyPem"],
            expected["privateKeyPem"]
        );
    }
    let config = json!({ "existing": openssl()["withParameters"] });
    driver().create("private_key", config).unwrap();
}

#[test]
fn a_key_that_cannot_be_used_is_refused_and_never_quoted() {
    let pem = text(&terraform()["keys"]["ecdsa-p256"]["privateKeyPem"]);
    let first_line = pem.lines().nth(1).unwrap();
    let record = driver().create("private_key", json!({})).unwrap();
    for (given, expected) in [
        (text(&openssl()["encryptedPkcs8"]), "is encrypted"),
        (text(&openssl()["encryptedSec1"]), "is encrypted"),
        (text(&openssl()["secp256k1"]), "is not one of these kinds"),
        (text(&openssl()["rsa1024"]), "too weak"),
        (text(&record.outputs["privateKeyOpenssh"]), "OpenSSH"),
        (
            text(&record.outputs["publicKeyPem"]),
            "holds no private key",
        ),
        (text(&new_key()), r#"set `algorithm` to "ed25519""#),
        (pem.repeat(2), "several private keys"),
        (pem[..100].to_owned(), "cut short"),
        (pem.replace(first_line, ""), "damaged"),
        (pem.replacen('M', "!", 1), "not base64"),
        (BASE64_STANDARD.encode(&pem), "`base64decode`"),
        (first_line.to_owned(), "is not PEM text"),
        ("keys/ca.key".to_owned(), "not a file's name"),
        (String::new(), "is empty"),
    ] {
        let diff = driver().diff("private_key", None, json!({ "existing": given }));
        let error = diff.unwrap_err();
        assert!(error.message.contains(expected), "{}", error.message);
        assert_eq!(error.path, Some("existing".into()));
        for line in given.lines().filter(|line| line.len() > 8) {
            assert!(!error.message.contains(line));
        }
    }
}

#[test]
fn a_word_in_place_of_a_key_passes_only_the_plan() {
    let config = json!({ "existing": "simulated-0001" });
    let diff = driver().diff("private_key", None, config.clone()).unwrap();
    assert!(diff.outputs.is_empty());
    let message = driver().create("private_key", config).unwrap_err().message;
    assert!(message.contains("is not PEM text"), "{message}");
}

#[test]
fn an_existing_key_stays_until_another_is_asked_for() {
    let key = &terraform()["keys"]["ecdsa-p256"];
    let config = json!({ "existing": key["privateKeyPem"] });
    let record = driver()
        .import("private_key", "old", config)
        .unwrap()
        .unwrap();
    let diff = |config| driver().diff("private_key", Some(&record), config);

    assert_eq!(diff(json!({})).unwrap().changes, []);
    let respelled = json!({ "existing": key["privateKeyTraditionalPem"] });
    assert_eq!(diff(respelled).unwrap().changes, []);
    assert!(
        diff(json!({ "existing": openssl()["withParameters"] }))
            .unwrap()
            .replaces()
    );
    assert!(
        diff(json!({ "keepers": { "round": 2 } }))
            .unwrap()
            .replaces()
    );
    let futile = diff(json!({ "existing": key["privateKeyPem"], "keepers": { "round": 2 } }));
    assert!(futile.unwrap_err().message.contains("remove it"));
}

#[test]
fn a_key_never_becomes_an_id() {
    let pem = text(&new_key());
    let message = driver()
        .import("private_key", &pem, json!({}))
        .unwrap_err()
        .message;
    assert!(message.starts_with("`import` takes an id"), "{message}");
    let message = driver()
        .import("private_key", "a", json!({}))
        .unwrap_err()
        .message;
    assert!(
        message.starts_with("there is nothing to import"),
        "{message}"
    );
}
