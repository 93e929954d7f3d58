//! The remotes of a git checkout, which help to tell which of Flux's sources it is.

use std::path::{Path, PathBuf};

use super::repository::read_file;

/// Returns the addresses of the checkout that the folder is in. They are only a hint, so a
/// configuration that cannot be read gives none.
pub(super) fn of(folder: &Path) -> Vec<String> {
    let configuration = git_folder(folder).and_then(|git| read_text(&git.join("config")));
    let (mut addresses, mut is_in_remote) = (Vec::new(), false);
    for line in configuration.unwrap_or_default().lines().map(str::trim) {
        if line.starts_with('[') {
            is_in_remote = line.starts_with("[remote ");
        } else if is_in_remote
            && let Some((key, address)) = line.split_once('=')
            && key.trim().eq_ignore_ascii_case("url")
        {
            addresses.push(without_credentials(address.trim().trim_matches('"')));
        }
    }
    addresses
}

/// In a linked work tree or a submodule, `.git` is a file that says where the folder is.
fn git_folder(folder: &Path) -> Option<PathBuf> {
    let checkout = folder.ancestors().find(|top| top.join(".git").exists())?;
    let git = checkout.join(".git");
    if git.is_dir() {
        return Some(git);
    }
    let own = checkout.join(read_text(&git)?.strip_prefix("gitdir:")?.trim());
    let shared = read_text(&own.join("commondir")).unwrap_or_default();
    Some(own.join(shared.trim()))
}

fn read_text(path: &Path) -> Option<String> {
    caisson_model::text::decode(read_file(path).ok()?).ok()
}

fn without_credentials(address: &str) -> String {
    match (address.split_once("://"), address.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, rest))) => format!("{scheme}://{rest}"),
        _ => address.to_owned(),
    }
}
