//! A report as the JUnit XML that CI systems read: a suite for each file, and a case for each step.

use std::time::Duration;

use caisson_model::Diagnostic;

use crate::report::{FileReport, Report, Status, StepReport};

impl Report {
    pub fn to_junit(&self) -> String {
        let counts = counts(self.passed, self.failed, self.skipped, self.invalid_files);
        let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
        xml += &format!("<testsuites name=\"caisson\" {counts}>\n");
        for file in &self.files {
            xml += &suite(file);
        }
        xml + "</testsuites>\n"
    }
}

fn counts(passed: usize, failures: usize, skipped: usize, errors: usize) -> String {
    let tests = passed + failures + skipped + errors;
    format!("tests=\"{tests}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\"")
}

fn suite(file: &FileReport) -> String {
    let name = attribute(&file.file);
    let [passed, failed, skipped] =
        [Status::Passed, Status::Failed, Status::Skipped].map(|status| file.count(status));
    let counts = counts(passed, failed, skipped, usize::from(file.is_invalid()));
    let duration: Duration = file.steps.iter().map(|step| step.duration).sum();
    let seconds = duration.as_secs_f64();
    let mut xml = format!("  <testsuite name=\"{name}\" {counts} time=\"{seconds:.3}\">\n");
    for step in &file.steps {
        xml += &case(&name, step);
    }
    // Most readers look only at cases, so a mistake in the file needs one too.
    if file.is_invalid() {
        let error = problem("error", &file.diagnostics);
        xml += &format!(
            "    <testcase name=\"{name}\" classname=\"{name}\" file=\"{name}\">\n      \
             {error}\n    </testcase>\n"
        );
    }
    xml + "  </testsuite>\n"
}

/// `file` is escaped already.
fn case(file: &str, step: &StepReport) -> String {
    let (name, line, seconds) = (
        attribute(&step.name),
        step.line,
        step.duration.as_secs_f64(),
    );
    let start = format!(
        "    <testcase name=\"{name}\" classname=\"{file}\" file=\"{file}\" line=\"{line}\" \
         time=\"{seconds:.3}\""
    );
    let inside = match step.status {
        Status::Passed => return format!("{start}/>\n"),
        Status::Failed => problem("failure", &step.diagnostics),
        Status::Skipped => "<skipped message=\"an earlier step failed\"/>".to_owned(),
    };
    format!("{start}>\n      {inside}\n    </testcase>\n")
}

fn problem(element: &str, diagnostics: &[Diagnostic]) -> String {
    let first_error = diagnostics.iter().find(|each| each.is_error());
    let message = attribute(first_error.map_or("", |error| &error.message));
    let details: Vec<_> = diagnostics.iter().map(ToString::to_string).collect();
    let details = text(&details.join("\n"));
    format!("<{element} message=\"{message}\">{details}</{element}>")
}

/// A parser would turn a bare line break or tab in an attribute into a space.
fn attribute(value: &str) -> String {
    text(value)
        .replace('"', "&quot;")
        .replace('\n', "&#10;")
        .replace('\t', "&#9;")
}

fn text(value: &str) -> String {
    let mut escaped = String::with_capacity(value.len());
    for character in value.chars() {
        match character {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '\n' | '\t' => escaped.push(character),
            // XML 1.0 has no way to write most of these, not even as references.
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                escaped.extend(character.escape_default());
            }
            _ => escaped.push(character),
        }
    }
    escaped
}
