//! Certificates that another tool made.

use serde_json::{Value, json};

use super::{check_refused, claims, create, diff, driver, openssl, terraform, update, with};
use crate::time::CLOCK;

fn old_ca_config() -> Value {
    json!({
        "existing": terraform()["ca"],
        "privateKeyPem": terraform()["keys"]["rsa-2048"]["privateKeyTraditionalPem"],
        "subject": {
            "commonName": "Old CA", "organization": "Café & Co", "country": "NZ",
            "streetAddress": ["1 Quay", "Level 2"],
        },
        "isCa": true, "usages": ["certSigning"], "validFor": "100y",
    })
}

fn old_server_config() -> Value {
    let ca = old_ca_config();
    json!({
        "existing": terraform()["leaf"],
        "requestPem": terraform()["request"],
        "ca": { "certificatePem": ca["existing"], "privateKeyPem": ca["privateKeyPem"] },
        "usages": ["serverAuth", "digitalSignature"], "validFor": "90y",
    })
}

#[test]
fn a_certificate_is_kept_as_it_is_also_once_its_source_is_dropped() {
    for config in [old_ca_config(), old_server_config()] {
        let record = create(&config);
        assert_eq!(record.outputs["certificatePem"], config["existing"]);
        let imported = driver().import("certificate", "old", config.clone());
        assert_eq!(imported.unwrap().unwrap().outputs, record.outputs);
        assert_eq!(diff(&record, &config).unwrap().changes, []);
        let dropped = with(&config, json!({ "existing": null }));
        assert_eq!(diff(&record, &dropped).unwrap().changes, []);
    }
}

#[test]
fn a_certificate_that_the_config_would_not_give_is_refused() {
    let other_key = &openssl()["withParameters"];
    let other_ca = json!({ "certificatePem": openssl()["ca"], "privateKeyPem": other_key });
    for (changes, expected) in [
        (
            json!({ "requestPem": openssl()["greedyRequest"] }),
            "of another key",
        ),
        (json!({ "ca": other_ca }), "was not signed by `ca`"),
        (
            json!({ "subject": { "commonName": "till" } }),
            "has the subject `CN=shop`",
        ),
        (
            json!({ "dnsNames": ["shop.internal"] }),
            "also has `127.0.0.1` among its `ipAddresses`",
        ),
        (json!({ "isCa": true, "usages": null }), "has `isCa: false`"),
        (
            json!({ "usages": null }),
            r#"has `usages: ["digitalSignature","serverAuth"]`"#,
        ),
    ] {
        check_refused(&with(&old_server_config(), changes), expected);
    }
    let limited = with(&old_ca_config(), json!({ "maxPathLength": 1 }));
    check_refused(&limited, "has `maxPathLength: null`");
}

#[test]
fn a_renewed_ca_keeps_its_name_and_key_id_and_the_old_one_does_not_come_back() {
    let config = json!({
        "existing": openssl()["ca"], "privateKeyPem": openssl()["withParameters"],
        "subject": { "commonName": "OpenSSL CA", "organization": "Shop" },
        "isCa": true, "usages": [], "validFor": "100y",
    });
    for config in [config, old_ca_config()] {
        let record = create(&config);
        let old = claims(&config["existing"]);
        CLOCK.set(old.not_after);
        let renewed = update(&record, &config);
        let new = claims(&renewed.outputs["certificatePem"]);
        assert!(new.not_after > old.not_after);
        assert_eq!(
            (new.holder.subject, new.key_id),
            (old.holder.subject, old.key_id)
        );
        assert_eq!(diff(&renewed, &config).unwrap().changes, []);
    }
}
