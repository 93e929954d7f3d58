//! Decides the work for one resource instance.

use std::rc::Rc;
use std::sync::Arc;

use caisson_model::driver::{Difference, Object, Selector};
use caisson_model::grants::Rights;
use caisson_model::state::{Record, Settings};
use caisson_model::{Diagnostic, FieldPath, Value};

use super::entry::{Claim, Entry, Obstacle, Old, Replace, Work, keep_lasting_doubts};
use super::obstacles::is_place_empty;
use super::planner::{Planner, Stop};
use crate::ShownChange;
use crate::compare::{self, changes_between, keeping_live, listed};
use crate::drivers::{Driver, Kind, is_obstacle};
use crate::error::shell_word;
use crate::resolve::{Instance, Resolver};

type Decided = Result<Value, Stop>;

impl<'a> Planner<'_, 'a> {
    /// Fills in the entry, and gives the fields that dependents see.
    pub(super) async fn plan_resource(
        &self,
        resolver: &Resolver<'a>,
        entry: &mut Entry<'a>,
    ) -> Decided {
        self.reach(resolver, entry).await?;
        let Instance {
            address, earlier, ..
        } = &entry.instance;
        let record = [address]
            .into_iter()
            .chain(earlier)
            .find_map(|at| self.session.state.borrow().current(at).cloned());
        match record {
            Some(record) => self.plan_recorded(resolver, entry, record).await,
            None => Box::pin(self.plan_unrecorded(resolver, entry)).await,
        }
    }

    async fn plan_unrecorded(&self, resolver: &Resolver<'a>, entry: &mut Entry<'a>) -> Decided {
        promise_new(entry).await?;
        let Instance {
            address,
            driver,
            kind,
            directives,
            config,
            node,
            ..
        } = &entry.instance;
        let imported = directives.import.as_deref();
        let mut holder = None;
        if let Some(id) = imported {
            holder = self.holder_of_id(entry, id).await?;
        }
        if let Some(holder) = holder.or_else(|| self.holders(&entry.claim()?).first().cloned()) {
            let from = &holder.key.address;
            if let Some(hold) = self.recovery.unsettled.get(from) {
                return Err(hold.clone().into());
            }
            match self.staying.get(from) {
                None if holder.key.deposed.is_none() => {
                    entry
                        .reasons
                        .push(format!("it is the same object as `{from}`"));
                    return self.plan_recorded(resolver, entry, holder).await;
                }
                Some(Some(hold)) => {
                    let reason = format!("`{from}` has the same identity, and {}", hold.reason);
                    return Err(resolver.hold(*node, hold.kind, reason).into());
                }
                _ if imported.is_some() => {
                    return Err(Diagnostic::error(format!(
                        "`{address}` imports an object that `{from}` manages"
                    ))
                    .help(format!(
                        "to rename it, remove `{from}` and write `movedFrom: {from}` here"
                    ))
                    .into());
                }
                _ => return Ok(self.create(entry)),
            }
        }

        let adopts = directives.adopt && kind.described.upsert;
        let selector = match &directives.import {
            Some(id) => Selector::ById {
                id: id.clone(),
                config: config.clone(),
            },
            None if entry.promise.identity.is_none() && (!adopts || config.has_unknown()) => {
                return Ok(self.create(entry));
            }
            None => Selector::ByConfig {
                config: config.clone(),
                token: Some(self.session.token()),
            },
        };
        // The apply looks again, so a place that does not exist yet is no reason to fail here.
        let found = match driver.read(kind, selector).await {
            Err(_) if imported.is_none() && self.changing_dependency(resolver, *node).is_some() => {
                None
            }
            Err(error) if imported.is_none() && is_obstacle(&error) => {
                let is_harmless = is_place_empty(entry).await;
                entry.obstacle = Some(Box::new(Obstacle { error, is_harmless }));
                return Ok(self.create(entry));
            }
            found => found?,
        };
        match (found, &directives.import) {
            (None, Some(id)) => Err(Diagnostic::error(format!(
                "`{address}` imports `{id}`, which does not exist"
            ))
            .help("correct the id, or remove `import` to create the object")
            .into()),
            (Some(found), _) if imported.is_some() || adopts => {
                self.import(resolver, entry, found.object).await
            }
            (Some(_), _) => {
                self.warn_of_conflict(entry);
                Ok(self.create(entry))
            }
            (None, None) => Ok(self.create(entry)),
        }
    }

    /// The record of the object that has this id, and that the entry's config names.
    async fn holder_of_id(&self, entry: &Entry<'a>, id: &str) -> Result<Option<Arc<Record>>, Stop> {
        let Instance {
            driver,
            kind,
            config,
            ..
        } = &entry.instance;
        for holder in self.holders(&Claim::id(kind, &entry.target, config, id)) {
            let identities = holder
                .identity
                .as_ref()
                .zip(entry.promise.identity.as_ref());
            if kind.behaviour.has_scope()
                || identities.is_none_or(|(recorded, wanted)| recorded == wanted)
            {
                return Ok(Some(holder.clone()));
            }
            // Either two objects share the id, or one is being given another identity. Only reads
            // can tell which.
            let wanted = driver
                .read(
                    kind,
                    Selector::ById {
                        id: id.to_owned(),
                        config: config.clone(),
                    },
                )
                .await?;
            if let (Some(wanted), Some(held)) = (wanted, driver.refresh(kind, holder).await?)
                && driver.identity_of(kind, &wanted.object).await?
                    == driver.identity_of(kind, &held).await?
            {
                return Ok(Some(holder.clone()));
            }
        }
        Ok(None)
    }

    fn warn_of_conflict(&self, entry: &mut Entry<'a>) {
        let Instance { address, kind, .. } = &entry.instance;
        let warning = Diagnostic::warning(format!(
            "`{address}` already exists, so its create will fail"
        ));
        self.found.borrow_mut().warnings.push(
            warning
                .at(entry.instance.span(None))
                .help(takeover_advice(kind)),
        );
        entry.reasons.push(format!(
            "it already exists, so this will fail; {}",
            takeover_advice(kind)
        ));
    }

    fn create(&self, entry: &mut Entry<'a>) -> Value {
        entry.work = Work::Create;
        entry.changes = changes_between(&Value::empty_map(), &entry.instance.config);
        fields_to_come(entry, &entry.instance.config)
    }

    async fn import(
        &self,
        resolver: &Resolver<'a>,
        entry: &mut Entry<'a>,
        live: Object,
    ) -> Decided {
        let record = Arc::new(entry.record_of_existing(&resolver.graph(), &live));
        let address = &entry.instance.address;
        if let Some(holder) = self.holder_of_id(entry, &live.id).await? {
            let error = format!(
                "`{address}` would take over an object that `{}` manages",
                holder.key.address
            );
            return Err(Diagnostic::error(error)
                .help("to rename a resource, use `movedFrom`")
                .into());
        }
        let (config, difference) = diff_existing(entry, &record, &live).await?;
        if let Some(change) = difference.changes.iter().find(|change| change.force_new) {
            let address = &entry.instance.address;
            let error = format!(
                "taking over `{address}` would destroy it, as `{}` differs and cannot be changed",
                change.path
            );
            let error = Diagnostic::error(error).at(entry.instance.span(Some(&change.path)));
            return Err(error
                .help("make the config match the object, and change it in a later apply")
                .into());
        }
        entry.reasons.push(format!(
            "takes over the existing object `{}`",
            record.shown_id()
        ));
        entry.old = Some(Old {
            record,
            live: None,
            via: None,
        });
        Ok(update(entry, Work::Import, &config, live, difference))
    }

    async fn plan_recorded(
        &self,
        resolver: &Resolver<'a>,
        entry: &mut Entry<'a>,
        record: Arc<Record>,
    ) -> Decided {
        self.carry_settings(entry, &record);
        let Instance { driver, kind, .. } = &entry.instance;
        if record.target != entry.target
            || !self.is_same_type(&entry.instance, &record)
            || (record.driver != driver.name
                && Box::pin(is_rehomed(resolver, &entry.instance, &record)).await?)
        {
            return Box::pin(self.plan_transplant(resolver, entry, record)).await;
        }
        let via = Some((driver.clone(), driver.kind_of(&record)?));
        let (applied, live) = driver
            .refresh_for(kind, &record, &entry.instance.config)
            .await?;
        entry.old = Some(Old {
            record: record.clone(),
            live: None,
            via,
        });
        let Some(live) = live else {
            entry.reasons.push("the object no longer exists".to_owned());
            promise_new(entry).await?;
            return Ok(self.create(entry));
        };

        let (config, difference) = diff_existing(entry, &applied, &live).await?;
        let causes = self.causes_to_replace(entry, &record, &difference);
        if !causes.is_empty() {
            entry.changes = shown(&difference);
            return Box::pin(self.replace(entry, Some(live), causes, difference.owns_replace))
                .await;
        }
        let settings = &entry.instance.directives.settings;
        let undecided = config.has_unknown() || settings.replace_on.has_unknown();
        let parent = self.replaced_dependency(resolver, entry.instance.node);
        entry.reasons.extend(parent.iter().map(|parent| {
            format!("read again once `{parent}` is replaced, and restored if it went with it")
        }));
        if !difference.changes.is_empty() || undecided || parent.is_some() {
            return Ok(update(entry, Work::Update, &config, live, difference));
        }

        let kind = &entry.instance.kind;
        let fields = kind.fields(
            &config,
            &live.outputs,
            kind.id_field(Some(&live.id), &config, &live.outputs),
        );
        if entry
            .instance
            .wait_for
            .as_ref()
            .is_some_and(|it| resolver.holds(it, fields.clone()) != Ok(true))
        {
            entry
                .reasons
                .push("its `waitFor` does not hold yet".to_owned());
            return Ok(update(entry, Work::Update, &config, live, difference));
        }
        rewrite(resolver, entry, &record, config, live, difference.identity);
        Ok(fields)
    }

    /// A move keeps protection, so that lifting it is an apply of its own. A lock keeps its
    /// retention.
    fn carry_settings(&self, entry: &mut Entry<'a>, record: &Record) {
        let settings = &mut entry.instance.directives.settings;
        settings.protected |=
            record.settings.protected && record.key.address != entry.instance.address;
        settings.retain |= record.settings.retain && self.session.state.borrow().lock.is_some();
    }

    fn is_same_type(&self, Instance { driver, kind, .. }: &Instance<'a>, record: &Record) -> bool {
        let same_code = || {
            let state = self.session.state.borrow();
            state
                .drivers
                .get(&record.driver)
                .is_none_or(|old| old.source.location == driver.code.source.location)
        };
        record.type_name == kind.described.name && (record.driver == driver.name || same_code())
    }

    /// Each cause, and whether it is certain.
    fn causes_to_replace(
        &self,
        entry: &Entry<'a>,
        record: &Record,
        difference: &Difference,
    ) -> Vec<(String, bool)> {
        let Instance {
            driver, directives, ..
        } = &entry.instance;
        let forcing = difference.changes.iter().filter(|change| change.force_new);
        let (unknown, known): (Vec<_>, Vec<_>) =
            forcing.partition(|it| it.new.as_ref().is_some_and(Value::has_unknown));
        let mut causes = Vec::new();
        for (changes, certain) in [(known, true), (unknown, false)] {
            let paths = listed(changes.iter().map(|change| &change.path));
            causes.extend(
                (!changes.is_empty())
                    .then(|| (format!("{paths} cannot be changed in place"), certain)),
            );
        }
        let replace_on = &directives.settings.replace_on;
        if triggers(&record.settings.replace_on, replace_on) {
            let certain = !replace_on.has_unknown();
            causes.push((
                format!(
                    "`replaceOn` {}",
                    if certain { "changed" } else { "may change" }
                ),
                certain,
            ));
        }
        if self.is_forced(entry, record) {
            causes.push(("--replace asks for it".to_owned(), true));
        }
        let elsewhere = difference.identity.is_some() && difference.identity != record.identity;
        if causes.is_empty() && record.driver != driver.name && elsewhere {
            causes.push((put_elsewhere(driver, record), true));
        }
        causes
    }

    /// `--replace` may name a renamed resource by either address.
    fn is_forced(&self, entry: &Entry<'a>, record: &Record) -> bool {
        (self.forced)(&entry.instance.address) || (self.forced)(&record.key.address)
    }

    /// The record belongs to another type, or to a place that this instance's driver may not reach.
    async fn plan_transplant(
        &self,
        resolver: &Resolver<'a>,
        entry: &mut Entry<'a>,
        record: Arc<Record>,
    ) -> Decided {
        let Instance { driver, node, .. } = &entry.instance;
        let old_driver = resolver
            .await_driver(*node, &record.driver)
            .await?
            .ready(&record.driver)
            .ok();
        let via = match old_driver {
            Some(old) if old.target(Rights::Read).await? == record.target => {
                Some((old.clone(), old.kind_of(&record)?))
            }
            _ => None,
        };
        let retyped = !self.is_same_type(&entry.instance, &record);
        let retargeted = record.target != entry.target;
        if !(self.is_forced(entry, &record) || ((retyped || !retargeted) && via.is_some())) {
            return Err(unreachable_record(&record, driver, &entry.target).into());
        }
        let cause = match retyped {
            true => format!("its type was `{}`", record.full_type()),
            false if retargeted => format!("its target was `{}`", record.target),
            false => put_elsewhere(driver, &record),
        };
        let live = match &via {
            Some((driver, kind)) => driver.refresh(kind, &record).await?,
            None => None,
        };
        entry.changes = changes_between(&record.config, &entry.instance.config);
        entry.old = Some(Old {
            record,
            live: None,
            via,
        });
        self.replace(entry, live, vec![(cause, true)], false).await
    }

    async fn replace(
        &self,
        entry: &mut Entry<'a>,
        live: Option<Object>,
        causes: Vec<(String, bool)>,
        owned: bool,
    ) -> Decided {
        promise_new(entry).await?;
        let conditional = causes.iter().all(|(_, certain)| !certain);
        entry
            .reasons
            .extend(causes.into_iter().map(|(cause, _)| cause));
        let Settings {
            create_before_destroy: create_first,
            retain,
            ..
        } = entry.instance.directives.settings;
        let mut kept = false;
        if let Some(old) = &mut entry.old {
            old.live = live.map(Box::new);
            old.via.take_if(|_| retain || old.record.settings.retain);
            kept = old.via.is_none();
        }
        if (create_first || kept) && entry.shares_identity() {
            return Err(collision(
                entry,
                if kept {
                    None
                } else {
                    Some("it has `createBeforeDestroy`")
                },
            )
            .into());
        }
        if kept {
            entry
                .reasons
                .push("the old object is left where it is, and forgotten".to_owned());
        } else {
            self.check_destination(entry).await;
        }
        let driver_owned =
            owned && entry.instance.driver.code.loaded.abilities.replace && !create_first && !kept;
        entry.work = Work::Replace(Replace {
            create_first,
            conditional,
            eager: false,
            driver_owned,
            obstructed: false,
        });
        Ok(fields_to_come(entry, &entry.instance.config))
    }

    /// Says so if a stranger's object is where the new one is to go.
    async fn check_destination(&self, entry: &mut Entry<'a>) {
        if entry
            .claim()
            .is_none_or(|claim| !self.holders(&claim).is_empty())
        {
            return;
        }
        let Instance {
            address,
            driver,
            kind,
            config,
            ..
        } = &entry.instance;
        let search = Selector::ByConfig {
            config: config.clone(),
            token: Some(self.session.token()),
        };
        match driver.read(kind, search).await {
            Ok(Some(_)) => {
                let warning = format!(
                    "the replacement of `{address}` already exists, so its create will fail"
                );
                let warning = Diagnostic::warning(warning).at(entry.instance.span(None));
                self.found
                    .borrow_mut()
                    .warnings
                    .push(warning.help("remove that object first, or choose another name"));
            }
            Err(error) if is_obstacle(&error) => {
                entry.obstacle = Some(Box::new(Obstacle {
                    error,
                    is_harmless: false,
                }));
            }
            Ok(None) | Err(_) => {}
        }
    }
}

/// Whether the instance's new driver gives it another identity, while the one that made the object
/// is still there to delete it. The new one may have no grant for the old place.
async fn is_rehomed<'a>(
    resolver: &Resolver<'a>,
    instance: &Instance<'a>,
    record: &Record,
) -> Result<bool, Stop> {
    let Instance {
        node,
        driver,
        kind,
        config,
        directives,
        ..
    } = instance;
    if record.identity.is_none()
        || resolver
            .await_driver(*node, &record.driver)
            .await?
            .ready(&record.driver)
            .is_err()
    {
        return Ok(false);
    }
    let config = keeping_live(config, &record.config, &directives.settings.ignore_changes);
    // An ignored field may not suit the new driver. The usual diff reports that.
    let identity = driver
        .diff(kind, None, &config)
        .await
        .ok()
        .and_then(|difference| difference.identity);
    Ok(identity.is_some() && identity != record.identity)
}

fn put_elsewhere(driver: &Driver, record: &Record) -> String {
    format!(
        "driver `{}` puts it elsewhere than `{}` did",
        driver.name, record.driver
    )
}

/// Asks what a new object with the entry's config would be.
async fn promise_new(entry: &mut Entry<'_>) -> Result<(), Stop> {
    let Instance {
        driver,
        kind,
        config,
        ..
    } = &mut entry.instance;
    entry.promise = driver.diff_marking(kind, None, config).await?.into();
    Ok(())
}

/// The config with ignored fields at their live values, and how the object differs from it.
async fn diff_existing(
    entry: &mut Entry<'_>,
    record: &Record,
    live: &Object,
) -> Result<(Value, Difference), Stop> {
    let Instance {
        driver,
        kind,
        config,
        directives,
        ..
    } = &mut entry.instance;
    let mut prior = record.prior_of(live.clone());
    prior
        .ignored
        .clone_from(&directives.settings.ignore_changes);
    let mut effective = keeping_live(config, &live.config, &prior.ignored);
    let difference = driver
        .diff_marking(kind, Some(&prior), &mut effective)
        .await?;
    crate::drivers::mark_present(config, &difference.secret_config);
    Ok((effective, difference))
}

fn update(
    entry: &mut Entry<'_>,
    work: Work,
    config: &Value,
    live: Object,
    difference: Difference,
) -> Value {
    entry.work = work;
    entry.changes = shown(&difference);
    entry.promise = difference.into();
    entry.promise.id = Some(live.id.clone());
    if entry.changes.is_empty() && !config.has_unknown() {
        entry.promise.outputs = live.outputs.clone();
    }
    if let Some(old) = &mut entry.old {
        old.live = Some(Box::new(live));
    }
    fields_to_come(entry, config)
}

/// The object is as it should be; its record may not be.
fn rewrite(
    resolver: &Resolver<'_>,
    entry: &mut Entry<'_>,
    old: &Record,
    config: Value,
    live: Object,
    identity: Option<String>,
) {
    let mut record = entry.record(&resolver.graph(), config, identity.clone());
    entry.promise.identity = identity;
    entry.instance.kind.record_object(&mut record, live);
    keep_lasting_doubts(
        old,
        &mut record,
        &entry.instance.kind,
        resolver.session.io.now_ms(),
    );
    if record == *old {
        return;
    }
    let applied = keeping_live(&old.config, &record.config, &record.settings.ignore_changes);
    entry.changes = changes_between(
        &settings_value(&old.settings),
        &settings_value(&record.settings),
    );
    let respelled = changes_between(&applied, &record.config);
    if !respelled.is_empty() {
        entry
            .reasons
            .push("the object already matches the new config".to_owned());
    }
    entry.changes.extend(respelled);
    entry.work = Work::Rewrite {
        record: Arc::new(record),
        shown: !entry.changes.is_empty(),
    };
}

/// The settings under the names that a stack file gives them.
pub(crate) fn settings_value(settings: &Settings) -> Value {
    let ignored: Vec<_> = settings
        .ignore_changes
        .iter()
        .map(ToString::to_string)
        .collect();
    let mut value = Value::from(serde_json::json!({
        "protected": settings.protected,
        "deletionPolicy": if settings.retain { "retain" } else { "delete" },
        "createBeforeDestroy": settings.create_before_destroy,
        "ignoreChanges": ignored,
        "timeout": settings.timeout_ms.map(|ms| format!("{ms}ms")),
    }));
    value.set(&FieldPath::key("replaceOn").0, settings.replace_on.clone());
    value
}

/// Adding or dropping `replaceOn` changes only the record.
pub(crate) fn triggers(recorded: &Value, desired: &Value) -> bool {
    *recorded != Value::Null && *desired != Value::Null && !recorded.same_data(desired)
}

fn fields_to_come(entry: &Entry<'_>, config: &Value) -> Value {
    let Instance { kind, wait_for, .. } = &entry.instance;
    // Outputs go on changing while the condition is awaited.
    let outputs = if wait_for.is_some() {
        &Value::Null
    } else {
        &entry.promise.outputs
    };
    kind.planned_fields(
        config,
        outputs,
        kind.id_field(entry.promise.id.as_deref(), config, outputs),
    )
}

pub(crate) fn shown(difference: &Difference) -> Vec<ShownChange> {
    let show = |it: &caisson_model::driver::FieldChange| ShownChange {
        force_new: it.force_new,
        ..compare::change(it.path.clone(), it.old.clone(), it.new.clone())
    };
    difference.changes.iter().map(show).collect()
}

pub(crate) fn takeover_advice(kind: &Kind) -> &'static str {
    match kind.described.upsert {
        true => "add `adopt: true` to take it over",
        false => "add `import: ID` to take it over",
    }
}

/// Why the old and the new object would both need one identity. `cause` is nothing for a retained
/// one.
pub(super) fn collision(entry: &Entry<'_>, cause: Option<&str>) -> Diagnostic {
    let address = &entry.instance.address;
    let (why, way_out) = match cause {
        Some(cause) => (
            format!("must be created before it is deleted ({cause})"),
            "`createBeforeDestroy`",
        ),
        None => (
            "is retained".to_owned(),
            "`deletionPolicy: retain` in an apply of its own",
        ),
    };
    Diagnostic::error(format!(
        "cannot replace `{address}`: it {why}, but the old and the new object have the same \
         identity"
    ))
    .at(entry.instance.span(None))
    .help(format!(
        "give the new object another name, remove {way_out}, or replace one resource at a time"
    ))
}

pub(super) fn unreachable_record(record: &Record, driver: &Rc<Driver>, target: &str) -> Diagnostic {
    let address = &record.key.address;
    let word = shell_word(address.as_str());
    Diagnostic::error(format!(
        "`{address}` was made by driver `{}` in `{}`, but driver `{}` reaches `{target}`",
        record.driver, record.target, driver.name
    ))
    .help(format!(
        "if that is the same system under another login, the driver's warning or page says what \
         to set. Otherwise point the driver back, make a new object with `--replace={word}`, or \
         leave the old one with `caisson state forget {word}`"
    ))
}
