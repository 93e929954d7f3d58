//! The `schema` command.

use caisson_model::Diagnostic;
use caisson_model::setup::DriverSource;
use futures_util::future::join_all;

use crate::context::Context;
use crate::protocol::machine::Machine;
use crate::schema::editor::stack_file_schema;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EditorSchema {
    /// The schema is in draft 7, which editors know best.
    pub schema: serde_json::Value,
    /// There is one warning for each driver that does not load, and so is left out.
    pub warnings: Vec<Diagnostic>,
}

/// Makes a JSON Schema of the stack file. It knows the types of the stack's drivers, or of
/// `built_ins` if the stack declares none. Mistakes in the stack are passed over, since the schema
/// is there to help mend them.
pub fn editor_schema(context: Context, built_ins: Vec<String>) -> Machine<EditorSchema> {
    Machine::new(|io| async move {
        let blocks = context.project.driver_blocks();
        let mut sources = Vec::new();
        for block in blocks {
            if let Some(source) = &block.source {
                sources.push((block.header.name.clone(), source.clone()));
            }
        }
        if blocks.is_empty() {
            for name in built_ins {
                sources.push((
                    name.clone(),
                    DriverSource {
                        location: name,
                        sha256: None,
                    },
                ));
            }
        }

        let results = join_all(
            sources
                .iter()
                .map(|(name, source)| io.load_driver(name, source)),
        )
        .await;
        let (mut drivers, mut warnings) = (Vec::new(), Vec::new());
        for ((name, _), result) in sources.iter().zip(&results) {
            match result {
                Ok(loaded) => drivers.push((name.as_str(), &**loaded)),
                Err(error) => warnings.push(Diagnostic::warning(format!(
                    "the types of driver `{name}` are left out: {error}"
                ))),
            }
        }
        EditorSchema {
            schema: stack_file_schema(drivers, &context.project.tree.stacks),
            warnings,
        }
    })
}
