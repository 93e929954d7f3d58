//! The forms of `propertyTransform`.

use serde_json::{Value, json};

use crate::cloud_control::compare::transform::{Input, yields};

#[track_caller]
fn check(transform: &str, config: Value, same: &[&str], different: &[&str]) {
    let whole_config = json!({ "Outer": config });
    let input = Input {
        name: "A",
        siblings: config.as_object(),
        whole_config: &whole_config,
    };
    for live in same {
        assert!(yields(transform, input, &json!(live)), "{live}");
    }
    for live in different {
        assert!(!yields(transform, input, &json!(live)), "{live} is hidden");
    }
}

#[test]
fn text_functions_are_evaluated() {
    let a = || json!({ "A": "x/Y-z.1.2 " });
    let either_case = "$lowercase(A) $OR $uppercase(Outer.A)";
    check(
        either_case,
        a(),
        &["x/y-z.1.2 ", "X/Y-Z.1.2 "],
        &["X/y-z.1.2 "],
    );
    check(r#"$split(A, "/")[-1]"#, a(), &["Y-z.1.2 "], &["x"]);
    check(
        r#"$join($split(A, ".", 2), ".")"#,
        a(),
        &["x/Y-z.1"],
        &["x/Y-z"],
    );
    check("'p:' & $substringBefore(A, '/')", a(), &["p:x"], &["x"]);
    check(
        r"$replace($replace(A, /\s+$/, ''), '-', '_')",
        a(),
        &["x/Y_z.1.2"],
        &[],
    );
    check("A * 1000", json!({ "A": 2 }), &["2000"], &["2"]);
}

#[test]
fn conditions_see_the_neighbouring_properties() {
    let transform = "($name := $lookup({'6': 'tcp'}, B); ($name ? $name : B) in ['tcp'] ? A : -1)";
    check(transform, json!({ "A": 80, "B": "6" }), &["80"], &["-1"]);
    check(transform, json!({ "A": 80, "B": "50" }), &["-1"], &["81"]);
}

#[test]
fn a_pattern_takes_the_configs_value_as_plain_text() {
    let transform = r#"$join(["arn:.+?:key\/", $contains(A, ":") ? A : $join([A, ":[0-9]+"])])"#;
    let different = ["arn:x:key/aXb:1", "arn:x:key/a.b:1x", "xarn:x:key/a.b:1"];
    check(
        transform,
        json!({ "A": "a.b" }),
        &["arn:x:key/a.b:12"],
        &different,
    );
    check(transform, json!({ "A": "(:" }), &["arn:x:key/(:"], &[]);
    check(r#"$join([A, "."])"#, json!({ "A": "a" }), &["a."], &["ab"]);
}

#[test]
fn a_transform_that_would_accept_other_values_is_not_followed() {
    let a = || json!({ "A": "8.1" });
    check(r#"".*" $OR "fixed""#, a(), &[], &["other", "fixed"]);
    check(r#"$join([A, ".*"])"#, a(), &[], &["8.10"]);
}

#[test]
fn a_transform_that_cannot_be_read_accepts_nothing() {
    let nested = format!("{}A{}", "(".repeat(100_000), ")".repeat(100_000));
    for transform in [
        "",
        "A ~> $f()",
        "$nope(A)",
        "$join([A",
        "A[9]",
        "'é\\",
        &nested,
    ] {
        check(transform, json!({ "A": "a" }), &[], &["a", ""]);
    }
}
