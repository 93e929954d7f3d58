//! `state move --into`.
