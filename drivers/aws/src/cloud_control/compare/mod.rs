//! Compares a config with what AWS returns.
