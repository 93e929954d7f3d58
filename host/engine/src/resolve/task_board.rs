//! Keeps track of the walk's tasks: which have yet to start, and what the others are waiting for.

use std::collections::{HashMap, VecDeque};
use std::task::{Poll, Waker};

use caisson_model::Diagnostic;
use caisson_model::values::{Answer, NodeId, Query};

use super::graph::{Graph, ROOT};
use super::task::Task;

/// How many tasks may be under way, not counting those that wait for another node. This bounds
/// memory, and the size of a batch of queries.
const MOST_ACTIVE_TASKS: usize = 512;

/// A task is known by the id of its node.
pub(super) struct TaskBoard<'project> {
    queue: VecDeque<Task<'project>>,
    progress: Vec<NodeProgress>,
    /// The queries that go to the values component in the next batch.
    queries: Vec<(NodeId, Query)>,
    wait_states: HashMap<NodeId, WaitState>,
    /// What each blocked task waits for.
    blocked: HashMap<NodeId, Awaited>,
    /// The same, the other way round.
    waiters: HashMap<Awaited, Vec<NodeId>>,
    /// A mistake after which there is no use in going on.
    pub fatal_mistake: Option<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Awaited {
    /// The node has a value.
    Value(NodeId),
    /// The node and everything inside it have values.
    AllValues(NodeId),
}

pub(super) enum WakeReason {
    Unblocked,
    Answered(Answer),
    InCycle,
}

enum WaitState {
    Asleep(Waker),
    Woken(WakeReason),
}

struct NodeProgress {
    has_value: bool,
    /// This counts the node itself until it has a value, and each child until that is finished.
    unfinished: u32,
}

impl<'project> TaskBoard<'project> {
    pub(super) fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            // The root has no task, and nothing can wait for all of it.
            progress: vec![NodeProgress {
                has_value: true,
                unfinished: 1,
            }],
            queries: Vec::new(),
            wait_states: HashMap::new(),
            blocked: HashMap::new(),
            waiters: HashMap::new(),
            fatal_mistake: None,
        }
    }

    /// Queues the task of the node that was added to the graph last.
    pub(super) fn add_task(&mut self, parent: NodeId, task: Task<'project>) {
        self.progress.push(NodeProgress {
            has_value: false,
            unfinished: 1,
        });
        self.progress[parent.0 as usize].unfinished += 1;
        self.queue.push_back(task);
    }

    /// `started` is the number of tasks that have started and not ended.
    pub(super) fn can_start_another(&self, started: usize) -> bool {
        !self.queue.is_empty() && started - self.blocked.len() < MOST_ACTIVE_TASKS
    }

    pub(super) fn take_next_task(&mut self, started: usize) -> Option<Task<'project>> {
        if self.can_start_another(started) {
            self.queue.pop_front()
        } else {
            None
        }
    }

    pub(super) fn add_query(&mut self, task: NodeId, query: Query) {
        self.queries.push((task, query));
    }

    /// Returns the tasks that have asked something, and their queries.
    pub(super) fn take_queries(&mut self) -> (Vec<NodeId>, Vec<Query>) {
        std::mem::take(&mut self.queries).into_iter().unzip()
    }

    pub(super) fn has_happened(&self, awaited: Awaited) -> bool {
        match awaited {
            Awaited::Value(node) => self.progress[node.0 as usize].has_value,
            Awaited::AllValues(node) => self.progress[node.0 as usize].unfinished == 0,
        }
    }

    pub(super) fn block(&mut self, task: NodeId, awaited: Awaited) {
        self.blocked.insert(task, awaited);
        self.waiters.entry(awaited).or_default().push(task);
    }

    pub(super) fn blocked_tasks(&self) -> impl ExactSizeIterator<Item = NodeId> {
        self.blocked.keys().copied()
    }

    /// Returns the node without a value that keeps a blocked task waiting.
    pub(super) fn blocker_of(&self, graph: &Graph, task: NodeId) -> NodeId {
        let mut node = match self.blocked.get(&task) {
            Some(Awaited::Value(node) | Awaited::AllValues(node)) => *node,
            None => task,
        };
        while self.has_happened(Awaited::Value(node))
            && let Some(child) = graph[node]
                .children()
                .find(|child| !self.has_happened(Awaited::AllValues(*child)))
        {
            node = child;
        }
        node
    }

    pub(super) fn poll_woken(&mut self, task: NodeId, waker: &Waker) -> Poll<WakeReason> {
        if let Some(WaitState::Woken(reason)) = self.wait_states.remove(&task) {
            return Poll::Ready(reason);
        }
        self.wait_states
            .insert(task, WaitState::Asleep(waker.clone()));
        Poll::Pending
    }

    pub(super) fn wake(&mut self, task: NodeId, reason: WakeReason) {
        self.blocked.remove(&task);
        if let Some(WaitState::Asleep(waker)) =
            self.wait_states.insert(task, WaitState::Woken(reason))
        {
            waker.wake();
        }
    }

    /// Notes that a node has its value, and wakes the tasks that waited for that.
    pub(super) fn finish(&mut self, graph: &Graph, node: NodeId) {
        self.progress[node.0 as usize].has_value = true;
        self.wake_waiters(Awaited::Value(node));

        // This may have been the last unfinished node in the collections and stacks around it.
        let mut outer = node;
        while outer != ROOT {
            let progress = &mut self.progress[outer.0 as usize];
            progress.unfinished -= 1;
            if progress.unfinished > 0 {
                break;
            }
            self.wake_waiters(Awaited::AllValues(outer));
            outer = graph[outer].parent;
        }
    }

    fn wake_waiters(&mut self, awaited: Awaited) {
        for task in self.waiters.remove(&awaited).unwrap_or_default() {
            // A task that was freed from a cycle is no longer waiting.
            if self.blocked.get(&task) == Some(&awaited) {
                self.wake(task, WakeReason::Unblocked);
            }
        }
    }
}
