//! A command's side of the protocol, which is its only way to the outside.

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use caisson_model::Address;
use caisson_model::contract::LoadedDriver;
use caisson_model::setup::DriverSource;
use futures_util::future::{Either, select};

use super::request::{Effect, Event, EventContent, Progress, Request, RequestId, Responder};

#[derive(Clone, Default)]
pub(crate) struct Io(Rc<RefCell<Exchange>>);

/// What passes between the machine and its command.
#[derive(Default)]
struct Exchange {
    now_ms: u64,
    is_interrupted: bool,
    next_request: u64,
    /// The effects of the step that is running.
    effects: Vec<Effect>,
    open_requests: HashMap<RequestId, ReplySlot>,
    /// The sleeps that an interrupt cuts short. They are sorted, so that they wake in a fixed
    /// order.
    pauses: BTreeSet<RequestId>,
    idle_waiters: Vec<Waker>,
    /// How often the idle waiters have been woken.
    idle_count: u64,
}

enum ReplySlot {
    Waiting(Waker),
    Answered(Box<dyn Any + Send>),
}

/// The reply to a request that has been sent. Dropping it early withdraws the request.
pub(crate) struct PendingReply<'io, T> {
    io: &'io Io,
    id: RequestId,
    reply_type: PhantomData<fn() -> T>,
}

impl Io {
    /// Returns the Unix time of the step that is running.
    pub(crate) fn now_ms(&self) -> u64 {
        self.0.borrow().now_ms
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.0.borrow().is_interrupted
    }

    pub(crate) fn report(&self, progress: Progress) {
        self.0.borrow_mut().effects.push(Effect::Progress(progress));
    }

    pub(crate) fn report_waiting(&self, resource: &Address, reason: String) {
        self.report(Progress::Waiting {
            resource: resource.clone(),
            reason,
        });
    }

    /// Sends the request that `make` builds around its responder, without waiting to be polled.
    pub(crate) fn request<T: Send + 'static>(
        &self,
        make: impl FnOnce(Responder<T>) -> Request,
    ) -> PendingReply<'_, T> {
        let id = RequestId(self.0.borrow().next_request);
        let request = make(Responder::new(id));
        let mut exchange = self.0.borrow_mut();
        exchange.next_request += 1;
        exchange
            .open_requests
            .insert(id, ReplySlot::Waiting(Waker::noop().clone()));
        exchange.effects.push(Effect::Request(request));
        PendingReply {
            io: self,
            id,
            reply_type: PhantomData,
        }
    }

    pub(crate) async fn load_driver(
        &self,
        name: &str,
        source: &DriverSource,
    ) -> Result<Arc<LoadedDriver>, String> {
        let (name, source) = (name.to_owned(), source.clone());
        self.request(|responder| Request::LoadDriver {
            name,
            source,
            responder,
        })
        .await
    }

    /// Sleeps, but no longer than until an interrupt.
    pub(crate) async fn pause(&self, ms: u64) {
        if self.is_interrupted() {
            return;
        }
        let sleep = self.request(|responder| Request::Sleep { ms, responder });
        self.0.borrow_mut().pauses.insert(sleep.id);
        sleep.await;
    }

    /// Returns `None`, and withdraws whatever the work asked for, if the deadline comes first.
    pub(crate) async fn with_deadline<T>(
        &self,
        deadline_ms: Option<u64>,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let Some(deadline_ms) = deadline_ms else {
            return Some(work.await);
        };
        let ms = deadline_ms.saturating_sub(self.now_ms());
        let timer = self.request(|responder| Request::Sleep { ms, responder });
        match select(pin!(work), timer).await {
            Either::Left((output, _)) => Some(output),
            Either::Right(_) => None,
        }
    }

    /// Waits until no other part of the command can advance in this step. No time passes.
    pub(crate) async fn wait_until_idle(&self) {
        let count_at_start = self.0.borrow().idle_count;
        poll_fn(|context| {
            let mut exchange = self.0.borrow_mut();
            if exchange.idle_count > count_at_start {
                return Poll::Ready(());
            }
            exchange.idle_waiters.push(context.waker().clone());
            Poll::Pending
        })
        .await;
    }

    pub(super) fn set_time(&self, now_ms: u64) {
        self.0.borrow_mut().now_ms = now_ms;
    }

    pub(super) fn take_effects(&self) -> Vec<Effect> {
        std::mem::take(&mut self.0.borrow_mut().effects)
    }

    /// Returns whether there were any to wake.
    pub(super) fn wake_idle_waiters(&self) -> bool {
        let mut exchange = self.0.borrow_mut();
        exchange.idle_count += 1;
        let had_waiters = !exchange.idle_waiters.is_empty();
        for waker in exchange.idle_waiters.drain(..) {
            waker.wake();
        }
        had_waiters
    }

    pub(super) fn deliver(&self, event: Event) {
        let mut exchange = self.0.borrow_mut();
        match event.0 {
            EventContent::Reply(id, reply) => exchange.answer(id, reply),
            EventContent::Interrupt => {
                exchange.is_interrupted = true;
                for id in std::mem::take(&mut exchange.pauses) {
                    exchange.effects.push(Effect::Withdraw(id));
                    exchange.answer(id, Box::new(()));
                }
            }
        }
    }
}

impl Exchange {
    fn answer(&mut self, id: RequestId, reply: Box<dyn Any + Send>) {
        // A request that was withdrawn has no slot.
        if let Some(slot) = self.open_requests.get_mut(&id)
            && let ReplySlot::Waiting(waker) = std::mem::replace(slot, ReplySlot::Answered(reply))
        {
            waker.wake();
        }
    }
}

impl<T: 'static> Future for PendingReply<'_, T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let open_requests = &mut self.io.0.borrow_mut().open_requests;
        // A reply of another type can only have been meant for another machine, so it is ignored.
        if let Some(ReplySlot::Answered(reply)) = open_requests.remove(&self.id)
            && let Ok(reply) = reply.downcast()
        {
            return Poll::Ready(*reply);
        }
        open_requests.insert(self.id, ReplySlot::Waiting(context.waker().clone()));
        Poll::Pending
    }
}

impl<T> Drop for PendingReply<'_, T> {
    fn drop(&mut self) {
        let mut exchange = self.io.0.borrow_mut();
        exchange.pauses.remove(&self.id);
        if let Some(ReplySlot::Waiting(_)) = exchange.open_requests.remove(&self.id) {
            exchange.effects.push(Effect::Withdraw(self.id));
        }
    }
}
