//! Objects that are not plain members of a collection, and writes that are not plain JSON merges.

use serde_json::{Value, json};

use super::case::{Case, Kind, for_both_drivers};
use super::server::Twist;

for_both_drivers!(
    a_singleton_is_set_mended_and_left,
    a_membership_has_no_body,
    a_sorted_list_and_a_reference_are_no_difference,
    a_form_carries_text_lists_and_maps,
    a_full_put_keeps_the_fields_that_are_not_declared,
    a_conflict_of_etags_loses_nobodys_edit,
    siblings_in_a_list_are_written_at_once,
    an_element_that_somebody_adds_meanwhile_is_kept,
    an_element_is_imported_and_never_added_twice,
);

fn a_singleton_is_set_mended_and_left(case: &Case) {
    let wanted = json!({"theme": "dark", "motto": "by hand"});
    case.declare(Kind::Settings, json!({"theme": "dark"}))
        .converge();
    assert_eq!(case.object("/settings"), wanted);

    case.server().objects.get_mut("/settings").unwrap()["theme"] = "blue".into();
    case.project.run("drift").exits(2).prints("theme");
    case.converge();
    case.project.run("destroy --yes").ok();
    assert_eq!(case.object("/settings"), wanted);
}

fn a_membership_has_no_body(case: &Case) {
    let members = || Vec::from_iter(case.server().members.clone());
    case.declare(Kind::Member, json!({"team": "t", "user": "a/b?c#d"}))
        .converge();
    assert_eq!(members(), ["/teams/t/members/a%2Fb%3Fc%23d"]);

    case.server().members.clear();
    case.project.run("drift").exits(2);
    case.converge();
    case.declare(Kind::Member, json!({"team": "t", "user": "bo"}))
        .converge();
    assert_eq!(members(), ["/teams/t/members/bo"]);
    case.project.run("destroy --yes").ok();
    assert!(members().is_empty());
}

fn a_sorted_list_and_a_reference_are_no_difference(case: &Case) {
    let thing = |tags: Value| json!({"name": "a", "owner": "ann", "tags": tags});
    case.declare(Kind::Thing, thing(json!(["z", "x", "y"])))
        .converge();
    case.declare(Kind::Thing, thing(json!(["y", "z", "x"])))
        .converge();
    assert_eq!(case.count("PATCH"), 0);

    let edited = json!({"id": 1, "name": "a", "owner": "bob", "tags": ["x", "y"]});
    case.server().objects.insert("/things/1".into(), edited);
    let drift = case.project.run("drift").exits(2);
    drift.prints("\"bob\"").prints("tags").lacks("login");
    case.converge();
    assert_eq!(case.object("/things/1")["owner"], "ann");
    assert_eq!(case.object("/things/1")["tags"], json!(["y", "z", "x"]));
}

fn a_form_carries_text_lists_and_maps(case: &Case) {
    let mut plan = json!({
        "name": "a&size=9 +é%41\n",
        "size": 1,
        "tags": ["x", "y,z"],
        "labels": {"a b": "c=d"},
    });
    for size in [1, 2] {
        plan["size"] = size.into();
        case.declare(Kind::Plan, plan.clone()).converge();
        let mut stored = plan.clone();
        stored["id"] = 1.into();
        assert_eq!(case.object("/plans/1"), stored);
    }
}

fn a_full_put_keeps_the_fields_that_are_not_declared(case: &Case) {
    case.declare(Kind::Note, json!({"name": "a", "size": 1}))
        .converge();
    case.server().objects.get_mut("/notes/1").unwrap()["text"] = "by hand".into();
    case.declare(Kind::Note, json!({"name": "a", "size": 2}))
        .converge();
    assert_eq!(
        case.object("/notes/1"),
        json!({"id": 1, "name": "a", "size": 2, "text": "by hand"})
    );
}

fn a_conflict_of_etags_loses_nobodys_edit(case: &Case) {
    let overtake = |text: &str| {
        let twist = Twist::Overtaken(json!({ "text": text }));
        case.server().twists.push_back(twist);
    };
    case.declare(Kind::Note, json!({"name": "a", "size": 1}))
        .converge();
    overtake("just in time");
    case.declare(Kind::Note, json!({"name": "a", "size": 2}))
        .converge();
    assert_eq!(
        case.object("/notes/1"),
        json!({"id": 1, "name": "a", "size": 2, "text": "just in time"})
    );
    overtake("again");
    case.project.run("destroy --yes").ok();
    assert_eq!((case.count("PUT"), case.count("DELETE")), (2, 2));
    assert!(case.server().paths_in("/notes").is_empty());
}

fn rules(case: &Case) -> Vec<Value> {
    let mut rules = case.object("/firewall")["rules"]
        .as_array()
        .unwrap()
        .clone();
    rules.sort_by_key(|rule| rule["port"].as_u64());
    rules
}

fn rule(name: &str, port: u64) -> Value {
    json!({"name": name, "port": port})
}

fn siblings_in_a_list_are_written_at_once(case: &Case) {
    let mut declared: Vec<_> = (1..=8).map(|it| rule(&format!("r/{it}"), it)).collect();
    case.declare_all(Kind::Rule, &declared).converge();
    assert_eq!(rules(case), [&declared[..], &[rule("ssh", 22)]].concat());
    // Two writes that overlapped would have met a 412, and been sent again.
    assert_eq!(case.count("PUT"), 8);

    declared.truncate(5);
    declared[3] = rule("renamed", 4);
    declared[4]["port"] = 9.into();
    case.declare_all(Kind::Rule, &declared).converge();
    assert_eq!(rules(case), [&declared[..], &[rule("ssh", 22)]].concat());

    case.project.run("destroy --yes").ok();
    assert_eq!(
        case.object("/firewall"),
        json!({"text": "by hand", "rules": [rule("ssh", 22)]})
    );
}

fn an_element_that_somebody_adds_meanwhile_is_kept(case: &Case) {
    let theirs = [rule("ssh", 22), rule("mail", 25)];
    let twist = Twist::Overtaken(json!({ "rules": theirs }));
    case.server().twists.push_back(twist);
    case.declare(Kind::Rule, rule("web", 80)).converge();
    assert_eq!(rules(case), [&theirs[..], &[rule("web", 80)]].concat());
}

fn an_element_is_imported_and_never_added_twice(case: &Case) {
    case.declare(Kind::Rule, rule("ssh", 2222));
    case.apply().exits(1).says("adopt");
    case.with("adopt", true.into()).converge();
    assert_eq!(rules(case), [rule("ssh", 2222)]);

    let id = case.project.run("state list --json").ok().json()[0]["id"].clone();
    std::fs::remove_dir_all(case.project.path(".caisson")).unwrap();
    case.declare(Kind::Rule, rule("ssh", 22))
        .with("import", id)
        .converge();
    assert_eq!(rules(case), [rule("ssh", 22)]);
}
