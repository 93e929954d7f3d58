//! The engine with a simulated world, as the browser runs it.
//!
//! A [`Session`] drives the engine's machines against objects and a state that live in
//! memory. Only `describe` and `diff` go to real drivers. Built for wasm32-wasip2, this
//! crate is the component of `wit/simulator`.

#[cfg(target_arch = "wasm32")]
mod component;
#[cfg(not(target_arch = "wasm32"))]
mod export;
mod folder;
mod invent;
mod memory;
mod report;
mod run;
mod serve;
mod session;
mod world;

#[cfg(not(target_arch = "wasm32"))]
pub use export::{Export, Host, export};
pub use folder::Folder;
pub use memory::Memory;
pub use run::{Answer, Question};
pub use session::{Command, Session, SessionError, Turn};
