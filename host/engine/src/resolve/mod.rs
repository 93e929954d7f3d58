//! Evaluates a stack tree into a graph of instances, dependencies first.
//!
//! What an instance is worth is left to a [`Visitor`]: a plan reads and diffs it,
//! `validate` leaves its outputs unknown, and `eval` takes them from state.

mod block;
mod directives;
mod driver;
mod evaluation;
mod graph;
mod guards;
mod resource;
mod scope;
mod walk;

use std::cell::{Ref, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use block::{Item, Task};
use caisson_model::state::Settings;
use caisson_model::values::{NodeId, Query, ScopeId, Site};
use caisson_model::{Address, Diagnostic, Span, Value};
pub(crate) use driver::DriverStanding;
pub(crate) use graph::{Graph, Hold, HoldKind, ROOT, Role, Standing};
pub(crate) use guards::{Guard, GuardFinder, Guards};
pub(crate) use resource::Instance;
pub(crate) use scope::{ROOT_SCOPE, Scope};

use crate::Error;
use crate::drivers::Driver;
use crate::session::{LoadedCode, Session};
use crate::stack::Stack;

/// A value and the nodes it read.
pub(crate) type Evaluated = Result<(Value, Vec<NodeId>), Vec<Diagnostic>>;
pub(crate) type Held<T> = Result<T, Rc<Hold>>;

pub(crate) trait Visitor<'a> {
    /// Gives the fields that references to the instance see. All its dependencies were visited
    /// before.
    async fn visit(&self, resolver: &Resolver<'a>, instance: Instance<'a>) -> Held<Value>;

    /// Told of each resource block or instance that is held, with what can still be read of its
    /// keys.
    fn pass_over(&self, _: Address, _: Result<Settings, Vec<Diagnostic>>) {}

    /// Whether a driver whose config is unknown falls back on the config of the last apply.
    fn uses_recorded_drivers(&self) -> bool {
        false
    }
}

pub(crate) struct Resolver<'a> {
    pub session: &'a Rc<Session>,
    graph: RefCell<Graph<'a>>,
    codes: &'a [LoadedCode],
    drivers: RefCell<BTreeMap<Address, (NodeId, Rc<Driver>)>>,
    scopes: RefCell<Vec<Rc<Scope<'a>>>>,
    evaluation: RefCell<evaluation::Evaluation<'a>>,
    walk: RefCell<walk::Walk<'a>>,
    diagnostics: RefCell<Vec<(NodeId, Diagnostic)>>,
}

impl<'a> Resolver<'a> {
    /// Walks the whole tree. Mistakes do not end the walk: see [`Resolver::diagnostics`].
    /// The evaluator is reset, so an earlier resolver must not be asked to evaluate again.
    pub(crate) async fn walk(
        session: &'a Rc<Session>,
        visitor: &impl Visitor<'a>,
    ) -> Result<Self, Error> {
        let tree = &session.project.tree;
        let root = tree
            .stacks
            .first()
            .ok_or_else(|| Error::Invalid(tree.diagnostics.clone()))?;
        let resolver = Self {
            session,
            graph: RefCell::default(),
            codes: session.codes().await,
            drivers: RefCell::default(),
            scopes: RefCell::default(),
            evaluation: RefCell::default(),
            walk: RefCell::default(),
            diagnostics: RefCell::default(),
        };
        session.evaluator.borrow_mut().reset()?;
        resolver
            .graph
            .borrow_mut()
            .add_children(ROOT, [(Address::root(), Role::Stack, None)]);
        resolver.set_value(ROOT, Value::Unknown);
        resolver.open_root(root);
        resolver.run(visitor).await?;
        // Sends the checks that no batch has carried.
        resolver.answer(Vec::new())?;
        resolver.walk.take();
        Ok(resolver)
    }

    pub(crate) fn graph(&self) -> Ref<'_, Graph<'a>> {
        self.graph.borrow()
    }

    /// Every stack instance that could be opened, the root first.
    pub(crate) fn scopes(&self) -> Ref<'_, Vec<Rc<Scope<'a>>>> {
        self.scopes.borrow()
    }

    /// What the walk found, each with the node at fault. The loader's are in the tree.
    pub(crate) fn diagnostics(&self) -> Ref<'_, Vec<(NodeId, Diagnostic)>> {
        self.diagnostics.borrow()
    }

    /// Gives the warnings, or fails with every mistake of the loader, of the walk and in `more`.
    pub(crate) fn verdict(&self, more: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Error> {
        judge(self.diagnostics_with(more))
    }

    pub(crate) fn diagnostics_with(&self, more: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let found = self.diagnostics.borrow();
        let loaded = self.session.project.tree.diagnostics.iter();
        tidy(
            loaded
                .chain(found.iter().map(|(_, diagnostic)| diagnostic))
                .cloned()
                .chain(more),
        )
    }

    /// What every stack lists under `removed`, as absolute addresses.
    pub(crate) fn removed(&self) -> Vec<(Address, &'a Span)> {
        let scopes = self.scopes.borrow();
        let listed = scopes
            .iter()
            .flat_map(|scope| scope.stack.removed.iter().map(move |entry| (scope, entry)));
        listed
            .map(|(scope, (address, span))| (scope.address.join(address), span))
            .collect()
    }

    /// Under a policy, what is computed from a stored secret is guarded like it.
    fn confine(&self, reads: &[NodeId], value: &Value) {
        if let Some(confinement) = &self.session.confinement {
            let graph = self.graph.borrow();
            confinement.spread(reads.iter().filter_map(|read| graph[*read].fields()), value);
        }
    }

    /// The root stack's outputs, each with what it reads.
    pub(crate) fn outputs(&self) -> BTreeMap<String, Evaluated> {
        let Some(outputs) = &self.root().outputs else {
            return BTreeMap::new();
        };
        let names = outputs.to_template().tree;
        let names = names.as_map().into_iter().flat_map(|map| map.keys());
        let evaluate = |node: &'a crate::stack::Node| {
            let file = &self.root().file;
            let (template, _) = self
                .evaluation
                .borrow_mut()
                .register(file, node, 0, || node.to_template());
            self.value_now(Query::Value(Site {
                scope: ROOT_SCOPE,
                template,
                each: None,
            }))
        };
        names
            .filter_map(|name| Some((name.to_owned(), evaluate(outputs.get(name)?))))
            .collect()
    }

    pub(crate) fn hold(&self, id: NodeId, kind: HoldKind, reason: impl Into<String>) -> Rc<Hold> {
        Rc::new(Hold {
            kind,
            reason: reason.into(),
            origin: self.address_of(id),
        })
    }

    /// Reports a mistake, at the node's name unless it has a place, and holds the node.
    pub(crate) fn fail(&self, id: NodeId, error: Diagnostic) -> Rc<Hold> {
        self.fail_with(id, vec![error])
    }

    fn fail_with(&self, id: NodeId, errors: Vec<Diagnostic>) -> Rc<Hold> {
        let hold = self.hold(id, HoldKind::Broken, first_text(&errors));
        errors.into_iter().for_each(|error| self.report(id, error));
        hold
    }

    pub(crate) fn report(&self, id: NodeId, mut diagnostic: Diagnostic) {
        diagnostic.span = diagnostic
            .span
            .or_else(|| self.graph.borrow()[id].span.cloned());
        self.diagnostics.borrow_mut().push((id, diagnostic));
    }

    fn address_of(&self, id: NodeId) -> Address {
        self.graph.borrow()[id].address.clone()
    }

    fn root(&self) -> &'a Stack {
        &self.session.project.tree.stacks[0]
    }

    fn scope(&self, id: ScopeId) -> Rc<Scope<'a>> {
        self.scopes.borrow()[id.0 as usize].clone()
    }
}

/// Gives the warnings, unless there is an error.
pub(crate) fn verdict(
    diagnostics: impl IntoIterator<Item = Diagnostic>,
) -> Result<Vec<Diagnostic>, Error> {
    judge(tidy(diagnostics))
}

fn judge(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Error> {
    if diagnostics.iter().any(Diagnostic::is_error) {
        Err(Error::Invalid(diagnostics))
    } else {
        Ok(diagnostics)
    }
}

/// In file order, without repeats.
fn tidy(diagnostics: impl IntoIterator<Item = Diagnostic>) -> Vec<Diagnostic> {
    /// One line can fail once for each of many instances.
    const MOST_PER_PLACE: usize = 5;
    let place = |each: &Diagnostic| {
        each.span
            .as_ref()
            .map(|span| (span.file.name.clone(), span.range.start))
    };
    let mut seen = HashSet::new();
    let mut all: Vec<_> = diagnostics
        .into_iter()
        .filter(|each| seen.insert((place(each), each.message.clone())))
        .collect();
    all.sort_by_cached_key(|each| (place(each), each.severity, each.message.clone()));
    let mut kept = Vec::new();
    for same in all.chunk_by(|a, b| a.span.is_some() && place(a) == place(b)) {
        kept.extend_from_slice(&same[..same.len().min(MOST_PER_PLACE)]);
        if let Some(last) = kept.last_mut().filter(|_| same.len() > MOST_PER_PLACE) {
            last.message += &format!(" (and {} more here)", same.len() - MOST_PER_PLACE);
        }
    }
    kept
}

pub(crate) fn first_text(errors: &[Diagnostic]) -> String {
    errors
        .first()
        .map_or_else(|| "it has a mistake".to_owned(), ToString::to_string)
}

/// Of two holds, the one that goes furthest; the same one whatever their order.
fn graver(a: Option<Rc<Hold>>, b: Option<Rc<Hold>>) -> Option<Rc<Hold>> {
    a.into_iter()
        .chain(b)
        .max_by(|a, b| a.kind.cmp(&b.kind).then_with(|| b.origin.cmp(&a.origin)))
}

/// Gives each instance its recorded fields, and contacts no driver. Outputs with no record are
/// unknown.
#[derive(Default)]
pub(crate) struct Recorded {
    /// What the files say of each resource's keys, which may be more than was applied.
    pub declared: RefCell<BTreeMap<Address, Declared>>,
    /// Mistakes in the keys that guard an object, which `destroy` must not overlook.
    pub misspelt_guards: RefCell<Vec<Diagnostic>>,
    /// What the files say now of each resource with an open intent.
    pub unfinished_blocks: RefCell<BTreeMap<Address, CurrentBlock>>,
    /// The addresses of those resources.
    pub unfinished: HashSet<Address>,
}

pub(crate) struct Declared {
    pub protected: bool,
    pub retain: bool,
}

#[derive(Clone)]
pub(crate) struct CurrentBlock {
    pub config: Value,
    pub adopts: bool,
    pub import: Option<String>,
}

impl<'a> Visitor<'a> for Recorded {
    async fn visit(&self, resolver: &Resolver<'a>, instance: Instance<'a>) -> Held<Value> {
        let Instance {
            address,
            kind,
            config,
            directives,
            earlier,
            lookup,
            ..
        } = instance;
        let state = resolver.session.state.borrow();
        let record = [&address]
            .into_iter()
            .chain(&earlier)
            .find_map(|each| state.current(each))
            .filter(|_| !lookup);
        let (protected, retain) = (directives.settings.protected, directives.settings.retain);
        if self.unfinished.contains(&address) {
            let block = CurrentBlock {
                config: config.clone(),
                adopts: directives.adopt,
                import: directives.import,
            };
            self.unfinished_blocks
                .borrow_mut()
                .insert(address.clone(), block);
        }
        if protected || retain {
            let at = record.map_or(address, |record| record.key.address.clone());
            self.declared
                .borrow_mut()
                .insert(at, Declared { protected, retain });
        }
        Ok(
            match record.filter(|record| record.type_name == kind.described.name) {
                Some(record) => kind.fields_of_record(record),
                None if lookup => kind.unread_fields(&config),
                None => kind.planned_fields(&config, &Value::Null, Value::Unknown),
            },
        )
    }

    fn pass_over(&self, address: Address, guards: Result<Settings, Vec<Diagnostic>>) {
        match guards {
            Ok(Settings {
                protected, retain, ..
            }) => {
                self.declared
                    .borrow_mut()
                    .insert(address, Declared { protected, retain });
            }
            Err(mistakes) => self.misspelt_guards.borrow_mut().extend(mistakes),
        }
    }

    fn uses_recorded_drivers(&self) -> bool {
        true
    }
}
