//! Writes that the server answers with 202, and finishes later.

use serde_json::json;

use super::case::{Case, Kind, for_both_drivers};
use super::server::Poll;

for_both_drivers!(
    each_write_waits_for_its_job,
    a_redirect_to_the_new_object_ends_the_job,
    a_failed_job_gives_its_reason_and_can_be_tried_again,
    what_a_failed_job_left_is_recorded_and_replaced,
    a_failed_update_or_delete_keeps_the_record,
    a_killed_apply_goes_on_with_the_same_job,
    a_job_that_cannot_be_polled_is_not_started_again,
);

fn each_write_waits_for_its_job(case: &Case) {
    // This cluster has the id that the first job gets.
    let other = case.server().add("/clusters", json!({"name": "other"}));
    case.server().polls.push_back(Poll::Running);
    case.declare(Kind::Cluster, json!({"name": "a", "size": 1}))
        .converge();

    case.server().polls.push_back(Poll::Running);
    case.declare(Kind::Cluster, json!({"name": "a", "size": 2}))
        .converge();
    assert_eq!(case.object("/clusters/2")["size"], 2);

    case.server().polls.push_back(Poll::Running);
    case.project.run("destroy --yes").ok();
    assert_eq!(case.server().paths_in("/clusters"), [other.as_str()]);
    assert_eq!(case.object(&other), json!({"id": 1, "name": "other"}));
    assert_eq!(case.count("GET /v1/jobs/"), 6);
}

fn a_redirect_to_the_new_object_ends_the_job(case: &Case) {
    case.server().add("/clusters", json!({"name": "other"}));
    case.server().polls.push_back(Poll::Redirects);
    case.declare(Kind::Cluster, json!({"name": "a"})).converge();
    let records = case.project.run("state list --json").ok().json();
    assert_eq!(records[0]["id"], "2");
}

fn a_failed_job_gives_its_reason_and_can_be_tried_again(case: &Case) {
    case.server().polls.extend([Poll::Running, Poll::Fails]);
    case.declare(Kind::Cluster, json!({"name": "a"}));
    case.apply().exits(1).says("out of machines");
    assert_eq!(case.count("POST"), 1);
    case.converge();
    assert_eq!(case.server().paths_in("/clusters"), ["/clusters/1"]);
}

fn what_a_failed_job_left_is_recorded_and_replaced(case: &Case) {
    case.server().polls.push_back(Poll::FailsLate);
    case.declare(Kind::Cluster, json!({"name": "a"}));
    case.apply().exits(1).says("out of machines");
    case.converge();
    assert_eq!(case.server().paths_in("/clusters"), ["/clusters/2"]);
}

fn a_failed_update_or_delete_keeps_the_record(case: &Case) {
    case.declare(Kind::Cluster, json!({"name": "a", "size": 1}))
        .converge();
    case.server().polls.extend([Poll::Fails, Poll::Fails]);
    case.declare(Kind::Cluster, json!({"name": "a", "size": 2}));
    case.apply().exits(1).says("out of machines");
    let destroyed = case.project.run("destroy --yes");
    destroyed.exits(1).says("out of machines");
    case.converge();
    assert_eq!(case.server().paths_in("/clusters"), ["/clusters/1"]);
    assert_eq!(case.object("/clusters/1")["size"], 2);
}

fn a_killed_apply_goes_on_with_the_same_job(case: &Case) {
    const PASSWORD: &str = "correct-horse-battery";
    case.server().polls.extend([Poll::Kills, Poll::Running]);
    case.declare(Kind::Cluster, json!({"name": "a", "password": PASSWORD}));
    case.run_until_killed("apply --yes");
    case.assert_state_lacks(PASSWORD);
    case.converge().lacks(PASSWORD);
    assert_eq!(case.object("/clusters/1")["password"], PASSWORD);

    case.server().polls.push_back(Poll::Kills);
    case.run_until_killed("destroy --yes");
    case.project.run("destroy --yes").ok();
    assert!(case.server().paths_in("/clusters").is_empty());
    assert_eq!((case.count("POST"), case.count("DELETE")), (1, 1));
}

fn a_job_that_cannot_be_polled_is_not_started_again(case: &Case) {
    let polls = [Poll::Unavailable, Poll::Running, Poll::Unavailable];
    case.server().polls.extend(polls);
    case.declare(Kind::Cluster, json!({"name": "a"})).converge();
    assert_eq!((case.count("POST"), case.count("GET /v1/jobs/1")), (1, 4));
}
