//! Functions that read files.
