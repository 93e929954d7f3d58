//! The wasmtime engine, its epoch clock, and native code cached by digest.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::process::{Resource, getrlimit};
use wasmtime::component::Component;
use wasmtime::{Config, Engine};

use crate::cache::{Cache, Entry};

const TICK: Duration = Duration::from_millis(10);

/// Turns components into native code. Clones share one engine.
///
/// Epoch checks are on, so every store needs `set_epoch_deadline`: see [`Compiler::ticks`].
/// Stores may be synchronous or asynchronous.
#[derive(Clone)]
pub struct Compiler {
    engine: Engine,
    cache: Cache,
    /// This has the digest of each component that was asked for, and the component if that has
    /// happened twice. A single command then keeps none for longer than it needs it, while a
    /// process that runs many, as `driver test` does, is spared loading each again and again.
    seen: Arc<Mutex<HashMap<String, Option<Component>>>>,
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error("cannot start the WebAssembly engine: {0}")]
    Engine(String),
    #[error("not a valid WebAssembly component: {0}")]
    Invalid(String),
}

impl Compiler {
    pub fn new(cache: Cache) -> Result<Self, CompileError> {
        let engine =
            Engine::new(&config()).map_err(|error| CompileError::Engine(format!("{error:#}")))?;
        let weak = engine.weak();
        let tick = move || {
            while let Some(engine) = weak.upgrade() {
                engine.increment_epoch();
                // Holding the engine through the sleep would keep it alive for longer.
                drop(engine);
                std::thread::sleep(TICK);
            }
        };
        let ticker = std::thread::Builder::new()
            .name("epoch".into())
            .stack_size(256 << 10)
            .spawn(tick);
        ticker.map_err(|error| CompileError::Engine(error.to_string()))?;
        Ok(Self {
            engine,
            cache,
            seen: Arc::default(),
        })
    }

    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    pub fn cache(&self) -> &Cache {
        &self.cache
    }

    /// Returns the epoch deadline that lets a guest run for at least this long.
    pub fn ticks(time: Duration) -> u64 {
        u64::from(u32::try_from(time.as_nanos().div_ceil(TICK.as_nanos())).unwrap_or(u32::MAX)) + 1
    }

    /// Loads a component from the cache, or compiles it, which blocks for up to seconds.
    /// `sha256` must be the digest of `bytes`, in hex.
    pub fn component(&self, sha256: &str, bytes: &[u8]) -> Result<Component, CompileError> {
        let earlier = self.seen().get(sha256).cloned();
        if let Some(Some(component)) = earlier {
            return Ok(component);
        }
        let component = self.load_or_compile(sha256, bytes)?;
        let kept = earlier.is_some().then(|| component.clone());
        self.seen().insert(sha256.to_owned(), kept);
        Ok(component)
    }

    fn seen(&self) -> MutexGuard<'_, HashMap<String, Option<Component>>> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn load_or_compile(&self, sha256: &str, bytes: &[u8]) -> Result<Component, CompileError> {
        let entry = self.entry(sha256);
        if let Some(component) = entry.as_ref().and_then(|entry| self.load(entry)) {
            return Ok(component);
        }
        let _lock = entry.as_ref().and_then(Entry::lock);
        if let Some(component) = entry.as_ref().and_then(|entry| self.load(entry)) {
            return Ok(component);
        }
        let component = Component::from_binary(&self.engine, bytes)
            .map_err(|error| CompileError::Invalid(format!("{error:#}")))?;
        if let Some(entry) = entry
            && let Ok(code) = component.serialize()
        {
            entry.write(&[&code, &crc32fast::hash(&code).to_le_bytes()]);
            entry.prune_others();
        }
        Ok(component)
    }

    fn entry(&self, sha256: &str) -> Option<Entry> {
        let mut settings = DefaultHasher::new();
        self.engine
            .precompile_compatibility_hash()
            .hash(&mut settings);
        self.cache
            .entry("code", &format!("{sha256}-{:016x}", settings.finish()))
    }

    #[expect(
        unsafe_code,
        reason = "loading native code cannot be checked by the compiler"
    )]
    fn load(&self, entry: &Entry) -> Option<Component> {
        if !has_valid_checksum(entry.open()?).ok()? {
            return None;
        }
        // SAFETY: only this user can write the file, it ends in the checksum of what `serialize`
        // gave, and entries are replaced by renaming, so a mapped one never changes.
        unsafe {
            // Mapping fails on a file system mounted `noexec`, where a copy still works.
            Component::deserialize_file(&self.engine, &entry.path)
                .or_else(|_| Component::deserialize(&self.engine, std::fs::read(&entry.path)?))
                .ok()
        }
    }
}

fn config() -> Config {
    let mut config = Config::new();
    config
        .epoch_interruption(true)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    if cfg!(target_os = "linux") {
        // Only profilers read it, and registering it slows every load.
        config.native_unwind_info(false);
    }
    // Reserving 4 GiB for each memory spares the guest its bounds checks, but fails under
    // `ulimit -v`.
    if getrlimit(Resource::As).current.is_some() {
        config
            .memory_reservation(0)
            .memory_guard_size(64 << 10)
            .memory_reservation_for_growth(16 << 20);
    }
    config
}

/// Returns whether the file ends in the CRC-32 of the rest, which finds damage at a tenth of a
/// digest's cost.
fn has_valid_checksum(file: File) -> io::Result<bool> {
    let mut expected = [0; 4];
    let length = file.metadata()?.len().saturating_sub(expected.len() as u64);
    let mut code = BufReader::with_capacity(64 << 10, file).take(length);
    let mut checksum = crc32fast::Hasher::new();
    while let chunk @ [_, ..] = code.fill_buf()? {
        checksum.update(chunk);
        let read = chunk.len();
        code.consume(read);
    }
    code.into_inner().read_exact(&mut expected)?;
    Ok(checksum.finalize().to_le_bytes() == expected)
}
