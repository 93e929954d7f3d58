//! Needs, reads, unknowns and secrets stay on the leaves that they belong to.

use caisson_model::values::Definition;
use expect_test::expect;
use serde_json::json;

use super::stack::{ROOT, SITE, Stack, X, Y, secret, unknown};

#[test]
fn a_result_needs_and_reads_only_what_reaches_it() {
    let mut stack = Stack::new();
    stack
        .node(X, json!({ "id": "x1", "on": true, "tags": { "t": 1 } }))
        .sites(["eu", "us"])
        .node(10, json!({ "id": "e" }));
    expect![[r#"
        merge({a = x.id}, {b = y.id}).a  =>  "x1" reads [0]
        merge({a = x.id}, {b = y.id})  =>  needs 1
        merge(x.tags, site.eu).id  =>  "e" reads [10]
        [x.id, y.id][0]  =>  "x1" reads [0]
        site["eu"].id  =>  "e" reads [10]
        keys(site)  =>  ["eu","us"]
        length(site)  =>  2
        {for key, one in site : key => one.id}.eu  =>  "e" reads [10]
        values(site)[*].id  =>  needs 11
        "${y.id}-${site.us.id}"  =>  needs 1, 11
        x.on ? 1 : y.id  =>  1 reads [0]
        y.on ? x.id : site.us.id  =>  needs 1
        x.on || y.on  =>  true reads [0]
        coalesce(x.id, y.id)  =>  "x1" reads [0]
        lookup(x, "id", y.id)  =>  "x1" reads [0]
        try(y.id, "none")  =>  needs 1
        try({a = 1, b = y.id}.a, 2)  =>  1
        try({a = 1, b = y.id}, {}).a  =>  needs 1
        try(x.absent, "none")  =>  "none" reads [0]
        can(y.id)  =>  needs 1
        [y.id, x.absent]  =>  needs 1
    "#]]
    .assert_eq(&stack.table(&[
        "merge({a = x.id}, {b = y.id}).a",
        "merge({a = x.id}, {b = y.id})",
        "merge(x.tags, site.eu).id",
        "[x.id, y.id][0]",
        r#"site["eu"].id"#,
        "keys(site)",
        "length(site)",
        "{for key, one in site : key => one.id}.eu",
        "values(site)[*].id",
        r#""${y.id}-${site.us.id}""#,
        "x.on ? 1 : y.id",
        "y.on ? x.id : site.us.id",
        "x.on || y.on",
        "coalesce(x.id, y.id)",
        r#"lookup(x, "id", y.id)"#,
        r#"try(y.id, "none")"#,
        r#"try({a = 1, b = y.id}.a, 2)"#,
        r#"try({a = 1, b = y.id}, {}).a"#,
        r#"try(x.absent, "none")"#,
        "can(y.id)",
        "[y.id, x.absent]",
    ]));
}

#[test]
fn only_unknown_leaves_stay_unknown() {
    let mut stack = Stack::new();
    stack
        .node(X, json!({ "id": unknown(), "name": "n" }))
        .node(Y, json!({ "key": secret("k") }))
        .node(SITE, unknown());
    expect![[r#"
        try({a = x.id, b = 1}, {})  =>  {"a":?,"b":1} reads [0]
        try({a = upper(x.id), b = 1}, {})  =>  {"a":?,"b":1} reads [0]
        try({a = tonumber(x.id), b = 1}, {})  =>  ? reads [0]
        can([x.id.deeper])  =>  ? reads [0]
        true ? [x.id, 2] : {}  =>  [?,2] reads [0]
        concat([x.id], [1])  =>  [?,1] reads [0]
        formatlist("%s!", [x.id, x.name])  =>  [?,"n!"] reads [0]
        length([x.id, 1])  =>  2
        x == null  =>  false reads [0]
        [1, x.id] == [2, x.id]  =>  false
        x.id == null  =>  ? reads [0]
        x.id == 1 && false  =>  false reads [0]
        can(x.name)  =>  true reads [0]
        can(x.id.deeper)  =>  ? reads [0]
        upper(x.id)  =>  ? reads [0]
        flatten([x.id, 1])  =>  ? reads [0]
        keys(site)  =>  ? reads [2]
        x.id == 1 ? y.key : 2  =>  {secret ?} reads [0, 1]
        [for one in site : y.key]  =>  {secret ?} reads [1, 2]
        try(site.eu.id, y.key)  =>  {secret ?} reads [1, 2]
        {a = y.key}[x.id]  =>  {secret ?} reads [0, 1]
    "#]]
    .assert_eq(&stack.table(&[
        "try({a = x.id, b = 1}, {})",
        "try({a = upper(x.id), b = 1}, {})",
        "try({a = tonumber(x.id), b = 1}, {})",
        "can([x.id.deeper])",
        "true ? [x.id, 2] : {}",
        "concat([x.id], [1])",
        r#"formatlist("%s!", [x.id, x.name])"#,
        "length([x.id, 1])",
        "x == null",
        "[1, x.id] == [2, x.id]",
        "x.id == null",
        "x.id == 1 && false",
        "can(x.name)",
        "can(x.id.deeper)",
        "upper(x.id)",
        "flatten([x.id, 1])",
        "keys(site)",
        "x.id == 1 ? y.key : 2",
        "[for one in site : y.key]",
        "try(site.eu.id, y.key)",
        "{a = y.key}[x.id]",
    ]));
}

#[test]
fn secrets_follow_the_data_and_stay_out_of_messages() {
    let mut stack = Stack::new();
    stack.node(X, json!({ "key": secret("hunter2"), "user": "ada" }));
    expect![[r#"
        x  =>  {"key":{secret "hunter2"},"user":"ada"} reads [0]
        "${x.user}:${x.key}"  =>  {secret "ada:hunter2"} reads [0]
        merge(sensitive({a = 1}), {b = 2})  =>  {"a":{secret 1},"b":2}
        concat(sensitive(["a"]), ["b"])  =>  [{secret "a"},"b"]
        compact([x.key, "", x.user])  =>  [{secret "hunter2"},"ada"] reads [0]
        keys(x)  =>  ["key","user"] reads [0]
        length(x.key)  =>  {secret 7} reads [0]
        length(split("t", x.key))  =>  {secret 2} reads [0]
        x.key == "a" ? 1 : 2  =>  {secret 2} reads [0]
        [for n in ["a", "b"] : n if n != x.key]  =>  [{secret "a"},{secret "b"}] reads [0]
        try(tonumber(x.key), 0)  =>  {secret 0} reads [0]
        can(regex("z", x.key))  =>  {secret false} reads [0]
        nonsensitive({a = [sha256(x.key) != 1]})  =>  {"a":[true]} reads [0]
        {for k, v in sensitive({a = 1}) : k => v}  =>  {"a":{secret 1}}
        {(x.key) = 1}  =>  Error at @: a secret cannot be a map's key here, since keys are shown in plans (use it as a value, or encode the map with `jsonencode`)
        jsonencode({(x.key) = 1})  =>  {secret "{\"hunter2\":1}"} reads [0]
        tonumber(x.key)  =>  Error at @2..17: `tonumber`: (secret) is not a number
        {a = 1}[x.key]  =>  Error at @10..15: there is no field (secret)
        {for n in [1, 2] : x.key => n}  =>  Error at @21..26: two elements have the key (secret) (put `...` after the value to group them)
        cidrhost(x.key, 1)  =>  Error at @2..20: `cidrhost`: (secret) is not a prefix such as 10.0.0.0/16
        yamldecode("a: %${x.key}")  =>  Error at @2..28: `yamldecode`: line 1: bad YAML
        file(x.key)  =>  Error at @2..13: `file`: a secret cannot name a file
    "#]].assert_eq(&stack.table(&[
        "x",
        r#""${x.user}:${x.key}""#,
        "merge(sensitive({a = 1}), {b = 2})",
        r#"concat(sensitive(["a"]), ["b"])"#,
        r#"compact([x.key, "", x.user])"#,
        "keys(x)",
        "length(x.key)",
        r#"length(split("t", x.key))"#,
        r#"x.key == "a" ? 1 : 2"#,
        r#"[for n in ["a", "b"] : n if n != x.key]"#,
        "try(tonumber(x.key), 0)",
        r#"can(regex("z", x.key))"#,
        "nonsensitive({a = [sha256(x.key) != 1]})",
        "{for k, v in sensitive({a = 1}) : k => v}",
        "{(x.key) = 1}",
        "jsonencode({(x.key) = 1})",
        "tonumber(x.key)",
        "{a = 1}[x.key]",
        "{for n in [1, 2] : x.key => n}",
        "cidrhost(x.key, 1)",
        r#"yamldecode("a: %${x.key}")"#,
        "file(x.key)",
    ]));
}

#[test]
fn a_secret_shows_neither_through_a_decoded_key_nor_through_a_conversion() {
    let mut stack = Stack::new();
    stack.node(X, json!({ "key": secret("k"), "on": secret(true) }));
    let refusal = stack.eval("jsondecode(jsonencode([{(x.key) = 1}]))[0]");
    assert!(
        refusal.contains("a secret cannot be a map's key"),
        "{refusal}"
    );
    assert_eq!(
        stack.eval(r#"tolist([{a = 1}, x.on ? {b = "s"} : {}])[0]"#),
        r#"{"a":{secret "1"}} reads [0]"#
    );
}

#[test]
fn lists_and_templates_keep_marks_on_their_own_leaves() {
    let mut stack = Stack::new();
    stack.node(
        X,
        json!({ "id": unknown(), "key": secret("k"), "text": secret("${{k = 1}}") }),
    );
    expect![[r#"
        reverse([x.id, x.key, 1])  =>  [1,{secret "k"},?] reads [0]
        reverse([y.id, 1])[0]  =>  1
        chunklist([x.id, x.key, "a"], 2)  =>  [[?,{secret "k"}],["a"]] reads [0]
        chunklist([1, 2], sensitive(1))  =>  [[{secret 1}],[{secret 2}]]
        transpose({a = ["b"], c = [x.id]})  =>  ? reads [0]
        transpose({a = [x.key]})  =>  Error at @: a secret cannot be a map's key here, since keys are shown in plans (use it as a value, or encode the map with `jsonencode`)
        csvdecode("${x.key}\n1")  =>  [{secret {"k":{secret "1"}}}] reads [0]
        templatestring("$${a}", {a = 1, b = y.id})  =>  1
        templatestring("$${[a, b, 1]}", {a = x.id, b = x.key})  =>  [?,{secret "k"},1] reads [0]
        templatestring("a$${a}", {a = x.key})  =>  {secret "ak"} reads [0]
        templatestring(x.id, {a = x.key})  =>  {secret ?} reads [0]
        templatestring(x.text, {})  =>  {secret {"k":{secret 1}}} reads [0]
        [issensitive(x.key), issensitive(x), issensitive(x.id)]  =>  [true,false,?] reads [0]
        ephemeralasnull([x.key, 1])  =>  [{secret "k"},1] reads [0]
        [fileexists(x.id), fileset(".", x.id)]  =>  [?,?] reads [0]
        try([sha1(x.id), 1], [])  =>  [?,1] reads [0]
        try([cidrnetmask(x.id), 1], [])  =>  ? reads [0]
    "#]].assert_eq(&stack.table(&[
        "reverse([x.id, x.key, 1])",
        "reverse([y.id, 1])[0]",
        r#"chunklist([x.id, x.key, "a"], 2)"#,
        "chunklist([1, 2], sensitive(1))",
        r#"transpose({a = ["b"], c = [x.id]})"#,
        "transpose({a = [x.key]})",
        r#"csvdecode("${x.key}\n1")"#,
        r#"templatestring("$${a}", {a = 1, b = y.id})"#,
        r#"templatestring("$${[a, b, 1]}", {a = x.id, b = x.key})"#,
        r#"templatestring("a$${a}", {a = x.key})"#,
        "templatestring(x.id, {a = x.key})",
        "templatestring(x.text, {})",
        "[issensitive(x.key), issensitive(x), issensitive(x.id)]",
        "ephemeralasnull([x.key, 1])",
        r#"[fileexists(x.id), fileset(".", x.id)]"#,
        "try([sha1(x.id), 1], [])",
        "try([cidrnetmask(x.id), 1], [])",
    ]));
}

#[test]
fn no_function_quotes_a_secret_when_it_fails() {
    const TIME: &str = r#""2031-04-05T06:07:08Z""#;
    let mut stack = Stack::new();
    stack.node(
        X,
        json!({ "key": secret("qqq"), "n": secret(777.5), "big": secret(777) }),
    );
    for call in [
        "base64gunzip(x.key)",
        "chunklist([], x.n)",
        r#"cidrcontains("10.0.0.0/8", x.key)"#,
        "cidrnetmask(x.key)",
        r#"cidrsubnets("10.0.0.0/8", x.big)"#,
        r#"csvdecode("${x.key},${x.key}")"#,
        "fileexists(x.key)",
        "filemd5(x.key)",
        r#"fileset(".", x.key)"#,
        &format!("formatdate(x.key, {TIME})"),
        r#"formatdate("YY", x.key)"#,
        r#"indent(x.n, "")"#,
        "log(x.key, 2)",
        "parseint(x.key, 10)",
        "pow(x.n, x.n)",
        r#"rsadecrypt("", x.key)"#,
        "signum(x.n)",
        r#"templatestring("$${ ${x.key} }", {})"#,
        r#"templatestring("$${ ${x.key}() }", {})"#,
        r#"templatestring("$${ [a.${x.key}] }", {a = {}})"#,
        r#"templatestring("$${ file(\"${x.key}\") }", {})"#,
        r#"templatestring("$${tonumber(a)}", {a = x.key})"#,
        r#"templatestring("", {"${x.key} " = 1})"#,
        r#"textencodebase64("", x.key)"#,
        r#"textdecodebase64(x.key, "UTF-8")"#,
        &format!("timeadd({TIME}, x.key)"),
        &format!("timecmp({TIME}, x.key)"),
        r#"urldecode("%${x.key}")"#,
        r#"uuidv5(x.key, "")"#,
    ] {
        let answer = stack.eval(call);
        let is_discreet = !answer.contains("qqq") && !answer.contains("777");
        assert!(
            answer.starts_with("Error") && is_discreet,
            "{call}: {answer}"
        );
    }
}

#[test]
fn no_function_hides_that_a_value_is_still_encrypted() {
    let mut stack = Stack::new();
    stack.define(Definition::File {
        scope: ROOT,
        path: "f".into(),
        text: Ok("k\n\"ENC[AES256_GCM,data:x]\"\n".into()),
    });
    let encrypted = r#"csvdecode(file("f"))[0].k"#;
    let placeholder = r#""..PLACEHOLDER_k..""#;
    for (argument, call) in [
        (encrypted, "@"),
        (encrypted, "sha512(@)"),
        (encrypted, "strrev(@)"),
        (encrypted, "chunklist([sha1(@)], 1)"),
        (encrypted, "transpose({a = [@]})"),
        (encrypted, "templatestring(@, {})"),
        (encrypted, r#"templatestring("$${sha1(a)}", {a = @})"#),
        (encrypted, "try(parseint(@, 10), 0)"),
        (placeholder, "base64gzip(@)"),
        (placeholder, r#"textencodebase64(@, "UTF-16")"#),
        (r#""ENC[AES256_GCM,data:x]""#, "urlencode(@)"),
    ] {
        let answer = stack.eval(&call.replace('@', argument));
        assert!(answer.contains("encrypted with SOPS"), "{call}: {answer}");
    }
}
