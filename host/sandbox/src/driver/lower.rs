//! The model's types as the contract spells them.

use caisson_model::contract::{Comparison, Prior, RetentionStep, Selector};
use caisson_model::{Document, FieldPath, Segment, Value};

use super::lift::Rejection;
use crate::bindings::{batch, retention, types};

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
            id: object.id.to_string(),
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

pub(super) fn selector(selector: &Selector) -> Result<types::Selector, Rejection> {
    Ok(match selector {
        Selector::Recorded(recorded) => types::Selector::Recorded(prior(recorded)),
        Selector::ByConfig { config, token } => types::Selector::ByConfig(types::Search {
            config: document(config),
            token: token.as_ref().map(ToString::to_string),
        }),
        Selector::ById { id, config } => types::Selector::ById(types::Claim {
            id: id.to_string(),
            config: document(config),
        }),
        _ => return Err(Rejection::internal("the sandbox cannot send this selector")),
    })
}

pub(super) fn comparison(comparison: &Comparison) -> batch::Comparison {
    batch::Comparison {
        prior: comparison.prior.as_ref().map(prior),
        config: document(&comparison.config),
    }
}

pub(super) fn steps(steps: Vec<RetentionStep>) -> Vec<retention::Step> {
    let step = |step: RetentionStep| retention::Step {
        entry: step.entry,
        summary: step.summary,
        data: step.data,
    };
    steps.into_iter().map(step).collect()
}
