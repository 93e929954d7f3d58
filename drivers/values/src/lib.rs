//! Merging, substitution and expressions, as a component that is handed all it knows.

mod expr;
mod flux_render;
mod functions;
mod stack;

use std::rc::Rc;

use bindings::exports::caisson::values::{evaluator, flux as flux_api};
use caisson_common::{data, decryption, flux, go_base64, helm, sops, types, yaml};

mod bindings {
    use super::Component;

    wit_bindgen::generate!({
        path: "../../wit/values",
        world: "values",
        with: { "caisson:values/types@0.1.0": caisson_common::types },
        additional_derives: [PartialEq],
    });
    #[cfg(target_family = "wasm")]
    export!(Component);
    #[cfg(not(target_family = "wasm"))]
    const _: Component = Component;
}

struct Component;

thread_local! {
    static WORLD: Rc<stack::World> = Rc::default();
}

impl evaluator::Guest for Component {
    fn evaluate(
        definitions: Vec<evaluator::Definition>,
        queries: Vec<evaluator::Query>,
    ) -> Vec<evaluator::Answer> {
        WORLD.with(|world| {
            definitions
                .into_iter()
                .for_each(|definition| stack::define(world, definition));
            queries
                .into_iter()
                .map(|query| stack::answer(world, query))
                .collect()
        })
    }

    fn reset() {
        WORLD.with(|world| world.clear());
    }
}

impl flux_api::Guest for Component {
    fn render(request: flux_api::RenderRequest) -> flux_api::Rendering {
        flux_render::render(request)
    }

    fn next_object(format: flux_api::Format) -> Option<String> {
        flux_render::next_object(format)
    }

    fn substitute(
        input: types::SourceFile,
        variables: Vec<(String, String)>,
        strict: bool,
    ) -> Result<String, types::Problem> {
        flux::substitute_file(input, variables, strict)
    }

    fn to_yaml(json: String) -> Result<String, String> {
        Ok(yaml::write(
            &data::json::read_plain(&json).map_err(|error| error.to_string())?,
            yaml::Style::Readable,
        ))
    }
}
