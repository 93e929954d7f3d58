//! The threads, the sandbox and the policy that commands in one folder share.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs, thread};

use caisson_model::rendering::Job;
use caisson_model::values::EvaluatorError;
use caisson_packages::Fetcher;
use caisson_sandbox::values::Values;
use caisson_sandbox::{Builtin, Cache, Compiler, LogLine, Policy, Sandbox};
use tokio::runtime::Handle;

use crate::error::Error;
use crate::interrupt::Interrupt;
use crate::values::{self, BackgroundValues};

/// Deeply nested values are walked recursively. Pages that are never touched cost nothing.
pub(crate) const STACK_BYTES: usize = 16 << 20;
/// The C allocator reserves 64 MiB of address space for each thread, which counts under
/// `ulimit -v`.
const MOST_WORKERS: usize = 8;
const MOST_BLOCKING_THREADS: usize = 16;

#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The root stack's folder.
    pub root: PathBuf,
    /// This outranks the stack's `state` key. The default is `CAISSON_STATE`.
    pub state: Option<String>,
    /// This outranks `CAISSON_KEY`, and is spelt like it.
    pub key: Option<String>,
    /// The default is `CAISSON_POLICY`.
    pub policy: Option<PathBuf>,
    /// Compiled and downloaded drivers are kept here.
    pub cache: Cache,
    /// This bounds the driver calls that are in flight at once, over all drivers.
    pub parallelism: Option<NonZero<u32>>,
    /// How long a command that writes waits for a lease that another run holds. The default is not
    /// to wait.
    pub lease_wait: Duration,
    /// This is given what drivers log, and may be called on any thread.
    pub log: Arc<dyn Fn(LogLine) + Send + Sync>,
}

impl Options {
    pub fn new(root: impl Into<PathBuf>) -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        Self {
            root: root.into(),
            state: variable("CAISSON_STATE").map(|state| state.to_string_lossy().into_owned()),
            key: None,
            policy: variable("CAISSON_POLICY").map(PathBuf::from),
            cache: Cache::from_env(),
            parallelism: None,
            lease_wait: Duration::ZERO,
            log: Arc::new(|_| {}),
        }
    }
}

/// The threads and the sandbox for one folder. It is cheap to clone, and its threads end with the
/// last clone.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    options: Options,
    policy: Option<Arc<Policy>>,
    compiler: Compiler,
    sandbox: Sandbox,
    interrupt: Interrupt,
    handle: Handle,
    threads: Option<tokio::runtime::Runtime>,
}

impl Runtime {
    /// Reads the policy, and writes nothing.
    pub fn new(mut options: Options) -> Result<Self, Error> {
        options.root = fs::canonicalize(&options.root)
            .map_err(Error::io(format!("open {}", options.root.display())))?;
        let mut policy = None;
        if let Some(file) = &options.policy {
            policy = Some(Arc::new(Policy::load(file, &options.root)?));
        }
        let threads = start_threads().map_err(Error::io("start threads"))?;
        let compiler = Compiler::new(options.cache.clone().outside(&options.root))?;
        let sandbox = Sandbox::new(caisson_sandbox::Options {
            builtins: builtin_drivers(),
            policy: policy.clone(),
            log: options.log.clone(),
            ..caisson_sandbox::Options::new(compiler.clone(), options.root.clone())
        });
        Ok(Self(Arc::new(Shared {
            options,
            policy,
            compiler,
            sandbox,
            interrupt: Interrupt::default(),
            handle: threads.handle().clone(),
            threads: Some(threads),
        })))
    }

    /// Returns the root stack's folder, with its links resolved.
    pub fn root(&self) -> &Path {
        &self.0.options.root
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.0.sandbox
    }

    pub fn compiler(&self) -> &Compiler {
        &self.0.compiler
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.0.interrupt
    }

    /// Returns the handle on which to make the sandbox's async calls, as in
    /// `runtime.handle().block_on(…)`.
    pub fn handle(&self) -> &Handle {
        &self.0.handle
    }

    /// Starts a fresh instance of the values component, for work that involves no stack.
    pub fn values(&self) -> Result<Values, EvaluatorError> {
        values::start(self.compiler())
    }

    /// Runs a renderer, and returns its reply as JSON. It blocks meanwhile.
    #[doc(hidden)]
    pub fn render(&self, job: &Job) -> Result<String, String> {
        let code = caisson_builtins::get(job.renderer.name()).expect("renderers are built in");
        caisson_sandbox::render(self.compiler(), code.sha256, code.bytes, job)
    }

    pub(crate) fn start_values_in_background(&self) -> BackgroundValues {
        BackgroundValues::start(self.handle(), self.compiler().clone())
    }

    #[doc(hidden)]
    pub fn fetcher(&self) -> Fetcher {
        Fetcher::new(
            self.sandbox().clone(),
            self.handle().clone(),
            self.compiler().cache().clone(),
            self.0.policy.clone(),
        )
    }

    pub(crate) fn options(&self) -> &Options {
        &self.0.options
    }

    pub(crate) fn policy(&self) -> Option<&Policy> {
        self.0.policy.as_deref()
    }
}

impl Drop for Shared {
    /// A compilation that nobody needs any more is not waited for.
    fn drop(&mut self) {
        if let Some(threads) = self.threads.take() {
            threads.shutdown_background();
        }
    }
}

fn builtin_drivers() -> Vec<Builtin> {
    let mut drivers = Vec::new();
    for builtin in caisson_builtins::ALL {
        if builtin.name != values::NAME {
            drivers.push(Builtin {
                name: builtin.name,
                sha256: builtin.sha256,
                bytes: builtin.bytes,
            });
        }
    }
    drivers
}

fn start_threads() -> std::io::Result<tokio::runtime::Runtime> {
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(cores.clamp(2, MOST_WORKERS))
        .max_blocking_threads(MOST_BLOCKING_THREADS)
        .thread_stack_size(STACK_BYTES / 4)
        .enable_all()
        .build()
}

/// Runs `work` on a thread with stack enough for the deepest input that is allowed, and waits for
/// it.
pub fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let builder = thread::Builder::new()
            .name("caisson".into())
            .stack_size(4 * STACK_BYTES);
        let thread = builder
            .spawn_scoped(scope, work)
            .map_err(Error::io("start a thread"))?;
        Ok(thread
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
