use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::masker::Masker;
use super::passwords::mask_passwords;
use super::text_set::{FEW, SHORTEST, TextSet};
use crate::value::Value;

const SECRET: &str = r#"Zq7x+Va r9k=/"é'&<\n😀%41"#;

fn masker(secrets: &[&str]) -> Masker {
    let mut masker = Masker::default();
    for secret in secrets {
        masker.learn(&Value::Secret(Box::new((*secret).into())));
    }
    masker
}

fn json(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn percent(text: &str) -> String {
    let spell = |byte: u8| {
        if byte.is_ascii_alphanumeric() {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(spell).collect()
}

fn ascii_json(text: &str) -> String {
    text.encode_utf16()
        .map(|unit| format!("\\u{unit:04x}"))
        .collect()
}

#[test]
fn every_spelling_of_a_secret_is_masked() {
    let spellings = [
        SECRET.to_owned(),
        percent(SECRET),
        percent(SECRET).to_lowercase(),
        percent(SECRET).replace("%20", "+"),
        percent(SECRET).replace("%2F", "/").replace("%2B", "+"),
        percent(&percent(SECRET)),
        json(SECRET).replace('/', "\\/"),
        json(&json(&json(SECRET))),
        json(&ascii_json(SECRET)),
        percent(&json(SECRET)),
        SECRET.escape_debug().to_string(),
        SECRET.escape_default().to_string(),
        SECRET.as_bytes().escape_ascii().to_string(),
        SECRET
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('"', "&#34;")
            .replace('\'', "&#x27;"),
        SECRET.replace('\'', "''").replace('\\', "\\\\"),
        SECRET.replace('"', "\"\""),
        SECRET.to_uppercase(),
        hex::encode(SECRET),
    ];
    for spelling in spellings {
        assert_eq!(
            masker(&[SECRET]).mask(&format!("got [{spelling}] here")),
            "got [(secret)] here",
            "{spelling}"
        );
    }
}

#[test]
fn a_short_secret_is_masked_when_it_is_encoded() {
    assert_eq!(
        masker(&["a/b'c"]).mask("GET /x/a%2Fb%27c and 'A/B''C'"),
        "GET /x/(secret) and '(secret)'"
    );
}

#[test]
fn base64_is_masked_at_every_offset_and_in_both_directions() {
    for before in ["", "a", "ab"] {
        let plain = format!("{before}{SECRET}!");
        for encoded in [
            BASE64_STANDARD.encode(&plain),
            BASE64_URL_SAFE_NO_PAD.encode(&plain),
        ] {
            let masked = masker(&[SECRET]).mask(&format!("got {encoded}"));
            assert!(masked.len() <= "got (secret)==".len() + 3, "{masked}");
        }
    }
    assert_eq!(
        masker(&["aHVudGVyMg=="]).mask("bad password hunter2"),
        "bad password (secret)"
    );
}

#[test]
fn an_excerpt_that_cuts_a_secret_shows_none_of_it() {
    let padding = "the server answered 400: ".repeat(10);
    for secret in [
        "correct horse battery staple and more",
        "ghp_a8Kd02LmQz71xYw4",
        "lowercasepassword",
    ] {
        for length in 8..secret.len() {
            for spelling in [secret[..length].to_owned(), percent(&secret[..length])] {
                let masked = masker(&[secret]).mask(&format!("{padding}{spelling}"));
                assert_eq!(masked, format!("{padding}(secret)"));
            }
        }
    }
    assert_eq!(
        masker(&["hunter2/and/more"]).mask("got hunter2%2…"),
        "got (secret)%2…"
    );
    assert_eq!(
        masker(&["ghp_a8Kd02LmQz71xYw4"]).mask("near …02LmQz71x: no"),
        "near …(secret): no"
    );
}

#[test]
fn the_parts_of_a_path_or_a_url_are_masked() {
    let path = masker(&["out/alpha/bravo/key"]);
    assert_eq!(
        path.mask("`out/alpha` and `bravo` are no folders"),
        "`out/(secret)` and `(secret)` are no folders"
    );
    assert_eq!(
        path.mask("alpha is a word, out/alphabet a path"),
        "alpha is a word, out/alphabet a path"
    );
    let url = masker(&["postgres://app:hunter2@database.example.com:5432/postgres"]);
    assert_eq!(
        url.mask("`postgres` at database.example.com:5432 refuses hunter2"),
        "`postgres` at database.example.com:5432 refuses (secret)"
    );
}

#[test]
fn ordinary_words_of_a_secret_document_stay() {
    let document = "password = Zq7xK2m9\nregion = us-east-1\napiVersion: v1beta1\n\
         on error: connection refused\n";
    let message = format!(
        "{}connection refused in us-east-1 by v1beta1: wrong password",
        "the latest try; ".repeat(20)
    );
    assert_eq!(masker(&[document, "TEST"]).mask(&message), message);
    assert_eq!(
        masker(&[document]).mask("bad value `Zq7xK2m9`"),
        "bad value `(secret)`"
    );
}

#[test]
fn masking_twice_changes_nothing_more() {
    let masker = masker(&["secret", "hunter2"]);
    assert_eq!(
        masker.mask(&masker.mask("a secret, hunter2")),
        "a (secret), (secret)"
    );
}

#[test]
fn a_secret_that_is_learned_after_the_first_message_counts() {
    let mut masker = masker(&["first"]);
    assert_eq!(masker.mask("a%2Fb%2Fc"), "a%2Fb%2Fc");
    masker.learn(&Value::Secret(Box::new("a/b/c".into())));
    assert_eq!(masker.mask("a%2Fb%2Fc"), "(secret)");
    assert_eq!(masker.mask_exactly("a%2Fb%2Fc first"), "a%2Fb%2Fc (secret)");
}

#[test]
fn no_mix_of_broken_escapes_hides_a_secret_or_panics() {
    let pieces = [
        "%", "\\", "u", "{", "}", "x", "&", "#", ";", "é", "İ", "C3", "d83d", "…", "/", " ", "'",
        "://", "@",
    ];
    let mut rng = fastrand::Rng::with_seed(1);
    let mut text = |least| {
        (0..rng.usize(least..24))
            .map(|_| pieces[rng.usize(..pieces.len())])
            .collect::<String>()
    };
    for _ in 0..1000 {
        let secret = format!("k{}k", text(4));
        let masked = masker(&[&secret]).mask(&format!(
            "{}{secret}{} {}",
            text(0),
            text(0),
            percent(&secret)
        ));
        assert!(!masked.contains('k'), "{secret}: {masked}");
    }
}

/// The set grows past the size at which it stops building an automaton for short texts.
#[test]
fn looking_up_among_many_secrets_agrees_with_searching_for_each() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut word = |lengths| -> String {
        (0..rng.usize(lengths))
            .filter_map(|_| rng.choice(['a', 'b', 'é', 'è']))
            .collect()
    };
    let mut set = TextSet::default();
    for round in 0..2 * FEW {
        let secret = word(SHORTEST..20);
        set.insert(&secret);
        if round % 10 != 1 {
            continue;
        }
        let is_long = round % 250 == 1;
        let before = word(if is_long { 6000..6001 } else { 0..30 });
        let text = format!("{before}{secret}{}", word(0..5));
        let expected: BTreeSet<_> = set.iter().filter(|it| text.contains(it)).collect();
        let found = set.find_in(text.as_bytes()).map(|range| &text[range]);
        assert_eq!(found.collect::<BTreeSet<_>>(), expected, "{text}");
    }
    assert!(set.iter().count() > FEW);
}

#[test]
fn data_loses_whole_secrets_and_nothing_else() {
    let mut masker = masker(&["correct horse battery"]);
    let shared = masker.clone();
    let data = b"\xff correct+horse+battery, correct horse batter, staple gun".to_vec();
    assert_eq!(
        shared.mask_bytes(data.clone(), "X"),
        b"\xff X, correct horse batter, staple gun"
    );
    masker.learn_text("staple");
    masker.learn_text("ple gun");
    assert_eq!(
        masker.mask_bytes(data, "X"),
        b"\xff X, correct horse batter, X"
    );
}

#[test]
fn the_passwords_of_an_argument_are_masked_in_their_places() {
    for (argument, expected) in [
        ("postgres://a:b@c/d@host/b", "postgres://a:(secret)@host/b"),
        ("a:b@host?next=https://c", "a:(secret)@host?next=https://c"),
        ("host?Password=b&user=b", "host?Password=(secret)&user=b"),
        (
            "user=b password='b c' port=1",
            "user=b password=(secret) port=1",
        ),
        ("oci://host/a:1@sha256:00", "oci://host/a:1@sha256:00"),
    ] {
        assert_eq!(mask_passwords(argument, argument), expected);
    }
}
