//! Matches a remote module against a pattern under the policy's `sources`.

use caisson_model::remote::RemoteSource;
use caisson_model::text::fits;

/// A pattern may name the package alone, or the source with its folder.
pub(super) fn admits(pattern: &str, source: &RemoteSource) -> bool {
    let package = source.package();
    // Otherwise `https://*.a.test/*` would admit `https://b.test/.a.test/x`.
    if let Some(server_pattern) = before_path(pattern)
        && !before_path(&package).is_some_and(|server| fits(server_pattern, server))
    {
        return false;
    }
    fits(pattern, &package) || fits(pattern, &source.to_string())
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
}
