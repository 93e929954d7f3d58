//! Collects what is wrong with a stack file, and checks the shapes that many keys share.
//!
//! Each check reports its mistake and returns something harmless, so that reading goes on. Its
//! `what` is how a message names the node, such as "`sources`" or "a driver".

use caisson_model::{Address, Diagnostic, Span, nearest};
use caisson_syntax::{Entry, Node, boolean_word};

/// Placing a mistake takes a pass over its file, so a generated file with one in each block must
/// stop somewhere.
const MOST_REPORTED: usize = 500;

/// Other tools' words for our keys.
const SYNONYMS: [(&str, &str); 15] = [
    ("providers", "drivers"),
    ("provider", "driver"),
    ("modules", "stacks"),
    ("data", "lookups"),
    ("backend", "state"),
    ("count", "forEach"),
    ("if", "when"),
    ("properties", "config"),
    ("spec", "config"),
    ("protect", "protected"),
    ("prevent_destroy", "protected"),
    ("replace_triggered_by", "replaceOn"),
    ("sensitive", "secret"),
    ("condition", "assert"),
    ("error_message", "message"),
];

#[derive(Default)]
pub(super) struct Mistakes {
    reported: Vec<Diagnostic>,
    /// The number of errors so far, including those past the limit on reporting.
    pub error_count: usize,
    /// The first error of the stack that is being read.
    pub flaw: Option<Diagnostic>,
}

impl Mistakes {
    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        let diagnostic = self.add_without_flaw(diagnostic);
        if diagnostic.is_error() {
            self.flaw.get_or_insert(diagnostic);
        }
    }

    /// Reports a mistake without holding it against the stack that is being read, and gives it back
    /// as it was reported.
    pub(super) fn add_without_flaw(&mut self, mut diagnostic: Diagnostic) -> Diagnostic {
        // Warnings never use up the room for errors.
        let count = if diagnostic.is_error() {
            self.error_count += 1;
            self.error_count
        } else {
            self.reported.len()
        };
        if count <= MOST_REPORTED {
            self.reported.push(diagnostic.clone());
        } else {
            diagnostic.conceal = true;
        }
        diagnostic
    }

    pub(super) fn error(
        &mut self,
        node: &Node,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.add(Diagnostic::error(message).at(node.span()).help(help));
    }

    /// Returns whether a mistake so far points at a key with one of these names.
    pub(super) fn points_at_any(&self, keys: &[&str]) -> bool {
        let mut spans = self.reported.iter().filter_map(|each| each.span.as_ref());
        spans.any(|span| {
            let written = &span.file.text[span.range.start as usize..span.range.end as usize];
            keys.contains(&written.trim_matches('"'))
        })
    }

    /// Returns the mistakes in the order of their files and places.
    pub(super) fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.reported.sort_by_cached_key(|diagnostic| {
            let span = diagnostic.span.as_ref()?;
            Some((span.file.name.clone(), span.range.start))
        });
        if self.error_count > MOST_REPORTED {
            let more = self.error_count - MOST_REPORTED;
            let message = format!("{more} more mistake(s) are not shown");
            self.reported.push(Diagnostic::error(message));
        }
        self.reported
    }

    /// Returns the entries of a map. A key that is missing or has no value gives none.
    pub(super) fn map<'a>(&mut self, node: Option<&'a Node>, what: &str) -> &'a [Entry] {
        let Some(node) = node else {
            return &[];
        };
        if node.entries().is_none() && !node.is_null() {
            let help = match node.items() {
                Some(_) => "write each entry as `name: value`, with no `-` before it",
                None => "write each entry as `name: value`, with a space after the colon",
            };
            let message = format!("{what} must be a map, not {}", describe(node));
            self.error(node, message, help);
        }
        node.entries().unwrap_or_default()
    }

    /// Returns the items of a list. A key that is missing or has no value gives none.
    pub(super) fn list<'a>(&mut self, node: Option<&'a Node>, what: &str) -> &'a [Node] {
        let Some(node) = node else {
            return &[];
        };
        if node.items().is_none() && !node.is_null() {
            let message = format!("{what} must be a list, not {}", describe(node));
            self.error(node, message, "put it inside `[` and `]`");
        }
        node.items().unwrap_or_default()
    }

    /// Checks that the node is a map of known keys. Returns false if it is neither a map nor empty.
    pub(super) fn check_keys(&mut self, node: &Node, what: &str, known: &[&str]) -> bool {
        for entry in self.map(Some(node), what) {
            if !known.contains(&entry.name()) {
                self.unknown_key(entry, what, known);
            }
        }
        node.entries().is_some() || node.is_null()
    }

    pub(super) fn unknown_key(&mut self, entry: &Entry, what: &str, known: &[&str]) {
        let name = entry.name();
        // In `{ a:b }` the colon is part of the key, and what follows it may be a secret.
        let message = match name.split_once(':') {
            Some((key, _)) => format!("`{key}:` needs a space after the colon"),
            None => format!("unknown key `{name}` in {what}"),
        };
        let help = match meant_key(name, known) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None if known.contains(&"type") && known.contains(&"config") => format!(
                "the driver's fields go under `config`; the keys here are {}",
                known.join(", ")
            ),
            None => format!("choose from: {}", known.join(", ")),
        };
        self.error(&entry.key, message, help);
    }

    /// Returns the value under a key. A missing key is reported at `place`, unless the map has a
    /// misspelling of it, which is reported as an unknown key.
    pub(super) fn required<'a>(
        &mut self,
        map: &'a Node,
        place: &Node,
        key: &str,
        help: &str,
    ) -> Option<&'a Node> {
        let node = map.get(key);
        if node.is_none() && !misspells(map, key) {
            self.error(place, format!("`{key}` is missing"), help);
        }
        node
    }

    /// Returns text that is needed before anything can be evaluated, and so holds no expression.
    pub(super) fn literal<'a>(&mut self, node: &'a Node, what: &str) -> Option<&'a str> {
        let advice = "it is read before anything is evaluated, so write it out";
        self.literal_with_advice(node, what, advice)
    }

    /// `advice` says what to do in place of an expression.
    pub(super) fn literal_with_advice<'a>(
        &mut self,
        node: &'a Node,
        what: &str,
        advice: &str,
    ) -> Option<&'a str> {
        let help = match node.text() {
            None => "write one value, with no brackets",
            Some(text) if text.is_empty() || node.is_null() => "give it a value",
            Some(_) if node.has_expression() => {
                self.error(node, format!("{what} cannot hold an expression"), advice);
                return None;
            }
            Some(text) => return Some(text),
        };
        let message = format!("{what} must be text, not {}", describe(node));
        self.error(node, message, help);
        None
    }

    pub(super) fn optional_literal(&mut self, map: &Node, key: &str) -> Option<String> {
        let text = self.literal(map.get(key)?, &format!("`{key}`"))?;
        Some(text.to_owned())
    }

    /// Returns the boolean under a key, or false if the key is missing.
    pub(super) fn flag(&mut self, map: &Node, key: &str) -> bool {
        let Some(node) = map.get(key) else {
            return false;
        };
        let flag = node.text().and_then(boolean_word);
        if flag.is_none() {
            let message = format!("`{key}` must be a boolean");
            self.error(node, message, "write `true` or `false`");
        }
        flag.unwrap_or(false)
    }

    pub(super) fn addresses(&mut self, node: Option<&Node>, what: &str) -> Vec<(Address, Span)> {
        const HELP: &str = "write it without `${}`, as in `site`, 'site[\"eu\"]' or `db/role`";
        let mut addresses = Vec::new();
        for item in self.list(node, what) {
            match item.text() {
                Some(text) if !item.is_null() => match text.parse() {
                    Ok(address) => addresses.push((address, item.span())),
                    Err(error) => {
                        self.error(item, format!("this is not an address: {error}"), HELP)
                    }
                },
                _ => {
                    let message = format!("{what} lists addresses, and this is {}", describe(item));
                    self.error(item, message, HELP);
                }
            }
        }
        addresses
    }
}

/// Returns whether the map has a key that looks like a failed try at `key`.
pub(super) fn misspells(map: &Node, key: &str) -> bool {
    let mut names = map.entries().unwrap_or_default().iter().map(Entry::name);
    names.any(|name| name != key && meant_key(name, &[key]).is_some())
}

fn meant_key<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    for (theirs, ours) in SYNONYMS {
        if written == theirs && known.contains(&ours) {
            return Some(ours);
        }
    }
    let before_colon = written.split(':').next().unwrap_or_default();
    nearest(before_colon, known.iter().copied())
}

fn describe(node: &Node) -> &'static str {
    match node.text() {
        Some(text) if text.is_empty() || node.is_null() => "empty",
        Some(_) if node.has_expression() => "an expression",
        Some(_) => "a single value",
        None if node.items().is_some() => "a list",
        None => "a map",
    }
}
