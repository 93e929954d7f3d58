//! Reads what follows `oci://`, which is `[REGISTRY/]REPOSITORY[:TAG][@DIGEST]`.
//!
//! The parts end up in a request's URL, so each is held to the characters that registries allow.

const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_SERVER: &str = "index.docker.io";
const LONGEST_REPOSITORY: usize = 255;
const LONGEST_TAG: usize = 128;

#[derive(Debug)]
pub(crate) struct Reference {
    /// This is the name that `docker login` was given, with its port if it has one.
    pub(super) registry: String,
    pub(super) repository: String,
    /// This is the digest if there is one, or else the tag, or else `latest`.
    pub(super) version: String,
}

impl Reference {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let (tagged_name, digest) = match text.split_once('@') {
            Some((tagged_name, digest)) => (tagged_name, Some(digest)),
            None => (text, None),
        };
        // A colon that comes before a slash starts the registry's port.
        let (name, tag) = match tagged_name.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, tag),
            _ => (tagged_name, "latest"),
        };
        if !is_name(name) || !is_tag(tag) {
            return Err("it is not like `oci://ghcr.io/acme/dns:1.2.0`".into());
        }
        if digest.is_some_and(|digest| !is_prefixed_digest(digest)) {
            return Err(
                "what follows `@` is not a whole digest, such as `sha256:` and 64 hex digits"
                    .into(),
            );
        }
        let (registry, repository) = split_registry(name);
        if repository.len() > LONGEST_REPOSITORY {
            return Err(format!(
                "its repository is longer than the limit of {LONGEST_REPOSITORY} characters"
            ));
        }
        Ok(Self {
            registry: registry.to_owned(),
            repository,
            version: digest.unwrap_or(tag).to_owned(),
        })
    }

    /// Returns the host and port that requests go to.
    pub(super) fn server(&self) -> &str {
        if self.registry == DOCKER_HUB {
            DOCKER_HUB_SERVER
        } else {
            &self.registry
        }
    }
}

/// As with `docker pull`, a name that does not start with a host is on Docker Hub, and one with no
/// owner is in `library` there.
fn split_registry(name: &str) -> (&str, String) {
    let on_docker_hub = match name.split_once('/') {
        Some((DOCKER_HUB | DOCKER_HUB_SERVER, rest)) => rest,
        Some((host, rest)) if host == "localhost" || host.contains(['.', ':']) => {
            return (host, rest.to_owned());
        }
        _ => name,
    };
    if on_docker_hub.contains('/') {
        (DOCKER_HUB, on_docker_hub.to_owned())
    } else {
        (DOCKER_HUB, format!("library/{on_docker_hub}"))
    }
}

fn is_name(name: &str) -> bool {
    let path = match name.split_once('/') {
        Some((first, rest)) if is_host_and_port(first) => rest,
        _ => name,
    };
    path.split('/').all(is_path_segment)
}

fn is_host_and_port(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "443"));
    let is_label = |label: &str| {
        consists_of(label, |c| c.is_ascii_alphanumeric() || c == '-')
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    host.split('.').all(is_label) && consists_of(port, |c| c.is_ascii_digit())
}

/// A segment is lower-case words, with `.`, `_`, `__` or any number of `-` between them.
fn is_path_segment(segment: &str) -> bool {
    let is_in_word = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator =
        |text: &str| matches!(text, "." | "_" | "__") || text.chars().all(|c| c == '-');
    segment.starts_with(is_in_word)
        && segment.ends_with(is_in_word)
        && segment.split(is_in_word).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    tag.len() <= LONGEST_TAG
        && !tag.starts_with(['.', '-'])
        && consists_of(tag, |c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn is_prefixed_digest(text: &str) -> bool {
    let Some((algorithm, digits)) = text.split_once(':') else {
        return false;
    };
    matches!(
        (algorithm, digits.len()),
        ("sha256", 64) | ("sha384", 96) | ("sha512", 128)
    ) && consists_of(digits, |c| c.is_ascii_hexdigit())
}

fn consists_of(text: &str, is_allowed: impl Fn(char) -> bool) -> bool {
    !text.is_empty() && text.chars().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_gives_its_server_repository_and_version() {
        let digest = format!("sha256:{}", "0a".repeat(32));
        let pinned = format!("a.test/dns:1@{digest}");
        for (text, expected) in [
            ("a.test/acme/dns:1.2.0", ["a.test", "acme/dns", "1.2.0"]),
            ("a.test:5000/dns", ["a.test:5000", "dns", "latest"]),
            ("localhost/a__b--c.d:V_1", ["localhost", "a__b--c.d", "V_1"]),
            (&pinned, ["a.test", "dns", &digest]),
            ("acme/dns", ["index.docker.io", "acme/dns", "latest"]),
            ("dns:5000", ["index.docker.io", "library/dns", "5000"]),
            (
                "docker.io/dns",
                ["index.docker.io", "library/dns", "latest"],
            ),
        ] {
            let reference = Reference::parse(text).unwrap();
            assert_eq!(
                [
                    reference.server(),
                    &reference.repository,
                    &reference.version
                ],
                expected
            );
        }
        let by_server = Reference::parse("index.docker.io/acme/dns").unwrap();
        assert_eq!(by_server.registry, "docker.io");
    }

    #[test]
    fn a_malformed_reference_is_refused() {
        for text in [
            "",
            "a.test/",
            "a.test//dns",
            "a.test/../dns",
            "a.test/Dns",
            "a.test/dns?x=1",
            "a.test/a_-b",
            "a.test/dns:",
            "a.test/dns:.1",
            "a.test:port/dns",
            "user@a.test/dns",
            "a.test/dns@sha256:00",
            &format!("a.test/dns:{}", "1".repeat(LONGEST_TAG + 1)),
            &format!("a.test/{}", "a".repeat(LONGEST_REPOSITORY + 1)),
        ] {
            assert!(Reference::parse(text).is_err(), "{text}");
        }
    }
}
