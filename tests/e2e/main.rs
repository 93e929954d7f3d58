//! The real binary, on real files, with no servers.

mod change_sets;
mod command_line;
mod drift;
mod driver_commands;
mod driver_guide;
mod driver_suite;
mod misbehaving;
mod policy;
mod project;
mod sandbox;
mod state;
mod stack_file;
