//! Gets the files of one commit.
//!
//! Nothing is checked out. The files are read from git's objects, so that line-ending settings,
//! filters and attributes cannot make the digest differ between two machines.

mod process;
mod tree;

use self::process::Scratch;
use crate::contents::Contents;
use crate::pin::{is_commit_id, is_lower_hex};

/// As in git itself, a shorter text is not taken for the start of an id.
const SHORTEST_ID: usize = 4;
const FETCH: [&str; 4] = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"];

/// Returns the id and the files of the commit that a tag, a branch or an id names. With no `name`,
/// that is the default branch.
pub(crate) async fn fetch(url: &str, name: Option<&str>) -> Result<(String, Contents), String> {
    let scratch = Scratch::new()?;
    let name = name.unwrap_or("HEAD");
    let commit = if is_commit_id(name) {
        fetch_by_id(&scratch, url, name).await?
    } else {
        fetch_by_name(&scratch, url, name).await?
    };
    let contents = tree::read(&scratch, &commit).await?;
    Ok((commit, contents))
}

async fn fetch_by_id(scratch: &Scratch, url: &str, id: &str) -> Result<String, String> {
    scratch.initialise(id.len()).await?;
    // An old server gives out only what a ref points at.
    if fetch_one(scratch, url, id).await.is_err() {
        fetch_all(scratch, url).await?;
    }
    match commit_of(scratch, id).await {
        Some(commit) if commit == id => Ok(commit),
        // The id was that of an annotated tag, which could never agree with the lock file.
        Some(commit) => Err(format!("{id} is a tag's id; name its commit, {commit}")),
        None => Err(format!("the repository has no commit {id}")),
    }
}

async fn fetch_by_name(scratch: &Scratch, url: &str, name: &str) -> Result<String, String> {
    let listing = scratch
        .text(&["ls-remote", "--", url, "HEAD", name])
        .await?;
    let refs: Vec<_> = listing
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .collect();
    let id_length = refs.first().map_or(40, |(id, _)| id.len());
    scratch.initialise(id_length).await?;

    // A tag outranks a branch of the same name, as it does for git.
    for prefix in ["", "refs/", "refs/tags/", "refs/heads/"] {
        let full_name = format!("{prefix}{name}");
        if !refs.iter().any(|(_, listed)| *listed == full_name) {
            continue;
        }
        // A server that only hands out files cannot make a shallow copy.
        if fetch_one(scratch, url, &full_name).await.is_err() {
            run_fetch(scratch, &["--", url, &full_name]).await?;
        }
        return commit_of(scratch, "FETCH_HEAD")
            .await
            .ok_or_else(|| format!("`{name}` is not a commit"));
    }
    if name.len() >= SHORTEST_ID && is_lower_hex(name) {
        fetch_all(scratch, url).await?;
        if let Some(commit) = commit_of(scratch, name).await {
            return Ok(commit);
        }
    }
    if name == "HEAD" {
        return Err("the repository has no default branch; add `?ref=` to the source".into());
    }
    Err(format!(
        "the repository has no tag, branch or commit `{name}`"
    ))
}

async fn fetch_one(scratch: &Scratch, url: &str, name: &str) -> Result<(), String> {
    run_fetch(scratch, &["--depth=1", "--", url, name]).await
}

async fn fetch_all(scratch: &Scratch, url: &str) -> Result<(), String> {
    let [branches, tags] = ["+refs/heads/*:refs/b/*", "+refs/tags/*:refs/t/*"];
    run_fetch(scratch, &["--update-shallow", "--", url, branches, tags]).await
}

async fn run_fetch(scratch: &Scratch, arguments: &[&str]) -> Result<(), String> {
    scratch.text(&[&FETCH, arguments].concat()).await.map(drop)
}

async fn commit_of(scratch: &Scratch, revision: &str) -> Option<String> {
    let peeled = format!("{revision}^{{commit}}");
    let id = scratch
        .text(&["rev-parse", "--verify", &peeled])
        .await
        .ok()?;
    Some(id.trim().to_owned())
}
