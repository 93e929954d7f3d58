//! Opens a nested stack that comes from a chart or from manifests.
//!
//! Its objects are rendered first (`chart`, `manifests`). Each is then given its place in the
//! cluster (`objects`) and its place in the order (`order`), and becomes a node of the graph
//! (`nodes`). From there on, it is planned and applied like a resource that was written out.
//!
//! A chart may also need a record of its revision and its random values (`release`), and resources
//! that run its hooks (`hooks`).

mod chart;
pub(super) mod cluster;
pub(crate) mod containers;
mod declared;
mod handovers;
mod hooks;
pub(super) mod instances;
mod kinds;
mod manifests;
pub(super) mod nodes;
mod objects;
mod order;
mod own_objects;
pub(crate) mod records;
mod release;
mod renderer;
mod settings;
mod values;

use std::rc::Rc;

use caisson_model::values::{NodeId, ScopeId, Site};
use caisson_model::{Address, Diagnostic};

use self::declared::Declared;
use self::nodes::Contents;
use self::settings::Settings;
use super::dependencies::follow_depends_on;
use super::driver_choice::choose_driver;
use super::scope::Scope;
use super::task::Task;
use super::unresolved::{ResolveResult, Unresolved, UnresolvedCause};
use super::walk::Walk;
use crate::drivers::client::Client;
use crate::drivers::driver::Driver;
use crate::stack::model::{Block, Generator, Stack};

/// What the command's visitor knows of the apply to come.
#[derive(Clone, Copy)]
pub(super) struct Foresight<'f> {
    pub will_change: &'f dyn Fn(NodeId) -> bool,
    pub is_replace_asked_for: &'f dyn Fn(&Address) -> bool,
}

/// One instance of such a stack, while it is being opened.
struct Generation<'g, 'project> {
    walk: &'g Walk<'project>,
    /// This task is that of the stack's block, so it evaluates in the parent's scope.
    task: &'g Task<'project>,
    generator: &'g Generator,
    /// The scope inside the stack. Its `reads` has all that the objects depend on outside it.
    scope: Scope,
    settings: Settings,
    driver: Rc<Driver>,
    foresight: Foresight<'g>,
    /// The Kubernetes objects among the stack's dependencies.
    declared: Declared,
}

/// `inputs` is the block's `values`. Returns the scope whose outputs the parent sees.
pub(super) async fn open_generated_stack<'project>(
    walk: &Walk<'project>,
    task: &Task<'project>,
    block: &Block,
    generator: &Generator,
    mut scope: Scope,
    inputs: Option<Site>,
    foresight: Foresight<'_>,
) -> ResolveResult<ScopeId> {
    let settings = Settings::evaluate(walk, task, generator, &mut scope.reads).await?;
    follow_depends_on(walk, task, block, &mut scope.reads).await?;
    let driver = kubernetes_driver(walk, task, generator, &mut scope).await;
    walk.set_dependencies(task.node, &scope.reads);
    let driver = driver?;
    walk.require_resolved(&scope.reads)?;

    let mut generation = Generation {
        walk,
        task,
        generator,
        declared: Declared::among(walk, &scope.reads, foresight),
        scope,
        settings,
        driver,
        foresight,
    };
    let contents: Contents = match &generator.chart {
        Some(chart) => generation.contents_of_chart(chart, inputs).await?,
        None => generation.contents_of_manifests().await?,
    };
    generation
        .warn_of_missing_namespace(&contents.objects)
        .await?;
    generation.add_nodes(contents)
}

async fn kubernetes_driver(
    walk: &Walk<'_>,
    task: &Task<'_>,
    generator: &Generator,
    scope: &mut Scope,
) -> ResolveResult<Rc<Driver>> {
    let resource = &generator.resource;
    let Some(binding) = scope.drivers.get(&resource.driver) else {
        let mut error = scope.unknown_driver(&resource.driver);
        if scope.remote_block.is_none() {
            error = error.help(
                "run `caisson driver add kubernetes`, or name another driver here with \
                 `drivers: { kubernetes: NAME }`",
            );
        }
        return Err(walk.fail(task.node, error.at(resource.type_span.clone())));
    };
    choose_driver(walk, task, resource, binding, None, &mut scope.reads).await
}

impl Generation<'_, '_> {
    /// Returns the stack that holds the layers of `valuesFrom`, and its parent's file and folder.
    fn stack(&self) -> &Stack {
        &self.walk.session.project.tree.stacks[self.scope.stack_index]
    }

    /// Returns a client for one of the Kubernetes driver's types.
    fn client(&self, type_name: &str) -> ResolveResult<Client> {
        let Some(Ok(resource_type)) = self.driver.code.static_type(type_name) else {
            let message = format!(
                "driver `{}` has no type `{type_name}`, which charts and manifests need",
                self.driver.name
            );
            let help = "name the built-in one with `drivers: { kubernetes: NAME }`";
            return Err(self.fail(Diagnostic::error(message).help(help)));
        };
        Ok(Client {
            driver: self.driver.clone(),
            resource_type,
        })
    }

    /// A mistake with no place of its own gets that of the stack's name.
    fn fail(&self, mistake: Diagnostic) -> Rc<Unresolved> {
        self.walk.fail(self.task.node, mistake)
    }

    fn warn(&self, warning: Diagnostic) {
        self.walk
            .graph_mut()
            .add_diagnostic(self.task.node, warning);
    }

    fn defer(&self, reason: String) -> Rc<Unresolved> {
        self.walk
            .unresolved(self.task.node, UnresolvedCause::Deferred, reason)
    }

    /// Returns something that the stack depends on and that the apply will change.
    fn changing_dependency(&self) -> Option<Address> {
        let mut reads = self.scope.reads.iter();
        let node = reads.find(|node| (self.foresight.will_change)(**node))?;
        Some(self.walk.address_of(*node))
    }
}
