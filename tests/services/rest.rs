//! The `rest` driver against Gitea.

use serde_json::{Value, json};

use crate::clients::gitea;
use crate::project::Project;
use crate::relay::Relay;
use crate::servers::variable;

const CREATED: &[&str] = &[
    r#"create label["bug"]"#,
    r#"create label["idea"]"#,
    "create organisation",
    "create repository",
];

fn get(path: &str) -> Option<Value> {
    gitea("GET", path, &Value::Null)
}

fn example(organisation: &str) -> Project {
    let mut project = Project::copy_of("examples/rest");
    project
        .set("GITEA_URL", variable("TEST_GITEA_URL"))
        .set("GITEA_TOKEN", variable("TEST_GITEA_TOKEN"));
    project.change(
        "organisation: shop",
        &format!("organisation: {organisation}"),
    );
    project
}

/// The example's driver with other resources.
fn with_resources(resources: &str) -> Project {
    let project = example("unused");
    let stack = project.read("caisson.yaml");
    project.write(
        "caisson.yaml",
        format!(
            "{}resources:{resources}",
            stack.split_once("resources:").unwrap().0
        ),
    );
    project
}

#[test]
fn conforms() {
    Project::passes_driver_test("rest");
}

#[test]
fn the_example_is_created_updated_mended_replaced_and_destroyed() {
    let project = example("life");
    project.converge(CREATED);
    assert_eq!(get("/repos/life/storefront").unwrap()["private"], true);
    let colours = |repository| {
        let labels = get(&format!("/repos/life/{repository}/labels")).unwrap();
        labels
            .as_array()
            .unwrap()
            .iter()
            .map(|label| label["color"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(colours("storefront"), ["d73a4a", "00aabb"]);
    project
        .run("output clone")
        .ok()
        .prints("/life/storefront.git");

    project
        .change("#D73A4A", "#FF0000")
        .converge(&[r#"update label["bug"]"#]);
    assert_eq!(colours("storefront"), ["ff0000", "00aabb"]);

    project.run("drift").ok();
    gitea("PATCH", "/orgs/life", &json!({"description": "edited"}));
    let idea = get("/repos/life/storefront/labels").unwrap()[1]["id"].clone();
    gitea(
        "DELETE",
        &format!("/repos/life/storefront/labels/{idea}"),
        &Value::Null,
    );
    project
        .has_drifted(&[r#"label["idea"]"#, "organisation"])
        .converge(&[r#"create label["idea"]"#, "update organisation"]);
    assert_eq!(get("/orgs/life").unwrap()["description"], "The shop's code");

    project.change("name: storefront", "name: till");
    project.converge(&[
        r#"replace label["bug"]"#,
        r#"replace label["idea"]"#,
        "replace repository",
    ]);
    assert_eq!(
        (get("/repos/life/storefront"), colours("till").len()),
        (None, 2)
    );

    project.run("destroy --yes").ok();
    assert_eq!(get("/orgs/life"), None);
}

#[test]
fn an_object_on_a_later_page_is_never_made_twice_and_can_be_taken_over() {
    gitea("POST", "/orgs", &json!({"username": "paged"}));
    let add = |name| {
        gitea(
            "POST",
            "/orgs/paged/labels",
            &json!({"name": name, "color": "#111111"}),
        )
        .unwrap()
    };
    let ids = ["a", "b", "c", "d", "e"].map(|name| add(name)["id"].to_string());
    let project = with_resources(
        r##"
  last:
    type: gitea.object
    config:
      path: /orgs/paged/labels
      listPath: /orgs/paged/labels?limit=2
      key: [name]
      paging: { parameter: page }
      body: { name: e, color: "#222222" }
"##,
    );
    project.run("apply --yes").exits(1).says("adopt");

    project
        .change("type: gitea.object", "type: gitea.object\n    adopt: true")
        .run("apply --yes")
        .ok();
    assert_eq!(
        project.run("state list --json").ok().json()[0]["id"],
        ids[4]
    );

    let imported = format!(
        "  first:\n    type: gitea.object\n    import: \"{}\"\n    config: {{ path: \
         /orgs/paged/labels, body: {{ name: a }} }}\n",
        ids[0]
    );
    project
        .change("  last:", &format!("{imported}  last:"))
        .converge(&["import first"]);
    let labels = get("/orgs/paged/labels").unwrap();
    assert_eq!(
        (labels.as_array().unwrap().len(), &labels[4]["color"]),
        (5, &json!("222222"))
    );
}

#[test]
fn a_lookup_reads_and_a_write_only_field_is_sent() {
    let project = with_resources(
        r#"
  user:
    type: gitea.object
    config:
      path: /user/repos
      objectPath: /repos/${me.response.login}/{id}
      idField: name
      body: { name: started }
      writeOnlyBody: { auto_init: true, readme: Default }
lookups:
  me: { type: gitea.object, config: { path: /users, idField: login, body: { login: tester } } }
"#,
    );
    project.converge(&["create user"]);
    assert_eq!(get("/repos/tester/started").unwrap()["empty"], false);
}

#[test]
fn a_wrong_token_is_refused() {
    example("refused")
        .set("GITEA_TOKEN", "wrong-token")
        .run("apply --yes")
        .exits(1)
        .says("401")
        .lacks("wrong-token");
    assert_eq!(get("/orgs/refused"), None);
}

#[test]
fn a_label_whose_reply_is_lost_is_not_made_twice() {
    let relay = Relay::cutting(
        &variable("TEST_GITEA_URL"),
        &["POST /api/v1/orgs ", "POST /api/v1/repos/cut/"],
    );
    example("cut")
        .set("GITEA_URL", &relay.url)
        .converge(CREATED);
    assert!(relay.has_cut_all());
    assert_eq!(
        get("/repos/cut/storefront/labels")
            .unwrap()
            .as_array()
            .unwrap()
            .len(),
        2
    );
}
