//! A driver whose answers a test scripts.
