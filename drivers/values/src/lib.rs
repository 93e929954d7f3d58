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

#[cfg(test)]
mod tests {
    use caisson_model::long_texts;

    use super::evaluator::{Answer, Definition, Guest, Query, Scope, Site, Template};
    use super::*;

    /// Returns the answer for a template that is only this JSON.
    fn evaluate(json: &str, mut definitions: Vec<Definition>) -> String {
        let scope = Scope {
            environment: None,
            names: Vec::new(),
            layers: Vec::new(),
            sources: Vec::new(),
            substitute: None,
            substitute_from: Vec::new(),
            variables: Vec::new(),
            locals: None,
            outputs: None,
            allow_nonsensitive: false,
        };
        let template = Template {
            tree: json.to_owned(),
            raw: Vec::new(),
        };
        definitions.push(Definition::Scope((0, scope)));
        definitions.push(Definition::Template((0, template)));
        let site = Site {
            scope: 0,
            template: 0,
            each: None,
        };
        Component::reset();
        match Component::evaluate(definitions, vec![Query::Value(site)]).pop() {
            Some(Answer::Value(evaluated)) => evaluated.value,
            other => panic!("no value: {other:?}"),
        }
    }

    #[test]
    fn an_answer_is_plain_json_unless_the_caller_asks_for_an_appendix() {
        let text = "a".repeat(70_000);
        let json = format!("\"{text}\"");
        let request = Definition::CredentialVariable((long_texts::REQUEST.to_owned(), None));
        let with_appendix = format!("\"\\u00000-70000\"\0{text}");
        assert_eq!(evaluate(&json, vec![request]), with_appendix);
        assert_eq!(evaluate(&json, Vec::new()), json);
    }
}
