//! Code generated from the WIT. Each optional interface has a world of its own, so that a
//! component exports only those that it names.

pub mod base {
    wit_bindgen::generate!({
        path: "../wit/driver-0.2",
        world: "driver",
        additional_derives: [PartialEq, Eq],
        pub_export_macro: true,
        export_macro_name: "export_base",
        default_bindings_module: "caisson_sdk::bindings::base",
    });
}

macro_rules! optional_interface {
    ($module:ident, $export:literal, $world:literal) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "../wit/driver-0.2",
                inline: $world,
                additional_derives: [PartialEq, Eq],
                with: { "caisson:driver/types@0.2.0": crate::bindings::types },
                pub_export_macro: true,
                export_macro_name: $export,
            });
        }
    };
}

optional_interface!(
    replacer,
    "export_replacer",
    "package caisson:sdk; world with-replacer { export caisson:driver/replacer@0.2.0; }"
);
optional_interface!(
    finalizer,
    "export_finalizer",
    "package caisson:sdk; world with-finalizer { export caisson:driver/finalizer@0.2.0; }"
);
optional_interface!(
    change_sets,
    "export_change_sets",
    "package caisson:sdk; world with-change-sets { export caisson:driver/change-sets@0.2.0; }"
);
optional_interface!(
    retention,
    "export_retention",
    "package caisson:sdk; world with-retention { export caisson:driver/retention@0.2.0; }"
);
optional_interface!(
    catalog,
    "export_catalog",
    "package caisson:sdk; world with-catalog { export caisson:driver/catalog@0.2.0; }"
);
optional_interface!(
    lister,
    "export_lister",
    "package caisson:sdk; world with-lister { export caisson:driver/lister@0.2.0; }"
);
optional_interface!(
    batch,
    "export_batch",
    "package caisson:sdk; world with-batch { export caisson:driver/batch@0.2.0; }"
);

pub(crate) use base::caisson::driver as imports;
pub(crate) use base::caisson::driver::types;
pub(crate) use base::exports::caisson::driver::resources;
