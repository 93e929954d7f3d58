//! Secrets stay hidden however they are spelled.

use serde_json::{Value, json};

use crate::endpoint::{Endpoint, Reply, Request, Script};
use crate::project::Project;
use crate::stacks::{HEADER, files_stack};

/// A collection that holds one object.
#[derive(Default)]
struct OneThing {
    object: Option<Value>,
    /// Makes the body of a refusal from the body of each write.
    refusal: Option<fn(&str) -> String>,
    is_forbidden: bool,
}

impl Script for OneThing {
    fn answer(&mut self, request: &Request) -> Option<Reply> {
        if self.is_forbidden {
            return Some(Reply::new(403, json!({ "path": request.path })));
        }
        if matches!(request.method.as_str(), "POST" | "PATCH") {
            if let Some(refusal) = self.refusal {
                return Some(Reply::new(400, refusal(&request.body)));
            }
            let sent: serde_json::Map<_, _> = serde_json::from_str(&request.body).unwrap();
            let object = self
                .object
                .get_or_insert(json!({ "id": 1 }))
                .as_object_mut()
                .unwrap();
            object.extend(sent);
            object.retain(|_, value| !value.is_null());
        }
        Some(match &self.object {
            object if request.method == "GET" && request.path == "/things" => {
                Reply::new(200, json!(object.as_slice()))
            }
            Some(object) => Reply::new(200, object),
            None => Reply::new(404, "{}"),
        })
    }
}

/// A stack with one object on a server of its own, and the secret variable `TOKEN`.
fn thing(keys: &str, token: &str) -> (Project, Endpoint<OneThing>) {
    let server = Endpoint::start(OneThing::default());
    let mut project = Project::new(&format!(
        "name: test\nvariables: [{{ name: TOKEN, secret: true }}]\n\
         drivers:\n  rest: {{ config: {{ baseUrl: '{0}' }}, allow: {{ http: ['{0}'] }} }}\n\
         resources:\n  a: {{ type: rest.object, {keys} }}\n",
        server.url
    ));
    project.set("TOKEN", token);
    (project, server)
}

#[test]
fn a_secret_in_a_url_is_masked() {
    let (project, server) = thing(
        "config: { path: /things, body: { id: '${TOKEN}' } }",
        "hush+Va r9k=",
    );
    project.run("apply --yes").ok();
    server.script().is_forbidden = true;
    for command in ["plan --verbose", "plan --json", "plan --markdown"] {
        project
            .run(command)
            .exits(1)
            .says("/things/(secret)")
            .lacks("hush")
            .lacks("r9k");
    }
}

#[test]
fn a_secret_that_a_server_repeats_is_masked_however_it_is_spelled() {
    let config =
        "config: { path: /things, key: [name], body: { name: visible, word: '${TOKEN}' } }";
    let (project, server) = thing(config, "hushed \"é\" <and> 'hushed' again and again");
    let refusals: [fn(&str) -> String; 4] = [
        |body| json!({ "error": json!({ "got": body }).to_string() }).to_string(),
        |body| body.escape_default().to_string().replace('\'', "''"),
        |body| {
            body.replace('<', "&lt;")
                .replace('"', "&quot;")
                .replace("hush", "HUSH")
        },
        // The driver quotes 500 characters, which end inside the secret.
        |body| {
            format!(
                "{}{body}",
                "-".repeat(500 - body.find("hushed").unwrap() - "hushed \\\"é".chars().count())
            )
        },
    ];
    for refusal in refusals {
        server.script().refusal = Some(refusal);
        let run = project
            .run("apply --yes --verbose")
            .exits(1)
            .says("visible")
            .says("(secret)");
        run.lacks("hush").lacks("HUSH").lacks("again");
    }
}

#[test]
fn the_folders_of_a_secret_path_are_masked() {
    let mut project =
        files_stack("f: { type: fs.file, config: { path: 'out/${PLACE}/f', content: x } }");
    project.edit(
        "caisson.yaml",
        "resources:",
        "variables: [{ name: PLACE, secret: true }]\nresources:",
    );
    project
        .set("PLACE", "hushone/hushtwo/hushthree")
        .write("out/hushone/hushtwo", "a file where a folder belongs");
    project
        .run("apply --yes --verbose")
        .exits(1)
        .says("(secret)")
        .lacks("hush");
}

#[test]
fn keys_decoded_from_a_secret_are_sent_but_never_shown() {
    let body = r#"'${merge({ name = "visible" }, jsondecode(TOKEN))}'"#;
    let (mut project, server) = thing(
        &format!("config: {{ path: /things, key: [name], body: {body} }}"),
        "",
    );
    let outputs = "outputs: { all: '${yamldecode(TOKEN)}', reply: '${a.response}', names: '${keys(a.body)}' \
         }";
    project.edit(
        "caisson.yaml",
        "resources:",
        &format!("{outputs}\nresources:"),
    );
    project.set("TOKEN", r#"{"hush1": "admin", "hush2": {"hush3": true}}"#);
    project
        .run("plan")
        .ok()
        .prints(r#""(secret 2)": {"(secret)""#)
        .prints(r#""name": "visible""#)
        .lacks("hush");
    project.run("apply --yes").ok().lacks("hush");
    let sent = json!({ "id": 1, "name": "visible", "hush1": "admin", "hush2": { "hush3": true } });
    assert_eq!(server.script().object, Some(sent));
    project.run("plan --detailed-exitcode").ok();
    for command in [
        "output",
        "output all",
        "state show a",
        "state export",
        "eval a",
        "plan --destroy",
    ] {
        project.run(command).ok().lacks("hush");
        project.run(&format!("{command} --json")).ok().lacks("hush");
    }
    assert_eq!(
        project.run("output all --show-secrets").ok().json()["hush1"],
        "admin"
    );

    server.script().object.as_mut().unwrap()["hush1"] = "guest".into();
    project.run("drift").exits(2).lacks("hush");
    project.set("TOKEN", r#"{"hush4": "admin", "hush2": {"hush5": true}}"#);
    for command in [
        "plan",
        "plan --json",
        "plan --markdown",
        "apply --yes --json",
        "state show a",
    ] {
        project.run(command).ok().prints("(secret)").lacks("hush");
    }
    assert_eq!(server.script().object.as_ref().unwrap()["hush4"], "admin");
}

#[test]
fn one_apply_masks_the_keys_of_a_record_that_had_them_in_the_open() {
    let body = "{ id: 1, users: { hush1: '${sensitive(\"admin\")}' } }";
    let (project, _server) = thing(
        &format!("config: {{ path: /things, body: {body} }}"),
        r#"{"hush1": "admin"}"#,
    );
    project.run("apply --yes").ok();
    project.run("state show a").ok().prints("hush1");
    project
        .edit(
            "caisson.yaml",
            body,
            "{ id: 1, users: '${jsondecode(TOKEN)}' }",
        )
        .run("plan --detailed-exitcode")
        .ok();
    project.run("apply --yes").ok();
    project.run("state show a").ok().lacks("hush");
}

#[test]
fn an_export_has_no_decoded_key_and_keeps_a_byte_order_mark() {
    let mut project = files_stack(
        r#"id: { type: random.uuid, config: { keepers: '${jsondecode(TOKEN)}' } }
        text: { type: fs.file, config: { path: out/text, content: '${file("text")}' } }
        image: { type: fs.file, config: { path: out/image, contentBase64: '${filebase64("image")}' } }"#,
    );
    project.edit(
        "caisson.yaml",
        "resources:",
        "variables: [{ name: TOKEN, secret: true }]\nresources:",
    );
    project
        .write("text", "\u{feff}a")
        .write("image", b"\x89PNG")
        .write("site/index.html", "");
    project
        .set("TOKEN", r#"{"hush1": "admin"}"#)
        .set("CAISSON_SITE", "site")
        .run("apply --yes")
        .ok();
    project.run("simulate --export export").ok();
    let shipped = project.read("export/stack.json");
    assert!(!shipped.contains("hush"), "{shipped}");
    assert_eq!(
        serde_json::from_str::<Value>(&shipped).unwrap()["folder"]["files"]["text"],
        "\u{feff}a"
    );
}

#[test]
fn a_decoded_key_is_masked_in_errors_unless_the_schema_declares_it() {
    let mut project = files_stack("f: { type: fs.file, config: '${jsondecode(CONFIG)}' }");
    project.edit(
        "caisson.yaml",
        "resources:",
        "variables: [{ name: CONFIG, secret: true }]\nresources:",
    );
    project.set("CONFIG", r#"{"path": "out/f", "content": "x", "hush1": 1}"#);
    project
        .run("validate")
        .exits(1)
        .says("unknown field")
        .lacks("hush");
    project
        .set("CONFIG", r#"{"path": "out/f", "content": "x"}"#)
        .run("plan")
        .ok()
        .prints("content: (secret)");

    let (project, server) = thing(
        "config: { path: /things, writeOnlyBody: '${jsondecode(TOKEN)}', body: { id: 1 } }",
        r#"{"hush1": 1}"#,
    );
    server.script().refusal = Some(|_| "there is no field hush1".to_owned());
    project
        .run("apply --yes")
        .exits(1)
        .says("there is no field (secret)")
        .lacks("hush");
}

#[test]
fn a_reordered_list_keeps_its_plain_values_plain() {
    let config = "config: { path: /things, body: { id: 1, list: [first, '${TOKEN}', last] } }, \
         ignoreChanges: [body.list]";
    let (project, server) = thing(config, "hushed");
    project.run("apply --yes").ok();
    for word in ["hushed", "hush anew"] {
        server.script().object.as_mut().unwrap()["list"] = json!([word, "last", "first"]);
        let plan = project
            .run("plan --destroy --json")
            .ok()
            .lacks("hush")
            .json();
        assert_eq!(
            plan["actions"][0]["changes"][0]["old"]["list"],
            json!(["(secret)", "last", "first"])
        );
    }
}

#[test]
fn ignored_list_positions_reach_the_server_unshifted() {
    let config = "config: { path: /things, body: { id: 1, v: 1, l: [a, b, c] } }, ignoreChanges: \
         ['body.l[1]', 'body.l[2]']";
    let (project, server) = thing(config, "");
    project.run("apply --yes").ok();
    server.script().object.as_mut().unwrap()["l"] = json!(["a"]);
    project
        .edit("caisson.yaml", "v: 1", "v: 2")
        .run("apply --yes")
        .ok();
    assert_eq!(
        server.script().object,
        Some(json!({ "id": 1, "v": 2, "l": ["a"] }))
    );
}

#[test]
fn an_error_that_repeats_an_argument_hides_its_password() {
    let project = Project::new(HEADER);
    let places = [
        "",
        "plan",
        "state",
        "apply",
        "output",
        "plan --target",
        "plan --parallelism=",
        "plan --env",
        "validate -f",
    ];
    let arguments = [
        "postgres://ci:hush@x,/hush@db/a",
        "postgres://db/a?password=hush&b=1",
        "host=db password=hush",
    ];
    for place in places {
        for argument in arguments {
            let space = if place.ends_with('=') { "" } else { " " };
            let run = project
                .run(&format!("--json {place}{space}'{argument}'"))
                .says("(secret)")
                .lacks("hush");
            assert!(matches!(run.code, Some(1 | 64)), "{run}");
        }
    }
    project
        .run("plan app:1@sha256:0a")
        .exits(64)
        .says("app:1@sha256:0a");
}

#[test]
fn a_masked_output_is_pointed_out_on_its_way_out_and_in() {
    let mut project = Project::new(&format!(
        "{HEADER}outputs: {{ word: '${{sensitive(\"hush\")}}' }}\n"
    ));
    project.run("apply --yes").ok();
    for command in ["output", "output --json", "output word"] {
        project
            .run(command)
            .ok()
            .says("`--show-secrets`")
            .lacks("hush");
        assert_eq!(
            project
                .run(&format!("{command} --show-secrets"))
                .ok()
                .prints("hush")
                .stderr,
            ""
        );
    }

    project.edit("caisson.yaml", "outputs:", "variables: [WORD]\noutputs:");
    let uses = [
        (
            "WORD=$(caisson output word FLAG) caisson plan",
            "the variable `WORD` holds the text `(secret)`",
        ),
        (
            "caisson plan --set a=$(caisson output word FLAG)",
            "--set a=(secret): this holds the text `(secret)`",
        ),
        (
            "caisson output --json FLAG > v.json; caisson plan -f v.json",
            "`word` in v.json holds the text `(secret)`",
        ),
    ];
    for (script, warning) in uses {
        project
            .shell(&script.replace("FLAG", ""))
            .ok()
            .says(warning);
        project
            .shell(&script.replace("FLAG", "--show-secrets"))
            .ok()
            .lacks("warning");
    }
    project
        .set("WORD", "a key (secret)")
        .write("v.yaml", "#(secret)\n")
        .run("plan -f v.yaml")
        .ok()
        .lacks("warning");
}
