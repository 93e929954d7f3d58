//! All the simulated objects, and the ways to find, make, change and delete one.
//!
//! A parameter named `difference` is what the real driver's `diff` said of the config at hand.

use std::collections::{BTreeMap, BTreeSet};

use caisson_model::contract::{Difference, DriverError, ErrorKind, Found, Object, Prior};
use caisson_model::ids::{Identity, ObjectId, Target, Token};
use caisson_model::records::{Record, Snapshot};
use caisson_model::{FieldPath, Value};

use super::invent;
use super::key::ObjectKey;
use super::mentions::Mentions;
use super::object::SimulatedObject;
use super::simulated_type::SimulatedType;

#[derive(Clone, Default)]
pub struct World {
    objects: BTreeMap<ObjectKey, SimulatedObject>,
    keys_by_identity: BTreeMap<WithinType<Identity>, ObjectKey>,
    keys_by_token: BTreeMap<WithinType<Token>, ObjectKey>,
    /// The objects that lookups and imports have asked for since the last tidying.
    wanted: BTreeSet<ObjectKey>,
    pub mentions: Mentions,
    /// Invented values are numbered from here on, so that no two objects share one.
    last_serial: u64,
}

/// A name that is unique within one type of one target.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct WithinType<Name> {
    target: Target,
    type_name: String,
    name: Name,
}

impl<Name: Clone> WithinType<Name> {
    fn new(target: &Target, type_name: &str, name: &Name) -> Self {
        Self {
            target: target.clone(),
            type_name: type_name.to_owned(),
            name: name.clone(),
        }
    }

    fn of_type(simulated_type: &SimulatedType, name: &Name) -> Self {
        Self::new(
            &simulated_type.target,
            &simulated_type.description.name,
            name,
        )
    }

    fn of_object(key: &ObjectKey, name: &Name) -> Self {
        Self::new(&key.target, &key.type_name, name)
    }
}

impl World {
    pub(crate) fn new(
        objects: impl IntoIterator<Item = SimulatedObject>,
        last_serial: u64,
    ) -> Self {
        let mut world = Self {
            last_serial,
            ..Self::default()
        };
        for object in objects {
            world.put(object);
        }
        world
    }

    /// Makes a world in which every object is as the state recorded it.
    pub(crate) fn as_recorded(state: &Snapshot) -> Self {
        let mut world = Self::default();
        for record in state.records.values() {
            // A deposed record may be of the same object as a current one.
            if let Some(earlier) = world.matching_record(record) {
                world.remove(&earlier.key.clone());
            }
            world.add(SimulatedObject::as_recorded(record));
        }
        world
    }

    pub fn objects(&self) -> impl Iterator<Item = &SimulatedObject> {
        self.objects.values()
    }

    pub(crate) fn last_serial(&self) -> u64 {
        self.last_serial
    }

    pub fn get_mut(&mut self, key: &ObjectKey) -> Option<&mut SimulatedObject> {
        self.objects.get_mut(key)
    }

    /// Returns the object that has this id in the scope of this config.
    pub(crate) fn find(
        &self,
        simulated_type: &SimulatedType,
        id: &ObjectId,
        config: &Value,
    ) -> Option<&SimulatedObject> {
        let id_scope = &simulated_type.description.id_scope;
        let scope = id_scope.of(config);
        let mut first_in_scope = None;
        for object in self.with_id(simulated_type.first_key(id)) {
            // Where the type states no scope, only this tells two objects with one id apart.
            if object.applied.same_data(config) {
                return Some(object);
            }
            // The engine may take a live config into a record with no call, as for an import.
            let is_in_scope =
                id_scope.of(&object.applied) == scope || id_scope.of(&object.live.config) == scope;
            if is_in_scope && first_in_scope.is_none() {
                first_in_scope = Some(object);
            }
        }
        first_in_scope
    }

    /// Returns the object of a record, as well as that can be told without knowing its type.
    pub fn of_record(&self, record: &Record) -> Option<&SimulatedObject> {
        let first_key = ObjectKey::first(&record.target, &record.type_name, &record.id);
        self.matching_record(record)
            .or_else(|| self.with_id(first_key).next())
    }

    /// Returns the object that has a record's id, and also its identity or its config.
    pub fn matching_record(&self, record: &Record) -> Option<&SimulatedObject> {
        let first_key = ObjectKey::first(&record.target, &record.type_name, &record.id);
        self.with_id(first_key).find(|object| {
            let has_identity = record.identity.is_some() && object.identity == record.identity;
            has_identity || object.applied.same_data(&record.config)
        })
    }

    /// Returns the outputs of a record's object that were invented so as to end a `waitFor`.
    pub fn outputs_invented_for_waits(&self, record: &Record) -> Vec<&str> {
        let mut names = Vec::new();
        if let Some(object) = self.of_record(record) {
            for name in &object.invented_fields {
                if self.mentions.is_waited_for(name) {
                    names.push(name.as_str());
                }
            }
        }
        names
    }

    /// Reads an object by its id. `difference` counts only if the object was edited by hand.
    pub(crate) fn read(
        &mut self,
        simulated_type: &SimulatedType,
        id: &ObjectId,
        config: &Value,
        difference: &Difference,
    ) -> Result<Option<Found>, DriverError> {
        let key = self.find_key(simulated_type, id, config);
        let Some(object) = key.and_then(|key| self.objects.get_mut(&key)) else {
            return Ok(None);
        };
        if object.is_edited {
            object.follow_config(simulated_type, difference, &self.mentions);
        } else {
            object.complete(simulated_type, &self.mentions);
        }
        object.read(None).map(Some)
    }

    /// Notes that a record has this object, which is then as real as one that was made here.
    pub(crate) fn confirm(&mut self, simulated_type: &SimulatedType, prior: &Prior) {
        let key = self.find_key(simulated_type, &prior.object.id, &prior.applied);
        if let Some(object) = key.and_then(|key| self.objects.get_mut(&key)) {
            object.is_assumed = false;
        }
    }

    /// Finds the object that a token made, or else the one that is in the config's place.
    pub(crate) fn search(
        &self,
        simulated_type: &SimulatedType,
        config: &Value,
        difference: &Difference,
        token: &Token,
    ) -> Result<Option<Found>, DriverError> {
        let object = match self.made_by(simulated_type, token) {
            Some(made) => Some(made),
            // What was only assumed is not in the way of a create.
            None => self
                .occupant(simulated_type, config, difference)
                .filter(|occupant| !occupant.is_assumed),
        };
        object.map(|object| object.read(Some(token))).transpose()
    }

    /// Finds the object that a lookup's arguments name, and assumes one if there is none.
    pub(crate) fn look_up(
        &mut self,
        simulated_type: &SimulatedType,
        arguments: Value,
        mut difference: Difference,
    ) -> Result<Found, DriverError> {
        if let Some(id) = arguments.field("id").and_then(Value::as_str) {
            difference.id.get_or_insert_with(|| id.into());
        }
        let mut object = self.occupant(simulated_type, &arguments, &difference);
        if object.is_none() {
            object = self.objects().find(|object| {
                object.key.target == simulated_type.target
                    && object.key.type_name == simulated_type.description.name
                    && object.matches_arguments(&arguments)
            });
        }
        let Some(object) = object else {
            return Ok(self.assume(simulated_type, arguments, difference, |_| true));
        };
        let found = object.read(None)?;
        self.wanted.insert(object.key.clone());
        Ok(found)
    }

    /// Finds the object that an import names, and assumes one if there is none.
    pub(crate) fn import(
        &mut self,
        simulated_type: &SimulatedType,
        id: ObjectId,
        config: Value,
        mut difference: Difference,
    ) -> Result<Found, DriverError> {
        let key = self.find_key(simulated_type, &id, &config);
        if let Some(found) = self.read(simulated_type, &id, &config, &Difference::default())? {
            self.wanted.extend(key);
            return Ok(found);
        }
        difference.id = Some(id);
        let is_wanted = |name: &str| !simulated_type.would_block_import(name);
        Ok(self.assume(simulated_type, config, difference, is_wanted))
    }

    /// An object that someone else makes has no token.
    pub(crate) fn create(
        &mut self,
        simulated_type: &SimulatedType,
        config: Value,
        difference: Difference,
        token: Option<Token>,
    ) -> Result<Object, DriverError> {
        if simulated_type.description.token_lifetime_ms.is_some()
            && let Some(token) = &token
            && let Some(made) = self.made_by(simulated_type, token)
        {
            return Ok(made.live.clone());
        }
        if let Some(occupant) = self.occupant(simulated_type, &config, &difference) {
            if !occupant.is_assumed {
                return Err(already_exists());
            }
            // A plan tries a lookup even if its own apply is to make the object.
            self.remove(&occupant.key.clone());
        }
        let serial = self.last_serial + 1;
        let mut object =
            SimulatedObject::invent(simulated_type, config, difference, serial, &self.mentions);
        object.token = token;
        let live = object.live.clone();
        self.add(object);
        Ok(live)
    }

    pub(crate) fn update(
        &mut self,
        simulated_type: &SimulatedType,
        prior: &Prior,
        config: Value,
        difference: Difference,
    ) -> Result<Object, DriverError> {
        let key = self.find_key(simulated_type, &prior.object.id, &prior.applied);
        if difference.identity.is_some()
            && let Some(occupant) = self.occupant(simulated_type, &config, &difference)
            && Some(&occupant.key) != key.as_ref()
        {
            return Err(already_exists());
        }
        let Some(mut object) = key.and_then(|key| self.remove(&key)) else {
            let message = "simulated: the object no longer exists";
            return Err(DriverError::new(ErrorKind::NotFound, message));
        };
        let own_name = simulated_type.name_fields.own.as_deref();
        let is_renamed =
            own_name.is_some_and(|field| differ_in(field, &object.live.config, &config));
        object.applied = config.clone();
        object.live.config = config;
        object.follow_config(simulated_type, &difference, &self.mentions);
        if difference.identity.is_some() {
            object.identity = difference.identity;
        }
        if is_renamed && let Some(id) = difference.id {
            return Ok(self.add_under_new_id(simulated_type, object, id));
        }
        let live = object.live.clone();
        self.put(object);
        Ok(live)
    }

    /// Returns whether the engine may have had this record follow the rename of another object.
    pub(crate) fn may_have_followed(&self, simulated_type: &SimulatedType, prior: &Prior) -> bool {
        let mut fields = simulated_type.name_fields.following.iter();
        let object = self.find(simulated_type, &prior.object.id, &prior.applied);
        fields.any(|(field, _)| {
            object.is_none_or(|object| differ_in(field, &object.applied, &prior.applied))
        })
    }

    /// Has an object follow a rename as its record did, and returns the id that it has now.
    ///
    /// A real system does this with the rename itself. Here it waits for a read, because only the
    /// real driver can spell the new id.
    pub(crate) fn follow_rename(
        &mut self,
        simulated_type: &SimulatedType,
        prior: &Prior,
        difference: &Difference,
    ) -> ObjectId {
        let id = match &difference.id {
            Some(id) if self.may_have_followed(simulated_type, prior) => id.clone(),
            _ => return prior.object.id.clone(),
        };
        let key = self.find_key(simulated_type, &prior.object.id, &prior.applied);
        if let Some(mut object) = key.and_then(|key| self.remove(&key)) {
            for (field, _) in &simulated_type.name_fields.following {
                if let Some(name) = prior.applied.field(field) {
                    let path = FieldPath::key(field);
                    object.applied.set(&path.0, name.clone());
                    object.live.config.set(&path.0, name.clone());
                }
            }
            object.identity.clone_from(&difference.identity);
            self.add_under_new_id(simulated_type, object, id.clone());
        }
        id
    }

    fn add_under_new_id(
        &mut self,
        simulated_type: &SimulatedType,
        mut object: SimulatedObject,
        id: ObjectId,
    ) -> Object {
        object.key = simulated_type.first_key(&id);
        object.live.id = id;
        let live = object.live.clone();
        self.add(object);
        live
    }

    /// Deleting an object that is gone already succeeds.
    pub(crate) fn delete(&mut self, simulated_type: &SimulatedType, prior: &Prior) {
        if let Some(key) = self.find_key(simulated_type, &prior.object.id, &prior.applied) {
            self.remove(&key);
        }
    }

    /// Drops the assumed objects that nothing wants any more, such as those of a half-typed path.
    pub fn tidy(&mut self, state: &Snapshot) {
        let mut kept = std::mem::take(&mut self.wanted);
        for record in state.records.values() {
            if let Some(object) = self.of_record(record) {
                kept.insert(object.key.clone());
            }
        }
        let mut unwanted = Vec::new();
        for object in self.objects() {
            if object.is_assumed && !kept.contains(&object.key) {
                unwanted.push(object.key.clone());
            }
        }
        for key in unwanted {
            self.remove(&key);
        }
    }

    pub fn remove(&mut self, key: &ObjectKey) -> Option<SimulatedObject> {
        let object = self.objects.remove(key)?;
        if let Some(identity) = &object.identity {
            self.keys_by_identity
                .remove(&WithinType::of_object(key, identity));
        }
        if let Some(token) = &object.token {
            self.keys_by_token
                .remove(&WithinType::of_object(key, token));
        }
        Some(object)
    }

    /// Makes an object that someone else is taken to have made, for a lookup or an import to find.
    fn assume(
        &mut self,
        simulated_type: &SimulatedType,
        config: Value,
        difference: Difference,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Found {
        let serial = self.last_serial + 1;
        let mut filled = config.clone();
        invent::fill(&mut filled, &simulated_type.config_schema, serial, |name| {
            simulated_type.is_shown_only_in_config(name) && is_wanted(name)
        });
        let mut object =
            SimulatedObject::invent(simulated_type, filled, difference, serial, &self.mentions);
        // An invented field must not move the object out of the scope in which it was asked for.
        object.applied = config;
        object.is_assumed = true;
        let found = Found::new(object.live.clone(), false);
        let key = self.add(object);
        self.wanted.insert(key);
        found
    }

    fn made_by(&self, simulated_type: &SimulatedType, token: &Token) -> Option<&SimulatedObject> {
        let within_type = WithinType::of_type(simulated_type, token);
        self.objects.get(self.keys_by_token.get(&within_type)?)
    }

    /// Returns the object that has the config's identity, or else the id that the config would get.
    fn occupant(
        &self,
        simulated_type: &SimulatedType,
        config: &Value,
        difference: &Difference,
    ) -> Option<&SimulatedObject> {
        if let Some(identity) = &difference.identity
            && let Some(key) = self
                .keys_by_identity
                .get(&WithinType::of_type(simulated_type, identity))
        {
            return self.objects.get(key);
        }
        self.find(simulated_type, difference.id.as_ref()?, config)
    }

    fn find_key(
        &self,
        simulated_type: &SimulatedType,
        id: &ObjectId,
        config: &Value,
    ) -> Option<ObjectKey> {
        Some(self.find(simulated_type, id, config)?.key.clone())
    }

    /// Returns the objects whose keys differ from this one only in their ordinals.
    fn with_id(&self, first_key: ObjectKey) -> impl DoubleEndedIterator<Item = &SimulatedObject> {
        let last_key = ObjectKey {
            ordinal: u32::MAX,
            ..first_key.clone()
        };
        self.objects
            .range(first_key..=last_key)
            .map(|(_, object)| object)
    }

    /// Adds a new object after any others that have its id, and returns its key.
    fn add(&mut self, mut object: SimulatedObject) -> ObjectKey {
        if let Some(last) = self.with_id(object.key.clone()).next_back() {
            object.key.ordinal = last.key.ordinal.saturating_add(1);
        }
        let key = object.key.clone();
        self.put(object);
        key
    }

    fn put(&mut self, object: SimulatedObject) {
        let key = &object.key;
        if !object.invented_fields.is_empty() {
            self.last_serial += 1;
        }
        if let Some(identity) = &object.identity {
            self.keys_by_identity
                .insert(WithinType::of_object(key, identity), key.clone());
        }
        if let Some(token) = &object.token {
            self.keys_by_token
                .insert(WithinType::of_object(key, token), key.clone());
        }
        self.objects.insert(key.clone(), object);
    }
}

fn differ_in(field: &str, config: &Value, other_config: &Value) -> bool {
    config.field(field).map(Value::bare) != other_config.field(field).map(Value::bare)
}

pub(crate) fn already_exists() -> DriverError {
    let message = "simulated: an object with this identity already exists";
    DriverError::new(ErrorKind::AlreadyExists, message)
}
