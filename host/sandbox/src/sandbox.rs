//! The way in: load a driver's code, then open it with one set of rights.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};

use caisson_model::contract::{CatalogFields, DriverError, ErrorKind};
use caisson_model::setup::{DriverSetup, DriverSource, Grants, Rights};
use wasmtime::component::Linker;

use crate::compiler::Compiler;
use crate::credentials::{Credentials, SharedLogins};
use crate::driver::adapter;
use crate::driver::catalog_cache::CatalogCache;
use crate::driver::code::DriverCode;
use crate::driver::instance::Linked;
use crate::driver::pool::Driver;
use crate::grants::{Destinations, Folders, HttpGrants, Protected, TcpGrants};
use crate::host::{self, Access, Host, LogSink};
use crate::host_environment::{HostEnvironment, Variables};
use crate::paths::real_path;
use crate::policy::Policy;
use crate::source::{self, Builtin, Fetched, Origin};
use crate::text::{Secrets, quoted};
use crate::transport::Transport;

/// The settings of a [`Sandbox`]. Start from [`Options::new`].
pub struct Options {
    pub compiler: Compiler,
    /// The root stack's folder, where relative paths start.
    pub root: PathBuf,
    pub builtins: Vec<Builtin>,
    pub policy: Option<Arc<Policy>>,
    pub log: LogSink,
    /// The host looks here for `KUBECONFIG`, `AWS_PROFILE`, `HOME` and the like. No driver sees
    /// them.
    pub variables: Variables,
}

impl Options {
    /// Starts with no built-ins, no policy, a silent log and the process's environment.
    pub fn new(compiler: Compiler, root: impl Into<PathBuf>) -> Self {
        let variables = Arc::new(|name: &str| std::env::var(name).ok());
        Self {
            compiler,
            root: root.into(),
            builtins: Vec::new(),
            policy: None,
            log: Arc::new(drop),
            variables,
        }
    }

    fn environment(&self) -> HostEnvironment<'_> {
        HostEnvironment {
            root: &self.root,
            variables: &self.variables,
        }
    }
}

/// Loads and opens the drivers of one root stack. Clones share everything.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    options: Options,
    protected: Mutex<Protected>,
    linker: OnceLock<Linker<Host>>,
    logins: SharedLogins,
}

impl Sandbox {
    pub fn new(mut options: Options) -> Self {
        options.root = real_path(&std::path::absolute(&options.root).unwrap_or(options.root));
        let mut protected = Protected::new(&options.root);
        let inputs = [
            options.compiler.cache().folder(),
            options.policy.as_deref().map(Policy::file),
        ];
        for input in inputs.into_iter().flatten() {
            protected.add_input(input);
        }
        Self(Arc::new(Shared {
            options,
            protected: Mutex::new(protected),
            linker: OnceLock::new(),
            logins: SharedLogins::default(),
        }))
    }

    /// Names a file or folder that the stack is read from. From now on no `write` grant may cover
    /// it.
    pub fn protect_input(&self, path: &Path) {
        self.protected().add_input(&self.0.options.root.join(path));
    }

    /// Names a file that, like `.caisson/`, no grant may cover.
    pub fn protect_private(&self, path: &Path) {
        self.protected()
            .add_private(&self.0.options.root.join(path));
    }

    /// Returns the means to download and publish packages, under the same guards as drivers.
    pub fn transport(&self) -> Transport<'_> {
        Transport::new(self.0.options.environment())
    }

    /// Gets a driver's bytes without running them. Unlike [`Sandbox::load_driver`], it takes an
    /// unpinned URL.
    pub async fn fetch_driver(&self, source: &DriverSource) -> Result<Fetched, DriverError> {
        let options = &self.0.options;
        let permit = |digest| match &options.policy {
            Some(policy) => policy.check_driver(source, digest),
            None => Ok(()),
        };
        let origin = self.origin_of(source)?;
        permit(source.sha256.as_deref())?;
        if let Origin::File(path) = &origin {
            self.protect_input(path);
        }
        let (pin, cache) = (source.sha256.as_deref(), options.compiler.cache());
        let fetched = source::fetch(&origin, pin, cache, options.environment())
            .await
            .map_err(|why| unloadable(source, why))?;
        permit(Some(&fetched.sha256))?;
        Ok(fetched)
    }

    /// Fetches and compiles a driver, and has it describe itself with no rights.
    pub async fn load_driver(&self, source: &DriverSource) -> Result<DriverCode, DriverError> {
        let origin = self.origin_of(source)?;
        if origin.is_remote() && source.sha256.is_none() {
            return Err(unloadable(
                source,
                "a URL needs `sha256`; `caisson driver add` works it out",
            ));
        }
        let fetched = self.fetch_driver(source).await?;
        let (sandbox, digest) = (self.clone(), fetched.sha256.clone());
        let link = move || sandbox.compile_and_link(&fetched);
        let linked = tokio::task::spawn_blocking(link)
            .await
            .unwrap_or_else(|panic| Err(panic.to_string()));
        let access = Access::none(&source.location, self.0.options.log.clone());
        let built_in = matches!(origin, Origin::Builtin(_));
        DriverCode::describe(
            linked.map_err(|why| unloadable(source, why))?,
            digest,
            built_in,
            access,
        )
        .await
    }

    fn origin_of(&self, source: &DriverSource) -> Result<Origin, DriverError> {
        let options = &self.0.options;
        Origin::of(source, &options.root, &options.builtins).map_err(|why| unloadable(source, why))
    }

    /// Blocks for up to seconds, unless the code is in the cache.
    fn compile_and_link(&self, fetched: &Fetched) -> Result<Linked, String> {
        let compiler = &self.0.options.compiler;
        let component = compiler
            .component(&fetched.sha256, &fetched.bytes)
            .map_err(|error| error.to_string())?;
        let linker = self.0.linker.get_or_init(|| {
            let mut linker = Linker::new(compiler.engine());
            host::link(&mut linker)
                .and_then(|()| adapter::link_imports(&mut linker))
                .expect("the host's own interfaces have distinct names");
            linker
        });
        Linked::new(linker, &component)
    }

    /// Checks the policy, the grants and the credentials. The driver itself first runs at its first
    /// call.
    ///
    /// With [`Rights::Write`] this makes the folders granted for writing. An offline setup gets no
    /// grants and no credentials, whatever it lists.
    pub fn open_driver(
        &self,
        code: &DriverCode,
        mut setup: DriverSetup,
    ) -> Result<Driver, DriverError> {
        let (options, described) = (&self.0.options, code.described());
        if setup.is_offline {
            setup.grants = Grants::default();
            setup.credentials.clear();
        }
        let mut policy_destinations = None;
        if let Some(policy) = &options.policy {
            for entry in &mut setup.credentials {
                policy.fill_in(entry, &options.variables);
            }
            let ceiling = policy.check_setup(&setup, &described.digest, &options.variables)?;
            policy_destinations = Some(ceiling);
        }
        let access = self.grant(&setup, policy_destinations).map_err(|why| {
            DriverError::new(
                ErrorKind::Invalid,
                format!("driver `{}`: {why}", setup.name),
            )
        })?;
        let catalog_fields = CatalogFields::of(described);
        let mut catalog_cache = None;
        if described.abilities.catalog {
            catalog_cache = Some(CatalogCache::new(
                options.compiler.cache().clone(),
                described,
                &catalog_fields,
                &setup,
                &options.root,
            ));
        }
        Ok(Driver::new(
            code.clone(),
            access,
            setup.config,
            &catalog_fields,
            catalog_cache,
        ))
    }

    /// Interprets the setup's grants and credentials.
    fn grant(
        &self,
        setup: &DriverSetup,
        policy_destinations: Option<Destinations>,
    ) -> Result<Access, String> {
        let options = &self.0.options;
        let folders = Folders::new(&options.root, &setup.grants, &self.protected())?;
        let metadata = options.environment().metadata_guard();
        let mut secrets = Secrets::default();
        secrets.add(&setup.config);
        let access = Access {
            name: setup.name.to_string(),
            rights: setup.rights,
            is_offline: setup.is_offline,
            warning_of_keys: Once::new(),
            limits: setup.limits,
            folders,
            http: HttpGrants::new(&setup.grants)?.under_policy(policy_destinations),
            tcp: TcpGrants::new(&setup.grants.tcp)?,
            credentials: Credentials::new(
                &setup.credentials,
                &setup.grants.http,
                options.environment(),
                metadata,
                &self.0.logins,
            )?,
            metadata,
            secrets,
            log: options.log.clone(),
        };
        if setup.rights == Rights::Write {
            access.folders.make()?;
        }
        Ok(access)
    }

    fn protected(&self) -> MutexGuard<'_, Protected> {
        self.0
            .protected
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn unloadable(source: &DriverSource, why: impl AsRef<str>) -> DriverError {
    let why = crate::text::printable(why.as_ref(), 2000);
    DriverError::new(
        ErrorKind::Invalid,
        format!("source {}: {why}", quoted(&source.location)),
    )
}
