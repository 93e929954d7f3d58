//! From the files that the host sends to a chart.

use std::collections::BTreeMap;

use caisson_common::data as common;
use caisson_common::helm::merge;
use caisson_common::yaml::Dialect;
use caisson_model::rendering::Problem;

use super::archive::{self, Allowance};
use super::ignore::Rules;
use super::{Chart, File, Loaded, Metadata};
use crate::failure::Failure;
use crate::formats::yaml_reader::{self, Document};
use crate::value::{Map, Text};
use crate::{budget, problems};

const SUBCHART_DEPTH: usize = 32;

type Files = Vec<(String, Vec<u8>)>;

/// Loads the folder or the archive at this path.
pub(crate) fn load(path: &str, files: Files) -> Loaded<Chart> {
    let mut loader = Loader {
        allowance: Allowance::new(),
    };
    if let Some((_, archive)) = files.iter().find(|(name, _)| name == path) {
        return loader.archive(path, archive, 0);
    }
    let origin = match path.trim_end_matches('/') {
        "" | "." => String::new(),
        folder => format!("{folder}/"),
    };
    let mut inside = Vec::new();
    for (name, bytes) in files {
        let relative = name.strip_prefix(&origin);
        if let Some(relative) = relative.map(|name| name.trim_start_matches("./")) {
            inside.push((relative.to_owned(), bytes));
        }
    }
    // Helm walks a folder in this order, which is also that of `crds/`.
    inside.sort_by(|(left, _), (right, _)| left.split('/').cmp(right.split('/')));
    let kept = without_ignored(&origin, inside)?;
    loader.chart(origin, kept, 0)
}

fn without_ignored(origin: &str, files: Files) -> Loaded<Files> {
    let name = format!("{origin}.helmignore");
    let text = match files.iter().find(|(path, _)| path == ".helmignore") {
        Some((_, bytes)) => decode(&name, bytes.clone())?,
        None => Text::default(),
    };
    let rules = Rules::parse(&name, &text)?;
    let mut kept = Vec::new();
    for (path, bytes) in files {
        if !rules.ignores(&path)? {
            kept.push((path, bytes));
        } else if path == "Chart.yaml" {
            return Err(problems::with_help(
                format!("`{name}` leaves out `Chart.yaml`"),
                "a rule with `!` leaves out everything that it does not match; remove it",
            ));
        }
    }
    Ok(kept)
}

/// Reads a file that must be text, in any encoding that an editor saves.
fn decode(name: &str, bytes: Vec<u8>) -> Loaded<Text> {
    budget::check_text(bytes.len())?;
    match caisson_model::text::decode(bytes) {
        Ok(text) => Ok(text.into()),
        Err(reason) => Err(Problem::error(format!("cannot read `{name}`: {reason}"))),
    }
}

/// Helm drops a UTF-8 byte order mark from every file, and leaves all other bytes as they are.
fn without_byte_order_mark(mut bytes: Vec<u8>) -> Text {
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..3);
    }
    Text::from_bytes(bytes)
}

/// Reads a file that is text for all we know, but may have other bytes in it.
fn decode_leniently(name: &str, bytes: Vec<u8>) -> Loaded<Text> {
    budget::check_text(bytes.len())?;
    match bytes[..] {
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..] => decode(name, bytes),
        _ => Ok(without_byte_order_mark(bytes)),
    }
}

pub(super) fn read_yaml(name: &str, text: &Text, dialect: Dialect) -> Loaded<Vec<Document>> {
    yaml_reader::read(text, dialect, usize::MAX).map_err(|bad| {
        problems::from_failure(bad.failure, Some(problems::place(name, text, bad.range)))
    })
}

fn read_values(name: &str, text: &Text) -> Loaded<Map> {
    let mut values = common::Value::map(Vec::new());
    for Document { node, .. } in read_yaml(name, text, Dialect::Helm)? {
        if node.value.as_map().is_some() {
            budget::spend_items(node.value.summary().nodes.saturating_mul(8))?;
            values = merge(&values, &node.value);
        } else if !node.value.is_null() {
            let message = format!("values must be a map, not {}", node.value.kind());
            let failure = Failure::safe(message).help("write them as `key: value` lines");
            let place = problems::place_of_span(name, text, &node.span);
            return Err(problems::from_failure(failure, Some(place)));
        }
    }
    let values = yaml_reader::from_common(&values, None, yaml_reader::as_float);
    Ok(values.as_map().cloned().unwrap_or_else(Map::new))
}

struct Loader {
    allowance: Allowance,
}

impl Loader {
    fn archive(&mut self, name: &str, bytes: &[u8], depth: usize) -> Loaded<Chart> {
        let files = archive::unpack(name, bytes, &mut self.allowance)?;
        self.chart(format!("{name}/"), files, depth)
    }

    fn chart(&mut self, origin: String, files: Files, depth: usize) -> Loaded<Chart> {
        let metadata = read_metadata(&origin, &files)?;
        let (mut values, mut schema) = (Map::new(), None);
        let (mut templates, mut others, mut nested) = (Vec::new(), Vec::new(), Vec::new());
        for (path, bytes) in files {
            let name = format!("{origin}{path}");
            match path.as_str() {
                "Chart.yaml" | "Chart.lock" => {}
                "requirements.yaml" | "requirements.lock" if metadata.api_version != "v1" => {}
                "values.yaml" => values = read_values(&name, &decode(&name, bytes)?)?,
                "values.schema.json" => schema = Some(decode(&name, bytes)?),
                _ if path.starts_with("charts/") && !path.ends_with(".prov") => {
                    nested.push((path["charts/".len()..].to_owned(), bytes));
                }
                _ if path.starts_with("templates/") => {
                    let content = decode_leniently(&name, bytes)?;
                    templates.push(File { path, content });
                }
                _ if crate::manifests::is_definition_file(&path) => {
                    let content = decode_leniently(&name, bytes)?;
                    others.push(File { path, content });
                }
                _ => {
                    let content = without_byte_order_mark(bytes);
                    others.push(File { path, content });
                }
            }
        }
        Ok(Chart {
            subcharts: self.subcharts(&origin, nested, depth + 1)?,
            origin,
            metadata,
            values,
            schema,
            templates: templates.into(),
            files: others.into(),
        })
    }

    /// Loads what is in `charts/`. The paths are relative to that folder.
    fn subcharts(&mut self, origin: &str, files: Files, depth: usize) -> Loaded<Vec<Chart>> {
        let mut entries: BTreeMap<String, Files> = BTreeMap::new();
        for (path, bytes) in files {
            let (entry, inside) = path.split_once('/').unwrap_or((&path, ""));
            if !entry.starts_with(['_', '.']) {
                entries
                    .entry(entry.to_owned())
                    .or_default()
                    .push((inside.to_owned(), bytes));
            }
        }
        let mut subcharts = Vec::new();
        for (entry, files) in entries {
            let name = format!("{origin}charts/{entry}");
            if depth > SUBCHART_DEPTH {
                return Err(Problem::error(format!(
                    "subcharts nest deeper than the limit of {SUBCHART_DEPTH} levels, at `{name}`"
                )));
            }
            subcharts.push(match &files[..] {
                [(inside, bytes)] if inside.is_empty() && entry.ends_with(".tgz") => {
                    self.archive(&name, bytes, depth)?
                }
                [(inside, _)] if inside.is_empty() => {
                    return Err(problems::with_help(
                        format!("`{name}` is neither a chart's folder nor a `.tgz` file"),
                        "move it out of `charts/`, or list it in `.helmignore`",
                    ));
                }
                _ => self.chart(name + "/", files, depth)?,
            });
        }
        Ok(subcharts)
    }
}

fn read_metadata(origin: &str, files: &Files) -> Loaded<Metadata> {
    let read = |wanted: &str| {
        let name = format!("{origin}{wanted}");
        let (_, bytes) = files.iter().rfind(|(path, _)| path == wanted)?;
        Some(decode(&name, bytes.clone()).map(|text| (name, text)))
    };
    let Some((name, text)) = read("Chart.yaml").transpose()? else {
        return Err(problems::with_help(
            format!("there is no `{origin}Chart.yaml`"),
            "a chart is the folder that holds that file",
        ));
    };
    let mut metadata = Metadata::read(&name, &text)?;
    if let Some((name, text)) = read("requirements.yaml").transpose()? {
        metadata.read_requirements(&name, &text)?;
    }
    Ok(metadata)
}
