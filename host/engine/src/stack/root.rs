//! The keys that only the root stack has, and what the command line adds to it.

use std::collections::HashSet;
use std::sync::Arc;

use caisson_model::text::holds_masked_secret;
use caisson_model::values::Placement;
use caisson_model::{Address, Diagnostic, SourceFile, Span};
use caisson_syntax::{Entry, Node};

use super::files::unreadable;
use super::keys;
use super::loader::Loader;
use super::mistakes::misspells;
use super::model::{LayerBlock, Stack, Tree, VariableBlock};
use super::module::is_module_file;
use super::names::{state_name, variable_name};
use crate::options::Overrides;

/// What the `state` key of a stack or an environment says.
#[derive(Default)]
struct StateChoice {
    location: Option<String>,
    /// A mistake leaves it unclear which state is meant, so none may be opened.
    is_in_doubt: bool,
}

/// What the chosen environment adds to the root stack.
#[derive(Default)]
struct Environment {
    state: StateChoice,
    layers: Vec<LayerBlock>,
    removed: Vec<(Address, Span)>,
}

impl Environment {
    fn in_doubt() -> Self {
        let mut environment = Self::default();
        environment.state.is_in_doubt = true;
        environment
    }
}

impl Loader<'_> {
    pub(super) fn root(mut self, overrides: &Overrides) -> Tree {
        let document = match self.document(".", None) {
            Ok(document) => document,
            Err(error) => return self.unreadable_root(error),
        };
        // So far only the parser has found mistakes, and one that points at a key is a repeat.
        let repeats_a_key_of_state =
            self.mistakes
                .points_at_any(&["name", "state", "environments"]);
        let name = self.stack_name(&document);
        let state = self.state(&document);
        let environment = self.environment(&document, overrides.environment.as_deref());

        let mut stack = Stack::empty(document.file().clone(), ".");
        stack.drivers = self.drivers(document.get("drivers"));
        stack.variables = self.variables(document.get("variables"));
        self.read_common_keys(&mut stack, &document);
        stack.layers.extend(environment.layers);
        stack.removed.extend(environment.removed);

        let mut tree = self.finish(stack, overrides);
        if !(repeats_a_key_of_state || state.is_in_doubt || environment.state.is_in_doubt) {
            tree.name = name;
        }
        tree.has_module_at_root = is_module_file(&document);
        tree.state = environment.state.location.or(state.location);
        tree
    }

    pub(super) fn unreadable_root(mut self, error: Diagnostic) -> Tree {
        self.mistakes.add(error);
        Tree {
            diagnostics: self.mistakes.into_sorted(),
            ..Tree::default()
        }
    }

    pub(super) fn bare(self, overrides: &Overrides) -> Tree {
        let file = Arc::new(SourceFile {
            name: "(no stack file)".to_owned(),
            text: String::new(),
        });
        self.finish(Stack::empty(file, "."), overrides)
    }

    /// Adds the layers of the command line, and puts the tree together.
    pub(super) fn finish(mut self, mut root: Stack, overrides: &Overrides) -> Tree {
        for path in &overrides.value_files {
            match self.read(path, None) {
                Ok(file) => root.layers.push(LayerBlock::File {
                    file,
                    placement: Placement::default(),
                    span: None,
                }),
                Err(error) => self.mistakes.add(unreadable(path, &error)),
            }
        }
        for assignment in &overrides.sets {
            root.layers.push(LayerBlock::Set(assignment.clone()));
        }
        root.flaw = self.mistakes.flaw.take();
        let mut stacks = self.nested_stacks;
        stacks.insert(0, root);
        Tree {
            name: None,
            state: None,
            has_module_at_root: false,
            stacks,
            diagnostics: self.mistakes.into_sorted(),
        }
    }

    fn stack_name(&mut self, document: &Node) -> Option<String> {
        let first_entry = document.entries()?.first();
        let top_of_file = first_entry.map_or(document, |entry| &entry.key);
        let help = if document.get("inputs").is_some() && is_module_file(document) {
            "a module is applied by a stack that names it under `stacks`; here, try `caisson \
             validate` or `caisson test`"
        } else {
            "add a line such as `name: shop`"
        };
        let node = self
            .mistakes
            .required(document, top_of_file, "name", help)?;
        state_name(node, "`name`", &mut self.mistakes).map(str::to_owned)
    }

    fn state(&mut self, map: &Node) -> StateChoice {
        let Some(node) = map.get("state") else {
            return StateChoice {
                location: None,
                is_in_doubt: misspells(map, "state"),
            };
        };
        let location = if node.entries().is_some() {
            let mut error = Diagnostic::error("`state` must be text, not a map")
                .at(node.span())
                .help("write a file's path, or a URL such as postgres://USER@HOST/DATABASE");
            // Other tools take a map here, with the password as one of its keys.
            error.conceal = true;
            self.mistakes.add(error);
            None
        } else {
            let advice =
                "name the store with `--state` or CAISSON_STATE, or give each environment its own";
            self.mistakes.literal_with_advice(node, "`state`", advice)
        };
        StateChoice {
            location: location.map(str::to_owned),
            is_in_doubt: location.is_none(),
        }
    }

    /// Checks every environment, but reads only the chosen one's files.
    fn environment(&mut self, document: &Node, chosen: Option<&str>) -> Environment {
        let node = document.get("environments");
        let errors_before = self.mistakes.error_count;
        let entries = self.mistakes.map(node, "`environments`");
        let is_misspelt = node.is_none() && misspells(document, "environments");
        if is_misspelt || self.mistakes.error_count > errors_before {
            return Environment::in_doubt();
        }

        let mut found = None;
        for entry in entries {
            let name = state_name(&entry.key, "an environment's name", &mut self.mistakes);
            let is_map =
                self.mistakes
                    .check_keys(&entry.value, "an environment", keys::ENVIRONMENT);
            let mut state = self.state(&entry.value);
            state.is_in_doubt |= name.is_none() || !is_map;
            let removed = self
                .mistakes
                .addresses(entry.value.get("removed"), "`removed`");
            if chosen == Some(entry.name()) {
                let layers = self.layers(&entry.value);
                found = Some(Environment {
                    state,
                    layers,
                    removed,
                });
            } else {
                self.check_layers(&entry.value);
            }
        }
        if let Some(environment) = found {
            return environment;
        }
        if entries.is_empty() && chosen.is_none() {
            return Environment::default();
        }
        let mut error = wrong_choice_of_environment(entries, chosen);
        error.span = document.entry("environments").map(|entry| entry.key.span());
        self.mistakes.add(error);
        Environment::in_doubt()
    }

    fn variables(&mut self, node: Option<&Node>) -> Vec<VariableBlock> {
        let mut variables = Vec::new();
        let mut seen = HashSet::new();
        for item in self.mistakes.list(node, "`variables`") {
            // An item is a bare name, or a map that has one.
            let mut name_node = Some(item);
            if item.entries().is_some() {
                self.mistakes.check_keys(item, "a variable", keys::VARIABLE);
                let help = "write `{ name: TOKEN, secret: true }`";
                name_node = self.mistakes.required(item, item, "name", help);
            }
            let secret = self.is_secret_variable(item);
            let Some(name_node) = name_node else {
                continue;
            };
            let Some(name) = variable_name(name_node, &mut self.mistakes) else {
                continue;
            };
            if !seen.insert(name) {
                let message = format!("variable `{name}` is listed twice");
                self.mistakes.error(name_node, message, "keep one of them");
                continue;
            }
            variables.push(VariableBlock {
                name: name.to_owned(),
                value: self.read_variable(name, name_node),
                secret,
            });
        }
        variables
    }

    /// A mistake in `secret` counts as a yes, so that it cannot cause the value to be shown.
    fn is_secret_variable(&mut self, item: &Node) -> bool {
        let errors_before = self.mistakes.error_count;
        let is_secret = self.mistakes.flag(item, "secret");
        is_secret || misspells(item, "secret") || self.mistakes.error_count > errors_before
    }

    fn read_variable(&mut self, name: &str, node: &Node) -> Option<String> {
        let value = match self.inputs.variable(name) {
            Ok(value) => value?,
            Err(error) => {
                let error = Diagnostic::error(format!("cannot read variable `{name}`: {error}"));
                self.mistakes.add(error.at(node.span()));
                return None;
            }
        };
        if holds_masked_secret(&value) {
            self.mistakes
                .add(masked_variable_warning(name).at(node.span()));
        }
        Some(value)
    }
}

fn wrong_choice_of_environment(declared: &[Entry], chosen: Option<&str>) -> Diagnostic {
    let names: Vec<_> = declared.iter().map(Entry::name).collect();
    match chosen {
        None => Diagnostic::error("this stack has environments, and none was chosen")
            .help(format!("pass `--env` with one of: {}", names.join(", "))),
        Some(name) if names.is_empty() => {
            let message = format!("`--env {name}` was given, but this stack has no environments");
            Diagnostic::error(message).help("leave `--env` out, or declare it under `environments`")
        }
        Some(name) => {
            Diagnostic::error(format!("there is no environment `{name}`")).suggest(name, names)
        }
    }
}

pub(crate) fn masked_variable_warning(name: &str) -> Diagnostic {
    let message = format!(
        "the variable `{name}` holds the text `(secret)`, which is what Caisson prints in place \
         of a secret"
    );
    Diagnostic::warning(message).help(
        "if it comes from `caisson output` or another command, give that command `--show-secrets`",
    )
}
