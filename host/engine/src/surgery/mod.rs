//! Edits the state by hand: moves, forgets and imports records. No real object is touched.
//!
//! Each function judges a snapshot and returns what to write, or a [`Refusal`]. The caller must
//! hold the lease from reading that snapshot until it has written the result.

mod arrival;
mod departure;
mod folders;
mod forget;
mod import;
mod r#move;
mod recorded;
mod refusal;
mod rewrite;
mod survey;
#[cfg(test)]
mod tests;

pub use arrival::{Arrival, arrive, undo_arrival};
pub use departure::{Departure, depart};
pub use folders::Folders;
pub use forget::{Forgotten, forget_records, forget_unfinished};
pub use import::{ImportOptions, import_state};
pub use r#move::{Moved, move_records};
pub use recorded::recorded_within;
pub use refusal::Refusal;
pub use survey::{Survey, survey};
