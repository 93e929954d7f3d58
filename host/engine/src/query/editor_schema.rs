//! The `schema` command.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::Diagnostic;
use caisson_model::contract::ResourceType;
use caisson_model::setup::DriverSource;
use futures_util::future::join_all;

use super::resolved_stack::resolve_stack;
use crate::context::Context;
use crate::drivers::catalog::{described_types, list_types};
use crate::protocol::machine::Machine;
use crate::schema::editor::stack_file_schema;
use crate::session::{Connectivity, Session};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EditorSchema {
    /// The schema is in draft 7, which editors know best.
    pub schema: serde_json::Value,
    /// There is one warning for each driver that does not load, and so is left out.
    pub warnings: Vec<Diagnostic>,
}

/// Makes a JSON Schema of the stack file. It knows the types of the stack's drivers, or of
/// `built_ins` if the stack declares none. Of a catalog, it knows every name, and the fields of the
/// types that the stack uses. Mistakes in the stack are passed over, since the schema is there to
/// help mend them.
pub fn editor_schema(context: Context, built_ins: Vec<String>) -> Machine<EditorSchema> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        let blocks = session.project.driver_blocks();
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
                .map(|(name, source)| session.io.load_driver(name, source)),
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
        let mut catalog_types = BTreeMap::new();
        if !blocks.is_empty() && drivers.iter().any(|(_, loaded)| loaded.abilities.catalog) {
            catalog_types = types_of_catalogs(&session).await;
        }
        EditorSchema {
            schema: stack_file_schema(drivers, &catalog_types, &session.project.tree.stacks),
            warnings,
        }
    })
}

/// Returns what the catalogs give with no rights, by the name that a stack file would use. Thousands
/// of schemas would be too much for an editor, so a type that the stack does not use has none.
async fn types_of_catalogs(session: &Rc<Session>) -> BTreeMap<String, ResourceType> {
    let mut types = BTreeMap::new();
    let Ok((graph, _)) = resolve_stack(session).await else {
        return types;
    };
    for driver in graph.ready_drivers() {
        let block = driver.name.block_name();
        for listed in list_types(driver).await.unwrap_or_default() {
            let mut named = ResourceType::default();
            named.summary.clone_from(&listed.summary);
            types
                .entry(format!("{block}.{}", listed.name))
                .or_insert(named);
        }
        for used in described_types(driver) {
            types.insert(format!("{block}.{}", used.name()), used.description.clone());
        }
    }
    types
}
