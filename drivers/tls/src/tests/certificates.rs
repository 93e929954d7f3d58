//! What goes into a certificate, and what is refused.

use caisson_sdk::Path;
use caisson_sdk::testing::{Record, UNKNOWN};
use serde_json::{Value, json};

use super::{
    as_ca, ca_config, check_refused, claims, create, diff, driver, new_key, openssl, server_config,
    terraform, update, with,
};
use crate::pem;
use crate::x509::alt_names::as_set;

fn names(pem: &Value) -> Vec<String> {
    let names = as_set(&claims(pem).holder.alt_names);
    names.into_iter().map(|(_, name)| name).collect()
}

#[test]
fn a_certificate_says_what_its_config_says() {
    let ca = create(&with(&ca_config("Root"), json!({ "maxPathLength": 0 })));
    let server = create(&with(
        &server_config(&ca),
        json!({
            "subject": { "commonName": "a, b=c", "organization": "Café", "country": "NZ" },
            "ipAddresses": ["0:0::1"], "uris": ["spiffe://a/b"], "emailAddresses": ["a@b.internal"],
        }),
    ));
    let pem = &server.outputs["certificatePem"];
    let found = claims(pem);
    assert_eq!(found.holder.subject.to_string(), r"CN=a\, b=c,O=Café,C=NZ");
    assert_eq!(found.issuer.to_string(), "CN=Root");
    assert_eq!(
        names(pem),
        ["shop.internal", "a@b.internal", "::1", "spiffe://a/b"]
    );
    assert_eq!(
        json!(found.usages),
        json!(["digitalSignature", "serverAuth", "clientAuth"])
    );
    assert!(!found.is_ca);
    assert_eq!(server.outputs["notBefore"], "2029-12-31T23:55:00Z");
    assert_eq!(server.outputs["notAfter"], "2030-04-01T00:00:00Z");
    assert_eq!(&server.outputs["chainPem"], pem);

    let root = claims(&ca.outputs["certificatePem"]);
    assert_eq!((root.is_ca, root.max_path_length), (true, Some(0)));
}

#[test]
fn mistakes_in_plain_fields_are_found_before_any_key_exists() {
    let config = json!({ "privateKeyPem": UNKNOWN, "dnsNames": ["a"], "validFor": "90d" });
    for (changes, expected) in [
        (json!({ "validFor": "90" }), "`validFor` must be a duration"),
        (
            json!({ "validFor": "3 months" }),
            "`validFor` must be a duration",
        ),
        (json!({ "validFor": "0d" }), "longer than nothing"),
        (json!({ "validFor": "9999999999999999y" }), "`1000y`"),
        (
            json!({ "renewBefore": "89d24h" }),
            "shorter than `validFor`",
        ),
        (
            json!({ "dnsNames": ["a", "10.0.0.1"] }),
            "`dnsNames[1]` is an IP address",
        ),
        (json!({ "dnsNames": ["https://a"] }), "no scheme"),
        (json!({ "dnsNames": ["a.*.b"] }), "must be a host name"),
        (json!({ "dnsNames": ["bücher.internal"] }), "`xn--`"),
        (json!({ "dnsNames": [] }), "names nobody"),
        (json!({ "ipAddresses": ["10.0.0.0/8"] }), "one IP address"),
        (json!({ "uris": ["cluster/shop"] }), "with a scheme"),
        (json!({ "emailAddresses": ["ann"] }), "an email address"),
        (
            json!({ "subject": { "country": "Peru" } }),
            "`subject.country` must be a code",
        ),
        (
            json!({ "subject": { "commonName": "a\u{0}b" } }),
            "control character",
        ),
        (json!({ "isCa": true }), "a CA needs a `subject`"),
        (json!({ "maxPathLength": 1 }), "only for a CA"),
        (json!({ "privateKeyPem": null }), "give either"),
        (json!({ "requestPem": UNKNOWN }), "cannot stand beside"),
        (
            json!({ "privateKeyPem": null, "requestPem": UNKNOWN }),
            "needs a `ca`",
        ),
    ] {
        let planned = driver().diff("certificate", None, with(&config, changes));
        let message = planned.unwrap_err().message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_ca_that_cannot_sign_is_refused() {
    let ca = create(&with(&ca_config("Root"), json!({ "maxPathLength": 0 })));
    let config = server_config(&ca);
    let signed_by = |ca: Value| with(&config, json!({ "ca": ca }));

    let other_key = with(&as_ca(&ca), json!({ "privateKeyPem": new_key() }));
    check_refused(
        &signed_by(other_key),
        "`ca.privateKeyPem` is not the key of",
    );
    check_refused(
        &signed_by(as_ca(&create(&config))),
        "is not the certificate of a CA",
    );
    let swapped = with(&as_ca(&ca), json!({ "certificatePem": new_key() }));
    check_refused(&signed_by(swapped), "holds no certificate");
    let below = with(&ca_config("Below"), json!({ "ca": as_ca(&ca) }));
    check_refused(&below, "the path length of `CN=Root` allows no further CA");
    let unfit = with(
        &ca_config("Root"),
        json!({ "usages": ["digitalSignature"] }),
    );
    check_refused(&unfit, "must have `certSigning`");
}

#[test]
fn a_chain_holds_the_intermediates_in_order_and_no_root() {
    let root = create(&with(&ca_config("Root"), json!({ "maxPathLength": 2 })));
    let upper = create(&with(&ca_config("Upper"), json!({ "ca": as_ca(&root) })));
    let lower = create(&with(&ca_config("Lower"), json!({ "ca": as_ca(&upper) })));
    let joined = |records: &[&Record]| -> String {
        let texts = records
            .iter()
            .map(|it| it.outputs["certificatePem"].as_str().unwrap());
        texts.collect()
    };
    let stranger = create(&ca_config("Stranger"));
    let bundle = joined(&[&root, &stranger, &lower, &upper]).replace('\n', "\r\n");
    let ca = with(&as_ca(&lower), json!({ "certificatePem": bundle }));

    let server = create(&with(&server_config(&lower), json!({ "ca": ca })));
    assert_eq!(
        server.outputs["chainPem"],
        joined(&[&server, &lower, &upper])
    );
    check_refused(
        &with(&ca_config("Too low"), json!({ "ca": ca })),
        "`CN=Root`",
    );
}

#[test]
fn a_request_gives_its_key_and_names_and_nothing_else() {
    let ca = create(&ca_config("Root"));
    let signing =
        |request: &Value| json!({ "requestPem": request, "ca": as_ca(&ca), "validFor": "1d" });

    let greedy = signing(&openssl()["greedyRequest"]);
    let pem = &create(&greedy).outputs["certificatePem"];
    assert!(!claims(pem).is_ca);
    assert_eq!(names(pem), ["greedy.internal"]);
    let overridden = create(&with(&greedy, json!({ "uris": ["urn:a"] })));
    assert_eq!(names(&overridden.outputs["certificatePem"]), ["urn:a"]);
    check_refused(&signing(&openssl()["otherNameRequest"]), "a kind of name");

    let mut block = pem::read("", terraform()["request"].as_str().unwrap())
        .unwrap()
        .remove(0);
    let name_at = block
        .der
        .windows(4)
        .position(|bytes| bytes == b"shop")
        .unwrap();
    block.der[name_at] = b'c';
    check_refused(
        &signing(&caisson_pki::pem::write(&block.label, &block.der).into()),
        "wrong signature",
    );
}

#[test]
fn a_request_of_each_kind_is_promised_and_can_be_signed() {
    let ca = create(&ca_config("Root"));
    for key in terraform()["keys"].as_object().unwrap().values() {
        let config = json!({ "privateKeyPem": key["privateKeyPem"], "dnsNames": ["*.a"] });
        let promised = driver().diff("certificate_request", None, config.clone());
        let request = driver()
            .create("certificate_request", config)
            .unwrap()
            .outputs;
        assert_eq!(json!(promised.unwrap().outputs), request);
        let config = with(&request, json!({ "ca": as_ca(&ca), "validFor": "1d" }));
        assert_eq!(names(&create(&config).outputs["certificatePem"]), ["*.a"]);
    }
}

#[test]
fn only_a_change_of_meaning_issues_a_new_certificate() {
    let key = &terraform()["keys"]["ecdsa-p256"];
    let config = json!({
        "privateKeyPem": key["privateKeyPem"], "dnsNames": ["a", "b"], "validFor": "1d",
    });
    let record = create(&config);
    for changes in [
        json!({ "privateKeyPem": key["privateKeyTraditionalPem"] }),
        json!({ "dnsNames": ["B", "a"] }),
        json!({ "validFor": "23h60m" }),
        json!({ "renewBefore": "1h" }),
        json!({ "existing": record.outputs["certificatePem"] }),
    ] {
        let diff = diff(&record, &with(&config, changes)).unwrap();
        assert_eq!(
            (diff.changes, json!(diff.outputs)),
            (vec![], record.outputs.clone())
        );
    }
    for changes in [
        json!({ "privateKeyPem": new_key() }),
        json!({ "dnsNames": ["a"] }),
        json!({ "validFor": "2d" }),
        json!({ "usages": [] }),
        json!({ "subject": { "locality": "Lima" } }),
        json!({ "ca": as_ca(&create(&ca_config("Root"))) }),
    ] {
        let updated = update(&record, &with(&config, changes));
        assert_ne!(
            updated.outputs["serialNumber"],
            record.outputs["serialNumber"]
        );
    }
}

#[test]
fn a_certificate_field_that_also_holds_the_key_is_secret() {
    let ca = create(&ca_config("Root"));
    let texts = [&ca.outputs["certificatePem"], &ca.applied["privateKeyPem"]];
    let both = texts.map(|text| text.as_str().unwrap()).concat();
    let config = with(
        &server_config(&ca),
        json!({ "ca": { "certificatePem": both, "privateKeyPem": both } }),
    );
    let diff = driver().diff("certificate", None, config.clone()).unwrap();
    assert_eq!(diff.secret_config, [Path::from(["ca", "certificatePem"])]);
    assert!(!create(&config).outputs.to_string().contains("PRIVATE"));
}
