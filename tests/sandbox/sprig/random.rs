//! The functions that draw at random or read the time, which cannot be compared with Helm.

use std::collections::BTreeSet;

use caisson_model::rendering::chart::ChartRequest;

use super::{NOW_MS, printed, request, run};

#[test]
fn a_random_text_uses_the_whole_of_its_alphabet_and_nothing_else() {
    for (function, is_allowed) in [
        (
            "randAlphaNum",
            char::is_ascii_alphanumeric as fn(&char) -> bool,
        ),
        ("randAlpha", char::is_ascii_alphabetic),
        ("randNumeric", char::is_ascii_digit),
        ("randAscii", |_| true),
    ] {
        let text = printed(&format!("{{{{ {function} 3000 }}}}"));
        assert_eq!(text.len(), 3000);
        let alphabet: BTreeSet<char> = (' '..='~').filter(is_allowed).collect();
        assert_eq!(
            text.chars().collect::<BTreeSet<_>>(),
            alphabet,
            "{function}"
        );
    }
}

#[test]
fn other_random_values_have_the_right_shape() {
    let uuid = "^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$";
    assert_eq!(
        printed(&format!("{{{{ uuidv4 | regexMatch `{uuid}` }}}}")),
        "true"
    );
    assert_eq!(printed("{{ randBytes 20 | b64dec | len }}"), "20");
    let numbers = printed("{{ range 100 }}{{ randInt -1 2 }} {{ end }}");
    let numbers: BTreeSet<&str> = numbers.split_whitespace().collect();
    assert_eq!(numbers, ["-1", "0", "1"].into());

    let mut shuffled: Vec<char> = printed("{{ shuffle `abcdefghé` }}").chars().collect();
    assert!(!shuffled.is_sorted());
    shuffled.sort();
    assert_eq!(String::from_iter(shuffled), "abcdefghé");
}

#[test]
fn the_time_is_that_of_the_request() {
    assert_eq!(printed("{{ now }}"), "2023-11-14 22:13:20 +0000 UTC");
    assert_eq!(printed("{{ date `Jan 2` `not a time` }}"), "Nov 14");
    assert_eq!(printed("{{ ago 1699990000 }}"), "2h46m40s");
    assert_eq!(
        printed("{{ now | dateModify `-49h` | durationRound }}"),
        "2d"
    );
}

#[test]
fn what_was_drawn_is_given_again_with_another_seed_and_time() {
    for pipeline in [
        "randAlphaNum 20",
        "randBytes 20",
        "randInt 0 1000000000",
        "uuidv4",
        "shuffle `abcdefghijklmnop`",
        "now",
        "htpasswd `a` `b`",
        "encryptAES `a` `b`",
        "genPrivateKey `ed25519`",
        "genCA `ca` 1 | genSignedCert `a` nil nil 1",
    ] {
        let template = format!("{{{{ {pipeline} }}}}");
        let (first, rendering) = run(&request(), &template).unwrap();
        let mut later = ChartRequest {
            seed: [1; 32],
            now_ms: NOW_MS + 5000,
            ..request()
        };
        assert_ne!(run(&later, &template).unwrap().0, first, "{pipeline}");
        later.kept = rendering.drawn;
        assert_eq!(run(&later, &template).unwrap().0, first, "{pipeline}");
    }
}
