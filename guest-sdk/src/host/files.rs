//! What `std::fs` lacks inside the sandbox. Reading and writing go through `std::fs` itself.

use super::backend;
use crate::error::Result;

pub use crate::bindings::base::caisson::driver::files::Access;

/// Checks a path from a stack file against the granted folders, whatever the phase, and gives the
/// normalised path to open. Call it in `diff` too, so that a missing grant shows in the plan.
pub fn resolve(path: &str, access: Access) -> Result<String> {
    Ok(backend::files::resolve(path, access)?)
}

/// Returns the permission bits of a resolved path, such as `0o644`.
pub fn mode(path: &str) -> Result<u32> {
    Ok(backend::files::mode(path)?)
}

pub fn set_mode(path: &str, mode: u32) -> Result<()> {
    Ok(backend::files::set_mode(path, mode)?)
}
