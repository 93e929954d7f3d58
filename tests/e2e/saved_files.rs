//! Stack, values and manifest files give the same result however an editor saved them.

use crate::project::Project;

const FOLDER: &str = "my shop (é)";

/// Each file with `.yaml` left off its name.
const FILES: [(&str, &str); 5] = [
    (
        "caisson",
        "name: café
drivers: { fs: { allow: { write: [out] } } }
sources: [my manifests]
valuesFrom:
  - { file: my values.ENDING }
  - { kind: ConfigMap, name: platform }
stacks:
  page:
    source: my page
    values: { text: '${values.file}${values.object}${values.flag}${values.port}' }
",
    ),
    (
        "my page/caisson",
        "resources:
  file:
    type: fs.file
    config:
      content: |
        ${values.text}
        stack 😀
      path: out/ü
",
    ),
    ("my values", "file: |\n  values\n  Å\nport: 8080\n"),
    ("flag", "flag: >\n  folded\n  flag\nother: 1\n"),
    (
        "my manifests/platform",
        "apiVersion: v1
data:
  values.yaml: |
    object: |
      manifest 日本
kind: ConfigMap
metadata:
  name: platform
",
    ),
];
const CONTENT: &str = "values\nÅ\nmanifest 日本\nfolded flag\n8080\nstack 😀\n";

fn save(project: &Project, ending: &str, saver: fn(&str) -> Vec<u8>) {
    for (name, text) in FILES {
        for old in ["yaml", "yml"] {
            drop(std::fs::remove_file(
                project.path(&format!("{FOLDER}/{name}.{old}")),
            ));
        }
        project.write(
            &format!("{FOLDER}/{name}.{ending}"),
            saver(&text.replace("ENDING", ending)),
        );
    }
}

fn applied() -> Project {
    let project = Project::empty();
    save(&project, "yaml", |text| text.into());
    project
        .run(&format!("-C '{FOLDER}' -f flag.yaml apply --yes"))
        .ok();
    assert_eq!(project.read(&format!("{FOLDER}/out/ü")), CONTENT);
    project
}

#[track_caller]
fn assert_unchanged(project: &Project, ending: &str) {
    let plan = project
        .run(&format!(
            "-C '{FOLDER}' -f flag.{ending} plan --detailed-exitcode --json"
        ))
        .ok()
        .json();
    assert_eq!(
        (&plan["unchanged"], &plan["warnings"]),
        (&1.into(), &serde_json::json!([]))
    );
}

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(unit)
        .collect()
}

#[test]
fn encodings_line_endings_and_comments_change_nothing() {
    let savers: [fn(&str) -> Vec<u8>; 7] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        |text| text.trim_end().into(),
        |text| format!("\u{feff}---\n{text}").into(),
        |text| format!("# Ünïcode\n\n{} # last\n# end", text.trim_end()).into(),
    ];
    let project = applied();
    for (saver, ending) in savers.into_iter().zip(["yaml", "yml"].into_iter().cycle()) {
        save(&project, ending, saver);
        assert_unchanged(&project, ending);
    }
}

#[test]
fn anchors_merge_keys_and_json_change_nothing() {
    let project = applied();
    let edit = |name: &str, old, new| project.edit(&format!("{FOLDER}/{name}.yaml"), old, new);
    edit(
        "my page/caisson",
        "resources:",
        "x-file: &file { type: fs.file }\nresources:",
    );
    edit("my page/caisson", "    type: fs.file", "    <<: *file");
    edit(
        "my values",
        "file: |",
        "base: &base { port: 8080, file: overridden }\n<<: *base\nfile: |",
    );
    edit("my values", "\nport: 8080\n", "\n");
    edit(
        "my manifests/platform",
        "  name: platform",
        "  labels: &labels { name: platform }\n  <<: *labels",
    );
    assert_unchanged(&project, "yaml");

    let write = |name: &str, json: &str| {
        project.write(&format!("{FOLDER}/{name}.yaml"), json.replace("  ", "\t"))
    };
    write(
        "my page/caisson",
        r#"{"resources": {"file": {"type": "fs.file",
          "config": {"path": "out\/\u00fc", "content": "${values.text}\nstack \ud83d\ude00\n"}}}}"#,
    );
    write("my values", r#"{"file":"values\n\u00c5\n","port":8080}"#);
    write(
        "my manifests/platform",
        r#"{
          "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "platform"},
          "data": {"values.yaml": "{\"object\": \"manifest 日本\\n\"}"}
        }"#,
    );
    assert_unchanged(&project, "yaml");
}
