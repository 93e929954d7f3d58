//! Settles the intents that an earlier run left open, before anything is planned.

mod finding;
mod subject;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use caisson_model::Address;
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Intent, Mutation, Snapshot};
pub(crate) use finding::{Done, Finding};
use futures_util::future::join_all;
pub(crate) use subject::{PENDING_LIMIT_MS, Subject, leaves_it_running};

use crate::drivers::{Driver, Kind};
use crate::error::shell_word;
use crate::resolve::{CurrentBlock, Hold, HoldKind, Recorded, Resolver};
use crate::session::Session;
use crate::{Error, Note, Progress};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    /// Only reads, and changes only our view of the state.
    Preview,
    Commit,
}

#[derive(Default)]
pub(crate) struct Recovery {
    pub notes: Vec<Note>,
    /// Addresses whose intent stays open, so that nothing may be done to them.
    pub unsettled: BTreeMap<Address, Rc<Hold>>,
    /// Those of them where time will tell.
    pub awaited: BTreeMap<Address, Awaited>,
    /// The creates whose object never appeared on a server. Their intents are closed.
    pub lapsed: BTreeMap<Address, Arc<Intent>>,
}

/// A mutation that no read shows yet, but that the server may still be working on.
#[derive(Clone)]
pub(crate) struct Awaited {
    pub intent: Arc<Intent>,
    /// Unix milliseconds from which a read is proof.
    pub until_ms: u64,
    /// The very same mutation may be sent again without waiting.
    pub is_repeatable: bool,
}

/// What becomes of one intent.
enum Verdict {
    /// The changes close it, and the text says how it ended.
    Closed(Vec<Change>, &'static str),
    /// A create whose object never appeared on a server.
    Lapsed,
    Awaited(Awaited),
    /// It stays open, and the text says why.
    Open(HoldKind, String),
}

/// Settles every open intent. The stack is evaluated first, to reach its drivers.
pub(crate) async fn recover(session: &Rc<Session>, mode: Mode) -> Result<Recovery, Error> {
    let intents: Vec<_> = session.state.borrow().intents.values().cloned().collect();
    let mut recovery = Recovery::default();
    if intents.is_empty() {
        return Ok(recovery);
    }
    let unfinished = intents
        .iter()
        .map(|intent| intent.record.key.address.clone())
        .collect();
    let recorded = Recorded {
        unfinished,
        ..Recorded::default()
    };
    let resolver = Resolver::walk(session, &recorded).await?;
    crate::resolve::verdict(session.project.diagnostics().iter().cloned())?;
    let removed = resolver.removed();
    let verdicts = join_all(intents.iter().map(|intent| async {
        let address = &intent.record.key.address;
        if removed.iter().any(|(outer, _)| outer.contains(address)) {
            return judge_removed(&resolver, intent).await;
        }
        let block = recorded.unfinished_blocks.borrow().get(address).cloned();
        judge(&resolver, intent, mode, block.as_ref()).await
    }));

    let mut changes = Vec::new();
    for (intent, verdict) in intents.iter().zip(verdicts.await) {
        changes.extend(recovery.take(intent, verdict, session.io.now_ms()));
    }
    recovery.notes.sort_by(|a, b| a.resource.cmp(&b.resource));
    match mode {
        Mode::Preview => session.assume(changes),
        Mode::Commit => session
            .commit(changes, None)
            .await
            .map_err(Error::unwritable)?,
    }
    Ok(recovery)
}

impl Recovery {
    /// Notes the verdict, and gives the changes that it calls for.
    fn take(&mut self, intent: &Arc<Intent>, verdict: Verdict, now_ms: u64) -> Vec<Change> {
        let address = &intent.record.key.address;
        let told = |ending: &str| format!("an interrupted {} {ending}", verb(intent.mutation));
        match verdict {
            Verdict::Closed(changes, ending) => {
                self.note(address, told(ending));
                return changes;
            }
            Verdict::Lapsed => {
                self.note(address, told("did not take effect"));
                self.lapsed.insert(address.clone(), intent.clone());
                return vec![Change::CloseIntent(intent.token.clone())];
            }
            Verdict::Awaited(awaited) => {
                let seconds = awaited.until_ms.saturating_sub(now_ms).div_ceil(1000);
                self.note(
                    address,
                    told("has not shown up yet, but the server may still be working on it"),
                );
                let waits = format!(
                    "may still take effect; the apply watches for up to {seconds} s, then plans \
                     again"
                );
                if !self.unsettled.contains_key(address) {
                    self.hold(address, HoldKind::Deferred, told(&waits));
                    self.awaited.insert(address.clone(), awaited);
                }
            }
            Verdict::Open(kind, problem) => {
                if kind == HoldKind::Deferred {
                    self.note(address, told(&problem));
                }
                self.hold(address, kind, told(&problem));
                self.awaited.remove(address);
            }
        }
        Vec::new()
    }

    fn note(&mut self, address: &Address, reason: String) {
        self.notes.push(Note {
            resource: address.clone(),
            reason,
        });
    }

    fn hold(&mut self, address: &Address, kind: HoldKind, reason: String) {
        self.unsettled.insert(
            address.clone(),
            Rc::new(Hold {
                kind,
                reason,
                origin: address.clone(),
            }),
        );
    }

    /// The open intent of a delete at this address, which another delete may take the place of.
    pub(crate) fn awaited_delete(&self, address: &Address) -> Option<&Arc<Intent>> {
        self.awaited
            .get(address)
            .map(|awaited| &awaited.intent)
            .filter(|intent| intent.mutation == Mutation::Delete)
    }

    /// Releases the addresses whose awaited mutation a round has sent again and recorded.
    pub(crate) fn release_repeated(&mut self, state: &Snapshot) {
        let repeated = self.awaited.extract_if(.., |_, awaited| {
            !state.intents.contains_key(&awaited.intent.token)
        });
        for (address, _) in repeated {
            self.unsettled.remove(&address);
        }
    }

    /// Reads until each awaited mutation has shown up or its time is over. [`recover`] then says
    /// which.
    pub(crate) async fn watch_awaited(&self, resolver: &Resolver<'_>) {
        let io = &resolver.session.io;
        let watch = async |(address, awaited): (&Address, &Awaited)| {
            let left_ms = awaited.until_ms.saturating_sub(io.now_ms());
            let (what, seconds) = (verb(awaited.intent.mutation), left_ms.div_ceil(1000));
            let reason = format!(
                "waiting up to {seconds} s to see whether an interrupted {what} takes effect"
            );
            io.report(Progress::Waiting {
                resource: address.clone(),
                reason,
            });
            if let Ok((driver, kind)) = reach(resolver, &awaited.intent).await {
                let subject = Subject::new(
                    resolver.session,
                    &driver,
                    &kind,
                    Intent::clone(&awaited.intent),
                );
                if !matches!(
                    subject.watch_until(awaited.until_ms).await,
                    Finding::Unreadable(_)
                ) {
                    return;
                }
            }
            io.pause(awaited.until_ms.saturating_sub(io.now_ms())).await;
        };
        join_all(self.awaited.iter().map(watch)).await;
    }
}

/// The intent's driver and type, if the driver still reaches the system that the call went to.
async fn reach(resolver: &Resolver<'_>, intent: &Intent) -> Result<(Rc<Driver>, Rc<Kind>), String> {
    let record = &intent.record;
    let driver = resolver.driver(&record.driver).ready(&record.driver)?;
    let kind = driver.kind_of(record).map_err(|error| error.message)?;
    if driver
        .target(Rights::Read)
        .await
        .map_err(|error| error.message)?
        != record.target
    {
        return Err(format!(
            "driver `{}` no longer reaches `{}`",
            driver.name, record.target
        ));
    }
    Ok((driver, kind))
}

/// `removed` gives up on the object, whether or not it can be reached. But a call that may yet land
/// is waited for, so that nothing changes after the resource has been let go.
async fn judge_removed(resolver: &Resolver<'_>, intent: &Arc<Intent>) -> Verdict {
    match judge(resolver, intent, Mode::Preview, None).await {
        Verdict::Awaited(awaited) => Verdict::Awaited(awaited),
        _ => Verdict::Closed(
            vec![Change::CloseIntent(intent.token.clone())],
            "is dropped, as `removed` lists it",
        ),
    }
}

/// `block` is what the stack files say of the resource now, if they still declare it.
async fn judge(
    resolver: &Resolver<'_>,
    intent: &Arc<Intent>,
    mode: Mode,
    block: Option<&CurrentBlock>,
) -> Verdict {
    let address = &intent.record.key.address;
    let (driver, kind) = match reach(resolver, intent).await {
        Ok(reached) => reached,
        Err(why) => return Verdict::Open(HoldKind::Failed, unreadable(address, &why)),
    };
    let mut subject = Subject::new(resolver.session, &driver, &kind, Intent::clone(intent));
    let looked_at_ms = resolver.session.io.now_ms();
    let still_running =
        |why: &str| Verdict::Open(HoldKind::Deferred, format!("is still in progress; {why}"));
    let finding = match (&intent.operation, mode) {
        (Some(_), Mode::Preview) => {
            return still_running("the apply waits for it, then plans again");
        }
        (Some(operation), Mode::Commit) => match subject.resume(operation.clone()).await {
            Some(finding) => finding,
            None => {
                let word = shell_word(address.as_str());
                return still_running(&format!(
                    "the next apply waits for it again, unless you run `caisson state forget \
                     {word} --unfinished`"
                ));
            }
        },
        (None, _) => {
            subject
                .look_with_help_of(block.map(|block| &block.config))
                .await
        }
    };

    // Nothing can want a deposed object back, so it does not matter when its delete lands.
    let may_land_late =
        driver.is_remote() && intent.operation.is_none() && intent.record.key.deposed.is_none();
    let until_ms = driver.believable_deadline_ms(intent.deadline_ms) + driver.read_lag_ms(&kind);
    if matches!(finding, Finding::NotSeen) && may_land_late && looked_at_ms < until_ms {
        let is_repeatable = subject.is_repeatable();
        return Verdict::Awaited(Awaited {
            intent: intent.clone(),
            until_ms,
            is_repeatable,
        });
    }
    if mode == Mode::Commit {
        subject.discard().await;
    }
    let takes_over = match (&finding, block) {
        (Finding::InDoubt(_), Some(block)) => block.adopts || block.import.is_some(),
        // A search may be impossible, while an id still names the object exactly.
        (
            Finding::Unreadable(_),
            Some(CurrentBlock {
                config,
                import: Some(id),
                ..
            }),
        ) => subject.is_importable(id, config).await,
        _ => false,
    };
    if takes_over {
        return Verdict::Closed(subject.close(), "is left to `adopt` or `import`");
    }
    match finding {
        Finding::Happened(done) => {
            Verdict::Closed(subject.conclude(done).0, "took effect, and is recorded")
        }
        Finding::NotSeen | Finding::Unconfirmed if intent.mutation == Mutation::Update => {
            Verdict::Closed(
                subject.close_unconfirmed(),
                "may have written some fields, which are compared again",
            )
        }
        Finding::NotSeen if may_land_late && intent.mutation != Mutation::Delete => Verdict::Lapsed,
        Finding::NotSeen | Finding::Unconfirmed => {
            Verdict::Closed(subject.close(), "did not take effect")
        }
        Finding::InDoubt(why) => Verdict::Open(HoldKind::Failed, in_doubt(address, &why)),
        Finding::Unreadable(why) => Verdict::Open(HoldKind::Failed, unreadable(address, &why)),
    }
}

pub(crate) fn in_doubt(address: &Address, why: &str) -> String {
    format!(
        "is in doubt: {why}. To take the object over, add `adopt: true` or `import: ID` and run \
         `caisson apply`; to leave it alone, run `caisson state forget {} --unfinished`",
        shell_word(address.as_str())
    )
}

pub(crate) fn unreadable(address: &Address, why: &str) -> String {
    format!(
        "is in doubt: {why}. Run `caisson apply` once that is mended; to give up on whatever it \
         did, run `caisson state forget {} --unfinished`",
        shell_word(address.as_str())
    )
}

pub(crate) fn verb(mutation: Mutation) -> &'static str {
    match mutation {
        Mutation::Create => "create",
        Mutation::Update => "update",
        Mutation::Delete => "delete",
        Mutation::Replace => "replace",
    }
}
