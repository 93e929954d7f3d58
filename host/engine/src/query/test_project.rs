//! Reads a stack as one step of its test sees it.

use std::collections::BTreeMap;

use caisson_model::setup::DriverSource;
use caisson_model::{Diagnostic, SourceFile, Value};
use caisson_syntax::{Entry, Node};

use crate::options::Overrides;
use crate::project::Project;
use crate::stack;
use crate::stack::model::{LayerBlock, Stack};

/// What a test gives a stack in place of its parent, the command line and the environment.
#[derive(Default)]
#[non_exhaustive]
pub struct Surroundings<'a> {
    /// This is the test file's `drivers` key.
    pub drivers: Option<&'a Entry>,
    pub environment: Option<String>,
    /// These maps outrank the stack's own values, and each outranks those before it.
    pub values: Vec<&'a Node>,
    /// Each has a variable's name and its text. Of two with one name, the later wins.
    pub variables: Vec<&'a Entry>,
}

impl Project {
    /// Reads the stack in this project's folder anew. It sees none of the process's variables, and
    /// its drivers have no credentials.
    ///
    /// Fails for the mistakes of the test. Those of the stack are kept in the result, as usual.
    pub fn for_test(&self, surroundings: Surroundings<'_>) -> Result<Self, Vec<Diagnostic>> {
        let overrides = Overrides {
            environment: surroundings.environment,
            ..Overrides::default()
        };
        let mut project = Self {
            inputs: self.inputs.clone(),
            tree: stack::load(&*self.inputs, &overrides),
            overrides: overrides.clone(),
            lacks_parent: false,
        };
        if let Some(entry) = surroundings.drivers
            && !project.driver_blocks().is_empty()
        {
            let message = "the stack declares its own drivers, so its test cannot";
            let help = "remove `drivers`; the stack's own get no rights or credentials in a test";
            return Err(vec![
                Diagnostic::error(message).at(entry.key.span()).help(help),
            ]);
        }
        if project.is_module() || surroundings.drivers.is_some() {
            project = self.as_module(overrides, surroundings.drivers.map(|entry| &entry.value));
            project.tree.has_module_at_root = true;
        }

        let Some(root) = project.tree.stacks.first_mut() else {
            return Ok(project);
        };
        for values in surroundings.values {
            root.layers.push(LayerBlock::Inline(values.clone()));
        }
        for driver in &mut root.drivers {
            driver.credentials = None;
            driver.read_credentials = None;
        }
        set_variables(root, &surroundings.variables)?;
        Ok(project)
    }

    /// Returns the stack files of the root and of all that is nested in it.
    pub fn stack_files(&self) -> impl Iterator<Item = &SourceFile> {
        self.tree.stacks.iter().map(|stack| &*stack.file)
    }

    /// Returns where the code of each driver comes from, by the driver's name.
    pub fn driver_sources(&self) -> BTreeMap<&str, &DriverSource> {
        let mut sources = BTreeMap::new();
        for block in self.driver_blocks() {
            if let Some(source) = &block.source {
                sources.insert(block.header.name.as_str(), source);
            }
        }
        sources
    }

    /// Gives each driver's config the fields of a map that it does not set itself.
    pub fn add_driver_settings(&mut self, settings_for: impl Fn(&DriverSource) -> Value) {
        let Some(root) = self.tree.stacks.first_mut() else {
            return;
        };
        for block in &mut root.drivers {
            let Some(Value::Map(settings)) = block.source.as_ref().map(&settings_for) else {
                continue;
            };
            for (name, value) in settings.iter() {
                let config = block.body.get("config").filter(|node| !node.is_null());
                if config.is_none_or(|map| map.entries().is_some() && map.get(name).is_none()) {
                    block
                        .body
                        .set(&["config", name], value.to_revealed_json().into());
                }
            }
        }
    }
}

fn set_variables(root: &mut Stack, given: &[&Entry]) -> Result<(), Vec<Diagnostic>> {
    for variable in &mut root.variables {
        let entry = given.iter().rfind(|entry| entry.name() == variable.name);
        variable.value = entry
            .and_then(|entry| entry.value.text())
            .map(str::to_owned);
    }
    let listed: Vec<_> = root.variables.iter().map(|block| &*block.name).collect();
    let mut mistakes = Vec::new();
    for entry in given {
        let name = entry.name();
        // A stack with a mistake may have lost variables, and that mistake is the one to report.
        if !listed.contains(&name) && root.flaw.is_none() {
            let message = format!("the stack does not list `{name}` under `variables`");
            let mut mistake = Diagnostic::error(message)
                .at(entry.key.span())
                .help("what expressions read as `values` goes under `values`")
                .suggest(name, listed.iter().copied());
            // The line may spell a secret, which nothing marks under this name.
            mistake.conceal = true;
            mistakes.push(mistake);
        }
    }
    if mistakes.is_empty() {
        Ok(())
    } else {
        Err(mistakes)
    }
}
