//! Gets a credential from a kubeconfig's program, and keeps it until it is spent.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use caisson_system::program::Invocation;
use serde_json::Value as Json;

use super::authentication::Authentication;
use crate::text::quoted;

type Finish = Box<dyn Fn(&Json, Authentication) -> Result<Authentication, String> + Send + Sync>;
type LatestAnswer = Arc<tokio::sync::Mutex<Option<Arc<Json>>>>;

pub(super) struct Plugin {
    pub(super) invocation: Invocation,
    /// This is shown to a user who lacks the program.
    pub(super) install_hint: Option<String>,
    /// Completes the authentication from what the program printed.
    pub(super) finish: Finish,
}

/// What each program last printed. A driver is opened once for each set of rights, and all of them
/// share this so that the user logs in only once.
#[derive(Clone, Default)]
pub(super) struct PluginAnswers(Arc<Mutex<HashMap<Invocation, LatestAnswer>>>);

impl PluginAnswers {
    fn latest(&self, invocation: &Invocation) -> LatestAnswer {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(invocation.clone())
            .or_default()
            .clone()
    }
}

impl Plugin {
    /// Completes the authentication, and runs the program unless it has a fresh answer other than
    /// the `spent` one.
    pub(super) async fn complete(
        &self,
        authentication: &Authentication,
        answers: &PluginAnswers,
        spent: Option<&Arc<Json>>,
    ) -> Result<Authentication, String> {
        let latest = answers.latest(&self.invocation);
        let mut latest = latest.lock().await;
        if let Some(answer) = latest.as_ref()
            && spent.is_none_or(|spent| !Arc::ptr_eq(spent, answer))
            && let Ok(authentication) = self.apply(answer, authentication)
            && authentication.is_fresh()
        {
            return Ok(authentication);
        }
        let answer = self.invocation.run(self.install_hint.as_deref()).await;
        let answer = answer.map_err(|why| self.failure(&why))?;
        self.apply(latest.insert(Arc::new(answer)), authentication)
    }

    fn apply(
        &self,
        answer: &Arc<Json>,
        authentication: &Authentication,
    ) -> Result<Authentication, String> {
        match (self.finish)(answer, authentication.clone()) {
            Ok(authentication) => Ok(Authentication {
                plugin_answer: Some(answer.clone()),
                ..authentication
            }),
            Err(why) => Err(self.failure(&format!("gave no usable credential: {why}"))),
        }
    }

    fn failure(&self, why: &str) -> String {
        format!(
            "the credential program {} {why}",
            quoted(&self.invocation.program.to_string_lossy())
        )
    }
}
