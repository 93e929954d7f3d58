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

use caisson_model::SourceFile;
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
