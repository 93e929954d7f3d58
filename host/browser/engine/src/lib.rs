//! The engine with a simulated world, as the browser runs it.
//!
//! A [`Session`] drives the engine's machines against objects and a state that live in
//! memory. Only `describe` and `diff` go to real drivers. Built for wasm32-wasip2, this
//! crate is the component of `wit/simulator`.

#[cfg(not(target_arch = "wasm32"))]
mod compat;
#[cfg(target_arch = "wasm32")]
mod component;
mod folder;
mod invent;
mod memory;
mod report;
mod run;
mod serve;
mod session;
#[cfg(not(target_arch = "wasm32"))]
mod survey;
mod world;

#[cfg(not(target_arch = "wasm32"))]
pub use compat::{Export, Host, export};
pub use folder::Folder;
pub use memory::Memory;
pub use run::{Answer, Question};
pub use session::{Command, Session, SessionError, Turn};
#[cfg(not(target_arch = "wasm32"))]
pub use survey::{Components, survey};
