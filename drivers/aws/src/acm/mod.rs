//! Certificates from AWS Certificate Manager.
