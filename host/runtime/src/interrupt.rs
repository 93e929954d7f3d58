//! Asks a run to stop, from any thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

/// Asks the commands of one runtime to stop. Once raised it stays raised, for every later command
/// too.
#[derive(Debug, Clone, Default)]
pub struct Interrupt {
    token: CancellationToken,
    listeners: Arc<AtomicUsize>,
}

impl Interrupt {
    /// From now on nothing new starts. The calls that are running finish, and are recorded.
    pub fn raise(&self) {
        self.token.cancel();
    }

    pub fn is_raised(&self) -> bool {
        self.token.is_cancelled()
    }

    /// Returns whether a command is running that would wind down. If not, there is nothing to wait
    /// for.
    pub fn is_heeded(&self) -> bool {
        self.listeners.load(Ordering::SeqCst) > 0
    }

    pub(crate) fn raised(&self) -> impl Future<Output = ()> + use<> {
        self.token.clone().cancelled_owned()
    }

    pub(crate) fn listen(&self) -> Listener {
        self.listeners.fetch_add(1, Ordering::SeqCst);
        Listener(self.listeners.clone())
    }
}

pub(crate) struct Listener(Arc<AtomicUsize>);

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}
