//! The calls of one type, with their envelopes opened.

use caisson_sdk::{Error, Result};
use serde_json::{Value, json};

use super::notes::Notes;
use super::step::{Input, Role, Step};
use super::{envelopes, names, schemas};
use crate::document::Document;
use crate::outline::{CallOutline, Outline};

/// The calls of one type.
pub(super) struct Steps {
    steps: Vec<Step>,
    /// This is what the paths call one object, such as `label`.
    pub noun: String,
    /// This is the schema of what reads show. It is null if the document names no field of that.
    pub shown: Value,
}

impl Steps {
    pub(super) fn resolve(
        document: &Document,
        outline: &Outline,
        notes: &mut Notes,
    ) -> Result<Self> {
        let mut steps = Vec::new();
        for (role, call) in calls_of(outline) {
            steps.push(Step::resolve(document, role, call)?);
        }
        let mut steps = Self {
            steps,
            noun: String::new(),
            shown: Value::Null,
        };
        let Some(named) = steps.item().or(steps.get(Role::List)) else {
            return Err(Error::invalid(
                "it has no calls; give it a `create`, a `read` or a `list`",
            ));
        };
        steps.noun = names::noun_of(&named.call.path);
        steps.leave_out_api_key(notes);
        for step in steps.all() {
            notes.add_about(
                &step.missing_headers,
                "A call requires the header {}. Put it under the driver's `headers`, or under \
                 `credentials` if it is secret.",
            );
        }
        steps.open_envelopes(notes);
        steps.shown = steps.shown_by_reads();
        Ok(steps)
    }

    /// Adds an update. It is sent after those that are there.
    pub(super) fn add_update(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter()
    }

    pub(super) fn all_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.steps.iter_mut()
    }

    pub(super) fn with_role(&self, role: Role) -> impl Iterator<Item = &Step> {
        self.all().filter(move |it| it.role == role)
    }

    pub(super) fn get(&self, role: Role) -> Option<&Step> {
        self.with_role(role).next()
    }

    pub(super) fn writes(&self) -> impl Iterator<Item = &Step> {
        self.all().filter(|it| it.is_write())
    }

    /// Returns the call whose path best says where one object is.
    pub(super) fn item(&self) -> Option<&Step> {
        let roles = [Role::Read, Role::Delete, Role::Update, Role::Create];
        roles.into_iter().find_map(|role| self.get(role))
    }

    /// Returns the call that shows the object.
    pub(super) fn reader(&self) -> Option<&Step> {
        self.get(Role::Read).or(self.get(Role::List))
    }

    pub(super) fn create_input(&self, name: &str) -> Option<&Input> {
        self.get(Role::Create)?.input(name)
    }

    pub(super) fn has_placeholder(&self, name: &str) -> bool {
        self.all()
            .any(|it| names::has_placeholder(&it.call.path, name))
    }

    pub(super) fn rename_placeholder(&mut self, old: &str, new: &str) {
        for step in &mut self.steps {
            step.call.path = names::rename_placeholder(&step.call.path, old, new);
            for placeholder in &mut step.placeholders {
                if placeholder.name == old {
                    placeholder.name = new.to_owned();
                }
            }
        }
    }

    /// A key that even a read requires is the caller's, though no security scheme may say so.
    fn leave_out_api_key(&mut self, notes: &mut Notes) {
        const KEYS: [&str; 4] = ["apikey", "apitoken", "accesstoken", "authtoken"];
        let mut parameters = self.reader().into_iter().flat_map(|it| &it.query);
        let key = parameters.find(|it| it.is_required && names::is_among(&it.name, &KEYS));
        let Some(name) = key.map(|it| it.name.clone()) else {
            return;
        };
        for step in &mut self.steps {
            step.query.retain(|it| it.name != name);
        }
        notes.add(format!(
            "The query's `{name}` is no setting. Give it under `credentials`, as `query`."
        ));
    }

    fn open_envelopes(&mut self, notes: &mut Notes) {
        let read = self.get(Role::Read).map(|it| it.whole_reply.clone());
        let read = read.unwrap_or_default();
        let (mut outer_fields, mut written) = (Vec::new(), Vec::new());
        let list_place = self.get(Role::List).and_then(|list| {
            let given = list.outline.reply.clone();
            given.or_else(|| envelopes::in_listing(&list.whole_reply, &self.noun))
        });
        for step in &mut self.steps {
            // The body of a search holds filters, and none of the object's fields.
            if step.role == Role::List && step.outline.wrap.is_none() {
                continue;
            }
            let inferred = if step.call.edits_list {
                // The reply is the parent, which says nothing of the element.
                step.whole_reply = Value::Null;
                let place = list_place.as_deref().unwrap_or_default();
                envelopes::list_in_body(&step.body, place)
            } else {
                envelopes::in_body(&step.body, &read, &self.noun)
            };
            if let (None, Some(wrap)) = (&step.outline.wrap, &inferred) {
                notes.add(format!(
                    "The body of `{}` wraps the fields in `{wrap}`. Its `wrap` changes that.",
                    step.outline.request
                ));
            }
            step.call.wrap = step.outline.wrap.clone().or(inferred).unwrap_or_default();
            outer_fields.extend(schemas::properties(&step.body).map(|(it, _)| it.clone()));
            step.body = schemas::at(&step.body, &step.call.wrap).clone();
            if step.call.edits_list && schemas::takes(&step.body, "array") {
                step.body = step.body["items"].clone();
            }
            written.extend(schemas::properties(&step.body).map(|(it, _)| it.clone()));
        }

        for step in &mut self.steps {
            let whole = &step.whole_reply;
            let found = if let Some(place) = &step.outline.reply {
                step.call.reply = place.clone();
                envelopes::at_given_place(whole, place, &outer_fields)
            } else {
                let place = match step.role {
                    Role::List => envelopes::in_listing(whole, &self.noun),
                    _ => envelopes::in_reply(whole, &written, &self.noun),
                };
                step.call.reply = place.unwrap_or_default();
                if !step.call.reply.is_empty() && matches!(step.role, Role::Read | Role::List) {
                    notes.add(format!(
                        "The reply to `{}` is unwrapped from `{}`. Its `reply` changes that.",
                        step.outline.request, step.call.reply
                    ));
                }
                schemas::at(whole, &step.call.reply)
            };
            step.reply = match step.role {
                Role::List if schemas::takes(found, "array") => found["items"].clone(),
                Role::List => found["additionalProperties"].clone(),
                // Some documents describe the reply to a read as a list of its one object.
                Role::Read
                    if schemas::has_properties(&found["items"])
                        && written
                            .iter()
                            .any(|it| !found["items"]["properties"][it].is_null()) =>
                {
                    found["items"].clone()
                }
                _ => found.clone(),
            };
        }
    }

    fn shown_by_reads(&self) -> Value {
        let mut shown = Value::Null;
        for step in self
            .reader()
            .into_iter()
            .chain(self.with_role(Role::FurtherRead))
        {
            if schemas::has_properties(&step.reply) {
                schemas::add_missing(&mut shown, &step.reply);
            } else if shown.is_null() {
                return Value::Null;
            } else {
                // This read may show anything, so no field is known to be missing.
                shown["additionalProperties"] = json!({});
            }
        }
        shown
    }
}

fn calls_of(outline: &Outline) -> Vec<(Role, &CallOutline)> {
    let mut calls = Vec::new();
    let single_calls = [
        (Role::Create, &outline.create),
        (Role::Read, &outline.read),
        (Role::Delete, &outline.delete),
        (Role::List, &outline.list),
    ];
    for (role, call) in single_calls {
        if let Some(Some(call)) = call {
            calls.push((role, call));
        }
    }
    for call in outline.update.iter().flatten() {
        calls.push((Role::Update, call));
    }
    for call in &outline.further_reads {
        calls.push((Role::FurtherRead, call));
    }
    calls
}
