//! Drives the engine with the sandbox and a store; the library for embedders.
