//! The functions of OpenTofu that Caisson will not have, and what to use in their place.

use crate::data::Failure;

const DIFFERS: &str = "its result would differ in every plan";
const READS_MACHINE: &str = "its result would depend on the machine that runs the plan";
const OBSOLETE: &str = "OpenTofu has dropped it too";

/// Returns the failure for a call of such a function, or `None` for any other name.
pub(super) fn explain(name: &str) -> Option<Failure> {
    let (reason, advice) = match name {
        "timestamp" | "plantimestamp" => (
            DIFFERS,
            "pass the time in, as with `--set now=$(date -u +%FT%TZ)`, and read `values.now`",
        ),
        "uuid" => (
            DIFFERS,
            "use `uuidv5` to derive one from a name, or a `random.id` resource, which keeps its \
             value",
        ),
        "bcrypt" => (
            DIFFERS,
            "make the hash once, as with `htpasswd -nB NAME`, and pass it in a secret variable",
        ),
        "abspath" => (
            READS_MACHINE,
            "write the path from the stack's folder, or list a variable such as `PWD` under \
             `variables`",
        ),
        "pathexpand" => (
            READS_MACHINE,
            "list `HOME` under `variables`, and write `${HOME}` in place of `~`",
        ),
        "list" => (OBSOLETE, "write `[a, b]`, or `tolist([a, b])`"),
        "map" => (OBSOLETE, "write `{a = b}`, or `tomap({a = b})`"),
        _ => return None,
    };
    Some(Failure::new(format!("there is no function `{name}`, because {reason}")).help(advice))
}
