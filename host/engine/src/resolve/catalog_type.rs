//! Finds the type of a resource in its driver's catalog, and defers the resource if the type may
//! yet appear or change.

use std::rc::Rc;

use caisson_model::setup::Rights;
use caisson_model::values::NodeId;
use caisson_model::{Diagnostic, FieldPath, Span, Value};

use super::dependencies::{follow_depends_on, set_final_dependencies};
use super::directives::KeyReader;
use super::driver_choice::choose_driver;
use super::scope::DriverBinding;
use super::task::Task;
use super::unresolved::{ResolveResult, Unresolved, UnresolvedCause};
use super::visitor::Visitor;
use super::walk::Walk;
use super::written_config::under_key;
use crate::drivers::catalog::find_type;
use crate::drivers::compiled_type::CompiledType;
use crate::drivers::driver::{Driver, TypeError};
use crate::session::Connectivity;
use crate::stack::model::{Block, ResourceBlock};
use crate::wording::unusable_driver;

/// Asks the instance's driver for the type. That has to come before the body is evaluated, since
/// the schema says how to read the body's scalars.
///
/// If the type is not to be had, the node's dependencies are found all the same. They decide
/// whether it is deferred or wrong.
pub(super) async fn type_from_catalog(
    walk: &Walk<'_>,
    task: &Task<'_>,
    block: &Block,
    resource: &ResourceBlock,
    binding: &DriverBinding,
    known_dependencies: &[NodeId],
) -> ResolveResult<Result<Rc<CompiledType>, TypeError>> {
    let mut dependencies = known_dependencies.to_vec();
    let chosen = evaluate_driver_key(walk, task, resource, &mut dependencies).await?;
    let failure = match choose_driver(
        walk,
        task,
        resource,
        binding,
        chosen.as_deref(),
        &mut dependencies,
    )
    .await
    {
        Ok(driver) => match find_type(&driver, &resource.type_name).await {
            Ok(resource_type) => {
                walk.check_leading_zeros(
                    task.node,
                    resource.body.get("config"),
                    &resource_type.config_schema,
                )?;
                return Ok(Ok(resource_type));
            }
            Err(error) => Ok(place_error(walk, &driver, resource, error).await),
        },
        Err(unresolved) => Err(unresolved),
    };

    walk.evaluate(task, &resource.body, &mut dependencies)
        .await?;
    follow_depends_on(walk, task, block, &mut dependencies).await?;
    set_final_dependencies(walk, task.node, resource.lookup, dependencies);
    let mut error = failure?;
    // Deferring a slip would let the apply begin, only to fail half way.
    let names_what_may_define_it =
        !block.depends_on.is_empty() || !task.scope.depends_on.is_empty();
    if let TypeError::Missing(mistake) = &error
        && mistake.help.is_some()
        && !names_what_may_define_it
    {
        error = TypeError::Unusable(mistake.clone());
    }
    walk.require_resolved(&walk.graph()[task.node].dependencies)?;
    Ok(Err(error))
}

/// A driver that cannot be opened fails each of its types alike. That is one mistake, in the
/// driver's block, and is worded as for a static type so that it is shown once.
async fn place_error(
    walk: &Walk<'_>,
    driver: &Driver,
    resource: &ResourceBlock,
    error: TypeError,
) -> TypeError {
    if let TypeError::Misconfigured(mut mistake, field) = error {
        mistake.span = config_span(walk, driver, &field);
        // A run that reaches servers may have been let down by one that is yet to be set up.
        return match walk.session.connectivity {
            Connectivity::Offline => TypeError::Unusable(mistake),
            _ => TypeError::Unavailable(mistake),
        };
    }
    if matches!(error, TypeError::Unavailable(_))
        && walk.session.connectivity == Connectivity::Online
        && let Err(cause) = driver.target(Rights::Read).await
    {
        let graph = walk.graph();
        if let Some(node) = graph.driver_node(&driver.name) {
            let mut mistake = unusable_driver(&driver.name, cause);
            mistake.span.clone_from(&graph[node].span);
            return TypeError::Unavailable(mistake);
        }
    }
    error.at(&resource.type_span)
}

/// Returns the place of a field of the driver's config, or of the nearest part that is written.
fn config_span(walk: &Walk<'_>, driver: &Driver, field: &FieldPath) -> Option<Span> {
    let mut blocks = walk.session.project.driver_blocks().iter();
    let block = blocks.find(|block| block.header.name == driver.name.block_name())?;
    Some(Span {
        range: block.body.locate_key(&under_key("config", field)),
        ..block.body.span()
    })
}

async fn evaluate_driver_key(
    walk: &Walk<'_>,
    task: &Task<'_>,
    resource: &ResourceBlock,
    reads: &mut Vec<NodeId>,
) -> ResolveResult<Option<String>> {
    let Some(yaml) = resource.body.get("driver") else {
        return Ok(None);
    };
    let value = walk.evaluate(task, yaml, reads).await?;
    walk.require_known(task.node, reads, &value, "its `driver`")?;
    let body = Value::Map([("driver", value)].into_iter().collect());
    let mut mistakes = Vec::new();
    let chosen = KeyReader::new(&resource.body, &body, &mut mistakes).driver();
    walk.fail_on_any(task.node, mistakes)?;
    Ok(chosen)
}

/// A resource that `dependsOn` names may be the definition of a live type. Under the old schema, a
/// field that it adds would be refused, or would not be known to be secret.
pub(super) fn defer_if_schema_may_change(
    walk: &Walk<'_>,
    node: NodeId,
    named_dependencies: &[NodeId],
    visitor: &impl Visitor,
) -> ResolveResult<()> {
    // The object may have to be deleted before what is replaced, and that takes a plan for it now.
    if visitor.replaced_dependency(walk, node).is_some() {
        return Ok(());
    }
    for dependency in named_dependencies {
        if visitor.will_change(*dependency) {
            walk.require_resolved(&walk.graph()[node].dependencies)?;
            let address = walk.address_of(*dependency);
            let reason = format!("applying `{address}` may change the schema of its type");
            return Err(walk.unresolved(node, UnresolvedCause::Deferred, reason));
        }
    }
    Ok(())
}

/// A type that the catalog does not give may appear once something that the resource depends on has
/// been applied, as a custom resource's does with its definition. Otherwise it is a mistake.
pub(super) fn judge_missing_type(
    walk: &Walk<'_>,
    node: NodeId,
    error: TypeError,
    visitor: &impl Visitor,
) -> Rc<Unresolved> {
    if matches!(error, TypeError::Missing(_))
        && let Some(mistake) = stranded_object(walk, node, visitor)
    {
        return walk.fail(node, mistake);
    }
    let changing_dependency = visitor.changing_dependency(walk, node);
    let is_offline = walk.session.connectivity != Connectivity::Online;
    let (error, reason) = match (error, changing_dependency) {
        (TypeError::Missing(error) | TypeError::Unavailable(error), Some(dependency)) => {
            let reason = format!(
                "it cannot be planned before `{dependency}` is applied ({})",
                error.message
            );
            (error, reason)
        }
        (TypeError::Unavailable(error), None) if is_offline => {
            let reason = error.message.clone();
            (error, reason)
        }
        (TypeError::Missing(error), None) if error.help.is_none() => {
            let help = "`caisson types` lists its types. If another resource makes this one, \
                 name that in `dependsOn`";
            return walk.fail(node, error.help(help));
        }
        (error, _) => return walk.fail(node, error.into_diagnostic()),
    };
    // A plan lists what it defers. The other commands would seem to have checked this block.
    if is_offline {
        let mut warning = Diagnostic::warning(format!(
            "this block's config is not checked: {}",
            error.message
        ));
        warning.span = error.span;
        let help = error.help.as_deref().unwrap_or(
            "`caisson plan` asks the driver for the schema, and keeps it for later checks",
        );
        walk.graph_mut().add_diagnostic(node, warning.help(help));
    }
    walk.unresolved(node, UnresolvedCause::Deferred, reason)
}

/// An object whose resource has changed its type is deleted only once the new type is known. If a
/// replace has to come first, it may take the old type away, and the object could never be deleted.
fn stranded_object(walk: &Walk<'_>, node: NodeId, visitor: &impl Visitor) -> Option<Diagnostic> {
    let replaced = visitor.replaced_dependency(walk, node)?;
    let graph = walk.graph();
    let (address, new_type) = (&graph[node].address, graph[node].full_type.as_deref()?);
    let record = walk.session.current_record(address)?;
    let (_, new_type_name) = new_type.split_once('.')?;
    if record.type_name == new_type_name {
        return None;
    }
    let mut mistake = Diagnostic::error(format!(
        "`{address}` cannot become a `{new_type}` yet: that type does not exist, and replacing \
         `{replaced}` may take away the type `{}` that its object has",
        record.full_type()
    ))
    .help("give the resource another name too, so that the old object is deleted first");
    mistake.span.clone_from(&graph[node].span);
    Some(mistake)
}
