//! YAML as people really save it, and its limits.

use caisson_model::limits::INPUT_FILE_BYTES;
use caisson_model::text::decode;
use expect_test::expect;
use serde_json::json;

use super::{Files, check, load, report};
use crate::options::Overrides;
use crate::stack;

fn utf16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(unit).collect()
}

#[test]
fn every_way_of_saving_gives_the_same_stack() {
    let clean = "name: café\nlocals:\n  a: { x: 1, y: 😀 }\n  b: |\n    one\n    two\n  c: end\n";
    let json = r#"{"name":"caf\u00e9","locals":{"a":{"x":1,"y":"\ud83d\ude00"},"b":"one\ntwo\n","c":"end"}}"#;
    let anchored =
        "x-base: &base { x: 0, y: 😀 }\n".to_owned() + &clean.replace("y: 😀", "<<: *base");
    let variants = [
        clean.into(),
        format!("\u{feff}{clean}").into_bytes(),
        clean.replace('\n', "\r\n").into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        utf16(
            &format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            u16::to_le_bytes,
        ),
        utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
        utf16(clean, u16::to_le_bytes),
        utf16(clean, u16::to_be_bytes),
        clean.trim_end().into(),
        format!("%YAML 1.2\n---\n# Ünïcode\n{clean}...\n").into_bytes(),
        format!("---\n{clean}---\n").into_bytes(),
        clean.replace(" }", " } # note").into_bytes(),
        anchored.into_bytes(),
        json.into(),
        json.replace('{', "{\n\t")
            .replace(',', ",\n\t")
            .replace("\":", "\":\t")
            .into_bytes(),
    ];
    for (bytes, name) in variants
        .iter()
        .flat_map(|bytes| [(bytes, "caisson.yaml"), (bytes, "caisson.yml")])
    {
        let tree = stack::load(
            &Files([(name.to_owned(), bytes.clone())].into()),
            &Overrides::default(),
        );
        assert_eq!(report(&tree), "", "{}", String::from_utf8_lossy(bytes));
        assert_eq!(tree.name.as_deref(), Some("café"));
        let locals = tree.stacks[0]
            .locals
            .as_ref()
            .unwrap()
            .to_template()
            .tree
            .to_revealed_json();
        assert_eq!(
            locals,
            json!({ "a": { "x": 1, "y": "😀" }, "b": "one\ntwo\n", "c": "end" })
        );
    }
}

#[test]
fn other_encodings_are_named() {
    let errors = [
        b"a: 1\nb: caf\xe9\n".to_vec(),
        vec![0xFF, 0xFE, b'a', 0, 0],
        vec![0xFF, 0xFE, 0, 0, b'a', 0, 0, 0],
    ];
    expect![[r#"
        the text is not valid UTF-8 at line 2, column 7; save the file as UTF-8
        the text is not valid UTF-16 at line 1, column 2; save the file as UTF-8
        the text is UTF-32; save the file as UTF-8
    "#]]
    .assert_eq(
        &errors
            .map(|bytes| decode(bytes).unwrap_err() + "\n")
            .concat(),
    );
}

#[test]
fn a_syntax_error_names_its_cause() {
    let bodies = [
        "locals:\n\ta: 1\n",
        "locals:\n  a: 1\n\tb: 2\n",
        "locals:\n  a:\n  \t- 1\n  \t- 2\n \tb: 2\n",
        "locals: { a: ${b} }\n",
        "locals:\n  a: [x${b}]\n",
        "locals:\n  a: ${b ? 1 : 2}\n",
        "locals:\n  a:\n    - ${b ? 1 : 2}\n",
        "locals:\n  a: {{ .Values.a }}\n",
        "locals:\n  ${a}: 1\n",
        "locals:\n  a: \"C:\\path\"\n",
        "locals:\n  a: \"${b[\"c\"]}\"\n",
        "locals:\n  a: \"open\n",
        "locals:\n  a: *.txt\n",
        "locals:\n  a: 1\n   b: 2\n",
        "locals:\n  a: 1\0\n  b: 2\n",
        "<<<<<<< HEAD\nlocals: {}\n=======\n>>>>>>> other\n",
        "locals: &a { b: *a }\n",
        "locals: { a: !Ref b, c: !!int x, d: !!binary eA==, <<: 1 }\n",
        "locals:\n  a: 1\n  b: 2\n  a: 3\nname: again\n",
        "---\nkind: Secret\n",
        "state:\u{a0}x\nlocals: {}\n",
        "locals:\n  a:\n  \u{a0}\u{a0}b: 1\n",
        "```\n",
        "// note\nlocals: {}\n",
    ];
    expect![[r#"
        caisson.yaml:3:1: this line is indented with a tab, which YAML does not allow (indent with spaces)
        caisson.yaml:4:1: this line is indented with a tab, which YAML does not allow (indent with spaces)
        caisson.yaml:4:3: this line is indented with a tab, which YAML does not allow (indent with spaces)
        caisson.yaml:2:14: inside `{...}` or `[...]`, YAML takes the brace of an unquoted `${` as the start of a map (put the whole value in quotes, as in "${...}")
        caisson.yaml:3:8: inside `{...}` or `[...]`, YAML takes the brace of an unquoted `${` as the start of a map (put the whole value in quotes, as in "${...}")
        caisson.yaml:3:14: YAML takes the `: ` in this unquoted expression as the end of a key (put the whole value in quotes)
        caisson.yaml:4:7: YAML takes the `: ` in this unquoted expression as the end of a key (put the whole value in quotes)
        caisson.yaml:3:7: a key must be text, not a list or a map (quote text that starts with `{` or `[`; an expression is written `${...}`)
        caisson.yaml:3:3: `${...}` in a key is not expanded (build the map in one expression, or tag the key `!raw` if this is meant)
        caisson.yaml:3:6: invalid YAML: while parsing a quoted scalar, found unknown escape character (inside double quotes write a backslash as `\\`, or use single quotes)
        caisson.yaml:3:12: invalid YAML: invalid trailing content after double-quoted scalar (escape the inner quotes, or put the whole value in single quotes)
        caisson.yaml:3:6: invalid YAML: while scanning a quoted scalar, found unexpected end of stream (look for a missing closing quote)
        caisson.yaml:3:6: invalid YAML: while parsing node, found unknown anchor (an alias follows its `&anchor`; quote text that starts with `*`)
        caisson.yaml:4:5: invalid YAML: mapping values are not allowed in this context (check the indentation, or quote a value that holds `: `)
        caisson.yaml:3:7: the file holds the control character U+0000 (remove it, or write it as `\x00` inside double quotes)
        caisson.yaml:2:1: the file holds an unresolved merge conflict (resolve it and remove the markers)
        caisson.yaml:2:17: this alias is inside its own anchor, so it would never end (move the shared part to an anchor of its own)
        caisson.yaml:2:14: unknown tag `!Ref` (Caisson adds only `!raw`; put text that starts with `!` in quotes)
        caisson.yaml:2:25: this value is not a `!!int` (remove the tag, or change the value)
        caisson.yaml:2:37: unknown tag `!!binary` (Caisson adds only `!raw`; put text that starts with `!` in quotes)
        caisson.yaml:2:52: `<<` merges a map, or a list of maps (give it an alias of a map, such as `<<: *defaults`)
        caisson.yaml:5:3: duplicate key `a` (the same map already has this key; merge the two, or rename one)
        caisson.yaml:6:1: duplicate key `name` (the same map already has this key; merge the two, or rename one)
        caisson.yaml:3:1: a stack file holds one YAML document, and this is a second (remove the `---` above, or move manifests to a file of their own and list it in `sources`) [concealed]
        caisson.yaml:2:7: this is a no-break space, which YAML takes as text (type a plain space)
        caisson.yaml:4:3: this is a no-break space, which YAML takes as text (indent with plain spaces)
        caisson.yaml:2:1: this is a Markdown code fence, not YAML (remove both fence lines)
        caisson.yaml:2:1: `//` does not start a comment here (use `#`)
    "#]].assert_eq(&bodies.map(|body| report(&load(&format!("name: a\n{body}")))).concat());
}

#[test]
fn the_file_must_be_one_map() {
    let fixtures = [
        "=== other\n",
        "# Nothing.\n",
        "- a\n",
        "name: a\n=== caisson.yml\nname: a\n",
    ];
    expect![[r#"
        there is no `caisson.yaml` (run `caisson init` to make one, or name the stack's folder with `-C`)
        caisson.yaml:1:1: `caisson.yaml` is empty (a stack file has keys such as `name`, `drivers` and `resources`)
        caisson.yaml:1:1: `caisson.yaml` must be a map of keys (a stack file has keys such as `name`, `drivers` and `resources`)
        both `caisson.yaml` and `caisson.yml` exist (keep one of them)
    "#]].assert_eq(&fixtures.map(|fixture| report(&load(fixture))).concat());
}

#[test]
fn nesting_stops_at_the_limit() {
    let nested = |depth| {
        format!(
            "name: a\nx-a: &a {}{}\n",
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    check(&nested(127), expect![""]);
    check(
        &nested(128),
        expect![[r#"
        caisson.yaml:2:136: lists and maps are nested past the limit of 128 levels (flatten the data, or pass it as a string)
    "#]],
    );
    check(
        &nested(100_000),
        expect![[r#"
        caisson.yaml:2:264: lists and maps are nested past the limit of 128 levels (flatten the data, or pass it as a string)
    "#]],
    );
    check(
        &(nested(127) + "x-b: [*a]\n"),
        expect![[r#"
        caisson.yaml:3:7: lists and maps are nested past the limit of 128 levels (flatten the data, or pass it as a string)
    "#]],
    );
    check(
        &format!("name: a\nx-a:\n{}", "- ".repeat(100_000)),
        expect![[r#"
        caisson.yaml:3:255: lists and maps are nested past the limit of 128 levels (flatten the data, or pass it as a string)
    "#]],
    );
}

#[test]
fn an_alias_bomb_is_refused_unexpanded() {
    let bomb = |seed: &str, levels| {
        let level = |n: usize| format!("x-{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
        format!(
            "name: a\nx-0: &a0 {seed}\n{}",
            (1..=levels).map(level).collect::<String>()
        )
    };
    check(
        &bomb("lol", 30),
        expect![[r#"
        caisson.yaml:9:39: the file expands past the limit of 10 million nodes (use fewer aliases of aliases, or `forEach`)
    "#]],
    );
    check(
        &bomb(&"long".repeat(10_000), 4),
        expect![[r#"
        caisson.yaml:6:19: the file expands past the limit of 10 million nodes (use fewer aliases of aliases, or `forEach`)
    "#]],
    );
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let files = Files([("caisson.yaml".to_owned(), vec![b'#'; INPUT_FILE_BYTES + 1])].into());
    expect![[r#"
        cannot read `caisson.yaml`: it is past the limit of 64 MiB
    "#]]
    .assert_eq(&report(&stack::load(&files, &Overrides::default())));
}
