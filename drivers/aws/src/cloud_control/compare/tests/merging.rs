//! What an update keeps of the values that were never declared.

use serde_json::{Value, json};

use super::widget;
use crate::cloud_control::compare::merge;

/// Checks one property, given as it was applied, as it is live, and as the config has it now.
#[track_caller]
fn check(name: &str, [applied, live, config]: [Value; 3], sent: Value, lost: &str) {
    let [applied, live, config] = [applied, live, config].map(|it| json!({ name: it }));
    let merged = merge(&widget(), &config, &applied, &Default::default(), &live);
    assert_eq!(merged.properties[name], sent);
    let losses: Vec<_> = merged.losses.iter().map(ToString::to_string).collect();
    assert_eq!(losses.join(" "), lost);
}

#[test]
fn an_element_keeps_its_undeclared_fields_wherever_aws_has_it() {
    let port = |from, to| json!({ "From": from, "To": to });
    let noted = |from, to, note| json!({ "From": from, "To": to, "Note": note });
    let sides = [
        json!([port(1, 2), port(5, 6)]),
        json!([noted(5, 6, "b"), noted(1, 2, "a")]),
        json!([port(1, 3), port(5, 6)]),
    ];
    check(
        "Ports",
        sides,
        json!([noted(1, 3, "a"), noted(5, 6, "b")]),
        "",
    );
}

#[test]
fn an_element_loses_the_field_that_was_deleted_from_it() {
    let sides = [
        json!([{ "From": 1, "Note": "n" }]),
        json!([{ "From": 1, "Note": "n", "Protocol": "tcp" }]),
        json!([{ "From": 1, "To": 2 }]),
    ];
    check(
        "Ports",
        sides,
        json!([{ "From": 1, "To": 2, "Protocol": "tcp" }]),
        "",
    );
}

#[test]
fn another_element_inherits_nothing_and_the_loss_is_noted() {
    let new = json!([{ "Name": "b", "Priority": 1 }]);
    let sides = [
        json!([{ "Name": "a", "Priority": 1 }]),
        json!([{ "Name": "a", "Priority": 1, "Run": "x" }]),
        new.clone(),
    ];
    check("Steps", sides, new, "Steps[0].Run");

    // This one was swapped by hand for an element of another kind.
    let ours = json!([{ "From": 1, "To": 2 }]);
    let sides = [
        ours.clone(),
        json!([{ "From": 1, "Note": "n" }]),
        ours.clone(),
    ];
    check("Ports", sides, ours, "Ports[0].Note");
}

#[test]
fn undeclared_attributes_stay_and_undeclared_tags_do_not() {
    let pair = |key, value| json!({ "Key": key, "Value": value });
    let applied = json!([pair("a", "1"), pair("b", "1")]);
    let live = json!([pair("a", "1"), pair("b", "1"), pair("c", "1")]);
    let sides = [applied.clone(), live.clone(), json!([pair("a", "2")])];
    let kept = json!([pair("a", "2"), pair("c", "1")]);
    check("WidgetAttributes", sides.clone(), kept, "");
    check("Tags", sides, json!([pair("a", "2")]), "Tags[2]");
    let sides = [applied, live, Value::Null];
    check("WidgetAttributes", sides, json!([pair("c", "1")]), "");
}

#[test]
fn a_deleted_object_loses_only_what_was_applied() {
    let sides = |live| [json!({ "Soft": 1 }), live, Value::Null];
    check(
        "Limits",
        sides(json!({ "Soft": 1, "Hard": 2 })),
        json!({ "Hard": 2 }),
        "",
    );
    check(
        "Limits",
        sides(json!({ "Soft": 1, "Kind": "k" })),
        json!({ "Kind": "k" }),
        "",
    );
    check("Limits", sides(json!({ "Soft": 1 })), Value::Null, "");
}
