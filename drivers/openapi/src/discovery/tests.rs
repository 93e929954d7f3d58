use serde_json::{Map, Value, json};

use super::{Discovery, discover};
use crate::document::Document;

fn schema(name: &str) -> Value {
    match name.strip_suffix("[]") {
        Some(element) => json!({ "type": "array", "items": schema(element) }),
        None => json!({ "$ref": format!("#/components/schemas/{name}") }),
    }
}

/// Each line is a method and a path, and then `<Body`, `>Reply`, `#summary` or a further status.
fn document(lines: &[&str]) -> Value {
    let mut paths = Map::new();
    for line in lines {
        let mut words = line.split(' ');
        let (method, path) = (words.next().unwrap(), words.next().unwrap());
        let mut operation = json!({ "responses": { "200": {} } });
        for word in words {
            let content =
                json!({ "content": { "application/json": { "schema": schema(&word[1..]) } } });
            match &word[..1] {
                "<" => operation["requestBody"] = content,
                ">" => operation["responses"]["200"] = content,
                "#" => operation["summary"] = word[1..].into(),
                _ => operation["responses"][word] = json!({}),
            }
        }
        paths.entry(path).or_insert(json!({}))[method.to_lowercase()] = operation;
    }
    let text = json!({ "type": "string" });
    let texts = json!({ "type": "array", "items": text });
    json!({ "openapi": "3.0.3", "paths": paths, "components": { "schemas": {
        "A": { "properties": { "id": text, "name": text } },
        "B": { "properties": { "size": text, "color": text } },
        "Labels": { "properties": { "labels": texts } },
        "Zone": { "properties": { "name": text, "records": texts } },
    } } })
}

fn discovered(lines: &[&str]) -> Discovery {
    discover(&Document::read(document(lines).to_string()).unwrap())
}

#[track_caller]
fn check(lines: &[&str], name: &str, expected: &[&str]) {
    let found = discovered(lines);
    let Some(found) = found.types.get(name) else {
        panic!("there is no `{name}` in {found:#?}");
    };
    let calls = found.requests.iter();
    let calls: Vec<_> = calls
        .map(|(key, request)| format!("{key} {request}"))
        .collect();
    assert_eq!(calls, expected);
}

fn names(lines: &[&str]) -> Vec<String> {
    discovered(lines).types.into_keys().collect()
}

#[test]
fn a_nested_collection_keeps_its_slashes_and_has_one_name_for_each_parameter() {
    check(
        &[
            "GET /api/projects/{id}/ip-addresses/ >A[]",
            "POST /api/projects/{id}/ip-addresses/ <A",
            "GET /api/projects/{project_pk}/ip-addresses/{id}/ >A",
            "PUT /api/projects/{project_pk}/ip-addresses/{id}/ <A",
            "PATCH /api/projects/{p}/ip-addresses/{address.id}/ <A",
            "DELETE /api/projects/{project_pk}/ip-addresses/{id}/",
        ],
        "api_project_ip_address",
        &[
            "create POST /api/projects/{project_id}/ip-addresses/",
            "read GET /api/projects/{project_id}/ip-addresses/{id}/",
            "update PATCH /api/projects/{project_id}/ip-addresses/{id}/",
            "delete DELETE /api/projects/{project_id}/ip-addresses/{id}/",
            "list GET /api/projects/{project_id}/ip-addresses/",
        ],
    );
}

#[test]
fn a_collection_may_differ_from_its_objects_in_number_or_by_a_selector() {
    let lines = [
        "POST /silences <A",
        "GET /silences >A[]",
        "GET /silence/{s} >A",
        "DELETE /silence/{s}",
    ];
    let expected = [
        "create POST /silences",
        "read GET /silence/{s}",
        "delete DELETE /silence/{s}",
        "list GET /silences",
    ];
    check(&lines, "silence", &expected);
    let lines = ["POST /sources <A", "DELETE /sources/uid/{uid}"];
    check(
        &lines,
        "source",
        &["create POST /sources", "delete DELETE /sources/uid/{uid}"],
    );
    let lines = ["POST /issues.json <A", "DELETE /issues/{id}.json"];
    check(
        &lines,
        "issue",
        &[
            "create POST /issues.json",
            "delete DELETE /issues/{id}.json",
        ],
    );
}

#[test]
fn a_post_on_the_object_updates_it_or_creates_it() {
    let own = [
        "GET /roles/{name} >A",
        "POST /roles/{name} <A",
        "DELETE /roles/{name}",
    ];
    let rest = [
        "read GET /roles/{name}",
        "update POST /roles/{name}",
        "delete DELETE /roles/{name}",
    ];
    for (collection, create) in [
        ("POST /roles <A >A", "create POST /roles"),
        ("POST /roles <B", "create POST /roles/{name}"),
    ] {
        check(
            &[&own[..], &[collection]].concat(),
            "role",
            &[&[create], &rest[..]].concat(),
        );
    }
}

#[test]
fn a_put_that_only_updates_creates_nothing() {
    let lines = ["GET /jobs/{id} >A", "PUT /jobs/{id} <A #Update"];
    check(
        &lines,
        "job",
        &["read GET /jobs/{id}", "update PUT /jobs/{id}"],
    );
}

#[test]
fn a_patch_that_is_not_for_fields_gives_way_to_the_put() {
    for patch in [
        "PATCH /zones/{id} <A[]",
        "PATCH /zones/{id} <B",
        "PATCH /zones/{id} <Zone #Edits-records",
    ] {
        let lines = [
            "GET /zones/{id} >Zone",
            "PUT /zones/{id} <Zone #Update",
            patch,
        ];
        check(
            &lines,
            "zone",
            &["read GET /zones/{id}", "update PUT /zones/{id}"],
        );
    }
}

#[test]
fn objects_are_found_elsewhere_by_their_schema() {
    let lines = [
        "POST /orgs/{org}/teams <A >A",
        "GET /teams/{id} >A",
        "POST /orgs/{org}/repos <B >B",
        "POST /user/repos <B >B",
        "GET /repos/{owner}/{repo} >B",
        "POST /orgs/{org}/guests/teams <B >B",
    ];
    assert_eq!(names(&lines), ["org_repo", "org_team"]);
    check(
        &lines,
        "org_team",
        &["create POST /orgs/{org}/teams", "read GET /teams/{id}"],
    );
    check(
        &lines,
        "org_repo",
        &[
            "create POST /orgs/{org}/repos",
            "read GET /repos/{org}/{repo}",
        ],
    );
    let left_out = &discovered(&lines).left_out["user_repo"];
    assert!(left_out.reason.ends_with("does not say what `owner` is"));
}

#[test]
fn an_object_may_lack_a_read_or_a_delete() {
    let lines = [
        "POST /peers <A",
        "GET /peers >A[]",
        "DELETE /peers/{ip}/{host}",
    ];
    check(
        &lines,
        "peer",
        &[
            "create POST /peers",
            "delete DELETE /peers/{ip}/{host}",
            "list GET /peers",
        ],
    );
    let lines = ["PUT /secrets/{name} <A", "DELETE /secrets/{name}"];
    let expected = [
        "create PUT /secrets/{name}",
        "update PUT /secrets/{name}",
        "delete DELETE /secrets/{name}",
    ];
    check(&lines, "secret", &expected);
    let lines = ["POST /tickets <A >A", "GET /tickets/{id} >A"];
    check(
        &lines,
        "ticket",
        &["create POST /tickets", "read GET /tickets/{id}"],
    );
    let lines = ["POST /forks <B >A", "GET /forks >A[]"];
    check(&lines, "fork", &["create POST /forks", "list GET /forks"]);
}

#[test]
fn a_membership_has_no_update() {
    let lines = [
        "PUT /teams/{id}/members/{id}",
        "DELETE /teams/{id}/members/{id}",
    ];
    let expected = [
        "create PUT /teams/{team_id}/members/{id}",
        "delete DELETE /teams/{team_id}/members/{id}",
    ];
    check(&lines, "team_member", &expected);
}

#[test]
fn settings_are_singletons_and_actions_are_nothing() {
    let found = discovered(&[
        "GET /settings >B",
        "PATCH /settings <B",
        "GET /mail/config",
        "POST /mail/config <B",
        "GET /token/lookup >B",
        "POST /token/lookup <B",
        "GET /report >A",
        "POST /report <B",
        "POST /cron/{task}",
        "POST /jobs/{id}:cancel",
        "POST /orphans/{name}",
        "DELETE /orphans/{name}",
    ]);
    assert!(found.types.keys().eq(["mail_config", "setting"]));
    assert!(found.types.values().all(|found| found.is_singleton));
}

#[test]
fn a_delete_that_may_empty_a_collection_is_never_used() {
    for post in [
        "POST /labels <Labels",
        "POST /labels <A >A[]",
        "POST /labels <A[]",
    ] {
        let lines = [
            post,
            "GET /labels >Labels",
            "DELETE /labels",
            "DELETE /labels/{id}",
        ];
        assert_eq!(names(&lines), [""; 0], "{post}");
    }
    assert_eq!(
        names(&["POST /notes <A >A", "GET /notes >A[]", "DELETE /notes"]),
        [""; 0]
    );
}

#[test]
fn only_lookups_that_have_a_listing_are_listed() {
    let found = discovered(&[
        "GET /regions >A[]",
        "GET /regions/{id} >A",
        "GET /version >B",
        "GET /raw/{path}",
    ]);
    let listed: Vec<_> = found
        .types
        .iter()
        .map(|(name, found)| (name.as_str(), found.is_listed))
        .collect();
    assert_eq!(listed, [("region", true), ("version", false)]);
}

#[test]
fn the_type_that_can_do_most_gets_a_contested_name() {
    let lines = [
        "GET /topics >Labels",
        "PUT /topics <Labels",
        "PUT /topics/{topic}",
        "DELETE /topics/{topic}",
        "GET /topics/{kind}/{topic} >A",
    ];
    assert_eq!(names(&lines), ["topic", "topic_by_kind_topic", "topics"]);
}

#[test]
fn odd_paths_give_plain_names_or_nothing() {
    let lines = [
        "GET /{id} >A",
        "GET /2010-04-01/Accounts/{Sid} >A",
        "GET /a/../b/{id} >A",
        "GET //evil.test/{id} >A",
        "GET /a?b=c/{id} >A",
        "GET /secret/^.*$ >A",
        "GET /open/{id >A",
    ];
    assert_eq!(names(&lines), ["object", "v2010_04_01_account"]);
}

#[test]
fn a_broken_schema_stops_no_other_type() {
    let lines = [
        "POST /bad <Missing",
        "DELETE /bad/{id}",
        "POST /good <A",
        "DELETE /good/{id}",
    ];
    assert_eq!(names(&lines), ["bad", "good"]);
}

#[test]
fn a_list_may_be_a_post_that_needs_nothing_and_shows_the_objects() {
    let calls = [
        "POST /flows/ <B >A",
        "GET /flows/{id} >A",
        "DELETE /flows/{id}",
    ];
    let list_with = |line: &str| {
        let mut found = discovered(&[&calls[..], &[line]].concat());
        let mut requests = found.types.remove("flow").unwrap().requests.into_iter();
        requests.find(|(key, _)| *key == "list").map(|it| it.1)
    };
    let list = list_with("POST /flows/filter <B >A[]");
    assert_eq!(list.as_deref(), Some("POST /flows/filter"));
    assert_eq!(list_with("POST /flows/filter <B >B[]"), None);
    assert_eq!(list_with("POST /flows/filter <A[] >A[]"), None);
    assert_eq!(list_with("POST /flows/filter <B >A[] 201"), None);
    assert_eq!(list_with("POST /flows/purge <B >A[]"), None);
}

#[test]
fn an_update_may_go_to_the_collection_if_its_body_has_the_id() {
    let update_with = |lines: &[&str]| {
        let calls = ["GET /pet/{petId} >A", "DELETE /pet/{petId}"];
        let mut found = discovered(&[&calls, lines].concat());
        let mut requests = found.types.remove("pet").unwrap().requests.into_iter();
        requests.find(|(key, _)| *key == "update").map(|it| it.1)
    };
    let put = update_with(&["POST /pet <A >A", "PUT /pet <A", "POST /pet/{petId} <B"]);
    assert_eq!(put.as_deref(), Some("PUT /pet"));
    let post = update_with(&["POST /pet <A >A #createOrUpdate"]);
    assert_eq!(post.as_deref(), Some("POST /pet"));
    assert_eq!(update_with(&["POST /pet <A >A"]), None);
    assert_eq!(update_with(&["POST /pet <A >B #createOrUpdate"]), None);
    assert_eq!(update_with(&["POST /pet <A >A", "PUT /pet <B"]), None);
    assert_eq!(update_with(&["POST /pet <A >A", "PUT /pet <A[]"]), None);
}

#[test]
fn a_put_creates_where_the_post_is_not_known_to_give_an_id() {
    let create_with = |shown: &str| {
        let (post, read) = (
            format!("POST /b <B >{shown}"),
            format!("GET /b/{{id}} >{shown}"),
        );
        let found = discovered(&[&post, &read, "PUT /b/{id} <B 201", "DELETE /b/{id}"]);
        assert_eq!(found.types.len(), 1);
        found.types["b"].requests[0].1.clone()
    };
    assert_eq!(create_with("B"), "PUT /b/{id}");
    assert_eq!(create_with("A"), "POST /b");
}
