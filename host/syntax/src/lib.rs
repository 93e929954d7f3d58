//! Reads, writes and edits the YAML of stack files.
