//! From the global flags to a runtime and a loaded stack.

use std::sync::Arc;

use caisson_engine::STACK_FILES;
use caisson_model::{Diagnostic, Severity};
use caisson_runtime::{Options, Runtime, Workspace};
use caisson_sandbox::{LogLevel, LogLine};

use crate::arguments::Global;
use crate::failure::Failure;
use crate::ui::Ui;

impl Global {
    /// Starts the runtime. Call this only once, because it also takes over Ctrl-C.
    pub(crate) fn runtime(&self, ui: &Ui) -> Result<Runtime, Failure> {
        self.runtime_with(ui, |_| {})
    }

    /// Starts the runtime, with options that differ from what the flags give.
    pub(crate) fn runtime_with(
        &self,
        ui: &Ui,
        adjust: impl FnOnce(&mut Options),
    ) -> Result<Runtime, Failure> {
        let mut options = Options::new(".");
        options.state = self.state.clone().or(options.state);
        options.policy = self.policy.clone().or(options.policy);
        options.lease_wait = self.lease_wait.unwrap_or_default();
        let log = ui.clone();
        options.log = Arc::new(move |line| log.diagnostics(&[logged(line)]));
        adjust(&mut options);
        let runtime = Runtime::new(options)?;
        crate::signals::watch(&runtime, ui)?;
        Ok(runtime)
    }

    /// Starts the runtime, and opens the stack in this folder.
    pub(crate) fn workspace(&self, ui: &Ui) -> Result<Workspace, Failure> {
        Ok(Workspace::open(&self.runtime(ui)?, self.overrides())?)
    }

    /// Opens the stack in this folder. If there is no stack file, the workspace has only the values
    /// of `-f` and `--set`.
    pub(crate) fn workspace_or_bare(&self, ui: &Ui) -> Result<Workspace, Failure> {
        if stack_file().is_some() {
            self.workspace(ui)
        } else {
            Ok(Workspace::bare(&self.runtime(ui)?, self.overrides()))
        }
    }
}

pub(crate) fn stack_file() -> Option<&'static str> {
    STACK_FILES
        .into_iter()
        .find(|file| std::fs::symlink_metadata(file).is_ok())
}

fn logged(line: LogLine) -> Diagnostic {
    let LogLine {
        driver,
        level,
        message,
    } = line;
    let severity = if matches!(level, LogLevel::Debug | LogLevel::Info) {
        Severity::Debug
    } else {
        Severity::Warning
    };
    Diagnostic {
        severity,
        ..Diagnostic::warning(format!(
            "driver `{driver}`: {}",
            message.trim_end().replace('\n', "\n  ")
        ))
    }
}
