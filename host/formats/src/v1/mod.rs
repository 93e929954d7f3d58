//! Format 1.
//!
//! Each struct converts from a reference to its working type, and back into that type. It borrows
//! what it can, so writing copies no values. One that was read owns its data, and is `'static`.
//!
//! Every release must read what earlier ones wrote. A new field is therefore optional, and is left
//! out when it is empty, so that a state that does not use it is still open to earlier releases.
//! Values, addresses and field paths are spelled as `caisson_model` spells them, which is as fixed
//! as the rest.

mod driver;
pub mod entry;
pub mod export;
pub mod head;
pub mod history;
mod intent;
mod lock;
mod record;
#[cfg(test)]
mod tests;
pub mod transfer;

pub use driver::DriverRecord;
pub use intent::{Intent, Notes};
pub use lock::Lock;
pub use record::{Outputs, Record, RecordKey};

/// The number that stores and exports in this format carry.
pub const FORMAT: u32 = 1;
