//! Everything that the engine has defined.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::fields::Fields;
use super::scope::Scope;
use super::template::Tree;
use crate::data::{Cell, Failure, Marks, Need, Outcome, Text, Value};
use crate::evaluator::{Expansion, Node};
use crate::types::Problem;

pub(crate) struct World {
    tables: RefCell<Tables>,
    /// This cell is read along with each template and scope, and is set when one of them is
    /// replaced.
    replaced: Rc<Cell>,
}

#[derive(Default)]
struct Tables {
    templates: BTreeMap<u32, Outcome<Rc<Tree>>>,
    scopes: BTreeMap<u32, Rc<Scope>>,
    /// These are the nodes, files and credential variables. Until one is defined, its cell holds
    /// the need for it.
    inputs: BTreeMap<Need, Rc<Cell>>,
    fields: BTreeMap<u32, Rc<Fields>>,
    expansions: BTreeMap<(u32, u32, Option<u32>), Rc<Cell>>,
    /// An answer with a value has no room for these, so they wait for the next check.
    warnings: Vec<Problem>,
    is_appendix_wanted: bool,
}

impl Default for World {
    fn default() -> Self {
        Self {
            tables: RefCell::default(),
            replaced: Cell::input(Ok(Value::default())),
        }
    }
}

impl World {
    pub(crate) fn clear(&self) {
        self.tables.take();
        super::interpolation::forget_if_large();
    }

    pub(super) fn define_template(&self, id: u32, tree: Outcome<Rc<Tree>>) {
        let is_replacement = self
            .tables
            .borrow_mut()
            .templates
            .insert(id, tree)
            .is_some();
        if is_replacement {
            self.replaced.set(Ok(Value::default()));
        }
    }

    pub(super) fn define_scope(&self, id: u32, scope: Rc<Scope>) {
        let is_replacement = self.tables.borrow_mut().scopes.insert(id, scope).is_some();
        if is_replacement {
            self.replaced.set(Ok(Value::default()));
        }
    }

    pub(super) fn define_node(self: &Rc<Self>, id: u32, node: Node) {
        let old = self.tables.borrow_mut().fields.remove(&id);
        let value = match node {
            Node::Value(json) => {
                if let Some(kept) = old.filter(|old| old.update(&json)) {
                    self.tables.borrow_mut().fields.insert(id, kept);
                    return;
                }
                let fields = Rc::new(Fields::new(json));
                self.tables.borrow_mut().fields.insert(id, fields.clone());
                Value::lazy(move || Ok(fields.value()?.marked(&Marks::read(id))))
            }
            Node::Collection(instances) => Value::map(
                instances
                    .into_iter()
                    .map(|(key, node)| (Text::from(key), self.node(node)))
                    .collect(),
            ),
            Node::Stack(scope) => {
                let world = self.clone();
                Value::lazy(move || Ok(world.scope(scope)?.outputs.clone()))
            }
        };
        self.input(Need::Node(id)).set(Ok(value));
    }

    pub(super) fn want_appendix(&self) {
        self.tables.borrow_mut().is_appendix_wanted = true;
    }

    pub(super) fn is_appendix_wanted(&self) -> bool {
        self.tables.borrow().is_appendix_wanted
    }

    pub(super) fn warn(&self, warning: Problem) {
        const MOST_KEPT: usize = 100;
        let warnings = &mut self.tables.borrow_mut().warnings;
        if warnings.len() < MOST_KEPT && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    pub(super) fn take_warnings(&self) -> Vec<Problem> {
        std::mem::take(&mut self.tables.borrow_mut().warnings)
    }

    pub(super) fn input(&self, need: Need) -> Rc<Cell> {
        let pending = |need: &Need| Cell::input(Ok(Value::unknown(Marks::need(need.clone()))));
        self.tables
            .borrow_mut()
            .inputs
            .entry(need)
            .or_insert_with_key(pending)
            .clone()
    }

    pub(super) fn node(&self, id: u32) -> Value {
        self.input(Need::Node(id)).into()
    }

    pub(super) fn template(&self, id: u32) -> Outcome<Rc<Tree>> {
        self.replaced.get()?;
        self.tables
            .borrow()
            .templates
            .get(&id)
            .cloned()
            .ok_or_else(|| undefined("template", id))?
    }

    pub(super) fn scope(&self, id: u32) -> Outcome<Rc<Scope>> {
        self.replaced.get()?;
        self.tables
            .borrow()
            .scopes
            .get(&id)
            .cloned()
            .ok_or_else(|| undefined("scope", id))
    }

    /// Returns the cell of this expansion, which is made on first use.
    pub(super) fn expansion(
        &self,
        scope: u32,
        of: Expansion,
        make: impl FnOnce() -> Rc<Cell>,
    ) -> Value {
        self.tables
            .borrow_mut()
            .expansions
            .entry((scope, of.for_each, of.key))
            .or_insert_with(make)
            .clone()
            .into()
    }
}

fn undefined(what: &str, id: u32) -> Failure {
    Failure::fatal(format!("the engine has not defined {what} {id}"))
}
