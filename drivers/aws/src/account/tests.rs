use caisson_sdk::http::{Endpoint, Response};
use caisson_sdk::testing::{mock_endpoints, mock_http};

use super::*;

/// Makes the account of an entry in `eu-west-1`, with what else the host says of that entry.
fn account(settings: &[(&str, &str)]) -> Account {
    let mut all = vec![("region".to_owned(), "eu-west-1".to_owned())];
    all.extend(
        settings
            .iter()
            .map(|&(key, value)| (key.into(), value.into())),
    );
    mock_endpoints(vec![Endpoint {
        kind: "aws".into(),
        url: String::new(),
        settings: all,
    }]);
    Account::new(Settings::default())
}

/// Returns the target. It fails unless any call to STS goes to `sts_url`.
fn target(settings: &[(&str, &str)], sts_url: &'static str) -> String {
    mock_http(move |request| {
        assert_eq!(request.url, sts_url);
        assert_eq!(request.body, b"Action=GetCallerIdentity&Version=2011-06-15");
        let reply = "<GetCallerIdentityResponse><GetCallerIdentityResult>\
            <Account>123456789012</Account></GetCallerIdentityResult></GetCallerIdentityResponse>";
        Ok(Response::new(200, reply))
    });
    account(settings).identify().unwrap()
}

const STS: &str = "https://sts.eu-west-1.amazonaws.com/";
const NO_STS: &str = "";

#[test]
fn aws_itself_is_named_by_account_and_region_however_it_is_reached() {
    let private = "https://bucket.vpce-1a-2b.s3.eu-west-1.vpce.amazonaws.com";
    for (settings, sts_url) in [
        (&[][..], STS),
        (&[("endpoint.s3", private)], STS),
        (&[("endpoint.acm", "https://acm.eu-west-1.api.aws")], STS),
        (
            &[("fips", "true")],
            "https://sts-fips.eu-west-1.amazonaws.com/",
        ),
        (&[("endpoint.sts", "https://sts.test")], "https://sts.test/"),
    ] {
        assert_eq!(
            target(settings, sts_url),
            "account 123456789012 in eu-west-1"
        );
    }
}

#[test]
fn any_other_server_is_part_of_the_target() {
    let (general, own) = (
        ("endpoint", "http://a.test"),
        ("endpoint.s3", "http://b.test"),
    );
    assert_eq!(target(&[general], NO_STS), "http://a.test in eu-west-1");
    assert_eq!(
        target(&[general, ("endpoint.s3", "http://a.test")], NO_STS),
        "http://a.test in eu-west-1"
    );
    assert_eq!(
        target(&[general, own], NO_STS),
        "http://a.test in eu-west-1, with s3 at http://b.test"
    );
    assert_eq!(
        target(&[own], STS),
        "account 123456789012 in eu-west-1, with s3 at http://b.test"
    );
    assert_eq!(
        target(&[own, ("onlyEndpoints", "true")], NO_STS),
        "no account in eu-west-1, with s3 at http://b.test"
    );
    let machine = "https://minio.eu-west-1.elb.amazonaws.com";
    assert!(target(&[("endpoint.s3", machine)], STS).ends_with(machine));
}

#[test]
fn a_server_that_is_not_granted_is_no_part_of_the_target_and_never_gives_way_to_aws() {
    let settings = [("endpoint.s3", "http://b.test"), ("ungranted.s3", "true")];
    assert_eq!(target(&settings, STS), "account 123456789012 in eu-west-1");
    let url = account(&settings).url("s3", "/bucket").unwrap();
    assert_eq!(url, "http://b.test/bucket");
}

#[test]
fn a_global_service_is_signed_for_its_own_region() {
    let sent_to = |settings| {
        let request = account(settings).request("route53", "GET", "/x").unwrap();
        let mut headers = request.headers.iter();
        let (_, region) = headers.find(|(name, _)| name == REGION_HEADER).unwrap();
        format!("{} {region}", request.url)
    };
    assert_eq!(sent_to(&[]), "https://route53.amazonaws.com/x us-east-1");
    assert_eq!(
        sent_to(&[("endpoint.route53", "http://a.test")]),
        "http://a.test/x us-east-1"
    );
}
