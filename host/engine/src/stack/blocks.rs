//! Resources, lookups and nested stacks, and the one namespace that they share.

use std::collections::{HashMap, HashSet};

use caisson_model::{Address, Diagnostic};

use super::loader::Loader;
use super::node::{Entry, Kind};
use super::{Block, BlockKind, Header, Node, ResourceBlock, Stack, StackBlock, keys};

/// The keys of a block that do not go into its body.
const OUTSIDE_BODY: [&str; 11] = [
    "type",
    "source",
    "sha256",
    "forEach",
    "key",
    "when",
    "dependsOn",
    "waitFor",
    "values",
    "credentials",
    "readCredentials",
];

/// Finding a near name takes a pass over all of them.
const MOST_NAMES_COMPARED: usize = 200_000;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Lookups,
    Resources,
    Stacks,
}

impl Section {
    fn named(key: &str) -> Option<Self> {
        match key {
            "lookups" => Some(Self::Lookups),
            "resources" => Some(Self::Resources),
            "stacks" => Some(Self::Stacks),
            _ => None,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Lookups => "a lookup",
            Self::Resources => "a resource",
            Self::Stacks => "a nested stack",
        }
    }

    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Lookups => keys::LOOKUP,
            Self::Resources => keys::RESOURCE,
            Self::Stacks => keys::STACK,
        }
    }
}

impl Loader<'_> {
    pub(super) fn blocks(&mut self, stack: &Stack, document: &Node) -> Vec<Block> {
        let substituted = stack
            .substitute
            .iter()
            .flat_map(|node| node.entries().unwrap_or_default())
            .map(Entry::name);
        let variables: HashSet<_> = stack
            .variables
            .iter()
            .map(|each| each.name.as_str())
            .chain(substituted)
            .collect();
        let mut declared = HashMap::new();
        let mut blocks = Vec::new();
        for top in document.entries().unwrap_or_default() {
            let Some(section) = Section::named(top.name()) else {
                continue;
            };
            let entries = self
                .mistakes
                .map(Some(&top.value), &format!("`{}`", top.name()));
            blocks.reserve_exact(entries.len());
            declared.reserve(entries.len());
            for entry in entries {
                let name = entry.name();
                let is_named = self.is_valid_name(entry) && !self.is_reserved(name, &entry.key);
                let block = self.block(stack, section, entry);
                if variables.contains(name) {
                    let message = format!("`{name}` is both {} and a variable", section.noun());
                    self.mistakes.error(
                        &entry.key,
                        message,
                        format!("rename one: `${{{name}}}` could mean either"),
                    );
                }
                if let Some(first) = declared.insert(name, section) {
                    let help = "resources, lookups and stacks share one namespace; rename one";
                    self.mistakes.error(
                        &entry.key,
                        format!("`{name}` is already the name of {}", first.noun()),
                        help,
                    );
                } else if is_named {
                    blocks.push(block);
                }
            }
        }
        self.check_dependencies(&mut blocks, &declared);
        blocks
    }

    pub(super) fn is_valid_name(&mut self, entry: &Entry) -> bool {
        let is_valid = Address::is_valid_name(entry.name());
        if !is_valid {
            let help = "start with a letter or `_`, then use letters, digits, `_` and `-`";
            self.mistakes.error(
                &entry.key,
                format!("`{}` is not a valid name", entry.name()),
                help,
            );
        }
        is_valid
    }

    pub(super) fn is_reserved(&mut self, name: &str, node: &Node) -> bool {
        let is_reserved = keys::RESERVED.contains(&name);
        if is_reserved {
            self.mistakes.error(
                node,
                format!("`{name}` already has a meaning in expressions"),
                "choose another name",
            );
        }
        is_reserved
    }

    /// Drops each entry of `dependsOn` that names no block.
    fn check_dependencies(&mut self, blocks: &mut [Block], declared: &HashMap<&str, Section>) {
        let mut compared = 0;
        for block in blocks {
            block.depends_on.retain(|(address, span)| {
                let name = address
                    .as_str()
                    .split(['[', '/'])
                    .next()
                    .unwrap_or_default();
                if declared.contains_key(name) {
                    return !keys::RESERVED.contains(&name);
                }
                let mut error = Diagnostic::error(format!(
                    "`dependsOn` names `{name}`, which is not declared here"
                ))
                .at(span.clone())
                .help("name a resource, lookup or stack of this file");
                if compared < MOST_NAMES_COMPARED {
                    compared += declared.len();
                    let mut names: Vec<_> = declared.keys().copied().collect();
                    names.sort_unstable();
                    error = error.suggest(name, names);
                }
                self.mistakes.add(error);
                false
            });
        }
    }

    fn block(&mut self, stack: &Stack, section: Section, entry: &Entry) -> Block {
        let is_map = self
            .mistakes
            .keys(&entry.value, section.noun(), section.keys());
        let errors_before = self.mistakes.errors;
        let header = self.header(entry);
        let is_sound = self.mistakes.errors == errors_before;
        let depends_on = self
            .mistakes
            .addresses(entry.value.get("dependsOn"), "`dependsOn`");
        let kind = match section {
            _ if !is_map => None,
            Section::Stacks => self.stack_block(entry).map(BlockKind::Stack),
            _ => self
                .resource_block(stack, section, entry)
                .map(BlockKind::Resource),
        };
        // Without its `forEach`, each use of `each` in the block would be reported too.
        let is_sound = is_sound && (header.for_each.is_some() || !lost_for_each(&entry.value));
        Block {
            header,
            depends_on,
            kind: kind.filter(|_| is_sound).unwrap_or(BlockKind::Broken),
        }
    }

    pub(super) fn header(&mut self, entry: &Entry) -> Header {
        let [for_each, key, when] =
            ["forEach", "key", "when"].map(|key| self.stated(&entry.value, key));
        if let Some(key) = key
            .as_ref()
            .filter(|_| entry.value.get("forEach").is_none() && !lost_for_each(&entry.value))
        {
            self.mistakes.error(
                key,
                "`key` needs a `forEach`",
                "it names each element of a `forEach` list",
            );
        }
        let key = key.filter(|_| for_each.is_some());
        self.warn_of_leading_zeros(for_each.as_ref());
        Header {
            name: entry.name().to_owned(),
            span: entry.key.span(),
            for_each,
            key,
            when,
        }
    }

    /// A key that cannot be left empty, since no default would be safe to assume.
    fn stated(&mut self, map: &Node, key: &str) -> Option<Node> {
        let node = map.get(key)?;
        if node.is_null() {
            self.mistakes.error(
                node,
                format!("`{key}` has no value"),
                "give it one, or remove the key",
            );
            return None;
        }
        Some(node.clone())
    }

    fn resource_block(
        &mut self,
        stack: &Stack,
        section: Section,
        entry: &Entry,
    ) -> Option<ResourceBlock> {
        const FORM: &str =
            "a type is a driver's key, a dot and one of that driver's types, as in `type: fs.file`";
        let lookup = section == Section::Lookups;
        let wait_for = self.stated(&entry.value, "waitFor").filter(|_| !lookup);
        let node = self
            .mistakes
            .required(&entry.value, &entry.key, "type", FORM)?;
        let written = self.mistakes.literal(node, "`type`")?;
        let halves = written
            .split_once('.')
            .filter(|(driver, name)| Address::is_valid_name(driver) && !name.is_empty());
        let Some((driver, type_name)) = halves else {
            self.mistakes
                .error(node, format!("`{written}` is not a type"), FORM);
            return None;
        };
        // A nested stack's drivers depend on how its parent binds them, which takes evaluation.
        let drivers = || stack.drivers.iter().map(|block| block.header.name.as_str());
        if self.nesting.is_empty() && !drivers().any(|name| name == driver) {
            let help = match caisson_model::nearest(driver, drivers()) {
                Some(near) => format!("did you mean `{near}.{type_name}`?"),
                None => format!("add `{driver}: {{}}` under `drivers`"),
            };
            self.mistakes
                .error(node, format!("there is no driver `{driver}`"), help);
            return None;
        }
        Some(ResourceBlock {
            lookup,
            driver: driver.to_owned(),
            type_name: type_name.to_owned(),
            type_span: node.span(),
            body: body(entry, section.keys()),
            wait_for,
        })
    }

    fn stack_block(&mut self, entry: &Entry) -> Option<StackBlock> {
        let values = match entry.value.get("values") {
            Some(node) if node.text().is_some() && node.has_expression() => Some(node.clone()),
            _ => self.filled_map(&entry.value, "values"),
        };
        let source = self.mistakes.required(
            &entry.value,
            &entry.key,
            "source",
            "name its folder: `source: ./db`",
        )?;
        let written = self.mistakes.literal(source, "`source`")?;
        Some(StackBlock {
            stack: self.nested_stack(written, source),
            values,
            body: body(entry, keys::STACK),
        })
    }
}

fn lost_for_each(map: &Node) -> bool {
    super::mistakes::misspells(map, "forEach")
}

/// The known keys of a block that are checked after evaluation, placed at the block's name.
/// A key with no value counts as not written.
pub(super) fn body(block: &Entry, known: &[&str]) -> Node {
    let belongs =
        |each: &&Entry| known.contains(&each.name()) && !OUTSIDE_BODY.contains(&each.name());
    let entries = block
        .value
        .entries()
        .unwrap_or_default()
        .iter()
        .filter(belongs);
    let entries = entries
        .filter(|entry| !entry.value.is_null())
        .cloned()
        .collect();
    Node {
        raw: block.value.raw,
        ..block.key.with_kind(Kind::Map(entries))
    }
}
