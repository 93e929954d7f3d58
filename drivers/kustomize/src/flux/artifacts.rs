//! The artifacts that an ArtifactGenerator copies together from other sources.

use std::rc::Rc;

use caisson_common::data::Outcome;
use caisson_common::flux::manifest::Manifest;

use super::ignore::PathPattern;
use crate::field::Field;
use crate::paths;
use crate::view::Layout;

/// The kind by which a Kustomization names such an artifact.
pub(super) const KIND: &str = "ExternalArtifact";

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub(super) fn is_generator(manifest: &Manifest) -> bool {
    manifest.is("source.extensions.fluxcd.io/", "ArtifactGenerator")
}

pub(super) fn list(generator: &Manifest) -> Vec<Field> {
    Field::of(generator)
        .get("spec")
        .get("artifacts")
        .items()
        .unwrap_or_default()
}

/// Splits `@alias/pattern`.
fn split(address: &Field) -> Outcome<(String, String)> {
    let text = address.text()?;
    match text.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
        Some((alias, pattern)) => Ok((alias.to_owned(), paths::from_root(pattern))),
        None => Err(address.error("this must be written as `@NAME/PATH`")),
    }
}

fn part_before_wildcards(pattern: &str) -> String {
    let parts: Vec<_> = pattern
        .split('/')
        .take_while(|part| !part.contains(WILDCARDS))
        .collect();
    parts.join("/")
}

pub(super) fn copied_folders(generator: &Manifest) -> Vec<String> {
    let mut folders = Vec::new();
    for artifact in list(generator) {
        for copy in artifact.get("copy").items().unwrap_or_default() {
            folders.extend(
                split(&copy.get("from")).map(|(_, pattern)| part_before_wildcards(&pattern)),
            );
        }
    }
    folders
}

/// Returns the artifact's steps, each with the alias of the source that it copies from.
pub(super) fn copies(artifact: &Field) -> Outcome<Vec<(String, Field)>> {
    let mut copies = Vec::new();
    for copy in artifact.get("copy").items()? {
        copies.push((split(&copy.get("from"))?.0, copy));
    }
    Ok(copies)
}

pub(super) fn assemble(copies: &[(Rc<Layout>, Field)]) -> Outcome<Layout> {
    let mut artifact = Layout::default();
    for (source, copy) in copies {
        let strategy = copy.get("strategy");
        if !matches!(&*strategy.text()?, "" | "Overwrite") {
            let message = format!(
                "the copy strategy {} is not supported",
                strategy.value.quoted()
            );
            return Err(strategy.error(message));
        }
        let files = copied_files(source, copy, &artifact)?;
        if files.is_empty() && !copy.get("optional").flag()? {
            return Err(copy.get("from").error("this matches no file of the source"));
        }
        artifact.files.extend(files);
    }
    Ok(artifact)
}

/// As with `cp -r`, a folder is copied into the destination, and `folder/**` copies what is in it.
fn copied_files(
    source: &Layout,
    copy: &Field,
    artifact: &Layout,
) -> Outcome<Vec<(String, String)>> {
    let ((_, from), (_, to)) = (split(&copy.get("from"))?, split(&copy.get("to"))?);
    if let Some(real) = source.files.get(&from) {
        let is_folder = copy.get("to").text()?.ends_with('/') || artifact.has_folder(&to);
        let path = if is_folder {
            paths::join(&to, paths::file_name(&from))
        } else {
            to
        };
        return Ok(vec![(path, real.clone())]);
    }
    let mut excluded = Vec::new();
    for pattern in copy.get("exclude").texts()? {
        let start = if pattern.contains('/') { "" } else { "**/" };
        excluded.push(PathPattern::parse(&format!("{start}{pattern}")));
    }
    let (base, pattern) = (part_before_wildcards(&from), PathPattern::parse(&from));
    let dropped = match from.strip_suffix("/**") {
        _ if base == from => paths::parent(&from),
        Some(folder) if folder == base => folder,
        _ => "",
    };
    let matches = |pattern: &PathPattern, path: &str| {
        !pattern
            .matched_lengths(&path.split('/').collect::<Vec<_>>())
            .is_empty()
    };
    let mut files = Vec::new();
    for (rest, real) in source.under(&base) {
        let path = paths::join(&base, rest);
        let is_excluded = |pattern| matches(pattern, rest) || matches(pattern, &path);
        if matches(&pattern, &path) && !excluded.iter().any(is_excluded) {
            let kept = paths::below(dropped, &path).unwrap_or(&path);
            files.push((paths::join(&to, kept), real.to_owned()));
        }
    }
    Ok(files)
}
