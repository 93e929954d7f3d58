//! Finds the old arms of unions, which stand in the way of the new ones.
//!
//! A Deployment's `strategy` has `rollingUpdate` or is of type `Recreate`; a probe has one handler;
//! a volume has one source. An apply leaves the old arm in place unless we sent it ourselves, and
//! validation then refuses the two together. No schema says which fields exclude each other, so the
//! cluster is asked, one field at a time.

use caisson_sdk::{Path, Segment};
use serde_json::Value;

use crate::failure::{Failure, RefusalSource};
use crate::fields::{self, Field};

pub(crate) struct Search<'a> {
    pub live: &'a Value,
    pub manifest: &'a Value,
    /// Asks the cluster, in a dry run, whether the object could become this one.
    pub try_out: &'a dyn Fn(&Value) -> Result<Value, Failure>,
}

impl Search<'_> {
    /// Returns a field of `target` that the manifest does not have, and without which one of the
    /// complaints goes away.
    pub(crate) fn old_arm(
        &self,
        target: &Value,
        refusal: &Failure,
    ) -> Result<Option<Field>, Failure> {
        let mut suspects = Vec::new();
        for cause in &refusal.causes {
            for suspect in self.suspects(target, &cause.path()) {
                if !suspects.contains(&suspect) {
                    suspects.push(suspect);
                }
            }
        }
        for suspect in suspects {
            let mut without = target.clone();
            suspect.remove_from(&mut without);
            match (self.try_out)(&without) {
                Err(failure) if failure.source == RefusalSource::Other => return Err(failure),
                Err(failure) if !is_progress(refusal, &failure) => {}
                _ => return Ok(Some(suspect)),
            }
        }
        Ok(None)
    }

    /// A complaint may name the old arm, the new arm beside it, or the union that holds both.
    fn suspects(&self, target: &Value, path: &Path) -> Vec<Field> {
        let parent = Path(path.0[..path.0.len().saturating_sub(1)].to_vec());
        let mut suspects = self.unsent_fields(target, &parent);
        suspects.extend(self.unsent_fields(target, path));
        let named = self.field_at(target, path);
        suspects.sort_by_key(|suspect| Some(suspect) != named.as_ref());
        suspects
    }

    fn unsent_fields(&self, target: &Value, path: &Path) -> Vec<Field> {
        let mut unsent = Vec::new();
        if path.0.is_empty() || path.starts_with(&"metadata".into()) {
            return unsent;
        }
        let Some(union) = self.field_at(target, path) else {
            return unsent;
        };
        if let (Some(Value::Object(present)), Some(sent)) =
            (union.find(target), union.find(self.manifest))
        {
            for key in present.keys() {
                if sent[key].is_null() {
                    unsent.push(union.key(key));
                }
            }
        }
        unsent
    }

    /// Returns `None` inside a list that an apply replaces as a whole, since no old arm survives
    /// there.
    fn field_at(&self, target: &Value, path: &Path) -> Option<Field> {
        let mut field = Field::default();
        for segment in &path.0 {
            field = match segment {
                Segment::Key(key) => field.key(key),
                element => {
                    let element = Path(vec![element.clone()]).find(field.find(target)?)?;
                    field.child(fields::element_label(self.live, &field, element)?)
                }
            };
        }
        Some(field)
    }
}

/// Returns whether `later` has fewer complaints and no new one, or comes from a step that follows
/// validation.
fn is_progress(earlier: &Failure, later: &Failure) -> bool {
    if later.source != RefusalSource::Validation {
        return later.source != RefusalSource::Decoding;
    }
    let is_old = |path: Path| earlier.causes.iter().any(|cause| cause.path() == path);
    later.causes.len() < earlier.causes.len()
        && later.causes.iter().all(|cause| is_old(cause.path()))
}
