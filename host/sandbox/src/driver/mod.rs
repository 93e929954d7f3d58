//! An opened driver: a pool of instances that share one config and one set of rights.

pub(crate) mod bindings;
mod calls;
mod code;
mod instance;
mod lift;
mod lower;
mod verdict;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use caisson_model::Value;
use caisson_model::driver::{Call, DriverError, Reply};
pub use code::DriverCode;
use instance::Instance;

use crate::host::Access;

/// Clones share the pool. It grows to the number of calls in flight, which the caller bounds.
#[derive(Clone)]
pub struct Driver(Arc<Pool>);

struct Pool {
    code: DriverCode,
    access: Arc<Access>,
    config: bindings::types::Document,
    idle: Mutex<Vec<Instance>>,
    warnings: verdict::Warnings,
}

impl Driver {
    pub(crate) fn new(code: DriverCode, access: Access, config: &Value) -> Self {
        let (access, config) = (Arc::new(access), lower::document(config));
        Self(Arc::new(Pool {
            code,
            access,
            config,
            idle: Mutex::default(),
            warnings: Default::default(),
        }))
    }

    /// Runs one call on an instance of its own. Dropping the future stops the call and drops the
    /// instance.
    pub fn call(
        &self,
        call: Call,
    ) -> impl Future<Output = Result<Reply, DriverError>> + Send + use<> {
        let pool = self.0.clone();
        async move {
            let mut instance = match pool.take_idle() {
                Some(instance) => instance,
                // Boxed, so that the usual call does not carry the space for it.
                None => Box::pin(pool.start()).await?,
            };
            let result = instance
                .call(&call, &pool.code.loaded().description, &pool.warnings)
                .await;
            if instance.is_sound() {
                pool.idle().push(instance);
            }
            result
        }
    }
}

impl Pool {
    fn idle(&self) -> MutexGuard<'_, Vec<Instance>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_idle(&self) -> Option<Instance> {
        std::iter::from_fn(|| self.idle().pop()).find(|instance| !instance.is_stale())
    }

    async fn start(&self) -> Result<Instance, DriverError> {
        let mut instance = Instance::start(self.code.linked(), self.access.clone()).await?;
        instance.configure(&self.config, &self.warnings).await?;
        Ok(instance)
    }
}
