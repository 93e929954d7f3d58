//! The model's types as the contract spells them.

use caisson_model::driver::{Prior, RetentionStep, Selector};
use caisson_model::{Document, FieldPath, Segment, Value};

use super::bindings::{resources, retention, types};

pub(super) fn document(value: &Value) -> types::Document {
    let Document {
        json,
        unknown,
        secret,
    } = Document::from(value);
    types::Document {
        json,
        unknown: paths(unknown),
        secret: paths(secret),
    }
}

fn paths(paths: Vec<FieldPath>) -> Vec<types::Path> {
    let segment = |segment| match segment {
        Segment::Key(key) => types::Segment::Key(key),
        Segment::Index(index) => types::Segment::Index(index),
        Segment::Keyed(field, text) => types::Segment::Keyed((field, text)),
    };
    paths
        .into_iter()
        .map(|path| path.0.into_iter().map(segment).collect())
        .collect()
}

pub(super) fn prior(prior: &Prior) -> types::Prior {
    let object = &prior.object;
    types::Prior {
        object: types::Object {
            id: object.id.clone(),
            config: document(&object.config),
            outputs: document(&object.outputs),
            data: object.data.clone(),
            link: object.link.clone(),
        },
        applied: document(&prior.applied),
        schema_version: prior.schema_version,
        ignored: paths(prior.ignored.clone()),
    }
}

pub(super) fn selector(selector: &Selector) -> resources::Selector {
    match selector {
        Selector::Recorded(recorded) => resources::Selector::Recorded(prior(recorded)),
        Selector::ByConfig { config, token } => resources::Selector::ByConfig(resources::Search {
            config: document(config),
            token: token.clone(),
        }),
        Selector::ById { id, config } => resources::Selector::ById(resources::Claim {
            id: id.clone(),
            config: document(config),
        }),
    }
}

pub(super) fn steps(steps: &[RetentionStep]) -> Vec<retention::Step> {
    let step = |RetentionStep {
                    entry,
                    summary,
                    data,
                }| retention::Step {
        entry,
        summary,
        data,
    };
    steps.iter().cloned().map(step).collect()
}
