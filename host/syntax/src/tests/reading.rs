//! The tree that a text gives, and the places in it.

use fastrand::Rng;
use serde_json::json;

use super::{data, file, node, random_json};
use crate::node::{Entry, Node};
use crate::parse::{parse, parse_as_written};

#[test]
fn scalars_follow_yaml_1_2() {
    assert_eq!(
        data(
            "[no, on, True, ~, '', 0644, 0o17, 0x1F, -3, +3, 1.10, 1e3, .5, 1_000, 12:30, \
             2024-01-01, inf, .nan, +]"
        ),
        json!([
            "no",
            "on",
            true,
            null,
            "",
            644,
            15,
            31,
            -3,
            3,
            1.1,
            1000.0,
            0.5,
            "1_000",
            "12:30",
            "2024-01-01",
            "inf",
            ".nan",
            "+"
        ])
    );
    assert_eq!(
        data("[123456789012345678901234567890, 1e999]"),
        json!(["123456789012345678901234567890", "1e999"])
    );
    assert_eq!(
        data("[!!str 1, !!int '2', ! 3, !raw 4, !!null '', '5']"),
        json!(["1", 2, "3", 4, null, "5"])
    );
    assert_eq!(
        data("{ 1.10: a, true: b, empty: }"),
        json!({ "1.10": "a", "true": "b", "empty": null })
    );
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_merges_beat_later() {
    let merged =
        data("- &a { x: a, y: a }\n- &b { y: b, z: b }\n- { <<: [*a, *b], x: own, '<<': text }");
    assert_eq!(
        merged[2],
        json!({ "x": "own", "y": "a", "z": "b", "<<": "text" })
    );
}

#[test]
fn raw_survives_aliases_and_merges() {
    let root = node("a: &a !raw { x: &x '${1}' }\nb: { <<: *a, y: '${2}' }\nc: [*x, plain]\n");
    let raw: Vec<_> = root
        .to_template()
        .raw
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(raw, ["a", "b.x", "c[0]"]);
    assert_eq!(
        ["a", "b", "c"].map(|key| root.get(key).unwrap().has_expression()),
        [false, true, false]
    );
}

#[test]
fn places_are_bytes_of_the_source() {
    let text = "é: ü\nq: \"\\t${a} ${b} ${a}\" # c\nl:\n  - { name: app, n: 'x${y}' } # d\n\
         b: |\n  ö\n  ${z}\ne:\nf: 1\n";
    let root = node(text);
    let at = |path: &str, within| {
        let range = root.locate(&path.parse().unwrap(), within);
        (range.start, &text[range.start as usize..range.end as usize])
    };
    assert_eq!(at("é", None).1, "ü");
    assert_eq!(at("q", None).1, "\"\\t${a} ${b} ${a}\"");
    assert_eq!(
        at("q", Some(11..15)),
        (text.rfind("${a}").unwrap() as u32, "${a}")
    );
    assert_eq!(at("l[name=\"app\"].n", Some(3..4)).1, "y");
    assert_eq!(
        at("l[0].missing", Some(0..1)).1,
        "{ name: app, n: 'x${y}' }"
    );
    assert_eq!(at("b", Some(3..7)).1, "${z}");
    assert_eq!(at("e", None).1, "e");
    assert_eq!(
        root.locate_key(&"l[0].n.deeper".parse().unwrap()).start as usize,
        text.find("n: '").unwrap()
    );
}

#[test]
fn any_json_reads_as_itself() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..1_000 {
        let value = serde_json::json!({ "a": random_json(rng, 3) });
        let text = if rng.bool() {
            format!("{value:#}")
        } else {
            value.to_string()
        };
        assert_eq!(
            node(&text).to_template().tree.to_revealed_json(),
            value,
            "{text}"
        );
    }
}

#[test]
fn the_tree_comes_with_every_mistake_that_leaves_it_readable() {
    let parsed = parse(&file("a: 1\na: 2\nb: !Ref c\nd: 4\n"));
    let messages: Vec<_> = parsed
        .diagnostics
        .iter()
        .map(|each| &each.message)
        .collect();
    assert_eq!(messages, ["unknown tag `!Ref`", "duplicate key `a`"]);
    assert_eq!(parsed.root.unwrap().inline(), "{ a: 1, b: c, d: 4 }");
}

#[test]
fn reading_as_written_leaves_nothing_out() {
    let text = "a: &x !Ref one\na: *x\n<<: { a: three }\n---\n- four\n";
    let documents = parse_as_written(&file(text)).unwrap();
    let entries = documents[0].entries().unwrap();
    let names: Vec<_> = entries.iter().map(Entry::name).collect();
    assert_eq!(names, ["a", "a", "<<"]);
    assert_eq!(&text[entries[1].value.scalar_range()], "one");
    assert_eq!(documents[1].inline(), "[four]");
}

#[test]
fn a_node_stays_small() {
    // A large stack file has millions of them.
    assert!(size_of::<Node>() <= 48);
}
