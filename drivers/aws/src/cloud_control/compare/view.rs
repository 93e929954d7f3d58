//! Walks a config beside a live read, and finds the gaps between them.

use caisson_sdk::Path;
use serde_json::{Map, Value};

use super::arn::Home;
use super::documents::Comparison;
use super::gap::{Gap, Likeness};
use super::memory::Memory;
use super::spot::Spot;
use super::{documents, spelling, transform, values};
use crate::cloud_control::schema::TypeSchema;

/// A live object, seen through a config.
pub(super) struct View {
    /// The config, with the live value wherever there is a gap that is not remembered.
    pub(super) config: Value,
    pub(super) gaps: Vec<Gap>,
}

impl View {
    pub(super) fn of(schema: &TypeSchema, config: &Value, memory: &Memory, live: &Value) -> Self {
        let root = Spot::root(schema);
        let mut viewer = Viewer::new(schema, config, memory, live);
        let no_fields = Map::new();
        let fields = config.as_object().unwrap_or(&no_fields);
        Self {
            config: Value::Object(viewer.view_fields(&root, fields, live)),
            gaps: viewer.gaps,
        }
    }

    pub(super) fn open_gaps(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| !gap.is_remembered)
    }

    /// Returns the fields with a remembered gap that is more than another case or order.
    pub(super) fn paths_on_trust(&self) -> Vec<Path> {
        let mut paths = Vec::new();
        for gap in &self.gaps {
            if gap.is_remembered && !gap.likeness.is_close() && !paths.contains(&gap.path) {
                paths.push(gap.path.clone());
            }
        }
        paths
    }
}

pub(super) struct Viewer<'a> {
    whole_config: &'a Value,
    memory: &'a Memory,
    home: Home<'a>,
    gaps: Vec<Gap>,
    /// Only whether there is a gap is of interest, so the walk may stop at the first.
    is_trial: bool,
}

impl<'a> Viewer<'a> {
    pub(super) fn new(
        schema: &TypeSchema,
        config: &'a Value,
        memory: &'a Memory,
        live: &'a Value,
    ) -> Self {
        Self {
            whole_config: config,
            memory,
            home: Home::of(schema, live),
            gaps: Vec::new(),
            is_trial: false,
        }
    }

    /// Returns whether the rules alone find no gap between two elements of a list.
    pub(super) fn fits(&self, list: &Spot, config: &Value, live: &Value) -> bool {
        if config == live {
            return true;
        }
        let mut trial = Self {
            gaps: Vec::new(),
            is_trial: true,
            ..*self
        };
        trial.view(&list.element(config), config, live, None);
        trial.gaps.is_empty()
    }

    /// Notes a gap, and returns whether the memory accepts it.
    pub(super) fn note(&mut self, mut gap: Gap) -> bool {
        let is_remembered = self.memory.remembers(&gap);
        gap.is_remembered = is_remembered;
        self.gaps.push(gap);
        is_remembered
    }

    /// Returns the value to report here, and `null` for an absent one. `siblings` are the fields of
    /// the config's object that holds the value.
    pub(super) fn view(
        &mut self,
        spot: &Spot,
        config: &Value,
        live: &Value,
        siblings: Option<&Map<String, Value>>,
    ) -> Value {
        let is_unreadable = spot.place.is_write_only() || spot.place.is_read_only();
        if config.is_null() || config == live || is_unreadable {
            return config.clone();
        }
        match documents::compare(spot, config, live) {
            Comparison::NoDocuments => {}
            Comparison::Same => return config.clone(),
            Comparison::Different(gap) => {
                let shown = if self.note(gap) { config } else { live };
                return shown.clone();
            }
        }
        match (config, live) {
            // Only one side is a policy, or they would have been compared as documents.
            _ if documents::is_policy(config) || documents::is_policy(live) => {
                self.view_gap(spot, config, live, Likeness::Contradicting)
            }
            (Value::Object(wanted), Value::Object(found))
                if is_other_choice(spot, wanted, found) =>
            {
                self.view_gap(spot, config, live, Likeness::Unrelated)
            }
            (Value::Object(fields), Value::Object(_)) => {
                Value::Object(self.view_fields(spot, fields, live))
            }
            (Value::Object(fields), Value::Null) if !fields.is_empty() => {
                let seen = self.view_fields(spot, fields, live);
                if seen.is_empty() {
                    Value::Null
                } else {
                    Value::Object(seen)
                }
            }
            (Value::Array(wanted), Value::Array(found)) => self.view_list(spot, wanted, found),
            (Value::Array(wanted), Value::Null) => self.view_list(spot, wanted, &[]),
            _ if self.is_same_leaf(spot, config, live, siblings) => config.clone(),
            _ => {
                let likeness = spelling::likeness(spot, config, live);
                self.view_gap(spot, config, live, likeness)
            }
        }
    }

    /// Notes that two values differ as a whole, and returns the one to report.
    pub(super) fn view_gap(
        &mut self,
        spot: &Spot,
        config: &Value,
        live: &Value,
        likeness: Likeness,
    ) -> Value {
        let live = values::writable(spot, live);
        if self.note(Gap::new(spot, config, &live, likeness)) {
            config.clone()
        } else {
            live
        }
    }

    fn view_fields(
        &mut self,
        spot: &Spot,
        config: &Map<String, Value>,
        live: &Value,
    ) -> Map<String, Value> {
        let mut seen = Map::new();
        for (key, wanted) in config {
            if self.is_trial && !self.gaps.is_empty() {
                return seen;
            }
            let value = self.view(&spot.field(key), wanted, &live[key], Some(config));
            if !value.is_null() {
                seen.insert(key.clone(), value);
            }
        }
        if !spot.has_users_keys() {
            return seen;
        }

        for (key, found) in live.as_object().into_iter().flatten() {
            let is_declared = config.get(key).is_some_and(|wanted| !wanted.is_null());
            let is_reserved = spot.is_tags() && values::is_reserved_tag(key);
            let field = spot.field(key);
            if is_declared || is_reserved || found.is_null() || field.place.is_read_only() {
                continue;
            }
            let likeness = addition_likeness(&field);
            let value = self.view_gap(&field, &Value::Null, found, likeness);
            if !value.is_null() {
                seen.insert(key.clone(), value);
            }
        }
        seen
    }

    fn is_same_leaf(
        &self,
        spot: &Spot,
        config: &Value,
        live: &Value,
        siblings: Option<&Map<String, Value>>,
    ) -> bool {
        if live.is_null() {
            return spelling::may_be_left_out(spot, config);
        }
        if spelling::are_same(spot, config, live, self.home) {
            return true;
        }
        let Some(expression) = spot.place.transform() else {
            return false;
        };
        let input = transform::Input {
            name: &spot.name,
            siblings,
            whole_config: self.whole_config,
        };
        !self.home.rules_out(config, live) && transform::yields(expression, input, live)
    }
}

/// Returns whether each side holds one object, under another name. That is a choice between kinds,
/// which differs even if nothing is set inside them.
pub(super) fn is_other_choice(
    spot: &Spot,
    config: &Map<String, Value>,
    live: &Map<String, Value>,
) -> bool {
    let (Some((name, wanted)), Some((other_name, found))) =
        (config.iter().next(), live.iter().next())
    else {
        return false;
    };
    (config.len(), live.len()) == (1, 1)
        && name != other_name
        && wanted.is_object()
        && found.is_object()
        && !spot.field(name).holds_write_only(wanted)
}

/// AWS adds entries of its own to many maps and lists, but hardly ever to tags.
pub(super) fn addition_likeness(spot: &Spot) -> Likeness {
    if spot.is_in_tags {
        Likeness::Unrelated
    } else {
        Likeness::Plausible
    }
}
