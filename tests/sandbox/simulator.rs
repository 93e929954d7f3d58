//! The engine, built as the simulator's component and run on wasmtime, plans as the native one
//! does.

use std::collections::HashMap;
use std::fs;

use caisson_engine::{ApplyOptions, Overrides, PlanOptions};
use caisson_runtime::{NoHooks, Options, Runtime, Workspace};
use caisson_sandbox::{Compiler, sha256};
use caisson_simulator::Memory;
use serde_json::{Value as Json, json};
use wasmtime::Store;
use wasmtime::component::{Component, Func, Instance, Linker, ResourceTable, Val};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

const EVALUATOR: &str = "caisson:values/evaluator@0.1.0";
const RESOURCES: &str = "caisson:driver/resources@0.2.0";
const SESSION: &str = "caisson:simulator/session@0.2.0";

const BEFORE: &str = r#"
name: shop
drivers: { fs: { allow: { write: [out] } }, random: {} }
resources:
  cluster: { type: random.id, config: { bytes: 4 } }
  password: { type: random.password, config: { length: 8 } }
  index: { type: fs.file, config: { path: out/index, content: "${password.result}" } }
  site:
    type: fs.file
    forEach: [eu, us]
    config: { path: "out/${each.key}", content: "${upper(each.key)} ${cluster.hex}" }
"#;

struct Context(WasiCtx, ResourceTable);

impl WasiView for Context {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.0,
            table: &mut self.1,
        }
    }
}

/// Does the page's part: links the components, and passes values between them unread.
struct Page {
    store: Store<Context>,
    instances: HashMap<&'static str, Instance>,
}

impl Page {
    fn new(compiler: &Compiler) -> Self {
        let mut store = Store::new(
            compiler.engine(),
            Context(WasiCtx::builder().build(), ResourceTable::new()),
        );
        store.set_epoch_deadline(u32::MAX.into());
        let mut page = Self {
            store,
            instances: HashMap::new(),
        };
        let mut linker = Linker::new(compiler.engine());
        wasmtime_wasi::p2::add_to_linker_sync(&mut linker).unwrap();
        let mut files = linker.instance("caisson:driver/files@0.2.0").unwrap();
        for name in ["resolve", "mode", "set-mode"] {
            // Only `resolve` is called, and the stack's paths are normalised already.
            files
                .func_new(name, |_, _, arguments, results| {
                    results[0] = Val::Result(Ok(Some(Box::new(arguments[0].clone()))));
                    Ok(())
                })
                .unwrap();
        }
        let mut rights = linker.instance("caisson:driver/rights@0.2.0").unwrap();
        rights
            .func_new("current", |_, _, _, results| {
                results[0] = Val::Enum("read".to_owned());
                Ok(())
            })
            .unwrap();
        for name in ["values", "fs", "random"] {
            let builtin = caisson_builtins::get(name).unwrap();
            page.add(
                name,
                &compiler.component(builtin.sha256, builtin.bytes).unwrap(),
                linker.clone(),
            );
        }
        let mut evaluator = linker.instance(EVALUATOR).unwrap();
        for name in ["evaluate", "reset"] {
            let function = page.function("values", EVALUATOR, name);
            evaluator
                .func_new(name, move |store, _, arguments, results| {
                    function.call(store, arguments, results)
                })
                .unwrap();
        }
        let bytes = fs::read(caisson_tests::guest("caisson_simulator")).unwrap();
        page.add(
            "engine",
            &compiler.component(&sha256(&bytes), &bytes).unwrap(),
            linker,
        );
        page
    }

    fn add(&mut self, name: &'static str, component: &Component, linker: Linker<Context>) {
        self.instances.insert(
            name,
            linker.instantiate(&mut self.store, component).unwrap(),
        );
    }

    fn function(&mut self, component: &str, interface: &str, name: &str) -> Func {
        let instance = self.instances[component];
        let interface = instance.get_export_index(&mut self.store, None, interface);
        let function = instance
            .get_export_index(&mut self.store, interface.as_ref(), name)
            .unwrap();
        instance.get_func(&mut self.store, function).unwrap()
    }

    /// Unwraps a `result`.
    fn call(&mut self, component: &str, interface: &str, name: &str, arguments: &[Val]) -> Val {
        let mut results = [Val::Bool(false)];
        self.function(component, interface, name)
            .call(&mut self.store, arguments, &mut results)
            .unwrap();
        match results {
            [Val::Result(result)] => result.unwrap().map_or(Val::Bool(true), |value| *value),
            [plain] => plain,
        }
    }

    fn run(&mut self, command: &Json) -> Json {
        let mut turn = self.call(
            "engine",
            SESSION,
            "run",
            &[Val::String(command.to_string())],
        );
        loop {
            match payload(&turn) {
                Val::List(questions) => {
                    let answers = questions
                        .iter()
                        .map(|question| self.answer(payload(question)))
                        .collect();
                    turn = self.call("engine", SESSION, "resume", &[Val::List(answers)]);
                }
                report => return serde_json::from_str(text(report)).unwrap(),
            }
        }
    }

    fn answer(&mut self, question: &Val) -> Val {
        let (case, answer) = match field(question, "driver") {
            Some(driver) => {
                let name = text(field(driver, "location").unwrap());
                self.call(
                    name,
                    RESOURCES,
                    "configure",
                    &[field(driver, "config").unwrap().clone()],
                );
                let diff = payload(field(question, "request").unwrap());
                let arguments =
                    ["type-name", "prior", "config"].map(|key| field(diff, key).unwrap().clone());
                ("difference", self.call(name, RESOURCES, "diff", &arguments))
            }
            None => {
                let name = text(field(question, "location").unwrap());
                let fields = [
                    (
                        "digest",
                        Val::String(caisson_builtins::get(name).unwrap().sha256.to_owned()),
                    ),
                    ("built-in", Val::Bool(true)),
                    ("description", self.call(name, RESOURCES, "describe", &[])),
                    ("exports", Val::List(Vec::new())),
                ];
                (
                    "loaded",
                    Val::Record(fields.map(|(key, value)| (key.to_owned(), value)).into()),
                )
            }
        };
        Val::Variant(case.to_owned(), Some(Box::new(answer)))
    }
}

fn payload(variant: &Val) -> &Val {
    let Val::Variant(_, Some(payload)) = variant else {
        panic!("not a variant: {variant:?}")
    };
    payload
}

fn field<'a>(record: &'a Val, key: &str) -> Option<&'a Val> {
    let Val::Record(fields) = record else {
        panic!("not a record: {record:?}")
    };
    fields
        .iter()
        .find(|(name, _)| name == key)
        .map(|(_, value)| value)
}

fn text(value: &Val) -> &str {
    let Val::String(text) = value else {
        panic!("not a string: {value:?}")
    };
    text
}

#[test]
#[ignore = "`make test-browser` runs it, since the component takes minutes to build"]
fn the_engine_as_a_component_gives_the_native_plan() {
    let folder = tempfile::tempdir().unwrap();
    let mut options = Options::new(folder.path());
    (options.state, options.policy) = (None, None);
    options.cache = caisson_sandbox::Cache::at(env!("CARGO_TARGET_TMPDIR"));
    let runtime = Runtime::new(options).unwrap();
    let open = |stack: &str| {
        fs::write(folder.path().join("caisson.yaml"), stack).unwrap();
        Workspace::open(&runtime, Overrides::default()).unwrap()
    };
    assert_eq!(
        open(BEFORE)
            .apply(ApplyOptions::default(), &mut NoHooks)
            .unwrap()
            .fatal,
        None
    );
    let after = BEFORE
        .replace("bytes: 4", "bytes: 5")
        .replace("[eu, us]", "[eu, ap]")
        .replace("index:", "home:");
    let workspace = open(&after);
    let native = json!(workspace.plan(PlanOptions::default()).unwrap().plan);

    let mut page = Page::new(runtime.compiler());
    page.run(&json!({ "command": "open", "files": { "caisson.yaml": after } }));
    let memory = Memory::from_state(workspace.store().unwrap().read_state().unwrap());
    page.run(&json!({ "command": "restore", "memory": memory.save() }));
    assert_eq!(page.run(&json!({ "command": "plan" }))["document"], native);

    let mut kinds: Vec<_> = native["actions"]
        .as_array()
        .unwrap()
        .iter()
        .map(|one| one["action"].as_str())
        .collect();
    kinds.sort();
    assert_eq!(
        kinds,
        ["create", "delete", "move", "replace", "update"].map(Some)
    );
}
