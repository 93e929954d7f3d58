//! Which subcharts are rendered and under which names, and what is imported from their values.

use super::coalesce::{Nulls, deep_copy, fill_in, with_defaults};
use super::metadata::Dependency;
use super::{Chart, Loaded, is_compatible};
use crate::functions::{table_at, value_at};
use crate::value::{Data, Map};
use crate::{budget, problems};

/// Helm checks this for the outermost chart alone, and whether or not a dependency is turned on.
pub(crate) fn check_presence(chart: &Chart) -> Loaded<()> {
    let mut missing = Vec::new();
    for dependency in chart.metadata.dependencies.iter().flatten() {
        if !chart
            .subcharts
            .iter()
            .any(|subchart| subchart.name() == dependency.name)
        {
            missing.push(format!("`{}`", dependency.name));
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let (name, folder) = (chart.name(), chart.shown_path("charts"));
    Err(problems::with_help(
        format!(
            "the chart `{name}` depends on {}, which `{folder}` lacks",
            missing.join(", ")
        ),
        "run `helm dependency build` in the chart's folder, or use the packaged chart",
    ))
}

/// Applies aliases, conditions and tags, and then `import-values`.
pub(crate) fn select_subcharts(chart: &mut Chart, user: &Map) -> Loaded<()> {
    select(chart, user, "")?;
    import_values(chart)
}

/// `path` leads from the root of the values to those of this chart, and ends with a dot.
fn select(chart: &mut Chart, given: &Map, path: &str) -> Loaded<()> {
    let Some(mut dependencies) = chart.metadata.dependencies.take() else {
        return Ok(());
    };
    chart.subcharts = under_final_names(&chart.subcharts, &mut dependencies)?;
    let values = with_defaults(chart, given, Nulls::Remove)?;
    for dependency in &mut dependencies {
        let choice = by_condition(dependency, &values, path).or(by_tags(dependency, &values));
        dependency.is_enabled = choice.unwrap_or(true);
        if !dependency.is_enabled {
            chart
                .subcharts
                .retain(|subchart| subchart.name() != dependency.name);
        }
    }
    dependencies.retain(|dependency| dependency.is_enabled);
    chart.metadata.dependencies = (!dependencies.is_empty()).then_some(dependencies);
    for subchart in &mut chart.subcharts {
        let path = format!("{path}{}.", subchart.name());
        select(subchart, &values, &path)?;
    }
    Ok(())
}

/// Returns the subcharts that no dependency asks for, and then one for each dependency.
fn under_final_names(subcharts: &[Chart], dependencies: &mut [Dependency]) -> Loaded<Vec<Chart>> {
    budget::spend_items(subcharts.len().saturating_mul(dependencies.len()))?;
    let fits = |subchart: &Chart, dependency: &Dependency| {
        subchart.name() == dependency.name
            && is_compatible(&dependency.version, &subchart.metadata.version)
    };
    let mut named = Vec::new();
    for subchart in subcharts {
        if !dependencies
            .iter()
            .any(|dependency| fits(subchart, dependency))
        {
            named.push(subchart.clone());
        }
    }
    for dependency in dependencies {
        if let Some(subchart) = subcharts.iter().find(|subchart| fits(subchart, dependency)) {
            budget::spend(500 * count_charts(subchart))?;
            let mut subchart = subchart.clone();
            subchart.metadata.name = dependency.final_name().to_owned();
            named.push(subchart);
        }
        dependency.name = dependency.final_name().to_owned();
    }
    Ok(named)
}

fn count_charts(chart: &Chart) -> usize {
    1 + chart.subcharts.iter().map(count_charts).sum::<usize>()
}

/// The first of the condition's paths that holds a boolean decides.
fn by_condition(dependency: &Dependency, values: &Map, path: &str) -> Option<bool> {
    let conditions = dependency.condition.trim().split(',');
    conditions
        .filter(|condition| !condition.is_empty())
        .find_map(
            |condition| match value_at(values, &format!("{path}{condition}"))?.data {
                Data::Bool(truth) => Some(truth),
                _ => None,
            },
        )
}

/// One tag that is true is enough.
fn by_tags(dependency: &Dependency, values: &Map) -> Option<bool> {
    let tags = table_at(values, "tags")?;
    let settings = dependency
        .tags
        .iter()
        .filter_map(|tag| match tags.get(tag)?.data {
            Data::Bool(truth) => Some(truth),
            _ => None,
        });
    settings.max()
}

/// A chart's own defaults win over what it imports, and an earlier import over a later one.
fn import_values(chart: &mut Chart) -> Loaded<()> {
    for subchart in &mut chart.subcharts {
        import_values(subchart)?;
    }
    let Some(dependencies) = &chart.metadata.dependencies else {
        return Ok(());
    };
    let defaults = with_defaults(chart, &Map::new(), Nulls::Keep)?;
    let imported = Map::new();
    for dependency in dependencies {
        for import in &dependency.imports {
            let child = format!("{}.{}", dependency.name, import.child);
            if let Some(table) = table_at(&defaults, &child) {
                fill_in(&imported, &placed_at(&import.parent, table))?;
            }
        }
    }
    chart.values = deep_copy(&defaults, Nulls::Keep)?;
    Ok(fill_in(&chart.values, &imported)?)
}

fn placed_at(path: &str, mut table: Map) -> Map {
    if path != "." {
        for key in path.rsplit('.') {
            table = Map::from_iter([(key.into(), table.into())]);
        }
    }
    table
}
