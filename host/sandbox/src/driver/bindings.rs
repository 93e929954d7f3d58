//! Generated from `wit/driver`. Each exported interface is looked up by itself, as most are
//! optional.

#![allow(unreachable_pub, reason = "the generated code is all `pub`")]

wasmtime::component::bindgen!({
    path: "../../wit/driver",
    inline: "
        package caisson:host;
        world everything {
            include caisson:driver/driver@0.1.0;
            export caisson:driver/replacer@0.1.0;
            export caisson:driver/finalizer@0.1.0;
            export caisson:driver/change-sets@0.1.0;
            export caisson:driver/retention@0.1.0;
        }
    ",
    world: "caisson:host/everything",
    imports: {
        "caisson:driver/http.send": async | trappable,
        "caisson:driver/tcp": async | trappable,
        default: trappable,
    },
    exports: { default: async },
    with: { "caisson:driver/tcp.connection": crate::host::Connection },
});

pub(crate) use caisson::driver::types;
pub(crate) use exports::caisson::driver::{change_sets, finalizer, replacer, resources, retention};
