//! The thread that holds the lease, and makes one transaction of whatever commits are waiting.

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use caisson_engine::protocol::{Milestone, Responder};
use caisson_model::records::Change;
use caisson_state::Lease;

use crate::error::Error;
use crate::hooks::catch_failure;
use crate::runtime::STACK_BYTES;

pub(crate) struct Commit {
    pub changes: Vec<Change>,
    pub milestone: Option<Milestone>,
    pub responder: Responder<Result<(), String>>,
}

pub(crate) struct Writer {
    queue: Sender<Vec<Commit>>,
    thread: JoinHandle<Lease>,
}

impl Writer {
    /// After each transaction, `report` is given its commits and its result.
    pub(crate) fn start(
        mut lease: Lease,
        report: impl Fn(Vec<Commit>, Result<(), String>) + Send + 'static,
    ) -> Result<Self, Error> {
        let (queue, waiting) = mpsc::channel::<Vec<Commit>>();
        let write = move || {
            while let Ok(mut commits) = waiting.recv() {
                commits.extend(waiting.try_iter().flatten());
                let mut changes = Vec::new();
                for commit in &mut commits {
                    changes.append(&mut commit.changes);
                }
                // A panic must not leave the run waiting for ever.
                let result = catch_failure("the state store", || Ok(lease.write(&changes)?));
                report(commits, result);
            }
            lease
        };
        let thread = thread::Builder::new()
            .name("state".into())
            .stack_size(STACK_BYTES)
            .spawn(write);
        Ok(Self {
            queue,
            thread: thread.map_err(Error::io("start a thread"))?,
        })
    }

    pub(crate) fn submit(&self, commits: Vec<Commit>) {
        self.queue
            .send(commits)
            .expect("the thread runs for as long as the queue is open");
    }

    /// Waits for all that was submitted, and gives the lease back.
    pub(crate) fn finish(self) -> Lease {
        drop(self.queue);
        self.thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
