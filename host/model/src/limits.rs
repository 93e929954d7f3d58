//! Sizes past which Caisson refuses to go on.

pub const INPUT_FILE_BYTES: usize = 64 << 20;
/// This limit on nesting holds for YAML, JSON and expressions alike.
pub const NESTING_DEPTH: usize = 128;
/// This bounds both a file with its aliases expanded and an evaluated value.
pub const NODES: usize = 10_000_000;
/// An archive or a commit may unpack to this many bytes, in this many files.
pub const PACKAGE_BYTES: usize = 256 << 20;
pub const PACKAGE_FILES: usize = 50_000;
/// This bounds an archive as it is stored, and leaves room for a header before each file.
pub const ARCHIVE_BYTES: usize = 384 << 20;
/// A chart may render to this much text, and nest `include` and `tpl` this deep.
pub const RENDERED_BYTES: usize = 64 << 20;
pub const INCLUDE_DEPTH: usize = 1000;
pub const STACK_DEPTH: usize = 32;
pub const INSTANCES: usize = 1_000_000;
/// This bounds both a driver's reply and an HTTP body.
pub const REPLY_BYTES: usize = 64 << 20;
pub const DEFAULT_DRIVER_MEMORY_BYTES: u64 = 256 << 20;
pub const DEFAULT_CALL_MS: u64 = 60_000;
