//! The stack and its state as the page gets them, with no secrets.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use caisson_model::driver::{Call, LoadedDriver, Reply};
use caisson_model::grants::{DriverSetup, DriverSource, Grants, Rights};
use caisson_model::values::Evaluator;
use caisson_model::{Address, FieldPath, Value};
use caisson_runtime::{Runtime, Workspace};
use caisson_sandbox::{Driver, DriverCode};
use caisson_simulator::{Folder, Host};
use serde_json::json;

use crate::arguments::Global;
use crate::failure::Failure;

pub(super) const STACK_DOCUMENT: &str = "stack.json";
const FORMAT: u32 = 1;

/// The files to put beside the page. Where there is no stack, it opens on the gallery.
pub(super) fn files(runtime: &Runtime, global: &Global) -> Result<Vec<(String, Vec<u8>)>, Failure> {
    if crate::startup::stack_file().is_none() {
        return Ok(vec![(STACK_DOCUMENT.to_owned(), b"null".to_vec())]);
    }
    let workspace = Workspace::open(runtime, global.overrides())?;
    let named: BTreeSet<_> = workspace.project().files().into_iter().collect();
    // This reads the files that expressions name. In a stack with mistakes, secrets cannot be told
    // from the rest.
    workspace.read(caisson_engine::graph)??;
    let mut folder = Folder {
        overrides: global.overrides(),
        ..Folder::default()
    };
    for path in workspace.project().files() {
        let bytes = fs::read(&path)
            .map_err(|error| Failure::new(format!("cannot read {path}: {error}")))?;
        let text = match String::from_utf8(bytes.clone()) {
            Ok(exact) if !named.contains(&path) && !exact.contains('\0') => exact,
            // The page holds only text, and nothing could find the secrets in a binary file.
            _ => caisson_engine::decode(bytes).unwrap_or_else(|_| "withheld".to_owned()),
        };
        folder.files.insert(path, text);
    }
    let host = NoRights {
        runtime,
        codes: RefCell::default(),
        drivers: RefCell::default(),
    };
    let export = caisson_simulator::export(folder, &named, &workspace.store()?.snapshot()?, &host)?;

    let (mut files, mut drivers) = (Vec::new(), BTreeMap::new());
    for (source, _) in host
        .codes
        .take()
        .into_iter()
        .filter(|(_, code)| !code.loaded().built_in)
    {
        let fetched = runtime
            .handle()
            .block_on(runtime.sandbox().fetch(&source))?;
        let path = format!("drivers/{}.wasm", fetched.sha256);
        drivers.insert(source.location, path.clone());
        files.push((path, fetched.bytes.into_owned()));
    }
    let environment = global
        .environment
        .as_ref()
        .map(|name| format!(" ({name})"))
        .unwrap_or_default();
    let document = json!({
        "format": FORMAT,
        "title": format!("{}{environment}", workspace.project().name().unwrap_or_default()),
        "folder": export.folder,
        "memory": export.memory.save(),
        "drivers": drivers,
    });
    files.push((STACK_DOCUMENT.to_owned(), document.to_string().into_bytes()));
    Ok(files)
}

/// Runs drivers with no grants and no credentials, so that an export contacts no system.
struct NoRights<'a> {
    runtime: &'a Runtime,
    codes: RefCell<BTreeMap<DriverSource, DriverCode>>,
    drivers: RefCell<BTreeMap<Address, Option<Driver>>>,
}

impl Host for NoRights<'_> {
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, caisson_engine::Error> {
        Ok(Box::new(self.runtime.values()?))
    }

    fn load(&self, source: &DriverSource) -> Result<LoadedDriver, String> {
        let code = self
            .runtime
            .handle()
            .block_on(self.runtime.sandbox().load(source))
            .map_err(|error| error.message)?;
        let loaded = code.loaded().clone();
        self.codes.borrow_mut().insert(source.clone(), code);
        Ok(loaded)
    }

    fn secret_fields(
        &self,
        setup: &DriverSetup,
        type_name: &str,
        config: &Value,
    ) -> Vec<FieldPath> {
        let mut drivers = self.drivers.borrow_mut();
        let driver = drivers.entry(setup.name.clone()).or_insert_with(|| {
            let bare = DriverSetup {
                rights: Rights::Read,
                grants: Grants::default(),
                credentials: Vec::new(),
                ..setup.clone()
            };
            self.runtime
                .sandbox()
                .open(self.codes.borrow().get(&setup.source)?, bare)
                .ok()
        });
        let call = Call::Diff {
            type_name: type_name.to_owned(),
            prior: None,
            config: config.clone(),
        };
        match driver.as_ref().map(|driver| {
            self.runtime
                .handle()
                .block_on(async { driver.call(call).await })
        }) {
            Some(Ok(Reply::Diff(difference))) => difference.secret_config,
            _ => Vec::new(),
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}
