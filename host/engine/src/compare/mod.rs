//! Compares values without asking a driver.

pub(crate) mod changes;
pub(crate) mod ignored;
pub(crate) mod positions;
pub(crate) mod secret_marks;
