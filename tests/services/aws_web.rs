//! Route 53 records and ACM certificates, against an emulator.
