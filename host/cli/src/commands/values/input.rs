//! Reading the files that the `values` commands are given, and pointing back into them.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::values::{Decryption, Place, Problem};
use caisson_model::{Diagnostic, SourceFile, Span};
use caisson_runtime::Runtime;

use crate::failure::Failure;
use crate::ui::Ui;

pub(super) const STANDARD_INPUT: &str = "-";
pub(super) const STREAM_NAME: &str = "<stdin>";

/// Every file read so far, by name.
#[derive(Default)]
pub(super) struct Files(BTreeMap<String, Arc<SourceFile>>);

impl Files {
    pub(super) fn read(&mut self, path: &Path) -> Result<Arc<SourceFile>, Failure> {
        let is_stream = path == STANDARD_INPUT;
        let name = if is_stream {
            STREAM_NAME.into()
        } else {
            path.strip_prefix(".").unwrap_or(path).display().to_string()
        };
        if let Some(file) = self.0.get(&name) {
            return Ok(file.clone());
        }
        let bytes = if is_stream {
            limited(io::stdin())
        } else {
            File::open(path).and_then(limited)
        };
        self.add(name, bytes)
    }

    /// Reads standard input to be copied out again. Also gives the byte order mark that it starts
    /// with, if any.
    pub(super) fn read_to_copy(&mut self) -> Result<(&'static str, Arc<SourceFile>), Failure> {
        const MARK: &str = "\u{feff}";
        let bytes = limited(io::stdin());
        let has_mark = bytes
            .as_ref()
            .is_ok_and(|bytes| bytes.starts_with(MARK.as_bytes()));
        Ok((
            if has_mark { MARK } else { "" },
            self.add(STREAM_NAME.to_owned(), bytes)?,
        ))
    }

    fn add(
        &mut self,
        name: String,
        bytes: io::Result<Vec<u8>>,
    ) -> Result<Arc<SourceFile>, Failure> {
        let text = bytes
            .map_err(|error| error.to_string())
            .and_then(caisson_model::text::decode);
        let text = text.map_err(|reason| Failure::new(format!("cannot read {name}: {reason}")))?;
        Ok(self
            .0
            .entry(name.clone())
            .or_insert(Arc::new(SourceFile { name, text }))
            .clone())
    }

    /// Returns what becomes of each file that is encrypted with SOPS, with the file's name.
    pub(super) fn decrypt_all(&self, runtime: &Runtime) -> Vec<(String, Decryption)> {
        let decrypter = runtime.decrypter();
        let mut decryptions = Vec::new();
        for (name, file) in &self.0 {
            if let Some(decryption) = decrypter.decrypt(file) {
                decryptions.push((name.clone(), decryption));
            }
        }
        decryptions
    }

    pub(super) fn failure(&self, problems: Vec<Problem>) -> Failure {
        Failure::invalid(
            problems
                .into_iter()
                .map(|problem| self.diagnostic(problem))
                .collect(),
        )
    }

    /// Fails if any problem is an error, and otherwise prints the warnings.
    pub(super) fn report(&self, problems: Vec<Problem>, ui: &Ui) -> Result<(), Failure> {
        let failure = self.failure(problems);
        if failure.diagnostics.iter().any(Diagnostic::is_error) {
            return Err(failure);
        }
        ui.diagnostics(&failure.diagnostics);
        Ok(())
    }

    fn diagnostic(
        &self,
        Problem {
            severity,
            message,
            help,
            place,
        }: Problem,
    ) -> Diagnostic {
        let plain = Diagnostic {
            severity,
            help,
            ..Diagnostic::error(message)
        };
        match place {
            Place::File {
                name,
                range,
                secret,
            } => {
                let span = self.0.get(&name).map(|file| Span {
                    file: file.clone(),
                    range,
                });
                Diagnostic {
                    span,
                    conceal: secret,
                    ..plain
                }
            }
            Place::Argument(argument) => Diagnostic {
                message: format!("{argument}: {}", plain.message),
                ..plain
            },
            Place::Template { .. } => plain,
        }
    }
}

/// Returns whether a file that cannot be read as text may yet be meant as Kubernetes objects.
pub(super) fn may_hold_objects(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(path)
        .and_then(|file| file.take(INPUT_FILE_BYTES as u64).read_to_end(&mut start));
    if read.is_err() {
        return true;
    }
    // Without its NULs, the ASCII in UTF-16 text reads as usual.
    String::from_utf8_lossy(&start)
        .replace('\0', "")
        .contains("apiVersion")
}

fn limited(input: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if input
        .take(INPUT_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?
        > INPUT_FILE_BYTES
    {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            INPUT_FILE_BYTES >> 20
        )));
    }
    Ok(bytes)
}
