//! Checks the shapes that several keys of a test file share.
//!
//! Each check notes its mistake and returns something harmless, so that reading goes on.

use caisson_model::{Address, Diagnostic};
use caisson_syntax::{Entry, Node, boolean_word};

/// Other tools' words for our keys.
const SYNONYMS: [(&str, &str); 6] = [
    ("environment", "env"),
    ("inputs", "values"),
    ("providers", "drivers"),
    ("expect_failures", "error"),
    ("assertions", "assert"),
    ("tests", "steps"),
];

#[derive(Default)]
pub(super) struct Shapes {
    pub mistakes: Vec<Diagnostic>,
}

impl Shapes {
    pub(super) fn error(&mut self, node: &Node, message: impl Into<String>, help: &str) {
        let mistake = Diagnostic::error(message).at(node.span()).help(help);
        self.mistakes.push(mistake);
    }

    /// Returns the entries of a map. A key that is missing or has no value gives none.
    pub(super) fn map<'n>(&mut self, node: Option<&'n Node>, what: &str) -> &'n [Entry] {
        let Some(node) = node else { return &[] };
        if node.entries().is_none() && !node.is_null() {
            let help = "write each entry as `name: value`, with a space after the colon";
            self.error(node, format!("{what} must be a map"), help);
        }
        node.entries().unwrap_or_default()
    }

    /// Returns the items of a list. A single value counts as a list of one.
    pub(super) fn list<'n>(&mut self, node: Option<&'n Node>, what: &str) -> &'n [Node] {
        let Some(node) = node else { return &[] };
        if node.text().is_some() && !node.is_null() {
            return std::slice::from_ref(node);
        }
        if node.items().is_none() {
            let help = "put a `- ` before each item";
            self.error(node, format!("{what} must be a list"), help);
        }
        node.items().unwrap_or_default()
    }

    pub(super) fn check_keys(&mut self, entries: &[Entry], what: &str, known: &[&str]) {
        for entry in entries {
            let name = entry.name();
            // Such a key is a place to define anchors, as in a stack file.
            if known.contains(&name) || name.starts_with("x-") {
                continue;
            }
            // In `{ a:b }` the colon is part of the key.
            let (mut meant, message) = match name.split_once(':') {
                Some((key, _)) => (key, format!("`{key}:` needs a space after the colon")),
                None => (name, format!("unknown key `{name}` in {what}")),
            };
            if let Some((_, ours)) = SYNONYMS.iter().find(|(theirs, _)| *theirs == name) {
                meant = ours;
            }
            let mistake = Diagnostic::error(message).at(entry.key.span());
            self.mistakes
                .push(mistake.suggest(meant, known.iter().copied()));
        }
    }

    /// Returns the text of a scalar, just as it is written.
    pub(super) fn text<'n>(&mut self, node: &'n Node, what: &str) -> Option<&'n str> {
        let text = node.text().filter(|_| !node.is_null());
        if text.is_none() {
            let help = "write one value, with no brackets";
            self.error(node, format!("{what} must be text"), help);
        }
        text
    }

    pub(super) fn refuse_expressions(&mut self, node: &Node, what: &str) {
        if node.has_expression() {
            let help = "write the value out, or tag it `!raw` if the `${` is plain text";
            self.error(node, format!("{what} cannot hold an expression"), help);
        }
    }

    pub(super) fn flag(&mut self, map: &Node, key: &str) -> Option<bool> {
        let node = map.get(key)?;
        let flag = node.text().and_then(boolean_word);
        if flag.is_none() {
            let message = format!("`{key}` must be a boolean");
            self.error(node, message, "write `true` or `false`");
        }
        flag
    }

    pub(super) fn address(&mut self, node: &Node) -> Option<Address> {
        const HELP: &str = "write it as a plan shows it: `site`, 'site[\"eu\"]' or `db/role`";
        match self.text(node, "an address")?.parse() {
            Ok(address) => Some(address),
            Err(error) => {
                self.error(node, format!("this is not an address: {error}"), HELP);
                None
            }
        }
    }
}
