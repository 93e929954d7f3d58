//! The stored formats of state and exports, one module for each version.
