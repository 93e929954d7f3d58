//! Running a kustomization's transformers: those that its keys stand for, in kustomize's order, and
//! the built-in ones that it lists under `transformers`.

use caisson_common::data::Outcome;

use super::configuration::Configuration;
use super::defaults::{self, Purpose};
use super::field_spec::{self, FieldSpec};
use super::file::Kustomization;
use super::images::Image;
use super::metadata::{self, End, Namespace, Subjects};
use super::patches::Patch;
use super::replacements;
use super::resource::Resource;
use crate::field::Field;
use crate::view::View;

const PATCH_KEYS: &[&str] = &["path", "patch", "target", "options"];

/// Each has its kind, and its keys beside those of every object.
const BUILTINS: &[(&str, &[&str])] = &[
    ("AnnotationsTransformer", &["annotations", "fieldSpecs"]),
    ("ImageTagTransformer", &["imageTag", "fieldSpecs"]),
    ("LabelTransformer", &["labels", "fieldSpecs"]),
    (
        "NamespaceTransformer",
        &["fieldSpecs", "unsetOnly", "setRoleBindingSubjects"],
    ),
    ("PatchJson6902Transformer", &["target", "path", "jsonOp"]),
    ("PatchStrategicMergeTransformer", &["paths", "patches"]),
    ("PatchTransformer", PATCH_KEYS),
    (
        "PrefixSuffixTransformer",
        &["prefix", "suffix", "fieldSpecs"],
    ),
    ("PrefixTransformer", &["prefix", "fieldSpecs"]),
    ("ReplacementTransformer", &["replacements"]),
    ("ReplicaCountTransformer", &["replica", "fieldSpecs"]),
    ("SuffixTransformer", &["suffix", "fieldSpecs"]),
];

pub(super) struct Transformer<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) kustomization: &'a Kustomization,
    pub(super) resources: &'a mut Vec<Resource>,
}

/// Returns whether an entry that may be a path is rather the text of an object.
pub(super) fn is_inline(entry: &str) -> bool {
    entry.contains('\n') || entry.starts_with('{')
}

impl Transformer<'_> {
    pub(super) fn run_settings(&mut self, configuration: &Configuration) -> Outcome<()> {
        let kustomization = self.kustomization;
        let settings = &kustomization.settings;
        self.merge_all(&settings.get("patchesStrategicMerge"))?;
        for entry in &kustomization.patches {
            entry.allow(PATCH_KEYS)?;
            self.patch(&Patch::of(entry, "patch"))?;
        }
        let namespace = Namespace {
            name: kustomization.namespace.text()?,
            fields: configuration.fields(Purpose::Namespace),
            is_for_unset_only: false,
            subjects: Subjects::NamedDefault,
        };
        namespace
            .apply(self.resources)
            .map_err(|failure| kustomization.namespace.blame(failure))?;
        self.rename(
            End::Front,
            &kustomization.name_prefix,
            &configuration.fields(Purpose::Prefix),
        )?;
        self.rename(
            End::Back,
            &kustomization.name_suffix,
            &configuration.fields(Purpose::Suffix),
        )?;
        for entry in settings.get("labels").items()? {
            metadata::add_pairs(
                self.resources,
                &entry.get("pairs"),
                &label_fields(&entry, configuration)?,
            )?;
        }
        for (key, purpose) in [
            ("commonLabels", Purpose::SelectorLabels),
            ("commonAnnotations", Purpose::Annotations),
        ] {
            let pairs = settings.get(key);
            if !pairs.is_empty() {
                metadata::add_pairs(self.resources, &pairs, &configuration.fields(purpose))?;
            }
        }
        for entry in settings.get("patchesJson6902").items()? {
            entry.allow(PATCH_KEYS)?;
            self.patch_as_json_6902(&entry, "patch")?;
        }
        for entry in settings.get("replicas").items()? {
            metadata::set_replicas(
                self.resources,
                &entry,
                &configuration.fields(Purpose::Replicas),
            )?;
        }
        for image in &kustomization.images {
            image.apply(self.resources, &configuration.fields(Purpose::Images))?;
        }
        self.replace(&settings.get("replacements"))
    }

    pub(super) fn run_builtin(&mut self, settings: &Field) -> Outcome<()> {
        let kind = settings.get("kind").required_text()?;
        let is_builtin = &*settings.get("apiVersion").text()? == "builtin";
        let Some((_, keys)) = BUILTINS
            .iter()
            .find(|(name, _)| is_builtin && **name == *kind)
        else {
            let failure = settings
                .get("kind")
                .error(format!("the transformer `{kind}` is not supported"));
            if is_builtin {
                return Err(failure.suggest(&kind, BUILTINS.iter().map(|(name, _)| *name)));
            }
            return Err(
                failure.help("Caisson runs no plugins, only those with `apiVersion: builtin`")
            );
        };
        settings.allow(&[&["apiVersion", "kind", "metadata"], *keys].concat())?;
        let fields = FieldSpec::read_all(&settings.get("fieldSpecs"))?;
        match &*kind {
            "AnnotationsTransformer" => {
                metadata::add_pairs(self.resources, &settings.get("annotations"), &fields)
            }
            "ImageTagTransformer" => {
                Image::read(&settings.get("imageTag"))?.apply(self.resources, &fields)
            }
            "LabelTransformer" => {
                metadata::add_pairs(self.resources, &settings.get("labels"), &fields)
            }
            "NamespaceTransformer" => namespace_of(settings, fields)?
                .apply(self.resources)
                .map_err(|failure| settings.blame(failure)),
            "PatchJson6902Transformer" => self.patch_as_json_6902(settings, "jsonOp"),
            "PatchStrategicMergeTransformer" => {
                self.merge_all(&settings.get("paths"))?;
                if settings.get("patches").is_absent() {
                    return Ok(());
                }
                self.patch(&Patch::of(settings, "patches"))
            }
            "PatchTransformer" => self.patch(&Patch::of(settings, "patch")),
            "ReplacementTransformer" => self.replace(&settings.get("replacements")),
            "ReplicaCountTransformer" => {
                metadata::set_replicas(self.resources, &settings.get("replica"), &fields)
            }
            _ if fields.is_empty() => Err(settings.error(format!("a {kind} needs `fieldSpecs`"))),
            _ => {
                self.rename(End::Front, &settings.get("prefix"), &fields)?;
                self.rename(End::Back, &settings.get("suffix"), &fields)
            }
        }
    }

    fn patch(&mut self, patch: &Patch) -> Outcome<()> {
        patch.apply(self.view, self.kustomization, self.resources)
    }

    fn patch_as_json_6902(&mut self, entry: &Field, text_key: &str) -> Outcome<()> {
        self.patch(&Patch {
            is_json_6902: true,
            ..Patch::of(entry, text_key)
        })
    }

    /// Each entry is the path of a strategic merge patch, or its text.
    fn merge_all(&mut self, list: &Field) -> Outcome<()> {
        for entry in list.items()? {
            let mut patch = Patch::default();
            if is_inline(&entry.text()?) {
                patch.text = entry.clone();
            } else {
                patch.path = entry.clone();
            }
            self.patch(&Patch { entry, ..patch })?;
        }
        Ok(())
    }

    fn rename(&mut self, end: End, addition: &Field, fields: &[FieldSpec]) -> Outcome<()> {
        metadata::extend_names(self.resources, end, &addition.text()?, fields)
            .map_err(|failure| addition.blame(failure))
    }

    fn replace(&mut self, list: &Field) -> Outcome<()> {
        replacements::apply_all(self.view, self.kustomization, list, self.resources)
    }
}

fn label_fields(entry: &Field, configuration: &Configuration) -> Outcome<Vec<FieldSpec>> {
    entry.allow(&["pairs", "includeSelectors", "includeTemplates", "fields"])?;
    let mut fields = FieldSpec::read_all(&entry.get("fields"))?;
    field_spec::extend(&mut fields, configuration.fields(Purpose::Labels));
    let more = if entry.get("includeSelectors").flag()? {
        configuration.fields(Purpose::SelectorLabels)
    } else if entry.get("includeTemplates").flag()? {
        configuration.fields(Purpose::TemplateLabels)
    } else {
        vec![defaults::created("", "metadata/labels")]
    };
    field_spec::extend(&mut fields, more);
    Ok(fields)
}

fn namespace_of(settings: &Field, fields: Vec<FieldSpec>) -> Outcome<Namespace> {
    let choices = ["defaultOnly", "allServiceAccounts", "none"];
    Ok(Namespace {
        name: settings.get("metadata").get("namespace").text()?,
        fields,
        is_for_unset_only: settings.get("unsetOnly").flag()?,
        subjects: match &*settings.get("setRoleBindingSubjects").choice(&choices)? {
            "allServiceAccounts" => Subjects::ServiceAccounts,
            "none" => Subjects::None,
            _ => Subjects::NamedDefault,
        },
    })
}
