//! Runs components on wasmtime with only the rights they were granted.
