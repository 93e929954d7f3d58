//! The thread that holds the lease, and makes one transaction of whatever commits are waiting.

use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};

use caisson_engine::{Milestone, RequestId};
use caisson_model::state::Change;
use caisson_state::Lease;

use crate::Error;
use crate::event_loop::Message;
use crate::runtime::STACK_BYTES;

pub(crate) struct Commit {
    pub id: RequestId,
    pub changes: Vec<Change>,
    pub milestone: Option<Milestone>,
}

pub(crate) struct Writer {
    queue: Sender<Vec<Commit>>,
    thread: JoinHandle<Lease>,
}

impl Writer {
    pub(crate) fn start(mut lease: Lease, replies: Sender<Message>) -> Result<Self, Error> {
        let (queue, waiting) = mpsc::channel::<Vec<Commit>>();
        let write = move || {
            while let Ok(mut group) = waiting.recv() {
                group.extend(waiting.try_iter().flatten());
                let changes: Vec<_> = group
                    .iter_mut()
                    .flat_map(|commit| std::mem::take(&mut commit.changes))
                    .collect();
                // A panic must not leave the run waiting for ever.
                let result =
                    crate::hooks::guarded("the state store", || Ok(lease.commit(&changes)?));
                // The run may have ended without waiting for the answer.
                drop(replies.send(Message::Committed(group, result)));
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

    /// Waits for what was submitted.
    pub(crate) fn finish(self) -> Lease {
        drop(self.queue);
        self.thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}
