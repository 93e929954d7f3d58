//! Everything that reaches the terminal goes through here.
//!
//! Results go to standard output, and progress and warnings to standard error. Text is
//! never trusted: control characters in it are made visible. Printing cannot fail, so a
//! reader that goes away never stops an apply half way.

mod diagnostic;
mod printer;
pub(crate) mod style;

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use caisson_model::{Diagnostic, Severity};
use serde::Serialize;

pub(crate) use self::printer::Printer;
use self::printer::{Sink, Stream};
use crate::failure::{Exit, Failure};
use crate::text::visible_as_json;

/// The terminal, or whatever stands in its place. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Ui {
    json: bool,
    verbose: bool,
    out: Arc<Sink>,
    err: Arc<Sink>,
    has_document: Arc<AtomicBool>,
}

impl Ui {
    pub(crate) fn new(json: bool, verbose: bool) -> Self {
        let (out, err) = (Sink::new(Stream::Out).into(), Sink::new(Stream::Err).into());
        Self {
            json,
            verbose,
            out,
            err,
            has_document: Arc::default(),
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.json
    }

    pub(crate) fn is_verbose(&self) -> bool {
        self.verbose
    }

    /// Returns a printer to standard output. Under `--json` that is kept for the document, so the
    /// printer goes to standard error.
    pub(crate) fn out(&self) -> Printer {
        Printer::to(if self.json { &self.err } else { &self.out })
    }

    pub(crate) fn err(&self) -> Printer {
        Printer::to(&self.err)
    }

    /// Prints the document under `--json`, and otherwise what `render` writes.
    pub(crate) fn result(&self, document: &impl Serialize, render: impl FnOnce(&mut Printer)) {
        if self.json {
            self.json(document)
        } else {
            render(&mut self.out())
        }
    }

    /// Prints the result of a command that may have failed. If it did, the document gains `error`
    /// and `diagnostics`.
    pub(crate) fn result_with(
        &self,
        ending: Result<Exit, Failure>,
        document: &impl Serialize,
        render: impl FnOnce(&mut Printer),
    ) -> Result<Exit, Failure> {
        #[derive(Serialize)]
        struct Both<'a, T> {
            #[serde(flatten)]
            document: T,
            #[serde(flatten)]
            failure: Option<&'a Failure>,
        }
        self.result(
            &Both {
                document,
                failure: ending.as_ref().err(),
            },
            render,
        );
        ending
    }

    /// Prints the command's one document. A later failure adds no second one.
    pub(crate) fn json(&self, document: &impl Serialize) {
        self.has_document.store(true, Ordering::Relaxed);
        let mut writer = JsonWriter(Printer::to(&self.out));
        if let Err(error) = serde_json::to_writer_pretty(&mut writer, document) {
            self.out.fail(error.into());
        }
        writer.0.end();
    }

    /// Prints data for another program. A pipe or a file gets the exact bytes, and only a terminal
    /// gets them made safe.
    pub(crate) fn data(&self, text: &str) {
        if io::stdout().is_terminal() {
            Printer::to(&self.out).plain(text);
        } else {
            self.out.write(text);
        }
    }

    /// Errors and warnings with their excerpts, on standard error. Debug lines need `--verbose`.
    pub(crate) fn diagnostics(&self, diagnostics: &[Diagnostic]) {
        let shown = diagnostics
            .iter()
            .filter(|each| self.verbose || each.severity != Severity::Debug);
        diagnostic::render(&mut self.err(), shown);
    }

    pub(crate) fn warn(&self, message: impl Into<String>) {
        self.diagnostics(&[Diagnostic::warning(message)]);
    }

    /// Keeps standard error from being written over this bar, until it is called with none.
    pub(crate) fn set_overlay(&self, bar: Option<indicatif::ProgressBar>) {
        if let Ok(mut overlay) = self.err.overlay.lock() {
            *overlay = bar;
        }
    }

    /// Prints the document that `--json` is still owed when the process exits with its command
    /// unfinished.
    pub(crate) fn abandon(&self) {
        if self.json && !self.has_document.load(Ordering::Relaxed) {
            self.json(&Failure::from(caisson_engine::Error::Interrupted));
        }
    }

    pub(crate) fn finish(&self, result: Result<Exit, Failure>) -> Exit {
        let exit = result.unwrap_or_else(|failure| {
            self.diagnostics(&failure.diagnostics);
            if self.json && !self.has_document.load(Ordering::Relaxed) {
                self.json(&failure);
            }
            failure.exit
        });
        match self.out.error() {
            Some(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                self.diagnostics(&[Diagnostic::error(format!(
                    "cannot write to standard output: {error}"
                ))]);
                Exit::Failed
            }
            _ => exit,
        }
    }
}

/// Words a count, as in `1 resource` or `2 resources`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Writes JSON, and also escapes the control characters that JSON lets through. They occur only
/// inside strings.
struct JsonWriter(Printer);

impl Write for JsonWriter {
    /// The serialiser writes whole characters.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.trusted(&visible_as_json(
            str::from_utf8(bytes).map_err(io::Error::other)?,
        ));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
