//! The two ways to turn text into a tree.

use std::sync::Arc;

use caisson_model::{Diagnostic, SourceFile, Span};

use crate::builder::{Builder, Reading};
use crate::causes;
use crate::node::{Content, Node};
use crate::source::join_surrogates;

/// A stack file's tree, together with its mistakes.
#[non_exhaustive]
pub struct Parsed {
    /// The file's one document, which is null if there is none, or else the mistake that kept the
    /// file from being read to its end. There is no partial tree, because half a stack would read
    /// as an order to delete the other half.
    pub root: Result<Node, Diagnostic>,
    /// The mistakes and warnings that did not stop the reading.
    pub diagnostics: Vec<Diagnostic>,
}

impl Parsed {
    /// Returns the tree if the file has no errors, and otherwise all that was found.
    pub fn into_result(mut self) -> Result<Node, Vec<Diagnostic>> {
        match self.root {
            Ok(root) if !self.diagnostics.iter().any(Diagnostic::is_error) => return Ok(root),
            Ok(_) => {}
            Err(error) => self.diagnostics.push(error),
        }
        Err(self.diagnostics)
    }
}

/// Reads a stack file. In its tree, aliases and merge keys are resolved, and keys are unique.
pub fn parse(file: &Arc<SourceFile>) -> Parsed {
    let file = match join_surrogates(&file.text) {
        Some(text) => Arc::new(SourceFile {
            name: file.name.clone(),
            text,
        }),
        None => file.clone(),
    };
    let mut diagnostics = Vec::new();
    let root = read_only_document(&file, &mut diagnostics);
    Parsed { root, diagnostics }
}

/// Reads every document of any YAML file, and leaves out nothing that was written: a map keeps its
/// merge keys and its repeated keys, and a tag of any name is let through.
pub fn parse_as_written(file: &Arc<SourceFile>) -> Result<Vec<Node>, Diagnostic> {
    let mut ignored = Vec::new();
    let mut builder = Builder::new(file, Reading::AsWritten, &mut ignored);
    let mut documents = Vec::new();
    while let Some(document) = builder.next_document()? {
        documents.push(document);
    }
    Ok(documents)
}

fn read_only_document(
    file: &Arc<SourceFile>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Node, Diagnostic> {
    causes::refuse_control_characters(file)?;
    let mut builder = Builder::new(file, Reading::StackFile, diagnostics);
    let mut root = None;
    while let Some(document) = builder.next_document()? {
        // A closing `---` leaves an empty document, which hides nothing.
        if document.is_null() {
            continue;
        }
        if root.is_some() {
            diagnostics.push(second_document(&document));
            break;
        }
        root = Some(document);
    }
    let null = Content::InPlace { is_quoted: false };
    Ok(root.unwrap_or_else(|| Node::new(file.clone(), 0..0, null)))
}

fn second_document(document: &Node) -> Diagnostic {
    let start = Span {
        file: document.file.clone(),
        range: document.range.start..document.range.start,
    };
    let mut error = Diagnostic::error("a stack file holds one YAML document, and this is a second")
        .at(start)
        .help(
            "remove the `---` above, or move manifests to a file of their own and list it in \
             `sources`",
        );
    // It may well be a Secret that was pasted in.
    error.conceal = true;
    error
}
