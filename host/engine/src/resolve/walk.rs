//! Runs one task per node. A task waits for the nodes it needs, so the order comes out of
//! evaluation itself, and a stall is a cycle.

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Poll, Waker};

use caisson_model::Diagnostic;
use caisson_model::values::{self, Answer, Need, NodeId, Query};
use futures_util::stream::{FuturesUnordered, StreamExt};

use super::{Hold, HoldKind, ROOT, Resolver, Task, Visitor};
use crate::Error;

/// Tasks that may be under way, not counting those that wait for another node. It bounds memory and
/// batches.
const ACTIVE_TASKS: usize = 512;

#[derive(Default)]
pub(super) struct Walk<'a> {
    pub queue: VecDeque<Task<'a>>,
    /// A mistake after which there is no use in going on.
    pub refusal: Option<Diagnostic>,
    batch: Vec<(NodeId, Query)>,
    parked: HashMap<NodeId, Parked>,
    /// What each blocked task waits for, and the same by what is awaited.
    blocked: HashMap<NodeId, (NodeId, Until)>,
    waiters: HashMap<(NodeId, Until), Vec<NodeId>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Until {
    Resolved,
    /// All that is inside it is resolved too.
    Finished,
}

enum Parked {
    Asleep(Waker),
    Woken(Wake),
}

enum Wake {
    Ready,
    Answered(Answer),
    InCycle,
}

impl Walk<'_> {
    fn wake(&mut self, task: NodeId, wake: Wake) {
        self.blocked.remove(&task);
        if let Some(Parked::Asleep(waker)) = self.parked.insert(task, Parked::Woken(wake)) {
            waker.wake();
        }
    }

    fn release(&mut self, awaited: (NodeId, Until)) {
        for task in self.waiters.remove(&awaited).unwrap_or_default() {
            // One that was freed from a cycle is no longer waiting.
            if self.blocked.get(&task) == Some(&awaited) {
                self.wake(task, Wake::Ready);
            }
        }
    }
}

impl<'a> Resolver<'a> {
    pub(super) async fn run(&self, visitor: &impl Visitor<'a>) -> Result<(), Error> {
        let mut tasks = FuturesUnordered::new();
        poll_fn(|context| {
            loop {
                if self.session.io.is_interrupted() {
                    return Poll::Ready(Err(Error::Interrupted));
                }
                while let Some(task) = self.next_task(tasks.len()) {
                    tasks.push(self.resolve_task(task, visitor));
                }
                while let Poll::Ready(Some(())) = tasks.poll_next_unpin(context) {}
                if let Some(refusal) = self.walk.borrow_mut().refusal.take() {
                    return Poll::Ready(Err(Error::Invalid(self.diagnostics_with(vec![refusal]))));
                }

                let batch = std::mem::take(&mut self.walk.borrow_mut().batch);
                let (queued, blocked) = (
                    self.walk.borrow().queue.len(),
                    self.walk.borrow().blocked.len(),
                );
                if !batch.is_empty() {
                    let (askers, queries): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
                    for (task, answer) in askers.into_iter().zip(self.answer(queries)?) {
                        self.walk.borrow_mut().wake(task, Wake::Answered(answer));
                    }
                } else if queued > 0 && tasks.len() - blocked < ACTIVE_TASKS {
                    continue;
                } else if tasks.is_empty() {
                    self.ask_for_warnings();
                    return Poll::Ready(Ok(()));
                } else if blocked == tasks.len() {
                    self.break_cycles();
                } else {
                    return Poll::Pending;
                }
            }
        })
        .await
    }

    fn next_task(&self, alive: usize) -> Option<Task<'a>> {
        let mut walk = self.walk.borrow_mut();
        if alive - walk.blocked.len() < ACTIVE_TASKS {
            walk.queue.pop_front()
        } else {
            None
        }
    }

    async fn park(&self, task: NodeId) -> Wake {
        poll_fn(|context| {
            let parked = &mut self.walk.borrow_mut().parked;
            if let Some(Parked::Woken(wake)) = parked.remove(&task) {
                return Poll::Ready(wake);
            }
            parked.insert(task, Parked::Asleep(context.waker().clone()));
            Poll::Pending
        })
        .await
    }

    pub(super) async fn wait(
        &self,
        task: NodeId,
        target: NodeId,
        until: Until,
    ) -> Result<(), Rc<Hold>> {
        let reached = match (until, &self.graph.borrow()[target]) {
            (Until::Resolved, node) => node.value.is_some(),
            (Until::Finished, node) => node.unfinished == 0,
        };
        if reached {
            return Ok(());
        }
        self.walk.borrow_mut().blocked.insert(task, (target, until));
        self.walk
            .borrow_mut()
            .waiters
            .entry((target, until))
            .or_default()
            .push(task);
        match self.park(task).await {
            Wake::InCycle => {
                Err(self.hold(task, HoldKind::Broken, "it is part of a dependency cycle"))
            }
            Wake::Ready | Wake::Answered(_) => Ok(()),
        }
    }

    /// Asks as part of the next batch, and again as the nodes it needs are resolved. Never gives
    /// `Needs`.
    pub(super) async fn ask(&self, task: NodeId, query: Query) -> Result<Answer, Rc<Hold>> {
        loop {
            self.walk.borrow_mut().batch.push((task, query.clone()));
            match self.park(task).await {
                Wake::Answered(Answer::Needs(needs)) => {
                    for need in needs {
                        if let Need::Node(target) = need {
                            self.wait(task, target, Until::Resolved).await?;
                        }
                    }
                }
                Wake::Answered(answer) => return Ok(answer),
                Wake::Ready | Wake::InCycle => {}
            }
        }
    }

    /// Gives a node its value and wakes whoever waited for it.
    pub(super) fn settle(&self, id: NodeId, value: values::Node, hold: Option<Rc<Hold>>) {
        self.define(id, value);
        let (mut graph, mut walk) = (self.graph.borrow_mut(), self.walk.borrow_mut());
        walk.release((id, Until::Resolved));
        if hold.is_some() {
            for outer in graph.outwards(id).collect::<Vec<_>>() {
                graph[outer].hold_within =
                    super::graver(graph[outer].hold_within.take(), hold.clone());
            }
            graph[id].hold = hold;
        }
        let mut finished = id;
        while finished != ROOT {
            graph[finished].unfinished -= 1;
            if graph[finished].unfinished > 0 {
                break;
            }
            walk.release((finished, Until::Finished));
            finished = graph[finished].parent;
        }
    }

    /// Every task is blocked, so following what each waits for must lead into a cycle.
    fn break_cycles(&self) {
        let mut starts: Vec<_> = self.walk.borrow().blocked.keys().copied().collect();
        starts.sort_by_cached_key(|id| {
            let node = &self.graph.borrow()[*id];
            (node.span.map(|span| span.range.start), node.address.clone())
        });
        let mut reached_from = HashMap::new();
        let mut cycles = Vec::new();
        for start in starts {
            let mut path = Vec::new();
            let mut at = start;
            while !reached_from.contains_key(&at) {
                reached_from.insert(at, start);
                path.push(at);
                at = self.awaited_by(at);
            }
            if let Some(first) = path.iter().position(|id| *id == at) {
                cycles.push(path.split_off(first));
            }
        }
        for cycle in cycles {
            self.report_cycle(&cycle);
            self.walk.borrow_mut().wake(cycle[0], Wake::InCycle);
        }
    }

    /// The unresolved node that keeps a blocked task waiting.
    fn awaited_by(&self, task: NodeId) -> NodeId {
        let graph = self.graph.borrow();
        let mut at = self
            .walk
            .borrow()
            .blocked
            .get(&task)
            .map_or(task, |(target, _)| *target);
        while graph[at].value.is_some()
            && let Some(child) = graph[at]
                .children
                .clone()
                .map(NodeId)
                .find(|child| graph[*child].unfinished > 0)
        {
            at = child;
        }
        at
    }

    fn report_cycle(&self, cycle: &[NodeId]) {
        const MOST_SHOWN: usize = 30;
        let graph = self.graph.borrow();
        let name = |id: &NodeId| match graph[*id].role {
            super::Role::Driver => format!("driver {}", graph[*id].address),
            _ => graph[*id].address.to_string(),
        };
        let mut names: Vec<_> = cycle.iter().take(MOST_SHOWN).map(name).collect();
        if cycle.len() > MOST_SHOWN {
            names.push(format!("({} more)", cycle.len() - MOST_SHOWN));
        }
        names.push(name(&cycle[0]));
        let error = Diagnostic::error(format!("dependency cycle: {}", names.join(" -> ")))
            .help("each needs the next; remove one of these references or `dependsOn` entries");
        drop(graph);
        self.report(cycle[0], error);
    }
}
