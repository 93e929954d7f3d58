//! Running every template of a chart and of its subcharts.

use std::collections::BTreeMap;

use caisson_model::rendering::chart::ChartRequest;

use crate::budget;
use crate::chart::{Chart, File, Loaded};
use crate::functions::table_at;
use crate::manifests::Output;
use crate::template::{Machine, Source, compile};
use crate::value::{List, Map, MapType, Value, revision};

pub(crate) struct Rendering {
    /// These are in the order of their names.
    pub(crate) outputs: Vec<Output>,
    pub(crate) reads_revision: bool,
}

struct TemplateFile<'a> {
    chart: &'a Chart,
    file: &'a File,
    /// This is `.Template.BasePath`.
    base_path: String,
    /// This is `.`, which all templates of a chart share, and may change.
    context: Map,
}

/// What every chart's `.` has in common.
pub(crate) struct Surroundings {
    pub(crate) release: Value,
    pub(crate) capabilities: Value,
}

pub(crate) fn release(request: &ChartRequest) -> Value {
    let revision = request.revision.max(1);
    let release = Map::new();
    release.insert("Name", request.release.as_str());
    release.insert("Namespace", request.namespace.as_str());
    release.insert("Service", "Helm");
    release.insert("Revision", Value::int(revision.into()).of_revision());
    release.insert("IsInstall", Value::from(revision == 1).of_revision());
    release.insert("IsUpgrade", Value::from(revision > 1).of_revision());
    release.into()
}

pub(crate) fn render(
    machine: &mut Machine,
    chart: &Chart,
    values: Map,
    surroundings: &Surroundings,
) -> Loaded<Rendering> {
    let mut files = BTreeMap::new();
    collect(chart, chart.name(), values, surroundings, &mut files)?;
    // The last definition of a name wins, so a parent's beats a subchart's. Files run in this order
    // too, which shows when one of them changes the values.
    let mut files: Vec<_> = files.into_iter().collect();
    files.sort_by_key(|(name, _)| name.matches('/').count());
    files.reverse();
    for (name, template) in &files {
        budget::spend(100 + template.file.content.len() / 4)?;
        machine.add(compile(Source {
            name: name.as_str().into(),
            path: Some(template.chart.shown_path(&template.file.path)),
            text: template.file.content.clone(),
        })?);
    }

    let (mut outputs, mut reads_revision, mut bytes) = (Vec::new(), false, 0);
    for (name, template) in files.into_iter().filter(|(name, _)| !is_partial(name)) {
        let identity = Map::new().with_type(MapType::Values);
        identity.insert("Name", name.as_str());
        identity.insert("BasePath", template.base_path);
        template.context.insert("Template", identity);
        revision::take_use();
        let text = machine.render(&name, template.context.with_type(MapType::Values).into())?;
        bytes += text.len();
        budget::check_text(bytes)?;
        if !name.ends_with("NOTES.txt") {
            reads_revision |= revision::take_use();
            let label = format!(
                "{} (as rendered)",
                template.chart.shown_path(&template.file.path)
            );
            outputs.push(Output { name, label, text });
        }
    }
    outputs.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(Rendering {
        outputs,
        reads_revision,
    })
}

fn is_partial(path: &str) -> bool {
    path.rsplit('/')
        .next()
        .is_some_and(|name| name.starts_with('_'))
}

/// Adds the templates of a chart that Helm calls by this name, and returns the chart's `.`.
fn collect<'a>(
    chart: &'a Chart,
    name: &str,
    values: Map,
    surroundings: &Surroundings,
    templates: &mut BTreeMap<String, TemplateFile<'a>>,
) -> Loaded<Map> {
    budget::spend(20 * (chart.files.len() + chart.templates.len()))?;
    let subcharts = Map::new();
    for subchart in &chart.subcharts {
        let own_name = format!("{name}/charts/{}", subchart.name());
        let own_values = table_at(&values, subchart.name()).unwrap_or_else(Map::new);
        let context = collect(subchart, &own_name, own_values, surroundings, templates)?;
        subcharts.insert(subchart.name(), context);
    }
    let files = Map::new().with_type(MapType::Files);
    for file in chart.files.iter() {
        files.insert(file.path.as_str(), List::of_bytes(file.content.clone()));
    }

    let context = Map::new();
    context.insert("Chart", chart.metadata.to_value(name == chart.name()));
    context.insert("Values", values.with_type(MapType::Values));
    context.insert("Files", files);
    context.insert("Subcharts", subcharts);
    context.insert("Release", surroundings.release.clone());
    context.insert("Capabilities", surroundings.capabilities.clone());
    for file in chart.templates.iter() {
        if !chart.metadata.is_library() || is_partial(&file.path) {
            let template = TemplateFile {
                chart,
                file,
                base_path: format!("{name}/templates"),
                context: context.clone(),
            };
            templates.insert(format!("{name}/{}", file.path), template);
        }
    }
    Ok(context)
}
