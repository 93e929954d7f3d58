//! What one instance may use up.

use std::time::Duration;

use caisson_model::limits::REPLY_BYTES;
use wasmtime::ResourceLimiter;

use crate::text::size;

pub(super) const OPEN_HANDLES: usize = 512;
pub(super) const LOG_BYTES: usize = 1 << 20;

/// A limit that stops the call. Each text follows the driver's name.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum LimitExceeded {
    #[error(
        "did not answer within its time limit of {0:?}; if it needs longer, raise its \
         `limits.timeout`"
    )]
    Time(Duration),
    #[error(
        "passed its memory limit of {}; if it needs more, raise its `limits.memory`",
        size(*.0)
    )]
    Memory(u64),
    #[error("logged more than {} in one call", size(LOG_BYTES as u64))]
    Log,
    #[error("sent the host more than the limit of {} at once", size(REPLY_BYTES as u64))]
    Reply,
    #[error("held more than {OPEN_HANDLES} files, streams and connections open")]
    Handles,
}

/// One budget for all of an instance's memories and tables, since a component may have many.
pub(crate) struct MemoryBudget {
    limit: u64,
    used: u64,
}

impl MemoryBudget {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, used: 0 }
    }

    fn spend(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes as u64);
        if self.used > self.limit {
            Err(LimitExceeded::Memory(self.limit).into())
        } else {
            Ok(true)
        }
    }
}

impl ResourceLimiter for MemoryBudget {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.spend(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.spend(
            desired
                .saturating_sub(current)
                .saturating_mul(size_of::<usize>()),
        )
    }

    /// Each memory reserves address space even while it is empty.
    fn memories(&self) -> usize {
        16
    }
}
