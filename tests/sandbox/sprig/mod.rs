//! Template functions, in the real `helm` component.

mod crypto;
mod limits;
mod random;
mod recorded;
mod secrets;

use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caisson_model::rendering::chart::{ChartReply, ChartRequest, RenderedChart};
use caisson_model::rendering::{File, Job, Renderer, Reply};

const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: probe\ndata:\n";
/// This is 2023-11-14 at 22:13:20 in UTC.
const NOW_MS: u64 = 1_700_000_000_000;

fn charts_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("charts")
}

fn request() -> ChartRequest {
    ChartRequest {
        chart: "probe".into(),
        values: caisson_model::Value::empty_map(),
        release: "release-name".into(),
        namespace: "default".into(),
        revision: 1,
        now_ms: NOW_MS,
        ..ChartRequest::default()
    }
}

/// Renders the chart that `charts/probe.py` makes, with these lines as the data of its one object.
/// They may include `helper` under the name `probe/templates/_case-0.tpl`.
fn render(request: &ChartRequest, data: &str, helper: &str) -> Result<RenderedChart, String> {
    let defaults = std::fs::read_to_string(charts_folder().join("probe-values.yaml")).unwrap();
    let files = [
        (
            "Chart.yaml",
            "apiVersion: v2\nname: probe\nversion: 1.0.0\n",
        ),
        ("values.yaml", &defaults),
        ("templates/all.yaml", &format!("{OBJECT}{data}")),
        ("templates/_case-0.tpl", helper),
    ];
    let files = files.map(|(path, text)| File {
        path: format!("probe/{path}"),
        bytes: text.as_bytes().into(),
    });
    let job = Job::new(Renderer::Helm, request, files.into());
    let helm = caisson_builtins::get("helm").unwrap();
    let reply = caisson_sandbox::render(&crate::rig::COMPILER, helm.sha256, helm.bytes, &job)
        .unwrap_or_else(|trap| panic!("{data}{helper}: {trap}"));
    match ChartReply::from_json(&reply).unwrap() {
        Reply::Done(chart) => Ok(chart),
        Reply::Needs(_) => panic!("there is no cluster to ask"),
        Reply::Failed(problems) => Err(problems[0].message.clone()),
    }
}

/// Returns what the template prints, and the rendering that it came from.
fn run(request: &ChartRequest, template: &str) -> Result<(String, RenderedChart), String> {
    let data = "  out: \"{{ include \"probe/templates/_case-0.tpl\" . | b64enc }}\"\n";
    let chart = render(request, data, template)?;
    let manifest = chart.objects[0].manifest.to_revealed_json();
    let bytes = BASE64_STANDARD.decode(manifest["data"]["out"].as_str().unwrap());
    Ok((String::from_utf8_lossy(&bytes.unwrap()).into_owned(), chart))
}

fn printed(template: &str) -> String {
    run(&request(), template).unwrap().0
}

fn failure(template: &str) -> String {
    match run(&request(), template) {
        Ok((text, _)) => panic!("{template} gave {text:.200}"),
        Err(message) => message,
    }
}
