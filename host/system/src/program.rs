//! Runs the program that a kubeconfig or an AWS profile names to get a credential.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use serde_json::Value as Json;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, Command};

use crate::text::{printable, size};

const MOST_ANSWER_BYTES: u64 = 1 << 20;
/// An error repeats only this much of what a failed program said.
const MOST_QUOTED_CHARACTERS: usize = 1000;
/// A browser that the program opened may hold its standard error open long after the program has
/// ended.
const STDERR_CLOSE_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Invocation {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// The program may read the terminal.
    pub is_interactive: bool,
}

impl Invocation {
    /// Starts with no added variables, and with the terminal if there is one.
    pub fn new(program: PathBuf, arguments: Vec<String>) -> Self {
        Self {
            program,
            arguments,
            variables: Vec::new(),
            is_interactive: has_terminal(),
        }
    }

    /// Runs the program, and returns what it printed. The error completes a sentence that begins
    /// with the program's name. `install_hint` is shown to a user who lacks the program.
    ///
    /// There is no time limit, as a person may be logging in. Dropping the future ends the program.
    pub async fn run(&self, install_hint: Option<&str>) -> Result<Json, String> {
        let mut child = self.start(install_hint)?;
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

    fn start(&self, install_hint: Option<&str>) -> Result<Child, String> {
        let Self {
            program,
            arguments,
            variables,
            is_interactive,
        } = self;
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
        command.spawn().map_err(|error| match install_hint {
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

pub fn has_terminal() -> bool {
    io::stdin().is_terminal()
}

/// Reads the time at which a printed credential expires, if it has one.
pub fn expiry(timestamp: &Json) -> Result<Option<SystemTime>, String> {
    let parsed = timestamp
        .as_str()
        .map(str::parse::<jiff::Timestamp>)
        .transpose();
    let parsed = parsed.map_err(|error| format!("its expiry is not a time: {error}"))?;
    Ok(parsed.map(|time| {
        SystemTime::UNIX_EPOCH + Duration::from_secs(time.as_second().try_into().unwrap_or(0))
    }))
}
