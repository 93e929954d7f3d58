//! Support code for the test suites.
