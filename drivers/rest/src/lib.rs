//! The built-in rest driver.
