//! Every file here was encrypted by the real SOPS: see `tests/fixtures/sops/README.md`.

use std::path::Path;
use std::sync::Arc;

use caisson_model::values::{Decryption, Obstacle, ObstacleKind};
use caisson_model::{SourceFile, Value};
use serde_json::{Value as Json, json};

use crate::Decrypter;
use crate::keys::Keys;

fn fixture(path: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/sops");
    caisson_model::text::decode(std::fs::read(folder.join(path)).unwrap()).unwrap()
}

fn encrypted(name: &str) -> String {
    fixture(&format!("encrypted/{name}"))
}

fn decrypter(owners: &[&str]) -> Decrypter {
    let mut keys = Keys::default();
    for owner in owners {
        keys.add_text(&fixture(&format!("keys/{owner}.txt")), owner);
    }
    Decrypter::with_keys(keys)
}

fn decrypt_as(owners: &[&str], name: &str, text: &str) -> Option<Decryption> {
    decrypter(owners).decrypt(&Arc::new(SourceFile {
        name: name.to_owned(),
        text: text.to_owned(),
    }))
}

fn decrypt(name: &str) -> Decryption {
    decrypt_as(&["ada"], name, &encrypted(name)).unwrap()
}

#[track_caller]
fn only_document(decryption: Decryption) -> Value {
    assert_eq!(decryption.obstacle, None);
    let [document] = decryption.documents.try_into().unwrap();
    document.unwrap()
}

fn obstacle(owners: &[&str], name: &str, text: &str) -> Obstacle {
    decrypt_as(owners, name, text).unwrap().obstacle.unwrap()
}

#[track_caller]
fn check_altered(name: &str, text: &str, expected: &str) {
    let decryption = decrypt_as(&["ada"], name, text).unwrap();
    let Obstacle { kind, reason, .. } = decryption.obstacle.unwrap();
    assert!(matches!(kind, ObstacleKind::Altered { .. }), "{reason}");
    assert!(
        reason.contains(name) && reason.contains(expected),
        "{reason}"
    );
    assert_eq!(decryption.text, None);
    assert!(!decryption.documents.iter().flatten().any(Value::has_secret));
}

fn line_with<'a>(text: &'a str, part: &str) -> &'a str {
    let mut lines = text.split_inclusive('\n');
    lines.find(|line| line.contains(part)).unwrap()
}

#[test]
fn each_form_and_type_reads_as_sops_reads_it() {
    for name in ["types.yaml", "app.json", "app.env"] {
        let expected: Json =
            serde_json::from_str(&fixture(&format!("decrypted/{name}.json"))).unwrap();
        let found = only_document(decrypt(name)).to_revealed_json();
        assert_eq!(found, expected, "{name}");
    }
}

#[test]
fn only_what_was_encrypted_is_secret() {
    let document = only_document(decrypt("types.yaml"));
    assert!(!document.field("open_unencrypted").unwrap().has_secret());
    for (key, value) in document
        .field("encrypted")
        .unwrap()
        .as_map()
        .unwrap()
        .iter()
    {
        assert_eq!(
            value.has_secret(),
            !matches!(key, "nothing" | "empty"),
            "{key}"
        );
    }
    assert_eq!(
        only_document(decrypt("app.yaml")).to_masked_json(),
        json!({
            "db": { "host_unencrypted": "db.internal", "password": "(secret)", "port": "(secret)" },
            "hosts": ["(secret)", "(secret)"],
        })
    );
}

#[test]
fn each_rule_of_partial_encryption_is_followed() {
    let plain =
        json!({ "db": { "host": "db.internal", "password_enc": "hush-password", "port": 5432 } });
    for (name, host) in [
        ("encrypted-regex.yaml", "db.internal"),
        ("unencrypted-regex.yaml", "db.internal"),
        ("encrypted-suffix.yaml", "db.internal"),
        ("unencrypted-suffix.yaml", "db.internal"),
        ("encrypted-comment.yaml", "db.internal"),
        ("unencrypted-comment.yaml", "(secret)"),
        ("mac-only.yaml", "db.internal"),
    ] {
        let document = only_document(decrypt(name));
        assert_eq!(document.to_revealed_json(), plain, "{name}");
        let masked = json!({ "db": { "host": host, "password_enc": "(secret)", "port": 5432 } });
        assert_eq!(document.to_masked_json(), masked, "{name}");

        let edited = encrypted(name).replace("port: 5432", "port: 5433");
        if name == "mac-only.yaml" {
            let document = only_document(decrypt_as(&["ada"], name, &edited).unwrap());
            assert_eq!(document.to_masked_json()["db"]["port"], 5433);
        } else {
            check_altered(name, &edited, "its MAC does not match");
        }
    }
}

#[test]
fn a_merge_key_merges() {
    assert_eq!(
        only_document(decrypt("merged.yaml")).to_revealed_json()["db"],
        json!({ "user": "hush-own", "role": "hush-reader", "team": "hush-team" })
    );
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    for name in ["app.yaml", "app.json", "app.env", "secrets.yaml"] {
        let text = encrypted(name);
        let mut variants = vec![
            text.replace('\n', "\r\n"),
            format!("\n{text}\n\n"),
            text.trim_end().to_owned(),
            text.replacen('\n', "\r\n", 7),
            text.replace("Z\",\n", "+00:00\",\n"),
        ];
        if name != "app.json" {
            variants.push(format!("# Do not edit.\n{text}# The end.\n"));
            variants.push(format!("---\n{text}---\n"));
        }
        for variant in variants {
            assert_eq!(decrypt_as(&["ada"], name, &variant), Some(decrypt(name)));
        }
    }
    assert_eq!(decrypt("windows.env"), decrypt("app.env"));
    let escaped = encrypted("app.json").replace('😀', r"\ud83d\ude00");
    assert_eq!(
        decrypt_as(&["ada"], "app.json", &escaped),
        Some(decrypt("app.json"))
    );
}

#[test]
fn the_documents_of_a_file_share_one_mac_and_joined_files_keep_their_own() {
    let text = encrypted("documents.yaml");
    let joined = format!("{text}---\n{}", encrypted("app.yaml"));
    let decryption = decrypt_as(&["ada"], "all.yaml", &joined).unwrap();
    let documents: Vec<_> = decryption.documents.iter().flatten().collect();
    assert_eq!(documents.len(), 3);
    assert_eq!(
        documents[1].to_revealed_json(),
        json!({ "both": "hush-upper" })
    );

    let (first, second) = text.split_once("\n---\n").unwrap();
    check_altered("documents.yaml", first, "its MAC does not match");
    let swapped = format!("{second}---\n{first}");
    check_altered("documents.yaml", &swapped, "its MAC does not match");
    let extended = obstacle(&["ada"], "a.yaml", &format!("{text}---\nboth: mine\n"));
    assert!(matches!(extended.kind, ObstacleKind::PlainDocument { .. }));
}

#[test]
fn every_kind_of_alteration_is_refused() {
    let text = encrypted("app.yaml");
    let password = line_with(&text, "password:");
    let port = line_with(&text, "port:");
    let moved = password.replace("password", "port");
    let cases = [
        ("db.internal", "evil.internal", "its MAC does not match"),
        (password, "", "its MAC does not match"),
        (
            "lastmodified: \"2",
            "lastmodified: \"1",
            "its MAC does not match",
        ),
        ("    mac:", "    other:", "its MAC does not match"),
        ("type:int", "type:bool", "`db.port` fails its MAC check"),
        (
            "password:",
            "passwort:",
            "`db.passwort` fails its MAC check",
        ),
        (port, &moved, "`db.port` fails its MAC check"),
        (port, "    port: 5432\n", "`db.port` should be encrypted"),
        ("hosts:", "db: null\nhosts:", "`db` is written twice"),
        ("YWdlLWVu", "YWdlLWVv", "its data key is damaged"),
    ];
    for (old, new, expected) in cases {
        assert!(text.contains(old), "{old}");
        check_altered("app.yaml", &text.replace(old, new), expected);
    }
    let dotenv = encrypted("app.env");
    check_altered("app.env", &format!("{dotenv}PORT=\n"), "written twice");
    check_altered("app.env", &format!("{dotenv}stray\n"), "a line with no `=`");
    let added = encrypted("mac-only.yaml").replace("db:\n", "db:\n    token_enc: typed\n");
    check_altered("mac-only.yaml", &added, "should be encrypted");
}

#[test]
fn no_change_to_one_character_gives_other_secrets() {
    let (text, decrypter) = (encrypted("app.env"), decrypter(&["ada"]));
    let secrets = |document: &Value| {
        let paths = document.secret_paths().into_iter();
        let leaves = paths.map(|path| document.get(&path.0).cloned());
        leaves.collect::<Vec<_>>()
    };
    let expected = secrets(&only_document(decrypt("app.env")));
    let mut refused = 0;
    for at in (0..text.len()).step_by(11) {
        let other = if &text[at..=at] == "A" { "B" } else { "A" };
        let file = Arc::new(SourceFile {
            name: "app.env".to_owned(),
            text: format!("{}{other}{}", &text[..at], &text[at + 1..]),
        });
        match decrypter.decrypt(&file) {
            Some(decryption) if decryption.obstacle.is_none() => {
                assert_eq!(secrets(&only_document(decryption)), expected, "at {at}");
            }
            _ => refused += 1,
        }
    }
    assert!(refused > 50, "{refused}");
}

#[test]
fn any_recipient_or_enough_key_groups_open_a_file() {
    let cases: [(&str, &[&str], &str); 5] = [
        ("recipients.json", &["ada"], "app.json"),
        ("recipients.json", &["eve", "bob"], "app.json"),
        ("groups.json", &["ada", "bob"], "app.json"),
        ("groups.json", &["ada", "bob", "eve"], "app.json"),
        ("groups.env", &["eve", "bob"], "app.env"),
    ];
    for (name, owners, same_as) in cases {
        let decryption = decrypt_as(owners, name, &encrypted(name));
        assert_eq!(decryption, Some(decrypt(same_as)), "{name} {owners:?}");
    }
    let too_few = obstacle(&["bob"], "groups.json", &encrypted("groups.json"));
    assert_eq!(too_few.kind, ObstacleKind::WrongKey);
    assert!(
        too_few
            .reason
            .contains("needs 2 key groups, and your age keys open 1")
    );
}

#[test]
fn a_missing_a_wrong_and_an_unusable_key_are_told_apart() {
    let text = encrypted("app.yaml");
    assert_eq!(obstacle(&[], "a.yaml", &text).kind, ObstacleKind::NoKey);

    let wrong = obstacle(&["eve"], "a.yaml", &text);
    assert_eq!(wrong.kind, ObstacleKind::WrongKey);
    for owner in ["ada", "eve"] {
        let key_file = fixture(&format!("keys/{owner}.txt"));
        let public_key = line_with(&key_file, "public key").split(' ').next_back();
        assert!(wrong.reason.contains(public_key.unwrap().trim()));
    }

    let for_kms = text.replace("    age:", "    kms:");
    for (text, kind) in [(encrypted("ssh.json"), "an SSH key"), (for_kms, "AWS KMS")] {
        for owners in [&["ada"][..], &[]] {
            let other = obstacle(owners, "a", &text);
            assert_eq!(other.kind, ObstacleKind::Unavailable);
            assert!(other.reason.contains(kind) && other.advice.contains("--add-age"));
        }
    }
}

#[test]
fn a_key_that_cannot_be_used_is_described_and_never_quoted() {
    let good = fixture("keys/ada.txt");
    let key = line_with(&good, "AGE-SECRET").trim();
    for (text, fault) in [
        (&key[..key.len() - 1], "is mistyped or cut short"),
        ("AGE-PLUGIN-YUBIKEY-1HUSH", "is for a plugin"),
        ("-----BEGIN AGE ENCRYPTED FILE-----\nHUSH", "passphrase"),
        ("age1hush", "is a public key"),
        ("HUSH", "is not an age key"),
    ] {
        let mut keys = Keys::default();
        keys.add_text(
            &format!("\u{feff}# Mine.\r\n{text}\r\n{key} {key}\r\n"),
            "it",
        );
        assert_eq!(keys.identities.len(), 2);
        let [problem] = keys.problems.try_into().unwrap();
        assert!(problem.starts_with("line 2 of it") && problem.contains(fault));
        assert!(!problem.contains(&text[text.len() - 4..]), "{problem}");
    }
}

#[test]
fn a_whole_file_has_a_text_in_its_own_form() {
    let text = |name| decrypt(name).text.unwrap();
    assert_eq!(
        text("token.pem").as_str(),
        Some(&*fixture("plain/token.pem"))
    );
    assert!(text("token.pem").has_secret() && decrypt("token.pem").documents.is_empty());
    assert_eq!(
        text("documents.yaml").as_str(),
        Some("both: hush-lower\nfirst: hush-first\n---\nboth: hush-upper\n")
    );
    let dotenv = text("app.env");
    assert!(
        dotenv
            .as_str()
            .unwrap()
            .contains("\nLINES=hush-one\\nhush-two\n")
    );
    let binary = decrypt("binary.der");
    assert!(binary.text.is_none() && binary.obstacle.unwrap().reason.contains("binary data"));
}

#[test]
fn other_files_are_left_alone() {
    let text = encrypted("app.yaml");
    let pasted = line_with(&text, "password:").trim_start();
    let nested = format!("inner:\n  {}", text.replace('\n', "\n  "));
    for text in [
        &encrypted("operator.yaml"),
        "sops: { version: 3 }",
        pasted,
        &nested,
    ] {
        assert_eq!(decrypt_as(&["ada"], "a.yaml", text), None, "{text}");
    }
}
