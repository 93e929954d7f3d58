//! How far the mark of a secret spreads.

use caisson_model::rendering::Reply;
use caisson_model::rendering::chart::Form;
use serde_json::{Value as Json, json};

use super::{Trial, assert_holds};

const HIDDEN: &str = "(secret)";

fn trial(lines: &str) -> Trial {
    Trial::of_data(lines)
        .file("templates/_url.tpl", "{{ define \"url\" }}url: //{{ .password }}@é\nport: 1{{ end }}")
        .values(json!({
            "db": { "user": "é-admin", "password": { "$secret": "hunter2" }, "pin": { "$secret": 1234 } },
            "script": { "$secret": "{{ hunter2 }}" },
            "late": { "$secret": "{{ .Values.hunter2.x }}" },
        }))
}

#[test]
fn only_the_scalars_that_hold_a_secret_are_marked() {
    let db = json!({ "user": "é-admin", "password": HIDDEN, "pin": HIDDEN });
    for pipeline in [
        "toYaml .Values.db",
        "toYamlPretty .Values.db",
        "toJson .Values.db",
        "tpl (toYaml .Values.db) .",
        "tpl \"{{ toYaml .db }}\" .Values",
        "toYaml .Values.db | fromYaml | toYaml",
        "toJson .Values.db | fromJson | toJson",
        "toToml .Values.db | fromToml | toJson",
    ] {
        assert_eq!(
            trial(&format!("{{{{ {pipeline} | indent 2 }}}}")).data(),
            db,
            "{pipeline}"
        );
    }
    let data = trial("{{ include \"url\" .Values.db | indent 2 }}").data();
    assert_eq!(data, json!({ "url": HIDDEN, "port": 1 }));
    let data = trial(
        "  a: [é, {{ .Values.db.password }}, b]\r\n  c: |\r\n    {{ .Values.db.pin }}\r\n  d: e",
    )
    .data();
    assert_eq!(
        data,
        json!({ "a": ["é", HIDDEN, "b"], "c": HIDDEN, "d": "e" })
    );
}

#[test]
fn whatever_is_computed_from_a_secret_is_secret() {
    for pipeline in [
        "toYaml .Values.db | sha256sum",
        "len .Values.db.password",
        "index .Values.db.password 0",
        "eq .Values.db.password \"a\"",
        "urlquery .Values.db.password",
        "index (dict \"hunter2\" \"found\") .Values.db.password",
        "tpl (print \"{{ len `\" .Values.db.password \"` }}\") .",
        "(fromJson .Values.db.password).Error",
    ] {
        let data = trial(&format!("  a: {{{{ {pipeline} | quote }}}}\n  b: c")).data();
        assert_eq!(data, json!({ "a": HIDDEN, "b": "c" }), "{pipeline}");
    }
}

#[test]
fn a_secret_key_is_hidden() {
    for lines in [
        "  {{ .Values.db.password }}: a",
        "  {{ dict .Values.db.password 1 | toYaml }}",
        "  {{ dict .Values.db.password 1 | toYaml | fromYaml | toJson }}",
        "  a: {{ dict .Values.db.password 1 | toJson | fromJson | keys | first }}",
    ] {
        let data: Json = trial(lines).data();
        assert!(!data.to_string().contains("hunter2"), "{lines} gave {data}");
    }
}

#[test]
fn no_failure_holds_a_secret() {
    for lines in [
        "{{ fail (print \"bad: \" .Values.db.password) }}",
        "{{ include .Values.db.password . }}",
        "{{ index (list) (int .Values.db.pin) }}",
        "{{ tpl .Values.script . }}",
        "{{ tpl .Values.late . }}",
        "{{ tpl (print .Values.db.password \" {{ nope }}\") . }}",
        "{{ .Values.PathValue .Values.db.password }}",
        "  a: *{{ .Values.db.password }}",
        "  a: {{ .Values.db.password }}: [",
        "---\nsecret: {{ .Values.db.password }}",
    ] {
        let reply = serde_json::to_string(&trial(lines).reply()).unwrap();
        assert!(reply.starts_with("{\"failed\""), "{lines} gave {reply}");
        assert!(
            !reply.contains("hunter2") && !reply.contains("1234"),
            "{reply}"
        );
    }
}

#[test]
fn masked_text_hides_just_the_secret_bytes() {
    let mut trial = trial("{{ include \"url\" .Values.db | indent 2 }}");
    trial.request.form = Form::MaskedText;
    assert_holds(&trial.rendered().text, "  url: //(secret)@é\n  port: 1\n");
    trial.request.form = Form::Text;
    assert_holds(&trial.rendered().text, "  url: //hunter2@é\n");
}

#[test]
fn a_bad_secret_object_has_no_excerpt() {
    let trial = Trial::new().file("templates/a.yaml", "kind: Secret\ndata: a: b");
    let Reply::Failed(problems) = trial.reply() else {
        panic!("it did not fail");
    };
    assert!(problems[0].place.as_ref().unwrap().is_secret);
}
