//! What a record remembers of its object, so that it is never taken for another one.
//!
//! A record's id and config name an object only together with the type's paths, and those change
//! with the overlay and the document. A name may also pass from one object to another.

use caisson_json_api::life::{Record, Settings, Snapshot};
use caisson_json_api::recipe::{Call, IdSource, Read, Template};
use caisson_json_api::wire::{field, template};
use caisson_sdk::{Error, Result, marks};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::base_url::DocumentBase;
use crate::definition::Definition;

/// The output that has the server's own id of an object whose id is a name.
pub(super) const REMOTE_ID: &str = "remote_id";
/// The trace has this key in the record's data, beside those of the shared code.
const KEY: &str = "trace";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Trace {
    /// These are templates, since a parent's rename changes what they are filled with.
    reads: Vec<Template>,
    updates: Vec<Template>,
    deletes: Vec<Template>,
    base: DocumentBase,
    remote_id: Option<RemoteId>,
}

#[derive(Serialize, Deserialize)]
struct RemoteId {
    from: String,
    value: String,
}

/// The paths of one object's calls.
struct Places {
    reads: Vec<String>,
    updates: Vec<String>,
    deletes: Vec<String>,
}

impl Trace {
    /// A record that has no trace gets an empty one, which objects to nothing.
    pub(super) fn of(record: &Record) -> Self {
        let data: Value = serde_json::from_str(&record.data).unwrap_or_default();
        Self::deserialize(&data[KEY]).unwrap_or_default()
    }

    fn places(&self, base_url: &str, record: &Record) -> Places {
        let base = self.base.resolve(base_url);
        let fill = |templates: &[Template]| {
            let filled = templates.iter().map(|path| place_of(path, record));
            filled
                .map(|place| format!("{}{place}", base.trim_end_matches('/')))
                .collect()
        };
        Places {
            reads: fill(&self.reads),
            updates: fill(&self.updates),
            deletes: fill(&self.deletes),
        }
    }
}

impl Definition {
    fn trace(&self) -> Trace {
        let recipe = &self.recipe;
        let read = match &recipe.read {
            Read::Call(call) => Some(&**call),
            Read::FromList => recipe.list.as_ref().map(|list| &list.call),
            Read::Never => None,
        };
        let path = |call: &Call| call.path.clone();
        Trace {
            reads: read.into_iter().map(path).collect(),
            updates: recipe.updates.iter().map(path).collect(),
            deletes: recipe.delete.iter().map(path).collect(),
            base: self.base.clone(),
            remote_id: None,
        }
    }

    /// Returns the data for the snapshot's record.
    pub(super) fn traced_data(&self, snapshot: &Snapshot) -> String {
        // Paths that have never found the object are there to be corrected.
        if snapshot.is_unread() {
            return snapshot.data.clone();
        }
        let mut trace = self.trace();
        trace.remote_id = self.remote_id_of(snapshot);
        let mut data: Settings = serde_json::from_str(&snapshot.data).unwrap_or_default();
        data.insert(KEY.to_owned(), json!(trace));
        Value::from(data).to_string()
    }

    /// Refuses paths that lead to another place than the one where the record's object was found.
    ///
    /// The read may be corrected while the writes stay. The result is then the error to give if it
    /// finds nothing, since that does not show that the object is gone.
    pub(super) fn check_place(&self, base_url: &str, record: &Record) -> Result<Option<Error>> {
        let then = Trace::of(record).places(base_url, record);
        let now = self.trace().places(base_url, record);
        let known = [&then.reads, &then.updates, &then.deletes];
        let is_known = |place: &String| known.iter().any(|all| all.contains(place));
        let is_within_known = |place: &String| {
            let mut outer = known.into_iter().flatten();
            is_known(place) || outer.any(|it| place.starts_with(&format!("{it}/")))
        };

        let mut has_same_write = false;
        for (old, new) in [(&then.updates, &now.updates), (&then.deletes, &now.deletes)] {
            if let (Some(first_old), Some(first_new)) = (old.first(), new.first()) {
                if !new.iter().any(is_within_known) {
                    return Err(other_place(first_old, first_new));
                }
                has_same_write |= new.iter().any(|it| old.contains(it));
            }
        }
        match (known.into_iter().flatten().next(), now.reads.first()) {
            (Some(old), Some(new)) if !is_known(new) && has_same_write => {
                Ok(Some(other_place(old, new)))
            }
            (Some(old), Some(new)) if !is_known(new) => Err(other_place(old, new)),
            _ => Ok(None),
        }
    }

    /// Returns the field that has the server's own id, if the object's id is only a name.
    pub(super) fn remote_id_field(&self) -> Option<&str> {
        let output = self.outputs.get(REMOTE_ID)?;
        let is_secret = self.outputs_schema["properties"][REMOTE_ID][marks::SECRET] == true;
        let is_left_out = is_secret || output.is_shown_once || self.recipe.is_singleton;
        (!is_left_out).then_some(&output.from)
    }

    /// Returns the id that the server itself has for this object.
    pub(super) fn server_id_in(&self, object: &Value) -> Option<String> {
        match (self.remote_id_field(), &self.recipe.id) {
            (Some(place), _) => field::text_at(object, place),
            (None, IdSource::Reply(place)) => field::text_at(object, place),
            (None, IdSource::Settings(_)) => None,
        }
    }

    fn remote_id_of(&self, snapshot: &Snapshot) -> Option<RemoteId> {
        let from = self.remote_id_field()?;
        let value = field::text_at(&snapshot.response, from)?;
        // A read just after a replace may still show the old object.
        let is_in_doubt = field::text_at(&snapshot.replied, from).is_some_and(|it| it != value);
        (is_lasting(&value) && !is_in_doubt).then(|| RemoteId {
            from: from.to_owned(),
            value,
        })
    }

    pub(super) fn knows_remote_id(&self, record: &Record) -> bool {
        self.recorded_remote_id(record).is_some()
    }

    fn recorded_remote_id(&self, record: &Record) -> Option<RemoteId> {
        let recorded = Trace::of(record).remote_id?;
        (self.remote_id_field() == Some(&recorded.from)).then_some(recorded)
    }

    /// Says how it is known that this object, though it has the record's name, is another one.
    pub(super) fn why_it_is_another(&self, record: &Record, object: &Value) -> Option<String> {
        let RemoteId { from, value } = self.recorded_remote_id(record)?;
        let now = field::text_at(object, &from).filter(|now| *now != value)?;
        Some(format!(
            "{:?} is now the name of another object, whose `{from}` is {now} and not {value}, so \
             that one is left alone. If this server changes an object's `{from}`, add `types: {{ \
             {}: {{ outputs: {{ {REMOTE_ID}: false }} }} }}` to the overlay",
            record.id, self.name
        ))
    }
}

/// A number or a UUID lasts. Any other id may be made from a name or be a hash of the content.
fn is_lasting(id: &str) -> bool {
    let is_number = !id.is_empty() && id.chars().all(|it| it.is_ascii_digit());
    let is_uuid = id.split('-').map(str::len).eq([8, 4, 4, 4, 12]);
    is_number || is_uuid
}

/// Fills a call's path. Of its query, only what a setting fills says where the object is.
fn place_of(path: &str, record: &Record) -> String {
    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    let mut place = route.trim_end_matches('/').to_owned();
    let mut separator = '?';
    for pair in query.split('&').filter(|pair| pair.contains('{')) {
        place = format!("{place}{separator}{pair}");
        separator = '&';
    }
    for name in template::placeholders(path) {
        let value = match record.applied.get(&name) {
            _ if name == "id" => Some(record.id.clone()),
            Some(value) => field::text(value),
            None => None,
        };
        if let Some(value) = value {
            place = place.replace(&format!("{{{name}}}"), &value);
            place = place.replace(&format!("{{+{name}}}"), &value);
        }
    }
    place
}

fn other_place(old: &str, new: &str) -> Error {
    Error::invalid(format!(
        "the object was found at {old}, but the overlay or the document now leads to {new}, where \
         another one may be: put the earlier one back; or drop the record with `caisson state \
         forget`, and `import` the object if it is the same"
    ))
}
