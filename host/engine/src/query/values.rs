//! The commands that answer a question about values: `eval` and `values explain`.

use caisson_model::values::{Contribution, NodeId, Place};
use caisson_model::{FieldPath, Segment, Span, Value};
use caisson_syntax::Node;

use super::resolved_stack::resolve_stack;
use crate::context::Context;
use crate::protocol::machine::Machine;
use crate::reports::error::{Error, fail_on_errors};
use crate::resolve::graph::{Graph, ROOT};
use crate::resolve::scope::ROOT_SCOPE;
use crate::resolve::unresolved::UnresolvedCause;
use crate::schema::inputs::touches_secret;
use crate::session::{Connectivity, Session};

/// One layer's part in a value.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Explanation {
    /// Where the layer sets it, such as `prod.yaml:3:7` or `--set a=1`.
    pub origin: String,
    pub span: Option<Span>,
    pub value: Value,
}

/// Evaluates an expression, written without `${}`, in the root stack. Resources have their recorded
/// values.
pub fn eval(context: Context, expression: String) -> Machine<Result<Value, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        fail_on_errors(session.project.diagnostics().to_vec())?;
        let (graph, evaluator) = resolve_stack(&session).await?;
        let evaluated = evaluator.preview(&expression).map_err(Error::Invalid)?;
        fail_on_relevant_mistakes(&graph, &evaluated.reads)?;
        Ok(evaluated.value)
    })
}

/// Lists the layers that set a path of the root stack's `values`, the winner first.
pub fn explain(context: Context, path: FieldPath) -> Machine<Result<Vec<Explanation>, Error>> {
    Machine::new(|io| async move {
        let session = Session::new(io, context, Connectivity::Offline);
        fail_on_errors(session.project.diagnostics().to_vec())?;
        let (graph, evaluator) = resolve_stack(&session).await?;
        let contributions = evaluator.explain(ROOT_SCOPE, path.clone())?;
        let inputs = session.project.tree.stacks[0].inputs.as_ref();
        fail_on_relevant_mistakes(&graph, &[])?;

        let mut explanations = Vec::new();
        let is_secret = inputs.is_some_and(|inputs| touches_secret(inputs, &path));
        for Contribution { place, mut value } in contributions {
            // A layer knows nothing of `inputs`, which mark the merged value.
            if is_secret {
                value.mark_secret();
            }
            let span = evaluator.span_of(&place);
            let origin = match (place, &span) {
                (Place::Argument(_), _) if is_secret => "the command line".to_owned(),
                (Place::Argument(argument), _) => argument,
                (_, Some(span)) => span.to_string(),
                (_, None) => String::new(),
            };
            explanations.push(Explanation {
                origin,
                span,
                value,
            });
        }
        if explanations.is_empty() {
            explanations.extend(inputs.and_then(|inputs| explain_default(inputs, &path)));
        }
        Ok(explanations)
    })
}

/// An input's default is no layer, and counts only where no layer sets the input.
fn explain_default(inputs: &Node, path: &FieldPath) -> Option<Explanation> {
    let (Segment::Key(name), deeper) = path.0.split_first()? else {
        return None;
    };
    let default = inputs.get_path(&[name, "default"])?;
    let mut value = default.to_template().tree.get(deeper)?.clone();
    if touches_secret(inputs, path) {
        value.mark_secret();
    }
    Some(Explanation {
        origin: default.span().to_string(),
        span: Some(default.span()),
        value,
    })
}

/// A question is answered in spite of mistakes in resources that it does not read.
fn fail_on_relevant_mistakes(graph: &Graph, reads: &[NodeId]) -> Result<(), Error> {
    for read in reads {
        if graph[*read]
            .unresolved
            .as_ref()
            .is_some_and(|unresolved| unresolved.cause == UnresolvedCause::Mistake)
        {
            fail_on_errors(graph.diagnostics())?;
        }
    }
    // A mistake of the root with no place in a file is in an argument such as `--set`.
    let mut in_arguments = Vec::new();
    for (node, diagnostic) in graph.diagnostics_by_node() {
        if *node == ROOT && diagnostic.span.is_none() {
            in_arguments.push(diagnostic.clone());
        }
    }
    fail_on_errors(in_arguments)?;
    Ok(())
}
