//! Templates, names, locals, `forEach` and nested stacks.

use caisson_model::FieldPath;
use caisson_model::values::{
    Definition, Layer, Node, NodeId, Query, Scope, ScopeId, Template, Variable,
};
use expect_test::expect;
use serde_json::{Value as Json, json};

use super::stack::{ROOT, SITE, Stack, X, Y, secret, unknown};

fn variable(name: &str, value: Option<&str>, secret: bool) -> Variable {
    Variable {
        name: name.into(),
        value: value.map(Into::into),
        secret,
    }
}

#[test]
fn strings_expand_and_substituted_text_is_data() {
    let mut stack = Stack::new();
    let substitute =
        Some(stack.template(json!({ "TIER": "gold", "PORT": 80, "AGAIN": "${TIER}", "LIST": [] })));
    let variables = vec![
        variable("TIER", Some("lost"), false),
        variable("UNSET", None, false),
        variable("SALT", Some("s"), true),
    ];
    let names = vec![("größe-1".into(), NodeId(X))];
    stack.root(Scope {
        substitute,
        variables,
        names,
        environment: Some("prod".into()),
        ..Scope::default()
    });
    stack.node(X, json!({ "id": 7 }));
    let texts = [
        "$${a} $$ $a %{ if }",
        "${[1, {a = \"}\"}]}",
        "${größe-1.id} ${env}",
        "${TIER}/${PORT}/${AGAIN}",
        "${UNSET:-a ${UNSET:=b}} ${TIER:-c}",
        "salt=${SALT}",
        "${UNSET}",
        "${HOME:-/root}",
        "${TEIR}",
        "${1 +}",
        "a ${1",
        "a ${[]}",
        "${each.key}",
        "${uper(1)}",
    ];
    let table: String = texts
        .iter()
        .map(|text| format!("{text}  =>  {}\n", stack.expand(*text)))
        .collect();
    expect![[r#"
        $${a} $$ $a %{ if }  =>  "${a} $$ $a %{ if }"
        ${[1, {a = "}"}]}  =>  [1,{"a":"}"}]
        ${größe-1.id} ${env}  =>  "7 prod" reads [0]
        ${TIER}/${PORT}/${AGAIN}  =>  "gold/80/${TIER}"
        ${UNSET:-a ${UNSET:=b}} ${TIER:-c}  =>  "a b gold"
        salt=${SALT}  =>  {secret "salt=s"}
        ${UNSET}  =>  Error at @2..7: the variable `UNSET` is not set (set it in the environment, or give a default: `${UNSET:-text}`)
        ${HOME:-/root}  =>  Error at @2..6: `HOME` is neither a declared name nor a variable (list it under `variables` to read it from the environment, or set it under `substitute`; to keep the text as it is, write `$${` or tag the value `!raw`)
        ${TEIR}  =>  Error at @2..6: `TEIR` is neither a declared name nor a variable (did you mean `TIER`? Otherwise list it under `variables` or `substitute`; to keep the text as it is, write `$${` or tag the value `!raw`)
        ${1 +}  =>  Error at @5..6: cannot read this expression: invalid expression; expected `"`, `[`, `{`, `-`, `!`, `(`, `_`, `<`, letter or digit (to keep the text as it is, write `$${` or tag the value `!raw`)
        a ${1  =>  Error at @2..4: this `${` is never closed (to keep the text as it is, write `$${` or tag the value `!raw`)
        a ${[]}  =>  Error at @4..6: cannot put a list into a string (use `jsonencode` or `join`)
        ${each.key}  =>  Error at @2..6: `each` exists only beside `forEach` (to keep the text as it is, write `$${` or tag the value `!raw`)
        ${uper(1)}  =>  Error at @2..9: there is no function `uper` (did you mean `upper`?)
    "#]].assert_eq(&table);
    expect!["Debug at LIST@: `substitute` drops `LIST`, which is a list and not a scalar"]
        .assert_eq(&stack.tell(Query::CheckScope(ROOT)));
}

#[test]
fn keys_and_raw_parts_are_left_alone() {
    let mut stack = Stack::new();
    let tree = json!({ "${a}": "${1}", "script": ["${HOME} $${x}"] }).into();
    let template = stack.add(Template {
        tree,
        raw: vec![FieldPath::key("script")],
    });
    let site = caisson_model::values::Site {
        scope: ROOT,
        template,
        each: None,
    };
    assert_eq!(
        stack.tell(Query::Value(site)),
        r#"{"$${a}":1,"script":["${HOME} $${x}"]}"#
    );
}

#[test]
fn checking_finds_mistakes_in_every_branch() {
    let mut stack = Stack::new();
    let template =
        stack.template(json!({ "a": "${true ? each.key : nope}", "b": ["${[for v in x : lenght(v)]}", "${self.id}"] }));
    let check = Query::CheckTemplate {
        scope: ROOT,
        template,
        each: true,
        this: false,
        credentials: false,
    };
    expect![[r#"
        Error at a@20..24: `nope` is neither a declared name nor a variable (list it under `variables` to read it from the environment, or set it under `substitute`; to keep the text as it is, write `$${` or tag the value `!raw`)
        Error at b[0]@16..25: there is no function `lenght` (did you mean `length`?)
        Error at b[1]@2..6: `self` exists only in `waitFor` and `failWhen` (to keep the text as it is, write `$${` or tag the value `!raw`)"#]].assert_eq(&stack.tell(check));
}

#[test]
fn the_policy_can_deny_nonsensitive_even_under_try() {
    let mut stack = Stack::new();
    stack.define(Definition::Scope(ROOT, Box::default()));
    assert!(
        stack
            .eval("try(nonsensitive(1), 2)")
            .contains("the policy denies `nonsensitive`")
    );
}

#[test]
fn an_absent_resource_is_null() {
    let mut stack = Stack::new();
    stack.node(X, Json::Null);
    expect![[r#"
        x == null  =>  true reads [0]
        try(x.id, 0)  =>  0 reads [0]
        x != null && x.id == 1  =>  false reads [0]
        x.id  =>  Error at @3..6: cannot read `id` from null (if it may be absent, give a fallback with `try`, or test it with `== null`)
    "#]].assert_eq(&stack.table(&["x == null", "try(x.id, 0)", "x != null && x.id == 1", "x.id"]));
}

#[test]
fn locals_are_lazy_per_leaf_and_follow_their_nodes() {
    let mut stack = Stack::with_locals(json!({
        "map": { "a": "${x.id}", "b": "${locals.map.a}!", "c": "${y.id}" },
        "merged": "${merge({a = 1}, {b = locals.merged.a + 1})}",
        "guarded": "${try(x.extra, 0)}",
    }));
    assert_eq!(stack.eval("locals.merged"), r#"{"a":1,"b":2}"#);
    assert_eq!(stack.eval("locals.map.b"), "needs 0");
    assert_eq!(
        stack
            .node(X, json!({ "id": unknown() }))
            .eval("[locals.map.b, locals.guarded]"),
        "[?,0] reads [0]"
    );
    stack.node(X, json!({ "id": "i", "extra": 5 }));
    assert_eq!(
        stack.eval("[locals.map.b, locals.guarded]"),
        r#"["i!",5] reads [0]"#
    );
}

#[test]
fn a_cycle_prints_its_path() {
    let mut stack = Stack::with_locals(json!({
        "a": "${try(locals.b.c, 1)}",
        "b": { "c": "${locals.a}" },
        "inside": ["${locals.inside}"],
    }));
    expect![[r#"
        Error at a@: these values form a cycle: locals.a -> locals.b.c -> locals.a (remove one of the references, or refer to a single field rather than the whole)
        Error at inside[0]@: these values form a cycle: locals.inside[0] -> locals.inside[0] (remove one of the references, or refer to a single field rather than the whole)"#]].assert_eq(&stack.tell(Query::CheckScope(ROOT)));
}

#[test]
fn a_nested_stack_may_be_fed_one_of_its_own_outputs() {
    let mut stack = Stack::new();
    let child = ScopeId(1);
    let own = stack.site(json!({ "owner": "nobody", "size": 1 }));
    let layers = vec![
        Layer::Template(caisson_model::values::Site {
            scope: child,
            ..own
        }),
        Layer::Template(stack.site(json!({ "owner": "${site.name}" }))),
    ];
    let outputs = Some(stack.template(
        json!({ "name": "db${values.size}", "owner": "${values.owner}", "id": "${role.id}" }),
    ));
    let scope = Scope {
        layers,
        outputs,
        names: vec![("role".into(), NodeId(9))],
        ..Scope::default()
    };
    stack
        .define(Definition::Scope(child, Box::new(scope)))
        .define(Definition::Node(NodeId(SITE), Node::Stack(child)));
    assert_eq!(stack.eval("site.owner"), r#""db1""#);
    assert_eq!(stack.eval("site"), "needs 9");
}

#[test]
fn for_each_finds_keys() {
    let mut stack = Stack::new();
    stack
        .node(
            X,
            json!({ "id": unknown(), "name": "n", "key": secret("hunter2") }),
        )
        .sites(["eu", "us"]);
    let cases = [
        (json!(["b", "a"]), None),
        (json!({ "a": "${y.id}", "b": "${x.key}" }), None),
        (json!("${site}"), None),
        (json!("${range(2)}"), None),
        (json!(["${x.name}"]), None),
        (json!(["${x.id}"]), None),
        (json!(["${y.id}"]), None),
        (
            json!([{ "name": "a", "id": "${y.id}" }]),
            Some("${each.value.name}"),
        ),
        (json!({ "a": 1 }), Some("${each.key}${each.value}")),
        (json!([{ "name": "a" }]), None),
        (json!(["a", "a"]), None),
        (json!(["${x.key}"]), None),
        (json!("${jsondecode(sensitive(\"{\\\"a\\\": 1}\"))}"), None),
        (json!(3), None),
    ];
    let row = |(for_each, key): (Json, _)| {
        let expansion = stack.expansion(for_each.clone(), key);
        format!(
            "{for_each}  =>  {}\n",
            stack.tell(Query::Keys(ROOT, expansion))
        )
    };
    expect![[r#"
        ["b","a"]  =>  ["a","b"]
        {"a":"${y.id}","b":"${x.key}"}  =>  ["a","b"]
        "${site}"  =>  ["eu","us"]
        "${range(2)}"  =>  ["0","1"]
        ["${x.name}"]  =>  ["n"] reads [0]
        ["${x.id}"]  =>  null reads [0]
        ["${y.id}"]  =>  needs 1
        [{"id":"${y.id}","name":"a"}]  =>  ["a"]
        {"a":1}  =>  ["a1"]
        [{"name":"a"}]  =>  Error at @: a map cannot be a `forEach` key (add a `key` that names each element, such as `key: ${each.value.name}`)
        ["a","a"]  =>  Error at @: two elements of `forEach` have the key `a` (remove the repeat, as with `distinct`, or give a `key` that differs for each)
        ["${x.key}"]  =>  Error at @: a secret cannot be a `forEach` key, since keys are shown in addresses (key the instances by something public, and keep the secret in `each.value`)
        "${jsondecode(sensitive(\"{\\\"a\\\": 1}\"))}"  =>  Error at @: a secret cannot be a `forEach` key, since keys are shown in addresses (key the instances by something public, and keep the secret in `each.value`)
        3  =>  Error at @: `forEach` takes a map or a list, not a number (for N instances use `${range(N)}`, and for none `[]`)
    "#]].assert_eq(&cases.map(row).concat());
}

#[test]
fn each_value_has_its_own_reads_and_becomes_known() {
    let mut stack = Stack::new();
    let expansion = stack.expansion(json!({ "a": "${x.id}", "b": "${y.id}" }), None);
    assert_eq!(stack.instance(expansion, "b", "${each.key}"), r#""b""#);
    assert_eq!(
        stack
            .node(X, json!({ "id": unknown() }))
            .instance(expansion, "a", "${each.value}"),
        "? reads [0]"
    );
    assert_eq!(
        stack
            .node(X, json!({ "id": 1 }))
            .instance(expansion, "a", "${each.value}"),
        "1 reads [0]"
    );
}

#[test]
fn files_are_asked_for_and_templates_see_only_their_variables() {
    let mut stack = Stack::new();
    let call = r#"templatefile("t", {hosts = ["a", x.key]})"#;
    assert_eq!(stack.eval(&format!("try({call}, 1)")), "needs file t");
    let file = |path: &str, text: Result<&str, &str>| Definition::File {
        scope: ROOT,
        path: path.into(),
        text: text.map(Into::into).map_err(Into::into),
    };
    stack
        .define(file(
            "t",
            Ok("%{ for host in hosts ~}\n- ${host}\n%{ endfor ~}\n"),
        ))
        .define(file("gone", Err("not found")));
    stack.node(X, json!({ "key": secret("k") }));
    expect![[r#"
        templatefile("t", {hosts = ["a", x.key]})  =>  {secret "- a\n- k\n"} reads [0]
        templatefile("t", {})  =>  Error at t@15..20: the template file was given no variable `hosts` (add it to the map in `templatefile`, or write `$${` for a literal `${`)
        file("gone")  =>  Error at @2..14: `file`: cannot read `gone`: not found
        try(file("gone"), 0)  =>  0
    "#]].assert_eq(&stack.table(&[call, r#"templatefile("t", {})"#, r#"file("gone")"#, r#"try(file("gone"), 0)"#]));
}

#[test]
fn only_credentials_see_undeclared_variables() {
    let mut stack = Stack::new();
    let site = stack.site(json!("token ${TOKEN}${SUFFIX:-}"));
    assert_eq!(
        stack.tell(Query::Credentials(site.clone())),
        "needs variable SUFFIX, variable TOKEN"
    );
    stack.define(Definition::CredentialVariable {
        name: "TOKEN".into(),
        value: Some("t".into()),
    });
    stack.define(Definition::CredentialVariable {
        name: "SUFFIX".into(),
        value: None,
    });
    assert_eq!(
        stack.tell(Query::Credentials(site.clone())),
        r#"{secret "token t"}"#
    );
    assert!(
        stack
            .tell(Query::Value(site))
            .contains("`TOKEN` is neither a declared name nor a variable")
    );
}

#[test]
fn a_condition_sees_self() {
    let mut stack = Stack::new();
    let site = stack
        .node(Y, json!({ "ready": 2 }))
        .site(json!("${self.ready > 1}"));
    assert_eq!(
        stack.tell(Query::Condition(site, NodeId(Y))),
        "true reads [1]"
    );
}

#[test]
fn keys_follow_a_node_that_is_defined_late() {
    let mut stack = Stack::new();
    let expansion = stack.expansion(json!(["${x.id}"]), None);
    assert_eq!(stack.tell(Query::Keys(ROOT, expansion)), "needs 0");
    assert_eq!(
        stack
            .node(X, json!({ "id": unknown() }))
            .tell(Query::Keys(ROOT, expansion)),
        "null reads [0]"
    );
    assert_eq!(
        stack
            .node(X, json!({ "id": "a" }))
            .tell(Query::Keys(ROOT, expansion)),
        r#"["a"] reads [0]"#
    );
}
