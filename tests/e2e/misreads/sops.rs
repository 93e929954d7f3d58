//! A value that is encrypted with SOPS can be previewed, but reaches no driver and no output.

use serde_json::json;

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;
use crate::stacks::HEADER;

const SEALED: &str = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";
const FROM_SECRET: &str = "sources: [db.yaml]\nvaluesFrom: [{ kind: Secret, name: db, valuesKey: password, targetPath: \
     password }]";
const FROM_FILE: &str = "valuesFrom: [{ file: sealed.yaml }]";

fn project() -> Project {
    let project = Project::empty();
    let records = format!("sops:\n  mac: {SEALED}\n  version: 3.9.0\n");
    let secret = format!(
        "apiVersion: v1\nkind: Secret\nmetadata: {{ name: db }}\n\
         stringData:\n  password: {SEALED}\n"
    );
    project.write(
        "db.yaml",
        format!("{secret}  values.yaml: {SEALED}\n{records}"),
    );
    let comment = SEALED.replace("str", "comment");
    project.write(
        "sealed.yaml",
        format!("password: {SEALED}\nuser: ada\nhosts:\n- {comment}\n- {SEALED}\n{records}"),
    );
    project
}

fn file_with(content: &str) -> String {
    format!("resources:\n  f: {{ type: fs.file, config: {{ path: out/f, content: '{content}' }} }}")
}

#[track_caller]
fn check_refused(project: &Project, stack: &str, flags: &str, named: &str) {
    project.write("caisson.yaml", format!("{HEADER}{stack}\n"));
    project
        .run(&format!("apply --yes {flags}"))
        .exits(1)
        .says(&format!("{named}, which is encrypted with SOPS"));
    assert_eq!(project.files("out"), [""; 0], "{stack}");
}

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
fn every_way_out_is_refused() {
    let project = project();
    project.write("db/caisson.yaml", file_with("${values.word}"));
    project.write(
        "echo/caisson.yaml",
        "outputs: { word: '${upper(values.word)}' }\n",
    );
    let file = "type: fs.file, config: { path: out/f, content: x }";
    let ways = [
        format!(
            "{}\noutputs: {{ o: '${{values.password}}' }}",
            file_with("x")
        ),
        "lookups:\n  f: { type: fs.file, config: { path: 'out/${values.password}' } }".to_owned(),
        format!("resources:\n  f: {{ {file}, import: '${{values.password}}' }}"),
        format!("resources:\n  f: {{ {file}, forEach: ['${{values.password}}'] }}"),
        format!("resources:\n  f: {{ {file}, when: '${{values.password != \"\"}}' }}"),
        "stacks:\n  db: { source: ./db, values: { word: '${values.password}' } }".to_owned(),
        format!(
            "stacks:\n  e: {{ source: ./echo, values: {{ word: '${{values.password}}' }} }}\n{}",
            file_with("${e.word}")
        ),
    ];
    for way in ways {
        check_refused(
            &project,
            &format!("{FROM_SECRET}\n{way}"),
            "",
            "Secret db in db.yaml",
        );
    }
}

/// Counts the requests that it refuses.
struct Counter(usize);

impl Script for Counter {
    fn answer(&mut self, _: &Request) -> Option<Reply> {
        self.0 += 1;
        Some(Reply::new(403, "{}"))
    }
}

#[test]
fn a_driver_is_not_configured_or_logged_in_with_a_placeholder() {
    let (project, server) = (project(), Endpoint::start(Counter(0)));
    let url = &server.url;
    let thing =
        "resources:\n  a: { type: rest.object, config: { path: /things, body: { id: 1 } } }";
    let headers = "{ X-Key: '${values.password}' }";
    let drivers = [
        format!("config: {{ baseUrl: '{url}/${{values.password}}' }}"),
        format!(
            "config: {{ baseUrl: '{url}' }}, credentials: [{{ for: '{url}', headers: {headers} }}]"
        ),
    ];
    for driver in drivers {
        let stack =
            format!("  rest: {{ allow: {{ http: ['{url}'] }}, {driver} }}\n{FROM_SECRET}\n{thing}");
        check_refused(&project, &stack, "", "Secret db in db.yaml");
    }
    assert_eq!(server.script().0, 0);
}

#[test]
fn a_default_does_not_stand_in_for_an_encrypted_document() {
    let project = project();
    project.write("defaults.yaml", "password: changeme\n");
    let layers = "sources: [db.yaml]\nvaluesFrom: [{ file: defaults.yaml }, { kind: Secret, name: db }]\n\
         values: { a: 1 }";
    for content in [
        "${values.password}",
        r#"${try(values.token, "none")}"#,
        "${values.token}",
    ] {
        check_refused(
            &project,
            &format!("{layers}\n{}", file_with(content)),
            "",
            "`values.yaml` of Secret db in db.yaml",
        );
    }
    project
        .write(
            "caisson.yaml",
            format!("{HEADER}{layers}\n{}", file_with("${values.a}")),
        )
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/f"), "1");
}

const WHOLE_DOCUMENT: &str = "sources: [db.yaml]\nvaluesFrom: [{ kind: Secret, name: db }]";

#[test]
fn a_map_that_is_merged_with_an_encrypted_document_may_have_more_keys() {
    let project = project();
    project
        .write("host.yaml", "db: { host: h }\n")
        .write("off.yaml", "db: false\n");
    let fallback = r#"${try(values.db.pw, "changeme")}"#;
    let inline = format!("{WHOLE_DOCUMENT}\nvalues: {{ db: {{ host: h, tls: {{ port: 1 }} }} }}");
    let computed = format!("{WHOLE_DOCUMENT}\nvalues: {{ db: '${{{{ host = 1 }}}}' }}");
    let over_a_scalar = inline.replace("valuesFrom: [", "valuesFrom: [{ file: off.yaml }, ");
    let ways = [
        (&*inline, "", fallback),
        (&inline, "", "${jsonencode(values.db)}"),
        (&inline, "", r#"${lookup(values.db.tls, "key", "none")}"#),
        (
            &inline,
            "",
            r#"${merge({ pw = "changeme" }, values.db).pw}"#,
        ),
        (&computed, "", fallback),
        (&over_a_scalar, "", fallback),
        (WHOLE_DOCUMENT, "-f host.yaml", fallback),
        (WHOLE_DOCUMENT, "--set db.host=h", fallback),
        (
            WHOLE_DOCUMENT,
            "--set hosts[0]=h",
            "${length(values.hosts)}",
        ),
    ];
    let named = "`values.yaml` of Secret db in db.yaml";
    for (layers, flags, content) in ways {
        check_refused(
            &project,
            &format!("{layers}\n{}", file_with(content)),
            flags,
            named,
        );
    }
    project.write(
        "db/caisson.yaml",
        format!("values: {{ pw: changeme }}\n{}", file_with("${values.pw}")),
    );
    check_refused(
        &project,
        &format!("{inline}\nstacks:\n  db: {{ source: ./db, values: '${{values.db}}' }}"),
        "",
        named,
    );

    let usable =
        file_with("${values.db.host} ${values.db.tls.port} ${values.db.user} ${length(values.id)}");
    let layers = inline.replace("values: {", "values: { id: '${other.sha256}',");
    let other = "  other: { type: fs.file, config: { path: out/other, content: x } }";
    project.write(
        "caisson.yaml",
        format!("{HEADER}{layers}\n{usable}\n{other}\n"),
    );
    project.run("apply --yes --set db.user=ada").ok();
    assert_eq!(project.read("out/f"), "h 1 ada 64");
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
fn a_whole_document_is_passed_on_but_no_part_of_it() {
    let project = project();
    let comment = SEALED.replace("str", "comment");
    for kind in ["SopsSecret", "Secret"] {
        let records = json!({ "mac": SEALED, "version": "3.9.0" });
        let document = json!({ "kind": kind, "spec": { "pw": SEALED, "hosts": [comment, SEALED] }, "sops": records });
        project.write("document.yaml", document.to_string());
        project.write("nested.yaml", json!({ "document": document }).to_string());
        let keys =
            format!("valuesFrom: [{{ file: nested.yaml }}]\nlocals: {{ document: {document} }}");
        for source in [
            "locals.document",
            "values.document",
            r#"yamldecode(file("document.yaml"))"#,
        ] {
            let resource = file_with(&format!("${{jsonencode({source})}}"));
            let outputs = format!("outputs: {{ written: {document}, read: '${{{source}}}' }}");
            project
                .write(
                    "caisson.yaml",
                    format!("{HEADER}{keys}\n{resource}\n{outputs}\n"),
                )
                .run("apply --yes")
                .ok();
            assert_eq!(
                serde_json::from_str::<serde_json::Value>(&project.read("out/f")).unwrap(),
                document
            );
            for output in ["written", "read"] {
                assert_eq!(
                    project.run(&format!("output {output} --json")).ok().json(),
                    document
                );
            }
            for part in [
                format!("u:${{{source}.spec.pw}}"),
                format!("${{length({source}.spec.hosts)}}"),
            ] {
                project.write(
                    "caisson.yaml",
                    format!("{HEADER}{keys}\n{}\n", file_with(&part)),
                );
                project
                    .run("validate")
                    .exits(1)
                    .says("which is encrypted with SOPS");
            }
        }
    }
}

#[test]
fn a_config_may_be_a_whole_document_or_its_text() {
    let project = project();
    let document =
        json!({ "spec": { "pw": SEALED }, "sops": { "mac": SEALED, "version": "3.9.0" } });
    project
        .write(
            "caisson.yaml",
            format!("{HEADER}{}\n", file_with(&document.to_string())),
        )
        .run("apply --yes")
        .ok();
    assert_eq!(project.read("out/f"), document.to_string());

    let server = Endpoint::start(Counter(0));
    let driver = format!(
        "  rest: {{ allow: {{ http: ['{0}'] }}, config: {{ baseUrl: '{0}' }} }}",
        server.url
    );
    let thing = format!(
        "resources:\n  a: {{ type: rest.object, config: {{ path: /things, body: {document} }} }}"
    );
    project
        .write("caisson.yaml", format!("{HEADER}{driver}\n{thing}\n"))
        .run("validate")
        .ok();
    project
        .edit("caisson.yaml", "\"sops\"", "\"other\"")
        .run("validate")
        .exits(1)
        .says("with its `sops` key");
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

#[test]
fn what_is_unused_or_overridden_is_harmless() {
    let mut project = project();
    let unused = "locals: { port: '${tonumber(values.hosts[0])}' }\n\
         variables: [{ name: PASSWORD, secret: true }]";
    let content = r#"${values.user} ${values.password} ${file("sealed.yaml")}"#;
    project.write(
        "caisson.yaml",
        format!("{HEADER}{FROM_FILE}\n{unused}\n{}\n", file_with(content)),
    );
    project
        .run("apply --yes")
        .exits(1)
        .says("output of `sops decrypt`")
        .says("in a secret variable");

    project
        .write("plain.yaml", "password: one\n")
        .run("apply --yes -f plain.yaml")
        .ok();
    assert_eq!(
        project.read("out/f"),
        format!("ada one {}", project.read("sealed.yaml"))
    );
    project.edit(
        "caisson.yaml",
        "locals:",
        "values: { password: '${PASSWORD}' }\nlocals:",
    );
    project.set("PASSWORD", "two").run("apply --yes").ok();
    assert!(project.read("out/f").starts_with("ada two "));
}

#[test]
fn previews_show_placeholders() {
    let project = project();
    let values = json!({ "password": "..PLACEHOLDER_password..", "user": "ada", "hosts": ["..PLACEHOLDER_hosts.."] });
    assert_eq!(
        project
            .run("values merge sealed.yaml --json")
            .ok()
            .says("encrypted with SOPS")
            .json(),
        values
    );
    project.write(
        "caisson.yaml",
        format!("{HEADER}{FROM_FILE}\n{}\n", file_with("${values.password}")),
    );
    assert_eq!(project.run("eval values --json").ok().json(), values);
    project
        .run("values explain password")
        .ok()
        .prints("sealed.yaml:1:1")
        .prints("..PLACEHOLDER_password..");

    let objects = json!({ "apiVersion": "v1", "kind": "List", "items": [
        { "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "a" },
          "data": { "values.yaml": project.read("sealed.yaml") } },
        { "apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": { "name": "web" },
          "spec": { "valuesFrom": [{ "kind": "ConfigMap", "name": "a" }] } },
    ] });
    let rendered = project
        .run_with_input("values render - --json", objects.to_string())
        .ok()
        .json();
    assert_eq!(rendered[1]["spec"]["values"], values);
}
