//! The keys that each part of a stack file takes.

pub(crate) const FILE: &[&str] = &[
    "name",
    "state",
    "drivers",
    "inputs",
    "checks",
    "sources",
    "valuesFrom",
    "values",
    "substitute",
    "substituteFrom",
    "variables",
    "environments",
    "locals",
    "lookups",
    "resources",
    "stacks",
    "outputs",
    "removed",
];

pub(crate) const RESOURCE: &[&str] = &[
    "type",
    "config",
    "driver",
    "forEach",
    "key",
    "when",
    "dependsOn",
    "protected",
    "deletionPolicy",
    "ignoreChanges",
    "createBeforeDestroy",
    "replaceOn",
    "adopt",
    "import",
    "movedFrom",
    "waitFor",
    "failWhen",
    "once",
    "timeout",
];

pub(crate) const LOOKUP: &[&str] = &[
    "type",
    "config",
    "driver",
    "forEach",
    "key",
    "when",
    "dependsOn",
    "timeout",
];

/// A lookup that reads the outputs of another root stack.
pub(crate) const STACK_LOOKUP: &[&str] = &["stack", "env", "state", "forEach", "key", "when"];

pub(crate) const STACK: &[&str] = &[
    "source",
    "chart",
    "manifests",
    "values",
    "valuesFrom",
    "release",
    "namespace",
    "createNamespace",
    "forceConflicts",
    "includeCrds",
    "apiVersions",
    "patches",
    "wait",
    "timeout",
    "drivers",
    "forEach",
    "key",
    "when",
    "dependsOn",
    "movedFrom",
    "adopt",
    "deletionPolicy",
];

/// The keys of any nested stack that are checked only after evaluation.
pub(super) const STACK_BODY: &[&str] = &["drivers", "movedFrom", "adopt", "deletionPolicy"];

/// The further such keys of a stack that has `chart` or `manifests`.
pub(super) const GENERATED_BODY: &[&str] = &[
    "manifests",
    "release",
    "namespace",
    "createNamespace",
    "forceConflicts",
    "includeCrds",
    "apiVersions",
    "patches",
    "wait",
    "timeout",
];

pub(crate) const CHART: &[&str] = &["repo", "name", "version"];

pub(crate) const PATCH: &[&str] = &[
    "target",
    "patch",
    "protected",
    "deletionPolicy",
    "ignoreChanges",
    "adopt",
    "once",
    "timeout",
];

pub(crate) const CHECK: &[&str] = &["assert", "message"];

pub(crate) const DRIVER: &[&str] = &[
    "source",
    "sha256",
    "config",
    "readConfig",
    "allow",
    "credentials",
    "readCredentials",
    "limits",
    "forEach",
    "key",
    "when",
];

pub(crate) const ENVIRONMENT: &[&str] = &["state", "valuesFrom", "values", "removed"];

pub(crate) const VALUES_FROM: &[&str] = &[
    "file",
    "kind",
    "name",
    "namespace",
    "valuesKey",
    "targetPath",
    "literal",
    "optional",
];

pub(crate) const SUBSTITUTE_FROM: &[&str] = &["kind", "name", "namespace", "optional"];

pub(crate) const VARIABLE: &[&str] = &["name", "secret"];

/// Names that already mean something in an expression.
pub(crate) const RESERVED: &[&str] = &[
    "values", "locals", "each", "env", "self", "true", "false", "null",
];

/// Returns whether a top-level key is left alone. `x-` keys are a home for anchors, and `$schema`
/// tells an editor how to check a JSON file.
pub(super) fn is_extension(key: &str) -> bool {
    key.starts_with("x-") || key == "$schema"
}
