//! Input that could be misread is read rightly or refused.

use serde_json::json;

use crate::project::Project;
use crate::stacks::{HEADER, files_stack};

mod sops;

const MARK: &str = "\u{feff}";

fn utf16(text: &str) -> Vec<u8> {
    format!("{MARK}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

/// `keepers` takes any value, as a Kubernetes object's `spec` does.
fn free_form(value: &str) -> String {
    format!(
        "{HEADER}resources:\n  id: {{ type: random.uuid, config: {{ keepers: {{ mode: {value} }} \
         }} }}\n"
    )
}

fn planned_mode(project: &Project) -> serde_json::Value {
    let plan = project.run("plan --json").ok().json();
    assert_eq!(plan["warnings"], json!([]));
    plan["actions"][0]["changes"][0]["new"]["mode"].clone()
}

#[test]
fn a_leading_zero_in_free_form_config_is_refused_and_each_fix_works() {
    let project = Project::new(&free_form("0400"));
    let refusal = project
        .run("apply --yes")
        .exits(1)
        .says("caisson.yaml:6:")
        .says("`0o400`")
        .says("`400`");
    refusal.says("in quotes");
    for (written, meant) in [
        ("0o400", json!(256)),
        ("400", json!(400)),
        ("'0400'", json!("0400")),
        ("07", json!(7)),
    ] {
        project.write("caisson.yaml", free_form(written));
        assert_eq!(planned_mode(&project), meant);
    }
    project
        .write("caisson.yaml", free_form("[{ deep: -0400 }, '${1}']"))
        .run("validate")
        .exits(1)
        .says("`-256`");
}

#[test]
fn a_typed_field_takes_a_leading_zero() {
    let project =
        files_stack("key: { type: fs.file, config: { path: out/key, content: 0123, mode: 0400 } }");
    project.run("apply --yes").ok().lacks("warning");
    assert_eq!(
        project.shell("stat -c %a out/key; cat out/key").ok().stdout,
        "400\n0123"
    );
    let project = files_stack("word: { type: random.password, config: { length: 016 } }");
    project
        .run("plan")
        .ok()
        .prints("length: 16")
        .says("`016` is read as the decimal number 16");
}

#[test]
fn a_leading_zero_that_comes_through_values_gets_a_warning() {
    let stack = free_form("'${values.mode}'");
    let project = Project::new(&format!("{stack}values: {{ mode: 0400 }}\n"));
    project
        .run("plan")
        .ok()
        .prints(r#"{"mode": 400}"#)
        .says("caisson.yaml:7:17")
        .says("`0o400`");
    project.edit("caisson.yaml", "0400", "0o400");
    assert_eq!(planned_mode(&project), 256);

    project
        .write("caisson.yaml", &stack)
        .write("v.yaml", "mode: 0400\nunused: 0755\n");
    project
        .run("plan -f v.yaml")
        .ok()
        .prints(r#"{"mode": 256}"#)
        .says("means 256")
        .says("`0o400`")
        .lacks("0755");
    project
        .write("v.yaml", "mode: 0o400\n")
        .run("plan -f v.yaml")
        .ok()
        .prints(r#"{"mode": 256}"#)
        .lacks("warning");
    project
        .run("plan --set mode=0400")
        .ok()
        .prints(r#"{"mode": "0400"}"#);
}

#[test]
fn a_leading_zero_in_an_expression_or_a_decoded_file_gets_a_warning() {
    let project = Project::new(&free_form(r#"'${yamldecode(file("pod.yaml")).mode}'"#));
    project
        .write("pod.yaml", "mode: 0400\n")
        .run("validate")
        .ok()
        .says("read as 400")
        .says("`0o400`");
    project.write("pod.yaml", "mode: 0o400\n");
    assert_eq!(planned_mode(&project), 256);
    project
        .write("caisson.yaml", free_form("'${0400}'"))
        .run("validate")
        .ok()
        .says("read as 400")
        .says("`256`");
}

#[test]
fn files_are_copied_and_hashed_exactly() {
    let project = files_stack(
        r#"copy: { type: fs.file, config: { path: out/copy, content: '${file("table.csv")}' } }
        filled: { type: fs.file, config: { path: out/filled, content: '${templatefile("table.csv", { b = 1 })}' } }"#,
    );
    let table = format!("{MARK}a,${{b}}\r\n");
    project.write("table.csv", &table).run("apply --yes").ok();
    assert_eq!(project.read("out/copy"), table);
    assert_eq!(project.read("out/filled"), format!("{MARK}a,1\r\n"));
    let digest = project
        .shell("sha256sum < table.csv | cut -d ' ' -f 1")
        .ok()
        .stdout;
    for expression in [r#"sha256(file("table.csv"))"#, r#"filesha256("table.csv")"#] {
        assert_eq!(
            project.run(&format!("eval '{expression}'")).ok().stdout,
            digest
        );
    }
    assert_eq!(
        project.run_with_input("values subst", &table).ok().stdout,
        format!("{MARK}a,\r\n")
    );
    project.write("nul", "\0ab");
    assert_eq!(project.run(r#"eval 'file("nul")'"#).ok().stdout, "\0ab\n");
}

#[test]
fn a_file_that_is_not_utf8_is_refused_and_filebase64_copies_it() {
    for bytes in [utf16("a,é\r\n"), b"caf\xe9\0\xff".to_vec()] {
        let project = files_stack(
            r#"copy: { type: fs.file, config: { path: out/copy, content: '${file("in")}' } }"#,
        );
        project
            .write("in", &bytes)
            .run("apply --yes")
            .exits(1)
            .says("`filebase64`")
            .says("`contentBase64`");
        project
            .run(r#"eval 'templatefile("in", {})'"#)
            .exits(1)
            .says("save the file as UTF-8");
        project
            .edit(
                "caisson.yaml",
                "content: '${file(",
                "contentBase64: '${filebase64(",
            )
            .run("apply --yes")
            .ok();
        assert_eq!(std::fs::read(project.path("out/copy")).unwrap(), bytes);
    }
    Project::empty()
        .write("in", utf16("a"))
        .run(r#"eval 'try(file("in"), "missing")'"#)
        .exits(1)
        .says("UTF-16");
}

#[test]
fn decoders_take_a_file_however_it_was_saved() {
    let project = Project::new("name: test\nlocals: { text: '${file(\"marked\")}' }\n");
    project
        .write("marked", format!(r#"{MARK}{{"a": "é"}}"#))
        .write("wide", utf16(r#"{"a": "é"}"#));
    for text in [
        r#"file("marked")"#,
        r#"file("wide")"#,
        "trimspace(locals.text)",
        r#"templatefile("marked", {})"#,
    ] {
        let both = project
            .run(&format!(
                "eval --json '[jsondecode({text}).a, yamldecode({text}).a]'"
            ))
            .ok();
        assert_eq!(both.json(), json!(["é", "é"]), "{text}");
    }
    project.write("encoded", format!("{MARK}YQ==\r\n"));
    assert_eq!(
        project
            .run(r#"eval 'base64decode(file("encoded"))'"#)
            .ok()
            .stdout,
        "a\n"
    );
}

#[test]
fn eval_takes_exactly_one_expression() {
    let project = Project::empty();
    for text in [
        "1}x${2",
        "1}",
        "1}${2",
        "env:-a}b${env:-c",
        "1#\"\n}x\"",
        "${1}",
        "",
    ] {
        let refusal = project
            .run(&format!("eval '{text}'"))
            .exits(1)
            .says("write one expression");
        assert_eq!(refusal.stdout, "", "{text}");
    }
    assert_eq!(project.run(r#"eval '"a${1 + 1}"'"#).ok().stdout, "a2\n");
    assert_eq!(project.run(r#"eval '{ a = "}" }.a'"#).ok().stdout, "}\n");
}

#[test]
fn the_advice_for_an_unknown_name_in_a_nested_stack_works() {
    let mut project = Project::new(&format!(
        "{HEADER}variables: [REGION]\nstacks:\n  db: {{ source: ./db }}\n"
    ));
    let inner =
        "resources:\n  f: { type: fs.file, config: { path: out/f, content: '${REGION}' } }\n";
    project.set("REGION", "eu").write("db/caisson.yaml", inner);
    let passed = r#"values: { REGION: "${REGION}" }"#;
    project
        .run("validate")
        .exits(1)
        .says(passed)
        .says("`values.REGION`")
        .says("`substitute`")
        .lacks("`variables`");

    project
        .write(
            "db/caisson.yaml",
            format!("{inner}substitute: {{ REGION: us }}\n"),
        )
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/f"), "us");
    project.write("db/caisson.yaml", inner.replace("REGION", "values.REGION"));
    project
        .edit("caisson.yaml", "./db", &format!("./db, {passed}"))
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/f"), "eu");
}
