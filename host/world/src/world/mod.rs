//! The objects that drivers would make, for any driver.
//!
//! The real driver's `diff` says what an object's id, identity and outputs are. Whatever it leaves
//! open is invented, and is marked as such.

pub(crate) mod invent;
pub(crate) mod key;
pub(crate) mod mentions;
pub(crate) mod object;
pub(crate) mod objects;
pub(crate) mod simulated_type;
