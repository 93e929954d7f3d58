//! Matches a remote module or chart against a pattern under the policy's `sources`.

use caisson_model::remote::RemoteSource;
use caisson_model::text::fits;

/// A pattern may name the package alone, or the source with its folder. A chart in a repository
/// goes by `REPOSITORY/NAME`, alone or with `:VERSION`.
pub(super) fn admits(pattern: &str, source: &RemoteSource) -> bool {
    let (short, long) = match source.listed_chart() {
        Some(chart) => {
            let address = format!("{}/{}", chart.repository(), chart.name());
            let versioned = format!("{address}:{}", chart.version().unwrap_or_default());
            (address, versioned)
        }
        None => (source.package(), source.to_string()),
    };
    // Otherwise `https://*.a.test/*` would admit `https://b.test/.a.test/x`.
    if let Some(server_pattern) = before_path(pattern)
        && !before_path(&short).is_some_and(|server| fits(server_pattern, server))
    {
        return false;
    }
    fits(pattern, &short) || fits(pattern, &long)
}

/// Returns the scheme, the user and the server, if a path follows them.
fn before_path(text: &str) -> Option<&str> {
    let (start, separator) = match text.find("://") {
        Some(scheme_length) => (scheme_length + "://".len(), '/'),
        // This is `git::USER@HOST:PATH`.
        None => (text.find("::")? + "::".len(), ':'),
    };
    Some(&text[..start + text[start..].find(separator)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_in_the_host_stays_in_the_host() {
        for (pattern, written, expected) in [
            ("*", "oci://a.test/x:1", true),
            ("oci://*", "oci://a.test/x:1", true),
            ("oci://a.test/acme/*", "oci://a.test/acme/x/y:1//db", true),
            ("oci://a.test/acme/*", "oci://a.test/acme2/x:1", false),
            ("oci://a.test/x:1", "oci://a.test/x:1//db", true),
            ("oci://a.test/x:1//db", "oci://a.test/x:1//db", true),
            ("oci://a.test/x:1", "oci://a.test/x:10", false),
            ("https://*.a.test/*", "https://u:p@m.a.test/x.tgz", true),
            ("https://*.a.test/*", "https://b.test/.a.test/x", false),
            ("https://a.test*", "https://a.test@b.test/x", false),
            ("git::git@*.a.test:*", "git::git@m.a.test:x?ref=1", true),
            ("git::git@*.a.test:*", "git::git@b.test:.a.test:x", false),
        ] {
            let source = RemoteSource::parse(written).unwrap();
            assert_eq!(admits(pattern, &source), expected, "{pattern} {written}");
        }
    }

    #[test]
    fn a_chart_goes_by_its_repository_and_name() {
        for (pattern, repo, expected) in [
            ("https://a.test/*", "https://u:p@a.test/", true),
            ("https://a.test/x/web", "https://a.test/x?token=t", true),
            ("https://a.test/x/db", "https://a.test/x", false),
            ("https://*.a.test/*", "https://b.test/.a.test", false),
            ("oci://a.test/x/web:1.*", "oci://a.test/x", true),
            ("oci://a.test/x/web:2.*", "oci://a.test/x", false),
        ] {
            let source = RemoteSource::chart(repo, "web", Some("1.2.0")).unwrap();
            assert_eq!(admits(pattern, &source), expected, "{pattern} {repo}");
        }
    }
}
