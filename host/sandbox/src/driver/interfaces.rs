//! Finds which interfaces of the contract a component exports, and in which version.

use std::collections::BTreeMap;

use caisson_model::contract::Abilities;
use wasmtime::component::Component;

use crate::text::quoted;

const PACKAGE: &str = "caisson:driver/";

/// A version of the driver contract that this host runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ContractVersion {
    V0_1,
    V0_2,
}

pub(super) struct Interfaces {
    pub(super) version: ContractVersion,
    /// Maps a name such as `resources` to the name of its export, which has a package and version.
    export_names: BTreeMap<String, String>,
}

impl ContractVersion {
    pub(super) fn as_str(self) -> &'static str {
        match self {
            Self::V0_1 => "0.1",
            Self::V0_2 => "0.2",
        }
    }

    fn of(full_version: &str) -> Option<Self> {
        let (series, _patch) = full_version.rsplit_once('.')?;
        [Self::V0_1, Self::V0_2]
            .into_iter()
            .find(|version| version.as_str() == series)
    }
}

impl Interfaces {
    pub(super) fn of(component: &Component) -> Result<Self, String> {
        let (mut version, mut export_names) = (None, BTreeMap::new());
        for (name, _) in component.component_type().exports(component.engine()) {
            let Some(ours) = name.strip_prefix(PACKAGE) else {
                continue;
            };
            let (interface, full_version) = ours.split_once('@').unwrap_or((ours, ""));
            let Some(exported) = ContractVersion::of(full_version) else {
                return Err(format!(
                    "it exports {}, but this Caisson supports version 0.1 and version 0.2 of the \
                     driver contract",
                    quoted(name)
                ));
            };
            if *version.get_or_insert(exported) != exported {
                return Err("it mixes two versions of the driver contract; export only one".into());
            }
            export_names.insert(interface.to_owned(), name.to_owned());
        }
        match version {
            Some(version) if export_names.contains_key("resources") => Ok(Self {
                version,
                export_names,
            }),
            _ => Err(format!(
                "it is not a driver, as it does not export `{PACKAGE}resources`"
            )),
        }
    }

    pub(super) fn export_name(&self, interface: &str) -> Option<&str> {
        self.export_names.get(interface).map(String::as_str)
    }

    pub(super) fn abilities(&self) -> Abilities {
        let has = |interface| self.export_name(interface).is_some();
        let mut abilities = Abilities::default();
        abilities.replace = has("replacer");
        abilities.finalize = has("finalizer");
        abilities.change_sets = has("change-sets");
        abilities.retention = has("retention");
        abilities.catalog = has("catalog");
        abilities.list = has("lister");
        abilities.batch = has("batch");
        abilities
    }
}
