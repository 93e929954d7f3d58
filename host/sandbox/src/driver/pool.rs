//! An opened driver: a pool of instances that share one config and one set of rights.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use caisson_model::Value;
use caisson_model::contract::{Call, CatalogEntry, CatalogFields, DriverError, Reply};

use super::call_result::{self, Warnings};
use super::catalog_cache::CatalogCache;
use super::catalog_instance::CatalogInstance;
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
    /// This leaves out the catalog-only fields.
    config: Document,
    idle: Mutex<Vec<Instance>>,
    /// Without catalog-only fields there is none, and any instance serves the catalog.
    catalog_instance: Option<CatalogInstance>,
    warnings: Warnings,
    /// The entries that the caller has restored, by their type's name.
    catalog_entries: Mutex<HashMap<String, Arc<CatalogEntry>>>,
    /// A driver without a catalog has none.
    catalog_cache: Option<CatalogCache>,
}

/// An instance that is serving the catalog.
struct CatalogTurn<'p> {
    instance: Instance,
    /// The catalog's own instance goes back here. Any other goes among the idle ones.
    home: Option<tokio::sync::MutexGuard<'p, Option<Instance>>>,
}

impl Driver {
    pub(crate) fn new(
        code: DriverCode,
        access: Access,
        mut config: Value,
        catalog_fields: &CatalogFields,
        catalog_cache: Option<CatalogCache>,
    ) -> Self {
        let mut catalog_instance = None;
        if !catalog_fields.names().is_empty() {
            let catalog_only = catalog_fields.take_from(&mut config);
            catalog_instance = Some(CatalogInstance::new(&config, catalog_only));
        }
        Self(Arc::new(Pool {
            code,
            access: Arc::new(access),
            config: lower::document(&config),
            idle: Mutex::default(),
            catalog_instance,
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
                Call::ListTypes { page } => Box::pin(pool.list_types(page)).await,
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
        let earlier = cache.and_then(|cache| cache.earlier(&type_name));
        let mut turn = self.catalog_turn().await?;
        let result = match &earlier {
            Some(entry) => {
                let instance = &mut turn.instance;
                instance
                    .refresh_type(&type_name, entry.definition.clone(), &self.warnings)
                    .await
            }
            None => {
                let type_name = type_name.clone();
                self.run_on(&mut turn.instance, Call::DescribeType { type_name })
                    .await
            }
        };
        self.end_catalog_turn(turn);
        let reply = result?;
        if let (Some(cache), Reply::CatalogEntry(entry)) = (cache, &reply)
            && (earlier.is_none() || entry.as_deref() != earlier.as_ref())
        {
            cache.keep(&type_name, entry.as_deref());
        }
        Ok(reply)
    }

    async fn list_types(&self, page: Option<String>) -> Result<Reply, DriverError> {
        let mut turn = self.catalog_turn().await?;
        let result = self
            .run_on(&mut turn.instance, Call::ListTypes { page })
            .await;
        self.end_catalog_turn(turn);
        result
    }

    /// Waits for an instance that can serve the catalog. A call's time limit starts only after this.
    async fn catalog_turn(&self) -> Result<CatalogTurn<'_>, DriverError> {
        let Some(catalog) = &self.catalog_instance else {
            return Ok(CatalogTurn {
                instance: self.take_or_start().await?,
                home: None,
            });
        };
        let mut home = catalog.idle.lock().await;
        let instance = match home.take() {
            Some(instance) if !instance.is_stale() => instance,
            _ => {
                let mut instance = Instance::start(self.code.linked(), self.access.clone()).await?;
                let (config, texts) = (catalog.config.clone(), catalog.texts.clone());
                instance
                    .configure_catalog(config, texts, &self.warnings)
                    .await?;
                instance
            }
        };
        Ok(CatalogTurn {
            instance,
            home: Some(home),
        })
    }

    fn end_catalog_turn(&self, CatalogTurn { instance, home }: CatalogTurn<'_>) {
        match home {
            Some(mut home) => *home = Some(instance).filter(Instance::is_usable),
            None => self.put_back(instance),
        }
    }

    async fn run(&self, call: Call) -> Result<Reply, DriverError> {
        let mut instance = self.take_or_start().await?;
        let result = self.run_on(&mut instance, call).await;
        self.put_back(instance);
        result
    }

    async fn take_or_start(&self) -> Result<Instance, DriverError> {
        match self.take_idle() {
            Some(instance) => Ok(instance),
            // Boxed, so that the usual call does not carry the space for it.
            None => Box::pin(self.start()).await,
        }
    }

    fn put_back(&self, instance: Instance) {
        if instance.is_usable() {
            lock(&self.idle).push(instance);
        }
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
