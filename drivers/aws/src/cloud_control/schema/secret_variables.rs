//! Tells secrets among the values that users name, such as environment variables.
//!
//! Those names are less regular than AWS's own: `PGPASSWORD` is one word, and in `DB_PASSWORD_PROD`
//! the word that matters is not the last.

use serde_json::Value;

use super::secrets::is_secret_name;
use super::words::words;

/// A word that ends in one of these names a secret.
const SECRET_ENDINGS: &str = "accesskey accesstoken apikey apitoken authtoken credentials creds \
    passcode passphrase passwd password pepper privatekey salt secret secretkey";

/// A key after one of these words is key material.
const SECRET_KEYS: &str = "account admin aes cipher client cookie crypt crypto decryption deploy \
    encrypt encryption gpg hash hmac jwt master pgp rsa service session sign signature signing \
    ssh ssl tls webhook";

/// After one of these words, `pass` is not short for a password.
const PLAIN_PASSES: &str = "first multi must proxy second single two";

/// With one of these words after that for the secret, the value only says something about it.
const DESCRIBING_WORDS: &str = "age alg algorithm alias arn arns audience bucket cache count days \
    dir directory domain email enabled endpoint expiration expires expiry field file filename \
    format header host hours id ids issuer kind label len length lifetime limit location manager \
    max method min minutes mode ms name names param parameter path policy port prefix provider \
    queue ref regex region required reset rotation rounds scope seconds size source store \
    strategy table template through timeout topic ttl type uri url user username version";

/// The engine masks a secret's text wherever it appears, so a switch or an ARN must not count.
pub(super) fn is_secret_variable(name: &str, value: &Value) -> bool {
    let Some(text) = value.as_str() else {
        return false;
    };
    let is_switch = text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false");
    let is_reference = text.starts_with("arn:") || text.starts_with("alias/");
    if text.is_empty() || is_switch || is_reference {
        return false;
    }
    is_secret_name(name) || has_secret_word(name) || is_url_with_password(text)
}

fn has_secret_word(name: &str) -> bool {
    let lowered: Vec<_> = words(name).iter().map(|it| it.to_lowercase()).collect();
    for (index, word) in lowered.iter().enumerate().rev() {
        if is_among(DESCRIBING_WORDS, word) {
            return false;
        }
        let previous = lowered[..index].last().map_or("", String::as_str);
        let is_secret = match word.as_str() {
            "pass" | "pw" => !is_among(PLAIN_PASSES, previous),
            "key" if is_among(SECRET_KEYS, previous) => true,
            _ => {
                is_secret_name(&format!("{previous}_{word}"))
                    || SECRET_ENDINGS.split(' ').any(|it| word.ends_with(it))
            }
        };
        if is_secret {
            return true;
        }
    }
    false
}

/// `DATABASE_URL` is the usual name of one.
fn is_url_with_password(text: &str) -> bool {
    let Some((scheme, rest)) = text.split_once("://") else {
        return false;
    };
    let authority = rest.split(['/', '?', '#', ' ']).next().unwrap_or_default();
    let login = authority.rsplit_once('@').map_or("", |(login, _)| login);
    let password = login.split_once(':').map_or("", |(_, password)| password);
    !scheme.contains(char::is_whitespace) && !password.is_empty()
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|other| other == word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_word_counts_anywhere_unless_a_later_word_describes_it() {
        let secret = "PGPASSWORD DB_PASS DB_PASSWORD_PROD SECRET_KEY_BASE ENCRYPTION_KEY \
            SIGNING_KEY RAILS_MASTER_KEY GITHUB_TOKEN_2 API_KEY_STAGING smtpPass NPM_AUTHTOKEN";
        for name in secret.split(' ') {
            assert!(is_secret_variable(name, &"hunter2".into()), "{name}");
        }
        let plain = "PORT BYPASS PROXY_PASS PASS_THROUGH PASSWORD_MIN_LENGTH DB_SECRET_NAME \
            SECRET_MANAGER_REGION TOKEN_TTL ENCRYPTION_KEY_ID PARTITION_KEY PUBLIC_KEY \
            DB_PASSWORD_FILE AWS_ACCESS_KEY_ID NEXT_TOKEN";
        for name in plain.split(' ') {
            assert!(!is_secret_variable(name, &"hunter2".into()), "{name}");
        }
    }

    #[test]
    fn a_value_can_show_whether_it_is_secret() {
        for (name, text, expected) in [
            ("DATABASE_URL", "postgres://app:hunter2@db:5432/shop", true),
            ("DATABASE_URL", "postgres://app@db:5432/shop", false),
            ("SITE", "https://example.test:8443/a:b@c", false),
            ("ENCRYPTION_KEY", "alias/shop", false),
        ] {
            assert_eq!(is_secret_variable(name, &text.into()), expected, "{text}");
        }
    }
}
