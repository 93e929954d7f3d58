//! What one command keeps from its start to its end.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use async_lock::{OnceCell, Semaphore};
use caisson_model::grants::Rights;
use caisson_model::state::{Change, Record, Snapshot};
use caisson_model::values::Evaluator;
use caisson_model::{Address, Diagnostic};
use futures_util::future::join_all;
use sha2::{Digest, Sha256};

use crate::confinement::Confinement;
use crate::drivers::{Code, Kind};
use crate::machine::Io;
use crate::secrets::Secrets;
use crate::stack::DriverBlock;
use crate::{Context, DriverId, Milestone, Project, Request, Settings};

pub(crate) struct Session {
    pub io: Io,
    pub project: Rc<Project>,
    pub settings: Settings,
    /// Follows each commit.
    pub state: RefCell<Snapshot>,
    pub evaluator: RefCell<Box<dyn Evaluator>>,
    pub secrets: Secrets,
    pub confinement: Option<Confinement>,
    /// The drivers that an earlier run left with notes to flush.
    pub owed_flushes: BTreeSet<Address>,
    /// Bounds driver calls over all drivers.
    pub calls: Semaphore,
    pub started_ms: u64,
    codes: OnceCell<Vec<LoadedCode>>,
    driver_ids: RefCell<HashMap<(Address, Rights), DriverId>>,
    counter: Cell<u32>,
}

/// No diagnostic means that the loader has already given one.
pub(crate) type LoadedCode = Result<Rc<Code>, Option<Diagnostic>>;

impl Session {
    pub(crate) fn new(io: Io, context: Context) -> Rc<Self> {
        let Context {
            project,
            evaluator,
            snapshot,
            settings,
        } = context;
        Rc::new(Self {
            started_ms: io.now_ms(),
            io,
            project,
            calls: Semaphore::new(settings.parallelism.max(1) as usize),
            confinement: settings
                .confine_secrets
                .then(|| Confinement::new(&snapshot)),
            owed_flushes: snapshot
                .notes
                .values()
                .map(|notes| notes.driver.clone())
                .collect(),
            settings,
            state: RefCell::new(snapshot),
            evaluator: RefCell::new(evaluator),
            secrets: Secrets::default(),
            codes: OnceCell::new(),
            driver_ids: RefCell::default(),
            counter: Cell::new(0),
        })
    }

    /// The code of each driver block, in the order of the file.
    pub(crate) async fn codes(&self) -> &[LoadedCode] {
        let blocks = self.driver_blocks();
        let load = async || {
            let codes = join_all(blocks.iter().map(|block| Code::load(&self.io, block))).await;
            self.learn_recorded_secrets(blocks, &codes);
            codes
        };
        self.codes.get_or_init(load).await
    }

    fn driver_blocks(&self) -> &[DriverBlock] {
        self.project
            .tree
            .stacks
            .first()
            .map_or(&[], |root| &root.drivers)
    }

    /// The code of a driver, if its block is still there and has been loaded.
    pub(crate) fn code_of(&self, driver: &Address) -> Option<&Code> {
        code_of(self.driver_blocks(), self.codes.get()?, driver)
    }

    /// The type of a record, likewise. The driver need not be configured yet.
    pub(crate) fn kind_of(&self, record: &Record) -> Option<Rc<Kind>> {
        self.code_of(&record.driver)?.kind(&record.type_name).ok()
    }

    fn learn_recorded_secrets(&self, blocks: &[DriverBlock], codes: &[LoadedCode]) {
        let state = self.state.borrow();
        let intended = state.intents.values().map(|intent| &intent.record);
        for record in state
            .records
            .values()
            .map(|record| &**record)
            .chain(intended)
            .filter(|it| it.has_secret())
        {
            let code = code_of(blocks, codes, &record.driver);
            let described =
                code.and_then(|code| code.loaded.description.type_named(&record.type_name));
            self.secrets.learn(&record.config);
            let outputs = described.map_or(Cow::Borrowed(&record.outputs), |it| {
                it.telling(&record.outputs)
            });
            self.secrets.learn(&outputs);
        }
    }

    pub(crate) fn next_number(&self) -> u32 {
        self.counter.replace(self.counter.get() + 1)
    }

    /// Each round opens its drivers under the same ids, so that the host drops the instances of the
    /// round before.
    pub(crate) fn driver_id(&self, name: &Address, rights: Rights) -> DriverId {
        *self
            .driver_ids
            .borrow_mut()
            .entry((name.clone(), rights))
            .or_insert_with(|| DriverId(self.next_number()))
    }

    /// A fresh idempotency token: 32 hex digits.
    pub(crate) fn token(&self) -> String {
        hex::encode(&self.random_bytes()[..16])
    }

    pub(crate) fn random_below(&self, bound: u64) -> u64 {
        let [a, b, c, d, ..] = self.random_bytes();
        u64::from(u32::from_le_bytes([a, b, c, d])) % bound
    }

    fn random_bytes(&self) -> [u8; 32] {
        Sha256::new_with_prefix(self.settings.seed)
            .chain_update(self.next_number().to_le_bytes())
            .finalize()
            .into()
    }

    pub(crate) async fn commit(
        &self,
        changes: Vec<Change>,
        milestone: Option<Milestone>,
    ) -> Result<(), String> {
        if changes.is_empty() {
            return Ok(());
        }
        self.io
            .perform(Request::Commit {
                changes: changes.clone(),
                milestone,
            })
            .await?;
        self.assume(changes);
        Ok(())
    }

    /// Changes our view of the state, and not the store.
    pub(crate) fn assume(&self, changes: Vec<Change>) {
        let mut state = self.state.borrow_mut();
        changes.into_iter().for_each(|change| state.apply(change));
    }
}

fn code_of<'c>(
    blocks: &[DriverBlock],
    codes: &'c [LoadedCode],
    driver: &Address,
) -> Option<&'c Code> {
    let name = driver.as_str().split('[').next()?;
    let at = blocks.iter().position(|block| block.header.name == name)?;
    codes[at].as_deref().ok()
}
