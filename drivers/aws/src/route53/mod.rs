//! DNS records in Route 53.
