//! Mistakes and warnings, each with its place and a fix.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use crate::masking::passwords::shows_password;

/// An input file, decoded to UTF-8.
#[derive(PartialEq, Eq)]
pub struct SourceFile {
    /// For a file inside the root stack's folder, this is relative to that folder.
    pub name: String,
    pub text: String,
}

impl fmt::Debug for SourceFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span {
    pub file: Arc<SourceFile>,
    /// These are byte offsets into the file's text.
    pub range: Range<u32>,
}

impl Span {
    /// Returns the line and the column, both counted from 1. The column counts characters.
    pub fn position(&self) -> (usize, usize) {
        let before = &self.file.text[..self
            .file
            .text
            .floor_char_boundary(self.range.start as usize)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    /// Returns the text of every line that the span touches.
    #[doc(hidden)]
    pub fn whole_lines(&self) -> &str {
        let text = &self.file.text;
        let start = text.floor_char_boundary(self.range.start as usize);
        let end = text.ceil_char_boundary(self.range.end as usize);
        let line_start = text[..start].rfind('\n').unwrap_or(0);
        let line_end = text[end..].find('\n').map_or(text.len(), |rest| end + rest);
        &text[line_start..line_end]
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.file.name)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
    /// This is shown only with `--verbose`.
    Debug,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Option<Span>,
    /// The lines at the span may hold a secret, so no excerpt is shown: see
    /// [`Diagnostic::hides_excerpt`].
    pub conceal: bool,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            span: None,
            conceal: false,
            help: None,
        }
    }

    /// Returns whether the diagnostic is concealed, or its lines look as if they hold a password. So
    /// does all that was piped in, since that is how decrypted files arrive.
    pub fn hides_excerpt(&self) -> bool {
        let Some(span) = &self.span else {
            return self.conceal;
        };
        let name = &span.file.name;
        let was_piped = name == "-" || name.starts_with("/dev/") || name.starts_with("/proc/");
        self.conceal || was_piped || shows_password(span.whole_lines())
    }

    pub fn warning(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warning,
            ..Self::error(message)
        }
    }

    #[must_use]
    pub fn at(self, span: Span) -> Self {
        Self {
            span: Some(span),
            ..self
        }
    }

    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()),
            ..self
        }
    }

    /// Offers the choice nearest to a misspelt name, or else lists a few.
    #[must_use]
    pub fn suggest<'a>(self, written: &str, choices: impl IntoIterator<Item = &'a str>) -> Self {
        const MOST_LISTED: usize = 20;
        let choices: Vec<_> = choices.into_iter().collect();
        match nearest(written, choices.iter().copied()) {
            Some(near) => self.help(format!("did you mean `{near}`?")),
            None if choices.is_empty() || choices.len() > MOST_LISTED => self,
            None => self.help(format!("choose from: {}", choices.join(", "))),
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = &self.span {
            write!(f, "{span}: ")?;
        }
        f.write_str(&self.message)?;
        if let Some(help) = &self.help {
            write!(f, " ({help})")?;
        }
        Ok(())
    }
}

impl Serialize for Diagnostic {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let position = self.span.as_ref().map(Span::position);
        serde_json::json!({
            "severity": self.severity,
            "message": self.message,
            "file": self.span.as_ref().map(|span| &span.file.name),
            "line": position.map(|(line, _)| line),
            "column": position.map(|(_, column)| column),
            "help": self.help,
        })
        .serialize(out)
    }
}

/// Returns the choice that `written` most likely misspells. Case, `_` and `-` do not count.
pub fn nearest<'a>(written: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // A whole file is no misspelt name, and would take seconds to compare.
    const LONGEST_NAME: usize = 4 << 10;
    if written.len() > LONGEST_NAME {
        return None;
    }
    let fold = |text: &str| text.replace(['_', '-'], "").to_lowercase();
    let written = fold(written);
    let allowed = (written.chars().count() / 3).clamp(1, 3);
    let distances = choices
        .into_iter()
        .map(|choice| (strsim::osa_distance(&written, &fold(choice)), choice));
    distances
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, choice)| choice)
}
