//! The names and numbers that other programs may rely on.

/// The format of stores and exports. It rises with any change that an older release would misread.
pub const FORMAT: u32 = caisson_formats::v1::FORMAT;
/// Holds the key; or several with commas between, the current one first.
pub const KEY_VARIABLE: &str = "CAISSON_KEY";
/// Stands in for [`KEY_VARIABLE`] in the stack that records are moved into.
pub const INTO_KEY_VARIABLE: &str = "CAISSON_INTO_KEY";
/// Caisson's own folder, inside the root stack's.
pub const FOLDER: &str = ".caisson";

/// Errors call a store by these words and its location.
pub(crate) const STATE_PLACE_START: &str = "the state in ";
