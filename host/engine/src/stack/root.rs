//! The keys that only the root stack has, and what the command line adds to it.

use std::collections::HashSet;
use std::sync::Arc;

use caisson_model::text::holds_masked_secret;
use caisson_model::values::Placement;
use caisson_model::{Diagnostic, SourceFile};

use super::files::unreadable;
use super::loader::Loader;
use super::mistakes::misspells;
use super::{LayerBlock, Node, Stack, Tree, VariableBlock, keys};
use crate::Overrides;

/// What the chosen environment adds.
#[derive(Default)]
struct Environment {
    state: Option<String>,
    layers: Vec<LayerBlock>,
    /// It is not clear which state is meant.
    in_doubt: bool,
}

impl Loader<'_> {
    pub(super) fn root(mut self, overrides: &Overrides) -> Tree {
        let document = match self.document(".", None) {
            Ok(document) => document,
            Err(error) => {
                self.mistakes.add(error);
                return Tree {
                    diagnostics: self.mistakes.into_sorted(),
                    ..Tree::default()
                };
            }
        };
        let is_repeated = self.mistakes.blames(&["name", "state", "environments"]);
        let name = self.stack_name(&document).filter(|_| !is_repeated);
        let (state, state_in_doubt) = self.state(&document);
        let environment = self.environment(&document, overrides.environment.as_deref());
        let mut stack = Stack::empty(document.file.clone(), ".");
        stack.drivers = self.drivers(document.get("drivers"));
        stack.variables = self.variables(document.get("variables"));
        self.fill(&mut stack, &document);
        stack.layers.extend(environment.layers);
        let name = name.filter(|_| !state_in_doubt && !environment.in_doubt);
        Tree {
            name,
            state: environment.state.or(state),
            ..self.finish(stack, overrides)
        }
    }

    pub(super) fn bare(self, overrides: &Overrides) -> Tree {
        let file = Arc::new(SourceFile {
            name: "(no stack file)".to_owned(),
            text: String::new(),
        });
        self.finish(Stack::empty(file, "."), overrides)
    }

    fn finish(mut self, mut root: Stack, overrides: &Overrides) -> Tree {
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
        root.layers
            .extend(overrides.sets.iter().cloned().map(LayerBlock::Set));
        root.flaw = self.mistakes.flaw.take();
        self.nested.insert(0, root);
        Tree {
            name: None,
            state: None,
            stacks: self.nested,
            diagnostics: self.mistakes.into_sorted(),
        }
    }

    fn stack_name(&mut self, document: &Node) -> Option<String> {
        let first = document
            .entries()?
            .first()
            .map_or(document, |entry| &entry.key);
        let node =
            self.mistakes
                .required(document, first, "name", "add a line such as `name: shop`")?;
        self.state_key(node, "`name`").map(str::to_owned)
    }

    /// The name of a stack or an environment, under which state is kept.
    fn state_key<'n>(&mut self, node: &'n Node, what: &str) -> Option<&'n str> {
        const LONGEST: usize = 200;
        let name = self.mistakes.literal(node, what)?;
        if name.len() > LONGEST || name.contains(char::is_control) || name.trim() != name {
            let help =
                format!("use one line of at most {LONGEST} bytes, with no space at either end");
            self.mistakes
                .error(node, format!("{what} is not a usable name"), help);
            return None;
        }
        Some(name)
    }

    /// The `state` of a map, and whether it was written wrongly.
    fn state(&mut self, map: &Node) -> (Option<String>, bool) {
        if let Some(node) = map.get("state").filter(|node| node.entries().is_some()) {
            let error = Diagnostic::error("`state` must be text, not a map").at(node.span());
            let error =
                error.help("write a file's path, or a URL such as postgres://USER@HOST/DATABASE");
            // Other tools take a map here, with the password as one of its keys.
            self.mistakes.add(Diagnostic {
                conceal: true,
                ..error
            });
            return (None, true);
        }
        let state = self.mistakes.optional_literal(map, "state");
        let in_doubt = state.is_none() && (map.get("state").is_some() || misspells(map, "state"));
        (state, in_doubt)
    }

    /// Checks every environment, but reads only the chosen one's files.
    fn environment(&mut self, document: &Node, chosen: Option<&str>) -> Environment {
        let node = document.get("environments");
        let errors_before = self.mistakes.errors;
        let entries = self.mistakes.map(node, "`environments`");
        let doubtful = Environment {
            in_doubt: true,
            ..Environment::default()
        };
        if self.mistakes.errors > errors_before
            || (node.is_none() && misspells(document, "environments"))
        {
            return doubtful;
        }
        let mut found = None;
        for entry in entries {
            let is_named = self
                .state_key(&entry.key, "an environment's name")
                .is_some();
            let is_map = self
                .mistakes
                .keys(&entry.value, "an environment", keys::ENVIRONMENT);
            let is_chosen = chosen == Some(entry.name());
            let (state, in_doubt) = self.state(&entry.value);
            let layers = self.layers(&entry.value, is_chosen);
            if is_chosen {
                found = Some(Environment {
                    state,
                    layers,
                    in_doubt: in_doubt || !is_map || !is_named,
                });
            }
        }
        let names: Vec<_> = entries.iter().map(|entry| entry.name()).collect();
        let error = match (found, chosen) {
            (Some(environment), _) => return environment,
            (None, None) if names.is_empty() => return Environment::default(),
            (None, None) => Diagnostic::error("this stack has environments, and none was chosen")
                .help(format!("pass `--env` with one of: {}", names.join(", "))),
            (None, Some(name)) if names.is_empty() => Diagnostic::error(format!(
                "`--env {name}` was given, but this stack has no environments"
            ))
            .help("leave `--env` out, or declare it under `environments`"),
            (None, Some(name)) => {
                Diagnostic::error(format!("there is no environment `{name}`")).suggest(name, names)
            }
        };
        let key = document
            .entries()
            .into_iter()
            .flatten()
            .find(|entry| entry.name() == "environments");
        self.mistakes.add(Diagnostic {
            span: key.map(|entry| entry.key.span()),
            ..error
        });
        doubtful
    }

    fn variables(&mut self, node: Option<&Node>) -> Vec<VariableBlock> {
        let (mut variables, mut seen) = (Vec::new(), HashSet::new());
        for item in self.mistakes.list(node, "`variables`") {
            let mut name_node = Some(item);
            if item.entries().is_some() {
                self.mistakes.keys(item, "a variable", keys::VARIABLE);
                name_node = self.mistakes.required(
                    item,
                    item,
                    "name",
                    "write `{ name: TOKEN, secret: true }`",
                );
            }
            // A mistake beside `secret` must not make the value showable.
            let errors_before = self.mistakes.errors;
            let secret = self.mistakes.flag(item, "secret") || misspells(item, "secret");
            let secret = secret || self.mistakes.errors > errors_before;
            let Some(name_node) = name_node else { continue };
            let Some(name) = self.variable_name(name_node) else {
                continue;
            };
            if !seen.insert(name) {
                self.mistakes.error(
                    name_node,
                    format!("variable `{name}` is listed twice"),
                    "keep one of them",
                );
                continue;
            }
            let value = self.inputs.variable(name).unwrap_or_else(|error| {
                let error = Diagnostic::error(format!("cannot read variable `{name}`: {error}"));
                self.mistakes.add(error.at(name_node.span()));
                None
            });
            if value.as_deref().is_some_and(holds_masked_secret) {
                self.mistakes
                    .add(masked_variable_warning(name).at(name_node.span()));
            }
            variables.push(VariableBlock {
                name: name.to_owned(),
                value,
                secret,
            });
        }
        variables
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
