//! The real binary, on real files, with no servers.

mod change_sets;
mod command_line;
mod drift;
mod driver_commands;
mod driver_guide;
mod driver_suite;
mod examples;
mod failure_branches;
mod hooks;
mod inputs;
mod interruption;
mod lifecycle;
mod misbehaving;
mod policy;
mod project;
mod rendering;
mod running;
mod sandbox;
mod saved_plans;
mod simulate;
mod scenarios;
mod stack_file;
mod stacks;
mod state;
mod terminal;
mod values;
