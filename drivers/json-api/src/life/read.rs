//! The calls that only look: read, find, import and list.

use caisson_sdk::{Error, ErrorKind, Listing, Result, log};

use super::collection::{Collection, Record, Snapshot};
use super::dialect::Fix;
use super::fetch::Fetched;
use super::likeness::{Likeness, likeness};
use super::memory::Memory;
use super::search::{Fallback, Found};
use super::shown_once;
use super::spelling::is_respelling;
use super::values::{Settings, drop_masks, is_blank, is_named_as_id, value_of};
use super::view::Written;
use crate::recipe::{IdSource, OnChange, Read};
use crate::wire::{Client, template};

const NO_KEY: &str = "nothing tells this object from the others";

impl Collection<'_> {
    /// Reads a managed object afresh. `None` means that it is certainly gone.
    pub fn read(&self, record: &Record) -> Result<Option<Snapshot>> {
        let (address, earlier) = (self.address_of(record)?, self.memory_of(record));
        let Some(fetched) = self.fetch(&address)? else {
            if earlier.is_unread {
                let request = self.read_request(&address);
                let problem = format!("{request} has never found the object that was made");
                return Err(self.invalid(problem, Fix::NeverRead));
            }
            return Ok(None);
        };
        let written = earlier.is_unread.then_some(Written::ALL);
        let shown = self.readable(&fetched.object);
        let mut view = self.view(&shown, &record.applied, &earlier, written);
        self.warn_of_fields_on_trust(&address.id, &view);
        let mut shown_once = record.shown_once.clone();
        if earlier.is_unread {
            shown_once = shown_once::beside(&shown_once, &fetched.object);
        }
        view.memory.unsent = earlier.unsent;
        view.memory.undeclared = earlier.undeclared;
        let undeclared = &mut view.memory.undeclared;
        undeclared.retain(|name| record.applied.contains_key(name));
        Ok(Some(Snapshot {
            id: address.id,
            settings: view.settings,
            response: fetched.object,
            shown_once,
            data: view.memory.to_data(),
            undeclared: view.memory.undeclared,
            ..Snapshot::default()
        }))
    }

    /// Finds the object that the settings name, or that the create with this token made.
    pub fn find(&self, settings: &Settings, token: Option<&str>) -> Result<Option<Snapshot>> {
        let has_key = self.has_key(settings)?;
        let Some(token) = token else {
            self.check_readable()?;
            if !has_key {
                return Err(self.invalid(NO_KEY, Fix::Key));
            }
            let found = self.search(settings, Fallback::Nothing)?;
            if let Some(found) = &found {
                self.warn_of_other_owners(found, settings);
            }
            return Ok(found.map(|found| self.taken_over(found, settings)));
        };
        // Such a create makes nothing new, so the host can simply send it again.
        let is_unreadable = self.recipe.read == Read::Never;
        if self.recipe.is_singleton || (is_unreadable && self.chosen_id(settings).is_some()) {
            return Ok(None);
        }
        self.check_readable()?;
        // Nobody looked whether the key was free, so only the user can say that what it finds is
        // ours.
        if !has_key && (self.recipe.token_field.is_none() || self.recipe.list.is_none()) {
            return Err(self.invalid(NO_KEY, Fix::KeyAndAdopt));
        }
        let found = self.search(settings, Fallback::Created(token))?;
        Ok(found.map(|found| self.recovered(found, settings, token)))
    }

    pub fn import(&self, id: &str, settings: &Settings) -> Result<Option<Snapshot>> {
        self.check_readable()?;
        let address = self.address(id, settings)?;
        let found = self
            .fetch(&address)?
            .map(|fetched| Found { address, fetched });
        Ok(found.map(|found| self.taken_over(found, settings)))
    }

    /// Lists one page of the objects that have the filter's parameters.
    pub fn list(&self, filter: &Settings, page: Option<&str>) -> Result<Listing<Snapshot>> {
        let list = self.the_list()?;
        let mut parent = filter.clone();
        let in_path = template::placeholders(&list.call.path);
        let own = self.own_id_names();
        parent.retain(|name, _| {
            in_path.contains(name) || (self.is_parameter(name) && !own.contains(name))
        });
        if let Some(name) = in_path.iter().find(|name| !parent.contains_key(*name)) {
            let message = format!("these objects are listed within one `{name}`, so give it");
            return Err(Error::invalid(message).at(name.as_str()));
        }
        let Some(page) = Client::new(self.api, self.recipe, &parent).page(list, page)? else {
            return Ok(Listing::new(Vec::new(), None));
        };
        let mut snapshots = Vec::new();
        for element in page.elements {
            let object = self.listed_object(element);
            let address = self.address_of_listed(&object, &parent)?;
            // A list often has less of each object than its own read has.
            let fetched = match self.recipe.read {
                Read::Call(_) => match self.fetch(&address) {
                    // A list may have objects of the server's own, which it does not hand out.
                    Err(error) if error.kind == ErrorKind::Invalid && error.path.is_none() => {
                        log::warn(format!("{:?} is left out of the list: {error}", address.id));
                        None
                    }
                    fetched => fetched?,
                },
                _ => self.completed(&address, Fetched { object, etag: None })?,
            };
            if let Some(fetched) = fetched {
                let settings = address.settings.clone();
                snapshots.push(self.taken_over(Found { address, fetched }, &settings));
            }
        }
        Ok(Listing::new(snapshots, page.next))
    }

    /// A name may be unique only within what a field such as `project_id` refers to.
    fn warn_of_other_owners(&self, found: &Found, settings: &Settings) {
        if self.is_strict() || !matches!(self.recipe.id, IdSource::Reply(_)) {
            return;
        }
        let shown = self.readable(&found.fetched.object);
        for (name, wanted) in settings {
            let live = shown.get(name).filter(|it| !is_blank(it));
            if is_named_as_id(name)
                && self.is_compared(name)
                && likeness(&self.root().key(name), live, wanted) == Likeness::Different
            {
                let problem = format!(
                    "the object {:?} has this key, but another `{name}`, so it may be the wrong one",
                    found.address.id
                );
                self.warn(problem, Fix::NarrowerKey);
            }
        }
    }

    fn check_readable(&self) -> Result<()> {
        if self.recipe.read == Read::Never {
            let problem = "no call reads these objects, so none can be looked up or taken over";
            return Err(self.invalid(problem, Fix::NoRead));
        }
        Ok(())
    }

    /// Reports an object that Caisson did not make, with all its readable settings.
    fn taken_over(&self, found: Found, settings: &Settings) -> Snapshot {
        let Found { address, fetched } = found;
        let mut wanted = settings.clone();
        if !self.is_strict() {
            // The value is not known to be there, so an update has to send it, if one can.
            let is_to_send = |name: &str| {
                self.root().key(name).rules.write_only && self.on_change(name) == OnChange::Update
            };
            wanted.retain(|name, _| !is_to_send(name) || self.is_identifying(name));
        }
        for name in self.id_names() {
            let (in_id, declared) = (value_of(&address.settings, &name), value_of(&wanted, &name));
            if in_id != declared && !is_respelling(in_id, declared) {
                wanted.insert(name, in_id.clone());
            }
        }
        let shown = self.readable(&fetched.object);
        let earlier = Memory {
            is_imported: true,
            ..Memory::default()
        };
        let mut view = self.view(&shown, &wanted, &earlier, None);
        self.warn_of_fields_on_trust(&address.id, &view);
        let mut others = self.dialect.writable(shown);
        drop_masks(&mut others);
        for (name, value) in others {
            if !settings.contains_key(&name)
                && !wanted.contains_key(&name)
                && self.is_compared(&name)
            {
                view.memory.undeclared.insert(name.clone());
                view.settings.insert(name, value);
            }
        }
        Snapshot {
            id: address.id,
            settings: view.settings,
            response: fetched.object,
            data: view.memory.to_data(),
            undeclared: view.memory.undeclared,
            ..Snapshot::default()
        }
    }

    /// Reports the object that a lost create may have made. The host takes it for ours only if it
    /// is as configured, so the settings that only a later update sends are left for the next read.
    fn recovered(&self, found: Found, settings: &Settings, token: &str) -> Snapshot {
        let (mut created, mut later) = (settings.clone(), settings.clone());
        let left_for_updates = self.left_for_updates(settings);
        created.retain(|name, _| !left_for_updates.contains(name));
        later.retain(|name, _| left_for_updates.contains(name));

        let object = found.fetched.object;
        for name in self.dialect.outputs_shown_once(&object) {
            log::warn(format!(
                "the reply to the create of the object {:?} is lost, and no read shows its \
                 `{name}`: to get one, replace the object with `caisson apply --replace=ADDRESS`",
                found.address.id
            ));
        }
        let shown = self.readable(&object);
        let mut view = self.view(&shown, &created, &Memory::default(), Some(Written::ALL));
        for (name, value) in later {
            if !self.is_compared(&name) {
                view.memory.unsent.insert(name.clone());
                view.memory.is_being_recovered = true;
            }
            view.settings.insert(name, value);
        }
        Snapshot {
            id: found.address.id,
            settings: view.settings,
            has_token: self.has_token(&object, token),
            response: object,
            data: view.memory.to_data(),
            ..Snapshot::default()
        }
    }
}
