//! Ranges, against what Helm makes of them.

use super::{Range, Version, choose};

/// The first line has some versions. Each later one has a range, and those of the versions for which
/// `semverCompare` of Helm 4.2.0 was true.
const RECORDED: &str = include_str!("recorded.txt");

#[test]
fn a_range_holds_the_same_versions_as_in_helm() {
    let (versions, cases) = RECORDED.split_once('\n').unwrap();
    let mut differences = Vec::new();
    for case in cases.lines() {
        let (written, expected) = case.split_once(" ->").unwrap();
        let mut held = vec!["invalid"];
        if let Some(range) = Range::parse(written) {
            held = versions.split(' ').collect();
            held.retain(|text| range.contains(&Version::parse(text).unwrap()));
        }
        if held.join(" ") != expected.trim() {
            differences.push(format!("{case}, but here: {}", held.join(" ")));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

#[test]
fn the_same_spelling_wins_and_then_the_newest() {
    let available = [
        "1.9.0",
        "v1.10.0",
        "2.0.0-rc.1",
        "1.2.0+a",
        "1.2.0+b",
        "1.2",
    ];
    for (wanted, expected) in [
        ("*", Some("v1.10.0")),
        ("1.10.0", Some("v1.10.0")),
        ("v1.9.0", Some("1.9.0")),
        ("1.2.0+b", Some("1.2.0+b")),
        ("1.2", Some("1.2")),
        (">=1.0.0-0", Some("2.0.0-rc.1")),
        ("^2", None),
        ("newest", None),
    ] {
        let chosen = choose(wanted, &available).map(|position| available[position]);
        assert_eq!(chosen, expected, "{wanted}");
    }
}
