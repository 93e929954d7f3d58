//! How the host talks to the *renderers*, which are the components that turn files into Kubernetes
//! objects. Both sides are built from these types, so they are no part of the public API.
//!
//! A renderer keeps nothing between calls and never waits. If it lacks a file or the answer to a
//! `lookup`, it says so, and the host asks again with more.

pub mod chart;
pub mod flux;
pub mod manifests;

use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Severity, SourceFile, Span};
use crate::stored;
use crate::value::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Renderer {
    Helm,
    Kustomize,
}

/// One call of a renderer.
#[derive(Clone)]
pub struct Job {
    pub renderer: Renderer,
    /// This is JSON, and may hold secrets.
    pub request: String,
    pub files: Vec<File>,
}

/// A path has `/` between its parts, and no `.` or `..` other than at its start.
///
/// What the host made of a file that is encrypted with SOPS comes as a further file, its
/// [companion](crate::values::Decryption::companion).
#[derive(Clone)]
pub struct File {
    pub path: String,
    pub bytes: Arc<[u8]>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<Output, Need> {
    Done(Output),
    /// The request must be sent again with these answered. None was answered before.
    Needs(Vec<Need>),
    /// At least one of these is an error.
    Failed(Vec<Problem>),
}

/// One Kubernetes object. It is a map with text under `apiVersion` and `kind`, and is never a `List`.
#[derive(Clone, Serialize, Deserialize)]
pub struct RenderedObject {
    /// Its secret leaves are marked.
    pub manifest: Value,
    /// The path of the template or the file that it came from.
    pub source: String,
    /// The line of that file at which it starts, counted from 1. A template's objects have none.
    pub line: Option<u32>,
}

/// A mistake or a warning. Its words never hold a secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Problem {
    pub is_warning: bool,
    pub message: String,
    pub help: Option<String>,
    pub place: Option<Box<Place>>,
    /// The path of the chart's value that is at fault. The host knows where that was written.
    pub value_path: Option<String>,
}

/// Some bytes of a file. The text comes along, since the host may hold the file only inside an
/// archive, or in another encoding.
#[derive(Clone, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub text: String,
    pub range: Range<u32>,
    /// The excerpt must not be shown.
    pub is_secret: bool,
}

impl Renderer {
    /// Returns the name of the built-in component.
    pub fn name(self) -> &'static str {
        match self {
            Self::Helm => "helm",
            Self::Kustomize => "kustomize",
        }
    }
}

impl Job {
    pub fn new(renderer: Renderer, request: &impl Serialize, files: Vec<File>) -> Self {
        Self {
            renderer,
            request: serde_json::to_string(request).expect("every request has a JSON form"),
            files,
        }
    }
}

impl std::fmt::Debug for Job {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.renderer.fmt(formatter)
    }
}

impl<Output: DeserializeOwned, Need: DeserializeOwned> Reply<Output, Need> {
    /// The parser's words are left out of the error, since they may quote a secret.
    pub fn from_json(json: &str) -> Result<Self, String> {
        stored::from_slice(json.as_bytes())
            .map_err(|_| "a renderer's reply cannot be read; this is a bug in Caisson".to_owned())
    }
}

impl Problem {
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            is_warning: false,
            message: message.into(),
            help: None,
            place: None,
            value_path: None,
        }
    }
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        let mut diagnostic = Self::error(problem.message);
        if problem.is_warning {
            diagnostic.severity = Severity::Warning;
        }
        diagnostic.help = problem.help;
        if let Some(place) = problem.place {
            diagnostic.conceal = place.is_secret;
            diagnostic.span = Some(Span {
                file: Arc::new(SourceFile {
                    name: place.file,
                    text: place.text,
                }),
                range: place.range,
            });
        }
        diagnostic
    }
}
