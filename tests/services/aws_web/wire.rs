//! The driver's requests beside those that botocore makes from AWS's models. The emulators would
//! accept much that AWS does not.

use std::sync::mpsc;

use serde_json::{Value, json};
use tiny_http::{Method, Response, Server};

use super::{at_endpoint, run_boto};

/// Returns the body of the request with which the driver would create this resource.
fn body_of_create(type_name: &str, config: &Value) -> String {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let stack =
        format!("name: test\nresources:\n  it: {{ type: {type_name}, config: {config} }}\n");
    let project = at_endpoint(&url, &stack);
    let (sender, bodies) = mpsc::channel();
    let run = std::thread::scope(|scope| {
        scope.spawn(|| {
            for mut request in server.incoming_requests() {
                let mut reply = Response::from_string("<ListResourceRecordSetsResponse/>");
                if *request.method() == Method::Post {
                    sender
                        .send(std::io::read_to_string(request.as_reader()).unwrap())
                        .unwrap();
                    reply = Response::from_string("seen").with_status_code(400);
                }
                request.respond(reply).unwrap();
            }
        });
        let run = project.run("apply --yes");
        server.unblock();
        run
    });
    bodies
        .try_recv()
        .unwrap_or_else(|_| panic!("nothing was sent: {run}"))
}

#[test]
fn each_kind_of_record_is_sent_as_botocore_sends_it() {
    for (routing, wanted) in [
        (
            json!({ "weight": 0, "healthCheckId": "h" }),
            json!({ "Weight": 0, "HealthCheckId": "h" }),
        ),
        (
            json!({ "latencyRegion": "eu-west-1" }),
            json!({ "Region": "eu-west-1" }),
        ),
        (
            json!({ "multivalueAnswer": true }),
            json!({ "MultiValueAnswer": true }),
        ),
        (
            json!({ "geolocation": { "country": "US", "subdivision": "WA" } }),
            json!({ "GeoLocation": { "CountryCode": "US", "SubdivisionCode": "WA" } }),
        ),
        (
            json!({ "geoproximity": { "latitude": -1.5, "longitude": 2, "bias": 3 } }),
            json!({ "GeoProximityLocation": {
                "Coordinates": { "Latitude": "-1.50", "Longitude": "2.00" }, "Bias": 3,
            } }),
        ),
        (
            json!({ "cidr": { "collectionId": "c", "location": "*" }, "healthCheckId": "h" }),
            json!({
                "CidrRoutingConfig": { "CollectionId": "c", "LocationName": "*" },
                "HealthCheckId": "h",
            }),
        ),
        (
            json!({ "failover": "PRIMARY", "alias": { "dnsName": "lb.test", "zoneId": "Z2" } }),
            json!({ "Failover": "PRIMARY", "AliasTarget": {
                "HostedZoneId": "Z2", "DNSName": "lb.test.", "EvaluateTargetHealth": false,
            } }),
        ),
    ] {
        let (mut config, mut set) = (routing, wanted);
        for (key, member, value) in [
            ("name", "Name", "a.test."),
            ("type", "Type", "A"),
            ("setIdentifier", "SetIdentifier", "<a&b>"),
        ] {
            (config[key], set[member]) = (json!(value), json!(value));
        }
        config["zoneId"] = json!("Z1");
        if config.get("alias").is_none() {
            config["values"] = json!(["192.0.2.1"]);
            set["TTL"] = json!(300);
            set["ResourceRecords"] = json!([{ "Value": "192.0.2.1" }]);
        }
        let batch = json!({ "Changes": [{ "Action": "CREATE", "ResourceRecordSet": set }] });
        let parameters = json!({ "HostedZoneId": "Z1", "ChangeBatch": batch }).to_string();
        assert_eq!(
            body_of_create("aws.route53_record", &config),
            run_boto(&["body", "route53", "ChangeResourceRecordSets", &parameters])
        );
    }
}

#[test]
fn a_request_for_a_certificate_fits_acms_model() {
    let config = json!({
        "domainName": "example.com",
        "alternativeNames": ["www.example.com"],
        "validationMethod": "EMAIL",
        "emailDomains": { "www.example.com": "example.com" },
        "keyAlgorithm": "EC_prime256v1",
        "tags": { "team": "shop" },
    });
    let sent = body_of_create("aws.acm_certificate", &config);
    // botocore refuses a member that the model lacks, or that has another type there.
    let checked = run_boto(&["body", "acm", "RequestCertificate", &sent]);
    let [sent, checked] = [sent, checked].map(|body| serde_json::from_str::<Value>(&body).unwrap());
    assert_eq!(sent, checked);
    assert_eq!(sent.as_object().unwrap().len(), 7, "{sent}");
}
