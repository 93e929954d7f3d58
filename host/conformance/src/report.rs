//! What the suite found.

use serde::Serialize;

/// Its serde form is what `caisson driver test --json` prints.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Report {
    pub results: Vec<Finding>,
    /// The types that a sample's driver describes, and that have no sample.
    pub untested: Vec<String>,
    #[serde(skip)]
    pub is_interrupted: bool,
    /// This says why the suite's objects could not all be deleted. The scratch folder is then kept.
    #[serde(skip)]
    pub cleanup_failure: Option<String>,
}

/// The result of one scenario on one sample.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub sample: String,
    pub scenario: &'static str,
    pub status: Status,
    /// This says why the scenario failed or was skipped.
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
}

/// What the suite tells its caller while it runs.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Event<'a> {
    SampleStarted { name: &'a str, type_name: &'a str },
    ScenarioEnded(&'a Finding),
}

impl Report {
    pub fn count(&self, status: Status) -> usize {
        let findings = self.results.iter();
        findings.filter(|finding| finding.status == status).count()
    }
}
