//! Evaluates one instance of a driver block.

use std::rc::Rc;

use caisson_model::contract::CatalogFields;
use caisson_model::values::{Answer, NodeId, Query};
use caisson_model::{Address, Diagnostic, FieldPath, Value};
use caisson_syntax::Node;

use super::directives::KeyReader;
use super::evaluator::ExtraNames;
use super::task::Task;
use super::unresolved::{ResolveResult, Unresolved, UnresolvedCause};
use super::walk::Walk;
use super::written_config::{place_violations, template_for_schema};
use crate::drivers::code::DriverCode;
use crate::drivers::driver::{Driver, DriverSettings};
use crate::drivers::marks::mark_unless_null;
use crate::reports::error::Error;
use crate::schema::compiled::Schema;
use crate::session::Session;
use crate::stack::leading_zeros::LeadingZero;
use crate::stack::model::DriverBlock;
use crate::wording::first_error_text;

/// The entries of `credentials`, or why they could not be evaluated.
type Credentials = Result<Vec<Value>, String>;

/// Checks what all the instances of the block share.
pub(super) fn check_driver_block(
    walk: &Walk<'_>,
    task: &Task<'_>,
    index: usize,
    block: &DriverBlock,
) -> ResolveResult<()> {
    if task.element.is_some() || LeadingZero::find_in(&block.body).is_empty() {
        return Ok(());
    }
    // A driver that has no code or no usable schema is reported when it is resolved.
    let Ok(code) = walk.codes.of_block(index) else {
        return Ok(());
    };
    let Ok(schema) = Schema::compile(&code.loaded.description.config_schema) else {
        return Ok(());
    };
    let in_config = walk.check_leading_zeros(task.node, block.body.get("config"), &schema);
    let in_read_config = walk.check_leading_zeros(task.node, block.body.get("readConfig"), &schema);
    in_config.and(in_read_config)
}

/// Adds the driver to the graph. It is not opened until something calls it.
pub(super) async fn resolve_driver(
    walk: &Walk<'_>,
    task: &Task<'_>,
    index: usize,
    block: &DriverBlock,
    mut reads: Vec<NodeId>,
) -> ResolveResult<()> {
    refuse_encrypted_text(walk, task, &block.body).await?;
    let name = walk.address_of(task.node);
    if block.is_assumed && walk.session.project.lacks_parent {
        return Err(leave_to_parent(walk, task, index));
    }
    let code = walk
        .codes
        .of_block(index)
        .clone()
        .map_err(|errors| walk.fail_with_all(task.node, errors))?;
    let schema = Schema::compile(&code.loaded.description.config_schema).map_err(|error| {
        let error = format!("driver `{name}` gave a bad schema for its config: {error}");
        walk.fail(task.node, Diagnostic::error(error))
    })?;

    let template = || template_for_schema(&block.body, &["config", "readConfig"], &schema);
    let mut body = if block.body.has_expression() {
        // A driver block has only ever this one schema, so the schema need not be part of the key.
        let site = walk.site_of_template(task, &block.body, ExtraNames::default(), None, template);
        walk.ask_for_value(task.node, Query::Value(site), &mut reads)
            .await?
    } else {
        template().tree
    };
    let credentials = match &block.credentials {
        Some(yaml) => evaluate_credentials(walk, task, yaml, &mut reads).await?,
        None => Ok(Vec::new()),
    };
    let read_credentials = match &block.read_credentials {
        Some(yaml) => evaluate_credentials(walk, task, yaml, &mut reads).await?,
        None => credentials.clone(),
    };

    if walk.uses_recorded_drivers
        && body.has_unknown()
        && fill_from_record(walk.session, &name, &code, &mut body)
    {
        walk.set_dependencies(task.node, &reads);
    } else if walk.uses_recorded_drivers
        && let Some(field) = unrecorded_text(walk.session, &name, &code, &body)
    {
        walk.set_dependencies(task.node, &reads);
        walk.require_resolved(&reads)?;
        let reason = format!(
            "its `{field}` comes from something that is not in the state, which has only a digest \
             of so long a text; give the text in the stack file instead, as with `file()`"
        );
        return Err(walk.unresolved(task.node, UnresolvedCause::Deferred, reason));
    } else {
        walk.require_known(task.node, &reads, &body, "its config")?;
        for entries in [&credentials, &read_credentials].into_iter().flatten() {
            for entry in entries {
                walk.require_known(task.node, &reads, entry, "its config")?;
            }
        }
    }

    let mut mistakes = Vec::new();
    let mut checker = ConfigChecker {
        session: walk.session,
        code: &code,
        schema: &schema,
        block,
        mistakes: &mut mistakes,
    };
    let (config, read_config) = checker.take_configs(&mut body);
    let mut reader = KeyReader::new(&block.body, &body, &mut mistakes);
    let grants = reader.grants();
    let (limits, read_lag_ms) = reader.limits();
    walk.fail_on_any(task.node, mistakes)?;

    let settings = DriverSettings {
        config,
        read_config,
        grants,
        limits,
        read_lag_ms,
        credentials,
        read_credentials,
    };
    walk.graph_mut().add_driver(
        task.node,
        Driver::new(walk.session.clone(), name, code, settings),
    );
    Ok(())
}

/// A module that is checked by itself has no settings for its drivers. Its resources are still held
/// to the types of a built-in.
fn leave_to_parent(walk: &Walk<'_>, task: &Task<'_>, index: usize) -> Rc<Unresolved> {
    if walk.codes.of_block(index).is_err() {
        let name = walk.address_of(task.node);
        let warning = Diagnostic::warning(format!(
            "`{name}` is not a built-in driver, so the configs of its types are not checked"
        ));
        let help = "validate a stack that uses this module, or declare the driver in a test";
        walk.graph_mut()
            .add_diagnostic(task.node, warning.help(help));
    }
    let reason = "the stack that uses this module declares its drivers";
    walk.unresolved(task.node, UnresolvedCause::Deferred, reason)
}

/// Evaluation refuses text that is encrypted with SOPS, but a body with no expression would not
/// otherwise be evaluated.
async fn refuse_encrypted_text(walk: &Walk<'_>, task: &Task<'_>, body: &Node) -> ResolveResult<()> {
    if body.may_hold_encrypted() && !body.has_expression() {
        let site = walk.site(task, body, ExtraNames::default());
        walk.ask_for_value(task.node, Query::Value(site), &mut Vec::new())
            .await?;
    }
    Ok(())
}

/// A mistake here does not fail the driver, since a plan may never need these credentials.
async fn evaluate_credentials(
    walk: &Walk<'_>,
    task: &Task<'_>,
    yaml: &Node,
    reads: &mut Vec<NodeId>,
) -> ResolveResult<Credentials> {
    let site = walk.site(
        task,
        yaml,
        ExtraNames {
            any_variable: true,
            ..ExtraNames::default()
        },
    );
    let credentials = match walk.ask(task.node, Query::Credentials(site)).await? {
        Answer::Value {
            value,
            reads: new_reads,
        } => {
            reads.extend(new_reads);
            walk.session.secrets.learn(&value);
            match value {
                Value::List(entries) => Ok(entries),
                Value::Null => Ok(Vec::new()),
                entry => Ok(vec![entry]),
            }
        }
        Answer::Failed(problems) => Err(first_error_text(&walk.evaluator.diagnostics(problems))),
        _ => Err(Error::wrong_kind_of_answer().to_string()),
    };
    Ok(credentials)
}

/// Takes the unknown keys of the body from the last apply, so that `destroy` and recovery can reach
/// a driver whose config came from something that is gone. Returns whether all is then known.
fn fill_from_record(
    session: &Session,
    name: &Address,
    code: &DriverCode,
    body: &mut Value,
) -> bool {
    let state = session.state();
    let Some(record) = state.drivers.get(name) else {
        return false;
    };
    let mut config = record.config.clone();
    for field in code.catalog_fields.names() {
        // The record has only the digest of a long text, so that has to come from the stack file.
        if config.field(field).is_some_and(CatalogFields::is_digest) {
            let written = body.field("config").and_then(|config| config.field(field));
            config.set(
                &FieldPath::key(field).0,
                written.cloned().unwrap_or(Value::Unknown),
            );
        }
    }
    let grants = Value::from(serde_json::json!(record.grants));
    for (key, recorded) in [
        ("config", config),
        ("readConfig", Value::Null),
        ("allow", grants),
    ] {
        if body.field(key).is_some_and(Value::has_unknown) {
            body.set(&FieldPath::key(key).0, recorded);
        }
    }
    !body.has_unknown()
}

/// Returns a field of the config that is unknown, and of which the last apply kept only a digest.
fn unrecorded_text<'c>(
    session: &Session,
    name: &Address,
    code: &'c DriverCode,
    body: &Value,
) -> Option<&'c String> {
    let state = session.state();
    let (recorded, config) = (&state.drivers.get(name)?.config, body.field("config")?);
    code.catalog_fields.names().iter().find(|field| {
        recorded.field(field).is_some_and(CatalogFields::is_digest)
            && config.field(field).is_some_and(Value::has_unknown)
    })
}

struct ConfigChecker<'c> {
    session: &'c Session,
    code: &'c DriverCode,
    schema: &'c Schema,
    block: &'c DriverBlock,
    mistakes: &'c mut Vec<Diagnostic>,
}

impl ConfigChecker<'_> {
    /// Returns the config for writing, which it takes out of the body, and the one for reading,
    /// which has `readConfig` laid over it.
    fn take_configs(&mut self, body: &mut Value) -> (Rc<Value>, Rc<Value>) {
        let config = match body.remove(&FieldPath::key("config").0) {
            None | Some(Value::Null) => Value::empty_map(),
            Some(written) => written,
        };
        let config = self.check("config", config);
        let read_config = match (body.field("readConfig"), &*config) {
            (None | Some(Value::Null), _) => config.clone(),
            (Some(Value::Map(overrides)), Value::Map(base)) => {
                let merged = base.clone().into_iter().chain(overrides.clone()).collect();
                self.check("readConfig", Value::Map(merged))
            }
            (Some(written), _) => self.check("readConfig", written.clone()),
        };
        (config, read_config)
    }

    fn check(&mut self, key: &str, mut config: Value) -> Rc<Value> {
        self.schema.coerce(&mut config);
        mark_unless_null(&mut config, &self.code.loaded.description.secret_config);
        self.session.secrets.learn(&config);
        self.mistakes.extend(place_violations(
            &self.block.body,
            key,
            self.schema.check(&config),
        ));
        Rc::new(config)
    }
}
