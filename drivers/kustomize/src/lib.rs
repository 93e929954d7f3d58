//! Reads manifests, and builds kustomizations and Flux repositories, as a component that is handed
//! all it knows.

mod documents;
mod field;
mod files;
mod flux;
mod id;
mod kustomization;
mod manifests;
mod patch;
mod paths;
mod selector;
mod stack_patches;
#[cfg(test)]
mod tests;
mod tree;
mod view;

use bindings::exports::caisson::renderer::rendering::{File, Guest};
use caisson_model::rendering::Problem;
use caisson_model::rendering::flux::FluxRequest;
use caisson_model::rendering::manifests::{KustomizeRequest, ManifestsReply};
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
        let files = files
            .into_iter()
            .map(|file| (file.path, file.bytes))
            .collect();
        let reply = match stored::from_slice(request.as_bytes()) {
            Ok(KustomizeRequest::Manifests(request)) => {
                serde_json::to_string(&manifests::render(request, files))
            }
            Ok(KustomizeRequest::Flux(FluxRequest::Landmarks)) => {
                serde_json::to_string(&flux::landmarks(files))
            }
            Ok(KustomizeRequest::Flux(FluxRequest::Build(request))) => {
                serde_json::to_string(&flux::build(request, files))
            }
            Err(_) => {
                let message = "the request to kustomize cannot be read; this is a bug in Caisson";
                serde_json::to_string(&ManifestsReply::Failed(vec![Problem::error(message)]))
            }
        };
        reply.expect("every reply has a JSON form")
    }
}
