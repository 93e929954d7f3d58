//! What is drawn at random is kept.

use serde_json::{Value as Json, json};

use super::{METADATA, OBJECT, Trial};

fn objects(trial: &Trial) -> Vec<Json> {
    let objects = trial.rendered().objects;
    objects
        .iter()
        .map(|object| object.manifest.to_revealed_json())
        .collect()
}

#[test]
fn a_draw_survives_a_new_version_and_other_draws_around_it() {
    let first = Trial::of_data("  a: {{ randAlpha 20 }}\n  b: {{ randAlpha 20 }}");
    let before = objects(&first)[0]["data"].clone();
    assert_ne!(before["a"], before["b"]);

    let mut second = Trial::of_data("  new: {{ randAlpha 9 }}\n  a: {{ randAlpha 20 }}")
        .file("Chart.yaml", METADATA.replace("1.0.0", "2.0.0"))
        .file(
            "templates/other.yaml",
            format!("{OBJECT}  a: {{{{ randAlpha 20 }}}}"),
        );
    second.request.seed = [7; 32];
    assert_ne!(objects(&second)[0]["data"]["a"], before["a"]);
    second.request.kept = first.rendered().drawn;
    let after = objects(&second);
    assert_eq!(after[0]["data"]["a"], before["a"]);
    assert_ne!(after[1]["data"]["a"], before["a"]);
    let drawn = second.rendered().drawn;
    assert!(
        !drawn
            .values()
            .any(|value| value.to_revealed_json() == before["b"])
    );
}

#[test]
fn a_file_that_is_included_draws_what_it_draws_by_itself() {
    let copy =
        "{{ randAlpha 20 | trunc 0 }}{{ include (print .Template.BasePath \"/map.yaml\") . }}";
    let objects =
        objects(&Trial::of_data("  a: {{ randAlpha 20 }}").file("templates/copy.yaml", copy));
    assert_eq!(objects[0], objects[1]);
}

#[test]
fn a_drawn_value_is_secret_except_in_a_name() {
    let template = "apiVersion: v1\nkind: A\nmetadata:\n  name: a-{{ randAlpha 5 }}\n  \
                    namespace: {{ randAlpha 5 }}{{ .Values.team }}\nkey: {{ randAlpha 5 }}\n\
                    year: {{ now | date \"2006\" }}";
    let trial = Trial::new().file("templates/a.yaml", template);
    let mut trial = trial.values(json!({ "team": { "$secret": "blue" } }));
    trial.request.hides_drawn_values = true;
    let object = trial.rendered().objects[0].manifest.to_masked_json();
    assert!(
        object["metadata"]["name"]
            .as_str()
            .unwrap()
            .starts_with("a-")
    );
    assert_eq!(object["metadata"]["namespace"], "(secret)");
    assert_eq!(
        (&object["key"], &object["year"]),
        (&json!("(secret)"), &json!(1970))
    );
    trial.request.hides_drawn_values = false;
    assert_ne!(
        trial.rendered().objects[0].manifest.to_masked_json()["key"],
        "(secret)"
    );
}

#[test]
fn a_key_tells_nothing_of_the_arguments() {
    let mut trial = Trial::of_data("  a: {{ shuffle \"hunter2\" }}");
    let keys = |trial: &Trial| trial.rendered().drawn.into_keys().collect::<Vec<_>>();
    let first = keys(&trial);
    trial.request.seed = [7; 32];
    assert_ne!(keys(&trial), first);
    assert!(!first.concat().contains("hunter2"));
}
