//! Operations whose first answer is not their outcome.

use super::Scene;
use super::service::DATA_TEMPLATE;

impl Scene {
    /// The next update goes on for a while, during which the stack is still described as it was.
    fn hides_next_update(&self, rolls_back: bool) {
        let mut service = self.endpoint.script();
        (service.unseen_for, service.rolls_back) = (2, rolls_back);
    }
}

#[test]
fn an_update_that_rolls_back_behind_a_stale_description_fails_and_is_planned_again() {
    let scene = Scene::applied();
    scene.hides_next_update(true);
    scene.project.edit(
        "caisson.yaml",
        "Resources: {}",
        "Resources: { Topic: { Type: Topic } }",
    );
    scene
        .project
        .run("apply --yes")
        .exits(1)
        .says("ended in UPDATE_ROLLBACK_COMPLETE");
    scene.hides_next_update(false);
    scene.project.run("apply --yes").ok().prints("1 updated");
    assert!(scene.endpoint.script().templates["root"].contains("Topic"));
}

#[test]
fn a_lock_or_its_rollback_is_not_done_until_its_own_update_is() {
    let scene = Scene::applied();
    scene.hides_next_update(true);
    scene
        .project
        .run("lock")
        .exits(1)
        .says("ended in UPDATE_ROLLBACK_COMPLETE");
    assert!(!scene.is_locked());
    scene.hides_next_update(false);
    let scene = scene.lock();

    scene.hides_next_update(true);
    scene
        .project
        .run("lock --rollback")
        .exits(1)
        .says("ended in UPDATE_ROLLBACK_COMPLETE");
    scene.hides_next_update(false);
    scene.project.run("lock --rollback").ok();
    assert_eq!(scene.endpoint.script().templates["Data"], DATA_TEMPLATE);
}

#[test]
fn a_change_that_cloudformation_finds_needless_is_not_planned_again() {
    let scene = Scene::applied();
    scene.endpoint.script().refusals.insert(
        "UpdateStack",
        ("ValidationError", "No updates are to be performed."),
    );
    scene
        .project
        .edit(
            "caisson.yaml",
            "Resources: {}",
            "Description: Shop, Resources: {}",
        )
        .run("apply --yes")
        .ok();
    scene.project.run("plan --detailed-exitcode").ok();
    assert_eq!(
        (scene.drift(), scene.count("UpdateStack")),
        ("clean".into(), 1)
    );

    scene
        .endpoint
        .script()
        .templates
        .insert("root".into(), r#"{"Resources":{"Other":{}}}"#.into());
    scene.project.run("plan --detailed-exitcode").exits(2);
}

#[test]
fn a_failed_create_that_may_not_be_deleted_is_recorded_and_replaced_later() {
    let scene = Scene::new();
    scene.endpoint.script().ending = Some("ROLLBACK_COMPLETE");
    scene
        .endpoint
        .script()
        .refusals
        .insert("DeleteStack", ("AccessDenied", "not today"));
    scene
        .project
        .run("apply --yes")
        .exits(1)
        .says("ended in ROLLBACK_COMPLETE")
        .says("not today");
    scene.endpoint.script().refusals.clear();
    scene.project.run("apply --yes").ok().prints("1 replaced");
}

#[test]
fn the_drivers_region_is_signed_for_and_no_request_goes_unsigned() {
    let scene = Scene::new();
    scene.endpoint.script().region = Some("eu-west-3");
    scene.project.edit(
        "caisson.yaml",
        "    allow:",
        "    config: { region: eu-west-3 }\n    allow:",
    );
    scene.project.edit(
        "caisson.yaml",
        "test }\n",
        "test }\n        for: ${ENDPOINT}/elsewhere\n",
    );
    scene
        .project
        .run("apply --yes")
        .exits(1)
        .says("correct that entry's `for` or `endpoint`");
    assert_eq!(scene.endpoint.script().actions, [""; 0]);
    scene
        .project
        .edit("caisson.yaml", "/elsewhere", "")
        .run("apply --yes")
        .ok();
    assert_eq!(scene.count("CreateStack"), 1);
}

#[test]
fn a_secret_is_shown_neither_as_it_was_sent_nor_as_it_is_deployed() {
    let scene = Scene::new();
    let secret = r#"Description: '${sensitive("hunter/\"two\"/three")}', Resources: {}"#;
    scene.project.edit("caisson.yaml", "Resources: {}", secret);
    scene.endpoint.script().refusals.insert(
        "CreateStack",
        ("MalformedQueryString", "cannot read TEMPLATE"),
    );
    scene
        .project
        .run("apply --yes --verbose")
        .exits(1)
        .says("MalformedQueryString")
        .lacks("hunter");

    scene.endpoint.script().refusals.clear();
    scene.project.run("apply --yes").ok();
    scene
        .endpoint
        .script()
        .templates
        .insert("root".into(), "# hunter/?two?/three\nResources: {}".into());
    scene
        .project
        .run("plan --detailed-exitcode")
        .exits(2)
        .lacks("hunter");
}
