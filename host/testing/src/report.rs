//! What became of each file and step. It serialises to the `test --json` document.

use std::time::Duration;

use caisson_model::Diagnostic;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// These three count steps.
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// The number of files that have a mistake which is no one step's.
    pub invalid_files: usize,
    pub files: Vec<FileReport>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    pub file: String,
    /// The folder of the stack that the file tests.
    pub stack: String,
    /// There are none if the file could not be read.
    pub steps: Vec<StepReport>,
    /// These are about the file as a whole.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct StepReport {
    pub name: String,
    pub line: usize,
    pub status: Status,
    /// A step that passed has only warnings. Secrets are masked.
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip)]
    pub duration: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    Passed,
    Failed,
    /// An earlier step left the world other than this one expects it.
    Skipped,
}

impl Report {
    pub fn add(&mut self, file: FileReport) {
        self.passed += file.count(Status::Passed);
        self.failed += file.count(Status::Failed);
        self.skipped += file.count(Status::Skipped);
        self.invalid_files += usize::from(file.is_invalid());
        self.files.push(file);
    }

    pub fn is_success(&self) -> bool {
        self.failed == 0 && self.invalid_files == 0
    }
}

impl FileReport {
    pub fn is_invalid(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }

    pub(crate) fn count(&self, status: Status) -> usize {
        let steps = self.steps.iter();
        steps.filter(|step| step.status == status).count()
    }
}
