//! `caisson values explain`.

use caisson_model::FieldPath;
use serde_json::json;

use super::placeholders;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render::Secrecy;
use crate::render::change::inline;
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A path under `values`, such as `image.tag` or `hosts[0]`
    #[arg(value_name = "PATH")]
    path: FieldPath,
    #[command(flatten)]
    secrecy: Secrecy,
}

pub(crate) fn run(
    Arguments { path, secrecy }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let workspace = global.workspace_or_bare(ui)?;
    let layers = workspace
        .run_reading(|context| caisson_engine::commands::explain(context, path.clone()))??;
    let values = layers.iter().map(|layer| &layer.value);
    placeholders::warn_if_shown(values, workspace.project(), ui);
    if layers.is_empty() {
        return Err(Failure::new(format!("no layer sets `{path}`"))
            .help("`caisson eval values` prints all the values"));
    }
    // Maps merge, down to the first layer that holds something else.
    let merging = layers
        .iter()
        .take_while(|layer| layer.value.as_map().is_some())
        .count();
    let role = |position: usize| match position {
        0 => ("won", "set by"),
        _ if position < merging => ("merged", "merged over"),
        _ => ("overridden", "overrides"),
    };
    let mut described = Vec::new();
    for (position, layer) in layers.iter().enumerate() {
        let span = layer.span.as_ref();
        described.push(json!({
            "role": role(position).0,
            "origin": layer.origin,
            "file": span.map(|span| &span.file.name),
            "line": span.map(|span| span.position().0),
            "value": secrecy.shown(&layer.value).to_masked_json(),
        }));
    }
    let document = json!({ "path": path.to_string(), "layers": described });
    let width = layers
        .iter()
        .map(|layer| layer.origin.chars().count())
        .max()
        .unwrap_or(0);
    ui.result(&document, |out| {
        out.line(&path);
        for (position, layer) in layers.iter().enumerate() {
            let (role, value) = (role(position).1, inline(&secrecy.shown(&layer.value)));
            out.line(format_args!(
                "  {role:<11}  {:<width$}  {value}",
                layer.origin
            ));
        }
    });
    Ok(Exit::Fine)
}
