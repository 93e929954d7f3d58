//! The types of the `powerdns` overlay, against PowerDNS.

use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::cycle::{self, Case};
use super::pages::block_in_page;
use crate::clients::send_json;
use crate::project::Project;
use crate::servers::variable;

const DRIVER: &str = r#"
name: test
variables: [TEST_POWERDNS_URL]
drivers:
  dns:
    source: openapi
    config:
      baseUrl: ${TEST_POWERDNS_URL}/api/v1
      document: ${TEST_POWERDNS_URL}/api/docs
      overlay: powerdns
    allow: { http: ["${TEST_POWERDNS_URL}/api"] }
    credentials:
      - for: ${TEST_POWERDNS_URL}
        headers: { X-API-Key: "${TEST_POWERDNS_KEY}" }
"#;

/// On SQLite, the server answers 500 to a write that meets another. One stack makes its changes one
/// at a time, but two tests would not.
fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[track_caller]
fn powerdns(method: &str, path: &str, body: &Value) -> Option<Value> {
    let url = format!(
        "{}/api/v1/servers/localhost{path}",
        variable("TEST_POWERDNS_URL")
    );
    let login = format!("X-API-Key: {}", variable("TEST_POWERDNS_KEY"));
    let (status, reply) = send_json(method, &url, &login, body);
    if status == 404 {
        return None;
    }
    assert!(status < 300, "{method} {path}: {status} {reply}");
    Some(serde_json::from_str(&reply).unwrap_or_default())
}

fn records(contents: &[&str]) -> Value {
    contents
        .iter()
        .map(|content| json!({ "content": content }))
        .collect()
}

/// The body of a PATCH that gives a name these records.
fn replacing(name: &str, kind: &str, records: &Value) -> Value {
    json!({
        "rrsets": [{
            "name": name, "type": kind, "ttl": 60, "changetype": "REPLACE", "records": records,
        }],
    })
}

/// Every record of a zone but its SOA, sorted.
fn zone_contents(zone: &str) -> Vec<String> {
    let zone = powerdns("GET", &format!("/zones/{zone}"), &Value::Null).unwrap();
    let mut lines = Vec::new();
    for set in zone["rrsets"].as_array().unwrap() {
        for record in set["records"].as_array().unwrap() {
            let words = [&set["name"], &set["type"], &record["content"]];
            if set["type"] != "SOA" {
                lines.push(words.map(|word| word.as_str().unwrap()).join(" "));
            }
        }
    }
    lines.sort();
    lines
}

/// A record set of `life.test.`, whose records go from `first` to `second`.
fn record_set(case: &'static str, name: &str, kind: &str, first: &[&str], second: &[&str]) -> Case {
    let config = json!({
        "zone_id": "${zone.id}", "name": name, "type": kind, "ttl": 60, "records": records(first),
    });
    let changes = json!({ "ttl": 120, "records": records(second) });
    Case::new(case, "dns.server_zone_rrset", config)
        .shown_at(
            "/zones/life.test.",
            json!({ "ttl": 60, "records": records(first) }),
        )
        .among(
            "/rrsets",
            json!({ "name": name.to_lowercase(), "type": kind.to_uppercase() }),
        )
        .updated(changes.clone(), changes)
}

#[test]
fn conforms() {
    let _turn = take_turn();
    Project::passes_openapi_driver_test("powerdns");
}

#[test]
fn zones_and_record_sets_go_through_their_life() {
    let _turn = take_turn();
    let zone = "/zones/life.test.";
    let disabled = json!([{ "content": "10 mx.life.test.", "disabled": true }]);
    let cases =
        vec![
        Case::new(
            "zone",
            "dns.server_zone",
            json!({
                "name": "Life.test.", "kind": "Native", "account": "one",
                "nameservers": ["ns1.life.test."],
            }),
        )
        .shown_at(zone, json!({ "kind": "Native", "account": "one" }))
        .updated(
            json!({ "kind": "Master", "account": null }),
            json!({ "kind": "Master", "account": "" }),
        )
        .drifted("PUT", zone, json!({ "kind": "Native" })),
        // The server's id for this zone is not its name.
        Case::new(
            "reverse",
            "dns.server_zone",
            json!({ "name": "0/25.2.0.192.in-addr.arpa.", "kind": "Native" }),
        )
        .shown_at("/zones/0=2F25.2.0.192.in-addr.arpa.", json!({ "kind": "Native" })),
        Case::new(
            "pointer",
            "dns.server_zone_rrset",
            json!({
                "zone_id": "${reverse.id}", "name": "1.0/25.2.0.192.in-addr.arpa.", "type": "PTR",
                "ttl": 60, "records": records(&["www.life.test."]),
            }),
        )
        .shown_at("/zones/{reverse}", json!({ "records": records(&["www.life.test."]) }))
        .among("/rrsets", json!({ "type": "PTR" })),
        record_set(
            "www",
            "WWW.life.test.",
            "A",
            &["192.0.2.9", "192.0.2.1"],
            &["192.0.2.9", "192.0.2.3"],
        )
        .drifted(
            "PATCH",
            zone,
            replacing("www.life.test.", "A", &records(&["192.0.2.3", "192.0.2.9", "192.0.2.4"])),
        ),
        record_set("www6", "www.life.test.", "aaaa", &["2001:db8::1"], &["2001:db8::2"])
            .drifted_and_mended_by(
                "create",
                "PATCH",
                zone,
                replacing("www.life.test.", "AAAA", &json!([])),
            ),
        record_set(
            "mail",
            "life.test.",
            "MX",
            &["20 b.life.test.", "10 A.life.test."],
            &["10 mx.life.test."],
        )
        .drifted("PATCH", zone, replacing("life.test.", "MX", &disabled)),
        record_set(
            "text",
            "_dmarc.life.test.",
            "TXT",
            &[r#""v=DMARC1; p=none""#],
            &[r#""a \"b\"" "c""#, r#""Case""#],
        )
        .drifted(
            "PATCH",
            zone,
            replacing("_dmarc.life.test.", "TXT", &records(&[r#""case""#])),
        ),
        record_set("wildcard", "*.life.test.", "CNAME", &["www.life.test."], &["life.test."]),
    ];
    cycle::run(&Project::new(DRIVER).beside_servers(), powerdns, cases);
}

#[test]
fn keys_metadata_and_autoprimaries_go_through_their_life() {
    let _turn = take_turn();
    let transfers = "/zones/keys.test./metadata/ALLOW-AXFR-FROM";
    let cases =
        vec![
        Case::new("zone", "dns.server_zone", json!({ "name": "keys.test.", "kind": "Master" }))
            .shown_at("/zones/keys.test.", json!({ "kind": "Master" })),
        Case::new(
            "metadata",
            "dns.server_zone_metadata",
            json!({
                "zone_id": "${zone.id}", "kind": "ALLOW-AXFR-FROM", "metadata": ["192.0.2.1"],
            }),
        )
        .shown_at(transfers, json!({ "metadata": ["192.0.2.1"] }))
        .updated(
            json!({ "metadata": ["192.0.2.3", "192.0.2.2"] }),
            json!({ "metadata": ["192.0.2.3", "192.0.2.2"] }),
        )
        .drifted("DELETE", transfers, Value::Null)
        .left_as(json!({ "metadata": [] })),
        Case::new(
            "signing",
            "dns.server_zone_cryptokey",
            json!({
                "zone_id": "${zone.id}", "keytype": "ksk", "algorithm": "ecdsa256", "active": true,
            }),
        )
        .shown_at(
            "/zones/keys.test./cryptokeys/{signing}",
            json!({ "flags": 257, "active": true, "published": true }),
        )
        .updated(json!({ "published": false }), json!({ "active": true, "published": false }))
        .drifted("PUT", "/zones/keys.test./cryptokeys/{signing}", json!({ "active": false }))
        .with_write_only_fields(),
        Case::new(
            "transfer",
            "dns.server_tsigkey",
            json!({ "name": "transfer.", "algorithm": "hmac-sha256", "key": "b25lIG9uZSAg" }),
        )
        .shown_at("/tsigkeys/transfer.", json!({ "key": "b25lIG9uZSAg" }))
        .updated(json!({ "key": "dHdvIHR3byAg" }), json!({ "key": "dHdvIHR3byAg" }))
        .drifted("PUT", "/tsigkeys/transfer.", json!({ "key": "dGhyZWUgICAg" })),
        Case::new(
            "primary",
            "dns.server_autoprimary",
            json!({ "ip": "2001:db8::1", "nameserver": "ns.keys.test.", "account": "one" }),
        )
        .shown_at("/autoprimaries", json!({ "account": "one" }))
        .among("", json!({ "ip": "2001:db8::1" }))
        .replaced(json!({ "account": "two" }), json!({ "account": "two" }))
        .drifted("DELETE", "/autoprimaries/2001:db8::1/ns.keys.test.", Value::Null),
    ];
    cycle::run(&Project::new(DRIVER).beside_servers(), powerdns, cases);
}

#[test]
fn the_stack_in_the_docs_leaves_alone_the_records_that_it_does_not_name() {
    let _turn = take_turn();
    let stack = block_in_page("openapi-powerdns.md", "yaml");
    let stack = stack.replace("https://dns.example.com", &variable("TEST_POWERDNS_URL"));
    let mut project = Project::new(&stack);
    project.set("POWERDNS_KEY", variable("TEST_POWERDNS_KEY"));
    project.converge(&["create spf", "create www", "create zone"]);
    let theirs = replacing("theirs.shop.test.", "A", &records(&["192.0.2.7"]));
    powerdns("PATCH", "/zones/shop.test.", &theirs);
    let expected = [
        "shop.test. NS ns1.shop.test.",
        "shop.test. TXT \"v=spf1 -all\"",
        "theirs.shop.test. A 192.0.2.7",
        "www.shop.test. A 192.0.2.1",
        "www.shop.test. A 192.0.2.2",
    ];

    project
        .change("kind: Native", "kind: Master")
        .converge(&["update zone"]);
    assert_eq!(zone_contents("shop.test."), expected);
    project.change("[ns1.shop.test.]", "[ns2.shop.test.]");
    project.run("apply --yes").ok().lacks("replace");
    assert_eq!(zone_contents("shop.test."), expected);

    project.change("name: www.shop.test.", "name: theirs.shop.test.");
    project.run("apply --yes").exits(1).says("already exists");
    assert!(zone_contents("shop.test.").contains(&expected[2].to_owned()));
    project.change("name: theirs.shop.test.", "name: www.shop.test");
    project.run("plan").exits(1).says("name");
}

#[test]
fn keys_that_the_server_makes_never_show() {
    let _turn = take_turn();
    let resources = "
resources:
  zone: { type: dns.server_zone, config: { name: made.test., kind: Native } }
  signing:
    type: dns.server_zone_cryptokey
    config: { zone_id: '${zone.id}', keytype: csk, active: true }
  transfer: { type: dns.server_tsigkey, config: { name: made, algorithm: hmac-sha256 } }
outputs: { key: '${transfer.key}', private: '${signing.privatekey}', ds: '${signing.ds}' }
";
    let project = Project::new(&format!("{DRIVER}{resources}")).beside_servers();
    let applied = project.run("apply --yes").ok();
    let live = powerdns("GET", "/tsigkeys/made.", &Value::Null).unwrap();
    let key = live["key"].as_str().unwrap();
    let outputs = project.run("output --json --show-secrets").ok().json();
    assert_eq!(outputs["key"], key);
    assert!(outputs["private"].as_str().unwrap().contains("PrivateKey:"));
    let digest = outputs["ds"][0].as_str().unwrap();
    applied.lacks(key).lacks("PrivateKey:");
    project
        .run("output")
        .ok()
        .prints(digest)
        .lacks(key)
        .lacks("PrivateKey:");
    project
        .run("state export")
        .ok()
        .lacks(key)
        .lacks("PrivateKey:");
}

const SIGNED_ZONE: &str = "
resources:
  zone: { type: dns.server_zone, config: { name: signed.test., kind: Native, dnssec: true } }
  www:
    type: dns.server_zone_rrset
    dependsOn: [zone]
    config:
      { zone_id: signed.test, name: www.signed.test., type: A, ttl: 60, records: [content: 192.0.2.1] }
";

#[test]
fn another_spelling_or_a_line_less_destroys_nothing() {
    let _turn = take_turn();
    let project = Project::new(&format!("{DRIVER}{SIGNED_ZONE}")).beside_servers();
    project.converge(&["create www", "create zone"]);
    let keys = || powerdns("GET", "/zones/signed.test./cryptokeys", &Value::Null).unwrap();
    let before = keys();
    assert_ne!(before, json!([]));

    project.change("dnssec: true", "account: one");
    project.change("  www:\n", "  other:\n    adopt: true\n");
    project.change("zone_id: signed.test,", "zone_id: Signed.test.,");
    project.run("apply --yes").ok();
    project.run("plan --detailed-exitcode").ok();
    assert_eq!(keys(), before);
    let contents = zone_contents("signed.test.");
    assert_eq!(contents, ["www.signed.test. A 192.0.2.1"]);

    for (plain, escaped) in [("type: A,", "type: TYPE1,"), ("name: www", r"name: \119ww")] {
        project.change(plain, escaped);
        project.run("plan").exits(1).says("pattern");
        project.change(escaped, plain);
    }
    project.run("destroy --yes").ok();
}
