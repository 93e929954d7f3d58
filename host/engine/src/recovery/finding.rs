//! Reads the live system to find out what became of a mutation whose result is not known. It
//! changes nothing.

use std::sync::Arc;

use caisson_model::Value;
use caisson_model::driver::{DriverError, Object, Selector};
use caisson_model::state::{Mutation, Record};

use super::Subject;
use crate::compare::keeping_live;
use crate::drivers::{Looks, with_blamed_field};

pub(crate) enum Finding {
    Happened(Done),
    /// No read shows it. That is proof only once the call has ended and reads have caught up.
    NotSeen,
    /// There is nothing more to wait for, but an update's write-only fields may or may not have
    /// been written.
    Unconfirmed,
    /// An object is there, and may be a stranger's.
    InDoubt(String),
    Unreadable(String),
}

/// A mutation that took effect.
#[derive(Default)]
pub(crate) struct Done {
    /// Nothing after a delete.
    pub object: Option<Object>,
    /// Nothing if the reply was lost.
    pub notes: Option<Vec<String>>,
    /// The object that had the address before is gone, so it is not deposed.
    pub old_is_gone: bool,
    /// It is ours by its token, but does not match the config yet.
    pub unfinished: bool,
}

impl Subject<'_> {
    /// Looks once.
    pub(crate) async fn look(&self) -> Finding {
        self.try_to_look()
            .await
            .unwrap_or_else(|error| unreadable(&error))
    }

    /// Keeps looking while nothing shows, until the deadline or an interrupt.
    pub(super) async fn watch_until(&self, until_ms: u64) -> Finding {
        let io = &self.session.io;
        let mut looks = Looks::new(io.now_ms(), until_ms);
        loop {
            let finding = self.look().await;
            match looks.next_delay_ms(io.now_ms()) {
                Some(ms) if matches!(finding, Finding::NotSeen) && !io.is_interrupted() => {
                    io.pause(ms).await
                }
                _ => return finding,
            }
        }
    }

    /// Looks once. Where the config of a create keeps the driver from looking, the user may have
    /// mended that since, so the intent takes on fields of the current config.
    pub(super) async fn look_with_help_of(&mut self, current: Option<&Value>) -> Finding {
        let mut error = match self.try_to_look().await {
            Ok(finding) => return finding,
            Err(error) => error,
        };
        let sent = self.intent.record.config.clone();
        let is_new_object = matches!(self.intent.mutation, Mutation::Create | Mutation::Replace);
        let Some(current) =
            current.filter(|it| is_new_object && !error.is_retryable() && !it.has_unknown())
        else {
            return unreadable(&error);
        };

        // As little as possible is taken, since the same edit may have changed what the object is
        // called.
        while let Some(mended) = with_blamed_field(&self.intent.record.config, current, &error) {
            match self.look_under(mended).await {
                Ok(finding) => return finding,
                Err(next_error) => error = next_error,
            }
        }

        let identity = self.intent.record.identity.clone();
        let whole = keeping_live(current, &sent, &self.kind.described.write_only);
        if whole.same_data(&self.intent.record.config) {
            return unreadable(&error);
        }
        match self.look_under(whole).await {
            // A search for another object says nothing of this one.
            Ok(Finding::NotSeen)
                if identity.is_none() || identity != self.intent.record.identity =>
            {
                unreadable(&error)
            }
            Ok(finding) => finding,
            Err(error) => unreadable(&error),
        }
    }

    /// Whether the intent is a create, and the id names an object that no record has.
    pub(super) async fn is_importable(&self, id: &str, config: &Value) -> bool {
        let selector = Selector::ById {
            id: id.to_owned(),
            config: config.clone(),
        };
        self.intent.mutation == Mutation::Create
            && !self.is_recorded(id)
            && matches!(self.driver.read(self.kind, selector).await, Ok(Some(_)))
    }

    async fn look_under(&mut self, config: Value) -> Result<Finding, DriverError> {
        let identity = self.driver.diff(self.kind, None, &config).await?.identity;
        self.intent.identity_was_free &= identity == self.intent.record.identity;
        self.intent.record.identity = identity;
        self.intent.record.config = config;
        self.try_to_look().await
    }

    async fn try_to_look(&self) -> Result<Finding, DriverError> {
        match self.intent.mutation {
            Mutation::Create => self.find_new(None).await,
            Mutation::Update => self.find_update().await,
            Mutation::Delete => Ok(
                match self.driver.refresh(self.kind, &self.intent.record).await? {
                    Some(_) => Finding::NotSeen,
                    None => Finding::Happened(Done::default()),
                },
            ),
            Mutation::Replace => self.find_replacement().await,
        }
    }

    /// Whether the object has the wanted config, if its write-only fields are as `applied` has
    /// them.
    async fn matches(
        &self,
        applied: &Record,
        object: &Object,
        wanted: &Value,
    ) -> Result<bool, DriverError> {
        let mut prior = applied.prior_of(object.clone());
        prior.object.config = keeping_live(
            &object.config,
            &applied.config,
            &self.kind.described.write_only,
        );
        Ok(self
            .driver
            .diff(self.kind, Some(&prior), wanted)
            .await?
            .changes
            .is_empty())
    }

    /// `replacing` is the old record where the driver replaces in place, so that the new object may
    /// have its id.
    async fn find_new(&self, replacing: Option<&Record>) -> Result<Finding, DriverError> {
        let record = &self.intent.record;
        let Some(found) = self
            .driver
            .find(self.kind, &record.config, &self.intent.token)
            .await?
        else {
            return Ok(Finding::NotSeen);
        };
        let is_old = self
            .old_record()
            .is_some_and(|old| self.is_object_of(&old, &found.object.id));
        if !found.has_token && !is_old && self.is_recorded(&found.object.id) {
            return Ok(Finding::NotSeen);
        }
        let applied = if is_old {
            replacing.unwrap_or(record)
        } else {
            record
        };
        let matches = self.matches(applied, &found.object, &record.config).await?;
        let shown_id = self.kind.id_field(
            Some(&found.object.id),
            &record.config,
            &found.object.outputs,
        );
        Ok(
            if found.has_token || (matches && self.intent.identity_was_free && !is_old) {
                Finding::Happened(Done {
                    object: Some(found.object),
                    unfinished: !matches,
                    ..Done::default()
                })
            } else if is_old {
                // A replace in place that left no token is simply planned again if it is still
                // needed.
                Finding::NotSeen
            } else {
                Finding::InDoubt(format!(
                    "an object with id {shown_id} exists, but nothing shows that this create made \
                     it"
                ))
            },
        )
    }

    /// While an intent stays open, another resource may make an object at its identity.
    fn is_recorded(&self, id: &str) -> bool {
        self.session
            .state
            .borrow()
            .records
            .values()
            .any(|other| self.is_object_of(other, id))
    }

    async fn find_update(&self) -> Result<Finding, DriverError> {
        let Some(old) = self.old_record() else {
            return Ok(Finding::Unconfirmed);
        };
        let new = &self.intent.record;
        let (applied, live) = self
            .driver
            .refresh_for(self.kind, &old, &new.config)
            .await?;
        let Some(live) = live else {
            return Ok(Finding::Unconfirmed);
        };
        if self.matches(&applied, &live, &new.config).await? {
            return Ok(Finding::Happened(Done {
                object: Some(live),
                ..Done::default()
            }));
        }
        let has_write_only_fields = !self.kind.described.write_only.is_empty();
        if has_write_only_fields && self.shows_the_readable_changes(&old).await? {
            return Ok(Finding::Unconfirmed);
        }
        Ok(Finding::NotSeen)
    }

    /// Whether the fields that can be read have left the old config for the update's, so the update
    /// has arrived.
    async fn shows_the_readable_changes(&self, old: &Arc<Record>) -> Result<bool, DriverError> {
        let new = &self.intent.record;
        let Ok(Some(live)) = self.driver.refresh(self.kind, new).await else {
            return Ok(false);
        };
        let old_config = keeping_live(&old.config, &new.config, &self.kind.described.write_only);
        Ok(self.matches(new, &live, &new.config).await?
            && !self.matches(new, &live, &old_config).await?)
    }

    async fn find_replacement(&self) -> Result<Finding, DriverError> {
        let Some(old) = self.old_record() else {
            return self.find_new(None).await;
        };
        let old_is_gone = self.driver.refresh(self.kind, &old).await?.is_none();
        Ok(match self.find_new(Some(&old)).await? {
            Finding::Happened(done) => Finding::Happened(Done {
                old_is_gone,
                ..done
            }),
            other => other,
        })
    }
}

fn unreadable(error: &DriverError) -> Finding {
    Finding::Unreadable(format!("it could not be read ({error})"))
}
