//! The state machine that every command is.
//!
//! Commands are written as `async` functions, so that the compiler builds their
//! states. Nothing here runs by itself: a future advances only inside
//! [`Machine::step`], and the only thing it can wait for is an event.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use futures_util::future::{Either, select};

use crate::effect::{Effect, Event, Progress, Request, RequestId, Response};

pub struct Machine<T> {
    io: Io,
    command: Option<Pin<Box<dyn Future<Output = T>>>>,
    woken: Arc<Flag>,
}

pub struct Step<T> {
    pub effects: Vec<Effect>,
    /// Present once, when the command ends.
    pub result: Option<T>,
}

impl<T> Machine<T> {
    pub(crate) fn new<F: Future<Output = T> + 'static>(command: impl FnOnce(Io) -> F) -> Self {
        let io = Io::default();
        Self {
            command: Some(Box::pin(command(io.clone()))),
            io,
            woken: Arc::new(Flag(AtomicBool::new(true))),
        }
    }

    /// Takes what happened, and runs until it must wait again. Start with no events.
    /// `now_ms` is Unix time. The same events at the same times give the same effects.
    pub fn step(&mut self, now_ms: u64, events: impl IntoIterator<Item = Event>) -> Step<T> {
        self.io.0.now_ms.set(now_ms);
        events.into_iter().for_each(|event| self.io.deliver(event));
        let waker = Waker::from(self.woken.clone());
        let mut result = None;
        while let Some(command) = &mut self.command
            && self.woken.0.swap(false, Ordering::Relaxed)
        {
            if let Poll::Ready(output) = command.as_mut().poll(&mut Context::from_waker(&waker)) {
                self.command = None;
                result = Some(output);
            }
        }
        Step {
            effects: self.io.0.effects.take(),
            result,
        }
    }
}

struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// A command's only way to the outside.
#[derive(Clone, Default)]
pub(crate) struct Io(Rc<Shared>);

#[derive(Default)]
struct Shared {
    now_ms: Cell<u64>,
    next_id: Cell<u64>,
    effects: RefCell<Vec<Effect>>,
    open: RefCell<HashMap<RequestId, Slot>>,
    interrupted: Cell<bool>,
    /// Sleeps that end early on an interrupt, in order so that they wake in order.
    pauses: RefCell<std::collections::BTreeSet<RequestId>>,
}

enum Slot {
    Waiting(Waker),
    Answered(Box<Response>),
}

/// Withdraws its request if dropped before the answer.
struct Ticket<'a>(&'a Io, RequestId);

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let Self(Io(shared), id) = *self;
        shared.pauses.borrow_mut().remove(&id);
        if let Some(Slot::Waiting(_)) = shared.open.borrow_mut().remove(&id) {
            shared.effects.borrow_mut().push(Effect::Withdraw(id));
        }
    }
}

impl Ticket<'_> {
    async fn response(self) -> Response {
        poll_fn(|context| {
            let mut open = self.0.0.open.borrow_mut();
            if let Some(Slot::Answered(response)) = open.remove(&self.1) {
                return Poll::Ready(*response);
            }
            open.insert(self.1, Slot::Waiting(context.waker().clone()));
            Poll::Pending
        })
        .await
    }
}

impl Io {
    pub(crate) fn now_ms(&self) -> u64 {
        self.0.now_ms.get()
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.0.interrupted.get()
    }

    pub(crate) fn report(&self, progress: Progress) {
        self.0.effects.borrow_mut().push(Effect::Progress(progress));
    }

    pub(crate) fn request(&self, request: Request) -> impl Future<Output = Response> + '_ {
        self.send(request).response()
    }

    /// For a request that is answered by [`Response::Done`].
    pub(crate) async fn perform(&self, request: Request) -> Result<(), String> {
        match self.request(request).await {
            Response::Done(result) => result,
            _ => Err(MISMATCH.to_owned()),
        }
    }

    /// Sleeps, but no longer than until an interrupt.
    pub(crate) async fn pause(&self, ms: u64) {
        if !self.is_interrupted() {
            let ticket = self.send(Request::Sleep { ms });
            self.0.pauses.borrow_mut().insert(ticket.1);
            ticket.response().await;
        }
    }

    /// Gives nothing, and withdraws what the work asked for, if the deadline comes first.
    pub(crate) async fn until<T>(
        &self,
        deadline_ms: Option<u64>,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let Some(deadline_ms) = deadline_ms else {
            return Some(work.await);
        };
        let timer = self.request(Request::Sleep {
            ms: deadline_ms.saturating_sub(self.now_ms()),
        });
        match select(std::pin::pin!(work), std::pin::pin!(timer)).await {
            Either::Left((output, _)) => Some(output),
            Either::Right(_) => None,
        }
    }

    fn send(&self, request: Request) -> Ticket<'_> {
        let id = RequestId(self.0.next_id.replace(self.0.next_id.get() + 1));
        self.0
            .open
            .borrow_mut()
            .insert(id, Slot::Waiting(Waker::noop().clone()));
        self.0
            .effects
            .borrow_mut()
            .push(Effect::Request(id, request));
        Ticket(self, id)
    }

    fn deliver(&self, event: Event) {
        match event {
            Event::Response(id, response) => {
                if let Some(slot) = self.0.open.borrow_mut().get_mut(&id)
                    && let Slot::Waiting(waker) =
                        std::mem::replace(slot, Slot::Answered(Box::new(response)))
                {
                    waker.wake();
                }
            }
            Event::Interrupt => {
                self.0.interrupted.set(true);
                for id in self.0.pauses.take() {
                    self.0.effects.borrow_mut().push(Effect::Withdraw(id));
                    self.deliver(Event::Response(id, Response::Done(Ok(()))));
                }
            }
        }
    }
}

pub(crate) const MISMATCH: &str = "the host answered a request with the wrong kind of response";
