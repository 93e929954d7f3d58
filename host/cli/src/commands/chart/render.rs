//! `caisson chart render`.

use std::time::{SystemTime, UNIX_EPOCH};

use caisson_model::rendering::chart::{
    Capabilities, ChartReply, ChartRequest, Form, RenderedChart, SetArgument,
};
use caisson_model::rendering::{Job, Renderer, Reply};
use caisson_model::{Diagnostic, SECRET_TEXT, Value};

use super::location::Location;
use crate::arguments::Global;
use crate::commands::values::merge::ValueFiles;
use crate::failure::{Exit, Failure};
use crate::render::MASKED_WARNING;
use crate::ui::Ui;

const DEFAULT_NAMESPACE: &str = "default";
const LONGEST_RELEASE: usize = 53;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    location: Location,
    /// Like --set, but the value stays text; ranks above every --set; repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    set_string: Vec<String>,
    /// The release's name
    #[arg(long, value_name = "NAME", default_value = "release-name", value_parser = release_name)]
    release: String,
    /// The release's namespace
    #[arg(long, short, value_name = "NAME", default_value = DEFAULT_NAMESPACE)]
    namespace: String,
    /// The version of Kubernetes that the templates see, such as 1.34.1
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// More APIs that the templates see, each GROUP/VERSION or GROUP/VERSION/KIND; repeatable, or
    /// separated by commas
    #[arg(long, short, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// Also print the definitions in crds/
    #[arg(long)]
    include_crds: bool,
    /// Print what came from a SOPS file in the clear
    #[arg(long)]
    show_secrets: bool,
}

/// Accepts the names that Helm does.
fn release_name(name: &str) -> Result<String, String> {
    let is_allowed = |it: char| it.is_ascii_lowercase() || it.is_ascii_digit() || it == '-';
    let is_label = |part: &str| {
        !part.is_empty() && part.chars().all(is_allowed) && part.trim_matches('-') == part
    };
    if name.len() <= LONGEST_RELEASE && name.split('.').all(is_label) {
        return Ok(name.to_owned());
    }
    Err(format!(
        "a release's name has 1 to {LONGEST_RELEASE} lower-case letters and digits, with `-` or `.` \
         between them"
    ))
}

pub(crate) fn run(arguments: Arguments, global: &Global, ui: &Ui) -> Result<Exit, Failure> {
    let value_files = ValueFiles::read(global)?;
    let runtime = global.runtime(ui)?;
    let chart = arguments.location.read(&runtime)?;
    ui.diagnostics(&chart.warnings);
    let values = value_files.merge(&runtime, ui)?;

    let show_secrets = arguments.show_secrets;
    let hides_secrets = !show_secrets && values.has_secret();
    let request = ChartRequest {
        chart: chart.path,
        values,
        form: match (ui.is_json(), show_secrets) {
            (true, _) => Form::Objects,
            (false, true) => Form::Text,
            (false, false) => Form::MaskedText,
        },
        ..request(arguments, global)?
    };
    let job = Job::new(Renderer::Helm, &request, chart.files);
    let rendered = outcome(&runtime.render(&job).map_err(Failure::new)?, ui)?;

    let has_secret = if ui.is_json() {
        print_objects(&rendered, show_secrets, ui)
    } else {
        ui.data(&rendered.text);
        hides_secrets && rendered.text.contains(SECRET_TEXT)
    };
    if hides_secrets && has_secret {
        ui.warn(MASKED_WARNING);
    }
    Ok(Exit::Fine)
}

fn request(arguments: Arguments, global: &Global) -> Result<ChartRequest, Failure> {
    // Helm applies every `--set` before the first `--set-string`, in whatever order they were given.
    let mut sets = Vec::new();
    sets.extend(global.sets.iter().cloned().map(SetArgument::Typed));
    sets.extend(arguments.set_string.into_iter().map(SetArgument::Text));
    // An empty one, as from a shell variable that is not set, means the default to Helm.
    let mut namespace = arguments.namespace;
    if namespace.is_empty() {
        namespace = DEFAULT_NAMESPACE.to_owned();
    }
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| Failure::new(error.to_string()))?;
    Ok(ChartRequest {
        values: Value::empty_map(),
        sets,
        release: arguments.release,
        namespace,
        revision: 1,
        capabilities: Capabilities {
            kube_version: arguments.kube_version,
            api_versions: arguments.api_versions,
            is_from_cluster: false,
        },
        seed,
        now_ms: SystemTime::now().duration_since(UNIX_EPOCH)?.as_millis() as u64,
        includes_crds: arguments.include_crds,
        ..ChartRequest::default()
    })
}

/// Reads the renderer's reply, and prints its warnings.
fn outcome(reply: &str, ui: &Ui) -> Result<RenderedChart, Failure> {
    match ChartReply::from_json(reply).map_err(Failure::new)? {
        Reply::Done(mut rendered) => {
            let warnings: Vec<_> = rendered.warnings.drain(..).map(Diagnostic::from).collect();
            ui.diagnostics(&warnings);
            Ok(rendered)
        }
        Reply::Failed(problems) => Err(Failure::invalid(
            problems.into_iter().map(Diagnostic::from).collect(),
        )),
        Reply::Needs(_) => Err(Failure::new(
            "the renderer asked for a cluster, though there is none; this is a bug in Caisson",
        )),
    }
}

/// Returns whether any object holds a secret.
fn print_objects(rendered: &RenderedChart, show_secrets: bool, ui: &Ui) -> bool {
    let mut has_secret = false;
    let mut objects = Vec::new();
    for object in rendered.definitions.iter().chain(&rendered.objects) {
        has_secret |= object.manifest.has_secret();
        objects.push(if show_secrets {
            object.manifest.to_revealed_json()
        } else {
            object.manifest.to_masked_json()
        });
    }
    ui.json(&objects);
    has_secret
}
