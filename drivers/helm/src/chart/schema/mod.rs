//! `values.schema.json`.

mod branches;
mod patterns;
mod violations;

use boon::{CompileError, Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use caisson_model::rendering::Problem;
use serde_json::Value as Json;

use super::{Chart, Loaded};
use crate::failure::{Failure, Outcome};
use crate::value::{Data, Map, Text, Value};
use crate::{budget, problems};

const SCHEMA_FILE: &str = "values.schema.json";
const SCHEMA_URL: &str = "file:///values.schema.json";

/// Returns what is wrong with the values of the chart and of each subchart, and any warnings.
pub(crate) fn check_values(chart: &Chart, values: &Map) -> Loaded<Vec<Problem>> {
    let mut problems = Vec::new();
    check_chart(chart, values, "", &mut problems)?;
    Ok(problems)
}

/// `path` leads from the root of the values to those of this chart.
fn check_chart(chart: &Chart, values: &Map, path: &str, problems: &mut Vec<Problem>) -> Loaded<()> {
    if let Some(text) = &chart.schema {
        let file = chart.shown_path(SCHEMA_FILE);
        let (schemas, root) = compile(&file, text, problems)?;
        let values = Value::from(values.clone());
        if let Err(error) = schemas.validate(&to_json(&values)?, root) {
            problems.extend(violations::describe(&error, &values, path, &file));
        }
    }
    for subchart in &chart.subcharts {
        if let Some(own) = values.get(subchart.name()).as_ref().and_then(Value::as_map) {
            check_chart(
                subchart,
                own,
                &violations::join(path, subchart.name()),
                problems,
            )?;
        }
    }
    Ok(())
}

/// Helm downloads each other schema that this one refers to. Here those parts accept any value.
fn compile(file: &str, text: &Text, warnings: &mut Vec<Problem>) -> Loaded<(Schemas, SchemaIndex)> {
    let mut schema = parse(file, text)?;
    branches::check(&schema, file)?;
    patterns::adapt(&mut schema);
    loop {
        budget::spend(50_000 + text.len())?;
        let (mut schemas, mut compiler) = (Schemas::new(), Compiler::new());
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let compiled = match compiler.add_resource(SCHEMA_URL, schema.clone()) {
            Ok(()) => compiler.compile(SCHEMA_URL, &mut schemas),
            Err(error) => Err(error),
        };
        match compiled {
            Ok(root) => return Ok((schemas, root)),
            Err(
                CompileError::UnsupportedUrlScheme { url } | CompileError::LoadUrlError { url, .. },
            ) if drop_references(&mut schema, &url) => {
                warnings.push(problems::warning(format!(
                    "`{file}` refers to `{url}`, which is not fetched, so the values that it \
                     describes are not checked"
                )));
            }
            Err(error) => {
                let reason = format!("{error:#}").replace(SCHEMA_URL, SCHEMA_FILE);
                return Err(Problem::error(format!(
                    "`{file}` is not a valid schema: {reason}"
                )));
            }
        }
    }
}

/// Like Helm, this reads the first JSON value and ignores the rest.
fn parse(file: &str, text: &Text) -> Loaded<Json> {
    match serde_json::Deserializer::from_str(text.as_str())
        .into_iter()
        .next()
    {
        Some(Ok(schema)) => Ok(schema),
        None => Err(problems::with_help(
            format!("`{file}` is empty"),
            "remove the file",
        )),
        Some(Err(error)) => {
            let lines = text
                .as_str()
                .split_inclusive('\n')
                .take(error.line().saturating_sub(1));
            let end = lines.map(str::len).sum::<usize>() + error.column();
            let place = problems::place(file, text, end.saturating_sub(1)..end);
            Err(problems::from_failure(
                Failure::safe(format!("bad JSON: {error}")),
                Some(place),
            ))
        }
    }
}

/// Removes each reference to the document at this address, and returns whether there was any.
fn drop_references(schema: &mut Json, url: &str) -> bool {
    let mut is_changed = false;
    match schema {
        Json::Object(keywords) => {
            for keyword in ["$ref", "$schema"] {
                let reference = keywords
                    .get(keyword)
                    .and_then(Json::as_str)
                    .unwrap_or_default();
                let document = reference.split('#').next().unwrap_or_default();
                let document = document.trim_start_matches(['.', '/']);
                if !document.is_empty() && url.ends_with(document) {
                    keywords.remove(keyword);
                    is_changed = true;
                }
            }
            for inner in keywords.values_mut() {
                is_changed |= drop_references(inner, url);
            }
        }
        Json::Array(items) => {
            for inner in items {
                is_changed |= drop_references(inner, url);
            }
        }
        _ => {}
    }
    is_changed
}

fn to_json(value: &Value) -> Outcome<Json> {
    Ok(match &value.data {
        Data::Nil | Data::NoValue | Data::Object(_) => Json::Null,
        Data::Bool(truth) => (*truth).into(),
        Data::Int(number, _) => (*number).into(),
        Data::Float(number) => caisson_common::data::number::from_float(*number).into(),
        Data::Text(text) => text.as_str().into(),
        Data::List(list) => {
            let _level = budget::descend(8 * list.len())?;
            Json::Array(list.iter().map(to_json).collect::<Outcome<_>>()?)
        }
        Data::Map(map) => {
            let _level = budget::descend(8 * map.len())?;
            let mut object = serde_json::Map::new();
            for (key, item) in map.entries().iter() {
                object.insert(key.as_str().to_owned(), to_json(item)?);
            }
            Json::Object(object)
        }
    })
}
