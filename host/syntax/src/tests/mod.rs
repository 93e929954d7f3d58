//! Text in, tree or text out. The engine's tests of stack files hold the wording of each mistake.

mod editing;
mod random_edits;
mod reading;
mod writing;

use std::sync::Arc;

use caisson_model::SourceFile;
use fastrand::Rng;
use serde_json::Value as Json;

use crate::node::Node;
use crate::parse::parse;

/// Pieces of text that mean something to YAML.
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "b1", "é", "😀", "_", "-", ".", "/", "[", "]", "{", "}", "\"", "'", "\\", "=", ",", ":",
    ": ", " ", "\t", "\n", "\r", "0", "4294967296", "${", "#", " #", "&x ", "*x ", "<<", "<<: ",
    "!raw ", "!!str ", "|", ">", "? ", "- ", "---", "---\n", "%", "\u{feff}", "\u{85}", "\u{7f}",
    "\u{2028}", "\\ud83d", "~", "no", "null", "1e3", "0x1F",
];

fn file(text: &str) -> Arc<SourceFile> {
    Arc::new(SourceFile {
        name: "test.yaml".into(),
        text: text.into(),
    })
}

/// Parses YAML that has no mistakes.
#[track_caller]
fn node(text: &str) -> Node {
    let parsed = parse(&file(text));
    assert_eq!(parsed.diagnostics, [], "{text}");
    match parsed.root {
        Ok(root) => root,
        Err(error) => panic!("{error} in:\n{text}"),
    }
}

#[track_caller]
fn data(text: &str) -> Json {
    node(text).to_template().tree.to_revealed_json()
}

fn random_text(rng: &mut Rng, most_pieces: usize) -> String {
    (0..rng.usize(..=most_pieces))
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

/// A key with `${` in it would draw a warning.
fn random_key(rng: &mut Rng) -> String {
    random_text(rng, 3).replace('$', "")
}

fn random_json(rng: &mut Rng, depth: usize) -> Json {
    match rng.usize(..if depth == 0 { 5 } else { 8 }) {
        0 => Json::Null,
        1 => rng.bool().into(),
        2 => rng.i64(..).into(),
        3 => (rng.f64() * 10f64.powi(rng.i32(-30..30))).into(),
        4 => random_text(rng, 5).into(),
        5 => (0..rng.usize(..4))
            .map(|_| random_json(rng, depth - 1))
            .collect(),
        _ => (0..rng.usize(..4))
            .map(|_| (random_key(rng), random_json(rng, depth - 1)))
            .collect(),
    }
}
