//! The `types` command.

use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::Diagnostic;
use caisson_model::contract::ResourceType;
use serde::Serialize;

use super::resolved_stack::resolve_stack;
use crate::context::Context;
use crate::drivers::catalog;
use crate::drivers::compiled_type::CompiledType;
use crate::drivers::driver::Driver;
use crate::protocol::machine::Machine;
use crate::reports::error::{Error, fail_on_errors};
use crate::resolve::graph::Graph;
use crate::session::{Connectivity, Session};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TypeList {
    /// The types are sorted by name.
    pub types: Vec<ListedType>,
    /// There is one warning for each driver whose types are missing from the list, wholly or in
    /// part.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ListedType {
    /// The type as a stack file spells it, such as `fs.file`.
    #[serde(rename = "type")]
    pub full_type: String,
    pub summary: String,
}

/// Lists the types of the stack's drivers. Mistakes in its resources are passed over.
pub fn list_types(context: Context) -> Machine<Result<TypeList, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::OnlineIfPossible);
        let (graph, _) = resolve_stack(&session).await?;
        let mut summaries = BTreeMap::new();
        let mut warnings = Vec::new();
        for (index, block) in session.project.driver_blocks().iter().enumerate() {
            let name = &block.header.name;
            let mut problems = Vec::new();
            match graph.codes().of_block(index) {
                Ok(code) => {
                    for described in &code.loaded.description.types {
                        summaries.insert(
                            format!("{name}.{}", described.name),
                            described.summary.clone(),
                        );
                    }
                    if code.loaded.abilities.catalog {
                        problems = add_catalog_types(&graph, name, &mut summaries).await;
                    }
                }
                Err(errors) => problems.push(crate::wording::first_error_text(errors)),
            }
            for problem in problems {
                warnings.push(Diagnostic::warning(format!(
                    "types of driver `{name}` are missing: {problem}"
                )));
            }
        }
        if session.io.is_interrupted() {
            return Err(Error::Interrupted);
        }
        let types = summaries
            .into_iter()
            .map(|(full_type, summary)| ListedType { full_type, summary })
            .collect();
        Ok(TypeList { types, warnings })
    })
}

/// Describes one type, named as a stack file spells it.
pub fn describe_type(context: Context, full_type: String) -> Machine<Result<ResourceType, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::OnlineIfPossible);
        let (graph, _) = resolve_stack(&session).await?;
        match find_type(&graph, &full_type).await {
            Ok(resource_type) => Ok(resource_type.description.clone()),
            Err(mistake) => {
                // If a driver's block is at fault, its own mistake says more.
                fail_on_errors(driver_diagnostics(&graph))?;
                Err(Error::Invalid(vec![mistake]))
            }
        }
    })
}

/// Returns what kept any instance of the driver block from listing its catalog.
async fn add_catalog_types(
    graph: &Graph,
    block: &str,
    summaries: &mut BTreeMap<String, String>,
) -> Vec<String> {
    let instances = instances_of(graph, block);
    if instances.is_empty() {
        return vec![why_no_instance(graph, block)];
    }
    let mut problems = Vec::new();
    for driver in instances {
        match catalog::list_types(driver).await {
            Ok(listed) => {
                for each in listed {
                    summaries.insert(format!("{block}.{}", each.name), each.summary.clone());
                }
            }
            Err(error) => problems.push(error.message),
        }
    }
    problems
}

async fn find_type(graph: &Graph, full_type: &str) -> Result<Rc<CompiledType>, Diagnostic> {
    let (block, type_name) = full_type.split_once('.').unwrap_or((full_type, ""));
    let Some((_, code)) = graph.codes().loaded().find(|(name, _)| *name == block) else {
        let names = graph.codes().loaded().map(|(name, _)| name);
        return Err(
            Diagnostic::error(format!("the stack has no driver called `{block}`"))
                .suggest(block, names),
        );
    };
    if let Some(result) = code.static_type(type_name) {
        return result;
    }
    let mut first_mistake = None;
    for driver in instances_of(graph, block) {
        match catalog::find_type(driver, type_name).await {
            Ok(resource_type) => return Ok(resource_type),
            Err(error) => first_mistake.get_or_insert(error.into_diagnostic()),
        };
    }
    Err(first_mistake.unwrap_or_else(|| {
        Diagnostic::error(format!(
            "cannot get the schema of `{full_type}`: {}",
            why_no_instance(graph, block)
        ))
    }))
}

fn instances_of<'g>(graph: &'g Graph, block: &str) -> Vec<&'g Rc<Driver>> {
    graph
        .ready_drivers()
        .filter(|driver| driver.name.block_name() == block)
        .collect()
}

fn why_no_instance(graph: &Graph, block: &str) -> String {
    let address = caisson_model::Address::root().child(block);
    match graph
        .driver_node(&address)
        .and_then(|node| graph[node].unresolved.clone())
    {
        Some(unresolved) => unresolved.reason.clone(),
        None => "it has no instance that is ready".to_owned(),
    }
}

fn driver_diagnostics(graph: &Graph) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::new();
    for (node, diagnostic) in graph.diagnostics_by_node() {
        if graph[*node].role == crate::resolve::graph::Role::Driver {
            diagnostics.push(diagnostic.clone());
        }
    }
    diagnostics
}
