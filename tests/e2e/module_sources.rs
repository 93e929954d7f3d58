//! Modules from git, HTTPS and OCI.
