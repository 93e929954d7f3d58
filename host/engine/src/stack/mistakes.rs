//! Collects what is wrong with a stack file, and checks the shapes that many keys share.

use caisson_model::{Address, Diagnostic, Span, nearest};

use super::node::{Entry, Node};
use super::scalar::boolean_word;

/// Placing a mistake takes a pass over its file, so a generated file with one in each block must
/// stop somewhere.
const MOST_REPORTED: usize = 500;

/// Other tools' words for our keys.
const SYNONYMS: [(&str, &str); 12] = [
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
];

#[derive(Default)]
pub(super) struct Mistakes {
    found: Vec<Diagnostic>,
    /// How many errors there were, reported or not.
    pub errors: usize,
    /// The first error of the stack being read.
    pub flaw: Option<Diagnostic>,
}

impl Mistakes {
    pub(super) fn add(&mut self, diagnostic: Diagnostic) {
        let diagnostic = self.add_apart(diagnostic);
        if diagnostic.is_error() {
            self.flaw.get_or_insert(diagnostic);
        }
    }

    /// Reports it without holding it against the stack being read.
    pub(super) fn add_apart(&mut self, mut diagnostic: Diagnostic) -> Diagnostic {
        self.errors += usize::from(diagnostic.is_error());
        let count = if diagnostic.is_error() {
            self.errors
        } else {
            self.found.len()
        };
        diagnostic.conceal |= count > MOST_REPORTED;
        if count <= MOST_REPORTED {
            self.found.push(diagnostic.clone());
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

    /// Whether a mistake so far points at a key with one of these names.
    pub(super) fn blames(&self, keys: &[&str]) -> bool {
        let mut spans = self.found.iter().filter_map(|each| each.span.as_ref());
        spans.any(|span| {
            keys.contains(
                &span.file.text[span.range.start as usize..span.range.end as usize]
                    .trim_matches('"'),
            )
        })
    }

    /// By file and place.
    pub(super) fn into_sorted(mut self) -> Vec<Diagnostic> {
        self.found.sort_by_cached_key(|each| {
            each.span
                .as_ref()
                .map(|span| (span.file.name.clone(), span.range.start))
        });
        if self.errors > MOST_REPORTED {
            let more = self.errors - MOST_REPORTED;
            self.found.push(Diagnostic::error(format!(
                "{more} more mistake(s) are not shown"
            )));
        }
        self.found
    }

    /// The entries of a map; none for a key that is missing or has no value.
    pub(super) fn map<'a>(&mut self, node: Option<&'a Node>, what: &str) -> &'a [Entry] {
        let Some(node) = node.filter(|node| !node.is_null()) else {
            return &[];
        };
        node.entries().unwrap_or_else(|| {
            let help = match node.items() {
                Some(_) => "write each entry as `name: value`, with no `-` before it",
                None => "write each entry as `name: value`, with a space after the colon",
            };
            self.error(
                node,
                format!("{what} must be a map, not {}", describe(node)),
                help,
            );
            &[]
        })
    }

    pub(super) fn list<'a>(&mut self, node: Option<&'a Node>, what: &str) -> &'a [Node] {
        let Some(node) = node.filter(|node| !node.is_null()) else {
            return &[];
        };
        node.items().unwrap_or_else(|| {
            self.error(
                node,
                format!("{what} must be a list, not {}", describe(node)),
                "put it inside `[` and `]`",
            );
            &[]
        })
    }

    /// Checks that the node is a map of known keys. False if it is neither a map nor empty.
    pub(super) fn keys(&mut self, node: &Node, what: &str, known: &[&str]) -> bool {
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
        let error = match name.split_once(':') {
            Some((key, _)) => Diagnostic::error(format!("`{key}:` needs a space after the colon")),
            None => Diagnostic::error(format!("unknown key `{name}` in {what}")),
        };
        let error = error.at(entry.key.span());
        self.add(match meant_key(name, known) {
            Some(meant) => error.help(format!("did you mean `{meant}`?")),
            None if known.contains(&"type") => error.help(format!(
                "the driver's fields go under `config`; the keys here are {}",
                known.join(", ")
            )),
            None => error.help(format!("choose from: {}", known.join(", "))),
        });
    }

    /// Reports a missing key, unless a misspelling of it already was.
    pub(super) fn required<'a>(
        &mut self,
        map: &'a Node,
        owner: &Node,
        key: &str,
        help: &str,
    ) -> Option<&'a Node> {
        let node = map.get(key);
        if node.is_none() && !misspells(map, key) {
            self.error(owner, format!("`{key}` is missing"), help);
        }
        node
    }

    /// Text that is needed before anything can be evaluated.
    pub(super) fn literal<'a>(&mut self, node: &'a Node, what: &str) -> Option<&'a str> {
        let Some(text) = node
            .text()
            .filter(|text| !node.is_null() && !text.is_empty())
        else {
            let help = if node.text().is_some() {
                "give it a value"
            } else {
                "write one value, with no brackets"
            };
            self.error(
                node,
                format!("{what} must be text, not {}", describe(node)),
                help,
            );
            return None;
        };
        if node.has_expression() {
            let help = match what {
                "`state`" => {
                    "name the store with `--state` or CAISSON_STATE, or give each environment its \
                     own"
                }
                "`file`" => {
                    "write it out; for one file per environment, use `valuesFrom` under \
                     `environments`"
                }
                _ => "it is read before anything is evaluated, so write it out",
            };
            self.error(node, format!("{what} cannot hold an expression"), help);
            return None;
        }
        Some(text)
    }

    pub(super) fn optional_literal(&mut self, map: &Node, key: &str) -> Option<String> {
        self.literal(map.get(key)?, &format!("`{key}`"))
            .map(str::to_owned)
    }

    /// False when it is not written.
    pub(super) fn flag(&mut self, map: &Node, key: &str) -> bool {
        let Some(node) = map.get(key) else {
            return false;
        };
        node.text().and_then(boolean_word).unwrap_or_else(|| {
            self.error(
                node,
                format!("`{key}` must be a boolean"),
                "write `true` or `false`",
            );
            false
        })
    }

    pub(super) fn addresses(&mut self, node: Option<&Node>, what: &str) -> Vec<(Address, Span)> {
        let mut addresses = Vec::new();
        for item in self.list(node, what) {
            let help = "write it without `${}`, as in `site`, 'site[\"eu\"]' or `db/role`";
            match item.text().filter(|_| !item.is_null()).map(str::parse) {
                Some(Ok(address)) => addresses.push((address, item.span())),
                Some(Err(error)) => {
                    self.error(item, format!("this is not an address: {error}"), help)
                }
                None => self.error(
                    item,
                    format!("{what} lists addresses, and this is {}", describe(item)),
                    help,
                ),
            }
        }
        addresses
    }
}

fn meant_key<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let synonym = SYNONYMS
        .iter()
        .find(|(theirs, _)| *theirs == written)
        .map(|(_, ours)| *ours);
    let written = written.split(':').next().unwrap_or_default();
    known
        .iter()
        .copied()
        .find(|key| Some(*key) == synonym)
        .or_else(|| nearest(written, known.iter().copied()))
}

/// Whether the map has a key that looks like a failed try at `key`.
pub(super) fn misspells(map: &Node, key: &str) -> bool {
    let names = map.entries().unwrap_or_default().iter().map(Entry::name);
    names
        .filter(|name| *name != key)
        .any(|name| meant_key(name, &[key]).is_some())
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
