//! Paths with `/` between their parts. The top folder is the empty path.

/// Returns the path without `.`, and with `..` only at its start.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let start = if folder.starts_with('/') { "/" } else { "" };
    format!("{start}{}", parts.join("/"))
}

pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// Returns the rest of a path that lies in the folder, or that is the folder.
pub(crate) fn below<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() {
        return Some(rest);
    }
    rest.strip_prefix('/')
}

pub(crate) fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// Returns whether kustomize would fetch this over the network.
pub(crate) fn is_remote(written: &str) -> bool {
    let starts = ["git@", "git::", "gh:", "github.com/", "github.com:"];
    written.contains("://")
        || written.contains("?ref=")
        || starts.iter().any(|start| written.starts_with(start))
}

/// Returns an address without its credentials and its query, which may hold a token.
pub(crate) fn public_address(address: &str) -> String {
    let address = address.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = address.split_once("://") else {
        return address.to_owned();
    };
    let rest = match rest.split('/').next().and_then(|host| host.rfind('@')) {
        Some(at) => &rest[at + 1..],
        None => rest,
    };
    format!("{scheme}://{rest}")
}

/// Spells a folder for a message.
pub(crate) fn shown(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

/// Reads a Flux Kustomization's `path`, which cannot lead above the root.
pub(crate) fn from_root(written: &str) -> String {
    let path = join("", written);
    let parts: Vec<_> = path.split('/').skip_while(|part| *part == "..").collect();
    parts.join("/")
}
