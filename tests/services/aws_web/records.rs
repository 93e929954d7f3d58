//! `aws.route53_record`. MiniStack is the stricter about creates and deletes, so most tests use it.

use serde_json::json;

use super::{Zone, at_endpoint};
use crate::project::Project;
use crate::relay::Relay;

const MINISTACK: &str = "TEST_MINISTACK_URL";

const RECORDS: &str = r#"
name: test
resources:
  www:
    type: aws.route53_record
    config: { zoneId: ZONE, name: WWW.life.test., type: CNAME, values: [old.example.net] }
  any:
    type: aws.route53_record
    config: { zoneId: ZONE, name: "*.life.test", type: A, values: [192.0.2.2, 192.0.2.1] }
  text:
    type: aws.route53_record
    config: { zoneId: ZONE, name: life.test, type: TXT, values: ['<a> & "é"', LONG] }
  api:
    type: aws.route53_record
    forEach: { blue: 192.0.2.3, green: 192.0.2.4 }
    config:
      zoneId: ZONE
      name: api.life.test
      type: A
      setIdentifier: ${each.key}
      weight: 1
      values: ["${each.value}"]
"#;

const ONE_RECORD: &str = "
name: test
resources:
  www:
    type: aws.route53_record
    config: { zoneId: ZONE, name: www.DOMAIN, type: A, values: [192.0.2.1] }
";

fn with_one_record(url: &str, zone: &Zone, domain: &str) -> Project {
    at_endpoint(
        url,
        &ONE_RECORD
            .replace("ZONE", &zone.id)
            .replace("DOMAIN", domain),
    )
}

fn live_a_life(server_variable: &str) {
    let zone = Zone::create(server_variable, "life.test");
    let long = "k".repeat(255);
    let stack = RECORDS
        .replace("ZONE", &zone.id)
        .replace("LONG", &format!("{long}ey"));
    let project = at_endpoint(&zone.url, &stack);
    project.converge(&[
        "create any",
        r#"create api["blue"]"#,
        r#"create api["green"]"#,
        "create text",
        "create www",
    ]);
    let mut expected = vec![
        "*.life.test. A 192.0.2.2 192.0.2.1".to_owned(),
        "api.life.test. A blue 192.0.2.3".to_owned(),
        "api.life.test. A green 192.0.2.4".to_owned(),
        format!(r#"life.test. TXT "<a> & \"\303\251\"" "{long}" "ey""#),
        "www.life.test. CNAME old.example.net".to_owned(),
    ];
    assert_eq!(zone.lines(), expected);

    project.run("drift").ok();
    zone.edit_by_hand("UPSERT", "www.life.test.", "CNAME", "edited.example.net");
    project.has_drifted(&["www"]).converge(&["update www"]);
    assert_eq!(zone.lines(), expected);

    let alias = "type: A, alias: { dnsName: LB.example.net, zoneId: Z2 }";
    project
        .change("type: CNAME, values: [old.example.net]", alias)
        .change(", green: 192.0.2.4", "")
        .change("weight: 1", "weight: 7")
        .converge(&[
            r#"delete api["green"]"#,
            "replace www",
            r#"update api["blue"]"#,
        ]);
    expected[4] = "www.life.test. A lb.example.net.".to_owned();
    expected.remove(2);
    assert_eq!(zone.lines(), expected);
    assert!(zone.sets().iter().any(|set| set["Weight"] == 7));

    project.run("destroy --yes").ok();
    assert_eq!(zone.lines(), [""; 0]);
}

#[test]
fn records_are_created_mended_updated_swapped_and_destroyed_on_moto() {
    live_a_life("TEST_MOTO_URL");
}

#[test]
fn records_are_created_mended_updated_swapped_and_destroyed_on_ministack() {
    live_a_life(MINISTACK);
}

#[test]
fn a_strangers_record_is_taken_over_only_when_asked() {
    let zone = Zone::create(MINISTACK, "theirs.test");
    zone.edit_by_hand("CREATE", "www.theirs.test.", "A", "198.51.100.1");
    let project = with_one_record(&zone.url, &zone, "theirs.test");
    project.run("apply --yes").exits(1).says("adopt");
    assert_eq!(zone.lines(), ["www.theirs.test. A 198.51.100.1"]);

    let import = format!("import: {}/WWW.theirs.test./A", zone.id);
    project
        .change(
            "route53_record\n",
            &format!("route53_record\n    {import}\n"),
        )
        .converge(&["import www"]);
    assert_eq!(zone.lines(), ["www.theirs.test. A 192.0.2.1"]);
    project.run("state forget www").ok();
    project
        .change(&import, "adopt: true")
        .converge(&["import www"]);

    // A swap that meets a stranger's record leaves both as they were.
    zone.edit_by_hand("CREATE", "xyz.theirs.test.", "A", "198.51.100.2");
    let both = zone.lines();
    project.change("name: www.", "name: xyz.");
    project
        .run("apply --yes")
        .exits(1)
        .says("already has this A record");
    assert_eq!(zone.lines(), both);

    // With our record gone, a list from its name begins with the stranger's.
    zone.edit_by_hand("DELETE", "www.theirs.test.", "A", "192.0.2.1");
    project.run("destroy --yes").ok();
    assert_eq!(zone.lines(), ["xyz.theirs.test. A 198.51.100.2"]);
}

#[test]
fn a_zones_own_name_servers_are_adopted_and_then_only_forgotten() {
    let zone = Zone::create(MINISTACK, "own.test");
    let project = with_one_record(&zone.url, &zone, "own.test");
    project
        .change("www.own.test, type: A", "own.test, type: NS")
        .change("192.0.2.1", "ns.example.net")
        .change("route53_record\n", "route53_record\n    adopt: true\n")
        .converge(&["import www"]);
    project
        .run("destroy --yes")
        .exits(1)
        .says("deletionPolicy: retain");
    project.change("adopt: true", "deletionPolicy: retain");
    project.run("destroy --yes").ok();

    let parameters = json!({ "HostedZoneId": zone.id });
    let listed = super::boto(
        &zone.url,
        "route53",
        "list_resource_record_sets",
        parameters,
    );
    assert!(listed.to_string().contains("ns.example.net"), "{listed}");
}

#[test]
fn a_create_a_swap_and_a_delete_survive_lost_replies() {
    let zone = Zone::create(MINISTACK, "cut.test");
    let swap = "</Change><Change><Action>CREATE";
    let delete = "<Action>DELETE</Action><ResourceRecordSet><Name>new.";
    let relay = Relay::cutting(
        &zone.url,
        &["<Changes><Change><Action>CREATE", swap, delete],
    );
    let project = with_one_record(&relay.url, &zone, "cut.test");
    project.converge(&["create www"]);
    project
        .change("name: www.", "name: new.")
        .converge(&["replace www"]);
    assert_eq!(zone.lines(), ["new.cut.test. A 192.0.2.1"]);
    project.run("destroy --yes").ok();
    assert!(relay.has_cut_all());
    assert_eq!(zone.lines(), [""; 0]);
}

#[test]
fn conforms() {
    let zone = Zone::create(MINISTACK, "conformance.test");
    let project = at_endpoint(&zone.url, "name: test\n");
    let samples = format!(
        "samples:
  record:
    type: aws.route53_record
    create: {{ zoneId: {}, name: a.conformance.test, type: TXT, values: [one, two] }}
    update: {{ values: [three], ttl: 60 }}
    replace: {{ name: b.conformance.test }}
    invalid: {{ weight: 1 }}
",
        zone.id
    );
    super::passes_driver_test(
        &project,
        &samples,
        &["one-id-two-scopes", "catalog-restore"],
    );
}
