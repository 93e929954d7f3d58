//! How a `postgres://` URL is read. Nothing here connects.

use caisson_state::{Error, Options, Result, Store};

fn open(url: &str) -> Result<Store> {
    let mut options = Options::new(".", "shop");
    options.location = Some(url.into());
    Store::open(options)
}

#[test]
fn each_way_to_write_a_place_gives_that_place() {
    for (url, place) in [
        (
            "postgres://c%40i@[::1]:6432/a%2Fb",
            "postgres://c@i@[::1]:6432/a/b",
        ),
        (
            "postgres://ci@one:1,two/state",
            "postgres://ci@one:1,two:5432/state",
        ),
        (
            "postgres://ci@db/state?port=6432",
            "postgres://ci@db:6432/state",
        ),
        (
            "postgres://?host=one&host=two&port=7&user=ci&dbname=state",
            "postgres://ci@one:7,two:7/state",
        ),
        (
            "postgres://ci@localhost:5432/state?host=%2Frun%2Fpostgresql",
            "postgres://ci@/run/postgresql:5432/state",
        ),
        (
            "postgres://ci@db:5432/state?ssl=true&passfile=x&sslcertmode=allow&keepalives=1",
            "postgres://ci@db:5432/state",
        ),
    ] {
        assert_eq!(open(url).unwrap().to_string(), place);
    }
}

#[test]
fn a_parameter_that_would_go_unheeded_is_refused_by_name_and_without_its_value() {
    for (parameter, complaint) in [
        ("sslcrl=hunter2", "sslcrl is not supported"),
        ("sslcrldir=hunter2", "sslcrldir is not supported"),
        ("require_auth=hunter2", "require_auth is not supported"),
        ("requirepeer=hunter2", "requirepeer is not supported"),
        ("gssencmode=require", "gssencmode is not supported"),
        ("sslcertmode=require", "sslcertmode is not supported"),
        ("service=hunter2", "service is not supported"),
        ("sslmdoe=hunter2", r#"no connection parameter "sslmdoe""#),
        (
            "channel_binding=hunter2",
            "channel_binding must be one of disable, prefer, require",
        ),
        (
            "ssl_max_protocol_version=TLSv1.1",
            "ssl_max_protocol_version must be TLSv1.2 or later",
        ),
        ("port=hunter2", "port must be a number"),
        ("password=a&hunter2=b", "%26"),
        ("password=a&hunter2", "%26"),
    ] {
        let error = open(&format!("postgres://ci@db/state?{parameter}")).unwrap_err();
        let message = error.to_string();
        assert!(
            matches!(error, Error::Location(_)) && message.contains(complaint),
            "{parameter}: {message}"
        );
        assert!(!message.contains("hunter2"), "{message}");
    }
}
