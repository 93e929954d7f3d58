//! Renders Helm charts, as a component that is handed all it knows.
//!
//! A request goes through [`chart`], which loads it and settles its values, [`engine`], which runs
//! each [`template`], and [`manifests`], which turns their text into objects.

mod budget;
mod capabilities;
mod chart;
mod draws;
mod engine;
mod failure;
mod formats;
mod function;
mod functions;
mod glob;
mod manifests;
mod passes;
mod problems;
mod request;
mod search;
mod slow_values;
mod sprig;
mod template;
mod unicode;
mod value;

use bindings::exports::caisson::renderer::rendering::{File, Guest};
use caisson_model::rendering::{Problem, Reply};
use caisson_model::stored;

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
    fn render(request: String, files: Vec<File>) -> String {
        let files = files.into_iter().map(|file| (file.path, file.bytes));
        // The parser's words are left out, since they may quote a secret.
        let reply = match stored::from_slice(request.as_bytes()) {
            Ok(request) => request::answer(&request, files.collect()),
            Err(_) => Reply::Failed(vec![Problem::error(
                "the request for a chart cannot be read; this is a bug in Caisson",
            )]),
        };
        serde_json::to_string(&reply).expect("every reply has a JSON form")
    }
}
