//! Runs the program that a kubeconfig or an AWS profile names to get a credential.

use std::collections::HashMap;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use serde_json::Value as Json;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};

use super::authentication::Authentication;
use crate::text::{printable, quoted, size};

const MOST_ANSWER_BYTES: u64 = 1 << 20;
/// An error repeats only this much of what a failed program said.
const MOST_QUOTED_CHARACTERS: usize = 1000;
/// A browser that the program opened may hold its standard error open long after the program has
/// ended.
const STDERR_CLOSE_TIME: Duration = Duration::from_millis(500);

type Finish = Box<dyn Fn(&Json, Authentication) -> Result<Authentication, String> + Send + Sync>;
type LatestAnswer = Arc<tokio::sync::Mutex<Option<Arc<Json>>>>;

pub(super) struct Plugin {
    pub(super) invocation: Invocation,
    /// This is shown to a user who lacks the program.
    pub(super) install_hint: Option<String>,
    /// Completes the authentication from what the program printed.
    pub(super) finish: Finish,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Invocation {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
    pub(super) variables: Vec<(String, String)>,
    /// The program may read the terminal.
    pub(super) is_interactive: bool,
}

/// What each program last printed. A driver is opened once for each set of rights, and all of them
/// share this so that the user logs in only once.
#[derive(Clone, Default)]
pub(crate) struct PluginAnswers(Arc<Mutex<HashMap<Invocation, LatestAnswer>>>);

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
        let answer = self.run().await.map_err(|why| self.failure(&why))?;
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

    /// Runs the program. It has no time limit of its own, since the call's deadline ends it.
    async fn run(&self) -> Result<Json, String> {
        let mut child = self.start()?;
        let relay = child
            .stderr
            .take()
            .map(|stderr| tokio::spawn(relay(stderr)));
        let mut printed = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            let read = stdout
                .take(MOST_ANSWER_BYTES + 1)
                .read_to_end(&mut printed)
                .await;
            if read.map_err(|error| format!("could not be read: {error}"))? as u64
                > MOST_ANSWER_BYTES
            {
                return Err(format!(
                    "printed more than the limit of {}",
                    size(MOST_ANSWER_BYTES)
                ));
            }
        }
        let status = child
            .wait()
            .await
            .map_err(|error| format!("could not be waited for: {error}"))?;
        let mut said = String::new();
        if let Some(relay) = relay
            && let Ok(Ok(text)) = tokio::time::timeout(STDERR_CLOSE_TIME, relay).await
        {
            said = printable(text.trim(), MOST_QUOTED_CHARACTERS);
        }
        if !status.success() {
            let separator = if said.is_empty() { "" } else { ": " };
            return Err(format!("failed ({status}){separator}{said}"));
        }
        serde_json::from_slice(&printed).map_err(|_| "did not print JSON".into())
    }

    fn start(&self) -> Result<Child, String> {
        let Invocation {
            program,
            arguments,
            variables,
            is_interactive,
        } = &self.invocation;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .envs(variables.iter().cloned())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        command.stdin(if *is_interactive {
            Stdio::inherit()
        } else {
            Stdio::null()
        });
        // A program that holds a dialogue needs the terminal itself.
        let shares_terminal = *is_interactive && io::stderr().is_terminal();
        command.stderr(if shares_terminal {
            Stdio::inherit()
        } else {
            Stdio::piped()
        });
        command.spawn().map_err(|error| match &self.install_hint {
            Some(hint) if error.kind() == ErrorKind::NotFound => {
                format!(
                    "is not installed: {}",
                    printable(hint.trim(), MOST_QUOTED_CHARACTERS)
                )
            }
            _ => format!("did not start: {error}"),
        })
    }
}

/// Shows what the program says as it says it, since it may be waiting for the user to visit a page.
/// Gives the beginning of that text.
async fn relay(mut stderr: ChildStderr) -> String {
    let (mut beginning, mut buffer) = (String::new(), vec![0; 4096]);
    while let Ok(length @ 1..) = stderr.read(&mut buffer).await {
        let text = String::from_utf8_lossy(&buffer[..length]).replace("\r\n", "\n");
        // A closed standard error is no reason to fail the login.
        io::stderr()
            .write_all(printable(&text, usize::MAX).as_bytes())
            .ok();
        if beginning.chars().count() <= MOST_QUOTED_CHARACTERS {
            beginning.push_str(&text);
        }
    }
    beginning
}

pub(super) fn has_terminal() -> bool {
    io::stdin().is_terminal()
}

pub(super) fn expiry(timestamp: &Json) -> Result<Option<SystemTime>, String> {
    let parsed = timestamp
        .as_str()
        .map(str::parse::<jiff::Timestamp>)
        .transpose();
    let parsed = parsed.map_err(|error| format!("its expiry is not a time: {error}"))?;
    Ok(parsed.map(|time| {
        SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().unwrap_or(0))
    }))
}
