//! A server that loses replies, lags, throttles and refuses.

use serde_json::json;

use super::case::{Case, Kind, for_both_drivers};
use super::server::{Twist, refusal};
use crate::endpoint::Reply;

for_both_drivers!(
    a_create_whose_reply_is_lost_makes_one_object,
    a_killed_create_makes_one_object,
    a_lost_reply_adds_one_element_to_a_list,
    reads_that_lag_are_waited_for,
    a_throttled_write_is_sent_again,
    a_forbidden_write_is_sent_once_and_quoted,
    a_refusal_does_not_echo_a_password,
);

/// Puts the next new thing on the third page of the list.
fn fill_two_pages(case: &Case) {
    for name in ["w", "x", "y", "z"] {
        case.server().add("/things", json!({ "name": name }));
    }
}

fn a_create_whose_reply_is_lost_makes_one_object(case: &Case) {
    fill_two_pages(case);
    case.server().twists.push_back(Twist::LosesReply);
    case.declare(Kind::Thing, json!({"name": "a"})).converge();
    assert_eq!(case.count("POST"), 1);
    case.project.run("destroy --yes").ok();
    assert_eq!(case.server().paths_in("/things").len(), 4);
}

fn a_killed_create_makes_one_object(case: &Case) {
    fill_two_pages(case);
    case.server().twists.push_back(Twist::Kills);
    case.declare(Kind::Thing, json!({"name": "a", "owner": "ann"}));
    case.run_until_killed("apply --yes");
    case.converge();
    assert_eq!(case.count("POST"), 1);
}

fn a_lost_reply_adds_one_element_to_a_list(case: &Case) {
    case.server().twists.push_back(Twist::LosesReply);
    case.declare(Kind::Rule, json!({"name": "web", "port": 80}))
        .converge();
    assert_eq!(
        case.object("/firewall")["rules"],
        json!([{"name": "ssh", "port": 22}, {"name": "web", "port": 80}])
    );
}

fn reads_that_lag_are_waited_for(case: &Case) {
    for size in [1, 2] {
        case.server().twists.push_back(Twist::Lags(2));
        case.declare(Kind::Thing, json!({"name": "a", "size": size}))
            .converge();
        assert_eq!(case.object("/things/1")["size"], size);
    }
    assert_eq!(case.count("POST"), 1);
}

fn a_throttled_write_is_sent_again(case: &Case) {
    for size in [1, 2] {
        let throttled = refusal(429, "slow down").header("retry-after", "1");
        case.server().twists.push_back(Twist::Refused(throttled));
        case.declare(Kind::Thing, json!({"name": "a", "size": size}))
            .converge()
            .says("limiting the rate");
    }
    assert_eq!((case.count("POST"), case.count("PATCH")), (2, 2));
    assert_eq!(case.server().paths_in("/things"), ["/things/1"]);
}

fn a_forbidden_write_is_sent_once_and_quoted(case: &Case) {
    let forbid = || {
        let forbidden = Reply::new(403, "the token lacks the scope write:things\n");
        case.server().twists.push_back(Twist::Refused(forbidden));
    };
    forbid();
    case.declare(Kind::Thing, json!({"name": "a"}))
        .apply()
        .exits(1)
        .says("POST /things: the server answered 403: the token lacks")
        .lacks("in doubt");
    assert_eq!(case.count("POST"), 1);
    case.converge();

    forbid();
    case.project.run("destroy --yes").exits(1).says("403");
    case.assert_settled();
}

fn a_refusal_does_not_echo_a_password(case: &Case) {
    let echo = r#"{"detail": [{"msg": "too weak", "input": "horse\u0026staple"}]}"#;
    let twist = Twist::Refused(Reply::new(422, echo));
    case.server().twists.push_back(twist);
    case.declare(
        Kind::Thing,
        json!({"name": "a", "password": "horse&staple"}),
    )
    .apply()
    .exits(1)
    .says("too weak")
    .lacks("staple");
}
