//! Reads and checks the text of a remote source.
//!
//! A policy judges this text, and `git` or an HTTP client then acts on it. So it is held to a
//! grammar that is narrow enough for all of them to read it alike.

use std::net::IpAddr;

use super::{RemoteKind, RemoteSource};
use crate::diagnostic::Diagnostic;

/// The name becomes a key of the lock file, and YAML allows a plain key 1,024 characters.
const LONGEST_NAME: usize = 900;
const FORMS: &str = "write `oci://REGISTRY/NAME:TAG`, `https://HOST/NAME.tar.gz` or \
                     `git::URL//FOLDER?ref=REF`";
const GIT_FORMS: &str = "after `git::`, write an https://, ssh:// or file:/// URL, or \
                         USER@HOST:PATH";

pub(super) fn source(written: &str) -> Result<RemoteSource, Diagnostic> {
    if written.contains(|c: char| c.is_control() || "\"<>\\#".contains(c)) {
        return Err(mistake(
            "a remote source cannot hold `\"`, `<`, `>`, `\\`, `#` or a control character",
            "percent-encode it; a git ref is written as `?ref=REF`",
        ));
    }
    let (before_query, query) = written.split_once('?').unwrap_or((written, ""));
    let source = match before_query.strip_prefix("git::") {
        Some(url) => git(url, query)?,
        None if before_query.starts_with("oci://") => oci(before_query, query)?,
        None => archive(before_query, query)?,
    };
    within_length_limit(source)
}

pub(super) fn within_length_limit(source: RemoteSource) -> Result<RemoteSource, Diagnostic> {
    if source.package().len() > LONGEST_NAME {
        let message = format!("this source is longer than the limit of {LONGEST_NAME} bytes");
        return Err(Diagnostic::error(message));
    }
    Ok(source)
}

fn oci(url: &str, query: &str) -> Result<RemoteSource, Diagnostic> {
    let source = with_scheme(RemoteKind::Oci, url)?;
    if source.login.is_some() {
        return Err(mistake(
            "an `oci://` source cannot hold a login",
            "store the login with `docker login`",
        ));
    }
    let help = "write the version as `NAME:TAG` or `NAME@sha256:DIGEST`";
    if !query.is_empty() {
        return Err(mistake("an `oci://` source takes no `?`", help));
    }
    if source.address.contains('@') && !source.address.contains("@sha256:") {
        return Err(mistake("only a SHA-256 digest may follow `@`", help));
    }
    Ok(source)
}

fn archive(url: &str, query: &str) -> Result<RemoteSource, Diagnostic> {
    if !url.starts_with("https://") && !url.starts_with("http://") {
        return Err(mistake(
            "a stack or a chart cannot come from this kind of URL",
            FORMS,
        ));
    }
    let mut source = with_scheme(RemoteKind::Archive, url)?;
    if source.address.ends_with(".git") {
        return Err(mistake(
            "this URL names a git repository, and not an archive",
            "put `git::` before it",
        ));
    }
    if !query.is_empty() {
        source.query = Some(query.to_owned());
    }
    Ok(source)
}

fn git(url: &str, query: &str) -> Result<RemoteSource, Diagnostic> {
    let mut source = match url.split_once("://") {
        Some(("https" | "http" | "ssh" | "file", _)) => with_scheme(RemoteKind::Git, url)?,
        Some(_) => return Err(not_a_git_url()),
        None => like_scp(url)?,
    };
    for parameter in query.split_terminator('&') {
        match parameter.split_once('=') {
            Some(("ref", name)) if source.git_ref.is_none() => {
                check_git_ref(name)?;
                source.git_ref = Some(name.to_owned());
            }
            // Terraform's sources often have this. Fetches are shallow with or without it.
            Some(("depth", _)) => {}
            _ => {
                return Err(mistake(
                    "a git source takes one `ref` after its `?`, and nothing else",
                    "write `git::URL//FOLDER?ref=REF`",
                ));
            }
        }
    }
    Ok(source)
}

/// Reads `SCHEME://[LOGIN@]HOST[:PORT]/PATH[//FOLDER]`.
fn with_scheme(kind: RemoteKind, url: &str) -> Result<RemoteSource, Diagnostic> {
    let (scheme, rest) = url.split_once("://").unwrap_or_default();
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let (mut login, server) = match authority.rsplit_once('@') {
        Some((login, server)) => (Some(login), server),
        None => (None, authority),
    };
    if scheme != "file" {
        check_server(scheme, server)?;
    } else if !authority.is_empty() {
        return Err(mistake(
            "a `file://` URL needs an absolute path",
            "write three slashes, as in `git::file:///srv/modules.git`",
        ));
    }
    // To SSH the user is part of the address, and no secret.
    let mut user = String::new();
    if scheme == "ssh"
        && let Some(name) = login.take()
    {
        check_ssh_user(name)?;
        user = format!("{name}@");
    }
    let (path, folder) = split_folder(path)?;
    Ok(RemoteSource {
        kind,
        address: format!("{scheme}://{user}{server}/{path}"),
        login: login.map(str::to_owned),
        query: None,
        git_ref: None,
        chart_version: None,
        folder,
    })
}

/// Reads `[USER@]HOST:PATH[//FOLDER]`.
fn like_scp(url: &str) -> Result<RemoteSource, Diagnostic> {
    let (authority, path) = url.split_once(':').ok_or_else(not_a_git_url)?;
    let (user, host) = authority.split_once('@').unwrap_or(("git", authority));
    // A second colon would name a remote helper, and `ext::` runs any command. An `@` would mean
    // that the colon began a password.
    if !is_plain_word(host) || path.starts_with([':', '-']) || path.contains('@') {
        return Err(not_a_git_url());
    }
    check_ssh_user(user)?;
    let (path, folder) = split_folder(path)?;
    Ok(RemoteSource {
        kind: RemoteKind::Git,
        address: format!("{authority}:{path}"),
        login: None,
        query: None,
        git_ref: None,
        chart_version: None,
        folder,
    })
}

fn check_server(scheme: &str, server: &str) -> Result<(), Diagnostic> {
    let (host, port) = match server.rsplit_once(':') {
        Some((host, port)) if !port.ends_with(']') => (host, port),
        _ => (server, "0"),
    };
    let in_brackets = host.strip_prefix('[').and_then(|ip| ip.strip_suffix(']'));
    let ip: Option<IpAddr> = in_brackets.unwrap_or(host).parse().ok();
    if (ip.is_none() && !is_plain_word(host)) || port.parse::<u16>().is_err() {
        return Err(mistake(
            "this URL has no valid host and port",
            "if it holds a password, percent-encode each `/` and `?` in that",
        ));
    }
    let is_loopback = host == "localhost" || ip.is_some_and(|ip| ip.is_loopback());
    if scheme == "http" && !is_loopback {
        return Err(mistake(
            "a module or a chart cannot come over plain HTTP, except from a loopback address",
            "use `https://`",
        ));
    }
    Ok(())
}

fn check_ssh_user(name: &str) -> Result<(), Diagnostic> {
    if is_plain_word(name) {
        return Ok(());
    }
    Err(mistake(
        "an SSH URL takes a plain user name, and no password",
        "write it like `git@HOST`, and give the key to `ssh-agent`",
    ))
}

/// A leading `-` is refused, because `ssh` would take the word for an option.
fn is_plain_word(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    !text.is_empty() && !text.starts_with('-') && text.chars().all(is_allowed)
}

/// Splits `PATH//FOLDER`, and gives the folder in its shortest spelling.
fn split_folder(text: &str) -> Result<(&str, String), Diagnostic> {
    let (path, folder) = text.split_once("//").unwrap_or((text, ""));
    if path.is_empty() {
        return Err(mistake("this URL has no path", FORMS));
    }
    // A server would resolve these, and so reach what the policy's pattern does not cover.
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    let mut steps = decoded.split(['/', '\\']);
    if steps.any(|step| step == "." || step.starts_with("..")) {
        return Err(mistake(
            "the path of a remote source cannot hold `.` or `..`",
            "write the path that they lead to",
        ));
    }
    let mut folder_steps = Vec::new();
    for step in folder.split('/') {
        match step {
            "" | "." => {}
            ".." => {
                return Err(mistake(
                    "the folder after `//` cannot hold `..`",
                    "write the folder's path from the top of the package",
                ));
            }
            _ => folder_steps.push(step),
        }
    }
    Ok((path, folder_steps.join("/")))
}

/// Refuses what git would read as an option, a refspec or a revision, and not as one name.
fn check_git_ref(name: &str) -> Result<(), Diagnostic> {
    if name.contains("//") {
        return Err(mistake(
            "the folder of a git source comes before its `?`",
            "write `git::URL//FOLDER?ref=REF`",
        ));
    }
    let has_syntax = name.starts_with(['-', '+'])
        || name.contains([' ', '~', '^', ':', '?', '*', '['])
        || name.contains("..")
        || name.contains("@{");
    let mut steps = name.split('/');
    if has_syntax || steps.any(|step| step.is_empty() || step.starts_with('.')) {
        return Err(mistake(
            "`ref` must be a tag, a branch or a commit's id",
            "write it like `?ref=v1.2.0`",
        ));
    }
    Ok(())
}

fn not_a_git_url() -> Diagnostic {
    mistake("git cannot be given this kind of URL", GIT_FORMS)
}

pub(super) fn mistake(message: &str, help: &str) -> Diagnostic {
    Diagnostic::error(message).help(help)
}
