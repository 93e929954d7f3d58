//! Reads a page of the manual.

use std::fs;
use std::path::PathBuf;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::project::repository;

/// What the tests need from one Markdown file.
#[derive(Default)]
pub(super) struct Page {
    /// The file's path from the root of the repository.
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// The spans of code in running text and tables.
    pub code_spans: Vec<String>,
    /// Where each link and image points.
    pub links: Vec<String>,
    /// The anchor that GitHub gives to each heading.
    pub anchors: Vec<String>,
}

/// A fenced block of code.
pub(super) struct Block {
    pub language: String,
    pub body: String,
}

impl Page {
    pub(super) fn read(path: impl Into<PathBuf>) -> Self {
        let mut page = Self {
            path: path.into(),
            ..Self::default()
        };
        let markdown = fs::read_to_string(repository().join(&page.path)).unwrap();
        // The text since the last heading or block began.
        let mut text = String::new();
        let mut language = String::new();
        for event in Parser::new_ext(&markdown, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    if let CodeBlockKind::Fenced(name) = kind {
                        language = name.into_string();
                    }
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push(Block {
                    language: std::mem::take(&mut language),
                    body: text.clone(),
                }),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Code(code) => {
                    text += &code;
                    page.code_spans.push(code.into_string());
                }
                Event::Text(more) => text += &more,
                _ => {}
            }
        }
        page
    }

    /// Reads the pages at the root of the repository, and all those under `docs/`.
    pub(super) fn all() -> Vec<Self> {
        let root = repository();
        let top = walkdir::WalkDir::new(&root).max_depth(1);
        let docs = walkdir::WalkDir::new(root.join("docs"));
        let mut pages = Vec::new();
        for entry in top.into_iter().chain(docs) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|ending| ending == "md") {
                pages.push(Self::read(path.strip_prefix(&root).unwrap()));
            }
        }
        pages
    }

    /// Returns the bodies of the blocks in this language, of which there must be at least one.
    #[track_caller]
    pub(super) fn bodies(&self, language: &str) -> Vec<&str> {
        let mut bodies = Vec::new();
        for block in &self.blocks {
            if block.language == language {
                bodies.push(block.body.as_str());
            }
        }
        assert!(!bodies.is_empty(), "{:?} has no {language}", self.path);
        bodies
    }

    /// Returns all the `sh` blocks as one script.
    #[track_caller]
    pub(super) fn script(&self) -> String {
        self.bodies("sh").concat()
    }
}

fn anchor(heading: &str) -> String {
    let mut anchor = heading.to_lowercase().replace(' ', "-");
    anchor.retain(|letter| letter.is_alphanumeric() || matches!(letter, '-' | '_'));
    anchor
}
