//! Buffered, coloured text in which nothing can pass for a terminal command.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write as _};
use std::sync::{Arc, Mutex, OnceLock};

use anstream::{AutoStream, ColorChoice};
use anstyle::Style;
use indicatif::ProgressBar;

use crate::text::visible;

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy)]
pub(super) enum Stream {
    Out,
    Err,
}

/// A standard stream, which goes quiet after its first error.
pub(super) struct Sink {
    stream: Stream,
    colour: bool,
    error: OnceLock<io::Error>,
    /// Live progress, which makes way for whatever is written.
    pub overlay: Mutex<Option<ProgressBar>>,
}

impl Sink {
    pub(super) fn new(stream: Stream) -> Self {
        let choice = match stream {
            Stream::Out => AutoStream::choice(&io::stdout()),
            Stream::Err => AutoStream::choice(&io::stderr()),
        };
        Self {
            stream,
            colour: choice != ColorChoice::Never,
            error: OnceLock::new(),
            overlay: Mutex::default(),
        }
    }

    pub(super) fn write(&self, text: &str) {
        if text.is_empty() || self.error().is_some() {
            return;
        }
        let write = || match self.stream {
            Stream::Out => io::stdout()
                .write_all(text.as_bytes())
                .and_then(|()| io::stdout().flush()),
            Stream::Err => io::stderr().write_all(text.as_bytes()),
        };
        let overlay = self.overlay.lock().ok().and_then(|overlay| overlay.clone());
        let written = match overlay {
            Some(overlay) => overlay.suspend(write),
            None => write(),
        };
        if let Err(error) = written {
            self.fail(error);
        }
    }

    pub(super) fn fail(&self, error: io::Error) {
        self.error.get_or_init(|| error);
    }

    pub(super) fn error(&self) -> Option<&io::Error> {
        self.error.get()
    }
}

/// Writes when its buffer is full, and when dropped.
pub(crate) struct Printer {
    /// There is no sink while text is only being collected.
    sink: Option<Arc<Sink>>,
    buffer: String,
}

impl Printer {
    pub(super) fn to(sink: &Arc<Sink>) -> Self {
        Self {
            sink: Some(sink.clone()),
            buffer: String::new(),
        }
    }

    /// Returns what `render` prints, without colour.
    pub(crate) fn collect(render: impl FnOnce(&mut Self)) -> String {
        let mut printer = Self {
            sink: None,
            buffer: String::new(),
        };
        render(&mut printer);
        std::mem::take(&mut printer.buffer)
    }

    pub(super) fn has_colour(&self) -> bool {
        self.sink.as_ref().is_some_and(|sink| sink.colour)
    }

    pub(crate) fn plain(&mut self, text: impl Display) -> &mut Self {
        write!(Escaping(&mut self.buffer), "{text}").expect("a string takes any text");
        self.spill()
    }

    pub(crate) fn paint(&mut self, style: Style, text: impl Display) -> &mut Self {
        if !self.has_colour() {
            return self.plain(text);
        }
        self.trusted(&style.render().to_string())
            .plain(text)
            .trusted(&style.render_reset().to_string())
    }

    /// Prints text of any number of lines. The later ones are indented, so that they cannot pass
    /// for our own.
    pub(crate) fn hanging(&mut self, indent: usize, style: Style, text: &str) -> &mut Self {
        self.paint(
            style,
            text.trim_end().replace('\n', &format!("\n{:indent$}", "")),
        )
    }

    /// Ends the line.
    pub(crate) fn end(&mut self) -> &mut Self {
        self.trusted("\n")
    }

    pub(crate) fn line(&mut self, text: impl Display) -> &mut Self {
        self.plain(text).end()
    }

    pub(crate) fn flush(&mut self) {
        if let Some(sink) = &self.sink {
            sink.write(&self.buffer);
            self.buffer.clear();
        }
    }

    pub(super) fn trusted(&mut self, text: &str) -> &mut Self {
        self.buffer.push_str(text);
        self.spill()
    }

    fn spill(&mut self) -> &mut Self {
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
        self
    }
}

impl Drop for Printer {
    fn drop(&mut self) {
        self.flush();
    }
}

struct Escaping<'a>(&'a mut String);

impl fmt::Write for Escaping<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.write_str(&visible(text))
    }
}
