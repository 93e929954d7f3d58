//! The objects that drivers would make, for any driver. The real `diff` says what an object's
//! id, identity and outputs are; whatever it leaves open is invented, and marked.

use std::collections::{BTreeMap, BTreeSet};

use caisson_model::driver::{Difference, DriverError, ErrorKind, Found, Object, ResourceType};
use caisson_model::state::{Record, Snapshot};
use caisson_model::{FieldPath, Value};
use serde::{Deserialize, Serialize};

use crate::invent::{self, Mentions};

/// A name within one type of one system: an id, an identity or a token.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub(crate) target: String,
    pub(crate) type_name: String,
    pub(crate) text: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Thing {
    pub(crate) target: String,
    pub(crate) type_name: String,
    pub(crate) identity: Option<String>,
    pub(crate) object: Object,
    /// Of the create that made it.
    pub(crate) token: Option<String>,
    /// The outputs, and perhaps `id`, that were invented.
    pub(crate) simulated: Vec<String>,
    /// What its invented values are numbered with.
    serial: u64,
    /// Reading it is forbidden.
    pub(crate) hidden: bool,
    /// Its config was changed by hand since it was last read.
    pub(crate) edited: bool,
    /// It exists only because a lookup or an import asked for it.
    pub(crate) assumed: bool,
}

/// A type of one system, as a call names it.
pub(crate) struct Kind<'a> {
    pub(crate) target: &'a str,
    pub(crate) described: &'a ResourceType,
    pub(crate) config_schema: &'a serde_json::Value,
    pub(crate) outputs_schema: &'a serde_json::Value,
}

#[derive(Default)]
pub(crate) struct World {
    things: BTreeMap<Name, Thing>,
    ids_by_identity: BTreeMap<Name, String>,
    ids_by_token: BTreeMap<Name, String>,
    /// What lookups and imports have asked for since the last tidying.
    pub(crate) wanted: BTreeSet<Name>,
    pub(crate) mentions: Mentions,
    /// Numbers the invented values, so that no two objects share one.
    pub(crate) invented: u64,
}

impl Name {
    pub(crate) fn of(record: &Record) -> Self {
        Self {
            target: record.target.clone(),
            type_name: record.type_name.clone(),
            text: record.id.clone(),
        }
    }
}

impl Kind<'_> {
    pub(crate) fn name(&self, text: &str) -> Name {
        Name {
            target: self.target.to_owned(),
            type_name: self.described.name.clone(),
            text: text.to_owned(),
        }
    }
}

impl Thing {
    pub(crate) fn recorded(record: &Record) -> Self {
        Self {
            target: record.target.clone(),
            type_name: record.type_name.clone(),
            identity: record.identity.clone(),
            object: record.prior().object,
            ..Self::default()
        }
    }

    pub(crate) fn name(&self, text: &str) -> Name {
        Name {
            target: self.target.clone(),
            type_name: self.type_name.clone(),
            text: text.to_owned(),
        }
    }

    fn found(&self, token: Option<&str>) -> Result<Found, DriverError> {
        if self.hidden {
            return Err(DriverError::new(
                ErrorKind::Forbidden,
                "simulated: permission to read it was denied",
            ));
        }
        Ok(Found {
            object: self.object.clone(),
            has_token: token.is_some() && self.token.as_deref() == token,
        })
    }

    /// Keeps the field's secret mark. Returns whether the config has a place for it.
    pub(crate) fn edit(&mut self, path: &FieldPath, mut value: Value) -> bool {
        if self
            .object
            .config
            .get(&path.0)
            .is_some_and(Value::has_secret)
        {
            value.mark_secret();
        }
        (self.edited, self.assumed) = (true, false);
        self.object.config.set(&path.0, value)
    }

    /// Keeps free-form outputs in step with the config, and with what the stack reads from them.
    fn flesh_out(&mut self, kind: &Kind, mentions: &Mentions, config_changed: bool) {
        let Object {
            config,
            outputs: Value::Map(outputs),
            ..
        } = &mut self.object
        else {
            return;
        };
        for name in outputs.keys().map(str::to_owned).collect::<Vec<_>>() {
            let (schema, Some(output)) = (
                &kind.outputs_schema["properties"][&name],
                outputs.get_mut(&name),
            ) else {
                continue;
            };
            let is_simulated = self.simulated.contains(&name);
            let is_secret = kind
                .described
                .secret_outputs
                .contains(&FieldPath::key(&name));
            if config_changed && invent::is_whole_object(schema) {
                if is_simulated {
                    *output = if is_secret {
                        Value::empty_map()
                    } else {
                        config.clone()
                    };
                } else if let (Value::Map(fields), Some(config)) = (&mut *output, config.as_map()) {
                    for (key, value) in config.iter() {
                        fields
                            .get_mut(key)
                            .into_iter()
                            .for_each(|field| lay_over(field, value));
                    }
                }
            }
            if is_simulated && schema["properties"].is_null() && output.as_map().is_some() {
                // An empty map carries its own mark, which `complete` puts back.
                *output = output.bare().clone();
                mentions.supply(&name, output, self.serial);
            }
        }
        complete(&mut self.object, kind);
    }

    /// Takes the outputs that the driver can tell from the config. The others stay as they were.
    fn follow(&mut self, kind: &Kind, known: &Difference, mentions: &Mentions) {
        for (name, value) in known
            .outputs
            .as_map()
            .into_iter()
            .flat_map(|outputs| outputs.iter())
        {
            let path = FieldPath::key(name);
            if !value.has_unknown()
                && !self
                    .object
                    .outputs
                    .get(&path.0)
                    .is_some_and(|old| old.same_data(value))
            {
                self.simulated.retain(|simulated| simulated != name);
                self.object.outputs.set(&path.0, value.clone());
            }
        }
        self.edited = false;
        self.flesh_out(kind, mentions, true);
    }
}

impl World {
    pub(crate) fn new(things: impl IntoIterator<Item = Thing>, invented: u64) -> Self {
        let mut world = Self {
            invented,
            ..Self::default()
        };
        things.into_iter().for_each(|thing| drop(world.put(thing)));
        world
    }

    pub(crate) fn things(&self) -> impl Iterator<Item = &Thing> {
        self.things.values()
    }

    pub(crate) fn get_mut(&mut self, id: &Name) -> Option<&mut Thing> {
        self.things.get_mut(id)
    }

    pub(crate) fn get(&self, id: &Name) -> Option<&Thing> {
        self.things.get(id)
    }

    /// `known` is what `diff` said of an edited object's config.
    pub(crate) fn refresh(
        &mut self,
        kind: &Kind,
        id: &str,
        known: &Difference,
    ) -> Result<Option<Found>, DriverError> {
        let Some(thing) = self.things.get_mut(&kind.name(id)) else {
            return Ok(None);
        };
        if thing.edited {
            thing.follow(kind, known, &self.mentions);
        } else {
            thing.flesh_out(kind, &self.mentions, false);
        }
        thing.found(None).map(Some)
    }

    /// Finds what a token made, or else what has the identity.
    pub(crate) fn search(
        &self,
        kind: &Kind,
        known: &Difference,
        token: &str,
    ) -> Result<Option<Found>, DriverError> {
        let made = self
            .ids_by_token
            .get(&kind.name(token))
            .and_then(|id| self.things.get(&kind.name(id)));
        made.or_else(|| self.holder(kind, known))
            .map(|thing| thing.found(Some(token)))
            .transpose()
    }

    /// Finds what has the identity, or else what has every one of a lookup's arguments.
    pub(crate) fn look_up(
        &self,
        kind: &Kind,
        known: &Difference,
        arguments: &Value,
    ) -> Result<Option<Found>, DriverError> {
        let fits = |thing: &&Thing| {
            let mut fits = thing.target == kind.target && thing.type_name == kind.described.name;
            arguments.for_each_leaf(&mut |path, leaf| {
                fits = fits
                    && (path.is_empty()
                        || thing
                            .object
                            .config
                            .get(path)
                            .is_some_and(|held| held.same_data(leaf)));
            });
            fits
        };
        self.holder(kind, known)
            .or_else(|| self.things().find(fits))
            .map(|thing| thing.found(None))
            .transpose()
    }

    fn holder(&self, kind: &Kind, known: &Difference) -> Option<&Thing> {
        let indexed = known
            .identity
            .as_ref()
            .and_then(|identity| self.ids_by_identity.get(&kind.name(identity)));
        self.things.get(&kind.name(indexed.or(known.id.as_ref())?))
    }

    pub(crate) fn create(
        &mut self,
        kind: &Kind,
        config: Value,
        known: Difference,
        token: Option<String>,
    ) -> Result<Object, DriverError> {
        if self.holder(kind, &known).is_some() {
            return Err(taken());
        }
        Ok(self.put(Thing {
            token,
            ..self.invented_thing(kind, config, known)
        }))
    }

    /// An object that someone else made, for a lookup or an import to find.
    pub(crate) fn assume(&mut self, kind: &Kind, mut config: Value, known: Difference) -> Object {
        invent::fill(&mut config, kind.config_schema, self.invented + 1);
        self.put(Thing {
            assumed: true,
            ..self.invented_thing(kind, config, known)
        })
    }

    pub(crate) fn update(
        &mut self,
        kind: &Kind,
        id: &str,
        config: Value,
        known: Difference,
    ) -> Result<Object, DriverError> {
        if known.identity.is_some()
            && self
                .holder(kind, &known)
                .is_some_and(|holder| holder.object.id != id)
        {
            return Err(taken());
        }
        let gone = || {
            DriverError::new(
                ErrorKind::NotFound,
                "simulated: the object no longer exists",
            )
        };
        let mut thing = self.remove(&kind.name(id)).ok_or_else(gone)?;
        thing.object.config = config;
        thing.follow(kind, &known, &self.mentions);
        thing.identity = known.identity.or(thing.identity);
        Ok(self.put(thing))
    }

    /// Drops the assumed objects that nothing wants any more, such as those of a half-typed path.
    pub(crate) fn tidy(&mut self, state: &Snapshot) {
        let mut kept = std::mem::take(&mut self.wanted);
        kept.extend(state.records.values().map(|record| Name::of(record)));
        let unwanted = self
            .things
            .iter()
            .filter(|(name, thing)| thing.assumed && !kept.contains(name));
        for name in unwanted.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
            self.remove(&name);
        }
    }

    pub(crate) fn remove(&mut self, id: &Name) -> Option<Thing> {
        let thing = self.things.remove(id)?;
        thing
            .identity
            .as_ref()
            .and_then(|identity| self.ids_by_identity.remove(&thing.name(identity)));
        thing
            .token
            .as_ref()
            .and_then(|token| self.ids_by_token.remove(&thing.name(token)));
        Some(thing)
    }

    fn invented_thing(&self, kind: &Kind, config: Value, known: Difference) -> Thing {
        let serial = self.invented + 1;
        let mut outputs = known.outputs;
        let mut simulated = invent::fill(&mut outputs, kind.outputs_schema, serial);
        invent::keep_in_range(&mut outputs, &simulated, &config);
        simulated.extend(known.id.is_none().then(|| "id".to_owned()));
        // Apart from the outputs' spelling, since one of those may be secret.
        let id = known
            .id
            .unwrap_or_else(|| format!("simulated-id-{serial:04}"));
        let object = Object {
            id,
            config,
            outputs,
            ..Object::default()
        };
        let Name {
            target, type_name, ..
        } = kind.name("");
        let mut thing = Thing {
            target,
            type_name,
            identity: known.identity,
            object,
            simulated,
            serial,
            ..Thing::default()
        };
        thing.flesh_out(kind, &self.mentions, true);
        thing
    }

    fn put(&mut self, thing: Thing) -> Object {
        let object = thing.object.clone();
        self.invented += u64::from(!thing.simulated.is_empty());
        self.ids_by_identity.extend(
            thing
                .identity
                .as_ref()
                .map(|identity| (thing.name(identity), object.id.clone())),
        );
        self.ids_by_token.extend(
            thing
                .token
                .as_ref()
                .map(|token| (thing.name(token), object.id.clone())),
        );
        self.things.insert(thing.name(&object.id), thing);
        object
    }
}

pub(crate) fn taken() -> DriverError {
    DriverError::new(
        ErrorKind::AlreadyExists,
        "simulated: an object with this identity already exists",
    )
}

/// Keeps what a server added beside the config's own fields.
fn lay_over(live: &mut Value, config: &Value) {
    match (live, config) {
        (Value::Map(live), Value::Map(config)) => {
            for (key, value) in config.iter() {
                match live.get_mut(key) {
                    Some(field) => lay_over(field, value),
                    None => live.insert(key, value.clone()),
                }
            }
        }
        (live, _) => *live = config.clone(),
    }
}

/// Adds defaults and secret marks.
fn complete(
    object: &mut Object,
    Kind {
        described,
        config_schema,
        ..
    }: &Kind,
) {
    invent::add_defaults(&mut object.config, config_schema);
    described
        .secret_config
        .iter()
        .for_each(|path| object.config.mark_secret_at(&path.0));
    described
        .secret_outputs
        .iter()
        .for_each(|path| object.outputs.mark_secret_at(&path.0));
    for derived in &described.derived {
        if derived
            .inputs
            .iter()
            .any(|input| object.config.get(&input.0).is_some_and(Value::has_secret))
        {
            object.outputs.mark_secret_at(&derived.output.0);
        }
    }
}
