//! The built-in random driver.
