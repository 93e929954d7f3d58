//! How the mark of a secret passes through functions.

use caisson_model::Value;
use caisson_model::rendering::chart::{ChartRequest, Form};
use serde_json::json;

use super::{render, request};

const PASSWORD: &str = "hunter2-%z";

fn request_with_secrets() -> ChartRequest {
    let mut values = Value::from(json!({ "password": PASSWORD, "pin": 4711 }));
    values.mark_secret();
    ChartRequest {
        values,
        form: Form::MaskedText,
        ..request()
    }
}

/// Returns what the pipeline prints, where `$p` is a secret and `$d` is `user:` followed by it.
fn masked(pipeline: &str) -> Result<String, String> {
    let start = r#"{{ $p := .Values.password }}{{ $d := print "user:" $p }}"#;
    let data = format!("{start}  out: |\n    <<{{{{ {pipeline} }}}}>>\n");
    let text = render(&request_with_secrets(), &data, &[])?.text;
    let (_, rest) = text.split_once("<<").unwrap();
    Ok(rest.rsplit_once(">>").unwrap().0.to_owned())
}

#[test]
fn only_the_secret_part_of_a_document_is_hidden() {
    for (pipeline, expected) in [
        ("indent 2 $d", "  user:(secret)"),
        ("nindent 4 $d", "\n    user:(secret)"),
        ("quote $d", "\"user:(secret)\""),
        ("squote $d", "'user:(secret)'"),
        ("cat 1 $p 2", "1 (secret) 2"),
        ("list 1 $p | join `,`", "1,(secret)"),
        ("print ` ` $d ` ` | trim", "user:(secret)"),
        ("trimAll `u` $d", "ser:(secret)"),
        ("trimPrefix `us` $d | trimSuffix `z`", "er:(secret)"),
        ("trunc 7 $d | substr 1 7", "ser:(secret)"),
        ("replace `r` `R` $d", "useR:(secret)"),
        ("splitList `:` $d", "[user (secret)]"),
        (
            "printf `%s/%q/%5.1f` `a` $d .Values.pin",
            "a/\"user:(secret)\"/(secret)",
        ),
        ("printf `%d` $p", "%!d(string=(secret))"),
        ("printf `a` $p", "a%!(EXTRA string=(secret))"),
        ("list 1 $p | toString", "[1 (secret)]"),
        ("default `a` $d", "user:(secret)"),
        ("ternary `a` $p true", "a"),
        (
            "list $p `a` | reverse | uniq | compact | sortAlpha",
            "[a (secret)]",
        ),
        (
            "merge (dict `a` 1) (dict `b` $p) | deepCopy",
            "map[a:1 b:(secret)]",
        ),
        ("dict $p 1 | keys", "[(secret)]"),
        ("pick (dict `a` 1 `b` $p) `a`", "map[a:1]"),
    ] {
        assert_eq!(masked(pipeline).unwrap(), expected, "{pipeline}");
    }
}

#[test]
fn whatever_else_is_computed_from_a_secret_is_wholly_hidden() {
    for pipeline in [
        "upper $d",
        "b64enc $d",
        "sha256sum $d",
        "regexReplaceAll `u` $d `v`",
        "replace $p `x` `public`",
        "trimPrefix $p `public`",
        "printf $d",
        "printf `%x` $d",
        "add1 .Values.pin",
        "contains `hunter` $d",
        "has $p (list 1)",
        "(urlParse (print `//h/?` $p)).query",
        "(semver (print .Values.pin)).Major",
        "date `2006` (int .Values.pin)",
        "htpasswd `user` $p",
        "encryptAES $p `text`",
    ] {
        assert_eq!(masked(pipeline).unwrap(), "(secret)", "{pipeline}");
    }
}

#[test]
fn an_error_never_quotes_a_secret() {
    for pipeline in [
        "semver $p",
        "semverCompare $p `1`",
        "mustToDate `2006` $p",
        "mustDateModify $p now",
        "urlParse $p",
        "mustFromJson $p",
        "genSelfSignedCert `a` (list $p) nil 1",
        "genCAWithKey `a` 1 $p",
        "substr (int .Values.pin) 1 `a`",
        "slice (list 1) .Values.pin",
    ] {
        let message = masked(pipeline).unwrap_err();
        let is_hidden = !message.contains("hunter") && !message.contains("4711");
        assert!(is_hidden, "{pipeline}: {message}");
    }
}
