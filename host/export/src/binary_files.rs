//! Decides which binary files the page gets. No part of one can be given a stand-in, so each is
//! either shipped or withheld as a whole.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use caisson_model::text::decode;

use crate::inputs::{StackInputs, file_name};
use crate::redactor::Redactor;

const WITHHELD: &str = "withheld";

impl Redactor<'_> {
    /// Leaves only the binary files of charts and kustomizations. The others become text.
    pub(crate) fn take_out_stray_binary_files(&self, inputs: &mut StackInputs) {
        let is_stray = |path: &String, bytes: &mut Vec<u8>| {
            let is_rendered =
                self.rendered.files.contains(path) || self.charts.part_at(path).is_some();
            let is_utf16 = matches!(bytes[..], [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
            !is_rendered || (is_utf16 && decode(bytes.clone()).is_ok())
        };
        for (path, bytes) in inputs.binary_files.extract_if(.., is_stray) {
            let text = decode(bytes).unwrap_or_else(|_| WITHHELD.to_owned());
            inputs.files.insert(path, text);
        }
    }

    /// This must come last, when every secret is known.
    pub(crate) fn withhold_secret_binary_files(&self, inputs: &mut StackInputs) {
        let is_secret = |path: &String, bytes: &mut Vec<u8>| {
            let text = String::from_utf8_lossy(bytes);
            self.trace.may_read_file(path)
                || self.secret_sources.contains_key(file_name(path))
                || self.rendered.entries.contains(&STANDARD.encode(&bytes[..]))
                || self.trace.stand_ins.sweep(&text) != text
                // The archives of sound charts are open, so this one could not be searched.
                || path.ends_with(".tgz")
        };
        for (path, _) in inputs.binary_files.extract_if(.., is_secret) {
            inputs.files.insert(path, WITHHELD.to_owned());
        }
    }
}
