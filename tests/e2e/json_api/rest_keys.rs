//! What only a `rest.object` says in its config.

use serde_json::{Value, json};

use super::case::{Case, Driver};
use super::server::Poll;

fn declare(case: &Case, config: Value) -> &Case {
    case.write_stack(&json!({"r0": {"type": "api.object", "config": config}}))
}

#[test]
fn keys_that_contradict_each_other_fail_the_plan() {
    let case = Case::new(Driver::Rest);
    for (mut config, message) in [
        (
            json!({"singleton": true, "objectId": "a"}),
            "`singleton` and `objectId` cannot go together",
        ),
        (json!({"editsList": true}), "set `key`"),
        (
            json!({"objectId": "a", "body": {"id": "b"}}),
            "`body.id` gives the id already",
        ),
    ] {
        config["path"] = "/things".into();
        declare(&case, config).apply().exits(1).says(message);
    }
    assert_eq!(case.server().requests, [""; 0]);
}

#[test]
fn a_default_that_is_written_out_is_no_change() {
    let case = Case::new(Driver::Rest);
    declare(&case, json!({"path": "/things", "body": {"name": "a"}})).converge();
    let spelled_out = json!({
        "path": "/things",
        "body": {"name": "a"},
        "singleton": false,
        "editsList": false,
        "etag": false,
        "fields": {},
    });
    declare(&case, spelled_out).converge().prints("1 to record");
}

#[test]
fn a_status_url_is_followed_only_with_polling() {
    let case = Case::new(Driver::Rest);
    case.server().finishes_jobs_at_once = true;
    let mut config = json!({"path": "/clusters", "key": ["name"], "body": {"name": "a"}});
    declare(&case, config.clone()).converge();
    assert_eq!(case.count("GET /v1/jobs"), 0);

    config["polling"] =
        json!({"path": "/jobs/{id}", "statusField": "status", "failed": ["running"]});
    config["body"]["size"] = 2.into();
    case.server().finishes_jobs_at_once = false;
    case.server().polls.push_back(Poll::Running);
    declare(&case, config)
        .apply()
        .exits(1)
        .says("its status is `running`");
}

#[test]
fn a_plain_put_resets_the_fields_that_are_not_declared() {
    let case = Case::new(Driver::Rest);
    let mut config = json!({"path": "/notes", "updateMethod": "PUT", "body": {"name": "a"}});
    declare(&case, config.clone()).converge();
    case.server().objects.get_mut("/notes/1").unwrap()["text"] = "by hand".into();
    config["body"]["name"] = "b".into();
    declare(&case, config.clone())
        .apply()
        .exits(1)
        .says("set `etag: true`");
    config["etag"] = true.into();
    declare(&case, config).converge();
    assert_eq!(case.object("/notes/1"), json!({"id": 1, "name": "b"}));
}

#[test]
fn an_empty_value_is_sent_to_a_field_that_no_read_shows() {
    let case = Case::new(Driver::Rest);
    let mut config = json!({"path": "/things", "body": {"name": "a"}});
    declare(&case, config.clone()).converge();
    case.server().objects.get_mut("/things/1").unwrap()["password"] = "by hand".into();
    config["body"]["password"] = "".into();
    declare(&case, config).converge();
    assert_eq!(case.object("/things/1")["password"], "");
}

#[test]
fn a_parent_takes_turns_with_the_elements_that_share_its_group() {
    let case = Case::new(Driver::Rest);
    let shared =
        json!({"path": "/firewall", "updateMethod": "PUT", "etag": true, "serialGroup": "wall"});
    let mut resources = json!({});
    for name in ["a", "b", "c", "parent"] {
        let mut config = shared.clone();
        if name == "parent" {
            (config["singleton"], config["style"]) = (true.into(), "full".into());
            config["body"] = json!({"text": "ours"});
        } else {
            (config["editsList"], config["listField"]) = (true.into(), "rules".into());
            (config["key"], config["body"]) = (json!(["name"]), json!({"name": name, "port": 1}));
        }
        resources[name] = json!({"type": "api.object", "config": config});
    }
    case.write_stack(&resources).converge();
    // Two writes that overlapped would have met a 412, and been sent again.
    assert_eq!(case.count("PUT"), 4);
}

#[test]
fn an_object_can_be_read_from_its_list() {
    let case = Case::new(Driver::Rest);
    let config = json!({"path": "/things", "readFromList": true, "body": {"name": "a"}});
    declare(&case, config).converge();
    case.server().objects.get_mut("/things/1").unwrap()["name"] = "b".into();
    case.project.run("drift").exits(2).prints("name");
    case.converge();
    assert_eq!(case.object("/things/1")["name"], "a");
    assert_eq!(case.count("GET /v1/things/"), 0);
}

#[test]
fn a_secret_field_stays_out_of_a_pending_operation() {
    const TEXT: &str = "correct-horse-battery";
    let case = Case::new(Driver::Rest);
    let config = json!({
        "path": "/clusters",
        "polling": {},
        "key": ["name"],
        "secretFields": ["text"],
        "body": {"name": "a", "text": TEXT},
    });
    declare(&case, config);
    for command in ["apply --yes", "destroy --yes"] {
        case.server().polls.push_back(Poll::Kills);
        case.run_until_killed(command);
        case.assert_state_lacks(TEXT);
        case.project.run(command).ok().lacks(TEXT);
    }
}
