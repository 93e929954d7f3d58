//! Seeded random input for the loader and the parsers of paths and addresses.

use caisson_model::{Address, FieldPath, Segment};
use fastrand::Rng;

use super::Files;
use super::keys::EVERYTHING;
use crate::options::Overrides;
use crate::stack;

const PIECES: &[&str] = &[
    "a",
    "b1",
    "é",
    "😀",
    "_",
    "-",
    ".",
    "/",
    "[",
    "]",
    "{",
    "}",
    "\"",
    "'",
    "\\",
    "=",
    ",",
    ":",
    ": ",
    " ",
    "\t",
    "\n",
    "\r",
    "0",
    "4294967296",
    "${",
    "#",
    "&x ",
    "*x ",
    "<<: ",
    "!raw ",
    "!!str ",
    "|",
    ">",
    "? ",
    "- ",
    "---\n",
    "%",
    "\u{feff}",
    "\u{85}",
    "\u{7f}",
    "\u{2028}",
    "\\ud83d",
    "~",
];

fn text(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(..=most))
        .map(|_| PIECES[rng.usize(..PIECES.len())])
        .collect()
}

#[test]
fn a_damaged_file_never_panics_and_every_place_is_in_it() {
    let rng = &mut Rng::with_seed(1);
    for round in 0..1_500 {
        let mut files = Files::of(EVERYTHING);
        let bytes = files.0.get_mut("caisson.yaml").unwrap();
        if round % 2 == 0 {
            *bytes = text(rng, 20).into_bytes();
        }
        for _ in 0..rng.usize(1..4) {
            let start = rng.usize(..=bytes.len());
            bytes.splice(
                start..bytes.len().min(start + rng.usize(..8)),
                text(rng, 2).into_bytes(),
            );
        }
        let tree = stack::load(
            &files,
            &Overrides {
                environment: Some("prod".into()),
                ..Overrides::default()
            },
        );
        for span in tree
            .diagnostics
            .iter()
            .filter_map(|each| each.span.as_ref())
        {
            assert!(
                span.file
                    .text
                    .get(span.range.start as usize..span.range.end as usize)
                    .is_some(),
                "{span:?}"
            );
        }
        assert!(!tree.stacks.is_empty() || tree.diagnostics.iter().any(|each| each.is_error()));
    }
}

#[test]
fn paths_and_addresses_read_back_as_they_are_written() {
    let rng = &mut Rng::with_seed(3);
    for _ in 0..3_000 {
        let (mut path, mut address) = (FieldPath::default(), Address::root());
        for _ in 0..rng.usize(1..4) {
            path.0.push(match rng.usize(..3) {
                0 => Segment::Key(text(rng, 3)),
                1 => Segment::Index(rng.u32(..)),
                _ => Segment::Keyed(text(rng, 2), text(rng, 3)),
            });
            let child = address.child(["a", "é-1", "_"][rng.usize(..3)]);
            let next = if rng.bool() {
                child.keyed(&text(rng, 4))
            } else {
                child
            };
            assert_eq!(next.stack(), address);
            address = next;
        }
        assert_eq!(path.to_string().parse(), Ok(path));
        assert_eq!(
            Address::parse_list(&format!("{address},{address}")),
            Ok(vec![address.clone(), address])
        );
    }
}

#[test]
fn whatever_parses_as_a_path_or_address_has_one_spelling() {
    let rng = &mut Rng::with_seed(4);
    let starts = ["", "a", "a[", "a[\"", "a[b=\""];
    let ends = ["", "]", "\"]", "\"]/a", "\"].a"];
    let (mut paths, mut addresses) = (0, 0);
    for _ in 0..20_000 {
        let text = format!(
            "{}{}{}",
            rng.choice(starts).unwrap(),
            text(rng, 4),
            rng.choice(ends).unwrap()
        );
        match text.parse::<FieldPath>() {
            Ok(path) => {
                paths += usize::from(path.0.len() > 1);
                assert_eq!(path.to_string().parse(), Ok(path));
            }
            Err(error) => assert!(error.position <= text.chars().count() + 1, "{error}"),
        }
        for address in text
            .parse()
            .into_iter()
            .chain(Address::parse_list(&text).into_iter().flatten())
        {
            let lineage: Vec<_> = Address::lineage(&address).collect();
            addresses += usize::from(lineage.len() > 1);
            assert!(
                lineage.iter().all(|outer| outer.contains(&address))
                    && lineage.last() == Some(&address),
                "{text}"
            );
            assert_eq!(address.to_string().parse(), Ok(address));
        }
    }
    assert!(
        paths > 500 && addresses > 500,
        "only {paths} paths and {addresses} addresses have several parts"
    );
}
