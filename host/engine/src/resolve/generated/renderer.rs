//! Calls the components that render charts and read manifests.

use caisson_model::Diagnostic;
use caisson_model::rendering::{Job, Problem, Reply};
use caisson_model::values::Place;
use serde::de::DeserializeOwned;

use super::Generation;
use crate::protocol::request::Request;
use crate::resolve::unresolved::ResolveResult;

impl Generation<'_, '_> {
    pub(super) async fn call_renderer<Output: DeserializeOwned, Need: DeserializeOwned>(
        &self,
        job: Job,
    ) -> ResolveResult<Reply<Output, Need>> {
        let session = self.walk.session;
        // Each call holds an instance of its own, so their number is bounded as that of a driver's is.
        let slot = session.renderer_slots.acquire().await;
        let json = session
            .io
            .request(|responder| Request::Render { job, responder })
            .await;
        drop(slot);
        json.and_then(|json| Reply::from_json(&json))
            .map_err(|error| {
                let address = &self.scope.address;
                self.fail(Diagnostic::error(format!(
                    "cannot render `{address}`: {error}"
                )))
            })
    }

    /// One chart may serve many stacks, so the message names the one that it is about.
    pub(super) fn diagnostics(&self, problems: Vec<Problem>) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        for mut problem in problems {
            let supplier = problem
                .value_path
                .take()
                .and_then(|path| self.supplier_of(&path));
            let mut diagnostic = Diagnostic::from(problem);
            if let Some(place) = supplier {
                diagnostic.conceal = matches!(place, Place::File { secret: true, .. });
                diagnostic.span = self.walk.evaluator.span_of(&place);
            }
            if diagnostic.span.is_some() {
                diagnostic.message =
                    format!("{} (in `{}`)", diagnostic.message, self.scope.address);
            }
            diagnostics.push(diagnostic);
        }
        diagnostics
    }

    /// Returns where a value was written, unless it is one of the chart's own defaults.
    fn supplier_of(&self, path: &str) -> Option<Place> {
        let layers = self
            .walk
            .evaluator
            .explain(self.scope.id, path.parse().ok()?);
        Some(layers.ok()?.into_iter().next()?.place)
    }
}
