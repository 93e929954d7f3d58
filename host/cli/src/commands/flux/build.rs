//! `caisson flux build`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use caisson_model::Diagnostic;
use caisson_model::rendering::Reply;
use caisson_model::rendering::flux::{Build, BuildReply, BuildRequest, FluxRequest};
use caisson_model::rendering::manifests::KustomizeRequest;
use caisson_model::rendering::{Job, Renderer};
use caisson_runtime::Runtime;
use serde::Serialize;
use serde_json::value::RawValue;

use super::repository::Repository;
use super::root;
use crate::arguments::Global;
use crate::commands::values::placeholders;
use crate::failure::{Exit, Failure};
use crate::ui::Ui;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Files and folders with the Flux Kustomizations to start from
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The folder at which each `spec.path` starts; by default it is found from those paths
    #[arg(long, value_name = "FOLDER")]
    root: Option<PathBuf>,
    /// Take the source of this name to be this repository; repeatable
    #[arg(long, value_name = "NAME")]
    local_source: Vec<String>,
    /// Fail on an unset variable, and on a missing `substituteFrom` object
    #[arg(long)]
    strict: bool,
    /// Print values from Secrets and SOPS files in the clear
    #[arg(long)]
    show_secrets: bool,
}

#[derive(Serialize)]
struct Document<'a> {
    objects: Vec<&'a RawValue>,
    diagnostics: &'a [Diagnostic],
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let runtime = global.runtime(ui)?;
    let mut paths_by_root: BTreeMap<PathBuf, Vec<String>> = BTreeMap::new();
    for path in &arguments.paths {
        let (root, inside) = root::locate(path, arguments.root.as_deref(), &runtime)?;
        paths_by_root.entry(root).or_default().push(inside);
    }
    let (mut objects, mut diagnostics, mut obstacles) = (Vec::new(), Vec::new(), Vec::new());
    for (root, paths) in paths_by_root {
        let mut repository = Repository::open(root, &runtime)?;
        let built = build(&mut repository, &paths, &arguments, ui.is_json(), &runtime)?;
        obstacles.extend(repository.obstacles_in(&built.files_used));
        objects.extend(built.objects);
        for mut problem in built.problems {
            if let Some(place) = &mut problem.place {
                place.file = repository.shown(&place.file);
            }
            diagnostics.push(Diagnostic::from(problem));
        }
    }
    diagnostics.splice(0..0, placeholders::warnings(&obstacles));
    // This hides the passwords in any address that a message quotes.
    let diagnostics = Failure::invalid(diagnostics).diagnostics;
    if ui.is_json() {
        let objects = objects.iter().map(|json| serde_json::from_str(json));
        ui.json(&Document {
            objects: objects.collect::<Result<_, _>>()?,
            diagnostics: &diagnostics,
        });
    } else {
        for object in &objects {
            ui.data("---\n");
            ui.data(object);
        }
    }
    ui.diagnostics(&diagnostics);
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Ok(Exit::Failed);
    }
    Ok(Exit::Fine)
}

fn build(
    repository: &mut Repository<'_>,
    paths: &[String],
    arguments: &Arguments,
    as_json: bool,
    runtime: &Runtime,
) -> Result<Build, Failure> {
    loop {
        let request = KustomizeRequest::Flux(FluxRequest::Build(BuildRequest {
            paths: paths.to_vec(),
            listing: repository.listing(),
            unreadable: repository.unreadable.clone(),
            local_sources: arguments.local_source.clone(),
            remotes: repository.remotes.clone(),
            strict: arguments.strict,
            show_secrets: arguments.show_secrets,
            as_json,
        }));
        let job = Job::new(Renderer::Kustomize, &request, repository.files.clone());
        let reply = runtime
            .render(&job)
            .and_then(|json| BuildReply::from_json(&json));
        match reply.map_err(Failure::new)? {
            Reply::Done(build) => return Ok(build),
            Reply::Needs(needs) => needs.iter().for_each(|path| repository.load(path)),
            Reply::Failed(problems) => {
                return Err(Failure::invalid(
                    problems.into_iter().map(Diagnostic::from).collect(),
                ));
            }
        }
    }
}
