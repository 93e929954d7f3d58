//! Answers the world's questions with the renderers and one stack's drivers, which get no rights.

use std::path::{Component, Path};

use caisson_model::contract::{Call, DriverError, ErrorKind, Reply};
use caisson_model::setup::{DriverSetup, Grants, Rights};
use caisson_runtime::Runtime;
use caisson_sandbox::{Driver, DriverCode, LogSink, Options, Sandbox};
use caisson_world::protocol::{Answer, DriverCall, Question};
use tempfile::TempDir;

use crate::components::DriverCodes;

pub(crate) struct StackDrivers {
    pub runtime: Runtime,
    log: LogSink,
    /// Each driver is kept under the setup that it was opened with.
    opened: Vec<(DriverSetup, Driver)>,
    /// This stays empty. It is made when a driver first needs it.
    empty_folder: Option<TempDir>,
}

impl StackDrivers {
    pub(crate) fn new(runtime: Runtime, log: LogSink) -> Self {
        Self {
            runtime,
            log,
            opened: Vec::new(),
            empty_folder: None,
        }
    }

    pub(crate) fn answer(
        &mut self,
        codes: &mut DriverCodes,
        questions: Vec<Question>,
    ) -> Vec<Answer> {
        let mut sources = Vec::new();
        for question in &questions {
            if let Question::Load(source) = question {
                sources.push(source);
            }
        }
        codes.load(&self.runtime, sources);

        let mut answers = Vec::new();
        for question in questions {
            let answer = match question {
                Question::Load(source) => codes
                    .get(&self.runtime, &source)
                    .map(|code| Answer::Loaded(code.described().clone())),
                Question::Call(asked) => self.call(codes, *asked).map(Answer::Reply),
                Question::Render(job) => Ok(Answer::of_renderer(self.runtime.render(&job))),
                unknown => Err(unknown.refuse()),
            };
            answers.push(answer.unwrap_or_else(Answer::Failed));
        }
        answers
    }

    fn call(&mut self, codes: &DriverCodes, asked: DriverCall) -> Result<Reply, DriverError> {
        let setup = without_rights(&asked.driver);
        let driver = match self.opened.iter().find(|(opened, _)| *opened == setup) {
            Some((_, driver)) => driver.clone(),
            None => self.open(&codes.get(&self.runtime, &setup.source)?, setup)?,
        };
        let handle = self.runtime.handle();
        if let Some(entry) = asked.catalog_entry {
            let entry = entry.as_ref().clone();
            handle.block_on(driver.send(Call::RestoreType { entry }))?;
        }
        let reply = handle.block_on(driver.send(asked.call));
        reply.map_err(|error| blame_absolute_grant(error, &asked.driver))
    }

    fn open(&mut self, code: &DriverCode, setup: DriverSetup) -> Result<Driver, DriverError> {
        let driver = if setup.is_offline {
            // The stack's own sandbox has the catalog entries that its last plan cached.
            self.runtime.sandbox().open_driver(code, setup.clone())?
        } else {
            self.empty_sandbox(&setup.grants)?
                .open_driver(code, setup.clone())?
        };
        self.opened.push((setup, driver.clone()));
        Ok(driver)
    }

    /// A driver has the host resolve each path against its folder grants, to learn an object's
    /// identity. In this sandbox it can do so, but none of those folders exists.
    fn empty_sandbox(&mut self, grants: &Grants) -> Result<Sandbox, DriverError> {
        let folder = match self.empty_folder.take() {
            Some(folder) => folder,
            None => tempfile::tempdir().map_err(|error| {
                let message = format!("cannot make a temporary folder: {error}");
                DriverError::new(ErrorKind::Other, message)
            })?,
        };
        let mut root = self.empty_folder.insert(folder).path().join("stack");
        // The root is so deep that no grant can climb out of the empty folder.
        for grant in grants.read.iter().chain(&grants.write) {
            for component in Path::new(grant).components() {
                if component == Component::ParentDir {
                    root.push("stack");
                }
            }
        }
        let mut options = Options::new(self.runtime.compiler().clone(), root);
        options.log = self.log.clone();
        Ok(Sandbox::new(options))
    }
}

/// Leaves only the grants that [`StackDrivers::empty_sandbox`] makes harmless.
fn without_rights(given: &DriverSetup) -> DriverSetup {
    let relative = |folders: &[String]| {
        let mut folders = folders.to_vec();
        folders.retain(|folder| Path::new(folder).is_relative());
        folders
    };
    let mut setup = given.clone();
    setup.rights = Rights::Read;
    setup.credentials.clear();
    setup.grants = Grants::default();
    setup.grants.read = relative(&given.grants.read);
    setup.grants.write = relative(&given.grants.write);
    // The denials of an offline driver do not suggest grants, which could not help it to a server.
    let has_servers = !(given.grants.http.is_empty() && given.grants.tcp.is_empty());
    setup.is_offline |= has_servers && setup.grants == Grants::default();
    setup
}

/// The denial itself would advise adding the very grant that was taken away.
fn blame_absolute_grant(mut error: DriverError, given: &DriverSetup) -> DriverError {
    let mut folders = given.grants.write.iter().chain(&given.grants.read);
    if error.kind == ErrorKind::Forbidden
        && let Some(folder) = folders.find(|folder| Path::new(folder).is_absolute())
    {
        error.message = format!(
            "a test cannot grant driver `{}` the absolute folder `{folder}`; take the folder from \
             `values`, and have the test give a relative one",
            given.name
        );
    }
    error
}
