//! A driver's code: compiled, linked, probed for abilities and described.

use std::sync::Arc;

use caisson_model::driver::{Abilities, DriverError, LoadedDriver};
use wasmtime::component::{Component, InstancePre, Linker};

use super::bindings::{change_sets, finalizer, replacer, resources, retention};
use super::instance::Instance;
use crate::host::{self, Access, Host};
use crate::text::{printable, quoted};

const PACKAGE: &str = "caisson:driver/";
const VERSION: &str = "0.1";

/// Clones share the code.
#[derive(Clone)]
pub struct DriverCode(Arc<(Linked, LoadedDriver)>);

pub(crate) struct Linked {
    pub(super) pre: InstancePre<Host>,
    pub(super) resources: resources::GuestIndices,
    pub(super) replacer: Option<replacer::GuestIndices>,
    pub(super) finalizer: Option<finalizer::GuestIndices>,
    pub(super) change_sets: Option<change_sets::GuestIndices>,
    pub(super) retention: Option<retention::GuestIndices>,
}

impl DriverCode {
    pub fn loaded(&self) -> &LoadedDriver {
        &self.0.1
    }

    /// The interfaces that the component imports. Importing one grants nothing.
    pub fn imports(&self) -> Vec<String> {
        let component = self.linked().pre.component();
        component
            .component_type()
            .imports(component.engine())
            .map(|(name, _)| printable(name, 200))
            .collect()
    }

    pub(super) fn linked(&self) -> &Linked {
        &self.0.0
    }

    pub(crate) fn link(linker: &Linker<Host>, component: &Component) -> Result<Linked, String> {
        let exported = exported_interfaces(component)?;
        let has = |name: &str| exported.iter().any(|held| held == name);
        if !has("resources") {
            return Err(format!(
                "it is not a driver, as it does not export `{PACKAGE}resources`"
            ));
        }
        let link = || -> wasmtime::Result<Linked> {
            let pre = host::with_stubs(linker, component)?
                .as_ref()
                .unwrap_or(linker)
                .instantiate_pre(component)?;
            Ok(Linked {
                resources: resources::GuestIndices::new(&pre)?,
                replacer: has("replacer")
                    .then(|| replacer::GuestIndices::new(&pre))
                    .transpose()?,
                finalizer: has("finalizer")
                    .then(|| finalizer::GuestIndices::new(&pre))
                    .transpose()?,
                change_sets: has("change-sets")
                    .then(|| change_sets::GuestIndices::new(&pre))
                    .transpose()?,
                retention: has("retention")
                    .then(|| retention::GuestIndices::new(&pre))
                    .transpose()?,
                pre,
            })
        };
        link().map_err(|error| format!("it does not fit the driver contract {VERSION}: {error:#}"))
    }

    pub(crate) async fn describe(
        linked: Linked,
        digest: String,
        built_in: bool,
        access: Access,
    ) -> Result<Self, DriverError> {
        let description = Instance::start(&linked, Arc::new(access))
            .await?
            .describe()
            .await?;
        let abilities = Abilities {
            replace: linked.replacer.is_some(),
            finalize: linked.finalizer.is_some(),
            change_sets: linked.change_sets.is_some(),
            retention: linked.retention.is_some(),
        };
        Ok(Self(Arc::new((
            linked,
            LoadedDriver {
                digest,
                built_in,
                description,
                abilities,
            },
        ))))
    }
}

/// The contract's interfaces that the component exports, without package or version.
fn exported_interfaces(component: &Component) -> Result<Vec<String>, String> {
    let kind = component.component_type();
    let ours = kind
        .exports(component.engine())
        .filter_map(|(name, _)| name.strip_prefix(PACKAGE));
    ours.map(|name| match name.split_once('@') {
        Some((interface, version)) if version.starts_with(&format!("{VERSION}.")) => {
            Ok(interface.to_owned())
        }
        _ => {
            let name = quoted(&format!("{PACKAGE}{name}"));
            Err(format!(
                "it exports {name}, but this Caisson supports version {VERSION} of the driver \
                 contract"
            ))
        }
    })
    .collect()
}
