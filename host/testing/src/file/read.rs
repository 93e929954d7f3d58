//! Reads a test file, and finds all the mistakes that show without its stack.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use caisson_engine::ActionKind;
use caisson_engine::testing::Mock;
use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::text::decode;
use caisson_model::{Diagnostic, SourceFile};
use caisson_syntax::{Entry, Node, boolean_word};

use super::model::{ExpectedAction, ExpectedActions, Given, Step, TestFile, Written};
use super::shapes::Shapes;

pub(super) const FILE_KEYS: &[&str] = &["drivers", "env", "variables", "values", "mocks", "steps"];
pub(super) const STEP_KEYS: &[&str] = &[
    "name",
    "env",
    "variables",
    "values",
    "mocks",
    "destroy",
    "allowReplace",
    "actions",
    "apply",
    "assert",
    "error",
];
pub(super) const ACTIONS: [(&str, Option<ActionKind>); 9] = [
    ("create", Some(ActionKind::Create)),
    ("update", Some(ActionKind::Update)),
    ("replace", Some(ActionKind::Replace)),
    ("delete", Some(ActionKind::Delete)),
    ("move", Some(ActionKind::Move)),
    ("import", Some(ActionKind::Import)),
    ("forget", Some(ActionKind::Forget)),
    ("record", Some(ActionKind::Record)),
    ("none", None),
];

pub(crate) fn read_file(path: &Path) -> Result<TestFile, Vec<Diagnostic>> {
    let name = path.to_string_lossy().into_owned();
    match read_text(path) {
        Ok(text) => parse(SourceFile { name, text }),
        Err(reason) => {
            let message = format!("cannot read `{name}`: {reason}");
            Err(vec![Diagnostic::error(message)])
        }
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    // This is asked first, because opening a pipe can wait for ever.
    let metadata = fs::metadata(path).map_err(|error| error.to_string())?;
    if !metadata.is_file() {
        return Err("it is not a regular file".to_owned());
    }
    if metadata.len() > INPUT_FILE_BYTES as u64 {
        let limit = INPUT_FILE_BYTES >> 20;
        return Err(format!("it is larger than the limit of {limit} MiB"));
    }
    decode(fs::read(path).map_err(|error| error.to_string())?)
}

pub(super) fn parse(source: SourceFile) -> Result<TestFile, Vec<Diagnostic>> {
    let document = caisson_syntax::parse(&Arc::new(source)).into_result()?;
    let mut shapes = Shapes::default();
    let entries = shapes.map(Some(&document), "a test file");
    shapes.check_keys(entries, "a test file", FILE_KEYS);
    let mut file = TestFile {
        drivers: document.entry("drivers").cloned(),
        given: given(&mut shapes, &document),
        steps: Vec::new(),
    };
    shapes.map(document.get("drivers"), "`drivers`");
    for (index, node) in shapes
        .list(document.get("steps"), "`steps`")
        .iter()
        .enumerate()
    {
        file.steps.push(step(&mut shapes, node, index + 1));
    }
    if file.steps.is_empty() && shapes.mistakes.is_empty() {
        let place = document
            .entry("steps")
            .map_or(&document, |entry| &entry.key);
        let help = "add a list such as `steps: [{ name: it applies, apply: true }]`";
        shapes.error(place, "the test file has no steps", help);
    }
    if shapes.mistakes.is_empty() {
        return Ok(file);
    }
    let mut mistakes = shapes.mistakes;
    mistakes.sort_by_key(|mistake| mistake.span.as_ref().map(|span| span.range.start));
    Err(mistakes)
}

fn given(shapes: &mut Shapes, map: &Node) -> Given {
    let mut given = Given::default();
    if let Some(node) = map.get("env")
        && let Some(name) = shapes.text(node, "`env`")
    {
        shapes.refuse_expressions(node, "`env`");
        given.environment = Some(name.to_owned());
    }
    if !shapes.map(map.get("values"), "`values`").is_empty() {
        given.values = map.get("values").cloned();
    }
    for entry in shapes.map(map.get("variables"), "`variables`") {
        if shapes.text(&entry.value, "a variable").is_some() {
            shapes.refuse_expressions(&entry.value, "a variable");
            given.variables.push(entry.clone());
        }
    }
    for entry in shapes.map(map.get("mocks"), "`mocks`") {
        for field in shapes.map(Some(&entry.value), "a mock") {
            shapes.refuse_expressions(&field.value, "a mock");
        }
        if let Some(address) = shapes.address(&entry.key) {
            given.mocks.push(Mock::new(address, entry));
        }
    }
    given
        .mocks
        .sort_by_key(|mock| mock.address.lineage().count());
    given
}

fn step(shapes: &mut Shapes, node: &Node, number: usize) -> Step {
    if node.is_null() {
        shapes.error(node, "this step is empty", "give it a `name`, or remove it");
    }
    let entries = shapes.map(Some(node), "a step");
    shapes.check_keys(entries, "a step", STEP_KEYS);
    let name_node = node.get("name");
    let name = name_node.and_then(|name| shapes.text(name, "`name`"));
    let destroys = shapes.flag(node, "destroy").unwrap_or(false);
    let mut allow_replace = Vec::new();
    for item in shapes.list(node.get("allowReplace"), "`allowReplace`") {
        allow_replace.extend(shapes.address(item));
    }
    Step {
        name: name.map_or_else(|| format!("step {number}"), str::to_owned),
        place: name_node.unwrap_or(node).span(),
        given: given(shapes, node),
        destroys,
        applies: shapes.flag(node, "apply").unwrap_or(destroys),
        allow_replace,
        actions: node.entry("actions").map(|entry| actions(shapes, entry)),
        assertions: assertions(shapes, node, destroys),
        error: node.get("error").and_then(|text| error(shapes, text)),
    }
}

fn actions(shapes: &mut Shapes, entry: &Entry) -> Written<ExpectedActions> {
    let Some(entries) = entry.value.entries() else {
        if entry.value.text() != Some("none") {
            let help = "write `{ ADDRESS: create }`, or `none` if nothing is to change";
            shapes.error(&entry.key, "`actions` must be a map, or `none`", help);
        }
        return Written::at(&entry.key, ExpectedActions::NoChanges);
    };
    // An empty map would otherwise ask for nothing, which cannot be what was meant.
    if entries.is_empty() {
        return Written::at(&entry.key, ExpectedActions::NoChanges);
    }
    let mut expected = Vec::new();
    for Entry { key, value, .. } in entries {
        let address = shapes.address(key);
        let Some(word) = shapes.text(value, "an action") else {
            continue;
        };
        let Some((_, kind)) = ACTIONS.into_iter().find(|(name, _)| *name == word) else {
            let mistake = Diagnostic::error(format!("there is no action `{word}`"))
                .at(value.span())
                .suggest(word, ACTIONS.map(|(name, _)| name));
            shapes.mistakes.push(mistake);
            continue;
        };
        if let Some(address) = address {
            expected.push(Written::at(key, ExpectedAction { address, kind }));
        }
    }
    Written::at(&entry.key, ExpectedActions::AtLeast(expected))
}

fn assertions(shapes: &mut Shapes, step: &Node, destroys: bool) -> Vec<Node> {
    let Some(entry) = step.entry("assert") else {
        return Vec::new();
    };
    if step.get("error").is_some() {
        let message = "`assert` does not go with `error`, since a step that fails has no values";
        shapes.error(&entry.key, message, "move it to a step of its own");
    } else if destroys {
        let message = "`assert` does not go with `destroy`, which leaves nothing to read";
        shapes.error(&entry.key, message, "check the deletes with `actions`");
    }
    let conditions = shapes.list(Some(&entry.value), "`assert`");
    for condition in conditions {
        if condition.text().is_none() || !condition.has_expression() {
            let help = "write it inside `${}` and quotes, as in '${length(site) == 2}'";
            shapes.error(condition, "an assertion must be an expression", help);
        }
    }
    conditions.to_vec()
}

fn error(shapes: &mut Shapes, node: &Node) -> Option<Written<String>> {
    let text = shapes.text(node, "`error`")?.trim();
    // Any error at all would also be one that comes from a slip in the test.
    if text.is_empty() || node.bare_text().and_then(boolean_word).is_some() {
        let help = "give some words of the message, such as the name of the value at fault";
        shapes.error(node, "`error` must say which error is expected", help);
    }
    Some(Written::at(node, text.to_owned()))
}
