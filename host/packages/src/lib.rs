//! Fetches, pins and publishes modules.
