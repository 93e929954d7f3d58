//! Runaway input is refused by name, and large honest input is not.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use caisson_model::values::{Each, Query, Scope, Site};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value as Json, json};

use super::stack::{ROOT, Stack, X, describe, file_layer};

const NODES: &str = "limit of 10 million nodes";
const DEPTH: &str = "limit of 128 levels";
const MANY: usize = 100_000;

#[track_caller]
fn assert_refused(answer: &str, limit: &str) {
    assert!(
        answer.starts_with("Error") && answer.contains(limit),
        "{}",
        &answer[..answer.len().min(300)]
    );
}

fn merged(text: &str) -> String {
    Stack::new()
        .root(Scope {
            layers: vec![file_layer("f", text)],
            ..Scope::default()
        })
        .eval("length(values)")
}

/// Locals `l0` to `l{count}`, each made from the one before, which `step` calls `LAST`.
fn chain(first: Json, count: usize, step: &str) -> Stack {
    let rest = (1..=count).map(|n| {
        (
            format!("l{n}"),
            json!(step.replace("LAST", &format!("locals.l{}", n - 1))),
        )
    });
    Stack::with_locals(
        rest.chain([("l0".into(), first)])
            .collect::<Map<_, _>>()
            .into(),
    )
}

#[test]
fn alias_bombs_are_refused() {
    let bomb = |level: fn(usize) -> String| {
        (1..30)
            .map(level)
            .fold("a0: &a0 {k: x}\n".to_owned(), |text, line| text + &line)
    };
    assert_refused(
        &merged(&bomb(|n| {
            format!("a{n}: &a{n} [*a{0}, *a{0}, *a{0}, *a{0}]\n", n - 1)
        })),
        NODES,
    );
    assert_eq!(
        merged(&bomb(|n| format!(
            "a{n}: &a{n} {{<<: [*a{0}, *a{0}, *a{0}, *a{0}]}}\n",
            n - 1
        ))),
        "30"
    );
    assert_refused(
        &merged(&format!(
            "a: &a {}\nb: [{}]",
            "x".repeat(1 << 20),
            "*a,".repeat(300)
        )),
        "limit of 256 MiB",
    );
}

#[test]
fn runaway_expressions_are_refused_even_under_try() {
    let mut stack = Stack::new();
    for runaway in [
        "range(1e12)",
        "range(0, 1, 1e-30)",
        "range(0, 1e5, 0.1)",
        "setproduct(range(1000), range(1000), range(1000))",
        "[for a in range(4000) : [for b in range(4000) : 1]]",
        "[for a in range(4000) : [for b in range(4000) : env]]",
    ] {
        assert_refused(&stack.eval(&format!("try({runaway}, 0)")), NODES);
    }
    assert_refused(
        &stack.eval(r#"format("%999999999999s", "")"#),
        "limit of 64 MiB",
    );
    assert_refused(
        &chain(json!("x"), 40, "${LAST}${LAST}").eval("locals.l40"),
        "limit of 64 MiB",
    );
    assert_refused(
        &chain(json!(1), 40, "${[LAST, LAST]}").eval("locals.l40"),
        NODES,
    );
    let too_many = stack.expansion(json!("${range(1000001)}"), None);
    assert_refused(
        &stack.tell(Query::Keys(ROOT, too_many)),
        "limit of 1000000 instances",
    );
}

#[test]
fn runaway_functions_are_refused_even_under_try() {
    let mut stack = Stack::new();
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    packer.write_all(&vec![0; 1 << 20]).unwrap();
    stack.node(
        X,
        json!({ "bomb": BASE64_STANDARD.encode(packer.finish().unwrap().repeat(65)) }),
    );
    let deep = format!(
        "{}templatestring(t, {{t = t}}){}",
        "max(".repeat(50),
        ")".repeat(50)
    );
    for (runaway, limit) in [
        (r#"indent(1e12, "\n")"#, "limit of 64 MiB"),
        ("base64gunzip(x.bomb)", "limit of 64 MiB"),
        ("chunklist(range(4000000), 1)", NODES),
        ("transpose({a = range(3000000)})", NODES),
        (
            r#"formatdate(format("%11000000s", ""), "2031-04-05T06:07:08Z")"#,
            NODES,
        ),
        (r#"templatestring("$${range(1e12)}", {})"#, NODES),
        (&renders_itself("templatestring(t, {t = t})"), DEPTH),
        (&renders_itself("[templatestring(t, {t = t})]"), DEPTH),
        (&renders_itself(&deep), DEPTH),
    ] {
        assert_refused(&stack.eval(&format!("try({runaway}, 0)")), limit);
    }
}

/// Returns a call that renders a template of this one expression, which sees the template as `t`.
fn renders_itself(expression: &str) -> String {
    format!(r#"templatestring("$${{{expression}}}", {{t = "$${{{expression}}}"}})"#)
}

#[test]
fn nesting_is_refused_past_the_limit_and_not_before() {
    let nest =
        |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    assert_eq!(merged(&nest("{a: ", "}", 128)), "1");
    for depth in [129, MANY] {
        assert_refused(&merged(&nest("{a: ", "}", depth)), DEPTH);
        assert_refused(&merged(&format!("a:\n{}", nest("- ", "", depth))), DEPTH);
    }
    let mut stack = Stack::new();
    assert_eq!(stack.eval(&nest("try([", "][0], env)", 30)), "1");
    assert_eq!(stack.eval(&nest("1 + ", "", 127)), "128");
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("1 + ", ""),
        ("!", ""),
        ("", "[0]"),
        ("\"${", "}\""),
        ("true ? 1 : ", ""),
    ] {
        assert_refused(&stack.eval(&nest(open, close, MANY)), DEPTH);
    }
    assert_refused(&stack.expand(nest("${env:-", "}", MANY)), DEPTH);
    assert_refused(
        &stack.eval(&format!("jsondecode(\"{}\")", nest("[", "]", MANY))),
        DEPTH,
    );
    assert_refused(
        &chain(json!(1), 200, "${[LAST]}").eval("locals.l200"),
        DEPTH,
    );
    let refusal = super::start()
        .substitute(&super::file("-", &nest("${a:-", "}", MANY)), &[], false)
        .unwrap();
    assert!(refusal.unwrap_err().message.contains(DEPTH));
}

#[test]
fn a_long_chain_of_locals_is_evaluated_forgotten_and_dropped() {
    let mut stack = chain(json!({ "n": "${x.n}" }), MANY, "${{n = LAST.n + 1}}");
    let last = format!("locals.l{MANY}.n");
    assert_eq!(stack.eval(&last), "needs 0");
    assert_eq!(
        stack.node(X, json!({ "n": 1 })).eval(&last),
        "100001 reads [0]"
    );
    stack.reset();
}

#[test]
fn a_chain_of_the_deepest_expressions_fits_the_stack() {
    let step = format!(
        "${{{}LAST{}}}",
        "max(try([".repeat(20),
        "][0]), 0)".repeat(20)
    );
    assert_eq!(chain(json!(1), 100, &step).eval("locals.l100"), "1");
    assert_eq!(
        chain(json!(0), 100, &format!("${{LAST{}}}", " + 1".repeat(120))).eval("locals.l100"),
        "12000"
    );
}

#[test]
fn a_long_cycle_is_cut_short_in_its_message() {
    let answer = chain(json!("${locals.l5000}"), 5000, "${LAST}").eval("locals.l0");
    assert!(
        answer.contains("locals.l0 -> locals.l5000 -> ")
            && answer.contains("(4981 more) -> locals.l0"),
        "{answer}"
    );
}

/// Were the collection or the local worked out afresh for each instance, this would pass the
/// deadline.
#[test]
fn instances_share_their_collection_while_nodes_keep_changing() {
    const COUNT: u32 = 20_000;
    let mut stack =
        Stack::with_locals(json!({ "ids": "${{for key, one in site : key => one.id}}" }));
    let expansion = stack
        .sites(0..COUNT)
        .expansion(json!("${locals.ids}"), None);
    let site = stack.site(json!(
        "${each.value + site[each.key].id + locals.ids[each.key]}"
    ));
    for n in 0..COUNT {
        let each = Some(Each {
            expansion,
            key: n.to_string().into(),
        });
        let answer = stack
            .node(10 + n, json!({ "id": n }))
            .ask(Query::Value(Site {
                each,
                ..site.clone()
            }));
        assert_eq!(describe(&answer), format!("{} reads [{}]", 3 * n, 10 + n));
    }
}
