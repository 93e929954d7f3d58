//! Takes credentials out of replies that repeat them.

use base64::prelude::{
    BASE64_STANDARD, BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine as _,
};
use memchr::memmem;
use reqwest::header::{AUTHORIZATION, HeaderMap};

const STAND_IN: &[u8] = b"(credential)";
/// Anything shorter turns up in honest replies.
const SHORTEST: usize = 6;

/// Each secret in the spellings that servers commonly echo, longest first.
#[derive(Clone, Default)]
pub(crate) struct Scrubber(Vec<Vec<u8>>);

impl Scrubber {
    pub(super) fn add_headers(&mut self, headers: &HeaderMap) {
        for (name, value) in headers {
            let value = String::from_utf8_lossy(value.as_bytes());
            self.add(&value);
            if name == reqwest::header::COOKIE {
                value
                    .split(';')
                    .filter_map(|cookie| cookie.split_once('='))
                    .for_each(|(_, value)| self.add(value));
            } else if let Some((scheme, token)) = value.split_once(' ') {
                self.add(token.trim());
                if name == AUTHORIZATION && scheme.eq_ignore_ascii_case("basic") {
                    self.add_basic(token.trim());
                }
            }
        }
    }

    fn add_basic(&mut self, token: &str) {
        let pair = String::from_utf8_lossy(&BASE64_STANDARD.decode(token).unwrap_or_default())
            .into_owned();
        match pair.split_once(':') {
            // Some services take a key as the user name, with no password.
            Some((key, "")) => self.add(key),
            Some((_, password)) => self.add(password),
            None => {}
        }
    }

    pub(super) fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        let json = serde_json::Value::from(secret).to_string();
        let json = &json[1..json.len() - 1];
        let form: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let html = secret
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('"', "&quot;");
        let go_json = json
            .replace('&', "\\u0026")
            .replace('<', "\\u003c")
            .replace('>', "\\u003e");
        let percent = form.replace('+', "%20");
        let spellings = [
            secret.into(),
            json.into(),
            json.replace('/', "\\/"),
            go_json,
            html,
            percent,
            form,
        ];
        self.0.extend(
            spellings
                .into_iter()
                .chain(base64_cores(secret.as_bytes()))
                .map(String::into_bytes),
        );
        self.0.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        self.0.dedup();
    }

    pub(crate) fn bytes(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        for secret in &self.0 {
            let (mut clean, mut done) = (Vec::new(), 0);
            for start in memmem::find_iter(&bytes, secret) {
                clean.extend([&bytes[done..start], STAND_IN].concat());
                done = start + secret.len();
            }
            if done > 0 {
                clean.extend_from_slice(&bytes[done..]);
                bytes = clean;
            }
        }
        bytes
    }

    pub(crate) fn text(&self, text: impl Into<Vec<u8>>) -> String {
        String::from_utf8_lossy(&self.bytes(text.into())).into_owned()
    }
}

/// The digits that the secret alone decides in a longer base64 text, at each of the three offsets.
fn base64_cores(secret: &[u8]) -> impl Iterator<Item = String> {
    (0..3).flat_map(move |offset| {
        let shifted = [&[0; 2][..offset], secret].concat();
        let core = (offset * 8).div_ceil(6)..shifted.len() * 8 / 6;
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|digits| digits.encode(&shifted)[core.clone()].to_owned())
    })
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
