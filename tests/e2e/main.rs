//! The real binary, on real files, with no servers.

mod command_line;
mod project;
