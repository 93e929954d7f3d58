//! Neither a document, nor a reply, nor a setting can send a request outside the grant. The place
//! that they point at is always a second mock, or a path of the first.

use serde_json::json;

use super::case::{Case, Driver, Kind, for_both_drivers};
use super::server::{Twist, Workshop};
use crate::endpoint::{Endpoint, Reply};

for_both_drivers!(
    links_to_another_server_are_followed_on_the_apis_own,
    a_next_link_outside_the_grant_fails_the_search,
    a_job_outside_the_grant_is_not_polled,
    a_redirect_to_another_server_is_refused,
    a_name_cannot_climb_out_of_its_collection,
);

fn bystander() -> Endpoint<Workshop> {
    Endpoint::start(Workshop::new())
}

#[track_caller]
fn assert_stayed_inside(case: &Case, bystander: &Endpoint<Workshop>) {
    assert_eq!(bystander.script().requests, [""; 0]);
    for request in &case.server().requests {
        let (_, path) = request.split_once(' ').unwrap();
        assert!(path.starts_with("/v1/"), "{request}");
    }
}

fn fill_a_page(case: &Case, collection: &str) {
    for name in ["x", "y", "z"] {
        case.server().add(collection, json!({ "name": name }));
    }
}

fn links_to_another_server_are_followed_on_the_apis_own(case: &Case) {
    let bystander = bystander();
    fill_a_page(case, "/clusters");
    case.server().own_url = bystander.url.clone();
    case.declare(Kind::Cluster, json!({"name": "a"})).converge();
    assert!(case.count("GET /v1/clusters?skip=2") > 0);
    assert_eq!(case.count("GET /v1/jobs/1"), 1);
    assert_stayed_inside(case, &bystander);
}

fn a_next_link_outside_the_grant_fails_the_search(case: &Case) {
    let bystander = bystander();
    fill_a_page(case, "/things");
    case.declare(Kind::Thing, json!({"name": "z"}));
    for link in ["/admin", "/v1/../admin", "../admin"] {
        case.server().stray_link = Some(link.into());
        case.apply().exits(1).says("may not send `GET");
    }
    assert_eq!(case.count("POST"), 0);
    assert_stayed_inside(case, &bystander);
}

fn a_job_outside_the_grant_is_not_polled(case: &Case) {
    let bystander = bystander();
    case.server().stray_link = Some(format!("{}/admin/jobs/1", bystander.url));
    case.server().finishes_jobs_at_once = true;
    case.declare(Kind::Cluster, json!({"name": "a"}));
    case.apply().exits(1).says("may not send `GET");
    assert_stayed_inside(case, &bystander);

    // The API's own server knows no such job, so only the cluster can show how it went.
    case.grant(&[&case.url]).converge();
    assert_eq!(case.server().paths_in("/clusters"), ["/clusters/1"]);
    assert_eq!(bystander.script().requests, [""; 0]);
}

fn a_redirect_to_another_server_is_refused(case: &Case) {
    let bystander = bystander();
    case.declare(Kind::Thing, json!({"name": "a", "size": 1}))
        .converge();
    let redirect = Reply::new(307, "").header("location", &format!("{}/v1/things", bystander.url));
    case.server().twists.push_back(Twist::Refused(redirect));
    case.declare(Kind::Thing, json!({"name": "a", "size": 2}));
    case.apply().exits(1).says("redirect");
    assert_stayed_inside(case, &bystander);
}

fn a_name_cannot_climb_out_of_its_collection(case: &Case) {
    for user in ["..", ".", "", "../../../things"] {
        case.declare(Kind::Member, json!({"team": "t", "user": user}));
        let run = case.apply().exits(1);
        let is_refused = |words| run.stderr.contains(words);
        assert!(
            is_refused("goes into a URL") || is_refused("cannot be an object's id"),
            "{run}"
        );
    }
    assert_eq!(case.server().requests, [""; 0]);
}

#[test]
fn the_servers_of_a_document_do_not_count() {
    let (case, bystander) = (Case::new(Driver::OpenApi), bystander());
    let servers = format!("servers: [{{ url: '{}/v1' }}]", bystander.url);
    let of_path = format!("  /things:\n    {servers}\n");
    let of_operation = format!("    post:\n      {servers}\n");
    case.project
        .edit("api.yaml", "servers: [{ url: /v1 }]", &servers)
        .edit("api.yaml", "  /things:\n", &of_path)
        .edit("api.yaml", "    post:\n", &of_operation);
    case.declare(Kind::Thing, json!({"name": "a"})).converge();
    assert_eq!(case.server().paths_in("/things"), ["/things/1"]);
    assert_stayed_inside(&case, &bystander);
}

#[test]
fn the_paths_of_a_document_stay_under_the_base_url() {
    let bystander = bystander();
    let host = bystander.url.strip_prefix("http://").unwrap();
    let mut tried = 0;
    for start in [
        format!("@{host}/v1"),
        format!("//{host}/v1"),
        format!("{}/v1", bystander.url),
        format!("/@{host}/v1"),
        "/..".into(),
        "/%2e%2e".into(),
        "/..\\admin".into(),
    ] {
        let case = Case::new(Driver::OpenApi);
        for path in ["/things", "/things/{id}"] {
            let (old, new) = (format!("  {path}:"), format!("  '{start}{path}':"));
            case.project.edit("api.yaml", &old, &new);
        }
        let types = case.write_stack(&json!({})).project.run("types --json");
        // A path that gives no type is never requested either.
        for entry in types.ok().json().as_array().unwrap() {
            if !entry["type"].as_str().unwrap().ends_with("thing") {
                continue;
            }
            case.write_stack(&json!({"r0": {"type": entry["type"], "config": {"name": "a"}}}));
            // The grant is wider than the base URL, so the driver has to keep to that by itself.
            let run = case.grant(&[&case.url, &bystander.url]).apply().exits(1);
            let says = |words| run.stderr.contains(words);
            assert!(says("answered 404") || says("out of `baseUrl`"), "{run}");
            tried += 1;
        }
        assert_stayed_inside(&case, &bystander);
    }
    assert!(tried > 0);
}
