//! What one command keeps from its start to its end.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use async_lock::Semaphore;
use caisson_model::Address;
use caisson_model::ids::Token;
use caisson_model::records::{Change, Record, Snapshot};
use caisson_model::setup::Rights;
use caisson_model::values::Evaluator;
use sha2::{Digest, Sha256};

use crate::confinement::Confinement;
use crate::context::{Context, Settings};
use crate::mocks::Mocks;
use crate::other_stacks::OtherStacks;
use crate::project::Project;
use crate::protocol::io::Io;
use crate::protocol::request::{DriverId, Milestone, Request};
use crate::secrets::Secrets;

const MOST_RENDERINGS_AT_ONCE: usize = 4;

pub(crate) struct Session {
    pub io: Io,
    pub project: Rc<Project>,
    pub settings: Settings,
    pub mocks: Option<Rc<Mocks>>,
    pub is_invented: Option<fn(&str) -> bool>,
    pub connectivity: Connectivity,
    /// Every secret that the command has met so far.
    pub secrets: Secrets,
    /// This is set when a policy keeps stored secrets with the drivers that had them.
    pub confinement: Option<Confinement>,
    /// The drivers that an earlier run left with notes to flush.
    pub owed_flushes: BTreeSet<Address>,
    pub other_stacks: OtherStacks,
    /// Bounds the calls in flight over all drivers.
    pub call_slots: Semaphore,
    pub renderer_slots: Semaphore,
    pub started_ms: u64,
    /// This is set once a chart has been rendered, or by the saved plan that is being applied.
    pub chart_entropy: Cell<Option<ChartEntropy>>,
    /// Our copy of the state, which follows each commit.
    state: RefCell<Snapshot>,
    values_component: RefCell<Box<dyn Evaluator>>,
    driver_ids: RefCell<HashMap<(Address, Rights), DriverId>>,
    counter: Cell<u32>,
}

/// What charts draw their random values and times from. All the rounds of a command share it, and a
/// saved plan passes it on to its apply, so that they agree on each new password.
#[derive(Clone, Copy)]
pub(crate) struct ChartEntropy {
    pub seed: [u8; 32],
    pub now_ms: u64,
}

impl std::fmt::Debug for ChartEntropy {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(caisson_model::SECRET_TEXT)
    }
}

/// Whether a command may contact the systems behind its drivers to learn their types.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Connectivity {
    Online,
    /// The command needs no credentials, as `validate` does not.
    Offline,
    /// The command tries with credentials, and manages without them if that fails.
    OnlineIfPossible,
}

impl Session {
    pub(crate) fn new(io: Io, context: Context, connectivity: Connectivity) -> Rc<Self> {
        let Context {
            project,
            evaluator,
            snapshot,
            settings,
            mocks,
            is_invented,
        } = context;
        Rc::new(Self {
            started_ms: io.now_ms(),
            chart_entropy: Cell::new(None),
            io,
            project,
            connectivity,
            call_slots: Semaphore::new(settings.parallelism.max(1) as usize),
            renderer_slots: Semaphore::new(MOST_RENDERINGS_AT_ONCE),
            confinement: settings
                .confine_secrets
                .then(|| Confinement::new(&snapshot)),
            owed_flushes: snapshot
                .notes
                .values()
                .map(|notes| notes.driver.clone())
                .collect(),
            settings,
            other_stacks: OtherStacks::default(),
            mocks,
            is_invented,
            secrets: Secrets::default(),
            state: RefCell::new(snapshot),
            values_component: RefCell::new(evaluator),
            driver_ids: RefCell::default(),
            counter: Cell::new(0),
        })
    }

    /// Do not keep the result across an `await`, since a commit may finish meanwhile.
    pub(crate) fn state(&self) -> Ref<'_, Snapshot> {
        self.state.borrow()
    }

    pub(crate) fn current_record(&self, address: &Address) -> Option<Arc<Record>> {
        self.state().current(address).cloned()
    }

    pub(crate) fn values_component(&self) -> RefMut<'_, Box<dyn Evaluator>> {
        self.values_component.borrow_mut()
    }

    /// Makes the changes durable, all or none.
    pub(crate) async fn commit(&self, changes: Vec<Change>) -> Result<(), String> {
        self.commit_with_milestone(changes, None).await
    }

    pub(crate) async fn commit_with_milestone(
        &self,
        changes: Vec<Change>,
        milestone: Option<Milestone>,
    ) -> Result<(), String> {
        if changes.is_empty() {
            return Ok(());
        }
        self.io
            .request(|responder| Request::Commit {
                changes: changes.clone(),
                milestone,
                responder,
            })
            .await?;
        self.assume(changes);
        Ok(())
    }

    /// Changes our copy of the state, and not the store.
    pub(crate) fn assume(&self, changes: Vec<Change>) {
        let mut state = self.state.borrow_mut();
        for change in changes {
            state.apply(change);
        }
    }

    /// Each round opens its drivers under the same ids, so that the host drops the instances of the
    /// round before.
    pub(crate) fn driver_id(&self, name: &Address, rights: Rights) -> DriverId {
        let mut driver_ids = self.driver_ids.borrow_mut();
        *driver_ids
            .entry((name.clone(), rights))
            .or_insert_with(|| self.unused_driver_id())
    }

    pub(crate) fn unused_driver_id(&self) -> DriverId {
        DriverId(self.next_number())
    }

    /// Returns a fresh idempotency token of 32 hex digits.
    pub(crate) fn new_token(&self) -> Token {
        hex::encode(&self.random_bytes()[..16]).into()
    }

    pub(crate) fn entropy_for_charts(&self) -> ChartEntropy {
        let entropy = self.chart_entropy.get().unwrap_or_else(|| ChartEntropy {
            seed: self.random_bytes(),
            now_ms: self.started_ms,
        });
        self.chart_entropy.set(Some(entropy));
        entropy
    }

    pub(crate) fn random_below(&self, bound: u64) -> u64 {
        let [a, b, c, d, ..] = self.random_bytes();
        u64::from(u32::from_le_bytes([a, b, c, d])) % bound
    }

    /// The bytes derive from the seed alone, so that a run can be replayed exactly.
    fn random_bytes(&self) -> [u8; 32] {
        let mut hash = Sha256::new_with_prefix(self.settings.seed);
        hash.update(self.next_number().to_le_bytes());
        hash.finalize().into()
    }

    fn next_number(&self) -> u32 {
        self.counter.replace(self.counter.get() + 1)
    }
}
