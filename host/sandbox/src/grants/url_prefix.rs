//! URL prefixes, compared on the parsed URL and never on its text.

use percent_encoding::percent_decode;
use url::Url;

#[derive(Debug, Clone)]
pub(crate) struct UrlPrefix(Url);

impl UrlPrefix {
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        let url =
            Url::parse(text).map_err(|_| "it is not a URL such as `https://api.example.com/v1`")?;
        check_plain(&url)?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err("a prefix has no query or fragment");
        }
        let labels: Vec<_> = labels(&url).collect();
        let partial = labels
            .iter()
            .any(|label| *label != "*" && label.contains('*'));
        let too_wide = labels
            .iter()
            .rev()
            .filter(|label| !label.is_empty())
            .take(2)
            .any(|label| *label == "*");
        if partial || too_wide || url.path().contains('*') {
            return Err(
                "`*` stands only for one whole label of the host, and not for either of the last \
                 two",
            );
        }
        Ok(Self(url))
    }

    /// The URL must have passed [`check_plain`].
    pub(crate) fn covers(&self, url: &Url) -> bool {
        let same_host = labels(&self.0).count() == labels(url).count()
            && labels(&self.0)
                .zip(labels(url))
                .all(|(ours, theirs)| ours == "*" || ours == theirs);
        let below = url
            .path()
            .strip_prefix(self.path())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        self.0.scheme() == url.scheme() && self.0.port() == url.port() && same_host && below
    }

    pub(crate) fn includes(&self, other: &Self) -> bool {
        self.covers(&other.0)
    }

    pub(crate) fn path(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }
}

fn labels(url: &Url) -> std::str::Split<'_, char> {
    url.host_str().unwrap_or_default().split('.')
}

/// Refuses a URL that a server or a reader might take for another.
pub(super) fn check_plain(url: &Url) -> Result<(), &'static str> {
    if !matches!(url.scheme(), "http" | "https") {
        Err("a URL must start with `https://` or `http://`")
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("a URL must not hold a user name or password")
    } else if hides_a_step_up(url.path()) {
        Err("its path holds an encoded `..`")
    } else {
        Ok(())
    }
}

/// The parser has resolved every plain `..`, but servers also decode `..%2f`, some of them
/// twice, and some drop what follows a `;`.
fn hides_a_step_up(path: &str) -> bool {
    const MOST_DECODINGS: usize = 8;
    let mut path = path.as_bytes().to_vec();
    for _ in 0..MOST_DECODINGS {
        let decoded: Vec<_> = percent_decode(&path).collect();
        if decoded == path {
            let is_step_up = |segment: &[u8]| {
                segment.split(|byte| b";?#\0".contains(byte)).next() == Some(b"..")
            };
            return path.split(|byte| b"/\\".contains(byte)).any(is_step_up);
        }
        path = decoded;
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admitted(prefix: &UrlPrefix, url: &str) -> Option<Url> {
        Url::parse(url)
            .ok()
            .filter(|url| check_plain(url).is_ok() && prefix.covers(url))
    }

    fn check(prefix: &str, inside: &[&str], outside: &[&str]) {
        let prefix = UrlPrefix::parse(prefix).unwrap();
        for url in inside {
            assert!(admitted(&prefix, url).is_some(), "{url}");
        }
        for url in outside {
            assert!(admitted(&prefix, url).is_none(), "{url}");
        }
    }

    #[test]
    fn a_prefix_covers_whole_segments_of_one_origin() {
        check(
            "https://api.test/v1/",
            &[
                "https://api.test/v1",
                "HTTPS://API.test:443/v1/a?b=../..",
                "https://api.test/v1/group%2Fproject/a..b",
            ],
            &[
                "http://api.test/v1",
                "https://api.test:444/v1",
                "https://api.test/v10",
                "https://api.test.other.test/v1",
                "https://api.test@other.test/v1",
                "https://me@api.test/v1",
                "https://api.test/v1/../admin",
                "https://api.test/v1/%2e%2E/admin",
                "https://api.test/v1/..%2fadmin",
                "https://api.test/v1/%252e%252e%255cadmin",
                "https://api.test/v1/..;/admin",
            ],
        );
    }

    #[test]
    fn a_wildcard_is_one_label() {
        check(
            "https://*.cloud.test",
            &["https://s3.cloud.test/a"],
            &["https://cloud.test", "https://a.b.cloud.test"],
        );
        for prefix in [
            "https://*",
            "https://*.test",
            "https://*.test.",
            "https://a*.cloud.test",
            "https://a.test/*",
        ] {
            assert!(UrlPrefix::parse(prefix).is_err(), "{prefix}");
        }
    }

    /// Returns the path as a server would see it that decodes twice, takes `\` for `/` and drops
    /// path parameters.
    fn lenient_segments(url: &Url) -> Vec<String> {
        let decode = |text: &str| {
            percent_decode(text.as_bytes())
                .decode_utf8_lossy()
                .into_owned()
        };
        let mut segments = Vec::new();
        for segment in decode(&decode(url.path())).split(['/', '\\']) {
            match segment.split(';').next().unwrap_or_default() {
                "" | "." => {}
                ".." => drop(segments.pop()),
                name => segments.push(name.to_owned()),
            }
        }
        segments
    }

    #[test]
    fn no_generated_url_gets_out_of_its_prefix() {
        let pieces = [
            "/", "/v1", "v1", "..", ".", "%2e", "%2F", "%5c", "\\", "%25", "2e", ";", "@", ":",
            "?", "#", "\t", "é", "x",
        ];
        let prefix = UrlPrefix::parse("https://api.test/v1").unwrap();
        let mut rng = fastrand::Rng::with_seed(2);
        let mut inside = 0;
        for _ in 0..20_000 {
            let start = rng
                .choice(["https://api.test", "https://api.test/v1/", "https://"])
                .unwrap();
            let text = (0..rng.usize(..8)).fold(start.to_owned(), |text, _| {
                text + rng.choice(pieces).unwrap()
            });
            if let Ok(narrower) = UrlPrefix::parse(&text) {
                assert!(narrower.includes(&narrower), "{text}");
            }
            if let Some(url) = admitted(&prefix, &text) {
                assert_eq!(
                    url.origin().ascii_serialization(),
                    "https://api.test",
                    "{text}"
                );
                assert_eq!(lenient_segments(&url)[0], "v1", "{text}");
                inside += 1;
            }
        }
        assert!(inside > 1000);
    }
}
