//! Record sets on a Route 53 that is slow, refuses and throttles.

use caisson_sdk::testing::{Record as Recorded, UNKNOWN, logged};
use caisson_sdk::{Error, ErrorKind};
use serde_json::{Value, json};

use crate::scripted::{Exchange, connect};

const TYPE: &str = "route53_record";
const LIST: &str = "GET https://route53.amazonaws.com/2013-04-01/hostedzone/Z1/rrset?";
const CHANGE: &str = "POST https://route53.amazonaws.com/2013-04-01/hostedzone/Z1/rrset/ ";

fn www(fields: Value) -> Value {
    let mut config =
        json!({ "zoneId": "Z1", "name": "www.example.com", "type": "A", "values": ["192.0.2.1"] });
    for (key, value) in fields.as_object().unwrap() {
        config[key] = value.clone();
    }
    config
        .as_object_mut()
        .unwrap()
        .retain(|_, it| !it.is_null());
    config
}

fn set(name: &str, record_type: &str, routing: &str, value: &str) -> String {
    format!(
        "<ResourceRecordSet><Name>{name}</Name><Type>{record_type}</Type>{routing}<TTL>300</TTL>\
         <ResourceRecords><ResourceRecord><Value>{value}</Value></ResourceRecord></ResourceRecords>\
         </ResourceRecordSet>"
    )
}

fn www_set(routing: &str) -> String {
    set("www.example.com.", "A", routing, "192.0.2.1")
}

fn weighted(identifier: &str) -> String {
    www_set(&format!(
        "<SetIdentifier>{identifier}</SetIdentifier><Weight>1</Weight>"
    ))
}

fn page(query: &str, sets: &str, rest: &str) -> Exchange {
    let content = format!("<ResourceRecordSets>{sets}</ResourceRecordSets>{rest}");
    let root = "ListResourceRecordSetsResponse";
    (
        format!("{LIST}{query}"),
        200,
        format!("<{root}>{content}</{root}>"),
    )
}

fn listed(sets: &str) -> Exchange {
    page("", sets, "")
}

fn next_is(name: &str, identifier: &str) -> String {
    format!(
        "<IsTruncated>true</IsTruncated><NextRecordName>{name}</NextRecordName>\
         <NextRecordType>A</NextRecordType>\
         <NextRecordIdentifier>{identifier}</NextRecordIdentifier>"
    )
}

fn change_info(request: &str, operation: &str, status: &str) -> Exchange {
    let info = format!("<ChangeInfo><Id>/change/C1</Id><Status>{status}</Status></ChangeInfo>");
    let reply = format!("<{operation}Response>{info}</{operation}Response>");
    (request.into(), 200, reply)
}

fn changed(status: &str) -> Exchange {
    change_info(CHANGE, "ChangeResourceRecordSets", status)
}

fn polled(status: &str) -> Exchange {
    change_info("/2013-04-01/change/C1 ", "GetChange", status)
}

fn refused(request: &str, status: u16, code: &str) -> Exchange {
    let error = format!("<Error><Code>{code}</Code><Message>no</Message></Error>");
    (
        request.into(),
        status,
        format!("<ErrorResponse>{error}</ErrorResponse>"),
    )
}

fn batch(edits: &[(&str, &str)]) -> String {
    let mut changes = String::new();
    for (action, set) in edits {
        changes += &format!("<Change><Action>{action}</Action>{set}</Change>");
    }
    format!("<ChangeBatch><Changes>{changes}</Changes></ChangeBatch>")
}

fn recorded(id: &str, set: &str) -> Recorded {
    let (mut aws, _script) = connect(json!({}), vec![listed(set)]);
    aws.import(TYPE, id, json!({})).unwrap().unwrap()
}

fn recorded_www() -> Recorded {
    recorded("Z1/www.example.com/A", &www_set(""))
}

fn is_vouched_for(error: &Error) -> bool {
    *error == error.clone().changed_nothing()
}

#[test]
fn a_create_ends_once_the_name_servers_have_it() {
    let exchanges = vec![
        changed("PENDING"),
        polled("PENDING"),
        polled("INSYNC"),
        page("name=www.example.com.&type=A&maxitems=1 ", &www_set(""), ""),
    ];
    let (mut aws, script) = connect(json!({}), exchanges);
    let config = www(json!({
        "zoneId": "/hostedzone/Z1",
        "name": "WWW.example.com.",
        "values": ["192.0.2.1", "192.0.2.1"],
    }));
    let record = aws.create(TYPE, config.clone()).unwrap();
    assert!(script.body(0).contains(&batch(&[("CREATE", &www_set(""))])));
    assert_eq!(record.id, "Z1/www.example.com/A");

    let diff = aws.diff(TYPE, Some(&record), config).unwrap();
    assert_eq!((diff.changes, diff.identity), (vec![], Some(record.id)));
}

#[test]
fn a_wait_that_cannot_be_followed_does_not_fail_the_change() {
    for (status, code, warnings) in [(404, "NoSuchChange", 0), (403, "AccessDenied", 1)] {
        let poll = refused("/change/C1", status, code);
        let exchanges = vec![changed("PENDING"), poll, listed(&www_set(""))];
        let (mut aws, _script) = connect(json!({}), exchanges);
        aws.create(TYPE, www(json!({}))).unwrap();
        assert_eq!(logged().len(), warnings, "{code}");
    }
}

#[test]
fn a_busy_zone_is_tried_again_but_a_throttled_poll_undoes_nothing() {
    for code in ["PriorRequestNotComplete", "Throttling"] {
        let (mut aws, _script) = connect(json!({}), vec![refused(CHANGE, 400, code)]);
        let error = aws.create(TYPE, www(json!({}))).unwrap_err();
        assert_eq!(error.kind, ErrorKind::RateLimited);
        assert!(is_vouched_for(&error));
    }
    let exchanges = vec![changed("PENDING"), refused("/change/C1", 400, "Throttling")];
    let (mut aws, _script) = connect(json!({}), exchanges);
    let error = aws.create(TYPE, www(json!({}))).unwrap_err();
    assert_eq!(error.kind, ErrorKind::RateLimited);
    assert!(!is_vouched_for(&error));
}

#[test]
fn a_refused_create_is_a_conflict_only_if_a_read_finds_the_record() {
    let own_form = "<InvalidChangeBatch><Messages><Message>it already exists</Message></Messages>\
        </InvalidChangeBatch>";
    let refusals = [
        refused(CHANGE, 400, "InvalidChangeBatch"),
        (CHANGE.into(), 400, own_form.into()),
    ];
    for refusal in refusals {
        for (sets, kind) in [
            (www_set(""), ErrorKind::AlreadyExists),
            (String::new(), ErrorKind::Invalid),
        ] {
            let (mut aws, _script) = connect(json!({}), vec![refusal.clone(), listed(&sets)]);
            let error = aws.create(TYPE, www(json!({}))).unwrap_err();
            assert_eq!((error.kind, is_vouched_for(&error)), (kind, true));
        }
    }
    for (code, field) in [
        ("NoSuchHostedZone", "zoneId"),
        ("NoSuchHealthCheck", "healthCheckId"),
    ] {
        let (mut aws, _script) = connect(json!({}), vec![refused(CHANGE, 404, code)]);
        let error = aws.create(TYPE, www(json!({}))).unwrap_err();
        assert_eq!(
            (error.kind, error.path),
            (ErrorKind::Invalid, Some(field.into()))
        );
    }
}

#[test]
fn the_set_that_follows_an_absent_one_is_never_taken_for_it() {
    let record = recorded_www();
    for neighbour in [
        set("www2.example.com.", "A", "", "192.0.2.1"),
        set("a.www.example.com.", "A", "", "192.0.2.1"),
        set("www.example.com.", "AAAA", "", "2001:db8::1"),
        weighted("blue"),
    ] {
        let (mut aws, _script) = connect(json!({}), vec![listed(&neighbour); 4]);
        assert_eq!(aws.read(&record).unwrap(), None);
        // The script has no change in it, so none of these sends one.
        for error in [
            aws.update(&record, www(json!({ "ttl": 60 }))).unwrap_err(),
            aws.replace(&record, www(json!({ "name": "w.example.com" })))
                .unwrap_err(),
            aws.delete(&record).unwrap_err(),
        ] {
            assert_eq!(error.kind, ErrorKind::NotFound);
        }
    }
}

#[test]
fn only_route_53_itself_can_say_that_a_zone_is_gone() {
    let record = recorded_www();
    let exchanges = vec![
        refused(LIST, 404, "NoSuchHostedZone"),
        (LIST.into(), 404, "<html>Not found</html>".into()),
        (LIST.into(), 200, "<html>Log in</html>".into()),
        refused(LIST, 403, "AccessDenied"),
    ];
    let (mut aws, _script) = connect(json!({}), exchanges);
    assert_eq!(aws.read(&record).unwrap(), None);
    for kind in [ErrorKind::Other, ErrorKind::Transient, ErrorKind::Forbidden] {
        assert_eq!(aws.read(&record).unwrap_err().kind, kind);
    }
}

#[test]
fn a_sibling_is_found_on_a_later_page_and_pages_cannot_go_round() {
    let next = next_is("www.example.com.", "b/&amp;c");
    let start = "name=www.example.com.&type=A&identifier=b%2F%26c&";
    let exchanges = vec![
        page("", &weighted("a"), &next),
        page(start, &weighted("b/&amp;c"), ""),
        page("", &weighted("a"), &next),
        page(start, &weighted("a"), &next),
        page("", &weighted("a"), &next_is("zzz.example.com.", "")),
    ];
    let (mut aws, _script) = connect(json!({}), exchanges);
    let id = "Z1/www.example.com/A/b/&c";
    assert_eq!(aws.import(TYPE, id, json!({})).unwrap().unwrap().id, id);
    assert!(aws.import(TYPE, id, json!({})).is_err());
    assert_eq!(aws.import(TYPE, id, json!({})).unwrap(), None);
}

#[test]
fn a_delete_repeats_the_live_set_as_route_53_spells_it() {
    let live = set(r"\052.example.com.", "TXT", "", r#""a\100""b&amp;""#);
    let record = recorded("/hostedzone/Z1/*.Example.com./txt", &live);
    assert_eq!(record.id, "Z1/*.example.com/TXT");
    assert_eq!(record.config["values"], json!([r#""a\100""b&""#]));

    let exchanges = vec![listed(&live), changed("PENDING"), polled("INSYNC")];
    let (mut aws, script) = connect(json!({}), exchanges);
    aws.delete(&record).unwrap();
    assert!(script.body(1).contains(&batch(&[("DELETE", &live)])));
}

#[test]
fn a_delete_that_loses_a_race_is_judged_by_a_read() {
    let record = recorded_www();
    let edited = set("www.example.com.", "A", "", "192.0.2.9");
    for (now, kind) in [("", ErrorKind::NotFound), (&*edited, ErrorKind::Invalid)] {
        let refusal = refused(CHANGE, 400, "InvalidChangeBatch");
        let exchanges = vec![listed(&www_set("")), refusal, listed(now)];
        let (mut aws, _script) = connect(json!({}), exchanges);
        assert_eq!(aws.delete(&record).unwrap_err().kind, kind);
    }
}

#[test]
fn a_zones_own_records_are_not_deleted_but_a_delegation_is() {
    let (ns, soa) = (
        set("example.com.", "NS", "", "ns.example.net."),
        set("example.com.", "SOA", "", "ns. admin. 1 2 3 4 5"),
    );
    let records = [
        recorded("Z1/example.com/NS", &ns),
        recorded("Z1/example.com/SOA", &soa),
    ];
    let (mut aws, script) = connect(json!({}), vec![listed(&ns), listed(&soa), listed(&soa)]);
    for record in &records {
        let message = aws.delete(record).unwrap_err().message;
        assert!(message.contains("`deletionPolicy: retain`"), "{message}");
    }
    drop(script);

    let delegation = set("dev.example.com.", "NS", "", "ns.example.net.");
    let record = recorded("Z1/dev.example.com/NS", &delegation);
    let exchanges = vec![listed(&delegation), listed(&www_set("")), changed("INSYNC")];
    let (mut aws, _script) = connect(json!({}), exchanges);
    aws.delete(&record).unwrap();
}

#[test]
fn a_change_of_routing_policy_or_type_is_one_batch() {
    let old = weighted("blue");
    let record = recorded("Z1/www.example.com/A/blue", &old);
    let heavier = www_set("<SetIdentifier>blue</SetIdentifier><Weight>9</Weight>");
    let primary = www_set("<SetIdentifier>blue</SetIdentifier><Failover>PRIMARY</Failover>");
    let cname = set("www.example.com.", "CNAME", "", "example.net");
    for (fields, edits) in [
        (
            json!({ "setIdentifier": "blue", "weight": 9 }),
            vec![("UPSERT", &*heavier)],
        ),
        (
            json!({ "setIdentifier": "blue", "failover": "PRIMARY" }),
            vec![("DELETE", &*old), ("CREATE", &*primary)],
        ),
        (
            json!({ "type": "CNAME", "values": ["example.net"] }),
            vec![("DELETE", &*old), ("CREATE", &*cname)],
        ),
    ] {
        let new = edits.last().unwrap().1;
        let exchanges = vec![listed(&old), changed("INSYNC"), listed(new)];
        let (mut aws, script) = connect(json!({}), exchanges);
        let diff = aws.diff(TYPE, Some(&record), www(fields.clone())).unwrap();
        if diff.replaces() {
            assert!(diff.owns_replace);
            aws.replace(&record, www(fields)).unwrap();
        } else {
            aws.update(&record, www(fields)).unwrap();
        }
        assert!(
            script.body(1).contains(&batch(&edits)),
            "{}",
            script.body(1)
        );
    }
    let (mut aws, _script) = connect(json!({}), vec![]);
    let moved = aws
        .diff(TYPE, Some(&record), www(json!({ "zoneId": "Z2" })))
        .unwrap();
    assert!(moved.replaces() && !moved.owns_replace);
}

#[test]
fn what_a_config_cannot_say_is_never_overwritten() {
    for (part, advice) in [
        (
            "<TrafficPolicyInstanceId>t</TrafficPolicyInstanceId>",
            "traffic policy",
        ),
        (
            "<AZAffinity><LocationId>x</LocationId></AZAffinity>",
            "AZAffinity",
        ),
    ] {
        let record = recorded("Z1/www.example.com/A", &www_set(part));
        let (mut aws, _script) = connect(json!({}), vec![listed(&www_set(part)); 2]);
        let error = aws.update(&record, www(json!({ "ttl": 1 }))).unwrap_err();
        assert!(error.message.contains(advice), "{error}");
        assert_eq!(aws.list(TYPE, json!({ "zoneId": "Z1" })).unwrap(), []);
    }
}

#[test]
fn a_list_pages_through_a_zone_and_leaves_out_the_zones_own_records() {
    let first = [
        set("example.com.", "NS", "", "ns.example.net."),
        set("example.com.", "SOA", "", "ns. admin. 1 2 3 4 5"),
        set("dev.example.com.", "NS", "", "ns.example.net."),
    ];
    let exchanges = vec![
        page(
            "maxitems=300",
            &first.concat(),
            &next_is("www.example.com.", ""),
        ),
        page("name=www.example.com.&type=A&maxitems", &www_set(""), ""),
    ];
    let (mut aws, _script) = connect(json!({}), exchanges);
    let records = aws.list(TYPE, json!({ "zoneId": "Z1" })).unwrap();
    let ids: Vec<_> = records.iter().map(|record| &record.id).collect();
    assert_eq!(ids, ["Z1/dev.example.com/NS", "Z1/www.example.com/A"]);
    assert_eq!(records[1].applied, www(json!({ "ttl": 300 })));
    assert_eq!(
        aws.list(TYPE, json!({})).unwrap_err().path,
        Some("zoneId".into())
    );
}

#[test]
fn every_routing_policy_reads_back_as_it_was_written() {
    for routing in [
        json!({ "weight": 0, "healthCheckId": "abc-1" }),
        json!({ "latencyRegion": "eu-west-1" }),
        json!({ "failover": "SECONDARY" }),
        json!({ "geolocation": { "continent": "EU" } }),
        json!({ "geolocation": { "country": "US", "subdivision": "WA" } }),
        json!({ "geoproximity": { "region": "eu-west-1", "bias": -5 } }),
        json!({ "geoproximity": { "latitude": -49.2, "longitude": 180 } }),
        json!({ "cidr": { "collectionId": "abc-1", "location": "*" } }),
        json!({ "multivalueAnswer": true }),
    ] {
        let mut config = www(routing);
        config["setIdentifier"] = json!("a <b>");
        let (mut aws, script) = connect(json!({}), vec![refused(CHANGE, 500, "InternalError")]);
        aws.create(TYPE, config.clone()).unwrap_err();
        let body = script.body(0);
        let sent =
            &body[body.find("<ResourceRecordSet>").unwrap()..body.find("</Change>").unwrap()];
        let record = recorded("Z1/www.example.com/A/a <b>", sent);
        assert_eq!(aws.diff(TYPE, Some(&record), config).unwrap().changes, []);
    }
}

#[test]
fn only_a_real_difference_is_a_change() {
    for (record_type, live, same, other) in [
        ("CNAME", "Example.NET.", "example.net", "example.org"),
        (
            "MX",
            "10 mail.example.com.",
            "10  MAIL.example.com",
            "20 mail.example.com",
        ),
        ("AAAA", "2001:db8:0:0:0:0:0:1", "2001:DB8::1", "2001:db8::2"),
        ("TXT", r#""Ab\100""#, "Ab@", "ab@"),
        ("TXT", r#""a" "b""#, r#""a""b""#, "ab"),
    ] {
        let live = set("www.example.com.", record_type, "", live);
        let record = recorded(&format!("Z1/www.example.com/{record_type}"), &live);
        let (mut aws, _script) = connect(json!({}), vec![]);
        for (value, count) in [(same, 0), (other, 1), (UNKNOWN, 1)] {
            let config = www(json!({ "type": record_type, "values": [value] }));
            let diff = aws.diff(TYPE, Some(&record), config).unwrap();
            assert_eq!(
                (diff.changes.len(), diff.replaces()),
                (count, false),
                "{value}"
            );
        }
    }
    let edited = recorded("Z1/www.example.com/A", &www_set("").replace("300", "5"));
    let (mut aws, _script) = connect(json!({}), vec![]);
    let diff = aws.diff(TYPE, Some(&edited), www(json!({}))).unwrap();
    assert_eq!(diff.changes[0].new, Some(json!(300)));
}

#[test]
fn a_bad_config_is_refused_at_its_field_before_anything_is_sent() {
    let alias = json!({ "dnsName": UNKNOWN, "zoneId": "Z2" });
    let one_set = |policy: &str, value: Value| json!({ "setIdentifier": "a", policy: value });
    let (mut aws, _script) = connect(json!({}), vec![]);
    for (fields, path) in [
        (json!({ "zoneId": "example.com" }), "zoneId"),
        (json!({ "zoneId": UNKNOWN, "name": "a..b" }), "name"),
        (json!({ "values": [] }), "values"),
        (json!({ "values": [UNKNOWN, "example.com"] }), "values[1]"),
        (
            json!({ "type": "MX", "values": ["mail.example.com"] }),
            "values[0]",
        ),
        (
            json!({ "type": "CNAME", "values": ["a.example", "b.example"] }),
            "values",
        ),
        (
            json!({ "type": "TXT", "values": ["a".repeat(4000)] }),
            "values[0]",
        ),
        (json!({ "alias": alias }), "alias"),
        (json!({ "alias": alias, "values": null, "ttl": 60 }), "ttl"),
        (json!({ "weight": 1 }), "weight"),
        (json!({ "setIdentifier": "a" }), "setIdentifier"),
        (
            json!({ "setIdentifier": "a", "weight": 1, "failover": "PRIMARY" }),
            "failover",
        ),
        (one_set("geolocation", json!({})), "geolocation"),
        (
            one_set("geoproximity", json!({ "latitude": 1 })),
            "geoproximity",
        ),
        (
            one_set("geoproximity", json!({ "latitude": 1.234, "longitude": 1 })),
            "geoproximity.latitude",
        ),
    ] {
        let error = aws.diff(TYPE, None, www(fields.clone())).unwrap_err();
        assert_eq!(error.path.unwrap().to_string(), path, "{fields}");
    }
    let undecided = www(json!({ "values": UNKNOWN, "alias": alias, "setIdentifier": UNKNOWN }));
    assert_eq!(aws.diff(TYPE, None, undecided).unwrap().identity, None);
}
