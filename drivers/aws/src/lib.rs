//! The built-in aws driver.
