//! Runs the walk from its first task to its last.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll};

use caisson_model::{Value, values};
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::block::{BlockResult, note_unresolved_block, resolve_block};
use super::catalog_type::judge_missing_type;
use super::cycles::break_cycles;
use super::evaluator::Evaluator;
use super::generated::instances::resolve_generated_node;
use super::graph::Graph;
use super::requirements::judge_requirements;
use super::stack_block::open_root;
use super::task::Task;
use super::task_board::WakeReason;
use super::visitor::Visitor;
use super::walk::Walk;
use crate::drivers::code::DriverCodes;
use crate::reports::diagnostics::sort_diagnostics;
use crate::reports::error::Error;
use crate::session::Session;

pub(crate) struct Resolution<Finding> {
    pub graph: Graph,
    pub evaluator: Evaluator,
    /// What the visitor found, in the order in which its visits ended.
    pub findings: Vec<Finding>,
}

/// Resolves the whole tree. Most mistakes do not end the walk, and are left in the graph's
/// diagnostics.
pub(crate) async fn resolve<V: Visitor>(
    session: &Rc<Session>,
    codes: &Rc<DriverCodes>,
    visitor: &V,
) -> Result<Resolution<V::Finding>, Error> {
    if session.project.tree.stacks.is_empty() {
        return Err(Error::Invalid(session.project.diagnostics().to_vec()));
    }
    let evaluator = Evaluator::new(session)?;
    let walk = Walk::new(session, codes, &evaluator, V::USES_RECORDED_DRIVERS);
    open_root(&walk);

    let mut running = FuturesUnordered::new();
    let mut findings = Vec::new();
    let start = |task| run_task(&walk, task, visitor);
    poll_fn(|context| advance(&walk, &start, &mut running, &mut findings, context)).await?;
    drop(running);

    let fatal_mistake = walk.board().fatal_mistake.take();
    if let Some(mistake) = fatal_mistake {
        let diagnostics = sort_diagnostics(walk.into_graph().diagnostics().chain([mistake]));
        return Err(Error::Invalid(diagnostics));
    }
    evaluator.finish_checks()?;
    let mut graph = walk.into_graph();
    judge_requirements(&mut graph, &evaluator);
    Ok(Resolution {
        graph,
        evaluator,
        findings,
    })
}

/// Runs tasks until the walk is over, or until each of them waits for a driver or for another task.
fn advance<'project, Finding, Running: Future<Output = Option<Finding>>>(
    walk: &Walk<'project>,
    start: &impl Fn(Task<'project>) -> Running,
    running: &mut FuturesUnordered<Running>,
    findings: &mut Vec<Finding>,
    context: &mut Context<'_>,
) -> Poll<Result<(), Error>> {
    loop {
        if walk.session.io.is_interrupted() {
            return Poll::Ready(Err(Error::Interrupted));
        }
        while let Some(task) = walk.board().take_next_task(running.len()) {
            running.push(start(task));
        }
        while let Poll::Ready(Some(finding)) = running.poll_next_unpin(context) {
            findings.extend(finding);
        }

        let mut board = walk.board();
        if board.fatal_mistake.is_some() {
            return Poll::Ready(Ok(()));
        }
        // Each call to the values component has a cost, so the tasks' queries go together.
        let (askers, queries) = board.take_queries();
        if !queries.is_empty() {
            for (asker, answer) in askers.into_iter().zip(walk.evaluator.answer(&queries)?) {
                board.wake(asker, WakeReason::Answered(answer));
            }
        } else if board.can_start_another(running.len()) {
            continue;
        } else if running.is_empty() {
            return Poll::Ready(Ok(()));
        } else if board.blocked_tasks().len() == running.len() {
            break_cycles(&mut walk.graph_mut(), &mut board);
        } else {
            return Poll::Pending;
        }
    }
}

/// Gives the task's node its value, which is unknown if the node cannot be resolved.
async fn run_task<'project, V: Visitor>(
    walk: &Walk<'project>,
    mut task: Task<'project>,
    visitor: &V,
) -> Option<V::Finding> {
    let is_generated = task.generated.is_some();
    let resolved = match task.generated.take() {
        Some(node) => {
            let will_change = |node| visitor.will_change(node);
            Box::pin(resolve_generated_node(walk, &task, *node, &will_change)).await
        }
        None => resolve_block(walk, &task, visitor).await,
    };
    let mut finding = None;
    let result = match resolved {
        Ok(BlockResult::Value(value)) => Ok(value),
        Ok(BlockResult::Instance(instance)) => {
            let visit = Box::pin(visitor.visit(walk, instance)).await;
            finding = visit.finding;
            visit.fields.map(values::Node::Value)
        }
        Ok(BlockResult::MissingType(error)) => {
            Err(judge_missing_type(walk, task.node, error, visitor))
        }
        Err(unresolved) => Err(unresolved),
    };

    match result {
        Ok(value) => walk.evaluator.set_node(task.node, value),
        Err(unresolved) => {
            if !is_generated {
                note_unresolved_block(walk, &task);
            }
            walk.evaluator.set_fields(task.node, Value::Unknown);
            walk.graph_mut().set_unresolved(task.node, unresolved);
        }
    }
    walk.board().finish(&walk.graph(), task.node);
    finding
}
