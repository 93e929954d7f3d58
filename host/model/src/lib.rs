//! The vocabulary that the engine, the sandbox and the stores share.
