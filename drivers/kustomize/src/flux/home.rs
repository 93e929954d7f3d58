//! Choosing the source that stands for this repository, among those that the starts refer to.

use std::collections::BTreeMap;

use caisson_common::data::Failure;
use caisson_common::flux::manifest::Manifest;
use caisson_common::sops;

use super::artifacts;
use super::known::folder_of;
use super::repository::Repository;
use super::sources::{FLUX_SYSTEM, GIT, SourceName, Sources};
use crate::field::Field;
use crate::paths;

pub(super) struct Home {
    pub(super) source: SourceName,
    /// This is the warning to give if the choice is a guess.
    pub(super) doubt: Option<Failure>,
}

/// What speaks for a source. Each field outweighs all those after it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Evidence {
    is_bootstrap: bool,
    is_vouched_for: bool,
    /// A Kustomization builds, from this source, the folder that it is itself written in.
    holds_a_start: bool,
    has_bootstrap_address: bool,
    /// Its address ends as a remote's does, which is so in a fork.
    has_name_of_a_remote: bool,
    has_bootstrap_name: bool,
    existing_paths: usize,
    is_git: bool,
}

impl Evidence {
    fn differs_only_in_numbers(self, other: Self) -> bool {
        other
            == Self {
                existing_paths: other.existing_paths,
                ..self
            }
    }

    fn is_firm(self) -> bool {
        self.is_bootstrap || self.is_vouched_for || self.holds_a_start || self.has_bootstrap_address
    }
}

pub(super) fn choose(
    sources: &Sources,
    starts: &[&Manifest],
    repository: &Repository<'_>,
) -> Option<Home> {
    let mut candidates = Vec::new();
    for (source, (evidence, start)) in weigh(sources, starts, repository) {
        let key = (source.clone(), start.source.name.clone());
        let mut foreign = repository.foreign_sources.borrow_mut();
        let is_related = evidence.is_firm() || evidence.has_name_of_a_remote;
        if !is_related && has_other_address(sources, &source, repository) {
            foreign.insert(key);
        } else if is_related || !foreign.contains(&key) {
            candidates.push((evidence, source, start));
        }
    }
    candidates.sort_by_key(|(evidence, ..)| *evidence);
    let (evidence, source, start) = candidates.pop()?;
    let address = sources.address(&source);
    let rival = candidates.iter().rfind(|(other_evidence, other, _)| {
        !evidence.is_vouched_for
            && other_evidence.differs_only_in_numbers(evidence)
            && (address.is_none() || sources.address(other) != address)
    });
    match rival {
        // To pick one of two equals would be to toss a coin.
        Some((other_evidence, ..)) if *other_evidence == evidence => return None,
        None if evidence.is_firm() || evidence.has_bootstrap_name => {
            return Some(Home {
                source,
                doubt: None,
            });
        }
        _ => {}
    }
    let reason = if evidence.has_name_of_a_remote {
        "it has the name of a remote, as in a fork"
    } else {
        "its paths exist here"
    };
    let doubt = Failure::new(format!(
        "{} is taken to be this repository, only because {reason}",
        source.label()
    ))
    .help(format!("if it is, pass `--local-source {}`", source.name))
    .moved_to(start.place(&["spec", "sourceRef"]));
    Some(Home {
        source,
        doubt: Some(doubt),
    })
}

/// Returns each source that could be this repository, with the first start that refers to it.
fn weigh<'a>(
    sources: &Sources,
    starts: &[&'a Manifest],
    repository: &Repository<'_>,
) -> BTreeMap<SourceName, (Evidence, &'a Manifest)> {
    let layout = repository.whole().unwrap_or_default();
    let mut weighed = BTreeMap::new();
    for start in starts {
        let reference = Field::of(start).get("spec").get("sourceRef");
        let Ok(source) = SourceName::read(&reference, start) else {
            continue;
        };
        let folder = folder_of(start);
        // Every source has a top folder, so that says little.
        let has_path = !folder.is_empty() && layout.has_folder(&folder);
        let is_git = &*source.kind == GIT;
        let is_possible = has_path || (is_git && folder.is_empty());
        if !is_possible || &*source.kind == artifacts::KIND {
            continue;
        }
        let address = sources.address(&source);
        let by_name = Evidence {
            is_bootstrap: source == SourceName::bootstrap(&source.kind),
            is_vouched_for: sources.is_vouched_for(&source, repository),
            has_bootstrap_address: address.is_some()
                && address == sources.address(&SourceName::bootstrap(GIT)),
            has_name_of_a_remote: address.is_some_and(|it| ends_as_a_remote(&it, repository)),
            has_bootstrap_name: &*source.name == FLUX_SYSTEM,
            is_git,
            ..Evidence::default()
        };
        let (evidence, _) = weighed.entry(source).or_insert((by_name, *start));
        if has_path {
            evidence.existing_paths += 1;
            evidence.holds_a_start |= paths::below(&folder, &start.source.name).is_some();
        }
    }
    weighed
}

fn ends_as_a_remote(address: &str, repository: &Repository<'_>) -> bool {
    let ends_alike = |remote: &String| {
        paths::file_name(&comparable_address(remote)) == paths::file_name(address)
    };
    repository.remotes.iter().any(ends_alike)
}

/// Returns whether both the source and this repository have a git address to tell them apart by.
fn has_other_address(sources: &Sources, source: &SourceName, repository: &Repository<'_>) -> bool {
    let is_known = |source: &SourceName| {
        sources.address(source).is_some_and(|address| {
            !address.contains("${") && !sops::holds_encrypted(&address.to_uppercase())
        })
    };
    &*source.kind == GIT
        && is_known(source)
        && (!repository.remotes.is_empty() || is_known(&SourceName::bootstrap(GIT)))
}

/// Returns the address in a form that is the same for SSH and HTTPS.
pub(super) fn comparable_address(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |parts| parts.1);
    let rest = rest.rsplit_once('@').map_or(rest, |parts| parts.1);
    let rest = rest.trim_end_matches('/').trim_end_matches(".git");
    let mut address = rest.replace(':', "/");
    if url.contains("://")
        && let Some((host, after)) = rest.split_once(':')
        && let Some((port, path)) = after.split_once('/')
        && port.parse::<u16>().is_ok()
    {
        address = format!("{host}/{path}");
    }
    address.to_lowercase()
}
