//! Evaluates and checks the keys that only a stack with `chart` or `manifests` has.

use caisson_model::rendering::manifests::Patch;
use caisson_model::values::NodeId;
use caisson_model::{Diagnostic, FieldPath, Map, Segment, Span, Value};
use caisson_syntax::Node;

use crate::resolve::directives::{BOOLEAN, KeyReader, as_boolean, as_list, as_text, span_at};
use crate::resolve::scope::ResourceDefaults;
use crate::resolve::task::Task;
use crate::resolve::unresolved::ResolveResult;
use crate::resolve::walk::Walk;
use crate::stack::model::Generator;

/// Helm's limit leaves room in a label for what a chart adds to the name.
const LONGEST_RELEASE: usize = 53;
const LONGEST_NAMESPACE: usize = 63;
const DEFAULT_TIMEOUT_MS: u64 = 600_000;

pub(super) struct Settings {
    /// The entries of `manifests`, each with its place.
    pub manifests: Vec<(String, Span)>,
    pub release: String,
    /// Where this is `None`, the driver's namespace is used.
    pub namespace: Option<String>,
    pub creates_namespace: bool,
    pub forces_conflicts: bool,
    pub includes_crds: bool,
    pub api_versions: Vec<String>,
    pub patches: Vec<StackPatch>,
    pub waits: bool,
    /// This bounds each hook, and the wait for each object.
    pub timeout_ms: u64,
}

/// An entry of `patches`.
pub(super) struct StackPatch {
    pub fields: Patch,
    /// The resource keys that it gives, such as `protected`. They have been checked.
    pub resource_keys: Map,
    pub span: Span,
}

impl Settings {
    pub(super) async fn evaluate(
        walk: &Walk<'_>,
        task: &Task<'_>,
        generator: &Generator,
        reads: &mut Vec<NodeId>,
    ) -> ResolveResult<Self> {
        let yaml = &generator.settings;
        let body = walk.evaluate(task, yaml, reads).await?;
        for (key, value) in body.as_map().into_iter().flat_map(Map::iter) {
            walk.require_known(task.node, reads, value, &format!("its `{key}`"))?;
        }

        let mut mistakes = Vec::new();
        let patches = read_patches(yaml, &body, &mut mistakes);
        let mut settings = Self::read(yaml, &body, patches, &mut mistakes);
        if generator.chart.is_none() && matches!(body.field("manifests"), None | Some(Value::Null))
        {
            let error = Diagnostic::error("`manifests` has no value").help("list files or folders");
            mistakes.push(error.at(generator.resource.type_span.clone()));
        }
        if generator.chart.is_some() && settings.release.is_empty() && mistakes.is_empty() {
            settings.release.clone_from(&task.block.header().name);
            if !is_name(&settings.release, LONGEST_RELEASE, "-.") {
                let message = format!("`{}` cannot be the name of a release", settings.release);
                let help = "add `release`, with a name of lower-case letters, digits and `-`";
                mistakes.push(Diagnostic::error(message).help(help));
            }
        }
        walk.fail_on_any(task.node, mistakes)?;
        Ok(settings)
    }

    fn read(
        yaml: &Node,
        body: &Value,
        patches: Vec<StackPatch>,
        mistakes: &mut Vec<Diagnostic>,
    ) -> Self {
        const PATHS: &str = "a list of files, folders and globs, such as [k8s/*.yaml]";
        const RELEASE: &str = "a name of at most 53 lower-case letters, digits and `-`";
        const NAMESPACE: &str = "a name of at most 63 lower-case letters, digits and `-`";
        const VERSIONS: &str = "a list such as [monitoring.coreos.com/v1]";
        let as_texts = |value: &Value| as_list(value, as_text);
        let as_paths = |value: &Value| as_texts(value).or_else(|| Some(vec![as_text(value)?]));
        let as_release =
            |value: &Value| as_text(value).filter(|name| is_name(name, LONGEST_RELEASE, "-."));
        let as_namespace =
            |value: &Value| as_text(value).filter(|name| is_name(name, LONGEST_NAMESPACE, "-"));

        let mut reader = KeyReader::new(yaml, body, mistakes);
        let mut manifests = Vec::new();
        for (index, path) in (0..).zip(
            reader
                .read("manifests", PATHS, as_paths)
                .unwrap_or_default(),
        ) {
            let place = FieldPath::key("manifests").join(Segment::Index(index));
            manifests.push((path, span_at(yaml, &place)));
        }
        let settings = Self {
            manifests,
            release: reader
                .read("release", RELEASE, as_release)
                .unwrap_or_default(),
            namespace: reader.read("namespace", NAMESPACE, as_namespace),
            creates_namespace: reader.flag("createNamespace"),
            forces_conflicts: reader.flag("forceConflicts"),
            includes_crds: reader
                .read("includeCrds", BOOLEAN, as_boolean)
                .unwrap_or(true),
            api_versions: reader
                .read("apiVersions", VERSIONS, as_texts)
                .unwrap_or_default(),
            patches,
            waits: reader.flag("wait"),
            timeout_ms: reader.settings().timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS),
        };
        if settings.creates_namespace && yaml.get("namespace").is_none() {
            let error = Diagnostic::error("`createNamespace` needs a `namespace`")
                .help("name the namespace to create");
            mistakes.push(error.at(span_at(yaml, &FieldPath::key("createNamespace"))));
        }
        settings
    }
}

/// The loader has checked that the list and its maps are written out.
fn read_patches(yaml: &Node, body: &Value, mistakes: &mut Vec<Diagnostic>) -> Vec<StackPatch> {
    let mut patches = Vec::new();
    let (Some(written), Some(Value::List(evaluated))) =
        (yaml.get("patches"), body.field("patches"))
    else {
        return patches;
    };
    for (node, value) in written.items().unwrap_or_default().iter().zip(evaluated) {
        KeyReader::new(node, value, mistakes).directives(ResourceDefaults::default());
        let mut resource_keys = value.as_map().cloned().unwrap_or_default();
        let fields = Patch {
            target: resource_keys.remove("target").unwrap_or_default(),
            patch: resource_keys.remove("patch").unwrap_or_default(),
        };
        patches.push(StackPatch {
            fields,
            resource_keys,
            span: node.span(),
        });
    }
    patches
}

/// Returns whether Kubernetes takes the text as a name, where it allows this punctuation.
fn is_name(text: &str, longest: usize, punctuation: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    text.len() <= longest
        && text.starts_with(is_plain)
        && text.ends_with(is_plain)
        && text
            .chars()
            .all(|letter| is_plain(letter) || punctuation.contains(letter))
}
