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
/// They may include each helper, the first under the name `probe/templates/_case-0.tpl`.
fn render(request: &ChartRequest, data: &str, helpers: &[&str]) -> Result<RenderedChart, String> {
    let defaults = std::fs::read_to_string(charts_folder().join("probe-values.yaml")).unwrap();
    let file = |path: &str, text: &str| File {
        path: format!("probe/{path}"),
        bytes: text.as_bytes().into(),
    };
    let mut files = vec![
        file(
            "Chart.yaml",
            "apiVersion: v2\nname: probe\nversion: 1.0.0\n",
        ),
        file("values.yaml", &defaults),
        file("templates/all.yaml", &format!("{OBJECT}{data}")),
    ];
    for (number, helper) in helpers.iter().enumerate() {
        files.push(file(&format!("templates/_case-{number}.tpl"), helper));
    }
    let job = Job::new(Renderer::Helm, request, files);
    let helm = caisson_builtins::get("helm").unwrap();
    let reply = caisson_sandbox::render(&crate::rig::COMPILER, helm.sha256, helm.bytes, &job)
        .unwrap_or_else(|trap| panic!("{data}{helpers:?}: {trap}"));
    match ChartReply::from_json(&reply).unwrap() {
        Reply::Done(chart) => Ok(chart),
        Reply::Needs(_) => panic!("there is no cluster to ask"),
        Reply::Failed(problems) => Err(problems[0].message.clone()),
    }
}

/// Returns what each template prints, and the rendering that they came from.
fn run_all(
    request: &ChartRequest,
    templates: &[&str],
) -> Result<(Vec<String>, RenderedChart), String> {
    let mut data = String::new();
    for number in 0..templates.len() {
        let call = format!("include `probe/templates/_case-{number}.tpl` . | b64enc");
        data += &format!("  c{number}: \"{{{{ {call} }}}}\"\n");
    }
    let chart = render(request, &data, templates)?;
    let manifest = chart.objects[0].manifest.to_revealed_json();
    let mut texts = Vec::new();
    for number in 0..templates.len() {
        let encoded = manifest["data"][format!("c{number}")].as_str().unwrap();
        let bytes = BASE64_STANDARD.decode(encoded).unwrap();
        texts.push(String::from_utf8_lossy(&bytes).into_owned());
    }
    Ok((texts, chart))
}

fn run(request: &ChartRequest, template: &str) -> Result<(String, RenderedChart), String> {
    run_all(request, &[template]).map(|(mut texts, chart)| (texts.remove(0), chart))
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
