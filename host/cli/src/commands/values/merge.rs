//! `caisson values merge`.

use std::path::PathBuf;

use caisson_model::values::{
    Answer, Definition, Evaluator, Layer, Place, Placement, Query, Scope, ScopeId, Site, Template,
    TemplateId,
};

use super::input::Files;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Lowest rank first; `-` is standard input. Any -f ranks above them
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
}

pub(crate) fn run(
    Arguments { paths }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let mut files = Files::default();
    let layers = read_layers(paths, global, &mut files)?;
    if layers.is_empty() {
        return Err(
            Failure::usage("there is nothing to merge").help("name a values file, or use `--set`")
        );
    }

    let site = Site {
        scope: ScopeId(0),
        template: TemplateId::PREVIEW,
        each: None,
    };
    let definitions = vec![
        Definition::Template(
            site.template,
            Template {
                tree: "values".into(),
                raw: Vec::new(),
            },
        ),
        Definition::Scope(
            site.scope,
            Box::new(Scope {
                layers,
                ..Scope::default()
            }),
        ),
    ];
    let mut values = global.runtime(ui)?.values()?;
    let mut merged = serde_json::Value::Null;
    for answer in values.evaluate(
        definitions,
        vec![Query::CheckScope(site.scope), Query::Value(site)],
    )? {
        match answer {
            Answer::Checked(problems) | Answer::Failed(problems) => files.report(problems, ui)?,
            Answer::Value { value, .. } => merged = value.to_masked_json(),
            _ => {
                return Err(Failure::new(
                    "the values component gave an answer that was not asked for",
                ));
            }
        }
    }
    if ui.is_json() {
        ui.json(&merged)
    } else {
        ui.data(&values.to_yaml(&merged)?)
    }
    Ok(Exit::Fine)
}

/// Returns the layers from the lowest rank to the highest.
fn read_layers(
    paths: Vec<PathBuf>,
    global: &Global,
    files: &mut Files,
) -> Result<Vec<Layer>, Failure> {
    let mut layers = Vec::new();
    for path in paths
        .into_iter()
        .chain(global.value_files.iter().map(PathBuf::from))
    {
        let file = files.read(&path)?;
        layers.push(Layer::File {
            origin: Place::Argument(file.name.clone()),
            file,
            placement: Placement::default(),
        });
    }
    layers.extend(global.sets.iter().cloned().map(Layer::Set));
    Ok(layers)
}
