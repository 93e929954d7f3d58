//! The exported functions of one instance, each checked against its type in the contract.

use wasmtime::component::{ComponentNamedList, Func, Instance, Lift, Lower, TypedFunc};
use wasmtime::{Store, format_err};

use super::adapter;
use super::interfaces::{ContractVersion, Interfaces};
use super::lift::Rejection;
use crate::bindings::retention::Step;
use crate::bindings::types::{self, Difference, Document, Found, Prior, Progress, Selector};
use crate::bindings::{batch, catalog, change_sets, lister};
use crate::host::Host;

/// What a batch answers: one result for each item.
pub(super) type ItemResults<T> = Vec<Result<T, types::Error>>;

/// An exported function that takes the parameters `P`, and gives a `T` or the contract's error.
pub(super) enum Function<P, T> {
    V0_2(TypedFunc<P, (Result<T, types::Error>,)>),
    V0_1(TypedFunc<P, (Result<T, adapter::Error>,)>),
    /// The driver does not export this optional interface.
    Missing(&'static str),
}

pub(super) struct Exports {
    describe: Func,
    version: ContractVersion,
    pub(super) configure: Function<(Document,), ()>,
    pub(super) target: Function<(), String>,
    pub(super) diff: Function<(String, Option<Prior>, Document), Difference>,
    pub(super) read: Function<(String, Selector), Option<Found>>,
    pub(super) create: Function<(String, Document, String), Progress>,
    pub(super) update: Function<(String, Prior, Document, String), Progress>,
    pub(super) delete: Function<(String, Prior, String), Progress>,
    pub(super) poll: Function<(String, String), Progress>,
    pub(super) discard: Function<(String, Document, String), ()>,
    pub(super) replace: Function<(String, Prior, Document, String), Progress>,
    pub(super) finalize: Function<(Vec<String>,), ()>,
    pub(super) start_change_sets: Function<(String, Prior, String), Vec<String>>,
    pub(super) describe_change_set: Function<(String, Option<String>), change_sets::Page>,
    pub(super) clean_up_change_sets: Function<(String, Prior, Vec<String>, bool), ()>,
    pub(super) plan_retention: Function<(String, Prior), Vec<Step>>,
    pub(super) retain: Function<(String, Prior, Vec<Step>, String), Progress>,
    pub(super) release: Function<(String, Prior, Vec<Step>, String), Progress>,
    pub(super) configure_catalog: Function<(Document, Vec<catalog::TextField>), ()>,
    pub(super) list_types: Function<(Option<String>,), catalog::TypePage>,
    pub(super) describe_type: Function<(String,), Option<catalog::Entry>>,
    pub(super) refresh_type: Function<(String, String), Option<catalog::Entry>>,
    pub(super) restore_type: Function<(String, String), ()>,
    pub(super) list_objects: Function<(String, Document, Option<String>), lister::ObjectPage>,
    pub(super) read_many: Function<(String, Vec<Selector>), ItemResults<Option<Found>>>,
    pub(super) diff_many: Function<(String, Vec<batch::Comparison>), ItemResults<Difference>>,
}

impl Exports {
    pub(super) fn load(
        interfaces: &Interfaces,
        store: &mut Store<Host>,
        instance: Instance,
    ) -> wasmtime::Result<Self> {
        let mut finder = Finder {
            interfaces,
            store,
            instance,
        };
        let describe = finder.untyped("resources", "describe")?;
        Ok(Self {
            describe: describe.ok_or_else(|| format_err!("`resources` is missing"))?,
            version: interfaces.version,
            configure: finder.typed("resources", "configure")?,
            target: finder.typed("resources", "target")?,
            diff: finder.typed("resources", "diff")?,
            read: finder.typed("resources", "read")?,
            create: finder.typed("resources", "create")?,
            update: finder.typed("resources", "update")?,
            delete: finder.typed("resources", "delete")?,
            poll: finder.typed("resources", "poll")?,
            discard: finder.typed("resources", "discard")?,
            replace: finder.typed("replacer", "replace")?,
            finalize: finder.typed("finalizer", "finalize")?,
            start_change_sets: finder.typed("change-sets", "start")?,
            describe_change_set: finder.typed("change-sets", "describe")?,
            clean_up_change_sets: finder.typed("change-sets", "clean-up")?,
            plan_retention: finder.typed("retention", "plan")?,
            retain: finder.typed("retention", "retain")?,
            release: finder.typed("retention", "release")?,
            configure_catalog: finder.typed("catalog", "configure-catalog")?,
            list_types: finder.typed("catalog", "list-types")?,
            describe_type: finder.typed("catalog", "describe-type")?,
            refresh_type: finder.typed("catalog", "refresh-type")?,
            restore_type: finder.typed("catalog", "restore-type")?,
            list_objects: finder.typed("lister", "list-objects")?,
            read_many: finder.typed("batch", "read-many")?,
            diff_many: finder.typed("batch", "diff-many")?,
        })
    }

    pub(super) async fn describe(
        &self,
        store: &mut Store<Host>,
    ) -> wasmtime::Result<types::Description> {
        Ok(match self.version {
            ContractVersion::V0_2 => {
                let describe = self.describe.typed::<(), (types::Description,)>(&*store)?;
                describe.call_async(store, ()).await?.0
            }
            ContractVersion::V0_1 => {
                let describe = self
                    .describe
                    .typed::<(), (adapter::Description,)>(&*store)?;
                describe.call_async(store, ()).await?.0.into()
            }
        })
    }
}

impl<P: ComponentNamedList + Lower + Send + Sync, T: Lift + Send + Sync + 'static> Function<P, T> {
    pub(super) async fn call(
        &self,
        store: &mut Store<Host>,
        parameters: P,
    ) -> Result<T, Rejection> {
        let answer = match self {
            Self::V0_2(function) => function.call_async(store, parameters).await?.0,
            Self::V0_1(function) => {
                let (answer,) = function.call_async(store, parameters).await?;
                answer.map_err(types::Error::from)
            }
            Self::Missing(interface) => return Err(Rejection::Unsupported(interface)),
        };
        Ok(answer?)
    }
}

struct Finder<'a> {
    interfaces: &'a Interfaces,
    store: &'a mut Store<Host>,
    instance: Instance,
}

impl Finder<'_> {
    /// Returns nothing if the driver does not export the interface at all.
    fn untyped(&mut self, interface: &str, name: &str) -> wasmtime::Result<Option<Func>> {
        let Some(export_name) = self.interfaces.export_name(interface) else {
            return Ok(None);
        };
        let (store, instance) = (&mut *self.store, self.instance);
        let parent = instance.get_export_index(&mut *store, None, export_name);
        let index = instance.get_export_index(&mut *store, parent.as_ref(), name);
        match index.and_then(|index| instance.get_func(store, index)) {
            Some(function) => Ok(Some(function)),
            None => Err(format_err!("`{interface}` has no function `{name}`")),
        }
    }

    fn typed<P: ComponentNamedList + Lower, T: Lift>(
        &mut self,
        interface: &'static str,
        name: &str,
    ) -> wasmtime::Result<Function<P, T>> {
        let Some(function) = self.untyped(interface, name)? else {
            return Ok(Function::Missing(interface));
        };
        let typed = match self.interfaces.version {
            ContractVersion::V0_2 => function.typed(&*self.store).map(Function::V0_2),
            ContractVersion::V0_1 => function.typed(&*self.store).map(Function::V0_1),
        };
        typed.map_err(|error| error.context(format!("`{interface}.{name}` has the wrong type")))
    }
}
