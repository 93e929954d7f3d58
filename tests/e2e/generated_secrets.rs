//! The `random` and `tls` drivers.
