//! Squares the stack's `baseUrl` with what the document says of where its paths start.

use serde::{Deserialize, Serialize};

/// What a document says of where its paths start. Its hosts never count.
///
/// A cached type may not depend on `baseUrl`, so it carries this, and each instance does the rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DocumentBase {
    /// This is the `basePath`, or the path of the first server.
    base_path: Vec<String>,
    /// Most of the document's paths start with these segments.
    shared_prefix: Vec<String>,
}

impl DocumentBase {
    pub(crate) fn new(base_path: &str, paths: &[&str]) -> Self {
        let mut base_path = segments(base_path);
        // A document must not lead requests out of `baseUrl`, nor leave a variable in them.
        if !base_path.iter().all(|segment| is_plain(segment)) {
            base_path.clear();
        }
        Self {
            base_path,
            shared_prefix: shared_prefix(paths),
        }
    }

    /// Returns the URL that the document's paths are appended to.
    pub(crate) fn resolve(&self, base_url: &str) -> String {
        let origin = origin(base_url);
        let mut path = segments(&base_url[origin.len()..]);
        if self.base_path.is_empty() || !path.ends_with(&self.base_path) {
            for length in (1..=self.shared_prefix.len()).rev() {
                if path.ends_with(&self.shared_prefix[..length]) {
                    path.truncate(path.len() - length);
                    return join(origin, &path);
                }
            }
            if self.base_path.starts_with(&path) {
                return join(origin, &self.base_path);
            }
        }
        base_url.to_owned()
    }
}

/// Returns the scheme, the host and the port of a URL.
pub(crate) fn origin(url: &str) -> &str {
    let host_start = url.find("://").map_or(0, |at| at + 3);
    match url[host_start..].find(['/', '?', '#']) {
        Some(length) => &url[..host_start + length],
        None => url,
    }
}

/// Says whether a segment can stand in a URL as it is, and means nothing special there.
pub(crate) fn is_plain(segment: &str) -> bool {
    let is_allowed = |letter: char| letter.is_ascii_alphanumeric() || "-._~:@+,=".contains(letter);
    segment.chars().all(is_allowed) && segment != "." && segment != ".."
}

fn segments(path: &str) -> Vec<String> {
    let segments = path.split('/').filter(|segment| !segment.is_empty());
    segments.map(str::to_owned).collect()
}

fn join(origin: &str, segments: &[String]) -> String {
    let mut url = origin.to_owned();
    for segment in segments {
        url.push('/');
        url.push_str(segment);
    }
    url
}

/// Half of the paths are enough, since a health check or a login often lies outside the prefix.
fn shared_prefix(paths: &[&str]) -> Vec<String> {
    const MOST_SEGMENTS: usize = 8;
    let mut sharing: Vec<Vec<&str>> = Vec::new();
    for path in paths {
        sharing.push(path.split('/').skip(1).take(MOST_SEGMENTS).collect());
    }
    sharing.sort_unstable();
    let mut prefix = Vec::new();
    for depth in 0..MOST_SEGMENTS {
        sharing.retain(|path| path.len() > depth);
        let groups = sharing.chunk_by(|one, other| one[depth] == other[depth]);
        let largest = groups.max_by_key(|group| group.len()).unwrap_or_default();
        let Some(segment) = largest.first().map(|path| path[depth]) else {
            break;
        };
        if largest.len() * 2 < paths.len() || segment.is_empty() || !is_plain(segment) {
            break;
        }
        prefix.push(segment.to_owned());
        sharing.retain(|path| path[depth] == segment);
    }
    prefix
}

#[cfg(test)]
mod tests {
    use super::*;

    fn resolved(base_path: &str, paths: &[&str], path_of_base_url: &str) -> String {
        let url = format!("https://a.test:8443{path_of_base_url}");
        let url = DocumentBase::new(base_path, paths).resolve(&url);
        url.strip_prefix("https://a.test:8443").unwrap().to_owned()
    }

    #[test]
    fn a_base_url_that_stops_short_of_the_base_path_is_completed() {
        for given in ["", "/git", "/git/api/v1"] {
            assert_eq!(resolved("/git/api/v1", &["/orgs"], given), "/git/api/v1");
        }
    }

    #[test]
    fn any_other_path_takes_the_place_of_the_base_path() {
        assert_eq!(resolved("/api/v1", &["/orgs"], "/proxy"), "/proxy");
        assert_eq!(resolved("/api/v1", &["/orgs"], "/ap"), "/ap");
    }

    #[test]
    fn a_prefix_that_the_paths_have_is_not_sent_twice() {
        let paths = ["/api/v1/items", "/api/v1/users", "/api/v1/tags", "/health"];
        assert_eq!(resolved("", &paths, "/api/v1"), "");
        assert_eq!(resolved("", &paths, "/shop/api"), "/shop");
        assert_eq!(resolved("", &paths, "/health"), "/health");
        assert_eq!(resolved("/shop", &paths, "/shop/api/v1"), "/shop");
        // The base path says that the repeat is meant.
        assert_eq!(resolved("/api", &paths, "/api"), "/api");
    }

    #[test]
    fn a_base_path_that_is_not_plain_is_ignored() {
        for base_path in ["/../admin", "/{version}", "/a?b", "/%2e%2e"] {
            assert_eq!(resolved(base_path, &["/orgs"], ""), "");
        }
    }
}
