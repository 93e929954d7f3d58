//! A kubeconfig's `exec` entry, and the `ExecCredential` documents that its program takes and
//! gives.

use std::path::Path;

use caisson_system::program::{Invocation, expiry, has_terminal};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::authentication::Authentication;
use super::plugin::Plugin;
use crate::text::quoted;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Exec {
    api_version: String,
    pub(super) command: String,
    args: Option<Vec<String>>,
    env: Option<Vec<Variable>>,
    install_hint: Option<String>,
    interactive_mode: Option<InteractiveMode>,
    provide_cluster_info: Option<bool>,
}

#[derive(Clone, Deserialize)]
struct Variable {
    name: String,
    value: String,
}

#[derive(Clone, Copy, Deserialize)]
enum InteractiveMode {
    Never,
    #[serde(alias = "")]
    IfAvailable,
    Always,
}

impl Exec {
    /// `cluster` describes the cluster, for a program that asks to be told.
    pub(super) fn plugin(&self, folder: &Path, cluster: Json) -> Result<Plugin, String> {
        let is_interactive = self.is_interactive()?;
        let mut question = json!({
            "apiVersion": self.api_version,
            "kind": "ExecCredential",
            "spec": { "interactive": is_interactive },
        });
        if self.provide_cluster_info == Some(true) {
            question["spec"]["cluster"] = cluster;
        }
        let variables = self
            .env
            .iter()
            .flatten()
            .map(|variable| (variable.name.clone(), variable.value.clone()));
        let program = if self.command.contains('/') {
            folder.join(&self.command)
        } else {
            self.command.clone().into()
        };
        let mut invocation = Invocation::new(program, self.args.clone().unwrap_or_default());
        invocation.variables = variables
            .chain([("KUBERNETES_EXEC_INFO".into(), question.to_string())])
            .collect();
        invocation.is_interactive = is_interactive;
        Ok(Plugin {
            invocation,
            install_hint: self.install_hint.clone().filter(|hint| !hint.is_empty()),
            finish: Box::new(|answer, authentication| {
                with_status(&answer["status"], authentication)
            }),
        })
    }

    fn is_interactive(&self) -> Result<bool, String> {
        match self
            .interactive_mode
            .unwrap_or(InteractiveMode::IfAvailable)
        {
            InteractiveMode::Never => Ok(false),
            InteractiveMode::Always if !has_terminal() => Err(format!(
                "{} has `interactiveMode: Always`, but standard input is not a terminal; run \
                 Caisson in one, or set `interactiveMode: IfAvailable` if the program can do \
                 without",
                quoted(&self.command)
            )),
            InteractiveMode::Always | InteractiveMode::IfAvailable => Ok(has_terminal()),
        }
    }
}

fn with_status(
    status: &Json,
    mut authentication: Authentication,
) -> Result<Authentication, String> {
    let field = |key: &str| status[key].as_str().filter(|text| !text.is_empty());
    let (certificate, key) = (field("clientCertificateData"), field("clientKeyData"));
    match field("token") {
        Some(token) => authentication.set_bearer(token)?,
        None if certificate.is_none() => {
            return Err("its `status` has no token or certificate".into());
        }
        None => {}
    }
    let trust = authentication
        .trust
        .with_identity(certificate.map(str::as_bytes), key.map(str::as_bytes))?;
    Ok(Authentication {
        trust,
        expires: expiry(&status["expirationTimestamp"])?,
        ..authentication
    })
}
