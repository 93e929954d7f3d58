//! The types and the imports of `wit/driver-0.2`, generated from it.
//!
//! Exports are looked up by hand in `driver/exports.rs`, so that one set of calls serves both
//! versions of the contract.

#![allow(unreachable_pub, reason = "the generated code is all `pub`")]

wasmtime::component::bindgen!({
    path: "../../wit/driver-0.2",
    inline: "
        package caisson:host;
        world everything {
            import caisson:driver/log@0.2.0;
            import caisson:driver/rights@0.2.0;
            import caisson:driver/files@0.2.0;
            import caisson:driver/http@0.2.0;
            import caisson:driver/tcp@0.2.0;
            export caisson:driver/change-sets@0.2.0;
            export caisson:driver/retention@0.2.0;
            export caisson:driver/catalog@0.2.0;
            export caisson:driver/lister@0.2.0;
            export caisson:driver/batch@0.2.0;
        }
    ",
    world: "caisson:host/everything",
    imports: {
        "caisson:driver/http.send": async | trappable,
        "caisson:driver/tcp": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    with: { "caisson:driver/tcp.connection": crate::net::connection::Connection },
});

pub(crate) use caisson::driver::types;
pub(crate) use exports::caisson::driver::{batch, catalog, change_sets, lister, retention};
