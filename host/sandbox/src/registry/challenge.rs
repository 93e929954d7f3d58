//! Reads the `WWW-Authenticate` header with which a registry asks for a token.

use http_auth::ChallengeParser;
use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

/// A registry's request for a token, such as `Bearer realm="https://a.test/token",service=a.test`.
#[derive(Debug, PartialEq)]
pub(super) struct BearerChallenge {
    /// The URL of the token server.
    pub(super) realm: String,
    pub(super) service: Option<String>,
}

impl BearerChallenge {
    pub(super) fn find(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(WWW_AUTHENTICATE).iter();
        values
            .filter_map(|value| value.to_str().ok())
            .find_map(Self::parse)
    }

    fn parse(header: &str) -> Option<Self> {
        let header = quote_bare_values(header);
        let challenge = ChallengeParser::new(&header)
            .map_while(Result::ok)
            .find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameter = |wanted: &str| {
            let mut parameters = challenge.params.iter();
            let (_, value) = parameters.find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
            Some(value.to_unescaped())
        };
        Some(Self {
            realm: parameter("realm").unwrap_or_default(),
            service: parameter("service"),
        })
    }
}

/// Puts quotes around each value that has none, and leaves the parsing to `http-auth`.
///
/// Some registries leave a URL or a `HOST:PORT` unquoted. The header's grammar forbids that, and
/// `http-auth` has no lenient mode, so it would give up at the first colon.
fn quote_bare_values(header: &str) -> String {
    let mut mended = String::new();
    let mut characters = header.chars().peekable();
    let mut is_in_quotes = false;
    while let Some(character) = characters.next() {
        mended.push(character);
        match character {
            '"' => is_in_quotes = !is_in_quotes,
            '\\' if is_in_quotes => mended.extend(characters.next()),
            '=' if !is_in_quotes => {
                while characters.next_if_eq(&' ').is_some() {}
                if characters.peek() != Some(&'"') {
                    mended.push('"');
                    while let Some(bare) = characters.next_if(|next| !matches!(next, ',' | ' ')) {
                        mended.push(bare);
                    }
                    mended.push('"');
                }
            }
            _ => {}
        }
    }
    mended
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parser_alone_refuses_an_unquoted_url() {
        assert!(http_auth::parse_challenges("Bearer realm=https://a.test/t").is_err());
    }

    #[test]
    fn a_bearer_challenge_is_found_however_it_is_written() {
        for header in [
            r#"Bearer realm="https://a.test/t?v=2",service="a.test:5000""#,
            r#"Bearer realm=https://a.test/t?v=2, service=a.test:5000"#,
            r#"bearer Service = "a.test:5000", Realm="https://a.test/t?v=2""#,
            r#"Basic realm="\" a=b", Bearer realm="https://a.test/t?v=2",service=a.test:5000"#,
        ] {
            let expected = BearerChallenge {
                realm: "https://a.test/t?v=2".into(),
                service: Some("a.test:5000".into()),
            };
            assert_eq!(BearerChallenge::parse(header), Some(expected), "{header}");
        }
        assert_eq!(BearerChallenge::parse(r#"Basic realm="Bearer ""#), None);
    }
}
