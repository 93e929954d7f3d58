//! Waits for a lease that another run holds, and sees that an interrupt leaves none behind.

use std::time::{Duration, Instant};

use caisson_engine as engine;
use caisson_state::{Error as StateError, Store};

use crate::error::Error;
use crate::hooks::Hooks;
use crate::interrupt::Listener;
use crate::runtime::Runtime;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// While this lives, an interrupt lets the process release its lease before it exits. So drop it
/// after the lease.
#[doc(hidden)]
#[must_use]
pub struct LeaseGuard {
    /// A lease that dies with its process needs none.
    _listener: Option<Listener>,
}

impl Runtime {
    /// Calls `acquire`, which takes a lease in `store`. While another run holds that, it calls it
    /// again, for as long as [`Options::lease_wait`](crate::Options::lease_wait) allows.
    #[doc(hidden)]
    pub fn take_lease<T>(
        &self,
        store: &Store,
        hooks: &mut dyn Hooks,
        mut acquire: impl FnMut() -> Result<T, StateError>,
    ) -> Result<(LeaseGuard, T), Error> {
        let guard = LeaseGuard {
            _listener: store.lease_expires().then(|| self.interrupt().listen()),
        };
        let started = Instant::now();
        let mut pause = FIRST_PAUSE;
        loop {
            let result = acquire();
            let time_left = self.options().lease_wait.saturating_sub(started.elapsed());
            let holder = match result {
                Err(StateError::Held { holder, .. }) if !time_left.is_zero() => holder,
                other => return Ok((guard, other?)),
            };
            if pause == FIRST_PAUSE {
                let holder = holder.map_or("another run".to_owned(), |it| it.to_string());
                let seconds = time_left.as_secs_f64().ceil();
                hooks.notice(&format!(
                    "waiting up to {seconds} s for the lease, which is held by {holder}"
                ));
            }
            self.sleep_unless_interrupted(pause.min(time_left))?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    pub(crate) fn sleep_unless_interrupted(&self, time: Duration) -> Result<(), Error> {
        let raised = self.interrupt().raised();
        let sleep = async { tokio::time::timeout(time, raised).await };
        match self.handle().block_on(sleep) {
            Ok(()) => Err(engine::Error::Interrupted.into()),
            Err(_) => Ok(()),
        }
    }
}
