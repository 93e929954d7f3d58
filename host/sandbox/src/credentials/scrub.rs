//! Takes credentials out of replies that repeat them.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_model::Masker;
use reqwest::header::{AUTHORIZATION, COOKIE, HeaderMap};

const STAND_IN: &str = "(credential)";
/// Anything shorter turns up in honest replies.
const SHORTEST: usize = 6;

/// Finds the secret parts of credentials, and has a [`Masker`] take them out of replies.
#[derive(Clone, Default)]
pub(crate) struct Scrubber(Masker);

impl Scrubber {
    /// Learns each header's value, and the parts of it that a server may repeat by themselves.
    pub(super) fn add_headers(&mut self, headers: &HeaderMap) {
        for (name, value) in headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            self.add(&value);
            if name == COOKIE {
                self.add_cookies(&value);
            } else if let Some((scheme, token)) = value.split_once(' ') {
                self.add(token.trim());
                if name == AUTHORIZATION && scheme.eq_ignore_ascii_case("basic") {
                    self.add_basic(token.trim());
                }
            }
        }
    }

    fn add_cookies(&mut self, cookies: &str) {
        for cookie in cookies.split(';') {
            if let Some((_, value)) = cookie.split_once('=') {
                self.add(value);
            }
        }
    }

    fn add_basic(&mut self, token: &str) {
        let pair = BASE64_STANDARD.decode(token).unwrap_or_default();
        match String::from_utf8_lossy(&pair).split_once(':') {
            // Some services take a key as the user name, with no password.
            Some((key, "")) => self.add(key),
            Some((_, password)) => self.add(password),
            None => {}
        }
    }

    pub(super) fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.0.learn_text(secret);
        }
    }

    pub(crate) fn bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.0.mask_bytes(bytes, STAND_IN)
    }

    pub(crate) fn text(&self, text: impl Into<Vec<u8>>) -> String {
        String::from_utf8_lossy(&self.bytes(text.into())).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_spellings_of_an_echo_are_removed() {
        let secret = "k3y/with+odd\"&chars";
        let mut scrubber = Scrubber::default();
        scrubber.add_headers(
            &[(AUTHORIZATION, format!("Bearer {secret}").parse().unwrap())]
                .into_iter()
                .collect(),
        );
        for echo in [
            secret,
            r#"k3y\/with+odd\"&chars"#,
            "k3y%2Fwith%2Bodd%22%26chars",
            "k3y/with+odd&quot;&amp;chars",
        ] {
            assert_eq!(
                scrubber.text(format!("<{echo}|{echo}>")),
                "<(credential)|(credential)>"
            );
        }
        for before in ["", "a", "ab"] {
            let scrubbed = scrubber.text(BASE64_STANDARD.encode(format!("{before}{secret}!")));
            assert!(
                scrubbed.replace("(credential)", "").len() <= 8,
                "{scrubbed}"
            );
        }
        assert_eq!(scrubber.text("Bearer of news"), "Bearer of news");
    }
}
