//! A type that is known only at run time, with references and unordered lists in its schema.

use caisson_sdk::marks::{FORCE_NEW, SECRET, SERVER_DEFAULT, UNORDERED, WRITE_ONLY};
use caisson_sdk::testing::{Harness, Record, UNKNOWN};
use caisson_sdk::{
    Catalog, CatalogEntry, Draft, Driver, DynamicResource, Empty, Error, Listed, Listing, Object,
    Path, Prior, Progress, Result, Type, TypeDescription, TypeSummary,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

caisson_sdk::export_driver!(Cloud: catalog, lister, batch);

/// Holds the one firewall that exists, as the server would report it.
struct Cloud(Value);

impl Driver for Cloud {
    type Config = Empty;
    const NAME: &str = "cloud";
    const SUMMARY: &str = "";

    fn types() -> Vec<Type<Self>> {
        Vec::new()
    }
    fn configure(_: Empty) -> Result<Self> {
        Ok(Self(Value::Null))
    }
    fn target(&mut self) -> Result<String> {
        Ok("test".into())
    }
}

impl Catalog for Cloud {
    type Resource = Firewall;

    fn list_types(&mut self, _: Option<&str>) -> Result<Listing<TypeSummary>> {
        Ok(Listing::new(vec![TypeSummary::new("firewall", "")], None))
    }

    fn find_type(&mut self, name: &str) -> Result<Option<CatalogEntry<Firewall>>> {
        if name != "firewall" {
            return Ok(None);
        }
        Ok(Some(CatalogEntry::fixed(Firewall { schema: schema() })))
    }
}

#[derive(Serialize, Deserialize)]
struct Firewall {
    schema: Value,
}

fn schema() -> Value {
    let rule = json!({ "$ref": "#/$defs/Rule" });
    json!({
        "properties": {
            "rules": { "$ref": "#/$defs/Rules" },
            "steps": { "type": "array" },
            "size": { "default": 1 },
            "zone": { SERVER_DEFAULT: true },
            "fallback": rule,
            "loop": { "$ref": "#/$defs/Loop" },
        },
        "$defs": {
            "Loop": { "$ref": "#/$defs/Loop", "allOf": [{ "$ref": "#/$defs/Loop" }] },
            "Rules": { "type": "array", "items": rule, UNORDERED: true },
            "Rule": { "properties": {
                "ports": { "type": "array", UNORDERED: true },
                "network": { FORCE_NEW: true },
                "priority": { SERVER_DEFAULT: true },
                "key": { SECRET: true, WRITE_ONLY: true },
                "otherwise": rule,
            } },
        },
    })
}

impl Cloud {
    fn object(&self) -> Object<Value> {
        Object::new("wall", self.0.clone(), json!({}))
    }
}

impl DynamicResource for Firewall {
    type Driver = Cloud;

    fn describe(&self) -> TypeDescription {
        TypeDescription::new("firewall", self.schema.clone(), json!({}))
    }

    fn create(&self, cloud: &mut Cloud, config: Value, _: &str) -> Result<Progress<Value>> {
        cloud.0 = config;
        if cloud.0["zone"] == "full" {
            return Err(Error::other("no room")
                .leaving_behind(cloud.object())
                .changed_nothing());
        }
        Ok(cloud.object().into())
    }

    fn read(&self, cloud: &mut Cloud, _: Prior<Value>) -> Result<Option<Object<Value>>> {
        let mut object = cloud.object();
        object
            .secret_config
            .push(Path::from("rules").index(0).key("network"));
        Ok(Some(object))
    }

    fn find(&self, _: &mut Cloud, _: &Draft, _: Option<&str>) -> Result<Option<Object<Value>>> {
        Ok(None)
    }

    fn delete(&self, _: &mut Cloud, _: Prior<Value>, _: &str) -> Result<Progress<Value>> {
        Ok(Progress::done())
    }

    fn list(
        &self,
        cloud: &mut Cloud,
        _: &Draft,
        _: Option<&str>,
    ) -> Result<Listing<Listed<Value>>> {
        Ok(Listing::new(vec![cloud.object().into()], None))
    }
}

fn start() -> Harness<Cloud> {
    let mut cloud = Harness::<Cloud>::new(json!({})).unwrap();
    assert!(cloud.load_type("firewall").unwrap().is_some());
    cloud
}

fn applied(cloud: &mut Harness<Cloud>, config: Value, live: Value) -> Record {
    let record = cloud.create("firewall", config).unwrap();
    cloud.driver().0 = live;
    cloud.read(&record).unwrap().unwrap()
}

/// `expected` lists the changed paths, with `!` after one that forces a replacement.
#[track_caller]
fn check(live: Value, config: Value, expected: &[&str]) {
    let mut cloud = start();
    let record = applied(&mut cloud, live.clone(), live);
    let diffs = cloud
        .diff_many("firewall", &[(Some(&record), config)])
        .unwrap();
    let mut shown = Vec::new();
    for change in &diffs[0].as_ref().unwrap().changes {
        shown.push(format!(
            "{}{}",
            change.path,
            if change.force_new { "!" } else { "" }
        ));
    }
    assert_eq!(shown, expected);
}

#[track_caller]
fn check_rules(live: Value, config: Value, expected: &[&str]) {
    check(
        json!({ "rules": live }),
        json!({ "rules": config }),
        expected,
    );
}

#[test]
fn unordered_lists_are_multisets_at_every_depth() {
    let live = json!([{ "ports": [1, 2] }, { "ports": [3] }]);
    check_rules(
        live.clone(),
        json!([{ "ports": [3.0] }, { "ports": [2, 1] }]),
        &[],
    );
    check_rules(
        live.clone(),
        json!([{ "ports": [3] }, { "ports": [1, 1] }]),
        &["rules"],
    );
    check_rules(live.clone(), json!([{ "ports": [3] }]), &["rules"]);
    check_rules(
        json!([{ "ports": [1] }]),
        json!([{ "ports": [1, 1] }]),
        &["rules"],
    );
    check_rules(
        json!([{ "ports": [null] }]),
        json!([{ "ports": [UNKNOWN] }]),
        &["rules"],
    );
    check(
        json!({ "steps": [1, 2] }),
        json!({ "steps": [2, 1] }),
        &["steps[0]", "steps[1]"],
    );
}

#[test]
fn a_vague_element_does_not_take_the_partner_of_an_exact_one() {
    let live = json!([{ "priority": 1 }, { "priority": 2 }]);
    check_rules(live, json!([{}, { "priority": 1.0 }]), &[]);
}

#[test]
fn an_element_forces_a_replacement_only_through_its_own_marked_field() {
    let live = json!([{ "network": "a", "ports": [1] }, { "network": "b" }]);
    let edited = json!([{ "network": "b" }, { "network": "a", "ports": [2] }]);
    check_rules(live.clone(), edited, &["rules"]);
    check_rules(live.clone(), json!([{ "network": "b" }]), &["rules!"]);
    check_rules(
        live,
        json!([{ "network": "b" }, { "network": UNKNOWN }]),
        &["rules!"],
    );
}

#[test]
fn marks_and_defaults_are_found_through_references() {
    let nested = |network| json!({ "fallback": { "otherwise": { "network": network } } });
    check(nested("a"), nested("b"), &["fallback.otherwise.network!"]);
    check(
        json!({ "zone": "a", "loop": { "a": 1 } }),
        json!({ "loop": { "a": 1 } }),
        &[],
    );
}

#[test]
fn a_write_only_field_follows_its_element_when_the_order_changes() {
    let rules =
        |key| json!({ "rules": [{ "ports": [2], "key": key }, { "ports": [1], "key": "x" }] });
    let live = json!({ "rules": [{ "ports": [1] }, { "ports": [2] }] });
    let mut cloud = start();
    let record = applied(&mut cloud, rules("old"), live);
    let mut changes = |config| {
        cloud
            .diff("firewall", Some(&record), config)
            .unwrap()
            .changes
            .len()
    };
    assert_eq!((changes(rules("old")), changes(rules("new"))), (0, 1));
}

#[test]
fn reads_agree_whatever_order_the_server_chose_and_secrets_stay_covered() {
    let mut cloud = start();
    let live = json!({ "rules": [{ "ports": [3] }, { "ports": [2, 1] }] });
    let first = applied(&mut cloud, json!({}), live);
    cloud.driver().0 = json!({ "rules": [{ "ports": [1, 2] }, { "ports": [3] }] });
    let second = cloud
        .read_many("firewall", std::slice::from_ref(&first))
        .unwrap();
    assert!(first.secret_config.contains(&Path::from("rules")));
    assert_eq!(second, [Ok(Some(first))]);
}

#[test]
fn a_listed_config_has_no_defaults_and_nothing_that_the_server_chose() {
    let mut cloud = start();
    cloud.driver().0 =
        json!({ "size": 1, "zone": "a", "rules": [{ "priority": 1, "ports": [1] }] });
    let listed = cloud.list("firewall", json!({})).unwrap();
    assert_eq!(listed[0].applied, json!({ "rules": [{ "ports": [1] }] }));
}

#[test]
fn an_object_that_was_left_behind_is_never_taken_back() {
    let mut cloud = start();
    let error = cloud
        .create("firewall", json!({ "zone": "full" }))
        .unwrap_err();
    let record = cloud.left_behind("firewall", &error).unwrap().unwrap();
    assert_eq!(record.id, "wall");
}

#[test]
fn a_secret_in_a_recursive_type_is_described_by_paths_that_end() {
    use caisson_sdk::bindings::base::caisson::driver::types::Document;
    use caisson_sdk::bindings::base::exports::caisson::driver::resources::Guest as _;
    use caisson_sdk::bindings::catalog::exports::caisson::driver::catalog::Guest as _;
    type Component = caisson_sdk::export::Component<Cloud>;

    let (json, unknown, secret) = ("{}".into(), Vec::new(), Vec::new());
    Component::configure(Document {
        json,
        unknown,
        secret,
    })
    .unwrap();
    let entry = Component::describe_type("firewall".into())
        .unwrap()
        .unwrap();
    let paths = entry.resource_type.secret_config.into_iter();
    let paths: Vec<_> = paths.map(|path| Path(path).to_string()).collect();
    let expected = [
        "fallback.key",
        "fallback.otherwise.key",
        "fallback.otherwise.otherwise",
        "rules",
    ];
    assert_eq!(paths, expected);
}
