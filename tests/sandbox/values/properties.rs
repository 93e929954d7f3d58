//! Seeded properties, on random values and random expressions.

use std::collections::BTreeMap;

use caisson_model::values::{Definition, Layer, Query, Scope, ScopeId, Site};
use caisson_model::{FieldPath, Segment, Value};
use fastrand::Rng;
use serde_json::{Map, Value as Json, json};

use super::stack::{Stack, X, Y, describe, file_layer, secret, unknown};

fn tree(rng: &mut Rng, depth: u32) -> Json {
    let entry = |rng: &mut Rng| {
        let value = match rng.u32(..if depth == 0 { 4 } else { 7 }) {
            0 => Json::Null,
            1 => json!(rng.i32(-9..9)),
            2 => json!(
                rng.choice([
                    "",
                    "yes",
                    "1",
                    "a: b",
                    "é\n",
                    " '\"#",
                    "2031-04-05",
                    "-",
                    "\t"
                ])
                .unwrap()
            ),
            3 => json!([rng.bool()]),
            _ => tree(rng, depth - 1),
        };
        (rng.choice(["a", "b", "c", "on"]).unwrap().to_owned(), value)
    };
    (0..rng.u32(..4))
        .map(|_| entry(rng))
        .collect::<Map<_, _>>()
        .into()
}

fn model_merge(lower: &mut Json, upper: &Json) {
    match (lower, upper) {
        (Json::Object(lower), Json::Object(upper)) => {
            upper.iter().for_each(|(key, value)| {
                model_merge(lower.entry(key).or_insert(Json::Null), value)
            });
        }
        (lower, _) => *lower = upper.clone(),
    }
}

fn merged(stack: &mut Stack, layers: Vec<Layer>) -> Option<Json> {
    Some(
        stack
            .root(Scope {
                layers,
                ..Scope::default()
            })
            .value("values")?
            .to_revealed_json(),
    )
}

#[test]
fn merging_follows_the_model_and_leaves_its_inputs_alone() {
    let (mut rng, mut stack) = (Rng::with_seed(1), Stack::new());
    for _ in 0..300 {
        let trees: Vec<_> = (0..3).map(|_| tree(&mut rng, 3)).collect();
        let mut layer = |tree: &Json| {
            if rng.bool() {
                file_layer("f", &tree.to_string())
            } else {
                Layer::Template(stack.site(tree.clone()))
            }
        };
        let layers: Vec<_> = trees.iter().map(&mut layer).collect();
        let mut expected = json!({});
        trees
            .iter()
            .for_each(|tree| model_merge(&mut expected, tree));
        assert_eq!(merged(&mut stack, layers.clone()), Some(expected));
        merged(
            &mut stack,
            [&layers[..], &[Layer::Set("a.b=9,c[1]=9".into())]].concat(),
        );
        for (layer, tree) in layers.into_iter().zip(trees) {
            assert_eq!(merged(&mut stack, vec![layer]), Some(tree));
        }
    }
}

#[test]
fn results_are_equal_with_and_without_the_cache() {
    let (mut rng, mut warm) = (Rng::with_seed(2), Stack::new());
    let texts: Vec<_> = (0..8).map(|_| tree(&mut rng, 3).to_string()).collect();
    for _ in 0..100 {
        let mut layers: Vec<_> = (0..4)
            .map(|_| file_layer("f", rng.choice(&texts).unwrap()))
            .collect();
        layers.insert(
            rng.usize(..5),
            Layer::Set(rng.choice(["a.a=1", "b=2", "c[0]=3"]).unwrap().into()),
        );
        assert_eq!(
            merged(&mut warm, layers.clone()),
            merged(&mut Stack::new(), layers)
        );
    }
}

#[test]
fn written_yaml_reads_back_the_same() {
    let (mut rng, mut values, mut stack) = (Rng::with_seed(3), super::start(), Stack::new());
    for _ in 0..500 {
        let text = noise(
            &mut rng,
            &[
                " ", "\n", "a", "1", ":", "#", "-", "'", "\"", "\\", "é", "😀", "\t", "\r", ".",
                "~", "[", "e", "_",
            ],
        );
        let tree = json!({ "tree": tree(&mut rng, 2), "list": [text], text.clone(): text });
        let yaml = values.to_yaml(&tree).unwrap();
        assert_eq!(
            merged(&mut stack, vec![file_layer("f", &yaml)]),
            Some(tree),
            "{yaml}"
        );
    }
}

/// For each type, the forms that give it. `S`, `N`, `B`, `L` and `M` stand for a string, a number,
/// a boolean, a list and a map of strings. The first four forms of each are its leaves.
const FORMS: [(char, &[&str]); 5] = [
    (
        'S',
        &[
            "x.s",
            "y.s",
            "\"a\"",
            "\"\"",
            "upper(S)",
            "\"${S}-${N}\"",
            "(B ? S : S)",
            "join(S, L)",
            "try(L[N], S)",
            "try(M[S], S)",
            "lookup(M, S, S)",
            "coalesce(S, S, \"z\")",
            "jsonencode(M)",
            "format(\"%v%s\", L, S)",
            "element(concat(L, [S]), N)",
            "replace(S, S, S)",
            "\"%{ for v in L }${v}%{ endfor }\"",
            "try(coalesce(one(L)), S)",
            "substr(S, N, 2)",
            "merge(M, {k = S}).k",
            "title(strrev(S))",
            "urldecode(urlencode(S))",
            "base64gunzip(base64gzip(S))",
            "sha1(indent(N, chomp(S)))",
            "templatestring(\"$${a}-$${b[0]}\", {a = S, b = [S, S]})",
            "templatestring(\"$${a}${S}\", {a = S})",
            "try(textencodebase64(basename(S), \"l1\"), S)",
            "jsonencode(transpose({a = L, b = L}))",
            "jsonencode(tolist([{a = N}, M])[0].a)",
            "jsonencode(tomap({a = [N, B], b = [S, B]}).a[0])",
        ],
    ),
    (
        'N',
        &[
            "x.n",
            "y.n",
            "0",
            "1",
            "(N + N)",
            "length(L)",
            "length(M)",
            "max(N, N)",
            "try(tonumber(S), N)",
            "try(index(L, S), 0)",
            "try(parseint(S, 10), N)",
            "signum(pow(N, 2))",
        ],
    ),
    (
        'B',
        &[
            "x.b",
            "y.b",
            "true",
            "false",
            "(B && B)",
            "(B || B)",
            "!B",
            "(S == S)",
            "(L == L)",
            "(M != M)",
            "(N < N)",
            "contains(L, S)",
            "can(M[S])",
            "can(L[N])",
            "can([M[S]])",
            "anytrue([B, B])",
        ],
    ),
    (
        'L',
        &[
            "x.l",
            "y.l",
            "[]",
            "[\"a\"]",
            "[S, S]",
            "concat(L, L)",
            "(B ? L : L)",
            "[for v in L : \"${v}${S}\" if v != S]",
            "keys(M)",
            "values(M)",
            "flatten([L, [S]])",
            "compact(L)",
            "distinct(L)",
            "sort(L)",
            "split(\"a\", S)",
            "tolist(toset(L))",
            "coalescelist(L, [S])",
            "formatlist(\"%s%s\", L, S)",
            "[for k, v in M : k]",
            "flatten(setproduct(L, [S]))",
            "try(slice(L, 0, N), L)",
            "try([L[N], tostring(tonumber(S))], L)",
            "[{a = S}][*].a",
            "concat([L, L]...)",
            "reverse(L)",
            "try(chunklist(L, N)[0], L)",
            "flatten(chunklist(L, N))",
            "tolist(setintersection(L, L))",
            "matchkeys([S, S], [S, S], L)",
        ],
    ),
    (
        'M',
        &[
            "x.m",
            "y.m",
            "{}",
            "{a = \"b\"}",
            "{a = S, b = S}",
            "merge(M, M)",
            "(B ? M : M)",
            "{for k, v in M : k => v if B}",
            "{(S) = S}",
            "zipmap([S], [S])",
            "tomap(M)",
            "{for v in distinct(L) : v => S}",
            "jsondecode(jsonencode(M))",
            "csvdecode(\"a,b\\n${sha1(S)},1\")[0]",
        ],
    ),
];

fn expression(rng: &mut Rng, kind: char, depth: u32) -> String {
    let Some((_, forms)) = FORMS.iter().find(|(known, _)| *known == kind) else {
        return kind.into();
    };
    let form = forms[rng.usize(..if depth == 0 { 4 } else { forms.len() })];
    form.chars()
        .map(|part| expression(rng, part, depth.saturating_sub(1)))
        .collect()
}

fn any_expression(rng: &mut Rng) -> String {
    let kind = FORMS[rng.usize(..FORMS.len())].0;
    expression(rng, kind, 3)
}

/// The fields of `x` or `y`, with `mark` applied to each leaf.
fn fields(rng: &mut Rng, mut mark: impl FnMut(Json) -> Json) -> Json {
    let (n, b) = (mark(json!(rng.u32(..3))), mark(json!(rng.bool())));
    let mut text = || mark(json!(rng.choice(["", "a", "b", "1", "bab"]).unwrap()));
    json!({ "n": n, "b": b, "s": text(), "l": [text(), text()], "m": { "a": text(), "bab": text() } })
}

/// Whether the two differ only where `part` is unknown.
fn agrees(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Unknown, _) => true,
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| agrees(a, b))
        }
        (Value::Map(a), Value::Map(b)) => {
            a.keys().eq(b.keys()) && a.iter().zip(b.iter()).all(|(a, b)| agrees(a.1, b.1))
        }
        _ => part.same_data(whole),
    }
}

#[test]
fn a_partly_unknown_result_never_contradicts_the_known_one() {
    let (mut rng, mut stack, mut partial) = (Rng::with_seed(4), Stack::new(), 0);
    for _ in 0..3000 {
        let (expression, known) = (
            any_expression(&mut rng),
            fields(&mut rng.clone(), |leaf| leaf),
        );
        let mut coin = Rng::with_seed(rng.get_seed() ^ 1);
        let mut hidden = fields(&mut rng, |leaf| if coin.bool() { unknown() } else { leaf });
        hidden[coin.choice(["l", "m", "s"]).unwrap()] = unknown();
        stack.node(Y, fields(&mut rng, |leaf| leaf));
        let early = stack.node(X, hidden).value(&expression).expect(&expression);
        let late = stack.node(X, known).value(&expression).expect(&expression);
        assert!(
            !late.has_unknown() && agrees(&early, &late),
            "{expression}: {early}, then {late}"
        );
        partial += usize::from(early.has_unknown() && early != Value::Unknown);
    }
    assert!(partial > 50, "only {partial} results were partly known");
}

fn public_leaves(value: &Value) -> BTreeMap<String, String> {
    let mut leaves = BTreeMap::new();
    value.for_each_leaf(&mut |path, leaf| {
        if !leaf.has_secret() {
            leaves.insert(FieldPath(path.to_vec()).to_string(), leaf.to_string());
        }
    });
    leaves
}

/// No secret's text shows, and two results that differ only through their secrets do not differ in
/// the open.
#[test]
fn a_secret_mark_is_never_lost() {
    let (mut rng, mut stack, mut changed) = (Rng::with_seed(5), Stack::new(), 0);
    let tell_tale = |leaf: Json| secret(if leaf == "bab" { json!("§a§") } else { leaf });
    for _ in 0..3000 {
        let expression = any_expression(&mut rng);
        stack.node(Y, fields(&mut rng, |leaf| leaf));
        let results = [(); 2].map(|()| {
            stack
                .node(X, fields(&mut rng, tell_tale))
                .value(&expression)
        });
        // A map with secret keys is refused.
        let [Some(one), Some(other)] = results else {
            continue;
        };
        let (open, also_open) = (public_leaves(&one), public_leaves(&other));
        // A masked element shows that it is there, so a list's open elements may have moved.
        let is_masked_list =
            matches!(one, Value::List(_)) && (one.has_secret() || other.has_secret());
        let agree = open
            .iter()
            .all(|(path, leaf)| also_open.get(path).is_none_or(|also| also == leaf));
        let all_open_agree = one.has_secret() || other.has_secret() || one == other;
        assert!(
            (agree || is_masked_list) && all_open_agree && !one.to_string().contains('§'),
            "{expression}: {one} and {other}"
        );
        changed += usize::from(!one.same_data(&other));
    }
    assert!(changed > 500, "only {changed} results depended on a secret");
}

/// In whatever order nodes come, a kept local gives what a fresh evaluation gives, and
/// a node that is not read cannot change the result.
#[test]
fn kept_results_follow_their_nodes_and_reads_are_complete() {
    let (mut rng, mut stack) = (Rng::with_seed(6), Stack::new());
    for _ in 0..500 {
        let expression = any_expression(&mut rng);
        stack.reset();
        let locals = Some(stack.template(json!({ "it": format!("${{{expression}}}") })));
        stack.root(Scope {
            locals,
            ..Scope::default()
        });
        let mut before = stack.eval("locals.it");
        let mut order = [X, Y, X, Y];
        rng.shuffle(&mut order);
        for node in order {
            let now = stack
                .node(node, fields(&mut rng, |leaf| leaf))
                .eval("locals.it");
            assert_eq!(now, stack.eval(&expression), "{expression}");
            let (value, reads) = before.split_once(" reads ").unwrap_or((&before, ""));
            let is_unread = !before.starts_with("needs") && !reads.contains(&node.to_string());
            assert!(
                !is_unread || now.starts_with(value),
                "{expression}: {before}, then {now}"
            );
            before = now;
        }
    }
}

fn noise(rng: &mut Rng, pieces: &[&str]) -> String {
    (0..rng.u32(..10))
        .map(|_| *rng.choice(pieces).unwrap())
        .collect()
}

#[test]
fn field_paths_read_back_as_written_and_noise_never_panics() {
    let (mut rng, mut accepted) = (Rng::with_seed(8), 0);
    let pieces = [
        "a",
        "b",
        "é",
        "0",
        "99999999999",
        ".",
        "[",
        "]",
        "[0]",
        "\"",
        "\\",
        "=",
        "[a=\"",
        "\"]",
        " ",
        "\n",
        "-",
    ];
    for _ in 0..5000 {
        let segment = |rng: &mut Rng| match rng.u32(..3) {
            0 => Segment::Key(noise(rng, &pieces)),
            1 => Segment::Index(rng.u32(..)),
            _ => Segment::Keyed("name".into(), noise(rng, &pieces)),
        };
        let path = FieldPath((0..rng.u32(1..4)).map(|_| segment(&mut rng)).collect());
        let read = noise(&mut rng, &pieces).parse::<FieldPath>().ok();
        accepted += usize::from(read.is_some());
        for path in read.into_iter().chain([path]) {
            assert_eq!(
                path.to_string().parse::<FieldPath>().ok().as_ref(),
                Some(&path),
                "{path}"
            );
        }
    }
    assert!(accepted > 100, "only {accepted} texts were paths");
}

/// A trap would come back as an error of the component, which the helpers here unwrap.
#[test]
fn noise_never_traps_a_parser() {
    let (mut rng, mut values, mut stack) = (Rng::with_seed(7), super::start(), Stack::new());
    let pieces = [
        "${",
        "${a",
        "${a:",
        "}",
        "}",
        "{",
        "$",
        ":",
        ":-",
        "-",
        "1",
        "9999999999999999999",
        "#",
        "%",
        "/",
        "\\",
        "[",
        "]",
        "*",
        "^",
        ",",
        ".",
        "=",
        "\"",
        "é",
        " ",
        "\n",
        "<<",
        "&a ",
        "*a",
        ": ",
        "- ",
        "!!int ",
        "|",
        "%{",
        "~",
        "d",
        "{a=1,a",
        "2031-4-5",
        "x",
        "?",
    ];
    let variables = [("a".to_owned(), "Åb*/1".to_owned())];
    for _ in 0..3000 {
        let text = noise(&mut rng, &pieces);
        for input in [text.clone(), format!("${{a{text}}}")] {
            if let Err(problem) = values
                .substitute(&super::file("-", &input), &variables, true)
                .unwrap()
            {
                assert!(!problem.message.is_empty());
            }
        }
        let layers = vec![
            file_layer("f", &text),
            Layer::Set(text.clone()),
            Layer::Set(format!("a{text}=1")),
        ];
        let locals = Some(
            stack
                .node(X, json!(text))
                .template(json!({ "a": text, "b": format!("${{{text}}}") })),
        );
        stack.define(Definition::Scope(
            ScopeId(1),
            Box::new(Scope {
                layers,
                locals,
                ..Scope::default()
            }),
        ));
        let site: Site = stack.site(json!(
            "${[can(format(x, 1)), can(regex(x, x)), can(yamldecode(x)), can(cidrhost(x, 1))]}"
        ));
        let answers = stack.ask_all(vec![Query::CheckScope(ScopeId(1)), Query::Value(site)]);
        assert!(
            describe(&answers[1]).starts_with('[') || describe(&answers[1]).contains("limit"),
            "{text}"
        );
    }
}
