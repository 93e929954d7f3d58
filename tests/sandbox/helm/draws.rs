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

/// Draws a password for each user, then for other users with what was kept, and returns both.
fn passwords(template: &str, before: &Json, after: &Json) -> (Json, Json) {
    let first = Trial::of_data(template).values(json!({ "users": before }));
    let mut second = Trial::of_data(template).values(json!({ "users": after }));
    second.request.seed = [7; 32];
    second.request.kept = first.rendered().drawn;
    for key in second.request.kept.keys().filter(|key| *key != "salt") {
        assert!(key.starts_with("web/templates/map.yaml "), "{key}");
        assert!(!key.contains("alice"), "{key}");
    }
    (first.data(), second.data())
}

#[test]
fn each_element_keeps_its_own_draw_as_others_come_and_go() {
    let mut cases = vec![
        (
            "$user".to_owned(),
            json!(["alice", "bob"]),
            json!(["bob", "carol"]),
        ),
        (
            "$key".to_owned(),
            json!({"alice": 1, "bob": 1}),
            json!({"bob": 2, "carol": 1}),
        ),
    ];
    for path in ["name", "username", "user", "id", "key", "metadata.name"] {
        let user = |name: &str, role: &str| match path {
            "metadata.name" => json!({"metadata": {"name": name}, "role": role}),
            _ => json!({path: name, "role": role}),
        };
        cases.push((
            format!("$user.{path}"),
            json!([user("alice", "admin"), user("bob", "guest")]),
            json!([user("bob", "admin"), user("carol", "guest")]),
        ));
    }
    for (name, before, after) in cases {
        let template = "{{ define `draw` }}{{ range 1 }}{{ randAlpha 20 }}{{ end }}{{ end }}\
                        {{ range $key, $user := .Values.users }}  \
                        {{ NAME }}: {{ include `draw` . }}\n{{ end }}";
        let (old, new) = passwords(&template.replace("NAME", &name), &before, &after);
        assert_ne!(old["alice"], old["bob"], "{name}");
        assert_eq!(new["bob"], old["bob"], "{name}");
        assert_ne!(new["carol"], old["alice"], "{name}");
        assert_ne!(new["carol"], old["bob"], "{name}");
    }
}

#[test]
fn elements_that_nothing_tells_apart_draw_by_their_order() {
    let template =
        "{{ range $at, $_ := .Values.users }}  n{{ $at }}: {{ randAlpha 20 }}\n{{ end }}";
    for users in [json!(["twin", "twin"]), json!([{"age": 1}, {"age": 2}])] {
        let (old, new) = passwords(template, &users, &users);
        assert_ne!(old["n0"], old["n1"]);
        assert_eq!(old, new);
    }
}

#[test]
fn a_draw_after_a_loop_does_not_depend_on_it() {
    let template = "{{ range .Values.users }}{{ $_ := randAlpha 20 }}{{ break }}{{ end }}  a: {{ randAlpha 20 }}";
    let (old, new) = passwords(template, &json!(["alice"]), &json!([]));
    assert_eq!(old, new);
}

#[test]
fn a_file_that_is_included_in_a_loop_draws_what_it_draws_by_itself() {
    let copy =
        "{{ range list `a` }}{{ include (print $.Template.BasePath `/map.yaml`) $ }}{{ end }}";
    let objects =
        objects(&Trial::of_data("  a: {{ randAlpha 20 }}").file("templates/copy.yaml", copy));
    assert_eq!(objects[0], objects[1]);
}
