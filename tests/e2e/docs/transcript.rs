//! Runs a `console` block, and compares what is printed with what the block shows.
//!
//! A line that starts with `$ ` is a command, and the lines below it are its output on both
//! streams. A command must exit with 0, or with 1 if its output has a line that starts with
//! `error`. A block shows any other exit code by following the command with `$ echo $?`.

use crate::project::{Project, Run};

/// Requires each command to print exactly the lines shown.
///
/// `…` stands for the rest of its line. A run of eight or more hexadecimal digits stands for any
/// run of that length, because digests and random ids differ from one build or run to the next.
#[track_caller]
pub(super) fn check_whole(project: &Project, transcript: &str) {
    for step in steps(transcript) {
        let run = step.run(project);
        let printed: Vec<_> = run.stdout.trim_end().lines().collect();
        let mut pairs = step.output.iter().zip(&printed);
        assert!(
            printed.len() == step.output.len() && pairs.all(|(shown, line)| fits(shown, line)),
            "for `{}` the page shows\n{}\nbut got {run}",
            step.command,
            step.output.join("\n")
        );
    }
}

/// Requires each line shown to be somewhere in its command's output. Returns how many commands ran.
#[track_caller]
pub(super) fn check_excerpts(project: &Project, transcript: &str) -> usize {
    let steps = steps(transcript);
    for step in &steps {
        let mut run = step.run(project);
        for line in &step.output {
            run = run.prints(line.trim());
        }
    }
    steps.len()
}

struct Step<'a> {
    command: &'a str,
    output: Vec<&'a str>,
    exit_code: i32,
}

impl Step<'_> {
    #[track_caller]
    fn run(&self, project: &Project) -> Run {
        let run = project.shell(&format!("({}) 2>&1", self.command));
        run.exits(self.exit_code).lacks("panicked at")
    }
}

fn steps(transcript: &str) -> Vec<Step<'_>> {
    let mut steps: Vec<Step<'_>> = Vec::new();
    let mut lines = transcript.lines();
    while let Some(line) = lines.next() {
        if line == "$ echo $?" {
            let shown = lines.next().expect("the exit code is shown");
            last(&mut steps).exit_code = shown.parse().unwrap();
        } else if let Some(command) = line.strip_prefix("$ ") {
            steps.push(Step {
                command,
                output: Vec::new(),
                exit_code: 0,
            });
        } else {
            let step = last(&mut steps);
            step.output.push(line);
            if line.starts_with("error") {
                step.exit_code = 1;
            }
        }
    }
    steps
}

fn last<'s, 'a>(steps: &'s mut [Step<'a>]) -> &'s mut Step<'a> {
    steps.last_mut().expect("a block starts with a command")
}

fn fits(shown: &str, printed: &str) -> bool {
    let (shown, printed) = (without_hex(shown), without_hex(printed));
    match shown.split_once('…') {
        Some((start, _)) => printed.starts_with(start),
        None => printed == shown,
    }
}

/// Turns each run of eight or more hexadecimal digits into as many zeros.
fn without_hex(line: &str) -> String {
    let is_other = |letter: char| !letter.is_ascii_hexdigit();
    let mut plain = String::new();
    for piece in line.split_inclusive(is_other) {
        let (digits, rest) = piece.split_at(piece.find(is_other).unwrap_or(piece.len()));
        if digits.len() >= 8 {
            plain += &"0".repeat(digits.len());
        } else {
            plain += digits;
        }
        plain += rest;
    }
    plain
}

#[test]
fn only_digests_and_elided_text_may_differ() {
    assert!(fits("fs (sha256 3a0671d06878)", "fs (sha256 0578c13dba31)"));
    assert!(fits("cannot read (…)", "cannot read (os error 2)"));
    assert!(!fits("from 11b1cee0", "from 11b1cee0ff"));
    assert!(!fits("Plan: 2 to create.", "Plan: 1 to create."));
    assert!(!fits("Plan: 2 to create", "Plan: 2 to create, 1 blocked"));
}
