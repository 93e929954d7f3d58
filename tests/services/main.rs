//! The real binary against real servers. `make test-services` starts them and runs this.

mod postgres;
#[path = "../e2e/project.rs"]
mod project;
mod psql;
mod registry;
mod servers;
mod state;
