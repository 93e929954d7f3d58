//! Charts and their templates, in the real `helm` component.

mod archives;
mod charts;
mod cluster;
mod draws;
mod errors;
mod limits;
mod recorded;
mod secrets;

use caisson_model::Value;
use caisson_model::rendering::chart::{ChartReply, ChartRequest, RenderedChart};
use caisson_model::rendering::{File, Job, Problem, Renderer, Reply};
use serde_json::Value as Json;

const METADATA: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";
/// What follows this is on line 5 of its template.
const OBJECT: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: web }\ndata:\n";

/// A chart in the folder `web`, and a request for it.
struct Trial {
    request: ChartRequest,
    files: Vec<File>,
}

impl Trial {
    fn without_files() -> Self {
        let request = ChartRequest {
            chart: "web".into(),
            values: Value::empty_map(),
            release: "trial".into(),
            namespace: "proving-ground".into(),
            revision: 1,
            ..ChartRequest::default()
        };
        Self {
            request,
            files: Vec::new(),
        }
    }

    fn new() -> Self {
        Self::without_files().file("Chart.yaml", METADATA)
    }

    /// Makes a chart whose one object has these lines as its data.
    fn of_data(lines: &str) -> Self {
        Self::new().file("templates/map.yaml", format!("{OBJECT}{lines}"))
    }

    fn file(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        let path = format!("web/{path}");
        self.files.retain(|file| file.path != path);
        self.files.push(File {
            path,
            bytes: content.as_ref().into(),
        });
        self
    }

    fn values(mut self, values: Json) -> Self {
        self.request.values = marked(values);
        self
    }

    fn reply(&self) -> ChartReply {
        let job = Job::new(Renderer::Helm, &self.request, self.files.clone());
        let helm = caisson_builtins::get("helm").unwrap();
        let compiler = &crate::rig::COMPILER;
        let reply = caisson_sandbox::render(compiler, helm.sha256, helm.bytes, &job);
        ChartReply::from_json(&reply.unwrap()).unwrap()
    }

    #[track_caller]
    fn rendered(&self) -> RenderedChart {
        match self.reply() {
            Reply::Done(chart) => chart,
            Reply::Needs(lookups) => panic!("it needs {lookups:?}"),
            Reply::Failed(problems) => panic!("{}", describe(&problems)),
        }
    }

    /// Returns the data of the first object, with its secrets masked.
    #[track_caller]
    fn data(&self) -> Json {
        self.rendered().objects[0].manifest.to_masked_json()["data"].take()
    }

    #[track_caller]
    fn failure(&self) -> String {
        match self.reply() {
            Reply::Failed(problems) => describe(&problems),
            _ => panic!("it did not fail"),
        }
    }
}

/// Reads JSON in which `{"$secret": x}` is a secret.
fn marked(json: Json) -> Value {
    caisson_model::stored::from_slice(json.to_string().as_bytes()).unwrap()
}

/// Gives each problem a line for its message, one for its place, and its help.
fn describe(problems: &[Problem]) -> String {
    let mut lines = Vec::new();
    for problem in problems {
        lines.push(problem.message.clone());
        if let Some(place) = &problem.place {
            let (start, end) = (place.range.start as usize, place.range.end as usize);
            let line = place.text[..start].matches('\n').count() + 1;
            lines.push(format!(
                "at {}:{line}: {}",
                place.file,
                &place.text[start..end]
            ));
        }
        lines.extend(problem.help.clone());
    }
    lines.join("\n")
}

#[track_caller]
fn assert_holds(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}
