//! GitHub's overlay, checked against GitHub's document. Nothing here has met the real service.

use std::fs;
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_syntax::{Entry, Node};
use serde_json::Value;

use crate::clients::curl;
use crate::project::{Project, repository};
use crate::servers::variable;

/// A stack with the driver `hub`, which talks to the mock.
pub(super) fn hub() -> Project {
    let url = variable("TEST_GITHUB_URL");
    let project = Project::new(&format!(
        r#"
name: code
drivers:
  hub:
    source: openapi
    config: {{ baseUrl: "{url}", document: '${{file("github.json")}}', overlay: github }}
    allow: {{ http: ["{url}"] }}
"#
    ));
    fs::copy(
        variable("TEST_GITHUB_DOCUMENT"),
        project.path("github.json"),
    )
    .unwrap();
    project
}

pub(super) fn api(method: &str, path: &str, body: &Value) -> Option<Value> {
    let url = format!("{}{path}", variable("TEST_GITHUB_URL"));
    let json = body.to_string();
    let accept = "accept: application/vnd.github.v3.repository+json";
    let (status, reply) = curl(&["-X", method, "-H", accept, "--json", &json, &url]);
    assert!(status < 300 || status == 404, "{method} {path}: {reply}");
    (status != 404).then(|| serde_json::from_str(&reply).unwrap_or_default())
}

/// Returns the overlay's entries under `types`.
pub(super) fn overlay_types() -> Vec<Entry> {
    let name = "drivers/openapi/overlays/github.yaml";
    let file = Arc::new(SourceFile {
        name: name.into(),
        text: fs::read_to_string(repository().join(name)).unwrap(),
    });
    let overlay = caisson_syntax::parse(&file).root.unwrap();
    overlay.get("types").unwrap().entries().unwrap().to_vec()
}

fn fields_of(outline: &Node) -> &[Entry] {
    outline.get("fields").and_then(Node::entries).unwrap_or(&[])
}

/// This is read apart from the driver's own reader, so that each checks the other.
struct Document(Value);

impl Document {
    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        match node["$ref"].as_str() {
            Some(reference) => self.resolve(self.0.pointer(&reference[1..]).unwrap()),
            None => node,
        }
    }

    /// Returns the operation of one of an entry's calls, if the entry has that call.
    fn operation(&self, outline: &Node, key: &str) -> Option<&Value> {
        let call = outline.get(key)?;
        let request = call.get("request").unwrap_or(call).text()?;
        let (method, path) = request.split_once(' ')?;
        let pattern = |path: &str| -> Vec<String> {
            let segments = path.split('?').next().unwrap().split('/');
            let literal = |it: &str| if it.starts_with('{') { "" } else { it }.to_owned();
            segments.map(literal).collect()
        };
        let mut paths = self.0["paths"].as_object().unwrap().iter();
        let found = paths.find(|(known, _)| pattern(known) == pattern(path));
        let operation = found.and_then(|(_, item)| item.get(method.to_lowercase()));
        Some(operation.unwrap_or_else(|| panic!("the document has no {request}")))
    }

    fn schema<'a>(&'a self, holder: &'a Value) -> &'a Value {
        &self.resolve(holder)["content"]["application/json"]["schema"]
    }

    /// Says whether a schema has a field path such as `users[].login`.
    fn has(&self, schema: &Value, path: &str) -> bool {
        let schema = self.resolve(schema);
        for keyword in ["allOf", "oneOf", "anyOf"] {
            let mut parts = schema[keyword].as_array().into_iter().flatten();
            if parts.any(|part| self.has(part, path)) {
                return true;
            }
        }
        if schema.is_null() || path.is_empty() {
            return !schema.is_null();
        }
        let (step, rest) = path.split_once('.').unwrap_or((path, ""));
        match step.strip_suffix("[]") {
            Some("") => self.has(&schema["items"], rest),
            Some(name) => self.has(&schema["properties"][name], &format!("[].{rest}")),
            None => self.has(&schema["properties"][step], rest),
        }
    }
}

#[test]
fn the_document_has_every_call_and_field_that_the_overlay_names() {
    let text = fs::read(variable("TEST_GITHUB_DOCUMENT")).unwrap();
    let document = Document(serde_json::from_slice(&text).unwrap());
    for entry in overlay_types() {
        let (name, outline) = (entry.name(), &entry.value);
        let [create, update, read, list, _delete] = ["create", "update", "read", "list", "delete"]
            .map(|key| document.operation(outline, key));
        let (read, prefix) = read.map_or((list, "[]."), |read| (Some(read), ""));
        let shown = document.schema(&read.unwrap()["responses"]["200"]);
        for field in fields_of(outline) {
            let path = field.name();
            let is_written = [create, update]
                .into_iter()
                .flatten()
                .any(|operation| document.has(document.schema(&operation["requestBody"]), path));
            let is_parameter = outline.to_string().contains(&format!("/{{{path}}}"));
            assert!(is_written || is_parameter, "{name} has no setting {path}");
            if let Some(place) = field.value.get("readFrom").and_then(Node::text) {
                let place = format!("{prefix}{place}");
                assert!(document.has(shown, &place), "{name} shows no {place}");
            }
        }
    }
}

#[test]
fn every_type_says_that_it_never_ran_against_github() {
    let project = hub();
    for entry in overlay_types() {
        project
            .run(&format!("types hub.{} --json", entry.name()))
            .ok()
            .prints("never been run against GitHub");
    }
}

#[test]
fn the_host_accepts_the_schemas_of_every_type_in_the_document() {
    let project = hub();
    let types = project.run("types --json").ok().json();
    let mut stack = project.read("caisson.yaml") + "lookups:\n";
    for (number, listed) in types.as_array().unwrap().iter().enumerate() {
        let name = &listed["type"];
        stack += &format!("  t{number}: {{ type: {name}, config: {{ no_such_field: 1 }} }}\n");
    }
    // Only a type that was described, and whose validator was built, can find the mistake.
    let report = project.write("caisson.yaml", stack).run("validate --json");
    let report = report.exits(1).json();
    let diagnostics = report["diagnostics"].as_array().unwrap();
    let messages: Vec<_> = diagnostics
        .iter()
        .map(|it| it["message"].to_string())
        .collect();
    let count = |words| messages.iter().filter(|it| it.contains(words)).count();
    // A few inferred types ask for an overlay line instead of guessing.
    let (checked, asking) = (count("`no_such_field`"), count("add `id: FIELD`"));
    assert_eq!(
        checked + asking,
        types.as_array().unwrap().len(),
        "{messages:#?}"
    );
    assert!(checked > 200, "{messages:#?}");
}

#[test]
fn the_docs_name_each_type_and_their_example_applies() {
    let page = fs::read_to_string(repository().join("docs/openapi-github.md")).unwrap();
    let example = page.split("```").nth(1).unwrap().trim_start_matches("yaml");
    let stack = example
        .replace("https://api.github.com", &variable("TEST_GITHUB_URL"))
        .replace("api.github.com.json", "github.json");
    assert!(!stack.contains("github.com"));
    let mut project = hub();
    project.set("GITHUB_TOKEN", "not-a-real-token");
    project.write("caisson.yaml", stack);
    project.converge(&["create access", "create devs", "create main", "create web"]);

    for entry in overlay_types() {
        let name = entry.name();
        assert!(page.contains(&format!("`{name}`")), "{name} is missing");
    }
}
