//! `caisson values render`.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use caisson_model::SourceFile;
use caisson_model::values::{EvaluatorError, ObstacleKind};
use caisson_runtime::Runtime;
use caisson_sandbox::values::{Format, ManifestFile, NoObjects, RenderRequest};
use serde::ser::{Error, SerializeSeq};
use serde_json::value::RawValue;
use walkdir::WalkDir;

use super::input::{Files, STANDARD_INPUT, STREAM_NAME, may_hold_objects};
use super::placeholders;
use crate::arguments::Global;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Files and folders of manifests; `-` is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Apply this Kustomization's `postBuild` to every object, whatever its `spec.path`
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    kustomization: Option<String>,
    /// More manifests that references and --kustomization may name, but that are not printed;
    /// repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Fail on an unset variable, and on a missing `substituteFrom` object
    #[arg(long)]
    strict: bool,
    /// Print values from Secrets and SOPS files in the clear
    #[arg(long)]
    show_secrets: bool,
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let Arguments {
        paths,
        kustomization,
        with,
        strict,
        show_secrets,
    } = arguments;
    let mut finder = Finder {
        files: Files::default(),
        seen: BTreeSet::new(),
    };
    let manifests = finder.read_all(&paths)?;
    let mut provided: Vec<_> = finder
        .read_all(&with)?
        .into_iter()
        .map(|manifest| manifest.file)
        .collect();

    let runtime = global.runtime(ui)?;
    provided.extend(companions(&finder.files, &runtime, ui));
    let mut values = runtime.values()?;
    let request = RenderRequest {
        manifests,
        provided,
        kustomization,
        strict,
        show_secrets,
    };
    let mut rendering = values.render(request, &mut NoObjects)?;
    finder
        .files
        .report(std::mem::take(&mut rendering.problems), ui)
        .map_err(pointing_to_flux_build)?;
    let format = if ui.is_json() {
        Format::Json
    } else {
        Format::Yaml
    };
    let mut objects = std::iter::from_fn(|| rendering.next_object(format).transpose()).peekable();
    if objects.peek().is_none() {
        ui.warn("the input holds no Kubernetes object");
    }
    if ui.is_json() {
        ui.json(&Objects(objects.into()));
        return Ok(Exit::Fine);
    }
    for object in objects {
        ui.data("---\n");
        ui.data(&object?);
    }
    Ok(Exit::Fine)
}

/// Most errors in a real repository come from what only kustomize would make.
fn pointing_to_flux_build(mut failure: Failure) -> Failure {
    const ADVICE: &str = "`caisson flux build` also builds overlays and generators, and prints all \
                          that resolves";
    if let Some(last) = failure.diagnostics.iter_mut().rfind(|each| each.is_error()) {
        last.help = Some(match &last.help {
            Some(help) => format!("{help}\n{ADVICE}"),
            None => ADVICE.to_owned(),
        });
    }
    failure
}

/// Decrypts the files. A repository often has some that are for another cluster's key, so those
/// only get a warning.
fn companions(files: &Files, runtime: &Runtime, ui: &Ui) -> Vec<Arc<SourceFile>> {
    let (mut companions, mut obstacles) = (Vec::new(), Vec::new());
    for (name, mut decryption) in files.decrypt_all(runtime) {
        if let Some(obstacle) = &mut decryption.obstacle {
            match obstacle.kind {
                ObstacleKind::NoKey => {}
                // A stream is as a rule kustomize's output, in which plain documents are to be
                // expected, and so are changes to encrypted ones. The latter stay encrypted.
                ObstacleKind::PlainDocument { .. } if name == STREAM_NAME => {
                    decryption.obstacle = None;
                }
                ObstacleKind::Altered { .. } if name == STREAM_NAME => {
                    obstacle.kind = ObstacleKind::Unavailable;
                    obstacle.advice = "kustomize breaks the MAC of an object that it changes; \
                                       render the file itself to see its values"
                        .to_owned();
                    obstacles.push(obstacle.clone());
                }
                ObstacleKind::Altered { .. } | ObstacleKind::PlainDocument { .. } => {}
                _ => obstacles.push(obstacle.clone()),
            }
        }
        companions.push(Arc::new(decryption.companion(&name)));
    }
    placeholders::warn_of(&obstacles, ui);
    companions
}

struct Finder {
    files: Files,
    /// Paths may overlap, but each file is read once.
    seen: BTreeSet<PathBuf>,
}

impl Finder {
    fn read_all(&mut self, paths: &[PathBuf]) -> Result<Vec<ManifestFile>, Failure> {
        let mut manifests = Vec::new();
        for path in paths {
            if path == Path::new(STANDARD_INPUT) || !path.is_dir() {
                manifests.extend(self.read(path)?);
                continue;
            }
            let is_visible = |entry: &walkdir::DirEntry| {
                entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
            };
            for entry in WalkDir::new(path)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(is_visible)
            {
                let path = entry?.into_path();
                let ending = path.extension().unwrap_or_default();
                if !path.is_file()
                    || !["yaml", "yml", "json"]
                        .iter()
                        .any(|known| ending.eq_ignore_ascii_case(known))
                {
                    continue;
                }
                match self.read(&path) {
                    Err(_) if !may_hold_objects(&path) => {}
                    read => manifests.extend(read?),
                }
            }
        }
        Ok(manifests)
    }

    fn read(&mut self, path: &Path) -> Result<Option<ManifestFile>, Failure> {
        let file = self.files.read(path)?;
        let real = if path == STANDARD_INPUT {
            None
        } else {
            path.canonicalize().ok()
        };
        let location = real.as_ref().map(|real| {
            real.display()
                .to_string()
                .replace(std::path::MAIN_SEPARATOR, "/")
        });
        let is_new = self.seen.insert(real.unwrap_or_else(|| path.into()));
        if !is_new {
            return Ok(None);
        }
        Ok(Some(ManifestFile { file, location }))
    }
}

/// Writes the objects as they are taken, without holding them all.
struct Objects<I>(RefCell<I>);

impl<I: Iterator<Item = Result<String, EvaluatorError>>> serde::Serialize for Objects<I> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let mut list = out.serialize_seq(None)?;
        for json in &mut *self.0.borrow_mut() {
            let json = json.map_err(S::Error::custom)?;
            list.serialize_element(&RawValue::from_string(json).map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
