//! Functions that are asked for too much must name a limit, and never trap.

use super::{failure, printed};

const HUGE: &str = "9223372036854775807";

fn assert_stopped(template: &str) {
    let message = failure(&template.replace("HUGE", HUGE));
    assert!(message.contains("the limit of"), "{template}: {message}");
}

#[test]
fn one_call_that_would_build_too_much_is_refused() {
    for pipeline in [
        "until HUGE",
        "until 4294967297",
        "untilStep HUGE -HUGE -1",
        "seq 4294967296",
        "repeat HUGE `a`",
        "repeat 4294967296 `a`",
        "indent HUGE `a`",
        "repeat 100000 \"\\n\" | nindent 100000",
        "randAlphaNum HUGE",
        "randBytes HUGE",
        "repeat 100000 `a` | replace `` (repeat 100000 `b`)",
        "repeat 30000000 `a` | splitList ``",
        "until 100000 | join (repeat 100000 `b`)",
        "repeat 100000 `a` | wrapWith 1 (repeat 100000 `b`)",
        "until 100000 | printf `%1000000d`",
        "until 100000 | printf `%.1000000x`",
        "until 100000 | uniq",
        "regexMatch `(a{1000}){20}b` (repeat 1000000 `a`)",
        "regexFindAll `a.*b|a` (repeat 200000 `a`) -1",
        "regexFindAll `a*b|a` (repeat 6000 `a`) -1",
        "regexFindAll `(?s)a.*b|a` (repeat 6000 \"a\\n\") -1",
        "regexFindAll `a[^b]*b|a` (repeat 6000 \"a\\n\") -1",
        "regexReplaceAll `.+` (repeat 100000 `a`) (repeat 100000 `$0`)",
        "date (repeat 10000000 `1`) 0",
    ] {
        assert_stopped(&format!("{{{{ {pipeline} }}}}"));
    }
}

#[test]
fn a_map_inside_itself_is_refused() {
    let maps = "{{ $a := dict }}{{ $_ := set $a `k` $a }}{{ $b := dict }}{{ $_ := set $b `k` $b }}";
    for pipeline in [
        "deepCopy $a",
        "deepEqual $a $b",
        "merge $a $b",
        "quote $a",
        "printf `%#v` $a",
        "toPrettyJson $a",
    ] {
        assert_stopped(&format!("{maps}{{{{ {pipeline} }}}}"));
    }
}

#[test]
fn a_value_that_doubles_in_a_loop_is_stopped() {
    for (start, pipeline) in [
        ("list 1", "concat $a $a"),
        ("list 1", "list $a $a | deepCopy"),
        ("list 1", "append $a 1"),
        ("`\\`", "quote $a"),
        ("`a`", "cat $a $a"),
        ("`a`", "b64enc $a"),
        ("`a`", "printf `%x` $a"),
    ] {
        assert_stopped(&format!(
            "{{{{ $a := {start} }}}}{{{{ range 1000000 }}}}{{{{ $a = {pipeline} }}}}{{{{ end }}}}"
        ));
    }
}

#[test]
fn slow_calls_in_a_loop_are_stopped() {
    for pipeline in [
        "genCA `a` 1",
        "genPrivateKey `ecdsa`",
        "bcrypt `a`",
        "derivePassword 1 `pin` `a` `b` `c`",
        "regexMatch (print `a{900}` .) `a`",
        "uuidv4",
    ] {
        assert_stopped(&format!(
            "{{{{ range 100000000 }}}}{{{{ $_ := {pipeline} }}}}{{{{ end }}}}"
        ));
    }
}

#[test]
fn a_huge_count_that_builds_nothing_is_no_mistake() {
    let template = "{{ repeat HUGE `` }}{{ trunc -HUGE `a` }}{{ wrap HUGE `b` }}\
                    {{ abbrev HUGE `c` }}{{ chunk HUGE (list 1) }}{{ untilStep 0 HUGE HUGE }}";
    assert_eq!(printed(&template.replace("HUGE", HUGE)), "abc[[1]][0]");
}

#[test]
fn a_pattern_that_stays_in_its_line_may_match_in_many_lines() {
    let template = "{{ regexFindAll `a.*b|a` (repeat 20000 \"a\\n\") -1 | len }}";
    assert_eq!(printed(template), "20000");
}

#[test]
fn a_signature_on_the_larger_curve_is_dearer() {
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap();
    let template = "{{ range 60 }}{{ $_ := genCAWithKey `a` 1 `KEY` }}{{ end }}";
    assert_stopped(&template.replace("KEY", &key.serialize_pem()));
}

#[test]
fn a_loop_of_slow_values_is_stopped() {
    for (call, limit) in [
        ("genPrivateKey `rsa`", "8 new RSA or DSA keys"),
        ("genPrivateKey `dsa`", "8 new RSA or DSA keys"),
        ("genCA `a` 1", "48 new certificate keys"),
    ] {
        let template = "{{ range 1000000 }}{{ $_ := CALL }}{{ end }}";
        let message = failure(&template.replace("CALL", call));
        assert!(message.contains(limit), "{message}");
    }
}

#[test]
fn a_template_that_refuses_the_stand_in_for_a_key_gets_a_real_one() {
    let template = "{{ $key := (genCA `a` 1).Key }}\
                    {{ if not (contains `BEGIN RSA` $key) }}{{ fail `not RSA` }}{{ end }}made";
    assert_eq!(printed(template), "made");
}
