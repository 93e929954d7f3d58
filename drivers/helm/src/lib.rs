//! Renders Helm charts, as a component that is handed all it knows.

mod budget;
mod draws;
mod failure;
mod function;
mod sprig;
mod value;

use bindings::exports::caisson::renderer::rendering::{File, Guest};

mod bindings {
    use super::Component;

    wit_bindgen::generate!({ path: "../../wit/renderer", world: "renderer" });
    #[cfg(target_family = "wasm")]
    export!(Component);
    #[cfg(not(target_family = "wasm"))]
    const _: Component = Component;
}

struct Component;

impl Guest for Component {
    fn render(_request: String, _files: Vec<File>) -> String {
        r#"{"failed":[]}"#.to_owned()
    }
}
