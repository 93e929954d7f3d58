//! A temporary folder in which the real binary runs. The service tests share this file.
#![allow(dead_code, reason = "each suite uses a part")]

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

pub(crate) const BINARY: &str = env!("CARGO_BIN_EXE_caisson");

pub(crate) struct Project {
    /// Holds `stack`, where commands run, so that a test has somewhere outside it.
    outer: tempfile::TempDir,
    variables: BTreeMap<OsString, OsString>,
}

impl Project {
    pub(crate) fn empty() -> Self {
        let project = Self {
            outer: tempfile::tempdir().unwrap(),
            variables: BTreeMap::new(),
        };
        fs::create_dir(project.root()).unwrap();
        project
    }

    /// A folder with this `caisson.yaml`.
    pub(crate) fn new(stack: &str) -> Self {
        let project = Self::empty();
        project.write("caisson.yaml", stack);
        project
    }

    /// A copy of a folder of the repository, such as `examples/demo`.
    pub(crate) fn copy_of(folder: &str) -> Self {
        let (project, source) = (Self::empty(), repository().join(folder));
        for file in files_below(&source)
            .iter()
            .filter(|file| !file.starts_with("out/") && !file.starts_with(".caisson/"))
        {
            project.write(file, fs::read(source.join(file)).unwrap());
        }
        project
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.outer.path().join("stack")
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.root().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    /// Replaces text that the file must hold.
    #[track_caller]
    pub(crate) fn edit(&self, path: &str, old: &str, new: &str) -> &Self {
        let text = self.read(path);
        assert!(text.contains(old), "{path} does not hold {old:?}");
        self.write(path, text.replace(old, new))
    }

    #[track_caller]
    pub(crate) fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path))
            .unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }

    pub(crate) fn exists(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// The files below a folder, relative to it and sorted; none if it is missing.
    pub(crate) fn files(&self, folder: &str) -> Vec<String> {
        files_below(&self.path(folder))
    }

    /// Sets a variable for every later run.
    pub(crate) fn set(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.variables.insert(name.into(), value.as_ref().into());
        self
    }

    pub(crate) fn unset(&mut self, name: &str) -> &mut Self {
        self.variables.remove(OsStr::new(name));
        self
    }

    /// Runs `caisson` with these arguments, which are split as a shell would split them.
    pub(crate) fn run(&self, arguments: &str) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    pub(crate) fn run_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        let mut child = self
            .command(arguments)
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut pipe, input) = (child.stdin.take().unwrap(), input.as_ref());
        std::thread::scope(|scope| {
            // The command may end without reading it all.
            scope.spawn(move || drop(pipe.write_all(input)));
            child.wait_with_output().unwrap().into()
        })
    }

    /// Runs a script in `sh`, with `caisson` on the path.
    pub(crate) fn shell(&self, script: &str) -> Run {
        self.program("sh")
            .args(["-c", script])
            .output()
            .unwrap()
            .into()
    }

    /// For a test that spawns or signals the process itself. Both outputs are piped.
    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BINARY);
        command.args(shlex::split(arguments).expect("the quotes match"));
        command
    }

    /// Any program, in the folder and with the clean environment.
    pub(crate) fn program(&self, program: &str) -> Command {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = Path::new(BINARY)
            .parent()
            .map(Path::to_owned)
            .into_iter()
            .chain(std::env::split_paths(&inherited));
        let mut command = Command::new(program);
        command
            .current_dir(self.root())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
            .env_clear()
            .env("PATH", std::env::join_paths(folders).unwrap())
            .env("HOME", self.outer.path());
        command
            .env("CAISSON_CACHE_DIR", cache_folder())
            .envs(&self.variables);
        command
    }
}

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Shared by all tests, so that each driver is compiled once.
pub(crate) fn cache_folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

fn files_below(folder: &Path) -> Vec<String> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files
        .map(|entry| {
            entry
                .path()
                .strip_prefix(folder)
                .unwrap()
                .to_string_lossy()
                .into_owned()
        })
        .collect()
}

/// A finished command. Each assertion shows all of its output on failure.
pub(crate) struct Run {
    /// Nothing if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "exit code {:?}\n--- stdout\n{}--- stderr\n{}",
            self.code, self.stdout, self.stderr
        )
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert!(
            self.code == Some(code) && !self.stderr.contains("panicked at"),
            "expected exit code {code}, got {self}"
        );
        self
    }

    /// Standard output holds this.
    #[track_caller]
    pub(crate) fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "expected {text:?} on stdout, got {self}"
        );
        self
    }

    /// Standard error holds this.
    #[track_caller]
    pub(crate) fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "expected {text:?} on stderr, got {self}"
        );
        self
    }

    /// Neither output holds this.
    #[track_caller]
    pub(crate) fn lacks(self, text: &str) -> Self {
        assert!(
            !self.stdout.contains(text) && !self.stderr.contains(text),
            "did not expect {text:?}, got {self}"
        );
        self
    }

    /// Standard output, which must be exactly one document.
    #[track_caller]
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("not one JSON document ({error}): {self}"))
    }
}
