//! The state machine that every command is.
//!
//! Commands are written as `async` functions, so that the compiler builds their states. Nothing
//! here runs by itself. A future advances only inside [`Machine::step`], and the only thing that it
//! can wait for is an event.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use super::io::Io;
use super::request::{Effect, Event};

pub struct Machine<T> {
    io: Io,
    /// This is `None` once the command has ended.
    command: Option<Pin<Box<dyn Future<Output = T>>>>,
    woken: Arc<WakeFlag>,
}

#[non_exhaustive]
pub struct Step<T> {
    pub effects: Vec<Effect>,
    /// The step in which the command ends has its result.
    pub result: Option<T>,
}

struct WakeFlag(AtomicBool);

impl<T> Machine<T> {
    pub(crate) fn new<F: Future<Output = T> + 'static>(command: impl FnOnce(Io) -> F) -> Self {
        let io = Io::default();
        Self {
            command: Some(Box::pin(command(io.clone()))),
            io,
            woken: Arc::new(WakeFlag(AtomicBool::new(true))),
        }
    }

    /// Takes in what has happened, and runs until the command must wait again.
    ///
    /// The first step has no events. `now_ms` is Unix time. The same events at the same times
    /// always give the same effects.
    pub fn step(&mut self, now_ms: u64, events: impl IntoIterator<Item = Event>) -> Step<T> {
        self.io.set_time(now_ms);
        for event in events {
            self.io.deliver(event);
        }
        let waker = Waker::from(self.woken.clone());
        let mut result = None;
        while let Some(command) = &mut self.command {
            if self.woken.0.swap(false, Ordering::Relaxed) {
                if let Poll::Ready(output) = command.as_mut().poll(&mut Context::from_waker(&waker))
                {
                    self.command = None;
                    result = Some(output);
                }
            } else if !self.io.wake_idle_waiters() {
                break;
            }
        }
        Step {
            effects: self.io.take_effects(),
            result,
        }
    }
}

impl Wake for WakeFlag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}
