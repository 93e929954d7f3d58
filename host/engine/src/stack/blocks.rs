//! Resources, lookups and nested stacks, and the one namespace that they share.

use std::collections::{HashMap, HashSet};

use caisson_model::remote::RemoteSource;
use caisson_model::{Address, Diagnostic, nearest};
use caisson_syntax::{Entry, Node};

use super::generators::Origin;
use super::keys;
use super::loader::Loader;
use super::mistakes::misspells;
use super::model::{Block, BlockKind, Header, ResourceBlock, Stack, StackBlock, WaitBlock};
use super::names::{check_block_name, check_not_reserved};

/// The keys of a block that are read here, and so are left out of its body.
const OUTSIDE_BODY: [&str; 12] = [
    "type",
    "source",
    "sha256",
    "forEach",
    "key",
    "when",
    "dependsOn",
    "waitFor",
    "failWhen",
    "values",
    "credentials",
    "readCredentials",
];

/// Finding a near name takes a pass over all names, so suggestions stop after this much work.
const MOST_NAMES_COMPARED: usize = 200_000;

/// A top-level key that holds blocks.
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
        let variables = variable_names(stack);
        let mut declared = HashMap::new();
        let mut blocks = Vec::new();
        for top in document.entries().unwrap_or_default() {
            let Some(section) = Section::named(top.name()) else {
                continue;
            };
            let what = format!("`{}`", top.name());
            let entries = self.mistakes.map(Some(&top.value), &what);
            blocks.reserve_exact(entries.len());
            declared.reserve(entries.len());
            for entry in entries {
                let name = entry.name();
                let has_usable_name = check_block_name(entry, &mut self.mistakes)
                    && check_not_reserved(name, &entry.key, &mut self.mistakes);
                let block = self.block(stack, section, entry);
                if variables.contains(name) {
                    let message = format!("`{name}` is both {} and a variable", section.noun());
                    let help = format!("rename one: `${{{name}}}` could mean either");
                    self.mistakes.error(&entry.key, message, help);
                }
                if let Some(first) = declared.insert(name, section) {
                    let message = format!("`{name}` is already the name of {}", first.noun());
                    let help = "resources, lookups and stacks share one namespace; rename one";
                    self.mistakes.error(&entry.key, message, help);
                } else if has_usable_name {
                    blocks.push(block);
                }
            }
        }
        self.check_dependencies(&mut blocks, &declared);
        blocks
    }

    /// Reports and drops each entry of `dependsOn` that names no block.
    fn check_dependencies(&mut self, blocks: &mut [Block], declared: &HashMap<&str, Section>) {
        let mut names_compared = 0;
        for block in blocks {
            block.depends_on.retain(|(address, span)| {
                let mut steps = address.as_str().split(['[', '/']);
                let name = steps.next().unwrap_or_default();
                if declared.contains_key(name) {
                    // A block with a reserved name was reported, and was not kept.
                    return !keys::RESERVED.contains(&name);
                }
                let message = format!("`dependsOn` names `{name}`, which is not declared here");
                let mut error = Diagnostic::error(message)
                    .at(span.clone())
                    .help("name a resource, lookup or stack of this file");
                if names_compared < MOST_NAMES_COMPARED {
                    names_compared += declared.len();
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
        let is_stack_lookup = section == Section::Lookups && names_a_stack(&entry.value);
        let (noun, known_keys) = if is_stack_lookup {
            ("a lookup of another stack", keys::STACK_LOOKUP)
        } else {
            (section.noun(), section.keys())
        };
        let is_map = self.mistakes.check_keys(&entry.value, noun, known_keys);
        let errors_before = self.mistakes.error_count;
        let header = self.header(entry);
        let has_wrong_header = self.mistakes.error_count > errors_before;
        let depends_on = self
            .mistakes
            .addresses(entry.value.get("dependsOn"), "`dependsOn`");
        let kind = if !is_map {
            None
        } else if is_stack_lookup {
            self.stack_lookup(stack, entry)
        } else if section == Section::Stacks {
            self.stack_block(stack, entry).map(BlockKind::Stack)
        } else {
            self.resource_block(stack, section, entry)
                .map(BlockKind::Resource)
        };
        // Without its `forEach`, every use of `each` in the block would be reported too.
        let has_lost_for_each = header.for_each.is_none() && misspells(&entry.value, "forEach");
        let kind = match kind {
            Some(kind) if !has_wrong_header && !has_lost_for_each => kind,
            _ => BlockKind::Broken,
        };
        Block {
            header,
            depends_on,
            kind,
        }
    }

    pub(super) fn header(&mut self, entry: &Entry) -> Header {
        let block = &entry.value;
        let for_each = self.non_empty(block, "forEach");
        let mut key = self.non_empty(block, "key");
        let when = self.non_empty(block, "when");
        if let Some(for_each) = &for_each {
            self.warn_of_leading_zeros(for_each);
        } else if let Some(key) = key.take()
            && block.get("forEach").is_none()
            && !misspells(block, "forEach")
        {
            let help = "it names each element of a `forEach` list";
            self.mistakes.error(&key, "`key` needs a `forEach`", help);
        }
        Header {
            name: entry.name().to_owned(),
            span: entry.key.span(),
            for_each,
            key,
            when,
        }
    }

    /// Returns the value of a key that may be left out but not left empty, since no default would
    /// be safe to assume.
    fn non_empty(&mut self, map: &Node, key: &str) -> Option<Node> {
        let node = map.get(key)?;
        if node.is_null() {
            let message = format!("`{key}` has no value");
            self.mistakes
                .error(node, message, "give it one, or remove the key");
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
        let wait = self.wait_block(&entry.value);
        let node = self
            .mistakes
            .required(&entry.value, &entry.key, "type", FORM)?;
        let written = self.mistakes.literal(node, "`type`")?;
        let (driver, type_name) = written.split_once('.').unwrap_or_default();
        if !Address::is_valid_name(driver) || type_name.is_empty() {
            let message = format!("`{written}` is not a type");
            // CloudFormation spells a type as `AWS::SQS::Queue`.
            let help = match written.split_once("::") {
                Some((vendor, rest)) => {
                    let (driver, type_name) = (vendor.to_lowercase(), rest.replace("::", "."));
                    format!("did you mean `{driver}.{type_name}`?")
                }
                None => FORM.to_owned(),
            };
            self.mistakes.error(node, message, help);
            return None;
        }
        // A nested stack's drivers depend on how its parent binds them, which takes evaluation.
        let drivers = || stack.drivers.iter().map(|block| block.header.name.as_str());
        if self.is_reading_root() && !self.is_module && !drivers().any(|name| name == driver) {
            let help = match nearest(driver, drivers()) {
                Some(near) => format!("did you mean `{near}.{type_name}`?"),
                None => format!("add `{driver}: {{}}` under `drivers`"),
            };
            let message = format!("there is no driver `{driver}`");
            self.mistakes.error(node, message, help);
            return None;
        }
        Some(ResourceBlock {
            lookup,
            driver: driver.to_owned(),
            type_name: type_name.to_owned(),
            type_span: node.span(),
            body: body(entry, section.keys()),
            wait: if lookup { None } else { wait },
        })
    }

    fn wait_block(&mut self, resource: &Node) -> Option<Box<WaitBlock>> {
        let fail_when = self.non_empty(resource, "failWhen");
        if let Some(fail_when) = &fail_when
            && resource.get("waitFor").is_none()
            && !misspells(resource, "waitFor")
        {
            let help = "it ends a wait early, so say in `waitFor` what success looks like";
            self.mistakes
                .error(fail_when, "`failWhen` needs a `waitFor`", help);
        }
        Some(Box::new(WaitBlock {
            wait_for: self.non_empty(resource, "waitFor")?,
            fail_when,
        }))
    }

    fn stack_lookup(&mut self, stack: &Stack, entry: &Entry) -> Option<BlockKind> {
        if stack.is_from_package {
            let message = "a remote module cannot read the outputs of other stacks";
            let help = "have its parent read them, and pass them in `values`";
            self.mistakes.error(&entry.key, message, help);
            return None;
        }
        self.non_empty(&entry.value, "stack")?;
        Some(BlockKind::StackLookup(body(entry, keys::STACK_LOOKUP)))
    }

    fn stack_block(&mut self, stack: &Stack, entry: &Entry) -> Option<StackBlock> {
        let values = match entry.value.get("values") {
            // One expression may give the whole map.
            Some(node) if node.text().is_some() && node.has_expression() => Some(node.clone()),
            _ => self.filled_map(&entry.value, "values"),
        };
        let body = body(entry, keys::STACK_BODY);
        if self.origin_of(entry)? != Origin::Source {
            return self.generated_block(stack, entry, values, body);
        }
        let (written, source) = self.source_of(entry)?;
        Some(StackBlock {
            stack: self.nested_stack(written, source),
            is_remote: RemoteSource::is_meant_by(written),
            values,
            body,
            generator: None,
        })
    }
}

fn names_a_stack(lookup: &Node) -> bool {
    lookup.get("stack").is_some() || (lookup.get("type").is_none() && misspells(lookup, "stack"))
}

/// Returns the names under `variables` and `substitute`, which no block may share.
fn variable_names(stack: &Stack) -> HashSet<&str> {
    let mut names = HashSet::new();
    for variable in &stack.variables {
        names.insert(variable.name.as_str());
    }
    if let Some(substitute) = &stack.substitute {
        names.extend(
            substitute
                .entries()
                .unwrap_or_default()
                .iter()
                .map(Entry::name),
        );
    }
    names
}

/// Returns a map of the block's known keys that are checked only after evaluation. It is placed at
/// the block's name, and a key with no value counts as not written.
pub(super) fn body(block: &Entry, known: &[&str]) -> Node {
    let mut entries = Vec::new();
    for entry in block.value.entries().unwrap_or_default() {
        let name = entry.name();
        if known.contains(&name) && !OUTSIDE_BODY.contains(&name) && !entry.value.is_null() {
            entries.push(entry.clone());
        }
    }
    block
        .key
        .with_entries(entries)
        .with_raw(block.value.is_raw())
}
