//! Changes the text of a YAML file, and keeps its comments, line endings and layout.
//!
//! `editor` works out what a file should mean after an edit, `splices` proposes changes to the text
//! that should bring this about, and `layout` tells them where things are.

pub(crate) mod editor;
mod layout;
pub(crate) mod scalars;
mod splices;
