//! However an encrypted value gets into a stack, it is recognised.

use super::{FROM_FILE, FROM_SECRET, SEALED, check_refused, file_with, project};
use crate::stacks::HEADER;

#[test]
fn every_way_in_is_refused_by_file_and_key() {
    let mut project = project();
    project
        .set("RENDERED", "..PLACEHOLDER_password..")
        .write("rendered.yaml", "password: ..PLACEHOLDER_password..\n");
    let in_secret = "key `password` of Secret db in db.yaml";
    let ways = [
        (FROM_SECRET, "", "values.password", in_secret),
        (
            "sources: [db.yaml]\nsubstituteFrom: [{ kind: Secret, name: db }]",
            "",
            "password:-default",
            in_secret,
        ),
        (
            FROM_FILE,
            "",
            "values.hosts[0]",
            "`hosts[0]` in sealed.yaml",
        ),
        (
            "valuesFrom: [{ file: sealed.yaml, targetPath: all }]",
            "",
            "values.all",
            "on sealed.yaml",
        ),
        (
            "",
            "-f sealed.yaml",
            "values.password",
            "`password` in sealed.yaml",
        ),
        (
            "",
            "-f rendered.yaml",
            "values.password",
            "`password` in rendered.yaml",
        ),
        (
            "",
            "--set a=..PLACEHOLDER_a..",
            "values.a",
            "`a` in `--set`",
        ),
        (
            "",
            &format!("--set a={SEALED}"),
            "values.a",
            "the ciphertext of a value",
        ),
        (
            "",
            &format!("--set 'a={}'", SEALED.replace(',', r"\,")),
            "md5(values.a)",
            "`a` in `--set`",
        ),
        (
            &format!("values:\n  a: {SEALED}"),
            "",
            "values.a",
            "`a` in `values`",
        ),
        (
            "variables: [RENDERED]",
            "",
            "RENDERED",
            "the variable `RENDERED`",
        ),
        (
            "",
            "",
            r#"yamldecode(file("db.yaml")).stringData.password"#,
            "`stringData.password` in db.yaml",
        ),
        (
            "",
            "",
            r#"regex("ENC.*", file("sealed.yaml"))"#,
            "a value in sealed.yaml",
        ),
    ];
    for (keys, flags, expression, named) in ways {
        check_refused(
            &project,
            &format!("{keys}\n{}", file_with(&format!("${{{expression}}}"))),
            flags,
            named,
        );
    }
}

#[test]
fn no_function_disguises_a_placeholder() {
    let disguises = [
        "base64encode(values.password)",
        "sha256(upper(values.password))",
        "length(values.password)",
        "nonsensitive(sensitive(values.password))",
        r#"values.password == "x" ? 1 : 2"#,
        "try(tonumber(values.password), 0)",
        "tonumber(values.password)",
        "can(jsondecode(values.password))",
        r#"length([for host in values.hosts : 1 if host == "x"])"#,
        "keys({ (values.password) = 1 })[0]",
        r#"lookup({}, values.password, "default")"#,
        "yamlencode(values)",
    ];
    let resources: String = disguises
        .iter()
        .enumerate()
        .map(|(at, disguise)| {
            format!(
                "  f{at}: {{ type: fs.file, config: {{ path: out/{at}, content: '${{{disguise}}}' \
                 }} }}\n"
            )
        })
        .collect();
    let project = project();
    project.write(
        "caisson.yaml",
        format!("{HEADER}{FROM_FILE}\nresources:\n{resources}"),
    );
    let report = project.run("validate --json").exits(1).json();
    let errors = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|each| each["severity"] == "error");
    let mut lines = Vec::new();
    for error in errors {
        assert!(
            error["message"]
                .as_str()
                .unwrap()
                .ends_with("in sealed.yaml, which is encrypted with SOPS"),
            "{error}"
        );
        lines.push(error["line"].as_u64().unwrap() as usize);
    }
    lines.dedup();
    assert_eq!(lines, Vec::from_iter(7..7 + disguises.len()));
}

#[test]
fn text_that_is_pasted_into_a_stack_is_refused() {
    let project = project();
    for (pasted, named) in [
        (SEALED, "ciphertext of a value"),
        ("u:..PLACEHOLDER_pw..@h", "placeholder for a value"),
    ] {
        project.write("caisson.yaml", format!("{HEADER}{}\n", file_with(pasted)));
        let line = HEADER.lines().count() + 2;
        project
            .run("validate")
            .exits(1)
            .says(&format!("caisson.yaml:{line}:"))
            .says("output of `sops decrypt`");

        project.write("pasted.yaml", format!("pw: '{pasted}'\n"));
        project.write(
            "db/caisson.yaml",
            format!("outputs: {{ pw: '{pasted}' }}\n"),
        );
        let each = file_with("${md5(each.value)}")
            .replace("type:", &format!("forEach: {{ a: '{pasted}' }}, type:"));
        let ways = [
            (file_with(pasted), named),
            (
                file_with(pasted).replace("content:", "content: !raw"),
                named,
            ),
            (file_with(pasted).replace("out/f", "'out/${1}'"), named),
            (file_with(&format!("${{\"{pasted}\"}}")), named),
            (
                format!("lookups:\n  f: {{ type: fs.file, config: {{ path: '{pasted}' }} }}"),
                named,
            ),
            (
                format!(
                    "  rest: {{ config: {{ baseUrl: '{pasted}' }} }}\n{}",
                    file_with("x")
                ),
                named,
            ),
            (
                format!("{}\noutputs: {{ o: ['{pasted}'] }}", file_with("x")),
                named,
            ),
            (
                format!(
                    "locals: {{ pw: '{pasted}' }}\n{}",
                    file_with("${md5(locals.pw)}")
                ),
                "`pw` in `locals`",
            ),
            (
                format!(
                    "stacks: {{ db: {{ source: ./db }} }}\n{}",
                    file_with("${md5(db.pw)}")
                ),
                "`pw` in `outputs`",
            ),
            (each, "`a` in `forEach`"),
            (
                file_with(r#"${md5(yamldecode(file("pasted.yaml")).pw)}"#),
                "`pw` in pasted.yaml",
            ),
            (
                file_with(&format!("${{base64encode(\"{pasted}\")}}")),
                "a value that was pasted in",
            ),
        ];
        for (stack, named) in ways {
            check_refused(&project, &stack, "", named);
        }
    }
    check_refused(
        &project,
        &file_with(r#"${file("pasted.yaml")}"#),
        "",
        "placeholder for a value",
    );
}

#[test]
fn an_optional_object_is_not_skipped_because_its_name_is_encrypted() {
    let project = project();
    project
        .edit("db.yaml", "{ name: db }", &format!("\n  name: {SEALED}"))
        .edit("db.yaml", "Secret", SEALED);
    let resource = file_with(r#"${try(values.password, "changeme")}"#);
    let optional = FROM_SECRET.replace("name: db", "name: db, optional: true");
    check_refused(
        &project,
        &format!("{optional}\n{resource}"),
        "",
        "key `password` of an object in db.yaml",
    );
    project
        .edit("caisson.yaml", ", optional: true", "")
        .run("validate")
        .exits(1)
        .says("names in db.yaml are encrypted");
}
