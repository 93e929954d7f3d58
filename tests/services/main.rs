//! The real binary against real servers. `make test-services` starts them and runs this.

mod psql;
mod servers;
mod state;
