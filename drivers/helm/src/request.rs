//! Answering one request, from the chart's files to its objects.

use caisson_model::rendering::chart::{ChartReply, ChartRequest, Form, RenderedChart};
use caisson_model::rendering::{Problem, Reply};

use crate::capabilities::{self, KubeVersion};
use crate::chart::{self, Chart, Loaded};
use crate::engine::{self, Surroundings};
use crate::manifests::{self, Manifest};
use crate::slow_values::{self, Quality};
use crate::template::{Lookups, Machine};
use crate::value::Map;
use crate::{budget, draws, problems};

pub(crate) fn answer(request: &ChartRequest, files: Vec<(String, Vec<u8>)>) -> ChartReply {
    let rehearsal = answer_with(Quality::StandIn, request, files.clone());
    let is_final = match rehearsal {
        _ if !slow_values::were_any_made() => true,
        Reply::Needs(_) => true,
        // Any other failure may be the fault of a stand-in, and its message may quote one.
        Reply::Failed(_) => budget::has_passed_a_limit(),
        Reply::Done(_) => false,
    };
    if is_final {
        return rehearsal;
    }
    answer_with(Quality::Real, request, files)
}

fn answer_with(
    quality: Quality,
    request: &ChartRequest,
    files: Vec<(String, Vec<u8>)>,
) -> ChartReply {
    budget::refill();
    slow_values::start(quality);
    draws::start(
        request.kept.clone(),
        request.seed,
        request.now_ms,
        request.hides_drawn_values,
    );
    let mut machine = Machine::new(Lookups::new(request.lookups.clone()));
    let mut problems = Vec::new();
    let rendered = render(request, files, &mut machine, &mut problems);
    let drawn = draws::finish();

    // A template may have failed only because a lookup found nothing yet.
    let unanswered = machine.lookups.take_unanswered();
    if !unanswered.is_empty() {
        return Reply::Needs(unanswered);
    }
    match rendered {
        Ok(rendered) => Reply::Done(RenderedChart {
            drawn,
            warnings: problems,
            ..rendered
        }),
        Err(problem) => {
            problems.push(problem);
            Reply::Failed(problems)
        }
    }
}

/// Adds warnings to the problems. If it fails, it may have added errors too.
fn render(
    request: &ChartRequest,
    files: Vec<(String, Vec<u8>)>,
    machine: &mut Machine,
    problems: &mut Vec<Problem>,
) -> Loaded<RenderedChart> {
    let mut chart = chart::load(&request.chart, files)?;
    let kube_version = KubeVersion::of(&request.capabilities)?;
    check_installable(&chart, &kube_version, problems)?;
    let values = checked_values(&mut chart, request, problems)?;

    let mut definition_files = manifests::definition_files(&chart, chart.name());
    let is_from_cluster = request.capabilities.is_from_cluster;
    if !request.includes_crds && !is_from_cluster {
        definition_files.clear();
    }
    let mut definitions = Vec::new();
    if is_from_cluster || request.form == Form::Objects {
        definitions = Manifest::of_definition_files(&definition_files)?;
    }
    let defined = if is_from_cluster {
        manifests::defined_api_versions(&definitions)
    } else {
        Vec::new()
    };
    let surroundings = Surroundings {
        release: engine::release(request),
        capabilities: capabilities::to_value(&request.capabilities, kube_version, defined),
    };

    let rendering = engine::render(machine, &chart, values, &surroundings)?;
    let manifests = manifests::sorted(&rendering.outputs, problems)?;
    let mut rendered = RenderedChart {
        name: chart.metadata.name.clone(),
        version: chart.metadata.version.clone(),
        reads_revision: rendering.reads_revision,
        ..RenderedChart::default()
    };
    if request.form == Form::Objects {
        if request.includes_crds {
            rendered.definitions = manifests::to_objects(&definitions, true)?;
        }
        rendered.objects = manifests::to_objects(&manifests, false)?;
    } else {
        let shown_files = if request.includes_crds {
            &definition_files[..]
        } else {
            &[]
        };
        let text = manifests::to_text(shown_files, &manifests);
        rendered.text = match request.form {
            Form::MaskedText => text.masked(),
            _ => text.as_str().to_owned(),
        };
    }
    Ok(rendered)
}

fn check_installable(chart: &Chart, kube: &KubeVersion, warnings: &mut Vec<Problem>) -> Loaded<()> {
    let (name, metadata) = (chart.name(), &chart.metadata);
    if metadata.is_library() {
        return Err(problems::with_help(
            format!("`{name}` is a library chart, which has no objects of its own"),
            "use a chart that depends on it",
        ));
    }
    if metadata.is_deprecated {
        warnings.push(problems::warning(format!(
            "the chart `{name}` is deprecated"
        )));
    }
    chart::check_presence(chart)?;
    let wanted = &metadata.kube_version;
    if !wanted.is_empty() && !chart::is_compatible(wanted, &kube.numbers) {
        return Err(problems::with_help(
            format!(
                "the chart `{name}` needs Kubernetes `{wanted}`, and this is {}",
                kube.full
            ),
            "choose a version of the chart that fits, or another version of Kubernetes",
        ));
    }
    Ok(())
}

/// Also drops the subcharts that the values turn off.
fn checked_values(
    chart: &mut Chart,
    request: &ChartRequest,
    problems: &mut Vec<Problem>,
) -> Loaded<Map> {
    let user = chart::user_values(&request.values, &request.sets)?;
    chart::select_subcharts(chart, &user)?;
    let (values, warnings) = chart::final_values(chart, &user)?;
    problems.extend(warnings);
    problems.extend(chart::check_values(chart, &values)?);
    match problems.iter().rposition(|problem| !problem.is_warning) {
        Some(last_error) => Err(problems.remove(last_error)),
        None => Ok(values),
    }
}
