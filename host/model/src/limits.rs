//! Sizes past which Caisson refuses to go on.

pub const INPUT_FILE_BYTES: usize = 64 << 20;
/// For YAML, JSON and expressions alike.
pub const NESTING_DEPTH: usize = 128;
/// Expanded aliases and evaluated values.
pub const NODES: usize = 10_000_000;
pub const STACK_DEPTH: usize = 32;
pub const INSTANCES: usize = 1_000_000;
/// A driver's reply or an HTTP body.
pub const REPLY_BYTES: usize = 64 << 20;
pub const DEFAULT_DRIVER_MEMORY_BYTES: u64 = 256 << 20;
pub const DEFAULT_CALL_MS: u64 = 60_000;
