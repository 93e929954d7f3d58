//! Random values and times, which stay the same from one rendering of a release to the next.
//!
//! Each *draw* has a key: the template file, the function, a digest of its arguments, a digest of
//! the element that each `range` around it has reached, and how many such calls came before it in
//! that file. What an earlier rendering drew under that key is given again.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use caisson_model::Value as Stored;
use sha2::{Digest, Sha256};

use crate::failure::Outcome;
use crate::passes;
use crate::value::{Secrecy, Value, from_stored, to_stored};

/// What is kept under this key goes into each digest, so that nobody can test a guess at a secret
/// argument or element against a key.
const SALT_KEY: &str = "salt";

thread_local! {
    static DRAWS: RefCell<Draws> = RefCell::default();
}

#[derive(Default)]
struct Draws {
    kept: BTreeMap<String, Stored>,
    drawn: BTreeMap<String, Stored>,
    seed: [u8; 32],
    now_ms: u64,
    secrecy: Secrecy,
    scope: Scope,
}

/// One run of a template file.
#[derive(Default)]
pub(crate) struct Scope {
    file: Rc<str>,
    /// So many of the running loops belong to the files that include this one.
    outer_loops: usize,
    occurrences: BTreeMap<String, u32>,
}

pub(crate) fn start(kept: BTreeMap<String, Stored>, seed: [u8; 32], now_ms: u64, hides: bool) {
    DRAWS.set(Draws {
        kept,
        seed,
        now_ms,
        secrecy: if hides {
            Secrecy::Drawn
        } else {
            Secrecy::Public
        },
        ..Draws::default()
    });
}

/// Returns everything that was used since the start.
pub(crate) fn finish() -> BTreeMap<String, Stored> {
    DRAWS.take().drawn
}

/// Starts counting afresh for this file, and returns what to [`leave`] it for.
pub(crate) fn enter(file: Rc<str>) -> Scope {
    let scope = Scope {
        file,
        outer_loops: passes::depth(),
        occurrences: BTreeMap::new(),
    };
    DRAWS.with_borrow_mut(|draws| std::mem::replace(&mut draws.scope, scope))
}

pub(crate) fn leave(outer: Scope) {
    DRAWS.with_borrow_mut(|draws| draws.scope = outer);
}

/// Returns what this call gave before, or else what `make` gives, marked as drawn.
///
/// The value must be plain data: UTF-8 text, an `int`, or lists and maps of those. A function that
/// returns an object draws its parts and then wraps them. Arguments are told apart by their `%v`.
pub(crate) fn draw(
    function: &str,
    arguments: &[Value],
    make: impl FnOnce(&mut Generator) -> Outcome<Value>,
) -> Outcome<Value> {
    let call = describe_call(function, arguments)?;
    let (key, known, seed, secrecy) = DRAWS.with_borrow_mut(|draws| {
        let key = draws.next_key(call);
        let known = draws.drawn.get(&key).or(draws.kept.get(&key)).cloned();
        (key, known, draws.seed, draws.secrecy)
    });
    let mut stored = match known {
        Some(stored) => stored,
        None => to_stored(&make(&mut Generator::new(&seed, &key))?)?,
    };
    let value = from_stored(&stored, Secrecy::Public, Value::int).marked(secrecy)?;
    if secrecy != Secrecy::Public {
        stored.mark_secret();
    }
    crate::budget::spend(500)?;
    DRAWS.with_borrow_mut(|draws| draws.drawn.insert(key, stored));
    Ok(value)
}

/// Returns the time in milliseconds since 1970 at which this call of `now` was first rendered.
pub(crate) fn now_ms() -> Outcome<i64> {
    crate::budget::spend(200)?;
    let call = describe_call("now", &[])?;
    Ok(DRAWS.with_borrow_mut(|draws| {
        let key = draws.next_key(call);
        let kept = match draws.kept.get(&key).map(Stored::bare) {
            Some(Stored::Number(number)) => number.as_i64(),
            _ => None,
        };
        let time = kept.unwrap_or(draws.now_ms.cast_signed());
        draws.drawn.insert(key, Stored::Number(time.into()));
        time
    }))
}

/// Returns the time of this rendering, which is not kept. It is for use inside a [`draw`], as for
/// the start of a certificate's validity.
pub(crate) fn current_time_ms() -> i64 {
    DRAWS.with_borrow(|draws| draws.now_ms.cast_signed())
}

fn describe_call(function: &str, arguments: &[Value]) -> Outcome<String> {
    let mut call = function.to_owned();
    if !arguments.is_empty() {
        call += &format!(" {}", salted_digest(arguments)?);
    }
    let mut elements = Vec::new();
    for (sort, identity) in passes::identities(DRAWS.with_borrow(|draws| draws.scope.outer_loops)) {
        let text = identity.to_text()?;
        crate::budget::spend(50 + text.len() / 4)?;
        elements.extend([Value::from(sort), Value::from(text)]);
    }
    if !elements.is_empty() {
        call += &format!(" for {}", salted_digest(&elements)?);
    }
    Ok(call)
}

fn salted_digest(values: &[Value]) -> Outcome<String> {
    let mut digest = Sha256::new_with_prefix(DRAWS.with_borrow_mut(Draws::salt));
    for value in values {
        let text = value.to_text()?;
        digest.update((text.len() as u64).to_be_bytes());
        digest.update(text.as_bytes());
    }
    Ok(hex::encode(&digest.finalize()[..8]))
}

impl Draws {
    fn next_key(&mut self, call: String) -> String {
        let start = format!("{} {call}", self.scope.file);
        let occurrence = self.scope.occurrences.entry(call).or_default();
        *occurrence += 1;
        format!("{start} {occurrence}")
    }

    fn salt(&mut self) -> String {
        let salt = match self.kept.get(SALT_KEY).and_then(Stored::as_str) {
            Some(kept) => kept.to_owned(),
            None => hex::encode(Generator::new(&self.seed, SALT_KEY).next_block()),
        };
        let mut stored = Stored::String(salt.clone());
        if self.secrecy != Secrecy::Public {
            stored.mark_secret();
        }
        self.drawn.insert(SALT_KEY.to_owned(), stored);
        salt
    }
}

/// A stream of random bytes that is fit for keys: SHA-256 of the seed, the key and a counter.
pub(crate) struct Generator {
    state: [u8; 32],
    counter: u64,
}

impl Generator {
    fn new(seed: &[u8; 32], key: &str) -> Self {
        let state = Sha256::new_with_prefix(seed).chain_update(key).finalize();
        Self {
            state: state.into(),
            counter: 0,
        }
    }

    fn next_block(&mut self) -> [u8; 32] {
        self.counter += 1;
        let digest = Sha256::new_with_prefix(self.state).chain_update(self.counter.to_be_bytes());
        digest.finalize().into()
    }

    pub(crate) fn fill(&mut self, bytes: &mut [u8]) {
        for chunk in bytes.chunks_mut(32) {
            chunk.copy_from_slice(&self.next_block()[..chunk.len()]);
        }
    }

    /// Returns a number from zero up to but not including the bound, which must not be zero.
    pub(crate) fn below(&mut self, bound: u64) -> u64 {
        // With twice as many bits as the bound, the bias is too small ever to be seen.
        let mut bytes = [0; 16];
        self.fill(&mut bytes);
        (u128::from_be_bytes(bytes) % u128::from(bound)) as u64
    }
}
