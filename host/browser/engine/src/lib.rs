//! The engine with a simulated world, as the browser runs it.
//!
//! A [`Simulator`] carries out the page's commands on the world of [`caisson_world`]. Real drivers
//! only describe their types and compare configs with objects, and [`protocol`] says how the host
//! asks them. Built for wasm32-wasip2, this crate is the component of `wit/simulator`.

mod command;
mod compat;
#[cfg(target_arch = "wasm32")]
mod component;
mod error;
mod folder;
mod memory;
pub mod protocol;
mod report;
mod simulator;
#[cfg(not(target_arch = "wasm32"))]
mod survey;

pub use command::Command;
#[cfg(not(target_arch = "wasm32"))]
#[expect(deprecated, reason = "the released paths must go on working")]
pub use compat::export::{Export, Host, export};
#[expect(deprecated, reason = "the released paths must go on working")]
pub use compat::session::{Answer, Question, Session, Turn};
pub use error::SessionError;
pub use folder::Folder;
pub use memory::Memory;
pub use simulator::Simulator;
#[cfg(not(target_arch = "wasm32"))]
pub use survey::{Components, survey};
