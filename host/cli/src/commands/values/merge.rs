//! `caisson values merge`, and the same merge for the `-f` of a command that has no stack.

use std::path::PathBuf;

use caisson_model::values::{
    Answer, Definition, Evaluator, Layer, Place, Placement, Query, Scope, ScopeId, Site, Template,
    TemplateId,
};
use caisson_model::{Diagnostic, Value};
use caisson_runtime::Runtime;

use super::input::Files;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::render::{MASKED_WARNING, Secrecy};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Lowest rank first; `-` is standard input. Any -f ranks above them
    #[arg(value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    secrecy: Secrecy,
}

pub(crate) fn run(
    Arguments { paths, secrecy }: Arguments,
    global: &Global,
    ui: &Ui,
) -> Result<Exit, Failure> {
    let mut files = Files::default();
    let mut layers = read_layers(paths, global, &mut files)?;
    layers.extend(global.sets.iter().cloned().map(Layer::Set));
    if layers.is_empty() {
        return Err(
            Failure::usage("there is nothing to merge").help("name a values file, or use `--set`")
        );
    }

    let runtime = global.runtime(ui)?;
    let mut scope = Scope {
        layers,
        ..Scope::default()
    };
    for (name, decryption) in files.decrypt_all(&runtime) {
        scope.sources.push(decryption.companion(&name).into());
    }
    let mut values = runtime.values()?;
    let merged = secrecy.shown(&merge(scope, &mut values, &files, ui)?);
    if ui.is_json() {
        ui.json(&merged.to_masked_json())
    } else {
        ui.data(&values.to_yaml(&merged.to_masked_json())?)
    }
    if merged.has_secret() {
        ui.warn(MASKED_WARNING);
    }
    Ok(Exit::Fine)
}

/// The files that `-f` names.
pub(crate) struct ValueFiles {
    files: Files,
    layers: Vec<Layer>,
}

impl ValueFiles {
    pub(crate) fn read(global: &Global) -> Result<Self, Failure> {
        let mut files = Files::default();
        let layers = read_layers(Vec::new(), global, &mut files)?;
        Ok(Self { files, layers })
    }

    /// Fails if a file stays encrypted, so the result holds no placeholder.
    pub(crate) fn merge(self, runtime: &Runtime, ui: &Ui) -> Result<Value, Failure> {
        if self.layers.is_empty() {
            return Ok(Value::empty_map());
        }
        let mut scope = Scope {
            layers: self.layers,
            ..Scope::default()
        };
        for (name, decryption) in self.files.decrypt_all(runtime) {
            if let Some(obstacle) = decryption.obstacle {
                let error = Diagnostic::error(obstacle.reason).help(obstacle.advice);
                return Err(Failure::invalid(vec![error]));
            }
            scope.sources.push(decryption.companion(&name).into());
        }
        let merged = merge(scope, &mut runtime.values()?, &self.files, ui)?;
        // Ciphertext outside a whole SOPS file is no obstacle above, since nothing tries to decrypt it.
        if merged
            .to_revealed_json()
            .to_string()
            .contains("..PLACEHOLDER_")
        {
            let error = Diagnostic::error("a values file holds a value that is still encrypted")
                .help("give `-f` the whole SOPS file, with its `sops` key, or the output of `sops decrypt`");
            return Err(Failure::invalid(vec![error]));
        }
        Ok(merged)
    }
}

/// Returns the scope's `values`, and reports its mistakes.
fn merge(
    scope: Scope,
    values: &mut impl Evaluator,
    files: &Files,
    ui: &Ui,
) -> Result<Value, Failure> {
    let site = Site {
        scope: ScopeId(0),
        template: TemplateId::PREVIEW,
        each: None,
    };
    let template = Template {
        tree: "values".into(),
        raw: Vec::new(),
    };
    let definitions = vec![
        Definition::Template(site.template, template),
        Definition::Scope(site.scope, Box::new(scope)),
    ];
    let queries = vec![Query::CheckScope(site.scope), Query::Value(site)];
    let mut merged = Value::Null;
    for answer in values.evaluate(definitions, queries)? {
        match answer {
            Answer::Checked(problems) | Answer::Failed(problems) => files.report(problems, ui)?,
            Answer::Value { value, .. } => merged = value,
            _ => {
                return Err(Failure::new(
                    "the values component gave an answer that was not asked for",
                ));
            }
        }
    }
    Ok(merged)
}

/// Returns the layers of the files, from the lowest rank to the highest.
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
    Ok(layers)
}
