//! Runs the program that a kubeconfig or an AWS profile names to get a credential.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::Value as Json;

use super::Proof;
use crate::text::{printable, quoted};

type Finish = Box<dyn Fn(&Json, Proof) -> Result<Proof, String> + Send + Sync>;

pub(super) struct Plugin {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
    /// Completes the proof from what the program printed.
    pub(super) finish: Finish,
}

impl Plugin {
    /// The call's deadline bounds it, and ends the program.
    pub(super) async fn run(&self, proof: Proof) -> Result<Proof, String> {
        let failed = |why| format!("the credential program {} {why}", quoted(&self.program.to_string_lossy()));
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned()).stdin(Stdio::null()).kill_on_drop(true);
        let output = command.output().await.map_err(|error| failed(format!("did not start: {error}")))?;
        if !output.status.success() {
            let said = printable(String::from_utf8_lossy(&output.stderr).trim(), 1000);
            return Err(failed(format!("failed ({}): {said}", output.status)));
        }
        let answer = serde_json::from_slice(&output.stdout).map_err(|_| failed("did not print JSON".into()))?;
        (self.finish)(&answer, proof).map_err(|why| failed(format!("gave no usable credential: {why}")))
    }
}

pub(super) fn expiry(timestamp: &Json) -> Result<Option<SystemTime>, String> {
    let parsed = timestamp.as_str().map(str::parse::<jiff::Timestamp>).transpose();
    let parsed = parsed.map_err(|error| format!("its expiry is not a time: {error}"))?;
    Ok(parsed.map(|time| SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().unwrap_or(0))))
}
