//! Merging, substitution and expressions, as a component that is handed all it knows.

mod data;
mod decryption;
mod expr;
mod flux;
mod functions;
mod go_base64;
mod helm;
mod sops;
mod stack;
mod yaml;

use std::rc::Rc;

use bindings::caisson::values::types;
use bindings::exports::caisson::values::{evaluator, flux as flux_api};

mod bindings {
    use super::Component;

    wit_bindgen::generate!({
        path: "../../wit/values",
        world: "values",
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
        flux::render(request)
    }

    fn next_object(format: flux_api::Format) -> Option<String> {
        flux::next_object(format)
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
