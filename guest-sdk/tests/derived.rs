//! What the SDK derives from a type, seen through a small HTTP driver on the stand-in host.

use std::time::Duration;

use caisson_sdk::bindings::base::exports::caisson::driver::resources::Guest;
use caisson_sdk::export::Component;
use caisson_sdk::http::{Request, Response};
use caisson_sdk::marks::{
    derived_from, force_new, keyed_by, secret, server_default, stable, write_only,
};
use caisson_sdk::testing::{Harness, Record, UNKNOWN, mock_http};
use caisson_sdk::{
    Comparison, Draft, Driver, Empty, ErrorKind, Object, Path, Prior, Progress, Resource, Result,
    Type,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

caisson_sdk::export_driver!(Cloud);
struct Cloud;

impl Driver for Cloud {
    type Config = Empty;
    const NAME: &str = "cloud";
    const SUMMARY: &str = "";

    fn types() -> Vec<Type<Self>> {
        vec![Type::of::<Server>()]
    }
    fn configure(_: Empty) -> Result<Self> {
        Ok(Self)
    }
    fn target(&mut self) -> Result<String> {
        Ok("test".into())
    }
}

/// A server.
///
/// More about it.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Server {
    /// Where it runs.
    #[schemars(transform = force_new)]
    region: String,
    #[serde(default)]
    size: u32,
    #[schemars(transform = secret, transform = write_only)]
    password: Option<String>,
    #[schemars(transform = server_default)]
    zone: Option<String>,
    #[schemars(transform = keyed_by("name"))]
    disks: Option<Vec<Disk>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Disk {
    name: String,
    size: u32,
    #[schemars(transform = force_new, transform = secret)]
    key: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Outputs {
    #[schemars(transform = stable)]
    address: String,
    #[schemars(transform = derived_from(&["password"]))]
    revision: u32,
}

impl Resource for Server {
    type Driver = Cloud;
    type Outputs = Outputs;
    const NAME: &str = "server";
    const SCHEMA_VERSION: u32 = 2;

    fn create(self, _: &mut Cloud, _: &str) -> Result<Progress<Self>> {
        Ok(Progress::pending(
            serde_json::to_string(&self)?,
            Duration::from_secs(60),
        ))
    }
    fn poll(_: &mut Cloud, operation: &str) -> Result<Progress<Self>> {
        let live = Self {
            password: None,
            zone: Some("a".into()),
            ..serde_json::from_str(operation)?
        };
        Ok(Progress::from(Object::new(
            "1",
            live,
            Outputs {
                address: "here".into(),
                revision: 1,
            },
        ))
        .with_note("flush"))
    }
    fn read(_: &mut Cloud, prior: Prior<Self>) -> Result<Option<Object<Self>>> {
        let reply = Request::get("https://cloud.test/servers")
            .query("id", &prior.id)
            .send()?;
        Ok(reply.found()?.map(|_| prior.into_object()))
    }
    fn find(_: &mut Cloud, _: &Draft, _: Option<&str>) -> Result<Option<Object<Self>>> {
        Ok(None)
    }
    fn delete(_: &mut Cloud, _: Prior<Self>, _: &str) -> Result<Progress<Self>> {
        Ok(Progress::done())
    }
    fn upgrade_config(_: u32, config: &mut Value) -> Result<()> {
        config["region"] = config["location"].take();
        Ok(())
    }
}

fn config() -> Value {
    json!({
        "region": "eu",
        "password": "p",
        "disks": [{ "name": "a", "size": 1 }, { "name": "b", "size": 2 }],
    })
}

fn start() -> (Harness<Cloud>, Record) {
    let mut harness = Harness::new(json!({})).unwrap();
    let record = harness.create("server", config()).unwrap();
    (harness, record)
}

/// Checks the changed paths, with `!` for force-new, and the outputs that stay known.
#[track_caller]
fn check(key: &str, value: Value, changes: &[&str], outputs: &[&str]) {
    let (mut harness, record) = start();
    let mut config = config();
    config[key] = value;
    let diff = harness.diff("server", Some(&record), config).unwrap();
    let found = diff
        .changes
        .iter()
        .map(|each| format!("{}{}", each.path, if each.force_new { "!" } else { "" }));
    assert_eq!(found.collect::<Vec<_>>(), changes);
    assert_eq!(diff.outputs.keys().collect::<Vec<_>>(), outputs);
}

#[test]
fn the_description_comes_from_the_structs() {
    let described = Component::<Cloud>::describe().types.remove(0);
    let schema: Value = serde_json::from_str(&described.config_schema).unwrap();
    let shown = |paths: Vec<_>| {
        paths
            .into_iter()
            .map(|path| Path(path).to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(described.summary, "A server.");
    assert_eq!(
        schema["properties"]["region"]["description"],
        "Where it runs."
    );
    assert_eq!(schema["required"], json!(["region"]));
    assert_eq!(schema["additionalProperties"], false);
    assert_eq!(
        schema["properties"]["disks"]["items"]["additionalProperties"],
        false
    );
    assert_eq!(shown(described.secret_config), ["disks", "password"]);
    assert_eq!(shown(described.write_only), ["password"]);
    assert_eq!(shown(described.derived[0].inputs.clone()), ["password"]);
}

#[test]
fn the_default_diff_follows_the_marks() {
    check("size", json!(0), &[], &["address", "revision"]);
    check("size", json!(2), &["size"], &["address"]);
    check("region", json!("us"), &["region!"], &[]);
    check("password", json!("q"), &["password"], &["address"]);
    check("password", json!(null), &["password"], &["address"]);
    check("zone", json!("b"), &["zone"], &["address"]);
    let disks = |a: Value| json!([{ "name": "b", "size": 2 }, a]);
    check(
        "disks",
        disks(json!({ "name": "a", "size": 3 })),
        &[r#"disks[name="a"].size"#],
        &["address"],
    );
    check(
        "disks",
        disks(json!({ "name": "a", "size": 1, "key": "k" })),
        &[r#"disks[name="a"].key!"#],
        &[],
    );
    check("disks", json!(null), &["disks"], &["address"]);
}

#[test]
fn an_unknown_is_a_change_and_never_an_unset_field() {
    check("size", json!(UNKNOWN), &["size"], &["address"]);
    check("region", json!(UNKNOWN), &["region!"], &[]);
    check("zone", json!(UNKNOWN), &["zone"], &["address"]);
    check("disks", json!(UNKNOWN), &["disks!"], &[]);
    let disks = json!([{ "name": "b", "size": UNKNOWN }, { "name": "a", "size": 1 }]);
    check("disks", disks, &[r#"disks[name="b"].size"#], &["address"]);
}

#[test]
fn free_form_lists_are_keyed_only_where_every_key_is_unique() {
    let paths = |old: Value, new: Value| {
        let changes = Comparison::new(&[])
            .list_keys(&["name", "port"])
            .changes("spec", &old, &new);
        changes
            .iter()
            .map(|change| change.path.to_string())
            .collect::<Vec<_>>()
    };
    let ports = |value| {
        json!({
            "a.io/b": [{ "name": "x", "port": 1 }, { "name": "x", "port": 2, "v": value }],
        })
    };
    assert_eq!(paths(ports(1), ports(2)), [r#"spec["a.io/b"][port="2"].v"#]);
    assert_eq!(
        paths(json!([1, 2]), json!([1.0, 3, 4])),
        ["spec[1]", "spec[2]"]
    );
}

#[test]
fn a_pending_create_is_polled_and_an_old_record_is_upgraded() {
    let (mut harness, mut record) = start();
    assert_eq!(harness.notes, ["flush"]);
    (record.config, record.applied, record.schema_version) =
        (json!({ "location": "eu" }), Value::Null, 1);
    assert_eq!(
        harness
            .diff("server", Some(&record), json!({ "region": "eu" }))
            .unwrap()
            .changes,
        []
    );
}

#[test]
fn an_error_names_the_field_and_never_quotes_a_secret() {
    let (mut harness, mut record) = start();
    let error = harness
        .create(
            "server",
            json!({ "region": "eu", "disks": [{ "name": "a", "size": "x" }] }),
        )
        .unwrap_err();
    assert_eq!(
        (error.kind, error.path.unwrap().to_string()),
        (ErrorKind::Invalid, "disks[0].size".into())
    );

    record.config["size"] = json!("hunter2");
    record.secret_config.push("size".into());
    let message = harness.read(&record).unwrap_err().message;
    assert!(
        message.contains("`size`") && !message.contains("hunter2"),
        "{message}"
    );
}

#[test]
fn statuses_become_typed_errors() {
    let (mut harness, mut record) = start();
    assert!(harness.read(&record).unwrap_err().is_denied());
    record.id = "a&b /é".into();
    let mut read = |status, retry_after: Option<&'static str>| {
        mock_http(move |request| {
            assert_eq!(
                request.url,
                "https://cloud.test/servers?id=a%26b%20%2F%C3%A9"
            );
            let headers = retry_after
                .map(|value| ("Retry-After".into(), value.into()))
                .into_iter()
                .collect();
            Ok(Response {
                headers,
                ..Response::new(status, "why")
            })
        });
        harness
            .read(&record)
            .map_err(|error| (error.kind, error.retry_after.map(|delay| delay.as_secs())))
    };
    assert_eq!(read(404, None), Ok(None));
    assert_eq!(read(401, None), Err((ErrorKind::Unauthorized, None)));
    assert_eq!(read(429, Some("7")), Err((ErrorKind::RateLimited, Some(7))));
    assert_eq!(
        read(503, Some("Sun, 06 Nov 1994 08:49:37 GMT")),
        Err((ErrorKind::Transient, Some(0)))
    );
}
