//! Runs the user's `git` on a scratch repository, with their logins but without their hooks.

use std::io::ErrorKind;
use std::process::Stdio;

use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

/// A hook or a CI job may have set these for another repository.
const FOREIGN_VARIABLES: [&str; 11] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];
/// With these, a question about a password or a host key fails at once, even on a terminal.
const NO_PROMPTS: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",
    "gc.auto=0",
    "maintenance.auto=false",
];
const LONGEST_COMPLAINT: u64 = 4096;

/// A bare repository, which is deleted when this is dropped.
pub(super) struct Scratch(TempDir);

/// What a command printed.
pub(super) struct Output {
    pub bytes: Vec<u8>,
    /// The command was stopped, because it printed more than was allowed.
    pub is_cut: bool,
}

impl Scratch {
    pub(super) fn new() -> Result<Self, String> {
        let folder = tempfile::Builder::new().prefix("caisson-git-").tempdir();
        let folder = folder.map_err(|error| format!("cannot make a temporary folder: {error}"))?;
        Ok(Self(folder))
    }

    /// Makes the repository, for commits whose ids have this many digits.
    pub(super) async fn initialise(&self, id_length: usize) -> Result<(), String> {
        let format = if id_length == 64 { "sha256" } else { "sha1" };
        let format = format!("--object-format={format}");
        self.text(&["init", "--quiet", "--bare", "--template=", &format])
            .await
            .map(drop)
    }

    /// Runs a command that prints a few lines.
    pub(super) async fn text(&self, arguments: &[&str]) -> Result<String, String> {
        let output = self.run(arguments, &[], 1 << 20).await?;
        if output.is_cut {
            return Err(format!("`git {}` printed more than 1 MiB", arguments[0]));
        }
        Ok(String::from_utf8_lossy(&output.bytes).into_owned())
    }

    /// Runs a command with this input, and reads at most `most` bytes of its output.
    pub(super) async fn run(
        &self,
        arguments: &[&str],
        input: &[u8],
        most: u64,
    ) -> Result<Output, String> {
        let mut child = match self.command(arguments).spawn() {
            Ok(child) => child,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Err("it needs `git`, which is not on the PATH".into());
            }
            Err(error) => return Err(format!("cannot run `git`: {error}")),
        };
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let writing = async {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit code says why.
                stdin.write_all(input).await.ok();
            }
        };
        // Closing the pipe at the limit ends a git that has more to print.
        let ((), bytes, complaint) = tokio::join!(
            writing,
            read_start(stdout, most + 1),
            read_complaint(stderr)
        );
        let is_cut = bytes.len() as u64 > most;
        let status = child.wait().await.map_err(|error| error.to_string())?;
        if !status.success() && !is_cut {
            return Err(format!("`git {}` failed: {complaint}", arguments[0]));
        }
        Ok(Output { bytes, is_cut })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("--git-dir").arg(self.0.path());
        command.arg("--no-replace-objects");
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        for variable in FOREIGN_VARIABLES {
            command.env_remove(variable);
        }
        command
            .args(arguments)
            .env_remove(caisson_state::KEY_VARIABLE)
            .envs(NO_PROMPTS)
            .current_dir(self.0.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }
}

async fn read_start(pipe: Option<impl AsyncRead + Unpin>, most: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        // A pipe that breaks gives a short output, which its reader refuses.
        pipe.take(most).read_to_end(&mut bytes).await.ok();
    }
    bytes
}

/// Returns what git said, on one line and without the login of any URL. The user's own config can
/// put a token into a URL, with `insteadOf`.
async fn read_complaint(mut pipe: Option<impl AsyncRead + Unpin>) -> String {
    let bytes = read_start(pipe.as_mut(), LONGEST_COMPLAINT).await;
    if let Some(mut rest) = pipe {
        tokio::io::copy(&mut rest, &mut tokio::io::sink())
            .await
            .ok();
    }
    let mut words = Vec::new();
    for line in String::from_utf8_lossy(&bytes).lines() {
        // This line comes from how prompts are turned off, and would only puzzle.
        if !line.contains("askpass response from 'false'") {
            words.extend(line.split_whitespace().map(without_login));
        }
    }
    words.join(" ")
}

fn without_login(word: &str) -> String {
    if let Some((scheme, rest)) = word.split_once("://") {
        let authority = rest.split('/').next().unwrap_or_default();
        if let Some(at) = authority.rfind('@') {
            return format!("{scheme}://{}", &rest[at + 1..]);
        }
    }
    word.to_owned()
}
