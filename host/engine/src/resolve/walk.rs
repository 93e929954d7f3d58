//! What the tasks of one walk share, and how they evaluate, wait and fail.

use std::cell::{Ref, RefCell, RefMut};
use std::future::poll_fn;
use std::rc::Rc;

use caisson_model::contract::DriverError;
use caisson_model::values::{Answer, Need, NodeId, Query, Site, Template};
use caisson_model::{Address, Diagnostic, Span, Value, limits};
use caisson_syntax::Node;

use super::definitions::SELF_NODE;
use super::evaluator::{Evaluator, ExtraNames};
use super::generated::cluster::Discovery;
use super::graph::Graph;
use super::task::Task;
use super::task_board::{Awaited, TaskBoard, WakeReason};
use super::unresolved::{ResolveResult, Unresolved, UnresolvedCause};
use crate::drivers::code::DriverCodes;
use crate::drivers::driver::Driver;
use crate::once_per_name::OncePerName;
use crate::reports::error::Error;
use crate::schema::compiled::Schema;
use crate::session::Session;
use crate::stack::leading_zeros::LeadingZero;
use crate::wording::{first_error_text, listed};

/// The tasks run interleaved on one thread, which is why they reach the graph and the board through
/// cells. Neither may stay borrowed across an `await`.
pub(crate) struct Walk<'project> {
    pub session: &'project Rc<Session>,
    pub evaluator: &'project Evaluator,
    pub(super) codes: &'project DriverCodes,
    /// A driver whose config is unknown falls back on the config of the last apply.
    pub(super) uses_recorded_drivers: bool,
    /// What each Kubernetes driver says of its cluster, by the driver's name.
    pub(super) clusters: OncePerName<Result<Option<Rc<Discovery>>, DriverError>>,
    graph: RefCell<Graph>,
    board: RefCell<TaskBoard<'project>>,
}

/// What a visitor may do.
impl Walk<'_> {
    /// Returns the graph so far. It is complete for the visited node and for all that it depends
    /// on.
    pub(crate) fn graph(&self) -> Ref<'_, Graph> {
        self.graph.borrow()
    }

    pub(crate) fn unresolved(
        &self,
        node: NodeId,
        cause: UnresolvedCause,
        reason: impl Into<String>,
    ) -> Rc<Unresolved> {
        Unresolved::new(cause, &self.graph()[node].address, reason)
    }

    /// Waits for a driver that the asking node may not depend on. Returns it if it is then ready.
    pub(crate) async fn wait_for_driver(
        &self,
        asker: NodeId,
        name: &Address,
    ) -> ResolveResult<Option<Rc<Driver>>> {
        // The first pass waits for the block, and the second for the instance that it turns out to
        // have.
        for _ in 0..2 {
            let node = self.graph().driver_node(name);
            if let Some(node) = node {
                self.wait(asker, Awaited::Value(node)).await?;
            }
        }
        Ok(self.graph().driver(name).ok())
    }
}

impl<'project> Walk<'project> {
    pub(super) fn new(
        session: &'project Rc<Session>,
        codes: &'project Rc<DriverCodes>,
        evaluator: &'project Evaluator,
        uses_recorded_drivers: bool,
    ) -> Self {
        Self {
            session,
            evaluator,
            codes,
            uses_recorded_drivers,
            clusters: OncePerName::default(),
            graph: RefCell::new(Graph::new(session.project.clone(), codes.clone())),
            board: RefCell::new(TaskBoard::new()),
        }
    }

    /// Ends the walk, adding what the values component's checks found.
    pub(super) fn into_graph(self) -> Graph {
        let mut graph = self.graph.into_inner();
        for (node, diagnostic) in self.evaluator.take_diagnostics() {
            graph.add_diagnostic(node, diagnostic);
        }
        graph
    }

    pub(super) fn graph_mut(&self) -> RefMut<'_, Graph> {
        self.graph.borrow_mut()
    }

    pub(super) fn board(&self) -> RefMut<'_, TaskBoard<'project>> {
        self.board.borrow_mut()
    }

    pub(super) fn address_of(&self, node: NodeId) -> Address {
        self.graph()[node].address.clone()
    }

    pub(super) fn set_dependencies(&self, node: NodeId, dependencies: &[NodeId]) {
        self.graph_mut().node_mut(node).dependencies = dependencies.to_vec();
    }

    /// Reports a mistake, and returns the reason to leave the node unresolved.
    pub(super) fn fail(&self, node: NodeId, mistake: Diagnostic) -> Rc<Unresolved> {
        self.fail_with_all(node, vec![mistake])
    }

    pub(super) fn fail_with_all(&self, node: NodeId, mistakes: Vec<Diagnostic>) -> Rc<Unresolved> {
        let unresolved =
            self.unresolved(node, UnresolvedCause::Mistake, first_error_text(&mistakes));
        for mistake in mistakes {
            self.graph_mut().add_diagnostic(node, mistake);
        }
        unresolved
    }

    pub(super) fn fail_on_any(&self, node: NodeId, mistakes: Vec<Diagnostic>) -> ResolveResult<()> {
        if mistakes.is_empty() {
            Ok(())
        } else {
            Err(self.fail_with_all(node, mistakes))
        }
    }

    pub(super) fn fail_on_wrong_answer(&self, node: NodeId) -> Rc<Unresolved> {
        self.fail(
            node,
            Diagnostic::error(Error::wrong_kind_of_answer().to_string()),
        )
    }

    /// Whatever depends on an unresolved node is unresolved too.
    pub(super) fn require_resolved(&self, dependencies: &[NodeId]) -> ResolveResult<()> {
        let Some(unresolved) = self.graph().most_serious_within(dependencies) else {
            return Ok(());
        };
        let state = match unresolved.cause {
            UnresolvedCause::Deferred => "is deferred",
            UnresolvedCause::Failed => "failed",
            UnresolvedCause::Mistake => "could not be planned",
        };
        let reason = format!("it depends on `{}`, which {state}", unresolved.origin);
        Err(Unresolved::new(
            unresolved.cause,
            &unresolved.origin,
            reason,
        ))
    }

    /// Defers the node if a value that the plan cannot do without is unknown. `what` names the
    /// value.
    pub(super) fn require_known(
        &self,
        node: NodeId,
        reads: &[NodeId],
        value: &Value,
        what: &str,
    ) -> ResolveResult<()> {
        self.set_dependencies(node, reads);
        self.require_resolved(reads)?;
        if value.has_unknown() {
            return Err(self.defer(node, what, reads));
        }
        Ok(())
    }

    pub(super) fn defer(&self, node: NodeId, what: &str, reads: &[NodeId]) -> Rc<Unresolved> {
        let mut causes = Vec::new();
        for read in reads {
            if self.evaluator.has_unknown_fields(*read) {
                causes.push(self.address_of(*read));
            }
        }
        causes.sort();
        causes.dedup();
        let verb = if causes.len() == 1 { "is" } else { "are" };
        let reason = format!(
            "{what} will be known once {} {verb} applied",
            listed(causes)
        );
        self.unresolved(node, UnresolvedCause::Deferred, reason)
    }

    /// Passing the limit ends the walk. Otherwise the refusal would have to wait until all that
    /// fits had been evaluated.
    pub(super) fn require_room(
        &self,
        node: NodeId,
        more_nodes: usize,
        span: Span,
    ) -> ResolveResult<()> {
        if self.graph().len().saturating_add(more_nodes) <= limits::INSTANCES {
            return Ok(());
        }
        let error = Diagnostic::error(format!(
            "the stack would pass the limit of {} instances",
            limits::INSTANCES
        ));
        let error = error.at(span).help("split the stack");
        let unresolved = self.unresolved(node, UnresolvedCause::Mistake, error.to_string());
        self.board().fatal_mistake.get_or_insert(error);
        Err(unresolved)
    }

    /// Warns of, or refuses, the numbers such as `0400` in a config as it was written.
    pub(super) fn check_leading_zeros(
        &self,
        node: NodeId,
        config: Option<&Node>,
        schema: &Schema,
    ) -> ResolveResult<()> {
        let Some(config) = config else { return Ok(()) };
        let mut mistakes = Vec::new();
        for zero in LeadingZero::find_in(config) {
            match schema.judge_leading_zero(&zero) {
                Some(mistake) if mistake.is_error() => mistakes.push(mistake),
                Some(warning) => self.graph_mut().add_diagnostic(node, warning),
                None => {}
            }
        }
        self.fail_on_any(node, mistakes)
    }

    /// Returns a piece of the task's block as something to evaluate. It is checked once, too.
    pub(super) fn site(&self, task: &Task<'_>, yaml: &Node, names: ExtraNames) -> Site {
        self.site_of_template(task, yaml, names, None, || yaml.to_template())
    }

    /// Does the same as [`Self::site`], for a template that `make` shapes by a schema.
    pub(super) fn site_of_template(
        &self,
        task: &Task<'_>,
        yaml: &Node,
        mut names: ExtraNames,
        schema: Option<&Schema>,
        make: impl FnOnce() -> Template,
    ) -> Site {
        names.each = task.block.header().for_each.is_some();
        let scope = task.scope.id;
        Site {
            scope,
            template: self
                .evaluator
                .checked_template(scope, yaml, names, schema, make),
            each: task.element.as_ref().map(|element| element.each.clone()),
        }
    }

    /// Evaluates a piece of the task's block, and adds the nodes that it read to `reads`.
    pub(super) async fn evaluate(
        &self,
        task: &Task<'_>,
        yaml: &Node,
        reads: &mut Vec<NodeId>,
    ) -> ResolveResult<Value> {
        if !yaml.has_expression() {
            return Ok(yaml.to_template().tree);
        }
        let site = self.site(task, yaml, ExtraNames::default());
        self.ask_for_value(task.node, Query::Value(site), reads)
            .await
    }

    pub(super) async fn ask_for_value(
        &self,
        node: NodeId,
        query: Query,
        reads: &mut Vec<NodeId>,
    ) -> ResolveResult<Value> {
        match self.ask(node, query).await? {
            Answer::Value {
                value,
                reads: new_reads,
            } => {
                self.evaluator.confine(&new_reads, &value);
                reads.extend(new_reads.into_iter().filter(|read| *read != SELF_NODE));
                Ok(value)
            }
            Answer::Failed(problems) => {
                Err(self.fail_with_all(node, self.evaluator.diagnostics(problems)))
            }
            _ => Err(self.fail_on_wrong_answer(node)),
        }
    }

    /// Asks as part of the next batch, and again whenever the nodes that the query needed have got
    /// their values. So the answer is never `Needs`.
    pub(super) async fn ask(&self, node: NodeId, query: Query) -> ResolveResult<Answer> {
        loop {
            self.board().add_query(node, query.clone());
            match self.sleep(node).await {
                WakeReason::Answered(Answer::Needs(needs)) => {
                    for need in needs {
                        if let Need::Node(needed) = need {
                            self.wait(node, Awaited::Value(needed)).await?;
                        }
                    }
                }
                WakeReason::Answered(answer) => return Ok(answer),
                WakeReason::Unblocked | WakeReason::InCycle => {}
            }
        }
    }

    pub(super) async fn wait(&self, node: NodeId, awaited: Awaited) -> ResolveResult<()> {
        // `self` is no node of the graph, and always has a value.
        if awaited == Awaited::Value(SELF_NODE) || self.board().has_happened(awaited) {
            return Ok(());
        }
        self.board().block(node, awaited);
        match self.sleep(node).await {
            WakeReason::InCycle => Err(self.unresolved(
                node,
                UnresolvedCause::Mistake,
                "it is part of a dependency cycle",
            )),
            WakeReason::Unblocked | WakeReason::Answered(_) => Ok(()),
        }
    }

    async fn sleep(&self, node: NodeId) -> WakeReason {
        poll_fn(|context| self.board().poll_woken(node, context.waker())).await
    }
}
