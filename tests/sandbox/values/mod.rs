//! The real `values` component.

mod evaluator;
mod flux;
mod layers;
mod limits;
mod marks;
mod properties;
mod stack;
mod vectors;

use std::sync::Arc;

use caisson_model::values::Scope;
use caisson_model::{SourceFile, Value};
use caisson_sandbox::values::Values;

fn start() -> Values {
    let builtin = caisson_builtins::get("values").unwrap();
    Values::new(&crate::rig::COMPILER, builtin.sha256, builtin.bytes).unwrap()
}

fn file(name: &str, text: &str) -> Arc<SourceFile> {
    Arc::new(SourceFile {
        name: name.into(),
        text: text.into(),
    })
}

/// Returns what `-f` makes of a file, or `None` if it is refused.
pub(crate) fn read_values_file(text: &str) -> Option<Value> {
    let scope = Scope {
        layers: vec![stack::file_layer("f", text)],
        ..Scope::default()
    };
    stack::Stack::new().root(scope).value("values")
}
