//! Drives the engine with the sandbox and a store. This is the library for embedders.
//!
//! Start with [`embed`], which has all that most programs need. Start a [`Runtime`] on a folder,
//! open a [`Workspace`] in it, and plan or apply. Every call blocks, while driver calls run on the
//! runtime's own threads. Make the calls inside [`with_large_stack`], and never from async code.

mod clock;
mod compat;
pub mod embed;
mod error;
mod event_loop;
mod history;
mod hooks;
mod inputs;
mod interrupt;
mod leasing;
mod other_stacks;
mod packages;
mod plan_file;
mod runtime;
mod transfer;
mod values;
mod workspace;
mod writer;

pub use caisson_engine as engine;
pub use caisson_model as model;
pub use caisson_packages::{GetOptions, GetReport};
pub use caisson_sandbox as sandbox;
pub use caisson_state as state;
pub use error::Error;
pub use hooks::{HookResult, Hooks, NoHooks};
pub use interrupt::Interrupt;
#[doc(hidden)]
pub use leasing::LeaseGuard;
pub use plan_file::PlanFile;
pub use runtime::{Options, Runtime, with_large_stack};
pub use transfer::{Destination, MoveError, MoveReport, MoveRequest, StateMove};
pub use workspace::Workspace;
