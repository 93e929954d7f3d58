//! An opened driver: a pool of instances that share one config and one set of rights.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use caisson_model::Value;
use caisson_model::contract::{Call, CatalogEntry, DriverError, Reply};

use super::call_result::{self, Warnings};
use super::catalog_cache::CatalogCache;
use super::code::DriverCode;
use super::instance::Instance;
use super::lower;
use crate::bindings::types::Document;
use crate::host::Access;

/// Clones share the pool. It grows to the number of calls in flight, which the caller bounds.
#[derive(Clone)]
pub struct Driver(Arc<Pool>);

struct Pool {
    code: DriverCode,
    access: Arc<Access>,
    config: Document,
    idle: Mutex<Vec<Instance>>,
    warnings: Warnings,
    /// The entries that the caller has restored, by their type's name.
    catalog_entries: Mutex<HashMap<String, Arc<CatalogEntry>>>,
    /// A driver without a catalog has none.
    catalog_cache: Option<CatalogCache>,
}

impl Driver {
    pub(crate) fn new(
        code: DriverCode,
        access: Access,
        config: &Value,
        catalog_cache: Option<CatalogCache>,
    ) -> Self {
        Self(Arc::new(Pool {
            code,
            access: Arc::new(access),
            config: lower::document(config),
            idle: Mutex::default(),
            warnings: Warnings::default(),
            catalog_entries: Mutex::default(),
            catalog_cache,
        }))
    }

    /// Runs one call on an instance of its own. Dropping the future stops the call and drops the
    /// instance.
    ///
    /// [`Call::RestoreType`] runs nothing by itself. Each instance is given the entry just before
    /// its first call about that type, and that call fails if the driver refuses the entry.
    pub fn send(
        &self,
        call: Call,
    ) -> impl Future<Output = Result<Reply, DriverError>> + Send + use<> {
        let pool = self.0.clone();
        async move {
            match call {
                Call::RestoreType { entry } => pool.remember(entry),
                // Boxed, so that the usual call does not carry the space for it.
                Call::DescribeType { type_name } => Box::pin(pool.describe_type(type_name)).await,
                call => pool.run(call).await,
            }
        }
    }
}

impl Pool {
    fn remember(&self, entry: CatalogEntry) -> Result<Reply, DriverError> {
        if !self.code.described().abilities.catalog {
            return Err(call_result::unsupported(&self.access.name, "catalog"));
        }
        let type_name = entry.resource_type.name.clone();
        lock(&self.catalog_entries).insert(type_name, Arc::new(entry));
        Ok(Reply::Done)
    }

    async fn describe_type(&self, type_name: String) -> Result<Reply, DriverError> {
        let cache = self.catalog_cache.as_ref();
        if let Some(entry) = cache.and_then(|cache| cache.get(&type_name)) {
            return Ok(Reply::CatalogEntry(Some(Box::new(entry))));
        }
        let call = Call::DescribeType {
            type_name: type_name.clone(),
        };
        let reply = self.run(call).await?;
        if let (Some(cache), Reply::CatalogEntry(entry)) = (cache, &reply) {
            cache.keep(&type_name, entry.as_deref());
        }
        Ok(reply)
    }

    async fn run(&self, call: Call) -> Result<Reply, DriverError> {
        let mut instance = match self.take_idle() {
            Some(instance) => instance,
            // Boxed, so that the usual call does not carry the space for it.
            None => Box::pin(self.start()).await?,
        };
        let result = self.run_on(&mut instance, call).await;
        if instance.is_usable() {
            lock(&self.idle).push(instance);
        }
        result
    }

    async fn run_on(&self, instance: &mut Instance, call: Call) -> Result<Reply, DriverError> {
        let Some(type_name) = call.type_name() else {
            return instance.call(call, None, &self.warnings).await;
        };
        let entry = lock(&self.catalog_entries).get(type_name).cloned();
        let resource_type = match &entry {
            Some(entry) => {
                Box::pin(instance.restore(entry, &self.warnings)).await?;
                Some(&entry.resource_type)
            }
            None => self.code.described().description.type_named(type_name),
        };
        instance.call(call, resource_type, &self.warnings).await
    }

    fn take_idle(&self) -> Option<Instance> {
        loop {
            let instance = lock(&self.idle).pop()?;
            if !instance.is_stale() {
                return Some(instance);
            }
        }
    }

    async fn start(&self) -> Result<Instance, DriverError> {
        let mut instance = Instance::start(self.code.linked(), self.access.clone()).await?;
        instance
            .configure(self.config.clone(), &self.warnings)
            .await?;
        Ok(instance)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
