//! `Chart.yaml`, and `.Chart`.

mod fields;

use std::collections::BTreeSet;

use self::fields::Fields;
use super::Loaded;
use crate::sprig::semver::Version;
use crate::value::{List, ListType, Map, MapType, Text, Value};

/// These are the plain strings of `Chart.yaml` that only templates read, with their names there.
const DESCRIPTIVE_FIELDS: [(&str, &str); 6] = [
    ("appVersion", "AppVersion"),
    ("condition", "Condition"),
    ("description", "Description"),
    ("home", "Home"),
    ("icon", "Icon"),
    ("tags", "Tags"),
];

#[derive(Clone)]
pub(crate) struct Metadata {
    /// An alias replaces this.
    pub(crate) name: String,
    pub(crate) version: String,
    pub(super) api_version: String,
    pub(crate) kube_version: String,
    chart_type: String,
    pub(crate) is_deprecated: bool,
    /// Helm treats a chart with an empty list otherwise than one with none.
    pub(super) dependencies: Option<Vec<Dependency>>,
    /// These are the other entries of `.Chart`.
    description: Vec<(Text, Value)>,
}

#[derive(Clone)]
pub(super) struct Dependency {
    pub(super) name: String,
    pub(super) alias: String,
    pub(super) version: String,
    repository: String,
    pub(super) condition: String,
    pub(super) tags: Vec<String>,
    pub(super) is_enabled: bool,
    pub(super) imports: Vec<Import>,
}

/// An entry of `import-values`. Both are paths with dots, and `.` is the root.
#[derive(Clone)]
pub(super) struct Import {
    pub(super) child: String,
    pub(super) parent: String,
}

impl Metadata {
    pub(super) fn read(file: &str, text: &Text) -> Loaded<Self> {
        let fields = Fields::of_file(file, text)?;
        let api_version = fields.line("apiVersion")?;
        let metadata = Self {
            name: fields.line("name")?,
            version: fields.text("version")?,
            api_version: if api_version.is_empty() {
                "v1".to_owned()
            } else {
                api_version
            },
            kube_version: fields.line("kubeVersion")?,
            chart_type: fields.text("type")?,
            is_deprecated: fields.flag("deprecated")?,
            dependencies: read_dependencies(&fields)?,
            description: read_description(&fields)?,
        };
        metadata.check(&fields)?;
        Ok(metadata)
    }

    /// A chart of API version 1 lists its dependencies in `requirements.yaml`.
    pub(super) fn read_requirements(&mut self, file: &str, text: &Text) -> Loaded<()> {
        if let Some(dependencies) = read_dependencies(&Fields::of_file(file, text)?)? {
            self.dependencies = Some(dependencies);
        }
        Ok(())
    }

    fn check(&self, fields: &Fields) -> Loaded<()> {
        if !matches!(self.api_version.as_str(), "v1" | "v2") {
            return Err(fields.problem("apiVersion", "is not known", "write `apiVersion: v2`"));
        }
        if matches!(self.name.as_str(), "" | "." | "..") || self.name.contains('/') {
            let help = "write a name without slashes, such as `name: web`";
            return Err(fields.problem("name", "is not a chart's name", help));
        }
        if Version::parse(&self.version).is_none() {
            let help = "write a version such as `version: 1.0.0`";
            return Err(fields.problem("version", "is not a semantic version", help));
        }
        if !matches!(self.chart_type.as_str(), "" | "application" | "library") {
            return Err(fields.problem("type", "is not known", "write `application` or `library`"));
        }
        Ok(())
    }

    pub(crate) fn is_library(&self) -> bool {
        self.chart_type == "library"
    }

    /// Returns `.Chart`, which in Helm 4 is a map.
    pub(crate) fn to_value(&self, is_root: bool) -> Value {
        let chart: Map = self.description.iter().cloned().collect();
        chart.insert("Name", self.name.as_str());
        chart.insert("Version", self.version.as_str());
        chart.insert("APIVersion", self.api_version.as_str());
        chart.insert("KubeVersion", self.kube_version.as_str());
        chart.insert("Type", self.chart_type.as_str());
        chart.insert("Deprecated", self.is_deprecated);
        chart.insert("IsRoot", is_root);
        let dependencies = self.dependencies.iter().flatten().map(Dependency::to_value);
        chart.insert("Dependencies", List::new(dependencies.collect()));
        chart.into()
    }
}

fn list_of(texts: &[String]) -> Value {
    let items = texts.iter().map(|text| text.as_str().into());
    List::typed(ListType::Any, items.collect()).into()
}

fn read_description(fields: &Fields) -> Loaded<Vec<(Text, Value)>> {
    let mut entries = Vec::new();
    for (key, name) in DESCRIPTIVE_FIELDS {
        entries.push((name.into(), fields.line(key)?.into()));
    }
    entries.push(("Sources".into(), list_of(&fields.lines("sources")?)));
    entries.push(("Keywords".into(), list_of(&fields.lines("keywords")?)));

    let mut maintainers = Vec::new();
    for fields in fields.list("maintainers")?.unwrap_or_default() {
        let maintainer = Map::new();
        for (key, name) in [("name", "Name"), ("email", "Email"), ("url", "URL")] {
            maintainer.insert(name, fields.line(key)?);
        }
        maintainers.push(maintainer.into());
    }
    entries.push(("Maintainers".into(), List::new(maintainers).into()));

    let annotations = match fields.texts_by_key("annotations")? {
        Some(texts) => Map::from_iter(texts).with_type(MapType::Strings),
        None => Map::nil(MapType::Strings),
    };
    entries.push(("Annotations".into(), annotations.into()));
    Ok(entries)
}

fn read_dependencies(fields: &Fields) -> Loaded<Option<Vec<Dependency>>> {
    let Some(list) = fields.list("dependencies")? else {
        return Ok(None);
    };
    let mut dependencies = Vec::new();
    let mut names = BTreeSet::new();
    for fields in list {
        let dependency = Dependency::read(&fields)?;
        if !names.insert(dependency.final_name().to_owned()) {
            let help = "give each an `alias` of its own";
            return Err(fields.problem("name", "is that of another dependency too", help));
        }
        dependencies.push(dependency);
    }
    Ok(Some(dependencies))
}

impl Dependency {
    fn read(fields: &Fields) -> Loaded<Self> {
        let alias = fields.text("alias")?;
        if !alias
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
        {
            let help = "use only letters, digits, `_` and `-`";
            return Err(fields.problem("alias", "has a character that is not allowed", help));
        }
        let mut imports = Vec::new();
        for entry in fields.list("import-values")?.unwrap_or_default() {
            imports.push(match entry.as_str() {
                Some(export) => Import {
                    child: format!("exports.{export}"),
                    parent: ".".to_owned(),
                },
                None => Import {
                    child: entry.text("child")?,
                    parent: entry.text("parent")?,
                },
            });
        }
        Ok(Self {
            name: fields.line("name")?,
            alias,
            version: fields.line("version")?,
            repository: fields.line("repository")?,
            condition: fields.line("condition")?,
            tags: fields.lines("tags")?,
            is_enabled: fields.flag("enabled")?,
            imports,
        })
    }

    /// Returns the key under which the subchart's values are.
    pub(super) fn final_name(&self) -> &str {
        if self.alias.is_empty() {
            &self.name
        } else {
            &self.alias
        }
    }

    fn to_value(&self) -> Value {
        let dependency = Map::new();
        dependency.insert("Name", self.name.as_str());
        dependency.insert("Alias", self.alias.as_str());
        dependency.insert("Version", self.version.as_str());
        dependency.insert("Repository", self.repository.as_str());
        dependency.insert("Condition", self.condition.as_str());
        dependency.insert("Tags", list_of(&self.tags));
        dependency.insert("Enabled", self.is_enabled);
        let imports = self.imports.iter().map(|import| {
            let paths = Map::new().with_type(MapType::Strings);
            paths.insert("child", import.child.as_str());
            paths.insert("parent", import.parent.as_str());
            paths.into()
        });
        dependency.insert("ImportValues", List::new(imports.collect()));
        dependency.into()
    }
}
