//! Finds the values of a chart that go into its Secrets.
//!
//! The renderer marks whatever a template computes from a secret. So some values are marked, the
//! chart is rendered again, and a group whose marks turn up in a Secret is halved until single
//! values are left. This also finds a password that is only hashed, or is part of a URL.

use std::collections::BTreeSet;

use caisson_model::rendering::chart::{ChartReply, ChartRequest};
use caisson_model::rendering::{Job, Reply};
use caisson_model::{Segment, Value, stored};

use crate::rendered::secret_entries;

/// Once one chart has been rendered this often, all values that are still in doubt are withheld.
const MOST_RENDERINGS: usize = 200;

type Render<'a> = &'a dyn Fn(&Job) -> Result<String, String>;

/// The marks that came out of one rendering.
struct Marks {
    entry_count: usize,
    name_count: usize,
}

struct Probe<'a> {
    render: Render<'a>,
    job: &'a Job,
    request: ChartRequest,
    unmarked_values: Value,
}

/// Returns the keys that lead to each such value, without the positions in lists.
pub(crate) fn keys_that_feed_secrets(job: &Job, render: Render) -> BTreeSet<Vec<String>> {
    let mut found = BTreeSet::new();
    let Ok(mut request) = stored::from_slice::<ChartRequest>(job.request.as_bytes()) else {
        return found;
    };
    let candidates = candidates_in(&request.values);
    request.hides_drawn_values = false;
    for kept in request.kept.values_mut() {
        *kept = unmarked(kept);
    }
    let mut probe = Probe {
        render,
        job,
        unmarked_values: unmarked(&request.values),
        request,
    };
    let Some(before) = probe.first_rendering() else {
        return found;
    };

    let mut groups = vec![&candidates[..]];
    let mut renderings = 0;
    while let Some(group) = groups.pop() {
        if group.is_empty() || renderings == MOST_RENDERINGS {
            found.extend(group.iter().map(|path| keys_of(path)));
            continue;
        }
        renderings += 1;
        let marks = probe.render_with_marks_at(group);
        if marks
            .as_ref()
            .is_some_and(|marks| marks.entry_count <= before.entry_count)
        {
            continue;
        }
        if let [path] = group {
            // A value that names objects is published in their addresses in any case.
            if marks.is_none_or(|marks| marks.name_count <= before.name_count) {
                found.insert(keys_of(path));
            }
        } else {
            let (first, second) = group.split_at(group.len() / 2);
            groups.extend([first, second]);
        }
    }
    found
}

impl Probe<'_> {
    /// An install is tried first, since an upgrade may pass a value over for what it looks up.
    fn first_rendering(&mut self) -> Option<Marks> {
        let mut lookups = self.request.lookups.take();
        let revision = std::mem::replace(&mut self.request.revision, 1);
        if let Some(marks) = self.render_with_marks_at(&[]) {
            return Some(marks);
        }
        for (_, found) in lookups.iter_mut().flatten() {
            *found = unmarked(found);
        }
        (self.request.lookups, self.request.revision) = (lookups, revision);
        self.render_with_marks_at(&[])
    }

    /// Returns `None` if the chart does not render.
    fn render_with_marks_at(&mut self, paths: &[Vec<Segment>]) -> Option<Marks> {
        self.request.values = self.unmarked_values.clone();
        for path in paths {
            self.request.values.mark_secret_at(path);
        }
        let job = Job::new(self.job.renderer, &self.request, self.job.files.clone());
        let reply = (self.render)(&job).ok()?;
        let Ok(Reply::Done(chart)) = ChartReply::from_json(&reply) else {
            return None;
        };
        // Drawing keys anew would take most of the time of each rendering.
        self.request.kept = chart.drawn;
        let mut marks = Marks {
            entry_count: 0,
            name_count: 0,
        };
        for object in &chart.objects {
            let entries = secret_entries(&object.manifest).into_iter();
            marks.entry_count += entries.filter(|entry| entry.has_secret()).count();
            let metadata = object.manifest.field("metadata");
            let name = metadata.and_then(|metadata| metadata.field("name"));
            marks.name_count += usize::from(name.is_some_and(Value::has_secret));
        }
        Some(marks)
    }
}

/// A value that is marked already is withheld where it comes from. A switch is no secret.
fn candidates_in(values: &Value) -> Vec<Vec<Segment>> {
    let mut paths = Vec::new();
    values.for_each_leaf(&mut |path, leaf| match leaf {
        Value::String(text) if text.is_empty() => {}
        Value::String(_) | Value::Number(_) => paths.push(path.to_vec()),
        _ => {}
    });
    paths
}

fn unmarked(value: &Value) -> Value {
    value.to_revealed_json().into()
}

fn keys_of(path: &[Segment]) -> Vec<String> {
    let mut keys = Vec::new();
    for segment in path {
        if let Segment::Key(key) = segment {
            keys.push(key.clone());
        }
    }
    keys
}
