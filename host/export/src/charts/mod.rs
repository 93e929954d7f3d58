//! Where the secrets are in a chart, and in the values that it is given.
//!
//! A template's logic cannot be followed by its spelling, as a stack's expressions can. So `probe`
//! has the renderer tell which values go into Secrets, `defaults` and `templates` withhold what the
//! chart itself spells, and `archives` opens a packed chart for them. `releases` keeps the stand-ins
//! from looking like an upgrade.

pub(crate) mod archives;
pub(crate) mod defaults;
pub(crate) mod folders;
pub(crate) mod probe;
pub(crate) mod releases;
pub(crate) mod templates;
