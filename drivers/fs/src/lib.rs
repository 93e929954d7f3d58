//! The built-in fs driver.
