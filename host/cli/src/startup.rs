//! From the global flags to a runtime and a loaded stack.

use std::sync::Arc;

use caisson_model::{Diagnostic, Severity};
use caisson_runtime::{Options, Runtime, Workspace};
use caisson_sandbox::{LogLevel, LogLine};

use crate::arguments::Global;
use crate::failure::Failure;
use crate::ui::Ui;

/// The names that a root stack's file may have.
pub(crate) const STACK_FILES: [&str; 2] = ["caisson.yaml", "caisson.yml"];

impl Global {
    /// Call it once: it also takes over Ctrl-C.
    pub(crate) fn runtime(&self, ui: &Ui) -> Result<Runtime, Failure> {
        self.runtime_with(ui, |_| {})
    }

    /// The same, with options that differ from what the flags give.
    pub(crate) fn runtime_with(
        &self,
        ui: &Ui,
        adjust: impl FnOnce(&mut Options),
    ) -> Result<Runtime, Failure> {
        let mut options = Options::new(".");
        options.state = self.state.clone().or(options.state);
        options.policy = self.policy.clone().or(options.policy);
        let log = ui.clone();
        options.log = Arc::new(move |line| log.diagnostics(&[logged(line)]));
        adjust(&mut options);
        let runtime = Runtime::new(options)?;
        crate::signals::watch(&runtime, ui)?;
        Ok(runtime)
    }

    /// A new runtime, with the stack in this folder.
    pub(crate) fn workspace(&self, ui: &Ui) -> Result<Workspace, Failure> {
        Ok(Workspace::open(&self.runtime(ui)?, self.overrides())?)
    }

    /// The same; but where there is no stack file, one that has only `-f` and `--set`.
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

fn logged(
    LogLine {
        driver,
        level,
        message,
    }: LogLine,
) -> Diagnostic {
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
