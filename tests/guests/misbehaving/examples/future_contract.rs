//! Exports a version of the driver contract that does not exist yet.

wit_bindgen::generate!({
    inline: "
        package caisson:driver@9.0.0;
        interface resources { describe: func() -> string; }
        world driver { export resources; }
    ",
});

pub struct Driver;

impl exports::caisson::driver::resources::Guest for Driver {
    fn describe() -> String {
        "from the future".into()
    }
}

#[cfg(target_family = "wasm")]
export!(Driver);
