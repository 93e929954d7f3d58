//! Evaluates one instance of a resource or lookup.

use std::rc::Rc;

use caisson_model::values::{NodeId, Query, Site};
use caisson_model::{Diagnostic, FieldPath, Segment, Value};

use super::catalog_type::{defer_if_schema_may_change, type_from_catalog};
use super::dependencies::{follow_depends_on, set_final_dependencies};
use super::directives::{Directives, KeyReader, span_at};
use super::driver_choice::choose_driver;
use super::evaluator::ExtraNames;
use super::instance::{Instance, Origin};
use super::mocking::apply_any_mocks;
use super::scope::DriverBinding;
use super::task::Task;
use super::unresolved::{ResolveResult, UnresolvedCause};
use super::visitor::Visitor;
use super::wait::Wait;
use super::walk::Walk;
use super::written_config::{check_config, take_config, template_for_schema};
use crate::compare::positions::unordered_list_entered_by_position;
use crate::drivers::client::Client;
use crate::drivers::compiled_type::CompiledType;
use crate::drivers::driver::TypeError;
use crate::stack::model::{Block, ResourceBlock};

/// What is known of a resource's block before any of its instances is.
pub(super) struct CheckedResource<'project> {
    block: &'project Block,
    resource: &'project ResourceBlock,
    binding: DriverBinding,
    /// This is `None` if the type has to come from the catalog of the instance's driver.
    static_type: Option<Rc<CompiledType>>,
}

#[allow(
    clippy::large_enum_variant,
    reason = "most results are instances, and each is moved only once"
)]
pub(super) enum ResourceResult {
    Instance(Instance),
    MissingType(TypeError),
}

pub(super) fn check_resource_block<'project>(
    walk: &Walk<'_>,
    task: &Task<'_>,
    block: &'project Block,
    resource: &'project ResourceBlock,
) -> ResolveResult<CheckedResource<'project>> {
    // Without a schema, the block's references are still worth checking.
    let check_references = || walk.site(task, &resource.body, ExtraNames::default());
    let wrong_type = |error: Diagnostic| {
        check_references();
        walk.fail(task.node, error.at(resource.type_span.clone()))
    };
    let Some(binding) = task.scope.drivers.get(&resource.driver).cloned() else {
        return Err(wrong_type(task.scope.unknown_driver(&resource.driver)));
    };
    let driver_name = &walk.session.project.driver_blocks()[binding.block_index]
        .header
        .name;
    let Ok(code) = walk.codes.of_block(binding.block_index) else {
        check_references();
        let reason = format!("driver `{driver_name}` could not be loaded");
        return Err(walk.unresolved(task.node, UnresolvedCause::Mistake, reason));
    };
    let static_type = code
        .static_type(&resource.type_name)
        .transpose()
        .map_err(wrong_type)?;
    walk.graph_mut().node_mut(task.node).full_type =
        Some(format!("{driver_name}.{}", resource.type_name).into());

    // The instances of a `forEach` share their block's text, which was checked before there were
    // any.
    if task.element.is_none() {
        match &static_type {
            Some(resource_type) => {
                body_site(walk, task, resource, resource_type);
                walk.check_leading_zeros(
                    task.node,
                    resource.body.get("config"),
                    &resource_type.config_schema,
                )?;
            }
            None => {
                check_references();
            }
        }
    }
    Ok(CheckedResource {
        block,
        resource,
        binding,
        static_type,
    })
}

pub(super) async fn resolve_resource(
    walk: &Walk<'_>,
    task: &Task<'_>,
    checked: CheckedResource<'_>,
    mut dependencies: Vec<NodeId>,
    visitor: &impl Visitor,
) -> ResolveResult<ResourceResult> {
    let CheckedResource {
        block,
        resource,
        binding,
        static_type,
    } = &checked;
    let resource_type = match static_type {
        Some(resource_type) => resource_type.clone(),
        None => {
            let search = type_from_catalog(walk, task, block, resource, binding, &dependencies);
            match Box::pin(search).await? {
                Ok(resource_type) => resource_type,
                Err(error) => return Ok(ResourceResult::MissingType(error)),
            }
        }
    };

    if resource.lookup {
        walk.evaluator
            .note_unreadable(&resource_type.unreadable_fields());
    }

    let body_site = body_site(walk, task, resource, &resource_type);
    let mut body = match &body_site {
        Some(site) => {
            walk.ask_for_value(task.node, Query::Value(site.clone()), &mut dependencies)
                .await?
        }
        None => template_for_schema(&resource.body, &["config"], &resource_type.config_schema).tree,
    };
    let mut wait = None;
    if let Some(block) = &resource.wait {
        let resolved = Box::pin(Wait::resolve(walk, task, block, &mut dependencies)).await?;
        wait = Some(Box::new(resolved));
    }
    if !block.depends_on.is_empty() || !task.scope.depends_on.is_empty() {
        let mut named = Vec::new();
        Box::pin(follow_depends_on(walk, task, block, &mut named)).await?;
        dependencies.extend(&named);
        if resource_type.is_live() {
            walk.set_dependencies(task.node, &dependencies);
            defer_if_schema_may_change(walk, task.node, &named, visitor)?;
        }
    }

    let config = take_config(walk.session, &resource_type, &mut body);
    // Converting a scalar may have changed the form of a secret.
    walk.evaluator.confine(&dependencies, &config);
    let directives = read_directives(
        walk,
        task,
        resource,
        &resource_type,
        &body,
        &config,
        &dependencies,
    )?;
    drop(body);

    let address = walk.address_of(task.node);
    task.scope
        .check_moved_from(directives.moved_from.as_deref(), &resource.body)
        .map_err(|error| walk.fail(task.node, error))?;
    let own_move = directives.moved_from.as_ref().and_then(|written| {
        task.scope
            .earlier_address(written, &resource.body, task.key())
    });
    let earlier_addresses = task.scope.earlier_addresses(&address, own_move);
    walk.graph_mut()
        .add_move_destination(task.node, &earlier_addresses);

    let driver = choose_driver(
        walk,
        task,
        resource,
        binding,
        directives.driver.as_deref(),
        &mut dependencies,
    )
    .await;
    // The order of an apply needs these even if the driver is not ready.
    set_final_dependencies(walk, task.node, resource.lookup, dependencies);
    let driver = driver?;
    walk.require_resolved(&walk.graph()[task.node].dependencies)?;

    let mut instance = Instance {
        node: task.node,
        address,
        is_lookup: resource.lookup,
        client: Client {
            driver,
            resource_type,
        },
        config,
        directives,
        earlier_addresses,
        wait,
        origin: Origin::Written,
        body_site,
        written_body: resource.body.clone(),
        name_span: block.header.span.clone(),
    };
    apply_any_mocks(walk, &mut instance);
    Ok(ResourceResult::Instance(instance))
}

/// Returns `None` if the body needs no evaluation.
fn body_site(
    walk: &Walk<'_>,
    task: &Task<'_>,
    resource: &ResourceBlock,
    resource_type: &CompiledType,
) -> Option<Site> {
    let (body, schema) = (&resource.body, &resource_type.config_schema);
    if !body.has_expression() && !body.may_hold_encrypted() {
        return None;
    }
    let template = || template_for_schema(body, &["config"], schema);
    Some(walk.site_of_template(task, body, ExtraNames::default(), Some(schema), template))
}

/// Checks the config, and reads the other keys of the body. Of those, only `replaceOn` may be
/// unknown.
fn read_directives(
    walk: &Walk<'_>,
    task: &Task<'_>,
    resource: &ResourceBlock,
    resource_type: &CompiledType,
    body: &Value,
    config: &Value,
    dependencies: &[NodeId],
) -> ResolveResult<Directives> {
    let mut mistakes = check_config(
        walk.session,
        resource_type,
        &resource.body,
        config,
        resource.lookup,
    );
    if let Some(key) = first_unknown_key(body, config) {
        walk.fail_on_any(task.node, mistakes)?;
        walk.set_dependencies(task.node, dependencies);
        walk.require_resolved(dependencies)?;
        return Err(walk.defer(task.node, &format!("its `{key}`"), dependencies));
    }
    let directives =
        KeyReader::new(&resource.body, body, &mut mistakes).directives(task.scope.defaults);
    mistakes.extend(check_ignored_paths(
        resource,
        resource_type,
        &directives.settings.ignore_changes,
    ));
    walk.fail_on_any(task.node, mistakes)?;
    Ok(directives)
}

fn first_unknown_key<'b>(body: &'b Value, config: &Value) -> Option<&'b str> {
    for (key, value) in body.as_map().into_iter().flat_map(|map| map.iter()) {
        if key != "replaceOn" && value.has_unknown() {
            return Some(key);
        }
    }
    // Leaves of the config may be unknown, but not the config as a whole.
    if *config.bare() == Value::Unknown {
        Some("config")
    } else {
        None
    }
}

/// A misspelt path would silently ignore nothing, and a position in an unordered list would give an
/// element the values of another.
fn check_ignored_paths(
    resource: &ResourceBlock,
    resource_type: &CompiledType,
    paths: &[FieldPath],
) -> Vec<Diagnostic> {
    let schema = &resource_type.config_schema;
    let mut mistakes = Vec::new();
    for (index, path) in (0..).zip(paths) {
        let Some(Segment::Key(field)) = path.0.first() else {
            continue;
        };
        let place = FieldPath::key("ignoreChanges").join(Segment::Index(index));
        let schema_text = &resource_type.description.config_schema;
        if let Some(list) = unordered_list_entered_by_position(schema_text, path) {
            let mistake = Diagnostic::error(format!(
                "`ignoreChanges` names an element of `{list}` by its position, but that list has \
                 no order"
            ))
            .at(span_at(&resource.body, &place))
            .help(format!(
                "name it by one of its fields, as in `{list}[FIELD=\"VALUE\"]`, or ignore the \
                 whole list"
            ));
            mistakes.push(mistake);
        }
        let only_that_field = Value::Map([(field.as_str(), Value::Unknown)].into_iter().collect());
        if schema
            .check_partial(&only_that_field)
            .iter()
            .any(|violation| violation.at_key)
        {
            let mistake = Diagnostic::error(format!(
                "`ignoreChanges` names `{field}`, which is not a config field"
            ))
            .at(span_at(&resource.body, &place))
            .suggest(field, schema.fields().iter().map(|(name, _)| name.as_str()));
            mistakes.push(mistake);
        }
    }
    mistakes
}
