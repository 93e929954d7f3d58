//! The Cloud Control types, against the stand-in.
