//! These only choose: none of them asks a source for keys. `tests/aws/logins.py` has the cases that
//! can run against a server on loopback.

use std::collections::HashMap;
use std::sync::Arc;

use crate::source::Source;
use crate::{ErrorKind, Keys, Login, Role, Settings, Variables};

type Pairs<'a> = &'a [(&'a str, &'a str)];

const ALLOWED: (&str, &str) = ("CAISSON_ALLOW_METADATA", "1");
const WEB_IDENTITY: [(&str, &str); 2] = [
    ("AWS_WEB_IDENTITY_TOKEN_FILE", "token"),
    ("AWS_ROLE_ARN", "arn:role"),
];

fn log_in(settings: Settings, variables: Pairs, config: &str) -> Result<Login, crate::Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    std::fs::write(path("config"), config).unwrap();
    let mut all = HashMap::from([
        ("AWS_CONFIG_FILE".to_owned(), path("config")),
        ("BOTO_CONFIG".to_owned(), path("none")),
        ("AWS_REGION".to_owned(), "eu-west-1".to_owned()),
    ]);
    all.extend(
        variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into())),
    );
    let variables: Variables = Arc::new(move |name| all.get(name).cloned());
    Login::new(settings, &variables)
}

/// Lists the URLs that the login would ask, or gives its error.
fn asked(settings: Settings, variables: Pairs, config: &str) -> String {
    fn urls(source: &Source) -> String {
        match source {
            Source::Fixed(_) | Source::Program(_) => "keys".into(),
            Source::AssumedRole { sts, caller, .. } => format!("{} {}", urls(caller), sts.url),
            Source::WebIdentity(source) => source.sts.url.clone(),
            Source::SingleSignOn(source) => format!("{} {}", source.oidc_url, source.portal_url),
            Source::Container { url } | Source::Instance { url } => url.clone(),
        }
    }
    match log_in(settings, variables, config) {
        Ok(login) => urls(&login.source),
        Err(error) => error.to_string(),
    }
}

#[test]
fn a_metadata_address_is_chosen_only_once_the_user_allows_it() {
    let relative = ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "/v2/a");
    let full = |url| ("AWS_CONTAINER_CREDENTIALS_FULL_URI", url);
    let ipv6 = ("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6");
    for (variables, url) in [
        (vec![], "http://169.254.169.254"),
        (vec![ipv6], "http://[fd00:ec2::254]"),
        (vec![relative], "http://169.254.170.2/v2/a"),
        (
            vec![relative, full("https://a.test/")],
            "http://169.254.170.2/v2/a",
        ),
        (
            vec![full("http://169.254.170.23/v1")],
            "http://169.254.170.23/v1",
        ),
        (
            vec![full("http://[fd00:ec2::23]/v1")],
            "http://[fd00:ec2::23]/v1",
        ),
    ] {
        let refusal = asked(Settings::default(), &variables, "");
        assert!(refusal.contains("CAISSON_ALLOW_METADATA=1"), "{refusal}");
        let variables = [variables, vec![ALLOWED]].concat();
        assert_eq!(asked(Settings::default(), &variables, ""), url);
    }
}

#[test]
fn a_container_s_token_never_crosses_a_network_in_the_clear() {
    for variable in [
        ("AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://a.test/"),
        ("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "@a.test/"),
    ] {
        let refusal = asked(Settings::default(), &[variable, ALLOWED], "");
        assert!(
            refusal.contains("must lead to an HTTPS server"),
            "{refusal}"
        );
    }
}

#[test]
fn a_stack_s_endpoints_get_only_the_stack_s_own_keys() {
    let mut settings = Settings {
        endpoint: Some("https://stack.test".into()),
        endpoints: [("sts".into(), "https://stack.test".into())].into(),
        role: Some(Role::default()),
        ..Settings::default()
    };
    let sts = "https://sts.eu-west-1.amazonaws.com";
    assert_eq!(
        asked(settings.clone(), &WEB_IDENTITY, ""),
        format!("{sts} {sts}")
    );
    let config = "[default]\nsso_start_url = u\nsso_region = cn-north-1\n\
        sso_account_id = 1\nsso_role_name = r";
    let domain = "cn-north-1.amazonaws.com.cn";
    assert_eq!(
        asked(settings.clone(), &[], config),
        format!("https://oidc.{domain} https://portal.sso.{domain} {sts}")
    );
    settings.keys = Some(Keys::new("id", "secret", None));
    assert_eq!(
        asked(settings, &WEB_IDENTITY, ""),
        "keys https://stack.test"
    );
}

#[test]
fn configured_endpoints_can_be_ignored_and_aws_s_own_varied() {
    let config = "[default]\nuse_fips_endpoint = True\nendpoint_url = https://profile.test";
    let mut variables = WEB_IDENTITY.to_vec();
    variables.push(("AWS_ENDPOINT_URL_S3", "https://variable.test"));
    variables.push(("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true"));
    assert_eq!(
        asked(Settings::default(), &variables, config),
        "https://sts-fips.eu-west-1.amazonaws.com"
    );
    variables.push(("AWS_USE_FIPS_ENDPOINT", "false"));
    variables.push(("AWS_USE_DUALSTACK_ENDPOINT", "true"));
    let login = log_in(Settings::default(), &variables, config).unwrap();
    assert_eq!(
        login.url("s3"),
        "https://s3.dualstack.eu-west-1.amazonaws.com"
    );
}

#[test]
fn a_faulty_endpoint_is_named_and_not_quoted() {
    for url in [
        "localhost:4566",
        "https://me:hunter2@a.test",
        "https://a.test?hunter2",
    ] {
        let refusal = asked(
            Settings::default(),
            &[("AWS_ENDPOINT_URL_ROUTE_53", url)],
            "",
        );
        assert!(
            refusal.starts_with("AWS_ENDPOINT_URL_ROUTE_53 must be a URL"),
            "{refusal}"
        );
        assert!(!refusal.contains("hunter2"), "{refusal}");
    }
}

#[test]
fn a_faulty_setting_that_a_login_needs_is_an_error_even_under_the_stack_s_endpoint() {
    let settings = Settings {
        endpoint: Some("http://stack.test".into()),
        ..Settings::default()
    };
    for (variable, complaint) in [
        ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL must be a URL"),
        ("AWS_CA_BUNDLE", "which AWS_CA_BUNDLE"),
    ] {
        let variables = [&WEB_IDENTITY[..], &[(variable, "faulty")]].concat();
        let refusal = asked(settings.clone(), &variables, "");
        assert!(refusal.contains(complaint), "{refusal}");
    }
}

#[test]
fn a_runaway_chain_ends_in_an_error() {
    let mut config = String::new();
    for link in 0..5000 {
        let next = link + 1;
        config += &format!("[profile {link}]\nrole_arn = arn:role\nsource_profile = {next}\n");
    }
    let refusal = log_in(Settings::default(), &[("AWS_PROFILE", "0")], &config)
        .err()
        .unwrap();
    assert_eq!(refusal.kind(), ErrorKind::Settings);
    assert!(
        refusal.to_string().contains("limit of 20 roles"),
        "{refusal}"
    );
}
