//! Evaluates a lookup that reads the outputs of another root stack.

use caisson_model::values::NodeId;
use caisson_model::{Diagnostic, Value};
use caisson_syntax::Node;

use super::directives::{KeyReader, as_text};
use super::mocking::mocked_outputs;
use super::task::Task;
use super::unresolved::{ResolveResult, UnresolvedCause};
use super::walk::Walk;
use crate::protocol::request::OtherStack;
use crate::session::Connectivity;

/// Returns the other stack's outputs. They are unknown to a command that contacts nothing.
pub(super) async fn resolve_stack_lookup(
    walk: &Walk<'_>,
    task: &Task<'_>,
    written_body: &Node,
    mut reads: Vec<NodeId>,
) -> ResolveResult<Value> {
    let body = walk.evaluate(task, written_body, &mut reads).await?;
    walk.require_known(task.node, &reads, &body, "the stack that it reads")?;
    walk.graph_mut().pass_on_dependencies(task.node, reads);
    let stack = read_keys(walk, task.node, written_body, &body)?;

    let session = walk.session;
    if session.connectivity == Connectivity::Offline && !session.other_stacks.is_read_offline.get()
    {
        return Ok(Value::Unknown);
    }
    // The page runs no tests, and each of its visitors would have to download this code.
    if cfg!(not(target_arch = "wasm32"))
        && let Some(mocks) = &session.mocks
    {
        return mocked_outputs(mocks, walk, task, &stack);
    }
    let outputs = match session.other_stacks.outputs_of(&session.io, &stack).await {
        Ok(outputs) => outputs,
        Err(error) => {
            let reason = format!("cannot read the outputs of stack {stack}: {error}");
            return Err(walk.unresolved(task.node, UnresolvedCause::Failed, reason));
        }
    };
    session.secrets.learn(&outputs);
    if let Some(confinement) = &session.confinement {
        confinement.guard(&outputs);
    }
    Ok(outputs)
}

fn read_keys(
    walk: &Walk<'_>,
    node: NodeId,
    written_body: &Node,
    body: &Value,
) -> ResolveResult<OtherStack> {
    const NAME: &str = "the `name` of another root stack";
    let mut mistakes = Vec::new();
    let mut reader = KeyReader::new(written_body, body, &mut mistakes);
    let name = reader.read("stack", NAME, as_text);
    let environment = reader.read("env", "the name of one of its environments", as_text);
    // A location may hold a password, so it may be secret, and is never repeated.
    let written_state = body.field("state").filter(|state| **state != Value::Null);
    let state = written_state.and_then(as_text);
    if written_state.is_some() && state.is_none() {
        let help = "write that stack's folder, its SQLite file, or a postgres:// or s3:// URL";
        mistakes.push(Diagnostic::error("`state` must be text").help(help));
    }

    let project = &walk.session.project;
    let is_own = name.as_deref() == project.name() && environment == project.overrides.environment;
    if mistakes.is_empty() && name.is_none() {
        mistakes.push(Diagnostic::error("`stack` is null").help(format!("write {NAME}")));
    } else if is_own && state.is_none() {
        let error = Diagnostic::error("a stack cannot read its own outputs");
        mistakes.push(error.help("refer to its resources, or name another stack or `env`"));
    }
    walk.fail_on_any(node, mistakes)?;
    Ok(OtherStack {
        name: name.unwrap_or_default(),
        environment,
        state,
    })
}
